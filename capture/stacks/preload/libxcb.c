/* Watches libxcb from below, by way of its calls to the C library. Those are made however the
 * program reached libxcb and however libxcb was linked, which is not so of its own functions.
 *
 * Every wait for an answer goes through wait_for_reply() in xcb_in.c, which comes to this:
 *
 *     pthread_mutex_lock(&connection->iolock);
 *     pthread_cond_t cond;
 *     struct reader_list reader = { request, &cond, next };
 *     while (the answer is not held)
 *             pthread_cond_wait(&cond, &iolock), or else unlock, poll(), lock and recvmsg();
 *     pthread_cond_destroy(&cond);
 *
 * A wait for an event is the same loop, without a `cond` of its own. So each sleep is noted as one,
 * and pthread_cond_destroy() then says that it was for an answer. libxcb's memory is only read. */
#include <errno.h>
#include <netinet/in.h>
#include <pthread.h>
#include <stddef.h>
#include <string.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <unistd.h>

#include "capture/stacks/preload/callers.h"
#include "capture/stacks/preload/imports.h"
#include "capture/stacks/preload/next.h"
#include "capture/stacks/preload/sleeps.h"
#include "capture/stacks/preload/sockets.h"
#include "common/clock.h"
#include "protocol/x11/ports.h"

enum {
	SETUP_HEADER = 12,
	X_MAJOR_VERSION = 11,
	X_REPLY = 1,
	LEAST_REQUEST = 4,
	MAX_FRAME_SIZE = 1024, /* of wait_for_reply(), with whatever it is inlined into */
	/* Of the answers to one batch of requests, so many are noted, and then one in so many. */
	BATCH_STRIDE = 64,
	MAX_UNAWAITED = 16,
};

/* How struct xcb_connection_t begins. Each connection's first write checks this. */
typedef struct {
	int has_error;
	void *setup;
	int fd;
	pthread_mutex_t iolock;
} XcbConnectionHead;

/* What this thread is doing in libxcb. */
static _Thread_local struct {
	pthread_mutex_t *mutex; /* the last that it locked */
	bool polled;            /* so its next lock is within the same call */
	bool flushing;          /* that poll was for room to write */
	bool in_message;        /* its next poll is for the rest of a message */
	int64_t slept_ns;       /* when it first slept in this call, or 0 */
	bool wrote;             /* since its last wait */
	XSocket *waited_on;     /* at its last wait */
	uint64_t waited_at;     /* that socket's `written` then */
	unsigned n_in_batch;    /* the waits since either changed */
} thread;

static int
locked_fd(void)
{
	const char *head = (char *)thread.mutex - offsetof(XcbConnectionHead, iolock);

	return thread.mutex ? ((const XcbConnectionHead *)head)->fd : -1;
}

static int
on_mutex_lock(pthread_mutex_t *mutex)
{
	if (!thread.polled) {
		thread.slept_ns = 0;
		thread.flushing = false;
	}
	thread.polled = false;
	thread.mutex = mutex;
	return pthread_mutex_lock(mutex);
}

static void
note_sleep(XSocket *socket)
{
	if (!socket)
		return;

	int64_t now_ns = x_socket_note(
		socket, (Note){ .kind = NOTE_SLEEP, .flags = thread.slept_ns ? NOTE_SLEPT : 0 });

	thread.slept_ns = thread.slept_ns ?: now_ns;
}

static void
note_wake(XSocket *socket)
{
	if (socket)
		x_socket_note(socket, (Note){ .kind = NOTE_WAKE, .flags = NOTE_READABLE });
}

static int
on_poll(struct pollfd *fds, nfds_t count, int timeout_ms)
{
	if (thread.in_message)
		return sleeps_plain_poll(fds, count, timeout_ms);

	XSocket *socket = fds->events & POLLOUT ? NULL : x_socket_find(fds->fd);

	thread.flushing = fds->events & POLLOUT;
	thread.polled = true;
	note_sleep(socket);

	int result = sleeps_plain_poll(fds, count, timeout_ms);

	note_wake(socket);
	return result;
}

static int
on_cond_wait(pthread_cond_t *cond, pthread_mutex_t *mutex)
{
	thread.mutex = mutex;

	XSocket *socket = x_socket_find(locked_fd());

	note_sleep(socket);

	int result = pthread_cond_wait(cond, mutex);

	note_wake(socket);
	return result;
}

/* The request in the reader_list that points to `cond`, and lies beside it; or 0. The frame may
 * also hold a stale pointer to `cond`, so the request must be one that can have been written. */
static uint64_t
find_request(const XSocket *socket, const char *frame, const pthread_cond_t *cond)
{
	const char *end = (const char *)(cond + 1) + 8 * sizeof(void *);
	uint64_t request = 0;

	for (const char *at = frame; at < end && !(request && at > (const char *)cond);
	     at += sizeof(void *)) {
		struct {
			uint64_t request;
			const pthread_cond_t *cond;
		} reader;

		memcpy(&reader, at, sizeof(reader));
		if (reader.cond == cond && reader.request &&
		    reader.request <= socket->written / LEAST_REQUEST)
			request = reader.request;
	}
	return request;
}

