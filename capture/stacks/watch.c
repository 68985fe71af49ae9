/* Joins the preload library's notes to the recorder's connections.
 *
 * The two meet by a name that each side works out from the client's address. The library announces
 * a connection before it sends the setup, so the note is always there first. */
#include "capture/stacks/watch.h"

#include "capture/stacks/library.h"
#include "capture/stacks/table.h"
#include "capture/stacks/timeline.h"
#include "common/cli.h"
#include "common/process.h"

enum {
	TICK_MS = 10, /* what is not yet named when the command ends, the user waits for */
	/* How long notes wait for a connection, which may be one that we shall never see. */
	UNCLAIMED_TICKS = 10000 / TICK_MS,
	/* How long a note waits for the packets before it, and for notes that amend it. */
	NOTE_DELAY_NS = 200 * MILLISECOND,
};

typedef struct {
	uint64_t name;
	RecorderConnection *connection; /* NULL until it is seen */
	uint32_t pid, ancestor;
	char *program;
	bool watched;
	int64_t added;     /* an offset in the trace, less the client's own position */
	uint64_t recorded; /* the position up to which its bytes are in the trace */
	NoteTimeline *timeline;
	unsigned unclaimed_ticks;
} WatchedClient;

struct CommandWatch {
	Recorder *recorder;
	const LiveClock *clock;
	const char *program;
	PreloadLibrary *library; /* or NULL */
	StackTable *table;       /* or NULL */
	GPtrArray *clients;
	GHashTable *pids; /* of all who have been clients */
	uint64_t n_claimed;
	unsigned timer;
	bool overrun;
};

static void
client_free(void *data)
{
	WatchedClient *client = data;

	note_timeline_free(client->timeline);
	g_free(client->program);
	g_free(client);
}

/* The newest, because addresses are used again. */
static WatchedClient *
find_by_name(const CommandWatch *watch, uint64_t name)
{
	for (unsigned i = watch->clients->len; i-- > 0;) {
		WatchedClient *client = watch->clients->pdata[i];

		if (client->name == name)
			return client;
	}
	return NULL;
}

static WatchedClient *
find_by_connection(const CommandWatch *watch, const RecorderConnection *connection)
{
	for (unsigned i = 0; i < watch->clients->len; i++) {
		WatchedClient *client = watch->clients->pdata[i];

		if (client->connection == connection)
			return client;
	}
	return NULL;
}

static void
set_watched(WatchedClient *client, bool watched)
{
	if (client->connection && client->watched != watched)
		recorder_client(client->connection, recorder_trace(client->connection)->pid, NULL,
		                watched);
	client->watched = watched;
}

/* From then on, no connection is watched. */
static void
report_overrun(CommandWatch *watch)
{
	if (watch->overrun)
		return;
	watch->overrun = true;
	cli_say("fell behind the command; its waits from here on are not noted");
	trace_writer_caveat(recorder_writer(watch->recorder), TRACE_CAVEAT_WAITS_LOST, 1);
	for (unsigned i = 0; i < watch->clients->len; i++)
		set_watched(watch->clients->pdata[i], false);
}

static uint32_t
find_ancestor(CommandWatch *watch, uint32_t pid, uint32_t parent)
{
	g_hash_table_add(watch->pids, GUINT_TO_POINTER(pid));
	while (parent && !g_hash_table_contains(watch->pids, GUINT_TO_POINTER(parent)))
		parent = process_parent(parent);
	return parent;
}

static void
add_client(CommandWatch *watch, const Note *note, const NoteBody *body)
{
	WatchedClient *client = g_new(WatchedClient, 1);

	*client = (WatchedClient){ .name = note->connection,
		                   .pid = note->pid,
		                   .ancestor = find_ancestor(watch, note->pid, note->parent),
		                   .program = g_strndup(body->text, note->length),
		                   .watched = true,
		                   .timeline = note_timeline_new() };
	g_ptr_array_add(watch->clients, client);
}

