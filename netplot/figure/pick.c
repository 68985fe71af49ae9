/* Finds what lies under the pointer in the picture of a trace. */
#include <math.h>

#include "netplot/figure/figure.h"
#include "netplot/model/describe.h"

enum {
	REACH = 14, /* pixels */
	MAX_CANDIDATES = 64,
};

typedef struct {
	const Timeline *timeline;
	const Layout *layout;
	double x, y;
	int64_t time_ns, before_ns, after_ns; /* under the pointer, and within its reach */
} HitTest;

static double
x_of(const Timeline *timeline, const Layout *layout, int64_t time_ns)
{
	return axis_pixel(&layout->x, timeline_seconds(timeline, time_ns));
}

bool
figure_locate(const Timeline *timeline, const Layout *layout, MessageRef ref, double *x, double *y)
{
	Panel panel = PANEL_REQUESTS + ref.direction;

	if (!ref.connection || ref.connection != layout->connection || !layout_has(layout, panel))
		return false;
	*x = x_of(timeline, layout, message_ref_get(ref, MESSAGE_TIME));
	*y = axis_pixel(&layout->y[panel], message_ref_get(ref, MESSAGE_END));
	return box_contains(layout_box(layout, panel), *x, *y);
}

/* The row within reach whose upright line is nearest, or the table's length. */
static size_t
nearest_row(const HitTest *pointer, const Axis *y, const PackedTable *table, size_t time_column,
            size_t end_column, size_t length_column)
{
	Rows rows = table_between(table, time_column, pointer->before_ns, pointer->after_ns);
	double offset = axis_value(y, pointer->y), least = REACH;
	size_t best = table->length, level;

	level = table_search(table, end_column, (int64_t)CLAMP(offset, 0, 0x1p62), rows.first);
	level = MIN(level, rows.end);
	rows.first = MAX(rows.first, level - MIN(level, MAX_CANDIDATES / 2));
	for (size_t row = rows.first; row < MIN(rows.end, rows.first + MAX_CANDIDATES); row++) {
		double end = table_get(table, end_column, row);
		double start = end - table_get(table, length_column, row);
		double x = x_of(pointer->timeline, pointer->layout,
		                table_get(table, time_column, row));
		double distance = hypot(x - pointer->x,
		                        axis_pixel(y, CLAMP(offset, start, end)) - pointer->y);

		if (distance < least) {
			least = distance;
			best = row;
		}
	}
	return best;
}

static char *
describe_incident(const HitTest *pointer, const StateLog *states)
{
	static const char *const names[] = {
		[INCIDENT_GAP] = "Capture gap",
		[INCIDENT_RETRANSMISSION] = "Retransmission",
	};
	int64_t near_ns = (pointer->after_ns - pointer->time_ns) / 3;

	for (Incident kind = 0; kind < INCIDENT_ERROR; kind++) {
		for (int direction = 0; direction < TRACE_DIRECTIONS; direction++) {
			const PackedTable *table = &states->incidents[kind][direction];
			Rows rows = table_between(table, INCIDENT_TIME, pointer->time_ns - near_ns,
			                          pointer->time_ns + near_ns);

			if (rows.first == rows.end)
				continue;

			int64_t time_ns = table_get(table, INCIDENT_TIME, rows.first);
			int64_t length = table_get(table, INCIDENT_LENGTH, rows.first);

			return g_strdup_printf("%s at %.6f s\n%s bytes to the %s", names[kind],
			                       timeline_seconds(pointer->timeline, time_ns),
			                       quantity_count(length).text,
			                       direction ? "client" : "server");
		}
	}
	return NULL;
}

static char *
describe_wait(const HitTest *pointer, const PackedTable *waits, size_t row, MessageRef *ref)
{
	*ref = timeline_wait_request(pointer->timeline, waits, row);
	if (ref->connection)
		return describe_message(pointer->timeline, *ref);
	return g_strdup_printf(
		"%s\nWaited %s",
		timeline_wait_name(pointer->timeline, table_get(waits, WAIT_NAME, row)),
		quantity_time(span_length(waits, row) / 1e9).text);
}

/* The span under the pointer, or else one within reach, or else the table's length. */
static size_t
span_near(const HitTest *pointer, const PackedTable *spans)
{
	size_t row = table_search(spans, SPAN_END, pointer->time_ns, 0);

	if (row < spans->length && table_get(spans, SPAN_BEGIN, row) <= pointer->after_ns)
		return row;
	if (row > 0 && table_get(spans, SPAN_END, row - 1) >= pointer->before_ns)
		return row - 1;
	return spans->length;
}

