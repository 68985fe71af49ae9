/* The threads of control behind the connections, and which of them waited for which. */
#include "analyse/graph/chains.h"

#include "analyse/thresholds.h"

enum {
	MOST_THREADS = 64, /* of one process; further ones share the last chain */
	MOST_CANDIDATES = 4,
};

ChainGroup *
chains_enter(Chains *chains, const TraceConnection *connection)
{
	void *pid = GUINT_TO_POINTER(connection->pid);

	chains->by_pid = chains->by_pid ?: g_hash_table_new(NULL, NULL);

	ChainGroup *group = g_hash_table_lookup(chains->by_pid, pid);

	if (!group) {
		group = g_new(ChainGroup, 1);
		*group = (ChainGroup){ connection->pid, connection->ancestor, connection->id, 0,
			               g_ptr_array_new_with_free_func(g_free) };
		if (pid)
			g_hash_table_insert(chains->by_pid, pid, group);
	}
	group->connections++;
	return group;
}

void
chains_leave(Chains *chains, GraphNodes *nodes, ChainGroup *group)
{
	if (--group->connections)
		return;
	for (unsigned i = 0; i < group->chains->len; i++) {
		Chain *chain = group->chains->pdata[i];
		const GraphNode *latest = chain_latest(chain);

		if (latest && (!chains->ended || latest->order > chains->ended->order)) {
			graph_node_set(nodes, &chains->ended, latest);
			chains->ended_alone = !chain->n_rivals;
		}
		graph_node_set(nodes, &chain->start, NULL);
		graph_node_set(nodes, &chain->wrote, NULL);
		graph_node_set(nodes, &chain->woken, NULL);
		graph_node_set(nodes, &chain->wait_from, NULL);
		g_queue_unlink(&chains->recent, &chain->link);
	}
	g_hash_table_remove(chains->by_pid, GUINT_TO_POINTER(group->pid));
	g_ptr_array_unref(group->chains);
	g_free(group);
}

void
chains_clear(Chains *chains)
{
	g_clear_pointer(&chains->by_pid, g_hash_table_unref);
}

Chain *
chains_find(Chains *chains, ChainGroup *group, uint32_t thread)
{
	Chain *chain = NULL;

	for (unsigned i = 0; i < group->chains->len; i++) {
		chain = group->chains->pdata[i];
		/* A connection's setup may be written before its thread is known. */
		if (!chain->thread)
			chain->thread = thread;
		if (chain->thread == thread || !thread)
			return chain;
	}
	if (group->chains->len == MOST_THREADS)
		return chain;
	chain = g_new(Chain, 1);
	*chain = (Chain){ .group = group, .thread = thread, .serial = ++chains->serial };
	chain->link.data = chain;
	g_queue_push_tail_link(&chains->recent, &chain->link);
	g_ptr_array_add(group->chains, chain);
	return chain;
}

void
chains_touch(Chains *chains, Chain *chain)
{
	if (chains->recent.head != &chain->link) {
		g_queue_unlink(&chains->recent, &chain->link);
		g_queue_push_head_link(&chains->recent, &chain->link);
	}
}

static bool
is_written_by(const Step *step, const Chain *chain)
{
	const ChainGroup *group = chain->group;

	if (!group->pid)
		return step->connection->id == group->connection_id;
	return step->write.pid == group->pid &&
	       (step->write.thread == chain->thread || !step->write.thread || !chain->thread);
}

/* Whether, in the steps to come, one of the two writes while the other waits; or they take more
 * turns than one thread would, and not each time just as the other's answer comes. */
