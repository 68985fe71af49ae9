/* Gets the preload library into the command, and joins its notes to the recorder's connections.
 *
 * The two meet by a name that each side works out from the client's address. Either may come
 * first: a sniffer sees the packets late, and a relayed client may name its socket late. */
#include "capture/stacks/stacks.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <unistd.h>

#include "capture/config.h"
#include "capture/stacks/table.h"
#include "common/cli.h"

#define PRELOAD_LIBRARY "libxcap-preload.so"
#define SYMBOLS_PROGRAM "xcap-symbols"

enum {
	TICK_MS = 10, /* what is not yet named when the command ends, the user waits for */
	/* How long notes wait for a connection, which may be one that we shall never see. */
	UNCLAIMED_TICKS = 10000 / TICK_MS,
	MAX_EARLY_WAITS = 1 << 20,
};

typedef struct {
	uint32_t x_seq, stack_id;
} EarlyWait;

typedef struct {
	uint64_t name;                  /* 0 until its socket has an address */
	RecorderConnection *connection; /* NULL until it is seen */
	int fd;                         /* if relayed */
	uint32_t pid;
	char *program;
	bool watched;
	GArray *early_waits;
	unsigned unclaimed_ticks;
} Client;

struct Stacks {
	Recorder *recorder;
	StackTable *table;
	NoteRing *ring;
	char *ring_name;
	char *library;     /* as LD_PRELOAD gets it */
	char *link_folder; /* or NULL */
	GPtrArray *clients;
	unsigned timer;
	bool overrun;
};

static void
client_free(void *data)
{
	Client *client = data;

	g_array_unref(client->early_waits);
	g_free(client->program);
	g_free(client);
}

static Client *
add_client(Stacks *stacks, uint64_t name)
{
	Client *client = g_new0(Client, 1);

	client->name = name;
	client->fd = -1;
	client->early_waits = g_array_new(FALSE, FALSE, sizeof(EarlyWait));
	g_ptr_array_add(stacks->clients, client);
	return client;
}

static uint64_t
name_peer(int fd)
{
	struct sockaddr_storage address;
	socklen_t length = sizeof(address);

	if (getpeername(fd, (struct sockaddr *)&address, &length) < 0)
		return 0;
	return note_unix_connection(&address, length);
}

/* The newest, because addresses are used again. */
static Client *
find_client(Stacks *stacks, uint64_t name)
{
	for (unsigned i = stacks->clients->len; name && i-- > 0;) {
		Client *client = stacks->clients->pdata[i];

		if (client->name == name)
			return client;
	}
	return NULL;
}

static void
name_relayed_clients(Stacks *stacks)
{
	for (unsigned i = 0; i < stacks->clients->len; i++) {
		Client *client = stacks->clients->pdata[i];

		if (!client->name && client->fd >= 0)
			client->name = name_peer(client->fd);
	}
}

static void
describe(const Stacks *stacks, const Client *client)
{
	if (client->connection && client->pid)
		recorder_client(client->connection, client->pid, client->program,
		                client->watched && !stacks->overrun);
}

static void
take_connection(Stacks *stacks, const Note *note, const char *program)
{
	name_relayed_clients(stacks);

	Client *client = find_client(stacks, note->connection);

	if (!client || (client->fd < 0 && client->pid))
		client = add_client(stacks, note->connection);

	/* What the relay has from the kernel is better: it holds across pid namespaces. */
	if (client->fd < 0) {
		client->pid = note->pid;
		client->program = g_strdup(program);
	}
	client->watched = note->watched;
	describe(stacks, client);
}

static void
take_wait(Stacks *stacks, const Note *note)
{
	Client *client = find_client(stacks, note->connection);
	const EarlyWait wait = { note->x_seq, stack_table_find(stacks->table, note->id) };

	if (!client || !wait.stack_id)
		return;
	if (client->connection)
		recorder_wait(client->connection, wait.x_seq, wait.stack_id);
	else if (client->early_waits->len < MAX_EARLY_WAITS)
		g_array_append_val(client->early_waits, wait);
	else
		client->watched = false;
}

