/* A strip of states for each connection. Each column is stacked by its share of time in each. */
#include <math.h>

#include "netplot/figure/frame.h"

enum {
	MARKER_SPACING = 5,
};

/* `filled` holds the share of each column that earlier causes have taken. With `always`, no share
 * is too small to show. */
static void
stack_cause(const FigureFrame *frame, const Strip *strip, const float *shares, float *filled,
            bool always)
{
	double scale = frame->canvas->scale, rows = (strip->bottom - strip->top) * scale;
	PlotBox run = { 0 };

	for (int i = 0; i < frame->n_columns; i++) {
		double bottom = strip->bottom - round(filled[i] * rows) / scale, top;

		filled[i] = fminf(filled[i] + shares[i], 1);
		top = strip->bottom -
		      fmax(round(filled[i] * rows), always && shares[i] > 0) / scale;
		if (top != run.top || bottom != run.bottom) {
			if (run.top < run.bottom)
				canvas_crisp_box(frame->canvas, run);
			run = (PlotBox){ frame_column_x(frame, i), top, 0, bottom };
		}
		run.right = frame_column_x(frame, i + 1);
	}
	if (run.top < run.bottom)
		canvas_crisp_box(frame->canvas, run);
}

static void
draw_states(const FigureFrame *frame, const Strip *strip, const StateLog *states)
{
	g_autofree float *filled = g_new0(float, frame->n_columns);

	for (BlockCause cause = 0; cause < BLOCK_CAUSES; cause++) {
		bool known = states == &frame->layout->connection->states;
		g_autofree float *own = known ? NULL : frame_shares(frame, &states->blocked[cause]);
		const float *shares = known ? frame->shares[cause] : own;

		if (shares)
			stack_cause(frame, strip, shares, filled, cause == BLOCKED_ROUND_TRIP);
		canvas_fill(frame->canvas, cause_colour(frame->theme, cause));
	}
}

/* Each kind has a height of its own, so that none covers another however far out the view is. */
static void
draw_incidents(const FigureFrame *frame, const Strip *strip, const StateLog *states, Incident kind)
{
	double pitch = (strip->bottom - strip->top) / INCIDENTS,
	       y = strip->bottom - (kind + 0.5) * pitch;

	for (int direction = 0; direction < TRACE_DIRECTIONS; direction++) {
		const PackedTable *table = &states->incidents[kind][direction];
		Rows rows = table_between(table, INCIDENT_TIME, frame->begin_ns, frame->end_ns);

		for (size_t row = rows.first; row < rows.end;
		     row = frame_skip(frame, table, INCIDENT_TIME, row, MARKER_SPACING)) {
			double x = frame_x(frame, table_get(table, INCIDENT_TIME, row));

			incident_draw_marker(frame->canvas, kind, x, y, fmin(pitch / 2, 4));
		}
	}
}

/* While recording was paused, the state is unknown. */
static void
draw_pauses(const FigureFrame *frame, PlotBox life)
{
	const PackedTable *pauses = &frame->timeline->pauses;

	for (size_t row = table_search(pauses, SPAN_END, frame->begin_ns, 0); row < pauses->length;
	     row = frame_skip(frame, pauses, SPAN_END, row, 1)) {
		PlotBox box = { fmax(frame_x(frame, table_get(pauses, SPAN_BEGIN, row)), life.left),
			        life.top,
			        fmin(frame_x(frame, table_get(pauses, SPAN_END, row)), life.right),
			        life.bottom };

		if (box.left < box.right)
			canvas_crisp_box(frame->canvas, box);
	}
	canvas_fill(frame->canvas, pause_colour(frame->theme));
}

static void
draw_strip(const FigureFrame *frame, const Strip *strip)
{
	const PlotConnection *connection = strip->connection;
	const StateLog *states = connection ? &connection->states : frame->timeline->states;
	bool current = connection == frame->layout->connection;
	PlotBox box = { frame->layout->x.from, strip->top, frame->layout->x.to, strip->bottom };
	PlotBox life = box;

	canvas_clip(frame->canvas, (PlotBox){ 4, 0, box.left, frame->canvas->height });
	canvas_text(frame->canvas, current ? FONT_BOLD : FONT_PLAIN,
	            current ? frame->theme->foreground : frame->theme->muted, box.left - 8,
	            (box.top + box.bottom) / 2, ALIGN_RIGHT,
	            connection ? connection->label : "all");

	canvas_clip(frame->canvas, box);
	if (connection) {
		life.left = frame_x(frame, connection->begin_ns);
		life.right = frame_x(frame, connection->end_ns);
	}
	canvas_crisp_box(frame->canvas, life);
	canvas_fill(frame->canvas, frame->theme->panel);
	draw_states(frame, strip, states);
	draw_pauses(frame, life);
	for (Incident kind = 0; kind < INCIDENTS; kind++)
		draw_incidents(frame, strip, states, kind);
}

void
strips_draw(const FigureFrame *frame, size_t n_open)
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
