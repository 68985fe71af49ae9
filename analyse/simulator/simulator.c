/* Runs the dependency graph on other links as it goes by. */
#include "analyse/simulator/simulator.h"

#include <math.h>

#include "analyse/simulator/ssh.h"
#include "analyse/thresholds.h"

/* Until the recorder's first figure for a connection; its setup compresses about so well. */
#define USUAL_SHARE 0.25

enum {
	HANDSHAKE_BYTES = 2 * 60,
	/* A query and its answer, which are part of the round trip and no transfer. */
	EXCHANGE_BYTES = 64,
};

/* A connection on one link. */
struct SimulatedConnection {
	TcpSender senders[TRACE_DIRECTIONS];
	SshWindow window;
	double asked_s, answered_s;    /* at the server: the last write to be answered, and when */
	double event_cause_s, event_s; /* the same for the last event */
};

/* The run on one link. */
typedef struct {
	TcpLink link;
	LinkVia via;
	double exchange_s;
	LinkQueue queues[TRACE_DIRECTIONS];
	double tunnel_windows[TRACE_DIRECTIONS]; /* of the one TCP connection that ssh has */
	Cover charged;

	double acted_s, carried_s; /* the last write or end of a wait, and when that had crossed */
	double behind_s;           /* the latest of those that have fallen behind the trace */
	double last_s;             /* the last node but an unprompted one */
	RunProgress total, out_of_range;
	double begin_s, end_s, end_acted_s;
} LinkRun;

struct Simulator {
	size_t n_links, n_costed;
	LinkRun *runs;
	const TimeRange *range;
	NodeTimes *times; /* by slot, then by link */
	size_t n_slots;
	int64_t origin_ns, last_ns;
	bool range_begun, range_ended;
	Cover charged; /* on the trace's own link */
	double *costs_s;
	uint64_t bytes, unsampled_bytes;
};

Simulator *
simulator_new(const Link *links, size_t n_links, size_t n_costed, const TimeRange *range)
{
	Simulator *simulator = g_new0(Simulator, 1);

	simulator->n_links = n_links;
	simulator->n_costed = n_costed;
	simulator->range = range;
	simulator->runs = g_new0(LinkRun, n_links);
	simulator->costs_s = g_new0(double, n_links + 1);
	simulator->times = g_new0(NodeTimes, n_links);
	simulator->n_slots = 1;
	for (size_t i = 0; i < n_links; i++) {
		LinkRun *run = &simulator->runs[i];

		run->via = links[i].via;
		run->link = run->via == LINK_VIA_RAW ? tcp_link(&links[i]) : ssh_link(&links[i]);
		run->exchange_s =
			2 * run->link.arrival_s +
			2 * wire_bytes(run->link.segment, EXCHANGE_BYTES) * run->link.byte_s;
	}
	return simulator;
}

void
simulator_begin(Simulator *simulator, int64_t origin_ns)
{
	simulator->origin_ns = simulator->last_ns = origin_ns;
}

void
simulator_free(Simulator *simulator)
{
	for (LinkRun *run = simulator->runs; run < simulator->runs + simulator->n_links; run++) {
		link_queue_clear(&run->queues[TRACE_TO_SERVER]);
		link_queue_clear(&run->queues[TRACE_TO_CLIENT]);
		cover_clear(&run->charged);
	}
	cover_clear(&simulator->charged);
	g_free(simulator->runs);
	g_free(simulator->costs_s);
	g_free(simulator->times);
	g_free(simulator);
}

static inline NodeTimes *
times_of(const Simulator *simulator, const GraphNode *node)
{
	return simulator->times + node->slot * simulator->n_links;
}

const NodeTimes *
simulator_times(const Simulator *simulator, const GraphNode *node)
{
	return times_of(simulator, node);
}

static inline void
make_room(Simulator *simulator, const GraphNode *node)
{
	if (G_UNLIKELY(node->slot >= simulator->n_slots)) {
		simulator->n_slots = 2 * node->slot + 64;
		simulator->times = g_renew(NodeTimes, simulator->times,
		                           simulator->n_slots * simulator->n_links);
	}
}

/* The moment on a link that stands for a time in the trace, after the last node. */
static double
moment_s(const Simulator *simulator, const LinkRun *run, int64_t time_ns)
{
	return MAX(run->last_s, run->behind_s) + seconds(MAX(time_ns - simulator->last_ns, 0));
}

__attribute__((noinline)) static void
cross_range(Simulator *simulator, int64_t time_ns)
{
	const TimeRange *range = simulator->range;
	bool begins = !simulator->range_begun && time_ns >= range->from_ns;
	bool ends = !simulator->range_ended && time_ns > range->to_ns;

	for (LinkRun *run = simulator->runs; run < simulator->runs + simulator->n_links; run++) {
		if (begins && range->from_ns > simulator->origin_ns)
			run->begin_s = run->end_s = moment_s(simulator, run, range->from_ns);
		if (ends)
			run->end_s = MAX(run->end_s, moment_s(simulator, run, range->to_ns));
	}
	simulator->range_begun |= begins;
	simulator->range_ended |= ends;
}

