/* A timeline in the Trace Event format, which Perfetto and chrome://tracing open.
 *
 * Its size is bounded: whenever there are too many slices, short neighbours are merged. */
#include <math.h>

#include "analyse/output/formats.h"
#include "common/emitter.h"
#include "common/units.h"

enum {
	MOST_SLICES = 50000,
	MOST_PROCESSES = 200, /* later connections share the last one's tracks */
	TRACK_WAITS = TRACE_DIRECTIONS,
	TRACKS,
	/* Of process 0, which is the user. */
	TRACK_ACTIONS = 0,
	TRACK_FRAMES = 1,
};

static const char *const state_names[] = { "idle", "congested", "window closed" };

typedef struct {
	int64_t begin_ns, end_ns;
	const char *name; /* NULL if it merges different things */
	uint64_t count, x_seq;
	uint32_t stack_id;
	unsigned track; /* process * TRACKS + its own */
} TimeSlice;

typedef struct {
	AnalysisScope scope;
	GArray *slices;
	int64_t resolution_ns;
	GHashTable *processes; /* by connection id, from 1 */
} SliceLog;

static void
coarsen(SliceLog *slice_log)
{
	TimeSlice *slices = (TimeSlice *)slice_log->slices->data;
	TimeSlice *last[(MOST_PROCESSES + 1) * TRACKS] = { 0 };
	unsigned kept = 0;

	slice_log->resolution_ns = MAX(2 * slice_log->resolution_ns, 16 * MICROSECOND);
	for (const TimeSlice *slice = slices; slice < slices + slice_log->slices->len; slice++) {
		TimeSlice *before = last[slice->track];

		if (before && slice->end_ns - before->begin_ns <= slice_log->resolution_ns) {
			before->begin_ns = MIN(before->begin_ns, slice->begin_ns);
			before->end_ns = MAX(before->end_ns, slice->end_ns);
			before->count += slice->count;
			before->name = before->name == slice->name ? slice->name : NULL;
			before->stack_id =
				before->stack_id == slice->stack_id ? slice->stack_id : 0;
		} else {
			slices[kept] = *slice;
			last[slice->track] = &slices[kept++];
		}
	}
	g_array_set_size(slice_log->slices, kept);
}

static void
keep_slice(SliceLog *slice_log, TimeSlice slice)
{
	slice.count = 1;
	g_array_append_val(slice_log->slices, slice);
	if (slice_log->slices->len < MOST_SLICES)
		return;
	while (slice_log->slices->len > MOST_SLICES / 2 && slice_log->resolution_ns < INT64_MAX / 2)
		coarsen(slice_log);
}

static void
add_slice(SliceLog *slice_log, const TraceConnection *connection, TimeSlice slice)
{
	void *id = GUINT_TO_POINTER(connection->recorded_id);
	unsigned process = GPOINTER_TO_UINT(g_hash_table_lookup(slice_log->processes, id));

	if (slice.end_ns < slice_log->scope.from_ns || slice.begin_ns > slice_log->scope.to_ns)
		return;
	if (!process) {
		process = g_hash_table_size(slice_log->processes) + 1;
		if (process < MOST_PROCESSES)
			g_hash_table_insert(slice_log->processes, id, GUINT_TO_POINTER(process));
	}
	slice.track += process * TRACKS;
	keep_slice(slice_log, slice);
}

static void
take_frame(void *data, int64_t time_ns)
{
	SliceLog *slice_log = data;

	if (time_ns >= slice_log->scope.from_ns && time_ns <= slice_log->scope.to_ns)
		keep_slice(slice_log,
		           (TimeSlice){ time_ns, time_ns, "frame", .track = TRACK_FRAMES });
}

static void
take_span(void *data, const Span *span)
{
	add_slice(data, span->connection,
	          (TimeSlice){ span->begin_ns, span->end_ns, state_names[span->state],
	                       .track = span->direction });
}

static void
take_wait(void *data, const Wait *wait)
{
	const TraceName *name = wait->event ?: wait->request;

	add_slice(data, wait->connection,
	          (TimeSlice){ wait->begin_ns, wait->end_ns, name ? name->text : "connection setup",
	                       .x_seq = wait->x_seq, .stack_id = wait->stack_id,
	                       .track = TRACK_WAITS });
}

static void
begin_event(Emitter *json, const char *phase, const char *name, unsigned track)
{
	emit_open(json, NULL, '{');
	emit_text(json, "ph", phase);
	emit_text(json, "name", name);
	emit_number(json, "pid", floor((double)track / TRACKS));
	emit_number(json, "tid", track);
}

static void
emit_title(Emitter *json, const char *kind, unsigned track, const char *title)
{
	begin_event(json, "M", kind, track);
	emit_open(json, "args", '{');
	emit_text(json, "name", title);
	emit_close(json, '}');
	emit_close(json, '}');
}

