/* A whole trace in memory, in tables sorted by time. Tables hold the trace's nanoseconds; ranges
 * and axes hold seconds from the first packet. */
#pragma once

#include "analyse/analysis.h"
#include "netplot/draw/axis.h"
#include "netplot/model/lane.h"

/* Packets that bear data. */
enum {
	PACKET_TIME,
	PACKET_HIGH, /* the furthest offset sent so far */
	PACKET_LAG,  /* how far short of that this packet ends */
	PACKET_LENGTH,
	PACKET_COLUMNS,
};

/* What the receiver said of a stream, each time that it changed. */
enum {
	ACK_TIME,
	ACK_OFFSET,
	ACK_WINDOW, /* -1 if unknown */
	ACK_COLUMNS,
};

enum {
	MESSAGE_TIME,
	MESSAGE_END,
	MESSAGE_LENGTH,
	MESSAGE_X_SEQ,
	MESSAGE_NAME,
	MESSAGE_KIND,
	MESSAGE_FLAGS,
	MESSAGE_REQUEST, /* of an error: a TraceName.id plus 1, or 0 */
	MESSAGE_TEXT,    /* an index into Timeline.texts */
	MESSAGE_N_ARGS,
	MESSAGE_ARGS,
	MESSAGE_COLUMNS = MESSAGE_ARGS + TRACE_MAX_ARGS,
};

enum {
	MARK_TIME,
	MARK_KIND,   /* a TraceMark */
	MARK_PAUSED, /* whether traffic is left out from here on */
	MARK_COLUMNS,
};

typedef struct {
	Table packets, acks, messages;
} Stream;

typedef struct {
	uint32_t id; /* as in reports */
	char *label; /* "#2 xterm" */
	const ReportConnection *report;
	int64_t begin_ns, end_ns;
	Stream streams[TRACE_DIRECTIONS];
	Lane lane;
	RoundTrips round_trips;
} Connection;

typedef struct {
	Report *report;
	GPtrArray *connections; /* Connection */
	GPtrArray *texts;       /* names of atoms, colours and the like; the first is NULL */
	Table marks;
	Range extent;
	bool has_acks, has_pauses;

	/* Of all connections together. A lone connection lends its own. */
	const Lane *lane;
	RoundTrips *round_trips;
	struct {
		Lane lane;
		Table waits;
		RoundTrips round_trips;
	} merged;
} Timeline;

/* One message. With no connection, none. */
typedef struct {
	const Connection *connection;
	TraceDirection direction;
	size_t row;
} Spot;

/* `progress` may be NULL. If it stops the reading, the timeline holds what was read. */
Timeline *timeline_load(Input *input, InputProgress progress, void *data, GError **error);
void timeline_free(Timeline *timeline);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Timeline, timeline_free)

static inline double
timeline_seconds(const Timeline *timeline, int64_t time_ns)
{
	return (double)(time_ns - timeline->report->origin_ns) / 1e9;
}

int64_t timeline_ns(const Timeline *timeline, double seconds);

/* What to call a WAIT_NAME. */
const char *timeline_wait_name(const Timeline *timeline, uint32_t name);

/* Fills `busiest` with the connections that were held up longest in the range, longest first, or
 * if none was, with those that sent most packets. Returns how many it filled. `*n_open` gets the
 * number open at some time in the range. */
size_t timeline_rank(const Timeline *timeline, Range range, Connection **busiest, size_t limit,
                     size_t *n_open);

/* The connection with this id, or the busiest of the program with this name, or NULL. */
Connection *timeline_find_connection(const Timeline *timeline, const char *name);

static inline int64_t
spot_get(Spot spot, size_t column)
{
	return table_get(&spot.connection->streams[spot.direction].messages, column, spot.row);
}

TraceMessage timeline_message(const Timeline *timeline, Spot spot);
/* The text that a message bears, or else the name of its first atom, or NULL. */
const char *timeline_subject(const Timeline *timeline, Spot spot);

/* The request that a row of waits waited on, if the trace holds it. */
Spot timeline_wait_request(const Timeline *timeline, const Table *waits, size_t row);
/* The request that a reply or error answers, or a request's first answer. */
Spot spot_partner(Spot spot);
/* Finds the wait that a request, or the request of an answer, caused. */
bool spot_wait(Spot spot, Hold hold, size_t *row);