/* Returns whether the step counts towards the duration. */
static inline bool
begin_step(Simulator *simulator, SimulatedConnection **connection, const Step *step,
           const GraphNode *node)
{
	if (G_UNLIKELY(!*connection)) {
		*connection = g_new0(SimulatedConnection, simulator->n_links);
		for (size_t i = 0; i < simulator->n_links; i++)
			for (int way = 0; way < TRACE_DIRECTIONS; way++)
				(*connection)[i].senders[way] = tcp_sender(
					-INFINITY, simulator->runs[i].tunnel_windows[way]);
	}
	if (G_UNLIKELY(!simulator->range_begun || step->time_ns > simulator->range->to_ns))
		cross_range(simulator, step->time_ns);
	make_room(simulator, node);
	simulator->bytes += step->bytes;
	simulator->unsampled_bytes += step->per_mille ? 0 : step->bytes;
	return step->ends_message && time_range_has(simulator->range, step->time_ns);
}

static inline double
carry(LinkRun *run, SimulatedConnection *connection, TraceDirection way, double time_s,
      const Step *step)
{
	TcpSender *sender = &connection->senders[way];

	if (run->via == LINK_VIA_RAW)
		return tcp_send(sender, &run->link, &run->queues[way], time_s, step->bytes,
		                step->joined);

	SshData data = { step->bytes, step->joined, step->ends_message, 0 };

	if (run->via == LINK_VIA_SSH_COMPRESSED)
		data.share = step->per_mille ? step->per_mille / 1000.0 : USUAL_SHARE;
	time_s = ssh_send(way == TRACE_TO_CLIENT ? &connection->window : NULL, sender, &run->link,
	                  &run->queues[way], time_s, data);
	run->tunnel_windows[way] = sender->window;
	return time_s;
}

/* `traced_s` is the node's moment in the trace. */
static inline void
note_act(LinkRun *run, const NodeTimes *times, double traced_s)
{
	run->acted_s = times->client_s;
	run->carried_s = times->carried_s;
	/* A chain that keeps up with the trace may be a clock, ticking beside a start-up that this
	 * link makes shorter. */
	if (times->carried_s > traced_s)
		run->behind_s = MAX(run->behind_s, times->carried_s);
}

static inline double
edge_s(const Simulator *simulator, const GraphEdge *edge, size_t link)
{
	return times_of(simulator, edge->node)[link].client_s + seconds(edge->gap_ns);
}

/* Returns the share of the interval that no earlier wait has been charged for. */
static inline double
charge(Cover *charged, int64_t begin_ns, int64_t end_ns)
{
	int64_t before_ns = charged->total_ns;

	cover_add(charged, begin_ns, end_ns);
	return charged->total_ns - before_ns == end_ns - begin_ns
	               ? 1
	               : (double)(charged->total_ns - before_ns) / MAX(end_ns - begin_ns, 1);
}

static inline void
add_progress(RunProgress *progress, double latency_s, double up_s, double down_s)
{
	progress->latency_s += latency_s;
	progress->transfer_s[TRACE_TO_SERVER] += up_s;
	progress->transfer_s[TRACE_TO_CLIENT] += down_s;
}

/* `counted` is whether the time lies in the range. */
static inline void
spend(LinkRun *run, bool counted, double latency_s, double up_s, double down_s)
{
	add_progress(&run->total, latency_s, up_s, down_s);
	if (!counted)
		add_progress(&run->out_of_range, latency_s, up_s, down_s);
}

/* Puts a time in which the client cannot write down to the transfer of its requests. */
static void
charge_blocked_send(LinkRun *run, double begin_s, double end_s, bool counted)
{
	if (end_s <= begin_s)
		return;

	double up_s = (end_s - begin_s) *
	              charge(&run->charged, simulator_ns(begin_s), simulator_ns(end_s));

	spend(run, counted, 0, up_s, 0);
}

static double
held_until_s(const Simulator *simulator, const GraphWrite *write, size_t link)
{
	const LinkRun *run = &simulator->runs[link];
	const NodeTimes *before = times_of(simulator, write->behind.node) + link;
	double gap_s = seconds(write->behind.gap_ns);

	if (!write->step->nagle || run->via == LINK_VIA_RAW)
		return before->server_s + gap_s + run->link.rtt_s / 2;
	/* Behind ssh the ACK comes from the client's own host, where Linux delays it only while
	 * the answers come sooner than that delay. */
	return before->client_s + (run->link.rtt_s < gap_s ? gap_s : 0);
}

