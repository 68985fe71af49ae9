/* Follows one connection through the trace, and tells each part of the analysis what it needs. */
#include <math.h>

#include "analyse/glossary.h"
#include "analyse/pass.h"
#include "analyse/units.h"

/* A client that stays silent for so long after its answer has stopped waiting. */
#define SETTLING_TIME SECOND

enum {
	SMALLEST_BULK = 256,
};

typedef struct {
	Stream stream;
	int64_t congested_ns, closed_ns; /* within the range */
	int64_t unsent_ns;               /* held up by the link since the last message ended */
	Span span; /* not yet shown to the observer, as the next may join it */
} Direction;

typedef struct {
	TraceConnection *connection;
	GList link, answered_link;
	ReportConnection row;
	int64_t begin_ns, end_ns, block_reply_ns;
	Direction directions[TRACE_DIRECTIONS];
	Path path;
	Waits waits;
	Conduct conduct;
	Cadence cadence;
	ReplayChain *chain;

	int64_t free_ns; /* when the client last sent, or stopped waiting */
	bool waited;     /* which of the two */
	int64_t finished_ns;
	int64_t blocked_ns;   /* since it last drew */
	int64_t server_ns;    /* that the server has taken since the client's last packet */
	int64_t delivered_ns; /* that the link has taken to deliver its answers since then */
	struct {              /* the packet that began the server's latest message */
		int64_t delay_ns;
		uint32_t length;
		uint64_t packets; /* from the client until then */
	} first;
	bool uncounted[TRACE_DIRECTIONS]; /* the last packet has not yet ended a message */
	double latency_sum_s;
	uint64_t latencies;
} Client;

static void
show_span(Pass *pass, Direction *direction)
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
		show_span(pass, direction);
		direction->span = (Span){ client->connection, way, state, begin_ns, end_ns };
	}
	direction->span.end_ns = end_ns;
}

/* Accounts for a silence in which the sender was held up. Returns the link's share of it. */
static int64_t
add_silence(Pass *pass, Client *client, TraceDirection way, const Silence *silence)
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

static void
count_site(Pass *pass, const Wait *wait, bool counted, int64_t length_ns)
{
	ReportSite *site = g_hash_table_lookup(pass->sites, GUINT_TO_POINTER(wait->stack_id));

	if (!site) {
		site = g_new(ReportSite, 1);
		*site = (ReportSite){ .stack_id = wait->stack_id, .request = wait->request };
		g_hash_table_insert(pass->sites, GUINT_TO_POINTER(wait->stack_id), site);
	}
	site->round_trips += counted;
	site->wait_s += seconds(length_ns);
}

static void
count_round_trip(Pass *pass, Client *client, const Exchange *exchange, bool counted)
{
	const Wait *wait = &exchange->wait;
	int64_t length_ns =
		ledger_add(&pass->ledger, &pass->ledger.block_reply, wait->begin_ns, wait->end_ns);

	client->block_reply_ns += length_ns;
	client->row.round_trips += counted;
	client->latency_sum_s += seconds(exchange->crossing.latency_ns);
	client->latencies++;
	pass->milestones.now.round_trips++;
	if (exchange->query.entry) {
		exchange->query.entry->traffic.round_trips += counted;
		exchange->query.entry->traffic.wait_s += seconds(length_ns);
	}
	if (wait->stack_id && (counted || length_ns))
		count_site(pass, wait, counted, length_ns);
}

static void
leave_answered(Pass *pass, Client *client)
{
	if (client->answered_link.data)
		g_queue_unlink(&pass->answered, &client->answered_link);
	client->answered_link.data = NULL;
}

