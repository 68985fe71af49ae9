/* Decides what caused each of a connection's events, and whether the client waited for it. */
#include "analyse/graph/events.h"

#include "analyse/thresholds.h"

static void
forget_candidate(Events *events, GraphNodes *nodes)
{
	graph_node_set(nodes, &events->candidate.node, NULL);
	graph_node_set(nodes, &events->candidate.cause, NULL);
	events->candidate.exposure = false;
}

void
events_clear(Events *events, GraphNodes *nodes)
{
	forget_candidate(events, nodes);
	graph_node_set(nodes, &events->ask.node, NULL);
	*events = (Events){ 0 };
}

void
events_write(Events *events, GraphNodes *nodes, const GraphWrite *graph_write)
{
	const Write *write = &graph_write->step->write;

	if (events->candidate.node)
		forget_candidate(events, nodes);
	events->slept_ns = events->woke_ns = 0;
	events->last_stack_id = write->stack_id;
	if (!write->to_peer)
		return;
	graph_node_set(nodes, &events->ask.node, graph_write->node);
	events->ask.request = write->trigger;
	events->ask.stack_id = write->stack_id;
	events->ask.demands_event = write->demands_event;
	events->ask.last_of_write = write->trigger.x_seq == write->last.x_seq;
	events->ask.open = true;
	events->ask.last_ns = graph_write->node->time_ns;
}

void
events_sleep(Events *events, const Step *step)
{
	events->slept_ns = MIN(events->slept_ns + step->sleep.length_ns, step->time_ns);
	events->woke_ns = step->time_ns;
	events->sleep = step->sleep;
}

/* Whether the event is what another client made of the last request to it. */
static bool
answers_ask(const Events *events, const StepMessage *event, int64_t since_ns)
{
	const StepMessage *request = &events->ask.request;
	X11Role role = event->type->role;
	bool soon = since_ns - events->ask.last_ns <= EVENT_DELAY_NS;

	if (!events->ask.node || event->x_seq < request->x_seq)
		return false;
	if (request->type->role == X11_ROLE_CONVERT_SELECTION)
		return role == X11_ROLE_SELECTION_NOTIFY && events->ask.open;
	if (request->type->role == X11_ROLE_SEND_EVENT)
		return role == X11_ROLE_CLIENT_MESSAGE && events->ask.open &&
		       (soon || (event->label && event->label == request->label));
	return role == X11_ROLE_EXPOSURE &&
	       (soon || (events->ask.open && events->ask.demands_event));
}

/* The request of `write` that caused the event, if the client may be waiting for it. An event bears
 * the number of the last request, whether or not that caused it. */
static const StepMessage *
direct_cause(const SentWrite *write, const Delivery *delivery)
{
	const StepMessage *event = &delivery->query.request, *cause = &write->cause;
	X11Role role = event->type->role;

	if (role == X11_ROLE_EXPOSURE)
		return event->x_seq == cause->x_seq ? cause : &write->last;
	if (event->x_seq == write->last.x_seq && (delivery->failed || role == X11_ROLE_DRAWN))
		return &write->last;
	/* A client that means to wait asks nothing more of the server first, though it may draw.
	 * The hints of EWMH are set for the window manager to read, not to get an event. */
	if (event->x_seq == cause->x_seq &&
	    !(cause->type->role == X11_ROLE_CHANGE_PROPERTY && cause->label &&
	      g_str_has_prefix(cause->label, "_NET_")))
		return cause;
	return NULL;
}

bool
events_deliver(Events *events, GraphNodes *nodes, const Replies *replies, GraphDelivery *delivery)
{
	const Step *step = delivery->step;
	const StepMessage *event = &step->delivery.query.request;
	X11Role role = event->type->role;
	const SentWrite *write = event->x_seq && role != X11_ROLE_PRESS && role != X11_ROLE_INPUT
	                                 ? replies_write_of(replies, event->x_seq)
	                                 : NULL;

	if (!write)
		return false;

	/* When a request that it followed at once would have been written. */
	int64_t since_ns = step->time_ns - step->path->least_ns - write->backlog_ns;
	bool soon = since_ns - write->node->time_ns <= EVENT_DELAY_NS;
	bool by_server = write->node != events->ask.node && event->x_seq < write->last.x_seq;
	bool from_peer = !by_server && answers_ask(events, event, since_ns);
	const GraphNode *cause = from_peer ? events->ask.node : write->node;
	const StepMessage *request = from_peer ? &events->ask.request
	                             : soon && write->number == replies->written
	                                     ? direct_cause(write, &step->delivery)
	                                     : NULL;

	delivery->asked_for = from_peer;
	events->gets_exposures |= role == X11_ROLE_EXPOSURE;
	if (from_peer) {
		events->ask.open = false;
		events->ask.last_ns = since_ns;
	}
	if (request) {
		graph_node_set(nodes, &events->candidate.node, delivery->node);
		graph_node_set(nodes, &events->candidate.cause, cause);
		events->candidate.request = *request;
		events->candidate.event = *event;
		events->candidate.stack_id =
			from_peer ? events->ask.stack_id : events->last_stack_id;
		events->candidate.from_peer = from_peer;
		events->candidate.exposure |= role == X11_ROLE_EXPOSURE;
		events->candidate.error = step->delivery.failed;
	}

	int64_t jitter_ns = path_present_limit_ns(step->path) - step->path->least_ns;

	delivery->cause = (GraphEdge){ cause, MAX(since_ns - jitter_ns - cause->time_ns, 0) };
	return from_peer || soon;
}

