/* Lays out the panels of a trace, under their title, and has each drawn. */
#include "netplot/figure/figure.h"

#include <math.h>
#include <stdlib.h>

#include "netplot/figure/frame.h"
#include "netplot/model/describe.h"

enum {
	MAX_LEFT_MARGIN = 150,
	RULER_HEIGHT = 18,
	AXIS_HEIGHT = 28,
	STRIP_HEIGHT = 20,
	STRIP_GAP = 3,
	PIXELS_PER_STRIP = 170, /* of the canvas's height */
	ACTIONS_HEIGHT = 22,
	FRAMES_HEIGHT = 11,
	CAPTION_HEIGHT = 22,
	MIN_PANEL = 12,
	LEGIBLE_PANEL = 28, /* the legend gives way before the panels shrink below this */
};

/* Of the height. Caveats that would go lower end in an ellipsis. */
#define MAX_TITLE_SHARE 0.18

/* Returns where the title, totals and caveats end. */
static double
draw_title(PlotCanvas *canvas, const Timeline *timeline, const char *title)
{
	const GPtrArray *caveats = timeline->report->caveats;
	g_autofree char *totals = describe_timeline(timeline);
	const Theme *theme = canvas->theme;
	double x = MARGIN, y = 26;

	x += canvas_text(canvas, FONT_TITLE, theme->foreground, x, y - 4, ALIGN_LEFT, title) +
	     MARGIN;
	canvas_text(canvas, FONT_PLAIN, theme->muted, x, y - 2, ALIGN_LEFT, totals);
	for (unsigned i = 0; i < caveats->len; i++) {
		bool full = x + font_width(FONT_PLAIN, caveats->pdata[i]) > canvas->width;

		if (i == 0 || (full && y < canvas->height * MAX_TITLE_SHARE)) {
			x = MARGIN;
			y += LINE_LEADING;
		}
		x += canvas_text(canvas, FONT_PLAIN, theme->alarm, x, y, ALIGN_LEFT,
		                 caveats->pdata[i]) +
		     8;
	}
	return y + 10;
}

/* Says that a run is predicted, and which of two it is. Returns where the words end. */
static double
draw_caption(PlotCanvas *canvas, const FigureRun *run, const char *which, double top)
{
	g_autofree char *prediction = describe_prediction(run->timeline);
	g_autofree char *totals = describe_timeline(run->timeline);
	const Theme *theme = canvas->theme;
	double x = MARGIN, y = top + CAPTION_HEIGHT / 2.0;

	if (!prediction && !which)
		return top;
	canvas_clip(canvas, canvas_bounds(canvas));
	canvas_crisp_box(canvas, (PlotBox){ 0, top, canvas->width, top + CAPTION_HEIGHT });
	canvas_fill(canvas, prediction ? theme_tint(theme, theme->congested, 0.25) : theme->grid);
	if (which) {
		x += canvas_text(canvas, FONT_BOLD, theme->foreground, x, y, ALIGN_LEFT, which) + 8;
		x += canvas_text(canvas, FONT_PLAIN, theme->foreground, x, y, ALIGN_LEFT,
		                 run->name) +
		     MARGIN;
	}
	if (prediction)
		x += canvas_text(canvas, FONT_BOLD, theme->foreground, x, y, ALIGN_LEFT,
		                 prediction) +
		     MARGIN;
	if (!which) {
		g_free(totals);
		totals = g_strdup_printf(
			"%s there; %s as recorded",
			quantity_time(report_costed(run->timeline->report)->duration_s.value).text,
			quantity_time(run->timeline->report->duration_s).text);
	}
	canvas_text(canvas, FONT_PLAIN, theme->foreground, x, y, ALIGN_LEFT, totals);
	return top + CAPTION_HEIGHT;
}

static int
compare_strips(const void *a, const void *b)
{
	const Strip *first = a, *second = b;

	return (int)((int64_t)first->connection->id - second->connection->id);
}

static PlotConnection *
choose_connection(const Timeline *timeline, const View *view, Range range, PlotConnection *busiest)
{
	MessageRef focus = view->focus;

	if (view->connection || view->zoom.connection)
		return view->connection ?: view->zoom.connection;
	if (focus.connection &&
	    range_contains(range, timeline_seconds(timeline, message_ref_get(focus, MESSAGE_TIME))))
		return (PlotConnection *)focus.connection;
	return busiest ?: timeline->connections->pdata[0];
}

