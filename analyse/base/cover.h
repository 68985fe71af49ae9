/* The length of a union of intervals that arrive in roughly the order of their ends. */
#pragma once

#include <stdint.h>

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

void cover_add(Cover *cover, int64_t begin_ns, int64_t end_ns);
void cover_clear(Cover *cover);
