/* A surface to draw on. Cairo silently drops a shape with a far-off corner, so none reaches it. */
#include "netplot/draw/canvas.h"

#include <math.h>
#include <string.h>

enum {
	CELL = 2, /* pixels along a cell of PlotCanvas.taken */
};

/* In device pixels. */
typedef struct {
	int left, top, right, bottom;
} PixelBox;

static size_t
row_length(const PlotCanvas *canvas)
{
	return canvas->width / CELL + 1;
}

void
canvas_init(PlotCanvas *canvas, cairo_t *cr, int width, int height, const Theme *theme)
{
	*canvas = (PlotCanvas){ .cr = cr, .theme = theme, .width = width, .height = height };
	cairo_surface_get_device_scale(cairo_get_target(cr), &canvas->scale, NULL);
	canvas->clip = canvas_bounds(canvas);
	canvas->taken = g_malloc0_n(row_length(canvas), height / CELL + 1);
}

void
canvas_use_pixels(PlotCanvas *canvas)
{
	canvas->blocks = g_array_new(false, false, sizeof(PixelBox));
}

void
canvas_clear(PlotCanvas *canvas)
{
	g_clear_pointer(&canvas->blocks, g_array_unref);
	g_clear_pointer(&canvas->taken, g_free);
}

PlotBox
canvas_bounds(const PlotCanvas *canvas)
{
	return (PlotBox){ 0, 0, canvas->width, canvas->height };
}

void
canvas_clip(PlotCanvas *canvas, PlotBox box)
{
	canvas->clip = box;
}

void
canvas_colour(PlotCanvas *canvas, Colour colour, double opacity)
{
	cairo_set_source_rgba(canvas->cr, (colour >> 16) / 255.0, ((colour >> 8) & 0xff) / 255.0,
	                      (colour & 0xff) / 255.0, opacity);
}

/* Puts the corners in order and cuts the box down to `bounds`. Returns whether any is left. */
static bool
intersect(PlotBox *box, PlotBox bounds)
{
	*box = (PlotBox){
		MAX(MIN(box->left, box->right), bounds.left),
		MAX(MIN(box->top, box->bottom), bounds.top),
		MIN(MAX(box->left, box->right), bounds.right),
		MIN(MAX(box->top, box->bottom), bounds.bottom),
	};
	return box->left <= box->right && box->top <= box->bottom;
}

void
canvas_box(PlotCanvas *canvas, PlotBox box)
{
	if (intersect(&box, canvas->clip))
		cairo_rectangle(canvas->cr, box.left, box.top, box.right - box.left,
		                box.bottom - box.top);
}

static int
snap(const PlotCanvas *canvas, double position)
{
	return (int)floor(position * canvas->scale + 0.5);
}

void
canvas_crisp_box(PlotCanvas *canvas, PlotBox box)
{
	double scale = canvas->scale;
	PixelBox block;

	if (!intersect(&box, canvas->clip))
		return;
	block.left = snap(canvas, box.left);
	block.top = snap(canvas, box.top);
	block.right = MAX(snap(canvas, box.right), block.left + 1);
	block.bottom = MAX(snap(canvas, box.bottom), block.top + 1);
	if (canvas->blocks)
		g_array_append_val(canvas->blocks, block);
	else
		cairo_rectangle(canvas->cr, block.left / scale, block.top / scale,
		                (block.right - block.left) / scale,
		                (block.bottom - block.top) / scale);
}

void
canvas_rule(PlotCanvas *canvas, double x1, double y1, double x2, double y2, double thickness)
{
	PlotBox box = { MIN(x1, x2), MIN(y1, y2), MAX(x1, x2), MAX(y1, y2) };

	canvas_crisp_box(canvas, box_grow(box, thickness / 2));
}

/* Narrows [enter, leave] to where start + t * delta lies between low and high (Liang-Barsky). */
static bool
clip_axis(double start, double delta, double low, double high, double *enter, double *leave)
{
	if (delta == 0)
		return start >= low && start <= high;
	*enter = fmax(*enter, ((delta > 0 ? low : high) - start) / delta);
	*leave = fmin(*leave, ((delta > 0 ? high : low) - start) / delta);
	return *enter <= *leave && isfinite(delta);
}

void
canvas_line(PlotCanvas *canvas, double x1, double y1, double x2, double y2)
{
	PlotBox clip = canvas->clip;
	double dx = x2 - x1, dy = y2 - y1, enter = 0, leave = 1;

	if (!clip_axis(x1, dx, clip.left, clip.right, &enter, &leave) ||
	    !clip_axis(y1, dy, clip.top, clip.bottom, &enter, &leave))
		return;
	cairo_move_to(canvas->cr, CLAMP(x1 + enter * dx, clip.left, clip.right),
	              CLAMP(y1 + enter * dy, clip.top, clip.bottom));
	cairo_line_to(canvas->cr, CLAMP(x1 + leave * dx, clip.left, clip.right),
	              CLAMP(y1 + leave * dy, clip.top, clip.bottom));
}

