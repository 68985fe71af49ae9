/* The stages of the dependency graph. */
#include "analyse/graph/dependencies.h"
#include "analyse/graph/steps.h"
#include "tests/analyse/generator.h"

enum {
	MOST_CONNECTIONS = 4,
	MOST_KEPT = 512,
};

static const ScriptRequest atom = { "InternAtom" };
static const ScriptRequest point = { "PolyPoint", .args = { SCRIPT_ROOT } };
static const Route remote = { { MS(50) } };
static const Route watched = { .place = ROUTE_RELAY, .watched = true };

/* A script's trace as steps, and what the graph makes of them. */
typedef struct {
	Script *script;
	ScriptThread *thread;

	TraceNames *names;
	MessageTypes types;
	Glossary *glossary;
	Paths paths;
	Steps steps;
	Dependencies dependencies;
	struct {
		TcpFlow flow;
		StepSource source;
		ConnectionGraph graph;
	} connections[MOST_CONNECTIONS + 1];

	Step writes[MOST_KEPT], deliveries[MOST_KEPT];
	int64_t pauses_ns[MOST_KEPT]; /* before each write */
	GraphWait waits[MOST_KEPT];
	unsigned n_writes, n_deliveries, n_waits, unprompted;
	uint64_t depth;
} GraphFixture;

static void
on_write(void *data, const GraphWrite *write)
{
	GraphFixture *fixture = data;

	g_assert_cmpuint(fixture->n_writes, <, MOST_KEPT);
	fixture->pauses_ns[fixture->n_writes] = write->pause_ns;
	fixture->writes[fixture->n_writes++] = *write->step;
}

static void
on_delivery(void *data, const GraphDelivery *delivery)
{
	GraphFixture *fixture = data;

	g_assert_cmpuint(fixture->n_deliveries, <, MOST_KEPT);
	fixture->deliveries[fixture->n_deliveries++] = *delivery->step;
	fixture->unprompted += delivery->unprompted;
	fixture->depth = MAX(fixture->depth, delivery->node->depth);
}

static void
on_wait(void *data, const GraphWait *wait)
{
	GraphFixture *fixture = data;

	fixture->waits[fixture->n_waits++] = *wait;
}

static void
set_up(GraphFixture *fixture, const void *data)
{
	fixture->script = script_new();
	fixture->thread = script_client(fixture->script);
	fixture->glossary = glossary_new();
	steps_init(&fixture->steps, fixture->glossary);
	dependencies_init(&fixture->dependencies,
	                  (GraphSink){ on_write, on_delivery, on_wait, fixture });
}

static void
tear_down(GraphFixture *fixture, const void *data)
{
	dependencies_clear(&fixture->dependencies);
	steps_clear(&fixture->steps);
	paths_clear(&fixture->paths);
	glossary_unref(fixture->glossary);
	message_types_clear(&fixture->types);
	trace_names_unref(fixture->names);
	script_free(fixture->script);
}

/* All steps wait until a connection ends, so each can be judged by all that follow it. */
static void
end_connection(GraphFixture *fixture, const TraceRecord *record)
{
	Ring *queue = &fixture->steps.queue;
	unsigned id = record->connection->id;

	steps_end_packet(&fixture->steps);
	for (; queue->count; ring_drop_first(queue))
		dependencies_step(
			&fixture->dependencies,
			&fixture->connections[ring_at(queue, Step, 0)->connection->id].graph,
			queue);
	dependencies_end(&fixture->dependencies, &fixture->connections[id].graph,
	                 record->connection, record->time_ns);
	dependencies_close(&fixture->dependencies, &fixture->connections[id].graph);
	steps_close(&fixture->connections[id].source, record->time_ns);
	steps_clear_source(&fixture->connections[id].source);
}

