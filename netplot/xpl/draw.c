/* Draws the items of an xplot plot. Zoomed out, most land on the pixels of an earlier one, and are
 * skipped. */
#include <math.h>

#include "netplot/draw/text.h"
#include "netplot/xpl/xpl.h"

enum {
	SEEN_BITS = 16,
	BATCH = 16, /* strokes in a path: cairo's time grows faster than their crossings */
	REACH = 6,  /* of a glyph from its point */
};

/* Strokes from x,y to x,y, in pixels from the item's point. */
static const struct {
	int n_strokes;
	int8_t strokes[4][4];
} glyphs[XPL_SHAPES] = {
	[XPL_DOT] = { 2, { { 0, 0, 1, 0 }, { 0, 1, 1, 1 } } },
	[XPL_X] = { 2, { { -3, -3, 3, 3 }, { -3, 3, 3, -3 } } },
	[XPL_PLUS] = { 2, { { -3, 0, 3, 0 }, { 0, -3, 0, 3 } } },
	[XPL_BOX] = { 4,
	              { { -3, -3, 3, -3 }, { 3, -3, 3, 3 }, { 3, 3, -3, 3 }, { -3, 3, -3, -3 } } },
	[XPL_DIAMOND] = { 4,
	                  { { 0, -4, 4, 0 }, { 4, 0, 0, 4 }, { 0, 4, -4, 0 }, { -4, 0, 0, -4 } } },
	[XPL_UTICK] = { 1, { { 0, 0, 0, -4 } } },
	[XPL_DTICK] = { 1, { { 0, 0, 0, 4 } } },
	[XPL_LTICK] = { 1, { { 0, 0, -4, 0 } } },
	[XPL_RTICK] = { 1, { { 0, 0, 4, 0 } } },
	[XPL_HTICK] = { 1, { { -3, 0, 3, 0 } } },
	[XPL_VTICK] = { 1, { { 0, -3, 0, 3 } } },
	[XPL_UARROW] = { 2, { { -3, 3, 0, 0 }, { 0, 0, 3, 3 } } },
	[XPL_DARROW] = { 2, { { -3, -3, 0, 0 }, { 0, 0, 3, -3 } } },
	[XPL_LARROW] = { 2, { { 3, -3, 0, 0 }, { 0, 0, 3, 3 } } },
	[XPL_RARROW] = { 2, { { -3, -3, 0, 0 }, { 0, 0, -3, 3 } } },
};

static const struct {
	double dx, dy, align;
} text_places[XPL_SHAPES] = {
	[XPL_ATEXT] = { 0, -11, ALIGN_CENTRE }, [XPL_BTEXT] = { 0, 11, ALIGN_CENTRE },
	[XPL_CTEXT] = { 0, 0, ALIGN_CENTRE },   [XPL_LTEXT] = { -5, 0, ALIGN_RIGHT },
	[XPL_RTEXT] = { 5, 0, ALIGN_LEFT },
};

typedef struct {
	PlotCanvas *canvas;
	const XplPlot *plot;
	Axis x, y;
	GArray *kept[XPL_COLOURS], *texts; /* indices of the items to draw */
	uint64_t *seen; /* fingerprints of recent items, each in the slot that it hashes to */
} XplDrawing;

/* xplot's colours suit a black screen; these are their likes in the theme. */
static Colour
colour_of(const Theme *theme, unsigned number)
{
	const Colour colours[XPL_COLOURS] = {
		theme->foreground, theme->series[2], theme->alarm,     theme->round_trip,
		theme->congested,  theme->accent,    theme->series[1], theme->window_closed,
		theme->event_wait, theme->window,
	};

	return colours[number];
}

static uint64_t
mix(uint64_t hash, double pixel, double scale)
{
	return (hash ^ hash >> 29) * UINT64_C(0x9e3779b97f4a7c15) +
	       (uint64_t)(int64_t)CLAMP(pixel * scale, -1e18, 1e18);
}

static XplItem
item_in_pixels(const XplDrawing *drawing, uint32_t index)
{
	XplItem item = g_array_index(drawing->plot->items, XplItem, index);

	item.x1 = axis_pixel(&drawing->x, item.x1);
	item.x2 = axis_pixel(&drawing->x, item.x2);
	item.y1 = axis_pixel(&drawing->y, item.y1);
	item.y2 = axis_pixel(&drawing->y, item.y2);
	return item;
}

