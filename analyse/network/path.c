/* Estimates the link under a connection, as the trace goes by: its delay and its rate. */
#include "analyse/network/path.h"

#include <math.h>

/* No local server takes this long over its quickest answer. */
#define REMOTE (2 * MILLISECOND)
/* Nor this long over every one of several, however large. */
#define PLAINLY_REMOTE (10 * MILLISECOND)
/* Answers that vary by more than this share of the delay are the server's doing, not the link's. */
#define MOST_JITTER 0.5
/* However busy the server is, its TCP delays no ACK for longer; and none retransmits sooner. */
#define LONGEST_ACK_DELAY (200 * MILLISECOND)
#define LONGEST_QUEUE (3600 * SECOND)

enum {
	SHORTEST_TRAIN = 2 * SEGMENT_PAYLOAD,
	/* ACKs are a rougher clock than data, so it takes more of them. */
	SHORTEST_ACK_TRAIN = 32 * SEGMENT_PAYLOAD,
	BULK = 4096,
	SEVERAL_ANSWERS = 4,
	/* Only so many can be wrong together; later falls are the link's own jitter. */
	EARLY_ANSWERS = 8,
};

bool
path_handshake(Path *path, const TracePacket *packet)
{
	bool syn = packet->flags & TRACE_PACKET_SYN;

	if (path->tcp_rtt_ns[TRACE_TO_CLIENT])
		return false;
	if (packet->direction == TRACE_TO_CLIENT) {
		if (!syn || !path->syn_ns)
			return false;
		if (path->syn_ack_ns <= path->syn_ns)
			path->tcp_rtt_ns[TRACE_TO_SERVER] = MAX(packet->time_ns - path->syn_ns, 1);
		path->syn_ack_ns = packet->time_ns;
		return false;
	}
	if (syn) {
		path->first_syn_ns = path->first_syn_ns ?: packet->time_ns;
		path->syn_ns = packet->time_ns;
	}
	if (syn || !path->syn_ack_ns)
		return false;
	path->tcp_rtt_ns[TRACE_TO_CLIENT] = MAX(packet->time_ns - path->syn_ack_ns, 1);
	if (path_unseen_ns(path) > path->tcp_rtt_ns[TRACE_TO_SERVER])
		path->outward = TRACE_TO_CLIENT;
	return true;
}

bool
path_is_tunnel(const Path *path)
{
	return path->confirmed && path->least_ns >= REMOTE &&
	       (!path->tcp || (path->syn_ack_ns && path->least_ns > 4 * path_tcp_rtt_ns(path)));
}

static void
extend_train(Path *path, Train *train, uint64_t payload, int64_t gap_ns)
{
	double bytes = wire_bytes(payload), expected_ns = bytes * path->ns_per_byte;

	/* A pause of the order of a round trip is the sender waiting for ACKs; or else packets
	 * piled up somewhere, and then the burst in which they come must be left out too. */
	if (expected_ns > 0 && gap_ns > MAX(path_tcp_rtt_ns(path), path->least_ns) / 4 &&
	    gap_ns > 3 * expected_ns) {
		train->pause_ns += gap_ns - expected_ns;
		return;
	}
	if (train->pause_ns > 0 && gap_ns < expected_ns / 2) {
		train->pause_ns -= expected_ns - gap_ns;
		return;
	}
	train->bytes += bytes;
	train->time_ns += gap_ns;

	bool by_acks = path->acks.bytes >= MAX(SHORTEST_ACK_TRAIN, path->arrivals.bytes);
	const Train *best = by_acks ? &path->acks : &path->arrivals;

	if (best->bytes >= SHORTEST_TRAIN)
		path->ns_per_byte = best->time_ns / best->bytes;
}

/* The server's TCP acknowledges a request however busy the server is, so a late ACK is the link's
 * doing. One that is only a little late may merely have waited for the answer. */
static void
time_request(Path *path, int64_t delay_ns, bool crowded)
{
	int64_t late_ns = delay_ns - path->tcp_rtt_ns[TRACE_TO_SERVER];

	if (path->tcp_rtt_ns[TRACE_TO_SERVER] >= REMOTE &&
	    (crowded || late_ns >= LONGEST_ACK_DELAY))
		path->detained_ns = MAX(late_ns, 0);
}

void
path_acknowledged(Path *path, const Stream *stream, const TracePacket *packet, uint64_t bytes,
                  bool crowded)
{
	int64_t time_ns = packet->time_ns;

	if (packet->direction == path->outward)
		return;
	if (path->busy_ack_ns && bytes >= SEGMENT_PAYLOAD && !path_is_tunnel(path))
		extend_train(path, &path->acks, bytes, time_ns - path->busy_ack_ns);
	path->busy_ack_ns = stream->sent > stream->acked + 2 * SEGMENT_PAYLOAD ? time_ns : 0;
	if (packet->direction == TRACE_TO_CLIENT && stream->acked == stream->sent &&
	    stream->data_ns)
		time_request(path, time_ns - stream->data_ns, crowded);
}