static void
on_record(void *data, const TraceRecord *record)
{
	if (!record->connection)
		return;

	GraphFixture *fixture = data;
	unsigned id = record->connection->id;
	TcpFlow *flow = &fixture->connections[id].flow;
	StepSource *source = &fixture->connections[id].source;
	const TraceMessage *message = &record->message;
	Payload payload;

	if (record->kind == TRACE_OPEN) {
		if (id == 1)
			dependencies_begin(&fixture->dependencies, record->time_ns);
		tcp_flow_init(flow,
		              paths_enter(&fixture->paths, record->connection, record->time_ns));
		steps_open(&fixture->steps, source, record, flow);
	} else if (record->kind == TRACE_CLOSE) {
		end_connection(fixture, record);
	} else if (record->kind == TRACE_PACKET) {
		if (tcp_flow_packet(flow, &record->packet, &payload))
			steps_packet(&fixture->steps, source, &record->packet, &payload);
	} else if (record->kind == TRACE_MESSAGE) {
		steps_message(&fixture->steps, source, message,
		              message_types_find(&fixture->types, message->name));
		stream_frame(&flow->streams[trace_message_direction(message)], message->end_offset);
	} else {
		tcp_flow_record(flow, record);
		steps_record(&fixture->steps, source, record);
	}
}

/* The first write and the first wait are the setup's. */
static void
run(GraphFixture *fixture, const Route *route)
{
	script_read(fixture->script, route, &fixture->names, on_record, fixture);
}

static void
test_a_packet_is_one_write(GraphFixture *fixture, const void *data)
{
	script_send(fixture->thread, (ScriptRequest){ "InternAtom", .unflushed = true });
	script_send(fixture->thread, (ScriptRequest){ "GetGeometry", .unflushed = true });
	script_send(fixture->thread, point);
	script_await(fixture->thread);
	run(fixture, &remote);

	const Write *write = &fixture->writes[1].write;
	const Delivery *answers = &fixture->deliveries[fixture->n_deliveries - 1].delivery;

	g_assert_cmpuint(fixture->n_writes, ==, 2);
	assert_near(fixture->writes[0].write.connecting_ns, MS(50), MS(0.1));
	g_assert_cmpuint(write->requests, ==, 3);
	g_assert_cmpuint(write->queries, ==, 2);
	g_assert_cmpuint(write->last_query_x_seq, ==, 2);
	g_assert_cmpstr(write->cause.type->name->text, ==, "GetGeometry");
	g_assert_cmpuint(answers->write, ==, 2);
	g_assert_cmpuint(answers->answers, ==, 2);
	g_assert_cmpstr(answers->query.request.type->name->text, ==, "InternAtom");
}

static void
test_a_long_reply_comes_in_parts(GraphFixture *fixture, const void *data)
{
	uint32_t bytes = 0, parts = 0;

	script_ask(fixture->thread, 1, (ScriptRequest){ "GetImage", .reply_bytes = 5000 });
	run(fixture, &remote);
	for (const Step *step = fixture->deliveries;
	     step < fixture->deliveries + fixture->n_deliveries; step++) {
		if (step->delivery.write == 2) {
			g_assert_cmpint(step->delivery.first, ==, !bytes);
			bytes += step->bytes;
			parts += step->delivery.kind == DELIVERY_PART;
		}
	}
	g_assert_cmpuint(bytes, ==, 5000);
	g_assert_cmpuint(parts, ==, 3);
}

static void
test_only_drawing_on_windows_is_seen(GraphFixture *fixture, const void *data)
{
	script_show_window(fixture->thread);
	script_send(fixture->thread,
	            (ScriptRequest){ "PutImage", .args = { SCRIPT_WINDOW + 1, 9, 9 } });
	run(fixture, &remote);
	g_assert_true(fixture->writes[1].write.maps_top_level);
	g_assert_true(fixture->writes[1].write.demands_event);
	g_assert_cmpuint(fixture->writes[2].write.pixels, ==, 600 * 400);
	g_assert_cmpuint(fixture->writes[3].write.draws, ==, 0);
}

