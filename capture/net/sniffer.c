/* Takes frames to their TCP connections, on a clock that does not run backwards. */
#include "capture/net/sniffer.h"

#include "capture/net/flows.h"
#include "capture/net/fragments.h"

enum {
	/* Processors stamp packets a little out of order; NTP steps a clock by 128 ms or more. */
	JITTER_NS = 100000000,
	/* A capture of several interfaces takes their packets in turns, a buffer at a time. */
	INTERFACE_SKEW_NS = 1000000000,
};

#define DAY_NS (86400 * SECOND)
#define MAX_SHIFT_NS (INT64_C(1) << 61)

typedef struct {
	int64_t latest_ns;
	uint32_t interface; /* that gave the latest time */
	int64_t shift_ns;
	int64_t suspected_ns; /* how far the last packet was behind, if that looked like a step */
} SnifferClock;

struct Sniffer {
	TraceWriter *writer;
	Fragments *fragments;
	Flows *flows;
	SnifferClock clock;
	uint64_t unreadable; /* not yet reported */
};

Sniffer *
sniffer_new(Recorder *recorder)
{
	Sniffer *sniffer = g_new0(Sniffer, 1);

	sniffer->writer = recorder_writer(recorder);
	sniffer->fragments = fragments_new();
	sniffer->flows = flows_new(recorder);
	return sniffer;
}

static void
report_unreadable(Sniffer *sniffer)
{
	if (sniffer->unreadable)
		trace_writer_caveat(sniffer->writer, TRACE_CAVEAT_UNREADABLE, sniffer->unreadable);
	sniffer->unreadable = 0;
}

void
sniffer_free(Sniffer *sniffer)
{
	if (!sniffer)
		return;
	flows_free(sniffer->flows);
	fragments_free(sniffer->fragments);
	report_unreadable(sniffer);
	g_free(sniffer);
}

/* One packet far behind was only delayed, and is given the latest time. Two in a row are a step of
 * the clock, and all later times are shifted to make up for it. */
static int64_t
steady_time(Sniffer *sniffer, const Frame *frame)
{
	SnifferClock *clock = &sniffer->clock;
	int64_t time_ns = MIN(frame->time_ns + clock->shift_ns, FRAME_MAX_TIME_NS);
	int64_t behind_ns = clock->latest_ns - time_ns;
	int64_t suspected_ns = clock->suspected_ns;
	bool same_interface = frame->interface == clock->interface;

	clock->suspected_ns = 0;
	if (behind_ns > (same_interface ? JITTER_NS : INTERFACE_SKEW_NS)) {
		if (!suspected_ns) {
			clock->suspected_ns = behind_ns;
			return clock->latest_ns;
		}
		clock->shift_ns = MIN(clock->shift_ns + suspected_ns, MAX_SHIFT_NS);
		time_ns = MIN(frame->time_ns + clock->shift_ns, FRAME_MAX_TIME_NS);
		trace_writer_caveat(sniffer->writer, TRACE_CAVEAT_CLOCK_STEP, 1);
	} else if (behind_ns > 0 && !same_interface) {
		return time_ns;
	}
	clock->interface = frame->interface;
	clock->latest_ns = MAX(clock->latest_ns, time_ns);
	return clock->latest_ns;
}

void
sniffer_add(Sniffer *sniffer, const Frame *frame)
{
	Segment segment;

	switch (packet_decode(frame, sniffer->fragments, &segment)) {
	case PACKET_TCP:
		/* A device without a clock counts from 0, which in a trace stands for never. */
		if (!sniffer->clock.latest_ns && frame->time_ns < DAY_NS)
			sniffer->clock.shift_ns = DAY_NS;
		segment.time_ns = steady_time(sniffer, frame);
		flows_add(sniffer->flows, &segment);
		break;
	case PACKET_MALFORMED:
		sniffer->unreadable++;
		break;
	case PACKET_OTHER:
		break;
	}
}

void
sniffer_advance(Sniffer *sniffer, int64_t time_ns)
{
	flows_advance(sniffer->flows, time_ns + sniffer->clock.shift_ns);
	report_unreadable(sniffer);
}
