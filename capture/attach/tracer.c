/* Follows a process with ptrace, so that however we end, it carries on as before:
 *
 * - PTRACE_SEIZE sends it no signal, and nothing here writes its registers or memory.
 * - A stop is waited for with WNOWAIT. Otherwise the kernel forgets which signal the thread was
 *   about to get, and that signal is lost if we die before we pass it on.
 * - We never detach. This thread ends, and the kernel lets go as it would after SIGKILL. Unlike
 *   PTRACE_DETACH, that needs no thread to be interrupted. */
#include "capture/attach/tracer.h"

#include <elf.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capture/attach/calls.h"
#include "common/clock.h"
#include "common/process.h"

#define WAIT_FLAGS (WEXITED | WSTOPPED | __WALL | __WNOTHREAD)

enum {
	OPTIONS = PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK |
	          PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXEC,
	CALL_STOP = SIGTRAP | 0x80,
	WAKING_SIGNAL = SIGURG,
	WAKING_US = 200,
	STOPS_PER_ROUND = 16, /* for each thread */
	SPIN_NS = 60 * 1000,
	MAX_SPIN_PAUSE = 4096, /* stops */
	FIRST_LATENCY_NS = 2000,
	LONGEST_LATENCY_NS = 200 * 1000, /* a call that takes longer has slept or worked */
	LATENCY_STEPS = 32,
};

typedef struct {
	CallWatch *watch;
	bool in_call; /* stops at entry and at exit look alike, but they alternate */
	bool followed;
	int64_t resumed_ns;
} TracedThread;

struct Tracer {
	uint32_t pid;
	bool stacks;
	ObservationQueue *queue;
	pthread_t thread;
	GAsyncQueue *started; /* gets errno, plus 1 */
	atomic_bool stopping, saw_end;

	TracedProcesses *processes;
	GHashTable *threads; /* by id */
	unsigned spin_pause, n_unspun;
	int64_t latency_ns; /* that a stop takes beyond our own work: the kernel's two wake-ups */
};

static void
thread_free(void *data)
{
	TracedThread *thread = data;

	call_watch_free(thread->watch);
	g_free(thread);
}

static TracedThread *
find_thread(const Tracer *tracer, uint32_t id)
{
	return g_hash_table_lookup(tracer->threads, GUINT_TO_POINTER(id));
}

static TracedThread *
get_thread(Tracer *tracer, uint32_t id)
{
	TracedThread *thread = find_thread(tracer, id);

	if (!thread) {
		TracedProcess *process =
			traced_process_hold(tracer->processes, process_status(id, "Tgid"));

		thread = g_new0(TracedThread, 1);
		thread->watch = call_watch_new(process, id, tracer->queue, tracer->stacks);
		g_hash_table_insert(tracer->threads, GUINT_TO_POINTER(id), thread);
	}
	return thread;
}

static void
remove_thread(Tracer *tracer, uint32_t id)
{
	g_hash_table_remove(tracer->threads, GUINT_TO_POINTER(id));
	if (id == tracer->pid)
		tracer->saw_end = true;
}

/* Returns false, with errno set, if no thread could be seized. A thread may start another before it
 * is seized, so this goes round until it finds no more. */
static bool
seize_threads(Tracer *tracer, uint32_t pid)
{
	unsigned n_before = g_hash_table_size(tracer->threads), n_threads;
	int problem = ESRCH;

	do {
		g_autoptr(GArray) ids = process_list(pid, "task");

		n_threads = g_hash_table_size(tracer->threads);
		for (unsigned i = 0; i < ids->len; i++) {
			int id = g_array_index(ids, int, i);

			if (find_thread(tracer, id))
				continue;
			if (ptrace(PTRACE_SEIZE, id, 0L, (long)OPTIONS) == 0)
				get_thread(tracer, id);
			else
				problem = errno;
		}
	} while (g_hash_table_size(tracer->threads) > n_threads);
	errno = problem;
	return n_threads > n_before;
}

static void
follow_connections(Tracer *tracer, uint32_t pid)
{
	g_autoptr(GArray) peers = peers_list(pid);
	TracedProcess *process = traced_process_hold(tracer->processes, pid);

	for (unsigned i = 0; i < peers->len; i++) {
		TracedSocket *socket = traced_socket_new(process, &g_array_index(peers, XPeer, i));

		if (socket)
			traced_socket_announce(socket, false);
	}
	traced_process_release(process);
}

