/* Gathers the waits, stalls and bytes that each finding is about, with their costs. */
#include "analyse/advice/evidence.h"

#include "analyse/thresholds.h"

enum {
	/* So many other waits part two runs. */
	WAITS_BETWEEN_RUNS = 16,
	ROUNDS_IF_WINDOW_LIMITED = 8,
};

static void
group_free(void *data)
{
	DelayGroup *group = data;

	tally_clear(&group->labels);
	tally_clear(&group->subjects);
	tally_clear(&group->stacks);
	g_free(group);
}

void
evidence_init(Evidence *evidence, size_t n_costs)
{
	*evidence = (Evidence){ .n_costs = n_costs,
		                .groups = g_ptr_array_new_with_free_func(group_free),
		                .by_name = g_ptr_array_new_with_free_func(g_free) };
}

void
evidence_clear(Evidence *evidence)
{
	g_ptr_array_unref(evidence->groups);
	g_ptr_array_unref(evidence->by_name);
	cover_clear(&evidence->stalled_by_grabs);
}

/* Counts one more delay under a rule: for one request or, if `type` is NULL, for all together. */
static DelayGroup *
add_delay(Evidence *evidence, const FindingRule *rule, const MessageType *type, int64_t begin_ns,
          int64_t end_ns)
{
	unsigned index = type ? type->name->id + 1 : 0;

	if (index >= evidence->by_name->len)
		g_ptr_array_set_size(evidence->by_name, index + 1);
	if (!evidence->by_name->pdata[index])
		evidence->by_name->pdata[index] = g_new0(DelayGroup *, n_finding_rules);

	DelayGroup **slot = (DelayGroup **)evidence->by_name->pdata[index] + (rule - finding_rules);

	if (!*slot) {
		*slot = g_malloc0(sizeof(DelayGroup) + evidence->n_costs * sizeof(double));
		(*slot)->rule = rule;
		(*slot)->type = type;
		g_ptr_array_add(evidence->groups, *slot);
	}

	DelayGroup *group = *slot;

	if (!group->count++ || evidence->waits - group->last_wait > WAITS_BETWEEN_RUNS)
		group->run = (DelayRun){ .begin_ns = begin_ns };
	group->run.end_ns = end_ns;
	if (++group->run.count > group->longest_run.count)
		group->longest_run = group->run;
	group->last_wait = evidence->waits;
	return group;
}

/* Returns how much of a stall of the server's lay within another client's grab. */
static int64_t
add_grab(Evidence *evidence, uint32_t grabber, int64_t grabbed_ns, int64_t stall_ns, int64_t end_ns)
{
	int64_t length_ns = MIN(grabbed_ns, stall_ns);

	if (length_ns < SLOW_ANSWER_NS / 4)
		return 0;

	DelayGroup *group =
		add_delay(evidence, &finding_rules[RULE_GRAB], NULL, end_ns - length_ns, end_ns);

	cover_add(&evidence->stalled_by_grabs, end_ns - length_ns, end_ns);
	group->stalled_s = seconds(evidence->stalled_by_grabs.total_ns);
	tally_add(&group->subjects, grabber);
	return length_ns;
}

void
evidence_bulk(Evidence *evidence, const MessageType *type, const TraceMessage *message)
{
	add_delay(evidence, &finding_rules[RULE_TRANSFER], type, message->time_ns, message->time_ns)
		->bytes[trace_message_direction(message)] += message->length;
}

static DelayGroup *
add_wait(Evidence *evidence, const FindingRule *rule, const GraphWait *wait)
{
	const StepMessage *request = &wait->query.request;
	/* Each extension is asked its version once, so those waits add up only together. */
	bool together = rule->batches && request->type->role == X11_ROLE_VERSION;
	DelayGroup *group = add_delay(evidence, rule, together ? NULL : request->type,
	                              wait->wait.begin_ns, wait->wait.end_ns);

	if (!group->type ||
	    (together && g_str_has_suffix(request->type->name->text, "QueryVersion") &&
	     strlen(request->type->name->text) <= strlen(group->type->name->text)))
		group->type = request->type;
	tally_add(&group->labels, (uintptr_t)(rule->label ? rule->label(wait) : request->label));
	tally_add(&group->stacks, wait->wait.stack_id);
	if (wait->query.own)
		tally_add(&group->subjects, request->subject);
	group->unanswered += wait->unanswered;
	group->in_tunnel |= path_is_tunnel(wait->path);
	return group;
}

void
evidence_wait(Evidence *evidence, ConnectionEvidence *own, const GraphWait *wait,
              const double *costs_s)
{
	const MessageType *type = wait->query.request.type;
	int64_t server_ns = wait->server_ns;

	evidence->waits++;
	if (wait->grabbed_ns)
		server_ns -= add_grab(evidence, wait->grabber, wait->grabbed_ns, server_ns,
		                      wait->wait.end_ns);
	if (!type)
		return;
	if (server_ns >= SLOW_ANSWER_NS) {
		add_wait(evidence, &finding_rules[RULE_SLOW_SERVER], wait)->stalled_s +=
			seconds(server_ns);
		server_ns = 0;
	}

	const FindingRule *rule = finding_rule_for(wait, own->last_wait);

	own->last_wait = type;
	if (!rule)
		return;

	DelayGroup *group = add_wait(evidence, rule, wait);

	for (size_t i = 0; i < evidence->n_costs; i++)
		group->costs_s[i] += costs_s[i];
	if (rule->removes)
		group->stalled_s += seconds(server_ns);
	if (rule->batches && x11_role_is_known_ahead(type->role)) {
		group->needed += !(own->roles_asked & 1u << (type->role - X11_ROLE_SYNC));
		own->roles_asked |= 1u << (type->role - X11_ROLE_SYNC);
	}
}

void
evidence_step(Evidence *evidence, ConnectionEvidence *own, const Step *step)
{
	bool to_client = step->kind == STEP_DELIVERY;
	HeldData *held = &own->held[to_client];

	if (!to_client &&
	    add_grab(evidence, step->grabber, step->grabbed_ns, step->held_ns, step->time_ns))
		return;
	if (step->nagle) {
		DelayGroup *group = add_delay(evidence, &finding_rules[RULE_NAGLE], NULL,
		                              step->held_from_ns, step->time_ns);

		group->stalled_s += seconds(step->held_ns);
		tally_add(&group->labels, (uintptr_t)(to_client ? "server" : "client"));
		return;
	}
	held->bytes += step->bytes;
	held->time_ns = MIN(held->time_ns + step->held_ns, step->time_ns);
	held->begin_ns = held->begin_ns ?: step->held_from_ns;
	held->end_ns = step->time_ns;
}

void
evidence_close(Evidence *evidence, const ConnectionEvidence *own, const TcpFlow *flow)
{
	int64_t rtt_ns = path_tcp_rtt_ns(flow->path);

	for (int way = 0; way < TRACE_DIRECTIONS && rtt_ns >= REMOTE_RTT_NS / 2; way++) {
		const HeldData *held = &own->held[way];
		double rounds = (double)held->time_ns / rtt_ns;
		uint32_t window = flow->streams[way].largest_window;

		/* The window is the limit if most of one crosses in each round trip. */
		if (!window || rounds < ROUNDS_IF_WINDOW_LIMITED ||
		    held->bytes < 0.6 * rounds * window)
			continue;

		DelayGroup *group = add_delay(evidence, &finding_rules[RULE_WINDOW], NULL,
		                              held->begin_ns, held->end_ns);

		group->stalled_s += seconds(held->time_ns);
		group->bytes[way] += held->bytes;
		group->window = window;
	}
}
