/* Charts of measurements, as lines with markers or as grouped bars, in netplot's style. */
#pragma once

#include "netplot/draw/axis.h"

typedef struct Chart Chart;

typedef struct {
	const char *label;
	AxisUnit unit; /* UNIT_NUMBER, UNIT_SECONDS, UNIT_BYTES or UNIT_RATE */
	bool logarithmic;
} ChartAxis;

typedef enum {
	CHART_MEASURED,  /* a solid line or bar */
	CHART_PREDICTED, /* dashed and hollow, in the same series' colour */
} ChartStyle;

/* Every string is copied, and made printable. `subtitle` may be NULL. */
Chart *chart_new(const char *title, const char *subtitle, ChartAxis x, ChartAxis y);
void chart_free(Chart *chart);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Chart, chart_free)

/* A chart has points or bars, not both. Series and groups are known by name, and appear in the
 * order first given. A value that its axis cannot show, such as NAN, is left out. */
void chart_add_point(Chart *chart, const char *series, ChartStyle style, double x, double y);
void chart_add_bar(Chart *chart, const char *series, ChartStyle style, const char *group, double y);

/* `path` ends in .png, .svg or .pdf. */
bool chart_write(const Chart *chart, const char *path, GError **error);