GraphWait
events_wait_for_peer(const Events *events, int64_t time_ns)
{
	const StepMessage *request = &events->ask.request;

	return (GraphWait){
		.wait = { NULL, WAIT_EVENT, events->ask.node->time_ns, time_ns, request->x_seq,
		          request->type->name, .stack_id = events->ask.stack_id },
		.from = events->ask.node,
		.query.request = *request,
		.for_peer = true,
		.unanswered = events->ask.open,
	};
}

/* A thread that was seen to sleep on the connection says what woke it. Otherwise the time does. */
static bool
reacted(const Events *events, const Chain *chain, int64_t time_ns)
{
	const GraphNode *event = events->candidate.node;
	int64_t crossing_ns = event->time_ns - events->candidate.cause->time_ns;
	int64_t limit_ns = events->candidate.exposure ? PAINT_REACTION_NS : EVENT_REACTION_NS;

	if (events->woke_ns >= event->time_ns && events->sleep.thread == chain->thread) {
		if (events->sleep.end == TRACE_SLEEP_READABLE &&
		    events->woke_ns - event->time_ns <= EVENT_REACTION_NS)
			return true;
		if (events->sleep.end == TRACE_SLEEP_TIMEOUT)
			return false;
	}
	return time_ns - event->time_ns <=
	       MAX(limit_ns, MIN(crossing_ns, EVENT_DELAY_NS) * EVENT_REACTION_SHARE);
}

/* A client that has asked another for something and falls silent is waiting for it: if it is
 * watched, only while it sleeps on the connection. */
static bool
waited_in_vain(const Events *events, const Chain *chain, int64_t time_ns, bool closing)
{
	if (!events->ask.open || !events->ask.demands_event || events->ask.node != chain->wrote)
		return false;

	int64_t silence_ns = time_ns - chain_latest(chain)->time_ns;
	bool hears = events->gets_exposures ||
	             events->ask.request.type->role == X11_ROLE_CONVERT_SELECTION;

	if (silence_ns < PEER_WAIT_NS)
		return false;
	if (chain->thread)
		return (hears || closing) && events->slept_ns > silence_ns / 2 &&
		       events->sleep.end != TRACE_SLEEP_READABLE;
	return hears && events->ask.last_of_write;
}

bool
events_judge(const Events *events, const Chain *chain, int64_t time_ns, bool closing,
             GraphWait *wait)
{
	const GraphNode *event = events->candidate.node, *latest = chain_latest(chain);

	if (waited_in_vain(events, chain, time_ns, closing)) {
		*wait = events_wait_for_peer(events, time_ns);
		wait->wait.begin_ns = latest->time_ns;
		wait->from = latest;
		wait->hang = closing && time_ns - latest->time_ns >= HANG_NS;
		return true;
	}
	if (!event || !latest || event->order < latest->order || !reacted(events, chain, time_ns))
		return false;

	/* An event whose cause crossed during a round trip costs no further one. */
	bool crosses = !chain->woken && events->candidate.cause->order > chain->waited_order;
	const StepMessage *request = &events->candidate.request;
	bool error = events->candidate.error;

	*wait = (GraphWait){
		.wait = { NULL, error ? WAIT_REPLY : WAIT_EVENT, latest->time_ns,
		          MIN(event->time_ns, time_ns), request->x_seq, request->type->name,
		          error ? NULL : events->candidate.event.type->name,
		          .stack_id = events->candidate.stack_id },
		.from = latest,
		.to = crosses ? event : NULL,
		.query.request = *request,
		.event_label = events->candidate.event.label,
		.failed = error,
		.for_peer = events->candidate.from_peer,
	};
	return crosses || (wait->for_peer && event->time_ns - latest->time_ns >= PEER_WAIT_NS);
}
