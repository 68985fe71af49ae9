/* One client's connection to the real display, passed on and recorded.
 *
 * Each read is sent on at once and recorded afterwards, while the other side works. What the
 * receiver will not take is kept, and the sender is not read until that has gone: the relay
 * buffers one read at most, and the time for which it does so is a stall. To hold an answer back,
 * it leaves the server's socket unread. */
#include "capture/relay/bridge.h"

#include <errno.h>
#include <poll.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "capture/relay/channel.h"
#include "capture/relay/remote.h"
#include "common/process.h"

enum {
	PEEK_SIZE = 4096,
};

typedef enum {
	BRIDGE_CONNECTING, /* until the receiver's TCP handshake is over */
	BRIDGE_OPEN,
	BRIDGE_STALLED,
	BRIDGE_HOLDING, /* only from the server */
	BRIDGE_ENDED,
} BridgeState;

/* A socket, and the flow of bytes that are read from it. */
struct BridgeEnd {
	Bridge *bridge;
	BridgeEnd *peer;
	int fd;
	uint32_t awaited; /* its events in the epoll set */
	TraceDirection direction;
	BridgeState state;
	uint64_t offset;
	GByteArray *unsent;
	ChannelFds fds;
	int64_t stalled_ns;
};

struct Bridge {
	BridgeContext *context;
	BridgeEnd client, server;
	uint32_t pid;
	char *program;
	GByteArray *setup;              /* the client's first bytes, until they hold its setup */
	Remote *remote;                 /* from then on, unless the relay is local */
	RecorderConnection *connection; /* from then on */
	int64_t setup_growth;           /* the bytes that we added to the setup */
	int64_t setup_ns;               /* when it was passed on, by the trace's clock */
	HoldPolicy holds;
};

static int64_t
trace_time(const Bridge *bridge)
{
	return live_clock_now(&bridge->context->recording->clock);
}

/* A socket with nothing to wait for leaves the set, which would report its hang-up for ever. */
static void
await_events(BridgeEnd *end)
{
	bool owed = end->peer->state == BRIDGE_CONNECTING || end->peer->state == BRIDGE_STALLED;
	uint32_t wanted = (end->state == BRIDGE_OPEN ? EPOLLIN : 0) | (owed ? EPOLLOUT : 0);

	/* After a half-close, only a hang-up can follow. */
	if (end->state == BRIDGE_ENDED && end->peer->state != BRIDGE_ENDED)
		wanted |= EPOLLHUP;
	if (wanted == end->awaited)
		return;

	int operation = !wanted ? EPOLL_CTL_DEL : end->awaited ? EPOLL_CTL_MOD : EPOLL_CTL_ADD;

	epoll_ctl(end->bridge->context->epoll_fd, operation, end->fd,
	          &(struct epoll_event){ .events = wanted, .data.ptr = end });
	end->awaited = wanted;
}

static void
set_state(BridgeEnd *from, BridgeState state)
{
	Bridge *bridge = from->bridge;

	if (state == BRIDGE_STALLED)
		from->stalled_ns = trace_time(bridge);
	if (from->state == BRIDGE_STALLED && bridge->connection)
		recorder_stall(bridge->connection, from->stalled_ns,
		               (TraceStall){ from->direction, trace_time(bridge) });
	bridge->context->n_holding += (state == BRIDGE_HOLDING) - (from->state == BRIDGE_HOLDING);
	from->state = state;
	await_events(from);
	await_events(from->peer);
}

/* Returns how many of the bytes are still to be sent. */
static size_t
send_on(BridgeEnd *from, const uint8_t *bytes, size_t length)
{
	ssize_t sent = channel_send(from->peer->fd, bytes, length, &from->fds);

	if (sent >= 0)
		return length - sent;
	if (errno == EAGAIN)
		return length;
	set_state(from, BRIDGE_ENDED);
	return 0;
}

static void
send_unsent(BridgeEnd *from)
{
	size_t left = send_on(from, from->unsent->data, from->unsent->len);

	g_byte_array_remove_range(from->unsent, 0, from->unsent->len - left);
	if (left == 0 && from->state == BRIDGE_STALLED)
		set_state(from, BRIDGE_OPEN);
}

/* One read may hold several writes. It is recorded in parts where the client did something between
 * them that has a record. */
static void
record(BridgeEnd *from, int64_t time_ns, const uint8_t *bytes, size_t length)
{
	Bridge *bridge = from->bridge;
	Recording *recording = bridge->context->recording;

	controls_advance(bridge->context->controls, time_ns);
	if (!bridge->connection) {
		bridge->connection = recorder_open(recording->recorder,
		                                   &(RecorderEnds){ .from_start = true }, time_ns);
		command_watch_follow(recording->watch, bridge->connection, bridge->client.fd,
		                     bridge->pid, bridge->program, bridge->setup_growth);
	}
	for (size_t part; length > 0; bytes += part, length -= part) {
		part = from == &bridge->server
		               ? length
		               : command_watch_span(recording->watch, bridge->connection,
		                                    from->offset, length);
		recorder_sample(bridge->connection, from->direction, bytes, part);
		recorder_packet(bridge->connection, &(TracePacket){ .time_ns = time_ns,
		                                                    .offset = from->offset,
		                                                    .length = part,
		                                                    .direction = from->direction });
		recorder_data(bridge->connection, from->direction, time_ns, bytes, part);
		from->offset += part;
	}
}

