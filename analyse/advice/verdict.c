/* The sentences that open a report: how long it took, and why. */
#include "analyse/advice/verdict.h"

#include "analyse/thresholds.h"

#define TIME(value) quantity_time(value).text
#define NEARLY_ALL (1 - 2 * NOTABLE_SHARE) /* of a recording's time */

enum {
	/* Where another link takes this many times as long, the recorded time is beside the point.
	 */
	DWARFED = 10,
};

/* What the verdict is about: the start-up where the trace runs on well past it, since a program
 * left idle would otherwise seem to have no fault; or else the whole. */
typedef struct {
	Report *report;
	bool start_up;
	bool pauses; /* the user's, between clicks and keys, so that no share of it means much */
	double duration_s;
	const double *time_s;
} Stretch;

static bool
has_pauses(const Report *report)
{
	double busy_s = 0;

	for (unsigned i = 0; i < report->actions->len; i++) {
		const ReportAction *action = &g_array_index(report->actions, ReportAction, i);

		busy_s += seconds(action->end_ns - action->press_ns);
	}
	return report->actions->len && busy_s < NEARLY_ALL * report->duration_s;
}

static Stretch
choose_stretch(Report *report)
{
	double start_up_s = report->milestones_s[MILESTONE_SETTLED] - report->begin_s;

	if (isnan(report->start_up_time_s[PART_CLIENT]) ||
	    start_up_s > NEARLY_ALL * report->duration_s)
		return (Stretch){ report, false, has_pauses(report), report->duration_s,
			          report->time_s };
	return (Stretch){ report, true, false, start_up_s, report->start_up_time_s };
}

static double
predicted_s(const Stretch *stretch, const ReportPrediction *prediction)
{
	return stretch->start_up
	               ? prediction->milestones_s[MILESTONE_SETTLED] - stretch->report->begin_s
	               : prediction->duration_s.value;
}

static void
add_sentence(Report *report, GString *text)
{
	g_ptr_array_add(report->verdict, g_string_free(text, FALSE));
}

/* As the number that `time` begins with is spoken. */
static const char *
article_for(const char *time)
{
	bool vowel = time[0] == '8' || (time[0] == '1' && (time[1] == '1' || time[1] == '8') &&
	                                !g_ascii_isdigit(time[2]));

	return vowel ? "an" : "a";
}

char *
report_link_words(const Link *link)
{
	static const char *const vias[LINK_VIAS] = { "", " through ssh", " through ssh -C" };
	g_autofree char *rate =
		link->rate_bps > 0
			? g_strdup_printf(link->rate_bps < 1e6 ? " and %g kbit/s"
	                                                       : " and %g Mbit/s",
	                                  link->rate_bps / (link->rate_bps < 1e6 ? 1e3 : 1e6))
			: NULL;
	g_autofree char *ping = g_strdup_printf("%g ms", link->rtt_ns / 1e6);

	return g_strdup_printf("%s %s ping%s%s", article_for(ping), ping, rate ?: "",
	                       vias[link->via]);
}

static void
say_times(const Stretch *stretch)
{
	Report *report = stretch->report;
	const ReportPrediction *costed = report_costed(report);
	const char *least = report->traffic == CERTAINTY_EXACT ? "" : "at least ";
	GString *text = g_string_new(NULL);
	unsigned said = 0;

	g_string_printf(text, "%s %s %s%s as recorded", report->program ?: "The program",
	                stretch->start_up ? "started in" : "took", least,
	                TIME(stretch->duration_s));
	if (report->cost_link_is_own)
		g_string_append_printf(text, ", over a network with %s %s ping",
		                       article_for(TIME(report->path.rtt_s)),
		                       TIME(report->path.rtt_s));
	g_string_append_c(text, '.');
	for (unsigned i = 0; i < report->predictions->len; i++) {
		const ReportPrediction *prediction =
			&g_array_index(report->predictions, ReportPrediction, i);
		g_autofree char *link = report_link_words(&prediction->link);
		double time_s = predicted_s(stretch, prediction);

		if (isnan(time_s) ||
		    (report->predictions->len > VERDICT_LINKS && prediction != costed))
			continue;
		if (said++)
			g_string_append_printf(text, "; with %s, %s%s", link, least, TIME(time_s));
		else
			g_string_append_printf(text, " With %s it would take %s%s", link, least,
			                       TIME(time_s));
	}
	g_string_append(text, said ? "." : "");
	if (stretch->pauses)
		g_string_append(text, " That includes the pauses around clicks and keys.");
	add_sentence(report, text);
}

