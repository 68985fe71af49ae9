/* Passes each record, step and node on to the stages that take it. */
#include "analyse/analysis.h"

#include "analyse/advice/callers.h"
#include "analyse/advice/causes.h"
#include "analyse/advice/findings.h"
#include "analyse/advice/remedies.h"
#include "analyse/advice/verdict.h"
#include "analyse/drawing/actions.h"
#include "analyse/drawing/responsiveness.h"
#include "analyse/graph/dependencies.h"
#include "analyse/graph/steps.h"
#include "analyse/simulator/predictions.h"
#include "analyse/totals/provenance.h"
#include "analyse/totals/states.h"
#include "analyse/totals/traffic.h"
#include "common/units.h"

enum {
	/* The quickest of these is the link's, since the server's work only adds to an answer. */
	PRESENT_PROBES = 4,
};

/* What each stage keeps of one connection. */
typedef struct {
	TraceConnection *connection;
	GList link;
	TcpFlow flow;
	StepSource source;
	ConnectionGraph graph;
	SimulatedConnection *simulated;
	ConnectionStates states;
	ConnectionEvidence evidence;
	FrameClock frames;
} AnalysedConnection;

struct Analysis {
	AnalysisObserver observer;
	Bound from, to;
	bool states_only;
	bool joined_late; /* the first connection began before the trace, and so did the start-up */
	GHashTable *chosen;
	int64_t origin_ns;
	bool origin_fixed;
	TimeRange range;
	GQueue connections;

	MessageTypes types;
	Glossary *glossary;
	Paths paths;
	Steps steps;
	Dependencies dependencies;
	Predictions predictions;
	Simulator *simulator;
	States states;
	Traffic traffic;
	TimeBudget budget;
	Milestones milestones;
	Actions actions;
	Responsiveness responsiveness;
	Evidence evidence;
	ToolkitEvidence toolkits;
	Provenance provenance;
};

static AnalysedConnection *
own_of(const TraceConnection *connection)
{
	return connection->user_data;
}

static void
on_write(void *data, const GraphWrite *write)
{
	Analysis *analysis = data;

	if (analysis->states_only)
		return;
	milestones_before_write(&analysis->milestones, write);
	simulator_write(analysis->simulator, &own_of(write->step->connection)->simulated, write);
	milestones_write(&analysis->milestones, write);
	actions_write(&analysis->actions, write);
	if (analysis->observer.simulated)
		analysis->observer.simulated(analysis->observer.data, write->step,
		                             simulator_times(analysis->simulator, write->node),
		                             false);
}

static void
on_delivery(void *data, const GraphDelivery *delivery)
{
	Analysis *analysis = data;

	if (analysis->states_only)
		return;
	simulator_deliver(analysis->simulator, &own_of(delivery->step->connection)->simulated,
	                  delivery);
	milestones_delivery(&analysis->milestones, delivery);
	actions_delivery(&analysis->actions, delivery);
	if (delivery->step->delivery.kind == DELIVERY_EVENT)
		evidence_event(&own_of(delivery->step->connection)->evidence,
		               delivery->step->delivery.query.request.type);
	if (analysis->observer.simulated)
		analysis->observer.simulated(analysis->observer.data, delivery->step,
		                             simulator_times(analysis->simulator, delivery->node),
		                             delivery->unprompted);
}

static void
observe_wait(const Analysis *analysis, const GraphWait *graph_wait)
{
	Wait wait = graph_wait->wait;

	if (!analysis->observer.simulated ||
	    simulator_place_wait(analysis->simulator, graph_wait, &wait.begin_ns, &wait.end_ns))
		analysis->observer.wait(analysis->observer.data, &wait);
}

static void
explain_wait(Analysis *analysis, const GraphWait *graph_wait, bool counted, int64_t length_ns)
{
	AnalysedConnection *own = own_of(graph_wait->wait.connection);
	const double *costs_s = simulator_wait(analysis->simulator, graph_wait);

	milestones_wait(&analysis->milestones, graph_wait);
	actions_wait(&analysis->actions, graph_wait);
	evidence_wait(&analysis->evidence, &own->evidence, graph_wait, counted ? costs_s : NULL,
	              length_ns);
	if (counted)
		predictions_wait(&analysis->predictions, graph_wait, costs_s);
}

