/* The command line, and the view that it asks for. */
#include "netplot/options.h"

#include <math.h>
#include <stdlib.h>

#include "common/cli.h"
#include "common/output.h"

enum {
	DEFAULT_WIDTH = 1280,
	DEFAULT_HEIGHT = 800,
	VIEW_ACTIONS = 1 << PANELS,
};

static struct {
	char *output, *format, *from, *to, *view, *size, *theme, *connection, *predict;
	gboolean compare, follow;
	int scale;
} typed = { .scale = 1 };

static const GOptionEntry entries[] = {
	{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &typed.output,
	  "Write a .html, .png, .svg, .pdf or .xpl file, and open no window", "FILE" },
	{ "format", 0, 0, G_OPTION_ARG_STRING, &typed.format,
	  "html, png, svg, pdf or xpl, if the name does not tell", "FORMAT" },
	{ "predict", 'p', 0, G_OPTION_ARG_FILENAME, &typed.predict,
	  "Show the trace as it would run on a link, such as rtt=100ms", "LINK" },
	{ "compare", 0, 0, G_OPTION_ARG_NONE, &typed.compare, "Set two traces on one time axis",
	  NULL },
	{ "follow", 'f', 0, G_OPTION_ARG_NONE, &typed.follow,
	  "Scroll with a recording that is still being made", NULL },
	{ "from", 0, 0, G_OPTION_ARG_STRING, &typed.from,
	  "Start at a time (1.5, 200ms) or milestone (mapped)", "WHEN" },
	{ "to", 0, 0, G_OPTION_ARG_STRING, &typed.to, "End at a time or milestone", "WHEN" },
	{ "view", 0, 0, G_OPTION_ARG_STRING, &typed.view,
	  "Any of actions,states,round-trips,requests,replies,sequence (all)", "LIST" },
	{ "connection", 'c', 0, G_OPTION_ARG_STRING, &typed.connection,
	  "Plot this connection (the busiest in view)", "ID|PROGRAM" },
	{ "size", 0, 0, G_OPTION_ARG_STRING, &typed.size, "The size in pixels (1280x800)", "WxH" },
	{ "scale", 0, 0, G_OPTION_ARG_INT, &typed.scale,
	  "Multiply a PNG's pixels, for print or HiDPI (1)", "N" },
	{ "theme", 0, 0, G_OPTION_ARG_STRING, &typed.theme, "light or dark", "THEME" },
	{ 0 },
};

static unsigned
parse_view(const char *text)
{
	static const struct {
		const char *name;
		unsigned panels;
	} views[] = {
		{ "all", ALL_PANELS | VIEW_ACTIONS },
		{ "actions", VIEW_ACTIONS },
		{ "states", 1 << PANEL_STATES },
		{ "round-trips", 1 << PANEL_ROUND_TRIPS },
		{ "requests", 1 << PANEL_REQUESTS },
		{ "replies", 1 << PANEL_REPLIES },
		{ "sequence", 1 << PANEL_REQUESTS | 1 << PANEL_REPLIES },
	};
	g_auto(GStrv) names = g_strsplit(*text ? text : " ", ",", -1);
	unsigned panels = 0;

	for (char **name = names; *name; name++) {
		size_t i = 0;

		g_strdelimit(g_strstrip(*name), "_ ", '-');
		while (i < G_N_ELEMENTS(views) && g_ascii_strcasecmp(*name, views[i].name) != 0)
			i++;
		if (i == G_N_ELEMENTS(views))
			cli_usage("--view: \"%s\" is not all, actions, states, round-trips, "
			          "requests, replies or sequence",
			          *name);
		panels |= views[i].panels;
	}
	return panels;
}

static void
parse_picture(Picture *picture)
{
	g_autoptr(GError) error = NULL;

	*picture =
		(Picture){ .width = DEFAULT_WIDTH, .height = DEFAULT_HEIGHT, .scale = typed.scale };
	if (typed.size &&
	    !quantity_parse_dimensions(typed.size, &picture->width, &picture->height, &error))
		cli_usage("--size: %s", error->message);
	if (picture->scale < 1 || MIN(picture->width, picture->height) < PICTURE_MIN_SIDE ||
	    MAX(picture->width, picture->height) > PICTURE_MAX_SIDE / picture->scale)
		cli_usage("each side must be at least %d pixels, and at most %d after a --scale of "
		          "1 or more",
		          PICTURE_MIN_SIDE, PICTURE_MAX_SIDE);

	if (typed.theme && g_ascii_strcasecmp(typed.theme, "dark") == 0)
		picture->theme = &theme_dark;
	else if (typed.theme && g_ascii_strcasecmp(typed.theme, "light") == 0)
		picture->theme = &theme_light;
	else if (typed.theme)
		cli_usage("--theme: \"%s\" is not light or dark", typed.theme);

	if (typed.format && !format_from_name(typed.format, &picture->format))
		cli_usage("--format: \"%s\" is not html, png, svg, pdf or xpl", typed.format);
	if (!typed.format && typed.output && !g_str_equal(typed.output, "-") &&
	    !format_from_name(typed.output, &picture->format))
		cli_usage("%s does not end in .html, .png, .svg, .pdf or .xpl; rename it, or give "
		          "--format",
		          typed.output);
}

static Bound
parse_bound(const char *option, const char *text)
{
	g_autoptr(GError) error = NULL;
	Bound bound = { 0 };

	if (text && !bound_parse(text, &bound, &error))
		cli_usage("%s: %s", option, error->message);
	return bound;
}

