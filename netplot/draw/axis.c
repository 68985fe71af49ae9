/* Round ticks and their labels. */
#include "netplot/draw/axis.h"

#include <math.h>
#include <stdio.h>

#include "netplot/draw/text.h"

enum {
	MAX_TICKS = 64,
	X_SPACING = 100,
	Y_SPACING = 28,
	LABEL_GAP = 8,
	DAY_S = 86400,
};

typedef struct {
	int count;
	double pixels[MAX_TICKS];
	QuantityText labels[MAX_TICKS];
} Ticks;

/* Each name is a thousand of the one before. */
static const struct {
	double first;
	const char *names[6];
} prefixes[] = {
	[UNIT_NUMBER] = { 1, { "" } },
	[UNIT_COUNT] = { 1, { "" } },
	[UNIT_SECONDS] = { 1e-9, { " ns", " µs", " ms", " s" } },
	[UNIT_BYTES] = { 1, { " B", " kB", " MB", " GB", " TB" } },
	[UNIT_RATE] = { 1, { " bit/s", " kbit/s", " Mbit/s", " Gbit/s" } },
};

Range
range_pad(Range range, double least, double share)
{
	double span = fmax(range_span(range), least);
	double margin = (span - range_span(range)) / 2 + share * span;

	return (Range){ range.low - margin, range.high + margin };
}

static int
decimals_for(double step)
{
	double decimals = ceil(-log10(step) - 1e-6);

	return decimals > 0 ? (int)fmin(decimals, 20) : 0;
}

static QuantityText
format_clock(double seconds, double step)
{
	QuantityText out;
	int decimals = MIN(decimals_for(step), 9);
	double per_second = pow(10, decimals);
	double ticks = round((seconds - DAY_S * floor(seconds / DAY_S)) * per_second);
	int minutes = (int)CLAMP(ticks / per_second / 60, 0, 24 * 60);

	snprintf(out.text, sizeof(out.text), "%02d:%02d:%0*.*f", minutes / 60 % 24, minutes % 60,
	         decimals ? decimals + 3 : 2, decimals, ticks / per_second - 60 * minutes);
	return out;
}

/* `size` is that of the largest value which must share this one's prefix. */
static QuantityText
format(AxisUnit unit, double value, double step, double size)
{
	const char *const *name = prefixes[unit].names;
	double factor = prefixes[unit].first;
	QuantityText out;

	/* Deep in a stream, 3,145,728 B reads better than 3.145728 MB. */
	if (unit != UNIT_BYTES || size < step * 1000)
		for (; name[1] && size >= factor * 999.999; name++)
			factor *= 1000;
	value /= factor;
	step /= factor;
	if (fabs(value) < step / 2)
		value = 0;

	if (fabs(value) >= 1e13 || step < 1e-12)
		g_snprintf(out.text, sizeof(out.text), "%.*g%s",
		           CLAMP(decimals_for(step / size) + 1, 1, 15), value, *name);
	else if (step >= 1)
		g_snprintf(out.text, sizeof(out.text), "%s%s%s", value < 0 ? "-" : "",
		           quantity_count(llround(fabs(value))).text, *name);
	else
		g_snprintf(out.text, sizeof(out.text), "%.*f%s", decimals_for(step), value, *name);
	return out;
}

QuantityText
axis_format(const Axis *axis, double value, double step)
{
	if (axis->unit == UNIT_CLOCK)
		return format_clock(value, step);
	return format(axis->unit, value, step, fmax(fabs(axis->range.low), fabs(axis->range.high)));
}

static double
round_step(AxisUnit unit, double least)
{
	static const double clock_steps[] = { 15, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600 };
	double power = pow(10, floor(log10(least)));

	if (unit == UNIT_CLOCK && least > 10)
		for (size_t i = 0; i < G_N_ELEMENTS(clock_steps); i++)
			if (clock_steps[i] >= least)
				return clock_steps[i];
	if ((unit == UNIT_COUNT || unit == UNIT_BYTES) && least < 1)
		return 1;
	return power * (least <= power ? 1 : least <= 2 * power ? 2 : least <= 5 * power ? 5 : 10);
}

