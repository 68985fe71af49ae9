/* What each program of a trace is doing now: the figures of the live view. */
#include "analyse/live/activity.h"

#include "analyse/drawing/describe.h"
#include "common/order.h"
#include "common/units.h"

typedef struct {
	double cost_s;   /* as the last report gave it */
	double lately_s; /* its growth, which counts for less as it gets older */
	char *name;
} CauseTrend;

/* What is kept of a program between samples. */
typedef struct {
	uint64_t bytes; /* that it had by the last report */
	int64_t reported_ns;
	double rtt_s;
	GArray *causes; /* CauseTrend, the most costly of late first */
} ProgramTrend;

struct Activity {
	Programs *programs;
	TraceNames *names;
	int64_t last_ns;
	ProcessLoad ended;
	bool ended_inexact;
	Report *whole;
	ActivitySample sample;
};

static void
cause_clear(void *cause)
{
	g_free(((CauseTrend *)cause)->name);
}

static void
action_clear(void *action)
{
	g_free(((ActivityAction *)action)->program);
	g_free(((ActivityAction *)action)->cause);
}

static void
on_process_ended(void *data, Program *program, const ProcessTotals *process)
{
	Activity *activity = data;

	process_load_add(&activity->ended, process->total);
	activity->ended_inexact |= analysis_certainty(program->analysis) != CERTAINTY_EXACT;
}

static void
on_program_ended(void *data, Program *program)
{
	ProgramTrend *trend = program->user_data;

	if (trend)
		g_array_unref(trend->causes);
	g_free(trend);
}

Activity *
activity_new(const AnalysisOptions *options)
{
	Activity *activity = g_new0(Activity, 1);

	activity->programs = programs_new(
		&(AnalysisOptions){ .links = options->links,
	                            .n_links = options->n_links,
	                            .cost_link = options->cost_link,
	                            .open_only = true },
		0, NULL,
		(ProgramSink){ on_process_ended, on_program_ended, activity, .shares = 1 });
	activity->sample.rows = g_array_new(FALSE, FALSE, sizeof(ActivityRow));
	activity->sample.actions = g_array_new(FALSE, FALSE, sizeof(ActivityAction));
	g_array_set_clear_func(activity->sample.actions, action_clear);
	return activity;
}

void
activity_free(Activity *activity)
{
	programs_free(activity->programs);
	report_free(activity->whole);
	g_array_unref(activity->sample.rows);
	g_array_unref(activity->sample.actions);
	trace_names_unref(activity->names);
	g_free(activity);
}

void
activity_feed(Activity *activity, const TraceRecord *record, TraceNames *names)
{
	bool first = !activity->names;

	activity->names = activity->names ?: trace_names_ref(names);
	/* The view counts from the file of a rotation at which it begins. */
	if (first && record->kind == TRACE_CAVEAT &&
	    record->caveat.kind == TRACE_CAVEAT_FILES_MISSING)
		return;
	activity->last_ns = MAX(activity->last_ns, record->time_ns);
	programs_feed(activity->programs, record);
}

/* A cause's name may give a count, which grows. */
static bool
is_same_cause(const char *a, const char *b)
{
	for (;; a++, b++) {
		a += strspn(a, "0123456789,");
		b += strspn(b, "0123456789,");
		if (*a != *b || !*a)
			return *a == *b;
	}
}

static int
compare_causes(const void *a, const void *b)
{
	return DESCENDING(((const CauseTrend *)a)->lately_s, ((const CauseTrend *)b)->lately_s);
}

/* Costs add up from the program's start, which may be days ago. */
static void
follow_causes(ProgramTrend *trend, const Report *report, int64_t time_ns)
{
	double weight = exp(-seconds(MAX(time_ns - trend->reported_ns, 0)) / RECENT_SECONDS);
	g_autoptr(GArray) before = trend->causes;

	trend->causes = g_array_new(FALSE, FALSE, sizeof(CauseTrend));
	g_array_set_clear_func(trend->causes, cause_clear);
	for (unsigned i = 0; i < report->causes->len; i++) {
		const ReportCause *now = &g_array_index(report->causes, ReportCause, i);
		CauseTrend cause = { now->cost_s, now->cost_s, g_strdup(now->name) };

		for (unsigned j = 0; before && j < before->len; j++) {
			const CauseTrend *old = &g_array_index(before, CauseTrend, j);

			if (is_same_cause(old->name, cause.name))
				cause.lately_s =
					weight * old->lately_s + MAX(cause.cost_s - old->cost_s, 0);
		}
		g_array_append_val(trend->causes, cause);
	}
	g_array_sort(trend->causes, compare_causes);
	trend->reported_ns = time_ns;
}

