/* Which links are simulated, and what the report says of them. */
#include "analyse/simulator/predictions.h"

#include "analyse/thresholds.h"

static const Link usual_links[] = {
	{ .rtt_ns = 20 * MILLISECOND, .rate_bps = 100e6 },
	{ .rtt_ns = 100 * MILLISECOND, .rate_bps = 10e6 },
};

static size_t
find_or_add(Predictions *predictions, Link link)
{
	size_t index = 0;

	while (index < predictions->count && !link_equal(&predictions->links[index], &link))
		index++;
	if (index == predictions->count)
		predictions->links[predictions->count++] = link;
	return index;
}

void
predictions_init(Predictions *predictions, const Link *links, size_t n_links, const Link *cost_link)
{
	size_t count = n_links ?: G_N_ELEMENTS(usual_links);

	*predictions = (Predictions){
		.links = g_new(Link, count + LINK_VIAS),
		.count = count,
		.asked = count,
		.cost_link = cost_link ? cost_link - links : -1,
		.inferred_s = g_new0(double, count),
		.paced_s = g_new0(double, count),
	};
	memcpy(predictions->links, n_links ? links : usual_links, count * sizeof(Link));

	Link longest = cost_link ? *cost_link : predictions->links[0];

	for (size_t i = 1; i < count && !cost_link; i++)
		if (predictions->links[i].rtt_ns > longest.rtt_ns)
			longest = predictions->links[i];
	for (longest.via = 0; longest.via < LINK_VIAS; longest.via++)
		predictions->transports[longest.via] = find_or_add(predictions, longest);
}

void
predictions_clear(Predictions *predictions)
{
	g_free(predictions->links);
	g_free(predictions->inferred_s);
	g_free(predictions->paced_s);
}

void
predictions_wait(Predictions *predictions, const GraphWait *wait, const double *costs_s)
{
	double *sums_s = wait->paced      ? predictions->paced_s
	                 : wait->inferred ? predictions->inferred_s
	                                  : NULL;

	for (size_t i = 0; sums_s && i < predictions->asked; i++)
		sums_s[i] += costs_s[i];
}

static double
transfer_s(const RunProgress *progress)
{
	return progress->transfer_s[TRACE_TO_SERVER] + progress->transfer_s[TRACE_TO_CLIENT];
}

static ReportPrediction
predict(const Predictions *predictions, const Simulator *simulator, size_t link,
        const Moment moments[MILESTONES], double offset_s, const Report *report)
{
	RunProgress result = simulator_result(simulator, link);
	const RunProgress *settled = &moments[MILESTONE_SETTLED].predicted[link];
	bool known = report->waits && simulator_knows(simulator, link);
	bool any = report->requests.value > 0 || report->round_trips.value > 0;
	bool divided = known && any && link < predictions->asked;
	ReportPrediction prediction = {
		.link = predictions->links[link],
		.duration_s = measure_of(known && any ? result.time_s : NAN, report->waits),
		.latency_s = divided ? MIN(result.latency_s, result.time_s) : NAN,
		.transfer_s = divided ? MIN(transfer_s(&result), result.time_s) : NAN,
		.start_up_latency_s = divided ? settled->latency_s : NAN,
		.start_up_transfer_s = divided ? transfer_s(settled) : NAN,
	};
	double reached_s = 0;

	for (int i = 0; i < MILESTONES; i++) {
		reached_s = MAX(reached_s, offset_s + moments[i].predicted[link].time_s);
		prediction.milestones_s[i] = known && moments[i].time_ns ? reached_s : NAN;
	}
	return prediction;
}

static double
round_to_figures(double value, int figures)
{
	double unit = pow(10, floor(log10(value)) + 1 - figures);

	return value > 0 ? round(value / unit) * unit : 0;
}

static bool
is_slow(const Report *report)
{
	const ReportPath *path = &report->path;
	double remote_s = seconds(REMOTE_RTT_NS);

	return (path->rtt_s >= remote_s && (path->tunnel || !(path->tcp_rtt_s < remote_s / 2)) &&
	        (path->tunnel || !report->all.relayed)) ||
	       (path->rate_bps < SLOW_RATE_BPS && path->rtt_s >= 0 &&
	        report->time_s[PART_TRANSFER] > SLOW_TRANSFER_SHARE * report->duration_s);
}

static size_t
choose_cost_link(const Predictions *predictions, Report *report)
{
	const ReportPrediction *listed = (ReportPrediction *)report->predictions->data;
	const Report *like = predictions->costed_like;
	size_t slowest = MAX(predictions->cost_link, 0);

	report->cost_link_is_own =
		like ? like->cost_link_is_own : !predictions->never_own && is_slow(report);
	if (report->cost_link_is_own) {
		report->cost_link =
			(Link){ .rtt_ns = llround(round_to_figures(report->path.rtt_s * 1e9, 3)),
			        .rate_bps = round_to_figures(report->path.rate_bps, 2) };
		return predictions->count;
	}
	for (size_t i = 1; i < predictions->asked && predictions->cost_link < 0; i++)
		if (like ? link_equal(&listed[i].link, &like->cost_link)
		         : listed[i].duration_s.certainty && !(listed[i].duration_s.value <
		                                               listed[slowest].duration_s.value))
			slowest = i;
	report->cost_link = predictions->links[slowest];
	return slowest;
}

