/* The picture of a trace: its panels on one time axis. */
#pragma once

#include "netplot/view.h"

/* One run in a picture. */
typedef struct {
	const Timeline *timeline;
	const char *name;
	Layout *layout; /* gets where its parts went */
} FigureRun;

/* One run; or two, before and after, on one axis. The view's connection and focus are of the last.
 * `title` shows only in a standalone view. */
void figure_draw(PlotCanvas *canvas, const FigureRun *runs, size_t n_runs, const char *title,
                 const View *view);

/* The action at a point, or NULL. */
const PlotAction *figure_action_at(const Timeline *timeline, const Layout *layout, double x,
                                   double y);

/* Words for what lies at a point, or NULL; the caller frees them. `*ref` gets the message that
 * they are about, if any. */
char *figure_describe(const Timeline *timeline, const Layout *layout, double x, double y,
                      MessageRef *ref);

/* Where the tip of a message's arrow is, if it is in view. */
bool figure_locate(const Timeline *timeline, const Layout *layout, MessageRef ref, double *x,
                   double *y);
