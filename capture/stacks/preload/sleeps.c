/* Notes when the program sleeps in poll() or the like with an X socket among its descriptors. */
#undef _FORTIFY_SOURCE /* under which the headers define poll() themselves */
#include "capture/stacks/preload/sleeps.h"

#include <sys/select.h>

#include "capture/stacks/preload/next.h"
#include "capture/stacks/preload/sockets.h"

/* Some releases of glibc declare that poll() only writes its array. */
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif

/* NOLINTBEGIN(bugprone-reserved-identifier): what fortified programs call */
int __poll_chk(struct pollfd *fds, nfds_t count, int timeout_ms, size_t size);
int __ppoll_chk(struct pollfd *fds, nfds_t count, const struct timespec *timeout,
                const sigset_t *mask, size_t size);
_Noreturn void __chk_fail(void);
/* NOLINTEND(bugprone-reserved-identifier) */

#define SLEEP_FUNCTIONS(X) X(poll) X(ppoll) X(select) X(pselect)

SLEEP_FUNCTIONS(DEFINE_NEXT)

enum {
	MAX_SOCKETS = 16, /* that are noted in one sleep */
};

typedef struct {
	unsigned count;
	struct {
		XSocket *socket;
		size_t index; /* in the array of poll(), or the set of select() */
	} members[MAX_SOCKETS];
} SocketSleep;

__attribute__((constructor)) static void
prepare_for_sleeps(void)
{
	SLEEP_FUNCTIONS(FIND_NEXT)
}

static void
add_member(SocketSleep *sleep, int fd, size_t index)
{
	XSocket *socket = x_socket_find(fd);

	if (!socket || sleep->count == MAX_SOCKETS)
		return;
	sleep->members[sleep->count].socket = socket;
	sleep->members[sleep->count++].index = index;
	x_socket_note(socket, (Note){ .kind = NOTE_SLEEP });
}

static void
begin_poll(SocketSleep *sleep, const struct pollfd *fds, nfds_t count, bool blocks)
{
	sleep->count = 0;
	for (nfds_t i = 0; blocks && x_socket_limit() > 0 && i < count; i++) {
		if (fds[i].events & POLLIN)
			add_member(sleep, fds[i].fd, i);
	}
}

static void
begin_select(SocketSleep *sleep, const fd_set *set, int count, bool blocks)
{
	sleep->count = 0;
	for (int fd = 0; blocks && set && fd < count && fd < x_socket_limit(); fd++) {
		if (FD_ISSET(fd, set))
			add_member(sleep, fd, fd);
	}
}

/* Takes `fds` or `set`. Returns `result`. */
static int
end_sleep(const SocketSleep *sleep, const struct pollfd *fds, const fd_set *set, int result)
{
	for (unsigned i = 0; i < sleep->count; i++) {
		size_t index = sleep->members[i].index;
		bool readable = result > 0 &&
		                (fds ? fds[index].revents & ~POLLOUT : set && FD_ISSET(index, set));

		x_socket_note(sleep->members[i].socket,
		              (Note){ .kind = NOTE_WAKE,
		                      .flags = readable ? NOTE_READABLE
		                               : result ? 0
		                                        : NOTE_TIMED_OUT });
	}
	return result;
}

static bool
is_blocking(const struct timespec *timeout)
{
	return !timeout || timeout->tv_sec || timeout->tv_nsec;
}

int
sleeps_plain_poll(struct pollfd *fds, nfds_t count, int timeout_ms)
{
	return NEXT(poll)(fds, count, timeout_ms);
}

EXPORTED int
poll(struct pollfd *fds, nfds_t count, int timeout_ms)
{
	SocketSleep sleep;

	begin_poll(&sleep, fds, count, timeout_ms != 0);
	return end_sleep(&sleep, fds, NULL, NEXT(poll)(fds, count, timeout_ms));
}

EXPORTED int
ppoll(struct pollfd *fds, nfds_t count, const struct timespec *timeout, const sigset_t *mask)
{
	SocketSleep sleep;

	begin_poll(&sleep, fds, count, is_blocking(timeout));
	return end_sleep(&sleep, fds, NULL, NEXT(ppoll)(fds, count, timeout, mask));
}

/* NOLINTBEGIN(bugprone-reserved-identifier) */
EXPORTED int
__poll_chk(struct pollfd *fds, nfds_t count, int timeout_ms, size_t size)
{
	if (size / sizeof(*fds) < count)
		__chk_fail();
	return poll(fds, count, timeout_ms);
}

EXPORTED int
__ppoll_chk(struct pollfd *fds, nfds_t count, const struct timespec *timeout, const sigset_t *mask,
            size_t size)
{
	if (size / sizeof(*fds) < count)
		__chk_fail();
	return ppoll(fds, count, timeout, mask);
}
/* NOLINTEND(bugprone-reserved-identifier) */

EXPORTED int
select(int count, fd_set *reading, fd_set *writing, fd_set *failing, struct timeval *timeout)
{
	SocketSleep sleep;

	begin_select(&sleep, reading, count, !timeout || timeout->tv_sec || timeout->tv_usec);
	return end_sleep(&sleep, NULL, reading,
	                 NEXT(select)(count, reading, writing, failing, timeout));
}

EXPORTED int
pselect(int count, fd_set *reading, fd_set *writing, fd_set *failing,
        const struct timespec *timeout, const sigset_t *mask)
{
	SocketSleep sleep;

	begin_select(&sleep, reading, count, is_blocking(timeout));
	return end_sleep(&sleep, NULL, reading,
	                 NEXT(pselect)(count, reading, writing, failing, timeout, mask));
}