static void
on_wait(void *data, const GraphWait *graph_wait)
{
	Analysis *analysis = data;
	Wait wait = graph_wait->wait;
	AnalysedConnection *own = own_of(wait.connection);
	bool counted = time_range_has(&analysis->range, wait.end_ns);

	provenance_wait(&analysis->provenance, graph_wait);
	if (graph_wait->hang)
		return;

	int64_t length_ns = states_wait(&analysis->states, &own->states, &wait);

	traffic_wait(&analysis->traffic, graph_wait, counted, length_ns);
	if (graph_wait->answers ||
	    (wait.kind == WAIT_SETUP && path_setup_rounds(own->flow.path) == 1))
		path_count_latency(own->flow.path,
		                   graph_wait->latency_ns + path_unseen_ns(own->flow.path));
	time_budget_wait(&analysis->budget, graph_wait);
	if (!analysis->states_only)
		explain_wait(analysis, graph_wait, counted, length_ns);
	if (analysis->observer.wait)
		observe_wait(analysis, graph_wait);
}

Analysis *
analysis_new(const AnalysisOptions *options)
{
	Analysis *analysis = g_new0(Analysis, 1);
	const TimeRange *range = &analysis->range;
	Predictions *predictions = &analysis->predictions;

	analysis->observer = options->observer;
	analysis->from = options->from;
	analysis->to = options->to;
	analysis->states_only = options->states_only;
	analysis->range.to_ns = INT64_MAX;
	if (options->observer.scope)
		*options->observer.scope = (AnalysisScope){ .to_ns = INT64_MAX };
	analysis->glossary = glossary_new();
	steps_init(&analysis->steps, analysis->glossary);
	dependencies_init(&analysis->dependencies,
	                  (GraphSink){ on_write, on_delivery, on_wait, analysis });
	predictions_init(predictions, options->links, options->n_links, options->cost_link);
	predictions->never_own = options->observer.simulated;
	predictions->costed_like = options->costed_like;
	analysis->simulator =
		simulator_new(predictions->links, predictions->count, predictions->asked, range);
	analysis->states = (States){ range, analysis->glossary, options->observer.span,
		                     options->observer.data, .open_only = options->open_only };
	analysis->budget.range = analysis->responsiveness.range = analysis->provenance.range =
		range;
	milestones_init(&analysis->milestones, &analysis->budget, analysis->simulator,
	                predictions->count);
	actions_init(&analysis->actions, analysis->simulator, predictions->links,
	             predictions->count, range, &analysis->provenance);
	evidence_init(&analysis->evidence, predictions->count + 1);
	return analysis;
}

static void
free_connection(Analysis *analysis, AnalysedConnection *own)
{
	g_queue_unlink(&analysis->connections, &own->link);
	dependencies_close(&analysis->dependencies, &own->graph);
	steps_clear_source(&own->source);
	g_free(own->simulated);
	g_free(own);
}

void
analysis_abandon(Analysis *analysis)
{
	while (analysis->connections.head)
		free_connection(analysis, analysis->connections.head->data);
	g_queue_init(&analysis->states.open);
	steps_clear(&analysis->steps);
	steps_init(&analysis->steps, analysis->glossary);
}

void
analysis_free(Analysis *analysis)
{
	if (!analysis)
		return;
	analysis_abandon(analysis);
	provenance_clear(&analysis->provenance);
	evidence_clear(&analysis->evidence);
	actions_clear(&analysis->actions);
	milestones_clear(&analysis->milestones);
	time_budget_clear(&analysis->budget);
	traffic_clear(&analysis->traffic);
	states_clear(&analysis->states);
	simulator_free(analysis->simulator);
	predictions_clear(&analysis->predictions);
	dependencies_clear(&analysis->dependencies);
	paths_clear(&analysis->paths);
	glossary_unref(analysis->glossary);
	message_types_clear(&analysis->types);
	g_free(analysis);
}

TimeRange
analysis_range(const AnalysisOptions *options, int64_t origin_ns)
{
	return (TimeRange){ options->from.kind ? origin_ns + options->from.time_ns : 0,
		            options->to.kind ? origin_ns + options->to.time_ns : INT64_MAX };
}

