/* Works out what each write and delivery waited for. */
#include "analyse/graph/dependencies.h"

#include "analyse/thresholds.h"

enum {
	/* A socket takes this much without making its writer wait. */
	SOCKET_BUFFER = 64 << 10,
};

void
dependencies_init(Dependencies *dependencies, GraphSink sink)
{
	*dependencies = (Dependencies){ .sink = sink };
	dependencies->origin = graph_node_new(&dependencies->nodes, 0);
}

void
dependencies_begin(Dependencies *dependencies, int64_t time_ns)
{
	dependencies->origin->time_ns = time_ns;
}

void
dependencies_clear(Dependencies *dependencies)
{
	chains_clear(&dependencies->chains);
	g_ptr_array_unref(dependencies->nodes.all);
}

static GraphContext
context_of(Dependencies *dependencies)
{
	return (GraphContext){ &dependencies->nodes, &dependencies->chains };
}

static Chain *
find_chain(Dependencies *dependencies, ConnectionGraph *graph, const Step *step, uint32_t thread)
{
	if (G_LIKELY(graph->writer && (graph->writer->thread == thread || !thread)))
		return graph->writer;
	graph->group = graph->group ?: chains_enter(&dependencies->chains, step->connection);

	Chain *chain = chains_find(&dependencies->chains, graph->group, thread);

	chain->path = chain->path ?: step->path;
	return chain;
}

/* Hands on the chain's round trip, if it has one open. It acts again at `time_ns`. */
static void
settle_round_trip(Dependencies *dependencies, Chain *chain, int64_t time_ns)
{
	GraphWait *wait = &chain->wait;

	if (!wait->wait.connection)
		return;
	wait->from = chain->wait_from;
	wait->to = chain->woken;
	/* A thread that went on writing was not yet waiting. */
	if (chain->thread && chain->wrote && chain->wrote->time_ns > wait->wait.begin_ns) {
		wait->also_from = chain->wrote;
		wait->wait.begin_ns = MIN(chain->wrote->time_ns, wait->to->time_ns);
	}
	wait->wait.end_ns = MAX(MIN(wait->to->time_ns, time_ns), wait->wait.begin_ns);
	wait->unseen_ns = MAX(wait->unseen_ns - (wait->to->time_ns - wait->wait.end_ns), 0);
	chain->waited_order = MAX(wait->to->order, chain->wrote ? chain->wrote->order : 0);
	dependencies->sink.wait(dependencies->sink.data, wait);
	wait->wait.connection = NULL;
}

static void
emit_wait(Dependencies *dependencies, GraphWait *wait, const TraceConnection *connection,
          const Path *path)
{
	wait->wait.connection = connection;
	wait->wait.end_ns = MAX(wait->wait.end_ns, wait->wait.begin_ns);
	wait->path = path;
	if (wait->to)
		wait->latency_ns = MIN(wait->wait.end_ns - wait->wait.begin_ns,
		                       path_present_limit_ns(path) + path_unseen_ns(path));
	dependencies->sink.wait(dependencies->sink.data, wait);
}

static void
settle_event_wait(Dependencies *dependencies, ConnectionGraph *graph, Chain *chain,
                  const TraceConnection *connection, int64_t time_ns, bool closing)
{
	GraphWait wait;

	if (!(graph->events.candidate.node || graph->events.ask.open) || graph->in_poll_loop ||
	    !events_judge(&graph->events, chain, time_ns, closing, &wait))
		return;
	emit_wait(dependencies, &wait, connection, chain->path);
	if (wait.to) {
		graph_node_set(&dependencies->nodes, &chain->woken, wait.to);
		chain->waited_order = wait.to->order;
	}
}

static void
add_edge(GraphWrite *write, const GraphNode *node, int64_t gap_ns)
{
	write->after[write->n_after++] = (GraphEdge){ node, MAX(gap_ns, 0) };
}

