/* The simulator, the division of a run's time, and the doubts that go with a prediction. */
#include "analyse/simulator/simulator.h"
#include "analyse/totals/budget.h"
#include "tests/analyse/generator.h"

static const ScriptRequest atom = { "InternAtom" };
static const Route watched = { .place = ROUTE_RELAY, .watched = true };

static bool
is_doubted_for(const Script *script, const Route *route, const char *words)
{
	g_autoptr(Report) report = script_report(script, route, &(Link){ MS(20) });

	return has_caveat(report, words);
}

static void
test_a_short_run_is_doubted(void)
{
	const Route unwatched = { .place = ROUTE_RELAY };
	g_autoptr(Script) script = script_new();
	ScriptThread *thread = script_client(script);

	for (int i = 0; i < 50; i++)
		script_send(thread, (ScriptRequest){ "PolyPoint", .unflushed = true });
	script_ask(thread, 1, atom);
	g_assert_true(is_doubted_for(script, &unwatched, "slow start"));
	g_assert_false(is_doubted_for(script, &watched, "slow start"));
	g_assert_false(is_doubted_for(script, &watched, "server's own work"));
	script_ask(thread, 1, (ScriptRequest){ "GetImage", .work_ns = MS(400) });
	g_assert_false(is_doubted_for(script, &unwatched, "slow start"));
	g_assert_true(is_doubted_for(script, &watched, "server's own work"));
}

/* A query, written 3 ms in, that takes the server 7 ms; and a write 5 ms after its answer. */
static void
test_only_the_link_changes_with_the_link(void)
{
	const Link links[] = { { MS(100) }, { 0, 8000 } };
	const TimeRange range = { 0, INT64_MAX };
	Path path = { 0 };
	GraphNode origin = { SECOND }, asked = { SECOND + MS(3), 1, .slot = 1 };
	GraphNode answered = { SECOND + MS(10), 2, .slot = 2 },
		  next = { SECOND + MS(15), 3, .slot = 3 };
	Step write = { STEP_WRITE, .path = &path, .time_ns = asked.time_ns, .bytes = 48 };
	Step answer = { STEP_DELIVERY, .path = &path, .time_ns = answered.time_ns, .bytes = 148 };
	Simulator *simulator = simulator_new(links, 2, 2, &range);
	SimulatedConnection *connection = NULL;

	write.ends_message = answer.ends_message = true;
	simulator_begin(simulator, origin.time_ns);
	simulator_write(
		simulator, &connection,
		&(GraphWrite){ &write, &asked, .after = { { &origin, MS(3) } }, .n_after = 1 });
	simulator_deliver(simulator, &connection,
	                  &(GraphDelivery){ &answer, &answered, { &asked, MS(7) } });
	assert_near(simulator_times(simulator, &asked)[0].server_s, 0.053, 1e-9);
	assert_near(simulator_times(simulator, &answered)[0].client_s, 0.110, 1e-9);
	assert_near(simulator_times(simulator, &answered)[1].client_s, 0.310, 1e-9);

	GraphWait wait = { { NULL, WAIT_REPLY, asked.time_ns, answered.time_ns },
		           &path,
		           &asked,
		           .to = &answered,
		           .server_ns = MS(7) };

	assert_near(simulator_wait(simulator, &wait)[0], 0.1, 1e-9);
	/* Another thread's wait at the same time costs nothing more. */
	assert_near(simulator_wait(simulator, &wait)[0], 0, 1e-9);

	write.time_ns = next.time_ns;
	simulator_write(simulator, &connection,
	                &(GraphWrite){ &write, &next,
	                               .after = { { &origin, MS(200) }, { &answered, MS(5) } },
	                               .n_after = 2 });
	assert_near(simulator_result(simulator, 0).time_s, 0.2, 1e-9);
	assert_near(simulator_result(simulator, 1).time_s, 0.415, 1e-9);
	g_free(connection);
	simulator_free(simulator);
}

/* The server read nothing for 40 ms, so the second write waits until the first has crossed. */
static void
test_a_blocked_send_is_transfer(void)
{
	const TimeRange range = { 0, INT64_MAX };
	Path path = { 0 };
	GraphNode origin = { SECOND }, first = { SECOND, .slot = 1 },
		  second = { SECOND + MS(40), .slot = 2 };
	Step write = { STEP_WRITE, .path = &path, .time_ns = SECOND, .bytes = 948,
		       .ends_message = true };
	Simulator *simulator = simulator_new(&(Link){ 0, 8000 }, 1, 1, &range);
	SimulatedConnection *connection = NULL;

	simulator_begin(simulator, origin.time_ns);
	simulator_write(simulator, &connection,
	                &(GraphWrite){ &write, &first, .after = { { &origin } }, .n_after = 1 });
	write.time_ns = second.time_ns;
	simulator_write(simulator, &connection,
	                &(GraphWrite){ &write, &second, .after = { { &first } }, .n_after = 1,
	                               .behind = { &first, MS(40) } });

	RunProgress result = simulator_result(simulator, 0);

	assert_near(result.time_s, 2.04, 1e-6);
	assert_near(result.transfer_s[TRACE_TO_SERVER], 2, 1e-6);
	g_free(connection);
	simulator_free(simulator);
}

static void
test_transfer_outranks_latency_and_the_server(void)
{
	const TimeRange range = { 0, INT64_MAX };
	const double wanted_s[PARTS] = { 0.04, 0.02, 0.04, 0.05, 0.85 };
	Path path = { .tcp = true };
	TimeBudget budget = { &range };
	double time_s[PARTS];

	time_budget_step(&budget, &(Step){ STEP_WRITE, .path = &path,
	                                   .held_from_ns = SECOND - MS(30), .held_ns = MS(40) });
	time_budget_wait(&budget, &(GraphWait){ { NULL, WAIT_REPLY, SECOND, SECOND + MS(70) },
	                                        &path,
	                                        .latency_ns = MS(30),
	                                        .server_ns = MS(40) });
	time_budget_wait(
		&budget,
		&(GraphWait){ { NULL, WAIT_EVENT, SECOND + MS(20), SECOND + MS(120) }, &path });
	time_spent_divide(time_budget_spent(&budget), 1, time_s);
	for (Part part = 0; part < PARTS; part++)
		assert_near(time_s[part], wanted_s[part], 1e-9);
	time_budget_clear(&budget);
}

int
main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/predictions/short-run", test_a_short_run_is_doubted);
	g_test_add_func("/simulator/one-exchange", test_only_the_link_changes_with_the_link);
	g_test_add_func("/simulator/blocked-send", test_a_blocked_send_is_transfer);
	g_test_add_func("/budget/ranks", test_transfer_outranks_latency_and_the_server);
	return g_test_run();
}
