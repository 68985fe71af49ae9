/* Builds a timeline by watching the analysis, so that plots and tables show the same spans.
 *
 * Searches need columns that never fall. A damaged trace may break that, so every such value goes
 * through rise(). */
#include "common/cli.h"
#include "netplot/model/typing.h"

/* The memory is that of the connections' tables and texts. Merging them adds up to as much again.
 */
enum {
	MAX_RECORDS = 60000000,
	MAX_CONNECTIONS = 250000,
	MAX_BYTES = 1000000000,
};

/* A connection being read, with the latest row of each of its tables. */
typedef struct {
	PlotConnection *connection;
	int64_t spans[BLOCK_CAUSES][WAIT_COLUMNS];
	struct {
		int64_t packet[PACKET_COLUMNS], ack[ACK_COLUMNS], message[MESSAGE_COLUMNS];
	} streams[TRACE_DIRECTIONS];
} ConnectionLoad;

typedef struct {
	Timeline *timeline;
	GPtrArray *readings; /* a ConnectionLoad for each connection, NULL once it has closed */
	GHashTable *texts;   /* text -> its index */
	GArray *keys;        /* KeyEvent */
	int64_t mark_ns;
	int64_t pause_ns;  /* when the pause in progress began, or 0 */
	bool pause_listed; /* whether it is among the marks yet */
	SpanJoiner pauses;
	size_t n_records;
	int64_t other_bytes; /* what to add to table_bytes_allocated() for this timeline's memory */
	const char *limit;   /* the one that was passed, or NULL */
	InputProgress progress;
	void *progress_data;
} TimelineLoad;

static int64_t
rise(int64_t *cell, int64_t value)
{
	return *cell = MAX(*cell, value);
}

/* Keeps sums of offsets and lengths from overflowing, whatever a file claims. */
static int64_t
bounded(uint64_t value)
{
	return (int64_t)MIN(value, UINT64_C(1) << 60);
}

static void
for_each_stream_table(PlotConnection *connection, void (*apply)(PackedTable *))
{
	for (int direction = 0; direction < TRACE_DIRECTIONS; direction++) {
		apply(&connection->streams[direction].packets);
		apply(&connection->streams[direction].acks);
		apply(&connection->streams[direction].messages);
	}
}

static void
connection_free(void *data)
{
	PlotConnection *connection = data;

	for_each_stream_table(connection, table_clear);
	state_log_clear(&connection->states);
	round_trips_clear(&connection->round_trips);
	g_free(connection->label);
	g_free(connection);
}

static void
reading_finish(void *data)
{
	ConnectionLoad *reading = data;

	if (!reading)
		return;
	for_each_stream_table(reading->connection, table_seal);
	state_log_seal(&reading->connection->states);
	g_free(reading);
}

/* Ids count up from 1 as connections open. */
static ConnectionLoad *
reading_for(const TimelineLoad *loader, const TraceConnection *source)
{
	return loader->readings->pdata[source->id - 1];
}

static void
open_connection(TimelineLoad *loader, const TraceRecord *record)
{
	PlotConnection *connection = g_new0(PlotConnection, 1);
	ConnectionLoad *reading = g_new0(ConnectionLoad, 1);

	connection->begin_ns = connection->end_ns = record->time_ns;
	connection->round_trips.waits = &connection->states.blocked[BLOCKED_ROUND_TRIP];
	reading->connection = connection;
	connection->id = record->connection->id;

	g_ptr_array_add(loader->timeline->connections, connection);
	g_ptr_array_add(loader->readings, reading);
}

static void
add_incident(ConnectionLoad *reading, Incident kind, TraceDirection direction, int64_t end,
             uint64_t length)
{
	PlotConnection *connection = reading->connection;
	int64_t row[INCIDENT_COLUMNS] = { connection->end_ns, end, bounded(length) };

	table_append(&connection->states.incidents[kind][direction], row, INCIDENT_COLUMNS);
}

static void
add_ack(ConnectionLoad *reading, const TracePacket *packet)
{
	int64_t *row = reading->streams[!packet->direction].ack;
	PackedTable *acks = &reading->connection->streams[!packet->direction].acks;
	int64_t offset = bounded(packet->ack);
	int64_t window = packet->flags & TRACE_PACKET_WINDOW ? (int64_t)packet->window : -1;

	if (offset < row[ACK_OFFSET] ||
	    (acks->length && offset == row[ACK_OFFSET] && window == row[ACK_WINDOW]))
		return;
	rise(&row[ACK_TIME], packet->time_ns);
	row[ACK_OFFSET] = offset;
	row[ACK_WINDOW] = window;
	table_append(acks, row, ACK_COLUMNS);
}