static void
list_caveats(const Predictions *predictions, const Simulator *simulator, Report *report)
{
	double inferred = 0, paced = 0;
	bool compression_unknown = false;

	for (size_t i = 0; i < predictions->asked; i++) {
		double duration_s =
			g_array_index(report->predictions, ReportPrediction, i).duration_s.value;

		inferred = fmax(inferred, predictions->inferred_s[i] / duration_s);
		paced = fmax(paced, predictions->paced_s[i] / duration_s);
		compression_unknown |= !simulator_knows(simulator, i);
	}
	if (compression_unknown && report->connections->len)
		report_add_caveat(report, "The trace does not say how well its data compresses, so "
		                          "the time with ssh -C is unknown: record it again.");
	if (inferred >= NOTABLE_SHARE)
		report_add_caveat(report,
		                  "On a link this fast, an answer that nobody waits for looks like "
		                  "a round trip, so the predictions may be too long. "
		                  "'xcap -- COMMAND' records which are waited for.");
	if (paced >= NOTABLE_SHARE)
		report_add_caveat(report,
		                  "Up to %.0f%% of a predicted time is one query repeated between "
		                  "sleeps. If a timer drives it, "
		                  "a slow link would have fewer, and the time would be shorter.",
		                  100 * MIN(paced, 1));
}

/* A program that sends its window as an image skips or adds whole frames as their timing changes.
 */
static void
doubt_repaints(const Milestones *milestones, Report *report)
{
	uint64_t paint_bytes = milestones->largest_paint_bytes;
	double share = 0;

	if (milestones->animates) {
		report_add_caveat(
			report,
			"The program keeps sending its window as an image. It would send "
			"more or fewer frames on another link, so the predictions are rough.");
		return;
	}
	for (unsigned i = 0; i < report->predictions->len && paint_bytes >= WINDOW_IMAGE_BYTES;
	     i++) {
		const ReportPrediction *prediction =
			&g_array_index(report->predictions, ReportPrediction, i);

		if (prediction->link.rate_bps > 0)
			share = fmax(share, 8 * paint_bytes / prediction->link.rate_bps /
			                            prediction->milestones_s[MILESTONE_SETTLED]);
	}
	if (share >= NOTABLE_SHARE && !is_slow(report))
		report_add_caveat(
			report,
			"Painting the window takes %s, and the program may paint it more or fewer "
			"times on a slow link, so the predicted start-up is rough.",
			quantity_bytes(paint_bytes).text);
}

/* What one process tells another outside X is not in the trace, so a fast link cannot show which of
 * their waits would overlap on a slow one. */
static void
doubt_processes(Report *report)
{
	const ReportConnection *busiest = (ReportConnection *)report->connections->data;
	double beside = 0;

	for (unsigned i = 0; i < report->connections->len; i++) {
		const ReportConnection *row =
			&g_array_index(report->connections, ReportConnection, i);

		if (row->round_trips.value > busiest->round_trips.value)
			busiest = row;
	}
	for (unsigned i = 0; i < report->connections->len; i++) {
		const ReportConnection *row =
			&g_array_index(report->connections, ReportConnection, i);

		if (row->pid && busiest->pid && row->pid != busiest->pid &&
		    row->begin_s < busiest->end_s && busiest->begin_s < row->end_s)
			beside += row->round_trips.value;
	}
	if (beside > NOTABLE_SHARE * report->round_trips.value && !is_slow(report))
		report_add_caveat(
			report,
			"Several processes use the display at once. It cannot be seen when one "
			"waits for another outside X, so the predictions are rough.");
}

/* These matter only to a run that is short on the other link too. */
static void
doubt_short_run(Report *report)
{
	const ReportConnection *only = (ReportConnection *)report->connections->data;
	bool may_be_merged = report->connections->len == 1 && only->relayed && !only->watched &&
	                     report->requests.value > INITIAL_SEGMENTS * report->round_trips.value;
	bool by_server = false, by_segments = false;

	for (unsigned i = 0; i < report->predictions->len && !is_slow(report); i++) {
		const ReportPrediction *prediction =
			&g_array_index(report->predictions, ReportPrediction, i);
		double duration_s = prediction->duration_s.value;

		by_server |= report->time_s[PART_SERVER] > duration_s / 2;
		by_segments |= may_be_merged &&
		               seconds(prediction->link.rtt_ns) >= NOTABLE_SHARE * duration_s;
	}
	if (by_server)
		report_add_caveat(report,
		                  "Most of a predicted time is the X server's own work, which "
		                  "another server would do faster or more slowly.");
	if (by_segments)
		report_add_caveat(report,
		                  "If the program writes its requests one by one, TCP's slow "
		                  "start adds a round trip or two to the predictions.");
}

size_t
predictions_report(const Predictions *predictions, const Simulator *simulator,
                   const Milestones *milestones, double offset_s, Report *report)
{
	const Moment *moments = milestones->moments;

	for (size_t i = 0; i < predictions->asked; i++) {
		ReportPrediction prediction =
			predict(predictions, simulator, i, moments, offset_s, report);

		g_array_append_val(report->predictions, prediction);
	}
	for (LinkVia via = 0; via < LINK_VIAS; via++)
		report->transports[via] =
			predict(predictions, simulator, predictions->transports[via], moments,
		                offset_s, report);
	list_caveats(predictions, simulator, report);
	doubt_repaints(milestones, report);
	doubt_processes(report);
	doubt_short_run(report);
	return choose_cost_link(predictions, report);
}
