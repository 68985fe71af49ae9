/* xcapanalyse: says why an X application is slow, from a trace of it. */
#include <stdlib.h>

#include "analyse/live/follow.h"
#include "analyse/output/budgets.h"
#include "analyse/output/clients.h"
#include "common/cli.h"

enum {
	EXIT_OVER_BUDGET = 3,
	MOST_LINKS = 256,
	/* The longest delay, at 10 Mbit/s: at 10 kbit/s nothing but bytes would matter. */
	PAPER_COST_CELL = (LINK_PAPER_DELAYS - 1) * LINK_PAPER_RATES + 1,
};

typedef struct {
	Format format; /* NULL for the text report */
	gboolean json, compare, follow, all;
	char *table, *from, *to, *mark, *action, *by, *baseline;
	char **connections, **predictions, **budgets;
} Options;

static void
options_clear(Options *options)
{
	g_free(options->table);
	g_free(options->from);
	g_free(options->to);
	g_free(options->mark);
	g_free(options->action);
	g_free(options->by);
	g_free(options->baseline);
	g_strfreev(options->connections);
	g_strfreev(options->predictions);
	g_strfreev(options->budgets);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Options, options_clear)

static bool
is_meant_for_output(const char *path)
{
	return (g_str_has_suffix(path, ".json") || g_str_has_suffix(path, ".csv")) &&
	       !g_file_test(path, G_FILE_TEST_EXISTS);
}

static void
parse_options(Options *options, int *argc, char ***argv)
{
	/* As file names, the values pass unconverted whatever the locale. */
	const GOptionEntry entries[] = {
		{ "predict", 'p', 0, G_OPTION_ARG_FILENAME_ARRAY, &options->predictions,
		  "Predict for a link such as rtt=100ms,rate=10Mbit, or 'paper'", "LINK" },
		{ "from", 0, 0, G_OPTION_ARG_FILENAME, &options->from,
		  "Begin at 1.5s, 14:05, a mark, or a milestone such as painted", "WHEN" },
		{ "to", 0, 0, G_OPTION_ARG_FILENAME, &options->to, "End there", "WHEN" },
		{ "mark", 0, 0, G_OPTION_ARG_FILENAME, &options->mark,
		  "Take the stretch from this mark to the next", "NAME" },
		{ "action", 0, 0, G_OPTION_ARG_FILENAME, &options->action,
		  "Take only this click or key, by its number", "N" },
		{ "connection", 'c', 0, G_OPTION_ARG_FILENAME_ARRAY, &options->connections,
		  "Take only these: ids, programs, pid=, user= or display=", "WHICH" },
		{ "by", 0, 0, G_OPTION_ARG_FILENAME, &options->by,
		  "Rank each user, program or display", "WHAT" },
		{ "follow", 'f', 0, G_OPTION_ARG_NONE, &options->follow,
		  "Watch a pipe, a growing trace or a rotation", NULL },
		{ "all", 'a', 0, G_OPTION_ARG_NONE, &options->all,
		  "Show the whole report, with every row", NULL },
		{ "compare", 0, 0, G_OPTION_ARG_NONE, &options->compare,
		  "Show what changed between two traces", NULL },
		{ "budget", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->budgets,
		  "Exit with status 3 if over, as in round_trips=150", "FIGURE=MOST" },
		{ "baseline", 0, 0, G_OPTION_ARG_FILENAME, &options->baseline,
		  "The trace for budgets such as round_trips=+10%", "TRACE" },
		{ "table", 0, 0, G_OPTION_ARG_FILENAME, &options->table,
		  "traffic, messages, waits, connections, findings, callers, actions or "
		  "predictions",
		  "NAME" },
		{ 0 },
	};
	g_autofree gboolean *chosen = g_new0(gboolean, n_output_formats);
	g_autoptr(GOptionContext) context = g_option_context_new("TRACE...");

	g_option_context_set_summary(
		context,
		"Says why an X application is slow, what to change, and how long it would\n"
		"take on another link. Reads traces from xcap, and pcap or pcapng files.");
	g_option_context_add_main_entries(context, entries, NULL);
	for (size_t i = 0; i < n_output_formats; i++)
		g_option_context_add_main_entries(
			context,
			(GOptionEntry[2]){ { output_formats[i].option, .arg_data = &chosen[i],
		                             .description = output_formats[i].help } },
			NULL);
	cli_parse("xcapanalyse", context, argc, argv);

	for (size_t i = 0; i < n_output_formats; i++) {
		if (!chosen[i] && !(options->table && output_formats[i].write == format_csv))
			continue;
		if (options->format)
			cli_usage("--%s cannot go with another output; choose one",
			          output_formats[i].option);
		options->format = output_formats[i].write;
	}
	options->json = options->format == format_json;

	bool others = options->format && !options->json;

	if (options->compare && (*argc != 3 || others))
		cli_usage(
			"--compare takes two traces, BEFORE and AFTER, and writes text or --json");
	if (options->by && (others || options->compare))
		cli_usage("--by writes text or --json, of one trace");
	if (options->mark && (options->from || options->to))
		cli_usage("--mark is a whole range; leave out --from and --to");
	if (options->follow && (others || options->compare || options->by || options->budgets ||
	                        options->connections || options->from || options->to ||
	                        options->mark || options->action))
		cli_usage("--follow goes only with --json and --predict");
	if (*argc < 2)
		cli_usage("name a trace; make one with 'xcap -o TRACE -- COMMAND'");
	for (int i = 1; i < *argc; i++)
		if (is_meant_for_output((*argv)[i]))
			cli_usage("results go to standard output: write '> %s'", (*argv)[i]);
	if (!csv_has_table(options->table))
		cli_usage("there is no table '%s'", options->table);
}

