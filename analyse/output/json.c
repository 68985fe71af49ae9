/* The report as JSON. Scripts rely on its keys: add to them, and never change one. */
#include <math.h>

#include "analyse/drawing/describe.h"
#include "analyse/output/clients.h"
#include "analyse/output/figures.h"

static double
known(uint64_t value)
{
	return value ? (double)value : NAN;
}

static void
emit_spread(Emitter *json, const char *key, const ReportSpread *spread)
{
	emit_open(json, key, '{');
	emit_number(json, "count", spread->count);
	emit_number(json, "p50_s", spread->p50_s);
	emit_number(json, "p90_s", spread->p90_s);
	emit_number(json, "p99_s", spread->p99_s);
	emit_number(json, "max_s", spread->max_s);
	emit_number(json, "mean_s", spread->mean_s);
	emit_number(json, "jitter_s", spread->jitter_s);
	emit_close(json, '}');
}

static void
emit_traffic(Emitter *json, const char *key, const Report *report, const GArray *rows)
{
	emit_open(json, key, '{');
	for (unsigned i = 0; i < rows->len; i++) {
		const ReportTraffic *row = &g_array_index(rows, ReportTraffic, i);

		emit_open(json, row->name->text, '{');
		emit_number(json, "count", row->count);
		emit_number(json, "bytes", row->bytes);
		if (rows == report->by_request) {
			emit_number(json, "replies", row->replies);
			emit_number(json, "reply_bytes", row->reply_bytes);
			emit_number(json, "round_trips", row->round_trips.value);
			emit_number(json, "wait_s", row->wait_s.value);
		}
		if (row->latency.count)
			emit_spread(json, "latency", &row->latency);
		emit_close(json, '}');
	}
	emit_close(json, '}');
}

static void
emit_connection(Emitter *json, const char *key, const ReportConnection *row)
{
	emit_open(json, key, '{');
	if (row->id) {
		emit_number(json, "id", row->id);
		emit_number(json, "server", row->server_id);
		emit_client(json,
		            &(ReportClient){ row->program, row->pid, row->uid, row->display });
	}
	emit_number(json, "begin_s", row->begin_s);
	emit_number(json, "end_s", row->end_s);
	emit_number(json, "round_trips", row->round_trips.value);
	emit_number(json, "block_reply_s", row->block_reply_s.value);
	emit_number(json, "total_network_delay_s", row->total_network_delay_s.value);
	for (int way = 0; way < TRACE_DIRECTIONS; way++) {
		const ReportDirection *states = &row->directions[way];

		emit_open(json, direction_names[way], '{');
		emit_number(json, "idle_s", states->idle_s);
		emit_number(json, "block_send_s", states->block_send_s);
		emit_number(json, "congested_s", states->congested_s);
		emit_number(json, "window_closed_s", states->window_closed_s);
		emit_number(json, "packets", states->packets);
		emit_number(json, "bytes", states->bytes);
		emit_number(json, "retransmissions",
		            row->relayed ? NAN : (double)states->retransmissions);
		emit_close(json, '}');
	}
	emit_close(json, '}');
}

static void
emit_link(Emitter *json, const char *key, const Link *link)
{
	g_autofree char *text = link_to_string(link);

	emit_text(json, key, text);
}

static void
emit_shares(Emitter *json, const Report *report, const GArray *shares)
{
	emit_open(json, "sites", '[');
	for (unsigned i = 0; i < shares->len; i++) {
		const ReportShare *share = &g_array_index(shares, ReportShare, i);
		g_autofree char *site = report_call_site(report, share->stack_id);

		emit_open(json, NULL, '{');
		emit_text(json, "call_site", site);
		emit_number(json, "share", share->share);
		emit_close(json, '}');
	}
	emit_close(json, ']');
}