static void
fill_blocks(PlotCanvas *canvas, Colour colour)
{
	cairo_surface_t *image = cairo_get_target(canvas->cr);
	uint32_t *pixels = (uint32_t *)cairo_image_surface_get_data(image);
	int width = cairo_image_surface_get_width(image);
	int height = cairo_image_surface_get_height(image);

	cairo_surface_flush(image);
	for (unsigned i = 0; i < canvas->blocks->len; i++) {
		PixelBox block = g_array_index(canvas->blocks, PixelBox, i);
		int left = MAX(block.left, 0), right = MIN(block.right, width);

		for (int y = MAX(block.top, 0); y < MIN(block.bottom, height); y++)
			for (int x = left; x < right; x++)
				pixels[(size_t)y * width + x] = 0xff000000 | colour;
	}
	cairo_surface_mark_dirty(image);
	g_array_set_size(canvas->blocks, 0);
}

void
canvas_fill(PlotCanvas *canvas, Colour colour)
{
	if (canvas->blocks)
		fill_blocks(canvas, colour);
	if (!cairo_has_current_point(canvas->cr))
		return;
	canvas_colour(canvas, colour, 1);
	cairo_fill(canvas->cr);
}

void
canvas_stroke(PlotCanvas *canvas, Colour colour, double thickness)
{
	canvas_colour(canvas, colour, 1);
	cairo_set_line_width(canvas->cr, thickness);
	cairo_stroke(canvas->cr);
}

void
canvas_stroke_dashed(PlotCanvas *canvas, Colour colour, double thickness, double dash)
{
	cairo_set_dash(canvas->cr, &dash, 1, 0);
	canvas_stroke(canvas, colour, thickness);
	cairo_set_dash(canvas->cr, NULL, 0, 0);
}

typedef struct {
	int corners;
	double xy[24]; /* in radii */
} Outline;

static const Outline outlines[MARKERS] = {
	[MARKER_SQUARE] = { 4, { -0.85, -0.85, 0.85, -0.85, 0.85, 0.85, -0.85, 0.85 } },
	[MARKER_UP] = { 3, { 0, -1.1, 1.1, 0.9, -1.1, 0.9 } },
	[MARKER_DIAMOND] = { 4, { 0, -1.2, 1.2, 0, 0, 1.2, -1.2, 0 } },
	[MARKER_DOWN] = { 3, { 0, 1.1, -1.1, -0.9, 1.1, -0.9 } },
	[MARKER_CROSS] = { 12,
	                   { 0, -0.4, 0.7,  -1.1, 1.1,  -0.7, 0.4,  0, 1.1,  0.7,  0.7,  1.1,
	                     0, 0.4,  -0.7, 1.1,  -1.1, 0.7,  -0.4, 0, -1.1, -0.7, -0.7, -1.1 } },
};

void
canvas_marker(PlotCanvas *canvas, Marker marker, double x, double y, double radius)
{
	const Outline *outline = &outlines[marker];

	if (!box_contains(canvas->clip, x, y))
		return;
	cairo_new_sub_path(canvas->cr);
	if (marker == MARKER_CIRCLE)
		cairo_arc(canvas->cr, x, y, radius, 0, 2 * G_PI);
	for (int i = 0; i < outline->corners; i++)
		cairo_line_to(canvas->cr, x + radius * outline->xy[2 * i],
		              y + radius * outline->xy[2 * i + 1]);
	cairo_close_path(canvas->cr);
}

void
canvas_take(PlotCanvas *canvas, PlotBox box)
{
	if (!intersect(&box, canvas->clip) || !intersect(&box, canvas_bounds(canvas)))
		return;

	int left = (int)box.left / CELL, right = (int)box.right / CELL;

	for (int row = (int)box.top / CELL; row <= (int)box.bottom / CELL; row++)
		memset(canvas->taken + row * row_length(canvas) + left, 1, right - left + 1);
}

bool
canvas_is_free(const PlotCanvas *canvas, PlotBox box)
{
	if (!box_contains(canvas->clip, box.left, box.top) ||
	    !box_contains(canvas->clip, box.right, box.bottom) ||
	    !intersect(&box, canvas_bounds(canvas)))
		return false;

	int left = (int)box.left / CELL, right = (int)box.right / CELL;

	for (int row = (int)box.top / CELL; row <= (int)box.bottom / CELL; row++)
		if (memchr(canvas->taken + row * row_length(canvas) + left, 1, right - left + 1))
			return false;
	return true;
}
