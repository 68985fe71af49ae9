/* Appends rows to the tables of a timeline.
 *
 * Searches need columns that never fall. A damaged trace may break that, so every such value goes
 * through rise(). */
#pragma once

#include "netplot/model/timeline.h"

typedef struct {
	Timeline *timeline;
	GHashTable *texts;         /* text -> its index */
	GArray *keys;              /* KeyEvent */
	PackedTable marks, frames; /* at their recorded times */
	int64_t other_bytes; /* what to add to table_bytes_allocated() for this timeline's memory */
} TimelineBuilder;

/* A connection being read, with the latest row of each of its tables. */
typedef struct {
	TimelineBuilder *all;
	PlotConnection *connection;
	int64_t spans[BLOCK_CAUSES][WAIT_COLUMNS];
	struct {
		int64_t packet[PACKET_COLUMNS], ack[ACK_COLUMNS], message[MESSAGE_COLUMNS];
	} streams[TRACE_DIRECTIONS];
} ConnectionBuilder;

static inline int64_t
rise(int64_t *cell, int64_t value)
{
	return *cell = MAX(*cell, value);
}

/* Keeps sums of offsets and lengths from overflowing, whatever a file claims. */
static inline int64_t
bounded(uint64_t value)
{
	return (int64_t)MIN(value, UINT64_C(1) << 60);
}

/* With an empty timeline, which the caller frees. */
TimelineBuilder builder_new(void);
void builder_clear(TimelineBuilder *all);

/* The text's index in Timeline.texts. */
unsigned builder_intern(TimelineBuilder *all, const char *text);

/* Once the connections are sealed and the timeline has its report: fills in the rest. */
void builder_finish(TimelineBuilder *all);

ConnectionBuilder builder_add_connection(TimelineBuilder *all, const TraceConnection *source);
void builder_seal_connection(ConnectionBuilder *builder);

void builder_add_packet(ConnectionBuilder *builder, const TracePacket *packet);
void builder_add_message(ConnectionBuilder *builder, const TraceMessage *message, int64_t time_ns);
void builder_add_incident(ConnectionBuilder *builder, Incident kind, TraceDirection direction,
                          int64_t end, uint64_t length);

/* With WAIT_COLUMNS, the caller has set the further columns in `spans`. */
void builder_add_span(ConnectionBuilder *builder, BlockCause cause, int64_t begin_ns,
                      int64_t end_ns, size_t n_columns);
