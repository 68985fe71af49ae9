/* Builds a timeline by watching the analysis, so that plots and tables show the same spans. */
#include "common/cli.h"
#include "netplot/model/predicted.h"
#include "netplot/model/typing.h"

/* The memory is that of the connections' tables and texts. Merging them adds up to as much again.
 */
enum {
	MAX_RECORDS = 60000000,
	MAX_CONNECTIONS = 250000,
	MAX_BYTES = 1000000000,
};

typedef struct {
	ConnectionBuilder builder;
	UnplacedMessages unplaced;
} ConnectionLoad;

typedef struct {
	TimelineBuilder all;
	GPtrArray *readings; /* a ConnectionLoad for each connection, NULL once it has closed */
	MessageTypes types;
	PredictedTime predicted; /* without a link, the times are as recorded */
	int64_t mark_ns, frame_ns;
	size_t n_records;
	const char *limit; /* the one that was passed, or NULL */
	InputProgress progress;
	void *progress_data;
} TimelineLoad;

static void
reading_finish(void *data)
{
	ConnectionLoad *reading = data;

	if (!reading)
		return;
	builder_seal_connection(&reading->builder);
	unplaced_clear(&reading->unplaced);
	g_free(reading);
}

static void
open_connection(TimelineLoad *loader, const TraceRecord *record)
{
	ConnectionLoad *reading = g_new0(ConnectionLoad, 1);

	reading->builder = builder_add_connection(&loader->all, record->connection);
	loader->predicted.zero_ns = loader->predicted.zero_ns ?: record->time_ns;
	if (!loader->predicted.link)
		reading->builder.connection->begin_ns = reading->builder.connection->end_ns =
			record->time_ns;
	g_ptr_array_add(loader->readings, reading);
}

/* Ids count up from 1 as connections open. */
static ConnectionLoad *
reading_for(const TimelineLoad *loader, const TraceConnection *source)
{
	return loader->readings->pdata[source->id - 1];
}

static bool
is_within_limits(TimelineLoad *loader)
{
	if (loader->n_records > MAX_RECORDS)
		loader->limit = "60 million messages and packets";
	else if (loader->all.timeline->connections->len > MAX_CONNECTIONS)
		loader->limit = "250,000 connections";
	else if (table_bytes_allocated() + loader->all.other_bytes +
	                 (int64_t)(2 * sizeof(KeyEvent) * loader->all.keys->len) >
	         MAX_BYTES)
		loader->limit = "1 GB in memory";
	return !loader->limit;
}

static void
take_message(TimelineLoad *loader, ConnectionLoad *reading, const TraceMessage *message)
{
	if (message->kind == TRACE_REQUEST)
		loader->all.other_bytes += (int64_t)window_names_note(
			&reading->builder.connection->windows,
			message_types_find(&loader->types, message->name), message);
	if (loader->predicted.link)
		unplaced_add(&reading->unplaced, &loader->all, message);
	else
		builder_add_message(&reading->builder, message, message->time_ns);
}

static void
take_record(TimelineLoad *loader, ConnectionLoad *reading, const TraceRecord *record)
{
	PlotConnection *connection = reading->builder.connection;
	const int64_t *clock = loader->predicted.clock;
	const TraceExtent *extent = &record->extent;

	if (record->kind == TRACE_MESSAGE) {
		take_message(loader, reading, &record->message);
	} else if (record->kind == TRACE_PACKET && !loader->predicted.link) {
		builder_add_packet(&reading->builder, &record->packet);
	} else if (record->kind == TRACE_SETUP) {
		loader->all.other_bytes += (int64_t)window_names_add_roots(
			&connection->windows, &record->connection->server);
	} else if (record->kind == TRACE_HOLE || record->kind == TRACE_UNDECODED) {
		rise(&connection->end_ns, clock[CLOCK_PREDICTED]);
		builder_add_incident(&reading->builder, INCIDENT_GAP, extent->direction,
		                     bounded(extent->offset) + bounded(extent->length),
		                     extent->length);
	} else if (record->kind == TRACE_CLOSE) {
		rise(&connection->end_ns,
		     record->time_ns + clock[CLOCK_PREDICTED] - clock[CLOCK_RECORDED]);
		connection->begin_ns = connection->begin_ns ?: connection->end_ns;
		g_clear_pointer(&loader->readings->pdata[connection->id - 1], reading_finish);
	}
}

