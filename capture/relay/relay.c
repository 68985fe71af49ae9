/* Records one command by standing between it and its display: admits its clients, serves their
 * traffic, and decides when the recording is over. */
#include "capture/relay/relay.h"

#include <errno.h>
#include <glib-unix.h>
#include <sched.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "capture/command.h"
#include "capture/relay/bridge.h"
#include "capture/relay/process.h"
#include "common/cli.h"
#include "common/wayland.h"

enum {
	MAX_EVENTS = 64,
	/* Traffic is served in bursts, so that a message does not cost a turn of the main loop. */
	BURST_US = 5000,
	BURST_PAUSE_MS = 5,
	SPIN_US = 60,
	LOST_SLICE_US = 1000,
	SPIN_REST_FACTOR = 50, /* so that lost slices are a small share of the time */
	/* After the command's end: how often to look, and how long what it left may take to
	 * connect, first and again. */
	LINGER_TICK_MS = 20,
	FIRST_CONNECTION_US = 10 * G_USEC_PER_SEC,
	NEXT_CONNECTION_US = 2 * G_USEC_PER_SEC,
	LAST_WORDS_US = G_USEC_PER_SEC,
	EXPLAIN_LINGERING_US = G_USEC_PER_SEC / 2,
};

typedef struct {
	const RelayOptions *options;
	RealDisplay real;
	BridgeContext context;
	GPtrArray *bridges;
	GArray *sources; /* ids in the main context */
	Command *command;
	bool connected, refused, explained, ended, stopped;
	int status;
	int64_t spin_from_us;
	int64_t ended_us,
		needed_us; /* when the command ended; when we last had a client after that */
} Relay;

static void
free_finished_bridges(Relay *relay)
{
	for (unsigned i = relay->bridges->len; i-- > 0;) {
		if (bridge_is_finished(relay->bridges->pdata[i]))
			g_ptr_array_remove_index_fast(relay->bridges, i);
	}
}

/* Clients first: what they have sent was sent before they could see what the server has. */
static void
serve_events(const struct epoll_event *events, int count)
{
	for (int i = 0; i < count; i++) {
		if (bridge_end_is_client(events[i].data.ptr))
			bridge_end_serve(events[i].data.ptr, events[i].events);
	}
	for (int i = 0; i < count; i++) {
		if (!bridge_end_is_client(events[i].data.ptr))
			bridge_end_serve(events[i].data.ptr, events[i].events);
	}
}

/* The server takes every connection for ours, so that identity is lent to no other user. */
static bool
admit(Relay *relay, int fd, uint32_t *pid)
{
	struct ucred peer = { .uid = -1 };

	getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) });
	*pid = peer.pid;
	if (peer.uid == geteuid())
		return true;
	if (!relay->refused)
		cli_say("refused a connection from user %u; only your own programs are relayed",
		        peer.uid);
	relay->refused = true;
	return false;
}

static gboolean
accept_client(int listener, GIOCondition condition, void *data)
{
	Relay *relay = data;
	int client_fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
	uint32_t pid;

	if (client_fd < 0)
		return G_SOURCE_CONTINUE;
	if (!admit(relay, client_fd, &pid)) {
		close(client_fd);
		return G_SOURCE_CONTINUE;
	}

	int server_fd = real_display_connect(&relay->real);

	relay->connected = true;
	if (server_fd < 0) {
		cli_say("cannot reach display %s: %s", g_getenv("DISPLAY"), g_strerror(errno));
		close(client_fd);
		return G_SOURCE_CONTINUE;
	}
	g_ptr_array_add(relay->bridges, bridge_new(&relay->context, client_fd, server_fd, pid));
	return G_SOURCE_CONTINUE;
}

/* A client that knocks is an event without data, which ends the burst. */
static bool
has_newcomer(const struct epoll_event *events, int count)
{
	for (int i = 0; i < count; i++) {
		if (!events[i].data.ptr)
			return true;
	}
	return false;
}

/* To be woken takes longer than a near server takes to answer, so we look for a moment before we
 * sleep, and yield between looks. On a busy machine a yield loses a whole time slice: once that has
 * happened we go straight to sleep for a while. */
static int
await_traffic(Relay *relay, struct epoll_event *events)
{
	int epoll_fd = relay->context.epoll_fd;
	int64_t start_us = g_get_monotonic_time();

	for (int64_t now_us = start_us;
	     now_us >= relay->spin_from_us && now_us < start_us + SPIN_US;) {
		int count = epoll_wait(epoll_fd, events, MAX_EVENTS, 0);

		if (count != 0)
			return count;
		sched_yield();
		now_us = g_get_monotonic_time();
		if (now_us - start_us > LOST_SLICE_US)
			relay->spin_from_us = now_us + SPIN_REST_FACTOR * (now_us - start_us);
	}
	return epoll_wait(epoll_fd, events, MAX_EVENTS, BURST_PAUSE_MS);
}

static gboolean
serve_burst(int epoll_fd, GIOCondition condition, void *data)
{
	Relay *relay = data;
	int64_t deadline_us = g_get_monotonic_time() + BURST_US;

	while (relay->bridges->len > 0 && g_get_monotonic_time() < deadline_us) {
		struct epoll_event events[MAX_EVENTS];
		int count = await_traffic(relay, events);

		if (count <= 0 || has_newcomer(events, count))
			break;
		serve_events(events, count);
		free_finished_bridges(relay);
	}
	return G_SOURCE_CONTINUE;
}

static void
keep_source(Relay *relay, unsigned id)
{
	g_array_append_val(relay->sources, id);
}