/* Picks the connection to plot and those that get strips. Returns the number open in view. */
static size_t
choose_strips(Layout *layout, const Timeline *timeline, const View *view, int height)
{
	size_t limit = layout->panels == 1 << PANEL_STATES ? MAX_STRIPS : height / PIXELS_PER_STRIP;
	PlotConnection *busiest[MAX_STRIPS] = { 0 };
	size_t n_open, n_ranked, n_chosen = 0;
	Strip *strips = layout->strips;

	limit = CLAMP(limit, 1, MAX_STRIPS);
	n_ranked = timeline_rank(timeline, layout->x.range, busiest, limit, &n_open);
	layout->connection = choose_connection(timeline, view, layout->x.range, busiest[0]);
	layout->round_trips =
		view->connection ? &view->connection->round_trips : timeline->round_trips;

	/* If all fit, all stay, so that the panels do not jump about as the view moves. */
	if (timeline->connections->len <= limit) {
		n_ranked = timeline->connections->len;
		memcpy(busiest, timeline->connections->pdata, n_ranked * sizeof(*busiest));
	} else {
		*strips++ = (Strip){ 0 };
	}
	strips[n_chosen++].connection = layout->connection;
	for (size_t i = 0; i < n_ranked && n_chosen < limit; i++)
		if (busiest[i] != layout->connection)
			strips[n_chosen++].connection = busiest[i];
	qsort(strips, n_chosen, sizeof(*strips), compare_strips);
	layout->n_strips = strips - layout->strips + n_chosen;
	return n_open;
}

/* Returns where the strips end. Alone, they grow to fill the height. */
static double
place_strips(Layout *layout, const Timeline *timeline, double top, double bottom, int height)
{
	size_t n_places = MIN(timeline->connections->len,
	                      (size_t)CLAMP(height / PIXELS_PER_STRIP, 1, MAX_STRIPS) + 1);
	double pitch = STRIP_HEIGHT + STRIP_GAP + (n_places == 1 ? 5 : 0);

	n_places = MAX(n_places, layout->n_strips);
	top += HEADING_HEIGHT;
	if (layout->panels == 1 << PANEL_STATES)
		pitch = fmax(floor((bottom - top) / n_places), STRIP_GAP + 1);
	for (size_t i = 0; i < layout->n_strips; i++) {
		const PlotConnection *connection = layout->strips[i].connection;
		double width = connection ? font_width(FONT_BOLD, connection->label) + MARGIN : 0;

		layout->x.from = fmax(layout->x.from, fmin(width, MAX_LEFT_MARGIN));
		layout->strips[i].top = top + i * pitch;
		layout->strips[i].bottom = top + (i + 1) * pitch - STRIP_GAP;
	}
	layout->y[PANEL_STATES] = (Axis){ { 0, 1 }, top + n_places * pitch - STRIP_GAP, .to = top };
	return layout->y[PANEL_STATES].from;
}

static Range
fit_panel(const Layout *layout, const Timeline *timeline, Panel panel)
{
	int64_t begin_ns = timeline_ns(timeline, layout->x.range.low);
	int64_t end_ns = timeline_ns(timeline, layout->x.range.high);

	if (panel == PANEL_ROUND_TRIPS)
		return round_trips_fit(layout->round_trips->waits, begin_ns, end_ns);
	return sequence_fit(&layout->connection->streams[panel - PANEL_REQUESTS], begin_ns, end_ns);
}

/* Returns where the tracks end. */
static double
place_tracks(Layout *layout, const Timeline *timeline, double top)
{
	if (timeline->actions->len) {
		layout->actions = (PlotBox){ .top = top + STRIP_GAP,
			                     .bottom = top + STRIP_GAP + ACTIONS_HEIGHT };
		top = layout->actions.bottom;
	}
	if (timeline->frames.length) {
		layout->frames = (PlotBox){ .top = top + STRIP_GAP,
			                    .bottom = top + STRIP_GAP + FRAMES_HEIGHT };
		top = layout->frames.bottom;
	}
	return top;
}

static void
place_plots(Layout *layout, const Timeline *timeline, const View *view, double top, double bottom)
{
	const Zoom *zoom = &view->zoom;
	double room = bottom - top, total = 0;

	for (Panel panel = PANEL_ROUND_TRIPS; panel < PANELS; panel++) {
		room -= layout_has(layout, panel) ? HEADING_HEIGHT : 0;
		total += layout_has(layout, panel) ? view->heights[panel] ?: 1 : 0;
	}
	for (Panel panel = PANEL_ROUND_TRIPS; panel < PANELS; panel++) {
		Axis *y = &layout->y[panel];

		if (!layout_has(layout, panel))
			continue;
		y->to = top + HEADING_HEIGHT;
		y->from = top =
			y->to + fmax(floor(room * (view->heights[panel] ?: 1) / total), MIN_PANEL);
		y->unit = panel == PANEL_ROUND_TRIPS ? UNIT_COUNT : UNIT_BYTES;
		y->range = range_is_set(zoom->y[panel]) ? zoom->y[panel]
		                                        : fit_panel(layout, timeline, panel);
		layout->x.from = fmax(layout->x.from, axis_label_width(y));
	}
}

static void
draw_axes(PlotCanvas *canvas, const Layout *layout)
{
	for (Panel panel = 0; panel < PANELS; panel++) {
		bool lowest = layout->panels >> panel == 1;
		PlotBox box = layout_box(layout, panel);

		if (!layout_has(layout, panel))
			continue;
		if (panel != PANEL_STATES)
			axis_draw_y(canvas, &layout->y[panel], box);
		if (panel != PANEL_STATES || lowest)
			axis_draw_x(canvas, &layout->x, box, lowest);
	}
}

