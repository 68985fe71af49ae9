/* Upper limits on a report's figures, for --budget. */
#include "analyse/output/budgets.h"

#include "analyse/drawing/describe.h"
#include "analyse/output/figures.h"
#include "common/cli.h"
#include "common/units.h"
#include "protocol/x11/schema/schema.h"

typedef struct {
	char name[32];
	Measure measure;
} BudgetFigure;

static void
add_figure(GArray *all, const char *name, const char *suffix, Measure measure)
{
	BudgetFigure figure = { .measure = measure };

	g_snprintf(figure.name, sizeof(figure.name), "%s%s", name, suffix);
	g_array_append_val(all, figure);
}

/* Each is the most of any action. A press that drew nothing has no time, and where the program
 * hung, it may be the slowest. */
static void
add_action_figures(GArray *all, const Report *report, Certainty certainty)
{
	double wait_s = NAN, predicted_s = NAN, round_trips = NAN, bytes = NAN;
	Certainty times =
		report->hang.length_s > 0 ? MIN(certainty, CERTAINTY_AT_LEAST) : certainty;
	Certainty predictions = times;

	for (unsigned i = 0; i < report->actions->len; i++) {
		const ReportAction *action = &g_array_index(report->actions, ReportAction, i);
		double recorded_s = action_wait_s(action, &action->recorded);

		wait_s = fmax(wait_s, recorded_s);
		round_trips = fmax(round_trips, action->round_trips);
		bytes = fmax(bytes, action->bytes);
		for (unsigned link = 0; !isnan(recorded_s) && link < report->predictions->len;
		     link++) {
			double there_s = action_wait_s(action, &action->predictions[link]);

			predicted_s = fmax(predicted_s, there_s);
			predictions = isnan(there_s) ? CERTAINTY_UNKNOWN : predictions;
		}
	}
	add_figure(all, "action_s", "", measure_of(wait_s, times));
	add_figure(all, "action_predicted_s", "", measure_of(predicted_s, predictions));
	add_figure(all, "action_round_trips", "", measure_of(round_trips, certainty));
	add_figure(all, "action_bytes", "", measure_of(bytes, certainty));
}

/* With several programs, only the totals are the whole trace's. */
static void
add_report_figures(GArray *all, const Report *report)
{
	const Report *totals = report_totals(report);
	const ReportDirection *directions = totals->all.directions;
	Certainty waits = report->programs ? CERTAINTY_UNKNOWN : report->waits;
	Certainty traffic = report->programs ? CERTAINTY_UNKNOWN : report->traffic;
	Measure predicted_s = measure_of(0, waits);
	NamedMeasure figures[FIGURES];

	figures_list(totals, figures);
	for (int i = 0; i < FIGURES; i++)
		add_figure(all, figures[i].name, "", figures[i].measure);
	add_figure(all, "bytes", "",
	           measure_of(directions[0].bytes + directions[1].bytes, totals->traffic));
	for (int i = 0; i < PARTS; i++)
		add_figure(all, part_names[i], "_s", measure_of(totals->time_s[i], totals->waits));
	for (int i = 0; i < MILESTONES; i++)
		add_figure(all, milestone_names[i], "_s",
		           measure_of(report->milestones_s[i], traffic));
	for (unsigned i = 0; i < report->predictions->len; i++) {
		Measure one = g_array_index(report->predictions, ReportPrediction, i).duration_s;

		predicted_s = measure_of(fmax(predicted_s.value, one.value),
		                         MIN(predicted_s.certainty, one.certainty));
	}
	add_figure(all, "predicted_s", "", predicted_s);
	add_figure(all, "findings", "", measure_of(report->findings->len, waits));
	add_action_figures(all, report, waits);
}

