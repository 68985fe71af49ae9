/* Queries on a trace in memory. */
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

/* Between two known moments, time runs evenly; outside them all, it runs as recorded. */
static int64_t
convert_ns(const PackedTable *clock, size_t from, size_t to, int64_t time_ns)
{
	size_t next = table_search(clock, from, time_ns + 1, 0), row = next - (next > 0);
	double rate = 1;

	if (!clock->length)
		return time_ns;
	if (next > 0 && next < clock->length)
		rate = (double)(table_get(clock, to, next) - table_get(clock, to, row)) /
		       (table_get(clock, from, next) - table_get(clock, from, row));
	return table_get(clock, to, row) +
	       llround(CLAMP((time_ns - table_get(clock, from, row)) * rate, -1e18, 1e18));
}

int64_t
timeline_from_recorded_ns(const Timeline *timeline, int64_t recorded_ns)
{
	return convert_ns(&timeline->clock, CLOCK_RECORDED, CLOCK_PREDICTED, recorded_ns);
}

static Range
convert_range(const Timeline *timeline, size_t from, size_t to, Range range)
{
	if (!timeline->predicted || (range.low == 0 && range.high == 0))
		return range;
	return (Range){
		timeline_seconds(timeline, convert_ns(&timeline->clock, from, to,
		                                      timeline_ns(timeline, range.low))),
		timeline_seconds(timeline, convert_ns(&timeline->clock, from, to,
		                                      timeline_ns(timeline, range.high))),
	};
}

Range
timeline_from_recorded(const Timeline *timeline, Range recorded)
{
	return convert_range(timeline, CLOCK_RECORDED, CLOCK_PREDICTED, recorded);
}

Range
timeline_to_recorded(const Timeline *timeline, Range range)
{
	return convert_range(timeline, CLOCK_PREDICTED, CLOCK_RECORDED, range);
}

static void
ignore_step(void *data, const Step *step, const NodeTimes *times, bool unprompted)
{
}

Report *
timeline_analyse(const Timeline *timeline, Input *input, Range range,
                 const PlotConnection *connection, const Report *costed_like,
                 InputProgress progress, void *data, GError **error)
{
	g_autofree char *id = connection ? g_strdup_printf("%u", connection->shown_id) : NULL;
	const char *connections[] = { id, NULL };
	Range recorded = timeline_to_recorded(timeline, range);
	AnalysisOptions options = {
		.connections = id ? connections : NULL,
		.costed_like = costed_like,
		.observer = { .progress = progress, .data = data },
	};

	if (range_is_set(range)) {
		options.from =
			(Bound){ BOUND_TIME, .time_ns = llround(fmax(recorded.low, 0) * 1e9) };
		options.to =
			(Bound){ BOUND_TIME, .time_ns = llround(fmax(recorded.high, 0) * 1e9) };
	}
	if (timeline->predicted) {
		options.cost_link = options.links = &timeline->report->cost_link;
		options.n_links = 1;
		options.observer.simulated = ignore_step;
	}
	return analysis_run(input, &options, error);
}

const char *
timeline_wait_name(const Timeline *timeline, uint32_t name)
{
	return name ? trace_names_get(timeline->report->names, name - 1)->text : "connection setup";
}

static double
time_blocked(const StateLog *states, int64_t begin_ns, int64_t end_ns)
{
	double total_ns = 0;

	for (BlockCause cause = 0; cause < BLOCK_CAUSES; cause++)
		total_ns += spans_covered(&states->blocked[cause], begin_ns, end_ns);
	return total_ns;
}

static double
packets_sent(const PlotConnection *connection, int64_t begin_ns, int64_t end_ns)
{
	Rows rows = table_between(&connection->streams[TRACE_TO_SERVER].packets, PACKET_TIME,
	                          begin_ns, end_ns);

	return (double)(rows.end - rows.first);
}

