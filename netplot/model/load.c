/* Builds a timeline by watching the analysis, so that plots and tables show the same spans.
 *
 * Searches need columns that never fall. A damaged trace may break that, so every such value goes
 * through rise(). */
#include "common/units.h"
#include "common/cli.h"
#include "common/ring.h"
#include "netplot/model/typing.h"

/* The memory is that of the connections' tables and texts. Merging them adds up to as much again.
 */
enum {
	MAX_RECORDS = 60000000,
	MAX_CONNECTIONS = 250000,
	MAX_BYTES = 1000000000,
	MAX_WINDOWS_NAMED = 100000, /* on one connection */
	LEAST_HELD_NS = 1000000,    /* for predicted bytes to count as held up by the link */
};

/* A connection being read, with the latest row of each of its tables. */
typedef struct {
	PlotConnection *connection;
	int64_t spans[BLOCK_CAUSES][WAIT_COLUMNS];
	struct {
		int64_t packet[PACKET_COLUMNS], ack[ACK_COLUMNS], message[MESSAGE_COLUMNS];
		Ring unplaced; /* TraceMessage: in a prediction, those whose time is not known yet
		                */
	} streams[TRACE_DIRECTIONS];
	unsigned top_levels;
} ConnectionLoad;

typedef struct {
	Timeline *timeline;
	GPtrArray *readings; /* a ConnectionLoad for each connection, NULL once it has closed */
	GHashTable *texts;   /* text -> its index */
	GArray *keys;        /* KeyEvent */
	MessageTypes types;
	PackedTable marks, frames; /* at their recorded times */
	int64_t mark_ns, frame_ns, clock[CLOCK_COLUMNS];
	int64_t zero_ns; /* from which the simulator counts */
	const Link *link;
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
	g_clear_pointer(&connection->windows, g_hash_table_unref);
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
	for (int direction = 0; direction < TRACE_DIRECTIONS; direction++)
		ring_clear(&reading->streams[direction].unplaced);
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

	loader->zero_ns = loader->zero_ns ?: record->time_ns;
	if (!loader->link)
		connection->begin_ns = connection->end_ns = record->time_ns;
	connection->round_trips.waits = &connection->states.blocked[BLOCKED_ROUND_TRIP];
	reading->connection = connection;
	connection->id = record->connection->id;
	connection->shown_id = record->connection->recorded_id;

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
add_message(TimelineLoad *loader, ConnectionLoad *reading, const TraceMessage *message,
            int64_t time_ns)
{
	TraceDirection direction = trace_message_direction(message);
	int64_t *row = reading->streams[direction].message;

	rise(&reading->connection->end_ns, rise(&row[MESSAGE_TIME], time_ns));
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
	if (message->kind == TRACE_EVENT)
		typing_note(loader->keys, message->name, message->time_ns, row[MESSAGE_TIME]);
	if (message->kind == TRACE_ERROR)
		add_incident(reading, INCIDENT_ERROR, direction, row[MESSAGE_END], message->length);
}

static void
name_window(TimelineLoad *loader, PlotConnection *connection, uint32_t id, const char *name)
{
	connection->windows = connection->windows ?: g_hash_table_new(NULL, NULL);
	if (g_hash_table_size(connection->windows) >= MAX_WINDOWS_NAMED)
		return;

	unsigned index = intern_text(loader, name);

	loader->other_bytes += 32;
	g_hash_table_insert(connection->windows, GUINT_TO_POINTER(id),
	                    loader->timeline->texts->pdata[index]);
}

/* A trace has no titles, so a window is known by its place: "in top-level 2". */
static void
name_created(TimelineLoad *loader, ConnectionLoad *reading, const TraceMessage *request)
{
	const MessageType *type = message_types_find(&loader->types, request->name);
	GHashTable *windows = reading->connection->windows;
	const char *parent;
	char name[48];

	if (type->role != X11_ROLE_CREATE || type->meaning->creates != X11_RESOURCE_CHILD ||
	    !windows)
		return;
	parent = g_hash_table_lookup(windows,
	                             GUINT_TO_POINTER(message_argument(request, type->other)));
	if (!parent)
		return;
	if (g_str_equal(parent, "root"))
		g_snprintf(name, sizeof(name), "%s %u",
		           request->flags & TRACE_MESSAGE_OVERRIDE_ON ? "pop-up" : "top-level",
		           ++reading->top_levels);
	else
		g_snprintf(name, sizeof(name), "%s%s", g_str_has_prefix(parent, "in ") ? "" : "in ",
		           parent);
	name_window(loader, reading->connection, message_argument(request, type->subject), name);
}

static void
take_message(TimelineLoad *loader, ConnectionLoad *reading, const TraceMessage *message)
{
	if (message->kind == TRACE_REQUEST)
		name_created(loader, reading, message);
	if (!loader->link) {
		add_message(loader, reading, message, message->time_ns);
		return;
	}

	TraceMessage *kept = ring_push(&reading->streams[trace_message_direction(message)].unplaced,
	                               TraceMessage);

	*kept = *message;
	if (message->text) {
		unsigned index = intern_text(loader, message->text);

		kept->text = loader->timeline->texts->pdata[index];
	}
}

/* A pause is shown only once a mark of another kind follows. A last pause only ends a recording, as
 * in xcaplab's, and any traffic after it is another file's. */
static void
place_marks(Timeline *timeline, const PackedTable *recorded)
{
	SpanJoiner pauses = { .spans = &timeline->pauses };
	int64_t pause_ns = 0; /* when the pause in progress began */
	bool listed = false;

	for (size_t row = 0; row < recorded->length; row++) {
		int64_t time_ns =
			timeline_from_recorded_ns(timeline, table_get(recorded, MARK_TIME, row));
		int64_t kind = table_get(recorded, MARK_KIND, row);

		if (kind == TRACE_MARK_PAUSE) {
			pause_ns = time_ns;
			listed = false;
			continue;
		}
		if (pause_ns && !listed)
			table_append(&timeline->marks, (int64_t[]){ pause_ns, TRACE_MARK_PAUSE, 0 },
			             MARK_COLUMNS);
		table_append(&timeline->marks,
		             (int64_t[]){ time_ns, kind, table_get(recorded, MARK_TEXT, row) },
		             MARK_COLUMNS);
		if (pause_ns)
			span_joiner_add(&pauses, pause_ns, time_ns);
		listed = true;
		if (kind == TRACE_MARK_RESUME)
			pause_ns = 0;
	}
	table_seal(&timeline->marks);
	span_joiner_finish(&pauses);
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
		table_append(&loader->marks,
		             (int64_t[]){ rise(&loader->mark_ns, record->time_ns),
		                          record->mark.kind,
		                          record->mark.name ? intern_text(loader, record->mark.name)
		                                            : 0 },
		             MARK_COLUMNS);
	if (!record->connection)
		return;
	if (record->kind == TRACE_OPEN)
		open_connection(loader, record);

	ConnectionLoad *reading = reading_for(loader, record->connection);

	if (record->kind == TRACE_MESSAGE) {
		take_message(loader, reading, &record->message);
	} else if (record->kind == TRACE_PACKET && !loader->link) {
		add_packet(loader, reading, &record->packet);
	} else if (record->kind == TRACE_SETUP) {
		for (unsigned i = 0; i < record->connection->server.n_screens; i++)
			name_window(loader, reading->connection,
			            record->connection->server.screens[i].root, "root");
	} else if (record->kind == TRACE_HOLE || record->kind == TRACE_UNDECODED) {
		rise(&reading->connection->end_ns, loader->clock[CLOCK_PREDICTED]);
		add_incident(reading, INCIDENT_GAP, record->extent.direction,
		             bounded(record->extent.offset) + bounded(record->extent.length),
		             record->extent.length);
	} else if (record->kind == TRACE_CLOSE) {
		rise(&reading->connection->end_ns, record->time_ns +
		                                           loader->clock[CLOCK_PREDICTED] -
		                                           loader->clock[CLOCK_RECORDED]);
		reading->connection->begin_ns =
			reading->connection->begin_ns ?: reading->connection->end_ns;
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

static void
on_frame(void *data, int64_t time_ns)
{
	TimelineLoad *loader = data;

	rise(&loader->frame_ns, time_ns);
	if (!loader->limit)
		table_append(&loader->frames, &loader->frame_ns, 1);
}

static int64_t
simulated_ns(const TimelineLoad *loader, double time_s)
{
	return loader->zero_ns + (int64_t)(CLAMP(time_s, -1e9, 3e9) * 1e9);
}

/* Adds the messages that a step ends, at its time; or drops them, if that is 0. */
static void
place_messages(TimelineLoad *loader, ConnectionLoad *reading, const Step *step, int64_t time_ns)
{
	bool write = step->kind == STEP_WRITE;
	Ring *unplaced = &reading->streams[write ? TRACE_TO_SERVER : TRACE_TO_CLIENT].unplaced;

	for (uint32_t n = 0; unplaced->count; n++, ring_drop_first(unplaced)) {
		const TraceMessage *message = ring_at(unplaced, TraceMessage, 0);

		if (write ? n == step->write.requests
		          : message->end_offset > step->delivery.end_offset)
			break;
		if (time_ns)
			add_message(loader, reading, message, time_ns);
	}
}

/* A step becomes a packet, at the time when the link has carried it. */
static void
on_simulated(void *data, const Step *step, const NodeTimes *times, bool unprompted)
{
	TimelineLoad *loader = data;

	if (!is_within_limits(loader))
		return;

	ConnectionLoad *reading = reading_for(loader, step->connection);
	TraceDirection direction = step->kind == STEP_WRITE ? TRACE_TO_SERVER : TRACE_TO_CLIENT;
	int64_t time_ns = simulated_ns(loader, times->carried_s);
	uint64_t sent = reading->streams[direction].packet[PACKET_HIGH];

	place_messages(loader, reading, step, isnan(times->server_s) ? 0 : time_ns);
	if (isnan(times->server_s))
		return;

	int64_t ready_ns = direction == TRACE_TO_SERVER ? simulated_ns(loader, times->client_s)
	                                                : simulated_ns(loader, times->server_s) +
	                                                          loader->link->rtt_ns / 2;
	uint64_t end =
		MAX(sent + step->bytes, (uint64_t)reading->streams[direction].message[MESSAGE_END]);

	reading->connection->begin_ns =
		reading->connection->begin_ns ?: MAX(ready_ns - loader->link->rtt_ns, 1);
	add_packet(loader, reading,
	           &(TracePacket){ time_ns, end - step->bytes, .length = step->bytes,
	                           .direction = direction });
	if (time_ns - ready_ns >= LEAST_HELD_NS)
		add_span(reading, BLOCKED_CONGESTED + direction, ready_ns, time_ns, SPAN_COLUMNS);
	if (unprompted)
		return;
	if (!loader->timeline->clock.length)
		table_append(&loader->timeline->clock,
		             (int64_t[]){ rise(&loader->clock[CLOCK_RECORDED],
		                               MIN(loader->zero_ns, step->time_ns)),
		                          rise(&loader->clock[CLOCK_PREDICTED],
		                               MIN(loader->zero_ns, time_ns)) },
		             CLOCK_COLUMNS);
	rise(&loader->clock[CLOCK_RECORDED], step->time_ns);
	rise(&loader->clock[CLOCK_PREDICTED], time_ns);
	table_append(&loader->timeline->clock, loader->clock, CLOCK_COLUMNS);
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
			g_hash_table_lookup(reports, GUINT_TO_POINTER(connection->shown_id));

		connection->report = report ?: &timeline->report->all;
		connection->label = g_strchomp(g_strdup_printf("#%u %s", connection->shown_id,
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

/* Puts what the analysis gave in recorded time on the timeline's axis. */
static void
place_moments(Timeline *timeline, const TimelineLoad *loader)
{
	const Report *report = timeline->report;

	memcpy(timeline->milestones_s,
	       timeline->predicted ? report_costed(report)->milestones_s : report->milestones_s,
	       sizeof(timeline->milestones_s));
	place_marks(timeline, &loader->marks);
	for (size_t row = 0; row < loader->frames.length; row++)
		table_append(&timeline->frames,
		             (int64_t[]){ timeline_from_recorded_ns(
				     timeline, table_get(&loader->frames, 0, row)) },
		             1);
	table_seal(&timeline->frames);
	for (unsigned i = 0; i < report->actions->len; i++) {
		const ReportAction *action = &g_array_index(report->actions, ReportAction, i);
		const ReportActionTimes *times =
			timeline->predicted ? action->predictions : &action->recorded;
		PlotAction placed = { action_input_names[action->input],
			              action->mark,
			              times->begin_s,
			              times->first_paint_s,
			              times->done_s,
			              measure_of(action->round_trips, report->waits) };

		g_array_append_val(timeline->actions, placed);
	}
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

static void
loader_clear(TimelineLoad *loader)
{
	g_hash_table_unref(loader->texts);
	g_array_unref(loader->keys);
	message_types_clear(&loader->types);
	table_clear(&loader->marks);
	table_clear(&loader->frames);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TimelineLoad, loader_clear)

static bool
is_plottable(const TimelineLoad *loader, const Input *input, GError **error)
{
	const Report *report = loader->timeline->report;

	if (loader->limit)
		return fail(error,
		            "%s is beyond netplot's limit of %s; use xcapanalyse, or record in "
		            "parts with "
		            "xcap --rotate-size",
		            input_label(input), loader->limit);
	if (loader->timeline->connections->len == 0) {
		explain_emptiness(input, report->caveats, error);
		return false;
	}
	if (loader->link && !report_costed(report)->duration_s.certainty)
		return fail(error,
		            "%s does not show enough to predict for that link; xcapanalyse "
		            "--predict says why",
		            input_label(input));
	return true;
}

Timeline *
timeline_load(Input *input, const Link *link, InputProgress progress, void *data, GError **error)
{
	g_autoptr(Timeline) timeline = g_new0(Timeline, 1);
	g_auto(TimelineLoad) loader = {
		.timeline = timeline,
		.readings = g_ptr_array_new_with_free_func(reading_finish),
		.texts = g_hash_table_new(g_str_hash, g_str_equal),
		.keys = g_array_new(false, false, sizeof(KeyEvent)),
		.link = link,
		.other_bytes = -table_bytes_allocated(),
		.progress = progress,
		.progress_data = data,
	};
	AnalysisOptions options = {
		.links = link,
		.n_links = link != NULL,
		.cost_link = link,
		.observer = { .record = on_record,
		              .span = link ? NULL : on_span,
		              .wait = on_wait,
		              .frame = on_frame,
		              .simulated = link ? on_simulated : NULL,
		              .progress = on_progress,
		              .data = &loader },
	};

	timeline->predicted = link;
	timeline->actions = g_array_new(false, false, sizeof(PlotAction));
	timeline->connections = g_ptr_array_new_with_free_func(connection_free);
	timeline->texts = g_ptr_array_new_with_free_func(g_free);
	g_ptr_array_add(timeline->texts, NULL);
	timeline->report = analysis_run(input, &options, error);
	g_ptr_array_unref(loader.readings);
	if (!timeline->report || !is_plottable(&loader, input, error))
		return NULL;
	table_seal(&timeline->clock);
	table_seal(&loader.marks);
	table_seal(&loader.frames);
	place_moments(timeline, &loader);
	name_connections(timeline);
	merge_connections(timeline);
	typing_find_runs(timeline, loader.keys);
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
	table_clear(&timeline->clock);
	table_clear(&timeline->frames);
	g_array_unref(timeline->actions);
	table_clear(&timeline->marks);
	table_clear(&timeline->pauses);
	table_clear(&timeline->typing);
	g_ptr_array_unref(timeline->connections);
	g_ptr_array_unref(timeline->texts);
	report_free(timeline->report);
	g_free(timeline);
}
