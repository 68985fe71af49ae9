/* Questions put to a trace in memory. */
#include "netplot/model/timeline.h"

#include <math.h>

enum {
	MAX_EVENTS_BEFORE_ANSWER = 1024, /* that bear its sequence number */
};

int64_t
timeline_ns(const Timeline *timeline, double seconds)
{
	int64_t time_ns;

	if (__builtin_add_overflow(timeline->report->origin_ns,
	                           llround(CLAMP(seconds, -1e9, 1e9) * 1e9), &time_ns))
		return INT64_MAX - 1;
	return time_ns;
}

const char *
timeline_wait_name(const Timeline *timeline, uint32_t name)
{
	return name ? trace_names_get(timeline->report->names, name - 1)->text : "connection setup";
}

static double
time_held(const Lane *lane, int64_t begin_ns, int64_t end_ns)
{
	double total_ns = 0;

	for (Hold hold = 0; hold < HOLDS; hold++)
		total_ns += spans_covered(&lane->holds[hold], begin_ns, end_ns);
	return total_ns;
}

static double
packets_sent(const Connection *connection, int64_t begin_ns, int64_t end_ns)
{
	Rows rows = table_between(&connection->streams[TRACE_TO_SERVER].packets, PACKET_TIME,
	                          begin_ns, end_ns);

	return (double)(rows.end - rows.first);
}

size_t
timeline_rank(const Timeline *timeline, Range range, Connection **busiest, size_t limit,
              size_t *n_open)
{
	int64_t begin_ns = timeline_ns(timeline, range.low),
		end_ns = timeline_ns(timeline, range.high);
	bool any_held = time_held(timeline->lane, begin_ns, end_ns) > 0;
	g_autofree double *scores = g_new(double, limit);

	*n_open = 0;
	for (unsigned i = 0; i < timeline->connections->len; i++) {
		Connection *connection = timeline->connections->pdata[i];

		if (connection->end_ns < begin_ns || connection->begin_ns > end_ns)
			continue;

		double score = any_held ? time_held(&connection->lane, begin_ns, end_ns)
		                        : packets_sent(connection, begin_ns, end_ns);
		size_t place = MIN(*n_open, limit);

		++*n_open;
		for (; place > 0 && scores[place - 1] < score; place--) {
			if (place < limit) {
				scores[place] = scores[place - 1];
				busiest[place] = busiest[place - 1];
			}
		}
		if (place < limit) {
			scores[place] = score;
			busiest[place] = connection;
		}
	}
	return MIN(*n_open, limit);
}

Connection *
timeline_find_connection(const Timeline *timeline, const char *name)
{
	Connection *best = NULL;
	uint64_t id = 0;

	g_ascii_string_to_unsigned(name, 10, 1, UINT32_MAX, &id, NULL);
	for (unsigned i = 0; i < timeline->connections->len; i++) {
		Connection *connection = timeline->connections->pdata[i];
		const ReportConnection *report = connection->report;

		if (connection->id == id)
			return connection;
		if (report->program && g_ascii_strcasecmp(report->program, name) == 0 &&
		    (!best || report->round_trips > best->report->round_trips))
			best = connection;
	}
	return best;
}

TraceMessage
timeline_message(const Timeline *timeline, Spot spot)
{
	const TraceNames *names = timeline->report->names;
	int64_t request = spot_get(spot, MESSAGE_REQUEST);
	TraceMessage message = {
		.time_ns = spot_get(spot, MESSAGE_TIME),
		.x_seq = spot_get(spot, MESSAGE_X_SEQ),
		.length = spot_get(spot, MESSAGE_LENGTH),
		.end_offset = spot_get(spot, MESSAGE_END),
		.name = trace_names_get(names, spot_get(spot, MESSAGE_NAME)),
		.request = request ? trace_names_get(names, request - 1) : NULL,
		.text = timeline->texts->pdata[spot_get(spot, MESSAGE_TEXT)],
		.kind = spot_get(spot, MESSAGE_KIND),
		.flags = spot_get(spot, MESSAGE_FLAGS),
		.n_args = spot_get(spot, MESSAGE_N_ARGS),
	};

	for (unsigned i = 0; i < message.n_args; i++)
		message.args[i] = spot_get(spot, MESSAGE_ARGS + i);
	return message;
}

const char *
timeline_subject(const Timeline *timeline, Spot spot)
{
	const char *text = timeline->texts->pdata[spot_get(spot, MESSAGE_TEXT)];
	const TraceArgs *args;

	if (text || spot_get(spot, MESSAGE_KIND) == TRACE_REPLY)
		return text;
	args = &trace_names_get(timeline->report->names, spot_get(spot, MESSAGE_NAME))->args;
	for (int64_t i = 0, n_args = spot_get(spot, MESSAGE_N_ARGS); i < n_args; i++)
		if (args->types[i] == TRACE_ARG_ATOM)
			return report_atom(timeline->report, spot_get(spot, MESSAGE_ARGS + i));
	return NULL;
}

static bool
can_pair(Spot spot)
{
	return spot_get(spot, MESSAGE_KIND) != TRACE_EVENT &&
	       !(spot_get(spot, MESSAGE_FLAGS) & TRACE_MESSAGE_UNNUMBERED);
}

static Spot
find_numbered(const Connection *connection, TraceDirection direction, int64_t x_seq)
{
	Rows rows = table_between(&connection->streams[direction].messages, MESSAGE_X_SEQ, x_seq,
	                          x_seq);
	Spot spot = { connection, direction, rows.first };

	for (; spot.row < MIN(rows.end, rows.first + MAX_EVENTS_BEFORE_ANSWER); spot.row++)
		if (can_pair(spot))
			return spot;
	return (Spot){ 0 };
}

Spot
timeline_wait_request(const Timeline *timeline, const Table *waits, size_t row)
{
	if (!table_get(waits, WAIT_NAME, row))
		return (Spot){ 0 };
	return find_numbered(timeline->connections->pdata[table_get(waits, WAIT_CONNECTION, row)],
	                     TRACE_TO_SERVER, table_get(waits, WAIT_X_SEQ, row));
}

Spot
spot_partner(Spot spot)
{
	if (!can_pair(spot))
		return (Spot){ 0 };
	return find_numbered(spot.connection, !spot.direction, spot_get(spot, MESSAGE_X_SEQ));
}

bool
spot_wait(Spot spot, Hold hold, size_t *row)
{
	const Table *waits = &spot.connection->lane.holds[hold];
	int64_t x_seq = spot_get(spot, MESSAGE_X_SEQ);

	*row = table_search(waits, WAIT_X_SEQ, x_seq, 0);
	return can_pair(spot) && *row < waits->length &&
	       table_get(waits, WAIT_X_SEQ, *row) == x_seq;
}
