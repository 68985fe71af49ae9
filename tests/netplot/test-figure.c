/* The picture of a trace, and the questions that a window asks of it. */
#include <glib/gstdio.h>
#include <math.h>

#include "netplot/figure/figure.h"
#include "netplot/figure/frame.h"
#include "netplot/model/describe.h"
#include "netplot/model/list.h"
#include "tests/netplot/sample.h"

static void
test_plot_and_report_agree(void)
{
	g_autoptr(Document) document =
		sample_open((Sample){ .turns = 1000, .connections = 7, .burst = 2 });
	const Timeline *timeline = document->timeline;
	const Report *report = timeline->report;
	g_autoptr(GArray) tallies = round_trips_tally_all(timeline->round_trips, (Rows){ 0, 1000 });

	g_assert_cmpuint(timeline->round_trips->waits->length, ==, 1000);
	g_assert_cmpfloat_with_epsilon(
		table_last(&timeline->states->blocked[BLOCKED_ROUND_TRIP], SPAN_TOTAL) / 1e9,
		report->all.block_reply_s.value, 1e-9);
	g_assert_cmpuint(tallies->len, ==, 2);
	for (unsigned i = 0; i < tallies->len; i++) {
		const ReportTraffic *traffic = &g_array_index(report->by_request, ReportTraffic, i);
		WaitTotal tally = g_array_index(tallies, WaitTotal, i);

		g_assert_cmpstr(timeline_wait_name(timeline, tally.name), ==, traffic->name->text);
		g_assert_cmpuint(tally.count, ==, i ? 250 : 750);
		g_assert_cmpfloat_with_epsilon(tally.wait_ns / 1e9, traffic->wait_s.value, 1e-9);
	}
}

/* Among 300 connections, the troubled one has no strip of its own. */
static void
test_zooming_out_hides_no_trouble(void)
{
	for (int trial = 0; trial < 4; trial++) {
		Sample sample = { 30000, trial / 2 ? 300 : 1, .troubled = trial % 2 };
		g_autoptr(Document) document = sample_open(sample);
		Layout layout;
		cairo_surface_t *image = sample_render(document, (View){ 0 }, &layout);
		PlotBox strip = { layout.x.from, layout.strips[0].top, layout.x.to,
			          layout.strips[0].bottom };
		double pitch = (strip.bottom - strip.top) / INCIDENTS;

		for (Incident kind = 0; kind < INCIDENTS; kind++) {
			PlotBox band = { strip.left, strip.bottom - (kind + 1) * pitch + 2,
				         strip.right, strip.bottom - kind * pitch - 2 };
			Colour colour =
				kind == INCIDENT_GAP ? theme_light.accent : theme_light.alarm;

			g_assert_cmpint(count_pixels(image, band, colour) > 0, ==, sample.troubled);
		}
		cairo_surface_destroy(image);
	}
}

static void
test_a_pause_is_shaded_unless_it_ends_a_recording(void)
{
	static const struct {
		const char *marks;
		double extent_s, shaded_s;
	} cases[] = {
		{ ".pr.", 3, 1 }, { "pmr.", 3, 2 }, { "...p", 3, 0 },
		{ "p...", 0, 0 }, { "...m", 4, 0 },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(Document) document =
			sample_open((Sample){ .turns = 4, .marks = cases[i].marks });
		Layout layout;
		cairo_surface_t *image = sample_render(document, (View){ 0 }, &layout);
		PlotBox row = { layout.x.from, layout.strips[0].top, layout.x.to,
			        layout.strips[0].top + 1 };
		double shaded = count_pixels(image, row, pause_colour(&theme_light));

		g_assert_cmpfloat_with_epsilon(document->timeline->extent.high, cases[i].extent_s,
		                               0.1);
		g_assert_cmpfloat_with_epsilon(axis_value(&layout.x, row.left + shaded) -
		                                       layout.x.range.low,
		                               cases[i].shaded_s, 0.1);
		cairo_surface_destroy(image);
	}
}

