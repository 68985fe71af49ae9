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
} Pointer;

static double
x_of(const Timeline *timeline, const Layout *layout, int64_t time_ns)
{
	return axis_pixel(&layout->x, timeline_seconds(timeline, time_ns));
}

bool
figure_locate(const Timeline *timeline, const Layout *layout, Spot spot, double *x, double *y)
{
	Panel panel = PANEL_REQUESTS + spot.direction;

	if (!spot.connection || spot.connection != layout->connection || !layout_has(layout, panel))
		return false;
	*x = x_of(timeline, layout, spot_get(spot, MESSAGE_TIME));
	*y = axis_pixel(&layout->y[panel], spot_get(spot, MESSAGE_END));
	return box_contains(layout_box(layout, panel), *x, *y);
}

/* The row within reach whose upright line is nearest, or the table's length. */
static size_t
nearest_row(const Pointer *pointer, const Axis *y, const Table *table, size_t time_column,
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
describe_incident(const Pointer *pointer, const Lane *lane)
{
	static const char *const names[] = {
		[INCIDENT_GAP] = "Capture gap",
		[INCIDENT_RETRANSMISSION] = "Retransmission",
	};
	int64_t near_ns = (pointer->after_ns - pointer->time_ns) / 3;

	for (Incident kind = 0; kind < INCIDENT_ERROR; kind++) {
		for (int direction = 0; direction < TRACE_DIRECTIONS; direction++) {
			const Table *table = &lane->incidents[kind][direction];
			Rows rows = table_between(table, INCIDENT_TIME, pointer->time_ns - near_ns,
			                          pointer->time_ns + near_ns);

			if (rows.first < rows.end)
				return g_strdup_printf(
					"%s at %.6f s\n%s bytes %s", names[kind],
					timeline_seconds(
						pointer->timeline,
						table_get(table, INCIDENT_TIME, rows.first)),
					quantity_count(
						table_get(table, INCIDENT_LENGTH, rows.first))
						.text,
					direction == TRACE_TO_SERVER ? "to the server"
								     : "to the client");
		}
	}
	return NULL;
}

static char *
describe_wait(const Pointer *pointer, const Table *waits, size_t row, Spot *spot)
{
	*spot = timeline_wait_request(pointer->timeline, waits, row);
	if (spot->connection)
		return describe_message(pointer->timeline, *spot);
	return g_strdup_printf(
		"%s\nWaited %s",
		timeline_wait_name(pointer->timeline, table_get(waits, WAIT_NAME, row)),
		quantity_time(
			(table_get(waits, SPAN_END, row) - table_get(waits, SPAN_BEGIN, row)) / 1e9)
			.text);
}

/* The span under the pointer, or else one within reach, or else the table's length. */
static size_t
span_near(const Pointer *pointer, const Table *spans)
{
	size_t row = table_search(spans, SPAN_END, pointer->time_ns, 0);

	if (row < spans->length && table_get(spans, SPAN_BEGIN, row) <= pointer->after_ns)
		return row;
	if (row > 0 && table_get(spans, SPAN_END, row - 1) >= pointer->before_ns)
		return row - 1;
	return spans->length;
}

static char *
describe_hold(const Pointer *pointer, const Connection *connection, Spot *spot)
{
	for (Hold hold = 0; hold < HOLDS; hold++) {
		const Table *spans = &connection->lane.holds[hold];
		size_t row = table_search(spans, SPAN_END, pointer->time_ns, 0);

		if (row == spans->length || table_get(spans, SPAN_BEGIN, row) > pointer->time_ns)
			continue;
		if (hold >= HOLD_ROUND_TRIP)
			return describe_wait(pointer, spans, row, spot);
		return g_strdup_printf("%s\n%s of %s held up for %s",
		                       connection->report->relayed ? "Block send"
		                       : hold >= HOLD_CONGESTED    ? "Congested"
		                                                   : "Window closed",
		                       hold % 2 == TRACE_TO_SERVER ? "Requests" : "Replies",
		                       connection->label,
		                       quantity_time((table_get(spans, SPAN_END, row) -
		                                      table_get(spans, SPAN_BEGIN, row)) /
		                                     1e9)
		                               .text);
	}
	return NULL;
}

static char *
describe_strip(const Pointer *pointer, Spot *spot)
{
	for (size_t i = 0; i < pointer->layout->n_strips; i++) {
		const Strip *strip = &pointer->layout->strips[i];

		if (pointer->y < strip->top || pointer->y > strip->bottom)
			continue;
		if (!strip->connection)
			return describe_incident(pointer, pointer->timeline->lane);
		return describe_incident(pointer, &strip->connection->lane)
		               ?: describe_hold(pointer, strip->connection, spot);
	}
	return NULL;
}

static char *
describe_sequence(const Pointer *pointer, TraceDirection direction, Spot *spot)
{
	const Connection *connection = pointer->layout->connection;
	const Stream *stream = &connection->streams[direction];
	const Axis *y = &pointer->layout->y[PANEL_REQUESTS + direction];
	size_t row = nearest_row(pointer, y, &stream->messages, MESSAGE_TIME, MESSAGE_END,
	                         MESSAGE_LENGTH);
	char *incident;

	if (row < stream->messages.length) {
		*spot = (Spot){ connection, direction, row };
		return describe_message(pointer->timeline, *spot);
	}
	incident = describe_incident(pointer, &connection->lane);
	row = nearest_row(pointer, y, &stream->packets, PACKET_TIME, PACKET_HIGH, PACKET_LENGTH);
	if (incident || row == stream->packets.length)
		return incident;

	/* A packet that ends no message is part of the next one. */
	*spot = (Spot){ connection, direction,
		        table_search(&stream->messages, MESSAGE_END,
		                     table_get(&stream->packets, PACKET_HIGH, row), 0) };
	if (spot->row == stream->messages.length)
		*spot = (Spot){ 0 };

	g_autofree char *whole =
		spot->connection ? describe_message(pointer->timeline, *spot) : NULL;

	return g_strdup_printf(
		"Packet of %s bytes at %.6f s%s%s",
		quantity_count(table_get(&stream->packets, PACKET_LENGTH, row)).text,
		timeline_seconds(pointer->timeline, table_get(&stream->packets, PACKET_TIME, row)),
		whole ? "\nBefore the end of " : "", whole ?: "");
}

char *
figure_describe(const Timeline *timeline, const Layout *layout, double x, double y, Spot *spot)
{
	Pointer pointer = {
		timeline,
		layout,
		x,
		y,
		.time_ns = timeline_ns(timeline, axis_value(&layout->x, x)),
		.before_ns = timeline_ns(timeline, axis_value(&layout->x, x - REACH)),
		.after_ns = timeline_ns(timeline, axis_value(&layout->x, x + REACH)),
	};
	const Table *waits = layout->round_trips->waits;
	Panel panel = layout_panel_at(layout, y);
	size_t row;

	*spot = (Spot){ 0 };
	if (panel == PANELS || x < layout->x.from || x > layout->x.to)
		return NULL;
	if (panel == PANEL_STATES)
		return describe_strip(&pointer, spot);
	if (panel != PANEL_ROUND_TRIPS)
		return describe_sequence(&pointer, panel - PANEL_REQUESTS, spot);
	row = span_near(&pointer, waits);
	return row < waits->length ? describe_wait(&pointer, waits, row, spot) : NULL;
}
