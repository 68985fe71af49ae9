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
	TYPE_HEIGHT = 14, /* of a line, other than a title */
	TYPE_LEADING = 18,
};

/* The share of a text's width that lies left of its x. */
#define ALIGN_LEFT 0.0
#define ALIGN_CENTRE 0.5
#define ALIGN_RIGHT 1.0

typedef enum {
	TYPE_FOR_FILES,   /* the same on any desktop; this sets fontconfig for the whole process */
	TYPE_FOR_DESKTOP, /* as the user has configured it */
} TypeUse;

/* Starts to load the fonts in the background. Otherwise the first text loads those for files. */
void type_prepare(TypeUse use);
/* Waits for that, as a program must before it exits. */
void type_wait(void);

double type_width(Font font, const char *text);

/* `y` is the middle of the line. Text that would leave the clip box ends in an ellipsis.
 * Returns the width drawn. */
double type_draw(Canvas *canvas, Font font, Colour colour, double x, double y, double align,
                 const char *text);

/* Draws a label only if it lies on free ground, which it then takes. */
bool type_label_at(Canvas *canvas, Colour colour, double x, double y, double align,
                   const char *text);
/* The same, in the first free place around a point on a rising curve. */
bool type_label(Canvas *canvas, Colour colour, double x, double y, const char *text);

/* A box of lines beside a point, the first of them bold. */
void type_card(Canvas *canvas, double x, double y, const char *text);
