/* Finds a connection's waits. There are two kinds of evidence:
 *
 * - libxcb's reader on the thread's stack names the request. As with the preload library, it counts
 *   if that request was sent after the thread's last wait, or if the thread blocked for long; and
 *   readers with no write between them are one wait.
 * - Otherwise, a thread that wrote a query blocked next, and nothing was written until the answer
 *   came. That finds some waits and not all, so a client without libxcb is not `watched`. */
#include "capture/attach/waits.h"

#include "capture/stacks/notes.h"

enum {
	MAX_UNAWAITED = 16, /* writes in a row that were answered with no wait seen */
};

typedef struct {
	uint32_t id;
	uint64_t awaited, sent; /* at its last wait: that request, and the last one sent */
	int64_t active_ns;

	int64_t asleep_ns; /* or 0 */
	SleepKind sleep;
	bool for_answer; /* is that sleep */

	TraceWait wait;          /* from its readers, and not yet written; or x_seq is 0 */
	uint64_t sent_meanwhile; /* the last request, when it was last seen in that wait */
	bool blocked_long;

	TraceWait query; /* its last one, while it may be waiting for that; otherwise x_seq is 0 */
	bool blocked;    /* since that query */
	bool answered;
} WaitingThread;

struct ConnectionWaits {
	RecorderConnection *connection;
	TraceWriter *writer;
	bool uses_libxcb;
	GHashTable *threads; /* by id */
	WaitingThread *last_writer;
	uint64_t last_query, unawaited_query;
	unsigned n_unawaited;
};

ConnectionWaits *
connection_waits_new(RecorderConnection *connection, TraceWriter *writer, bool uses_libxcb)
{
	ConnectionWaits *waits = g_new(ConnectionWaits, 1);

	*waits = (ConnectionWaits){ connection, writer, uses_libxcb,
		                    .threads = g_hash_table_new_full(NULL, NULL, NULL, g_free) };
	return waits;
}

static WaitingThread *
get_thread(ConnectionWaits *waits, uint32_t id)
{
	WaitingThread *thread = g_hash_table_lookup(waits->threads, GUINT_TO_POINTER(id));

	if (!thread) {
		thread = g_new0(WaitingThread, 1);
		thread->id = id;
		thread->awaited = thread->sent = recorder_progress(waits->connection)->last_answer;
		g_hash_table_insert(waits->threads, GUINT_TO_POINTER(id), thread);
	}
	return thread;
}

static void
set_watched(ConnectionWaits *waits, bool watched)
{
	const TraceConnection *trace = recorder_trace(waits->connection);

	if (waits->uses_libxcb && trace->watched != watched)
		recorder_client(waits->connection, trace->pid, NULL, watched);
}

static void
write_wait(ConnectionWaits *waits, WaitingThread *thread)
{
	TraceWait wait = thread->wait;

	if (wait.x_seq <= (thread->blocked_long ? thread->awaited : thread->sent))
		wait.x_seq = 0;
	if (wait.x_seq)
		set_watched(waits, true);
	else if (thread->answered)
		wait = thread->query;
	if (thread->answered)
		thread->query.x_seq = 0;
	thread->wait = (TraceWait){ 0 };
	thread->blocked_long = thread->answered = false;
	if (!wait.x_seq)
		return;
	thread->awaited = wait.x_seq;
	thread->sent = MAX(thread->sent_meanwhile, wait.x_seq);
	waits->n_unawaited = 0;
	trace_writer_wait(waits->writer, recorder_trace(waits->connection), wait);
}

void
connection_waits_before_write(ConnectionWaits *waits, uint32_t id, bool here)
{
	WaitingThread *thread = here ? get_thread(waits, id)
	                             : g_hash_table_lookup(waits->threads, GUINT_TO_POINTER(id));

	if (!thread)
		return;
	write_wait(waits, thread);
	thread->query.x_seq = 0;
	if (!here || thread == waits->last_writer)
		return;
	if (waits->last_writer && !waits->last_writer->answered)
		waits->last_writer->query.x_seq = 0;
	waits->last_writer = thread;
	trace_writer_thread(waits->writer, recorder_trace(waits->connection), id, 0);
}

static void
take_write(ConnectionWaits *waits, WaitingThread *thread, uint32_t stack_id)
{
	const RecorderProgress *progress = recorder_progress(waits->connection);

	/* With libxcb, a thread that is about to wait flushes at once. */
	if (progress->last_query > waits->last_query &&
	    (!waits->uses_libxcb || progress->last_query == progress->last_request))
		thread->query = (TraceWait){ progress->last_query, stack_id, thread->id };
	thread->blocked = false;
	waits->last_query = progress->last_query;
}