static Format
choose_format(const Options *options)
{
	return options->format ?: options->by ? format_groups : format_text;
}

static bool
parse_links(char **texts, GArray *links, Output *output, GError **error)
{
	for (Link link; texts && *texts; texts++) {
		if (g_ascii_strcasecmp(*texts, "paper") != 0) {
			if (!link_parse(*texts, &link, error))
				return false;
			g_array_append_val(links, link);
		} else if (!output->paper) {
			output->paper = true;
			output->paper_at = links->len;
			for (unsigned cell = 0; cell < LINK_PAPER_GRID; cell++)
				g_array_append_vals(links, (Link[]){ link_paper(cell) }, 1);
		}
	}
	return links->len <= MOST_LINKS ||
	       fail(error, "at most %d links can be predicted at once", MOST_LINKS);
}

/* Each --connection may hold a list. */
static char **
split_connections(char **lists)
{
	g_autofree char *joined = g_strjoinv(",", lists);
	char **names = g_strsplit(joined, ",", -1);

	for (char **name = names; *name; name++)
		g_strstrip(*name);
	return names;
}

static ClientGrouping
parse_grouping(const char *text)
{
	static const char *const names[] = {
		[BY_USER] = "users", [BY_PROGRAM] = "programs", [BY_DISPLAY] = "displays"
	};
	g_autofree char *word = g_strstrip(g_ascii_strdown(text, -1));
	g_autofree char *plural = g_strconcat(word, "s", NULL);

	for (ClientGrouping by = BY_USER; by <= BY_DISPLAY; by++)
		if (g_str_equal(word, names[by]) || g_str_equal(plural, names[by]))
			return by;
	cli_usage("--by takes user, program or display, not '%s'", text);
}

/* The tables that list traffic are of the whole trace; those that explain it are of one program. */
static bool
explains(const Options *options)
{
	static const char *const listings[] = { "traffic", "messages", "waits", "connections",
		                                NULL };
	g_autofree char *table = g_strstrip(g_ascii_strdown(options->table ?: listings[0], -1));

	return options->format != format_dump && options->format != format_perfetto &&
	       !(options->format == format_csv && g_strv_contains(listings, table));
}

/* Sets what part of the trace is wanted. */
static void
parse_scope(Options *options, AnalysisOptions *analysis)
{
	g_autoptr(GError) error = NULL;
	guint64 action = 0;

	if ((options->from && !bound_parse(options->from, &analysis->from, &error)) ||
	    (options->to && !bound_parse(options->to, &analysis->to, &error)))
		cli_usage("%s", error->message);
	if (options->mark) {
		analysis->from = (Bound){ .kind = BOUND_MARK, .mark = options->mark };
		analysis->to.kind = BOUND_NEXT_MARK;
	}
	if (options->action && !g_ascii_string_to_unsigned(g_strstrip(options->action), 10, 1,
	                                                   G_MAXINT, &action, NULL))
		cli_usage("--action takes an action's number in the report, from 1");
	analysis->action = action;
	analysis->by = options->by ? parse_grouping(options->by) : BY_NOTHING;
	analysis->one_program = explains(options);
	analysis->totals = options->json || options->budgets;
}

