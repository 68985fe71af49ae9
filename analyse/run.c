/* Runs the passes over a trace: one, after any that it takes to settle what the options mean. */
#include "analyse/analysis.h"

#include "analyse/ranking.h"
#include "analyse/selection.h"
#include "common/cli.h"
#include "common/units.h"

/* Traffic this near a range is read with it, since a wait may reach across either end. */
#define RANGE_MARGIN_NS (10 * SECOND)

/* What the passes so far have settled. */
typedef struct {
	Input *input;
	AnalysisOptions options;
	int64_t origin_ns;  /* 0 if it is left to the analysis */
	TimeRange read;     /* the same for each pass, so that the connections' ids are */
	GHashTable *chosen; /* the ids of the connections to analyse, or NULL for all */
	bool watchful;      /* a pass stops at the first sign of a second program */
	bool mixed;         /* and there was one */
} Passes;

typedef struct {
	Passes *passes;
	Analysis *analysis;
	const AnalysisObserver *observer;
	char *command;           /* of the first recording that has one */
	bool has_command;        /* the present recording has */
	uint32_t pid, server_id; /* of the first client */
} Pass;

/* Errs towards a second program, which costs only the pass that ranks them. */
__attribute__((noinline)) static bool
suggests_another_program(Pass *pass, const TraceRecord *record)
{
	const TraceConnection *connection = record->connection;

	if (record->kind == TRACE_INFO && g_str_equal(record->info.key, TRACE_INFO_SOURCE))
		pass->has_command = false;
	if (record->kind == TRACE_INFO && g_str_equal(record->info.key, TRACE_INFO_PROGRAM)) {
		pass->has_command = true;
		pass->command = pass->command ?: g_strdup(record->info.value);
		return !g_str_equal(pass->command, record->info.value) || pass->server_id;
	}
	if (pass->has_command || (record->kind != TRACE_CLIENT && record->kind != TRACE_CLOSE) ||
	    !connection->user_data)
		return false;
	if (!pass->server_id) {
		pass->server_id = connection->server_id;
		pass->pid = connection->pid;
	}
	return pass->command || connection->server_id != pass->server_id ||
	       connection->pid != pass->pid;
}

static void
feed(void *data, const TraceRecord *record)
{
	Pass *pass = data;

	if (G_UNLIKELY(record->kind > TRACE_MESSAGE) && pass->passes->watchful)
		pass->passes->mixed |= suggests_another_program(pass, record);
	analysis_feed(pass->analysis, record);
}

static bool
goes_on(void *data, double progress)
{
	const Pass *pass = data;

	return !pass->passes->mixed && (!pass->observer->progress ||
	                                pass->observer->progress(pass->observer->data, progress));
}

static Report *
run_pass(Passes *passes, const AnalysisOptions *options, GError **error)
{
	g_autoptr(TraceNames) names = NULL;
	g_autoptr(Analysis) analysis = analysis_new(options);
	Pass pass = { passes, analysis, .observer = &options->observer };

	analysis_select(analysis, passes->origin_ns, passes->chosen);

	bool read = input_read(passes->input, &passes->read, &names, feed, &pass, goes_on, &pass,
	                       error);

	g_free(pass.command);
	/* A pass that was stopped early has connections whose reader is gone. */
	analysis_abandon(analysis);
	return read ? analysis_snapshot(analysis, names) : NULL;
}

static bool
check_order(const AnalysisOptions *options, GError **error)
{
	const Bound *from = &options->from, *to = &options->to;

	return from->kind != BOUND_TIME || to->kind != BOUND_TIME ||
	       to->time_ns + 1 >= from->time_ns ||
	       fail(error, "the range ends at %.9g s, before it begins at %.9g s",
	            seconds(to->time_ns), seconds(from->time_ns));
}

static bool
has_milestone(const AnalysisOptions *options)
{
	return options->from.kind == BOUND_MILESTONE || options->to.kind == BOUND_MILESTONE;
}

static bool
place_milestones(Passes *passes, AnalysisOptions *options, GError **error)
{
	g_autoptr(Report) report = run_pass(passes, &(AnalysisOptions){ 0 }, error);

	if (!report)
		return false;
	passes->origin_ns = report->origin_ns;
	return bounds_place_milestones(report, &options->from, &options->to, error) &&
	       check_order(options, error);
}

static int64_t
end_of(const ReportAction *action)
{
	return MAX(action->end_ns, action->press_ns);
}

static bool
place_action(Passes *passes, AnalysisOptions *options, GError **error)
{
	g_autoptr(Report) report = run_pass(
		passes, &(AnalysisOptions){ .from = options->from, .to = options->to }, error);

	if (!report)
		return false;
	if (options->action > report->actions->len)
		return fail(error, "%s has no action %u, as it has %u%s",
		            input_label(passes->input), options->action, report->actions->len,
		            options->from.kind || options->to.kind ? " in that range" : "");

	const ReportAction *action =
		&g_array_index(report->actions, ReportAction, options->action - 1);

	passes->origin_ns = report->origin_ns;
	options->from = (Bound){ BOUND_TIME, .time_ns = action->press_ns - report->origin_ns };
	options->to = (Bound){ BOUND_TIME, .time_ns = end_of(action) - report->origin_ns };
	return true;
}