static bool
will_overlap(const Chain *first, const Chain *second, const Ring *ahead)
{
	const Step *asking = NULL, *answer = NULL, *last = NULL;
	const Chain *writer = first;
	unsigned turns = 0;

	for (unsigned i = 0; i < ahead->count; i++) {
		const Step *step = ring_at(ahead, Step, i);

		if (step->kind == STEP_DELIVERY && last && step->delivery.write &&
		    step->connection == last->connection) {
			asking = NULL;
			answer = step;
		}
		if (step->kind != STEP_WRITE)
			continue;

		const Chain *now = is_written_by(step, first)    ? first
		                   : is_written_by(step, second) ? second
		                                                 : NULL;

		if (!now)
			continue;
		/* The other is in the middle of a write that the link or the server holds up. */
		if (now == second && step->held_ns &&
		    step->held_from_ns < ring_at(ahead, Step, 0)->time_ns)
			return true;

		int64_t answered_ns = answer ? answer->time_ns + answer->delivery.unseen_ns : 0;
		int64_t waited_ns = answer ? answered_ns - last->time_ns : 0;
		bool prompted = waited_ns >= REMOTE_RTT_NS &&
		                ABS(step->time_ns - step->write.connecting_ns - answered_ns) <
		                        waited_ns / PROMPT_RATIO;

		if (now != writer && (asking || (!prompted && ++turns >= CONCURRENT_TURNS)))
			return true;
		writer = now;
		last = step;
		answer = NULL;
		asking = step->write.queries || step->write.opened_ns ? step : NULL;
	}
	return false;
}

/* A process that waited for another resumes as soon as that has acted, or else when it has
 * finished. */
static bool
resumes_by_itself(const Chain *chain, const Chain *other, const Ring *ahead)
{
	if (chain->group == other->group || !chain->group->pid || !other->group->pid ||
	    !chain_latest(chain) ||
	    ring_at(ahead, Step, 0)->time_ns - chain_latest(other)->time_ns < SLEEP_NS)
		return false;
	for (unsigned i = 1; i < ahead->count; i++) {
		const Step *step = ring_at(ahead, Step, i);

		if (step->kind == STEP_WRITE && is_written_by(step, other))
			return true;
	}
	return false;
}

static bool
has_rival(const Chain *chain, const Chain *other)
{
	for (unsigned i = 0; i < MIN(chain->n_rivals, CHAIN_RIVALS); i++)
		if (chain->rivals[i] == other->serial)
			return true;
	return false;
}

static bool
was_started_by(const Chain *chain, const Chain *other)
{
	return other->group == chain->group ||
	       (other->group->pid && other->group->pid == chain->group->ancestor);
}

static void
forget_old_rivals(const Chains *chains, Chain *chain)
{
	if (chain->presses != chains->presses)
		chain->n_rivals = 0;
	chain->presses = chains->presses;
}

/* A process's threads often wait for one another, so one that has slept is judged afresh. */
static bool
run_at_once(const Chains *chains, Chain *chain, Chain *other, const Ring *ahead)
{
	const GraphNode *own = chain_latest(chain);
	bool slept = own && ring_at(ahead, Step, 0)->time_ns - own->time_ns >= SLEEP_NS;

	forget_old_rivals(chains, chain);
	forget_old_rivals(chains, other);

	bool known = has_rival(chain, other) || has_rival(other, chain);

	if (known && !(slept && chain->group == other->group))
		return true;
	if (!other->asking && !resumes_by_itself(chain, other, ahead) &&
	    !will_overlap(chain, other, ahead))
		return false;
	if (!known) {
		chain->rivals[chain->n_rivals++ % CHAIN_RIVALS] = other->serial;
		other->rivals[other->n_rivals++ % CHAIN_RIVALS] = chain->serial;
	}
	return true;
}

ChainPlace
chains_place(Chains *chains, Chain *chain, const Ring *ahead)
{
	const GraphNode *own = chain_latest(chain);
	uint64_t since = own ? own->order : 0;
	ChainPlace place = { 0 };
	GList *link = chains->recent.head;

	for (unsigned i = 0; link && i < MOST_CANDIDATES; link = link->next, i++) {
		Chain *other = link->data;
		const GraphNode *latest = chain_latest(other);

		if (!latest || latest->order <= since)
			break;
		if (other->path != chain->path)
			continue;
		if (!run_at_once(chains, chain, other, ahead) ||
		    (!own && was_started_by(chain, other))) {
			place.followed = latest;
			since = latest->order;
			break;
		}
		place.beside = place.beside ?: other;
	}
	if (chains->ended && chains->ended->order > since &&
	    (!chain->n_rivals || !own || chains->ended_alone))
		place.followed = chains->ended;
	return place;
}
