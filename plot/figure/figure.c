/* Lays out the panels of a trace, and draws what surrounds and crosses them. */
#include "plot/figure/figure.h"

#include <math.h>
#include <stdlib.h>

#include "plot/figure/frame.h"
#include "plot/model/describe.h"

enum {
	MARGIN = 16,
	LEFT_MARGIN = 84,
	MAX_LEFT_MARGIN = 150,
	RULER_HEIGHT = 18,
	AXIS_HEIGHT = 28,
	STRIP_HEIGHT = 20,
	STRIP_GAP = 3,
	PIXELS_PER_STRIP = 170, /* of the canvas's height */
	MIN_PANEL = 12,
};

/* Returns where the title, totals and caveats end. */
static double
draw_title(Canvas *canvas, const Timeline *timeline, const char *title)
{
	const GPtrArray *caveats = timeline->report->caveats;
	g_autofree char *totals = describe_totals(timeline->report);
	const Theme *theme = canvas->theme;
	double x = MARGIN, y = 26;

	x += type_draw(canvas, FONT_TITLE, theme->ink, x, y - 4, ALIGN_LEFT, title) + MARGIN;
	type_draw(canvas, FONT_PLAIN, theme->muted, x, y - 2, ALIGN_LEFT, totals);
	for (unsigned i = 0; i < caveats->len; i++) {
		if (i == 0 || x + type_width(FONT_PLAIN, caveats->pdata[i]) > canvas->width) {
			x = MARGIN;
			y += TYPE_LEADING;
		}
		x += type_draw(canvas, FONT_PLAIN, theme->alarm, x, y, ALIGN_LEFT,
		               caveats->pdata[i]) +
		     8;
	}
	return y + 10;
}

typedef struct {
	const char *name;
	enum {
		KEY_SWATCH,
		KEY_LINE,
		KEY_INCIDENT
	} shape;
	uint32_t value; /* a Colour or an Incident */
	bool wanted;
} Key;

static bool
has_incident(const Timeline *timeline, Incident kind)
{
	const Table *tables = timeline->lane->incidents[kind];

	return tables[TRACE_TO_SERVER].length || tables[TRACE_TO_CLIENT].length;
}

static void
draw_key(Canvas *canvas, const Key *key, double x, double y)
{
	if (key->shape == KEY_INCIDENT) {
		incident_draw_marker(canvas, key->value, x + 7, y, 4);
	} else {
		double half = key->shape == KEY_SWATCH ? 5 : 1;

		canvas_crisp_box(canvas, (Box){ x, y - half, x + 14, y + half });
		canvas_fill(canvas, key->value);
	}
	type_draw(canvas, FONT_PLAIN, canvas->theme->muted, x + 19, y, ALIGN_LEFT, key->name);
}

/* Fills lines from the bottom up, and returns where they end. */
static double
draw_legend(Canvas *canvas, const Timeline *timeline, unsigned panels)
{
	const Theme *theme = canvas->theme;
	bool acks = timeline->has_acks && panels >= 1 << PANEL_REQUESTS;
	const Key keys[] = {
		{ "round trip", KEY_SWATCH, theme->round_trip, true },
		{ "event wait", KEY_SWATCH, theme->event_wait, true },
		{ "congested", KEY_SWATCH, theme->congested, true },
		{ "window closed", KEY_SWATCH, theme->window_closed, true },
		{ "idle", KEY_SWATCH, theme->panel, true },
		{ "not recorded", KEY_SWATCH, pause_colour(theme), timeline->has_pauses },
		{ "acknowledged", KEY_LINE, theme->ack, acks },
		{ "window", KEY_LINE, theme->window, acks },
		{ "X error", KEY_INCIDENT, INCIDENT_ERROR, has_incident(timeline, INCIDENT_ERROR) },
		{ "retransmission", KEY_INCIDENT, INCIDENT_RETRANSMISSION,
		  has_incident(timeline, INCIDENT_RETRANSMISSION) },
		{ "capture gap", KEY_INCIDENT, INCIDENT_GAP, has_incident(timeline, INCIDENT_GAP) },
	};
	double x = LEFT_MARGIN, y = canvas->height - 14;

	if (panels == 1 << PANEL_ROUND_TRIPS)
		return canvas->height;
	for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
		double width = 19 + type_width(FONT_PLAIN, keys[i].name);

		if (!keys[i].wanted)
			continue;
		if (x + width > canvas->width) {
			x = LEFT_MARGIN;
			y -= TYPE_LEADING;
		}
		draw_key(canvas, &keys[i], x, y);
		x += width + 18;
	}
	return y - 10;
}