static void
add_to_timeline(CommandWatch *watch, Note *note)
{
	WatchedClient *client = find_by_name(watch, note->connection);

	if (!client)
		return;
	/* A program with a time namespace of its own may be ahead of us. */
	note->time_ns = live_clock_convert(watch->clock, CLAMP(note->time_ns, 0, clock_now_ns()));
	note->id = watch->table ? stack_table_find(watch->table, note->id) : 0;
	if (note->kind == NOTE_WAIT || note->kind == NOTE_UNSEEN_WAITS)
		set_watched(client, note->kind == NOTE_WAIT);
	if (note->kind != NOTE_UNSEEN_WAITS && !note_timeline_add(client->timeline, note))
		report_overrun(watch);
}

static void
take_note(CommandWatch *watch, Note *note, const NoteBody *body)
{
	switch ((NoteKind)note->kind) {
	case NOTE_CONNECTION:
		add_client(watch, note, body);
		break;
	case NOTE_MODULE:
		if (watch->table)
			stack_table_add_module(watch->table, note->id, body->text, note->length);
		break;
	case NOTE_FUNCTION:
		if (watch->table)
			stack_table_add_function(watch->table, note->id, &body->function);
		break;
	case NOTE_STACK:
		if (watch->table)
			stack_table_add_stack(watch->table, note->id, body->frames,
			                      note->length / sizeof(NoteFrame));
		break;
	case NOTE_WRITER:
	case NOTE_SLEEP:
	case NOTE_WAKE:
	case NOTE_WAIT:
	case NOTE_UNSEEN_WAITS:
		add_to_timeline(watch, note);
		break;
	}
}

void
command_watch_drain(CommandWatch *watch)
{
	Note note;
	NoteBody body;

	if (!watch->library)
		return;
	while (!watch->overrun && note_ring_take(watch->library->ring, &note, &body))
		take_note(watch, &note, &body);
	if (note_ring_has_dropped(watch->library->ring))
		report_overrun(watch);
}

/* Joins the connection to the oldest notes with its name, if there are any. */
static WatchedClient *
claim(CommandWatch *watch, uint64_t name, RecorderConnection *connection)
{
	command_watch_drain(watch);
	for (unsigned i = 0; i < watch->clients->len; i++) {
		WatchedClient *client = watch->clients->pdata[i];

		if (client->name == name && !client->connection) {
			client->connection = connection;
			watch->n_claimed++;
			return client;
		}
	}
	return NULL;
}

/* What the relay has from the kernel is better than a note: it holds across pid namespaces. */
void
command_watch_follow(CommandWatch *watch, RecorderConnection *connection, int fd, uint32_t pid,
                     const char *program, int64_t added)
{
	struct sockaddr_storage address;
	socklen_t length = sizeof(address);
	WatchedClient *client = NULL;

	if (getpeername(fd, (struct sockaddr *)&address, &length) == 0)
		client = claim(watch, note_unix_connection(&address, length), connection);
	if (client)
		client->added = added;
	recorder_trace(connection)->ancestor =
		client && client->pid == pid ? client->ancestor
					     : find_ancestor(watch, pid, process_parent(pid));
	recorder_client(connection, pid, program, client && client->watched);
}

static void
on_opened(void *watch, RecorderConnection *connection, const RecorderEnds *ends)
{
	uint64_t name =
		note_tcp_connection(ends->client.address, ends->client.port, ends->server.port);
	const WatchedClient *client = claim(watch, name, connection);

	if (!client)
		return;
	recorder_trace(connection)->ancestor = client->ancestor;
	recorder_client(connection, client->pid, client->program, client->watched);
}

size_t
command_watch_span(CommandWatch *watch, RecorderConnection *connection, uint64_t offset,
                   size_t length)
{
	const WatchedClient *client = find_by_connection(watch, connection);

	if (!client)
		return length;
	command_watch_drain(watch);

	uint64_t position = offset ? offset - client->added : 0;
	uint64_t next = note_timeline_next_position(client->timeline, position);

	return next < offset + length - client->added ? next + client->added - offset : length;
}

static void
write_notes_until(CommandWatch *watch, int64_t time_ns)
{
	for (unsigned i = 0; i < watch->clients->len; i++) {
		const WatchedClient *client = watch->clients->pdata[i];

		if (client->connection)
			note_timeline_write(client->timeline, recorder_writer(watch->recorder),
			                    client->connection, client->recorded, time_ns);
	}
}

