/* A flame graph of a report's call stacks, the outermost callers on top. A box is as wide as the
 * cost of its waits on the report's link, and the lowest of each column is the request. Frames
 * that only pass calls on, as main loops and signals do, are left out. */
#pragma once

#include "analyse/report.h"
#include "netplot/draw/canvas.h"

typedef struct {
	const char *name;   /* a function or request, or else a module without symbols */
	const char *module; /* NULL for a request */
	double left, right; /* shares of the width */
	int row;
	double cost_s;
	uint64_t round_trips;
} FlameBox;

/* An array of FlameBox, which borrow from the report. If `focus` names a function in the stacks,
 * the graph is of that function alone. */
GArray *flame_new(const Report *report, const char *focus);
int flame_height(const GArray *flame);
/* A CanvasPainter. */
void flame_draw(PlotCanvas *canvas, void *flame);
/* NULL if there is none. */
const FlameBox *flame_at(const GArray *flame, int width, double x, double y);
/* Several lines, which the caller frees. */
char *flame_describe(const FlameBox *box);
