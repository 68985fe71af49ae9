/* Decides which of a connection's answers were waited for, and by which chain. */
#include "analyse/graph/replies.h"

#include "analyse/thresholds.h"

#define NEVER UINT32_MAX

enum {
	KEPT_WRITES = 64, /* after their answers, for late notes and events */
	MOST_WRITES = 1 << 16,
	RECENT_WRITES = 16, /* the most that are looked through for each write */
};

static SentWrite *
write_at(const Replies *replies, unsigned index)
{
	return ring_at(&replies->writes, SentWrite, index);
}

static SentWrite *
write_numbered(const Replies *replies, uint64_t number)
{
	uint64_t back = replies->written - number;

	return number <= replies->written && back < replies->writes.count
	               ? write_at(replies, replies->writes.count - 1 - back)
	               : NULL;
}

static void
drop_first(Replies *replies, GraphNodes *nodes)
{
	SentWrite *write = write_at(replies, 0);

	graph_node_set(nodes, &write->node, NULL);
	graph_node_set(nodes, &write->opening, NULL);
	graph_node_set(nodes, &write->answer, NULL);
	ring_drop_first(&replies->writes);
}

void
replies_clear(Replies *replies, GraphNodes *nodes)
{
	while (replies->writes.count)
		drop_first(replies, nodes);
	ring_clear(&replies->writes);
	*replies = (Replies){ .written = replies->written };
}

const SentWrite *
replies_write_of(const Replies *replies, uint64_t x_seq)
{
	for (unsigned back = 0; back < MIN(replies->writes.count, KEPT_WRITES); back++) {
		const SentWrite *write = write_at(replies, replies->writes.count - 1 - back);

		if (write->first_x_seq && write->first_x_seq <= x_seq)
			return write;
	}
	return NULL;
}

const SentWrite *
replies_unanswered(const Replies *replies)
{
	for (unsigned i = 0; i < replies->writes.count; i++) {
		const SentWrite *write = write_at(replies, i);

		if (write->number > replies->answered &&
		    (write->opening ||
		     (write->query_number && write->last.type->name->kind == TRACE_NAME_QUERY)))
			return write;
	}
	return NULL;
}

static void
describe_wait(const Replies *replies, Chain *chain, const SentWrite *write, const Step *step)
{
	const MessageType *type = write->query.request.type;
	const TraceConnection *connection = step->connection;

	chain->wait = (GraphWait){
		.wait = { connection, write->setup ? WAIT_SETUP : WAIT_REPLY, write->node->time_ns,
		          0, write->query.request.x_seq, type ? type->name : NULL, NULL,
		          write->stack_id },
		.path = step->path,
		.query = write->query,
		.transfer_ns = write->transfer_ns,
		.latency_ns = write->latency_ns,
		.unseen_ns = write->unseen_ns,
		.server_ns = write->server_ns,
		.unread_ns = write->unread_ns,
		.grabbed_ns = write->grabbed_ns,
		.grabber = write->grabber,
		.answers = write->answers,
		.bytes = write->bytes,
		.repeat = write->repeat,
		.failed = write->failed,
		.inferred = !write->setup && !step->watched && !replies->was_held &&
		            write->latency_ns + write->unseen_ns < REMOTE_RTT_NS,
		.paced = write->paced,
	};
	chain->wait_write = write->number;
}

/* The chain waited for the write's answer. That is a round trip unless the write was already on
 * its way during the chain's last wait; an `overlapping` wait is another thread's, so counts. */
static void
wake(const Replies *replies, GraphContext context, Chain *chain, const SentWrite *write,
     const Step *step, bool overlapping)
{
	const TraceConnection *waiting_on = chain->wait.wait.connection;

	if (waiting_on ? waiting_on == step->connection && chain->wait_write == write->number
	               : overlapping || write->node->order > chain->waited_order) {
		describe_wait(replies, chain, write, step);
		graph_node_set(context.nodes, &chain->wait_from, write->opening ?: write->node);
	}
	if (!chain->woken || write->answer->order > chain->woken->order) {
		graph_node_set(context.nodes, &chain->woken, write->answer);
		chain->wait_end_offset = write->answer_end_offset;
		if (chain_latest(chain) == chain->woken)
			chains_touch(context.chains, chain);
	}
}

/* A client with a window of several queries waits for the oldest before it sends another. */
static void
judge_window(Replies *replies, GraphContext context, Chain *chain, const Step *step)
{
	replies->windowed = MAX(replies->windowed, replies->written - replies->writes.count);
	while (replies->windowed < replies->answered) {
		const SentWrite *write = write_numbered(replies, replies->windowed + 1);

		if (write->answer && write->window > 1 && write->window != NEVER) {
			if (replies->query_writes + 1 - write->query_number < write->window)
				break;
			wake(replies, context, chain, write, step, false);
		}
		replies->windowed++;
	}
}

/* The longest that the client has paused between queries of its own accord since `write`. */
static int64_t
longest_unprompted_ns(const Replies *replies, const SentWrite *write)
{
	int64_t longest_ns = 0;

	for (uint64_t number = replies->written;
	     number > write->number && replies->written - number < RECENT_WRITES; number--)
		longest_ns = MAX(longest_ns, write_numbered(replies, number)->unprompted_ns);
	return longest_ns;
}

