/* The policy of holds, against simulated clients. */
#include "capture/relay/holds.h"

#include <glib.h>

#define MS INT64_C(1000000)

typedef struct {
	unsigned stopped, capped;
	int64_t held_ns, took_ns;
} HoldTally;

/* The client sends a query `pause_ns` after the last one or, if it waits, after that one's answer.
 */
static HoldTally
simulate(bool waits, int64_t pause_ns, int64_t latency_ns, unsigned n_queries)
{
	const int64_t start_ns = 1000 * MS;
	HoldBudget budget = hold_budget_start(start_ns);
	HoldPolicy policy = { 0 };
	HoldTally tally = { 0 };
	int64_t query_ns = start_ns;

	for (unsigned sent = 0; sent < n_queries; sent++) {
		int64_t now_ns = query_ns + latency_ns;

		hold_policy_write(&policy, query_ns, true, true);
		query_ns += pause_ns;
		if (hold_policy_answer(&policy, &budget, now_ns)) {
			for (; !waits && query_ns < hold_policy_deadline(&policy); sent++) {
				hold_policy_write(&policy, query_ns, true, false);
				query_ns += pause_ns;
			}
			tally.held_ns += hold_policy_deadline(&policy) - now_ns;
			now_ns = hold_policy_deadline(&policy);
			++*(hold_policy_release(&policy, &budget, now_ns) ? &tally.stopped
			                                                  : &tally.capped);
		}
		if (waits)
			query_ns = now_ns + pause_ns;
	}
	tally.took_ns = query_ns - start_ns;
	return tally;
}

static void
test_a_waiting_client_always_stops(void)
{
	for (int64_t pause_ns = MS / 50; pause_ns < 200 * MS; pause_ns *= 2) {
		HoldTally tally = simulate(true, pause_ns, MS / 20, 300);

		g_assert_cmpuint(tally.capped, ==, 0);
		g_assert_cmpuint(tally.stopped, >=, pause_ns < MS ? 300 : 5);
	}
}

static void
test_a_client_on_a_timer_is_soon_seen_not_to_wait(void)
{
	for (int64_t pause_ns = MS / 10; pause_ns < 45 * MS; pause_ns += pause_ns / 10) {
		HoldTally tally = simulate(false, pause_ns, MS / 20, 1000);

		g_assert_cmpuint(tally.stopped, <=, 2);
		g_assert_cmpuint(tally.capped, >=, 2);
	}
}

static void
test_holds_stay_within_their_share(void)
{
	for (int64_t pause_ns = MS / 50; pause_ns < 200 * MS; pause_ns *= 4) {
		HoldTally tally = simulate(true, pause_ns, MS / 20, 200000);

		g_assert_cmpint(tally.held_ns, <=, 2050 * MS + tally.took_ns / 20);
	}
}

static void
test_a_slow_display_gets_no_holds(void)
{
	g_assert_cmpint(simulate(true, MS, 3 * MS, 100).held_ns, ==, 0);
}

static void
test_a_near_display_that_is_busy_gets_holds(void)
{
	HoldPolicy policy = { 0 };
	HoldBudget budget = hold_budget_start(0);

	hold_policy_latency(&policy, MS / 10);
	hold_policy_write(&policy, MS, true, true);
	g_assert_true(hold_policy_answer(&policy, &budget, 15 * MS));
}

int
main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/holds/waiting", test_a_waiting_client_always_stops);
	g_test_add_func("/holds/timer", test_a_client_on_a_timer_is_soon_seen_not_to_wait);
	g_test_add_func("/holds/share", test_holds_stay_within_their_share);
	g_test_add_func("/holds/slow-display", test_a_slow_display_gets_no_holds);
	g_test_add_func("/holds/busy-display", test_a_near_display_that_is_busy_gets_holds);
	return g_test_run();
}
