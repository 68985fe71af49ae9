/* Turns a finished pass into a Report. */
#include <math.h>
#include <string.h>

#include "analyse/advice/findings.h"
#include "analyse/base/order.h"
#include "analyse/base/units.h"
#include "analyse/pass/pass.h"
#include "common/quantity.h"

/* A trace is costed on its own link if that is at least this slow. */
#define SLOW_RTT_S 0.002
#define SLOW_RATE_BPS 50e6

static int
compare_connections(const void *a, const void *b)
{
	const ReportConnection *first = a, *second = b;

	return ASCENDING(first->begin_s, second->begin_s) ?: ASCENDING(first->id, second->id);
}

static int
compare_traffic(const void *a, const void *b)
{
	const ReportTraffic *first = a, *second = b;

	return DESCENDING(first->wait_s, second->wait_s)
	               ?: DESCENDING(first->count, second->count)
	               ?: strcmp(first->name->text, second->name->text);
}

static int
compare_sites(const void *a, const void *b)
{
	const ReportSite *first = a, *second = b;

	return DESCENDING(first->wait_s, second->wait_s)
	               ?: ASCENDING(first->stack_id, second->stack_id);
}

static void
list_traffic(Pass *pass)
{
	Report *report = pass->report;

	for (unsigned i = 0; i < pass->catalogue.count; i++) {
		const Entry *entry = pass->catalogue.entries[i];

		if (!entry ||
		    !(entry->traffic.count || entry->traffic.replies || entry->traffic.wait_s))
			continue;

		ReportTraffic traffic = entry->traffic;

		traffic.latency = histogram_spread(entry->latency);
		if (traffic.name->kind == TRACE_NAME_EVENT) {
			report->events += traffic.count;
			g_array_append_val(report->by_event, traffic);
		} else if (traffic.name->kind == TRACE_NAME_ERROR) {
			report->errors += traffic.count;
			g_array_append_val(report->by_error, traffic);
		} else {
			report->requests += traffic.count;
			g_array_append_val(report->by_request, traffic);
		}
		report->replies += traffic.replies;
	}
	g_array_sort(report->by_request, compare_traffic);
	g_array_sort(report->by_event, compare_traffic);
	g_array_sort(report->by_error, compare_traffic);
}

static void
list_sites(Pass *pass)
{
	GHashTableIter sites;
	void *site;

	g_hash_table_iter_init(&sites, pass->sites);
	while (g_hash_table_iter_next(&sites, NULL, &site))
		g_array_append_vals(pass->report->call_sites, site, 1);
	g_array_sort(pass->report->call_sites, compare_sites);
}

static void
list_milestones(Pass *pass)
{
	Report *report = pass->report;

	milestones_end(&pass->milestones);
	for (int i = 0; i < MILESTONES; i++) {
		const Moment *moment = &pass->milestones.moments[i];

		report->milestones_s[i] =
			moment->time_ns ? seconds(moment->time_ns - report->origin_ns) : NAN;
		report->milestone_round_trips[i] = moment->round_trips;
		report->milestone_bytes[i] = moment->bytes;
	}

	const Moment *settled = &pass->milestones.moments[MILESTONE_SETTLED];

	for (Part part = 0; part < PARTS; part++)
		report->start_up_time_s[part] = NAN;
	if (settled->time_ns && !isnan(report->milestones_s[MILESTONE_PAINTED]) &&
	    !pass->from.kind && !pass->to.kind)
		ledger_divide(&pass->ledger, settled->spent_ns,
		              seconds(MAX(settled->time_ns - pass->begin_ns, 0)),
		              report->start_up_time_s);
}

static void
list_predictions(Pass *pass)
{
	Report *report = pass->report;
	double offset_s = seconds(replay_zero_ns(pass->replay) - report->origin_ns);
	bool ranged = pass->from.kind || pass->to.kind;

	for (size_t i = 0; i < pass->n_links; i++) {
		ReplayResult result = replay_result(pass->replay, i);
		ReportPrediction prediction = { .link = pass->links[i] };
		double reached_s = 0;
		double in_range_s = (report->round_trips + report->event_waits) *
		                    seconds(prediction.link.rtt_ns);

		prediction.duration_s = report->requests || report->round_trips
		                                ? result.end_s - result.begin_s
		                                : NAN;
		prediction.latency_s =
			MIN(ranged ? in_range_s : result.latency_s, prediction.duration_s);
		for (int m = 0; m < MILESTONES; m++) {
			const Moment *moment = &pass->milestones.moments[m];

			reached_s = MAX(reached_s, offset_s + moment->predicted_s[i]);
			prediction.milestones_s[m] = moment->time_ns ? reached_s : NAN;
		}
		g_array_append_val(report->predictions, prediction);
	}
}

static double
round_to_figures(double value, int figures)
{
	double unit = pow(10, floor(log10(value)) + 1 - figures);

	return value > 0 ? round(value / unit) * unit : 0;
}

static void
choose_cost_link(Report *report, const Link *asked)
{
	const ReportPath *path = &report->path;
	bool narrow = path->rate_bps < SLOW_RATE_BPS && !isnan(path->tcp_rtt_s) &&
	              report->time_s[PART_TRANSFER] > report->duration_s / 4;
	double longest_s = -1;

	report->cost_link_is_own = (path->rtt_s >= SLOW_RTT_S &&
	                            (path->tunnel || path->tcp_rtt_s >= SLOW_RTT_S / 2)) ||
	                           (narrow && path->rtt_s >= 0);
	if (report->cost_link_is_own) {
		report->cost_link =
			(Link){ .rtt_ns = llround(round_to_figures(path->rtt_s * 1e9, 3)),
			        .rate_bps = round_to_figures(path->rate_bps, 2) };
		return;
	}
	if (asked)
		report->cost_link = *asked;
	for (unsigned i = 0; i < report->predictions->len && !asked; i++) {
		const ReportPrediction *prediction =
			&g_array_index(report->predictions, ReportPrediction, i);

		if (!(prediction->duration_s < longest_s)) {
			longest_s = prediction->duration_s;
			report->cost_link = prediction->link;
		}
	}
}