/* Requests that the trace could not name may be this one, if it is an extension's. */
static void
add_request_figures(GArray *all, const Report *report, const char *request)
{
	ReportTraffic found = { 0 };
	Certainty named = CERTAINTY_EXACT;

	for (unsigned i = 0; i < report->by_request->len; i++) {
		const ReportTraffic *row = &g_array_index(report->by_request, ReportTraffic, i);

		if (g_str_equal(row->name->text, request))
			found = *row;
		else if (row->name->kind == TRACE_NAME_OPAQUE && strchr(request, ':'))
			named = CERTAINTY_AT_LEAST;
	}

	Certainty traffic = MIN(report->traffic, named), waits = MIN(report->waits, named);

	add_figure(all, "requests", "", measure_of(found.count, traffic));
	add_figure(all, "count", "", measure_of(found.count, traffic));
	add_figure(all, "replies", "", measure_of(found.replies, traffic));
	add_figure(all, "bytes", "", measure_of(found.bytes + found.reply_bytes, traffic));
	add_figure(all, "round_trips", "", measure_of(found.round_trips.value, waits));
	add_figure(all, "wait_s", "", measure_of(found.wait_s.value, waits));
}

/* The "_s" of a time's name may be left out. The result has no name if there is no such figure. */
static BudgetFigure
find_figure(const Report *report, const char *request, const char *name)
{
	g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(BudgetFigure));
	g_autofree char *as_time = g_strconcat(name, "_s", NULL);

	if (request)
		add_request_figures(all, report_totals(report), request);
	else
		add_report_figures(all, report);
	for (unsigned i = 0; i < all->len; i++) {
		BudgetFigure figure = g_array_index(all, BudgetFigure, i);

		if (g_str_equal(figure.name, name) || g_str_equal(figure.name, as_time))
			return figure;
	}
	return (BudgetFigure){ 0 };
}

/* A request that is misspelt would never be found, and so always within its budget. */
static const char *
find_request(const char *name)
{
	for (unsigned i = 0; i <= x11_n_extensions; i++) {
		const X11Table *requests = i ? &x11_extensions[i - 1].requests : &x11_core.requests;

		for (unsigned number = 0; number < requests->count; number++) {
			const X11Type *type = x11_table_get(requests, number);

			if (type && g_ascii_strcasecmp(type->name, name) == 0)
				return type->name;
		}
	}
	return NULL;
}

static bool
parse_amount(const char *text, Budget *budget, GError **error)
{
	int64_t time_ns;
	uint64_t bytes;

	if (budget->kind == BUDGET_BASELINE_PERCENT)
		return quantity_parse_number(text, &budget->amount, error);
	if (g_str_has_suffix(budget->name, "_s")) {
		if (!quantity_parse_time(text, "s", &time_ns, error))
			return false;
		budget->amount = seconds(time_ns);
	} else if (g_str_has_suffix(budget->name, "bytes")) {
		if (!quantity_parse_size(text, &bytes, error))
			return false;
		budget->amount = bytes;
	} else {
		return quantity_parse_number(text, &budget->amount, error) &&
		       (!strchr(text, '.') || fail(error, "'%s' is not a whole number", text));
	}
	return true;
}

/* "150"; or, against a baseline, "+10%", "+5", "baseline+10%" or "baseline". */
static bool
parse_limit(char *text, Budget *budget, GError **error)
{
	bool named = g_ascii_strncasecmp(g_strstrip(text), "baseline", strlen("baseline")) == 0;

	text = g_strchug(text + (named ? strlen("baseline") : 0));

	bool percent = g_str_has_suffix(text, "%"), added = *text == '+';

	if (!added && (percent || (named && *text)))
		return fail(error, "write a limit against the baseline as %s=+10%%", budget->name);
	if (added || named)
		budget->kind = percent ? BUDGET_BASELINE_PERCENT : BUDGET_BASELINE_PLUS;
	text[strlen(text) - percent] = '\0';
	return (named && !*text) || parse_amount(text + added, budget, error);
}

