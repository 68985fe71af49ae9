/* What the panels share while one frame of a trace is drawn. */
#include "netplot/figure/frame.h"

#include <math.h>

void
frame_init(Frame *frame, Canvas *canvas, const Timeline *timeline, const Layout *layout)
{
	*frame = (Frame){ canvas, canvas->theme, timeline, layout,
		          .n_columns = (int)((layout->x.to - layout->x.from) * canvas->scale) };
	frame->edges_ns = g_new0(int64_t, frame->n_columns + 1);
	for (int i = 0; i <= frame->n_columns; i++)
		frame->edges_ns[i] =
			timeline_ns(timeline, axis_value(&layout->x, frame_column_x(frame, i)));
	frame->begin_ns = timeline_ns(timeline, layout->x.range.low);
	frame->end_ns = timeline_ns(timeline, layout->x.range.high);
	shares_init(&frame->shares, frame, &layout->connection->lane);
}

void
frame_clear(Frame *frame)
{
	shares_clear(&frame->shares);
	g_free(frame->edges_ns);
}

int
frame_column_at(const Frame *frame, double x)
{
	double column = (x - frame->layout->x.from) * frame->canvas->scale;

	return (int)CLAMP(column, 0, frame->n_columns - 1);
}

size_t
frame_skip(const Frame *frame, const Table *table, size_t column, size_t row, double pixels)
{
	double x = frame_x(frame, table_get(table, column, row)) + pixels;

	return table_search(table, column,
	                    timeline_ns(frame->timeline, axis_value(&frame->layout->x, x)),
	                    row + 1);
}

/* A rough row may end a little before its edge, which then moves back to that end. */
static float *
find_shares(const Frame *frame, const Table *spans)
{
	int64_t left_ns = 0, before_ns = 0;

	if (spans_covered(spans, frame->begin_ns, frame->end_ns) == 0)
		return NULL;

	g_autofree size_t *rows = frame_rows(frame, spans, SPAN_END);
	float *shares = g_new(float, frame->n_columns);

	for (int i = 0; i <= frame->n_columns; i++) {
		int64_t edge_ns = frame->edges_ns[i], covered_ns;

		if (rows[i] < spans->length)
			edge_ns = MIN(edge_ns, table_get(spans, SPAN_END, rows[i]));
		covered_ns = spans_covered_at(spans, edge_ns, rows[i]);
		if (i > 0)
			shares[i - 1] = (float)(covered_ns - before_ns) / MAX(edge_ns - left_ns, 1);
		left_ns = edge_ns;
		before_ns = covered_ns;
	}
	return shares;
}

void
shares_init(Shares *shares, const Frame *frame, const Lane *lane)
{
	for (Hold hold = 0; hold < HOLDS; hold++)
		shares->of[hold] = find_shares(frame, &lane->holds[hold]);
}

void
shares_clear(Shares *shares)
{
	for (Hold hold = 0; hold < HOLDS; hold++)
		g_clear_pointer(&shares->of[hold], g_free);
}

Colour
hold_colour(const Theme *theme, Hold hold)
{
	if (hold >= HOLD_ROUND_TRIP)
		return hold == HOLD_ROUND_TRIP ? theme->round_trip : theme->event_wait;
	return hold >= HOLD_CONGESTED ? theme->congested : theme->window_closed;
}

Colour
pause_colour(const Theme *theme)
{
	return theme_tint(theme, theme->accent, 0.4);
}

static bool
same_pen(Pen a, Pen b)
{
	return a.colour == b.colour && a.thickness == b.thickness;
}

static void
add_stroke(const Frame *frame, int from, int to, double y1, double y2, Pen pen)
{
	Box box = { frame_column_x(frame, from), fmin(y1, y2), frame_column_x(frame, to),
		    fmax(y1, y2) };

	canvas_crisp_box(frame->canvas, box_grow(box, pen.thickness / 2.0));
	canvas_take(frame->canvas, box_grow(box, 1));
}

void
frame_draw_curve(const Frame *frame, const double *heights, const Pen *pens, int n_pens)
{
	double scale = frame->canvas->scale;

	/* Each turn draws a tread, as long as its pen and its row of pixels last, and a riser. */
	for (int from = 0, to; from < frame->n_columns; from = to) {
		Pen pen = pens[from % n_pens];
		double row = floor(heights[from] * scale);

		to = from + 1;
		if (isnan(row))
			continue;
		while (to < frame->n_columns && floor(heights[to] * scale) == row &&
		       same_pen(pens[to % n_pens], pen))
			to++;
		add_stroke(frame, from, to, row / scale, row / scale, pen);
		if (!pen.treads_only && !isnan(heights[to]) && floor(heights[to] * scale) != row)
			add_stroke(frame, to, to, row / scale, floor(heights[to] * scale) / scale,
			           pen);
		canvas_fill(frame->canvas, pen.colour);
	}
}

void
incident_draw_marker(Canvas *canvas, Incident kind, double x, double y, double radius)
{
	static const Marker markers[INCIDENTS] = {
		[INCIDENT_GAP] = MARKER_DIAMOND,
		[INCIDENT_RETRANSMISSION] = MARKER_DOWN,
		[INCIDENT_ERROR] = MARKER_CROSS,
	};

	canvas_marker(canvas, markers[kind], x, y, radius);
	canvas_colour(canvas, canvas->theme->paper, 1);
	cairo_set_line_width(canvas->cr, radius / 2);
	cairo_stroke_preserve(canvas->cr);
	canvas_take(canvas, box_grow((Box){ x, y, x, y }, radius + 1));
	canvas_fill(canvas, kind == INCIDENT_GAP ? canvas->theme->accent : canvas->theme->alarm);
}

double
frame_draw_heading(const Frame *frame, Panel panel, const char *name, const char *note)
{
	Box box = layout_box(frame->layout, panel);
	double x = box.left, y = box.top - HEADING_HEIGHT / 2.0 + 2;

	canvas_clip(frame->canvas, (Box){ 0, 0, box.right, frame->canvas->height });
	x += type_draw(frame->canvas, FONT_BOLD, frame->theme->ink, x, y, ALIGN_LEFT, name) + 14;
	return x +
	       type_draw(frame->canvas, FONT_PLAIN, frame->theme->muted, x, y, ALIGN_LEFT, note);
}