static bool
is_connected_descendant(const Tracer *tracer, uint32_t pid)
{
	g_autoptr(GArray) peers = NULL;
	uint32_t above = process_parent(pid);

	while (above && above != tracer->pid)
		above = process_parent(above);
	peers = above ? peers_list(pid) : NULL;
	return peers && peers->len > 0;
}

static void
interrupt(void *id, void *thread, void *data)
{
	ptrace(PTRACE_INTERRUPT, GPOINTER_TO_INT(id), 0L, 0L);
}

/* Connections are listed last, so that none can open unseen. */
static bool
seize_all(Tracer *tracer)
{
	g_autoptr(GArray) pids = process_list(0, NULL);

	for (unsigned i = pids->len; i-- > 0;) {
		if (!is_connected_descendant(tracer, g_array_index(pids, int, i)))
			g_array_remove_index(pids, i);
	}
	if (!seize_threads(tracer, tracer->pid))
		return false;
	for (unsigned i = pids->len; i-- > 0;) {
		if (!seize_threads(tracer, g_array_index(pids, int, i)))
			g_array_remove_index(pids, i);
	}
	g_hash_table_foreach(tracer->threads, interrupt, NULL);
	follow_connections(tracer, tracer->pid);
	for (unsigned i = 0; i < pids->len; i++)
		follow_connections(tracer, g_array_index(pids, int, i));
	return true;
}

/* Most calls take no time of their own, so the median of all is what stopping costs. */
static void
sample_latency(Tracer *tracer, int64_t call_ns)
{
	int64_t step_ns = tracer->latency_ns / LATENCY_STEPS + 1;

	if (call_ns < LONGEST_LATENCY_NS)
		tracer->latency_ns += call_ns > tracer->latency_ns ? step_ns : -step_ns;
}

/* Returns false if the thread is better let go: it is not a 64-bit one, or would be harmed. */
static bool
take_call_stop(Tracer *tracer, uint32_t id, TracedThread *thread, int64_t now_ns)
{
	Registers registers;
	struct iovec space = { &registers, sizeof(registers) };
	CallInterest interest = CALL_IGNORED;

	thread->in_call = !thread->in_call;
	if (!thread->in_call)
		sample_latency(tracer, now_ns - thread->resumed_ns);
	if ((!thread->in_call && !thread->followed) ||
	    ptrace(PTRACE_GETREGSET, id, (long)NT_PRSTATUS, &space) < 0)
		return true;
	if (space.iov_len != sizeof(registers))
		return false;
	if (thread->in_call)
		interest = call_watch_enter(thread->watch, &registers, now_ns);
	else
		call_watch_leave(thread->watch, &registers, now_ns);
	thread->followed = interest == CALL_FOLLOWED;
	return interest != CALL_PRIVILEGED;
}

static bool
wait_for(idtype_t type, uint32_t id, int flags, siginfo_t *stop)
{
	stop->si_pid = 0;
	return waitid(type, id, stop, WAIT_FLAGS | flags) == 0;
}

/* Each of these events comes in the middle of a call. */
static void
take_event(Tracer *tracer, uint32_t id, TracedThread *thread, int event)
{
	unsigned long other = id;
	siginfo_t stop;

	thread->in_call = true;
	thread->followed = false;
	ptrace(PTRACE_GETEVENTMSG, id, 0L, &other);
	if (event == PTRACE_EVENT_EXEC) {
		call_watch_exec(thread->watch);
		if (other != id) /* it has taken the id of its process */
			remove_thread(tracer, other);
	} else if (wait_for(P_PID, other, WNOHANG | WNOWAIT, &stop)) {
		get_thread(tracer, other); /* now, since it may outlive its parent's connections */
	}
}

static void
take_stop(Tracer *tracer, const siginfo_t *stop)
{
	int64_t now_ns = clock_now_ns(), done_ns;
	uint32_t id = stop->si_pid;
	int event = stop->si_status >> 8, signal = stop->si_status & 0xff;
	TracedThread *thread;

	if (stop->si_code != CLD_TRAPPED) {
		wait_for(P_PID, id, WNOHANG, &(siginfo_t){ 0 }); /* its parent hears after us */
		remove_thread(tracer, id);
		return;
	}
	thread = get_thread(tracer, id);
	if (event == PTRACE_EVENT_STOP && signal != SIGTRAP) {
		ptrace(PTRACE_LISTEN, id, 0L, 0L); /* it stays stopped until SIGCONT */
		return;
	}
	if (event && event != PTRACE_EVENT_STOP)
		take_event(tracer, id, thread, event);
	if (signal == CALL_STOP && !take_call_stop(tracer, id, thread, now_ns)) {
		ptrace(PTRACE_DETACH, id, 0L, 0L);
		remove_thread(tracer, id);
		return;
	}
	done_ns = clock_now_ns();
	ptrace(PTRACE_SYSCALL, id, 0L, event || signal == CALL_STOP ? 0L : (long)signal);
	call_watch_delay(thread->watch,
	                 done_ns - now_ns + MIN(tracer->latency_ns, now_ns - thread->resumed_ns),
	                 done_ns);
	thread->resumed_ns = done_ns;
}

