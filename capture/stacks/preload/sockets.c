/* The recorded program's sockets to X servers, and the notes about them. */
#include "capture/stacks/preload/sockets.h"

#include <errno.h>
#include <netinet/in.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/clock.h"

enum {
	MAX_DESCRIPTORS = 4096,
};

static NoteRing *ring;
static XSocket sockets[MAX_DESCRIPTORS];
static atomic_int limit;
static _Thread_local uint32_t thread_id;

static void
forget_thread(void)
{
	thread_id = 0;
}

static void
open_ring(void)
{
	const char *name = getenv(NOTES_VARIABLE);
	int saved_errno = errno;

	ring = name ? note_ring_open(name) : NULL;
	pthread_atfork(NULL, NULL, forget_thread);
	errno = saved_errno;
}

NoteRing *
sockets_ring(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, open_ring);
	return ring;
}

/* Before the program can clear its environment or enter a sandbox. */
__attribute__((constructor)) static void
open_ring_early(void)
{
	sockets_ring();
}

uint32_t
sockets_thread(void)
{
	return thread_id ?: (thread_id = syscall(SYS_gettid));
}

typedef union {
	struct sockaddr_storage storage;
	struct sockaddr any;
	struct sockaddr_in ipv4;
	struct sockaddr_in6 ipv6;
} SocketAddress;

static uint16_t
port_of(const SocketAddress *address)
{
	return ntohs(address->any.sa_family == AF_INET ? address->ipv4.sin_port
	                                               : address->ipv6.sin6_port);
}

static uint64_t
name_tcp_connection(int fd, const SocketAddress *own)
{
	uint8_t host[16] = { [10] = 0xff, 0xff };
	SocketAddress peer;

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
	socklen_t length = sizeof(SocketAddress);
	SocketAddress own;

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

static int64_t
put_note(XSocket *socket, Note *note, const void *body)
{
	/* A signal handler may call poll() while this thread holds the ring's lock. */
	static _Thread_local volatile bool busy;
	int saved_errno = errno;

	note->connection = socket->name;
	note->position = socket->written;
	note->thread = sockets_thread();
	note->time_ns = clock_now_ns();
	if (!busy) {
		busy = true;
		note_ring_put(ring, note, body);
		busy = false;
	}
	errno = saved_errno;
	return note->time_ns;
}

int64_t
x_socket_note(XSocket *socket, Note note)
{
	return put_note(socket, &note, NULL);
}

XSocket *
x_socket_open(int fd)
{
	if (fd >= MAX_DESCRIPTORS)
		return NULL;

	int saved_errno = errno;
	/* Some programs write their arguments over their name. */
	size_t length = strcspn(program_invocation_short_name, " ");
	Note note = { .kind = NOTE_CONNECTION,
		      .pid = getpid(),
		      .parent = getppid(),
		      .length = length < NOTE_MAX_TEXT ? length : NOTE_MAX_TEXT };

	sockets[fd] = (XSocket){ .name = name_connection(fd) };
	for (int seen = limit; seen <= fd;)
		atomic_compare_exchange_weak(&limit, &seen, fd + 1);
	if (sockets[fd].name)
		put_note(&sockets[fd], &note, program_invocation_short_name);
	errno = saved_errno;
	return x_socket_find(fd);
}

XSocket *
x_socket_find(int fd)
{
	return fd >= 0 && fd < limit && sockets[fd].name ? &sockets[fd] : NULL;
}

int
x_socket_limit(void)
{
	return limit;
}