void
path_carry(Path *path, const TracePacket *packet, const Silence *silence)
{
	int64_t gap_ns = silence->end_ns - silence->begin_ns;

	if (packet->direction == TRACE_TO_SERVER) {
		path->unanswered_bytes =
			packet->length + (gap_ns < SECOND ? path->unanswered_bytes : 0);
		path->detained_ns = 0;
	}
	if (packet->direction == path->outward) {
		double added_ns = wire_bytes(packet->length) * path->ns_per_byte;

		path->backlog_ns = MIN(MAX(path->backlog_ns - gap_ns, 0) + added_ns, LONGEST_QUEUE);
	} else if (silence->held && !silence->nagle && silence->closed_ns == silence->opened_ns) {
		extend_train(path, &path->arrivals, packet->length, gap_ns);
	}
}

/* At the server's end, a request has crossed before it is seen, and its answer crosses after. */
static int64_t
clocking_ns(const Path *path, int64_t delay_ns, uint32_t length)
{
	double clocking = path->backlog_ns + wire_bytes(length) * path->ns_per_byte;

	if (path->outward != TRACE_TO_SERVER)
		return 0;
	clocking = MAX(clocking, path->detained_ns);
	return clocking < delay_ns ? (int64_t)clocking : delay_ns;
}

static int64_t
latency_limit(const Path *path)
{
	return path->least_ns + MIN(3 * path->typical_ns, MOST_JITTER * path->least_ns);
}

Crossing
path_crossing(const Path *path, int64_t delay_ns, uint32_t length)
{
	int64_t limit_ns = path->samples ? latency_limit(path) : delay_ns;
	int64_t handshake_ns = path->tcp_rtt_ns[TRACE_TO_SERVER];

	if (!path->samples && path_tcp_rtt_ns(path) >= REMOTE)
		limit_ns = handshake_ns;

	int64_t floor_ns =
		MIN(delay_ns, path->samples ? path->least_ns : MIN(handshake_ns, limit_ns));
	int64_t transfer_ns = clocking_ns(path, delay_ns - floor_ns, length);
	int64_t latency_ns = MIN(delay_ns - transfer_ns, limit_ns);

	/* A tunnel swallows requests at once, and hides the time that they queue. */
	if (MAX(path->unanswered_bytes, length) >= BULK && path_is_tunnel(path))
		transfer_ns = delay_ns - latency_ns;
	return (Crossing){ transfer_ns, latency_ns };
}

Crossing
path_unseen(const Path *path, int64_t delay_ns)
{
	int64_t latency_ns = CLAMP(delay_ns, 0, path_unseen_ns(path));
	int64_t backlog_ns = path->outward == TRACE_TO_CLIENT ? path->backlog_ns : 0;

	return (Crossing){ CLAMP(delay_ns - latency_ns, 0, backlog_ns), latency_ns };
}

/* A step up or down settles on the median. The first steps are long, to get there soon. */
static void
learn_jitter(Path *path, int64_t excess_ns)
{
	double step = path->samples > EARLY_ANSWERS ? 1.25 : 1.25 + 8.0 / path->samples;
	double typical_ns = MAX(path->typical_ns, path->least_ns * 0.002);

	typical_ns = excess_ns > typical_ns ? typical_ns * step : typical_ns / step;
	path->typical_ns = MIN(typical_ns, path->least_ns);
}

int64_t
path_answered(Path *path, int64_t delay_ns, uint32_t length)
{
	/* A poor estimate must not explain the delay away, so bulk is taken as it came. */
	bool bulk = path->unanswered_bytes >= BULK || length >= BULK || path->detained_ns;
	int64_t sample_ns = delay_ns - (bulk ? 0 : clocking_ns(path, delay_ns, length));
	int64_t former_ns = path->least_ns;

	sample_ns = MAX(sample_ns, MIN(delay_ns, path->tcp_rtt_ns[TRACE_TO_SERVER]) / 2);
	path->unanswered_bytes = 0;
	if (path->outward == TRACE_TO_SERVER)
		path->backlog_ns = 0;
	if (!path->samples++) {
		path->least_ns = path_tcp_rtt_ns(path) >= REMOTE
		                         ? MIN(sample_ns, path->tcp_rtt_ns[TRACE_TO_SERVER])
		                         : sample_ns;
		return 0;
	}

	if (!bulk)
		learn_jitter(path, ABS(sample_ns - former_ns));
	path->least_ns = MIN(former_ns, sample_ns);
	path->confirmed |=
		!bulk || (path->samples >= SEVERAL_ANSWERS && path->least_ns >= PLAINLY_REMOTE);
	if (path->samples > EARLY_ANSWERS)
		return 0;
	return (path->samples - 1) * MAX(former_ns - latency_limit(path), 0);
}

double
path_rate_bps(const Path *path)
{
	/* A tunnel hands its data over in bursts, which say little of the link beyond it. */
	return path->ns_per_byte > 0 && !path_is_tunnel(path) ? 8e9 / path->ns_per_byte : NAN;
}
