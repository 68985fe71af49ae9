/* Turns one thread's system calls into observations. */
#include "capture/attach/calls.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/xattr.h>

#include "capture/attach/libxcb.h"
#include "common/process.h"
#include "common/units.h"
#include "protocol/trace/record.h"
#include "protocol/x11/wire/setup.h"

/* These have one number on every processor, and older headers lack them. */
enum {
	CALL_CLOSE_RANGE = 436,
	CALL_EPOLL_PWAIT2 = 441,
};

enum {
	MAX_POLLED = 1024, /* descriptors looked at in one sleep */
	MAX_SLEPT_ON = 8,  /* X connections among them */
	MAX_PAYLOAD = 64 << 20,
	STACK_BYTES = 128 << 10,
	REPORTED_DELAY_NS = MILLISECOND,
};

typedef enum {
	ACTION_NONE,
	ACTION_WRITE,
	ACTION_READ,
	ACTION_POLL,
	ACTION_SELECT,
	ACTION_EPOLL,
	ACTION_EPOLL_CHANGE,
	ACTION_FUTEX,
	ACTION_CONNECT,
	ACTION_CLOSE,
	ACTION_MAP,
	ACTION_EXEC,
} CallAction;

typedef enum {
	PAYLOAD_BUFFER,
	PAYLOAD_VECTOR,
	PAYLOAD_MESSAGE,
} PayloadForm;

/* `arg` is the argument that holds a transfer's flags, a sleep's timeout or the descriptor that is
 * closed; -1 for none. */
typedef struct {
	CallAction action;
	int arg;
	PayloadForm form;
	bool timeout_in_ms; /* otherwise it is a pointer */
} CallShape;

static const CallShape shapes[] = {
	[SYS_write] = { ACTION_WRITE, -1, .form = PAYLOAD_BUFFER },
	[SYS_sendto] = { ACTION_WRITE, 3, .form = PAYLOAD_BUFFER },
	[SYS_writev] = { ACTION_WRITE, -1, .form = PAYLOAD_VECTOR },
	[SYS_sendmsg] = { ACTION_WRITE, 2, .form = PAYLOAD_MESSAGE },
	[SYS_read] = { ACTION_READ, -1, .form = PAYLOAD_BUFFER },
	[SYS_recvfrom] = { ACTION_READ, 3, .form = PAYLOAD_BUFFER },
	[SYS_readv] = { ACTION_READ, -1, .form = PAYLOAD_VECTOR },
	[SYS_recvmsg] = { ACTION_READ, 2, .form = PAYLOAD_MESSAGE },
	[SYS_ppoll] = { ACTION_POLL, .arg = 2 },
	[SYS_pselect6] = { ACTION_SELECT, .arg = 4 },
	[SYS_epoll_pwait] = { ACTION_EPOLL, 3, .timeout_in_ms = true },
	[CALL_EPOLL_PWAIT2] = { ACTION_EPOLL, .arg = 3 },
	[SYS_epoll_ctl] = { .action = ACTION_EPOLL_CHANGE },
	[SYS_futex] = { .action = ACTION_FUTEX },
	[SYS_connect] = { .action = ACTION_CONNECT },
	[SYS_close] = { ACTION_CLOSE, .arg = 0 },
	[SYS_dup3] = { ACTION_CLOSE, .arg = 1 },
	[CALL_CLOSE_RANGE] = { ACTION_CLOSE, .arg = -1 },
	[SYS_execve] = { .action = ACTION_EXEC },
#ifdef SYS_mmap
	[SYS_mmap] = { .action = ACTION_MAP },
#endif
#ifdef SYS_poll
	[SYS_poll] = { ACTION_POLL, 2, .timeout_in_ms = true },
	[SYS_select] = { ACTION_SELECT, .arg = 4 },
	[SYS_epoll_wait] = { ACTION_EPOLL, 3, .timeout_in_ms = true },
	[SYS_dup2] = { ACTION_CLOSE, .arg = 1 },
#endif
};

/* The kernel resumes some sleeps under the name restart_syscall, with their arguments unchanged.
 * One that began before we attached may be a poll(); no other's arguments pass for poll()'s. */
static const CallShape unknown_sleep = { ACTION_POLL, 2, .timeout_in_ms = true };

