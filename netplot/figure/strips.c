/* A strip of states for each connection. Each column is stacked by its share of time in each. */
#include <math.h>

#include "netplot/figure/frame.h"

enum {
	MARKER_SPACING = 5,
};

/* `filled` holds the share of each column that earlier holds have taken. With `always`, no share is
 * too small to show. */
static void
stack_hold(const Frame *frame, const Strip *strip, const float *shares, float *filled, bool always)
{
	double scale = frame->canvas->scale, rows = (strip->bottom - strip->top) * scale;
	Box run = { 0 };

	for (int i = 0; i < frame->n_columns; i++) {
		double bottom = strip->bottom - round(filled[i] * rows) / scale, top;

		filled[i] = fminf(filled[i] + shares[i], 1);
		top = strip->bottom -
		      fmax(round(filled[i] * rows), always && shares[i] > 0) / scale;
		if (top != run.top || bottom != run.bottom) {
			if (run.top < run.bottom)
				canvas_crisp_box(frame->canvas, run);
			run = (Box){ frame_column_x(frame, i), top, 0, bottom };
		}
		run.right = frame_column_x(frame, i + 1);
	}
	if (run.top < run.bottom)
		canvas_crisp_box(frame->canvas, run);
}

static void
draw_holds(const Frame *frame, const Strip *strip, const Lane *lane)
{
	g_autofree float *filled = g_new0(float, frame->n_columns);
	const Shares *shares = &frame->shares;
	Shares own = { 0 };

	if (lane != &frame->layout->connection->lane) {
		shares_init(&own, frame, lane);
		shares = &own;
	}
	for (Hold hold = 0; hold < HOLDS; hold++) {
		if (!shares->of[hold])
			continue;
		stack_hold(frame, strip, shares->of[hold], filled, hold == HOLD_ROUND_TRIP);
		canvas_fill(frame->canvas, hold_colour(frame->theme, hold));
	}
	shares_clear(&own);
}

/* Each kind has a height of its own, so that none covers another however far out the view is. */
static void
draw_incidents(const Frame *frame, const Strip *strip, const Lane *lane, Incident kind)
{
	double pitch = (strip->bottom - strip->top) / INCIDENTS,
	       y = strip->bottom - (kind + 0.5) * pitch;

	for (int direction = 0; direction < TRACE_DIRECTIONS; direction++) {
		const Table *table = &lane->incidents[kind][direction];
		Rows rows = table_between(table, INCIDENT_TIME, frame->begin_ns, frame->end_ns);

		for (size_t row = rows.first; row < rows.end;
		     row = frame_skip(frame, table, INCIDENT_TIME, row, MARKER_SPACING)) {
			double x = frame_x(frame, table_get(table, INCIDENT_TIME, row));

			incident_draw_marker(frame->canvas, kind, x, y, fmin(pitch / 2, 4));
		}
	}
}

/* While recording was paused, nobody knows the state. */
static void
draw_pauses(const Frame *frame, Box life)
{
	const Table *marks = &frame->timeline->marks;
	g_autofree size_t *rows = frame_rows(frame, marks, MARK_TIME);

	for (int i = 0; i < frame->n_columns; i++) {
		Box column = { frame_column_x(frame, i), life.top, frame_column_x(frame, i + 1),
			       life.bottom };

		if (rows[i + 1] && table_get(marks, MARK_PAUSED, rows[i + 1] - 1) &&
		    column.right > life.left && column.left < life.right)
			canvas_crisp_box(frame->canvas, column);
	}
	canvas_fill(frame->canvas, pause_colour(frame->theme));
}

static void
draw_strip(const Frame *frame, const Strip *strip)
{
	const Connection *connection = strip->connection;
	const Lane *lane = connection ? &connection->lane : frame->timeline->lane;
	bool current = connection == frame->layout->connection;
	Box box = { frame->layout->x.from, strip->top, frame->layout->x.to, strip->bottom };
	Box life = box;

	canvas_clip(frame->canvas, (Box){ 4, 0, box.left, frame->canvas->height });
	type_draw(frame->canvas, current ? FONT_BOLD : FONT_PLAIN,
	          current ? frame->theme->ink : frame->theme->muted, box.left - 8,
	          (box.top + box.bottom) / 2, ALIGN_RIGHT, connection ? connection->label : "all");

	canvas_clip(frame->canvas, box);
	if (connection) {
		life.left = frame_x(frame, connection->begin_ns);
		life.right = frame_x(frame, connection->end_ns);
	}
	canvas_crisp_box(frame->canvas, life);
	canvas_fill(frame->canvas, frame->theme->panel);
	draw_holds(frame, strip, lane);
	if (frame->timeline->has_pauses)
		draw_pauses(frame, life);
	for (Incident kind = 0; kind < INCIDENTS; kind++)
		draw_incidents(frame, strip, lane, kind);
}

void
strips_draw(const Frame *frame, size_t n_open)
{
	const Layout *layout = frame->layout;
	size_t n_shown = layout->n_strips - !layout->strips[0].connection;
	g_autofree char *note = g_strdup_printf("the busiest %zu of %s connections in view",
	                                        n_shown, quantity_count(n_open).text);

	frame_draw_heading(frame, PANEL_STATES, "States",
	                   n_shown < n_open ? note : "what each connection waits for");
	for (size_t i = 0; i < layout->n_strips; i++)
		draw_strip(frame, &layout->strips[i]);
}
