/* The first lines of the report: how long, and whose fault. */
#include <math.h>
#include <string.h>

#include "analyse/output/formats.h"
#include "analyse/thresholds.h"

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
	               : prediction->duration_s.value;
}

static void
print_times(Page *page, const char *subject, const Stretch *stretch, const Output *output)
{
	const Report *report = stretch->report;
	g_autoptr(GString) line = g_string_new(NULL);

	g_string_printf(line, "%s%s%s%s here", subject ?: "", subject ? ": " : "",
	                report->traffic == CERTAINTY_EXACT ? "" : "at least ",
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
		[PART_EVENT_WAIT] = "waiting for events or other clients",
		[PART_CLIENT] = "the client itself",
	};
	Part largest = 0;

	for (Part part = 0; part < PARTS; part++)
		largest = stretch->time_s[part] > stretch->time_s[largest] ? part : largest;

	double share = percent(stretch->time_s[largest], stretch->duration_s);
	const Report *report = stretch->report;
	bool blameless = largest == PART_CLIENT && share >= BLAMELESS_PERCENT &&
	                 report->waits == CERTAINTY_EXACT && !report->hang.length_s;

	g_string_append_printf(line, "Here, %s is %.0f%% of the %s%s.", verdicts[largest], share,
	                       stretch->start_up ? "start-up" : "time",
	                       blameless ? ": that is not X's fault" : "");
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
	double time_s = predicted_s(stretch, there);
	double latency_s = stretch->start_up ? there->start_up_latency_s : there->latency_s;
	double transfer_s = stretch->start_up ? there->start_up_transfer_s : there->transfer_s;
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
	bool exact = report->waits == CERTAINTY_EXACT;
	double round_trips = report->round_trips.value, event_waits = report->event_waits.value;
	g_autoptr(GString) line = g_string_new(exact ? "" : "At least ");
	g_autoptr(GString) verdict = g_string_new(NULL);

	g_string_append_printf(line, "%s round trip%s", COUNT(round_trips),
	                       round_trips == 1 ? "" : "s");
	if (event_waits > 0)
		g_string_append_printf(line, " and %s event wait%s", COUNT(event_waits),
		                       event_waits == 1 ? "" : "s");
	if (report->waits_in_series.value < (1 - NOTABLE_SHARE) * round_trips)
		g_string_append_printf(line, ", %s of them in series",
		                       COUNT(report->waits_in_series.value));

	double there_s = append_verdict_there(verdict, stretch, output);

	if (stretch->duration_s > 0 && !(there_s >= DWARFED * stretch->duration_s))
		append_verdict_here(g_string_append(verdict, verdict->len ? "\n" : ""), stretch);
	page_paragraph(page, INK_PLAIN, "%s.%c%s", line->str,
	               line->len + strcspn(verdict->str, "\n") <= LINE_WIDTH ? ' ' : '\n',
	               verdict->str);
}

/* What lies outside the duration, which runs from the first connection to the last message. */
static void
print_beyond_duration(Page *page, const Report *report)
{
	const ReportHang *hang = &report->hang;

	if (report->before_s >= MAX(seconds(WORK_PAUSE_NS), NOTABLE_SHARE * report->duration_s))
		page_paragraph(page, INK_PLAIN,
		               "Before that, %s passed before the program connected to X.",
		               TIME(report->before_s));
	if (hang->length_s > 0)
		page_paragraph(page, INK_WARNING,
		               "It hung for %s after %s, until it was ended: %s never answered.",
		               TIME(hang->length_s),
		               hang->request ? hang->request->text : "connecting",
		               hang->for_peer ? report_peer_of(hang->request) : "the server");
}

/* What ssh's window costs, and what its compression would save. */
static void
print_ssh(Page *page, const Stretch *stretch)
{
	const Report *report = stretch->report;
	const char *via = report_note(report, TRACE_INFO_VIA);
	double raw_s = predicted_s(stretch, &report->transports[LINK_VIA_RAW]);
	double ssh_s = predicted_s(stretch, &report->transports[LINK_VIA_SSH]);
	double compressed_s = predicted_s(stretch, &report->transports[LINK_VIA_SSH_COMPRESSED]);
	double notable_s = NOTABLE_SHARE / 2 * ssh_s;
	g_autofree char *link = link_to_string(&report->transports[LINK_VIA_RAW].link);
	g_autoptr(GString) line = g_string_new(NULL);

	if (report->cost_link_is_own) {
		double transfer_s = stretch->time_s[PART_TRANSFER];

		if (!report->path.tunnel || !g_strcmp0(via, "ssh-compressed"))
			return;
		if (transfer_s < NOTABLE_SHARE * stretch->duration_s)
			page_paragraph(page, INK_PLAIN, "Compression (ssh -C) would not help.");
		else
			page_paragraph(page, INK_PLAIN,
			               "Compression (ssh -C), if it is not on, can save at most "
			               "the %s in transfer.",
			               TIME(transfer_s));
		return;
	}
	if (!(ssh_s > 0))
		return;
	g_string_printf(line, "Through ssh at %s: %s", link, TIME(ssh_s));
	if (ssh_s - raw_s >= notable_s)
		g_string_append_printf(line, ", of which its window costs %s", TIME(ssh_s - raw_s));
	if (ssh_s - compressed_s >= notable_s)
		g_string_append_printf(line, "; ssh -C would save %s", TIME(ssh_s - compressed_s));
	else if (!isnan(compressed_s))
		g_string_append(line, "; ssh -C would not help");
	page_paragraph(page, INK_PLAIN, "%s.", line->str);
}

void
text_headline(Page *page, const Report *report, const Output *output)
{
	Stretch all = whole(report), telling = telling_stretch(report);

	print_times(page, report->program, &all, output);
	if (telling.start_up)
		print_times(page, "Its start-up", &telling, output);
	if (!report->waits)
		page_paragraph(
			page, INK_PLAIN,
			"The round trips are unknown: no answer could be paired with its request.");
	else
		print_verdict(page, &telling, output);
	print_ssh(page, &telling);
	print_beyond_duration(page, report);
	if (telling.start_up)
		page_paragraph(page, INK_FAINT,
		               "What follows is for the whole trace; --to settled gives the "
		               "start-up alone.");
}