typedef struct {
	uint64_t inode;
	unsigned place; /* its index among the polled, or else its descriptor */
} SleptOn;

struct CallWatch {
	TracedProcess *process;
	uint32_t thread;
	ObservationQueue *queue;
	bool stacks;
	int64_t time_ns, delay_ns;

	SystemCall call; /* the latest */
	CallShape shape;
	uint64_t transferring; /* the inode that it writes or reads, or 0 */
	SleptOn slept_on[MAX_SLEPT_ON];
	unsigned n_slept_on;

	uint64_t last_socket; /* that it used, or 0 if it has nothing to do with X */
	bool just_wrote;      /* and has not slept since */
	uint64_t last_reader; /* the request, if it has not written since */
};

CallWatch *
call_watch_new(TracedProcess *process, uint32_t thread, ObservationQueue *queue, bool stacks)
{
	CallWatch *watch = g_new(CallWatch, 1);

	*watch = (CallWatch){ process, thread, queue, stacks, .shape = unknown_sleep };
	return watch;
}

static struct iovec
remote(uint64_t address, size_t size)
{
	return (struct iovec){ (void *)(uintptr_t)address, size };
}

/* Returns the number of bytes, which is less where the thread's memory ends. */
static size_t
peek_some(const CallWatch *watch, uint64_t address, void *to, size_t size)
{
	struct iovec from = remote(address, size);
	ssize_t length =
		process_vm_readv(watch->thread, &(struct iovec){ to, size }, 1, &from, 1, 0);

	return MAX(length, 0);
}

static bool
peek(const CallWatch *watch, uint64_t address, void *to, size_t size)
{
	return peek_some(watch, address, to, size) == size;
}

static void
observe_in(CallWatch *watch, ObservationQueue *queue, Observation observation, const void *body)
{
	observation.pid = watch->process->pid;
	observation.thread = watch->thread;
	observation.time_ns = watch->time_ns;
	observation.delay_ns = watch->delay_ns;
	watch->delay_ns = 0;
	observations_put(queue, observation, body);
}

static void
observe(CallWatch *watch, ObservationKind kind, uint64_t socket, uint64_t value)
{
	observe_in(watch, watch->queue, (Observation){ kind, .socket = socket, .value = value },
	           NULL);
}

static void
observe_stack(CallWatch *watch, const Registers *registers)
{
	static struct {
		FrameRegisters registers;
		uint8_t bytes[STACK_BYTES];
	} copy;
	size_t size = 0;

	if (!watch->stacks)
		return;
	if (!watch->process->maps_observed) {
		g_autofree char *maps = process_read(watch->thread, "maps", &size);

		observe_in(watch, watch->queue, (Observation){ OBSERVED_MAPS, .size = size }, maps);
		watch->process->maps_observed = true;
	}
	copy.registers = registers_frame(registers);
	size = sizeof(copy.registers) +
	       peek_some(watch, copy.registers.sp, copy.bytes, STACK_BYTES);
	observe_in(watch, watch->queue, (Observation){ OBSERVED_STACK, .size = size }, &copy);
}

/* Returns true if the thread is waiting in libxcb for an answer. */
static bool
observe_reader(CallWatch *watch, const Registers *registers)
{
	uint64_t words[XCB_READER_DEPTH], sp = registers_frame(registers).sp;
	size_t n_words = peek_some(watch, sp, words, sizeof(words)) / sizeof(*words);
	uint64_t request = libxcb_find_reader(words, n_words, sp);

	if (request && request != watch->last_reader) {
		observe_stack(watch, registers);
		observe(watch, OBSERVED_READER, watch->last_socket, request);
	}
	watch->last_reader = request;
	return request != 0;
}

static void
sleep_on(CallWatch *watch, const TracedSocket *socket, unsigned place, SleepKind kind)
{
	if (!socket || watch->n_slept_on == MAX_SLEPT_ON)
		return;
	watch->slept_on[watch->n_slept_on++] = (SleptOn){ socket->peer.inode, place };
	watch->just_wrote = false;
	observe(watch, OBSERVED_SLEEP, socket->peer.inode, kind);
}

