/* Turns one connection's notes into TRACE_THREAD, TRACE_SLEEP and TRACE_WAIT.
 *
 * The library notes every call that collects an answer. One counts as a wait if its request was
 * sent after the thread's last wait ended, since across a network the answer could not have come
 * yet; or else if it blocked for long. Calls with no write between them are one wait, for the last
 * of their requests. That covers Xlib, which asks in turn for each request before the one it wants.
 */
#include "capture/stacks/timeline.h"

enum {
	MAX_ENTRIES = 1 << 20,
};

typedef struct TimelineEntry TimelineEntry;

typedef struct {
	int64_t asleep_ns; /* when its last sleep began */
	bool asleep;
	TimelineEntry *sleep,
		*wait;          /* those not yet written that its next note may amend, or NULL */
	uint64_t awaited, sent; /* at its last wait: that request, and the last one sent */
} TimelineThread;

struct TimelineEntry {
	GList link;
	Note note;
	TimelineThread *thread;
	int64_t begin_ns; /* of a sleep */
};

struct NoteTimeline {
	GQueue entries;
	GHashTable *threads; /* by id */
};

NoteTimeline *
note_timeline_new(void)
{
	NoteTimeline *timeline = g_new0(NoteTimeline, 1);

	timeline->threads = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	return timeline;
}

static void
remove_entry(NoteTimeline *timeline, TimelineEntry *entry)
{
	if (entry->thread->sleep == entry)
		entry->thread->sleep = NULL;
	if (entry->thread->wait == entry)
		entry->thread->wait = NULL;
	g_queue_unlink(&timeline->entries, &entry->link);
	g_free(entry);
}

void
note_timeline_free(NoteTimeline *timeline)
{
	while (timeline->entries.head)
		remove_entry(timeline, timeline->entries.head->data);
	g_hash_table_unref(timeline->threads);
	g_free(timeline);
}

static TimelineThread *
find_thread(NoteTimeline *timeline, uint32_t id)
{
	TimelineThread *thread = g_hash_table_lookup(timeline->threads, GUINT_TO_POINTER(id));

	if (!thread) {
		thread = g_new0(TimelineThread, 1);
		g_hash_table_insert(timeline->threads, GUINT_TO_POINTER(id), thread);
	}
	return thread;
}

static TimelineEntry *
append(NoteTimeline *timeline, TimelineThread *thread, const Note *note)
{
	TimelineEntry *entry = g_new(TimelineEntry, 1);

	*entry = (TimelineEntry){ { .data = entry }, *note, thread, thread->asleep_ns };
	g_queue_push_tail_link(&timeline->entries, &entry->link);
	return entry;
}

static void
add_wait(NoteTimeline *timeline, TimelineThread *thread, const Note *note)
{
	if (!thread->wait || note->flags & NOTE_WROTE) {
		thread->wait = append(timeline, thread, note);
		return;
	}

	Note *first = &thread->wait->note;

	first->x_seq = MAX(first->x_seq, note->x_seq);
	first->flags |= note->flags;
	first->id = first->id ?: note->id;
}

bool
note_timeline_add(NoteTimeline *timeline, const Note *note)
{
	if (timeline->entries.length >= MAX_ENTRIES)
		return false;

	TimelineThread *thread = find_thread(timeline, note->thread);
	bool same_call = note->flags & NOTE_SLEPT;
	/* If the call's last sleep is written already, the next one cannot extend it. */
	bool extends = same_call && thread->asleep_ns;

	if (same_call && thread->sleep)
		remove_entry(timeline, thread->sleep);
	thread->sleep = NULL;

	if (note->kind == NOTE_SLEEP && !extends)
		thread->asleep_ns = note->time_ns;
	if (note->kind == NOTE_WAKE && thread->asleep &&
	    note->time_ns - thread->asleep_ns >= NOTE_LEAST_SLEEP_NS)
		thread->sleep = append(timeline, thread, note);
	if (note->kind == NOTE_WAIT)
		add_wait(timeline, thread, note);
	if (note->kind == NOTE_WRITER)
		append(timeline, thread, note);
	thread->asleep = note->kind == NOTE_SLEEP;
	return true;
}

uint64_t
note_timeline_next_position(const NoteTimeline *timeline, uint64_t position)
{
	for (const GList *link = timeline->entries.head; link; link = link->next) {
		const TimelineEntry *entry = link->data;

		if (entry->note.position > position)
			return entry->note.position;
	}
	return UINT64_MAX;
}

static void
write_wait(const TimelineEntry *entry, TraceWriter *writer, RecorderConnection *connection)
{
	const Note *note = &entry->note;
	TimelineThread *thread = entry->thread;

	if (note->x_seq <= (note->flags & NOTE_SLEPT_LONG ? thread->awaited : thread->sent))
		return;
	thread->awaited = note->x_seq;
	thread->sent = MAX(note->x_seq, recorder_progress(connection)->last_request);
	trace_writer_wait(writer, recorder_trace(connection),
	                  (TraceWait){ note->x_seq, note->id, note->thread });
}

static void
write_sleep(const TimelineEntry *entry, TraceWriter *writer, RecorderConnection *connection)
{
	const Note *note = &entry->note;
	TraceSleep sleep = { note->time_ns - entry->begin_ns, note->thread, TRACE_SLEEP_OTHER };

	if (note->flags & NOTE_READABLE)
		sleep.end = TRACE_SLEEP_READABLE;
	else if (note->flags & NOTE_TIMED_OUT)
		sleep.end = TRACE_SLEEP_TIMEOUT;
	trace_writer_sleep(writer, recorder_trace(connection), note->time_ns, sleep);
	if (entry->thread->sleep == entry)
		entry->thread->asleep_ns = 0;
}

void
note_timeline_write(NoteTimeline *timeline, TraceWriter *writer, RecorderConnection *connection,
                    uint64_t position, int64_t time_ns)
{
	for (TimelineEntry *entry; (entry = g_queue_peek_head(&timeline->entries));) {
		if (entry->note.position > position || entry->note.time_ns > time_ns)
			break;
		if (entry->note.kind == NOTE_WAIT)
			write_wait(entry, writer, connection);
		else if (entry->note.kind == NOTE_WAKE)
			write_sleep(entry, writer, connection);
		else
			trace_writer_thread(writer, recorder_trace(connection), entry->note.thread,
			                    entry->note.id);
		remove_entry(timeline, entry);
	}
}

void
note_timeline_finish(NoteTimeline *timeline, TraceWriter *writer, RecorderConnection *connection,
                     int64_t time_ns)
{
	GHashTableIter threads;
	void *id, *value;

	note_timeline_write(timeline, writer, connection, UINT64_MAX, INT64_MAX);
	g_hash_table_iter_init(&threads, timeline->threads);
	while (g_hash_table_iter_next(&threads, &id, &value)) {
		const TimelineThread *thread = value;
		const TraceSleep sleep = { time_ns - thread->asleep_ns, GPOINTER_TO_UINT(id),
			                   TRACE_SLEEP_UNENDED };

		if (thread->asleep && sleep.length_ns >= NOTE_LEAST_SLEEP_NS)
			trace_writer_sleep(writer, recorder_trace(connection), time_ns, sleep);
	}
}