static void
add_tick(Ticks *ticks, const Axis *axis, double value, QuantityText label)
{
	if (ticks->count < MAX_TICKS && range_contains(axis->range, value)) {
		ticks->pixels[ticks->count] = axis_pixel(axis, value);
		ticks->labels[ticks->count++] = label;
	}
}

static void
find_logarithmic_ticks(Ticks *ticks, const Axis *axis, double least)
{
	static const int multiples[] = { 1, 2, 5 };
	int stride = (int)ceil(least), n_multiples = least <= 0.4 ? 3 : 1;

	for (int power = (int)floor(axis->range.low); power <= axis->range.high; power += stride) {
		for (int i = 0; i < n_multiples; i++) {
			double step = pow(10, power), value = multiples[i] * step;

			add_tick(ticks, axis, log10(value), format(axis->unit, value, step, value));
		}
	}
}

static void
find_ticks(Ticks *ticks, const Axis *axis, double spacing)
{
	double pixels = fmin(fabs(axis->to - axis->from), spacing * (MAX_TICKS - 1));
	double least = range_span(axis->range) * spacing / fmax(pixels, spacing);
	double step = round_step(axis->unit, least);

	ticks->count = 0;
	if (axis->logarithmic) {
		find_logarithmic_ticks(ticks, axis, least);
		return;
	}
	for (int i = 0; i < MAX_TICKS; i++) {
		double value = (ceil(axis->range.low / step) + i) * step;

		if (!(value <= axis->range.high))
			break;
		if (value >= 0 || axis->unit != UNIT_BYTES)
			add_tick(ticks, axis, value, axis_format(axis, value, step));
	}
}

static double
widest_label(const Ticks *ticks)
{
	double width = 0;

	for (int i = 0; i < ticks->count; i++)
		width = fmax(width, font_width(FONT_PLAIN, ticks->labels[i].text));
	return width;
}

double
axis_label_width(const Axis *y)
{
	Ticks ticks;

	find_ticks(&ticks, y, Y_SPACING);
	return widest_label(&ticks) + 2 * LABEL_GAP;
}

void
axis_draw_x(PlotCanvas *canvas, const Axis *x, PlotBox box, bool labelled)
{
	Ticks ticks;

	find_ticks(&ticks, x, X_SPACING);
	if (widest_label(&ticks) + 3 * LABEL_GAP > X_SPACING)
		find_ticks(&ticks, x, widest_label(&ticks) + 3 * LABEL_GAP);

	for (int i = 0; i < ticks.count; i++)
		canvas_rule(canvas, ticks.pixels[i], box.top, ticks.pixels[i], box.bottom, 1);
	canvas_fill(canvas, canvas->theme->grid);
	canvas_rule(canvas, box.left, box.bottom, box.right, box.bottom, 1);
	for (int i = 0; labelled && i < ticks.count; i++)
		canvas_rule(canvas, ticks.pixels[i], box.bottom, ticks.pixels[i], box.bottom + 4,
		            1);
	canvas_fill(canvas, canvas->theme->frame);
	for (int i = 0; labelled && i < ticks.count; i++)
		canvas_label_at(canvas, canvas->theme->muted, ticks.pixels[i], box.bottom + 15,
		                ALIGN_CENTRE, ticks.labels[i].text);
}

void
axis_draw_y(PlotCanvas *canvas, const Axis *y, PlotBox box)
{
	Ticks ticks;

	find_ticks(&ticks, y, Y_SPACING);
	for (int i = 0; i < ticks.count; i++)
		canvas_rule(canvas, box.left, ticks.pixels[i], box.right, ticks.pixels[i], 1);
	canvas_fill(canvas, canvas->theme->grid);
	canvas_rule(canvas, box.left, box.top, box.left, box.bottom, 1);
	canvas_fill(canvas, canvas->theme->frame);
	for (int i = 0; i < ticks.count; i++)
		canvas_label_at(canvas, canvas->theme->muted, box.left - LABEL_GAP, ticks.pixels[i],
		                ALIGN_RIGHT, ticks.labels[i].text);
}