/* The client's own time between its last write and this, with no wait between. What the link held
 * up of a write that fits the socket went out while the client was already at other work. */
static int64_t
own_time_ns(Chain *chain, const Step *step, int64_t time_ns)
{
	int64_t link_ns = step->held_ns - step->unread_ns + chain->repair_ns;
	int64_t own_ns = MAX(time_ns - chain->wrote->time_ns - link_ns, 0);

	if (own_ns < ACK_REACTION_NS) {
		chain->run_held_ns += MIN(link_ns, time_ns - chain->wrote->time_ns);
		return own_ns;
	}
	own_ns += chain->run_bytes <= SOCKET_BUFFER ? chain->run_held_ns : 0;
	chain->run_bytes = chain->run_held_ns = 0;
	return own_ns;
}

static void
add_own_edges(GraphWrite *write, Chain *chain, int64_t time_ns)
{
	const Step *step = write->step;

	if (chain->woken && chain_latest(chain) == chain->woken) {
		write->pause_ns = MAX(time_ns - chain->woken->time_ns, 0);
		add_edge(write, chain->woken, write->pause_ns);
		/* Where threads are unknown, the last write may have been another's. */
		if (chain->thread && chain->wrote)
			add_edge(write, chain->wrote, write->pause_ns);
		chain->run_bytes = chain->run_held_ns = 0;
	} else if (chain->wrote) {
		write->pause_ns = own_time_ns(chain, step, time_ns);
		add_edge(write, chain->wrote, write->pause_ns);
		if (chain->woken)
			add_edge(write, chain->woken, 0);
		if (step->nagle)
			write->behind = (GraphEdge){ chain->wrote, step->write.ack_delay_ns };
		else if (step->unread_ns >= PEER_WAIT_NS)
			write->behind = (GraphEdge){ chain->wrote, step->unread_ns };
	}
	chain->run_bytes += step->bytes;
	chain->repair_ns = 0;
}

/* Time in which a chain waited for something else is not its own. */
static void
add_later_edge(GraphWrite *write, const GraphNode *node, int64_t time_ns)
{
	int64_t gap_ns = MAX(time_ns - node->time_ns, 0);

	for (unsigned i = 0; i < write->n_after; i++)
		write->after[i].gap_ns = MIN(write->after[i].gap_ns, gap_ns);
	add_edge(write, node, gap_ns);
}

static void
add_other_edges(Dependencies *dependencies, GraphWrite *write, Chain *chain, const Ring *ahead,
                int64_t time_ns)
{
	ChainPlace place = chains_place(&dependencies->chains, chain, ahead);
	const GraphNode *followed = place.followed;

	if (!write->n_after && place.beside && place.beside->start) {
		followed = chain_latest(place.beside);
		write->latest = (GraphEdge){ place.beside->start,
			                     MAX(time_ns - place.beside->start->time_ns, 0) };
	}
	/* It could not write until the other's grab was over. */
	if (write->step->grabbed_ns && place.beside)
		followed = chain_latest(place.beside);
	/* A thread that only draws beside another, on a timer, does so for as long as that one
	 * runs. */
	if (write->n_after && place.beside && place.beside->group == chain->group &&
	    !chain->waited_order && place.beside->waited_order)
		write->latest =
			(GraphEdge){ chain_latest(place.beside),
			             MAX(time_ns - chain_latest(place.beside)->time_ns, 0) };
	if (followed)
		add_later_edge(write, followed, time_ns);
	else if (!write->n_after)
		write->after[write->n_after++] =
			(GraphEdge){ dependencies->origin,
			             time_ns - dependencies->origin->time_ns };
}

/* A client that has asked another for something, and then sleeps and asks the same question again
 * and again, goes on until the other has acted or its time is up. No link makes that longer. */