static void
test_search_visits_every_match_in_order(void)
{
	g_autoptr(Document) document =
		sample_open((Sample){ .turns = 200, .connections = 3, .burst = 1 });
	const Timeline *timeline = document->timeline;
	g_autoptr(MessageList) list = message_list_new(timeline, " getPROP", NULL, NULL, NULL);
	MessageRef ref = { 0 };

	g_assert_cmpuint(list->rows.length, ==, 50);
	for (size_t index = 0; index < 50; index++) {
		g_assert_cmpuint(message_list_step(list, ref, 0, false), ==, index);
		ref = message_list_get(list, index);
		g_assert_cmpuint(ref.connection->id, ==, (4 * index + 3) % 3 + 1);
		g_assert_cmpuint(message_list_step(list, ref, 0, true), ==, (index + 49) % 50);
	}
	g_assert_cmpuint(message_list_step(list, ref, 0, false), ==, 0);
}

static void
test_a_query_picks_its_messages(void)
{
	static const struct {
		const char *query;
		size_t count;
	} cases[] = {
		{ "", 600 },
		{ "wm_state", 150 },
		{ "absent", 0 },
		{ "IS:Reply", 200 },
		{ "is:wait", 200 },
		{ "is:wait -internatom", 50 },
		{ "-internatom", 300 },
		{ "is:request  poly", 200 },
		{ "load_atoms", 200 },
	};
	g_autoptr(Document) document =
		sample_open((Sample){ .turns = 200, .connections = 3, .burst = 1 });

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(MessageList) list =
			message_list_new(document->timeline, cases[i].query, NULL, NULL, NULL);

		g_test_message("%s", cases[i].query);
		g_assert_cmpuint(list->rows.length, ==, cases[i].count);
	}
}

static void
test_a_prediction_has_the_simulators_times(void)
{
	g_autoptr(Document) recorded =
		sample_open((Sample){ .turns = 200, .connections = 1, .burst = 2, .marks = "m" });
	g_autoptr(Document) document = document_reread(
		recorded, (DocumentReading){ .link = &(Link){ .rtt_ns = 5L * SAMPLE_RTT_NS } },
		NULL);
	const Timeline *timeline = document->timeline;
	const PackedTable *waits = timeline->round_trips->waits;
	g_autoptr(MessageList) list = message_list_new(timeline, "", NULL, NULL, NULL);
	Range part = { 5.05, 10.05 };
	g_auto(RangeReports) reports = { 0 };
	Rows rows = table_between(waits, SPAN_END, timeline_ns(timeline, part.low),
	                          timeline_ns(timeline, part.high));

	g_assert_cmpuint(list->rows.length, ==, 800);
	g_assert_cmpuint(waits->length, ==, recorded->timeline->round_trips->waits->length);
	g_assert_cmpfloat(
		fabs(timeline->extent.high - report_costed(timeline->report)->duration_s.value), <,
		1e-3);
	g_assert_cmpfloat(fabs(span_length(waits, 100) / 1e9 - 0.1), <, 1e-3);
	g_assert_true(document_analyse(document, part, NULL, NULL, NULL, &reports, NULL));
	g_assert_cmpfloat(reports.report->round_trips.value, ==, rows.end - rows.first);
	g_assert_false(reports.report->cost_link_is_own);
}

