/* The link: a thread that forwards packets between two interfaces, when their shapers say.
 * It lasts as long as the sandbox. */
#pragma once

#include "lab/interface.h"

typedef struct Emulator Emulator;

typedef struct {
	uint64_t packets, lost;
	uint64_t bytes; /* of IP, lost or not */
	/* The packets that found the link empty, as a ping does, and their total lateness. */
	uint64_t timed;
	int64_t late_ns;
} EmulatorCounts;

typedef struct {
	EmulatorCounts to_desk, to_host;
	int64_t busy_since_ns; /* when the latest stretch of traffic began */
	int64_t busy_until_ns; /* when its last packet arrived, or will */
} EmulatorState;

/* Until emulator_apply_link(), only the link's delay applies, so that a transport starts quickly
 * but its TCP learns the true round-trip time. */
Emulator *emulator_start(const Interface *host, const Interface *desk, const Link *link);

/* Applies the rest of the link, and counts from zero. */
void emulator_apply_link(Emulator *emulator);

EmulatorState emulator_state(Emulator *emulator);

/* The round-trip time that packets really met, without queueing or jitter; NAN if none crossed. */
double emulator_achieved_rtt_s(const EmulatorState *state, const Link *link);