static void
append_counts(GString *text, const Stretch *stretch)
{
	const Report *report = stretch->report;
	double round_trips = stretch->start_up ? report->milestone_round_trips[MILESTONE_SETTLED]
	                                       : report->round_trips.value;

	g_string_append_printf(text,
	                       "It waits for an answer from the display %s%s time%s (round trips)",
	                       report->waits == CERTAINTY_EXACT ? "" : "at least ",
	                       quantity_count(round_trips).text, round_trips == 1 ? "" : "s");
	if (!stretch->start_up && report->waits_in_series.value < (1 - NOTABLE_SHARE) * round_trips)
		g_string_append_printf(text, ", %s of them one after another",
		                       quantity_count(report->waits_in_series.value).text);
	g_string_append_c(text, '.');
}

static void
append_share(GString *text, const Stretch *stretch, Part part, double part_s, double whole_s)
{
	static const char *const parts[PARTS] = {
		[PART_TRANSFER] = "sending data",
		[PART_LATENCY] = "those waits",
		[PART_SERVER] = "the X server's own work",
		[PART_EVENT_WAIT] = "waiting for events or for other programs",
		[PART_CLIENT] = "the program's own work or idle time",
	};

	if (stretch->pauses)
		g_string_append(text, TIME(part_s));
	else
		g_string_append_printf(text, "%.0f%% of the time",
		                       MIN(100 * part_s / whole_s, 100));
	g_string_append_printf(text, " goes on %s.", parts[part]);
}

static void
say_why(const Stretch *stretch)
{
	Report *report = stretch->report;
	const ReportPrediction *there = report_costed(report);
	double there_s = there ? predicted_s(stretch, there) : NAN;
	GString *text = g_string_new(NULL);
	Part largest = 0;

	append_counts(text, stretch);
	if (there && there_s > 0 && there->latency_s + there->transfer_s > 0) {
		double latency_s = stretch->start_up ? there->start_up_latency_s : there->latency_s;
		double transfer_s =
			stretch->start_up ? there->start_up_transfer_s : there->transfer_s;

		g_string_append_printf(text, " At %g ms, ", there->link.rtt_ns / 1e6);
		append_share(text, stretch, transfer_s > latency_s ? PART_TRANSFER : PART_LATENCY,
		             MAX(transfer_s, latency_s), there_s);
	}
	for (Part part = 0; part < PARTS; part++)
		if (stretch->time_s[part] > stretch->time_s[largest] &&
		    !(stretch->pauses && part == PART_CLIENT))
			largest = part;
	if (stretch->time_s[largest] > 0 &&
	    (stretch->pauses ? !there : !(there_s >= DWARFED * stretch->duration_s)))
		append_share(g_string_append(text, " As recorded, "), stretch, largest,
		             stretch->time_s[largest], stretch->duration_s);
	add_sentence(report, text);
}

static void
append_predicted_ssh(GString *text, const Stretch *stretch)
{
	const ReportPrediction *vias = stretch->report->transports;
	const ReportPrediction *costed = report_costed(stretch->report);
	double ssh_s = predicted_s(stretch, &vias[LINK_VIA_SSH]);
	double window_s = ssh_s - predicted_s(stretch, &vias[LINK_VIA_RAW]);
	double saved_s = ssh_s - predicted_s(stretch, &vias[LINK_VIA_SSH_COMPRESSED]);
	double notable_s = NOTABLE_SHARE / 2 * ssh_s;
	bool time_is_said = costed && costed->link.via == LINK_VIA_SSH;

	if (!(ssh_s > 0))
		return;
	if (!time_is_said)
		g_string_printf(text, "Through ssh at %g ms it would take %s",
		                vias[LINK_VIA_SSH].link.rtt_ns / 1e6, TIME(ssh_s));
	if (window_s >= notable_s)
		g_string_append_printf(text, "%s ssh's own flow control costs %s",
		                       time_is_said ? "Of that time," : ", of which",
		                       TIME(window_s));
	if (isnan(saved_s))
		return;
	g_string_append(text, text->len ? "; compression" : "Compression");
	if (saved_s >= notable_s)
		g_string_append_printf(text, " (ssh -C) would save %s", TIME(saved_s));
	else
		g_string_append(text, " (ssh -C) would not help");
}