/* Lays a run out between two heights, on the layout's range. Returns the number of connections
 * open. */
static size_t
place_run(Layout *layout, const Timeline *timeline, const View *view, double top, double bottom,
          int height)
{
	size_t n_open = choose_strips(layout, timeline, view, height);

	top += RULER_HEIGHT;
	if (!view->without_actions)
		top = place_tracks(layout, timeline, top);
	if (layout_has(layout, PANEL_STATES))
		top = place_strips(layout, timeline, top, bottom, height);
	place_plots(layout, timeline, view, top, bottom - AXIS_HEIGHT);
	return n_open;
}

static void
draw_panels(const FigureFrame *frame, double top, size_t n_open)
{
	const Layout *layout = frame->layout;

	canvas_clip(frame->canvas, canvas_bounds(frame->canvas));
	ruler_draw(frame, top + RULER_HEIGHT / 2.0 + 2);
	actions_draw(frame);
	draw_axes(frame->canvas, layout);
	if (layout_has(layout, PANEL_REQUESTS) && layout_has(layout, PANEL_REPLIES))
		sequence_draw_joins(frame);
	if (layout_has(layout, PANEL_STATES))
		strips_draw(frame, n_open);
	if (layout_has(layout, PANEL_ROUND_TRIPS))
		round_trips_draw(frame);
	for (int direction = 0; direction < TRACE_DIRECTIONS; direction++)
		if (layout_has(layout, PANEL_REQUESTS + direction))
			sequence_draw(frame, direction);
}

/* What two runs share: all but the heights. */
static Layout
shared_layout(const FigureRun *runs, size_t n_runs, const View *view, int width)
{
	double end_s = fmax(runs[0].timeline->extent.high, runs[n_runs - 1].timeline->extent.high);
	Layout layout = {
		.panels = view->panels,
		.whole = range_pad((Range){ 0, end_s }, 1e-4, 0.01),
		.x = { view->zoom.x, LEFT_MARGIN, width - MARGIN, UNIT_SECONDS, false },
	};

	if (!range_is_set(layout.x.range))
		layout.x.range =
			view->latest_s && end_s > view->latest_s
				? range_pad((Range){ end_s - view->latest_s, end_s }, 0, 0.01)
				: layout.whole;
	return layout;
}

/* Gives two runs one scale of round trips, so that their slopes can be compared. */
static void
match_scales(Range *first, Range *second)
{
	double span = fmax(range_span(*first), range_span(*second));

	first->high = first->low + span;
	second->high = second->low + span;
}

void
figure_draw(PlotCanvas *canvas, const FigureRun *runs, size_t n_runs, const char *title,
            const View *view)
{
	const FigureRun *last = &runs[n_runs - 1];
	bool pair = n_runs == 2;
	double top =
		view->standalone && !view->untitled ? draw_title(canvas, last->timeline, title) : 0;
	double needed = top + n_runs * (RULER_HEIGHT + AXIS_HEIGHT +
	                                __builtin_popcount(view->panels) *
	                                        (HEADING_HEIGHT + LEGIBLE_PANEL));
	double pitch =
		floor((legend_draw(canvas, last->timeline, view->panels, needed) - top) / n_runs);
	View views[2] = { *view, *view };
	double tops[2], left = 0;
	size_t n_open[2];

	if (pair) {
		views[0].connection = NULL;
		views[0].focus = (MessageRef){ 0 };
		views[0].zoom = (Zoom){ .x = view->zoom.x };
	}
	for (size_t i = 0; i < n_runs; i++) {
		tops[i] = draw_caption(canvas, &runs[i],
		                       !pair ? NULL
		                       : i   ? "After"
		                             : "Before",
		                       top + i * pitch) +
		          (top ? 0 : 4);
		*runs[i].layout = shared_layout(runs, n_runs, view, canvas->width);
		n_open[i] =
			place_run(runs[i].layout, runs[i].timeline, &views[i], tops[i],
		                  top + (i + 1) * pitch, canvas->height / (int)(n_runs * n_runs));
		left = fmax(left, runs[i].layout->x.from);
	}
	if (pair && !range_is_set(view->zoom.y[PANEL_ROUND_TRIPS]))
		match_scales(&runs[0].layout->y[PANEL_ROUND_TRIPS].range,
		             &runs[1].layout->y[PANEL_ROUND_TRIPS].range);
	for (size_t i = 0; i < n_runs; i++) {
		Layout *layout = runs[i].layout;
		g_auto(FigureFrame) frame = { 0 };

		layout->actions.left = layout->frames.left = layout->x.from = left;
		layout->actions.right = layout->frames.right = layout->x.to =
			fmax(layout->x.to, left + MIN_PANEL);
		frame_init(&frame, canvas, runs[i].timeline, &views[i], layout);
		frame.palette = runs[0].timeline->report;
		draw_panels(&frame, tops[i], n_open[i]);
	}
}