static void
add_packet(TimelineLoad *loader, ConnectionLoad *reading, const TracePacket *packet)
{
	int64_t *row = reading->streams[packet->direction].packet;
	int64_t end = bounded(packet->offset) + packet->length;

	rise(&reading->connection->end_ns, packet->time_ns);
	if (packet->flags & TRACE_PACKET_ACK) {
		loader->timeline->has_acks = true;
		add_ack(reading, packet);
	}
	if (packet->flags & TRACE_PACKET_RETRANSMISSION)
		add_incident(reading, INCIDENT_RETRANSMISSION, packet->direction, end,
		             packet->length);
	if (packet->length == 0)
		return;
	rise(&row[PACKET_TIME], packet->time_ns);
	row[PACKET_LAG] = rise(&row[PACKET_HIGH], end) - end;
	row[PACKET_LENGTH] = packet->length;
	table_append(&reading->connection->streams[packet->direction].packets, row, PACKET_COLUMNS);
}

static unsigned
intern_text(TimelineLoad *loader, const char *text)
{
	GPtrArray *texts = loader->timeline->texts;
	unsigned index = GPOINTER_TO_UINT(g_hash_table_lookup(loader->texts, text));

	if (index)
		return index;
	index = texts->len;
	loader->other_bytes += (int64_t)strlen(text) + 64;
	g_ptr_array_add(texts, g_strdup(text));
	g_hash_table_insert(loader->texts, texts->pdata[index], GUINT_TO_POINTER(index));
	return index;
}

static void
add_message(TimelineLoad *loader, ConnectionLoad *reading, const TraceMessage *message)
{
	TraceDirection direction = trace_message_direction(message);
	int64_t *row = reading->streams[direction].message;

	rise(&reading->connection->end_ns, rise(&row[MESSAGE_TIME], message->time_ns));
	rise(&row[MESSAGE_END], bounded(message->end_offset));
	if (!(message->flags & TRACE_MESSAGE_UNNUMBERED))
		rise(&row[MESSAGE_X_SEQ], bounded(message->x_seq));
	row[MESSAGE_LENGTH] = bounded(message->length);
	row[MESSAGE_NAME] = message->name->id;
	row[MESSAGE_KIND] = message->kind;
	row[MESSAGE_FLAGS] = message->flags;
	row[MESSAGE_REQUEST] = message->request ? message->request->id + 1 : 0;
	row[MESSAGE_TEXT] = message->text ? intern_text(loader, message->text) : 0;
	row[MESSAGE_N_ARGS] = message->n_args;
	/* The other arguments stay as in the row before, which costs no bytes. */
	for (unsigned i = 0; i < message->n_args; i++)
		row[MESSAGE_ARGS + i] = message->args[i];
	table_append(&reading->connection->streams[direction].messages, row, MESSAGE_COLUMNS);
	typing_note(loader->keys, message);
	if (message->kind == TRACE_ERROR)
		add_incident(reading, INCIDENT_ERROR, direction, row[MESSAGE_END], message->length);
}

static void
append_mark(TimelineLoad *loader, TraceMarkKind mark, int64_t time_ns)
{
	table_append(&loader->timeline->marks, (int64_t[]){ rise(&loader->mark_ns, time_ns), mark },
	             MARK_COLUMNS);
}

/* A pause is shown only once a mark of another kind follows. A last pause only ends a recording, as
 * in xcaplab's, and any traffic after it is another file's. */
static void
add_mark(TimelineLoad *loader, TraceMarkKind mark, int64_t time_ns)
{
	if (mark == TRACE_MARK_PAUSE) {
		loader->pause_ns = MAX(time_ns, loader->mark_ns);
		loader->pause_listed = false;
		return;
	}
	if (loader->pause_ns && !loader->pause_listed)
		append_mark(loader, TRACE_MARK_PAUSE, loader->pause_ns);
	append_mark(loader, mark, time_ns);
	if (loader->pause_ns)
		span_joiner_add(&loader->pauses, loader->pause_ns, loader->mark_ns);
	loader->pause_listed = true;
	if (mark == TRACE_MARK_RESUME)
		loader->pause_ns = 0;
}

static bool
is_within_limits(TimelineLoad *loader)
{
	if (loader->n_records > MAX_RECORDS)
		loader->limit = "60 million messages and packets";
	else if (loader->timeline->connections->len > MAX_CONNECTIONS)
		loader->limit = "250,000 connections";
	else if (table_bytes_allocated() + loader->other_bytes +
	                 (int64_t)(2 * sizeof(KeyEvent) * loader->keys->len) >
	         MAX_BYTES)
		loader->limit = "1 GB in memory";
	return !loader->limit;
}