static void
emit_remedies(Emitter *json, const Report *report)
{
	emit_open(json, "remedies", '[');
	for (unsigned i = 0; i < report->remedies->len; i++) {
		const ReportRemedy *remedy = &g_array_index(report->remedies, ReportRemedy, i);

		emit_open(json, NULL, '{');
		emit_text(json, "name", remedy->name);
		emit_text(json, "command", remedy->command);
		emit_number(json, "predicted_s", remedy->predicted_s);
		emit_text(json, "cause", remedy->cause);
		emit_text(json, "loses", remedy->loses);
		emit_close(json, '}');
	}
	emit_close(json, ']');
}

static void
emit_findings(Emitter *json, const Report *report)
{
	emit_link(json, "cost_link", &report->cost_link);
	emit_open(json, "findings", '[');
	for (unsigned i = 0; i < report->findings->len; i++) {
		const ReportFinding *finding = &g_array_index(report->findings, ReportFinding, i);
		g_autofree char *site = report_call_site(report, finding->stack_id);

		emit_open(json, NULL, '{');
		emit_text(json, "kind", finding->kind);
		emit_text(json, "request", finding->request);
		emit_number(json, "cost_s", finding->cost_s);
		emit_text(json, "advice", finding->advice);
		emit_number(json, "waits", finding->waits);
		emit_number(json, "begin_s", finding->begin_s);
		emit_number(json, "end_s", finding->end_s);
		emit_text(json, "call_site", site);
		emit_shares(json, report, finding->sites);
		emit_close(json, '}');
	}
	emit_close(json, ']');
	emit_number(json, "link_adds_s", report->added_s);
	emit_number(json, "unexplained_s", report->unexplained_s);
}

static void
emit_causes(Emitter *json, const Report *report)
{
	emit_open(json, "causes", '[');
	for (unsigned i = 0; i < report->causes->len; i++) {
		const ReportCause *cause = &g_array_index(report->causes, ReportCause, i);

		emit_open(json, NULL, '{');
		emit_text(json, "name", cause->name);
		emit_text(json, "detail", cause->detail);
		emit_text(json, "advice", cause->advice);
		emit_number(json, "round_trips", cause->round_trips);
		emit_number(json, "cost_s", cause->cost_s);
		emit_close(json, '}');
	}
	emit_close(json, ']');
	emit_open(json, "callers", '[');
	for (unsigned i = 0; i < report->callers->len; i++) {
		const ReportCaller *caller = &g_array_index(report->callers, ReportCaller, i);

		emit_open(json, NULL, '{');
		emit_text(json, "function", caller->function);
		emit_text(json, "module", caller->module);
		emit_number(json, "round_trips", caller->round_trips);
		emit_number(json, "cost_s", caller->cost_s);
		emit_close(json, '}');
	}
	emit_close(json, ']');
}

static void
emit_named(Emitter *json, const char *key, const char *const *names, const double *values,
           int count)
{
	emit_open(json, key, '{');
	for (int i = 0; i < count; i++)
		emit_number(json, names[i], values[i]);
	emit_close(json, '}');
}

static void
emit_milestones(Emitter *json, const Report *report)
{
	double round_trips[MILESTONES], bytes[MILESTONES];

	for (int i = 0; i < MILESTONES; i++) {
		round_trips[i] = isnan(report->milestones_s[i])
		                         ? NAN
		                         : (double)report->milestone_round_trips[i];
		bytes[i] =
			isnan(report->milestones_s[i]) ? NAN : (double)report->milestone_bytes[i];
	}
	emit_named(json, "milestones_s", milestone_names, report->milestones_s, MILESTONES);
	emit_named(json, "milestone_round_trips", milestone_names, round_trips, MILESTONES);
	emit_named(json, "milestone_bytes", milestone_names, bytes, MILESTONES);
}

static void
emit_predictions(Emitter *json, const Report *report)
{
	emit_open(json, "predictions", '[');
	for (unsigned i = 0; i < report->predictions->len; i++) {
		const ReportPrediction *prediction =
			&g_array_index(report->predictions, ReportPrediction, i);

		emit_open(json, NULL, '{');
		emit_link(json, "link", &prediction->link);
		emit_number(json, "duration_s", prediction->duration_s.value);
		emit_number(json, "latency_s", prediction->latency_s);
		emit_number(json, "transfer_s", prediction->transfer_s);
		emit_named(json, "milestones_s", milestone_names, prediction->milestones_s,
		           MILESTONES);
		emit_close(json, '}');
	}
	emit_close(json, ']');
}

