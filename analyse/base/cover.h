/* The length of a union of intervals that arrive in roughly the order of their ends. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum {
	COVER_CAPACITY = 4096,
};

typedef struct {
	int64_t begin_ns, end_ns;
	int64_t covered_ns; /* less than the whole only in old pieces, merged to bound memory */
} CoverPiece;

/* All zero is empty. */
typedef struct {
	CoverPiece *pieces; /* disjoint and in order */
	unsigned count;
	int64_t total_ns;
} Cover;

void cover_insert(Cover *cover, CoverPiece added);
void cover_clear(Cover *cover);

static inline void
cover_add(Cover *cover, int64_t begin_ns, int64_t end_ns)
{
	CoverPiece added = { begin_ns, end_ns, end_ns - begin_ns };

	if (end_ns <= begin_ns)
		return;
	if (cover->count && cover->count < COVER_CAPACITY &&
	    cover->pieces[cover->count - 1].end_ns < begin_ns) {
		cover->pieces[cover->count++] = added;
		cover->total_ns += added.covered_ns;
	} else {
		cover_insert(cover, added);
	}
}
