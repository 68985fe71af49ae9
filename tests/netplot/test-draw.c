/* The canvas, axes and charts. */
#include <glib/gstdio.h>
#include <math.h>

#include "netplot/chart.h"
#include "tests/netplot/sample.h"

static void
paint_far_lines(PlotCanvas *canvas, void *far)
{
	canvas_line(canvas, 0, 10, *(double *)far, 10);
	canvas_stroke(canvas, 0, 2);
	canvas_rule(canvas, -*(double *)far, 50.5, *(double *)far, 50.5, 1);
	canvas_fill(canvas, 0);
}

static void
test_lines_to_far_points_are_drawn(void)
{
	static const Picture picture = { FORMAT_PNG, 400, 400, 1, &theme_light };
	static double distances[] = { 1e3, 1e7, 1e15, 1e300 };

	for (size_t i = 0; i < G_N_ELEMENTS(distances); i++) {
		cairo_surface_t *image = picture_render(&picture, paint_far_lines, &distances[i]);

		g_assert_cmpint(count_pixels(image, (PlotBox){ 0, 0, 400, 400 }, 0), ==, 3 * 400);
		cairo_surface_destroy(image);
	}
}

static void
paint_boxes(PlotCanvas *canvas, void *by_cairo)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);

	if (by_cairo)
		g_clear_pointer(&canvas->blocks, g_array_unref);
	canvas_clip(canvas, box_grow(canvas_bounds(canvas), 20));
	for (int i = 0; i < 600; i++) {
		double x = g_rand_double_range(random, -50, 450),
		       y = g_rand_double_range(random, -50, 450);

		canvas_crisp_box(canvas, (PlotBox){ x, y, x + g_rand_double_range(random, -40, 40),
		                                    y + i % 7 });
		if (i % 3 == 2)
			canvas_fill(canvas, g_rand_int(random) >> 8);
	}
}

static void
test_boxes_are_the_same_with_and_without_cairo(void)
{
	for (int scale = 1; scale <= 3; scale++) {
		Picture picture = { FORMAT_PNG, 400, 400, scale, &theme_light };
		cairo_surface_t *direct = picture_render(&picture, paint_boxes, NULL);
		cairo_surface_t *by_cairo = picture_render(&picture, paint_boxes, &picture);
		size_t size = (size_t)400 * 400 * 4 * scale * scale;

		g_assert_cmpmem(cairo_image_surface_get_data(direct), size,
		                cairo_image_surface_get_data(by_cairo), size);
		cairo_surface_destroy(direct);
		cairo_surface_destroy(by_cairo);
	}
}

static void
test_values_show_their_units_and_no_idle_figures(void)
{
	static const struct {
		AxisUnit unit;
		double value, step;
		const char *text;
	} cases[] = {
		{ UNIT_SECONDS, 25, 5, "25 s" },
		{ UNIT_SECONDS, 0.35, 0.05, "350 ms" },
		{ UNIT_SECONDS, 26.512344, 2e-6, "26.512344 s" },
		{ UNIT_BYTES, 1.5e6, 5e5, "1.5 MB" },
		{ UNIT_BYTES, 3145720, 20, "3,145,720 B" },
		{ UNIT_COUNT, -4000, 2000, "-4,000" },
		{ UNIT_RATE, 1e7, 1e7, "10 Mbit/s" },
		{ UNIT_NUMBER, 2e20, 1e20, "2e+20" },
		{ UNIT_CLOCK, 45296.5, 0.5, "12:34:56.5" },
		{ UNIT_CLOCK, 86400 + 59.9999, 0.01, "00:01:00.00" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		Axis axis = { { 0, cases[i].value }, .unit = cases[i].unit };
		QuantityText text = axis_format(&axis, cases[i].value, cases[i].step);

		g_assert_cmpstr(text.text, ==, cases[i].text);
	}
}

static char *
chart_as_svg(const Chart *chart)
{
	g_autofree char *folder = g_dir_make_tmp(NULL, NULL);
	g_autofree char *path = g_build_filename(folder, "chart.svg", NULL);
	char *svg = NULL;

	g_assert_true(chart_write(chart, path, NULL));
	g_assert_true(g_file_get_contents(path, &svg, NULL, NULL));
	g_unlink(path);
	g_rmdir(folder);
	return svg;
}

static void
test_chart_leaves_out_what_a_log_axis_cannot_show(void)
{
	g_autoptr(Chart) chart = chart_new("a<b", NULL, (ChartAxis){ "Rate", UNIT_RATE, true },
	                                   (ChartAxis){ "Delay", UNIT_SECONDS, true });
	g_autofree char *svg = NULL;

	chart_add_point(chart, "ssh", CHART_MEASURED, 1e4, 100);
	chart_add_point(chart, "ssh", CHART_PREDICTED, 1e8, 0.01);
	chart_add_point(chart, "ssh", CHART_MEASURED, 0, 1);
	chart_add_point(chart, "ssh", CHART_MEASURED, 1e5, NAN);
	svg = chart_as_svg(chart);
	g_assert_nonnull(strstr(svg, ">a&lt;b<"));
	g_assert_nonnull(strstr(svg, ">100 Mbit/s<"));
	g_assert_nonnull(strstr(svg, ">10 ms<"));
	g_assert_nonnull(strstr(svg, ">predicted<"));
	g_assert_null(strstr(svg, ">1 kbit/s<"));
}

static void
test_bars_keep_the_words_of_their_names(void)
{
	g_autoptr(Chart) chart = chart_new("", NULL, (ChartAxis){ 0 }, (ChartAxis){ 0 });
	g_autofree char *svg = NULL;

	for (int i = 0; i < 9; i++) {
		g_autofree char *name = g_strdup_printf("vnc-over-%d-compressed", i);

		chart_add_bar(chart, "rtt=200ms,rate=100Mbit", CHART_MEASURED, name, i);
	}
	svg = chart_as_svg(chart);
	g_assert_nonnull(strstr(svg, ">compressed<"));
	g_assert_null(strstr(svg, "…"));
}

int
main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/draw/boxes-are-the-same-with-and-without-cairo",
	                test_boxes_are_the_same_with_and_without_cairo);
	g_test_add_func("/draw/lines-to-far-points-are-drawn", test_lines_to_far_points_are_drawn);
	g_test_add_func("/draw/values-show-their-units",
	                test_values_show_their_units_and_no_idle_figures);
	g_test_add_func("/draw/chart-leaves-out-what-a-log-axis-cannot-show",
	                test_chart_leaves_out_what_a_log_axis_cannot_show);
	g_test_add_func("/draw/bars-keep-the-words-of-their-names",
	                test_bars_keep_the_words_of_their_names);
	return g_test_run();
}
