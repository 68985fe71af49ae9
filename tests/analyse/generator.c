/* Runs a script: its threads, an X server, Linux's TCP without loss, and the link. */
#include <sys/mman.h>
#include <unistd.h>

#include "protocol/trace/writer.h"
#include "tests/analyse/script.h"

#define START_NS (1000000 * SECOND)
#define HOST_NS (5 * MICROSECOND) /* each way, on any link */

enum {
	SETUP_BYTES = 48,
	SERVER_SETUP_BYTES = 9556,
	FIRST_WINDOW = 10,
	RECEIVE_WINDOW = 3 << 20,
	LOOPBACK_MTU = 65536,
};

static const struct {
	const char *name;
	TraceNameKind kind;
	const char *args;
} known_names[] = {
	{ "ChangeProperty", TRACE_NAME_REQUEST, "r:window a:property" },
	{ "ClearArea", TRACE_NAME_REQUEST, "r:window u:width u:height" },
	{ "ConfigureWindow", TRACE_NAME_REQUEST, "r:window u:width u:height" },
	{ "ConvertSelection", TRACE_NAME_REQUEST, "r:requestor a:selection" },
	{ "CreateWindow", TRACE_NAME_REQUEST, "r:wid r:parent u:width u:height" },
	{ "MapWindow", TRACE_NAME_REQUEST, "r:window" },
	{ "PolyPoint", TRACE_NAME_REQUEST, "r:drawable" },
	{ "PutImage", TRACE_NAME_REQUEST, "r:drawable u:width u:height" },
	{ "GLX:QueryServerString", TRACE_NAME_QUERY, "" },
	{ "GetGeometry", TRACE_NAME_QUERY, "r:drawable" },
	{ "GetImage", TRACE_NAME_QUERY, "r:drawable u:width u:height" },
	{ "GetInputFocus", TRACE_NAME_QUERY, "" },
	{ "InternAtom", TRACE_NAME_QUERY, "" },
	{ "QueryPointer", TRACE_NAME_QUERY, "r:window" },
	{ "ConfigureNotify", TRACE_NAME_EVENT, "r:window" },
	{ "Expose", TRACE_NAME_EVENT, "r:window" },
	{ "MotionNotify", TRACE_NAME_EVENT, "r:event" },
	{ "PropertyNotify", TRACE_NAME_EVENT, "r:window" },
	{ "SelectionNotify", TRACE_NAME_EVENT, "r:requestor" },
};

typedef struct {
	const ScriptRequest *request; /* NULL for a setup */
	TraceMessageKind kind;
	uint64_t x_seq, end;
	uint32_t length, thread;
} MadeMessage;

/* One direction of a connection. */
typedef struct {
	GArray *messages;
	unsigned captured, delivered; /* of the messages */
	uint64_t queued, written,
		sent; /* bytes: given to the library, to the kernel, to the link */
	uint64_t received, announced, seen;
	GQueue flight; /* the ends of unacknowledged segments */
	unsigned window;
	bool window_full;
	int64_t sent_ns;
} MadeStream;

typedef struct {
	TraceConnection *traced;
	MadeStream streams[TRACE_DIRECTIONS];
	bool nagle, established, set_up, closed;
	uint64_t x_seq, served_x_seq, answered_x_seq;
	uint32_t thread;
	unsigned events, replies_due;
	int64_t server_free_ns;
} MadeConnection;

typedef struct {
	const ScriptThread *thread;
	unsigned next;
	bool busy;        /* until its TIMER_RESUME */
	int64_t began_ns; /* the present action; 0 if it has not */
	GQueue queries;   /* their numbers */
	const MadeConnection *waited_on;
	uint64_t waited_x_seq; /* the last request there when its last wait ended */
} ThreadRun;

typedef struct {
	int64_t time_ns;
	uint64_t order;
	enum {
		TIMER_RESUME,
		TIMER_TIMEOUT,
		TIMER_ARRIVAL,
		TIMER_ACK,
		TIMER_ANSWER,
	} kind;
	ThreadRun *thread;
	MadeConnection *connection;
	TracePacket packet;
	MadeMessage message;
} GeneratorTimer;

typedef struct {
	const Route *route;
	TraceWriter *writer;
	GRand *random;
	GSequence *timers;
	ThreadRun *threads;
	MadeConnection *connections;
	uint64_t order;
	int64_t now_ns, last_message_ns;
	int64_t link_free_ns[TRACE_DIRECTIONS], arrived_ns[TRACE_DIRECTIONS];
	uint32_t headers, segment;
} Generator;

