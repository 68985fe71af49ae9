/* The length of a union of intervals that arrive in roughly the order of their ends. */
#include "analyse/base/cover.h"

#include <glib.h>
#include <string.h>

enum {
	/* The result is exact unless an interval reaches back over more than this many others. */
	KEPT_EXACT = 1024,
	MERGED = 16,
};

static void
merge_old_pieces(Cover *cover)
{
	unsigned old = cover->count - KEPT_EXACT, count = 0;

	for (unsigned i = 0; i < old; i += MERGED) {
		CoverPiece merged = cover->pieces[i];

		for (unsigned j = i + 1; j < MIN(i + MERGED, old); j++) {
			merged.end_ns = cover->pieces[j].end_ns;
			merged.covered_ns += cover->pieces[j].covered_ns;
		}
		cover->pieces[count++] = merged;
	}
	memmove(cover->pieces + count, cover->pieces + old, KEPT_EXACT * sizeof(CoverPiece));
	cover->count = count + KEPT_EXACT;
}

/* How much of `piece` is covered outside the interval, taking it to be evenly filled. */
static int64_t
covered_outside(const CoverPiece *piece, int64_t begin_ns, int64_t end_ns)
{
	int64_t whole = piece->end_ns - piece->begin_ns;
	int64_t outside = whole - (MIN(end_ns, piece->end_ns) - MAX(begin_ns, piece->begin_ns));

	return piece->covered_ns == whole ? outside
	                                  : (int64_t)((double)outside / whole * piece->covered_ns);
}

/* The number of pieces that begin by `time_ns`. */
static unsigned
count_begun(const Cover *cover, int64_t time_ns)
{
	unsigned low = 0, high = cover->count;

	if (cover->pieces[high - 1].begin_ns <= time_ns)
		return high;
	while (low < high) {
		unsigned middle = (low + high) / 2;

		if (cover->pieces[middle].begin_ns <= time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void
insert(Cover *cover, CoverPiece added)
{
	int64_t begin_ns = added.begin_ns, end_ns = added.end_ns;
	unsigned after = count_begun(cover, end_ns), first;

	for (first = after; first > 0 && cover->pieces[first - 1].end_ns >= begin_ns; first--) {
		const CoverPiece *piece = &cover->pieces[first - 1];

		added.begin_ns = MIN(added.begin_ns, piece->begin_ns);
		added.end_ns = MAX(added.end_ns, piece->end_ns);
		added.covered_ns += covered_outside(piece, begin_ns, end_ns);
		cover->total_ns -= piece->covered_ns;
	}
	if (first + 1 != after)
		memmove(cover->pieces + first + 1, cover->pieces + after,
		        (cover->count - after) * sizeof(CoverPiece));
	cover->pieces[first] = added;
	cover->count += first + 1 - after;
	cover->total_ns += added.covered_ns;
}

void
cover_insert(Cover *cover, CoverPiece added)
{
	if (cover->count == COVER_CAPACITY)
		merge_old_pieces(cover);
	if (cover->pieces) {
		insert(cover, added);
		return;
	}
	*cover = (Cover){ g_new(CoverPiece, COVER_CAPACITY), 1, added.covered_ns };
	cover->pieces[0] = added;
}

void
cover_clear(Cover *cover)
{
	g_free(cover->pieces);
	*cover = (Cover){ 0 };
}