static TracedSocket *
use_socket(CallWatch *watch, int fd)
{
	TracedSocket *socket = traced_process_socket(watch->process, fd);

	if (socket)
		watch->last_socket = socket->peer.inode;
	return socket;
}

static bool
has_timeout(const CallWatch *watch)
{
	uint64_t timeout = watch->call.args[watch->shape.arg];

	return watch->shape.timeout_in_ms ? (int)timeout >= 0 : timeout != 0;
}

static void
enter_poll(CallWatch *watch, const Registers *registers)
{
	struct pollfd fds[MAX_POLLED];
	uint32_t count = watch->call.args[1];

	if (count > MAX_POLLED || !peek(watch, watch->call.args[0], fds, count * sizeof(*fds)))
		return;
	for (unsigned i = 0; i < count; i++) {
		const TracedSocket *socket = fds[i].events ? use_socket(watch, fds[i].fd) : NULL;
		SleepKind kind =
			count == 1 && !has_timeout(watch) ? SLEEP_ON_SOCKET : SLEEP_IN_LOOP;

		if (fds[i].events & POLLOUT)
			kind = SLEEP_FOR_ROOM;
		if (socket && kind == SLEEP_ON_SOCKET)
			observe_reader(watch, registers);
		sleep_on(watch, socket, i, kind);
	}
}

static void
enter_select(CallWatch *watch)
{
	uint8_t bits[MAX_POLLED / 8];
	unsigned count = MIN((uint32_t)watch->call.args[0], MAX_POLLED);

	if (!peek(watch, watch->call.args[1], bits, (count + 7) / 8))
		return;
	for (unsigned fd = 0; fd < count; fd++) {
		if (bits[fd / 8] >> fd % 8 & 1)
			sleep_on(watch, use_socket(watch, (int)fd), fd, SLEEP_IN_LOOP);
	}
}

/* A thread that waits for an answer while another reads is in pthread_cond_wait(). If the answer is
 * quick it never sleeps there, but it does wake the other thread. */
static void
enter_futex(CallWatch *watch, const Registers *registers)
{
	const TracedSocket *socket = traced_socket_find(watch->process->all, watch->last_socket);
	int operation = (int)watch->call.args[1] & FUTEX_CMD_MASK;
	bool sleeps = operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET;
	bool found = socket && socket->uses_libxcb && observe_reader(watch, registers);

	if (!socket || !sleeps || !(found || watch->just_wrote))
		return;
	if (!found && socket->uses_libxcb)
		observe_stack(watch, registers);
	sleep_on(watch, socket, 0, SLEEP_ON_FUTEX);
}

static void
enter_transfer(CallWatch *watch)
{
	TracedSocket *socket = use_socket(watch, (int)watch->call.args[0]);

	if (!socket || (watch->shape.arg >= 0 && watch->call.args[watch->shape.arg] & MSG_PEEK))
		return;
	watch->transferring = socket->peer.inode;
	if (watch->shape.action == ACTION_WRITE)
		socket->n_writing++;
	else if (!socket->uses_libxcb) /* whose reads never block */
		sleep_on(watch, socket, 0, SLEEP_ON_SOCKET);
}

static bool
starts_privileged_program(const CallWatch *watch)
{
	char name[PATH_MAX] = "";
	struct stat status;

	peek_some(watch, watch->call.args[0], name, sizeof(name) - 1);

	g_autofree char *path = process_resolve(watch->thread, name);

	return stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
	       (status.st_mode & (S_ISUID | S_ISGID) ||
	        getxattr(path, "security.capability", NULL, 0) > 0);
}