static void
take_note(Stacks *stacks, const Note *note, const NoteBody *body)
{
	bool has_text = note->kind == NOTE_CONNECTION || note->kind == NOTE_MODULE;
	g_autofree char *text = has_text ? g_strndup(body->text, note->length) : NULL;

	switch ((NoteKind)note->kind) {
	case NOTE_CONNECTION:
		take_connection(stacks, note, text);
		break;
	case NOTE_MODULE:
		stack_table_add_module(stacks->table, note->id, text);
		break;
	case NOTE_STACK:
		stack_table_add_stack(stacks->table, note->id, body->frames,
		                      note->length / sizeof(NoteFrame));
		break;
	case NOTE_WAIT:
		take_wait(stacks, note);
		break;
	}
}

void
stacks_drain(Stacks *stacks)
{
	Note note;
	NoteBody body;

	while (note_ring_take(stacks->ring, &note, &body))
		take_note(stacks, &note, &body);
	if (stacks->overrun || !note_ring_has_dropped(stacks->ring))
		return;

	cli_say("fell behind the command; waits from here on have no call stacks");
	stacks->overrun = true;
	trace_writer_caveat(recorder_writer(stacks->recorder), TRACE_CAVEAT_WAITS_LOST, 1);
	for (unsigned i = 0; i < stacks->clients->len; i++)
		describe(stacks, stacks->clients->pdata[i]);
}

/* Joins the connection to the notes that came before it: the oldest with its name. */
static Client *
claim(Stacks *stacks, uint64_t name, RecorderConnection *connection)
{
	Client *client = NULL;

	for (unsigned i = 0; name && !client && i < stacks->clients->len; i++) {
		Client *candidate = stacks->clients->pdata[i];

		if (candidate->name == name && !candidate->connection)
			client = candidate;
	}
	if (!client)
		client = add_client(stacks, name);
	client->connection = connection;
	return client;
}

static void
catch_up(Stacks *stacks, Client *client)
{
	describe(stacks, client);
	for (unsigned i = 0; i < client->early_waits->len; i++) {
		const EarlyWait *wait = &g_array_index(client->early_waits, EarlyWait, i);

		recorder_wait(client->connection, wait->x_seq, wait->stack_id);
	}
	g_array_set_size(client->early_waits, 0);
}

void
stacks_follow(Stacks *stacks, RecorderConnection *connection, int fd, uint32_t pid,
              const char *program)
{
	stacks_drain(stacks);

	Client *client = claim(stacks, name_peer(fd), connection);

	g_free(client->program);
	client->program = g_strdup(program);
	client->pid = pid;
	client->fd = fd;
	catch_up(stacks, client);
}

void
stacks_unfollow(Stacks *stacks, RecorderConnection *connection)
{
	stacks_drain(stacks);
	for (unsigned i = stacks->clients->len; i-- > 0;) {
		if (((Client *)stacks->clients->pdata[i])->connection == connection)
			g_ptr_array_remove_index(stacks->clients, i);
	}
}

static void
on_opened(void *stacks, RecorderConnection *connection, const RecorderEnds *ends)
{
	uint64_t name =
		note_tcp_connection(ends->client.address, ends->client.port, ends->server.port);

	stacks_drain(stacks);
	catch_up(stacks, claim(stacks, name, connection));
}

static void
on_closing(void *stacks, RecorderConnection *connection)
{
	stacks_unfollow(stacks, connection);
}

static gboolean
tick(void *data)
{
	Stacks *stacks = data;

	stacks_drain(stacks);
	for (unsigned i = stacks->clients->len; i-- > 0;) {
		Client *client = stacks->clients->pdata[i];

		if (!client->connection && ++client->unclaimed_ticks > UNCLAIMED_TICKS)
			g_ptr_array_remove_index(stacks->clients, i);
	}
	stack_table_write(stacks->table, false);
	return G_SOURCE_CONTINUE;
}

