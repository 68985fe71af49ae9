/* Takes a connection's packets: its states, and the time that each end spent between them. */
#include "analyse/pass/client.h"

/* An end that reads nothing for this long is not merely slower than the other. */
#define HALT (50 * MILLISECOND)
/* About the longest that a connection's bulk stays in the link's queue. */
#define CROWDING SECOND
#define PAUSE_BETWEEN_WRITES (2 * MILLISECOND)

enum {
	/* A socket takes this much without making its writer wait. */
	SOCKET_BUFFER = 64 << 10,
};

void
client_show_span(Pass *pass, Direction *direction)
{
	if (direction->span.end_ns > direction->span.begin_ns)
		pass->observer.span(pass->observer.data, &direction->span);
}

static void
add_span(Pass *pass, Client *client, TraceDirection way, State state, int64_t begin_ns,
         int64_t end_ns)
{
	Direction *direction = &client->directions[way];
	Ledger *ledger = &pass->ledger;

	if (end_ns <= begin_ns)
		return;
	if (state == STATE_WINDOW_CLOSED) {
		ledger_add(ledger, &ledger->window_closed[way], begin_ns, end_ns);
		direction->closed_ns +=
			ledger_add(ledger, &ledger->block_send[way], begin_ns, end_ns);
	} else {
		direction->congested_ns +=
			ledger_add(ledger, &ledger->block_send[way], begin_ns, end_ns);
	}

	if (!pass->observer.span)
		return;
	if (direction->span.state != state || direction->span.end_ns != begin_ns) {
		client_show_span(pass, direction);
		direction->span = (Span){ client->connection, way, state, begin_ns, end_ns };
	}
	direction->span.end_ns = end_ns;
}

int64_t
client_add_silence(Pass *pass, Client *client, TraceDirection way, const Silence *silence)
{
	int64_t closed_ns = silence->opened_ns - silence->closed_ns;
	int64_t begin_ns = silence->held ? silence->begin_ns : silence->closed_ns;
	int64_t end_ns = silence->held ? silence->end_ns : silence->opened_ns;

	add_span(pass, client, way, STATE_CONGESTED, begin_ns, silence->closed_ns);
	add_span(pass, client, way, STATE_WINDOW_CLOSED, silence->closed_ns, silence->opened_ns);
	add_span(pass, client, way, STATE_CONGESTED, silence->opened_ns, end_ns);

	/* A full window opens within a round trip, unless the receiver has stopped reading. */
	int64_t unread_ns = way == TRACE_TO_SERVER && path_is_tunnel(&client->path)
	                            ? 0
	                            : MAX(closed_ns - client->path.least_ns * 3 / 2, 0);
	int64_t link_ns = end_ns - begin_ns - unread_ns;

	ledger_spend(
		&pass->ledger, begin_ns,
		(int64_t[PART_CLIENT]){ [PART_TRANSFER] = link_ns,
	                                [PART_SERVER] = way == TRACE_TO_SERVER ? unread_ns : 0 });
	return link_ns;
}

/* The time for which the client's last write was still going out, though the client had gone on.
 * `own_ns` and `link_ns` make up the gap before `packet`. */
static int64_t
overlap_ns(Client *client, const TracePacket *packet, int64_t own_ns, int64_t link_ns)
{
	int64_t overlap = 0;

	if (client->waited || own_ns >= PAUSE_BETWEEN_WRITES) {
		if (!client->waited && client->write.bytes <= SOCKET_BUFFER)
			overlap = client->write.held_ns;
		client->write = (Write){ 0 };
	} else {
		client->write.held_ns += link_ns;
	}
	client->write.bytes += packet->length;
	return overlap;
}

static void
client_sends(Pass *pass, Client *client, const TracePacket *packet, int64_t link_ns)
{
	int64_t time_ns = packet->time_ns;

	if (client->waits.open)
		client_settle(pass, client, time_ns);

	int64_t own_ns = MAX(time_ns - client->free_ns - (client->waited ? 0 : link_ns), 0);

	/* A new client's silence reaches back before its connection. */
	int64_t unborn_ns = client->waits.packets || !pass->data_ns
	                            ? 0
	                            : MAX(client->begin_ns - pass->data_ns, 0);

	milestones_pause(&pass->milestones, MIN(own_ns + unborn_ns, time_ns - pass->data_ns));
	own_ns += overlap_ns(client, packet, own_ns, link_ns);
	replay_send(pass->replay, client->chain, time_ns, own_ns, client->waited, packet->length);
	waits_sent(&client->waits, time_ns);
	/* What is drawn is not on the screen while it still queues for the link. */
	pass->milestones.now.time_ns = time_ns + path_request_backlog_ns(&client->path);
	client->free_ns = time_ns;
	client->waited = false;
	client->server_ns = client->delivered_ns = client->unread_ns = 0;
	client->unprompted = client->directions[TRACE_TO_CLIENT].stream.sent;
}

