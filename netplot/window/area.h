/* The widget that shows a document, with its zoom history and its gestures. */
#pragma once

#include <gtk/gtk.h>

#include "netplot/document.h"

typedef enum {
	DRAG_NONE,
	DRAG_ZOOM,
	DRAG_PAN,
	DRAG_SELECT,
	DRAG_RESIZE,
} DragKind;

typedef struct {
	DragKind kind;
	unsigned button;
	double x, y; /* where it began */
	bool moved;  /* too far to be a click */
	bool along_x, along_y;
	Panel panel;
	Layout layout; /* as it began */
} Drag;

typedef struct {
	void (*changed)(void *data); /* the range in view, or the selection; it may be drawing */
	void (*strip_clicked)(void *data, const PlotConnection *connection);
	void (*pointed)(void *data,
	                MessageRef ref); /* the pointer has come to a message, or to none */
	void *data;
} AreaListener;

typedef struct {
	GtkWidget *widget;
	AreaListener listener;
	Document *document; /* borrowed; NULL until one is open */
	const Theme *theme; /* NULL to follow GTK's */
	View view;
	GArray *history; /* Zoom */
	bool stepping;   /* the last zoom was a small step, which the next small step continues */
	Range selection;

	cairo_surface_t *image; /* of the view; NULL when out of date */
	Picture picture;
	Layout layout, before_layout;

	Drag drag;
	bool has_pointer;
	double pointer_x, pointer_y;
	char *card; /* the last words shown on a message */
} Area;

Area *area_new(AreaListener listener);
void area_free(Area *area);

void area_show(Area *area, Document *document, View view);
/* Shows the same traces on another link, or grown, keeping the user's place in them. */
void area_replace(Area *area, Document *document);
const Theme *area_theme(const Area *area);
/* Call after changing `view` or `theme`. */
void area_refresh(Area *area);
/* The layout of the present view. */
const Layout *area_layout(Area *area);

/* Replaces the zoom, keeping it within what can be drawn. */
void area_set_zoom(Area *area, Zoom zoom);
/* The same, as a step that area_back() undoes. */
void area_zoom(Area *area, Zoom zoom);
void area_back(Area *area);
/* A `factor` below 1 zooms in, about a point. */
void area_scale(Area *area, double factor, double x, double y);
/* By shares of the view's width and height. */
void area_pan(Area *area, double right, double up);
void area_select(Area *area, Range range);
void area_zoom_to_action(Area *area, const PlotAction *action);

/* For area_new(). */
void gestures_connect(Area *area);
/* How many notches a wheel or touchpad has turned. */
void gestures_wheel(const GdkEventScroll *event, double *right, double *down);
/* The part of the picture that a drag to zoom has marked out. */
PlotBox gestures_band(const Area *area);