static void
emit_stack(Emitter *json, const TraceStack *stack)
{
	emit_open(json, "stack", '[');
	for (unsigned i = 0; stack && i < stack->n_frames; i++) {
		const TraceFrame *frame = &stack->frames[i];

		emit_open(json, NULL, '{');
		emit_text(json, "function", frame->function);
		emit_text(json, "file", frame->file);
		emit_number(json, "line", known(frame->line));
		emit_text(json, "module", frame->module);
		emit_number(json, "offset", frame->offset);
		emit_close(json, '}');
	}
	emit_close(json, ']');
}

static void
emit_sites(Emitter *json, const Report *report)
{
	emit_open(json, "call_sites", '[');
	for (unsigned i = 0; i < report->call_sites->len; i++) {
		const ReportSite *site = &g_array_index(report->call_sites, ReportSite, i);

		emit_open(json, NULL, '{');
		emit_number(json, "round_trips", site->round_trips);
		emit_number(json, "wait_s", site->wait_s);
		emit_number(json, "cost_s", site->cost_s);
		emit_text(json, "request", site->request ? site->request->text : NULL);
		emit_stack(json, report_stack(report, site->stack_id));
		emit_close(json, '}');
	}
	emit_close(json, ']');
}

static void
emit_provenance(Emitter *json, const Report *report)
{
	g_autofree char *origin = wall_time_iso(report->origin_ns);

	emit_text(json, "origin_time", origin);
	emit_text(json, "program", report->program);
	emit_open(json, "caveats", '[');
	for (unsigned i = 0; i < report->caveats->len; i++)
		emit_text(json, NULL, report->caveats->pdata[i]);
	emit_close(json, ']');

	emit_open(json, "notes", '{');
	for (unsigned i = 0; i < report->notes->len; i++) {
		const ReportNote *note = &g_array_index(report->notes, ReportNote, i);

		if (report_note(report, note->key) == note->value)
			emit_text(json, note->key, note->value);
	}
	emit_close(json, '}');

	emit_open(json, "marks_s", '[');
	for (unsigned i = 0; i < report->marks->len; i++)
		emit_number(json, NULL, g_array_index(report->marks, ReportMark, i).time_s);
	emit_close(json, ']');

	emit_open(json, "path", '{');
	emit_number(json, "rtt_s", report->path.rtt_s);
	emit_number(json, "tcp_rtt_s", report->path.tcp_rtt_s);
	emit_number(json, "rate_bps", round(report->path.rate_bps));
	emit_number(json, "segment_bytes", known(report->path.segment_bytes));
	emit_flag(json, "tunnel", report->path.tunnel);
	emit_flag(json, "at_server", report->path.at_server);
	emit_open(json, "rtt_changes", '[');
	for (unsigned i = 0; i < report->rtt_changes->len; i++) {
		const ReportRttChange *change =
			&g_array_index(report->rtt_changes, ReportRttChange, i);

		emit_open(json, NULL, '{');
		emit_number(json, "time_s", change->time_s);
		emit_number(json, "from_s", change->from_s);
		emit_number(json, "to_s", change->to_s);
		emit_close(json, '}');
	}
	emit_close(json, ']');
	emit_close(json, '}');
}

static void
emit_beyond_duration(Emitter *json, const Report *report)
{
	const ReportHang *hang = &report->hang;

	emit_number(json, "before_first_connection_s", report->before_s);
	emit_number(json, "hang_s", hang->length_s);
	emit_text(json, "hang_after",
	          !hang->length_s ? NULL
	          : hang->request ? hang->request->text
	                          : "setup");
}

static void
emit_action_times(Emitter *json, const ReportAction *action, const ReportActionTimes *times)
{
	emit_number(json, "first_paint_s", times->first_paint_s);
	emit_number(json, "done_s", times->done_s);
	if (action->frames) {
		emit_number(json, "lag_s", times->lag_s);
		emit_number(json, "frames_per_s", action_frame_rate(action, times));
	}
}

