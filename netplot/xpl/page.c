/* Lays out a page of xplot plots, with their axes and captions. */
#include "netplot/xpl/page.h"

#include <math.h>

#include "netplot/draw/text.h"

enum {
	MARGIN = 16,
	HEADING_HEIGHT = 46,
	AXIS_HEIGHT = 50,
	MIN_SIDE = 12,
};

static bool
can_join(const XplPage *page, const XplPlot *plot)
{
	return page->n_plots < PANELS && page->plots[0]->x.unit == UNIT_CLOCK &&
	       plot->x.unit == UNIT_CLOCK && range_overlaps(plot->bounds.x, page->x);
}

static Range
unite(Range a, Range b)
{
	return (Range){ fmin(a.low, b.low), fmax(a.high, b.high) };
}

GArray *
xpl_paginate(const Xpl *xpl)
{
	GArray *pages = g_array_new(false, false, sizeof(XplPage));
	XplPlot *const *plots = (XplPlot *const *)xpl->plots->pdata;

	for (unsigned i = 0; i < xpl->plots->len;) {
		XplPage page = { plots + i, 1, plots[i]->bounds.x };

		for (i++; i < xpl->plots->len && can_join(&page, plots[i]); i++, page.n_plots++)
			page.x = unite(page.x, plots[i]->bounds.x);
		g_array_append_val(pages, page);
	}
	return pages;
}

/* Gives a range room, even if it is empty or one value. */
static Range
with_room(Range range)
{
	double size = fmax(fabs(range.low), fabs(range.high));

	if (range.low > range.high)
		return (Range){ 0, 1 };
	return range_pad(range, range_span(range) > 1e-100 ? size * 1e-12 : fmax(1, size * 1e-9),
	                 0.025);
}

/* The heights of whatever lies over a range of x. */
static Range
fit_y(const XplPlot *plot, Range x)
{
	Range y = { INFINITY, -INFINITY };

	for (unsigned i = 0; i < plot->chunks->len; i++) {
		const XplBounds *chunk = &g_array_index(plot->chunks, XplBounds, i);

		if (!range_overlaps(chunk->x, x))
			continue;
		if (chunk->x.low >= x.low && chunk->x.high <= x.high) {
			y = unite(y, chunk->y);
			continue;
		}
		for (unsigned j = i * XPL_CHUNK; j < MIN((i + 1) * XPL_CHUNK, plot->items->len);
		     j++) {
			const XplItem *item = &g_array_index(plot->items, XplItem, j);

			if (fmin(item->x1, item->x2) <= x.high && fmax(item->x1, item->x2) >= x.low)
				y = unite(y, (Range){ fmin(item->y1, item->y2),
				                      fmax(item->y1, item->y2) });
		}
	}
	return with_room(y.low <= y.high ? y : plot->bounds.y);
}

/* Widens one axis until a unit of y is `ratio` times as long as a unit of x. */
static void
keep_aspect(Axis *x, Axis *y, double ratio)
{
	double shape = (y->from - y->to) / (x->to - x->from) / CLAMP(ratio, 1e-9, 1e9);

	y->range = range_pad(y->range, range_span(x->range) * shape, 0);
	x->range = range_pad(x->range, range_span(y->range) / shape, 0);
}

static double
draw_caption(PlotCanvas *canvas, const XplAxis *axis, double x, double y, double align)
{
	g_autofree char *caption =
		axis->units ? g_strdup_printf("%s (%s)", axis->label ?: "", axis->units)
			    : g_strdup(axis->label ?: "");

	return canvas_text(canvas, FONT_PLAIN, canvas->theme->muted, x, y, align,
	                   g_strchug(caption));
}

static void
place_plots(Layout *layout, PlotBox box, const XplPage *page, const Zoom *zoom)
{
	double pitch = floor((box.bottom - box.top - AXIS_HEIGHT) / page->n_plots);

	*layout = (Layout){ .panels = (1U << page->n_plots) - 1, .whole = with_room(page->x) };
	layout->x = (Axis){ range_is_set(zoom->x) ? zoom->x : layout->whole, box.left + 4 * MARGIN,
		            .unit = page->plots[0]->x.unit };
	for (unsigned i = 0; i < page->n_plots; i++) {
		Axis *y = &layout->y[i];

		y->range = range_is_set(zoom->y[i]) ? zoom->y[i]
		                                    : fit_y(page->plots[i], layout->x.range);
		y->unit = page->plots[i]->y.unit;
		y->to = box.top + i * pitch + HEADING_HEIGHT;
		y->from = y->to + fmax(pitch - HEADING_HEIGHT, MIN_SIDE);
		layout->x.from = fmax(layout->x.from, box.left + axis_label_width(y));
	}
	layout->x.to = fmax(box.right - MARGIN, layout->x.from + MIN_SIDE);
	if (page->n_plots == 1 && page->plots[0]->aspect_ratio > 0)
		keep_aspect(&layout->x, layout->y, page->plots[0]->aspect_ratio);
}

void
xpl_page_draw(PlotCanvas *canvas, PlotBox box, const XplPage *page, const Zoom *zoom,
              Layout *layout)
{
	place_plots(layout, box, page, zoom);
	for (unsigned i = 0; i < page->n_plots; i++) {
		const XplPlot *plot = page->plots[i];
		PlotBox area = layout_box(layout, i);
		bool lowest = i + 1 == page->n_plots;
		double caption_width;

		canvas_clip(canvas, box);
		canvas_text(canvas, FONT_BOLD, canvas->theme->foreground, area.left, area.top - 28,
		            ALIGN_LEFT, plot->title ?: "");
		caption_width =
			draw_caption(canvas, &plot->y, area.left, area.top - 11, ALIGN_LEFT);
		if (lowest)
			draw_caption(canvas, &plot->x, (area.left + area.right) / 2,
			             area.bottom + 35, ALIGN_CENTRE);
		axis_draw_y(canvas, &layout->y[i], area);
		axis_draw_x(canvas, &layout->x, area, lowest);
		canvas_take(canvas, (PlotBox){ area.left, area.top - HEADING_HEIGHT + 10,
		                               area.right, area.top - 20 });
		canvas_take(canvas, (PlotBox){ area.left, area.top - 20, area.left + caption_width,
		                               area.top - 4 });
	}
	for (unsigned i = 0; i < page->n_plots; i++) {
		canvas_clip(canvas, layout_box(layout, i));
		xpl_plot_draw(canvas, page->plots[i], &layout->x, &layout->y[i]);
	}
}
