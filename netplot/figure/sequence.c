/* Packard and Gettys's time/sequence plot of one direction: the bytes sent, in the colour of the
 * connection's state, between the staircases of acknowledgements and of the window. Where there is
 * room, each packet is a bar and each X message an arrow. */
#include <math.h>

#include "netplot/figure/frame.h"
#include "netplot/model/describe.h"

enum {
	MAX_ARROWS = 1000,
	MAX_JOINS = 120,
	PIXELS_PER_PACKET = 8, /* on average, for packets to be drawn singly */
	MARKER_SPACING = 5,
	MARKER_LIFT = 8,  /* between the kinds of incident */
	STAIR_OFFSET = 2, /* keeps the staircases from hiding under the data that they touch */
};

typedef struct {
	const FigureFrame *frame;
	PlotCanvas *canvas;
	TraceDirection direction;
	const StreamTables *stream;
	const Axis *y;
	Pen *pens; /* for each column */
} SequencePanel;

Range
sequence_fit(const StreamTables *stream, int64_t begin_ns, int64_t end_ns)
{
	Rows packets = table_between(&stream->packets, PACKET_TIME, begin_ns, end_ns);
	Rows acks = table_between(&stream->acks, ACK_TIME, begin_ns, end_ns);
	Range range = { table_before(&stream->packets, PACKET_HIGH, packets.first),
		        table_before(&stream->packets, PACKET_HIGH, packets.end) };
	double span = range_span(range);

	/* The staircases are worth showing only if they leave the data room. */
	if (acks.end) {
		double acked = table_before(&stream->acks, ACK_OFFSET, MAX(acks.first, 1));
		double limit = table_before(&stream->acks, ACK_OFFSET, acks.end) +
		               table_before(&stream->acks, ACK_WINDOW, acks.end);

		if (acked >= range.low - 2 * span)
			range.low = fmin(range.low, acked);
		if (limit <= range.high + span / 2)
			range.high = fmax(range.high, limit);
	}
	range = range_pad(range, 32, 0.06);
	range.high += 0.06 * range_span(range); /* for labels */
	return range;
}

static Pen
pen_for_column(const SequencePanel *sequence, int column, bool sparse)
{
	const FigureFrame *frame = sequence->frame;
	BlockCause blocked[] = { BLOCKED_WINDOW_CLOSED + sequence->direction,
		                 BLOCKED_CONGESTED + sequence->direction, BLOCKED_ROUND_TRIP,
		                 BLOCKED_EVENT_WAIT };

	for (size_t i = 0; i < G_N_ELEMENTS(blocked); i++)
		if (frame->shares[blocked[i]] && frame->shares[blocked[i]][column] > 0.3F)
			return (Pen){ cause_colour(frame->theme, blocked[i]), 2, sparse };
	return (Pen){ frame->theme->muted, sparse ? 1 : 2, sparse };
}

static bool
is_open(const FigureFrame *frame, int edge)
{
	const PlotConnection *connection = frame->layout->connection;

	return frame->edges_ns[MIN(edge + 1, frame->n_columns)] >= connection->begin_ns &&
	       frame->edges_ns[MAX(edge - 1, 0)] <= connection->end_ns;
}

static void
draw_staircases(const SequencePanel *sequence)
{
	const FigureFrame *frame = sequence->frame;
	const PackedTable *acks = &sequence->stream->acks;
	g_autofree double *acked = g_new(double, frame->n_columns + 1);
	g_autofree double *limits = g_new(double, frame->n_columns + 1);
	g_autofree size_t *rows = frame_rows(frame, acks, ACK_TIME);

	for (int i = 0; i <= frame->n_columns; i++) {
		size_t row = rows[i];

		acked[i] = limits[i] = NAN;
		if (row == 0 || !is_open(frame, i))
			continue;

		double offset = table_get(acks, ACK_OFFSET, row - 1);
		double window = table_get(acks, ACK_WINDOW, row - 1);

		acked[i] = axis_pixel(sequence->y, offset) + STAIR_OFFSET;
		if (window >= 0)
			limits[i] = axis_pixel(sequence->y, offset + window) - STAIR_OFFSET;
	}
	frame_draw_curve(frame, limits, &(Pen){ frame->theme->window, .thickness = 1 }, 1);
	frame_draw_curve(frame, acked, &(Pen){ frame->theme->ack, .thickness = 1 }, 1);
}

static void
draw_bytes_sent(const SequencePanel *sequence)
{
	const FigureFrame *frame = sequence->frame;
	const PackedTable *packets = &sequence->stream->packets;
	g_autofree double *heights = g_new(double, frame->n_columns + 1);
	g_autofree size_t *rows = frame_rows(frame, packets, PACKET_TIME);

	for (int i = 0; i <= frame->n_columns; i++) {
		heights[i] = is_open(frame, i)
		                     ? axis_pixel(sequence->y,
		                                  table_before(packets, PACKET_HIGH, rows[i]))
		                     : NAN;
	}
	frame_draw_curve(frame, heights, sequence->pens, frame->n_columns);
}