size_t
timeline_rank(const Timeline *timeline, Range range, PlotConnection **busiest, size_t limit,
              size_t *n_open)
{
	int64_t begin_ns = timeline_ns(timeline, range.low),
		end_ns = timeline_ns(timeline, range.high);
	bool any_blocked = time_blocked(timeline->states, begin_ns, end_ns) > 0;
	g_autofree double *scores = g_new(double, limit);

	*n_open = 0;
	for (unsigned i = 0; i < timeline->connections->len; i++) {
		PlotConnection *connection = timeline->connections->pdata[i];

		if (connection->end_ns < begin_ns || connection->begin_ns > end_ns)
			continue;

		double score = any_blocked ? time_blocked(&connection->states, begin_ns, end_ns)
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

PlotConnection *
timeline_find_connection(const Timeline *timeline, const char *name)
{
	PlotConnection *best = NULL;
	uint64_t id = 0;

	g_ascii_string_to_unsigned(name, 10, 1, UINT32_MAX, &id, NULL);
	for (unsigned i = 0; i < timeline->connections->len; i++) {
		PlotConnection *connection = timeline->connections->pdata[i];
		const ReportConnection *report = connection->report;

		if (connection->shown_id == id)
			return connection;
		if (report->program && g_ascii_strcasecmp(report->program, name) == 0 &&
		    (!best || report->round_trips.value > best->report->round_trips.value))
			best = connection;
	}
	return best;
}

PlotConnection *
timeline_counterpart(const Timeline *timeline, const PlotConnection *connection)
{
	return connection && connection->id <= timeline->connections->len
	               ? timeline->connections->pdata[connection->id - 1]
	               : NULL;
}

MessageRef
timeline_same_message(const Timeline *timeline, MessageRef ref)
{
	const PlotConnection *connection = timeline_counterpart(timeline, ref.connection);
	Rows rows = { 0 };

	if (connection)
		rows = table_between(&connection->streams[ref.direction].messages, MESSAGE_END,
		                     message_ref_get(ref, MESSAGE_END),
		                     message_ref_get(ref, MESSAGE_END));
	return (MessageRef){ rows.first < rows.end ? connection : NULL, ref.direction, rows.first };
}

TraceMessage
timeline_message(const Timeline *timeline, MessageRef ref)
{
	const TraceNames *names = timeline->report->names;
	int64_t request = message_ref_get(ref, MESSAGE_REQUEST);
	TraceMessage message = {
		.time_ns = message_ref_get(ref, MESSAGE_TIME),
		.x_seq = message_ref_get(ref, MESSAGE_X_SEQ),
		.length = message_ref_get(ref, MESSAGE_LENGTH),
		.end_offset = message_ref_get(ref, MESSAGE_END),
		.name = trace_names_get(names, message_ref_get(ref, MESSAGE_NAME)),
		.request = request ? trace_names_get(names, request - 1) : NULL,
		.text = timeline->texts->pdata[message_ref_get(ref, MESSAGE_TEXT)],
		.kind = message_ref_get(ref, MESSAGE_KIND),
		.flags = message_ref_get(ref, MESSAGE_FLAGS),
		.n_args = message_ref_get(ref, MESSAGE_N_ARGS),
	};

	for (unsigned i = 0; i < message.n_args; i++)
		message.args[i] = message_ref_get(ref, MESSAGE_ARGS + i);
	return message;
}

const char *
timeline_subject(const Timeline *timeline, MessageRef ref)
{
	const char *text = timeline->texts->pdata[message_ref_get(ref, MESSAGE_TEXT)];
	const TraceArgs *args;

	if (text || message_ref_get(ref, MESSAGE_KIND) == TRACE_REPLY)
		return text;
	args = &trace_names_get(timeline->report->names, message_ref_get(ref, MESSAGE_NAME))->args;
	for (int64_t i = 0, n_args = message_ref_get(ref, MESSAGE_N_ARGS); i < n_args; i++)
		if (args->types[i] == TRACE_ARG_ATOM)
			return report_atom(timeline->report, ref.connection->report->server_id,
			                   message_ref_get(ref, MESSAGE_ARGS + i));
	return NULL;
}

static bool
can_pair(MessageRef ref)
{
	return message_ref_get(ref, MESSAGE_KIND) != TRACE_EVENT &&
	       !(message_ref_get(ref, MESSAGE_FLAGS) & TRACE_MESSAGE_UNNUMBERED);
}

static MessageRef
find_numbered(const PlotConnection *connection, TraceDirection direction, int64_t x_seq)
{
	Rows rows = table_between(&connection->streams[direction].messages, MESSAGE_X_SEQ, x_seq,
	                          x_seq);
	MessageRef ref = { connection, direction, rows.first };

	for (; ref.row < MIN(rows.end, rows.first + MAX_EVENTS_BEFORE_ANSWER); ref.row++)
		if (can_pair(ref))
			return ref;
	return (MessageRef){ 0 };
}

MessageRef
timeline_wait_request(const Timeline *timeline, const PackedTable *waits, size_t row)
{
	if (!table_get(waits, WAIT_NAME, row))
		return (MessageRef){ 0 };
	return find_numbered(timeline->connections->pdata[table_get(waits, WAIT_CONNECTION, row)],
	                     TRACE_TO_SERVER, table_get(waits, WAIT_X_SEQ, row));
}

uint32_t
message_ref_stack(MessageRef ref)
{
	size_t row;

	for (BlockCause cause = BLOCKED_ROUND_TRIP; cause < BLOCK_CAUSES; cause++)
		if (message_ref_wait(ref, cause, &row))
			return table_get(&ref.connection->states.blocked[cause], WAIT_STACK, row);
	return 0;
}

MessageRef
message_ref_partner(MessageRef ref)
{
	if (!can_pair(ref))
		return (MessageRef){ 0 };
	return find_numbered(ref.connection, !ref.direction, message_ref_get(ref, MESSAGE_X_SEQ));
}

bool
message_ref_wait(MessageRef ref, BlockCause cause, size_t *row)
{
	const PackedTable *waits = &ref.connection->states.blocked[cause];
	int64_t x_seq = message_ref_get(ref, MESSAGE_X_SEQ);

	*row = table_search(waits, WAIT_X_SEQ, x_seq, 0);
	return can_pair(ref) && *row < waits->length && table_get(waits, WAIT_X_SEQ, *row) == x_seq;
}
