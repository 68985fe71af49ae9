/* The widget that shows a document. The picture is kept as an image, so that the rubber band and
 * the card under the pointer cost no redrawing. */
#include "netplot/window/area.h"

#include <math.h>

#include "netplot/draw/text.h"
#include "netplot/figure/figure.h"
#include "netplot/model/describe.h"

const Theme *
area_theme(const Area *area)
{
	GtkStyleContext *style = gtk_widget_get_style_context(area->widget);
	GdkRGBA foreground;

	gtk_style_context_get_color(style, gtk_style_context_get_state(style), &foreground);
	return area->theme
	               ?: foreground.red + foreground.green + foreground.blue > 1.5 ? &theme_dark
	                                                                            : &theme_light;
}

static void
log_layout(const Area *area)
{
	const Layout *layout = &area->layout;
	g_autoptr(GString) text = g_string_new(NULL);
	int left = 0, top = 0;

	gtk_widget_translate_coordinates(area->widget, gtk_widget_get_toplevel(area->widget), 0, 0,
	                                 &left, &top);
	g_string_printf(text, "x %.9f %.9f at %.0f %.0f", layout->x.range.low, layout->x.range.high,
	                left + layout->x.from, left + layout->x.to);
	for (Panel panel = 0; panel < PANELS; panel++)
		if (layout_has(layout, panel))
			g_string_append_printf(
				text, "; y%d %.3f %.3f at %.0f %.0f", panel,
				layout->y[panel].range.low, layout->y[panel].range.high,
				top + layout->y[panel].from, top + layout->y[panel].to);
	if (layout->actions.bottom > layout->actions.top)
		g_string_append_printf(text, "; actions 0 1 at %.0f %.0f",
		                       top + layout->actions.bottom, top + layout->actions.top);
	g_debug("view: %s", text->str);
}

const Layout *
area_layout(Area *area)
{
	Picture picture = {
		.width = MAX(gtk_widget_get_allocated_width(area->widget), PICTURE_MIN_SIDE),
		.height = MAX(gtk_widget_get_allocated_height(area->widget), PICTURE_MIN_SIDE),
		.scale = gtk_widget_get_scale_factor(area->widget),
		.theme = area_theme(area),
	};

	if (!area->image || picture.width != area->picture.width ||
	    picture.height != area->picture.height || picture.scale != area->picture.scale ||
	    picture.theme != area->picture.theme) {
		Layout layouts[2] = { 0 };

		cairo_surface_destroy(area->image);
		area->picture = picture;
		area->image = document_render(area->document, &area->view, &picture, layouts);
		area->layout = layouts[0];
		area->before_layout = layouts[1];
		log_layout(area);
		area->listener.changed(area->listener.data);
	}
	return &area->layout;
}

static void
draw_band(PlotCanvas *canvas, PlotBox box)
{
	canvas_crisp_box(canvas, box);
	canvas_colour(canvas, canvas->theme->accent, 0.13);
	cairo_fill_preserve(canvas->cr);
	canvas_stroke(canvas, canvas->theme->accent, 1);
}

static void
draw_selection(PlotCanvas *canvas, const Area *area)
{
	const Layout *layout = &area->layout;
	PlotBox all = layout_extent(layout), box = all;

	box.left = axis_pixel(&layout->x, area->selection.low);
	box.right = axis_pixel(&layout->x, area->selection.high);
	canvas_clip(canvas, all);
	draw_band(canvas, box);
	canvas_clip(canvas, canvas_bounds(canvas));
}

static char *
describe_point(const Layout *layout, double x, double y)
{
	Panel panel = layout_panel_at(layout, y);
	const Axis *across = &layout->x, *up = &layout->y[MIN(panel, PANELS - 1)];

	if (panel == PANELS || !box_contains(layout_box(layout, panel), x, y))
		return NULL;
	return g_strdup_printf(
		"%s, %s",
		axis_format(across, axis_value(across, x),
	                    axis_value(across, x + 1) - axis_value(across, x))
			.text,
		axis_format(up, axis_value(up, y), axis_value(up, y - 1) - axis_value(up, y)).text);
}

static void
draw_ring(PlotCanvas *canvas, double x, double y)
{
	canvas_marker(canvas, MARKER_CIRCLE, x, y, 8);
	canvas_stroke(canvas, canvas->theme->accent, 2);
}

/* The time that a request was waited for, in the panel of round trips. */
static PlotBox
wait_box(const Timeline *timeline, const Layout *layout, MessageRef ref, PlotBox otherwise)
{
	const PackedTable *waits = layout->round_trips->waits;
	size_t row;

	if (!layout_has(layout, PANEL_ROUND_TRIPS) ||
	    !message_ref_wait(ref, BLOCKED_ROUND_TRIP, &row))
		return otherwise;

	const PackedTable *own = &ref.connection->states.blocked[BLOCKED_ROUND_TRIP];
	int64_t end_ns = table_get(own, SPAN_END, row);
	double y = axis_pixel(&layout->y[PANEL_ROUND_TRIPS],
	                      table_search(waits, SPAN_END, end_ns, 0) + 1.0);

	return (PlotBox){ axis_pixel(&layout->x,
		                     timeline_seconds(timeline, table_get(own, SPAN_BEGIN, row))),
		          y, axis_pixel(&layout->x, timeline_seconds(timeline, end_ns)), y };
}