static void
on_record(void *data, const TraceRecord *record)
{
	TimelineLoad *loader = data;
	if (!is_within_limits(loader))
		return;
	loader->n_records += record->kind == TRACE_MESSAGE || record->kind == TRACE_PACKET;
	if (record->kind == TRACE_MARK && record->mark.kind <= TRACE_MARK_RESUME)
		add_mark(loader, record->mark.kind, record->time_ns);
	if (!record->connection)
		return;
	if (record->kind == TRACE_OPEN)
		open_connection(loader, record);

	ConnectionLoad *reading = reading_for(loader, record->connection);

	if (record->kind == TRACE_MESSAGE) {
		add_message(loader, reading, &record->message);
	} else if (record->kind == TRACE_PACKET) {
		add_packet(loader, reading, &record->packet);
	} else if (record->kind == TRACE_HOLE || record->kind == TRACE_UNDECODED) {
		add_incident(reading, INCIDENT_GAP, record->extent.direction,
		             bounded(record->extent.offset) + bounded(record->extent.length),
		             record->extent.length);
	} else if (record->kind == TRACE_CLOSE) {
		rise(&reading->connection->end_ns, record->time_ns);
		g_clear_pointer(&loader->readings->pdata[reading->connection->id - 1],
		                reading_finish);
	}
}

static void
add_span(ConnectionLoad *reading, BlockCause cause, int64_t begin_ns, int64_t end_ns,
         size_t n_columns)
{
	int64_t *row = reading->spans[cause];

	row[SPAN_BEGIN] = rise(&row[SPAN_END], begin_ns);
	row[SPAN_TOTAL] += rise(&row[SPAN_END], end_ns) - row[SPAN_BEGIN];
	table_append(&reading->connection->states.blocked[cause], row, n_columns);
}

/* The relay sees no TCP windows, so all its blocked sends count as congested. */
static void
on_span(void *loader, const Span *span)
{
	bool closed =
		span->state != STATE_CONGESTED && span->connection->flags & TRACE_CONNECTION_TCP;
	BlockCause cause = closed ? BLOCKED_WINDOW_CLOSED : BLOCKED_CONGESTED;

	if (span->state != STATE_IDLE && is_within_limits(loader))
		add_span(reading_for(loader, span->connection), cause + span->direction,
		         span->begin_ns, span->end_ns, SPAN_COLUMNS);
}

static void
on_wait(void *loader, const Wait *wait)
{
	if (!is_within_limits(loader))
		return;

	ConnectionLoad *reading = reading_for(loader, wait->connection);
	BlockCause cause = wait->kind == WAIT_EVENT ? BLOCKED_EVENT_WAIT : BLOCKED_ROUND_TRIP;
	int64_t *row = reading->spans[cause];

	row[WAIT_NAME] = wait->request ? wait->request->id + 1 : 0;
	rise(&row[WAIT_X_SEQ], bounded(wait->x_seq));
	row[WAIT_STACK] = wait->stack_id;
	row[WAIT_CONNECTION] = reading->connection->id - 1;
	add_span(reading, cause, wait->begin_ns, wait->end_ns, WAIT_COLUMNS);
}

static bool
on_progress(void *data, double progress)
{
	TimelineLoad *loader = data;

	return !loader->limit &&
	       (!loader->progress || loader->progress(loader->progress_data, progress));
}

/* Gives each connection its part of the report, and a label. */
static void
name_connections(Timeline *timeline)
{
	g_autoptr(GHashTable) reports = g_hash_table_new(NULL, NULL);
	GArray *listed = timeline->report->connections;

	for (unsigned i = 0; i < listed->len; i++) {
		ReportConnection *report = &g_array_index(listed, ReportConnection, i);

		g_hash_table_insert(reports, GUINT_TO_POINTER(report->id), report);
	}
	for (unsigned i = 0; i < timeline->connections->len; i++) {
		PlotConnection *connection = timeline->connections->pdata[i];
		const ReportConnection *report =
			g_hash_table_lookup(reports, GUINT_TO_POINTER(connection->id));

		connection->report = report ?: &timeline->report->all;
		connection->label = g_strchomp(g_strdup_printf("#%u %s", connection->id,
		                                               connection->report->program ?: ""));
	}
}