static void
follow_poll_loop(Dependencies *dependencies, ConnectionGraph *graph, GraphWrite *write,
                 Chain *chain)
{
	const Step *step = write->step;
	const GraphNode *start = graph->events.ask.node;
	bool was_in_loop = graph->in_poll_loop;

	graph->in_poll_loop = write->polls && write->pause_ns >= SLEEP_NS &&
	                      graph->events.ask.open && (was_in_loop || chain->wrote == start);
	write->optional = graph->in_poll_loop;
	if (was_in_loop || graph->in_poll_loop)
		add_edge(write, start, step->time_ns - start->time_ns);
	if (was_in_loop && !graph->in_poll_loop) {
		GraphWait wait = events_wait_for_peer(&graph->events, step->time_ns);

		emit_wait(dependencies, &wait, step->connection, step->path);
	}
}

static void
note_passed(Dependencies *dependencies, const GraphWrite *write)
{
	const Step *step = write->step;
	X11Role role = step->write.trigger.type->role;

	if (role != X11_ROLE_SEND_EVENT && role != X11_ROLE_CONVERT_SELECTION)
		return;
	graph_node_set(&dependencies->nodes, &dependencies->passed.node, write->node);
	dependencies->passed.path = step->path;
	dependencies->passed.connection_id = step->connection->id;
	dependencies->passed.role = role;
}

static uint64_t
depth_of(const GraphWrite *write)
{
	uint64_t depth = 0;

	for (unsigned i = 0; i < write->n_after; i++)
		depth = MAX(depth, write->after[i].node->depth);
	if (write->optional)
		return write->after[write->n_after - 1].node->depth;
	return write->latest.node ? MIN(depth, write->latest.node->depth) : depth;
}

static void
take_write(Dependencies *dependencies, ConnectionGraph *graph, const Ring *ahead)
{
	const Step *step = ring_at(ahead, Step, 0);
	const StepMessage *last = &step->write.last;
	GraphNodes *nodes = &dependencies->nodes;
	Chain *chain = graph->writer = find_chain(dependencies, graph, step, step->write.thread);
	/* The handshake is not the client's own time. */
	int64_t time_ns = step->time_ns - step->write.connecting_ns;
	GraphNode *opening = step->write.opened_ns ? graph_node_new(nodes, time_ns) : NULL;
	GraphNode *node = graph_node_new(nodes, step->time_ns);
	GraphWrite write = {
		.step = step,
		.node = node,
		.opening = opening,
		.polls = step->write.requests == 1 && last->type &&
		         last->type == graph->last_query.type &&
		         last->subject == graph->last_query.subject &&
		         last->label == graph->last_query.label,
	};

	write.after_timeout =
		graph->events.woke_ns && graph->events.sleep.end == TRACE_SLEEP_TIMEOUT;
	chain->path = step->path;
	replies_judge(&graph->replies, context_of(dependencies), chain, step);
	settle_round_trip(dependencies, chain, time_ns);
	settle_event_wait(dependencies, graph, chain, step->connection, time_ns, false);
	add_own_edges(&write, chain, time_ns);
	if (G_UNLIKELY(dependencies->chains.recent.head != &chain->link || !write.n_after ||
	               (dependencies->chains.ended &&
	                dependencies->chains.ended->order > chain_latest(chain)->order)))
		add_other_edges(dependencies, &write, chain, ahead, time_ns);
	if (G_UNLIKELY(dependencies->press && chain_latest(chain) &&
	               dependencies->press_path == step->path &&
	               dependencies->press->order > chain_latest(chain)->order && !step->held_ns))
		add_later_edge(&write, dependencies->press, time_ns);
	if (G_UNLIKELY(graph->received) && write.n_after < GRAPH_EDGES - 1 &&
	    time_ns - graph->received->time_ns <= EVENT_DELAY_NS)
		add_later_edge(&write, graph->received, time_ns);
	if (G_UNLIKELY(graph->events.ask.open || graph->in_poll_loop))
		follow_poll_loop(dependencies, graph, &write, chain);
	node->depth = depth_of(&write);
	if (opening)
		opening->depth = node->depth;
	dependencies->sink.write(dependencies->sink.data, &write);

	replies_write(&graph->replies, context_of(dependencies), chain, &write);
	events_write(&graph->events, nodes, &write);
	graph_node_set(nodes, &graph->received, NULL);
	if (G_UNLIKELY(step->write.to_peer))
		note_passed(dependencies, &write);
	graph->last_query =
		step->write.last_query_x_seq == last->x_seq ? *last : (StepMessage){ 0 };
	if (!chain->start)
		graph_node_set(nodes, &chain->start, opening ?: node);
	graph_node_set(nodes, &chain->wrote, node);
	graph_node_set(nodes, &chain->woken, NULL);
	chain->asking = step->write.queries || opening;
	chains_touch(&dependencies->chains, chain);
	graph_node_set(nodes, &opening, NULL);
	graph_node_set(nodes, &node, NULL);
}

