/* Text on a canvas, for one thread. It must be printable UTF-8, and is never taken for markup. */
#pragma once

#include "netplot/draw/canvas.h"

typedef enum {
	FONT_PLAIN,
	FONT_BOLD,
	FONT_TITLE,
	FONTS,
} Font;

enum {
	LINE_HEIGHT = 14, /* of a line, other than a title */
	LINE_LEADING = 18,
};

/* The share of a text's width that lies left of its x. */
#define ALIGN_LEFT 0.0
#define ALIGN_CENTRE 0.5
#define ALIGN_RIGHT 1.0

#define FONT_FAMILIES "DejaVu Sans, sans-serif"

double font_width(Font font, const char *text);

/* `y` is the middle of the line. Text that would leave the clip box ends in an ellipsis.
 * Returns the width drawn. */
double canvas_text(PlotCanvas *canvas, Font font, Colour colour, double x, double y, double align,
                   const char *text);

/* Draws a label only if it overlaps nothing, and keeps later labels off it. */
bool canvas_label_at(PlotCanvas *canvas, Colour colour, double x, double y, double align,
                     const char *text);
/* The same, in the first free place around a point on a rising curve. */
bool canvas_label(PlotCanvas *canvas, Colour colour, double x, double y, const char *text);

/* A box of lines, the first of them bold, in a corner of `bounds` that is clear of what it
 * describes. That is `subjects`, of which there is at least one. */
void canvas_card(PlotCanvas *canvas, PlotBox bounds, const PlotBox *subjects, size_t n_subjects,
                 const char *text);
