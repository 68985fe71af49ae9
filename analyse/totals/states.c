/* Adds up the network states of Packard and Gettys, for each connection and for all together. */
#include "analyse/totals/states.h"

#include "common/order.h"
#include "common/units.h"

enum {
	/* Of more closed connections than this, the half that waited least lose their rows. */
	MOST_CLOSED = 1 << 16,
};

void
states_clear(States *states)
{
	for (int way = 0; way < TRACE_DIRECTIONS; way++) {
		cover_clear(&states->block_send[way]);
		cover_clear(&states->window_closed[way]);
	}
	cover_clear(&states->block_reply);
	g_clear_pointer(&states->closed, g_array_unref);
}

void
states_open(States *states, ConnectionStates *own, const TraceRecord *record, const TcpFlow *flow)
{
	*own = (ConnectionStates){ .connection = record->connection,
		                   .flow = flow,
		                   .link.data = own,
		                   .begin_ns = record->time_ns,
		                   .end_ns = record->time_ns };
	g_queue_push_tail_link(&states->open, &own->link);
	if (!states->closed) {
		states->closed = g_array_new(FALSE, FALSE, sizeof(ReportConnection));
		states->zero_ns = states->begin_ns = record->time_ns;
	}
	states->begin_ns = MIN(states->begin_ns, record->time_ns);
}

static void
show_span(const States *states, const Span *span)
{
	if (states->show_span && span->end_ns > span->begin_ns)
		states->show_span(states->data, span);
}

void
states_show_spans(States *states)
{
	for (GList *link = states->open.head; link; link = link->next) {
		for (int way = 0; way < TRACE_DIRECTIONS; way++) {
			Span *span = &((ConnectionStates *)link->data)->directions[way].span;

			show_span(states, span);
			span->begin_ns = span->end_ns;
		}
	}
}

static void
add_span(States *states, ConnectionStates *own, TraceDirection way, State state, int64_t begin_ns,
         int64_t end_ns)
{
	DirectionStates *direction = &own->directions[way];

	if (end_ns <= begin_ns)
		return;

	int64_t length_ns =
		time_range_cover(states->range, &states->block_send[way], begin_ns, end_ns);

	if (state == STATE_WINDOW_CLOSED)
		direction->closed_ns += time_range_cover(states->range, &states->window_closed[way],
		                                         begin_ns, end_ns);
	else
		direction->congested_ns += length_ns;
	if (direction->span.state != state || direction->span.end_ns != begin_ns) {
		show_span(states, &direction->span);
		direction->span = (Span){ own->connection, way, state, begin_ns, end_ns };
	}
	direction->span.end_ns = end_ns;
}

static void
add_silence(States *states, ConnectionStates *own, TraceDirection way, const Silence *silence)
{
	if (silence->held)
		add_span(states, own, way, STATE_CONGESTED, silence->begin_ns, silence->closed_ns);
	add_span(states, own, way, STATE_WINDOW_CLOSED, silence->closed_ns, silence->opened_ns);
	if (silence->held)
		add_span(states, own, way, STATE_CONGESTED, silence->opened_ns, silence->end_ns);
}

void
states_packet(States *states, ConnectionStates *own, const TracePacket *packet,
              const Silence *silence)
{
	DirectionStates *direction = &own->directions[packet->direction];
	bool again = packet->flags & TRACE_PACKET_RETRANSMISSION;

	if (time_range_has(states->range, packet->time_ns)) {
		direction->packets++;
		direction->bytes += again ? 0 : packet->length;
		direction->retransmissions += again;
	}
	if (silence && (silence->held || silence->closed_ns != silence->opened_ns))
		add_silence(states, own, packet->direction, silence);
}

int64_t
states_wait(States *states, ConnectionStates *own, Wait *wait)
{
	wait->begin_ns = MAX(wait->begin_ns, own->waited_until_ns);
	own->waited_until_ns = wait->end_ns = MAX(wait->end_ns, wait->begin_ns);
	if (wait->kind == WAIT_EVENT)
		return 0;

	int64_t length_ns =
		time_range_cover(states->range, &states->block_reply, wait->begin_ns, wait->end_ns);

	own->block_reply_ns += length_ns;
	own->round_trips += time_range_has(states->range, wait->end_ns);
	return length_ns;
}

/* Returns false if the connection lies outside the range. */
static bool
describe(const States *states, const ConnectionStates *own, ReportConnection *row)
{
	const TraceConnection *connection = own->connection;
	int64_t begin_ns = MAX(own->begin_ns, states->range->from_ns);
	int64_t end_ns = MAX(MIN(own->end_ns, states->range->to_ns), begin_ns);

	*row = (ReportConnection){
		.id = connection->recorded_id,
		.uid = connection->uid,
		.display = connection->display,
		.server_id = connection->server_id,
		.pid = connection->pid,
		.program = glossary_keep(states->glossary, connection->program),
		.relayed = !(connection->flags & TRACE_CONNECTION_TCP),
		.watched = connection->watched,
		.begin_s = seconds(begin_ns - states->zero_ns),
		.end_s = seconds(end_ns - states->zero_ns),
		.round_trips.value = own->round_trips,
		.block_reply_s.value = seconds(own->block_reply_ns),
	};
	for (int way = 0; way < TRACE_DIRECTIONS; way++) {
		const DirectionStates *direction = &own->directions[way];
		double block_send_s = seconds(direction->congested_ns + direction->closed_ns);
		/* Without windows to go by, what held a sender up is not known. */
		bool known = !row->relayed &&
		             (own->flow->streams[way].largest_window || direction->closed_ns);

		row->directions[way] = (ReportDirection){
			MAX(seconds(end_ns - begin_ns) - block_send_s, 0),
			block_send_s,
			known ? seconds(direction->congested_ns) : NAN,
			known ? seconds(direction->closed_ns) : NAN,
			direction->packets,
			direction->bytes,
			direction->retransmissions,
		};
	}
	return own->begin_ns <= states->range->to_ns && own->end_ns >= states->range->from_ns;
}