static void
emit_actions(Emitter *json, const Report *report)
{
	emit_open(json, "actions", '[');
	for (unsigned i = 0; i < report->actions->len; i++) {
		const ReportAction *action = &g_array_index(report->actions, ReportAction, i);
		g_autofree char *cause = action_cause(report, action);

		emit_open(json, NULL, '{');
		emit_number(json, "begin_s", action->begin_s);
		emit_text(json, "input", action_input_names[action->input]);
		emit_text(json, "mark", action->mark);
		emit_action_times(json, action, &action->recorded);
		emit_number(json, "round_trips", report->waits ? (double)action->round_trips : NAN);
		emit_number(json, "bytes", action->bytes);
		emit_text(json, "cause", cause);
		emit_number(json, "immediate_below_rtt_s",
		            action_rtt_for(report, action, IMMEDIATE_S));
		emit_number(json, "painful_above_rtt_s", action_rtt_for(report, action, PAINFUL_S));
		emit_open(json, "predictions", '[');
		for (unsigned link = 0; link < report->predictions->len; link++) {
			emit_open(json, NULL, '{');
			emit_link(json, "link", &prediction_at(report, link)->link);
			emit_action_times(json, action, &action->predictions[link]);
			emit_close(json, '}');
		}
		emit_close(json, ']');
		emit_close(json, '}');
	}
	emit_close(json, ']');
}

static void
emit_transports(Emitter *json, const Report *report)
{
	emit_open(json, "transports", '[');
	for (LinkVia via = 0; via < LINK_VIAS; via++) {
		const ReportPrediction *prediction = &report->transports[via];

		emit_open(json, NULL, '{');
		emit_link(json, "link", &prediction->link);
		emit_number(json, "duration_s", prediction->duration_s.value);
		emit_number(json, "settled_s", prediction->milestones_s[MILESTONE_SETTLED]);
		emit_close(json, '}');
	}
	emit_close(json, ']');
}

Report *
format_json(Input *input, AnalysisOptions options, const Output *output, GError **error)
{
	Report *report = analysis_run(input, &options, error);
	Emitter json = emitter_new(output->out, 2);
	NamedMeasure figures[FIGURES];

	if (!report)
		return NULL;

	const Report *totals = report_totals(report);

	figures_list(totals, figures);
	emit_open(&json, NULL, '{');
	for (int i = 0; i < FIGURES; i++)
		emit_number(&json, figures[i].name, figures[i].measure.value);
	emit_number(&json, "waits_in_series", report->waits_in_series.value);
	emit_open(&json, "at_least", '[');
	for (int i = 0; i < FIGURES; i++)
		if (figures[i].measure.certainty == CERTAINTY_AT_LEAST)
			emit_text(&json, NULL, figures[i].name);
	emit_close(&json, ']');
	emit_beyond_duration(&json, report);
	emit_provenance(&json, report);
	emit_groups(&json, report);
	emit_named(&json, "time_s", part_names, totals->time_s, PARTS);
	emit_named(&json, "start_up_time_s", part_names, report->start_up_time_s, PARTS);
	emit_milestones(&json, report);
	emit_findings(&json, report);
	emit_remedies(&json, report);
	emit_causes(&json, report);
	emit_predictions(&json, report);
	emit_transports(&json, report);
	emit_actions(&json, report);
	emit_spread(&json, "input_to_drawing", &report->input_to_drawing);
	emit_spread(&json, "frame_interval", &report->frame_interval);
	emit_traffic(&json, "by_request", totals, totals->by_request);
	emit_traffic(&json, "by_event", totals, totals->by_event);
	emit_traffic(&json, "by_error", totals, totals->by_error);
	emit_connection(&json, "all", &totals->all);
	emit_open(&json, "connections", '[');
	for (unsigned i = 0; i < totals->connections->len; i++)
		emit_connection(&json, NULL,
		                &g_array_index(totals->connections, ReportConnection, i));
	emit_close(&json, ']');
	emit_sites(&json, report);
	emit_close(&json, '}');
	return report;
}
