/* One TCP connection.
 *
 * A segment that acknowledges bytes which we have not seen means one of two things: the capture
 * lost them, or it has the two directions out of step and they are yet to come. Either way, a
 * reply must not be decoded ahead of its request. So that segment and all after it wait, until
 * the bytes come or the wait runs out and they are declared a hole. */
#include "capture/net/flow.h"

enum {
	MAX_WAIT_NS = 500000000,
	MAX_WAITING_SEGMENTS = 256,
	COPY_WITHIN_US = 10000,
	FAR = 64 << 20, /* further than any window reaches */
};

typedef struct {
	TraceDirection direction;
	Segment segment;
	uint8_t bytes[];
} WaitingSegment;

TraceDirection
flow_guess_direction(const Segment *first)
{
	uint16_t from = first->ends.source.port, to = first->ends.destination.port;
	bool to_server = x11_is_display_port(from) == x11_is_display_port(to)
	                         ? to <= from
	                         : x11_is_display_port(to);

	if (first->flags & SEGMENT_SYN)
		to_server = !(first->flags & SEGMENT_ACK);
	return to_server ? TRACE_TO_SERVER : TRACE_TO_CLIENT;
}

void
flow_open(SniffedFlow *flow, Recorder *recorder, const Segment *first, size_t *total_held)
{
	bool to_server = flow_guess_direction(first) == TRACE_TO_SERVER;
	RecorderEnds ends = {
		.flags = TRACE_CONNECTION_TCP | (first->ipv6 ? TRACE_CONNECTION_IPV6 : 0),
		.from_start = first->flags & SEGMENT_SYN,
		.client = to_server ? first->ends.source : first->ends.destination,
		.server = to_server ? first->ends.destination : first->ends.source,
	};

	*flow = (SniffedFlow){
		.connection = recorder_open(recorder, &ends, first->time_ns),
		.time_ns = first->time_ns,
		.capture_point = first->capture_point,
	};
	for (unsigned direction = 0; direction < TRACE_DIRECTIONS; direction++) {
		flow->sides[direction] = (FlowSide){
			.stream = { .connection = flow->connection,
			            .direction = direction,
			            .time_ns = first->time_ns,
			            .total_held = total_held },
			.fin = INT64_MAX,
			.window_scale = WINDOW_SCALE_UNKNOWN,
		};
	}
}

/* The offset nearest to the front of the stream that has this sequence number. */
static int64_t
offset_of(const FlowSide *side, uint32_t tcp_seq)
{
	int64_t front = MAX(side->highest, side->acked);

	return front + (int32_t)(tcp_seq - side->first_tcp_seq - (uint32_t)front);
}

static uint32_t
payload_tcp_seq(const Segment *segment)
{
	return segment->tcp_seq + !!(segment->flags & SEGMENT_SYN);
}

static bool
acknowledges(const Segment *segment)
{
	return (segment->flags & (SEGMENT_ACK | SEGMENT_RST)) == SEGMENT_ACK;
}

static int64_t
ack_of(const FlowSide *peer, const Segment *segment)
{
	return MIN(offset_of(peer, segment->tcp_ack), peer->fin);
}

/* Whether the numbers are those of another connection. A loss, however long, moves them only
 * forwards, and hardly those of both directions so far. */
static bool
is_of_other_connection(const SniffedFlow *flow, TraceDirection direction, const Segment *segment)
{
	const FlowSide *side = &flow->sides[direction], *peer = &flow->sides[!direction];
	int64_t lead = MIN(offset_of(side, segment->tcp_seq) - side->stream.next,
	                   offset_of(peer, segment->tcp_ack) - peer->stream.next);

	return (lead < -FAR || lead > FAR) && acknowledges(segment) && side->started &&
	       peer->started;
}

bool
flow_is_superseded(const SniffedFlow *flow, TraceDirection direction, const Segment *segment)
{
	const FlowSide *side = &flow->sides[direction];

	/* The new handshake may have been missed. */
	if (!(segment->flags & SEGMENT_SYN))
		return segment->length && offset_of(side, segment->tcp_seq) != side->stream.next &&
		       is_of_other_connection(flow, direction, segment);
	/* A client that has reset the remains of an old connection tries again with the same SYN.
	 * Seen at another place, that is a copy: one interface may lag by a whole connection. */
	return (side->started && payload_tcp_seq(segment) != side->first_tcp_seq) ||
	       (!acknowledges(segment) && flow_has_ended(flow) &&
	        segment->capture_point == flow->capture_point);
}

