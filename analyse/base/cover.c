/* The length of a union of intervals that arrive in roughly the order of their ends. */
#include "analyse/base/cover.h"

#include <glib.h>
#include <string.h>

enum {
	CAPACITY = 4096,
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

static void
insert(Cover *cover, CoverPiece added)
{
	int64_t begin_ns = added.begin_ns, end_ns = added.end_ns;
	unsigned after = cover->count, first;

	while (after > 0 && cover->pieces[after - 1].begin_ns > end_ns)
		after--;
	for (first = after; first > 0 && cover->pieces[first - 1].end_ns >= begin_ns; first--) {
		const CoverPiece *piece = &cover->pieces[first - 1];

		added.begin_ns = MIN(added.begin_ns, piece->begin_ns);
		added.end_ns = MAX(added.end_ns, piece->end_ns);
		added.covered_ns += covered_outside(piece, begin_ns, end_ns);
		cover->total_ns -= piece->covered_ns;
	}
	memmove(cover->pieces + first + 1, cover->pieces + after,
	        (cover->count - after) * sizeof(CoverPiece));
	cover->pieces[first] = added;
	cover->count += first + 1 - after;
	cover->total_ns += added.covered_ns;
}

void
cover_add(Cover *cover, int64_t begin_ns, int64_t end_ns)
{
	CoverPiece added = { begin_ns, end_ns, end_ns - begin_ns };

	if (end_ns <= begin_ns)
		return;
	if (!cover->pieces)
		*cover = (Cover){ .pieces = g_new0(CoverPiece, CAPACITY) };
	else if (cover->count == CAPACITY)
		merge_old_pieces(cover);

	CoverPiece *last = cover->count ? &cover->pieces[cover->count - 1] : NULL;

	if (last && last->end_ns > begin_ns) {
		insert(cover, added);
		return;
	}
	cover->total_ns += added.covered_ns;
	if (last && last->end_ns == begin_ns) {
		last->end_ns = end_ns;
		last->covered_ns += added.covered_ns;
	} else {
		cover->pieces[cover->count++] = added;
	}
}

void
cover_clear(Cover *cover)
{
	g_free(cover->pieces);
	*cover = (Cover){ 0 };
}
