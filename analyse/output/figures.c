/* A report's top-level figures by name, for JSON, --compare and --budget. */
#include "analyse/output/figures.h"

#include <math.h>
#include <string.h>

#include "analyse/base/units.h"
#include "common/cli.h"
#include "common/quantity.h"

void
figures_list(const Report *report, NamedMeasure figures[FIGURES])
{
	const NamedMeasure all[FIGURES] = {
		{ "duration_s", measure_of(report->duration_s, report->traffic) },
		{ "requests", report->requests },
		{ "replies", report->replies },
		{ "events", report->events },
		{ "errors", report->errors },
		{ "round_trips", report->round_trips },
		{ "event_waits", report->event_waits },
		{ "total_network_delay_s", report->all.total_network_delay_s },
		{ "dropped_packets", measure_of(report->dropped_packets, CERTAINTY_EXACT) },
		{ "undecoded_bytes", measure_of(report->undecoded_bytes, CERTAINTY_EXACT) },
	};

	memcpy(figures, all, sizeof(all));
}

static void
add_figure(GArray *all, const char *name, const char *suffix, Measure value)
{
	Budget figure = { .most = value.value, .certainty = value.certainty };

	g_snprintf(figure.name, sizeof(figure.name), "%s%s", name, suffix);
	g_array_append_val(all, figure);
}

/* Budget, with each figure's value as its limit. */
static GArray *
budgetable(const Report *report)
{
	GArray *all = g_array_new(FALSE, FALSE, sizeof(Budget));
	const ReportDirection *directions = report->all.directions;
	NamedMeasure figures[FIGURES];
	Measure predicted_s = { 0, report->waits };

	figures_list(report, figures);
	for (int i = 0; i < FIGURES; i++)
		add_figure(all, figures[i].name, "", figures[i].measure);
	for (int i = 0; i < PARTS; i++)
		add_figure(all, part_names[i], "_s", measure_of(report->time_s[i], report->waits));
	for (int i = 0; i < MILESTONES; i++)
		add_figure(all, milestone_names[i], "_s",
		           measure_of(report->milestones_s[i], report->traffic));
	for (unsigned i = 0; i < report->predictions->len; i++) {
		Measure one = g_array_index(report->predictions, ReportPrediction, i).duration_s;

		predicted_s = measure_of(fmax(predicted_s.value, one.value),
		                         MIN(predicted_s.certainty, one.certainty));
	}
	add_figure(all, "predicted_s", "", predicted_s);
	add_figure(all, "findings", "", measure_of(report->findings->len, report->waits));
	add_figure(all, "bytes", "",
	           measure_of(directions[0].bytes + directions[1].bytes, report->traffic));
	return all;
}

static const Budget *
find(const GArray *figures, const char *name)
{
	g_autofree char *as_time = g_strconcat(name, "_s", NULL);

	for (const Budget *figure = (Budget *)figures->data;
	     figure < (Budget *)figures->data + figures->len; figure++)
		if (g_str_equal(figure->name, name) || g_str_equal(figure->name, as_time))
			return figure;
	return NULL;
}

static bool
parse_limit(const char *text, Budget *budget, GError **error)
{
	int64_t time_ns;
	uint64_t bytes;

	if (g_str_has_suffix(budget->name, "_s")) {
		if (!quantity_parse_time(text, "s", &time_ns, error))
			return false;
		budget->most = seconds(time_ns);
	} else if (g_str_has_suffix(budget->name, "bytes")) {
		if (!quantity_parse_size(text, &bytes, error))
			return false;
		budget->most = bytes;
	} else {
		return quantity_parse_number(text, &budget->most, error) &&
		       (!strchr(text, '.') || fail(error, "'%s' is not a whole number", text));
	}
	return true;
}

bool
budgets_parse(const char *text, GArray *budgets, GError **error)
{
	g_autoptr(Report) blank = report_new();
	g_autoptr(GArray) figures = budgetable(blank);
	g_autofree char *valid = g_utf8_make_valid(text, -1);
	g_auto(GStrv) settings = g_regex_split_simple(",\\s*(?=[[:alpha:]])", valid, 0, 0);

	if (!*settings)
		return fail(error, "write a budget as round_trips=150");
	for (char **setting = settings; *setting; setting++) {
		const char *equals = strchr(*setting, '=');

		if (!equals)
			return fail(error, "write the budget '%s' as round_trips=150", *setting);

		bool at_most = equals > *setting && equals[-1] == '<';
		g_autofree char *name = g_ascii_strdown(*setting, equals - at_most - *setting);
		const Budget *figure = find(figures, g_strdelimit(g_strstrip(name), "- ", '_'));

		if (!figure)
			return fail(error,
			            "there is no figure '%s' to budget; xcapanalyse(1) lists them",
			            name);
		g_array_append_vals(budgets, figure, 1);
		if (!parse_limit(equals + 1, &g_array_index(budgets, Budget, budgets->len - 1),
		                 error))
			return false;
	}
	return true;
}

bool
budgets_check(const GArray *budgets, const Report *report)
{
	g_autoptr(GArray) figures = budgetable(report);
	bool met = true;

	if (budgets->len && !(report->requests.value > 0 || report->round_trips.value > 0)) {
		cli_say("there are no requests to measure, so no budget is met");
		return false;
	}
	for (unsigned i = 0; i < budgets->len; i++) {
		const Budget *budget = &g_array_index(budgets, Budget, i);
		const Budget *found = find(figures, budget->name);
		bool exact = found->certainty == CERTAINTY_EXACT;

		if (!found->certainty)
			cli_say("%s is unknown in this trace, so its budget is not met",
			        budget->name);
		else if (found->most > budget->most)
			cli_say("over budget: %s is %s%.10g, and may be at most %.10g",
			        budget->name, exact ? "" : "at least ", found->most, budget->most);
		else if (!exact)
			cli_say("%s is at least %.10g, and part of the traffic is missing, so its "
			        "budget is not met",
			        budget->name, found->most);
		met &= exact && found->most <= budget->most;
	}
	return met;
}