/* On what is under the pointer, or else on the message that a search found. */
static void
draw_card(PlotCanvas *canvas, Area *area)
{
	double x = area->pointer_x, y = area->pointer_y;
	bool before = area->document->before && area->has_pointer &&
	              y <= layout_extent(&area->before_layout).bottom;
	const Timeline *timeline = (before ? area->document->before : area->document)->timeline;
	const Layout *layout = before ? &area->before_layout : &area->layout;
	char *text = NULL;
	MessageRef ref = { 0 };

	if (area->has_pointer)
		text = timeline ? figure_describe(timeline, layout, x, y, &ref)
		                : describe_point(layout, x, y);
	if (!text && figure_locate(timeline, layout, area->view.focus, &x, &y)) {
		ref = area->view.focus;
		text = describe_message(timeline, ref);
	}

	bool fresh = g_strcmp0(text, area->card) != 0;
	PlotBox subjects[4] = { { x, y, x, y } }, bounds = box_grow(layout_extent(layout), -4);
	size_t n_subjects = 1;

	g_free(area->card);
	area->card = text;
	if (fresh)
		area->listener.pointed(area->listener.data, before ? (MessageRef){ 0 } : ref);
	if (!text)
		return;
	if (timeline && ref.connection)
		subjects[n_subjects++] = wait_box(timeline, layout, ref, subjects[0]);
	for (int i = 0; i < 2 && ref.connection; i++, ref = message_ref_partner(ref)) {
		if (figure_locate(timeline, layout, ref, &x, &y)) {
			draw_ring(canvas, x, y);
			subjects[n_subjects++] = (PlotBox){ x - 8, y - 8, x + 8, y + 8 };
		}
	}
	canvas_card(canvas, bounds, subjects, n_subjects, text);
	if (fresh)
		g_debug("card: %s", text);
}

static gboolean
on_draw(GtkWidget *widget, cairo_t *cr, Area *area)
{
	g_auto(PlotCanvas) canvas = { 0 };

	if (!area->document)
		return false;
	area_layout(area);
	cairo_set_source_surface(cr, area->image, 0, 0);
	cairo_paint(cr);

	canvas_init(&canvas, cr, area->picture.width, area->picture.height, area->picture.theme);
	if (range_is_set(area->selection))
		draw_selection(&canvas, area);
	if (area->drag.kind == DRAG_ZOOM && area->drag.moved)
		draw_band(&canvas, gestures_band(area));
	else if (area->drag.kind == DRAG_NONE)
		draw_card(&canvas, area);
	return true;
}

Area *
area_new(AreaListener listener)
{
	Area *area = g_new0(Area, 1);

	area->widget = gtk_drawing_area_new();
	area->listener = listener;
	area->history = g_array_new(false, false, sizeof(Zoom));
	gtk_widget_set_size_request(area->widget, PICTURE_MIN_SIDE, PICTURE_MIN_SIDE);
	gtk_widget_set_can_focus(area->widget, true);
	g_signal_connect(area->widget, "draw", G_CALLBACK(on_draw), area);
	gestures_connect(area);
	return area;
}

void
area_free(Area *area)
{
	cairo_surface_destroy(area->image);
	g_array_unref(area->history);
	g_free(area->card);
	g_free(area);
}

void
area_refresh(Area *area)
{
	g_clear_pointer(&area->image, cairo_surface_destroy);
	gtk_widget_queue_draw(area->widget);
}

void
area_show(Area *area, Document *document, View view)
{
	area->document = document;
	area->view = view;
	area->drag.kind = DRAG_NONE;
	area->stepping = false;
	g_array_set_size(area->history, 0);
	area_select(area, (Range){ 0 });
	area_refresh(area);
}

/* The same range of another timeline of the trace. */
static Range
carry_range(const Timeline *from, const Timeline *to, Range range)
{
	bool same_clock =
		from->predicted == to->predicted &&
		(!to->predicted || link_equal(&from->report->cost_link, &to->report->cost_link));

	return same_clock ? range : timeline_from_recorded(to, timeline_to_recorded(from, range));
}

void
area_replace(Area *area, Document *document)
{
	const Timeline *from = area->document->timeline, *to = document->timeline;
	View *view = &area->view;

	area->document = document;
	view->connection = timeline_counterpart(to, view->connection);
	view->focus = timeline_same_message(to, view->focus);
	view->zoom.x = carry_range(from, to, view->zoom.x);
	view->zoom.connection = timeline_counterpart(to, view->zoom.connection);
	for (unsigned i = 0; i < area->history->len; i++) {
		Zoom *zoom = &g_array_index(area->history, Zoom, i);

		*zoom = (Zoom){ .x = carry_range(from, to, zoom->x) };
	}
	area->drag.layout.n_strips = 0;
	g_clear_pointer(&area->card, g_free);
	area_select(area, carry_range(from, to, area->selection));
	area_refresh(area);
	area_layout(area);
}

