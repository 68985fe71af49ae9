/* Finds the waits of one connection: its round trips, and its waits for events. */
#include "analyse/network/waits.h"

#include "analyse/base/units.h"

/* A reply that has more to follow may be a stream, such as RECORD's, which nobody waits out. */
#define LONGEST_PAUSE_IN_REPLIES (250 * MILLISECOND)
/* Time for the server, and a window manager, to act on a request. */
#define LONGEST_EVENT_DELAY (250 * MILLISECOND)
/* A client that was waiting for an event acts on it within this; longer if it has to paint. */
#define REACTION (2 * MILLISECOND)
#define REACTION_WITH_PAINTING (100 * MILLISECOND)

enum {
	MOST_QUERIES = 1 << 17,
};

void
waits_clear(Waits *waits)
{
	g_free(waits->queries);
	*waits = (Waits){ 0 };
}

static Query *
query_at(const Waits *waits, unsigned index)
{
	return &waits->queries[(waits->first + index) & (waits->capacity - 1)];
}

static void
drop_first(Waits *waits)
{
	waits->first++;
	waits->count--;
}

static void
grow(Waits *waits)
{
	unsigned capacity = MAX(2 * waits->capacity, 4);
	Query *queries = g_new(Query, capacity);

	for (unsigned i = 0; i < waits->count; i++)
		queries[i] = *query_at(waits, i);
	g_free(waits->queries);
	waits->queries = queries;
	waits->capacity = capacity;
	waits->first = 0;
}

Query *
waits_query(Waits *waits, const TraceMessage *request, Entry *entry)
{
	if (waits->count == MOST_QUERIES)
		drop_first(waits);
	if (waits->count == waits->capacity)
		grow(waits);

	Query *query = query_at(waits, waits->count++);

	*query = (Query){
		.x_seq = request->x_seq,
		.packet = waits->packets,
		.sent_ns = request->time_ns,
		.entry = entry,
		.before = waits->last_request,
		.subject = argument(request, entry->subject),
		.length = request->length,
		.noted = waits->early_note.x_seq,
		.stack_id = waits->early_note.stack_id,
	};
	waits->early_note = (TraceWait){ 0 };
	return query;
}

static void
note_query(Query *query, uint32_t stack_id)
{
	if (!query->noted)
		query->stack_id = stack_id;
	query->noted = true;
}

void
waits_note(Waits *waits, TraceWait note)
{
	Exchange *open = waits->open ? &waits->exchange : NULL;
	unsigned low = 0, high = waits->count;

	if (open && open->wait.kind != WAIT_EVENT && note.x_seq <= waits->last_x_seq &&
	    (note.x_seq > waits->x_seq_before_packet || note.x_seq == open->query.x_seq)) {
		note_query(&open->query, note.stack_id);
		return;
	}

	/* A check of a request without a reply waits for the first query after it. */
	while (low < high) {
		unsigned middle = (low + high) / 2;

		if (query_at(waits, middle)->x_seq < note.x_seq)
			low = middle + 1;
		else
			high = middle;
	}
	if (low < waits->count)
		note_query(query_at(waits, low), note.stack_id);
	else if (note.x_seq > waits->exchange.query.x_seq)
		waits->early_note = note;
}

Query *
waits_match(Waits *waits, const TraceMessage *answer)
{
	while (waits->count && query_at(waits, 0)->x_seq < answer->x_seq)
		drop_first(waits);
	waits->failed |= answer->kind == TRACE_ERROR;
	if (!waits->count || query_at(waits, 0)->x_seq != answer->x_seq)
		return NULL;

	Query *query = query_at(waits, 0);

	if (!(answer->flags & TRACE_MESSAGE_MORE))
		drop_first(waits);
	return query;
}

static WaitsEffect
start(Waits *waits, WaitKind kind, const Query *query, int64_t end_ns)
{
	Exchange *exchange = &waits->exchange;

	exchange->wait = (Wait){
		.kind = kind,
		.begin_ns = MAX(query->sent_ns, waits->waited_until_ns),
		.end_ns = MAX(end_ns, waits->waited_until_ns),
		.x_seq = query->x_seq,
		.request = query->entry ? query->entry->traffic.name : NULL,
	};
	exchange->query = *query;
	exchange->answers = 0;
	exchange->bytes = 0;
	exchange->repeat = kind == WAIT_REPLY;
	waits->open = true;
	waits->exposure = waits->refusal = false;
	if (kind != WAIT_EVENT)
		waits->counted_packets = waits->packets;
	return WAITS_STARTED;
}