static void
server_sends(Pass *pass, Client *client, const TracePacket *packet, const Silence *silence,
             int64_t link_ns, bool begins_message)
{
	int64_t delay_ns = packet->time_ns - MAX(client->waits.sent_ns, client->begin_ns);
	Crossing crossing = path_crossing(&client->path, MAX(delay_ns, 0), packet->length);
	int64_t server_ns = delay_ns - crossing.transfer_ns - crossing.latency_ns;

	if (silence->begin_ns > client->waits.sent_ns) {
		server_ns = MIN(server_ns, silence->end_ns - silence->begin_ns - link_ns);
		client->delivered_ns += link_ns;
	} else if (link_ns) {
		server_ns = 0;
	}
	client->server_ns += MAX(server_ns, 0);
	if (begins_message)
		client->first = (Arrival){ delay_ns, packet->length, client->waits.packets };
	replay_receive(pass->replay, client->chain,
	               delay_ns < client->path.least_ns / 2 ? -1 : client->server_ns,
	               packet->length);
}

/* A packet that brings nothing new makes up for a loss, so the time that it took is the link's. */
static void
take_repair(Client *client, const TracePacket *packet, int64_t link_ns)
{
	client->delivered_ns += link_ns;
	if (packet->direction == TRACE_TO_SERVER && !client->waited)
		client->free_ns = MIN(client->free_ns + link_ns, packet->time_ns);
}

/* Returns the link's share of the silence before `packet`. */
static int64_t
take_hold(Pass *pass, Client *client, const TracePacket *packet, const Silence *silence)
{
	int64_t link_ns = client_add_silence(pass, client, packet->direction, silence);
	bool halted = silence->opened_ns - silence->closed_ns - link_ns >= HALT;

	client->directions[packet->direction].unsent_ns += link_ns;
	if (ledger_covers(&pass->ledger, packet->time_ns))
		evidence_silence(&pass->evidence, &client->conduct, client->connection, packet,
		                 silence);
	if (packet->length >= SEGMENT_PAYLOAD &&
	    client->directions[packet->direction].stream.sent > SOCKET_BUFFER) {
		pass->bulk.id = client->connection->id;
		pass->bulk.time_ns = packet->time_ns;
	}
	if (packet->direction == TRACE_TO_SERVER) {
		client->blocked_ns += link_ns;
		if (halted)
			replay_halt(pass->replay, client->chain);
	} else if (halted && !client->unread_ns) {
		client->unread_ns = silence->closed_ns;
	}
	return link_ns;
}

static void
take_payload(Pass *pass, Client *client, const TracePacket *packet)
{
	TraceDirection way = packet->direction;
	Direction *direction = &client->directions[way];
	bool fresh = packet->offset + packet->length > direction->stream.sent;
	bool begins_message = !stream_mid_message(&direction->stream);
	Silence silence = stream_carry(&direction->stream, packet, client->path.tcp_rtt_ns[!way]);
	bool held = silence.held || silence.closed_ns != silence.opened_ns;
	int64_t link_ns = held ? take_hold(pass, client, packet, &silence) : 0;

	path_carry(&client->path, packet, &silence);
	if (!fresh)
		take_repair(client, packet, link_ns);
	else if (way == TRACE_TO_SERVER)
		client_sends(pass, client, packet, link_ns);
	else
		server_sends(pass, client, packet, &silence, link_ns, begins_message);
	client->uncounted[way] = true;
	pass->milestones.now.bytes += packet->length;
	pass->data_ns = packet->time_ns;
}

static void
take_tcp(Pass *pass, Client *client, const TracePacket *packet)
{
	Stream *acknowledged = &client->directions[!packet->direction].stream;
	uint64_t bytes = stream_acknowledge(acknowledged, packet);
	Path *path = &client->path;

	if (bytes)
		path_acknowledged(path, acknowledged, packet, bytes,
		                  pass->bulk.id != client->connection->id &&
		                          packet->time_ns - pass->bulk.time_ns < CROWDING);
	if (!client->waits.packets && path_handshake(path, packet)) {
		/* A lost SYN is repaired like any other packet. */
		ledger_spend(
			&pass->ledger, path->first_syn_ns,
			(int64_t[PART_CLIENT]){ [PART_TRANSFER] = path->syn_ns - path->first_syn_ns,
		                                [PART_LATENCY] = packet->time_ns - path->syn_ns });
		client->free_ns = packet->time_ns;
	}
	if (packet->flags & (TRACE_PACKET_FIN | TRACE_PACKET_RST) &&
	    packet->direction == TRACE_TO_SERVER && !client->finished_ns) {
		client->finished_ns = packet->time_ns;
		replay_finish(pass->replay, client->chain);
	}
}

void
client_packet(Pass *pass, Client *client, const TracePacket *packet)
{
	ReportDirection *row = &client->row.directions[packet->direction];

	if (G_UNLIKELY(!pass->range_begun && packet->time_ns >= pass->ledger.from_ns)) {
		pass->range_begun = true;
		if (pass->milestones.now.time_ns)
			replay_begin(pass->replay, pass->ledger.from_ns);
	}
	if (ledger_covers(&pass->ledger, packet->time_ns)) {
		bool again = packet->flags & TRACE_PACKET_RETRANSMISSION;

		row->packets++;
		row->bytes += again ? 0 : packet->length;
		row->retransmissions += again;
	}
	if (packet->flags)
		take_tcp(pass, client, packet);
	if (packet->length)
		take_payload(pass, client, packet);
	clients_settle_stale(pass, packet->time_ns);
}
