/* What the user chose to look at, and where it ended up on the canvas. */
#pragma once

#include "netplot/model/timeline.h"

/* From top to bottom. A page of xplot files uses the places for its plots, in order. */
typedef enum {
	PANEL_STATES,
	PANEL_ROUND_TRIPS,
	PANEL_REQUESTS,
	PANEL_REPLIES,
	PANELS,
} Panel;

enum {
	ALL_PANELS = (1 << PANELS) - 1,
	MAX_STRIPS = 6,
	ALL_PAGES = -1,
};

/* A range that is not set fits the data. */
typedef struct {
	Range x, y[PANELS];
	PlotConnection *connection; /* the one to which the y ranges apply, if any are set */
} Zoom;

typedef struct {
	Zoom zoom;
	unsigned panels;            /* a bit for each Panel */
	PlotConnection *connection; /* NULL to follow the busiest in view */
	MessageRef focus;           /* a message whose connection must show */
	int page;                   /* of xplot files; ALL_PAGES tiles them */
	double heights[PANELS];     /* of the plots, in proportion; 0 for the usual */
	bool without_actions;
	double latest_s; /* unless 0, a view that is not zoomed shows only so much, at the end */
	bool anonymous;  /* no names of atoms, colours or fonts; no typing at any zoom */
	bool untitled;   /* standalone, but on a page that has the title and caveats */
	bool standalone; /* with the title and caveats, which a window shows elsewhere */
} View;

typedef struct {
	const PlotConnection *connection; /* NULL for all together */
	double top, bottom;
} Strip;

typedef struct {
	unsigned panels;
	Axis x, y[PANELS];
	Range whole;                /* of x, when not zoomed */
	PlotConnection *connection; /* in the sequence panels */
	RoundTrips *round_trips;    /* in theirs */
	Strip strips[MAX_STRIPS + 1];
	size_t n_strips;
	PlotBox actions, frames; /* their tracks, which have no height if they are not shown */
} Layout;

static inline bool
layout_has(const Layout *layout, Panel panel)
{
	return layout->panels & 1U << panel;
}

static inline PlotBox
layout_box(const Layout *layout, Panel panel)
{
	return axis_box(&layout->x, &layout->y[panel]);
}

/* From the top of the first panel to the bottom of the last. */
static inline PlotBox
layout_extent(const Layout *layout)
{
	return (PlotBox){ layout->x.from, layout->y[__builtin_ctz(layout->panels)].to, layout->x.to,
		          layout->y[31 - __builtin_clz(layout->panels)].from };
}

/* The panel at this height, or PANELS. */
static inline Panel
layout_panel_at(const Layout *layout, double y)
{
	Panel panel = 0;

	while (panel < PANELS && !(layout_has(layout, panel) && y >= layout->y[panel].to &&
	                           y <= layout->y[panel].from))
		panel++;
	return panel;
}