static void
emit_process(Emitter *json, unsigned process, const char *title)
{
	static const char *const tracks[TRACKS] = { "requests held up", "replies held up",
		                                    "waiting for" };

	emit_title(json, "process_name", process * TRACKS, title);
	for (unsigned track = 0; track < TRACKS; track++)
		emit_title(json, "thread_name", process * TRACKS + track, tracks[track]);
}

static void
emit_processes(Emitter *json, const SliceLog *slice_log, const Report *report)
{
	for (unsigned i = 0; i < report->connections->len; i++) {
		const ReportConnection *row =
			&g_array_index(report->connections, ReportConnection, i);
		void *process =
			g_hash_table_lookup(slice_log->processes, GUINT_TO_POINTER(row->id));
		g_autofree char *title =
			g_strdup_printf("%s, connection %u", row->program ?: "X client", row->id);

		if (process)
			emit_process(json, GPOINTER_TO_UINT(process), title);
	}
	if (g_hash_table_size(slice_log->processes) + 1 == MOST_PROCESSES)
		emit_process(json, MOST_PROCESSES, "later connections");
}

static void
emit_slice(Emitter *json, const TimeSlice *slice, const Report *report)
{
	g_autofree char *site = report_call_site(report, slice->stack_id);

	begin_event(json, "X", slice->name ?: "several", slice->track);
	emit_number(json, "ts", (slice->begin_ns - report->origin_ns) / 1e3);
	emit_number(json, "dur", (slice->end_ns - slice->begin_ns) / 1e3);
	emit_open(json, "args", '{');
	if (slice->count > 1)
		emit_number(json, "merged", slice->count);
	else if (slice->x_seq)
		emit_number(json, "x_seq", slice->x_seq);
	if (site)
		emit_text(json, "call_site", site);
	emit_close(json, '}');
	emit_close(json, '}');
}

static void
emit_moment(Emitter *json, const char *name, double moment_s)
{
	if (isnan(moment_s))
		return;
	begin_event(json, "i", name, 0);
	emit_text(json, "s", "g");
	emit_number(json, "ts", round(moment_s * 1e9) / 1e3);
	emit_close(json, '}');
}

/* Actions may overlap without nesting, which only asynchronous events allow. */
static void
emit_action(Emitter *json, const ReportAction *action, unsigned number)
{
	const ReportActionTimes *times = &action->recorded;

	for (int end = 0; end < 2; end++) {
		begin_event(json, end ? "e" : "b", action_input_names[action->input],
		            TRACK_ACTIONS);
		emit_text(json, "cat", "action");
		emit_number(json, "id", number);
		emit_number(json, "ts",
		            round((times->begin_s + end * fmax(times->done_s, 0)) * 1e9) / 1e3);
		emit_open(json, "args", '{');
		if (!end) {
			emit_text(json, "mark", action->mark);
			emit_number(json, "first_paint_s", times->first_paint_s);
			emit_number(json, "done_s", times->done_s);
			emit_number(json, "round_trips", action->round_trips);
		}
		emit_close(json, '}');
		emit_close(json, '}');
	}
}

static void
emit_user(Emitter *json, const Report *report)
{
	emit_title(json, "process_name", TRACK_ACTIONS, "actions and frames");
	emit_title(json, "thread_name", TRACK_FRAMES, "frames");
	for (unsigned i = 0; i < report->marks->len; i++) {
		const ReportMark *mark = &g_array_index(report->marks, ReportMark, i);

		emit_moment(json, mark->name ?: "mark", mark->time_s);
	}
	for (unsigned i = 0; i < report->actions->len; i++)
		emit_action(json, &g_array_index(report->actions, ReportAction, i), i + 1);
}

Report *
format_perfetto(Input *input, AnalysisOptions options, const Output *output, GError **error)
{
	g_autoptr(GArray) slices = g_array_new(FALSE, FALSE, sizeof(TimeSlice));
	g_autoptr(GHashTable) processes = g_hash_table_new(NULL, NULL);
	SliceLog slice_log = { .slices = slices, .processes = processes };
	Emitter json = emitter_new(output->out, 2);

	options.observer = (AnalysisObserver){ .span = take_span,
		                               .wait = take_wait,
		                               .frame = take_frame,
		                               .data = &slice_log,
		                               .scope = &slice_log.scope };

	Report *report = analysis_run(input, &options, error);

	if (!report)
		return NULL;
	emit_open(&json, NULL, '{');
	emit_open(&json, "traceEvents", '[');
	emit_processes(&json, &slice_log, report);
	for (int i = 0; i < MILESTONES; i++)
		emit_moment(&json, milestone_names[i], report->milestones_s[i]);
	emit_user(&json, report);
	for (unsigned i = 0; i < slices->len; i++)
		emit_slice(&json, &g_array_index(slices, TimeSlice, i), report);
	emit_close(&json, ']');
	emit_close(&json, '}');
	return report;
}