/* The client acts at `time_ns`, or has not until then, so its open wait can be judged. */
static void
settle(Pass *pass, Client *client, int64_t time_ns)
{
	Exchange *exchange = waits_settle(&client->waits, time_ns, client->connection->watched);

	leave_answered(pass, client);
	if (!exchange)
		return;

	Wait *wait = &exchange->wait;
	Crossing *crossing = &exchange->crossing;
	/* Seen from the server's end, a wait goes on while the answer and the next request cross.
	 */
	int64_t unseen_ns = CLAMP(time_ns - wait->end_ns, 0, path_unseen_ns(&client->path));
	int64_t server_ns =
		wait->end_ns - wait->begin_ns - crossing->transfer_ns - crossing->latency_ns;
	bool counted = ledger_covers(&pass->ledger, wait->end_ns);

	wait->connection = client->connection;
	wait->end_ns += unseen_ns;
	crossing->latency_ns += unseen_ns;
	if (wait->kind == WAIT_EVENT) {
		ledger_spend(&pass->ledger, wait->begin_ns,
		             (int64_t[PART_CLIENT]){ [PART_EVENT_WAIT] =
		                                             wait->end_ns - wait->begin_ns });
		pass->report->event_waits += counted;
	} else {
		ledger_spend(&pass->ledger, wait->begin_ns,
		             (int64_t[PART_CLIENT]){ crossing->transfer_ns, crossing->latency_ns,
		                                     server_ns });
		count_round_trip(pass, client, exchange, counted);
	}
	if (counted)
		evidence_wait(&pass->evidence, &client->conduct, exchange,
		              MAX(server_ns - exchange->delivered_ns, 0));
	pass->milestones.burst.waits++;
	client->free_ns = wait->end_ns;
	client->waited = true;
	if (pass->observer.wait)
		pass->observer.wait(pass->observer.data, wait);
}

static void
settle_stale(Pass *pass, int64_t time_ns)
{
	for (GList *link; (link = pass->answered.head);) {
		Client *client = link->data;

		if (time_ns - client->waits.exchange.wait.end_ns < SETTLING_TIME)
			break;
		settle(pass, client, client->finished_ns ?: time_ns);
	}
}

static void
client_sends(Pass *pass, Client *client, const TracePacket *packet, int64_t link_ns, bool fresh)
{
	int64_t time_ns = packet->time_ns, sent_ns = client->free_ns;

	client->blocked_ns += link_ns;
	if (!fresh) {
		client->free_ns =
			client->waited ? client->free_ns : MIN(sent_ns + link_ns, time_ns);
		return;
	}
	if (client->waits.open)
		settle(pass, client, time_ns);

	int64_t own_ns = MAX(time_ns - client->free_ns - (client->waited ? 0 : link_ns), 0);

	milestones_pause(&pass->milestones, MIN(own_ns, time_ns - pass->data_ns));
	replay_send(pass->replay, client->chain, time_ns, own_ns, client->waited, packet->length);
	waits_sent(&client->waits, time_ns);
	pass->milestones.now.time_ns = time_ns;
	client->free_ns = time_ns;
	client->waited = false;
	client->server_ns = client->delivered_ns = 0;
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
		client->first =
			(typeof(client->first)){ delay_ns, packet->length, client->waits.packets };
	replay_receive(pass->replay, client->chain,
	               delay_ns < client->path.least_ns / 2 ? -1 : client->server_ns,
	               packet->length);
}

static void
take_payload(Pass *pass, Client *client, const TracePacket *packet)
{
	TraceDirection way = packet->direction;
	Direction *direction = &client->directions[way];
	bool fresh = packet->offset + packet->length > direction->stream.sent;
	bool begins_message = !stream_mid_message(&direction->stream);
	Silence silence = stream_carry(&direction->stream, packet, client->path.tcp_rtt_ns[!way]);
	int64_t link_ns = 0;

	if (silence.held || silence.closed_ns != silence.opened_ns) {
		link_ns = add_silence(pass, client, way, &silence);
		direction->unsent_ns += link_ns;
		if (ledger_covers(&pass->ledger, packet->time_ns))
			evidence_silence(&pass->evidence, &client->conduct, client->connection,
			                 packet, &silence);
	}
	path_carry(&client->path, packet, &silence);
	if (way == TRACE_TO_SERVER)
		client_sends(pass, client, packet, link_ns, fresh);
	else if (fresh)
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

	if (bytes && packet->direction == TRACE_TO_CLIENT)
		path_acknowledged(path, acknowledged, packet->time_ns, bytes);
	if (!client->waits.packets && path_handshake(path, packet)) {
		ledger_spend(
			&pass->ledger, path->syn_ns,
			(int64_t[PART_CLIENT]){ [PART_LATENCY] = packet->time_ns - path->syn_ns });
		client->free_ns = packet->time_ns;
	}
	if (packet->flags & (TRACE_PACKET_FIN | TRACE_PACKET_RST) &&
	    packet->direction == TRACE_TO_SERVER && !client->finished_ns)
		client->finished_ns = packet->time_ns;
}

