/* Stands in front of libxcb in the recorded program, and notes the waits that block.
 *
 * A wait blocks if libxcb did not yet hold the answer when it was called; across a network that
 * costs a round trip, however soon the answer comes here. It shows as a rise in the bytes read
 * during the call, whether this thread read them or slept while another did. */
#include <errno.h>
#include <netinet/in.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "capture/stacks/preload/callers.h"
#include "capture/stacks/preload/libxcb.h"

#define HOOK __attribute__((visibility("default")))
#define CALLER __builtin_return_address(0)

static NoteRing *ring; /* NULL if xcap is gone or out of reach */
static atomic_uint connections_made;

/* How far this thread is in opening a connection. */
static _Thread_local enum {
	OPENING_NOTHING,
	OPENING_CALLED,
	OPENING_ANNOUNCED,
} opening;

/* This thread's last round trip. It lasts until more is sent: an answer that only came in a later
 * read is still part of it. */
static _Thread_local struct {
	xcb_connection_t *connection;
	unsigned connections_made;
	uint64_t written;
	uint64_t stack; /* 0 until it has been noted */
} round_trip;

/* Xlib sends with one call and waits with the next, and another thread may read the answer in
 * between. So its wait counts from before the sending. */
static _Thread_local struct {
	xcb_connection_t *connection;
	uint64_t read;
} last_send;

static void
open_ring(void)
{
	const char *name = getenv(NOTES_VARIABLE);
	int saved_errno = errno;

	ring = name ? note_ring_open(name) : NULL;
	errno = saved_errno;
}

/* Before the program can clear its environment or enter a sandbox; and from the hooks, in case
 * another library's constructor comes first. */
__attribute__((constructor)) static void
start(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, open_ring);
}

typedef union {
	struct sockaddr_storage storage;
	struct sockaddr any;
	struct sockaddr_in ipv4;
	struct sockaddr_in6 ipv6;
} Address;

static uint16_t
port_of(const Address *address)
{
	return ntohs(address->any.sa_family == AF_INET ? address->ipv4.sin_port
	                                               : address->ipv6.sin6_port);
}

static uint64_t
name_tcp_connection(int fd, const Address *own)
{
	uint8_t host[16] = { [10] = 0xff, 0xff };
	Address peer;

	memset(&peer, 0, sizeof(peer));
	if (own->any.sa_family == AF_INET)
		memcpy(host + 12, &own->ipv4.sin_addr, sizeof(own->ipv4.sin_addr));
	else
		memcpy(host, &own->ipv6.sin6_addr, sizeof(host));
	getpeername(fd, &peer.any, &(socklen_t){ sizeof(peer) });
	return note_tcp_connection(host, port_of(own), port_of(&peer));
}

static uint64_t
name_connection(int fd)
{
	socklen_t length = sizeof(Address);
	Address own;

	memset(&own, 0, sizeof(own));
	if (getsockname(fd, &own.any, &length) < 0)
		return 0;
	if (own.any.sa_family != AF_UNIX)
		return name_tcp_connection(fd, &own);

	/* Bound to no name, a Unix socket gets a unique one, which the relay sees as its peer's. */
	if (length == sizeof(sa_family_t) && bind(fd, &own.any, length) == 0) {
		length = sizeof(own);
		getsockname(fd, &own.any, &length);
	}
	return note_unix_connection(&own.storage, length);
}

static void
announce(int fd, bool watched)
{
	int saved_errno = errno;
	/* Some programs write their arguments over their name. */
	size_t length = strcspn(program_invocation_short_name, " ");

	start();
	if (ring)
		note_ring_put(ring,
		              &(Note){ .kind = NOTE_CONNECTION,
		                       .connection = name_connection(fd),
		                       .pid = getpid(),
		                       .watched = watched,
		                       .length = length < NOTE_MAX_TEXT ? length : NOTE_MAX_TEXT },
		              program_invocation_short_name);
	errno = saved_errno;
}

/* We see every wait only if calls reach us both from outside libxcb, which dlsym() evades, and
 * from inside it, which -Bsymbolic prevents. Opening a connection makes one call of each kind. */
HOOK xcb_connection_t *
xcb_connect_to_fd(int fd, xcb_auth_info_t *auth)
{
	Libxcb libxcb = libxcb_for_caller(CALLER);

	announce(fd, opening == OPENING_CALLED && libxcb.total_read);
	if (opening == OPENING_CALLED)
		opening = OPENING_ANNOUNCED;
	connections_made++;

	xcb_connection_t *connection = libxcb.connect_to_fd(fd, auth);

	libxcb_remember(connection, &libxcb);
	return connection;
}

