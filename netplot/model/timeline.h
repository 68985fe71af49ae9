/* A whole trace in memory, in tables sorted by time. Tables hold the trace's nanoseconds; ranges
 * and axes hold seconds from the first packet. The times are those recorded, or else those that the
 * simulator gives for another link. */
#pragma once

#include "analyse/analysis.h"
#include "netplot/draw/axis.h"
#include "netplot/model/states.h"
#include "netplot/model/window_names.h"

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
	MARK_KIND, /* a TraceMarkKind */
	MARK_TEXT, /* an index into Timeline.texts */
	MARK_COLUMNS,
};

/* One moment, as recorded and as predicted. Neither ever falls. */
enum {
	CLOCK_RECORDED,
	CLOCK_PREDICTED,
	CLOCK_COLUMNS,
};

/* An action on the timeline's axis. */
typedef struct {
	const char *input, *mark; /* `mark` may be NULL */
	double begin_s;
	double first_paint_s, done_s; /* from `begin_s`; NAN if it drew nothing */
	Measure round_trips;
} PlotAction;

typedef struct {
	PackedTable packets, acks, messages;
} StreamTables;

typedef struct {
	uint32_t id;       /* its place in Timeline.connections, from 1 */
	uint32_t shown_id; /* as in reports */
	char *label;       /* "#2 xterm" */
	const ReportConnection *report;
	int64_t begin_ns, end_ns;
	StreamTables streams[TRACE_DIRECTIONS];
	StateLog states;
	RoundTrips round_trips;
	WindowNames windows;
} PlotConnection;

typedef struct {
	Report *report;
	bool predicted; /* for Report.cost_link */
	PackedTable clock;
	double milestones_s[MILESTONES];
	GArray *actions;        /* PlotAction, one for each of the report's */
	PackedTable frames;     /* when each began */
	GPtrArray *connections; /* PlotConnection */
	GPtrArray *texts;       /* names of atoms, colours and the like; the first is NULL */
	PackedTable marks;
	PackedTable pauses, typing; /* spans: while recording was paused, and runs of typing */
	Range extent;
	bool has_acks;

	/* Of all connections together. With only one, these point into it. */
	const StateLog *states;
	RoundTrips *round_trips;
	struct {
		StateLog states;
		PackedTable waits;
		RoundTrips round_trips;
	} merged;
} Timeline;

/* One message. With no connection, none. */
typedef struct {
	const PlotConnection *connection;
	TraceDirection direction;
	size_t row;
} MessageRef;

/* `link` is the one to predict for, or NULL. `progress` may be NULL. If it stops the reading, the
 * timeline holds what was read. A trace beyond the limits is refused. */
Timeline *timeline_load(Input *input, const Link *link, InputProgress progress, void *data,
                        GError **error);
void timeline_free(Timeline *timeline);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Timeline, timeline_free)

static inline double
timeline_seconds(const Timeline *timeline, int64_t time_ns)
{
	return (double)(time_ns - timeline->report->origin_ns) / 1e9;
}

int64_t timeline_ns(const Timeline *timeline, double seconds);

/* Where a recorded moment lies on the timeline, and the reverse. */
int64_t timeline_from_recorded_ns(const Timeline *timeline, int64_t recorded_ns);
Range timeline_from_recorded(const Timeline *timeline, Range recorded);
Range timeline_to_recorded(const Timeline *timeline, Range range);

/* Analyses a range of the timeline again, as xcapanalyse --from --to does, on the timeline's link.
 * The range need not be set, and `connection`, `costed_like` and `progress` may be NULL. */
Report *timeline_analyse(const Timeline *timeline, Input *input, Range range,
                         const PlotConnection *connection, const Report *costed_like,
                         InputProgress progress, void *data, GError **error);

/* From the press to its last drawing. */
static inline Range
plot_action_range(const PlotAction *action)
{
	return (Range){ action->begin_s, action->begin_s + fmax(action->done_s, 0) };
}

/* The text of a WAIT_NAME. */
const char *timeline_wait_name(const Timeline *timeline, uint32_t name);

/* Fills `busiest` with the connections that were held up longest in the range, longest first, or
 * if none was, with those that sent most packets. Returns how many it filled. `*n_open` gets the
 * number open at some time in the range. */
size_t timeline_rank(const Timeline *timeline, Range range, PlotConnection **busiest, size_t limit,
                     size_t *n_open);

/* The connection with this id, or the busiest of the program with this name, or NULL. */
PlotConnection *timeline_find_connection(const Timeline *timeline, const char *name);

/* The same connection, or NULL, in another timeline of the trace. */
PlotConnection *timeline_counterpart(const Timeline *timeline, const PlotConnection *connection);
/* The same for a message, which a prediction may leave out. */
MessageRef timeline_same_message(const Timeline *timeline, MessageRef ref);

static inline int64_t
message_ref_get(MessageRef ref, size_t column)
{
	return table_get(&ref.connection->streams[ref.direction].messages, column, ref.row);
}

static inline bool
message_ref_equal(MessageRef a, MessageRef b)
{
	return a.connection == b.connection && a.direction == b.direction && a.row == b.row;
}

TraceMessage timeline_message(const Timeline *timeline, MessageRef ref);
/* The text that a message bears, or else the name of its first atom, or NULL. */
const char *timeline_subject(const Timeline *timeline, MessageRef ref);

/* The request that a row of waits waited on, if the trace holds it. */
MessageRef timeline_wait_request(const Timeline *timeline, const PackedTable *waits, size_t row);
/* The call stack of the wait that a request, or the request of an answer, caused; or 0. */
uint32_t message_ref_stack(MessageRef ref);
/* The request that a reply or error answers, or a request's first answer. */
MessageRef message_ref_partner(MessageRef ref);
/* Finds the wait that a request, or the request of an answer, caused. */
bool message_ref_wait(MessageRef ref, BlockCause cause, size_t *row);