/* A line with a bar at each end. */
static void
add_bar(const SequencePanel *sequence, double x, int64_t end, int64_t length)
{
	double top = axis_pixel(sequence->y, end), bottom = axis_pixel(sequence->y, end - length);

	canvas_rule(sequence->canvas, x, top, x, bottom, 1);
	canvas_rule(sequence->canvas, x - 4, top, x + 4, top, 1);
	canvas_rule(sequence->canvas, x - 4, bottom, x + 4, bottom, 1);
	canvas_take(sequence->canvas, (PlotBox){ x - 5, top, x + 5, bottom });
}

static void
draw_packets(const SequencePanel *sequence, Rows rows)
{
	const PackedTable *packets = &sequence->stream->packets;

	for (size_t row = rows.first; row < rows.end; row++)
		if (!frame_hides(sequence->frame, table_get(packets, PACKET_TIME, row)))
			add_bar(sequence,
			        frame_x(sequence->frame, table_get(packets, PACKET_TIME, row)),
			        table_get(packets, PACKET_HIGH, row) -
			                table_get(packets, PACKET_LAG, row),
			        table_get(packets, PACKET_LENGTH, row));
	canvas_fill(sequence->canvas, sequence->frame->theme->foreground);
}

/* A request takes the colour of what follows it, and an answer that of what it ends. */
static Colour
arrow_colour(const SequencePanel *sequence, double x)
{
	const Theme *theme = sequence->frame->theme;
	double beside = x + (sequence->direction == TRACE_TO_SERVER ? 1 : -1);
	Colour colour = sequence->pens[frame_column_at(sequence->frame, beside)].colour;

	return colour == theme->muted ? theme->foreground : colour;
}

static void
draw_arrows(const SequencePanel *sequence, Rows rows)
{
	const PackedTable *messages = &sequence->stream->messages;
	double last_x = -INFINITY, last_tip = INFINITY;

	for (size_t row = rows.first; row < rows.end; row++) {
		int64_t end = table_get(messages, MESSAGE_END, row);
		double x = frame_x(sequence->frame, table_get(messages, MESSAGE_TIME, row));
		double tip = axis_pixel(sequence->y, end);
		double tail =
			axis_pixel(sequence->y, end - table_get(messages, MESSAGE_LENGTH, row));

		/* Arrowheads any closer would overlap. */
		if ((x - last_x < 8 && last_tip - tip < 7) ||
		    frame_hides(sequence->frame, table_get(messages, MESSAGE_TIME, row)))
			continue;
		last_x = x;
		last_tip = tip;
		canvas_rule(sequence->canvas, x, tip, x, tail, 1);
		canvas_fill(sequence->canvas, arrow_colour(sequence, x));
		canvas_marker(sequence->canvas, MARKER_UP, floor(x) + 0.5, tip + 3.5, 3.2);
		canvas_fill(sequence->canvas, arrow_colour(sequence, x));
		canvas_take(sequence->canvas, (PlotBox){ x - 4, tip, x + 4, fmax(tail, tip + 6) });
	}
}

/* One that is above or below the view is marked at its edge. */
static void
draw_incidents(const SequencePanel *sequence, Incident kind)
{
	const FigureFrame *frame = sequence->frame;
	const PackedTable *table =
		&frame->layout->connection->states.incidents[kind][sequence->direction];
	Rows rows = table_between(table, INCIDENT_TIME, frame->begin_ns, frame->end_ns);

	for (size_t row = rows.first; row < rows.end;
	     row = frame_skip(frame, table, INCIDENT_TIME, row, MARKER_SPACING)) {
		int64_t end = table_get(table, INCIDENT_END, row);
		double x = frame_x(frame, table_get(table, INCIDENT_TIME, row));
		double y =
			axis_pixel(sequence->y, end) + MARKER_LIFT * ((int)kind - INCIDENT_ERROR);

		if (frame_hides(frame, table_get(table, INCIDENT_TIME, row)))
			continue;
		add_bar(sequence, x, end, table_get(table, INCIDENT_LENGTH, row));
		canvas_fill(sequence->canvas,
		            kind == INCIDENT_GAP ? frame->theme->accent : frame->theme->alarm);
		incident_draw_marker(sequence->canvas, kind, x,
		                     CLAMP(y, sequence->y->to + 4, sequence->y->from - 4), 4);
	}
}

/* The rows that lie within both axes. */
static Rows
rows_in_view(const SequencePanel *sequence, const PackedTable *table, size_t time_column,
             size_t end_column)
{
	Range range = sequence->y->range;
	Rows rows = table_between(table, time_column, sequence->frame->begin_ns,
	                          sequence->frame->end_ns);
	Rows level = table_between(table, end_column, (int64_t)CLAMP(range.low, 0, 0x1p62),
	                           (int64_t)CLAMP(range.high, 0, 0x1p62));

	rows.first = MAX(rows.first, level.first);
	rows.end = MAX(MIN(rows.end, level.end + 1), rows.first);
	return rows;
}

