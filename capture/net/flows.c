/* The table of TCP connections.
 *
 *   OPENING -> OPEN -> ENDING -> ENDED
 *                \---> FOREIGN
 *
 * Each stage has its own limits, so that a flood of SYNs, or of other protocols, cannot push out an
 * X client that has been idle for hours. */
#include "capture/net/flows.h"

#include "capture/net/flow.h"

#define SWEEP_NS (SECOND / 10)

enum {
	REORDERING_SEGMENTS = 16,
};

typedef enum {
	STAGE_OPENING, /* no payload yet */
	STAGE_OPEN,
	STAGE_ENDING,  /* the last ACKs, and data that crossed a reset, are still recorded */
	STAGE_ENDED,   /* remembered, so that a late retransmission is not taken as new */
	STAGE_FOREIGN, /* not X */
} FlowStage;

static const struct {
	unsigned count;
	int64_t idle_ns;
} limits[] = {
	[STAGE_OPENING] = { 16384, 300 * SECOND },  [STAGE_OPEN] = { 16384, 7 * 86400 * SECOND },
	[STAGE_ENDING] = { 1024, SECOND / 2 },      [STAGE_ENDED] = { 8192, 120 * SECOND },
	[STAGE_FOREIGN] = { 16384, 3600 * SECOND },
};

typedef struct {
	Endpoints ends; /* from client to server; the key */
	FlowStage stage;
	int64_t active_ns;
	GList stage_link;
	GList waiting_link; /* has data while it is in the list */
	SniffedFlow flow;
} FlowEntry;

struct Flows {
	Recorder *recorder;
	GHashTable *entries;
	FlowEntry *latest;
	GQueue stages[G_N_ELEMENTS(limits)]; /* the longest idle first */
	GQueue waiting;                      /* the flows that may have segments waiting */
	size_t held;
	uint64_t n_segments;
	int64_t lagging_ns; /* the time a few segments ago */
	int64_t sweep_ns;
};

static guint
hash_end(const RecorderEnd *end)
{
	uint64_t halves[2], hash;

	memcpy(halves, end->address, sizeof(halves));
	hash = (halves[0] * 0x9e3779b97f4a7c15 ^ halves[1]) * 0xff51afd7ed558ccd;
	return ((hash ^ hash >> 32) + end->port) * 0xc4ceb9fe1a85ec53 >> 32;
}

/* Keys match in either direction. */
static guint
hash_ends(const void *key)
{
	const Endpoints *ends = key;

	return hash_end(&ends->source) ^ hash_end(&ends->destination);
}

static bool
same_end(const RecorderEnd *a, const RecorderEnd *b)
{
	return a->port == b->port && memcmp(a->address, b->address, sizeof(a->address)) == 0;
}

static inline gboolean
same_ends(const void *first, const void *second)
{
	const Endpoints *a = first, *b = second;

	return (same_end(&a->source, &b->source) && same_end(&a->destination, &b->destination)) ||
	       (same_end(&a->source, &b->destination) && same_end(&a->destination, &b->source));
}

Flows *
flows_new(Recorder *recorder)
{
	Flows *flows = g_new0(Flows, 1);

	flows->recorder = recorder;
	flows->entries = g_hash_table_new_full(hash_ends, same_ends, g_free, NULL);
	return flows;
}

static void
stop_waiting(Flows *flows, FlowEntry *entry)
{
	if (g_steal_pointer(&entry->waiting_link.data))
		g_queue_unlink(&flows->waiting, &entry->waiting_link);
}

static void
close_entry(Flows *flows, FlowEntry *entry)
{
	stop_waiting(flows, entry);
	flow_close(&entry->flow);
}

static void
remove_entry(Flows *flows, FlowEntry *entry)
{
	close_entry(flows, entry);
	g_queue_unlink(&flows->stages[entry->stage], &entry->stage_link);
	if (flows->latest == entry)
		flows->latest = NULL;
	g_hash_table_remove(flows->entries, entry);
}

void
flows_free(Flows *flows)
{
	if (!flows)
		return;
	for (size_t stage = G_N_ELEMENTS(limits); stage-- > 0;) {
		while (flows->stages[stage].head)
			remove_entry(flows, flows->stages[stage].head->data);
	}
	g_hash_table_unref(flows->entries);
	g_free(flows);
}

static void
move_to_end_of(Flows *flows, FlowEntry *entry, FlowStage stage)
{
	if (flows->stages[stage].tail == &entry->stage_link)
		return;
	g_queue_unlink(&flows->stages[entry->stage], &entry->stage_link);
	g_queue_push_tail_link(&flows->stages[stage], &entry->stage_link);
	entry->stage = stage;
}