CallInterest
call_watch_enter(CallWatch *watch, const Registers *registers, int64_t time_ns)
{
	SystemCall call = registers_call(registers);
	int fd = (int)call.args[0];

	watch->time_ns = time_ns;
	watch->call = call;
	if (call.number != SYS_restart_syscall)
		watch->shape =
			call.number < G_N_ELEMENTS(shapes) ? shapes[call.number] : (CallShape){ 0 };
	if (watch->shape.timeout_in_ms && (int)call.args[watch->shape.arg] == 0)
		return CALL_IGNORED;

	switch (watch->shape.action) {
	case ACTION_NONE:
		break;
	case ACTION_WRITE:
	case ACTION_READ:
		enter_transfer(watch);
		break;
	case ACTION_POLL:
		enter_poll(watch, registers);
		break;
	case ACTION_SELECT:
		enter_select(watch);
		break;
	case ACTION_EPOLL:
		sleep_on(watch, use_socket(watch, traced_process_epoll(watch->process, fd)->fd), 0,
		         SLEEP_IN_LOOP);
		break;
	case ACTION_FUTEX:
		enter_futex(watch, registers);
		break;
	case ACTION_EPOLL_CHANGE:
		return traced_process_socket(watch->process, (int)call.args[2]) ? CALL_FOLLOWED
		                                                                : CALL_IGNORED;
	case ACTION_MAP:
		return call.args[2] & PROT_EXEC && !(call.args[3] & MAP_ANONYMOUS) ? CALL_FOLLOWED
		                                                                   : CALL_IGNORED;
	case ACTION_CLOSE:
		if (watch->shape.arg >= 0)
			traced_process_socket(watch->process, (int)call.args[watch->shape.arg]);
		return CALL_FOLLOWED;
	case ACTION_CONNECT:
		return CALL_FOLLOWED;
	case ACTION_EXEC:
		return starts_privileged_program(watch) ? CALL_PRIVILEGED : CALL_IGNORED;
	}
	return watch->transferring || watch->n_slept_on ? CALL_FOLLOWED : CALL_IGNORED;
}

/* Returns the number of parts. */
static size_t
find_payload(const CallWatch *watch, struct iovec parts[IOV_MAX])
{
	const uint64_t *args = watch->call.args;
	struct msghdr message = { .msg_iov = remote(args[1], 0).iov_base, .msg_iovlen = args[2] };

	if (watch->shape.form == PAYLOAD_BUFFER) {
		parts[0] = remote(args[1], args[2]);
		return 1;
	}
	if (watch->shape.form == PAYLOAD_MESSAGE &&
	    !peek(watch, args[1], &message, sizeof(message)))
		return 0;
	return peek_some(watch, (uintptr_t)message.msg_iov, parts,
	                 MIN(message.msg_iovlen, IOV_MAX) * sizeof(*parts)) /
	       sizeof(*parts);
}

/* Returns false if the socket turns out not to be X. */
static bool
note_first_write(CallWatch *watch, TracedSocket *socket, Slice bytes, uint64_t address)
{
	XcbCounts counts;

	socket->written = true;
	if (!socket->announced) {
		if (!x11_client_setup_length(&bytes))
			return false;
		socket->holder = watch->process;
		traced_socket_announce(socket, true);
	} else if (peek(watch, address + XCB_QUEUE_SIZE, &counts, sizeof(counts)) &&
	           libxcb_counts_fit(&counts, bytes)) {
		observe(watch, OBSERVED_COUNT, socket->peer.inode, counts.written);
	}
	return true;
}

static bool
observe_transfer(CallWatch *watch, TracedSocket *socket, const Registers *registers, size_t length)
{
	struct iovec parts[IOV_MAX];
	size_t n_parts = find_payload(watch, parts);
	g_autofree uint8_t *bytes = length <= MAX_PAYLOAD ? g_malloc(length) : NULL;
	bool writes = watch->shape.action == ACTION_WRITE;
	bool copied = bytes && n_parts &&
	              process_vm_readv(watch->thread, &(struct iovec){ bytes, length }, 1, parts,
	                               n_parts, 0) == (ssize_t)length;

	if (writes && copied && !socket->written &&
	    !note_first_write(watch, socket, (Slice){ bytes, length, true },
	                      (uintptr_t)parts[0].iov_base))
		return false;
	if (writes && !socket->uses_libxcb)
		observe_stack(watch, registers);
	if (writes) {
		watch->just_wrote = true;
		watch->last_reader = 0;
	}
	observe_in(watch, writes || !socket->n_writing ? watch->queue : &socket->reads,
	           (Observation){ writes ? OBSERVED_WRITE : OBSERVED_READ, copied ? length : 0,
	                          .socket = socket->peer.inode, .value = length },
	           bytes);
	return true;
}

