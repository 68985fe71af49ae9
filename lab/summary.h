/* What a matrix leaves beside its traces: a CSV, charts, and a table on standard output. */
#pragma once

#include "lab/cell.h"

#define SUMMARY_CSV "results.csv"

/* The figure that says how long the command took over a transport. */
Figure summary_figure(const Cell *baseline, const Transport *transport);

/* The repeats of a cell must be next to one another in `cells`. */
bool summary_write(GPtrArray *cells, const Cell *baseline, const char *folder,
                   const char *chart_format, GError **error);
