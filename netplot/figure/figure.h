/* The picture of a trace: its panels on one time axis. */
#pragma once

#include "netplot/view.h"

/* `title` shows only in a standalone view. */
void figure_draw(PlotCanvas *canvas, const Timeline *timeline, const char *title, const View *view,
                 Layout *layout);

/* Words for what lies at a point, or NULL; the caller frees them. `*ref` gets the message that
 * they are about, if any. */
char *figure_describe(const Timeline *timeline, const Layout *layout, double x, double y,
                      MessageRef *ref);

/* Where the tip of a message's arrow is, if it is in view. */
bool figure_locate(const Timeline *timeline, const Layout *layout, MessageRef ref, double *x,
                   double *y);
