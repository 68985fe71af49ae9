/* Runs a script: its threads, and the server that answers them. */
#include <sys/mman.h>
#include <unistd.h>

#include "tests/analyse/generator_state.h"

enum {
	SETUP_BYTES = 48,
	SERVER_SETUP_BYTES = 9556,
};

static int
compare_timers(const void *a, const void *b, void *data)
{
	const GeneratorTimer *first = a, *second = b;

	if (first->time_ns != second->time_ns)
		return first->time_ns < second->time_ns ? -1 : 1;
	return first->order < second->order ? -1 : 1;
}

void
generator_schedule(Generator *generator, int64_t time_ns, GeneratorTimer timer)
{
	GeneratorTimer *copy = g_new(GeneratorTimer, 1);

	*copy = timer;
	copy->time_ns = time_ns;
	copy->order = generator->order++;
	g_sequence_insert_sorted(generator->timers, copy, compare_timers, NULL);
}

/* The server works through each client's requests in order. */
void
generator_serve(Generator *generator, MadeConnection *connection, MadeMessage message)
{
	const ScriptRequest *request = message.request;
	bool query =
		!request || generator_name_of(generator, request->name)->kind == TRACE_NAME_QUERY;
	GeneratorTimer timer = { .kind = TIMER_ANSWER,
		                 .connection = connection,
		                 .message = message };

	connection->served_x_seq = message.x_seq;
	connection->server_free_ns = MAX(connection->server_free_ns, generator->now_ns) +
	                             query * SCRIPT_ANSWER_NS + (request ? request->work_ns : 0);
	timer.message.kind = TRACE_REPLY;
	timer.message.length = request ? request->reply_bytes ?: 32 : SERVER_SETUP_BYTES;
	connection->replies_due += query;
	if (query)
		generator_schedule(generator, connection->server_free_ns, timer);
	timer.message.kind = TRACE_EVENT;
	timer.message.length = 32;
	if (request && request->event)
		generator_schedule(generator, connection->server_free_ns + request->event_delay_ns,
		                   timer);
}

/* The threads. Each of these returns whether its action is over. */

static uint32_t
thread_id(const ThreadRun *run)
{
	return 1 + run->thread->index;
}

static bool
run_connect(Generator *generator, ThreadRun *run, MadeConnection *connection, bool nagle)
{
	const Route *route = generator->route;
	bool tcp = route->place != ROUTE_RELAY;

	if (connection->traced)
		return connection->set_up;
	connection->nagle = nagle;
	connection->traced = trace_writer_open(
		generator->writer, generator->now_ns,
		tcp * (TRACE_CONNECTION_TCP | route->link.ipv6 * TRACE_CONNECTION_IPV6),
		tcp * 40000, tcp * (route->place == ROUTE_TUNNEL ? 6010 : 6000), 1);
	if (!route->anonymous)
		trace_writer_client(generator->writer, connection->traced, run->thread->pid,
		                    "client", route->watched);
	if (route->place == ROUTE_TUNNEL) {
		generator_capture_locally(generator, connection, TRACE_TO_SERVER, 0,
		                          TRACE_PACKET_SYN);
		generator_capture_locally(generator, connection, TRACE_TO_CLIENT, 0,
		                          TRACE_PACKET_SYN | TRACE_PACKET_ACK);
		generator_capture_locally(generator, connection, TRACE_TO_SERVER, 0,
		                          TRACE_PACKET_ACK);
	}
	generator_transmit(generator, connection, TRACE_TO_SERVER, 0, TRACE_PACKET_SYN);
	generator_write_message(generator, connection,
	                        (MadeMessage){ .length = SETUP_BYTES, .thread = thread_id(run) });
	return false;
}

static bool
run_send(Generator *generator, ThreadRun *run, MadeConnection *connection,
         const ScriptRequest *request)
{
	generator_write_message(generator, connection,
	                        (MadeMessage){ request, TRACE_REQUEST, ++connection->x_seq,
	                                       .length = request->bytes ?: 16,
	                                       .thread = thread_id(run) });
	if (generator_name_of(generator, request->name)->kind == TRACE_NAME_QUERY &&
	    !request->discarded)
		g_queue_push_tail(&run->queries, GSIZE_TO_POINTER(connection->x_seq));
	return true;
}

static bool
run_await(Generator *generator, ThreadRun *run, MadeConnection *connection)
{
	uint64_t x_seq = GPOINTER_TO_SIZE(g_queue_peek_head(&run->queries));

	if (connection->answered_x_seq < x_seq)
		return false;
	g_queue_pop_head(&run->queries);
	/* The rule that TraceWait gives. */
	if (connection != run->waited_on || x_seq > run->waited_x_seq ||
	    generator->now_ns - run->began_ns >= MILLISECOND) {
		run->waited_on = connection;
		run->waited_x_seq = connection->x_seq;
		if (generator->route->watched)
			trace_writer_wait(generator->writer, connection->traced,
			                  (TraceWait){ x_seq, 0, thread_id(run) });
	}
	return true;
}

static bool
run_await_event(Generator *generator, ThreadRun *run, MadeConnection *connection,
                int64_t timeout_ns)
{
	TraceSleep sleep = { generator->now_ns - run->began_ns, thread_id(run),
		             connection->events ? TRACE_SLEEP_READABLE : TRACE_SLEEP_TIMEOUT };

	if (!connection->events && (!timeout_ns || sleep.length_ns < timeout_ns))
		return false;
	connection->events -= !!connection->events;
	if (generator->route->watched && sleep.length_ns >= MILLISECOND)
		trace_writer_sleep(generator->writer, connection->traced, generator->now_ns, sleep);
	return true;
}