/* Returns when the write is made, or NAN if it is left out. */
__attribute__((noinline)) static double
place_write(Simulator *simulator, const GraphWrite *write, size_t link)
{
	LinkRun *run = &simulator->runs[link];
	double time_s = edge_s(simulator, &write->after[0], link), last_s = time_s;

	for (unsigned edge = 1; edge < write->n_after; edge++) {
		last_s = edge_s(simulator, &write->after[edge], link);
		time_s = MAX(time_s, last_s);
	}
	if (write->optional && last_s < time_s)
		return NAN;
	if (write->latest.node)
		time_s = MIN(time_s, edge_s(simulator, &write->latest, link));
	if (write->opening) {
		times_of(simulator, write->opening)[link] = (NodeTimes){ time_s, time_s, time_s };
		/* The first connection to open may not be the first in the trace. */
		if (!simulator->range->from_ns)
			run->begin_s = MIN(run->begin_s, seconds(write->step->write.opened_ns -
			                                         simulator->origin_ns));
		time_s += run->link.rtt_s + HANDSHAKE_BYTES * run->link.byte_s;
	}
	if (!write->behind.node)
		return time_s;

	double free_s = fmax(time_s, held_until_s(simulator, write, link));

	/* The gap is the time in which the server did not read. */
	if (!write->step->nagle)
		charge_blocked_send(run, time_s, free_s - seconds(write->behind.gap_ns),
		                    time_range_has(simulator->range, write->step->time_ns));
	return free_s;
}

__attribute__((flatten)) void
simulator_write(Simulator *simulator, SimulatedConnection **connection, const GraphWrite *write)
{
	const Step *step = write->step;
	bool counted = begin_step(simulator, connection, step, write->node);

	if (write->opening)
		make_room(simulator, write->opening);

	NodeTimes *times = times_of(simulator, write->node);
	const NodeTimes *first = times_of(simulator, write->after[0].node);
	double gap_s = seconds(write->after[0].gap_ns);
	double traced_s = seconds(step->time_ns - simulator->origin_ns);
	bool one_edge = write->n_after == 1 && !write->latest.node && !write->opening &&
	                !write->behind.node;

	for (size_t i = 0; i < simulator->n_links; i++, times++) {
		LinkRun *run = &simulator->runs[i];
		double time_s =
			one_edge ? first[i].client_s + gap_s : place_write(simulator, write, i);

		if (G_UNLIKELY(isnan(time_s))) {
			*times = (NodeTimes){ first[i].client_s, first[i].client_s, NAN };
			continue;
		}
		times->client_s = time_s;
		times->carried_s = carry(run, *connection + i, TRACE_TO_SERVER, time_s, step);
		times->server_s = times->carried_s + run->link.arrival_s;
		note_act(run, times, traced_s);
		run->last_s = times->carried_s;
		if (counted) {
			run->end_s = MAX(run->end_s, times->carried_s);
			run->end_acted_s = MAX(run->end_acted_s, time_s);
		}
	}
	simulator->last_ns = step->time_ns;
}

__attribute__((flatten)) void
simulator_deliver(Simulator *simulator, SimulatedConnection **connection,
                  const GraphDelivery *delivery)
{
	const Step *step = delivery->step;
	bool counted = begin_step(simulator, connection, step, delivery->node);
	double gap_s = seconds(delivery->cause.gap_ns);
	const NodeTimes *cause = times_of(simulator, delivery->cause.node);
	NodeTimes *times = times_of(simulator, delivery->node);

	for (size_t i = 0; i < simulator->n_links; i++, cause++) {
		LinkRun *run = &simulator->runs[i];
		SimulatedConnection *own = *connection + i;
		double sent_s = cause->server_s, time_s;

		if (delivery->unprompted) {
			time_s = cause->client_s;
			for (int other = 0; other < GRAPH_EDGES && delivery->also_after[other];
			     other++)
				time_s = MAX(time_s,
				             times_of(simulator, delivery->also_after[other])[i]
				                     .client_s);
			time_s += gap_s;
			sent_s = time_s - run->link.rtt_s / 2;
		} else if (G_UNLIKELY(isnan(sent_s))) {
			time_s = cause->client_s;
		} else {
			/* The server works through a client's requests in order. */
			bool in_order = sent_s >= own->asked_s;

			if (in_order && step->delivery.write) {
				own->asked_s = sent_s;
				sent_s = MAX(sent_s, own->answered_s) + gap_s;
				/* It also follows the events that the server made of them. */
				if (own->event_cause_s <= own->asked_s &&
				    own->event_s - own->event_cause_s <= seconds(EVENT_DELAY_NS))
					sent_s = MAX(sent_s, own->event_s);
				own->answered_s = sent_s;
			} else {
				own->event_cause_s = sent_s;
				own->event_s = sent_s += gap_s;
			}
			time_s = run->link.arrival_s +
			         carry(run, own, TRACE_TO_CLIENT, sent_s, step);
			run->last_s = time_s;
		}
		times[i] = (NodeTimes){ time_s, time_s, sent_s };
		if (counted) {
			run->end_s = MAX(run->end_s, time_s);
			run->end_acted_s = MAX(run->end_acted_s, time_s);
		}
	}
	if (!delivery->unprompted)
		simulator->last_ns = step->time_ns;
}