static char *
describe_state(const HitTest *pointer, const PlotConnection *connection, MessageRef *ref)
{
	for (BlockCause cause = 0; cause < BLOCK_CAUSES; cause++) {
		const PackedTable *spans = &connection->states.blocked[cause];
		size_t row = spans_find(spans, pointer->time_ns);

		if (row == spans->length)
			continue;
		if (cause >= BLOCKED_ROUND_TRIP)
			return describe_wait(pointer, spans, row, ref);
		return g_strdup_printf("%s\n%s of %s held up for %s",
		                       connection->report->relayed  ? "Block send"
		                       : cause >= BLOCKED_CONGESTED ? "Congested"
		                                                    : "Window closed",
		                       cause % 2 == TRACE_TO_SERVER ? "Requests" : "Replies",
		                       connection->label,
		                       quantity_time(span_length(spans, row) / 1e9).text);
	}
	return NULL;
}

static char *
describe_strip(const HitTest *pointer, MessageRef *ref)
{
	for (size_t i = 0; i < pointer->layout->n_strips; i++) {
		const Strip *strip = &pointer->layout->strips[i];

		if (pointer->y < strip->top || pointer->y > strip->bottom)
			continue;
		if (!strip->connection)
			return describe_incident(pointer, pointer->timeline->states);
		return describe_incident(pointer, &strip->connection->states)
		               ?: describe_state(pointer, strip->connection, ref);
	}
	return NULL;
}

static char *
describe_sequence(const HitTest *pointer, TraceDirection direction, MessageRef *ref)
{
	const PlotConnection *connection = pointer->layout->connection;
	const StreamTables *stream = &connection->streams[direction];
	const Axis *y = &pointer->layout->y[PANEL_REQUESTS + direction];
	size_t row = nearest_row(pointer, y, &stream->messages, MESSAGE_TIME, MESSAGE_END,
	                         MESSAGE_LENGTH);
	char *incident;

	if (row < stream->messages.length) {
		*ref = (MessageRef){ connection, direction, row };
		return describe_message(pointer->timeline, *ref);
	}
	incident = describe_incident(pointer, &connection->states);
	row = nearest_row(pointer, y, &stream->packets, PACKET_TIME, PACKET_HIGH, PACKET_LENGTH);
	if (incident || row == stream->packets.length)
		return incident;

	/* A packet that ends no message is part of the next one. */
	*ref = (MessageRef){ connection, direction,
		             table_search(&stream->messages, MESSAGE_END,
		                          table_get(&stream->packets, PACKET_HIGH, row), 0) };
	if (ref->row == stream->messages.length)
		*ref = (MessageRef){ 0 };

	g_autofree char *whole = ref->connection ? describe_message(pointer->timeline, *ref) : NULL;

	return g_strdup_printf(
		"Packet of %s bytes at %.6f s%s%s",
		quantity_count(table_get(&stream->packets, PACKET_LENGTH, row)).text,
		timeline_seconds(pointer->timeline, table_get(&stream->packets, PACKET_TIME, row)),
		whole ? "\nBefore the end of " : "", whole ?: "");
}

const PlotAction *
figure_action_at(const Timeline *timeline, const Layout *layout, double x, double y)
{
	const PlotAction *nearest = NULL;
	double least = REACH / 2.0;

	if (layout->actions.top == layout->actions.bottom || !box_contains(layout->actions, x, y))
		return NULL;
	for (unsigned i = 0; i < timeline->actions->len; i++) {
		const PlotAction *action = &g_array_index(timeline->actions, PlotAction, i);
		Range range = plot_action_range(action);
		double distance = fabs(CLAMP(x, axis_pixel(&layout->x, range.low),
		                             axis_pixel(&layout->x, range.high)) -
		                       x);

		/* Of two that overlap, the later is drawn on top. */
		if (distance <= least) {
			least = distance;
			nearest = action;
		}
	}
	return nearest;
}

char *
figure_describe(const Timeline *timeline, const Layout *layout, double x, double y, MessageRef *ref)
{
	HitTest pointer = {
		timeline,
		layout,
		x,
		y,
		.time_ns = timeline_ns(timeline, axis_value(&layout->x, x)),
		.before_ns = timeline_ns(timeline, axis_value(&layout->x, x - REACH)),
		.after_ns = timeline_ns(timeline, axis_value(&layout->x, x + REACH)),
	};
	const PackedTable *waits = layout->round_trips->waits;
	Panel panel = layout_panel_at(layout, y);
	const PlotAction *action = figure_action_at(timeline, layout, x, y);
	size_t row;

	*ref = (MessageRef){ 0 };
	if (action)
		return describe_action(action);
	if (panel == PANELS || x < layout->x.from || x > layout->x.to)
		return NULL;
	if (panel == PANEL_STATES)
		return describe_strip(&pointer, ref);
	if (panel != PANEL_ROUND_TRIPS)
		return describe_sequence(&pointer, panel - PANEL_REQUESTS, ref);
	row = span_near(&pointer, waits);
	return row < waits->length ? describe_wait(&pointer, waits, row, ref) : NULL;
}