static void
keep_if_visible(XplDrawing *drawing, uint32_t index)
{
	XplItem item = item_in_pixels(drawing, index);
	PlotBox near = box_grow(drawing->canvas->clip, REACH);
	double scale = drawing->canvas->scale;
	uint64_t hash = 1 + item.shape * XPL_COLOURS + item.colour;

	if (MAX(item.x1, item.x2) < near.left || MIN(item.x1, item.x2) > near.right ||
	    MAX(item.y1, item.y2) < near.top || MIN(item.y1, item.y2) > near.bottom)
		return;
	hash = mix(mix(hash, item.x1, scale), item.y1, scale);
	hash = mix(mix(mix(hash, item.x2, scale), item.y2, scale), 0, 0);
	if (drawing->seen[hash >> (64 - SEEN_BITS)] == hash)
		return;
	drawing->seen[hash >> (64 - SEEN_BITS)] = hash;
	g_array_append_val(item.shape >= XPL_ATEXT ? drawing->texts : drawing->kept[item.colour],
	                   index);
}

static void
find_visible(XplDrawing *drawing)
{
	const XplPlot *plot = drawing->plot;

	for (unsigned i = 0; i < plot->chunks->len; i++) {
		const XplBounds *chunk = &g_array_index(plot->chunks, XplBounds, i);

		if (!range_overlaps(chunk->x, drawing->x.range) ||
		    !range_overlaps(chunk->y, drawing->y.range))
			continue;
		for (unsigned j = i * XPL_CHUNK; j < MIN((i + 1) * XPL_CHUNK, plot->items->len);
		     j++)
			keep_if_visible(drawing, j);
	}
}

/* Upright and level strokes are crisp boxes, which are filled; the others are stroked. */
static void
add_stroke(PlotCanvas *canvas, bool slanted, double x1, double y1, double x2, double y2)
{
	if (slanted != (fabs(x1 - x2) >= 1 && fabs(y1 - y2) >= 1))
		return;
	if (slanted)
		canvas_line(canvas, x1, y1, x2, y2);
	else
		canvas_rule(canvas, x1, y1, x2, y2, 1);
}

static void
add_glyph(PlotCanvas *canvas, bool slanted, XplShape shape, double x, double y)
{
	x = floor(x) + 0.5;
	y = floor(y) + 0.5;
	for (int i = 0; i < glyphs[shape].n_strokes; i++) {
		const int8_t *stroke = glyphs[shape].strokes[i];

		add_stroke(canvas, slanted, x + stroke[0], y + stroke[1], x + stroke[2],
		           y + stroke[3]);
	}
}

static void
draw_strokes(const XplDrawing *drawing, int number, bool slanted)
{
	PlotCanvas *canvas = drawing->canvas;
	const GArray *items = drawing->kept[number];
	Colour colour = colour_of(canvas->theme, number);

	for (unsigned i = 0; i < items->len; i++) {
		XplItem item = item_in_pixels(drawing, g_array_index(items, uint32_t, i));

		if (item.shape <= XPL_DLINE)
			add_stroke(canvas, slanted, item.x1, item.y1, item.x2, item.y2);
		if (item.shape == XPL_DLINE)
			add_glyph(canvas, slanted, XPL_DOT, item.x2, item.y2);
		add_glyph(canvas, slanted, item.shape == XPL_DLINE ? XPL_DOT : item.shape, item.x1,
		          item.y1);
		if ((i + 1) % BATCH && i + 1 < items->len)
			continue;
		if (slanted)
			canvas_stroke(canvas, colour, 1);
		else
			canvas_fill(canvas, colour);
	}
}

void
xpl_plot_draw(PlotCanvas *canvas, const XplPlot *plot, const Axis *x, const Axis *y)
{
	g_autofree uint64_t *seen = g_new0(uint64_t, 1 << SEEN_BITS);
	g_autoptr(GArray) texts = g_array_new(false, false, sizeof(uint32_t));
	XplDrawing drawing = { canvas, plot, *x, *y, .texts = texts, .seen = seen };

	for (int colour = 0; colour < XPL_COLOURS; colour++)
		drawing.kept[colour] = g_array_new(false, false, sizeof(uint32_t));
	find_visible(&drawing);

	/* Red, for retransmissions, goes on top. */
	for (int i = 0; i < XPL_COLOURS; i++) {
		int colour = (i + 3) % XPL_COLOURS;

		draw_strokes(&drawing, colour, false);
		draw_strokes(&drawing, colour, true);
		g_array_unref(drawing.kept[colour]);
	}
	canvas_clip(canvas, box_grow(canvas->clip, LINE_HEIGHT));
	for (unsigned i = 0; i < texts->len; i++) {
		XplItem item = item_in_pixels(&drawing, g_array_index(texts, uint32_t, i));

		canvas_label_at(canvas, colour_of(canvas->theme, item.colour),
		                item.x1 + text_places[item.shape].dx,
		                item.y1 + text_places[item.shape].dy, text_places[item.shape].align,
		                plot->texts->str + item.text);
	}
}
