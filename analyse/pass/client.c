/* Opens and closes connections, and hands out their records. */
#include "analyse/pass/client.h"

#include <math.h>

#include "analyse/base/glossary.h"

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

	client_add_silence(pass, client, way, &last);
	if (pass->observer.span)
		client_show_span(pass, direction);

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
		.at_server = path->outward == TRACE_TO_CLIENT,
	};
}

static void
free_client(Pass *pass, Client *client)
{
	client_leave_answered(pass, client);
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
		client_settle(pass, client,
		              client->finished_ns
		                      ?: client->path.tcp ? INT64_MAX / 2
		                                          : time_ns);
	/* With nothing decoded, the packets are all that there is to go by. */
	if (client->end_ns == client->begin_ns) {
		int64_t data_ns = MAX(streams[0].data_ns, streams[1].data_ns);

		client->end_ns = MAX(client->end_ns, data_ns);
		pass->end_ns = MAX(pass->end_ns, data_ns);
	}

	int64_t begin_ns = MAX(client->begin_ns, ledger->from_ns);
	int64_t end_ns = MAX(MIN(client->end_ns, ledger->to_ns), begin_ns);

	row->id = connection->id;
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
		client_message(pass, client, &record->message);
	} else if (record->kind == TRACE_PACKET) {
		client_packet(pass, client, &record->packet);
	} else if (record->kind == TRACE_WAIT) {
		waits_note(&client->waits, record->wait);
	} else if (record->kind == TRACE_STALL) {
		stream_stall(&client->directions[record->stall.direction].stream, record->time_ns,
		             record->stall.end_ns);
	} else if (record->kind == TRACE_SETUP) {
		client_setup(pass, client, record);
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
			client_settle(pass, client, client->waits.exchange.wait.end_ns);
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