/* When the first answer came that ended a silence of the client's, up to that of `write`. */
static int64_t
first_answer_ns(const Replies *replies, const SentWrite *write, int64_t silent_from_ns)
{
	int64_t first_ns = write->answer->time_ns;

	for (uint64_t back = 1; back <= RECENT_WRITES && write->number - back > replies->judged;
	     back++) {
		const SentWrite *earlier = write_numbered(replies, write->number - back);

		if (earlier && earlier->answer && earlier->answer->time_ns > silent_from_ns)
			first_ns = earlier->answer->time_ns;
	}
	return first_ns;
}

/* Other writes came between a query and its answer. A thread was waiting for it all the same if
 * the client had paused for longer than it does unprompted, and resumes just as an answer comes.
 * One that let earlier answers pass had only stalled, unless it was waiting for its last. */
static void
judge_overlap(Replies *replies, GraphContext context, Chain *chain, const Step *step)
{
	const SentWrite *write = write_numbered(replies, replies->answered);
	const SentWrite *last = write_numbered(replies, replies->written);

	while (write && write->number > replies->judged &&
	       (!write->answer || write->answer_end_offset > step->write.ack))
		write = write_numbered(replies, write->number - 1);
	if (!write || write->number <= replies->judged ||
	    write->answer->time_ns - write->node->time_ns < REMOTE_RTT_NS)
		return;

	bool last_query = write->node->time_ns == replies->query_ns;
	int64_t silent_from_ns = step->write.queries ? replies->query_ns : last->node->time_ns;
	int64_t silence_ns = step->time_ns - silent_from_ns;
	int64_t answer_ns = last_query ? write->answer->time_ns
	                               : first_answer_ns(replies, write, silent_from_ns);
	bool waited = ABS(step->time_ns - answer_ns) < silence_ns / PROMPT_RATIO &&
	              silence_ns / UNUSUAL_PAUSE_RATIO > longest_unprompted_ns(replies, write);

	/* A write without a query may be another thread's, so the answer stays to be judged. */
	if (step->write.queries)
		replies->judged = write->number;
	if (waited && (step->write.queries || last_query))
		wake(replies, context, chain, write, step,
		     write->number != replies->awaited && step->write.queries);
	if (waited)
		replies->awaited = write->number;
}

void
replies_judge(Replies *replies, GraphContext context, Chain *chain, const Step *step)
{
	if (step->watched || !replies->writes.count)
		return;
	/* At the server's end, every answer leaves before the next request comes. Only what that
	 * request acknowledges shows whether the client had had it. */
	if (chain->wait.wait.connection == step->connection &&
	    chain->wait_end_offset > step->write.ack) {
		chain->wait.wait.connection = NULL;
		graph_node_set(context.nodes, &chain->woken, NULL);
	}
	if (replies->was_held) {
		if (step->write.queries)
			judge_window(replies, context, chain, step);
	} else if (chain->woken || step->held_ns) {
		replies->judged = replies->answered;
	} else {
		judge_overlap(replies, context, chain, step);
	}
}

static uint32_t *
window_for(Replies *replies, const SentWrite *write)
{
	return &replies->windows[write->cause.type ? write->cause.type->name->id % REPLIES_WINDOWS
	                                           : 0];
}

static void
note_write(Replies *replies, SentWrite *write, Chain *waiter, TraceWait note)
{
	if (!write->waiter)
		write->stack_id = note.stack_id;
	write->waiter = waiter;
	write->noted_x_seq = MAX(write->noted_x_seq, note.x_seq);
}

void
replies_write(Replies *replies, GraphContext context, Chain *chain, const GraphWrite *graph_write)
{
	const Step *step = graph_write->step;

	while (replies->writes.count >= KEPT_WRITES) {
		const SentWrite *first = write_at(replies, 0);
		bool needed = first->query_number &&
		              (first->number >= replies->answered
		                       ? first->answered_x_seq < first->last_query_x_seq
		                       : first->window > 1 && first->number > replies->windowed);

		if (needed && replies->writes.count < MOST_WRITES)
			break;
		drop_first(replies, context.nodes);
	}

	SentWrite *write = ring_push(&replies->writes, SentWrite);

	*write = (SentWrite){
		.writer = chain,
		.number = ++replies->written,
		.first_x_seq = step->write.first_x_seq,
		.last_query_x_seq = step->write.last_query_x_seq,
		.last = step->write.last,
		.cause = step->write.cause,
		.paced = graph_write->polls && graph_write->pause_ns >= SLEEP_NS,
		.backlog_ns = step->write.backlog_ns,
		.repeat = true,
	};
	graph_node_set(context.nodes, &write->node, graph_write->node);
	graph_node_set(context.nodes, &write->opening, graph_write->opening);
	if (!step->write.queries)
		return;
	write->query_number = ++replies->query_writes;
	write->window = *window_for(replies, write) + 1;
	if (!chain->woken && replies->query_ns)
		write->unprompted_ns = step->time_ns - replies->query_ns;
	replies->query_ns = step->time_ns;
	if (replies->early.waiter && replies->early.note.x_seq <= write->last_query_x_seq)
		note_write(replies, write, g_steal_pointer(&replies->early.waiter),
		           replies->early.note);
}