/* RFC 7323, section 2.2: scaling takes the option in both SYNs, and does not apply to them. */
static void
describe_window(const FlowSide *side, const FlowSide *peer, TraceDirection direction,
                const Segment *segment, TracePacket *packet)
{
	bool unscaled = (segment->flags & SEGMENT_SYN) || segment->window == 0 ||
	                side->window_scale == WINDOW_SCALE_NONE ||
	                peer->window_scale == WINDOW_SCALE_NONE;
	/* A server sends the option only in answer to its client's. */
	bool agreed = side->window_scale >= 0 &&
	              (peer->window_scale >= 0 || direction == TRACE_TO_CLIENT);

	if (unscaled || agreed) {
		packet->flags |= TRACE_PACKET_WINDOW;
		packet->window = (uint32_t)segment->window << (unscaled ? 0 : side->window_scale);
	}
}

static unsigned
packet_flags(const Segment *segment)
{
	return (segment->flags & SEGMENT_PSH ? TRACE_PACKET_PSH : 0) |
	       (segment->flags & SEGMENT_SYN ? TRACE_PACKET_SYN : 0) |
	       (segment->flags & SEGMENT_FIN ? TRACE_PACKET_FIN : 0) |
	       (segment->flags & SEGMENT_RST ? TRACE_PACKET_RST : 0);
}

/* The stream's bytes in a segment. There are none in a reset, or in a keep-alive's junk byte. */
static StreamPiece
piece_in(const FlowSide *side, const Segment *segment)
{
	int64_t offset = offset_of(side, payload_tcp_seq(segment));
	int64_t end = offset + segment->length;
	bool keep_alive = segment->length == 1 && end == side->acked;

	if ((segment->flags & SEGMENT_RST) || keep_alive || end <= 0)
		offset = end = side->highest;
	else if (!segment->length)
		offset = end = MIN(MAX(offset, side->highest), side->fin);
	return (StreamPiece){ offset, end, segment->payload, segment->time_ns };
}

/* A capture on `any`, or on several interfaces, sees a packet at each hop. One that has nothing new
 * is a copy if it was captured elsewhere than the last new one, or just after an identical one. */
static bool
is_copy(FlowSide *side, const Segment *segment, bool is_new)
{
	uint32_t time_us = segment->time_ns / 1000;
	unsigned slot = side->n_recent % FLOW_RECENT;

	if (is_new)
		side->capture_point = segment->capture_point;
	else if (segment->capture_point != side->capture_point && !side->stream.early.length)
		return true;
	for (unsigned i = 0; !is_new && i < FLOW_RECENT; i++) {
		if (side->recent[i].fingerprint == segment->fingerprint &&
		    time_us - side->recent[i].time_us + COPY_WITHIN_US < 2 * COPY_WITHIN_US)
			return true;
	}
	side->recent[slot].fingerprint = segment->fingerprint;
	side->recent[slot].time_us = time_us;
	side->n_recent++;
	return false;
}

static bool
changes_state(const SniffedFlow *flow, const FlowSide *side, const Segment *segment)
{
	return !side->recent[0].fingerprint ||
	       ((segment->flags & SEGMENT_FIN) && side->fin == INT64_MAX) ||
	       ((segment->flags & SEGMENT_RST) && !flow->reset);
}

static void
record_segment(SniffedFlow *flow, TraceDirection direction, const Segment *segment)
{
	FlowSide *side = &flow->sides[direction], *peer = &flow->sides[!direction];
	StreamPiece piece = piece_in(side, segment);
	int64_t ack = acknowledges(segment) ? ack_of(peer, segment) : -1;
	bool has_data = piece.end > piece.offset;
	TracePacket packet = {
		.offset = MAX(piece.offset, 0),
		.length = piece.end - MAX(piece.offset, 0),
		.direction = direction,
		.flags = packet_flags(segment),
	};

	if (is_copy(side, segment,
	            (has_data && piece.end > side->highest) || ack > peer->acked ||
	                    changes_state(flow, side, segment)))
		return;

	packet.time_ns = piece.time_ns = flow->time_ns = MAX(flow->time_ns, segment->time_ns);
	if (segment->flags & SEGMENT_SYN)
		side->window_scale = segment->window_scale;
	if (segment->flags & SEGMENT_FIN)
		side->fin = piece.end;
	if (segment->flags & SEGMENT_RST)
		flow->reset = true;
	/* As for TCP itself, an overtaken ACK says nothing, and neither does its window. */
	if (ack >= peer->acked) {
		packet.flags |= TRACE_PACKET_ACK;
		packet.ack = peer->acked = ack;
	}
	if ((packet.flags & (TRACE_PACKET_ACK | TRACE_PACKET_SYN)))
		describe_window(side, peer, direction, segment, &packet);
	if (has_data && piece.offset < MAX(side->highest, side->stream.next) &&
	    stream_is_resent(&side->stream, &piece))
		packet.flags |= TRACE_PACKET_RETRANSMISSION;

	if (has_data && piece.captured.length >= packet.length && piece.offset == side->stream.next)
		recorder_sample(flow->connection, direction, piece.captured.bytes, packet.length);
	recorder_packet(flow->connection, &packet);
	if (has_data) {
		side->highest = MAX(side->highest, piece.end);
		stream_add(&side->stream, &piece);
	}
}