static void
set_origin(Analysis *analysis, int64_t origin_ns)
{
	TimeRange *range = &analysis->range;

	analysis->origin_ns = origin_ns;
	*range = analysis_range(&(AnalysisOptions){ .from = analysis->from, .to = analysis->to },
	                        origin_ns);
	if (analysis->observer.scope)
		*analysis->observer.scope =
			(AnalysisScope){ origin_ns, range->from_ns, range->to_ns };
}

void
analysis_select(Analysis *analysis, int64_t origin_ns, GHashTable *chosen)
{
	analysis->chosen = chosen;
	analysis->origin_fixed = origin_ns;
	if (origin_ns)
		set_origin(analysis, origin_ns);
}

/* Hands on steps until only `kept` are left. */
static void
take_steps(Analysis *analysis, unsigned kept)
{
	Ring *queue = &analysis->steps.queue;

	steps_end_packet(&analysis->steps);
	for (; queue->count > kept; ring_drop_first(queue)) {
		const Step *step = ring_at(queue, Step, 0);
		AnalysedConnection *own = own_of(step->connection);

		dependencies_step(&analysis->dependencies, &own->graph, queue);
		if (step->held_ns || (step->kind == STEP_WRITE && step->write.connecting_ns))
			time_budget_step(&analysis->budget, step);
		if (analysis->states_only)
			continue;
		if (responsiveness_step(&analysis->responsiveness, &own->frames, step) &&
		    analysis->observer.frame)
			analysis->observer.frame(analysis->observer.data, step->time_ns);
		if (step->held_ns && time_range_has(&analysis->range, step->time_ns))
			evidence_step(&analysis->evidence, &own->evidence, step);
	}
}

void
analysis_catch_up(Analysis *analysis)
{
	take_steps(analysis, 0);
	states_show_spans(&analysis->states);
}

Certainty
analysis_certainty(const Analysis *analysis)
{
	return provenance_waits_certainty(&analysis->provenance);
}

double
analysis_present_rtt_s(const Analysis *analysis)
{
	const AnalysedConnection *own = g_queue_peek_head((GQueue *)&analysis->connections);
	const Path *path = own ? own->flow.path : NULL;
	int64_t least_ns = INT64_MAX;

	if (!path || !path->probes)
		return NAN;
	for (uint64_t back = 1; back <= MIN(path->probes, PRESENT_PROBES); back++)
		least_ns =
			MIN(least_ns, path->recent[(path->probes - back) % PATH_PROBES].delay_ns);
	return seconds(least_ns + path_unseen_ns(path));
}

__attribute__((noinline)) static void
open_connection(Analysis *analysis, const TraceRecord *record)
{
	TraceConnection *connection = record->connection;

	/* A connection is written once it proves to be X, which the first to open may do last. */
	if (!analysis->origin_ns ||
	    (record->time_ns < analysis->origin_ns && !analysis->origin_fixed))
		set_origin(analysis, record->time_ns);
	if (analysis->chosen &&
	    !g_hash_table_contains(analysis->chosen, GUINT_TO_POINTER(connection->id)))
		return;

	AnalysedConnection *own = g_new0(AnalysedConnection, 1);

	if (!analysis->states.zero_ns) {
		analysis->joined_late = connection->flags &
		                        (TRACE_CONNECTION_MID_STREAM | TRACE_CONNECTION_CONTINUED);
		dependencies_begin(&analysis->dependencies, record->time_ns);
		simulator_begin(analysis->simulator, record->time_ns);
	}
	own->connection = connection;
	own->link.data = connection->user_data = own;
	g_queue_push_tail_link(&analysis->connections, &own->link);
	tcp_flow_init(&own->flow, paths_enter(&analysis->paths, connection, record->time_ns));
	steps_open(&analysis->steps, &own->source, record, &own->flow);
	states_open(&analysis->states, &own->states, record, &own->flow);
	provenance_record(&analysis->provenance, record);
}