/* waitid() favours the same threads each time, so busy ones could keep the others stopped. */
static void
serve_each_thread(Tracer *tracer)
{
	unsigned count;
	g_autofree void **ids = g_hash_table_get_keys_as_array(tracer->threads, &count);
	siginfo_t stop;

	for (unsigned i = 0; i < count; i++) {
		if (wait_for(P_PID, GPOINTER_TO_UINT(ids[i]), WNOHANG | WNOWAIT, &stop) &&
		    stop.si_pid)
			take_stop(tracer, &stop);
	}
}

/* The next stop is often nearer than the time that our processor needs to sleep and wake. But a
 * spin only delays a thread that needs this processor, so each one in vain makes the next rarer. */
static bool
await_stop(Tracer *tracer, siginfo_t *stop)
{
	if (++tracer->n_unspun > tracer->spin_pause) {
		int64_t until_ns = clock_now_ns() + SPIN_NS;

		tracer->n_unspun = 0;
		for (unsigned n_tries = 0;
		     wait_for(P_ALL, 0, WNOWAIT | WNOHANG, stop) && clock_now_ns() < until_ns;
		     n_tries++) {
			if (stop->si_pid && n_tries > 0)
				tracer->spin_pause = 0;
			if (stop->si_pid)
				return true;
		}
		tracer->spin_pause = MIN(2 * tracer->spin_pause + 1, MAX_SPIN_PAUSE);
	}
	return wait_for(P_ALL, 0, WNOWAIT, stop);
}

static void *
trace(void *data)
{
	Tracer *tracer = data;
	bool seized = seize_all(tracer);
	siginfo_t stop;

	g_async_queue_push(tracer->started, GINT_TO_POINTER((seized ? 0 : errno) + 1));
	for (unsigned n_stops = 1; seized && !tracer->stopping; n_stops++) {
		if (await_stop(tracer, &stop))
			take_stop(tracer, &stop);
		else if (errno != EINTR)
			break;
		if (n_stops > STOPS_PER_ROUND * g_hash_table_size(tracer->threads)) {
			serve_each_thread(tracer);
			n_stops = 0;
		}
	}
	tracer->saw_end |= !tracer->stopping;
	return NULL;
}

static void
do_nothing(int number)
{
}

Tracer *
tracer_start(uint32_t pid, bool stacks, ObservationQueue *queue)
{
	Tracer *tracer = g_new(Tracer, 1);
	int problem;

	*tracer = (Tracer){ pid,
		            stacks,
		            queue,
		            .started = g_async_queue_new(),
		            .processes = traced_processes_new(queue),
		            .threads = g_hash_table_new_full(NULL, NULL, NULL, thread_free),
		            .latency_ns = FIRST_LATENCY_NS };
	sigaction(WAKING_SIGNAL, &(struct sigaction){ .sa_handler = do_nothing }, NULL);
	problem = pthread_create(&tracer->thread, NULL, trace, tracer);
	if (problem)
		g_error("cannot start a thread: %s", g_strerror(problem));
	problem = GPOINTER_TO_INT(g_async_queue_pop(tracer->started)) - 1;
	if (problem)
		tracer_stop(g_steal_pointer(&tracer));
	errno = problem;
	return tracer;
}

void
tracer_stop(Tracer *tracer)
{
	tracer->stopping = true;
	while (pthread_tryjoin_np(tracer->thread, NULL) != 0) {
		pthread_kill(tracer->thread, WAKING_SIGNAL);
		g_usleep(WAKING_US);
	}
	g_hash_table_unref(tracer->threads);
	traced_processes_free(tracer->processes);
	g_async_queue_unref(tracer->started);
	g_free(tracer);
}

bool
tracer_saw_end(Tracer *tracer)
{
	return tracer->saw_end;
}
