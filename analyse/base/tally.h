/* Counts how often each of a bounded number of keys occurs. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
	uintptr_t key;
	uint64_t count;
} TallyRow;

/* All zero is empty. */
typedef struct {
	GHashTable *counts;
	TallyRow run; /* the latest key, whose count is not yet in the table */
	bool overflowed;
} Tally;

/* A key of 0 is ignored. */
void tally_add(Tally *tally, uintptr_t key);
void tally_add_many(Tally *tally, TallyRow row);
void tally_clear(Tally *tally);

/* TallyRow, the most frequent first. The caller frees it. */
GArray *tally_rows(Tally *tally);