static void
pass(BridgeEnd *from, int64_t time_ns, const uint8_t *bytes, size_t length)
{
	Remote *remote = from->bridge->remote;
	RemoteBytes out =
		remote ? remote_filter(remote, (X11Direction)from->direction, bytes, length)
		       : (RemoteBytes){ bytes, bytes, length };
	size_t left;

	if (out.length == 0)
		return;
	left = send_on(from, out.to_send, out.length);
	if (left > 0) {
		g_byte_array_append(from->unsent, out.to_send + out.length - left, left);
		set_state(from, BRIDGE_STALLED);
	}
	record(from, time_ns, out.to_record, out.length);
}

/* The trace gets the setup as the server does, so that its size is what a network would carry. */
static void
gather_setup(Bridge *bridge, int64_t time_ns, const uint8_t *bytes, size_t length)
{
	GByteArray *first = g_byte_array_append(bridge->setup, bytes, length);
	size_t setup_length = authority_setup_length(first->data, first->len);

	if (setup_length == 0)
		return;

	g_autoptr(GByteArray) out = g_byte_array_new();
	uint8_t *requests = first->data + setup_length;

	if (!bridge->context->recording->options->local)
		bridge->remote = remote_new();
	authority_rewrite_setup(bridge->context->authority, first->data, out);
	bridge->setup_growth = (int64_t)out->len - (int64_t)setup_length;
	g_byte_array_append(out, requests, first->len - setup_length);
	g_clear_pointer(&bridge->setup, g_byte_array_unref);
	bridge->setup_ns = time_ns;
	pass(&bridge->client, time_ns, out->data, out->len);
}

static void
pass_requests(Bridge *bridge, int64_t time_ns, const uint8_t *bytes, size_t length)
{
	const RecorderProgress *progress = recorder_progress(bridge->connection);
	const RecorderProgress before = *progress;

	pass(&bridge->client, time_ns, bytes, length);
	hold_policy_write(&bridge->holds, bridge->context->traffic_ns,
	                  progress->last_query != before.last_query,
	                  before.last_query <= before.last_answer);
}

static void
receive(BridgeEnd *from)
{
	Bridge *bridge = from->bridge;
	uint8_t *bytes = bridge->context->buffer;
	ssize_t length =
		channel_receive(from->fd, bytes, BRIDGE_READ_SIZE,
	                        bridge->context->recording->options->local ? &from->fds : NULL);

	if (length < 0 && errno == EAGAIN)
		return;
	if (length <= 0) {
		shutdown(from->peer->fd, SHUT_WR);
		set_state(from, BRIDGE_ENDED);
		return;
	}

	int64_t time_ns = trace_time(bridge);

	bridge->context->traffic_ns = time_ns - bridge->context->recording->clock.offset_ns;
	if (from == &bridge->server && from->offset == 0)
		hold_policy_latency(&bridge->holds, time_ns - bridge->setup_ns);
	if (from == &bridge->server)
		pass(from, time_ns, bytes, length);
	else if (bridge->setup)
		gather_setup(bridge, time_ns, bytes, length);
	else
		pass_requests(bridge, time_ns, bytes, length);
}

/* Whether what the server has sent includes the start of an answer. Where an event of unknown
 * length comes first, the answer is assumed. */
static bool
has_answer(Bridge *bridge)
{
	const RecorderProgress *progress = recorder_progress(bridge->connection);
	uint8_t *bytes = bridge->context->buffer;

	if (progress->last_query <= progress->last_answer ||
	    progress->response_end != bridge->server.offset)
		return false;

	ssize_t length = recv(bridge->server.fd, bytes, PEEK_SIZE, MSG_PEEK);

	for (ssize_t at = 0; at < length; at += X11_RESPONSE_SIZE) {
		if (bytes[at] == X11_ERROR || bytes[at] == X11_REPLY ||
		    bytes[at] == X11_GENERIC_EVENT)
			return true;
	}
	return false;
}

static bool
wants_hold(Bridge *bridge)
{
	if (!bridge->connection || bridge->client.state != BRIDGE_OPEN ||
	    bridge->context->recording->options->no_holds)
		return false;
	return !recorder_trace(bridge->connection)->watched && has_answer(bridge) &&
	       hold_policy_answer(&bridge->holds, &bridge->context->budget, clock_now_ns());
}