/* The user waits for every client before pressing, and any of them may answer the press. */
static void
follow_press(Dependencies *dependencies, GraphDelivery *delivery, GraphNode *node)
{
	GList *link = dependencies->chains.recent.head;

	for (unsigned i = 0, count = 0; link && i < GRAPH_EDGES; link = link->next, i++) {
		const Chain *chain = link->data;
		const GraphNode *latest = chain_latest(chain);

		if (latest && chain->path == delivery->step->path) {
			delivery->also_after[count++] = latest;
			delivery->cause.gap_ns =
				CLAMP(node->time_ns - latest->time_ns, 0, delivery->cause.gap_ns);
			node->depth = MAX(node->depth, latest->depth);
		}
	}
	graph_node_set(&dependencies->nodes, &dependencies->press, node);
	dependencies->press_path = delivery->step->path;
	dependencies->chains.presses++;
}

/* Where both clients are in the trace, a message between them crosses the link twice. */
static void
follow_passed(Dependencies *dependencies, ConnectionGraph *graph, GraphDelivery *delivery)
{
	const Step *step = delivery->step;
	const MessageType *type = step->delivery.query.request.type;
	const GraphNode *request = dependencies->passed.node;
	int64_t gap_ns = step->time_ns - step->path->least_ns - request->time_ns;
	bool matches = dependencies->passed.role == X11_ROLE_SEND_EVENT
	                       ? type->role == X11_ROLE_CLIENT_MESSAGE ||
	                                 type->role == X11_ROLE_SELECTION_NOTIFY
	                       : g_str_equal(type->name->text, "SelectionRequest");

	if (!matches || dependencies->passed.path != step->path ||
	    dependencies->passed.connection_id == step->connection->id || gap_ns > EVENT_DELAY_NS ||
	    gap_ns < -step->path->least_ns / 2)
		return;
	delivery->cause = (GraphEdge){ request, MAX(gap_ns, 0) };
	delivery->unprompted = false;
	dependencies->passed.path = NULL;
	graph_node_set(&dependencies->nodes, &graph->received, delivery->node);
}

static void
take_delivery(Dependencies *dependencies, ConnectionGraph *graph, const Step *step)
{
	GraphNode *node =
		graph_node_new(&dependencies->nodes, step->time_ns + step->delivery.unseen_ns);
	GraphDelivery delivery = { .step = step, .node = node };
	bool event = step->delivery.kind == DELIVERY_EVENT;

	graph->replies.error |= event && step->delivery.failed;
	delivery.unprompted =
		event ? !events_deliver(&graph->events, &dependencies->nodes, &graph->replies,
	                                &delivery)
		      : !replies_deliver(&graph->replies, context_of(dependencies), &delivery);
	if (G_UNLIKELY(event && dependencies->passed.path))
		follow_passed(dependencies, graph, &delivery);
	if (delivery.unprompted) {
		const Chain *latest =
			graph->writer ?: g_queue_peek_head(&dependencies->chains.recent);
		const GraphNode *before = latest ? chain_latest(latest) : NULL;

		before = before ?: dependencies->chains.ended ?: dependencies->origin;
		delivery.cause = (GraphEdge){ before, MAX(node->time_ns - before->time_ns, 0) };
	}
	node->depth = delivery.cause.node->depth + !delivery.unprompted;
	if (G_UNLIKELY(event && step->delivery.query.request.type->role == X11_ROLE_PRESS))
		follow_press(dependencies, &delivery, node);
	dependencies->sink.delivery(dependencies->sink.data, &delivery);
	graph_node_set(&dependencies->nodes, &node, NULL);
}

