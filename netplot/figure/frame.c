/* What the panels share while one frame of a trace is drawn. */
#include "netplot/figure/frame.h"

#include <math.h>

/* Moves a moment in a hidden run of typing to its SPAN_BEGIN or SPAN_END. */
static int64_t
outside_typing(const FigureFrame *frame, int64_t time_ns, size_t end)
{
	const View *view = frame->view;
	Range asked = view->anonymous ? (Range){ 0 } : view->zoom.x;
	ptrdiff_t run = view->standalone ? typing_hidden_at(frame->timeline, asked, time_ns) : -1;

	return run < 0 ? time_ns : table_get(&frame->timeline->typing, end, run);
}

bool
frame_hides(const FigureFrame *frame, int64_t time_ns)
{
	return outside_typing(frame, time_ns, SPAN_END) != time_ns;
}

double
frame_x(const FigureFrame *frame, int64_t time_ns)
{
	return axis_pixel(
		&frame->layout->x,
		timeline_seconds(frame->timeline, outside_typing(frame, time_ns, SPAN_END)));
}

void
frame_init(FigureFrame *frame, PlotCanvas *canvas, const Timeline *timeline, const View *view,
           const Layout *layout)
{
	*frame = (FigureFrame){
		canvas,   canvas->theme,
		timeline, view,
		layout,   .n_columns = (int)((layout->x.to - layout->x.from) * canvas->scale)
	};
	frame->edges_ns = g_new0(int64_t, frame->n_columns + 1);
	for (int i = 0; i <= frame->n_columns; i++)
		frame->edges_ns[i] = outside_typing(
			frame,
			timeline_ns(timeline, axis_value(&layout->x, frame_column_x(frame, i))),
			i < frame->n_columns ? SPAN_BEGIN : SPAN_END);
	frame->begin_ns = timeline_ns(timeline, layout->x.range.low);
	frame->end_ns = timeline_ns(timeline, layout->x.range.high);
	for (BlockCause cause = 0; cause < BLOCK_CAUSES; cause++)
		frame->shares[cause] =
			frame_shares(frame, &layout->connection->states.blocked[cause]);
}

void
frame_clear(FigureFrame *frame)
{
	for (BlockCause cause = 0; cause < BLOCK_CAUSES; cause++)
		g_free(frame->shares[cause]);
	g_free(frame->edges_ns);
}

int
frame_column_at(const FigureFrame *frame, double x)
{
	double column = (x - frame->layout->x.from) * frame->canvas->scale;

	return (int)CLAMP(column, 0, frame->n_columns - 1);
}

size_t
frame_skip(const FigureFrame *frame, const PackedTable *table, size_t column, size_t row,
           double pixels)
{
	double x = frame_x(frame, table_get(table, column, row)) + pixels;

	return table_search(table, column,
	                    timeline_ns(frame->timeline, axis_value(&frame->layout->x, x)),
	                    row + 1);
}

size_t *
frame_rows(const FigureFrame *frame, const PackedTable *table, size_t time_column)
{
	size_t *rows = g_new0(size_t, frame->n_columns + 1), row = 0;
	int64_t slack_ns = (frame->end_ns - frame->begin_ns) / MAX(2 * frame->n_columns, 1);

	for (int i = 0; i <= frame->n_columns; i++)
		rows[i] = row =
			table_search_roughly(table, time_column, frame->edges_ns[i], row, slack_ns);
	return rows;
}

/* A row that was found roughly may end before its edge, which then moves back to that end. A column
 * with no length takes the share of the next. */
float *
frame_shares(const FigureFrame *frame, const PackedTable *spans)
{
	int64_t right_ns = 0, after_ns = 0;

	if (spans_covered(spans, frame->begin_ns, frame->end_ns) == 0)
		return NULL;

	g_autofree size_t *rows = frame_rows(frame, spans, SPAN_END);
	float *shares = g_new0(float, frame->n_columns + 1);

	for (int i = frame->n_columns; i >= 0; i--) {
		int64_t edge_ns = frame->edges_ns[i], covered_ns;

		if (rows[i] < spans->length)
			edge_ns = MIN(edge_ns, table_get(spans, SPAN_END, rows[i]));
		covered_ns = spans_covered_at(spans, edge_ns, rows[i]);
		if (i < frame->n_columns)
			shares[i] = right_ns > edge_ns
			                    ? (float)(after_ns - covered_ns) / (right_ns - edge_ns)
			                    : shares[i + 1];
		right_ns = edge_ns;
		after_ns = covered_ns;
	}
	return shares;
}

Colour
cause_colour(const Theme *theme, BlockCause cause)
{
	if (cause >= BLOCKED_ROUND_TRIP)
		return cause == BLOCKED_ROUND_TRIP ? theme->round_trip : theme->event_wait;
	return cause >= BLOCKED_CONGESTED ? theme->congested : theme->window_closed;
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
add_stroke(const FigureFrame *frame, int from, int to, double y1, double y2, Pen pen)
{
	PlotBox box = { frame_column_x(frame, from), fmin(y1, y2), frame_column_x(frame, to),
		        fmax(y1, y2) };

	canvas_crisp_box(frame->canvas, box_grow(box, pen.thickness / 2.0));
	canvas_take(frame->canvas, box_grow(box, 1));
}

void
frame_draw_curve(const FigureFrame *frame, const double *heights, const Pen *pens, int n_pens)
{
	double scale = frame->canvas->scale;

	/* Each turn draws a level part, while its pen and height last, and then a vertical one. */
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
		if (!pen.level_only && !isnan(heights[to]) && floor(heights[to] * scale) != row)
			add_stroke(frame, to, to, row / scale, floor(heights[to] * scale) / scale,
			           pen);
		canvas_fill(frame->canvas, pen.colour);
	}
}

void
incident_draw_marker(PlotCanvas *canvas, Incident kind, double x, double y, double radius)
{
	static const Marker markers[INCIDENTS] = {
		[INCIDENT_GAP] = MARKER_DIAMOND,
		[INCIDENT_RETRANSMISSION] = MARKER_DOWN,
		[INCIDENT_ERROR] = MARKER_CROSS,
	};

	canvas_marker(canvas, markers[kind], x, y, radius);
	canvas_colour(canvas, canvas->theme->background, 1);
	cairo_set_line_width(canvas->cr, radius / 2);
	cairo_stroke_preserve(canvas->cr);
	canvas_take(canvas, box_grow((PlotBox){ x, y, x, y }, radius + 1));
	canvas_fill(canvas, kind == INCIDENT_GAP ? canvas->theme->accent : canvas->theme->alarm);
}

double
frame_draw_heading(const FigureFrame *frame, Panel panel, const char *name, const char *note)
{
	PlotBox box = layout_box(frame->layout, panel);
	double x = box.left, y = box.top - HEADING_HEIGHT / 2.0 + 2;

	canvas_clip(frame->canvas, (PlotBox){ 0, 0, box.right, frame->canvas->height });
	x += canvas_text(frame->canvas, FONT_BOLD, frame->theme->foreground, x, y, ALIGN_LEFT,
	                 name) +
	     14;
	return x +
	       canvas_text(frame->canvas, FONT_PLAIN, frame->theme->muted, x, y, ALIGN_LEFT, note);
}