/* The trace's clock stands still for as long as the client has stopped and nothing else passed. */
static void
release(Bridge *bridge, int64_t now_ns)
{
	BridgeContext *context = bridge->context;
	Recording *recording = context->recording;
	TraceHold hold = { .held_ns = now_ns - bridge->holds.begin_ns };

	/* A stop by Ctrl-Z has its own marks, and stays in the trace. */
	int64_t silent_ns = now_ns - MAX(context->traffic_ns, controls_continued_ns());

	hold.stopped = hold_policy_release(&bridge->holds, &context->budget, now_ns);
	if (hold.stopped)
		hold.removed_ns = CLAMP(silent_ns, 0, hold.held_ns);
	command_watch_drain(recording->watch);
	recording->clock.offset_ns -= hold.removed_ns;
	trace_writer_hold(recording->writer, recorder_trace(bridge->connection), hold);
	set_state(&bridge->server, BRIDGE_OPEN);
	receive(&bridge->server);
}

int64_t
bridge_release_if_due(Bridge *bridge, int64_t now_ns)
{
	if (bridge->server.state != BRIDGE_HOLDING)
		return INT64_MAX;
	/* A query may have come since we last looked. */
	if (now_ns >= hold_policy_deadline(&bridge->holds) && bridge->client.state == BRIDGE_OPEN)
		receive(&bridge->client);

	int64_t deadline_ns = hold_policy_deadline(&bridge->holds);

	if (now_ns < deadline_ns && bridge->client.state != BRIDGE_ENDED)
		return deadline_ns;
	release(bridge, now_ns);
	return INT64_MAX;
}

void
bridge_end_serve(BridgeEnd *end, uint32_t events)
{
	BridgeEnd *peer = end->peer;

	if (events & EPOLLIN && end->state == BRIDGE_OPEN && !bridge_end_is_client(end) &&
	    wants_hold(end->bridge))
		set_state(end, BRIDGE_HOLDING);
	if ((events & (EPOLLIN | EPOLLHUP | EPOLLERR)) && end->state == BRIDGE_OPEN)
		receive(end);

	/* A socket that has hung up takes no more, but what it sent before is still passed on. */
	if (events & (EPOLLHUP | EPOLLERR))
		set_state(peer, BRIDGE_ENDED);
	else if ((events & EPOLLOUT) && peer->state == BRIDGE_STALLED)
		send_unsent(peer);
	else if ((events & EPOLLOUT) && peer->state == BRIDGE_CONNECTING)
		set_state(peer, BRIDGE_OPEN);
}

void
bridge_drain_if_closed(Bridge *bridge)
{
	struct pollfd client = { .fd = bridge->client.fd };

	if (poll(&client, 1, 0) <= 0)
		return;
	do
		bridge_end_serve(&bridge->client, EPOLLHUP);
	while (bridge->client.state == BRIDGE_OPEN);
}

bool
bridge_end_is_client(const BridgeEnd *end)
{
	return end->direction == TRACE_TO_SERVER;
}

static void
end_init(BridgeEnd *end, Bridge *bridge, int fd, TraceDirection direction)
{
	end->bridge = bridge;
	end->peer = direction == TRACE_TO_SERVER ? &bridge->server : &bridge->client;
	end->fd = fd;
	end->direction = direction;
	end->unsent = g_byte_array_new();
}

static void
end_clear(BridgeEnd *end)
{
	channel_fds_clear(&end->fds);
	g_byte_array_unref(end->unsent);
}

Bridge *
bridge_new(BridgeContext *context, int client_fd, int server_fd, uint32_t pid)
{
	Bridge *bridge = g_new0(Bridge, 1);

	bridge->context = context;
	bridge->pid = pid;
	bridge->program = process_name(pid);
	bridge->setup = g_byte_array_new();
	end_init(&bridge->client, bridge, client_fd, TRACE_TO_SERVER);
	end_init(&bridge->server, bridge, server_fd, TRACE_TO_CLIENT);
	set_state(&bridge->server, BRIDGE_OPEN);
	return bridge;
}

void
bridge_free(Bridge *bridge)
{
	if (!bridge)
		return;
	set_state(&bridge->client, BRIDGE_ENDED);
	set_state(&bridge->server, BRIDGE_ENDED);
	if (bridge->connection)
		recorder_close(bridge->connection, trace_time(bridge));
	end_clear(&bridge->client);
	end_clear(&bridge->server);
	close(bridge->client.fd);
	/* Kept, so that the relay can see when the server has taken the close. */
	shutdown(bridge->server.fd, SHUT_WR);
	if (bridge->context->closing_fd >= 0)
		close(bridge->context->closing_fd);
	bridge->context->closing_fd = bridge->server.fd;
	g_clear_pointer(&bridge->setup, g_byte_array_unref);
	remote_free(bridge->remote);
	g_free(bridge->program);
	g_free(bridge);
}

bool
bridge_is_finished(const Bridge *bridge)
{
	return bridge->client.state == BRIDGE_ENDED && bridge->server.state == BRIDGE_ENDED;
}

const char *
bridge_program(const Bridge *bridge)
{
	return bridge->program;
}