/* The range of an action also holds the presses that came with it, or while it lasted. */
static void
keep_one_action(Report *report, int64_t end_ns)
{
	GArray *actions = report->actions;

	while (actions->len > 1 && end_of(&g_array_index(actions, ReportAction, 0)) != end_ns &&
	       g_array_index(actions, ReportAction, 0).press_ns ==
	               g_array_index(actions, ReportAction, 1).press_ns)
		g_array_remove_index(actions, 0);
	g_array_set_size(actions, MIN(actions->len, 1));
}

/* Takes the chosen connections for one program. Unless they turn out to be `mixed`, the options'
 * bounds are times afterwards. */
static Report *
report_on_chosen(Passes *passes, GError **error)
{
	AnalysisOptions options = passes->options;

	if ((has_milestone(&options) && !place_milestones(passes, &options, error)) ||
	    (options.action && !place_action(passes, &options, error)))
		return NULL;

	Report *report = run_pass(passes, &options, error);

	if (report && options.action)
		keep_one_action(report, report->origin_ns + options.to.time_ns);
	if (!passes->mixed) {
		passes->options = options;
		passes->options.action = 0;
	}
	return report;
}

static Ranking *
rank(Passes *passes, GError **error)
{
	AnalysisOptions options = passes->options;

	if (has_milestone(&options))
		options.from.kind = options.to.kind = BOUND_NONE;
	passes->origin_ns = passes->origin_ns ?: input_origin_ns(passes->input);
	return ranking_new(passes->input, &passes->read, &options, passes->origin_ns,
	                   passes->chosen, error);
}

static Report *
report_on_worst(Passes *passes, const Ranking *ranking, GError **error)
{
	g_autoptr(GHashTable) worst = ranking_choose_worst(ranking);
	GHashTable *everyone = passes->chosen;

	passes->chosen = worst;

	g_autoptr(Report) report = report_on_chosen(passes, error);

	passes->chosen = everyone;
	if (!report)
		return NULL;
	report->programs = ranking_count(ranking);
	ranking_report(ranking, BY_NOTHING, report);
	report->subject = g_array_index(report->groups, ReportGroup, 0).client;
	if (!passes->options.totals)
		return g_steal_pointer(&report);

	AnalysisOptions counting = { passes->options.from, passes->options.to,
		                     .states_only = true };

	report->everyone = run_pass(passes, &counting, error);
	return report->everyone ? g_steal_pointer(&report) : NULL;
}

/* Most traces hold one program, so that is tried first. `*ranking` is set if it was needed. */
static Report *
report_on_one_program(Passes *passes, Ranking **ranking, GError **error)
{
	passes->watchful =
		passes->options.one_program && !selection_is_exact(passes->options.connections);

	Report *report = report_on_chosen(passes, error);

	if (!passes->mixed)
		return report;
	report_free(report);
	g_clear_error(error);
	passes->watchful = passes->mixed = false;
	*ranking = rank(passes, error);
	if (!*ranking)
		return NULL;
	return ranking_count(*ranking) > 1 ? report_on_worst(passes, *ranking, error)
	                                   : report_on_chosen(passes, error);
}

static void
limit_reading(Passes *passes)
{
	const AnalysisOptions *options = &passes->options;

	passes->read = (TimeRange){ 0, INT64_MAX };
	if (!input_is_seekable_series(passes->input) || has_milestone(options) ||
	    !(options->from.kind || options->to.kind))
		return;
	passes->origin_ns = passes->origin_ns ?: input_origin_ns(passes->input);
	passes->read = analysis_range(options, passes->origin_ns);
	passes->read.from_ns -= RANGE_MARGIN_NS;
	passes->read.to_ns += options->to.kind ? RANGE_MARGIN_NS : 0;
}

bool
analysis_reads_again(const AnalysisOptions *options)
{
	return options->connections || options->action || options->one_program || options->by ||
	       options->from.kind > BOUND_TIME || options->to.kind > BOUND_TIME;
}

Report *
analysis_run(Input *input, const AnalysisOptions *options, GError **error)
{
	Passes passes = { .input = input, .options = *options };
	bool range_is_programs = has_milestone(options) || options->action;
	g_autoptr(GHashTable) chosen = NULL;
	g_autoptr(Ranking) ranking = NULL;
	g_autoptr(Report) report = NULL;

	if (!bounds_place(input, &passes.options.from, &passes.options.to, &passes.origin_ns,
	                  error) ||
	    !check_order(&passes.options, error))
		return NULL;
	limit_reading(&passes);
	if (options->connections) {
		passes.chosen = chosen =
			selection_choose(input, &passes.read, options->connections, error);
		if (!chosen)
			return NULL;
		passes.origin_ns = passes.origin_ns ?: input_origin_ns(input);
	}
	if (!options->by || options->totals || range_is_programs) {
		report = report_on_one_program(&passes, &ranking, error);
		if (!report || !options->by)
			return g_steal_pointer(&report);
	}
	if (!ranking || range_is_programs) {
		ranking_free(ranking);
		ranking = rank(&passes, error);
	}
	if (!ranking || !options->totals)
		return ranking ? ranking_take_report(ranking, options->by) : NULL;
	ranking_report(ranking, options->by, report);
	return g_steal_pointer(&report);
}