/* Keeps a range wider than `least`, and than the precision of a double. */
static Range
limit_span(Range range, double least)
{
	if (range.low == 0 && range.high == 0)
		return range;
	return range_pad(range, fmax(least, fmax(fabs(range.low), fabs(range.high)) * 1e-12), 0);
}

void
area_set_zoom(Area *area, Zoom zoom)
{
	bool trace = area->document->timeline;
	Range whole = area->layout.whole;

	zoom.x = limit_span(zoom.x, trace ? 2e-6 : 1e-100);
	if (range_is_set(zoom.x)) {
		double middle = (zoom.x.low + zoom.x.high) / 2;

		zoom.x = range_shift(zoom.x, CLAMP(middle, whole.low, whole.high) - middle);
	}
	zoom.connection = NULL;
	for (Panel panel = 0; panel < PANELS; panel++) {
		zoom.y[panel] = limit_span(zoom.y[panel], trace ? 2 : 1e-100);
		if (panel >= PANEL_REQUESTS && range_is_set(zoom.y[panel]))
			zoom.connection = area->layout.connection;
	}
	area->view.zoom = zoom;
	area_refresh(area);
}

void
area_zoom(Area *area, Zoom zoom)
{
	area_layout(area);
	g_array_append_val(area->history, area->view.zoom);
	area->stepping = false;
	area_set_zoom(area, zoom);
}

void
area_back(Area *area)
{
	GArray *history = area->history;

	area->view.zoom =
		history->len ? g_array_index(history, Zoom, history->len - 1) : (Zoom){ 0 };
	g_array_set_size(history, MAX(history->len, 1) - 1);
	area->stepping = false;
	area_refresh(area);
}

static Range
scale_about(Range range, double factor, double fixed)
{
	return (Range){ fixed + (range.low - fixed) * factor,
		        fixed + (range.high - fixed) * factor };
}

/* Wheel steps can come faster than frames, so the zoom may be newer than the layout. */
static Axis
present_x(Area *area)
{
	Axis x = area->layout.x;

	x.range = area->view.zoom.x;
	return area->stepping && range_is_set(x.range) ? x : area_layout(area)->x;
}

/* The zoom, with the heights that fitted the data now held where they are. */
static Zoom
with_fixed_heights(const Area *area)
{
	Zoom zoom = area->view.zoom;

	for (Panel panel = 0; panel < PANELS; panel++)
		if (!range_is_set(zoom.y[panel]))
			zoom.y[panel] = area->layout.y[panel].range;
	return zoom;
}

void
area_scale(Area *area, double factor, double x, double y)
{
	Axis across = present_x(area);
	bool timed = area->document->timeline || across.unit == UNIT_CLOCK;
	Zoom zoom = timed ? area->view.zoom : with_fixed_heights(area);

	zoom.x = scale_about(across.range, factor, axis_value(&across, x));
	for (Panel panel = 0; panel < PANELS; panel++) {
		Axis up = area->layout.y[panel];
		double fixed =
			panel == layout_panel_at(&area->layout, y) ? y : (up.from + up.to) / 2;

		up.range = zoom.y[panel];
		if (range_is_set(up.range))
			zoom.y[panel] = scale_about(up.range, factor, axis_value(&up, fixed));
	}
	if (factor > 1 && range_span(zoom.x) >= range_span(area->layout.whole))
		zoom = (Zoom){ 0 };
	if (area->stepping)
		area_set_zoom(area, zoom);
	else
		area_zoom(area, zoom);
	area->stepping = true;
}

void
area_pan(Area *area, double right, double up)
{
	Range x = present_x(area).range;
	Zoom zoom = up != 0 ? with_fixed_heights(area) : area->view.zoom;

	zoom.x = range_shift(x, right * range_span(x));
	for (Panel panel = 0; panel < PANELS; panel++)
		zoom.y[panel] = range_shift(zoom.y[panel], up * range_span(zoom.y[panel]));
	area_set_zoom(area, zoom);
}

void
area_select(Area *area, Range range)
{
	/* In whole microseconds, so that the times shown give the same figures when typed. */
	area->selection =
		(Range){ round(fmax(range.low, 0) * 1e6) / 1e6, round(range.high * 1e6) / 1e6 };
	area->listener.changed(area->listener.data);
	gtk_widget_queue_draw(area->widget);
}

void
area_zoom_to_action(Area *area, const PlotAction *action)
{
	area_select(area, (Range){ 0 });
	area_zoom(area, (Zoom){ .x = range_pad(plot_action_range(action), 1e-3, 0.04) });
}