static void
test_a_wait_is_divided(GraphFixture *fixture, const void *data)
{
	script_ask(fixture->thread, 8, atom);
	script_ask(fixture->thread, 1, (ScriptRequest){ "GetImage", .work_ns = MS(70) });
	script_think(fixture->thread, MS(9));
	script_send(fixture->thread, point);
	run(fixture, &remote);
	g_assert_cmpuint(fixture->n_waits, ==, 10);
	g_assert_cmpint(fixture->waits[0].wait.kind, ==, WAIT_SETUP);
	assert_near(fixture->waits[9].latency_ns, MS(50), MS(0.1));
	assert_near(fixture->waits[9].server_ns, MS(70), MS(0.1));
	g_assert_false(fixture->waits[9].inferred);
	assert_near(fixture->pauses_ns[10], MS(9), MS(0.1));
}

static void
test_notes_say_which_answers_were_waited_for(GraphFixture *fixture, const void *route)
{
	for (int i = 0; i < 6; i++) {
		script_send(fixture->thread, (ScriptRequest){ "InternAtom", .discarded = true });
		script_think(fixture->thread, MS(1));
	}
	script_ask(fixture->thread, 1, atom);
	run(fixture, route);

	bool noted = ((const Route *)route)->watched;

	g_assert_cmpuint(fixture->n_waits, ==, noted ? 2 : 8);
	g_assert_cmpuint(fixture->waits[1].wait.x_seq, ==, noted ? 7 : 1);
	g_assert_cmpint(fixture->waits[1].inferred, ==, !noted);
}

static void
test_an_unanswered_query_is_a_hang(GraphFixture *fixture, const void *data)
{
	script_send(fixture->thread, (ScriptRequest){ "GetImage", .work_ns = 60 * SECOND });
	script_think(fixture->thread, 7 * SECOND);
	script_close(fixture->thread);
	run(fixture, &remote);
	g_assert_true(fixture->waits[1].hang);
	g_assert_cmpstr(fixture->waits[1].wait.request->text, ==, "GetImage");
	assert_near(fixture->waits[1].wait.end_ns - fixture->waits[1].wait.begin_ns, 7 * SECOND,
	            MS(1));
}

typedef struct {
	const char *name;
	ScriptRequest request;
	int64_t timeout_ns;
	bool waits, for_peer, unanswered, unprompted;
} EventCase;

static const EventCase event_cases[] = {
	{ "/events/from-the-server",
	  { "ChangeProperty", .event = "PropertyNotify" },
	  .waits = true },
	{ "/events/from-a-slow-owner",
	  { "ConvertSelection", .event = "SelectionNotify", .event_delay_ns = 4 * SECOND },
	  .waits = true,
	  .for_peer = true },
	{ "/events/from-no-owner", { "ConvertSelection" }, SECOND, true, true, true },
	{ "/events/from-the-user",
	  { "ChangeProperty", .event = "MotionNotify" },
	  .unprompted = true },
	{ "/events/none-is-due", { "ChangeProperty" }, SECOND },
};

static void
test_event_wait(GraphFixture *fixture, const void *data)
{
	const EventCase *each = data;

	script_send(fixture->thread, each->request);
	script_await_event(fixture->thread, each->timeout_ns);
	script_send(fixture->thread, point);
	run(fixture, &remote);
	g_assert_cmpuint(fixture->n_waits, ==, 1 + each->waits);
	g_assert_cmpuint(fixture->unprompted, ==, each->unprompted);
	g_assert_cmpint(fixture->waits[1].for_peer, ==, each->for_peer);
	g_assert_cmpint(fixture->waits[1].unanswered, ==, each->unanswered);
}

static void
test_an_event_during_a_round_trip_costs_none(GraphFixture *fixture, const void *data)
{
	script_send(fixture->thread, (ScriptRequest){ "ChangeProperty", .event = "PropertyNotify",
	                                              .unflushed = true });
	script_ask(fixture->thread, 2, atom);
	run(fixture, &remote);
	g_assert_cmpuint(fixture->n_waits, ==, 3);
	g_assert_cmpuint(fixture->depth, ==, 3);
}

