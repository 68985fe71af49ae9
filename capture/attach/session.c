/* Records what the tracer has observed, on a clock that leaves out the tracer's own delay. */
#include "capture/attach/session.h"

#include <netinet/in.h>

#include "capture/attach/display.h"
#include "capture/attach/unwinder.h"
#include "capture/attach/waits.h"
#include "capture/extensions.h"
#include "capture/stacks/library.h"
#include "common/cli.h"

enum {
	WAIT_DELAY_NS = 200 * MILLISECOND, /* for which a wait may still be extended */
};

typedef struct {
	uint64_t inode;
	RecorderConnection *connection;
	ConnectionWaits *waits;
	uint64_t offsets[TRACE_DIRECTIONS];
} AttachedClient;

struct AttachSession {
	Recording *recording;
	Controls *controls;
	StackTable *table; /* these two are NULL without --stacks */
	Unwinder *unwinder;
	GPtrArray *clients;
	GHashTable *displays; /* DisplayFacts or NULL, by port */
	int64_t time_ns;      /* of the last observation */
	uint32_t stack_id;    /* of the next */
};

AttachSession *
attach_session_new(Recording *recording, Controls *controls)
{
	bool stacks = recording->options->stacks;
	AttachSession *session = g_new(AttachSession, 1);

	*session = (AttachSession){
		recording,
		controls,
		.clients = g_ptr_array_new_with_free_func(g_free),
		.displays =
			g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)display_facts_free),
	};
	if (stacks) {
		session->table = stack_table_new(recording->writer);
		session->unwinder = unwinder_new(session->table);
	}
	return session;
}

void
attach_session_finish(AttachSession *session)
{
	if (session->table) {
		stack_table_write(session->table, true);
		unwinder_free(session->unwinder);
		stack_table_free(session->table);
	}
	g_ptr_array_unref(session->clients);
	g_hash_table_unref(session->displays);
	g_free(session);
}

bool
attach_session_is_connected(const AttachSession *session)
{
	return session->clients->len > 0;
}

/* This machine's displays are told apart by number, however they are reached. */
static RecorderEnd
server_end(const RealDisplay *display)
{
	const struct sockaddr_in6 *ipv6 = (const struct sockaddr_in6 *)&display->address.storage;
	struct in_addr ipv4 = { htonl(INADDR_LOOPBACK) };
	RecorderEnd end = { { [10] = 0xff, 0xff }, X_TCP_PORT + display->number };

	if (ipv6->sin6_family == AF_INET)
		ipv4 = ((const struct sockaddr_in *)ipv6)->sin_addr;
	memcpy(end.address + 12, &ipv4, sizeof(ipv4));
	if (ipv6->sin6_family == AF_INET6)
		memcpy(end.address, &ipv6->sin6_addr, sizeof(end.address));
	return end;
}

static DisplayFacts *
get_facts(AttachSession *session, const RealDisplay *display, uint16_t port)
{
	g_autoptr(GError) error = NULL;
	void *facts;

	if (g_hash_table_lookup_extended(session->displays, GUINT_TO_POINTER(port), NULL, &facts))
		return facts;
	facts = display_facts_ask(display, port, &error);
	if (error)
		cli_say("cannot ask display %d about its extensions, atoms and windows, so some "
		        "will "
		        "have no names: %s",
		        display->number, error->message);
	if (facts)
		extensions_assume(((DisplayFacts *)facts)->extensions,
		                  session->recording->recorder);
	g_hash_table_insert(session->displays, GUINT_TO_POINTER(port), facts);
	return facts;
}

static void
open_client(AttachSession *session, const Observation *observation, const ObservedSocket *socket)
{
	const RealDisplay *display = &socket->peer.display;
	RecorderEnds ends = { .from_start = socket->from_start, .server = server_end(display) };
	DisplayFacts *facts =
		ends.from_start ? NULL : get_facts(session, display, ends.server.port);
	RecorderConnection *connection =
		recorder_open(session->recording->recorder, &ends, session->time_ns);
	AttachedClient *client = g_new(AttachedClient, 1);

	*client = (AttachedClient){ observation->socket, connection,
		                    .waits = connection_waits_new(connection,
		                                                  session->recording->writer,
		                                                  socket->uses_libxcb) };
	g_ptr_array_add(session->clients, client);
	recorder_trace(connection)->ancestor = socket->ancestor;
	recorder_trace(connection)->display = display->number;
	recorder_client(connection, observation->pid, socket->program, socket->uses_libxcb);
	if (facts)
		display_facts_assume(facts, connection);
}

