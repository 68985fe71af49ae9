/* The mouse. As in xplot, the left button drags to zoom and clicks to go back, the middle one
 * pans, and a drag that starts beside an axis is for that axis alone. */
#include <math.h>

#include "netplot/figure/figure.h"
#include "netplot/window/area.h"

enum {
	CLICK_SLOP = 4,
	LEAST_PLOT = 24,
	MIN_BAND = 12, /* a flatter or narrower band was meant for one axis */
};

static const double wheel_factor = 1.3, wheel_pan = 0.1;

static Range
range_between(const Axis *axis, double from, double to)
{
	double a = axis_value(axis, from), b = axis_value(axis, to);

	return (Range){ fmin(a, b), fmax(a, b) };
}

static bool
band_has_y(const Area *area)
{
	const Drag *drag = &area->drag;

	return drag->along_y && (!drag->along_x || fabs(area->pointer_y - drag->y) >= MIN_BAND);
}

static bool
band_has_x(const Area *area)
{
	const Drag *drag = &area->drag;

	return drag->along_x && (!band_has_y(area) || fabs(area->pointer_x - drag->x) > CLICK_SLOP);
}

PlotBox
gestures_band(const Area *area)
{
	const Drag *drag = &area->drag;
	PlotBox band = band_has_y(area) ? layout_box(&drag->layout, drag->panel)
	                                : layout_extent(&drag->layout);
	PlotBox limit = band;

	if (band_has_x(area)) {
		band.left = CLAMP(drag->x, limit.left, limit.right);
		band.right = CLAMP(area->pointer_x, limit.left, limit.right);
	}
	if (band_has_y(area)) {
		band.top = drag->y;
		band.bottom = CLAMP(area->pointer_y, limit.top, limit.bottom);
	}
	return band;
}

static void
finish_zoom(Area *area)
{
	const Drag *drag = &area->drag;
	PlotBox band = gestures_band(area);
	Zoom zoom = { .x = area->view.zoom.x };

	if (band.left == band.right || band.top == band.bottom)
		return;
	if (band_has_x(area))
		zoom.x = range_between(&drag->layout.x, band.left, band.right);
	if (band_has_y(area))
		zoom.y[drag->panel] =
			range_between(&drag->layout.y[drag->panel], band.top, band.bottom);
	area_zoom(area, zoom);
}

static Range
dragged(const Axis *axis, double from, double to)
{
	return range_shift(axis->range, axis_value(axis, from) - axis_value(axis, to));
}

/* In a trace, heights that fit the data go on fitting it, unless the drag is for them alone. */
static void
continue_pan(Area *area)
{
	const Drag *drag = &area->drag;
	Zoom zoom = area->view.zoom;

	if (drag->along_x)
		zoom.x = dragged(&drag->layout.x, drag->x, area->pointer_x);
	if (drag->along_y &&
	    (!drag->along_x || !area->document->timeline || range_is_set(zoom.y[drag->panel])))
		zoom.y[drag->panel] =
			dragged(&drag->layout.y[drag->panel], drag->y, area->pointer_y);
	area_set_zoom(area, zoom);
}

static Range
dragged_selection(const Area *area)
{
	const Axis *x = &area->drag.layout.x;

	return range_between(x, CLAMP(area->drag.x, x->from, x->to),
	                     CLAMP(area->pointer_x, x->from, x->to));
}

/* The plot whose heading is at a height, if another lies above it; or else PANELS. */
static Panel
heading_at(const Area *area, double y)
{
	const Layout *layout = &area->layout;
	double above = INFINITY;

	for (Panel panel = PANEL_ROUND_TRIPS;
	     area->document && area->document->timeline && panel < PANELS; panel++) {
		if (!layout_has(layout, panel))
			continue;
		if (y > above && y < layout->y[panel].to)
			return panel;
		above = layout->y[panel].from;
	}
	return PANELS;
}

/* A heading that is dragged takes height from one of the plots beside it, for the other. */
static void
continue_resize(Area *area)
{
	const Drag *drag = &area->drag;
	double *heights = area->view.heights, shift = area->pointer_y - drag->y, mean = 0;
	Panel above = drag->panel - 1;

	while (!layout_has(&drag->layout, above))
		above--;
	for (Panel panel = PANEL_ROUND_TRIPS; panel < PANELS; panel++) {
		heights[panel] = drag->layout.y[panel].from - drag->layout.y[panel].to;
		mean += heights[panel] /
		        __builtin_popcount(drag->layout.panels >> PANEL_ROUND_TRIPS);
	}
	shift = CLAMP(shift, fmin(LEAST_PLOT - heights[above], 0),
	              fmax(heights[drag->panel] - LEAST_PLOT, 0));
	heights[above] += shift;
	heights[drag->panel] -= shift;
	for (Panel panel = PANEL_ROUND_TRIPS; panel < PANELS; panel++)
		heights[panel] /= mean;
	area_refresh(area);
}

static DragKind
kind_of(const Area *area, const GdkEventButton *event)
{
	bool primary = event->button == GDK_BUTTON_PRIMARY;

	if (event->button == GDK_BUTTON_MIDDLE || (primary && event->state & GDK_CONTROL_MASK))
		return DRAG_PAN;
	if (event->button == GDK_BUTTON_SECONDARY || (primary && event->state & GDK_SHIFT_MASK))
		return area->document->timeline ? DRAG_SELECT : DRAG_NONE;
	if (primary && heading_at(area, event->y) < PANELS)
		return DRAG_RESIZE;
	return primary ? DRAG_ZOOM : DRAG_NONE;
}

