/* Estimates the link under a connection, as the trace goes by: its delay and its rate. */
#include "analyse/network/path.h"

#include <math.h>

/* No local server takes this long over its quickest answer. */
#define REMOTE (2 * MILLISECOND)
/* Answers that vary by more than this share of the delay are the server's doing, not the link's. */
#define MOST_JITTER 0.3

enum {
	SHORTEST_TRAIN = 2 * SEGMENT_PAYLOAD,
	/* ACKs are a rougher clock than data, so it takes more of them. */
	SHORTEST_ACK_TRAIN = 32 * SEGMENT_PAYLOAD,
	BULK = 4096,
};

bool
path_handshake(Path *path, const TracePacket *packet)
{
	bool syn = packet->flags & TRACE_PACKET_SYN;

	if (packet->direction == TRACE_TO_CLIENT) {
		if (!syn || !path->syn_ns || path->syn_ack_ns)
			return false;
		path->syn_ack_ns = packet->time_ns;
		path->tcp_rtt_ns[TRACE_TO_SERVER] = MAX(packet->time_ns - path->syn_ns, 1);
		return false;
	}
	if (syn)
		path->syn_ns = packet->time_ns;
	if (syn || !path->syn_ack_ns || path->tcp_rtt_ns[TRACE_TO_CLIENT])
		return false;
	path->tcp_rtt_ns[TRACE_TO_CLIENT] = MAX(packet->time_ns - path->syn_ack_ns, 1);
	return true;
}

bool
path_is_tunnel(const Path *path)
{
	return path->confirmed && path->least_ns >= REMOTE &&
	       (!path->tcp || (path->syn_ack_ns && path->least_ns > 4 * path_tcp_rtt_ns(path)));
}

static void
extend_train(Path *path, TraceDirection direction, uint64_t payload, int64_t gap_ns)
{
	Train *train = &path->trains[direction];
	const Train *up = &path->trains[TRACE_TO_SERVER], *down = &path->trains[TRACE_TO_CLIENT];
	double bytes = wire_bytes(payload);

	double expected_ns = bytes * path->ns_per_byte;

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

	const Train *best = up->bytes >= MAX(SHORTEST_ACK_TRAIN, down->bytes) ? up : down;

	if (best->bytes >= SHORTEST_TRAIN)
		path->ns_per_byte = best->time_ns / best->bytes;
}

void
path_acknowledged(Path *path, const Stream *requests, int64_t time_ns, uint64_t bytes)
{
	if (path->busy_ack_ns && bytes >= SEGMENT_PAYLOAD && !path_is_tunnel(path))
		extend_train(path, TRACE_TO_SERVER, bytes, time_ns - path->busy_ack_ns);
	path->busy_ack_ns = requests->sent > requests->acked + 2 * SEGMENT_PAYLOAD ? time_ns : 0;
}

void
path_carry(Path *path, const TracePacket *packet, const Silence *silence)
{
	int64_t gap_ns = silence->end_ns - silence->begin_ns;

	if (packet->direction == TRACE_TO_SERVER) {
		path->drained_ns = MAX(path->drained_ns - gap_ns, 0) +
		                   wire_bytes(packet->length) * path->ns_per_byte;
		path->unanswered_bytes =
			packet->length + (gap_ns < SECOND ? path->unanswered_bytes : 0);
	} else if (silence->held && !silence->nagle && silence->closed_ns == silence->opened_ns) {
		extend_train(path, TRACE_TO_CLIENT, packet->length, gap_ns);
	}
}

static int64_t
clocking_ns(const Path *path, int64_t delay_ns, uint32_t length)
{
	double clocking = path->drained_ns + wire_bytes(length) * path->ns_per_byte;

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

int64_t
path_answered(Path *path, int64_t delay_ns, uint32_t length)
{
	/* A poor estimate of the rate must not explain the delay away, so bulk is taken as it came.
	 */
	bool bulk = path->unanswered_bytes >= BULK || length >= BULK;
	int64_t sample_ns = delay_ns - (bulk ? 0 : clocking_ns(path, delay_ns, length));
	int64_t former_ns = path->least_ns, excess_ns = sample_ns - former_ns;

	sample_ns = MAX(sample_ns, MIN(delay_ns, path->tcp_rtt_ns[TRACE_TO_SERVER]) / 2);
	path->unanswered_bytes = 0;
	path->drained_ns = 0;
	if (!path->samples++) {
		path->least_ns = path_tcp_rtt_ns(path) >= REMOTE
		                         ? MIN(sample_ns, path->tcp_rtt_ns[TRACE_TO_SERVER])
		                         : sample_ns;
		return 0;
	}

	path->confirmed |= !bulk;

	/* A step up or down by a fixed ratio settles on the median. */
	path->typical_ns = MAX(path->typical_ns, former_ns * 0.002) *
	                   (excess_ns > path->typical_ns ? 1.2 : 1 / 1.2);
	path->typical_ns = MIN(path->typical_ns, former_ns);
	if (sample_ns >= former_ns)
		return 0;
	path->least_ns = sample_ns;

	/* Only the first few answers can be wrong together; later falls are the link's own jitter.
	 */
	return path->samples <= 8 ? (path->samples - 1) * MAX(former_ns - latency_limit(path), 0)
	                          : 0;
}

double
path_rate_bps(const Path *path)
{
	/* A tunnel hands its data over in bursts, which say little of the link beyond it. */
	return path->ns_per_byte > 0 && !path_is_tunnel(path) ? 8e9 / path->ns_per_byte : NAN;
}