static gboolean
wake(void *data)
{
	return G_SOURCE_CONTINUE;
}

static void
on_command_ended(void *data, int status)
{
	Relay *relay = data;

	relay->ended = true;
	relay->status = status;
	relay->ended_us = relay->needed_us = g_get_monotonic_time();
	relay->stopped = command_take_interruption(relay->command) && status != 0;
	keep_source(relay, g_timeout_add(LINGER_TICK_MS, wake, NULL));
}

static const Bridge *
find_application(const Relay *relay)
{
	for (unsigned i = 0; i < relay->bridges->len; i++) {
		if (!process_is_service(bridge_program(relay->bridges->pdata[i])))
			return relay->bridges->pdata[i];
	}
	return NULL;
}

/* Many a command only launches the application. Our end would take that one's display away, so we
 * stay for whatever is connected, and give whatever else was left running time to connect. */
static bool
is_needed(Relay *relay)
{
	if (!relay->ended)
		return true;
	if (command_take_interruption(relay->command))
		return false;

	int64_t now_us = g_get_monotonic_time();
	int64_t patience_us = relay->connected ? NEXT_CONNECTION_US : FIRST_CONNECTION_US;
	const Bridge *application = find_application(relay);

	/* The user has stopped the command: the others, told at the same time, may just finish. */
	if (relay->stopped)
		return application && now_us - relay->ended_us < LAST_WORDS_US;
	if (application)
		relay->needed_us = now_us;
	else if (relay->status != 0 || now_us - relay->needed_us > patience_us ||
	         !process_has_offspring())
		return false;

	if (!relay->explained && now_us - relay->ended_us > EXPLAIN_LINGERING_US) {
		const char *name = application ? bridge_program(application) : NULL;

		cli_say("%s has ended, but %s is still running; Ctrl-C ends the recording and its "
		        "display",
		        relay->options->argv[0], name ? name : "something it started");
		relay->explained = true;
	}
	return true;
}

static void
explain_silence(const Relay *relay)
{
	const char *program = relay->options->argv[0];

	if (relay->status != 0) {
		cli_say("%s ended with status %d and never connected to the display", program,
		        relay->status);
		return;
	}
	cli_say("%s never connected to the display", program);
	cli_say("it may have handed over to a copy already running: quit that, or use the "
	        "program's option for a new instance, or put dbus-run-session before it");
	cli_say("or it may use Wayland alone, be told another display, or be no X program");
}

/* Each client takes two descriptors. The command keeps the limit that it was started with. */
static void
raise_descriptor_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}

static void
attach(Relay *relay, const PrivateDisplay *display)
{
	int epoll_fd = relay->context.epoll_fd;

	for (size_t i = 0; i < G_N_ELEMENTS(display->fds) && display->fds[i] >= 0; i++) {
		keep_source(relay, g_unix_fd_add(display->fds[i], G_IO_IN, accept_client, relay));
		epoll_ctl(epoll_fd, EPOLL_CTL_ADD, display->fds[i],
		          &(struct epoll_event){ .events = EPOLLIN });
	}
	keep_source(relay, g_unix_fd_add(epoll_fd, G_IO_IN, serve_burst, relay));
}

static bool
run_command(Relay *relay, const PrivateDisplay *display, GError **error)
{
	const RelayOptions *options = relay->options;
	g_autofree char *name =
		relay->real.screen ? g_strdup_printf(":%d.%d", display->number, relay->real.screen)
				   : g_strdup_printf(":%d", display->number);
	g_auto(GStrv) envp =
		wayland_disable(g_environ_setenv(g_get_environ(), "DISPLAY", name, TRUE));

	if (options->stacks)
		envp = stacks_environment(options->stacks, envp);

	/* The command's orphans become our children, so that we can tell when none is left. */
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	relay->command = command_start(options->argv, envp, on_command_ended, relay, error);
	if (!relay->command)
		return false;

	raise_descriptor_limit();
	attach(relay, display);
	while (is_needed(relay))
		g_main_context_iteration(NULL, TRUE);
	if (!relay->connected)
		explain_silence(relay);

	for (unsigned i = 0; i < relay->sources->len; i++)
		g_source_remove(g_array_index(relay->sources, unsigned, i));
	command_free(relay->command);
	return true;
}

bool
relay_run(Recorder *recorder, const RelayOptions *options, int *status, GError **error)
{
	Relay relay = { .options = options };

	if (!real_display_find(&relay.real, g_getenv("DISPLAY"), error))
		return false;

	g_autoptr(PrivateDisplay) display = private_display_new(error);

	if (!display)
		return false;

	int epoll_fd = epoll_create1(EPOLL_CLOEXEC);

	if (epoll_fd < 0)
		return fail(error, "cannot start the relay: %s", g_strerror(errno));

	g_autoptr(Authority) authority = authority_new(&relay.real, display);
	g_autofree uint8_t *buffer = g_malloc(BRIDGE_READ_SIZE);

	relay.context = (BridgeContext){
		.recorder = recorder,
		.stacks = options->stacks,
		.authority = authority,
		.local = options->local,
		.epoll_fd = epoll_fd,
		.epoch_ns = bridge_epoch(),
		.buffer = buffer,
	};
	relay.bridges = g_ptr_array_new_with_free_func((GDestroyNotify)bridge_free);
	relay.sources = g_array_new(FALSE, FALSE, sizeof(unsigned));

	bool started = run_command(&relay, display, error);

	g_array_unref(relay.sources);
	g_ptr_array_unref(relay.bridges);
	close(epoll_fd);
	*status = relay.status;
	return started;
}
