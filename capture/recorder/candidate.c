/* A sniffed connection not yet known to be X. */
#include "capture/recorder/candidate.h"

enum {
	LEAST_MSS = 536,
	SAMPLE_SIZE = 64,
	LEAST_FILLER = 8,
};

void
candidate_clear(Candidate *candidate)
{
	g_clear_pointer(&candidate->backlog, g_array_unref);
}

static CandidateVerdict
judge_by_port(const RecorderEnds *ends, bool *swap)
{
	*swap = !ends->from_start && !x11_is_display_port(ends->server.port);
	return x11_is_display_port(*swap ? ends->client.port : ends->server.port) ? VERDICT_POSSIBLE
	                                                                          : VERDICT_FOREIGN;
}

static CandidateVerdict
judge_start(Slice start, const RecorderEnds *ends, TraceDirection direction, bool *swap)
{
	bool from_server = direction == TRACE_TO_CLIENT;
	uint16_t port = from_server ? ends->server.port : ends->client.port;

	if (x11_client_setup_length(&start)) {
		*swap = from_server;
		return VERDICT_X;
	}
	/* The server's half has less to know it by, so it must also come from the right end. */
	if (x11_server_setup_length(&start, false) &&
	    (ends->from_start ? from_server : x11_is_display_port(port))) {
		*swap = !from_server;
		return VERDICT_X;
	}
	return ends->from_start ? VERDICT_FOREIGN : judge_by_port(ends, swap);
}

CandidateVerdict
candidate_judge(Candidate *candidate, const RecorderEnds *ends, TraceDirection direction,
                const uint8_t *bytes, uint64_t length, bool *swap)
{
	StreamStart *start = &candidate->starts[direction];
	uint32_t have = start->have;
	CandidateVerdict verdict;

	if (bytes && start->skipped == 0) {
		if (x11_gather((X11Chunk){ bytes, length, have }, 0, start->bytes, &have,
		               sizeof(start->bytes)))
			return judge_start((Slice){ start->bytes, have, false }, ends, direction,
			                   swap);
		start->have = have;
		return VERDICT_PENDING;
	}

	/* On any port, the server's half of the setup may yet make up for the client's. */
	verdict = judge_by_port(ends, swap);
	if (verdict == VERDICT_POSSIBLE || !ends->from_start || direction == TRACE_TO_CLIENT)
		return verdict;
	start->skipped += length;
	return VERDICT_PENDING;
}

void
candidate_sample(Candidate *candidate, const uint8_t *bytes, uint64_t length)
{
	unsigned n_filler = 0;

	*(bytes ? &candidate->captured_bytes : &candidate->lost_bytes) += length;
	for (size_t i = 0; bytes && i < MIN(length, SAMPLE_SIZE); i++)
		n_filler += bytes[i] == 0 || bytes[i] == UINT8_MAX;
	candidate->looks_binary |= n_filler >= LEAST_FILLER;
}

/* A short segment that is pushed ends a write, and X's writes end a multiple of 4 apart. */
static void
note_write(Candidate *candidate, const TracePacket *packet)
{
	uint64_t *last_end = &candidate->write_ends[packet->direction];
	uint64_t end = packet->offset + packet->length;

	if (packet->length == 0 || packet->length >= LEAST_MSS || end <= *last_end ||
	    !(packet->flags & TRACE_PACKET_PSH))
		return;
	candidate->n_writes++;
	candidate->n_odd_writes += (end - *last_end) % 4 != 0;
	*last_end = end;
}

void
candidate_hold(Candidate *candidate, const HeldRecord *held)
{
	if (!candidate->backlog)
		candidate->backlog = g_array_sized_new(false, false, sizeof(HeldRecord), 4);
	g_array_append_vals(candidate->backlog, held, 1);
	if (held->kind != TRACE_PACKET)
		return;
	note_write(candidate, &held->packet);
	if (held->packet.direction == TRACE_TO_SERVER && held->packet.flags & TRACE_PACKET_SYN)
		candidate->n_syns++;
	else
		candidate->n_other_packets++;
}

bool
candidate_was_unanswered(const Candidate *candidate)
{
	return candidate->n_syns > 1 && candidate->n_other_packets == 0;
}

unsigned
candidate_n_held(const Candidate *candidate)
{
	return candidate->backlog ? candidate->backlog->len : 0;
}

/* Three in four of another protocol's writes are odd. In X, only the first seen each way may be. */
bool
candidate_is_unlike_x(const Candidate *candidate)
{
	return 4 * candidate->n_odd_writes > candidate->n_writes;
}