static void
merge_connections(Timeline *timeline)
{
	size_t count = timeline->connections->len;
	g_autofree const StateLog **logs = g_new(const StateLog *, count);
	g_autofree const PackedTable **waits = g_new(const PackedTable *, count);

	for (size_t i = 0; i < count; i++) {
		PlotConnection *connection = timeline->connections->pdata[i];

		timeline->states = logs[i] = &connection->states;
		timeline->round_trips = &connection->round_trips;
		waits[i] = connection->round_trips.waits;
	}
	if (count > 1) {
		state_log_unite(&timeline->merged.states, logs, count);
		table_merge(waits, count, SPAN_END, table_copy_row, &timeline->merged.waits);
		table_seal(&timeline->merged.waits);
		timeline->merged.round_trips.waits = &timeline->merged.waits;
		timeline->states = &timeline->merged.states;
		timeline->round_trips = &timeline->merged.round_trips;
	}
	round_trips_index(timeline->round_trips);
}

/* Up to the last data, mark or incident: a connection may stay open long after all three. */
static Range
find_extent(const Timeline *timeline)
{
	int64_t end_ns = timeline->report->origin_ns;

	for (unsigned i = 0; i < timeline->connections->len; i++) {
		const PlotConnection *connection = timeline->connections->pdata[i];

		for (int direction = 0; direction < TRACE_DIRECTIONS; direction++) {
			rise(&end_ns,
			     table_last(&connection->streams[direction].packets, PACKET_TIME));
			for (Incident kind = 0; kind < INCIDENTS; kind++)
				rise(&end_ns,
				     table_last(&connection->states.incidents[kind][direction],
				                INCIDENT_TIME));
		}
	}
	rise(&end_ns, table_last(&timeline->marks, MARK_TIME));
	return (Range){ 0, timeline_seconds(timeline, end_ns) };
}

static void
explain_emptiness(const Input *input, const GPtrArray *caveats, GError **error)
{
	g_autoptr(GString) causes = g_string_new(NULL);

	for (unsigned i = 0; i < caveats->len; i++)
		g_string_append_printf(causes, " %s", (char *)caveats->pdata[i]);
	fail(error, "%s has no X traffic to plot.%s", input_label(input),
	     causes->len ? causes->str
	                 : " A display such as :0 is a Unix socket, which a sniffer cannot see; "
	                   "record with 'xcap -o TRACE -- COMMAND'");
}

Timeline *
timeline_load(Input *input, InputProgress progress, void *data, GError **error)
{
	g_autoptr(Timeline) timeline = g_new0(Timeline, 1);
	g_autoptr(GArray) keys = g_array_new(false, false, sizeof(KeyEvent));
	TimelineLoad loader = {
		.timeline = timeline,
		.readings = g_ptr_array_new_with_free_func(reading_finish),
		.texts = g_hash_table_new(g_str_hash, g_str_equal),
		.keys = keys,
		.pauses = { &timeline->pauses },
		.other_bytes = -table_bytes_allocated(),
		.progress = progress,
		.progress_data = data,
	};
	AnalysisOptions options = {
		.observer = { .record = on_record,
		              .span = on_span,
		              .wait = on_wait,
		              .progress = on_progress,
		              .data = &loader },
	};

	timeline->connections = g_ptr_array_new_with_free_func(connection_free);
	timeline->texts = g_ptr_array_new_with_free_func(g_free);
	g_ptr_array_add(timeline->texts, NULL);
	timeline->report = analysis_run(input, &options, error);
	g_ptr_array_unref(loader.readings);
	g_hash_table_unref(loader.texts);
	if (!timeline->report)
		return NULL;
	if (loader.limit) {
		fail(error,
		     "%s is beyond netplot's limit of %s; use xcapanalyse, or record in parts with "
		     "xcap --rotate-size",
		     input_label(input), loader.limit);
		return NULL;
	}
	if (timeline->connections->len == 0) {
		explain_emptiness(input, timeline->report->caveats, error);
		return NULL;
	}
	table_seal(&timeline->marks);
	span_joiner_finish(&loader.pauses);
	name_connections(timeline);
	merge_connections(timeline);
	typing_find_runs(timeline, keys);
	timeline->extent = find_extent(timeline);
	return g_steal_pointer(&timeline);
}

void
timeline_free(Timeline *timeline)
{
	if (!timeline)
		return;
	round_trips_clear(&timeline->merged.round_trips);
	table_clear(&timeline->merged.waits);
	state_log_clear(&timeline->merged.states);
	table_clear(&timeline->marks);
	table_clear(&timeline->pauses);
	table_clear(&timeline->typing);
	g_ptr_array_unref(timeline->connections);
	g_ptr_array_unref(timeline->texts);
	report_free(timeline->report);
	g_free(timeline);
}