static inline bool
acknowledges_unseen(const SniffedFlow *flow, TraceDirection direction, const Segment *segment)
{
	const FlowSide *peer = &flow->sides[!direction];

	return acknowledges(segment) && ack_of(peer, segment) > MAX(peer->stream.next, peer->acked);
}

static void
record_waiting(SniffedFlow *flow, GList *link)
{
	g_autofree WaitingSegment *waiting = link->data;

	g_queue_delete_link(&flow->waiting, link);
	*flow->sides[0].stream.total_held -=
		sizeof(WaitingSegment) + waiting->segment.payload.length;
	record_segment(flow, waiting->direction, &waiting->segment);
}

/* Whether `later`, which acknowledges only what we have seen, was sent before the blocked `first`.
 * From the same end it must have been, since acknowledgements only rise. */
static bool
was_sent_before(const WaitingSegment *later, const WaitingSegment *first)
{
	return later->direction == first->direction ||
	       (int32_t)(later->segment.tcp_seq - first->segment.tcp_ack) < 0;
}

static bool
record_earlier_segment(SniffedFlow *flow, const WaitingSegment *first)
{
	for (GList *link = flow->waiting.head->next; link; link = link->next) {
		WaitingSegment *later = link->data;

		if (was_sent_before(later, first) &&
		    !acknowledges_unseen(flow, later->direction, &later->segment)) {
			later->segment.time_ns =
				MIN(later->segment.time_ns, first->segment.time_ns);
			record_waiting(flow, link);
			return true;
		}
	}
	return false;
}

static void
declare_lost(SniffedFlow *flow, const WaitingSegment *blocked)
{
	FlowSide *peer = &flow->sides[!blocked->direction];
	int64_t ack = ack_of(peer, &blocked->segment);

	/* One number more than was seen is a FIN's, unless later data says otherwise. */
	if (ack != peer->stream.next + 1 || peer->stream.early.length)
		stream_give_up(&peer->stream, ack);
}

void
flow_advance(SniffedFlow *flow, int64_t time_ns)
{
	while (flow->waiting.head) {
		const WaitingSegment *first = flow->waiting.head->data;

		if (acknowledges_unseen(flow, first->direction, &first->segment)) {
			if (record_earlier_segment(flow, first))
				continue;
			if (time_ns - first->segment.time_ns < MAX_WAIT_NS &&
			    flow->waiting.length < MAX_WAITING_SEGMENTS &&
			    stream_may_hold(&flow->sides[0].stream))
				return;
			declare_lost(flow, first);
		}
		record_waiting(flow, flow->waiting.head);
	}
}

static void
start_side(FlowSide *side, uint32_t tcp_seq)
{
	if (!side->started)
		side->first_tcp_seq = tcp_seq;
	side->started = true;
}

void
flow_add(SniffedFlow *flow, TraceDirection direction, const Segment *segment)
{
	WaitingSegment *waiting;

	if (!segment->length && is_of_other_connection(flow, direction, segment))
		return;
	if (!(segment->flags & SEGMENT_RST))
		start_side(&flow->sides[direction], payload_tcp_seq(segment));
	if (acknowledges(segment))
		start_side(&flow->sides[!direction], segment->tcp_ack);
	if (!flow->waiting.length && !acknowledges_unseen(flow, direction, segment)) {
		record_segment(flow, direction, segment);
		return;
	}

	waiting = g_malloc(sizeof(WaitingSegment) + segment->payload.length);
	waiting->direction = direction;
	waiting->segment = *segment;
	waiting->segment.payload.bytes =
		memcpy(waiting->bytes, segment->payload.bytes, segment->payload.length);
	*flow->sides[0].stream.total_held += sizeof(WaitingSegment) + segment->payload.length;
	g_queue_push_tail(&flow->waiting, waiting);
	flow_advance(flow, 0);
}

bool
flow_has_ended(const SniffedFlow *flow)
{
	return flow->reset || (flow->sides[0].stream.next >= flow->sides[0].fin &&
	                       flow->sides[1].stream.next >= flow->sides[1].fin);
}

void
flow_close(SniffedFlow *flow)
{
	if (!flow->connection)
		return;
	flow_advance(flow, INT64_MAX);
	for (unsigned direction = 0; direction < TRACE_DIRECTIONS; direction++) {
		FlowSide *side = &flow->sides[direction];

		stream_give_up(&side->stream,
		               MAX(side->highest, side->fin < INT64_MAX ? side->fin : 0));
	}
	recorder_close(g_steal_pointer(&flow->connection), flow->time_ns);
}
