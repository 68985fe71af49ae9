/* When one connection, or any of them, was blocked; its errors, retransmissions and gaps. */
#pragma once

#include "netplot/model/table.h"
#include "protocol/trace/record.h"

/* The first four come in pairs, to which a TraceDirection is added. */
typedef enum {
	BLOCKED_WINDOW_CLOSED = 0,
	BLOCKED_CONGESTED = 2,
	BLOCKED_ROUND_TRIP = 4,
	BLOCKED_EVENT_WAIT,
	BLOCK_CAUSES,
} BlockCause;

enum {
	SPAN_BEGIN,
	SPAN_END,
	SPAN_TOTAL, /* the length of this span and all before it */
	SPAN_COLUMNS,
	/* A connection's waits have these too. */
	WAIT_NAME = SPAN_COLUMNS, /* the request's TraceName.id plus 1; 0 for the setup */
	WAIT_X_SEQ,
	WAIT_STACK,
	WAIT_CONNECTION, /* an index into Timeline.connections */
	WAIT_COLUMNS,
};

typedef enum {
	INCIDENT_GAP,
	INCIDENT_RETRANSMISSION,
	INCIDENT_ERROR,
	INCIDENTS,
} Incident;

enum {
	INCIDENT_TIME,
	INCIDENT_END, /* a stream offset */
	INCIDENT_LENGTH,
	INCIDENT_COLUMNS,
};

typedef struct {
	PackedTable blocked[BLOCK_CAUSES]; /* spans in order, which never overlap */
	PackedTable incidents[INCIDENTS][TRACE_DIRECTIONS];
} StateLog;

void state_log_seal(StateLog *states);
void state_log_clear(StateLog *states);

/* Fills `all` with every incident of the logs, and the spans during which any was blocked. */
void state_log_unite(StateLog *all, const StateLog *const *logs, size_t n_logs);

/* Appends a span that begins no earlier than the one before; any that overlap or touch are joined.
 */
typedef struct {
	PackedTable *spans;
	bool open;
	int64_t span[SPAN_COLUMNS];
} SpanJoiner;

void span_joiner_add(SpanJoiner *joiner, int64_t begin_ns, int64_t end_ns);
/* Seals the table. */
void span_joiner_finish(SpanJoiner *joiner);

static inline int64_t
span_length(const PackedTable *spans, size_t row)
{
	return table_get(spans, SPAN_END, row) - table_get(spans, SPAN_BEGIN, row);
}

/* The row of the span that holds this moment, or else the table's length. */
size_t spans_find(const PackedTable *spans, int64_t time_ns);

/* The time that the spans cover before `time_ns`; `row` is the first that does not end before it.
 */
static inline int64_t
spans_covered_at(const PackedTable *spans, int64_t time_ns, size_t row)
{
	if (row == spans->length)
		return table_last(spans, SPAN_TOTAL);
	return table_get(spans, SPAN_TOTAL, row) - table_get(spans, SPAN_END, row) +
	       MAX(time_ns, table_get(spans, SPAN_BEGIN, row));
}

/* The time that the spans cover between two moments. */
int64_t spans_covered(const PackedTable *spans, int64_t begin_ns, int64_t end_ns);

/* Round trips in the order of their ends, indexed so that any run can be counted by request. */
typedef struct {
	const PackedTable *waits;
	GArray *by_name; /* a PackedTable for each WAIT_NAME; made when first needed */
} RoundTrips;

typedef struct {
	uint32_t name; /* a WAIT_NAME */
	size_t count;
	int64_t wait_ns;
} WaitTotal;

/* For sorting, the longest wait first. */
int tally_compare(const void *a, const void *b);

void round_trips_index(RoundTrips *trips);
void round_trips_clear(RoundTrips *trips);
WaitTotal round_trips_tally(RoundTrips *trips, uint32_t name, Rows rows);
/* A WaitTotal for each request that occurs, the longest wait first. */
GArray *round_trips_tally_all(RoundTrips *trips, Rows rows);