static void
take_packet(Pass *pass, Client *client, const TracePacket *packet)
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
	settle_stale(pass, packet->time_ns);
}

static void
note_answer(Pass *pass, Client *client, WaitsEffect effect, bool sample)
{
	Exchange *exchange = &client->waits.exchange;

	if (effect == WAITS_UNAWAITED)
		return;
	if (effect == WAITS_STARTED) {
		/* The message may have begun in an earlier packet, and its request in one before
		 * the last. */
		bool direct = client->first.packets == client->waits.packets &&
		              exchange->wait.begin_ns == client->waits.sent_ns;
		int64_t length_ns = MAX(exchange->wait.end_ns - exchange->wait.begin_ns, 0);
		int64_t delay_ns = direct ? CLAMP(client->first.delay_ns, 0, length_ns) : length_ns;

		exchange->crossing = path_crossing(&client->path, delay_ns, client->first.length);
		if (sample && direct) {
			int64_t moved_ns =
				path_answered(&client->path, delay_ns, client->first.length);

			if (G_UNLIKELY(moved_ns &&
			               ledger_covers(&pass->ledger, client->begin_ns))) {
				pass->ledger.latency_to_server_ns += moved_ns;
				client->latency_sum_s -= seconds(moved_ns);
				replay_delay(pass->replay, client->chain, moved_ns);
			}
		}
	}
	exchange->delivered_ns = client->delivered_ns;
	replay_answer(pass->replay, client->chain, exchange->wait.end_ns);
	if (ledger_covers(&pass->ledger, exchange->wait.end_ns))
		replay_count(pass->replay, client->chain, TRACE_TO_CLIENT);
	pass->milestones.now.time_ns = exchange->wait.end_ns;

	leave_answered(pass, client);
	if (!client->waits.count) {
		client->answered_link.data = client;
		g_queue_push_tail_link(&pass->answered, &client->answered_link);
	}
}

static void
take_drawing(Pass *pass, Client *client, const TraceMessage *request, const Entry *entry)
{
	Milestones *milestones = &pass->milestones;
	bool joined_late = !client->connection->server.root ||
	                   client->connection->flags & TRACE_CONNECTION_CONTINUED;

	/* Without the windows' making in the trace, any drawing may be on the screen. */
	if (!joined_late &&
	    !screen_surface(&pass->screen, client->connection, argument(request, entry->subject)))
		return;
	if (ledger_covers(&pass->ledger, request->time_ns))
		responsiveness_draw(&pass->responsiveness, &client->cadence, request->time_ns,
		                    client->blocked_ns);
	client->blocked_ns = 0;
	if (!milestones->moments[MILESTONE_MAPPED].time_ns)
		return;
	milestones_reach(milestones, MILESTONE_PAINTED);
	milestones->burst.draws++;
	milestones->burst.area += (uint64_t)(uint16_t)argument(request, entry->width) *
	                          (uint16_t)argument(request, entry->height);
}

static void
take_role(Pass *pass, Client *client, const TraceMessage *request, const Entry *entry)
{
	switch (entry->role) {
	case ROLE_DRAW:
		take_drawing(pass, client, request, entry);
		break;
	case ROLE_CREATE_WINDOW:
	case ROLE_CREATE_PICTURE:
	case ROLE_DESTROY:
		screen_update(&pass->screen, client->connection, request, entry);
		break;
	case ROLE_MAP:
		if (screen_surface(&pass->screen, client->connection,
		                   argument(request, entry->subject)) == SURFACE_TOP_LEVEL)
			milestones_reach(&pass->milestones, MILESTONE_MAPPED);
		break;
	case ROLE_GRAB:
	case ROLE_UNGRAB:
	case ROLE_CREATE_COLORMAP:
		evidence_request(&pass->evidence, &client->conduct, client->connection, request,
		                 entry);
		break;
	default:
		break;
	}
}