WaitsEffect
waits_setup(Waits *waits, int64_t time_ns)
{
	if (!waits->packets)
		return WAITS_UNAWAITED;
	return start(waits, WAIT_SETUP, &(Query){ .sent_ns = waits->sent_ns }, time_ns);
}

WaitsEffect
waits_answer(Waits *waits, const TraceMessage *answer, Query *query)
{
	Exchange *exchange = &waits->exchange;
	bool first = !query->answered, awaited = query->packet == waits->packets || query->noted;
	WaitsEffect effect = WAITS_LENGTHENED;

	query->answered = true;
	if (first && awaited && query->packet > waits->counted_packets)
		effect = start(waits, WAIT_REPLY, query, answer->time_ns);
	else if (!waits->open || exchange->wait.kind != WAIT_REPLY || !awaited ||
	         (!first && answer->time_ns - exchange->wait.end_ns > LONGEST_PAUSE_IN_REPLIES))
		return WAITS_UNAWAITED;

	if (query->noted)
		note_query(&exchange->query, query->stack_id);
	exchange->wait.end_ns = MAX(exchange->wait.end_ns, answer->time_ns);
	exchange->answers += first;
	exchange->bytes += answer->length + (first ? query->length : 0);
	exchange->repeat &= !!(answer->flags & TRACE_MESSAGE_REPEAT);
	return effect;
}

/* The request of the client's last packet whose event this is, if it may be waiting for it. */
static Query
cause_of(const Waits *waits, const TraceMessage *event, const Entry *entry)
{
	Query last = { .x_seq = waits->last_x_seq, .entry = waits->last_request };

	if (event->x_seq <= waits->x_seq_before_packet || !last.entry ||
	    entry->role == ROLE_PRESS || entry->role == ROLE_INPUT)
		return (Query){ 0 };
	if (entry->role == ROLE_EXPOSURE)
		return last;
	/* An event bears the number of the last request whether or not that caused it. */
	if (event->x_seq == last.x_seq && (event->kind == TRACE_ERROR || entry->role == ROLE_DRAWN))
		return last;
	/* A client that means to wait asks nothing more of the server first, though it may draw. */
	if (event->x_seq == waits->cause_x_seq)
		return (Query){ .x_seq = event->x_seq, .entry = waits->cause };
	return (Query){ 0 };
}

WaitsEffect
waits_event(Waits *waits, const TraceMessage *event, const Entry *entry, int64_t crossing_ns)
{
	if (waits->counted_packets == waits->packets ||
	    event->time_ns - waits->sent_ns > crossing_ns + LONGEST_EVENT_DELAY)
		return WAITS_UNAWAITED;

	Query cause = cause_of(waits, event, entry);
	WaitsEffect effect = WAITS_LENGTHENED;

	if (!cause.entry)
		return WAITS_UNAWAITED;
	cause.sent_ns = waits->sent_ns;
	if (!waits->open)
		effect = start(waits, WAIT_EVENT, &cause, event->time_ns);
	waits->exchange.wait.end_ns = MAX(waits->exchange.wait.end_ns, event->time_ns);
	waits->exchange.wait.event = event->name;
	waits->exposure |= entry->role == ROLE_EXPOSURE;
	waits->refusal = event->kind == TRACE_ERROR;
	return effect;
}

Exchange *
waits_settle(Waits *waits, int64_t reaction_ns, int64_t rtt_ns, bool watched)
{
	Exchange *exchange = &waits->exchange;
	int64_t prompt_ns = MAX(waits->exposure ? REACTION_WITH_PAINTING : REACTION, rtt_ns / 4);

	waits->open = false;
	exchange->failed = waits->failed;
	waits->failed = false;
	exchange->wait.stack_id = exchange->query.stack_id;
	switch (exchange->wait.kind) {
	case WAIT_SETUP:
		break;
	case WAIT_REPLY:
		return !watched || exchange->query.noted ? exchange : NULL;
	case WAIT_EVENT:
		if (waits->refusal) {
			exchange->wait.kind = WAIT_REPLY;
			exchange->wait.event = NULL;
		}
		return reaction_ns <= prompt_ns ? exchange : NULL;
	}
	return exchange;
}