static Input *
open_input(char **paths, const AnalysisOptions *analysis, GError **error)
{
	return input_open((const char *const *)paths, analysis_reads_again(analysis), error);
}

static Report *
analyse_file(char *path, const AnalysisOptions *analysis, GError **error)
{
	g_autoptr(Input) input = open_input((char *[]){ path, NULL }, analysis, error);

	return input ? analysis_run(input, analysis, error) : NULL;
}

static Report *
describe(char **paths, const AnalysisOptions *analysis, Format format, const Output *output,
         GError **error)
{
	g_autoptr(Input) input = open_input(paths, analysis, error);
	Report *report = input ? format(input, *analysis, output, error) : NULL;

	/* Only these three have a place for them. */
	if (report && format != format_text && format != format_json && format != format_groups)
		for (unsigned i = 0; i < report->caveats->len; i++)
			cli_say("%s", (char *)report->caveats->pdata[i]);
	if (!report || report->connections->len || report->groups->len)
		return report;
	if (analysis->from.kind || analysis->to.kind)
		cli_say("there is no X traffic in that range");
	else if (report->unanswered)
		cli_say("the display never answered; check DISPLAY, and any firewall on the way to "
		        "it");
	else if (report->caveats->len)
		cli_say("no X traffic could be read");
	else if (g_str_has_prefix(report_note(report, TRACE_INFO_SOURCE) ?: "", "relay"))
		cli_say("the command never connected to X; a copy that was already running may "
		        "have taken over");
	else if (g_str_has_prefix(report_note(report, TRACE_INFO_SOURCE) ?: "", "attach"))
		cli_say("the process had no X traffic while xcap was attached");
	else
		cli_say("the trace has no X traffic; a display such as :0 is a Unix socket, "
		        "which a sniffer cannot see, so record with 'xcap -o TRACE -- COMMAND'");
	return report;
}

int
main(int argc, char **argv)
{
	g_auto(Options) options = { 0 };
	g_autoptr(GArray) links = g_array_new(FALSE, FALSE, sizeof(Link));
	g_autoptr(GArray) budgets = g_array_new(FALSE, FALSE, sizeof(Budget));
	g_autoptr(GError) error = NULL;
	AnalysisOptions analysis = { 0 };
	Output output = { 0 };

	parse_options(&options, &argc, &argv);
	for (char **budget = options.budgets; budget && *budget && !error; budget++)
		budgets_parse(*budget, budgets, &error);
	if (error || !parse_links(options.predictions, links, &output, &error))
		cli_usage("%s", error->message);
	if (options.baseline ? options.compare || !budgets_need_baseline(budgets)
	                     : !options.compare && budgets_need_baseline(budgets))
		cli_usage("a budget such as round_trips=+10%% goes with either --baseline or "
		          "--compare");
	parse_scope(&options, &analysis);

	g_auto(GStrv) connections =
		options.connections ? split_connections(options.connections) : NULL;
	g_autoptr(GString) out = out_new();

	analysis.connections = (const char *const *)connections;
	analysis.links = (const Link *)links->data;
	analysis.n_links = links->len;
	if (output.paper)
		analysis.cost_link = analysis.links + output.paper_at + PAPER_COST_CELL;
	output.out = out;
	output.all_rows = options.all;
	output.table = options.table;

	if (options.follow)
		return follow_run((const char *const *)argv + 1, &analysis, options.json, out,
		                  &error) &&
		                       out_finish(out, &error)
		               ? EXIT_SUCCESS
		               : cli_failure(error);

	char *earlier = options.compare ? argv[1] : options.baseline;
	g_autoptr(Report) report =
		options.compare ? analyse_file(argv[2], &analysis, &error) : NULL;

	analysis.costed_like = report;

	g_autoptr(Report) before =
		earlier && !error ? analyse_file(earlier, &analysis, &error) : NULL;

	if (!error && !options.compare)
		report = describe(argv + 1, &analysis, choose_format(&options), &output, &error);
	else if (!error)
		(options.json ? compare_json : compare_text)(before, report, &output);
	if (error && error->domain == G_OPTION_ERROR)
		cli_usage("%s", error->message);
	if (error || !report || !out_finish(out, &error))
		return cli_failure(error);
	return budgets_check(budgets, report, before) ? EXIT_SUCCESS : EXIT_OVER_BUDGET;
}
