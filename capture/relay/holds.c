/* Decides when the relay holds back an answer, and for how long.
 *
 * A client that waits for the answer stops sending queries, and writes again promptly once it has
 * it. One that does not wait goes on, but may pause between its queries. So the quiet time that
 * ends a hold lies above the client's recent pauses, and a stop without a prompt write counts as
 * such a pause. */
#include "capture/relay/holds.h"

#include <glib.h>

#include "common/units.h"

enum {
	/* Also the latency from which a display shows the waits by itself. */
	LEAST_QUIET_NS = 2 * MILLISECOND,
	MOST_QUIET_NS = 50 * MILLISECOND,
	/* The cap doubles while the client keeps going, so that it outlasts a large batch. */
	LEAST_CAP_NS = 20 * MILLISECOND,
	MOST_CAP_NS = 200 * MILLISECOND,
	MAX_DOUBLINGS = 8,
	/* Of a connection's answers, so many are all held. Then one in two, one in three... */
	FIRST_ANSWERS = 400,
	/* Holds take 2 s and a twentieth of the time, and each connection has a few whatever is
	 * left. */
	BUDGET_NS = 2000 * MILLISECOND,
	BUDGET_DIVISOR = 20,
	GRANTED_HOLDS = 3,
};

HoldBudget
hold_budget_start(int64_t now_ns)
{
	return (HoldBudget){ BUDGET_NS, now_ns };
}

static void
confirm_stop(HoldPolicy *policy, int64_t now_ns)
{
	int64_t delay_ns = now_ns - policy->answered_ns;
	int64_t silence_ns = policy->quiet_ns + delay_ns;

	policy->unconfirmed = false;
	if (delay_ns <= policy->quiet_ns / 2) {
		policy->gap_ns /= 2;
		policy->n_unproven = 0;
	} else if (policy->quiet_ns < MOST_QUIET_NS) {
		/* A very long silence is more likely a wait for the user than the client's pace. */
		policy->gap_ns = silence_ns <= MOST_QUIET_NS ? silence_ns : policy->quiet_ns;
	} else {
		policy->n_unproven = MIN(policy->n_unproven + 1, MAX_DOUBLINGS);
		policy->to_skip += 1U << policy->n_unproven;
	}
}

void
hold_policy_write(HoldPolicy *policy, int64_t now_ns, bool has_query, bool first)
{
	int64_t gap_ns = now_ns - MAX(policy->queried_ns, policy->answered_ns);

	if (policy->unconfirmed)
		confirm_stop(policy, now_ns);
	if (!has_query)
		return;
	if (gap_ns <= MOST_QUIET_NS)
		policy->gap_ns = MAX(policy->gap_ns, gap_ns);
	if (first)
		policy->timed_ns = now_ns;
	policy->queried_ns = now_ns;
}

static bool
is_due(HoldPolicy *policy, HoldBudget *budget, int64_t now_ns)
{
	budget->left_ns =
		MIN(BUDGET_NS, budget->left_ns + (now_ns - budget->updated_ns) / BUDGET_DIVISOR);
	budget->updated_ns = now_ns;
	if (policy->to_skip > 0) {
		policy->to_skip--;
		return false;
	}
	return policy->latency_ns < LEAST_QUIET_NS &&
	       (budget->left_ns > 0 || policy->n_holds < GRANTED_HOLDS);
}

void
hold_policy_latency(HoldPolicy *policy, int64_t latency_ns)
{
	if (!policy->latency_ns || latency_ns < policy->latency_ns)
		policy->latency_ns = latency_ns;
}

bool
hold_policy_answer(HoldPolicy *policy, HoldBudget *budget, int64_t now_ns)
{
	if (policy->timed_ns)
		hold_policy_latency(policy, now_ns - policy->timed_ns);
	policy->timed_ns = 0;
	policy->n_answers++;
	if (!is_due(policy, budget, now_ns)) {
		policy->answered_ns = now_ns;
		policy->gap_ns /= 2;
		return false;
	}

	int64_t quiet_ns = MAX(LEAST_QUIET_NS, policy->gap_ns * 5 / 2);

	/* Every other hold is longer, or a timer that runs just behind each release would look
	 * prompt. */
	if (policy->n_holds++ % 2)
		quiet_ns = MAX(quiet_ns, policy->quiet_ns * 8 / 5);
	policy->quiet_ns = MIN(quiet_ns, MOST_QUIET_NS);
	policy->begin_ns = now_ns;
	policy->unconfirmed = false;
	policy->to_skip = policy->n_answers / FIRST_ANSWERS;
	return true;
}

static int64_t
quiet_until(const HoldPolicy *policy)
{
	/* A pause that was seen during the hold lengthens it. */
	int64_t quiet_ns = CLAMP(policy->gap_ns * 5 / 2, policy->quiet_ns, MOST_QUIET_NS);

	return MAX(policy->begin_ns, policy->queried_ns) + quiet_ns;
}

int64_t
hold_policy_deadline(const HoldPolicy *policy)
{
	int64_t cap_ns = MAX(LEAST_CAP_NS, 4 * policy->quiet_ns) << policy->n_capped;

	return MIN(quiet_until(policy), policy->begin_ns + MIN(cap_ns, MOST_CAP_NS));
}

bool
hold_policy_release(HoldPolicy *policy, HoldBudget *budget, int64_t now_ns)
{
	bool stopped = now_ns >= quiet_until(policy);

	budget->left_ns -= now_ns - policy->begin_ns;
	policy->answered_ns = now_ns;
	policy->unconfirmed = stopped;
	policy->n_capped = stopped ? 0 : MIN(policy->n_capped + 1, MAX_DOUBLINGS);
	return stopped;
}
