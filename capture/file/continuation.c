/* Judges whether one capture file goes on where another ends. */
#include "capture/file/continuation.h"

#include "capture/net/fragments.h"
#include "capture/net/packet.h"

enum {
	FIRST_FRAMES = 1024,
	MAX_STREAMS = 8,
	MAX_GAP = 1 << 20, /* of bytes that the capture may have dropped between the two */
};

/* One direction of a connection, as the next file takes it up. */
typedef struct {
	Endpoints ends;
	int64_t time_ns;
	uint32_t tcp_seq;
	int32_t gap; /* from the end of its bytes in the earlier file; INT32_MAX if it has none */
} ResumedStream;

typedef struct {
	int64_t time_ns; /* of the first frame */
	ResumedStream streams[MAX_STREAMS];
	unsigned n_streams;
} FileStart;

static bool
decode_data(const Frame *frame, Fragments *fragments, Segment *segment)
{
	return packet_decode(frame, fragments, segment) == PACKET_TCP && segment->length > 0;
}

static ResumedStream *
find_stream(FileStart *start, const Segment *segment)
{
	for (unsigned i = 0; i < start->n_streams; i++) {
		if (memcmp(&start->streams[i].ends, &segment->ends, sizeof(Endpoints)) == 0)
			return &start->streams[i];
	}
	return NULL;
}

static FileStart
read_start(Savefile *file)
{
	g_autoptr(Fragments) fragments = fragments_new();
	FileStart start = { 0 };
	Segment segment;
	Frame frame;

	for (unsigned i = 0; i < FIRST_FRAMES && savefile_next(file, &frame); i++) {
		if (i == 0)
			start.time_ns = frame.time_ns;
		if (start.n_streams < MAX_STREAMS && decode_data(&frame, fragments, &segment) &&
		    !find_stream(&start, &segment))
			start.streams[start.n_streams++] =
				(ResumedStream){ segment.ends, frame.time_ns, segment.tcp_seq,
				                 INT32_MAX };
	}
	return start;
}

/* Returns the time of the last frame. */
static int64_t
measure_gaps(Savefile *file, FileStart *start)
{
	g_autoptr(Fragments) fragments = fragments_new();
	int64_t last_ns = 0;
	Segment segment;

	for (Frame frame; savefile_next(file, &frame); last_ns = frame.time_ns) {
		ResumedStream *stream = decode_data(&frame, fragments, &segment)
		                                ? find_stream(start, &segment)
		                                : NULL;

		if (stream)
			stream->gap = (int32_t)(stream->tcp_seq - segment.tcp_seq - segment.length);
	}
	return last_ns;
}

/* Judges by the streams that the next file takes up before `until_ns`. */
static bool
streams_continue(const FileStart *start, int64_t until_ns)
{
	bool joined = false;

	for (unsigned i = 0; i < start->n_streams; i++) {
		const ResumedStream *stream = &start->streams[i];

		if (stream->time_ns >= until_ns || stream->gap == INT32_MAX)
			continue;
		if (stream->gap < 0 || stream->gap > MAX_GAP)
			return false;
		joined = true;
	}
	return joined;
}

Continuation
continuation_judge(Savefile *file, Savefile *next)
{
	FileStart start = read_start(next);
	int64_t last_ns = measure_gaps(file, &start);

	if (start.time_ns >= last_ns)
		return streams_continue(&start, INT64_MAX) ? CONTINUATION_BY_TCP
		                                           : CONTINUATION_BY_TIME;
	/* Had the two been made side by side, both would hold the bytes of their common time. */
	return streams_continue(&start, last_ns) ? CONTINUATION_BY_TCP : CONTINUATION_NO;
}