static void
leave_transfer(CallWatch *watch, const Registers *registers, int64_t result)
{
	TracedSocket *socket = traced_socket_find(watch->process->all, watch->transferring);

	watch->transferring = 0;
	if (!socket)
		return;
	if (result > 0 && !observe_transfer(watch, socket, registers, result))
		traced_socket_drop(socket);
	else if (watch->shape.action == ACTION_WRITE && --socket->n_writing == 0)
		observations_move(watch->queue, &socket->reads);
}

static bool
epoll_found_readable(const CallWatch *watch, size_t n_ready)
{
	struct epoll_event events[MAX_POLLED];
	uint64_t wanted = traced_process_epoll(watch->process, (int)watch->call.args[0])->data;
	size_t size = peek_some(watch, watch->call.args[1], events,
	                        MIN(n_ready, MAX_POLLED) * sizeof(*events));

	for (size_t i = 0; i < size / sizeof(*events); i++) {
		if (events[i].data.u64 == wanted && events[i].events & EPOLLIN)
			return true;
	}
	return false;
}

static bool
woke_readable(const CallWatch *watch, unsigned place, size_t n_ready)
{
	const uint64_t *args = watch->call.args;
	struct pollfd polled;
	uint8_t bits;

	if (watch->shape.action == ACTION_POLL && args[1] > 1)
		return peek(watch, args[0] + place * sizeof(polled), &polled, sizeof(polled)) &&
		       polled.revents;
	if (watch->shape.action == ACTION_SELECT)
		return peek(watch, args[1] + place / 8, &bits, 1) && bits >> place % 8 & 1;
	return watch->shape.action != ACTION_EPOLL || epoll_found_readable(watch, n_ready);
}

static void
leave_connect(CallWatch *watch, int64_t result)
{
	int fd = (int)watch->call.args[0];
	XPeer peer = { .display.address.length = watch->call.args[2] };
	DisplayAddress *address = &peer.display.address;

	traced_process_forget(watch->process, fd);
	if ((result == 0 || result == -EINPROGRESS) && address->length < sizeof(address->storage) &&
	    peek(watch, watch->call.args[1], &address->storage, address->length) &&
	    peer_is_display(&peer.display) && (peer.inode = process_socket(watch->thread, fd)))
		traced_socket_new(watch->process, &peer);
}

void
call_watch_leave(CallWatch *watch, const Registers *registers, int64_t time_ns)
{
	int64_t result = registers_result(registers);
	CallShape shape = watch->shape;

	watch->time_ns = time_ns;
	for (const SleptOn *on = watch->slept_on; on < watch->slept_on + watch->n_slept_on; on++) {
		TraceSleepEnd end = result == 0 ? TRACE_SLEEP_TIMEOUT : TRACE_SLEEP_OTHER;

		if (result > 0 && woke_readable(watch, on->place, result))
			end = TRACE_SLEEP_READABLE;
		observe(watch, OBSERVED_WAKE, on->inode, end);
	}
	watch->n_slept_on = 0;

	if (watch->transferring)
		leave_transfer(watch, registers, result);
	else if (shape.action == ACTION_CONNECT)
		leave_connect(watch, result);
	else if (shape.action == ACTION_CLOSE)
		traced_process_forget(watch->process,
		                      shape.arg < 0 ? -1 : (int)watch->call.args[shape.arg]);
	else if (shape.action == ACTION_EPOLL_CHANGE)
		traced_process_forget(watch->process, (int)watch->call.args[0]);
	else if (shape.action == ACTION_MAP)
		watch->process->maps_observed = false;
}

void
call_watch_exec(CallWatch *watch)
{
	leave_transfer(watch, NULL, 0);
	watch->n_slept_on = 0;
	watch->last_socket = 0;
	watch->process->maps_observed = false;
	observe(watch, OBSERVED_MAPS, 0, 0);
	traced_process_forget(watch->process, -1);
}

void
call_watch_delay(CallWatch *watch, int64_t delay_ns, int64_t time_ns)
{
	if (!watch->last_socket)
		return;
	watch->time_ns = time_ns;
	watch->delay_ns += delay_ns;
	if (watch->delay_ns >= REPORTED_DELAY_NS)
		observe(watch, OBSERVED_DELAY, 0, 0);
}

void
call_watch_free(CallWatch *watch)
{
	leave_transfer(watch, NULL, 0);
	traced_process_release(watch->process);
	g_free(watch);
}
