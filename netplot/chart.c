/* Charts of measurements, as lines with markers or as grouped bars. */
#include "netplot/chart.h"

#include <math.h>

#include "common/cli.h"
#include "common/text.h"
#include "netplot/draw/picture.h"
#include "netplot/draw/text.h"

enum {
	WIDTH = 900,
	HEIGHT = 540,
	MARGIN = 18,
	SWATCH = 28,
	MAX_BAR = 56,
	GROUP_LINES = 3,
	GROUP_GAP = 8,
	MAX_GROUP = 160,
	BESIDE_PLOT = 380, /* the most that an axis and a legend take */
};

typedef struct {
	unsigned series;
	ChartStyle style;
	double x, y; /* as on their axes; the x of a bar is the number of its group */
} Datum;

struct Chart {
	char *title, *subtitle, *x_label, *y_label;
	Axis x, y;
	GPtrArray *series, *groups; /* names */
	GArray *data;               /* Datum, in order of x */
	bool has_predictions;
};

Chart *
chart_new(const char *title, const char *subtitle, ChartAxis x, ChartAxis y)
{
	Chart *chart = g_new(Chart, 1);

	*chart = (Chart){
		.title = text_printable(title, -1),
		.subtitle = text_printable(subtitle ?: "", -1),
		.x_label = text_printable(x.label ?: "", -1),
		.y_label = text_printable(y.label ?: "", -1),
		.x = { { INFINITY, -INFINITY }, .unit = x.unit, .logarithmic = x.logarithmic },
		.y = { { INFINITY, -INFINITY }, .unit = y.unit, .logarithmic = y.logarithmic },
		.series = g_ptr_array_new_with_free_func(g_free),
		.groups = g_ptr_array_new_with_free_func(g_free),
		.data = g_array_new(false, false, sizeof(Datum)),
	};
	return chart;
}

void
chart_free(Chart *chart)
{
	if (!chart)
		return;
	g_free(chart->title);
	g_free(chart->subtitle);
	g_free(chart->x_label);
	g_free(chart->y_label);
	g_ptr_array_unref(chart->series);
	g_ptr_array_unref(chart->groups);
	g_array_unref(chart->data);
	g_free(chart);
}

static unsigned
number_of(GPtrArray *names, const char *name)
{
	g_autofree char *printable = text_printable(name, -1);
	unsigned number;

	if (g_ptr_array_find_with_equal_func(names, printable, g_str_equal, &number))
		return number;
	g_ptr_array_add(names, g_steal_pointer(&printable));
	return names->len - 1;
}

static void
add(Chart *chart, const char *series, ChartStyle style, double x, double y)
{
	Datum datum = { number_of(chart->series, series), style, x,
		        chart->y.logarithmic ? log10(y) : y };
	unsigned place = chart->data->len;

	if (!isfinite(datum.x) || !isfinite(datum.y))
		return;
	while (place > 0 && g_array_index(chart->data, Datum, place - 1).x > x)
		place--;
	g_array_insert_val(chart->data, place, datum);
	chart->has_predictions |= style == CHART_PREDICTED;
	chart->x.range = (Range){ fmin(chart->x.range.low, x), fmax(chart->x.range.high, x) };
	chart->y.range =
		(Range){ fmin(chart->y.range.low, datum.y), fmax(chart->y.range.high, datum.y) };
}

void
chart_add_point(Chart *chart, const char *series, ChartStyle style, double x, double y)
{
	add(chart, series, style, chart->x.logarithmic ? log10(x) : x, y);
}

void
chart_add_bar(Chart *chart, const char *series, ChartStyle style, const char *group, double y)
{
	add(chart, series, style, number_of(chart->groups, group), y);
}

static Colour
series_colour(const PlotCanvas *canvas, unsigned series)
{
	return canvas->theme->series[series % THEME_SERIES];
}

/* Finishes the path as a shape: solid if measured, hollow if predicted. */
static void
paint_shape(PlotCanvas *canvas, Colour colour, ChartStyle style)
{
	canvas_colour(canvas, style == CHART_MEASURED ? colour : canvas->theme->background, 1);
	cairo_fill_preserve(canvas->cr);
	canvas_stroke(canvas, colour, 1.5);
}

static void
paint_line(PlotCanvas *canvas, Colour colour, ChartStyle style)
{
	if (style == CHART_MEASURED)
		canvas_stroke(canvas, colour, 2);
	else
		canvas_stroke_dashed(canvas, colour, 1.5, 5);
}