void
stacks_write(Stacks *stacks)
{
	bool connected = false;

	stacks_drain(stacks);
	for (unsigned i = 0; i < stacks->clients->len; i++)
		connected |= ((Client *)stacks->clients->pdata[i])->connection != NULL;
	stack_table_write(stacks->table, !connected);
}

/* In the build tree or, once installed, wherever the prefix has been moved to. */
static char *
find_helper(const char *name, GError **error)
{
	static const char *const folders[] = { HELPERS_BUILT, HELPERS_INSTALLED };
	g_autofree char *path = NULL;

	for (size_t i = 0; i < G_N_ELEMENTS(folders); i++) {
		g_autofree char *folder = cli_sibling(folders[i]);

		g_free(path);
		path = g_canonicalize_filename(name, folder);
		if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
			return g_steal_pointer(&path);
	}
	fail(error, "--stacks needs %s, which is missing; install xcap again", path);
	return NULL;
}

/* LD_PRELOAD has no quoting, so a path that it would split or expand goes by way of a link. */
static bool
find_library(Stacks *stacks, GError **error)
{
	g_autofree char *path = find_helper(PRELOAD_LIBRARY, error);

	if (!path)
		return false;
	if (!strpbrk(path, " :$")) {
		stacks->library = g_steal_pointer(&path);
		return true;
	}

	char folder[] = "/tmp/xcap-XXXXXX";

	if (g_mkdtemp(folder)) {
		stacks->link_folder = g_strdup(folder);
		stacks->library = g_build_filename(folder, PRELOAD_LIBRARY, NULL);
	}
	if (!stacks->library || symlink(path, stacks->library) < 0)
		return fail(error, "cannot link to %s from /tmp: %s", path, g_strerror(errno));
	return true;
}

Stacks *
stacks_new(Recorder *recorder, GError **error)
{
	g_autoptr(Stacks) stacks = g_new0(Stacks, 1);
	g_autofree char *symbols_program = find_helper(SYMBOLS_PROGRAM, error);

	stacks->recorder = recorder;
	stacks->clients = g_ptr_array_new_with_free_func(client_free);
	if (!symbols_program || !find_library(stacks, error))
		return NULL;

	stacks->ring_name = g_strdup_printf("/xcap-%d-%08x", getpid(), g_random_int());
	stacks->ring = note_ring_create(stacks->ring_name);
	if (!stacks->ring) {
		fail(error, "--stacks needs shared memory in /dev/shm: %s", g_strerror(errno));
		return NULL;
	}
	stacks->table = stack_table_new(recorder_writer(recorder), symbols_program);
	stacks->timer = g_timeout_add(TICK_MS, tick, stacks);
	recorder_watch(recorder, (RecorderWatcher){ on_opened, on_closing, stacks });
	return g_steal_pointer(&stacks);
}

void
stacks_free(Stacks *stacks)
{
	if (!stacks)
		return;
	if (stacks->ring) {
		recorder_watch(stacks->recorder, (RecorderWatcher){ 0 });
		g_source_remove(stacks->timer);
		note_ring_destroy(stacks->ring, stacks->ring_name);
	}
	if (stacks->link_folder) {
		g_unlink(stacks->library);
		g_rmdir(stacks->link_folder);
	}
	stack_table_free(stacks->table);
	g_ptr_array_unref(stacks->clients);
	g_free(stacks->ring_name);
	g_free(stacks->library);
	g_free(stacks->link_folder);
	g_free(stacks);
}

static char **
prepend_to_list(char **envp, const char *variable, const char *item)
{
	const char *old = g_environ_getenv(envp, variable);
	g_autofree char *list = g_strjoin(":", item, old && *old ? old : NULL, NULL);

	return g_environ_setenv(envp, variable, list, TRUE);
}

char **
stacks_environment(Stacks *stacks, char **envp)
{
	envp = prepend_to_list(envp, "LD_PRELOAD", stacks->library);
	/* A program built with AddressSanitizer would otherwise refuse to come after us. */
	envp = prepend_to_list(envp, "ASAN_OPTIONS", "verify_asan_link_order=0");
	return g_environ_setenv(envp, NOTES_VARIABLE, stacks->ring_name, TRUE);
}