static void
take_note(Dependencies *dependencies, ConnectionGraph *graph, const Step *step)
{
	Chain *chain = find_chain(dependencies, graph, step, step->wait.thread);
	const SentWrite *write = replies_write_of(&graph->replies, step->wait.x_seq);

	/* Another thread may have written its requests for it. */
	if (chain->wait.wait.connection && write && write->node->order > chain->woken->order)
		settle_round_trip(dependencies, chain, INT64_MAX);
	replies_note(&graph->replies, context_of(dependencies), chain, step);
}

void
dependencies_step(Dependencies *dependencies, ConnectionGraph *graph, const Ring *ahead)
{
	const Step *step = ring_at(ahead, Step, 0);

	switch (step->kind) {
	case STEP_WRITE:
		take_write(dependencies, graph, ahead);
		break;
	case STEP_REPAIR:
		if (graph->writer)
			graph->writer->repair_ns =
				MIN(graph->writer->repair_ns + step->held_ns - step->unread_ns,
			            step->time_ns);
		break;
	case STEP_DELIVERY:
		take_delivery(dependencies, graph, step);
		break;
	case STEP_WAIT:
		take_note(dependencies, graph, step);
		break;
	case STEP_SLEEP:
		events_sleep(&graph->events, step);
		break;
	}
}

static void
find_hang(Dependencies *dependencies, ConnectionGraph *graph, const TraceConnection *connection,
          int64_t time_ns)
{
	const SentWrite *write = replies_unanswered(&graph->replies);

	if (!write || time_ns - chain_latest(write->writer)->time_ns < HANG_NS)
		return;

	const MessageType *type = write->opening ? NULL : write->last.type;
	GraphWait wait = {
		.wait = { NULL, type ? WAIT_REPLY : WAIT_SETUP, write->node->time_ns, time_ns,
		          write->last.x_seq, type ? type->name : NULL },
		.from = write->node,
		.query.request = write->last,
		.unanswered = true,
		.hang = true,
	};

	emit_wait(dependencies, &wait, connection, write->writer->path);
}

void
dependencies_end(Dependencies *dependencies, ConnectionGraph *graph,
                 const TraceConnection *connection, int64_t time_ns)
{
	for (unsigned i = 0; graph->group && i < graph->group->chains->len; i++) {
		Chain *chain = graph->group->chains->pdata[i];

		if (chain->wait.wait.connection == connection)
			settle_round_trip(dependencies, chain, time_ns ?: INT64_MAX);
	}
	if (graph->writer && time_ns) {
		settle_event_wait(dependencies, graph, graph->writer, connection, time_ns, true);
		find_hang(dependencies, graph, connection, time_ns);
	}
	if (graph->writer)
		graph->writer->asking = false;
	graph->in_poll_loop = false;
	replies_clear(&graph->replies, &dependencies->nodes);
	events_clear(&graph->events, &dependencies->nodes);
}

void
dependencies_close(Dependencies *dependencies, ConnectionGraph *graph)
{
	replies_clear(&graph->replies, &dependencies->nodes);
	events_clear(&graph->events, &dependencies->nodes);
	graph_node_set(&dependencies->nodes, &graph->received, NULL);
	if (graph->group)
		chains_leave(&dependencies->chains, &dependencies->nodes, graph->group);
}