static void
close_connection(Analysis *analysis, AnalysedConnection *own, int64_t time_ns)
{
	take_steps(analysis, 0);
	own->evidence.closing = true;
	dependencies_end(&analysis->dependencies, &own->graph, own->connection,
	                 own->flow.finished_ns ?: time_ns);
	steps_close(&own->source, time_ns);
	states_close(&analysis->states, &own->states);
	evidence_close(&analysis->evidence, &own->evidence, &own->flow);
	if (own->flow.path->connections == 1)
		actions_end(&analysis->actions, own->flow.path);
	paths_leave(&analysis->paths, own->flow.path, time_ns);
	free_connection(analysis, own);
	/* Traffic already counted against a range, or written out, fixes the origin. */
	analysis->origin_fixed |=
		analysis->from.kind || analysis->to.kind || analysis->observer.scope;
}

__attribute__((noinline)) static void
interrupt(Analysis *analysis)
{
	take_steps(analysis, 0);
	for (GList *link = analysis->connections.head; link; link = link->next) {
		AnalysedConnection *own = link->data;

		dependencies_end(&analysis->dependencies, &own->graph, own->connection, 0);
		steps_clear_source(&own->source);
		tcp_flow_interrupt(&own->flow);
	}
}

static void
take_packet(Analysis *analysis, AnalysedConnection *own, const TracePacket *packet)
{
	Payload payload;

	take_steps(analysis, STEP_LOOKAHEAD);

	bool carries = tcp_flow_packet(&own->flow, packet, &payload);

	states_packet(&analysis->states, &own->states, packet, carries ? &payload.silence : NULL);
	if (carries)
		steps_packet(&analysis->steps, &own->source, packet, &payload);
}

static void
take_message(Analysis *analysis, AnalysedConnection *own, const TraceRecord *record)
{
	const TraceMessage *message = &record->message;
	const MessageType *type = message_types_find(&analysis->types, message->name);
	Answered answered = steps_message(&analysis->steps, &own->source, message, type);

	stream_frame(&own->flow.streams[trace_message_direction(message)], message->end_offset);
	states_message(&analysis->states, &own->states, message->time_ns);
	if (!analysis->states_only)
		evidence_message(&analysis->evidence, &own->evidence, type, message);
	if (G_UNLIKELY(analysis->steps.queue.count > 2 * STEP_LOOKAHEAD))
		take_steps(analysis, STEP_LOOKAHEAD);
	if (message->text)
		toolkit_evidence_name(&analysis->toolkits, message->text);
	if (!time_range_has(&analysis->range, message->time_ns))
		return;
	traffic_message(&analysis->traffic, message);
	if (answered.query)
		traffic_answer(&analysis->traffic, answered.query->name, answered.latency_ns);
	if (message->length >= EVIDENCE_BULK && !analysis->states_only &&
	    message->kind == TRACE_REQUEST)
		evidence_bulk(&analysis->evidence, &own->evidence, type, message,
		              own->source.stack_id);
	if (G_UNLIKELY(message->flags & (TRACE_MESSAGE_INFERRED | TRACE_MESSAGE_UNNUMBERED)))
		provenance_record(&analysis->provenance, record);
}

__attribute__((noinline)) static void
take_other(Analysis *analysis, AnalysedConnection *own, const TraceRecord *record)
{
	if (record->kind == TRACE_CLOSE) {
		close_connection(analysis, own, record->time_ns);
		return;
	}
	if (record->kind == TRACE_SETUP && record->extent.length)
		states_message(&analysis->states, &own->states, record->time_ns);
	tcp_flow_record(&own->flow, record);
	steps_record(&analysis->steps, &own->source, record);
	provenance_record(&analysis->provenance, record);
	if (analysis->steps.queue.count > 2 * STEP_LOOKAHEAD)
		take_steps(analysis, STEP_LOOKAHEAD);
}

