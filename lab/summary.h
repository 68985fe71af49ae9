/* What a matrix leaves beside its traces: a CSV, charts, and a table on standard output. */
#pragma once

#include "lab/cell.h"

#define SUMMARY_ACTIONS_CSV "actions.csv"
#define SUMMARY_CSV "results.csv"
/* A regular expression for the link, the transport and the repeat of one of its rows. */
#define SUMMARY_ROW "^\"?(rtt=.*?)\"?,[0-9.]*,[0-9.]*,([a-z-]+),([0-9]{1,4}),"

/* The figure that says how long the command took over a transport. */
RunFigure summary_figure(const MatrixCell *baseline, const Transport *transport);

/* The repeats of a cell must be next to one another in `cells`. */
bool summary_write(GPtrArray *cells, const MatrixCell *baseline, const char *folder,
                   const char *chart_format, GError **error);
