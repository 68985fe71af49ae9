/* xcaplab's command line. */
#include "lab/options.h"

#include <string.h>

#include "common/cli.h"
#include "common/clock.h"
#include "common/quantity.h"

#define DEFAULT_SETTLE_NS (5 * SECOND)
#define DEFAULT_TIMEOUT_NS (600 * SECOND)
/* These keep advise within two minutes at 100 ms. */
#define ADVISE_SETTLE_NS (3 * SECOND)
#define ADVISE_TIMEOUT_NS (75 * SECOND)
#define ADVISE_TIMEOUT_RTTS 750
#define MAX_WAIT_NS (1000 * 3600 * SECOND)

enum {
	MAX_REPEATS = 1000,
	MAX_DEFAULT_JOBS = 8,
	ADVISE_JOBS = 10, /* its long runs mostly wait */
};

static void
add_paper_grid(GArray *links)
{
	for (unsigned cell = 0; cell < LINK_PAPER_GRID; cell++)
		matrix_add_route(links, (MatrixRoute){ .link = link_paper(cell) });
}

static gboolean
on_link(const char *name, const char *value, void *data, GError **error)
{
	GArray *links = ((LabOptions *)data)->links;
	/* Here via= may name any transport, and not only those that link_parse() knows. */
	g_autoptr(GRegex) via =
		g_regex_new("\\bvia\\s*=\\s*([\\w-]+)", G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
	g_auto(GStrv) parts = g_regex_split(via, value, 0);
	g_autofree char *raw = g_regex_replace_literal(via, value, -1, 0, "via=raw", 0, NULL);
	MatrixRoute route = { 0 };

	if (g_ascii_strcasecmp(value, "paper") == 0) {
		add_paper_grid(links);
		return TRUE;
	}
	if (!link_parse(raw, &route.link, error) ||
	    (parts[1] && !(route.transport = transport_find(parts[1], error))))
		return FALSE;
	matrix_add_route(links, route);
	return TRUE;
}

static void
add_transport(GPtrArray *chosen, const Transport *transport)
{
	if (!g_ptr_array_find(chosen, transport, NULL))
		g_ptr_array_add(chosen, (void *)transport);
}

static gboolean
on_via(const char *name, const char *value, void *data, GError **error)
{
	GPtrArray *chosen = ((LabOptions *)data)->transports;
	g_auto(GStrv) words = g_strsplit_set(value, ", ", -1);

	for (char **word = words; *word; word++) {
		if (g_ascii_strcasecmp(*word, "all") == 0) {
			for (const Transport *transport = transports; transport->name; transport++)
				add_transport(chosen, transport);
		} else if (**word) {
			const Transport *transport = transport_find(*word, error);

			if (!transport)
				return FALSE;
			add_transport(chosen, transport);
		}
	}
	return TRUE;
}

static gboolean
on_wait(const char *name, const char *value, void *data, GError **error)
{
	Experiment *experiment = &((LabOptions *)data)->plan.experiment;
	int64_t *wait_ns =
		g_str_equal(name, "--settle") ? &experiment->settle_ns : &experiment->timeout_ns;

	*wait_ns = 0;
	if (g_ascii_strcasecmp(value, "never") == 0)
		return TRUE;
	if (quantity_parse_time(value, "s", wait_ns, error) &&
	    ((*wait_ns > 0 && *wait_ns <= MAX_WAIT_NS) ||
	     fail(error, "give a time above 0 and up to 1000 hours, or 'never'")))
		return TRUE;
	g_prefix_error(error, "%s: ", name);
	return FALSE;
}

static gboolean
on_words(const char *name, const char *value, void *data, GError **error)
{
	Desktop *desktop = &((LabOptions *)data)->plan.experiment.desktop;
	char ***words = g_str_equal(name, "--wm")            ? &desktop->window_manager
	                : g_str_equal(name, "--server-args") ? &desktop->server_args
	                                                     : &desktop->viewer_args;

	((LabOptions *)data)->manager_given |= words == &desktop->window_manager;
	g_clear_pointer(words, g_strfreev);
	if (!*value || g_shell_parse_argv(value, NULL, words, error))
		return TRUE;
	g_prefix_error(error, "%s: ", name);
	return FALSE;
}

static gboolean
on_screen(const char *name, const char *value, void *data, GError **error)
{
	LabOptions *options = data;
	int width, height;

	if (!quantity_parse_dimensions(value, &width, &height, NULL) || MIN(width, height) < 10 ||
	    MAX(width, height) > 9999)
		return fail(error, "--screen takes a size such as 1920x1080, up to 9999x9999");
	g_free(options->screen);
	options->screen = g_strdup_printf("%dx%d", width, height);
	return TRUE;
}

#define CALLBACK(name, letter, function, help, value)                                              \
	{                                                                                          \
		name, letter, G_OPTION_FLAG_FILENAME, G_OPTION_ARG_CALLBACK, function, help, value \
	}

static GOptionContext *
make_context(LabOptions *options, gboolean *stacks)
{
	const GOptionEntry entries[] = {
		{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &options->output,
		  "The trace of a run; the folder of a matrix, or for advise's runs", "PATH" },
		CALLBACK("link", 'l', on_link, "Such as rtt=100ms,rate=10Mbit; or paper", "LINK"),
		CALLBACK("via", 0, on_via, "The transport (raw); see below", "NAME"),
		CALLBACK("wm", 0, on_words, "Run a window manager, such as openbox", "COMMAND"),
		{ "drive", 0, 0, G_OPTION_ARG_FILENAME, &options->plan.experiment.driver,
		  "Once settled, run this at the desk, and time each press", "COMMAND" },
		CALLBACK("settle", 0, on_wait, "End after so long without change (5s), or never",
		         "TIME"),
		CALLBACK("timeout", 0, on_wait, "End after so long (600s), or never", "TIME"),
		{ "stacks", 0, 0, G_OPTION_ARG_NONE, stacks, "Record the call stack of each wait",
		  NULL },
		{ "congestion", 0, 0, G_OPTION_ARG_STRING, &options->congestion,
		  "TCP's congestion control (cubic)", "NAME" },
		CALLBACK("screen", 0, on_screen, "The screen's size (1280x1024)", "SIZE"),
		CALLBACK("server-args", 0, on_words, "More arguments for Xvfb or Xvnc", "WORDS"),
		CALLBACK("viewer-args", 0, on_words, "More arguments for vncviewer", "WORDS"),
		{ "own-display", 0, 0, G_OPTION_ARG_NONE, &options->own_display,
		  "run: show the command on your $DISPLAY", NULL },
		{ "own-home", 0, 0, G_OPTION_ARG_NONE, &options->own_home,
		  "advise: use your own home and settings", NULL },
		{ "json", 0, 0, G_OPTION_ARG_NONE, &options->json,
		  "run, advise: print the result as JSON", NULL },
		{ "repeats", 0, 0, G_OPTION_ARG_INT, &options->repeats,
		  "matrix: runs of each cell (1)", "N" },
		{ "jobs", 'j', 0, G_OPTION_ARG_INT, &options->plan.jobs,
		  "matrix, advise: the most runs side by side", "N" },
		{ "charts", 0, 0, G_OPTION_ARG_STRING, &options->charts,
		  "matrix: svg (the default), png or pdf", "FORMAT" },
		{ 0 },
	};
	GOptionContext *context = g_option_context_new("run|matrix|advise -- COMMAND…");
	GOptionGroup *group = g_option_group_new(NULL, NULL, NULL, options, NULL);

	g_option_group_add_entries(group, entries);
	g_option_context_set_main_group(context, group);
	g_option_context_set_strict_posix(context, TRUE);
	g_option_context_set_summary(
		context, "Runs an X application across an emulated network link, without root.\n\n"
			 "  xcaplab run --link rtt=100ms,rate=10Mbit -o app.xcap -- xterm\n"
			 "  xcaplab matrix --link paper --via raw,ssh -o results -- xterm\n"
			 "  xcaplab advise --link rtt=100ms,rate=10Mbit -- xterm");
	g_option_context_set_description(
		context, "Transports: raw, ssh, ssh-compressed, nx, nxagent, xpra, vnc, vnc-ssh,\n"
			 "vnc-ssh-compressed, vnc-over-x and vnc-over-x-compressed. A matrix takes "
			 "several,\n"
			 "or all, and several links. See xcaplab(1).");
	return context;
}

/* Pairs each link with the transport that it names, or else with each of --via. */
static void
add_routes(LabOptions *options)
{
	GPtrArray *chosen = options->transports;

	for (guint i = 0; i < options->links->len; i++) {
		MatrixRoute route = g_array_index(options->links, MatrixRoute, i);
		const Transport *named = route.transport;

		if (named && chosen->len > 0 && (chosen->len > 1 || chosen->pdata[0] != named))
			cli_usage("--via contradicts a link's via=%s; give one or the other",
			          named->name);
		route.repeats = options->repeats;
		for (guint n = 0; n < MAX(chosen->len, 1); n++) {
			route.transport = chosen->len > 0 ? chosen->pdata[n] : named ?: transports;
			matrix_add_route(options->plan.routes, route);
		}
	}
}

static void
check_run(LabOptions *options)
{
	MatrixPlan *plan = &options->plan;

	if (plan->routes->len == 0)
		cli_usage("run needs a link, such as --link rtt=100ms,rate=10Mbit");
	if (plan->routes->len > 1 || options->repeats != 1)
		cli_usage("run takes one link and one transport, once; matrix takes several");
	if (options->json && g_strcmp0(options->output, "-") == 0)
		cli_usage("--json and the trace cannot both go to standard output");
	if (options->own_display && plan->experiment.desktop.window_manager &&
	    !transport_is_vnc(g_array_index(plan->routes, MatrixRoute, 0).transport))
		cli_usage("--own-display uses your own window manager; leave out --wm");
	options->output = options->output ?: g_strdup("lab.xcap");
}

static void
check_matrix(LabOptions *options)
{
	MatrixPlan *plan = &options->plan;

	if (!options->output || g_str_equal(options->output, "-"))
		cli_usage("matrix needs a folder for its results: -o FOLDER");
	if (options->json || options->own_display)
		cli_usage("--json and --own-display are for run; a matrix writes results.csv");
	if (options->repeats < 1 || options->repeats > MAX_REPEATS || plan->jobs < 1)
		cli_usage("--repeats takes 1 to %d, and --jobs 1 or more", MAX_REPEATS);
	plan->folder = options->output;
	for (char *letter = options->charts; letter && *letter; letter++)
		*letter = g_ascii_tolower(*letter);
	plan->chart_format = options->charts ?: "svg";
	if (!g_regex_match_simple("^(svg|png|pdf)\\z", plan->chart_format, 0, 0))
		cli_usage("--charts takes svg, png or pdf");
}

static void
check_advise(LabOptions *options)
{
	MatrixPlan *plan = &options->plan;
	Experiment *experiment = &plan->experiment;
	g_autofree char *manager = g_find_program_in_path("openbox");

	if (options->links->len != 1)
		cli_usage("advise needs one link, such as --link rtt=100ms,rate=10Mbit");

	const MatrixRoute *route = &g_array_index(options->links, MatrixRoute, 0);

	if (options->transports->len > 0 ||
	    (route->transport && !g_str_equal(route->transport->name, "ssh")))
		cli_usage("advise tries the transports by itself; leave out via");
	if (options->own_display || options->repeats != 1 || !experiment->settle_ns ||
	    g_strcmp0(options->output, "-") == 0 || plan->jobs < 1)
		cli_usage("advise takes none of --own-display, --repeats, --settle never, -o - "
		          "and --jobs 0");
	/* Runs that share a home would disturb each other. */
	if (options->own_home)
		plan->jobs = 1;
	/* Every desk has a window manager, and programs take longer with one. */
	if (!options->manager_given && manager)
		experiment->desktop.window_manager = g_strsplit("openbox", " ", -1);
	if (experiment->settle_ns < 0)
		experiment->settle_ns = ADVISE_SETTLE_NS;
	if (experiment->timeout_ns < 0)
		experiment->timeout_ns =
			experiment->driver
				? DEFAULT_TIMEOUT_NS
				: MAX(ADVISE_TIMEOUT_NS, ADVISE_TIMEOUT_RTTS * route->link.rtt_ns);
}

static void
complete_experiment(LabOptions *options)
{
	Experiment *experiment = &options->plan.experiment;
	const MatrixRoute *first = &g_array_index(options->plan.routes, MatrixRoute, 0);

	experiment->link = first->link;
	experiment->transport = first->transport;
	experiment->congestion = options->congestion ?: "cubic";
	experiment->desktop.size = options->screen ?: "1280x1024";
	if (!g_regex_match_simple("^[a-z0-9_]{1,15}\\z", experiment->congestion, 0, 0))
		cli_usage("--congestion takes a name such as cubic, reno or bbr");
	if (experiment->settle_ns < 0)
		experiment->settle_ns = DEFAULT_SETTLE_NS;
	if (experiment->timeout_ns < 0)
		experiment->timeout_ns = options->own_display ? 0 : DEFAULT_TIMEOUT_NS;
	if (experiment->driver && (!experiment->settle_ns || options->own_display))
		cli_usage("--drive waits for the private screen to settle; leave out %s",
		          options->own_display ? "--own-display" : "--settle never");
}

void
options_parse(LabOptions *options, int argc, char **argv)
{
	MatrixPlan *plan = &options->plan;
	gboolean stacks = FALSE;
	LabVerb verb = argc < 2                         ? VERB_NONE
	               : g_str_equal(argv[1], "run")    ? VERB_RUN
	               : g_str_equal(argv[1], "matrix") ? VERB_MATRIX
	               : g_str_equal(argv[1], "advise") ? VERB_ADVISE
	                                                : VERB_NONE;

	*options = (LabOptions){
		.verb = verb,
		.links = g_array_new(FALSE, FALSE, sizeof(MatrixRoute)),
		.transports = g_ptr_array_new(),
		.repeats = 1,
	};
	*plan = (MatrixPlan){
		.experiment = { .settle_ns = -1, .timeout_ns = -1 },
		.routes = g_array_new(FALSE, FALSE, sizeof(MatrixRoute)),
		.jobs = verb == VERB_ADVISE ? ADVISE_JOBS
		                            : MIN(2 * g_get_num_processors(), MAX_DEFAULT_JOBS),
	};
	if (verb) {
		argv[1] = argv[0];
		argv++;
		argc--;
	}

	g_autoptr(GOptionContext) context = make_context(options, &stacks);

	cli_parse("xcaplab", context, &argc, &argv);
	if (!verb)
		cli_usage("begin with 'advise', 'run' or 'matrix'");
	if (options->own_home && verb != VERB_ADVISE)
		cli_usage("--own-home is for advise; run and matrix always use your home");
	if (argc < 2)
		cli_usage("give the command to run, after --");
	if (verb == VERB_MATRIX && options->links->len == 0)
		add_paper_grid(options->links);
	add_routes(options);
	if (verb == VERB_RUN)
		check_run(options);
	else if (verb == VERB_MATRIX)
		check_matrix(options);
	else
		check_advise(options);
	plan->experiment.command = argv + 1;
	plan->experiment.stacks = stacks;
	complete_experiment(options);
}

void
options_clear(LabOptions *options)
{
	Desktop *desktop = &options->plan.experiment.desktop;

	own_display_free(desktop->own_display);
	g_strfreev(desktop->window_manager);
	g_strfreev(desktop->server_args);
	g_strfreev(desktop->viewer_args);
	g_array_unref(options->plan.routes);
	g_array_unref(options->links);
	g_ptr_array_unref(options->transports);
	g_free(options->plan.experiment.driver);
	g_free(options->output);
	g_free(options->congestion);
	g_free(options->screen);
	g_free(options->charts);
}