static void
take_request(Pass *pass, Client *client, const TraceMessage *request, Entry *entry)
{
	Glossary *glossary = pass->report->glossary;

	if (request->name->kind != TRACE_NAME_REQUEST) {
		Query *query = waits_query(&client->waits, request, entry);

		query->label = request->text
		                       ? glossary_keep(glossary, request->text)
		                       : glossary_atom(glossary, argument(request, entry->other));
		if (entry->role == ROLE_ATOM_NAME)
			query->subject = argument(request, entry->other);
	} else if (entry->role) {
		take_role(pass, client, request, entry);
	}
	waits_request(&client->waits, request, entry);
	pass->milestones.burst.requests++;
}

static void
take_answer(Pass *pass, Client *client, const TraceMessage *answer)
{
	Glossary *glossary = pass->report->glossary;
	Query *query = waits_match(&client->waits, answer);

	if (!query)
		return;

	Entry *entry = query->entry;

	if (!query->answered && ledger_covers(&pass->ledger, answer->time_ns)) {
		if (!entry->latency)
			entry->latency = g_new0(Histogram, 1);
		histogram_add(entry->latency, answer->time_ns - query->sent_ns);
	}
	if (answer->kind == TRACE_REPLY && entry->role == ROLE_INTERN_ATOM)
		glossary_define_atom(glossary, argument(answer, 0), query->label);
	if (answer->kind == TRACE_REPLY && entry->role == ROLE_ATOM_NAME)
		glossary_define_atom(glossary, query->subject,
		                     glossary_keep(glossary, answer->text));
	note_answer(pass, client, waits_answer(&client->waits, answer, query), true);
}

static void
take_event(Pass *pass, Client *client, const TraceMessage *event, const Entry *entry)
{
	int64_t crossing_ns = client->path.least_ns + client->path.drained_ns;

	if (entry->role == ROLE_PRESS) {
		responsiveness_press(&client->cadence, event->time_ns);
		if (pass->milestones.moments[MILESTONE_PAINTED].time_ns)
			milestones_end(&pass->milestones);
	}
	if (!client->finished_ns)
		note_answer(pass, client, waits_event(&client->waits, event, entry, crossing_ns),
		            false);
}

/* Something has crossed whole. Returns whether it falls within the range. */
static inline bool
end_message(Pass *pass, Client *client, TraceDirection way, int64_t time_ns)
{
	bool counted = ledger_covers(&pass->ledger, time_ns);

	if (client->uncounted[way] || time_ns > client->end_ns) {
		client->uncounted[way] = false;
		client->end_ns = MAX(client->end_ns, time_ns);
		pass->end_ns = MAX(pass->end_ns, time_ns);
		if (counted)
			replay_count(pass->replay, client->chain, way);
	}
	return counted;
}

static void
take_message(Pass *pass, Client *client, const TraceMessage *message)
{
	Entry *entry = catalogue_find(&pass->catalogue, message->name);
	TraceDirection way = trace_message_direction(message);
	Direction *direction = &client->directions[way];

	if (end_message(pass, client, way, message->time_ns)) {
		if (message->kind == TRACE_REPLY) {
			entry->traffic.replies++;
			entry->traffic.reply_bytes += message->length;
		} else {
			entry->traffic.count++;
			entry->traffic.bytes += message->length;
		}
		if (message->length >= SMALLEST_BULK && message->kind <= TRACE_REPLY)
			evidence_bulk(&pass->evidence, entry, message, direction->unsent_ns);
		if (G_UNLIKELY(message->flags)) {
			pass->doubts.inferred += !!(message->flags & TRACE_MESSAGE_INFERRED);
			pass->doubts.unnumbered += !!(message->flags & TRACE_MESSAGE_UNNUMBERED);
		}
	}
	direction->unsent_ns = 0;
	stream_frame(&direction->stream, message->end_offset);

	if (G_UNLIKELY(message->flags & (TRACE_MESSAGE_LATE | TRACE_MESSAGE_UNNUMBERED)))
		return;
	if (message->kind == TRACE_REQUEST)
		take_request(pass, client, message, entry);
	else if (message->kind == TRACE_EVENT)
		take_event(pass, client, message, entry);
	else
		take_answer(pass, client, message);
}

