/* Records one command by standing between it and its display: admits its clients, serves their
 * traffic, and decides when the recording is over. */
#include "capture/relay/relay.h"

#include <errno.h>
#include <glib-unix.h>
#include <poll.h>
#include <sched.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/timerfd.h>

#include "capture/command.h"
#include "capture/relay/bridge.h"
#include "common/cli.h"
#include "common/process.h"
#include "common/wayland.h"

enum {
	MAX_EVENTS = 64,
	RESERVED_FDS = 14,    /* for the trace's next file, /proc, and refusing a client */
	CLOSE_WAIT_MS = 1000, /* for the server to take its last client's close */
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
	GRACE_US = G_USEC_PER_SEC,
	EXPLAIN_LINGERING_US = G_USEC_PER_SEC / 2,
};

typedef struct {
	char **argv;
	RealDisplay real;
	const PrivateDisplay *display;
	int fd_limit;
	int timer_fd;     /* for the end of the next hold; the data of its events is the relay */
	int64_t timer_ns; /* when it expires */
	BridgeContext context;
	GPtrArray *bridges;
	GArray *sources; /* ids in the main context */
	Command *command;
	bool connected, refused_user, refused_excess, explained, ended, stopped;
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

/* The timer is left to expire when a hold is extended, so that a query costs no system call. */
static void
release_holds(Relay *relay)
{
	int64_t now_ns = clock_now_ns(), next_ns = INT64_MAX;

	for (unsigned i = 0; i < relay->bridges->len; i++) {
		int64_t deadline_ns = bridge_release_if_due(relay->bridges->pdata[i], now_ns);

		next_ns = MIN(next_ns, deadline_ns);
	}
	if (next_ns == INT64_MAX || (relay->timer_ns > now_ns && relay->timer_ns <= next_ns))
		return;
	relay->timer_ns = next_ns;
	timerfd_settime(relay->timer_fd, TFD_TIMER_ABSTIME,
	                &(struct itimerspec){ .it_value = clock_timespec(next_ns) }, NULL);
}

static bool
is_bridge_event(const Relay *relay, const struct epoll_event *event)
{
	return event->data.ptr && event->data.ptr != relay;
}

/* Clients first: what they have sent was sent before they could see what the server has. Returns
 * whether a listening socket, whose events have no data, is among them. */
static bool
serve_events(Relay *relay, const struct epoll_event *events, int count)
{
	bool listener_ready = false;

	for (int i = 0; i < count; i++) {
		listener_ready |= !events[i].data.ptr;
		if (is_bridge_event(relay, &events[i]) && bridge_end_is_client(events[i].data.ptr))
			bridge_end_serve(events[i].data.ptr, events[i].events);
	}
	for (int i = 0; i < count; i++) {
		if (is_bridge_event(relay, &events[i]) && !bridge_end_is_client(events[i].data.ptr))
			bridge_end_serve(events[i].data.ptr, events[i].events);
	}
	if (relay->context.n_holding > 0)
		release_holds(relay);
	free_finished_bridges(relay);
	return listener_ready;
}

/* The server sees every relayed connection as our user's, so no other user may make one. */
static bool
admit(Relay *relay, int fd, uint32_t *pid)
{
	struct ucred peer = { .uid = -1 };

	getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) });
	*pid = peer.pid;
	if (peer.uid == geteuid())
		return true;
	if (!relay->refused_user)
		cli_say("refused a connection from user %u; only your own programs are relayed",
		        peer.uid);
	relay->refused_user = true;
	return false;
}

static bool
has_room(Relay *relay)
{
	/* All the descriptors below the epoll set's were in use before it. */
	if (relay->context.epoll_fd + 2 * (int)relay->bridges->len + RESERVED_FDS < relay->fd_limit)
		return true;
	if (!relay->refused_excess)
		cli_say("refused a connection: %u are open, and each takes two of the %d "
		        "descriptors "
		        "allowed; raise ulimit -n",
		        relay->bridges->len, relay->fd_limit);
	relay->refused_excess = true;
	return false;
}

/* A server resets when its last client leaves, and drops whoever has just connected. So a close
 * that came before a connection must reach the server before it. */
static void
pass_on_closes(Relay *relay)
{
	struct pollfd closing = { .events = POLLRDHUP };

	for (unsigned i = 0; i < relay->bridges->len; i++)
		bridge_drain_if_closed(relay->bridges->pdata[i]);
	free_finished_bridges(relay);
	closing.fd = relay->context.closing_fd;
	if (closing.fd < 0)
		return;
	/* Over TCP that would cost a round trip, which the program alone would not have spent. */
	if (relay->bridges->len == 0 && relay->real.address.storage.ss_family == AF_UNIX)
		(void)TEMP_FAILURE_RETRY(poll(&closing, 1, CLOSE_WAIT_MS));
	close(closing.fd);
	relay->context.closing_fd = -1;
}

