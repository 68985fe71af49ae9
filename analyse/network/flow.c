/* Follows the packets of one connection: its handshake, its ACKs, and what held each sender up. */
#include "analyse/network/flow.h"

#include "analyse/thresholds.h"

void
tcp_flow_init(TcpFlow *flow, Path *path)
{
	*flow = (TcpFlow){ .path = path };
	flow->streams[0].segment = flow->streams[1].segment = path->segment.payload;
}

static void
follow_handshake(TcpFlow *flow, const TracePacket *packet)
{
	bool syn = packet->flags & TRACE_PACKET_SYN;

	if (packet->direction == TRACE_TO_CLIENT) {
		if (syn && flow->syn_ns && flow->syn_ack_ns <= flow->syn_ns)
			flow->syn_ack_ns = packet->time_ns;
	} else if (syn) {
		flow->first_syn_ns = flow->first_syn_ns ?: packet->time_ns;
		flow->syn_ns = packet->time_ns;
	} else if (flow->syn_ack_ns) {
		flow->connected_ns = packet->time_ns;
		path_handshake(flow->path, MAX(flow->syn_ack_ns - flow->syn_ns, 1),
		               MAX(packet->time_ns - flow->syn_ack_ns, 1));
	}
}

/* The far end's ACKs of segments that were sent back to back come at the link's rate. */
static void
acknowledge(TcpFlow *flow, const TracePacket *packet)
{
	Stream *stream = &flow->streams[!packet->direction];
	uint64_t before = stream->acked, bytes = stream_acknowledge(stream, packet);

	if (!bytes)
		return;
	if (packet->direction == TRACE_TO_CLIENT && stream->acked >= stream->sent)
		flow->acked_ns = packet->time_ns;
	/* TCP acknowledges a connection's first data at once. */
	if (packet->direction == TRACE_TO_CLIENT && !before && !packet->length &&
	    flow->connected_ns)
		flow->path->delays |= packet->time_ns - stream->data_ns >= REMOTE_RTT_NS;
	if (packet->direction == flow->path->outward)
		return;
	if (flow->train_ack_ns && before > flow->train_offset && bytes >= stream->segment &&
	    stream->acked < stream->sent)
		path_spacing(flow->path, MIN(bytes, UINT32_MAX),
		             packet->time_ns - flow->train_ack_ns);
	flow->train_ack_ns = packet->time_ns;
}

static void
measure_spacing(TcpFlow *flow, const TracePacket *packet, const Silence *silence, bool after_full)
{
	Path *path = flow->path;
	int64_t gap_ns = silence->end_ns - silence->begin_ns;

	if (packet->direction == path->outward) {
		/* A sender that its window stops for most of a round trip lets the link run empty.
		 */
		if ((!silence->held && gap_ns > ACK_REACTION_NS) ||
		    silence->opened_ns - silence->closed_ns > path_tcp_rtt_ns(path) / 2)
			flow->train_offset = packet->offset;
	} else if (after_full && silence->held && silence->closed_ns == silence->opened_ns &&
	           packet->length >= path->segment.payload &&
	           silence->begin_ns == path->data_ns[packet->direction]) {
		path_spacing(path, packet->length, gap_ns);
	}
}

static void
divide_silence(const TcpFlow *flow, TraceDirection way, Payload *payload)
{
	const Silence *silence = &payload->silence;
	const Path *path = flow->path;
	int64_t closed_ns = silence->opened_ns - silence->closed_ns;

	payload->held_ns = silence->held ? silence->end_ns - silence->begin_ns : closed_ns;
	/* A tunnel stops reading when its link is full. */
	if (closed_ns && !(way == TRACE_TO_SERVER && path_is_tunnel(path)))
		payload->unread_ns = MAX(closed_ns - MAX(path->least_ns, path_tcp_rtt_ns(path)) *
		                                             UNREAD_ROUND_TRIPS,
		                         0);
}

bool
tcp_flow_packet(TcpFlow *flow, const TracePacket *packet, Payload *payload)
{
	TraceDirection way = packet->direction;
	Stream *stream = &flow->streams[way];
	Path *path = flow->path;

	if (packet->flags) {
		acknowledge(flow, packet);
		if (!flow->connected_ns && !flow->streams[TRACE_TO_SERVER].sent)
			follow_handshake(flow, packet);
		if (packet->flags & (TRACE_PACKET_FIN | TRACE_PACKET_RST) && way == TRACE_TO_SERVER)
			flow->finished_ns = flow->finished_ns ?: packet->time_ns;
	}
	if (!packet->length)
		return false;

	uint64_t sent = stream->sent;
	bool after_full = stream->last_length >= stream->segment;
	bool continues = stream_mid_message(stream);
	int64_t ack_delay_ns = stream->bare_ack_ns - stream->data_ns - path->tcp_rtt_ns[way];

	stream->segment = path->segment.payload;
	stream->receiver_rtt_ns = path->tcp_rtt_ns[way];
	*payload = (Payload){ .silence = stream_carry(stream, packet, path->tcp_rtt_ns[!way]) };
	payload->continues = continues;
	payload->fresh_bytes = MIN(stream->sent - sent, packet->length);
	if (payload->silence.nagle)
		payload->ack_delay_ns = MAX(ack_delay_ns, 0);
	if (!payload->fresh_bytes || packet->offset > sent)
		flow->repaired_ns = packet->time_ns;
	if (way == TRACE_TO_SERVER)
		flow->acked_ns = 0;
	if (way == TRACE_TO_SERVER && path_unseen_ns(path) && !payload->silence.held &&
	    packet->ack < flow->streams[TRACE_TO_CLIENT].sent)
		path_crossed(path);
	divide_silence(flow, way, payload);
	if (way == TRACE_TO_CLIENT && flow->connected_ns && !flow->streams[way].message_end &&
	    after_full)
		path->delays |= payload->held_ns - payload->unread_ns >= REMOTE_RTT_NS;
	if (path->tcp)
		measure_spacing(flow, packet, &payload->silence, after_full);
	path_carry(path, packet);
	return true;
}

void
tcp_flow_record(TcpFlow *flow, const TraceRecord *record)
{
	if (record->kind == TRACE_STALL) {
		stream_stall(&flow->streams[record->stall.direction], record->time_ns,
		             record->stall.end_ns);
	} else if (record->kind == TRACE_SETUP && record->extent.length) {
		stream_frame(&flow->streams[record->extent.direction], record->extent.length);
		if (record->extent.direction == TRACE_TO_CLIENT)
			path_rename_server(flow->path, record->connection->server_id);
		/* The server's setup is then the first message of its stream. */
		flow->streams[TRACE_TO_CLIENT].framed |= !flow->streams[TRACE_TO_CLIENT].sent;
	} else if (record->kind == TRACE_HOLE || record->kind == TRACE_UNDECODED) {
		Stream *stream = &flow->streams[record->extent.direction];

		if (record->extent.offset + record->extent.length >= stream->message_end)
			stream->framed = false;
	}
}

void
tcp_flow_interrupt(TcpFlow *flow)
{
	for (int way = 0; way < TRACE_DIRECTIONS; way++)
		stream_interrupt(&flow->streams[way]);
}