static void
expire(Flows *flows, FlowEntry *entry)
{
	if (entry->stage == STAGE_OPEN && recorder_is_x(entry->flow.connection))
		trace_writer_caveat(recorder_writer(flows->recorder), TRACE_CAVEAT_EXPIRED, 1);
	if (entry->stage == STAGE_ENDING) {
		close_entry(flows, entry);
		move_to_end_of(flows, entry, STAGE_ENDED);
	} else {
		remove_entry(flows, entry);
	}
}

static void
enforce_limits(Flows *flows, int64_t time_ns)
{
	for (size_t stage = 0; stage < G_N_ELEMENTS(limits); stage++) {
		GQueue *queue = &flows->stages[stage];

		while (queue->head) {
			FlowEntry *idlest = queue->head->data;

			if (queue->length <= limits[stage].count &&
			    time_ns - idlest->active_ns < limits[stage].idle_ns)
				break;
			expire(flows, idlest);
		}
	}
}

void
flows_advance(Flows *flows, int64_t time_ns)
{
	for (GList *link = flows->waiting.head, *next; link; link = next) {
		FlowEntry *entry = link->data;

		next = link->next;
		flow_advance(&entry->flow, time_ns);
		if (!entry->flow.waiting.length)
			stop_waiting(flows, entry);
	}
	enforce_limits(flows, time_ns);
	flows->sweep_ns = time_ns + SWEEP_NS;
}

static FlowEntry *
add_entry(Flows *flows, const Segment *first)
{
	FlowEntry *entry = g_new0(FlowEntry, 1);

	entry->ends = first->ends;
	if (flow_guess_direction(first) == TRACE_TO_CLIENT)
		entry->ends = (Endpoints){ first->ends.destination, first->ends.source };
	entry->stage_link.data = entry;
	flow_open(&entry->flow, flows->recorder, first, &flows->held);
	g_queue_push_tail_link(&flows->stages[STAGE_OPENING], &entry->stage_link);
	g_hash_table_add(flows->entries, entry);
	return entry;
}

static TraceDirection
direction_in(const FlowEntry *entry, const Segment *segment)
{
	return same_end(&entry->ends.source, &segment->ends.source) ? TRACE_TO_SERVER
	                                                            : TRACE_TO_CLIENT;
}

static bool
is_superseded(const FlowEntry *entry, const Segment *segment)
{
	/* The numbers of a foreign connection are not followed. */
	if (entry->stage == STAGE_FOREIGN)
		return segment->flags & SEGMENT_SYN;
	return flow_is_superseded(&entry->flow, direction_in(entry, segment), segment);
}

static FlowEntry *
find_entry(Flows *flows, const Segment *segment)
{
	FlowEntry *entry = flows->latest;

	if (!entry || !same_ends(&entry->ends, &segment->ends))
		entry = g_hash_table_lookup(flows->entries, &segment->ends);
	if (entry && !is_superseded(entry, segment))
		return entry;
	if (entry)
		remove_entry(flows, entry);
	if ((segment->flags & SEGMENT_RST) || !(segment->length || (segment->flags & SEGMENT_SYN)))
		return NULL;
	return add_entry(flows, segment);
}

/* Returns the connection's next stage. */
static FlowStage
feed(Flows *flows, FlowEntry *entry, const Segment *segment)
{
	SniffedFlow *flow = &entry->flow;

	flow_add(flow, direction_in(entry, segment), segment);
	if (recorder_is_foreign(flow->connection)) {
		close_entry(flows, entry);
		return STAGE_FOREIGN;
	}
	if (flow->waiting.length && !entry->waiting_link.data) {
		entry->waiting_link.data = entry;
		g_queue_push_tail_link(&flows->waiting, &entry->waiting_link);
	}
	if (flow_has_ended(flow))
		return STAGE_ENDING;
	return segment->length ? STAGE_OPEN : entry->stage;
}

/* Timeouts run a few segments behind, as reordering may carry a segment across a long silence. */
static void
run_timeouts(Flows *flows, int64_t time_ns)
{
	if (flows->n_segments++ % REORDERING_SEGMENTS)
		return;
	if (flows->lagging_ns >= flows->sweep_ns)
		flows_advance(flows, flows->lagging_ns);
	flows->lagging_ns = time_ns;
}

void
flows_add(Flows *flows, const Segment *segment)
{
	FlowEntry *entry;

	run_timeouts(flows, segment->time_ns);
	entry = flows->latest = find_entry(flows, segment);
	if (!entry)
		return;

	entry->active_ns = segment->time_ns;
	move_to_end_of(flows, entry,
	               entry->flow.connection ? feed(flows, entry, segment) : entry->stage);
	if (flows->stages[entry->stage].length > limits[entry->stage].count)
		enforce_limits(flows, flows->lagging_ns);
}
