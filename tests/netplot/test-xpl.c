/* Reading xplot's language. */
#include "tests/netplot/sample.h"
#include "tests/netplot/xpl-bytes.h"

static const char grammar[] = "; a comment\n"
			      "new_plotter\n"
			      "timeval unsigned\n"
			      "title\n"
			      "  go <b>&\n"
			      "xunits\n"
			      "s\n"
			      "\n"
			      "red\n"
			      "timeval unsigned\n"
			      "line 1798902928.272904 4294967295 1798902928.272905 7\n"
			      "\t. 1798902929 1e3 3\n"
			      "ltext 1798902930.5 -0.25 green \n"
			      "; not a comment\n"
			      "new_plotter\n"
			      "dtime double\n"
			      "aspect_ratio 1.5\n"
			      "blue\n"
			      "dline -1.5 .5 +2 3 mauve\n"
			      "go\n"
			      "anything\n";

static const XplItem *
item_of(const Xpl *xpl, unsigned plot, unsigned item)
{
	return &g_array_index(((XplPlot *)xpl->plots->pdata[plot])->items, XplItem, item);
}

static void
check_grammar(const char *text)
{
	g_autoptr(Xpl) xpl = xpl_new();
	const XplPlot *first;

	g_assert_true(xpl_has_magic(text));
	g_assert_true(xpl_parse(xpl, text, strlen(text), NULL));
	g_assert_cmpuint(xpl->plots->len, ==, 2);
	first = xpl->plots->pdata[0];
	g_assert_cmpstr(first->title, ==, "  go <b>&");
	g_assert_cmpstr(first->x.units, ==, "s");
	g_assert_cmpuint(first->items->len, ==, 3);
	g_assert_cmpfloat_with_epsilon(item_of(xpl, 0, 0)->x2 - item_of(xpl, 0, 0)->x1, 1e-6,
	                               1e-10);
	g_assert_cmpfloat(item_of(xpl, 0, 0)->y1, ==, 4294967295.0);
	g_assert_cmpuint(item_of(xpl, 0, 0)->colour, ==, 2);
	g_assert_cmpfloat(item_of(xpl, 0, 1)->y1, ==, 1000);
	g_assert_cmpuint(item_of(xpl, 0, 1)->colour, ==, 3);
	g_assert_cmpfloat(item_of(xpl, 0, 2)->y1, ==, -0.25);
	g_assert_cmpstr(first->texts->str + item_of(xpl, 0, 2)->text, ==, "; not a comment");
	g_assert_cmpfloat(item_of(xpl, 1, 0)->x1, ==, -1.5);
	g_assert_cmpfloat(item_of(xpl, 1, 0)->y1, ==, 0.5);
	g_assert_cmpuint(item_of(xpl, 1, 0)->colour, ==, 0);
}

static void
test_grammar_reads_alike_from_any_editor(void)
{
	g_auto(GStrv) lines = g_strsplit(grammar, "\n", -1);
	g_autofree char *from_windows = g_strjoinv("\r\n", lines);
	g_autoptr(GString) text = g_string_new(from_windows);

	check_grammar(grammar);
	check_grammar(text->str);
	check_grammar(g_string_prepend(text, "\xef\xbb\xbf")->str);
}

static void
test_errors_name_their_line(void)
{
	static const char *const cases[][2] = {
		{ "", "line 1: the file ends" },
		{ "double double\rdot 1 2\r", "line 1: lines end in CR alone" },
		{ "\ndouble float\n", "line 2: should name two" },
		{ "double double\nline 1 2 3\n", "line 2: \"line\" takes X Y X Y" },
		{ "double double\r\n\r\ndot 1,5 2\r\n", "line 3: \"1,5\" is not a number" },
		{ "double double\ndot nan 2\n", "line 2: \"nan\" is not a number" },
		{ "double double\ndot 1e999 2\n", "line 2: \"1e999\" is beyond" },
		{ "double double\nmauve\n", "line 2: \"mauve\" is not an xplot command or colour" },
		{ "double double\ntimeval double\n", "line 2: changes the coordinate types" },
		{ "double double\natext 1 2\nx\n\x1b[2J\n",
		  "line 4: \"\\x1b[2J\" is not an xplot" },
		{ "double double\ntitle", "line 2: this command needs its text" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(Xpl) xpl = xpl_new();
		g_autoptr(GError) error = NULL;
		g_autofree char *start = NULL;

		g_assert_false(xpl_parse(xpl, cases[i][0], strlen(cases[i][0]), &error));
		start = g_strndup(error->message, strlen(cases[i][1]));
		g_assert_cmpstr(start, ==, cases[i][1]);
	}
}

static void
test_damaged_files_are_drawn_or_refused(void)
{
	static const char alphabet[] = "0123456789e-. \n\0x";
	static const Picture picture = { FORMAT_PNG, 400, 320, 1, &theme_light };
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	int drawn = 0;

	for (int trial = 0; trial < 2500; trial++) {
		size_t length = g_rand_int_range(random, 1, sizeof(grammar));
		g_autofree char *bytes = g_memdup(grammar, length);
		g_autoptr(Xpl) xpl = xpl_new();
		g_autoptr(GError) error = NULL;
		g_autoptr(GArray) pages = NULL;
		Layout layout;

		for (int i = 0; i < 2; i++)
			bytes[g_rand_int_range(random, 0, (int)length)] =
				alphabet[g_rand_int_range(random, 0, sizeof(alphabet))];
		if (!xpl_parse(xpl, bytes, length, &error)) {
			g_assert_true(g_str_has_prefix(error->message, "line "));
			continue;
		}
		pages = xpl_paginate(xpl);
		cairo_surface_destroy(document_render(&(Document){ .xpl = xpl, .pages = pages },
		                                      &(View){ .page = ALL_PAGES }, &picture,
		                                      &layout));
		g_assert_true(range_is_set(layout.x.range) && range_is_set(layout.y[0].range));
		drawn++;
	}
	g_assert_cmpint(drawn, >, 50);
}

int
main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/xpl/grammar-reads-alike-from-any-editor",
	                test_grammar_reads_alike_from_any_editor);
	g_test_add_func("/xpl/errors-name-their-line", test_errors_name_their_line);
	g_test_add_func("/xpl/damaged-files-are-drawn-or-refused",
	                test_damaged_files_are_drawn_or_refused);
	return g_test_run();
}