static int
compare_strips(const void *a, const void *b)
{
	const Strip *first = a, *second = b;

	return (int)((int64_t)first->connection->id - second->connection->id);
}

static Connection *
choose_connection(const Timeline *timeline, const View *view, Range range, Connection *busiest)
{
	Spot focus = view->focus;

	if (view->connection || view->zoom.connection)
		return view->connection ?: view->zoom.connection;
	if (focus.connection &&
	    range_contains(range, timeline_seconds(timeline, spot_get(focus, MESSAGE_TIME))))
		return (Connection *)focus.connection;
	return busiest ?: timeline->connections->pdata[0];
}

/* Picks the connection to plot and those that get strips. Returns the number open in view. */
static size_t
choose_strips(Layout *layout, const Timeline *timeline, const View *view, int height)
{
	size_t limit = layout->panels == 1 << PANEL_STATES ? MAX_STRIPS : height / PIXELS_PER_STRIP;
	Connection *busiest[MAX_STRIPS] = { 0 };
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
		const Connection *connection = layout->strips[i].connection;
		double width = connection ? type_width(FONT_BOLD, connection->label) + MARGIN : 0;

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

static void
place_plots(Layout *layout, const Timeline *timeline, const Zoom *zoom, double top, double bottom)
{
	int n_plots = __builtin_popcount(layout->panels >> PANEL_ROUND_TRIPS);
	double height = fmax(floor((bottom - top) / MAX(n_plots, 1)) - HEADING_HEIGHT, MIN_PANEL);

	for (Panel panel = PANEL_ROUND_TRIPS; panel < PANELS; panel++) {
		Axis *y = &layout->y[panel];

		if (!layout_has(layout, panel))
			continue;
		y->to = top + HEADING_HEIGHT;
		y->from = top = y->to + height;
		y->unit = panel == PANEL_ROUND_TRIPS ? UNIT_COUNT : UNIT_BYTES;
		y->range = range_is_set(zoom->y[panel]) ? zoom->y[panel]
		                                        : fit_panel(layout, timeline, panel);
		layout->x.from = fmax(layout->x.from, axis_label_width(y));
	}
}

static void
draw_axes(Canvas *canvas, const Layout *layout)
{
	for (Panel panel = 0; panel < PANELS; panel++) {
		bool lowest = layout->panels >> panel == 1;
		Box box = layout_box(layout, panel);

		if (!layout_has(layout, panel))
			continue;
		if (panel != PANEL_STATES)
			axis_draw_y(canvas, &layout->y[panel], box);
		if (panel != PANEL_STATES || lowest)
			axis_draw_x(canvas, &layout->x, box, lowest);
	}
}

/* A line down the panels, from a marker on the ruler above them. */
static void
draw_moment(const Frame *frame, double ruler_y, double x, Colour colour)
{
	const Layout *layout = frame->layout;

	for (Panel panel = PANEL_ROUND_TRIPS; panel < PANELS; panel++)
		if (layout_has(layout, panel))
			canvas_rule(frame->canvas, x, layout->y[panel].to, x, layout->y[panel].from,
			            1);
	canvas_fill(frame->canvas, theme_tint(frame->theme, colour, 0.35));
	canvas_marker(frame->canvas, MARKER_DOWN, floor(x) + 0.5, ruler_y, 3.5);
	canvas_fill(frame->canvas, colour);
	canvas_take(frame->canvas, (Box){ x - 3, ruler_y, x + 3, ruler_y });
}

static void
name_moment(const Frame *frame, double ruler_y, Range x, const char *name, Colour colour)
{
	if (!type_label_at(frame->canvas, colour, x.high + 8, ruler_y, ALIGN_LEFT, name))
		type_label_at(frame->canvas, colour, x.low - 8, ruler_y, ALIGN_RIGHT, name);
}

/* Milestones too close to be named apart share a label. */
static void
draw_milestones(const Frame *frame, double ruler_y)
{
	const Axis *axis = &frame->layout->x;
	g_autoptr(GString) names = g_string_new(NULL);
	double xs[MILESTONES + 1];
	const char *shown[MILESTONES];
	int count = 0;

	for (Milestone milestone = 0; milestone < MILESTONES; milestone++) {
		double time_s = frame->timeline->report->milestones_s[milestone];

		if (!range_contains(axis->range, time_s))
			continue;
		shown[count] = milestone_names[milestone];
		xs[count] = axis_pixel(axis, time_s);
		draw_moment(frame, ruler_y, xs[count++], frame->theme->muted);
	}
	xs[count] = INFINITY;
	for (int i = 0, first = 0; i < count; i++) {
		g_string_append_printf(names, "%s%s", i > first ? ", " : "", shown[i]);
		if (xs[i + 1] - xs[i] < 2 * MARGIN)
			continue;
		name_moment(frame, ruler_y, (Range){ xs[first], xs[i] }, names->str,
		            frame->theme->muted);
		g_string_truncate(names, 0);
		first = i + 1;
	}
}

static void
draw_marks(const Frame *frame, double ruler_y)
{
	static const char *const names[] = { "mark", "paused", "resumed" };
	const Table *marks = &frame->timeline->marks;
	Rows rows = table_between(marks, MARK_TIME, frame->begin_ns, frame->end_ns);

	for (size_t row = rows.first; row < rows.end;
	     row = frame_skip(frame, marks, MARK_TIME, row, 3)) {
		double x = frame_x(frame, table_get(marks, MARK_TIME, row));
		size_t next = frame_skip(frame, marks, MARK_TIME, row, 3);
		const char *name = names[table_get(marks, MARK_KIND, row) % G_N_ELEMENTS(names)];

		draw_moment(frame, ruler_y, x, frame->theme->accent);
		if (next >= rows.end || frame_x(frame, table_get(marks, MARK_TIME, next)) - x >
		                                type_width(FONT_PLAIN, name) + 16)
			name_moment(frame, ruler_y, (Range){ x, x }, name, frame->theme->accent);
	}
}

void
figure_draw(Canvas *canvas, const Timeline *timeline, const char *title, const View *view,
            Layout *layout)
{
	double top = (view->standalone ? draw_title(canvas, timeline, title) : 4) + RULER_HEIGHT;
	double bottom = draw_legend(canvas, timeline, view->panels) - AXIS_HEIGHT;
	double ruler_y = top - RULER_HEIGHT / 2.0 + 2;
	g_auto(Frame) frame = { 0 };
	size_t n_open;

	*layout = (Layout){
		.panels = view->panels,
		.whole = range_pad(timeline->extent, 1e-4, 0.01),
		.x = { view->zoom.x, LEFT_MARGIN, canvas->width - MARGIN, UNIT_SECONDS, false },
	};
	if (!range_is_set(layout->x.range))
		layout->x.range = layout->whole;
	n_open = choose_strips(layout, timeline, view, canvas->height);
	if (layout_has(layout, PANEL_STATES))
		top = place_strips(layout, timeline, top, bottom, canvas->height);
	place_plots(layout, timeline, &view->zoom, top, bottom);
	layout->x.to = fmax(layout->x.to, layout->x.from + MIN_PANEL);

	frame_init(&frame, canvas, timeline, layout);
	draw_axes(canvas, layout);
	draw_marks(&frame, ruler_y);
	draw_milestones(&frame, ruler_y);
	if (layout_has(layout, PANEL_REQUESTS) && layout_has(layout, PANEL_REPLIES))
		sequence_draw_joins(&frame);
	if (layout_has(layout, PANEL_STATES))
		strips_draw(&frame, n_open);
	if (layout_has(layout, PANEL_ROUND_TRIPS))
		round_trips_draw(&frame);
	for (int direction = 0; direction < TRACE_DIRECTIONS; direction++)
		if (layout_has(layout, PANEL_REQUESTS + direction))
			sequence_draw(&frame, direction);
}