static bool
connect_client(Relay *relay, int client_fd)
{
	uint32_t pid;

	pass_on_closes(relay);
	if (!admit(relay, client_fd, &pid) || !has_room(relay))
		return false;

	int server_fd = real_display_connect(&relay->real);

	relay->connected = true;
	if (server_fd < 0) {
		cli_say("cannot reach display %s: %s", g_getenv("DISPLAY"), g_strerror(errno));
		return false;
	}
	g_ptr_array_add(relay->bridges, bridge_new(&relay->context, client_fd, server_fd, pid));
	return true;
}

/* The listening sockets are edge-triggered, so a failure to accept cannot make us spin. */
static void
accept_clients(Relay *relay)
{
	for (int i = 0; i < PRIVATE_DISPLAY_SOCKETS && relay->display->fds[i] >= 0; i++) {
		for (int fd; (fd = accept4(relay->display->fds[i], NULL, NULL,
		                           SOCK_CLOEXEC | SOCK_NONBLOCK)) >= 0;) {
			if (!connect_client(relay, fd))
				close(fd);
		}
	}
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

	do {
		struct epoll_event events[MAX_EVENTS];
		int count = await_traffic(relay, events);

		if (count <= 0)
			break;
		if (serve_events(relay, events, count))
			accept_clients(relay);
	} while (relay->bridges->len > 0 && g_get_monotonic_time() < deadline_us);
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
		return application && now_us - relay->ended_us < GRACE_US;
	if (application)
		relay->needed_us = now_us;
	else if (relay->status != 0 || now_us - relay->needed_us > patience_us ||
	         !process_has_children())
		return false;

	if (!relay->explained && now_us - relay->ended_us > EXPLAIN_LINGERING_US) {
		const char *name = application ? bridge_program(application) : NULL;

		cli_say("%s has ended, but %s is still running; Ctrl-C ends the recording and its "
		        "display",
		        relay->argv[0], name ? name : "something it started");
		relay->explained = true;
	}
	return true;
}

static void
explain_silence(const Relay *relay)
{
	const char *program = relay->argv[0];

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
static int
raise_descriptor_limit(void)
{
	struct rlimit limit;

	getrlimit(RLIMIT_NOFILE, &limit);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
	return sysconf(_SC_OPEN_MAX);
}

static void
attach(Relay *relay)
{
	int epoll_fd = relay->context.epoll_fd;

	for (int i = 0; i < PRIVATE_DISPLAY_SOCKETS && relay->display->fds[i] >= 0; i++)
		epoll_ctl(epoll_fd, EPOLL_CTL_ADD, relay->display->fds[i],
		          &(struct epoll_event){ .events = EPOLLIN | EPOLLET });
	epoll_ctl(epoll_fd, EPOLL_CTL_ADD, relay->timer_fd,
	          &(struct epoll_event){ .events = EPOLLIN | EPOLLET, .data.ptr = relay });
	keep_source(relay, g_unix_fd_add(epoll_fd, G_IO_IN, serve_burst, relay));
}

static bool
run_command(Relay *relay, GError **error)
{
	const PrivateDisplay *display = relay->display;
	g_autofree char *name =
		relay->real.screen ? g_strdup_printf(":%d.%d", display->number, relay->real.screen)
				   : g_strdup_printf(":%d", display->number);
	g_auto(GStrv) envp =
		wayland_disable(g_environ_setenv(g_get_environ(), "DISPLAY", name, TRUE));

	envp = command_watch_environment(relay->context.recording->watch, envp);

	/* The command's orphans become our children, so that we can tell when none is left. */
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	relay->command = command_start(relay->argv, envp, relay->context.controls, on_command_ended,
	                               relay, error);
	if (!relay->command)
		return false;

	relay->fd_limit = raise_descriptor_limit();
	attach(relay);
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
relay_run(Recording *recording, Controls *controls, int *status, GError **error)
{
	Relay relay = { .argv = recording->options->command };

	if (!real_display_find(&relay.real, g_getenv("DISPLAY"), error))
		return false;

	g_autoptr(PrivateDisplay) display = private_display_new(error);

	if (!display)
		return false;

	relay.timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);

	int epoll_fd = relay.timer_fd < 0 ? -1 : epoll_create1(EPOLL_CLOEXEC);

	if (epoll_fd < 0)
		return fail(error, "cannot start the relay: %s", g_strerror(errno));

	g_autoptr(Authority) authority = authority_new(&relay.real, display);
	g_autofree uint8_t *buffer = g_malloc(BRIDGE_READ_SIZE);

	relay.context = (BridgeContext){
		.recording = recording,
		.controls = controls,
		.authority = authority,
		.epoll_fd = epoll_fd,
		.closing_fd = -1,
		.budget = hold_budget_start(clock_now_ns()),
		.buffer = buffer,
	};
	relay.display = display;
	relay.bridges = g_ptr_array_new_with_free_func((GDestroyNotify)bridge_free);
	relay.sources = g_array_new(FALSE, FALSE, sizeof(unsigned));

	bool started = run_command(&relay, error);

	g_array_unref(relay.sources);
	g_ptr_array_unref(relay.bridges);
	if (relay.context.closing_fd >= 0)
		close(relay.context.closing_fd);
	close(epoll_fd);
	close(relay.timer_fd);
	*status = relay.status;
	return started;
}
