/* Writes the rotation that a daemon would, of users whose round trips are known.
 *
 *     users OUTPUT USERS SECONDS SECONDS-A-FILE [FIRST-EDITOR'S-NAME]
 *
 * It begins at 2026-03-02 09:00:00 UTC. User n, from 0, has the uid 61000 + n, the display 10 + n
 * and a round trip of 10 ms times (1 + n % 5). Each has an editor open throughout, which makes
 * 4 queries and draws every 2 s, and each minute runs a viewer, which makes 200 and ends. From 600
 * s to 1200 s, user 1's editor makes 80 queries each time. */
#include <fcntl.h>
#include <stdlib.h>

#include "common/rotation.h"
#include "common/units.h"
#include "protocol/trace/writer.h"

#define START_NS (1772442000 * SECOND)
#define TICK_NS (10 * MILLISECOND)

typedef struct {
	TraceConnection *connection;
	uint64_t offsets[TRACE_DIRECTIONS], x_seq;
	int64_t next_tick;
	unsigned left; /* queries of this burst */
	bool asking;
} UserClient;

static TraceWriter *writer;
static const TraceName *queries[2], *drawing;

static void
put_packet(UserClient *client, int64_t time_ns, TraceDirection way, uint32_t length)
{
	trace_writer_packet(writer, client->connection,
	                    &(TracePacket){ time_ns, client->offsets[way], client->offsets[!way],
	                                    length, 65536, way,
	                                    TRACE_PACKET_ACK | TRACE_PACKET_WINDOW });
	client->offsets[way] += length;
}

static void
put_messages(UserClient *client, int64_t time_ns, TraceMessageKind kind, const TraceName *name,
             unsigned count)
{
	TraceDirection way = kind != TRACE_REQUEST;

	put_packet(client, time_ns, way, 32 * count);
	while (count--)
		trace_writer_message(writer, client->connection,
		                     &(TraceMessage){ time_ns, client->x_seq += !way, 32,
		                                      client->offsets[way] - 32 * count, name,
		                                      .kind = kind });
}

static void
begin(UserClient *client, int64_t time_ns, unsigned user, const char *program)
{
	static uint32_t pid = 1000;

	*client =
		(UserClient){ .connection = trace_writer_open(writer, time_ns, TRACE_CONNECTION_TCP,
		                                              40000, 6010 + user, 1 + user) };
	client->connection->uid = 61000 + user;
	trace_writer_client(writer, client->connection, ++pid, program, false);
	put_packet(client, time_ns, TRACE_TO_SERVER, 48);
	trace_writer_setup(writer, client->connection, time_ns, 48, NULL);
}

static void
answer(UserClient *client, int64_t time_ns, const TraceName *query)
{
	if (client->x_seq) {
		put_messages(client, time_ns, TRACE_REPLY, query, 1);
		return;
	}
	put_packet(client, time_ns, TRACE_TO_CLIENT, 1000);
	trace_writer_setup(writer, client->connection, time_ns, 1000,
	                   &(TraceServer){ TRACE_SETUP_ACCEPTED, client->connection->id << 21,
	                                   .resource_mask = 0x1fffff });
}

static void
act(UserClient *client, int64_t tick, unsigned user, bool viewer, const char *program)
{
	int64_t time_ns = START_NS + tick * TICK_NS + user * MICROSECOND;
	int64_t period = viewer ? 6000 : 200;
	bool busy = user == 1 && tick >= 60000 && tick < 120000;

	if (client->asking)
		answer(client, time_ns, queries[viewer]);
	else if (!client->connection)
		begin(client, time_ns, user, program);
	if (!client->asking)
		client->left = viewer ? 200 : busy ? 80 : 4;
	client->next_tick = tick + 1 + user % 5;
	client->asking = client->left;
	time_ns += 20 * MICROSECOND;
	if (!client->offsets[TRACE_TO_CLIENT])
		return;
	if (client->left) {
		client->left--;
		put_messages(client, time_ns, TRACE_REQUEST, queries[viewer], 1);
		return;
	}
	put_messages(client, time_ns, TRACE_REQUEST, drawing, 20);
	client->next_tick = (tick / period + 1) * period;
	if (viewer)
		trace_writer_close(writer, g_steal_pointer(&client->connection), time_ns);
}

static int
create(const char *output, unsigned number)
{
	g_autofree char *path = rotation_path(output, number);

	return open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
}

int
main(int argc, char **argv)
{
	unsigned n_users = strtoul(argv[2], NULL, 10);
	int64_t ticks = 100 * strtol(argv[3], NULL, 10),
		file_ticks = 100 * strtol(argv[4], NULL, 10);
	g_autofree UserClient *clients = g_new0(UserClient, 2 * (size_t)n_users);

	writer = trace_writer_new(create(argv[1], 1), argv[1]);
	trace_writer_info(writer, TRACE_INFO_SOURCE, "sniffer");

	TraceNames *names = trace_writer_names(writer);

	queries[0] = trace_names_intern(names, TRACE_NAME_QUERY, "GetGeometry", NULL, NULL);
	queries[1] = trace_names_intern(names, TRACE_NAME_QUERY, "InternAtom", NULL, NULL);
	drawing = trace_names_intern(names, TRACE_NAME_REQUEST, "PolyLine", NULL, NULL);
	for (int64_t tick = 0; tick < ticks; tick++) {
		if (tick && tick % file_ticks == 0)
			trace_writer_rotate(writer, create(argv[1], 1 + tick / file_ticks), argv[1],
			                    NULL);
		for (unsigned i = 0; i < 2 * n_users; i++)
			if (clients[i].next_tick == tick)
				act(&clients[i], tick, i / 2, i % 2,
				    i % 2                ? "viewer"
				    : i == 0 && argc > 5 ? argv[5]
				                         : "editor");
	}

	bool written = trace_writer_finish(writer, NULL);

	trace_writer_free(writer);
	return !written;
}