static bool
run_close(Generator *generator, MadeConnection *connection)
{
	trace_writer_close(generator->writer, connection->traced, generator->now_ns);
	return connection->closed = true;
}

static bool
run_action(Generator *generator, ThreadRun *run, const ScriptAction *action)
{
	MadeConnection *connection = &generator->connections[action->connection];

	switch (action->kind) {
	case SCRIPT_CONNECT:
		return run_connect(generator, run, connection, action->nagle);
	case SCRIPT_CLOSE:
		return run_close(generator, connection);
	case SCRIPT_THINK:
		return generator->now_ns - run->began_ns >= action->time_ns;
	case SCRIPT_SEND:
		return run_send(generator, run, connection, &action->request);
	case SCRIPT_AWAIT:
		return run_await(generator, run, connection);
	case SCRIPT_AWAIT_EVENT:
		return run_await_event(generator, run, connection, action->time_ns);
	case SCRIPT_FOLLOW:
		return generator->threads[action->other].next >= action->other_actions;
	case SCRIPT_REPEAT:
		if (generator->threads[action->other].next < action->other_actions)
			run->next -= action->repeated + 1;
		return true;
	}
	g_assert_not_reached();
}

static void
run_thread(Generator *generator, ThreadRun *run)
{
	if (run->busy || run->next == run->thread->actions->len)
		return;

	const ScriptAction *action = &g_array_index(run->thread->actions, ScriptAction, run->next);

	if (!run->began_ns && action->time_ns)
		generator_schedule(generator, generator->now_ns + action->time_ns,
		                   (GeneratorTimer){ .kind = TIMER_TIMEOUT });
	run->began_ns = run->began_ns ?: generator->now_ns;
	if (!run_action(generator, run, action))
		return;
	run->next++;
	run->began_ns = 0;
	run->busy = true;
	generator_schedule(generator, generator->now_ns + SCRIPT_CALL_NS,
	                   (GeneratorTimer){ .kind = TIMER_RESUME, .thread = run });
}

static void
fire(Generator *generator, GeneratorTimer *timer)
{
	MadeConnection *connection = timer->connection;
	const TracePacket *packet = &timer->packet;

	generator->now_ns = timer->time_ns;
	if (timer->kind != TIMER_RESUME && timer->kind != TIMER_TIMEOUT && connection->closed)
		return;
	switch (timer->kind) {
	case TIMER_RESUME:
		timer->thread->busy = false;
		break;
	case TIMER_TIMEOUT:
		break;
	case TIMER_ARRIVAL:
		generator_arrive(generator, connection, packet);
		break;
	case TIMER_ACK:
		if (connection->streams[packet->direction].announced <
		    packet->offset + packet->length)
			generator_transmit(generator, connection, !packet->direction, 0,
			                   TRACE_PACKET_ACK);
		break;
	case TIMER_ANSWER:
		if (timer->message.kind == TRACE_EVENT)
			timer->message.x_seq = connection->served_x_seq;
		generator_write_message(generator, connection, timer->message);
		break;
	}
}

static void
run_all(Generator *generator, unsigned n_threads)
{
	generator_schedule(generator, START_NS, (GeneratorTimer){ .kind = TIMER_TIMEOUT });
	while (!g_sequence_is_empty(generator->timers)) {
		GSequenceIter *first = g_sequence_get_begin_iter(generator->timers);
		GeneratorTimer timer = *(GeneratorTimer *)g_sequence_get(first);

		g_sequence_remove(first);
		fire(generator, &timer);
		for (unsigned i = 0; i < n_threads; i++)
			run_thread(generator, &generator->threads[i]);
	}
}

ScriptRun
script_run(const Script *script, const Route *route)
{
	int fd = memfd_create("trace", 0);
	g_autoptr(TraceWriter) writer = trace_writer_new(dup(fd), "generated");
	g_autoptr(GRand) random = g_rand_new_with_seed(route->link.seed);
	g_autoptr(GSequence) timers = g_sequence_new(g_free);
	g_autofree ThreadRun *threads = g_new0(ThreadRun, script->threads->len);
	g_autofree MadeConnection *connections = g_new0(MadeConnection, script->n_connections);
	Generator generator = { route, writer, random, timers, threads, connections };
	bool local = route->place == ROUTE_RELAY && !route->link.rtt_ns;

	generator.headers = (route->link.ipv6 ? 40 : 20) + 32;
	generator.segment = (local ? LOOPBACK_MTU : link_mtu(&route->link)) - generator.headers;
	for (unsigned i = 0; i < script->threads->len; i++)
		threads[i].thread = script->threads->pdata[i];
	for (unsigned i = 0; i < TRACE_DIRECTIONS * script->n_connections; i++)
		connections[i / 2].streams[i % 2] =
			(MadeStream){ g_array_new(FALSE, FALSE, sizeof(MadeMessage)),
			              .window = FIRST_WINDOW };

	run_all(&generator, script->threads->len);
	g_assert_true(trace_writer_finish(writer, NULL));

	for (unsigned i = 0; i < script->threads->len; i++) {
		g_assert_cmpuint(threads[i].next, ==, threads[i].thread->actions->len);
		g_queue_clear(&threads[i].queries);
	}
	for (unsigned i = 0; i < TRACE_DIRECTIONS * script->n_connections; i++) {
		g_array_unref(connections[i / 2].streams[i % 2].messages);
		g_queue_clear(&connections[i / 2].streams[i % 2].flight);
	}
	return (ScriptRun){ fd, seconds(generator.last_message_ns - START_NS) };
}