static gboolean
on_press(GtkWidget *widget, GdkEventButton *event, Area *area)
{
	Drag *drag = &area->drag;

	if (event->type != GDK_BUTTON_PRESS || drag->kind != DRAG_NONE || !area->document)
		return false;
	gtk_widget_grab_focus(widget);
	*drag = (Drag){ kind_of(area, event), event->button, event->x, event->y,
		        .layout = *area_layout(area) };
	drag->panel = drag->kind == DRAG_RESIZE ? heading_at(area, event->y)
	                                        : layout_panel_at(&drag->layout, event->y);
	drag->along_y =
		drag->panel < PANELS && !(area->document->timeline && drag->panel == PANEL_STATES);
	drag->along_x = !drag->along_y || event->x >= drag->layout.x.from;
	return true;
}

static void
follow(Area *area, double x, double y)
{
	Drag *drag = &area->drag;

	area->has_pointer = true;
	area->pointer_x = x;
	area->pointer_y = y;
	drag->moved |= hypot(x - drag->x, y - drag->y) > CLICK_SLOP;
	if (drag->kind == DRAG_PAN && drag->moved)
		continue_pan(area);
	if (drag->kind == DRAG_RESIZE && drag->moved)
		continue_resize(area);
	if (drag->kind == DRAG_SELECT && drag->moved)
		area->selection = dragged_selection(area);
	gtk_widget_queue_draw(area->widget);
}

static gboolean
on_motion(GtkWidget *widget, GdkEventMotion *event, Area *area)
{
	GdkWindow *window = gtk_widget_get_window(widget);
	bool resizes = area->drag.kind == DRAG_RESIZE ||
	               (area->drag.kind == DRAG_NONE && heading_at(area, event->y) < PANELS);

	if (resizes != (gdk_window_get_cursor(window) != NULL)) {
		g_autoptr(GdkCursor) cursor =
			resizes ? gdk_cursor_new_from_name(gdk_window_get_display(window),
		                                           "row-resize")
				: NULL;

		gdk_window_set_cursor(window, cursor);
	}
	follow(area, event->x, event->y);
	return true;
}

/* A click on a strip's name chooses its connection, one on an action zooms to it, and any other
 * goes back. */
static void
click(Area *area)
{
	const Drag *drag = &area->drag;
	const PlotAction *action =
		figure_action_at(area->document->timeline, &drag->layout, drag->x, drag->y);

	if (action) {
		area_zoom_to_action(area, action);
		return;
	}
	for (size_t i = 0; i < drag->layout.n_strips && drag->x < drag->layout.x.from; i++) {
		const Strip *strip = &drag->layout.strips[i];

		if (drag->y >= strip->top && drag->y <= strip->bottom) {
			area->listener.strip_clicked(area->listener.data, strip->connection);
			return;
		}
	}
	area_back(area);
}

static gboolean
on_release(GtkWidget *widget, GdkEventButton *event, Area *area)
{
	Drag *drag = &area->drag;

	if (drag->kind == DRAG_NONE || event->button != drag->button)
		return false;
	follow(area, event->x, event->y);
	if (drag->kind == DRAG_SELECT)
		area_select(area, drag->moved ? area->selection : (Range){ 0 });
	else if (drag->kind == DRAG_ZOOM && drag->moved)
		finish_zoom(area);
	else if (drag->kind != DRAG_PAN && !drag->moved)
		click(area);
	drag->kind = DRAG_NONE;
	return true;
}

void
gestures_wheel(const GdkEventScroll *event, double *right, double *down)
{
	*right = (event->direction == GDK_SCROLL_RIGHT) - (event->direction == GDK_SCROLL_LEFT);
	*down = (event->direction == GDK_SCROLL_DOWN) - (event->direction == GDK_SCROLL_UP);
	if (event->direction == GDK_SCROLL_SMOOTH)
		gdk_event_get_scroll_deltas((const GdkEvent *)event, right, down);
}

static gboolean
on_scroll(GtkWidget *widget, GdkEventScroll *event, Area *area)
{
	double right, down;

	if (!area->document || area->drag.kind != DRAG_NONE)
		return false;
	gestures_wheel(event, &right, &down);
	if (event->state & GDK_SHIFT_MASK || fabs(right) > fabs(down))
		area_pan(area, (right + down) * wheel_pan, 0);
	else if (down != 0)
		area_scale(area, pow(wheel_factor, down), event->x, event->y);
	return true;
}

static gboolean
on_crossing(GtkWidget *widget, GdkEventCrossing *event, Area *area)
{
	follow(area, event->x, event->y);
	area->has_pointer = event->type == GDK_ENTER_NOTIFY;
	return false;
}

void
gestures_connect(Area *area)
{
	gtk_widget_add_events(area->widget, GDK_BUTTON_PRESS_MASK | GDK_BUTTON_RELEASE_MASK |
	                                            GDK_POINTER_MOTION_MASK |
	                                            GDK_ENTER_NOTIFY_MASK | GDK_LEAVE_NOTIFY_MASK |
	                                            GDK_SCROLL_MASK | GDK_SMOOTH_SCROLL_MASK);
	g_signal_connect(area->widget, "button-press-event", G_CALLBACK(on_press), area);
	g_signal_connect(area->widget, "button-release-event", G_CALLBACK(on_release), area);
	g_signal_connect(area->widget, "motion-notify-event", G_CALLBACK(on_motion), area);
	g_signal_connect(area->widget, "scroll-event", G_CALLBACK(on_scroll), area);
	g_signal_connect(area->widget, "leave-notify-event", G_CALLBACK(on_crossing), area);
	g_signal_connect(area->widget, "enter-notify-event", G_CALLBACK(on_crossing), area);
}