static xcb_connection_t *
end_opening(const Libxcb *libxcb, xcb_connection_t *connection)
{
	if (opening == OPENING_CALLED && libxcb->get_file_descriptor(connection) >= 0) {
		announce(libxcb->get_file_descriptor(connection), false);
		connections_made++;
		libxcb_remember(connection, libxcb);
	}
	opening = OPENING_NOTHING;
	return connection;
}

HOOK xcb_connection_t *
xcb_connect(const char *display, int *screen)
{
	Libxcb libxcb = libxcb_for_caller(CALLER);

	opening = OPENING_CALLED;
	return end_opening(&libxcb,
	                   libxcb.connect_to_display_with_auth_info(display, NULL, screen));
}

HOOK xcb_connection_t *
xcb_connect_to_display_with_auth_info(const char *display, xcb_auth_info_t *auth, int *screen)
{
	Libxcb libxcb = libxcb_for_caller(CALLER);

	opening = OPENING_CALLED;
	return end_opening(&libxcb,
	                   libxcb.connect_to_display_with_auth_info(display, auth, screen));
}

typedef struct {
	Libxcb libxcb;
	xcb_connection_t *connection;
	const void *caller;
	uint64_t read;
	uint64_t stack; /* 0 unless it was noted beforehand */
} Wait;

static Wait
begin_wait(xcb_connection_t *connection, const void *caller)
{
	Wait wait = { libxcb_for_connection(connection, caller), connection, caller, 0, 0 };

	if (wait.libxcb.total_read)
		wait.read = wait.libxcb.total_read(connection);
	return wait;
}

typedef enum {
	ANSWER_WAS_HELD,
	ROUND_TRIP_BEGUN,
	ROUND_TRIP_CONTINUED,
} Outcome;

static Outcome
end_wait(const Wait *wait)
{
	const Libxcb *libxcb = &wait->libxcb;

	if (!ring || !libxcb->total_read)
		return ANSWER_WAS_HELD;

	uint64_t written = libxcb->total_written(wait->connection);

	if (round_trip.connection == wait->connection &&
	    round_trip.connections_made == connections_made && round_trip.written == written)
		return ROUND_TRIP_CONTINUED;
	if (libxcb->total_read(wait->connection) <= wait->read)
		return ANSWER_WAS_HELD;
	round_trip.connection = wait->connection;
	round_trip.connections_made = connections_made;
	round_trip.written = written;
	round_trip.stack = wait->stack;
	return ROUND_TRIP_BEGUN;
}

static void
note_wait(const Wait *wait, uint32_t x_seq)
{
	int saved_errno = errno;

	if (!round_trip.stack)
		round_trip.stack = callers_note(ring, wait->caller);

	const Note note = {
		.kind = NOTE_WAIT,
		.connection = name_connection(wait->libxcb.get_file_descriptor(wait->connection)),
		.x_seq = x_seq,
		.id = round_trip.stack,
	};

	note_ring_put(ring, &note, NULL);
	errno = saved_errno;
}

HOOK void *
xcb_wait_for_reply(xcb_connection_t *connection, unsigned request, xcb_generic_error_t **error)
{
	Wait wait = begin_wait(connection, CALLER);
	void *reply = wait.libxcb.wait_for_reply(connection, request, error);

	if (end_wait(&wait) == ROUND_TRIP_BEGUN)
		note_wait(&wait, request);
	return reply;
}

HOOK int
xcb_writev(xcb_connection_t *connection, struct iovec *vector, int count, uint64_t requests)
{
	Wait wait = begin_wait(connection, CALLER);

	last_send.connection = connection;
	last_send.read = wait.read;
	return wait.libxcb.writev(connection, vector, count, requests);
}

/* Xlib waits for each earlier request in turn, even one that it has had the reply to, in case more
 * follow. So the call that blocks is seldom for the request that it wants: that is the last of the
 * calls after it which yield an answer. */
HOOK void *
xcb_wait_for_reply64(xcb_connection_t *connection, uint64_t request, xcb_generic_error_t **error)
{
	Wait wait = begin_wait(connection, CALLER);

	/* With the request already on its way, the unwinding is done in time otherwise idle. */
	if (ring && last_send.connection == connection) {
		wait.read = last_send.read;
		wait.stack = callers_note(ring, wait.caller);
	}
	last_send.connection = NULL;

	void *reply = wait.libxcb.wait_for_reply64(connection, request, error);

	if (end_wait(&wait) != ANSWER_WAS_HELD && (reply || !error || *error))
		note_wait(&wait, request);
	return reply;
}

HOOK xcb_generic_error_t *
xcb_request_check(xcb_connection_t *connection, xcb_void_cookie_t cookie)
{
	Wait wait = begin_wait(connection, CALLER);
	xcb_generic_error_t *error = wait.libxcb.request_check(connection, cookie);

	if (end_wait(&wait) == ROUND_TRIP_BEGUN)
		note_wait(&wait, cookie.sequence);
	return error;
}