/* Once the colours run out, they pair with other markers. */
static Marker
series_marker(unsigned series)
{
	return (series + series / THEME_SERIES) % MARKERS;
}

static void
draw_series(PlotCanvas *canvas, const Chart *chart, const Axis *x, const Axis *y, unsigned series,
            ChartStyle style)
{
	const Datum *data = (const Datum *)chart->data->data;
	Colour colour = series_colour(canvas, series);

	for (unsigned i = 0; i < chart->data->len; i++)
		if (data[i].series == series && data[i].style == style)
			cairo_line_to(canvas->cr, axis_pixel(x, data[i].x),
			              axis_pixel(y, data[i].y));
	paint_line(canvas, colour, style);
	for (unsigned i = 0; i < chart->data->len; i++)
		if (data[i].series == series && data[i].style == style)
			canvas_marker(canvas, series_marker(series), axis_pixel(x, data[i].x),
			              axis_pixel(y, data[i].y), style == CHART_MEASURED ? 3 : 5);
	paint_shape(canvas, colour, style);
}

/* Breaks after spaces and hyphens, to fit the clip box. */
static void
draw_group_name(PlotCanvas *canvas, double x, double y, const char *name)
{
	for (int line = 1; *name; line++, y += LINE_HEIGHT) {
		g_autofree char *text = g_strdup(name);

		for (size_t end = strlen(text) - 1; line < GROUP_LINES && end > 0; end--)
			if (strchr(" -", text[end - 1]) &&
			    font_width(FONT_PLAIN, text) > canvas->clip.right - canvas->clip.left)
				text[end] = '\0';
		name += strlen(text);
		canvas_text(canvas, FONT_PLAIN, canvas->theme->foreground, x, y, ALIGN_CENTRE,
		            g_strchomp(text));
	}
}

/* 2 if the group has predictions, each of which stands beside its measurement, and otherwise 1. */
static unsigned
count_styles(const Chart *chart, double group)
{
	const Datum *data = (const Datum *)chart->data->data;

	for (unsigned i = 0; i < chart->data->len; i++)
		if (data[i].x == group && data[i].style == CHART_PREDICTED)
			return 2;
	return 1;
}

static void
draw_bars(PlotCanvas *canvas, const Chart *chart, const Axis *x, const Axis *y)
{
	double pitch = (x->to - x->from) / chart->groups->len, n_series = chart->series->len;
	double width = fmin(0.8 * pitch / n_series / (1 + chart->has_predictions), MAX_BAR);
	double base = y->logarithmic ? y->from : axis_pixel(y, 0);

	for (unsigned i = 0; i < chart->data->len; i++) {
		const Datum *bar = &g_array_index(chart->data, Datum, i);
		double slot =
			(bar->series - n_series / 2) * count_styles(chart, bar->x) + bar->style;
		double left = axis_pixel(x, bar->x) + slot * width;

		canvas_box(canvas, (PlotBox){ left + 1.5, axis_pixel(y, bar->y), left + width - 1.5,
		                              base });
		paint_shape(canvas, series_colour(canvas, bar->series), bar->style);
	}
	for (unsigned i = 0; i < chart->groups->len; i++) {
		double middle = axis_pixel(x, i);

		canvas_clip(canvas,
		            (PlotBox){ middle - pitch / 2 + 2, 0, middle + pitch / 2 - 2, HEIGHT });
		draw_group_name(canvas, middle, y->from + 15, chart->groups->pdata[i]);
	}
	canvas_clip(canvas, canvas_bounds(canvas));
}

static void
draw_key(PlotCanvas *canvas, const Chart *chart, double x, double y, const char *name,
         Colour colour, Marker marker, ChartStyle style)
{
	if (chart->groups->len) {
		canvas_marker(canvas, MARKER_SQUARE, x + SWATCH / 2.0, y, 6);
	} else {
		canvas_line(canvas, x, y, x + SWATCH, y);
		paint_line(canvas, colour, style);
		canvas_marker(canvas, marker, x + SWATCH / 2.0, y, style == CHART_MEASURED ? 3 : 5);
	}
	paint_shape(canvas, colour, style);
	canvas_text(canvas, FONT_PLAIN, canvas->theme->foreground, x + SWATCH + 8, y, ALIGN_LEFT,
	            name);
}