const double *
simulator_wait(Simulator *simulator, const GraphWait *wait)
{
	int64_t length_ns = wait->wait.end_ns - wait->wait.begin_ns;
	bool counted = time_range_has(simulator->range, wait->wait.end_ns);
	bool by_peer = wait->wait.kind == WAIT_EVENT;
	int rounds = wait->wait.kind == WAIT_SETUP ? 2 : 1;
	double own_s =
		seconds(by_peer ? length_ns - wait->latency_ns : wait->server_ns + wait->unread_ns);
	const NodeTimes *from = times_of(simulator, wait->from);
	const NodeTimes *also_from = times_of(simulator, wait->also_from ?: wait->from);
	const NodeTimes *to = wait->to ? times_of(simulator, wait->to) : NULL;
	double traced_s = to ? seconds(wait->to->time_ns - simulator->origin_ns) : 0;
	double peer_s = wait->for_peer ? MAX(own_s, 0) : 0;

	for (size_t i = 0; to && i < simulator->n_links; i++)
		note_act(&simulator->runs[i], &to[i], traced_s);
	for (size_t i = 0; i < simulator->n_costed; i++) {
		LinkRun *run = &simulator->runs[i];
		double begin_s = MAX(from[i].client_s, also_from[i].client_s);
		double end_s = to ? MAX(to[i].client_s, begin_s) : begin_s + seconds(length_ns);
		double share = charge(&run->charged, simulator_ns(begin_s), simulator_ns(end_s));
		double link_s = to ? MAX(end_s - begin_s - own_s, 0) * share : 0;
		double latency_s = MIN(link_s, rounds * run->exchange_s * share);
		double up_s = CLAMP((from[i].carried_s - begin_s) * share, 0, link_s - latency_s);

		spend(run, counted, latency_s, up_s, link_s - latency_s - up_s);
		simulator->costs_s[i] = latency_s + peer_s * share;
	}

	int64_t cost_ns = wait->for_peer
	                          ? length_ns
	                          : wait->latency_ns + (by_peer ? 0 : path_unseen_ns(wait->path));

	simulator->costs_s[simulator->n_links] =
		seconds(MIN(cost_ns, length_ns)) *
		charge(&simulator->charged, wait->wait.begin_ns, wait->wait.end_ns);
	return simulator->costs_s;
}

bool
simulator_place_wait(const Simulator *simulator, const GraphWait *wait, int64_t *begin_ns,
                     int64_t *end_ns)
{
	const NodeTimes *to = wait->to ? times_of(simulator, wait->to) : NULL;
	double begin_s = times_of(simulator, wait->from)->carried_s;

	if (wait->also_from)
		begin_s = MAX(begin_s, times_of(simulator, wait->also_from)->carried_s);
	*begin_ns = simulator->origin_ns + simulator_ns(begin_s);
	*end_ns = to ? simulator->origin_ns + simulator_ns(MAX(to->client_s, begin_s))
	             : *begin_ns + (wait->wait.end_ns - wait->wait.begin_ns);
	return !to || !isnan(to->server_s);
}

RunProgress
simulator_progress(const Simulator *simulator, size_t link, bool all)
{
	const LinkRun *run = &simulator->runs[link];
	RunProgress progress = run->total;

	progress.time_s = all ? MAX(run->carried_s, run->behind_s) : run->carried_s;
	progress.transfer_s[TRACE_TO_SERVER] += run->carried_s - run->acted_s;
	return progress;
}

RunProgress
simulator_result(const Simulator *simulator, size_t link)
{
	const LinkRun *run = &simulator->runs[link];
	const RunProgress *other = &run->out_of_range;
	RunProgress result = run->total;

	add_progress(&result, -other->latency_s, -other->transfer_s[TRACE_TO_SERVER],
	             -other->transfer_s[TRACE_TO_CLIENT]);
	result.time_s = run->end_s - run->begin_s;
	/* What is still crossing when the client has finished. */
	if (!simulator->range_ended)
		result.transfer_s[TRACE_TO_SERVER] +=
			run->end_s - MAX(run->end_acted_s, run->begin_s);
	return result;
}

bool
simulator_knows(const Simulator *simulator, size_t link)
{
	return simulator->runs[link].via != LINK_VIA_SSH_COMPRESSED ||
	       simulator->unsampled_bytes < simulator->bytes;
}
