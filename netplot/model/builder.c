/* Appends rows to the tables of a timeline, and at the end joins those of its connections. */
#include "netplot/model/builder.h"

#include "netplot/model/typing.h"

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
	window_names_clear(&connection->windows);
	g_free(connection->label);
	g_free(connection);
}

TimelineBuilder
builder_new(void)
{
	Timeline *timeline = g_new0(Timeline, 1);

	timeline->actions = g_array_new(false, false, sizeof(PlotAction));
	timeline->connections = g_ptr_array_new_with_free_func(connection_free);
	timeline->texts = g_ptr_array_new_with_free_func(g_free);
	g_ptr_array_add(timeline->texts, NULL);
	return (TimelineBuilder){ timeline, g_hash_table_new(g_str_hash, g_str_equal),
		                  g_array_new(false, false, sizeof(KeyEvent)),
		                  .other_bytes = -table_bytes_allocated() };
}

void
builder_clear(TimelineBuilder *all)
{
	g_hash_table_unref(all->texts);
	g_array_unref(all->keys);
	table_clear(&all->marks);
	table_clear(&all->frames);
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

ConnectionBuilder
builder_add_connection(TimelineBuilder *all, const TraceConnection *source)
{
	PlotConnection *connection = g_new0(PlotConnection, 1);

	connection->id = source->id;
	connection->shown_id = source->recorded_id;
	connection->round_trips.waits = &connection->states.blocked[BLOCKED_ROUND_TRIP];
	g_ptr_array_add(all->timeline->connections, connection);
	return (ConnectionBuilder){ all, connection };
}

void
builder_seal_connection(ConnectionBuilder *builder)
{
	for_each_stream_table(builder->connection, table_seal);
	state_log_seal(&builder->connection->states);
}

void
builder_add_incident(ConnectionBuilder *builder, Incident kind, TraceDirection direction,
                     int64_t end, uint64_t length)
{
	PlotConnection *connection = builder->connection;
	int64_t row[INCIDENT_COLUMNS] = { connection->end_ns, end, bounded(length) };

	table_append(&connection->states.incidents[kind][direction], row, INCIDENT_COLUMNS);
}

static void
add_ack(ConnectionBuilder *builder, const TracePacket *packet)
{
	int64_t *row = builder->streams[!packet->direction].ack;
	PackedTable *acks = &builder->connection->streams[!packet->direction].acks;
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

void
builder_add_packet(ConnectionBuilder *builder, const TracePacket *packet)
{
	int64_t *row = builder->streams[packet->direction].packet;
	int64_t end = bounded(packet->offset) + packet->length;

	rise(&builder->connection->end_ns, packet->time_ns);
	if (packet->flags & TRACE_PACKET_ACK) {
		builder->all->timeline->has_acks = true;
		add_ack(builder, packet);
	}
	if (packet->flags & TRACE_PACKET_RETRANSMISSION)
		builder_add_incident(builder, INCIDENT_RETRANSMISSION, packet->direction, end,
		                     packet->length);
	if (packet->length == 0)
		return;
	rise(&row[PACKET_TIME], packet->time_ns);
	row[PACKET_LAG] = rise(&row[PACKET_HIGH], end) - end;
	row[PACKET_LENGTH] = packet->length;
	table_append(&builder->connection->streams[packet->direction].packets, row, PACKET_COLUMNS);
}

unsigned
builder_intern(TimelineBuilder *all, const char *text)
{
	GPtrArray *texts = all->timeline->texts;
	unsigned index = GPOINTER_TO_UINT(g_hash_table_lookup(all->texts, text));

	if (index)
		return index;
	index = texts->len;
	all->other_bytes += (int64_t)strlen(text) + 64;
	g_ptr_array_add(texts, g_strdup(text));
	g_hash_table_insert(all->texts, texts->pdata[index], GUINT_TO_POINTER(index));
	return index;
}

void
builder_add_message(ConnectionBuilder *builder, const TraceMessage *message, int64_t time_ns)
{
	TraceDirection direction = trace_message_direction(message);
	int64_t *row = builder->streams[direction].message;

	rise(&builder->connection->end_ns, rise(&row[MESSAGE_TIME], time_ns));
	rise(&row[MESSAGE_END], bounded(message->end_offset));
	if (!(message->flags & TRACE_MESSAGE_UNNUMBERED))
		rise(&row[MESSAGE_X_SEQ], bounded(message->x_seq));
	row[MESSAGE_LENGTH] = bounded(message->length);
	row[MESSAGE_NAME] = message->name->id;
	row[MESSAGE_KIND] = message->kind;
	row[MESSAGE_FLAGS] = message->flags;
	row[MESSAGE_REQUEST] = message->request ? message->request->id + 1 : 0;
	row[MESSAGE_TEXT] = message->text ? builder_intern(builder->all, message->text) : 0;
	row[MESSAGE_N_ARGS] = message->n_args;
	/* The other arguments stay as in the row before, which costs no bytes. */
	for (unsigned i = 0; i < message->n_args; i++)
		row[MESSAGE_ARGS + i] = message->args[i];
	table_append(&builder->connection->streams[direction].messages, row, MESSAGE_COLUMNS);
	if (message->kind == TRACE_EVENT)
		typing_note(builder->all->keys, message->name, message->time_ns, row[MESSAGE_TIME]);
	if (message->kind == TRACE_ERROR)
		builder_add_incident(builder, INCIDENT_ERROR, direction, row[MESSAGE_END],
		                     message->length);
}

void
builder_add_span(ConnectionBuilder *builder, BlockCause cause, int64_t begin_ns, int64_t end_ns,
                 size_t n_columns)
{
	int64_t *row = builder->spans[cause];

	row[SPAN_BEGIN] = rise(&row[SPAN_END], begin_ns);
	row[SPAN_TOTAL] += rise(&row[SPAN_END], end_ns) - row[SPAN_BEGIN];
	table_append(&builder->connection->states.blocked[cause], row, n_columns);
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
place_moments(Timeline *timeline, const TimelineBuilder *all)
{
	const Report *report = timeline->report;

	memcpy(timeline->milestones_s,
	       timeline->predicted ? report_costed(report)->milestones_s : report->milestones_s,
	       sizeof(timeline->milestones_s));
	place_marks(timeline, &all->marks);
	for (size_t row = 0; row < all->frames.length; row++)
		table_append(&timeline->frames,
		             (int64_t[]){ timeline_from_recorded_ns(
				     timeline, table_get(&all->frames, 0, row)) },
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

void
builder_finish(TimelineBuilder *all)
{
	Timeline *timeline = all->timeline;

	table_seal(&timeline->clock);
	table_seal(&all->marks);
	table_seal(&all->frames);
	place_moments(timeline, all);
	name_connections(timeline);
	merge_connections(timeline);
	typing_find_runs(timeline, all->keys);
	timeline->extent = find_extent(timeline);
}
