/* Axes: the mapping from values to pixels, round ticks and their labels. */
#pragma once

#include "common/quantity.h"
#include "netplot/draw/canvas.h"

typedef struct {
	double low, high;
} Range;

static inline double
range_span(Range range)
{
	return range.high - range.low;
}

/* A range of zeros stands for "not chosen". */
static inline bool
range_is_set(Range range)
{
	return range.high > range.low;
}

static inline bool
range_contains(Range range, double value)
{
	return value >= range.low && value <= range.high;
}

static inline bool
range_overlaps(Range a, Range b)
{
	return a.low <= b.high && a.high >= b.low;
}

static inline Range
range_shift(Range range, double distance)
{
	return (Range){ range.low + distance, range.high + distance };
}

/* Widens `range` to at least `least`, and then by a share of itself at each end. */
Range range_pad(Range range, double least, double share);

typedef enum {
	UNIT_NUMBER,
	UNIT_COUNT, /* whole numbers */
	UNIT_SECONDS,
	UNIT_BYTES,
	UNIT_RATE,  /* bits a second */
	UNIT_CLOCK, /* seconds since midnight */
} AxisUnit;

typedef struct {
	Range range;     /* on a logarithmic axis, of the logarithms */
	double from, to; /* the pixels of range.low and range.high */
	AxisUnit unit;
	bool logarithmic;
} Axis;

static inline double
axis_pixel(const Axis *axis, double value)
{
	return axis->from +
	       (value - axis->range.low) * ((axis->to - axis->from) / range_span(axis->range));
}

static inline double
axis_value(const Axis *axis, double pixel)
{
	return axis->range.low +
	       (pixel - axis->from) * (range_span(axis->range) / (axis->to - axis->from));
}

/* The area between two axes. */
static inline PlotBox
axis_box(const Axis *x, const Axis *y)
{
	return (PlotBox){ x->from, y->to, x->to, y->from };
}

/* A value on a linear axis, with the figures that tell it from one `step` away. */
QuantityText axis_format(const Axis *axis, double value, double step);

/* The room that the labels of a vertical axis need. */
double axis_label_width(const Axis *y);

/* Grid lines across `box`. Labels go below it for x, and left of it for y. */
void axis_draw_x(PlotCanvas *canvas, const Axis *x, PlotBox box, bool labelled);
void axis_draw_y(PlotCanvas *canvas, const Axis *y, PlotBox box);
