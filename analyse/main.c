/* xcapanalyse: says why an X application is slow, from a trace of it. */
#include <stdlib.h>

#include "analyse/output/figures.h"
#include "analyse/output/formats.h"
#include "common/cli.h"

enum {
	EXIT_OVER_BUDGET = 3,
	MOST_LINKS = 256,
	/* The longest delay, at 10 Mbit/s: at 10 kbit/s nothing but bytes would matter. */
	PAPER_COST_CELL = (LINK_PAPER_DELAYS - 1) * LINK_PAPER_RATES + 1,
};

typedef struct {
	gboolean json, dump, csv, perfetto, folded, compare, all;
	char *table, *from, *to;
	char **connections, **predictions, **budgets;
} Options;

static void
options_clear(Options *options)
{
	g_free(options->table);
	g_free(options->from);
	g_free(options->to);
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
		  "Begin at a time, or connected, mapped, painted or settled", "WHEN" },
		{ "to", 0, 0, G_OPTION_ARG_FILENAME, &options->to, "End at a time or milestone",
		  "WHEN" },
		{ "connection", 'c', 0, G_OPTION_ARG_FILENAME_ARRAY, &options->connections,
		  "Take only these connections, by id or program", "WHICH" },
		{ "all", 'a', 0, G_OPTION_ARG_NONE, &options->all,
		  "Show the whole report, with every row", NULL },
		{ "compare", 0, 0, G_OPTION_ARG_NONE, &options->compare,
		  "Show what changed between two traces", NULL },
		{ "budget", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->budgets,
		  "Exit with status 3 if over, as in round_trips=150", "FIGURE=MOST" },
		{ "json", 0, 0, G_OPTION_ARG_NONE, &options->json, "Write the report as JSON",
		  NULL },
		{ "dump", 0, 0, G_OPTION_ARG_NONE, &options->dump, "List every packet and message",
		  NULL },
		{ "csv", 0, 0, G_OPTION_ARG_NONE, &options->csv, "Write a table as CSV", NULL },
		{ "table", 0, 0, G_OPTION_ARG_FILENAME, &options->table,
		  "traffic, messages, waits, connections, findings, callers or predictions",
		  "NAME" },
		{ "perfetto", 0, 0, G_OPTION_ARG_NONE, &options->perfetto,
		  "Write a timeline for Perfetto", NULL },
		{ "folded", 0, 0, G_OPTION_ARG_NONE, &options->folded,
		  "Write call stacks for a flame graph", NULL },
		G_OPTION_ENTRY_NULL,
	};
	g_autoptr(GOptionContext) context = g_option_context_new("TRACE...");

	g_option_context_set_summary(
		context,
		"Says why an X application is slow, what to change, and how long it would\n"
		"take on another link. Reads traces from xcap, and pcap or pcapng files.");
	g_option_context_add_main_entries(context, entries, NULL);
	cli_parse("xcapanalyse", context, argc, argv);

	options->csv |= options->table != NULL;

	int others = options->dump + options->csv + options->perfetto + options->folded;

	if (others + options->json > 1)
		cli_usage("choose one of --json, --dump, --csv, --perfetto and --folded");
	if (options->compare && (*argc != 3 || others))
		cli_usage(
			"--compare takes two traces, BEFORE and AFTER, and writes text or --json");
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
	if (options->json)
		return format_json;
	if (options->dump)
		return format_dump;
	if (options->csv)
		return format_csv;
	if (options->perfetto)
		return format_perfetto;
	return options->folded ? format_folded : format_text;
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

static Input *
open_input(char **paths, const AnalysisOptions *analysis, GError **error)
{
	bool surveyed = analysis->connections || analysis->from.kind == BOUND_MILESTONE ||
	                analysis->to.kind == BOUND_MILESTONE;

	return input_open((const char *const *)paths, surveyed, error);
}

static Report *
compare(char **paths, const AnalysisOptions *analysis, bool json, const Output *output,
        GError **error)
{
	g_autoptr(Input) first = open_input((char *[]){ paths[0], NULL }, analysis, error);
	g_autoptr(Input) second = first ? open_input(paths + 1, analysis, error) : NULL;
	g_autoptr(Report) before = second ? analysis_run(first, analysis, error) : NULL;
	Report *after = before ? analysis_run(second, analysis, error) : NULL;

	if (after)
		(json ? compare_json : compare_text)(before, after, output);
	return after;
}

static Report *
describe(char **paths, const AnalysisOptions *analysis, Format format, const Output *output,
         GError **error)
{
	g_autoptr(Input) input = open_input(paths, analysis, error);
	Report *report = input ? format(input, *analysis, output, error) : NULL;

	/* Only these two have a place for them. */
	if (report && format != format_text && format != format_json)
		for (unsigned i = 0; i < report->caveats->len; i++)
			cli_say("%s", (char *)report->caveats->pdata[i]);
	if (!report || report->connections->len)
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
	if (error || !parse_links(options.predictions, links, &output, &error) ||
	    (options.from && !bound_parse(options.from, &analysis.from, &error)) ||
	    (options.to && !bound_parse(options.to, &analysis.to, &error)))
		cli_usage("%s", error->message);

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

	g_autoptr(Report) report =
		options.compare
			? compare(argv + 1, &analysis, options.json, &output, &error)
			: describe(argv + 1, &analysis, choose_format(&options), &output, &error);

	if (!report || !out_finish(out, &error))
		return cli_failure(error);
	return budgets_check(budgets, report) ? EXIT_SUCCESS : EXIT_OVER_BUDGET;
}