static void
test_a_card_covers_neither_pointer_nor_message(void)
{
	for (int i = 0; i < 200; i++) {
		double x = g_test_rand_double_range(0, 700), y = g_test_rand_double_range(0, 400);
		PlotBox subjects[] = { { x, y, x, y }, { x - 8, 380 - y / 2, x + 8, 396 - y / 2 } };
		cairo_surface_t *image = cairo_image_surface_create(CAIRO_FORMAT_RGB24, 700, 400);
		cairo_t *cr = cairo_create(image);
		g_auto(PlotCanvas) canvas;

		canvas_init(&canvas, cr, 700, 400, &theme_light);
		canvas_card(&canvas, canvas_bounds(&canvas), subjects, 2,
		            "A card\nwith a line that is far longer than half of the plot is wide, "
		            "and more\n3\n4\n5\n6\n7\n8");
		cairo_surface_flush(image);
		g_assert_cmpint(count_pixels(image, canvas_bounds(&canvas), theme_light.background),
		                >, 10000);
		for (size_t k = 0; k < G_N_ELEMENTS(subjects); k++)
			g_assert_cmpint(
				count_pixels(image,
			                     (PlotBox){ fmax(subjects[k].left, 0), subjects[k].top,
			                                fmin(subjects[k].right, 699),
			                                fmin(subjects[k].bottom, 399) },
			                     theme_light.background),
				==, 0);
		cairo_destroy(cr);
		cairo_surface_destroy(image);
	}
}

static void
test_search_finds_the_atom_that_a_label_shows(void)
{
	/* Properties are chosen at random, so a few are WM_NAME and the like, which X predefines.
	 */
	g_autoptr(Document) document = sample_open((Sample){ .turns = 8000, .text = "other" });
	g_autoptr(MessageList) list = message_list_new(document->timeline, "wm_", NULL, NULL, NULL);
	g_autofree char *label = NULL;

	g_assert_cmpuint(list->rows.length, >, 0);
	label = describe_briefly(document->timeline, message_list_get(list, 0), true);
	g_assert_true(g_str_has_prefix(label, "GetProperty WM_"));
}

static void
test_hovering_tells_the_wait_and_call_site(void)
{
	g_autoptr(Document) document = sample_open((Sample){ .turns = 20000 });
	const Timeline *timeline = document->timeline;
	MessageRef request = { timeline->connections->pdata[0], TRACE_TO_SERVER, 12344 }, found;
	g_autofree char *text = NULL;
	Layout layout;
	double x, y;

	cairo_surface_destroy(sample_render(
		document, (View){ .zoom.x = timeline_surroundings(timeline, request) }, &layout));
	g_assert_true(figure_locate(timeline, &layout, request, &x, &y));
	text = figure_describe(timeline, &layout, x + 3, y + 2, &found);
	g_assert_cmpuint(found.row, ==, request.row);
	g_assert_true(g_str_has_prefix(text, "InternAtom request\n#1 app at "));
	g_assert_nonnull(
		strstr(text, "24 bytes, sequence number 12,345\nRound trip: waited 20.0 ms\n"));
	g_assert_nonnull(strstr(text, "load_atoms"));
	g_assert_nonnull(strstr(text, "name: WM_STATE"));
}

/* From a microsecond to far beyond both ends, with the pointer anywhere. */
static void
test_any_view_shows_its_own_range(void)
{
	g_autoptr(Document) document = sample_open((Sample){ 3000, 9, 5, .troubled = true });
	g_autoptr(GRand) random = g_rand_new_with_seed(1);

	for (int trial = 0; trial < 60; trial++) {
		double from = g_rand_double_range(random, -5, 70);
		View view = { .zoom.x = { from,
			                  from + pow(10, g_rand_double_range(random, -6, 3)) },
			      .panels = g_rand_int_range(random, 1, ALL_PANELS + 1) };
		Picture picture = { FORMAT_PNG, g_rand_int_range(random, PICTURE_MIN_SIDE, 900),
			            g_rand_int_range(random, PICTURE_MIN_SIDE, 700), 1 + trial % 2,
			            &theme_dark };
		Layout layout;
		cairo_surface_t *image;
		MessageRef ref;

		if (trial % 3 == 0)
			view.zoom.y[PANEL_REQUESTS] = (Range){ 20000, 20002 + trial * trial };
		image = document_render(document, &view, &picture, &layout);
		g_assert_cmpint(cairo_surface_status(image), ==, CAIRO_STATUS_SUCCESS);
		g_assert_cmpfloat(layout.x.range.low, ==, from);
		g_assert_cmpfloat(layout_extent(&layout).bottom, <, picture.height);
		for (int y = 0; y < picture.height; y += 7)
			g_free(figure_describe(document->timeline, &layout,
			                       g_rand_int_range(random, 0, picture.width), y,
			                       &ref));
		cairo_surface_destroy(image);
	}
}

