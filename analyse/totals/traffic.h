/* Counts messages, bytes and round trips by name. */
#pragma once

#include "analyse/base/histogram.h"
#include "analyse/graph/graph.h"

typedef struct {
	const TraceName *name;
	uint64_t count, bytes, replies, reply_bytes, round_trips, of_sharing;
	int64_t waited_ns;
	Histogram *latency; /* or NULL */
} NameTraffic;

/* All zero is none. The caller passes only what lies within the range. */
typedef struct {
	NameTraffic *by_name; /* by TraceName.id */
	unsigned n_names;
	uint64_t round_trips, event_waits;
	uint64_t depth, in_series;
} Traffic;

void traffic_clear(Traffic *traffic);

NameTraffic *traffic_add_name(Traffic *traffic, const TraceName *name);

static inline NameTraffic *
traffic_of(Traffic *traffic, const TraceName *name)
{
	if (G_LIKELY(name->id < traffic->n_names && traffic->by_name[name->id].name))
		return &traffic->by_name[name->id];
	return traffic_add_name(traffic, name);
}

static inline void
traffic_message(Traffic *traffic, const TraceMessage *message)
{
	NameTraffic *row = traffic_of(traffic, message->name);

	if (message->kind == TRACE_REPLY) {
		row->replies++;
		row->reply_bytes += message->length;
	} else {
		row->count++;
		row->bytes += message->length;
	}
	if (G_UNLIKELY(message->kind == TRACE_ERROR) && message->request)
		row->of_sharing += g_str_has_prefix(message->request->text, "MIT-SHM:") ||
		                   g_str_has_prefix(message->request->text, "DRI");
}

void traffic_answer(Traffic *traffic, const TraceName *query, int64_t latency_ns);
/* Takes every wait: `counted` if it ends within the range, where it lasts `length_ns`. */
void traffic_wait(Traffic *traffic, const GraphWait *wait, bool counted, int64_t length_ns);

/* The report's certainties must have been set. */
void traffic_report(const Traffic *traffic, Report *report);