/* The writing thread, or the program before it, may have waited on any connection. */
static void
on_packet(void *data, RecorderConnection *connection, const TracePacket *packet)
{
	CommandWatch *watch = data;

	command_watch_drain(watch);
	if (packet->direction != TRACE_TO_SERVER || packet->length == 0)
		return;

	WatchedClient *client = find_by_connection(watch, connection);

	write_notes_until(watch, packet->time_ns);
	if (!client)
		return;
	client->recorded = MAX(client->recorded, packet->offset + packet->length - client->added);
	note_timeline_write(client->timeline, recorder_writer(watch->recorder), connection,
	                    client->recorded - 1, INT64_MAX);
}

static void
on_closing(void *data, RecorderConnection *connection, int64_t time_ns)
{
	CommandWatch *watch = data;
	WatchedClient *client = find_by_connection(watch, connection);

	if (!client)
		return;
	command_watch_drain(watch);
	note_timeline_finish(client->timeline, recorder_writer(watch->recorder), connection,
	                     time_ns);
	g_ptr_array_remove(watch->clients, client);
}

static gboolean
tick(void *data)
{
	CommandWatch *watch = data;

	command_watch_drain(watch);
	write_notes_until(watch, live_clock_now(watch->clock) - NOTE_DELAY_NS);
	for (unsigned i = watch->clients->len; i-- > 0;) {
		WatchedClient *client = watch->clients->pdata[i];

		if (!client->connection && ++client->unclaimed_ticks > UNCLAIMED_TICKS)
			g_ptr_array_remove_index(watch->clients, i);
	}
	if (watch->table)
		stack_table_write(watch->table, false);
	return G_SOURCE_CONTINUE;
}

void
command_watch_write_stacks(CommandWatch *watch)
{
	bool connected = false;

	command_watch_drain(watch);
	for (unsigned i = 0; i < watch->clients->len; i++)
		connected |= ((WatchedClient *)watch->clients->pdata[i])->connection != NULL;
	if (watch->table)
		stack_table_write(watch->table, !connected);
}

void
command_watch_explain(const CommandWatch *watch)
{
	static const char causes[] =
		"a program is static, setuid, 32-bit or sandboxed, does not use "
		"libxcb, or was started without LD_PRELOAD";
	uint64_t n_connections = recorder_totals(watch->recorder)->connections;

	if (!watch->table || watch->n_claimed == n_connections)
		return;
	if (watch->n_claimed == 0)
		cli_say("--stacks got no call stacks: %s", causes);
	else
		cli_say("--stacks got call stacks for only %" G_GUINT64_FORMAT
		        " of %" G_GUINT64_FORMAT " connections: %s",
		        watch->n_claimed, n_connections, causes);
}

CommandWatch *
command_watch_new(Recorder *recorder, const LiveClock *clock, const CaptureOptions *options,
                  GError **error)
{
	g_autoptr(CommandWatch) watch = g_new0(CommandWatch, 1);
	g_autoptr(GError) problem = NULL;

	watch->recorder = recorder;
	watch->clock = clock;
	watch->program = options->command[0];
	watch->clients = g_ptr_array_new_with_free_func(client_free);
	watch->pids = g_hash_table_new(NULL, NULL);
	if (!options->no_preload)
		watch->library =
			preload_library_new(options->stacks, options->stacks ? error : &problem);
	if (problem)
		cli_say("recording without the preload library: %s", problem->message);
	if (options->stacks && !watch->library)
		return NULL;
	if (options->stacks)
		watch->table = stack_table_new(recorder_writer(recorder));
	if (watch->library) {
		watch->timer = g_timeout_add(TICK_MS, tick, watch);
		recorder_watch(recorder,
		               (RecorderWatcher){ on_opened, on_packet, on_closing, watch });
	}
	return g_steal_pointer(&watch);
}

void
command_watch_free(CommandWatch *watch)
{
	if (!watch)
		return;
	recorder_watch(watch->recorder, (RecorderWatcher){ 0 });
	g_clear_handle_id(&watch->timer, g_source_remove);
	preload_library_free(watch->library);
	stack_table_free(watch->table);
	g_ptr_array_unref(watch->clients);
	g_hash_table_unref(watch->pids);
	g_free(watch);
}

char **
command_watch_environment(const CommandWatch *watch, char **envp)
{
	return watch->library ? preload_library_environment(watch->library, watch->program, envp)
	                      : envp;
}