static int
compare_actions(const void *a, const void *b)
{
	return ASCENDING(((const ActivityAction *)a)->time_ns,
	                 ((const ActivityAction *)b)->time_ns);
}

/* An action that was still going on at the last sample is replaced. */
static void
follow_actions(GArray *latest, const Report *report, const char *program)
{
	for (unsigned i = MAX(report->actions->len, LATEST_ACTIONS) - LATEST_ACTIONS;
	     i < report->actions->len; i++) {
		const ReportAction *action = &g_array_index(report->actions, ReportAction, i);
		ActivityAction row = { action->press_ns,
			               g_strdup(program),
			               action->input,
			               measure_of(action->round_trips, report->waits),
			               action_wait_s(action, &action->recorded),
			               action_cause(report, action) };

		for (unsigned j = latest->len; j-- > 0;)
			if (!compare_actions(&g_array_index(latest, ActivityAction, j), &row))
				g_array_remove_index(latest, j);
		g_array_append_val(latest, row);
	}
	g_array_sort(latest, compare_actions);
	if (latest->len > LATEST_ACTIONS)
		g_array_remove_range(latest, 0, latest->len - LATEST_ACTIONS);
}

/* A report is made only of a program that has had traffic since the last. */
static const ProgramTrend *
follow_program(Activity *activity, Program *program)
{
	ProgramTrend *trend = program->user_data = program->user_data ?: g_new0(ProgramTrend, 1);
	uint64_t bytes = 0;

	for (unsigned i = 0; i < program->processes->len; i++)
		bytes += ((ProcessTotals *)program->processes->pdata[i])->total.bytes;
	if (trend->causes && bytes == trend->bytes)
		return trend;
	analysis_catch_up(program->analysis);

	g_autoptr(Report) report = analysis_snapshot(program->analysis, activity->names);

	trend->bytes = bytes;
	trend->rtt_s = program->connections ? analysis_present_rtt_s(program->analysis)
	                                    : report->path.rtt_s;
	follow_causes(trend, report, activity->last_ns);
	follow_actions(activity->sample.actions, report,
	               program->client.program ?: program->command);
	return trend;
}

static void
add_rows(Activity *activity, Program *program)
{
	const ProgramTrend *trend = follow_program(activity, program);
	const CauseTrend *cause = trend->causes->len ? (CauseTrend *)trend->causes->data : NULL;
	ActivitySample *sample = &activity->sample;

	for (unsigned i = 0; i < program->processes->len; i++) {
		const ProcessTotals *process = program->processes->pdata[i];
		ActivityRow row = { process->client,
			            !process->connections,
			            analysis_certainty(program->analysis),
			            process->total,
			            process_recent_load(process, sample->time_ns),
			            trend->rtt_s,
			            cause ? cause->name : NULL };

		if (!row.client.program && program->processes->len == 1)
			row.client.program = program->command;
		process_load_add(&sample->total, row.total);
		if (row.certainty != CERTAINTY_EXACT)
			sample->certainty = CERTAINTY_AT_LEAST;
		g_array_append_val(sample->rows, row);
	}
}

static int
compare_rows(const void *a, const void *b)
{
	const ActivityRow *first = a, *second = b;

	return DESCENDING(first->recent.delay_ns, second->recent.delay_ns)
	               ?: DESCENDING(first->recent.bytes, second->recent.bytes)
	                  ?: DESCENDING(first->total.delay_ns, second->total.delay_ns);
}

const ActivitySample *
activity_sample(Activity *activity, int64_t age_ns)
{
	ActivitySample *sample = &activity->sample;
	const GPtrArray *running = programs_running(activity->programs);

	sample->time_ns = activity->last_ns ? activity->last_ns + age_ns : 0;
	programs_sweep(activity->programs, sample->time_ns);
	sample->total = activity->ended;
	sample->certainty = activity->ended_inexact ? CERTAINTY_AT_LEAST : CERTAINTY_EXACT;
	g_array_set_size(sample->rows, 0);
	for (unsigned i = 0; i < running->len; i++)
		add_rows(activity, running->pdata[i]);
	g_array_sort(sample->rows, compare_rows);

	report_free(activity->whole);
	activity->whole = report_new();
	programs_report(activity->programs, activity->whole);
	sample->caveats = activity->whole->caveats;
	return sample;
}
