/* Writes a trace in xplot's language. */
#pragma once

#include "netplot/view.h"

/* One plot for each of the view's panels but the states, over its range of time. */
bool xpl_export(const Timeline *timeline, const View *view, const char *path, GError **error);