void
analysis_feed(Analysis *analysis, const TraceRecord *record)
{
	AnalysedConnection *own = record->connection ? own_of(record->connection) : NULL;
	/* The observer sees a connection's last spans and waits before its end. */
	bool observe_first = record->kind != TRACE_OPEN && record->kind != TRACE_CLOSE;

	if (analysis->observer.record && observe_first)
		analysis->observer.record(analysis->observer.data, record);

	if (own && record->kind == TRACE_MESSAGE)
		take_message(analysis, own, record);
	else if (own && record->kind == TRACE_PACKET)
		take_packet(analysis, own, &record->packet);
	else if (own)
		take_other(analysis, own, record);
	else if (record->connection && record->kind == TRACE_OPEN)
		open_connection(analysis, record);
	else if (record->kind == TRACE_STACK)
		glossary_define_stack(analysis->glossary, &record->stack);
	else if (!record->connection && provenance_record(&analysis->provenance, record))
		interrupt(analysis);

	if (analysis->observer.record && !observe_first)
		analysis->observer.record(analysis->observer.data, record);
}

static void
report_times(const Analysis *analysis, const Moment moments[MILESTONES], Report *report)
{
	const Moment *settled = &moments[MILESTONE_SETTLED];
	bool whole = !analysis->from.kind && !analysis->to.kind;

	for (int i = 0; i < MILESTONES; i++) {
		report->milestones_s[i] =
			moments[i].time_ns ? seconds(moments[i].time_ns - report->origin_ns) : NAN;
		report->milestone_round_trips[i] = moments[i].round_trips;
		report->milestone_bytes[i] = moments[i].bytes;
	}
	time_spent_divide(time_budget_spent(&analysis->budget), report->duration_s, report->time_s);
	time_spent_divide(settled->spent,
	                  seconds(MAX(settled->time_ns - analysis->states.begin_ns, 0)),
	                  report->start_up_time_s);
	for (Part part = 0; part < PARTS; part++) {
		if (!report->waits && part != PART_TRANSFER)
			report->time_s[part] = NAN;
		if (!report->waits || !whole || !settled->time_ns ||
		    !moments[MILESTONE_PAINTED].time_ns)
			report->start_up_time_s[part] = NAN;
	}
	report->input_to_drawing = histogram_spread(&analysis->responsiveness.input_to_drawing);
	report->frame_interval = histogram_spread(&analysis->responsiveness.frame_interval);
}

static Costing
costing_for(const Analysis *analysis, const Report *report, size_t index)
{
	Costing costing = { .index = index };
	const ReportDirection *all = report->all.directions;
	/* A tunnel takes requests at once, so only their size shows their share. */
	bool by_states = !report->path.tunnel && all[0].block_send_s + all[1].block_send_s > 0;
	double weights[] = { by_states ? all[0].block_send_s : all[0].bytes,
		             by_states ? all[1].block_send_s : all[1].bytes };

	for (int way = 0; way < TRACE_DIRECTIONS; way++)
		costing.transfer_s[way] =
			report->cost_link_is_own
				? report->time_s[PART_TRANSFER] * weights[way] /
					  (weights[0] + weights[1])
				: simulator_result(analysis->simulator, index).transfer_s[way];
	return costing;
}

Report *
analysis_snapshot(Analysis *analysis, TraceNames *names)
{
	Report *report = report_new();
	Milestones milestones;

	report->names = trace_names_ref(names);
	report->glossary = glossary_ref(analysis->glossary);
	report->origin_ns = analysis->origin_ns;
	provenance_report(&analysis->provenance, report);
	traffic_report(&analysis->traffic, report);
	states_report(&analysis->states, report);
	provenance_name_program(report, !analysis->chosen);
	paths_report(&analysis->paths, report);
	milestones_conclude(&analysis->milestones, &milestones);
	for (int i = 0; analysis->joined_late && i < MILESTONES; i++)
		milestones.moments[i].time_ns = 0;
	report_times(analysis, milestones.moments, report);

	size_t index =
		predictions_report(&analysis->predictions, analysis->simulator, &milestones,
	                           seconds(analysis->states.zero_ns - report->origin_ns), report);
	Costing costing = costing_for(analysis, report, index);
	g_autoptr(GPtrArray) costs = costs_list(&analysis->evidence, &costing, report);

	costs_by_request(costs, report);
	findings_report(costs, report);
	callers_report(costs, report);
	causes_report(costs, &analysis->evidence.questions, report);
	actions_report(&analysis->actions, seconds(analysis->states.zero_ns - report->origin_ns),
	               report);
	verdict_report(report);
	remedies_report(&analysis->toolkits, report);
	milestones_clear(&milestones);
	return report;
}