static void
note_wait(XSocket *socket, uint64_t x_seq, const void *caller)
{
	Note note = { .kind = NOTE_WAIT, .x_seq = x_seq, .flags = thread.wrote ? NOTE_WROTE : 0 };

	if (socket != thread.waited_on || socket->written != thread.waited_at)
		thread.n_in_batch = 0;
	if (thread.slept_ns)
		note.flags |= NOTE_SLEPT;
	if (thread.slept_ns && clock_now_ns() - thread.slept_ns >= NOTE_LEAST_SLEEP_NS)
		note.flags |= NOTE_SLEPT_LONG;
	if (note_ring_wants_stacks(sockets_ring()) &&
	    (thread.n_in_batch == 0 || note.flags & NOTE_SLEPT_LONG))
		note.id = callers_note(sockets_ring(), caller);
	if (note.flags || thread.n_in_batch < BATCH_STRIDE || thread.n_in_batch % BATCH_STRIDE == 0)
		x_socket_note(socket, note);

	socket->n_unawaited = 0;
	thread.n_in_batch++;
	thread.waited_on = socket;
	thread.waited_at = socket->written;
	thread.wrote = false;
	thread.slept_ns = 0;
}

/* The other conditions that libxcb destroys are on the heap. */
static int
on_cond_destroy(pthread_cond_t *cond)
{
	const char *frame = __builtin_dwarf_cfa();
	XSocket *socket = (uintptr_t)cond - (uintptr_t)frame < MAX_FRAME_SIZE
	                          ? x_socket_find(locked_fd())
	                          : NULL;
	uint64_t x_seq = socket ? find_request(socket, frame, cond) : 0;

	if (x_seq)
		note_wait(socket, x_seq, __builtin_return_address(0));
	else if (socket)
		x_socket_note(socket, (Note){ .kind = NOTE_UNSEEN_WAITS });
	return pthread_cond_destroy(cond);
}

static bool
is_setup(const struct iovec *vector)
{
	const uint8_t *bytes = vector->iov_base;

	return vector->iov_len == SETUP_HEADER && (bytes[0] == 'l' || bytes[0] == 'B') &&
	       ((const uint16_t *)bytes)[1] == X_MAJOR_VERSION;
}

static XSocket *
begin_write(int fd, const struct iovec *vector, const void *caller)
{
	XSocket *socket =
		is_setup(vector) && locked_fd() == fd ? x_socket_open(fd) : x_socket_find(fd);
	uint64_t stack = socket && note_ring_wants_stacks(sockets_ring())
	                         ? callers_note(sockets_ring(), caller)
	                         : 0;

	if (socket && (socket->writer != sockets_thread() || socket->writer_stack != stack)) {
		socket->writer = sockets_thread();
		socket->writer_stack = stack;
		x_socket_note(socket, (Note){ .kind = NOTE_WRITER, .id = stack });
	}
	thread.wrote = true;
	return socket;
}

static ssize_t
end_write(XSocket *socket, ssize_t length)
{
	if (socket && length > 0)
		socket->written += length;
	return length;
}

static ssize_t
on_writev(int fd, const struct iovec *vector, int count)
{
	XSocket *socket = begin_write(fd, vector, __builtin_return_address(0));

	return end_write(socket, writev(fd, vector, count));
}

static ssize_t
on_sendmsg(int fd, const struct msghdr *message, int flags)
{
	XSocket *socket = begin_write(fd, message->msg_iov, __builtin_return_address(0));

	return end_write(socket, sendmsg(fd, message, flags));
}

/* A program that keeps looking for replies, and never waits in libxcb, may be waiting in a loop of
 * its own around xcb_poll_for_reply(). */
static ssize_t
on_recvmsg(int fd, struct msghdr *message, int flags)
{
	ssize_t length = recvmsg(fd, message, flags);
	XSocket *socket = x_socket_find(fd);

	if (socket && length > 0 && !thread.flushing && socket->last_unawaited != socket->written &&
	    *(const uint8_t *)message->msg_iov->iov_base == X_REPLY) {
		socket->last_unawaited = socket->written;
		if (++socket->n_unawaited == MAX_UNAWAITED)
			x_socket_note(socket, (Note){ .kind = NOTE_UNSEEN_WAITS });
	}
	return length;
}

/* This reads the setup, and the rest of a long reply. It polls whenever nothing has come. */
static ssize_t
on_recv(int fd, void *bytes, size_t size, int flags)
{
	ssize_t length = recv(fd, bytes, size, flags);

	thread.in_message = length < 0 && errno == EAGAIN;
	return length;
}

static int
on_close(int fd)
{
	XSocket *socket = x_socket_find(fd);

	if (socket)
		socket->name = 0;
	thread.mutex = NULL;
	return close(fd);
}

static bool
is_display(const struct sockaddr *address, socklen_t length)
{
	static const char folder[] = "/.X11-unix/";

	if (!address || length < sizeof(struct sockaddr_in))
		return false;
	if (address->sa_family == AF_UNIX)
		return memmem(address, length, folder, strlen(folder));

	/* IPv6 has its port in the same place. */
	return x11_is_display_port(ntohs(((const struct sockaddr_in *)address)->sin_port));
}

DEFINE_NEXT(connect)

__attribute__((constructor)) static void
prepare_for_connect(void){ FIND_NEXT(connect) }

/* The caller is whichever copy of libxcb is in use: it may have come by dlopen(), and Python's
 * wheels bring their own. */
EXPORTED int connect(int fd, __CONST_SOCKADDR_ARG address, socklen_t length)
{
	static const Redirection redirections[] = {
		{ "pthread_mutex_lock", on_mutex_lock },
		{ "pthread_cond_wait", on_cond_wait },
		{ "pthread_cond_destroy", on_cond_destroy },
		{ "poll", on_poll },
		{ "recv", on_recv },
		{ "recvmsg", on_recvmsg },
		{ "close", on_close },
		{ "sendmsg", on_sendmsg },
		{ "writev", on_writev },
	};
	int result = NEXT(connect)(fd, address, length);
	int saved_errno = errno;

	if (result == 0 && is_display(address.__sockaddr__, length) && sockets_ring())
		imports_redirect(__builtin_return_address(0), "libxcb", redirections,
		                 sizeof(redirections) / sizeof(*redirections));
	errno = saved_errno;
	return result;
}
