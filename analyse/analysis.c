/* Runs the passes over a trace: one, after any that it takes to settle what the options mean. */
#include "analyse/analysis.h"

#include <math.h>

#include "analyse/base/glossary.h"
#include "analyse/base/units.h"
#include "analyse/pass/pass.h"
#include "common/cli.h"
#include "common/quantity.h"

enum {
	MOST_NOTES = 256,
	MOST_MARKS = 4096,
};

/* What earlier passes found out. */
typedef struct {
	GHashTable *chosen; /* the ids of the connections to analyse, or NULL for all */
	int64_t origin_ns;  /* 0 if unknown */
} Survey;

static const Link reference_links[] = {
	{ .rtt_ns = 20 * MILLISECOND, .rate_bps = 100e6 },
	{ .rtt_ns = 100 * MILLISECOND, .rate_bps = 10e6 },
};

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
take_note(Report *report, const TraceInfo *info)
{
	if (report->notes->len >= MOST_NOTES ||
	    !g_strcmp0(report_note(report, info->key), info->value))
		return;

	ReportNote note = { g_strdup(info->key), g_strdup(info->value) };

	g_array_append_val(report->notes, note);
}

static void
take_mark(Pass *pass, const TraceRecord *record)
{
	if (record->mark.kind == TRACE_MARK_PAUSE) {
		clients_interrupt(pass);
	} else if (record->mark.kind == TRACE_MARK_RESUME) {
		pass->doubts.pauses++;
	} else if (pass->report->marks->len < MOST_MARKS) {
		double moment_s = pass->report->origin_ns
		                          ? seconds(record->time_ns - pass->report->origin_ns)
		                          : 0;

		g_array_append_val(pass->report->marks, moment_s);
	}
}

static void
take_caveat(Pass *pass, const TraceCaveat *caveat)
{
	pass->doubts.counts[caveat->kind] += caveat->count;
	pass->doubts.drops_counted |= caveat->kind == TRACE_CAVEAT_DROPPED;
	if (caveat->kind == TRACE_CAVEAT_TRACE_DAMAGED)
		clients_interrupt(pass);
}

/* Moments count from `origin_ns` from now on, those already in the report too. */
static void
set_origin(Pass *pass, int64_t origin_ns)
{
	Report *report = pass->report;
	Ledger *ledger = &pass->ledger;
	double shift_s = report->origin_ns ? seconds(report->origin_ns - origin_ns) : 0;

	for (unsigned i = 0; i < report->connections->len; i++) {
		g_array_index(report->connections, ReportConnection, i).begin_s += shift_s;
		g_array_index(report->connections, ReportConnection, i).end_s += shift_s;
	}
	for (unsigned i = 0; i < report->marks->len; i++)
		g_array_index(report->marks, double, i) += shift_s;
	report->origin_ns = origin_ns;
	ledger->from_ns = pass->from.kind ? origin_ns + pass->from.time_ns : 0;
	ledger->to_ns = pass->to.kind ? origin_ns + pass->to.time_ns : INT64_MAX;
	if (pass->observer.scope)
		*pass->observer.scope =
			(AnalysisScope){ origin_ns, ledger->from_ns, ledger->to_ns };
}

static void
take_open(Pass *pass, const TraceRecord *record)
{
	const Report *report = pass->report;
	/* Traffic already counted against a range, or written out, fixes the origin. */
	bool fixed = (pass->from.kind || pass->to.kind || pass->observer.scope) &&
	             report->connections->len;

	/* A connection is written once it proves to be X, which the first to open may do last. */
	if (!report->origin_ns || (record->time_ns < report->origin_ns && !fixed))
		set_origin(pass, record->time_ns);
	if (!pass->chosen ||
	    g_hash_table_contains(pass->chosen, GUINT_TO_POINTER(record->connection->id)))
		client_record(pass, record);
}

static void
take_record(void *data, const TraceRecord *record)
{
	Pass *pass = data;
	/* The observer sees a connection's last spans and waits before its end. */
	bool observe_first = record->kind != TRACE_OPEN && record->kind != TRACE_CLOSE;

	if (pass->observer.record && observe_first)
		pass->observer.record(pass->observer.data, record);

	if (G_UNLIKELY(record->kind == TRACE_OPEN))
		take_open(pass, record);
	else if (G_LIKELY(record->connection))
		client_record(pass, record);
	else if (record->kind == TRACE_STACK)
		glossary_define_stack(pass->report->glossary, &record->stack);
	else if (record->kind == TRACE_MARK)
		take_mark(pass, record);
	else if (record->kind == TRACE_CAVEAT)
		take_caveat(pass, &record->caveat);
	else if (record->kind == TRACE_INFO)
		take_note(pass->report, &record->info);

	if (pass->observer.record && !observe_first)
		pass->observer.record(pass->observer.data, record);
}

static Report *
run_pass(Input *input, const AnalysisOptions *options, const Survey *survey, GError **error)
{
	g_autoptr(Report) report = report_new();
	g_autofree Pass *pass = g_new0(Pass, 1);

	report->path = (ReportPath){ .rtt_s = NAN, .tcp_rtt_s = NAN, .rate_bps = NAN };
	pass->report = report;
	pass->observer = options->observer;
	pass->links = options->n_links ? options->links : reference_links;
	pass->n_links = options->n_links ?: G_N_ELEMENTS(reference_links);
	pass->cost_link = options->cost_link;
	pass->from = options->from;
	pass->to = options->to;
	pass->chosen = survey->chosen;
	if (pass->observer.scope)
		*pass->observer.scope = (AnalysisScope){ .to_ns = INT64_MAX };
	if (survey->origin_ns)
		set_origin(pass, survey->origin_ns);
	pass->replay = replay_new(pass->links, pass->n_links);
	pass->sites = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	milestones_init(&pass->milestones, &pass->ledger, pass->replay, pass->n_links);
	screen_init(&pass->screen);
	evidence_init(&pass->evidence);

	bool read = input_read(input, &report->names, take_record, pass, pass->observer.progress,
	                       pass->observer.data, error);

	clients_abandon(pass);
	summary_make(pass);

	evidence_clear(&pass->evidence);
	screen_clear(&pass->screen);
	milestones_clear(&pass->milestones);
	g_hash_table_unref(pass->sites);
	replay_free(pass->replay);
	ledger_clear(&pass->ledger);
	catalogue_clear(&pass->catalogue);
	return read ? g_steal_pointer(&report) : NULL;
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