static void
draw_heading(const SequencePanel *sequence)
{
	const FigureFrame *frame = sequence->frame;
	const PackedTable *packets = &sequence->stream->packets, *acks = &sequence->stream->acks;
	Rows rows = table_between(packets, PACKET_TIME, frame->begin_ns, frame->end_ns);
	size_t ack = table_search(acks, ACK_TIME, frame->end_ns, 0);
	double bytes = table_before(packets, PACKET_HIGH, rows.end) -
	               table_before(packets, PACKET_HIGH, rows.first);
	bool paused = spans_covered(&frame->timeline->pauses, frame->begin_ns, frame->end_ns);
	g_autoptr(GString) note = g_string_new(NULL);

	g_string_printf(note, "%s %s · ", sequence->direction == TRACE_TO_SERVER ? "from" : "to",
	                frame->layout->connection->label);
	g_string_append_printf(note, "%s%s in ", paused ? "at least " : "",
	                       quantity_bytes(bytes).text);
	describe_count(note, measure_of(rows.end - rows.first, CERTAINTY_EXACT), "packet");
	g_string_append_printf(note, " · %s",
	                       quantity_rate(8 * bytes / range_span(frame->layout->x.range)).text);
	if (paused && rows.first == rows.end)
		g_string_assign(note, "n/a: the recording was paused");
	if (ack && table_before(acks, ACK_WINDOW, ack) >= 0)
		g_string_append_printf(note, " · window %s",
		                       quantity_bytes(table_before(acks, ACK_WINDOW, ack)).text);
	frame_draw_heading(frame, PANEL_REQUESTS + sequence->direction,
	                   sequence->direction == TRACE_TO_SERVER ? "Requests"
	                                                          : "Replies and events",
	                   note->str);
}

void
sequence_draw(const FigureFrame *frame, TraceDirection direction)
{
	const StreamTables *stream = &frame->layout->connection->streams[direction];
	g_autofree Pen *pens = g_new0(Pen, frame->n_columns);
	Panel panel = PANEL_REQUESTS + direction;
	SequencePanel sequence = {
		frame, frame->canvas, direction, stream, &frame->layout->y[panel], pens
	};
	Rows packets = rows_in_view(&sequence, &stream->packets, PACKET_TIME, PACKET_HIGH);
	Rows messages = rows_in_view(&sequence, &stream->messages, MESSAGE_TIME, MESSAGE_END);
	bool sparse = (packets.end - packets.first) * PIXELS_PER_PACKET <
	              frame->layout->x.to - frame->layout->x.from;

	draw_heading(&sequence);
	canvas_clip(frame->canvas, layout_box(frame->layout, panel));
	for (int i = 0; i < frame->n_columns; i++)
		pens[i] = pen_for_column(&sequence, i, sparse);
	draw_staircases(&sequence);
	draw_bytes_sent(&sequence);

	if (messages.end - messages.first <= (sparse ? MAX_ARROWS : MAX_JOINS))
		draw_arrows(&sequence, messages);
	if (sparse)
		draw_packets(&sequence, packets);
	for (Incident kind = 0; kind < INCIDENTS; kind++)
		draw_incidents(&sequence, kind);
	frame->canvas->backed = true;
	sequence_draw_labels(frame, direction, messages);
	frame->canvas->backed = false;
}

/* A join runs along from the request until its answer comes, and then drops to it. */
void
sequence_draw_joins(const FigureFrame *frame)
{
	const Layout *layout = frame->layout;
	const Axis *above = &layout->y[PANEL_REQUESTS], *below = &layout->y[PANEL_REPLIES];
	const PackedTable *answers = &layout->connection->streams[TRACE_TO_CLIENT].messages;
	Rows rows = table_between(answers, MESSAGE_TIME, frame->begin_ns, frame->end_ns);

	if (rows.end - rows.first > MAX_JOINS)
		return;
	canvas_clip(frame->canvas,
	            (PlotBox){ layout->x.from, above->to, layout->x.to, below->from });
	for (MessageRef answer = { layout->connection, TRACE_TO_CLIENT, rows.first };
	     answer.row < rows.end; answer.row++) {
		MessageRef request = message_ref_partner(answer);

		if (!request.connection ||
		    frame_hides(frame, message_ref_get(request, MESSAGE_TIME)) ||
		    frame_hides(frame, message_ref_get(answer, MESSAGE_TIME)))
			continue;

		double x = frame_x(frame, message_ref_get(answer, MESSAGE_TIME));
		double from = axis_pixel(above, message_ref_get(request, MESSAGE_END));
		double to = axis_pixel(below, message_ref_get(answer, MESSAGE_END));

		if (from <= above->from)
			canvas_rule(frame->canvas,
			            frame_x(frame, message_ref_get(request, MESSAGE_TIME)), from, x,
			            from, 1);
		canvas_rule(frame->canvas, x, fmin(from, above->from), x, above->from, 1);
		canvas_rule(frame->canvas, x, below->to, x, fmax(to, below->to), 1);
	}
	canvas_fill(frame->canvas, theme_tint(frame->theme, frame->theme->round_trip, 0.3));
}