static void
record_packet(AttachSession *session, AttachedClient *client, const Observation *observation,
              const uint8_t *bytes)
{
	TraceDirection direction =
		observation->kind == OBSERVED_WRITE ? TRACE_TO_SERVER : TRACE_TO_CLIENT;
	TracePacket packet = { session->time_ns, client->offsets[direction],
		               .length = observation->value, .direction = direction };

	for (unsigned i = 0; direction == TRACE_TO_SERVER && i < session->clients->len; i++) {
		AttachedClient *each = session->clients->pdata[i];

		connection_waits_before_write(each->waits, observation->thread, each == client);
	}
	client->offsets[direction] += packet.length;
	if (observation->size)
		recorder_sample(client->connection, direction, bytes, packet.length);
	recorder_packet(client->connection, &packet);
	if (observation->size)
		recorder_data(client->connection, direction, packet.time_ns, bytes, packet.length);
	else
		recorder_hole(client->connection, direction, packet.time_ns, packet.length);
}

static bool
awaits_answer(const AttachSession *session)
{
	for (unsigned i = 0; i < session->clients->len; i++) {
		const AttachedClient *client = session->clients->pdata[i];
		const RecorderProgress *progress = recorder_progress(client->connection);

		if (progress->last_answer < progress->last_query)
			return true;
	}
	return false;
}

/* The clock stands still while a thread is delayed. But it never runs back, and a thread that is
 * busy with other things does not shorten the time that an answer takes. */
static void
advance_clock(AttachSession *session, const Observation *observation)
{
	LiveClock *clock = &session->recording->clock;
	int64_t passed_ns = live_clock_convert(clock, observation->time_ns) - session->time_ns;
	int64_t removed_ns = CLAMP(passed_ns, 0, observation->delay_ns);

	if (observation->kind == OBSERVED_DELAY && awaits_answer(session))
		removed_ns = 0;
	clock->offset_ns -= removed_ns;
	session->time_ns += MAX(passed_ns, 0) - removed_ns;
	controls_advance(session->controls, session->time_ns);
}

static AttachedClient *
find_client(const AttachSession *session, uint64_t inode)
{
	for (unsigned i = 0; i < session->clients->len; i++) {
		if (((AttachedClient *)session->clients->pdata[i])->inode == inode)
			return session->clients->pdata[i];
	}
	return NULL;
}

static void
take(void *data, const Observation *observation, const void *body)
{
	AttachSession *session = data;
	AttachedClient *client = find_client(session, observation->socket);
	ObservationKind kind = observation->kind;

	advance_clock(session, observation);
	if (kind == OBSERVED_OPEN)
		open_client(session, observation, body);
	if (kind == OBSERVED_MAPS && session->unwinder)
		unwinder_take_maps(session->unwinder, observation, body);
	if (kind == OBSERVED_STACK)
		session->stack_id = unwinder_take_stack(session->unwinder, observation, body);
	if (!client)
		return;

	if (kind == OBSERVED_CLOSE) {
		connection_waits_finish(client->waits, session->time_ns);
		recorder_close(client->connection, session->time_ns);
		g_ptr_array_remove(session->clients, client);
	} else if (kind == OBSERVED_COUNT) {
		recorder_assume_count(client->connection, observation->value);
	} else {
		if (kind == OBSERVED_WRITE || kind == OBSERVED_READ)
			record_packet(session, client, observation, body);
		connection_waits_take(client->waits, observation, session->time_ns,
		                      session->stack_id);
		session->stack_id = 0;
	}
}

void
attach_session_drain(AttachSession *session, ObservationQueue *queue)
{
	int64_t now_ns = clock_now_ns();

	observations_drain(queue, take, session);
	for (unsigned i = 0; i < session->clients->len; i++)
		connection_waits_advance(((AttachedClient *)session->clients->pdata[i])->waits,
		                         live_clock_convert(&session->recording->clock, now_ns) -
		                                 WAIT_DELAY_NS);
	if (session->table)
		stack_table_write(session->table, false);
}