static void
on_record(void *data, const TraceRecord *record)
{
	TimelineLoad *loader = data;
	if (!is_within_limits(loader))
		return;
	loader->n_records += record->kind == TRACE_MESSAGE || record->kind == TRACE_PACKET;
	if (record->kind == TRACE_MARK && record->mark.kind <= TRACE_MARK_RESUME)
		table_append(&loader->all.marks,
		             (int64_t[]){ rise(&loader->mark_ns, record->time_ns),
		                          record->mark.kind,
		                          record->mark.name
		                                  ? builder_intern(&loader->all, record->mark.name)
		                                  : 0 },
		             MARK_COLUMNS);
	if (!record->connection)
		return;
	if (record->kind == TRACE_OPEN)
		open_connection(loader, record);
	take_record(loader, reading_for(loader, record->connection), record);
}

/* The relay sees no TCP windows, so all its blocked sends count as congested. */
static void
on_span(void *loader, const Span *span)
{
	bool closed =
		span->state != STATE_CONGESTED && span->connection->flags & TRACE_CONNECTION_TCP;
	BlockCause cause = closed ? BLOCKED_WINDOW_CLOSED : BLOCKED_CONGESTED;

	if (span->state != STATE_IDLE && is_within_limits(loader))
		builder_add_span(&reading_for(loader, span->connection)->builder,
		                 cause + span->direction, span->begin_ns, span->end_ns,
		                 SPAN_COLUMNS);
}

static void
on_wait(void *loader, const Wait *wait)
{
	if (!is_within_limits(loader))
		return;

	ConnectionBuilder *builder = &reading_for(loader, wait->connection)->builder;
	BlockCause cause = wait->kind == WAIT_EVENT ? BLOCKED_EVENT_WAIT : BLOCKED_ROUND_TRIP;
	int64_t *row = builder->spans[cause];

	row[WAIT_NAME] = wait->request ? wait->request->id + 1 : 0;
	rise(&row[WAIT_X_SEQ], bounded(wait->x_seq));
	row[WAIT_STACK] = wait->stack_id;
	row[WAIT_CONNECTION] = builder->connection->id - 1;
	builder_add_span(builder, cause, wait->begin_ns, wait->end_ns, WAIT_COLUMNS);
}

static void
on_frame(void *data, int64_t time_ns)
{
	TimelineLoad *loader = data;

	rise(&loader->frame_ns, time_ns);
	if (!loader->limit)
		table_append(&loader->all.frames, &loader->frame_ns, 1);
}

static void
on_simulated(void *data, const Step *step, const NodeTimes *times, bool unprompted)
{
	TimelineLoad *loader = data;

	if (!is_within_limits(loader))
		return;

	ConnectionLoad *reading = reading_for(loader, step->connection);

	predicted_place_step(&loader->predicted, &reading->builder, &reading->unplaced, step, times,
	                     unprompted);
}

static bool
on_progress(void *data, double progress)
{
	TimelineLoad *loader = data;

	return !loader->limit &&
	       (!loader->progress || loader->progress(loader->progress_data, progress));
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

static bool
is_plottable(const TimelineLoad *loader, const Input *input, GError **error)
{
	const Report *report = loader->all.timeline->report;

	if (loader->limit)
		return fail(error,
		            "%s is beyond netplot's limit of %s; use xcapanalyse, or record in "
		            "parts with "
		            "xcap --rotate-size",
		            input_label(input), loader->limit);
	if (loader->all.timeline->connections->len == 0) {
		explain_emptiness(input, report->caveats, error);
		return false;
	}
	if (loader->predicted.link && !report_costed(report)->duration_s.certainty)
		return fail(error,
		            "%s does not show enough to predict for that link; xcapanalyse "
		            "--predict says why",
		            input_label(input));
	return true;
}

Timeline *
timeline_load(Input *input, const Link *link, InputProgress progress, void *data, GError **error)
{
	TimelineLoad loader = {
		.all = builder_new(),
		.readings = g_ptr_array_new_with_free_func(reading_finish),
		.predicted.link = link,
		.progress = progress,
		.progress_data = data,
	};
	Timeline *timeline = loader.all.timeline;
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
	timeline->report = analysis_run(input, &options, error);
	g_ptr_array_unref(loader.readings);
	if (timeline->report && is_plottable(&loader, input, error))
		builder_finish(&loader.all);
	else
		g_clear_pointer(&timeline, timeline_free);
	builder_clear(&loader.all);
	message_types_clear(&loader.types);
	return timeline;
}
