/* Picture files: PNG, SVG and PDF, written with no display. */
#pragma once

#include "netplot/draw/canvas.h"

typedef enum {
	FORMAT_PNG,
	FORMAT_SVG,
	FORMAT_PDF,
	FORMAT_XPL,  /* not a picture: see netplot/xpl/export.h */
	FORMAT_HTML, /* nor this: see netplot/html.h */
} PictureFormat;

enum {
	PICTURE_MIN_SIDE = 320,
	PICTURE_MAX_SIDE = 16384, /* device pixels */
};

typedef struct {
	PictureFormat format;
	int width, height; /* logical pixels */
	int scale;         /* of a PNG */
	const Theme *theme;
} Picture;

/* From a format's name, or a file name that ends in one. */
bool format_from_name(const char *name, PictureFormat *format);

/* `paint` gets a blank canvas. */
bool picture_write(const Picture *picture, const char *path, CanvasPainter paint, void *data,
                   GError **error);

/* The same, appended to `out`. */
cairo_status_t picture_encode(GString *out, const Picture *picture, CanvasPainter paint,
                              void *data);

/* The same drawing as an image in memory. */
cairo_surface_t *picture_render(const Picture *picture, CanvasPainter paint, void *data);