/* Draws the legend at the right edge, and returns where it starts. */
static double
draw_legend(PlotCanvas *canvas, const Chart *chart, double y)
{
	static const char *const styles[] = { "measured", "predicted" };
	double x, width = font_width(FONT_PLAIN, styles[CHART_PREDICTED]);

	for (unsigned i = 0; i < chart->series->len; i++)
		width = fmax(width, font_width(FONT_PLAIN, chart->series->pdata[i]));
	x = canvas->width - MARGIN - fmin(width, WIDTH / 4.0) - SWATCH - 8;
	for (unsigned i = 0; i < chart->series->len; i++, y += LINE_LEADING + 4)
		draw_key(canvas, chart, x, y, chart->series->pdata[i], series_colour(canvas, i),
		         series_marker(i), CHART_MEASURED);
	for (ChartStyle style = 0; chart->has_predictions && style <= CHART_PREDICTED; style++)
		draw_key(canvas, chart, x, y + 12 + style * (LINE_LEADING + 4), styles[style],
		         canvas->theme->muted, MARKER_CIRCLE, style);
	return x;
}

static Range
fit(const Axis *axis, bool from_zero)
{
	Range range = axis->range.low <= axis->range.high ? axis->range : (Range){ 0, 1 };

	if (axis->logarithmic)
		return range_pad(range, 1, 0.06);
	if (from_zero && range.low >= 0)
		return (Range){ 0, range.high > 0 ? range.high * 1.06 : 1 };
	return range_pad(range, range_is_set(range) ? 0 : 1, 0.04);
}

static void
paint_chart(PlotCanvas *canvas, void *data)
{
	const Chart *chart = data;
	const Theme *theme = canvas->theme;
	Axis x = chart->x, y = chart->y;

	canvas_text(canvas, FONT_TITLE, theme->foreground, MARGIN, 24, ALIGN_LEFT, chart->title);
	canvas_text(canvas, FONT_PLAIN, theme->muted, MARGIN, 46, ALIGN_LEFT, chart->subtitle);
	y.range = fit(&y, true);
	y.from = HEIGHT - 56 - (chart->groups->len ? (GROUP_LINES - 1) * LINE_HEIGHT : 0);
	y.to = *chart->subtitle ? 88 : 70;
	x.range = chart->groups->len ? (Range){ -0.5, chart->groups->len - 0.5 } : fit(&x, false);
	x.from = MARGIN + axis_label_width(&y);
	x.to = draw_legend(canvas, chart, y.to + 8) - MARGIN;
	canvas_text(canvas, FONT_BOLD, theme->foreground, MARGIN, y.to - 16, ALIGN_LEFT,
	            chart->y_label);
	canvas_text(canvas, FONT_BOLD, theme->foreground, (x.from + x.to) / 2, HEIGHT - MARGIN,
	            ALIGN_CENTRE, chart->x_label);
	axis_draw_y(canvas, &y, axis_box(&x, &y));

	if (chart->groups->len) {
		draw_bars(canvas, chart, &x, &y);
		return;
	}
	axis_draw_x(canvas, &x, axis_box(&x, &y), true);
	for (int style = CHART_PREDICTED; style >= CHART_MEASURED; style--)
		for (unsigned series = 0; series < chart->series->len; series++)
			draw_series(canvas, chart, &x, &y, series, style);
}

/* With many groups, a chart widens rather than cut a word of their names. */
static int
choose_width(const Chart *chart)
{
	double widest = 0;

	for (unsigned i = 0; i < chart->groups->len; i++) {
		g_auto(GStrv) words = g_strsplit_set(chart->groups->pdata[i], " -", -1);

		for (char **word = words; *word; word++)
			widest = fmax(widest, font_width(FONT_PLAIN, *word));
	}
	return (int)CLAMP(chart->groups->len * fmin(widest + GROUP_GAP, MAX_GROUP) + BESIDE_PLOT,
	                  WIDTH, 4 * WIDTH);
}

bool
chart_write(const Chart *chart, const char *path, GError **error)
{
	Picture picture = {
		.width = choose_width(chart), .height = HEIGHT, .scale = 2, .theme = &theme_light
	};

	if (!format_from_name(path, &picture.format) || picture.format >= FORMAT_XPL)
		return fail(error, "%s: a chart's name must end in .png, .svg or .pdf", path);
	return picture_write(&picture, path, paint_chart, (void *)chart, error);
}
