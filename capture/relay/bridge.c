/* One client's connection to the real display, passed on and recorded.
 *
 * Each read is sent on at once and recorded afterwards, while the other side works. What the
 * receiver will not take is held, and the sender is not read until that has gone: the relay
 * buffers one read at most, and the time for which it does so is a stall. */
#include "capture/relay/bridge.h"

#include <errno.h>
#include <poll.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "capture/relay/channel.h"
#include "capture/relay/process.h"
#include "capture/relay/remote.h"

typedef enum {
	FLOW_CONNECTING, /* until the receiver's TCP handshake is over */
	FLOW_OPEN,
	FLOW_STALLED,
	FLOW_ENDED,
} FlowState;

/* A socket, and the flow of bytes that are read from it. */
struct BridgeEnd {
	Bridge *bridge;
	BridgeEnd *peer;
	int fd;
	uint32_t awaited; /* its events in the epoll set */
	TraceDirection direction;
	FlowState state;
	uint64_t offset;
	GByteArray *held;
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
};

static int64_t
now_ns(const Bridge *bridge)
{
	return live_clock_now(&bridge->context->recording->clock);
}

/* A socket with nothing to wait for leaves the set, which would report its hang-up for ever. */
static void
await_events(BridgeEnd *end)
{
	bool owed = end->peer->state == FLOW_CONNECTING || end->peer->state == FLOW_STALLED;
	uint32_t wanted = (end->state == FLOW_OPEN ? EPOLLIN : 0) | (owed ? EPOLLOUT : 0);

	/* After a half-close, the hang-up is the only news that can come. */
	if (end->state == FLOW_ENDED && end->peer->state != FLOW_ENDED)
		wanted |= EPOLLHUP;
	if (wanted == end->awaited)
		return;

	int operation = !wanted ? EPOLL_CTL_DEL : end->awaited ? EPOLL_CTL_MOD : EPOLL_CTL_ADD;

	epoll_ctl(end->bridge->context->epoll_fd, operation, end->fd,
	          &(struct epoll_event){ .events = wanted, .data.ptr = end });
	end->awaited = wanted;
}

static void
set_state(BridgeEnd *from, FlowState state)
{
	Bridge *bridge = from->bridge;

	if (state == FLOW_STALLED)
		from->stalled_ns = now_ns(bridge);
	if (from->state == FLOW_STALLED && bridge->connection)
		recorder_stall(bridge->connection, from->stalled_ns,
		               (TraceStall){ from->direction, now_ns(bridge) });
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
	set_state(from, FLOW_ENDED);
	return 0;
}

static void
send_held(BridgeEnd *from)
{
	size_t left = send_on(from, from->held->data, from->held->len);

	g_byte_array_remove_range(from->held, 0, from->held->len - left);
	if (left == 0 && from->state == FLOW_STALLED)
		set_state(from, FLOW_OPEN);
}

static void
record(BridgeEnd *from, int64_t time_ns, const uint8_t *bytes, size_t length)
{
	Bridge *bridge = from->bridge;
	const BridgeContext *context = bridge->context;
	const TracePacket packet = { .time_ns = time_ns,
		                     .offset = from->offset,
		                     .length = length,
		                     .direction = from->direction };

	controls_advance(context->controls, time_ns);
	if (!bridge->connection) {
		bridge->connection = recorder_open(context->recording->recorder,
		                                   &(RecorderEnds){ .from_start = true }, time_ns);
		if (context->recording->stacks)
			stacks_follow(context->recording->stacks, bridge->connection,
			              bridge->client.fd, bridge->pid, bridge->program);
		else
			recorder_client(bridge->connection, bridge->pid, bridge->program, false);
	}
	if (context->recording->stacks)
		stacks_drain(context->recording->stacks);
	recorder_packet(bridge->connection, &packet);
	recorder_data(bridge->connection, from->direction, time_ns, bytes, length);
	from->offset += length;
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
		g_byte_array_append(from->held, out.to_send + out.length - left, left);
		set_state(from, FLOW_STALLED);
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
	g_byte_array_append(out, requests, first->len - setup_length);
	g_clear_pointer(&bridge->setup, g_byte_array_unref);
	pass(&bridge->client, time_ns, out->data, out->len);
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
		set_state(from, FLOW_ENDED);
		return;
	}

	int64_t time_ns = now_ns(bridge);

	if (from == &bridge->client && bridge->setup)
		gather_setup(bridge, time_ns, bytes, length);
	else
		pass(from, time_ns, bytes, length);
}

void
bridge_end_serve(BridgeEnd *end, uint32_t events)
{
	BridgeEnd *peer = end->peer;

	if ((events & (EPOLLIN | EPOLLHUP | EPOLLERR)) && end->state == FLOW_OPEN)
		receive(end);

	/* A socket that has hung up takes no more, but what it sent before is still passed on. */
	if (events & (EPOLLHUP | EPOLLERR))
		set_state(peer, FLOW_ENDED);
	else if ((events & EPOLLOUT) && peer->state == FLOW_STALLED)
		send_held(peer);
	else if ((events & EPOLLOUT) && peer->state == FLOW_CONNECTING)
		set_state(peer, FLOW_OPEN);
}

void
bridge_drain_if_closed(Bridge *bridge)
{
	struct pollfd client = { .fd = bridge->client.fd };

	if (poll(&client, 1, 0) <= 0)
		return;
	do
		bridge_end_serve(&bridge->client, EPOLLHUP);
	while (bridge->client.state == FLOW_OPEN);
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
	end->held = g_byte_array_new();
}

static void
end_clear(BridgeEnd *end)
{
	channel_fds_clear(&end->fds);
	g_byte_array_unref(end->held);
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
	set_state(&bridge->server, FLOW_OPEN);
	return bridge;
}

void
bridge_free(Bridge *bridge)
{
	if (!bridge)
		return;
	set_state(&bridge->client, FLOW_ENDED);
	set_state(&bridge->server, FLOW_ENDED);
	if (bridge->connection) {
		if (bridge->context->recording->stacks)
			stacks_unfollow(bridge->context->recording->stacks, bridge->connection);
		recorder_close(bridge->connection, now_ns(bridge));
	}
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
	return bridge->client.state == FLOW_ENDED && bridge->server.state == FLOW_ENDED;
}

const char *
bridge_program(const Bridge *bridge)
{
	return bridge->program;
}