void
replies_note(Replies *replies, GraphContext context, Chain *chain, const Step *step)
{
	SentWrite *found = NULL;

	/* A check of a request without a reply waits for the first query after it. */
	for (unsigned i = replies->writes.count; i-- > 0;) {
		SentWrite *write = write_at(replies, i);

		if (write->last_query_x_seq >= step->wait.x_seq)
			found = write;
		if (write->first_x_seq && write->first_x_seq <= step->wait.x_seq)
			break;
	}
	if (!found) {
		replies->early.waiter = chain;
		replies->early.note = step->wait;
		return;
	}
	note_write(replies, found, chain, step->wait);
	if (found->answer)
		wake(replies, context, chain, found, step, false);
}

/* The relay held the answers from `held` on, until the client stopped or had gone on for long. */
static void
learn_window(Replies *replies, const SentWrite *held, bool stopped)
{
	uint64_t unanswered = replies->query_writes + 1 - held->query_number;

	replies->was_held = true;
	if (held->number <= replies->held || !held->query_number)
		return;
	replies->held = replies->written;
	for (uint64_t number = held->number; number <= replies->written; number++) {
		SentWrite *write = write_numbered(replies, number);

		write->window = stopped ? 1 : NEVER;
		if (write->query_number)
			*window_for(replies, write) = stopped ? unanswered - 1 : NEVER - 1;
	}
}

/* Divides the time before a delivery. Returns the server's share, which no link changes. */
static int64_t
time_delivery(Replies *replies, SentWrite *write, const Step *step)
{
	const Delivery *delivery = &step->delivery;
	int64_t sent_ns = write->node->time_ns;

	if (delivery->first) {
		int64_t delay_ns = MAX(step->time_ns - sent_ns, 0);

		int rounds = write->opening ? path_setup_rounds(step->path) : 1;

		write->latency_ns =
			MIN(delay_ns, rounds * path_latency_limit_ns(step->path, delivery->probes));
		write->transfer_ns = MIN(MAX(delivery->link_ns - write->latency_ns,
		                             path_arrival_ns(step->path, step->bytes)),
		                         delay_ns - write->latency_ns);
		write->grabbed_ns = step->grabbed_ns;
		write->grabber = step->grabber;
	}

	int64_t link_ns = step->held_ns - step->unread_ns;
	int64_t free_ns = MAX(sent_ns + write->latency_ns + write->transfer_ns,
	                      replies->delivered_ns + link_ns);
	int64_t server_ns = MAX(step->time_ns - free_ns, 0);

	replies->delivered_ns = step->time_ns;
	write->server_ns += MAX(server_ns - step->unread_ns, 0);
	write->unread_ns += step->unread_ns;
	write->unseen_ns = delivery->unseen_ns;
	return server_ns;
}

static void
count_answers(Replies *replies, SentWrite *write, const Step *step)
{
	const Delivery *delivery = &step->delivery;

	if (!write->answer) {
		write->query = delivery->query;
		write->setup = delivery->kind == DELIVERY_SETUP;
		write->bytes += delivery->query.length;
	}
	write->answers += delivery->answers;
	write->repeat &= delivery->repeat;
	write->failed |= delivery->failed || replies->error;
	write->answered_x_seq = delivery->last_x_seq;
	write->answer_end_offset = delivery->end_offset;
	replies->error = false;
	replies->answered = MAX(replies->answered, write->number);
	if (write->writer->wrote == write->node)
		write->writer->asking = false;
}

bool
replies_deliver(Replies *replies, GraphContext context, GraphDelivery *delivery)
{
	const Step *step = delivery->step;
	SentWrite *write = write_numbered(replies, step->delivery.write);

	if (!write)
		return false;

	/* A series of replies with long pauses is a stream, such as RECORD's: nobody waits it out.
	 */
	bool streams = write->answer && !step->delivery.answers &&
	               step->time_ns - replies->delivered_ns - step->held_ns > EVENT_DELAY_NS;
	bool noted = write->waiter && (write->answered_x_seq < write->noted_x_seq ||
	                               (write->waiter->wait.wait.connection == step->connection &&
	                                write->waiter->wait_write == write->number));

	delivery->cause = (GraphEdge){ write->node, time_delivery(replies, write, step) };
	write->bytes += step->bytes;
	write->streams |= streams;
	if (step->delivery.held)
		learn_window(replies, write, step->delivery.stopped);
	if (step->delivery.kind == DELIVERY_PART || write->streams)
		return true;
	count_answers(replies, write, step);
	graph_node_set(context.nodes, &write->answer, delivery->node);

	bool silent = step->delivery.held || write->number == replies->written;

	if (noted)
		wake(replies, context, write->waiter, write, step, false);
	else if (write->setup || (!step->watched && silent && write->window <= 1))
		wake(replies, context, write->writer, write, step, false);
	return true;
}