static int
compare_timers(const void *a, const void *b, void *data)
{
	const GeneratorTimer *first = a, *second = b;

	if (first->time_ns != second->time_ns)
		return first->time_ns < second->time_ns ? -1 : 1;
	return first->order < second->order ? -1 : 1;
}

static void
schedule(Generator *generator, int64_t time_ns, GeneratorTimer timer)
{
	GeneratorTimer *copy = g_new(GeneratorTimer, 1);

	*copy = timer;
	copy->time_ns = time_ns;
	copy->order = generator->order++;
	g_sequence_insert_sorted(generator->timers, copy, compare_timers, NULL);
}

static const TraceName *
name_of(const Generator *generator, const char *name)
{
	for (size_t i = 0; i < G_N_ELEMENTS(known_names); i++)
		if (g_str_equal(known_names[i].name, name))
			return trace_names_intern(trace_writer_names(generator->writer),
			                          known_names[i].kind, name, known_names[i].args,
			                          NULL);
	g_error("the generator does not know %s", name);
}

/* The capture. */

static bool
is_sniffed_on_link(const Generator *generator)
{
	return generator->route->place <= ROUTE_AT_SERVER;
}

static void
capture_message(Generator *generator, MadeConnection *connection, const MadeMessage *made)
{
	static const X11Screen screen = { SCRIPT_ROOT, 0x21, 0x20, 1280, 1024, true };
	const ScriptRequest *request = made->request;

	if (!request) {
		TraceServer server = { TRACE_SETUP_ACCEPTED,
			               (1 + (connection - generator->connections) % 255) << 21,
			               (1 << 21) - 1, 1, &screen };

		trace_writer_setup(generator->writer, connection->traced, generator->now_ns,
		                   made->length, made->kind == TRACE_REPLY ? &server : NULL);
		return;
	}

	TraceMessage message = {
		generator->now_ns,
		made->x_seq,
		made->length,
		made->end,
		name_of(generator, made->kind == TRACE_EVENT ? request->event : request->name),
		.text = made->kind == TRACE_REQUEST ? request->text : NULL,
		.kind = made->kind,
		.flags = made->kind == TRACE_REPLY && request->repeat ? TRACE_MESSAGE_REPEAT : 0,
	};

	message.text_length = message.text ? strlen(message.text) : 0;
	message.n_args = trace_message_args(&message)->count;
	memcpy(message.args, request->args, sizeof(request->args));
	trace_writer_message(generator->writer, connection->traced, &message);
}

static void
capture(Generator *generator, MadeConnection *connection, TracePacket packet)
{
	MadeStream *stream = &connection->streams[packet.direction];
	const MadeMessage *messages = (MadeMessage *)stream->messages->data;

	if (generator->route->watched && packet.length && packet.direction == TRACE_TO_SERVER &&
	    messages[stream->captured].thread != connection->thread) {
		connection->thread = messages[stream->captured].thread;
		trace_writer_thread(generator->writer, connection->traced, connection->thread, 0);
	}
	packet.time_ns = generator->now_ns;
	trace_writer_packet(generator->writer, connection->traced, &packet);
	stream->seen = packet.offset + packet.length;
	while (stream->captured < stream->messages->len &&
	       messages[stream->captured].end <= stream->seen)
		capture_message(generator, connection, &messages[stream->captured++]);
}

/* What passes between the client and a relay or tunnel on its own host. */
static void
capture_locally(Generator *generator, MadeConnection *connection, TraceDirection way,
                uint32_t length, unsigned flags)
{
	TracePacket packet = { .offset = connection->streams[way].seen,
		               .length = length,
		               .direction = way };

	if (generator->route->place == ROUTE_TUNNEL) {
		packet.ack = connection->streams[!way].seen;
		packet.window = RECEIVE_WINDOW;
		packet.flags = flags | TRACE_PACKET_WINDOW;
	}
	if (length || packet.flags)
		capture(generator, connection, packet);
}

static void
pass_locally(Generator *generator, MadeConnection *connection, TraceDirection way, uint64_t end)
{
	while (connection->streams[way].seen < end) {
		capture_locally(generator, connection, way,
		                MIN(end - connection->streams[way].seen, LOOPBACK_MTU),
		                TRACE_PACKET_ACK | TRACE_PACKET_PSH);
		capture_locally(generator, connection, !way, 0, TRACE_PACKET_ACK);
	}
}

/* The link, and TCP. */