static void
take_setup(Pass *pass, Client *client, const TraceRecord *record)
{
	TraceDirection way = record->extent.direction;

	if (!record->extent.length)
		return;
	stream_frame(&client->directions[way].stream, record->extent.length);
	client->directions[way].unsent_ns = 0;
	end_message(pass, client, way, record->time_ns);
	if (way == TRACE_TO_SERVER)
		return;
	note_answer(pass, client, waits_setup(&client->waits, record->time_ns), true);
	if (client->connection->server.status != TRACE_SETUP_ACCEPTED) {
		pass->doubts.refused++;
	} else if (!pass->milestones.moments[MILESTONE_CONNECTED].time_ns) {
		milestones_reach(&pass->milestones, MILESTONE_CONNECTED);
		pass->milestones.moments[MILESTONE_CONNECTED].round_trips++;
	}
}

static void
take_gap(Pass *pass, Client *client, const TraceRecord *record)
{
	const TraceExtent *gap = &record->extent;
	Stream *stream = &client->directions[gap->direction].stream;
	bool counted = ledger_covers(&pass->ledger, record->time_ns);

	if (gap->offset + gap->length >= stream->message_end)
		stream->framed = false;
	if (record->kind == TRACE_HOLE)
		pass->doubts.hole_bytes += counted * gap->length;
	else
		pass->report->undecoded_bytes += counted * gap->length;
}

static void
open_client(Pass *pass, TraceConnection *connection, int64_t time_ns)
{
	Client *client = g_new0(Client, 1);

	client->connection = connection;
	client->begin_ns = client->end_ns = client->free_ns = time_ns;
	client->path.tcp = connection->flags & TRACE_CONNECTION_TCP;
	client->chain = replay_open(pass->replay, connection, time_ns);
	client->link.data = connection->user_data = client;
	g_queue_push_tail_link(&pass->clients, &client->link);
	pass->begin_ns = pass->begin_ns ? MIN(pass->begin_ns, time_ns) : time_ns;
	pass->doubts.mid_stream += !!(connection->flags & TRACE_CONNECTION_MID_STREAM);
}

static void
finish_direction(Pass *pass, Client *client, TraceDirection way, double duration_s)
{
	Direction *direction = &client->directions[way];
	ReportDirection *row = &client->row.directions[way];
	Silence last = stream_end(&direction->stream, client->end_ns);

	add_silence(pass, client, way, &last);
	if (pass->observer.span)
		show_span(pass, direction);

	/* Without windows to go by, what held a sender up is not known. */
	bool known = client->path.tcp && (direction->stream.largest_window || direction->closed_ns);

	row->block_send_s = seconds(direction->congested_ns + direction->closed_ns);
	row->window_closed_s = known ? seconds(direction->closed_ns) : NAN;
	row->congested_s = known ? seconds(direction->congested_ns) : NAN;
	row->idle_s = MAX(duration_s - row->block_send_s, 0);
	client->row.total_network_delay_s += row->block_send_s;
}

static void
report_path(Pass *pass, const Client *client)
{
	const Path *path = &client->path;

	if (client->latencies < pass->busiest)
		return;
	pass->busiest = client->latencies;
	pass->report->path = (ReportPath){
		.rtt_s =
			client->latencies ? MAX(client->latency_sum_s / client->latencies, 0) : NAN,
		.tcp_rtt_s = path->syn_ack_ns ? seconds(path_tcp_rtt_ns(path)) : NAN,
		.rate_bps = path_rate_bps(path),
		.tunnel = path_is_tunnel(path),
	};
}

