/* The ranking of `advise`, as text and as JSON. */
#include <math.h>

#include "common/emitter.h"
#include "common/quantity.h"
#include "common/text.h"
#include "lab/advise.h"

#define INDENT "      "

static void
append_row(GString *out, const TriedRemedy *remedy, bool driven)
{
	bool measured = !isnan(remedy->measured.start_s);
	TrialTimes times = measured ? remedy->measured : remedy->predicted;

	g_string_append_printf(out, "%8s%c", quantity_time(times.start_s).text,
	                       measured ? ' ' : '*');
	if (driven)
		g_string_append_printf(out, "%9s%c", quantity_time(times.action_s).text,
		                       measured ? ' ' : '*');
	g_string_append_printf(out, " %s\n", remedy->name);
}

static void
append_field(GString *out, const char *label, const char *value)
{
	g_autofree char *safe = value ? text_printable(value, -1) : NULL;

	if (value)
		g_string_append_printf(out, INDENT "    %-15s %s\n", label, safe);
}

static void
append_packages(GString *out, const TriedRemedy *remedy)
{
	append_field(out, "Host needs", remedy->host_packages);
	append_field(out, "Desk needs", remedy->desk_packages);
}

static void
append_remedy(GString *out, const TriedRemedy *remedy, bool driven)
{
	static const char *const problems[] = {
		[VERDICT_UNFINISHED] = "Too slow",
		[VERDICT_BROKEN] = "Does not work",
		[VERDICT_UNTRIED] = "Not tried",
	};

	if (remedy->verdict >= VERDICT_UNFINISHED) {
		g_string_append_printf(out, "%8s%*s %s\n", "-", driven ? 11 : 1, "", remedy->name);
		append_field(out, problems[remedy->verdict], remedy->problem);
		if (remedy->verdict == VERDICT_UNTRIED)
			append_packages(out, remedy);
		return;
	}
	append_row(out, remedy, driven);
	if (remedy->verdict == VERDICT_UNCHANGED)
		append_field(out, "Across the link", remedy->problem);
	if (remedy->verdict != VERDICT_FASTER)
		return;
	append_packages(out, remedy);
	append_field(out, "You lose", remedy->loses);
	append_field(out, "Desk, once", remedy->desk_command);
	append_field(out, "Run", remedy->command);
}

char *
advice_to_text(const GPtrArray *remedies, const Experiment *experiment)
{
	g_autofree char *link = link_to_string(&experiment->link);
	GString *out = g_string_new(NULL);
	bool any_predicted = false;
	const TriedRemedy *best = remedies->pdata[0];

	g_string_printf(out, "%s at %s.\n\n%8s %s REMEDY\n",
	                best->verdict == VERDICT_FASTER
	                        ? "These are faster than plain ssh -X"
	                        : "Nothing tried is faster than plain ssh -X",
	                link, "START", experiment->driver ? "  A PRESS " : "");
	for (guint i = 0; i < remedies->len; i++) {
		const TriedRemedy *remedy = remedies->pdata[i];

		append_remedy(out, remedy, experiment->driver);
		any_predicted |=
			remedy->verdict < VERDICT_UNFINISHED && isnan(remedy->measured.start_s);
		if (remedy->verdict == VERDICT_UNCHANGED && i + 1 < remedies->len)
			g_string_append(out, "\nNot recommended:\n");
	}
	g_string_append(out, best->verdict == VERDICT_FASTER || any_predicted ? "\n" : "");
	if (best->verdict == VERDICT_FASTER)
		g_string_append(
			out, "Paste the line after \"Run\" into your ssh session on the host.\n");
	if (any_predicted)
		g_string_append(out, "* Predicted, and not measured.\n");
	return g_string_free(out, FALSE);
}

static double
to_milliseconds(double time_s)
{
	return round(time_s * 1e3) / 1e3;
}

static void
emit_any_text(Emitter *json, const char *key, const char *text)
{
	g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;

	emit_text(json, key, valid);
}

char *
advice_to_json(const GPtrArray *remedies, const Experiment *experiment)
{
	g_autofree char *link = link_to_string(&experiment->link);
	Emitter json = emitter_new(g_string_new(NULL), 3);

	emit_open(&json, NULL, '{');
	emit_text(&json, "link", link);
	emit_open(&json, "remedies", '[');
	for (guint i = 0; i < remedies->len; i++) {
		const TriedRemedy *remedy = remedies->pdata[i];

		emit_open(&json, NULL, '{');
		emit_text(&json, "name", remedy->name);
		emit_any_text(&json, "command", remedy->command);
		emit_any_text(&json, "desk_command", remedy->desk_command);
		if (remedy->verdict == VERDICT_UNTRIED || remedy->verdict == VERDICT_UNFINISHED)
			emit_text(&json, "works", NULL);
		else
			emit_flag(&json, "works", remedy->verdict != VERDICT_BROKEN);
		emit_flag(&json, "recommended", remedy->verdict == VERDICT_FASTER);
		emit_any_text(&json, "problem", remedy->problem);
		emit_number(&json, "screen_s", to_milliseconds(remedy->measured.start_s));
		emit_number(&json, "predicted_s", to_milliseconds(remedy->predicted.start_s));
		emit_number(&json, "action_s", to_milliseconds(remedy->measured.action_s));
		emit_number(&json, "predicted_action_s",
		            to_milliseconds(remedy->predicted.action_s));
		emit_text(&json, "host_packages", remedy->host_packages);
		emit_text(&json, "desk_packages", remedy->desk_packages);
		emit_text(&json, "loses", remedy->loses);
		emit_close(&json, '}');
	}
	emit_close(&json, ']');
	emit_close(&json, '}');
	return g_string_free(json.out, FALSE);
}
