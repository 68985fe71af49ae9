/* The first lines of the report: how long, and whose fault. */
#include <math.h>
#include <string.h>

#include "analyse/output/formats.h"

enum {
	LINE_WIDTH = 78,
	/* Where another link takes this many times as long, the time here is beside the point. */
	DWARFED = 10,
	BLAMELESS_PERCENT = 80,
};

/* What the verdict is about: the start-up where the trace runs on well past it, since a program
 * left idle would otherwise seem to have no fault; or else the whole. */
typedef struct {
	const Report *report;
	bool start_up;
	double duration_s;
	const double *time_s;
} Stretch;

static Stretch
whole(const Report *report)
{
	return (Stretch){ report, false, report->duration_s, report->time_s };
}

static Stretch
telling_stretch(const Report *report)
{
	double start_up_s = report->milestones_s[MILESTONE_SETTLED] - report->begin_s;

	if (isnan(report->start_up_time_s[PART_CLIENT]) || start_up_s > 0.8 * report->duration_s)
		return whole(report);
	return (Stretch){ report, true, start_up_s, report->start_up_time_s };
}

static double
predicted_s(const Stretch *stretch, const ReportPrediction *prediction)
{
	return stretch->start_up
	               ? prediction->milestones_s[MILESTONE_SETTLED] - stretch->report->begin_s
	               : prediction->duration_s;
}

static void
print_times(Page *page, const char *subject, const Stretch *stretch, const Output *output)
{
	const Report *report = stretch->report;
	g_autoptr(GString) line = g_string_new(NULL);

	g_string_printf(line, "%s%s%s here", subject ?: "", subject ? ": " : "",
	                TIME(stretch->duration_s));
	for (unsigned i = 0; i < headline_links(report, output); i++) {
		double time_s = predicted_s(stretch, prediction_at(report, i));
		g_autofree char *link = link_to_string(&prediction_at(report, i)->link);
		g_autofree char *part = g_strdup_printf("%s at %s", TIME(time_s), link);
		bool fits =
			strlen(strrchr(line->str, '\n') ?: line->str) + strlen(part) <= LINE_WIDTH;

		if (!isnan(time_s))
			g_string_append_printf(line, ";%s%s", fits ? " " : "\n  ", part);
	}
	page_paragraph(page, INK_STRONG, "%s", line->str);
}

static void
append_verdict_here(GString *line, const Stretch *stretch)
{
	static const char *const verdicts[PARTS] = {
		[PART_TRANSFER] = "transfer",
		[PART_LATENCY] = "latency",
		[PART_SERVER] = "the X server's own work",
		[PART_EVENT_WAIT] = "waiting for events",
		[PART_CLIENT] = "the client itself",
	};
	Part largest = 0;

	for (Part part = 0; part < PARTS; part++)
		largest = stretch->time_s[part] > stretch->time_s[largest] ? part : largest;

	double share = percent(stretch->time_s[largest], stretch->duration_s);

	g_string_append_printf(line, "Here, %s is %.0f%% of the %s%s.", verdicts[largest], share,
	                       stretch->start_up ? "start-up" : "time",
	                       largest == PART_CLIENT && share >= BLAMELESS_PERCENT
	                               ? ": that is not X's fault"
	                               : "");
}

/* Returns the time on the link that the findings are costed on; NAN if that is the trace's own. */
static double
append_verdict_there(GString *line, const Stretch *stretch, const Output *output)
{
	const Report *report = stretch->report;
	const ReportPrediction *there = report_costed(report);

	if (!there || !(predicted_s(stretch, there) > 0))
		return NAN;

	g_autofree char *link = link_to_string(&there->link);
	double time_s = predicted_s(stretch, there), latency_s = there->latency_s;

	if (stretch->start_up)
		latency_s *= percent(report->milestone_round_trips[MILESTONE_SETTLED],
		                     report->round_trips) /
		             100;

	double transfer_s =
		time_s - latency_s - stretch->time_s[PART_CLIENT] - stretch->time_s[PART_SERVER];
	const char *which = report->predictions->len > 1 ? "the slowest link" : "that link";

	g_string_append_printf(line, "On %s, %s is %.0f%% of the %s.", output->paper ? link : which,
	                       transfer_s > latency_s ? "transfer" : "latency",
	                       MIN(percent(MAX(transfer_s, latency_s), time_s), 100),
	                       stretch->start_up ? "start-up" : "time");
	return time_s;
}

static void
print_verdict(Page *page, const Stretch *stretch, const Output *output)
{
	const Report *report = stretch->report;
	g_autoptr(GString) line = g_string_new(report->waits_missing ? "At least " : "");
	g_autoptr(GString) verdict = g_string_new(NULL);

	g_string_append_printf(line, "%s round trip%s", COUNT(report->round_trips),
	                       report->round_trips == 1 ? "" : "s");
	if (report->event_waits)
		g_string_append_printf(line, " and %s event wait%s", COUNT(report->event_waits),
		                       report->event_waits == 1 ? "" : "s");

	double there_s = append_verdict_there(verdict, stretch, output);

	if (!report->waits_missing && stretch->duration_s > 0 &&
	    !(there_s >= DWARFED * stretch->duration_s))
		append_verdict_here(g_string_append(verdict, verdict->len ? "\n" : ""), stretch);
	page_paragraph(page, INK_PLAIN, "%s.%c%s", line->str,
	               line->len + strcspn(verdict->str, "\n") <= LINE_WIDTH ? ' ' : '\n',
	               verdict->str);
}

void
text_headline(Page *page, const Report *report, const Output *output)
{
	Stretch all = whole(report), telling = telling_stretch(report);

	print_times(page, report->program, &all, output);
	if (telling.start_up)
		print_times(page, "Its start-up", &telling, output);
	if (report->waits_unknown)
		page_paragraph(
			page, INK_PLAIN,
			"The round trips are unknown: no answer could be paired with its request.");
	else
		print_verdict(page, &telling, output);
	if (telling.start_up)
		page_paragraph(page, INK_FAINT,
		               "What follows is for the whole trace; --to settled gives the "
		               "start-up alone.");
}