static int64_t
rtt_ns(const Generator *generator)
{
	const Route *route = generator->route;

	return route->change_ns && generator->now_ns - START_NS >= route->change_ns
	               ? route->later_rtt_ns
	               : route->link.rtt_ns;
}

static void
transmit(Generator *generator, MadeConnection *connection, TraceDirection way, uint32_t length,
         unsigned flags)
{
	const Link *link = &generator->route->link;
	MadeStream *stream = &connection->streams[way], *back = &connection->streams[!way];
	TracePacket packet = { 0,
		               stream->sent,
		               back->received,
		               length,
		               RECEIVE_WINDOW,
		               way,
		               flags | TRACE_PACKET_WINDOW };
	int64_t *free_ns = &generator->link_free_ns[way], *arrived_ns = &generator->arrived_ns[way];
	int64_t jitter_ns = link->jitter_ns * g_rand_double_range(generator->random, -1, 1);

	stream->sent += length;
	back->announced = back->received;
	*free_ns = MAX(*free_ns, generator->now_ns);
	if (link->rate_bps > 0)
		*free_ns += llround((length + generator->headers) * 8e9 / link->rate_bps);
	*arrived_ns =
		MAX(*arrived_ns, *free_ns + HOST_NS + MAX(rtt_ns(generator) + jitter_ns, 0) / 2);
	schedule(generator, *arrived_ns,
	         (GeneratorTimer){
			 .kind = TIMER_ARRIVAL, .connection = connection, .packet = packet });
	if (generator->route->place == (way == TRACE_TO_SERVER ? ROUTE_AT_CLIENT : ROUTE_AT_SERVER))
		capture(generator, connection, packet);
}

static void
push(Generator *generator, MadeConnection *connection, TraceDirection way)
{
	MadeStream *stream = &connection->streams[way];
	int64_t timeout_ns = rtt_ns(generator) + 200 * MILLISECOND;

	if (!connection->established || stream->sent == stream->written)
		return;
	/* RFC 2861. */
	for (int64_t idle_ns = generator->now_ns - stream->sent_ns;
	     idle_ns > timeout_ns && stream->window > FIRST_WINDOW && !stream->flight.length;
	     idle_ns -= timeout_ns)
		stream->window = MAX(stream->window / 2, FIRST_WINDOW);
	while (stream->sent < stream->written && stream->flight.length < stream->window) {
		uint32_t length = MIN(stream->written - stream->sent, generator->segment);

		if (connection->nagle && way == TRACE_TO_SERVER && length < generator->segment &&
		    stream->flight.length)
			break;
		transmit(generator, connection, way, length,
		         TRACE_PACKET_ACK |
		                 (stream->sent + length == stream->written ? TRACE_PACKET_PSH : 0));
		g_queue_push_tail(&stream->flight, GSIZE_TO_POINTER(stream->sent));
		stream->sent_ns = generator->now_ns;
		stream->window_full = 2 * stream->flight.length > stream->window;
	}
}

static void
write_message(Generator *generator, MadeConnection *connection, MadeMessage message)
{
	TraceDirection way = message.kind == TRACE_REQUEST ? TRACE_TO_SERVER : TRACE_TO_CLIENT;
	MadeStream *stream = &connection->streams[way];

	message.end = stream->queued += message.length;
	g_array_append_val(stream->messages, message);
	connection->replies_due -= message.kind == TRACE_REPLY;
	/* A server writes its replies together, unless it has long work to do first. */
	if (way == TRACE_TO_SERVER
	            ? message.request && message.request->unflushed
	            : connection->replies_due &&
	                      connection->server_free_ns - generator->now_ns < MILLISECOND)
		return;
	stream->written = stream->queued;
	if (way == TRACE_TO_SERVER) {
		generator->last_message_ns = generator->now_ns;
		if (!is_sniffed_on_link(generator))
			pass_locally(generator, connection, way, stream->written);
	}
	push(generator, connection, way);
}

/* The server works through each client's requests in order. */
static void
serve(Generator *generator, MadeConnection *connection, MadeMessage message)
{
	const ScriptRequest *request = message.request;
	bool query = !request || name_of(generator, request->name)->kind == TRACE_NAME_QUERY;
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
		schedule(generator, connection->server_free_ns, timer);
	timer.message.kind = TRACE_EVENT;
	timer.message.length = 32;
	if (request && request->event)
		schedule(generator, connection->server_free_ns + request->event_delay_ns, timer);
}

