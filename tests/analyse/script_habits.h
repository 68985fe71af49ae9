/* Scripts of the ways in which clients wait, each made afresh from a seed. */
#pragma once

#include "tests/analyse/generator.h"

#define BETWEEN(least, most) g_rand_int_range(random, least, (most) + 1)

typedef enum {
	LOCAL,
	SNIFFED,
	SNIFFED_WATCHED,
	JITTERY,
	TUNNELLED,
	AT_SERVER,
	RECORDINGS,
} TestRecording;

typedef struct {
	const char *name;
	unsigned (*fill)(Script *script, GRand *random);
	unsigned blind; /* recordings that hide the habit, or from which it is not known so well */
	bool overlaps;  /* its traffic alone shows only the waits that are in series */
} TestHabit;

/* It ends with one that has no name. */
extern const TestHabit habits[];

unsigned habit_uploads(Script *script, GRand *random);
unsigned habit_downloads(Script *script, GRand *random);