static void
own_up(Report *report, uint64_t count, const char *what)
{
	if (count)
		g_ptr_array_add(report->caveats,
		                g_strdup_printf("%s: %s.", what, quantity_count(count).text));
}

static void
list_caveats(Pass *pass)
{
	static const char *const counted[TRACE_CAVEAT_KINDS] = {
		[TRACE_CAVEAT_DROPPED] = "Packets dropped by the kernel",
		[TRACE_CAVEAT_CAPTURE_CUT] = "Capture files cut short or damaged",
		[TRACE_CAVEAT_CLOCK_STEP] = "Backward steps of the clock, corrected",
		[TRACE_CAVEAT_EXPIRED] = "Connections given up, idle or beyond a limit",
		[TRACE_CAVEAT_UNREADABLE] = "Packets that could not be read",
		[TRACE_CAVEAT_UNRECOGNISED] =
			"Connections on X ports that were not recognised as X",
		[TRACE_CAVEAT_MESSAGE_CUT] = "Messages unfinished when their connection ended",
		[TRACE_CAVEAT_TRACE_CUT] = "Trace files cut short",
		[TRACE_CAVEAT_TRACE_DAMAGED] = "Damaged stretches of the trace, skipped",
		[TRACE_CAVEAT_TRACE_JOINED] =
			"Further recordings joined on, with the gaps as the client's time",
	};
	const Doubts *doubts = &pass->doubts;
	Report *report = pass->report;

	report->dropped_packets =
		doubts->drops_counted ? doubts->counts[TRACE_CAVEAT_DROPPED] : NAN;
	for (int kind = 0; kind < TRACE_CAVEAT_KINDS; kind++)
		own_up(report, doubts->counts[kind], counted[kind]);
	own_up(report, doubts->hole_bytes, "Bytes that were sent but not captured");
	own_up(report, report->undecoded_bytes, "Bytes that could not be decoded");
	own_up(report, doubts->mid_stream, "Connections whose setup was not captured");
	own_up(report, doubts->inferred, "Messages whose framing, number or name is inferred");
	own_up(report, doubts->unnumbered, "Messages without a number, so left out of the waits");
	own_up(report, doubts->refused, "Connections that the server did not accept");
	own_up(report, doubts->pauses, "Pauses in the recording, counted as the client's time");
}

static void
doubt_waits(Pass *pass)
{
	Report *report = pass->report;

	report->waits_missing = pass->doubts.unpaired || report->undecoded_bytes;
	report->waits_unknown =
		report->waits_missing && !report->round_trips && !report->event_waits;
	if (!report->waits_unknown)
		return;
	for (Part part = 0; part < PARTS; part++)
		report->time_s[part] = part == PART_TRANSFER ? report->time_s[part] : NAN;
	report->all.block_reply_s = report->all.total_network_delay_s = NAN;
	for (unsigned i = 0; i < report->connections->len; i++) {
		ReportConnection *row = &g_array_index(report->connections, ReportConnection, i);

		row->block_reply_s = row->total_network_delay_s = NAN;
	}
	for (unsigned i = 0; i < report->predictions->len; i++) {
		ReportPrediction *row = &g_array_index(report->predictions, ReportPrediction, i);

		row->duration_s = row->latency_s = NAN;
	}
}

static bool
runs_another(const char *command)
{
	return g_regex_match_simple(
		"^((ba|da|z|fi)?sh|env|timeout|time|nice|chrt|taskset|setsid|nohup|"
		"stdbuf|sudo|setpriv|ssh|dbus-(run-session|launch)|xvfb-run|flatpak|"
		"make|(python|perl|ruby|wish|java)[0-9.]*)$",
		command, 0, 0);
}

/* The command, if that names what was analysed; or else the program that waited most. */
static const char *
choose_program(const Pass *pass)
{
	const Report *report = pass->report;
	const char *command = report_note(report, TRACE_INFO_PROGRAM);
	const ReportConnection *busiest = NULL;

	if (command && !pass->chosen && !runs_another(command))
		return command;
	for (unsigned i = 0; i < report->connections->len; i++) {
		const ReportConnection *row =
			&g_array_index(report->connections, ReportConnection, i);

		if (row->program && (!busiest || row->round_trips > busiest->round_trips))
			busiest = row;
	}
	return busiest ? busiest->program : command;
}

void
summary_make(Pass *pass)
{
	Report *report = pass->report;
	int64_t begin_ns = MAX(pass->begin_ns, pass->ledger.from_ns);

	report->begin_s = seconds(begin_ns - report->origin_ns);
	report->duration_s = seconds(MAX(MIN(pass->end_ns, pass->ledger.to_ns) - begin_ns, 0));
	report->input_to_drawing = histogram_spread(&pass->responsiveness.input_to_drawing);
	report->frame_interval = histogram_spread(&pass->responsiveness.frame_interval);
	g_array_sort(report->connections, compare_connections);
	report->program = choose_program(pass);

	ledger_finish(&pass->ledger, report);
	list_traffic(pass);
	list_sites(pass);
	list_milestones(pass);
	list_predictions(pass);
	list_caveats(pass);
	doubt_waits(pass);
	choose_cost_link(report, pass->cost_link);
	findings_make(&pass->evidence, report);
}
