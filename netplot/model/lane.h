/* What held up one connection, or any of them, and what went wrong on it. */
#pragma once

#include "netplot/model/table.h"
#include "protocol/trace/record.h"

/* The first four come in pairs, to which a TraceDirection is added. */
typedef enum {
	HOLD_WINDOW_CLOSED = 0,
	HOLD_CONGESTED = 2,
	HOLD_ROUND_TRIP = 4,
	HOLD_EVENT_WAIT,
	HOLDS,
} Hold;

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
	Table holds[HOLDS]; /* spans in order, which never overlap */
	Table incidents[INCIDENTS][TRACE_DIRECTIONS];
} Lane;

void lane_seal(Lane *lane);
void lane_clear(Lane *lane);

/* Fills `all` with every incident of the lanes, and the spans during which any was held. */
void lane_unite(Lane *all, const Lane *const *lanes, size_t n_lanes);

/* The time that the spans cover before `time_ns`; `row` is the first that does not end before it.
 */
static inline int64_t
spans_covered_at(const Table *spans, int64_t time_ns, size_t row)
{
	if (row == spans->length)
		return table_last(spans, SPAN_TOTAL);
	return table_get(spans, SPAN_TOTAL, row) - table_get(spans, SPAN_END, row) +
	       MAX(time_ns, table_get(spans, SPAN_BEGIN, row));
}

/* The time that they cover between two moments. */
int64_t spans_covered(const Table *spans, int64_t begin_ns, int64_t end_ns);

/* Round trips in the order of their ends, indexed so that any run can be counted by request. */
typedef struct {
	const Table *waits;
	GArray *by_name; /* a Table for each WAIT_NAME; made when first needed */
} RoundTrips;

typedef struct {
	uint32_t name; /* a WAIT_NAME */
	size_t count;
	int64_t wait_ns;
} Tally;

/* For sorting, the longest wait first. */
int tally_compare(const void *a, const void *b);

void round_trips_index(RoundTrips *trips);
void round_trips_clear(RoundTrips *trips);
Tally round_trips_tally(RoundTrips *trips, uint32_t name, Rows rows);
/* A Tally for each request that occurs, the longest wait first. */
GArray *round_trips_tally_all(RoundTrips *trips, Rows rows);