/* A client that keeps getting answers with no wait seen may be waiting in a loop of its own. */
static void
take_read(ConnectionWaits *waits, const WaitingThread *reader)
{
	uint64_t last_answer = recorder_progress(waits->connection)->last_answer;
	WaitingThread *writer = waits->last_writer;

	if (!writer || last_answer <= waits->unawaited_query)
		return;
	if (writer->query.x_seq && last_answer >= writer->query.x_seq && writer->blocked)
		writer->answered = !waits->uses_libxcb || reader != writer;
	if (last_answer < waits->last_query)
		return;
	waits->unawaited_query = last_answer;
	if (++waits->n_unawaited == MAX_UNAWAITED)
		set_watched(waits, false);
}

static void
take_sleep(ConnectionWaits *waits, WaitingThread *thread, SleepKind kind, uint32_t stack_id)
{
	const RecorderProgress *progress = recorder_progress(waits->connection);

	thread->sleep = kind;
	thread->asleep_ns = thread->active_ns;
	if (kind == SLEEP_FOR_ROOM)
		return;
	if (kind == SLEEP_IN_LOOP && !thread->blocked)
		thread->query.x_seq = 0;
	if (kind == SLEEP_ON_FUTEX || (kind == SLEEP_ON_SOCKET && !waits->uses_libxcb))
		thread->blocked = true;
	thread->query.stack_id = thread->query.stack_id ?: stack_id;
	thread->for_answer = progress->last_answer < progress->last_query &&
	                     ((thread->wait.x_seq && kind != SLEEP_IN_LOOP) ||
	                      (thread->query.x_seq && thread->blocked));
	if (!thread->for_answer && kind == SLEEP_IN_LOOP)
		write_wait(waits, thread);
}

static void
take_wake(ConnectionWaits *waits, WaitingThread *thread, int64_t time_ns, TraceSleepEnd end)
{
	int64_t begin_ns = thread->asleep_ns;

	thread->asleep_ns = 0;
	if (!begin_ns || time_ns - begin_ns < NOTE_LEAST_SLEEP_NS)
		return;
	if (thread->sleep == SLEEP_FOR_ROOM)
		recorder_stall(waits->connection, begin_ns,
		               (TraceStall){ TRACE_TO_SERVER, time_ns });
	else if (thread->for_answer)
		thread->blocked_long = true;
	else if (thread->sleep != SLEEP_ON_FUTEX)
		trace_writer_sleep(waits->writer, recorder_trace(waits->connection), time_ns,
		                   (TraceSleep){ time_ns - begin_ns, thread->id, end });
}

/* Xlib asks for each earlier request in turn, and so blocks on one that has no answer of its own.
 * What ends that wait is the next query's answer. */
static void
take_reader(ConnectionWaits *waits, WaitingThread *thread, uint64_t client_seq, uint32_t stack_id)
{
	/* Its request may have gone out with another thread's write. */
	if (thread->wait.x_seq &&
	    recorder_progress(waits->connection)->last_request > thread->sent_meanwhile)
		write_wait(waits, thread);
	thread->wait = (TraceWait){ MAX(thread->wait.x_seq,
		                        recorder_find_query(waits->connection, client_seq)),
		                    thread->wait.stack_id ?: stack_id, thread->id };
}

void
connection_waits_take(ConnectionWaits *waits, const Observation *observation, int64_t time_ns,
                      uint32_t stack_id)
{
	WaitingThread *thread = get_thread(waits, observation->thread);

	thread->active_ns = time_ns;
	if (observation->kind == OBSERVED_WRITE) {
		take_write(waits, thread, stack_id);
	} else if (observation->kind == OBSERVED_READ) {
		take_read(waits, thread);
	} else if (observation->kind == OBSERVED_SLEEP) {
		take_sleep(waits, thread, observation->value, stack_id);
	} else if (observation->kind == OBSERVED_WAKE) {
		take_wake(waits, thread, time_ns, observation->value);
	} else {
		take_reader(waits, thread, observation->value, stack_id);
	}
	thread->sent_meanwhile = recorder_progress(waits->connection)->last_request;
}

void
connection_waits_advance(ConnectionWaits *waits, int64_t time_ns)
{
	g_autoptr(GList) threads = g_hash_table_get_values(waits->threads);

	for (const GList *link = threads; link; link = link->next) {
		WaitingThread *thread = link->data;

		if (thread->active_ns >= time_ns || (thread->asleep_ns && thread->for_answer))
			continue;
		write_wait(waits, thread);
		if (!thread->asleep_ns && thread != waits->last_writer) /* it may have ended */
			g_hash_table_remove(waits->threads, GUINT_TO_POINTER(thread->id));
	}
}

void
connection_waits_finish(ConnectionWaits *waits, int64_t time_ns)
{
	g_autoptr(GList) threads = g_hash_table_get_values(waits->threads);

	for (const GList *link = threads; link; link = link->next) {
		take_wake(waits, link->data, time_ns, TRACE_SLEEP_UNENDED);
		write_wait(waits, link->data);
	}
	g_hash_table_unref(waits->threads);
	g_free(waits);
}
