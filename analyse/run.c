/* Runs the passes over a trace: one, after any that it takes to settle what the options mean. */
#include "analyse/analysis.h"

#include "analyse/base/units.h"
#include "common/cli.h"

/* What earlier passes found out. */
typedef struct {
	GHashTable *chosen; /* the ids of the connections to analyse, or NULL for all */
	int64_t origin_ns;  /* 0 if unknown */
} Survey;

bool
bound_parse(const char *text, Bound *bound, GError **error)
{
	g_autofree char *word = g_strstrip(g_ascii_strdown(text, -1));

	for (Milestone milestone = 0; milestone < MILESTONES; milestone++) {
		if (g_str_equal(word, milestone_names[milestone])) {
			*bound = (Bound){ .kind = BOUND_MILESTONE, .milestone = milestone };
			return true;
		}
	}
	if (g_ascii_isalpha(*word))
		return fail(error, "'%s' is not a time, or connected, mapped, painted or settled",
		            text);
	*bound = (Bound){ .kind = BOUND_TIME };
	return quantity_parse_time(text, "s", &bound->time_ns, error);
}

static void
feed(void *analysis, const TraceRecord *record)
{
	analysis_feed(analysis, record);
}

static Report *
run_pass(Input *input, const AnalysisOptions *options, const Survey *survey, GError **error)
{
	g_autoptr(TraceNames) names = NULL;
	g_autoptr(Analysis) analysis = analysis_new(options);

	analysis_select(analysis, survey->origin_ns, survey->chosen);
	if (!input_read(input, &names, feed, analysis, options->observer.progress,
	                options->observer.data, error))
		return NULL;
	/* A pass that was stopped early has connections whose reader is gone. */
	analysis_abandon(analysis);
	return analysis_snapshot(analysis, names);
}

static bool
is_named(const ReportConnection *connection, const char *name)
{
	guint64 id;

	if (g_ascii_string_to_unsigned(name, 10, 1, UINT32_MAX, &id, NULL))
		return id == connection->id;
	return connection->program && g_ascii_strcasecmp(connection->program, name) == 0;
}

static bool
choose_connections(Input *input, const char *const *names, Survey *survey, GError **error)
{
	g_autoptr(Report) report = run_pass(input, &(AnalysisOptions){ 0 }, &(Survey){ 0 }, error);

	if (!report)
		return false;
	survey->origin_ns = report->origin_ns;
	for (; *names; names++) {
		bool found = false;

		for (unsigned i = 0; i < report->connections->len; i++) {
			const ReportConnection *row =
				&g_array_index(report->connections, ReportConnection, i);

			if (is_named(row, *names)) {
				g_hash_table_add(survey->chosen, GUINT_TO_POINTER(row->id));
				found = true;
			}
		}
		if (!found)
			return fail(error,
			            "%s has no connection '%s'; its report lists their ids and "
			            "programs",
			            input_label(input), *names);
	}
	return true;
}

static bool
resolve_bound(const Report *report, Bound *bound, GError **error)
{
	if (bound->kind != BOUND_MILESTONE)
		return true;
	if (isnan(report->milestones_s[bound->milestone]))
		return fail(error,
		            "the trace does not reach the milestone '%s'; give a time instead",
		            milestone_names[bound->milestone]);
	bound->kind = BOUND_TIME;
	bound->time_ns = llround(report->milestones_s[bound->milestone] * 1e9);
	return true;
}

static bool
resolve_range(Input *input, AnalysisOptions *options, Survey *survey, GError **error)
{
	if (options->from.kind == BOUND_MILESTONE || options->to.kind == BOUND_MILESTONE) {
		g_autoptr(Report) report = run_pass(input, &(AnalysisOptions){ 0 }, survey, error);
		bool follows_milestone = options->from.kind == BOUND_MILESTONE;

		if (!report || !resolve_bound(report, &options->from, error) ||
		    !resolve_bound(report, &options->to, error))
			return false;
		survey->origin_ns = report->origin_ns;
		/* What reaches a milestone belongs only to the phase that it ends. */
		options->from.time_ns += follows_milestone;
	}
	if (options->from.kind && options->to.kind &&
	    options->to.time_ns + 1 < options->from.time_ns)
		return fail(error, "the range ends at %.9g s, before it begins at %.9g s",
		            seconds(options->to.time_ns), seconds(options->from.time_ns));
	return true;
}

Report *
analysis_run(Input *input, const AnalysisOptions *options, GError **error)
{
	g_autoptr(GHashTable) chosen = options->connections ? g_hash_table_new(NULL, NULL) : NULL;
	Survey survey = { .chosen = chosen };
	AnalysisOptions resolved = *options;

	if ((chosen && !choose_connections(input, options->connections, &survey, error)) ||
	    !resolve_range(input, &resolved, &survey, error))
		return NULL;
	return run_pass(input, &resolved, &survey, error);
}
