/* Judges whether one capture file goes on where another ends. */
#include "capture/file/sequel.h"

#include "capture/net/fragments.h"
#include "capture/net/packet.h"

enum {
	OPENING_FRAMES = 1024,
	MAX_STRANDS = 8,
	MAX_GAP = 1 << 20, /* of bytes that the capture may have dropped between the two */
};

/* One direction of a connection, as the next file takes it up. */
typedef struct {
	Endpoints ends;
	int64_t time_ns;
	uint32_t tcp_seq;
	int32_t gap; /* from the end of its bytes in the earlier file; INT32_MAX if it has none */
} Strand;

typedef struct {
	int64_t time_ns; /* of the first frame */
	Strand strands[MAX_STRANDS];
	unsigned n_strands;
} Opening;

static bool
decode_data(const Frame *frame, Fragments *fragments, Segment *segment)
{
	return packet_decode(frame, fragments, segment) == PACKET_TCP && segment->length > 0;
}

static Strand *
find_strand(Opening *opening, const Segment *segment)
{
	for (unsigned i = 0; i < opening->n_strands; i++) {
		if (memcmp(&opening->strands[i].ends, &segment->ends, sizeof(Endpoints)) == 0)
			return &opening->strands[i];
	}
	return NULL;
}

static Opening
read_opening(Savefile *file)
{
	g_autoptr(Fragments) fragments = fragments_new();
	Opening opening = { 0 };
	Segment segment;
	Frame frame;

	for (unsigned i = 0; i < OPENING_FRAMES && savefile_next(file, &frame); i++) {
		if (i == 0)
			opening.time_ns = frame.time_ns;
		if (opening.n_strands < MAX_STRANDS && decode_data(&frame, fragments, &segment) &&
		    !find_strand(&opening, &segment))
			opening.strands[opening.n_strands++] =
				(Strand){ segment.ends, frame.time_ns, segment.tcp_seq, INT32_MAX };
	}
	return opening;
}

/* Returns the time of the last frame. */
static int64_t
measure_gaps(Savefile *file, Opening *opening)
{
	g_autoptr(Fragments) fragments = fragments_new();
	int64_t last_ns = 0;
	Segment segment;

	for (Frame frame; savefile_next(file, &frame); last_ns = frame.time_ns) {
		Strand *strand = decode_data(&frame, fragments, &segment)
		                         ? find_strand(opening, &segment)
		                         : NULL;

		if (strand)
			strand->gap = (int32_t)(strand->tcp_seq - segment.tcp_seq - segment.length);
	}
	return last_ns;
}

/* Judges by the strands that the next file takes up before `until_ns`. */
static bool
runs_on(const Opening *opening, int64_t until_ns)
{
	bool joined = false;

	for (unsigned i = 0; i < opening->n_strands; i++) {
		const Strand *strand = &opening->strands[i];

		if (strand->time_ns >= until_ns || strand->gap == INT32_MAX)
			continue;
		if (strand->gap < 0 || strand->gap > MAX_GAP)
			return false;
		joined = true;
	}
	return joined;
}

Sequel
sequel_judge(Savefile *file, Savefile *next)
{
	Opening opening = read_opening(next);
	int64_t last_ns = measure_gaps(file, &opening);

	if (opening.time_ns >= last_ns)
		return runs_on(&opening, INT64_MAX) ? SEQUEL_BY_TCP : SEQUEL_BY_TIME;
	/* Had the two been made side by side, both would hold the bytes of their common time. */
	return runs_on(&opening, last_ns) ? SEQUEL_BY_TCP : SEQUEL_NO;
}