static void
test_absurd_traces_keep_their_order(void)
{
	for (unsigned seed = 1; seed <= 25; seed++) {
		g_autoptr(Document) document =
			sample_open((Sample){ 40, 3, 1, true, .wild_seed = seed });
		const Timeline *timeline = document->timeline;
		const PackedTable *waits = timeline->round_trips->waits;
		g_autoptr(MessageList) list = message_list_new(timeline, "o", NULL, NULL, NULL);
		g_autoptr(Document) predicted = document_reread(
			document,
			(DocumentReading){ .link = &(Link){ 100000000, .rate_bps = 1e6 } }, NULL);
		View view = { .panels = ALL_PANELS };
		Layout layout;
		MessageRef ref;

		for (size_t row = 1; row < waits->length; row++)
			g_assert_cmpint(table_get(waits, SPAN_END, row - 1), <=,
			                table_get(waits, SPAN_END, row));
		if (predicted)
			cairo_surface_destroy(sample_render(predicted, view, &layout));
		if (list->rows.length && seed % 3)
			view.zoom.x = timeline_surroundings(timeline, message_list_get(list, 0));
		cairo_surface_destroy(sample_render(document, view, &layout));
		g_assert_true(range_is_set(layout.x.range) &&
		              range_is_set(layout.y[PANEL_REQUESTS].range));
		for (int y = 0; y < 1080; y += 5)
			g_free(figure_describe(timeline, &layout, 960, y, &ref));
		g_assert_true(document_export(document, &view, &(Picture){ .format = FORMAT_XPL },
		                              "/dev/null", NULL));
	}
}

static char *
exported(const Document *document, PictureFormat format, Range zoom)
{
	g_autofree char *folder = g_dir_make_tmp(NULL, NULL);
	g_autofree char *path = g_build_filename(folder, "plot", NULL);
	Document untitled = { "", .timeline = document->timeline };
	View view = { .zoom.x = zoom, .panels = ALL_PANELS };
	char *text = NULL;

	g_assert_true(document_export(
		&untitled, &view, &(Picture){ format, 1280, 800, 1, &theme_light }, path, NULL));
	g_assert_true(g_file_get_contents(path, &text, NULL, NULL));
	g_unlink(path);
	g_rmdir(folder);
	/* Cairo numbers each SVG surface anew. */
	return format == FORMAT_SVG
	               ? memmove(text, strstr(text, "<rect"), strlen(strstr(text, "<rect")) + 1)
	               : text;
}

/* Two recordings differ only in which keys were shifted. So must their files, and only if zoomed.
 */
static void
test_files_show_typing_only_as_a_whole(void)
{
	static const struct {
		Range zoom;
		bool shown;
	} cases[] = {
		{ { 0, 0 }, false }, { { 0, 99 }, false }, { { 1, 12 }, false }, { { 6, 8 }, true }
	};
	g_autoptr(Document) first = sample_open((Sample){ 20, 2, .keys = "......aAaaAaaa......" });
	g_autoptr(Document) second = sample_open((Sample){ 20, 2, .keys = "......aaaAaaAa......" });

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		for (int xpl = 0; xpl < 2; xpl++) {
			g_autofree char *a =
				exported(first, xpl ? FORMAT_XPL : FORMAT_SVG, cases[i].zoom);
			g_autofree char *b =
				exported(second, xpl ? FORMAT_XPL : FORMAT_SVG, cases[i].zoom);

			g_assert_cmpint(!g_str_equal(a, b), ==, cases[i].shown);
			g_assert_cmpint(strstr(a, "KeyPress") != NULL, ==, cases[i].shown);
			g_assert_nonnull(strstr(a, "InternAtom"));
		}
	}
}

