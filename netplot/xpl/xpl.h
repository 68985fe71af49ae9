/* Plots in the language of Tim Shepard's xplot, which tcptrace writes too. */
#pragma once

#include <zlib.h>

#include "netplot/draw/axis.h"

typedef enum {
	XPL_LINE,
	XPL_DLINE,
	XPL_DOT,
	XPL_X,
	XPL_PLUS,
	XPL_BOX,
	XPL_DIAMOND,
	XPL_UTICK,
	XPL_DTICK,
	XPL_LTICK,
	XPL_RTICK,
	XPL_HTICK,
	XPL_VTICK,
	XPL_UARROW,
	XPL_DARROW,
	XPL_LARROW,
	XPL_RARROW,
	XPL_INVISIBLE,
	XPL_ATEXT,
	XPL_BTEXT,
	XPL_CTEXT,
	XPL_LTEXT,
	XPL_RTEXT,
	XPL_SHAPES,
} XplShape;

enum {
	XPL_COLOURS = 10,
	XPL_CHUNK = 256,
};

typedef struct {
	double x1, y1, x2, y2; /* the same point twice, except for a line */
	uint32_t text;         /* an offset into XplPlot.texts */
	uint8_t shape, colour;
} XplItem;

typedef struct {
	Range x, y;
} XplBounds;

typedef struct {
	AxisUnit unit;
	char *label, *units; /* NULL if not given */
} XplAxis;

typedef struct {
	char *title; /* NULL if not given */
	XplAxis x, y;
	double aspect_ratio; /* 0 if free */
	GArray *items;       /* XplItem */
	GArray *chunks;      /* the XplBounds of each XPL_CHUNK items */
	GString *texts;      /* printable, each ended by a NUL */
	XplBounds bounds;    /* low above high if there are no items */
} XplPlot;

typedef struct {
	GPtrArray *plots; /* XplPlot */
	/* Times of day count from this midnight, so that a double holds their microseconds. */
	int64_t midnight_s;
	bool has_midnight;
	size_t n_lines, n_bytes, n_text_bytes; /* read so far, for the limits */
} Xpl;

Xpl *xpl_new(void);
void xpl_free(Xpl *xpl);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Xpl, xpl_free)

/* Whether a file that starts with this string is in the language. */
bool xpl_has_magic(const char *start);

/* Adds the plots of one file, and closes it. An error in its text starts "line N: ". */
bool xpl_read(Xpl *xpl, gzFile file, GError **error);

/* Draws the items between two axes. */
void xpl_plot_draw(PlotCanvas *canvas, const XplPlot *plot, const Axis *x, const Axis *y);