/* What ssh's window costs, and what its compression would save. */
static void
say_ssh(const Stretch *stretch)
{
	Report *report = stretch->report;
	double transfer_s = stretch->time_s[PART_TRANSFER];
	bool compressed = !g_strcmp0(report_note(report, TRACE_INFO_VIA), "ssh-compressed");
	g_autoptr(GString) text = g_string_new(NULL);

	if (compressed) {
		g_string_assign(text, "The connection was compressed already");
	} else if (report->cost_link_is_own && report->path.tunnel) {
		if (transfer_s < NOTABLE_SHARE * stretch->duration_s)
			g_string_assign(text, "Compression (ssh -C) would not help");
		else
			g_string_printf(
				text, "Compression (ssh -C), if it is not on, can save at most %s",
				TIME(transfer_s));
	} else if (!report->cost_link_is_own) {
		append_predicted_ssh(text, stretch);
	}
	if (text->len)
		g_ptr_array_add(report->verdict, g_strconcat(text->str, ".", NULL));
}

/* Whether the figures for the whole recording hold much that the start-up does not. */
static bool
goes_on_after_start_up(const Stretch *stretch)
{
	const Report *report = stretch->report;
	const ReportPrediction *there = report_costed(report);
	double start_up_s = there ? predicted_s(stretch, there) : stretch->duration_s;

	return report->added_s > (1 + NOTABLE_SHARE) * start_up_s ||
	       report->round_trips.value >
	               (1 + NOTABLE_SHARE) * report->milestone_round_trips[MILESTONE_SETTLED];
}

/* What lies outside the stretch. The duration runs from the first connection to the last message.
 */
static void
say_rest(const Stretch *stretch)
{
	Report *report = stretch->report;
	const ReportHang *hang = &report->hang;

	if (hang->length_s > 0)
		g_ptr_array_insert(
			report->verdict, 1,
			g_strdup_printf("Then it hung for %s after %s, until it was ended: %s "
		                        "never answered.",
		                        TIME(hang->length_s),
		                        hang->request ? hang->request->text : "connecting",
		                        hang->for_peer ? report_peer_of(hang->request)
		                                       : "the server"));
	if (report_note(report, TRACE_INFO_MISSING_FRAMES))
		g_ptr_array_add(
			report->verdict,
			g_strdup_printf("Its own %s functions are missing from the call stacks.",
		                        report_note(report, TRACE_INFO_MISSING_FRAMES)));
	if (report->before_s >= MAX(seconds(WORK_PAUSE_NS), NOTABLE_SHARE * stretch->duration_s))
		g_ptr_array_add(
			report->verdict,
			g_strdup_printf("Another %s passed before it connected to the display.",
		                        TIME(report->before_s)));
	if (stretch->start_up && goes_on_after_start_up(stretch))
		g_ptr_array_add(
			report->verdict,
			g_strdup_printf(
				"What follows covers all %s of the recording, with %s round "
				"trips; --to settled shows the start-up alone.",
				TIME(report->duration_s), measure_count(report->round_trips).text));
}

static char *
say_trust(const Report *report)
{
	const char *source = report_note(report, TRACE_INFO_SOURCE);
	const ReportDirection *all = report->all.directions;
	uint64_t again = all[0].retransmissions + all[1].retransmissions;

	if (report->waits != CERTAINTY_EXACT)
		return g_strdup(
			"Part of the traffic is missing, so these figures are lower bounds.");
	if (report->caveats->len)
		return g_strdup("Trust these figures only with this in mind:");
	if (!g_strcmp0(source, "relay-local"))
		return g_strdup("Recorded with --local: images in shared memory would add to these "
		                "figures.");

	GString *text = g_string_new("The recording is complete");

	if (!g_strcmp0(source, "relay"))
		g_string_append(text, "; shared memory was off, as across a network");
	if (report->path.at_server)
		g_string_append(text, ", and was made at the server's end");
	if (again)
		g_string_append_printf(text, "; %s packet%s sent again", quantity_count(again).text,
		                       again == 1 ? " was" : "s were");
	return g_string_free(g_string_append_c(text, '.'), FALSE);
}

void
verdict_report(Report *report)
{
	Stretch stretch = choose_stretch(report);

	report->trust = say_trust(report);
	if (!report->connections->len) {
		g_ptr_array_add(report->verdict, g_strdup("No X traffic."));
		return;
	}
	say_times(&stretch);
	if (report->waits)
		say_why(&stretch);
	else
		g_ptr_array_add(report->verdict, g_strdup("The round trips are unknown: no answer "
		                                          "could be paired with its request."));
	say_ssh(&stretch);
	say_rest(&stretch);
}