static void
test_shortcuts_are_not_typing(void)
{
	g_autoptr(Document) document =
		sample_open((Sample){ 24, .keys = "aa....aaa.a....a....aAa." });

	g_assert_cmpuint(document->timeline->typing.length, ==, 2);
}

static void
test_typing_lasts_until_the_program_catches_up(void)
{
	g_autoptr(Document) document = sample_open((Sample){ 300, .keys = "aaa" });
	const Timeline *timeline = document->timeline;

	g_assert_cmpfloat(timeline->extent.high, >, 6);
	g_assert_cmpint(typing_hidden_at(timeline, (Range){ 0 },
	                                 timeline_ns(timeline, timeline->extent.high)),
	                ==, 0);
}

static void
test_unknown_is_never_zero(void)
{
	g_autoptr(Document) lossy = sample_open((Sample){ 8, .undecoded = true });
	g_autoptr(Document) paused = sample_open((Sample){ 4, .marks = ".pr." });
	g_autofree char *whole = exported(lossy, FORMAT_SVG, (Range){ 0 });
	g_autofree char *pause = exported(paused, FORMAT_SVG, (Range){ 2.3, 2.7 });
	g_autofree char *range =
		describe_range(lossy->timeline, NULL, lossy->timeline->report, (Range){ 0, 1 });

	g_assert_nonnull(
		strstr(whole, "at least 8 round trips · at least 8 requests · n/a events"));
	g_assert_nonnull(strstr(whole, ">at least 8 in view<"));
	g_assert_nonnull(strstr(range, "Round trips\tat least 8\t"));
	g_assert_nonnull(strstr(pause, ">n/a in view<"));
	g_assert_null(strstr(pause, "0 packets"));
}

int
main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/figure/plot-and-report-agree", test_plot_and_report_agree);
	g_test_add_func("/figure/zooming-out-hides-no-trouble", test_zooming_out_hides_no_trouble);
	g_test_add_func("/figure/a-pause-is-shaded-unless-it-ends-a-recording",
	                test_a_pause_is_shaded_unless_it_ends_a_recording);
	g_test_add_func("/figure/search-finds-the-atom-that-a-label-shows",
	                test_search_finds_the_atom_that_a_label_shows);
	g_test_add_func("/figure/search-visits-every-match-in-order",
	                test_search_visits_every_match_in_order);
	g_test_add_func("/figure/a-query-picks-its-messages", test_a_query_picks_its_messages);
	g_test_add_func("/figure/a-prediction-has-the-simulators-times",
	                test_a_prediction_has_the_simulators_times);
	g_test_add_func("/figure/a-card-covers-neither-pointer-nor-message",
	                test_a_card_covers_neither_pointer_nor_message);
	g_test_add_func("/figure/hovering-tells-the-wait-and-call-site",
	                test_hovering_tells_the_wait_and_call_site);
	g_test_add_func("/figure/any-view-shows-its-own-range", test_any_view_shows_its_own_range);
	g_test_add_func("/figure/absurd-traces-keep-their-order",
	                test_absurd_traces_keep_their_order);
	g_test_add_func("/figure/files-show-typing-only-as-a-whole",
	                test_files_show_typing_only_as_a_whole);
	g_test_add_func("/figure/shortcuts-are-not-typing", test_shortcuts_are_not_typing);
	g_test_add_func("/figure/unknown-is-never-zero", test_unknown_is_never_zero);
	g_test_add_func("/figure/typing-lasts-until-the-program-catches-up",
	                test_typing_lasts_until_the_program_catches_up);
	return g_test_run();
}