static bool
parse_budget(char *setting, Budget *budget, GError **error)
{
	g_autoptr(Report) blank = report_new();
	char *limit = strchr(setting, '=');

	if (!limit)
		return fail(error, "write the budget '%s' as round_trips=150", setting);
	*limit++ = '\0';

	char *dot = strrchr(g_strdelimit(setting, "<", ' '), '.');
	g_autofree char *name = g_strstrip(g_ascii_strdown(dot ? dot + 1 : setting, -1));

	if (dot) {
		*dot = '\0';
		budget->request = find_request(g_strstrip(setting));
		if (!budget->request)
			return fail(error,
			            "there is no request '%s'; name it as reports do, such as "
			            "AllocColor or RENDER:AddGlyphs",
			            setting);
	} else if (find_request(name)) {
		return fail(error, "name a figure of the request, as in %s.round_trips=%s",
		            find_request(name), limit);
	}

	BudgetFigure figure = find_figure(blank, budget->request, g_strdelimit(name, "- ", '_'));

	if (!*figure.name)
		return fail(error, "there is no figure '%s' to budget; xcapanalyse(1) lists them",
		            name);
	g_strlcpy(budget->name, figure.name, sizeof(budget->name));
	return parse_limit(limit, budget, error);
}

bool
budgets_parse(const char *text, GArray *budgets, GError **error)
{
	g_autofree char *valid = g_utf8_make_valid(text, -1);
	g_auto(GStrv) settings = g_regex_split_simple(",\\s*(?=[[:alpha:]])", valid, 0, 0);

	if (!*settings)
		return fail(error, "write a budget as round_trips=150");
	for (char **setting = settings; *setting; setting++) {
		Budget budget = { 0 };

		if (!parse_budget(*setting, &budget, error))
			return false;
		g_array_append_val(budgets, budget);
	}
	return true;
}

bool
budgets_need_baseline(const GArray *budgets)
{
	for (unsigned i = 0; i < budgets->len; i++)
		if (g_array_index(budgets, Budget, i).kind != BUDGET_ABSOLUTE)
			return true;
	return false;
}

static bool
has_requests(const Report *report)
{
	report = report_totals(report);
	return report->requests.value > 0 || report->round_trips.value > 0;
}

static const char *
why_unknown(const Report *report, const Budget *budget)
{
	if (report->programs)
		return ", which has several programs (choose one with --connection)";
	if (g_str_has_prefix(budget->name, "action") && report->waits)
		return ", where no click or key drew anything";
	return "";
}

static bool
check_budget(const Budget *budget, const Report *report, const Report *baseline)
{
	g_autofree char *name =
		g_strconcat(budget->request ?: "", budget->request ? "." : "", budget->name, NULL);
	g_autofree char *source = NULL;
	Measure found = find_figure(report, budget->request, budget->name).measure;
	bool exact = found.certainty == CERTAINTY_EXACT;
	double most = budget->amount;

	if (budget->kind != BUDGET_ABSOLUTE) {
		Measure base = find_figure(baseline, budget->request, budget->name).measure;

		if (base.certainty != CERTAINTY_EXACT || !has_requests(baseline)) {
			cli_say("%s is not known exactly in the baseline%s, so its budget is not "
			        "met",
			        name, why_unknown(baseline, budget));
			return false;
		}
		most = budget->kind == BUDGET_BASELINE_PLUS ? base.value + most
		                                            : base.value + base.value * most / 100;
		source = g_strdup_printf(", as the baseline has %.10g", base.value);
	}
	if (!found.certainty)
		cli_say("%s is unknown in this trace%s, so its budget is not met", name,
		        why_unknown(report, budget));
	else if (found.value > most)
		cli_say("over budget: %s is %s%.10g, and may be at most %.10g%s", name,
		        exact ? "" : "at least ", found.value, most, source ?: "");
	else if (!exact)
		cli_say("%s is at least %.10g, and part of the traffic is missing, so its budget "
		        "is "
		        "not met",
		        name, found.value);
	return exact && found.value <= most;
}

bool
budgets_check(const GArray *budgets, const Report *report, const Report *baseline)
{
	bool met = true;

	if (budgets->len && !has_requests(report)) {
		cli_say("there are no requests to measure, so no budget is met");
		return false;
	}
	for (unsigned i = 0; i < budgets->len; i++)
		met &= check_budget(&g_array_index(budgets, Budget, i), report, baseline);
	return met;
}