void
options_parse(PlotOptions *options, int argc, char **argv)
{
	g_autoptr(GOptionContext) context = g_option_context_new("[FILE...]");
	g_autoptr(GError) error = NULL;

	g_option_context_set_summary(
		context,
		"Plots an X11 trace, a packet capture or xplot files, in a window or to a file.");
	g_option_context_set_description(
		context,
		"Examples:\n"
		"  netplot app.xcap\n"
		"  netplot app.xcap --to painted -o start-up.png\n"
		"  netplot app.xcap --predict rtt=100ms,via=ssh -o report.html\n\n"
		"In the window, drag to zoom, click to go back, and press ? for the rest.\n");
	g_option_context_add_main_entries(context, entries, NULL);
	cli_parse("netplot", context, &argc, &argv);

	unsigned panels = typed.view ? parse_view(typed.view) : 0;

	*options = (PlotOptions){
		.paths = (const char *const *)argv + 1,
		.output = typed.output,
		.from = parse_bound("--from", typed.from),
		.to = parse_bound("--to", typed.to),
		.panels = panels == VIEW_ACTIONS ? 1 << PANEL_STATES : panels & ALL_PANELS,
		.without_actions = panels && !(panels & VIEW_ACTIONS),
		.compare = typed.compare,
		.follow = typed.follow,
		.predict = typed.predict,
		.connection = typed.connection,
	};
	parse_picture(&options->picture);
	if (typed.predict && !link_parse(typed.predict, &options->link, &error))
		cli_usage("--predict: %s", error->message);
	if (typed.compare && argc != 3)
		cli_usage("--compare takes two traces, BEFORE and AFTER");
	if (typed.follow && (argc != 2 || typed.output))
		cli_usage("--follow takes one trace, and shows it in the window");
	if (typed.output && argc < 2)
		cli_usage("name a trace, capture or xplot file to plot");
	for (int i = 1; typed.output && i < argc; i++)
		if (output_is_input(typed.output, argv[i]))
			cli_usage("writing %s would displace the input; choose another name",
			          typed.output);
}

DocumentReading
options_reading(const PlotOptions *options)
{
	return (DocumentReading){
		.repeatable = !options->output || options->picture.format == FORMAT_HTML ||
		              MAX(options->from.kind, options->to.kind) >= BOUND_CLOCK,
		.compare = options->compare,
		.link = options->predict ? &options->link : NULL,
	};
}

static bool
resolve_bound(const Document *document, Bound bound, double start, double *value, GError **error)
{
	if (bound.kind == BOUND_TIME)
		*value = start + bound.time_ns / 1e9;
	if (bound.kind != BOUND_MILESTONE)
		return true;
	*value = document->timeline ? document->timeline->milestones_s[bound.milestone] : NAN;
	return !isnan(*value) || fail(error, "%s has no \"%s\" milestone; give a time instead",
	                              document->title, milestone_names[bound.milestone]);
}

/* A mark or a time of day was placed as recorded, and lies elsewhere in a prediction. */
static void
move_to_prediction(const Timeline *timeline, const Bound *asked, Bound *placed)
{
	int64_t origin_ns = timeline->report->origin_ns;

	if (asked->kind >= BOUND_CLOCK && placed->kind == BOUND_TIME)
		placed->time_ns = timeline_from_recorded_ns(timeline, origin_ns + placed->time_ns) -
		                  origin_ns;
}

static bool
resolve_range(const PlotOptions *options, const Document *document, Range *range, GError **error)
{
	const XplPage *page =
		document->timeline ? NULL : &g_array_index(document->pages, XplPage, 0);
	Range whole = document->timeline ? document->timeline->extent : page->x;
	double start = page && page->plots[0]->x.unit == UNIT_CLOCK ? whole.low : 0;

	if (document->before)
		whole.high = fmax(whole.high, document->before->timeline->extent.high);
	if (options->from.kind == BOUND_NONE && options->to.kind == BOUND_NONE)
		return true;
	if (page && document->pages->len > 1)
		return fail(error,
		            "these plots share no time axis for --from and --to; give one file");

	Bound from = options->from, to = options->to;
	int64_t origin_ns;

	if (!document->timeline && MAX(from.kind, to.kind) >= BOUND_CLOCK)
		return fail(error, "marks and times of day are for traces; give a time instead");
	*range = whole;
	if (document->timeline) {
		if (!bounds_place(document_input(document), &from, &to, &origin_ns, error))
			return false;
		move_to_prediction(document->timeline, &options->from, &from);
		move_to_prediction(document->timeline, &options->to, &to);
	}
	if (!resolve_bound(document, from, start, &range->low, error) ||
	    !resolve_bound(document, to, start, &range->high, error))
		return false;
	if (range->low >= whole.high)
		return fail(error, "--from is past the end of %s, at %s", document->title,
		            quantity_time(whole.high - start).text);
	return range_is_set(*range) || fail(error, "--from must be earlier than --to");
}

bool
options_view(const PlotOptions *options, const Document *document, View *view, GError **error)
{
	*view = (View){
		.panels = options->panels
		                  ?: document->before ? 1 << PANEL_STATES | 1 << PANEL_ROUND_TRIPS
		                                      : ALL_PANELS,
		.without_actions = options->without_actions,
		.page = options->output ? ALL_PAGES : 0,
	};
	if (!document->timeline &&
	    (options->connection || view->panels != ALL_PANELS || options->predict))
		return fail(error,
		            "--connection, --view and --predict are for traces, not xplot files");
	if (options->connection) {
		view->connection =
			timeline_find_connection(document->timeline, options->connection);
		if (!view->connection)
			return fail(error, "%s has no connection \"%s\"; xcapanalyse lists them",
			            document->title, options->connection);
	}
	return resolve_range(options, document, &view->zoom.x, error);
}