static void
add_to_all(ReportConnection *all, const ReportConnection *row)
{
	all->relayed |= row->relayed;
	all->round_trips.value += row->round_trips.value;
	for (int way = 0; way < TRACE_DIRECTIONS; way++) {
		all->directions[way].packets += row->directions[way].packets;
		all->directions[way].bytes += row->directions[way].bytes;
		all->directions[way].retransmissions += row->directions[way].retransmissions;
		if (isnan(row->directions[way].window_closed_s))
			all->directions[way].window_closed_s = NAN;
	}
}

static int
compare_waiting(const void *a, const void *b)
{
	return DESCENDING(((const ReportConnection *)a)->block_reply_s.value,
	                  ((const ReportConnection *)b)->block_reply_s.value);
}

static void
keep_row(States *states, const ReportConnection *row)
{
	GArray *closed = g_array_append_vals(states->closed, row, 1);
	unsigned kept = states->open_only ? 0 : MOST_CLOSED / 2;

	if (closed->len <= 2 * kept)
		return;
	g_array_sort(closed, compare_waiting);
	for (unsigned i = kept; i < closed->len; i++)
		add_to_all(&states->unlisted, &g_array_index(closed, ReportConnection, i));
	states->n_unlisted += closed->len - kept;
	g_array_set_size(closed, kept);
}

void
states_close(States *states, ConnectionStates *own)
{
	const Stream *streams = own->flow->streams;
	ReportConnection row;

	/* With nothing decoded, the packets are all that there is to go by. */
	if (own->end_ns == own->begin_ns && MAX(streams[0].data_ns, streams[1].data_ns))
		states_message(states, own, MAX(streams[0].data_ns, streams[1].data_ns));
	for (int way = 0; way < TRACE_DIRECTIONS; way++) {
		Silence last = stream_end(&streams[way], own->end_ns);

		add_silence(states, own, way, &last);
		show_span(states, &own->directions[way].span);
	}
	if (describe(states, own, &row))
		keep_row(states, &row);
	g_queue_unlink(&states->open, &own->link);
}

static int
compare_connections(const void *a, const void *b)
{
	const ReportConnection *first = a, *second = b;

	return ASCENDING(first->begin_s, second->begin_s) ?: ASCENDING(first->id, second->id);
}

static void
set_certainty(ReportConnection *row, Certainty waits)
{
	row->round_trips = measure_of(row->round_trips.value, waits);
	row->block_reply_s = measure_of(row->block_reply_s.value, waits);
	row->total_network_delay_s =
		measure_of(row->block_reply_s.value + row->directions[0].block_send_s +
	                           row->directions[1].block_send_s,
	                   waits);
}

void
states_report(const States *states, Report *report)
{
	int64_t begin_ns = MAX(states->begin_ns, states->range->from_ns);
	ReportConnection *all = &report->all, open;

	report->begin_s = seconds(begin_ns - report->origin_ns);
	report->duration_s = seconds(MAX(MIN(states->end_ns, states->range->to_ns) - begin_ns, 0));
	if (states->closed)
		g_array_append_vals(report->connections, states->closed->data, states->closed->len);
	for (GList *link = states->open.head; link; link = link->next)
		if (describe(states, link->data, &open))
			g_array_append_val(report->connections, open);
	g_array_sort(report->connections, compare_connections);

	*all = (ReportConnection){ .begin_s = report->begin_s,
		                   .end_s = report->begin_s + report->duration_s,
		                   .block_reply_s.value = seconds(states->block_reply.total_ns) };
	add_to_all(all, &states->unlisted);
	if (states->n_unlisted)
		report_add_caveat(report, "Short connections that are counted but not listed: %s.",
		                  quantity_count(states->n_unlisted).text);
	for (unsigned i = 0; i < report->connections->len; i++) {
		ReportConnection *row = &g_array_index(report->connections, ReportConnection, i);

		row->begin_s += seconds(states->zero_ns - report->origin_ns);
		row->end_s += seconds(states->zero_ns - report->origin_ns);
		add_to_all(all, row);
		set_certainty(row, report->waits);
	}
	for (int way = 0; way < TRACE_DIRECTIONS; way++) {
		ReportDirection *direction = &all->directions[way];

		direction->block_send_s = seconds(states->block_send[way].total_ns);
		direction->window_closed_s += seconds(states->window_closed[way].total_ns);
		direction->congested_s = direction->block_send_s - direction->window_closed_s;
		direction->idle_s = MAX(report->duration_s - direction->block_send_s, 0);
	}
	set_certainty(all, report->waits);
}
