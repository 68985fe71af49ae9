/* Draws xplot plots. Neighbours that cover the same time of day share a page and its axis. */
#pragma once

#include "netplot/view.h"
#include "netplot/xpl/xpl.h"

typedef struct {
	XplPlot *const *plots;
	unsigned n_plots; /* at most PANELS */
	Range x;
} XplPage;

/* An array of XplPage, which borrow from `xpl`. */
GArray *xpl_paginate(const Xpl *xpl);

void xpl_page_draw(PlotCanvas *canvas, PlotBox box, const XplPage *page, const Zoom *zoom,
                   Layout *layout);