static void
free_client(Pass *pass, Client *client)
{
	leave_answered(pass, client);
	g_queue_unlink(&pass->clients, &client->link);
	waits_clear(&client->waits);
	g_free(client);
}

static void
close_client(Pass *pass, Client *client, int64_t time_ns)
{
	const TraceConnection *connection = client->connection;
	const Ledger *ledger = &pass->ledger;
	ReportConnection *row = &client->row;
	Stream streams[] = { client->directions[0].stream, client->directions[1].stream };

	if (client->waits.open)
		settle(pass, client,
		       client->finished_ns
		               ?: client->path.tcp ? INT64_MAX / 2
		                                   : time_ns);
	/* With nothing decoded, the packets are all that there is to go by. */
	if (client->end_ns == client->begin_ns)
		client->end_ns = MAX(client->end_ns, MAX(streams[0].data_ns, streams[1].data_ns));
	pass->end_ns = MAX(pass->end_ns, client->end_ns);

	int64_t begin_ns = MAX(client->begin_ns, ledger->from_ns);
	int64_t end_ns = MAX(MIN(client->end_ns, ledger->to_ns), begin_ns);

	row->id = row->trace_id = connection->id;
	row->pid = connection->pid;
	row->relayed = !client->path.tcp;
	pass->report->all.relayed |= row->relayed;
	row->program = glossary_keep(pass->report->glossary, connection->program);
	row->begin_s = seconds(begin_ns - pass->report->origin_ns);
	row->end_s = seconds(end_ns - pass->report->origin_ns);
	row->block_reply_s = row->total_network_delay_s = seconds(client->block_reply_ns);
	finish_direction(pass, client, TRACE_TO_SERVER, seconds(end_ns - begin_ns));
	finish_direction(pass, client, TRACE_TO_CLIENT, seconds(end_ns - begin_ns));
	if (client->begin_ns <= ledger->to_ns && client->end_ns >= ledger->from_ns)
		g_array_append_val(pass->report->connections, *row);
	pass->report->round_trips += row->round_trips;

	report_path(pass, client);
	evidence_close(&pass->evidence, &client->conduct, connection, streams, &client->path,
	               time_ns);
	replay_close(pass->replay, client->chain);
	free_client(pass, client);
}

void
client_record(Pass *pass, const TraceRecord *record)
{
	Client *client = record->connection->user_data;

	if (G_UNLIKELY(!client)) {
		if (record->kind == TRACE_OPEN)
			open_client(pass, record->connection, record->time_ns);
	} else if (record->kind == TRACE_MESSAGE) {
		take_message(pass, client, &record->message);
	} else if (record->kind == TRACE_PACKET) {
		take_packet(pass, client, &record->packet);
	} else if (record->kind == TRACE_WAIT) {
		waits_note(&client->waits, record->wait);
	} else if (record->kind == TRACE_STALL) {
		stream_stall(&client->directions[record->stall.direction].stream, record->time_ns,
		             record->stall.end_ns);
	} else if (record->kind == TRACE_SETUP) {
		take_setup(pass, client, record);
	} else if (record->kind == TRACE_HOLE || record->kind == TRACE_UNDECODED) {
		take_gap(pass, client, record);
	} else if (record->kind == TRACE_CLOSE) {
		close_client(pass, client, record->time_ns);
	}
}

void
clients_interrupt(Pass *pass)
{
	for (GList *link = pass->clients.head; link; link = link->next) {
		Client *client = link->data;

		if (client->waits.open)
			settle(pass, client, client->waits.exchange.wait.end_ns);
		waits_clear(&client->waits);
		for (int way = 0; way < TRACE_DIRECTIONS; way++)
			stream_interrupt(&client->directions[way].stream);
	}
}

void
clients_abandon(Pass *pass)
{
	while (pass->clients.head) {
		Client *client = pass->clients.head->data;

		replay_close(pass->replay, client->chain);
		free_client(pass, client);
	}
}