static void
test_a_client_waits_for_its_helper(GraphFixture *fixture, const void *data)
{
	ScriptThread *helper = script_thread(fixture->script, 2);

	script_ask(fixture->thread, 10, atom);
	script_follow(helper, fixture->thread);
	script_connect(helper, false);
	script_ask(helper, 10, atom);
	script_follow(fixture->thread, helper);
	script_ask(fixture->thread, 10, atom);
	run(fixture, data);
	g_assert_cmpuint(fixture->depth, ==, 32);
}

static void
test_clients_run_at_once(GraphFixture *fixture, const void *data)
{
	ScriptThread *other = script_client(fixture->script);

	script_ask(fixture->thread, 20, atom);
	script_ask(other, 10, atom);
	run(fixture, data);
	g_assert_cmpuint(fixture->n_waits, ==, 32);
	g_assert_cmpuint(fixture->depth, ==, 21);
}

/* On a fast link, each does its X work while the other computes. */
static void
test_processes_that_take_few_turns_run_at_once(GraphFixture *fixture, const void *data)
{
	ScriptThread *other = script_thread(fixture->script, 2);

	script_follow(other, fixture->thread);
	script_think(other, MS(20));
	script_connect(other, false);
	script_ask(other, 20, atom);
	script_think(other, MS(40));
	script_ask(other, 5, atom);
	script_think(fixture->thread, MS(40));
	script_ask(fixture->thread, 10, atom);
	run(fixture, &watched);
	g_assert_cmpuint(fixture->n_waits, ==, 37);
	g_assert_cmpuint(fixture->depth, ==, 27);
}

static void
test_the_graph_keeps_few_nodes(GraphFixture *fixture, const void *data)
{
	script_ask(fixture->thread, 400, atom);
	run(fixture, &watched);
	g_assert_cmpuint(fixture->dependencies.nodes.all->len, <, 200);
}

#define ADD(path, data, test) g_test_add(path, GraphFixture, data, set_up, test, tear_down)

int
main(int argc, char **argv)
{
	static const Route local = { .place = ROUTE_RELAY };
	static const Route at_server = { { MS(50) }, ROUTE_AT_SERVER };

	g_test_init(&argc, &argv, NULL);
	ADD("/steps/one-write", NULL, test_a_packet_is_one_write);
	ADD("/steps/long-reply", NULL, test_a_long_reply_comes_in_parts);
	ADD("/steps/drawing", NULL, test_only_drawing_on_windows_is_seen);
	ADD("/replies/divided", NULL, test_a_wait_is_divided);
	ADD("/replies/noted", &watched, test_notes_say_which_answers_were_waited_for);
	ADD("/replies/inferred", &local, test_notes_say_which_answers_were_waited_for);
	ADD("/replies/hang", NULL, test_an_unanswered_query_is_a_hang);
	ADD("/replies/few-nodes", NULL, test_the_graph_keeps_few_nodes);
	for (size_t i = 0; i < G_N_ELEMENTS(event_cases); i++)
		ADD(event_cases[i].name, &event_cases[i], test_event_wait);
	ADD("/events/during-a-round-trip", NULL, test_an_event_during_a_round_trip_costs_none);
	ADD("/chains/helper/local", &watched, test_a_client_waits_for_its_helper);
	ADD("/chains/helper/remote", &remote, test_a_client_waits_for_its_helper);
	ADD("/chains/helper/at-server", &at_server, test_a_client_waits_for_its_helper);
	ADD("/chains/at-once/local", &watched, test_clients_run_at_once);
	ADD("/chains/at-once/remote", &remote, test_clients_run_at_once);
	ADD("/chains/at-once/at-server", &at_server, test_clients_run_at_once);
	ADD("/chains/at-once/few-turns", NULL, test_processes_that_take_few_turns_run_at_once);
	return g_test_run();
}
