/* A surface to draw on, in logical pixels: crisp shapes, clipped before cairo sees them. */
#pragma once

#include <cairo.h>
#include <glib.h>
#include <stdbool.h>

#include "netplot/draw/theme.h"

typedef struct {
	double left, top, right, bottom;
} PlotBox;

static inline bool
box_contains(PlotBox box, double x, double y)
{
	return x >= box.left && x <= box.right && y >= box.top && y <= box.bottom;
}

static inline PlotBox
box_grow(PlotBox box, double margin)
{
	return (PlotBox){ box.left - margin, box.top - margin, box.right + margin,
		          box.bottom + margin };
}

typedef struct {
	cairo_t *cr;
	const Theme *theme;
	int width, height;
	double scale;      /* device pixels in a logical one */
	PlotBox clip;      /* shapes and labels stay inside */
	GString *svg_text; /* if set, text goes here as elements, and not to `cr` */
	bool backed;       /* labels get a background, for lines that cross them */
	GArray *blocks;    /* if set, crisp boxes wait here for canvas_fill(), and not in `cr` */
	uint8_t *taken;    /* a coarse grid of where a label may not go */
} PlotCanvas;

/* Draws something on a canvas. */
typedef void (*CanvasPainter)(PlotCanvas *canvas, void *data);

void canvas_init(PlotCanvas *canvas, cairo_t *cr, int width, int height, const Theme *theme);
/* For the whole of an RGB24 image: crisp boxes are then written straight to its pixels, which
 * saves 100 ms in each frame of a million xplot items, and can only be filled. */
void canvas_use_pixels(PlotCanvas *canvas);
void canvas_clear(PlotCanvas *canvas);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PlotCanvas, canvas_clear)

PlotBox canvas_bounds(const PlotCanvas *canvas);
void canvas_clip(PlotCanvas *canvas, PlotBox box);
void canvas_colour(PlotCanvas *canvas, Colour colour, double opacity);

/* These add to the path, for canvas_fill() or canvas_stroke(). */
void canvas_box(PlotCanvas *canvas, PlotBox box);
/* Lies on whole device pixels, and covers at least one. */
void canvas_crisp_box(PlotCanvas *canvas, PlotBox box);
/* A horizontal or vertical line, as a crisp box. */
void canvas_rule(PlotCanvas *canvas, double x1, double y1, double x2, double y2, double thickness);
void canvas_line(PlotCanvas *canvas, double x1, double y1, double x2, double y2);

void canvas_fill(PlotCanvas *canvas, Colour colour);
void canvas_stroke(PlotCanvas *canvas, Colour colour, double thickness);
void canvas_stroke_dashed(PlotCanvas *canvas, Colour colour, double thickness, double dash);

typedef enum {
	MARKER_CIRCLE,
	MARKER_SQUARE,
	MARKER_UP,
	MARKER_DIAMOND,
	MARKER_DOWN,
	MARKER_CROSS,
	MARKERS,
} Marker;

/* Adds a closed outline to the path. */
void canvas_marker(PlotCanvas *canvas, Marker marker, double x, double y, double radius);

/* Keeps labels off `box`. */
void canvas_take(PlotCanvas *canvas, PlotBox box);
bool canvas_is_free(const PlotCanvas *canvas, PlotBox box);