static void
deliver(Generator *generator, MadeConnection *connection, TraceDirection way)
{
	MadeStream *stream = &connection->streams[way];

	if (way == TRACE_TO_CLIENT && !is_sniffed_on_link(generator))
		pass_locally(generator, connection, way, stream->received);
	for (; stream->delivered < stream->messages->len; stream->delivered++) {
		MadeMessage message =
			g_array_index(stream->messages, MadeMessage, stream->delivered);

		if (message.end > stream->received)
			break;
		if (way == TRACE_TO_SERVER) {
			serve(generator, connection, message);
			continue;
		}
		generator->last_message_ns = generator->now_ns;
		connection->set_up = true;
		connection->events += message.kind == TRACE_EVENT;
		if (message.kind == TRACE_REPLY)
			connection->answered_x_seq = message.x_seq;
	}
}

static void
arrive(Generator *generator, MadeConnection *connection, const TracePacket *packet)
{
	TraceDirection way = packet->direction;
	MadeStream *stream = &connection->streams[way], *back = &connection->streams[!way];

	if (generator->route->place == (way == TRACE_TO_SERVER ? ROUTE_AT_SERVER : ROUTE_AT_CLIENT))
		capture(generator, connection, *packet);
	if (packet->flags & TRACE_PACKET_SYN) {
		connection->established = way == TRACE_TO_CLIENT;
		transmit(generator, connection, !way, 0,
		         TRACE_PACKET_ACK | (way == TRACE_TO_SERVER ? TRACE_PACKET_SYN : 0));
	}
	while (back->flight.length && GPOINTER_TO_SIZE(back->flight.head->data) <= packet->ack) {
		g_queue_pop_head(&back->flight);
		back->window +=
			back->window_full && back->window < RECEIVE_WINDOW / generator->segment - 2;
	}
	stream->received += packet->length;
	if (packet->length && !packet->offset)
		transmit(generator, connection, !way, 0, TRACE_PACKET_ACK);
	deliver(generator, connection, way);
	push(generator, connection, !way);
	if (stream->received - stream->announced > generator->segment)
		transmit(generator, connection, !way, 0, TRACE_PACKET_ACK);
	else if (packet->length)
		schedule(generator, generator->now_ns + SCRIPT_DELAYED_ACK_NS,
		         (GeneratorTimer){
				 .kind = TIMER_ACK, .connection = connection, .packet = *packet });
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
		capture_locally(generator, connection, TRACE_TO_SERVER, 0, TRACE_PACKET_SYN);
		capture_locally(generator, connection, TRACE_TO_CLIENT, 0,
		                TRACE_PACKET_SYN | TRACE_PACKET_ACK);
		capture_locally(generator, connection, TRACE_TO_SERVER, 0, TRACE_PACKET_ACK);
	}
	transmit(generator, connection, TRACE_TO_SERVER, 0, TRACE_PACKET_SYN);
	write_message(generator, connection,
	              (MadeMessage){ .length = SETUP_BYTES, .thread = thread_id(run) });
	return false;
}

static bool
run_send(Generator *generator, ThreadRun *run, MadeConnection *connection,
         const ScriptRequest *request)
{
	write_message(generator, connection,
	              (MadeMessage){ request, TRACE_REQUEST, ++connection->x_seq,
	                             .length = request->bytes ?: 16, .thread = thread_id(run) });
	if (name_of(generator, request->name)->kind == TRACE_NAME_QUERY && !request->discarded)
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
		schedule(generator, generator->now_ns + action->time_ns,
		         (GeneratorTimer){ .kind = TIMER_TIMEOUT });
	run->began_ns = run->began_ns ?: generator->now_ns;
	if (!run_action(generator, run, action))
		return;
	run->next++;
	run->began_ns = 0;
	run->busy = true;
	schedule(generator, generator->now_ns + SCRIPT_CALL_NS,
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
		arrive(generator, connection, packet);
		break;
	case TIMER_ACK:
		if (connection->streams[packet->direction].announced <
		    packet->offset + packet->length)
			transmit(generator, connection, !packet->direction, 0, TRACE_PACKET_ACK);
		break;
	case TIMER_ANSWER:
		if (timer->message.kind == TRACE_EVENT)
			timer->message.x_seq = connection->served_x_seq;
		write_message(generator, connection, timer->message);
		break;
	}
}

static void
run_all(Generator *generator, unsigned n_threads)
{
	schedule(generator, START_NS, (GeneratorTimer){ .kind = TIMER_TIMEOUT });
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
