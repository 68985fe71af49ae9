/* xcap's command line. */
#include "capture/options.h"

#include <string.h>
#include <unistd.h>

#include "common/cli.h"
#include "common/output.h"
#include "common/quantity.h"
#include "common/words.h"

#define DEFAULT_OUTPUT "trace.xcap"

enum {
	DEFAULT_BUFFER = 128 << 20,
	MIN_BUFFER = 1 << 20,
	MAX_BUFFER = 1 << 30,
};

static const char summary[] =
	"Records the X protocol as a trace, for xcapanalyse and netplot.\n"
	"\n"
	"  xcap -o app.xcap -- COMMAND...     record one program; needs no root\n"
	"  xcap -p PID -o app.xcap            attach to a running program, until Ctrl-C\n"
	"  xcap -i IFACE -o app.xcap          sniff X over TCP, until Ctrl-C or a command's end\n"
	"  xcap -r CAPTURE -o app.xcap        convert pcap or pcapng files\n"
	"  xcap --print - -- COMMAND...       show every field of every message";

static const char description[] =
	"While recording, SIGUSR1 sets a mark, and SIGUSR2 pauses or resumes.\n"
	"A trace holds no cookies, keys, text or pixels. See xcap(1).";

static gboolean
parse_quantity(const char *name, const char *value, void *data, GError **error)
{
	CaptureOptions *options = data;
	bool parsed, zero;

	if (g_str_equal(name, "--rotate-time")) {
		parsed = quantity_parse_time(value, "s", &options->rotate_ns, error);
		zero = options->rotate_ns <= 0;
	} else {
		uint64_t *bytes = g_str_equal(name, "--rotate-size") ? &options->rotate_bytes
		                                                     : &options->buffer_bytes;

		parsed = quantity_parse_size(value, bytes, error);
		zero = *bytes == 0;
	}
	if (parsed && zero)
		parsed = fail(error, "it must be more than zero");
	g_prefix_error(error, "%s: ", name);
	return parsed;
}

static gboolean
parse_pid(const char *name, const char *value, void *data, GError **error)
{
	CaptureOptions *options = data;
	g_autofree char *text = g_strstrip(g_strdup(value));
	guint64 pid;

	if (options->pid || strpbrk(text, " ,\n"))
		return fail(error, "%s takes one process id; pgrep -o NAME gives the oldest", name);
	if (!g_ascii_string_to_unsigned(text, 10, 1, INT32_MAX, &pid, NULL))
		return fail(error, "%s needs a process id, not \"%s\"; pgrep NAME finds one", name,
		            value);
	options->pid = (int)pid;
	return true;
}

static void
read_words(CaptureOptions *options, int *argc, char ***argv)
{
	const GOptionEntry entries[] = {
		{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &options->output,
		  "Write the trace here (" DEFAULT_OUTPUT "); - is standard output", "TRACE" },
		{ "pid", 'p', 0, G_OPTION_ARG_CALLBACK, parse_pid, "Attach to this running process",
		  "PID" },
		{ "interface", 'i', 0, G_OPTION_ARG_FILENAME, &options->interface,
		  "Sniff this interface, or any", "IFACE" },
		{ "read", 'r', 0, G_OPTION_ARG_FILENAME_ARRAY, &options->captures,
		  "Convert this capture, and any others named; - is standard input", "CAPTURE" },
		{ "stacks", 0, 0, G_OPTION_ARG_NONE, &options->stacks,
		  "Note the call stack of each of the program's waits", NULL },
		{ "no-preload", 0, 0, G_OPTION_ARG_NONE, &options->no_preload,
		  "Load no library into the command to note its waits", NULL },
		{ "no-holds", 0, 0, G_OPTION_ARG_NONE, &options->no_holds,
		  "Never hold back an answer to see whether a client waits", NULL },
		{ "local", 0, 0, G_OPTION_ARG_NONE, &options->local,
		  "Let the command use shared memory and DRI3", NULL },
		{ "keep-names", 0, 0, G_OPTION_ARG_NONE, &options->keep_names,
		  "Keep all names of atoms and fonts, even private ones", NULL },
		{ "ask-display", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->displays,
		  "Ask for extension codes, for clients already running", "DISPLAY" },
		{ "filter", 'f', 0, G_OPTION_ARG_FILENAME, &options->filter,
		  "Sniff only what this pcap filter admits", "EXPRESSION" },
		{ "promiscuous", 0, 0, G_OPTION_ARG_NONE, &options->promiscuous,
		  "Also sniff traffic between other machines", NULL },
		{ "buffer", 'B', 0, G_OPTION_ARG_CALLBACK, parse_quantity,
		  "The size of the capture ring (128M)", "SIZE" },
		{ "rotate-size", 0, 0, G_OPTION_ARG_CALLBACK, parse_quantity,
		  "Start a new numbered file at this size", "SIZE" },
		{ "rotate-time", 0, 0, G_OPTION_ARG_CALLBACK, parse_quantity,
		  "Start a new numbered file after this time", "TIME" },
		{ "keep", 0, 0, G_OPTION_ARG_INT, &options->keep,
		  "Delete all but the newest N numbered files", "N" },
		{ "note", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->notes,
		  "Keep a note in the trace", "KEY=VALUE" },
		{ "mark", 0, 0, G_OPTION_ARG_FILENAME, &options->mark,
		  "Name this moment in a recording that is running", "NAME" },
		{ "quiet", 'q', 0, G_OPTION_ARG_NONE, &options->quiet,
		  "Print only warnings and errors", NULL },
		{ 0 },
	};
	g_autoptr(GOptionContext) context = g_option_context_new("[-- COMMAND...]");

	g_option_context_set_main_group(context,
	                                g_option_group_new(NULL, NULL, NULL, options, NULL));
	g_option_context_add_main_entries(context, entries, NULL);
	print_options_add(&options->print, context);
	g_option_context_set_summary(context, summary);
	g_option_context_set_description(context, description);
	cli_parse("xcap", context, argc, argv);
}

/* The shell turns `-r ring*.pcap` into one option and many operands. */
static void
adopt_operands(CaptureOptions *options, char **operands, bool after_dashes)
{
	if (!options->captures || after_dashes)
		options->command = g_strdupv(operands);
	else
		words_append(&options->captures, (const char *const *)operands);
}

static void
check_combination(const CaptureOptions *options)
{
	const struct {
		bool wrong;
		const char *message;
	} rules[] = {
		{ !options->captures && !options->interface && !options->command && !options->pid,
		  "name a command to record, a process (-p), an interface (-i) or a capture (-r)" },
		{ options->pid && (options->captures || options->interface || options->command),
		  "-p takes one process id, and goes with neither -i, -r nor a command" },
		{ options->captures && (options->interface || options->command),
		  "-r converts files, so it goes with neither -i nor a command" },
		{ options->stacks && options->no_preload,
		  "--stacks needs the library that --no-preload leaves out" },
		{ options->stacks && !options->command && !options->pid,
		  "--stacks needs a command or -p" },
		{ options->local && (options->interface || !options->command),
		  "--local is for a command recorded without -i" },
		{ !options->interface &&
		          (options->filter || options->promiscuous || options->buffer_bytes),
		  "--filter, --promiscuous and --buffer need -i" },
		{ options->displays && !options->interface && !options->captures,
		  "--ask-display needs -i or -r" },
		{ options->buffer_bytes && (options->buffer_bytes < MIN_BUFFER ||
		                            options->buffer_bytes > MAX_BUFFER),
		  "--buffer must be between 1M and 1G" },
		{ options_rotate(options) && options->captures,
		  "only a live recording can be rotated" },
		{ options_rotate(options) && g_str_equal(options->output, "-"),
		  "standard output cannot be rotated; name a file with -o" },
		{ options->print_alone &&
		          (options->stacks || options->notes || options_rotate(options)),
		  "--stacks, --note and rotation are for a trace, which --print writes only with "
		  "-o" },
		{ options->keep < 0, "--keep needs a number above zero" },
		{ options->keep && !options_rotate(options),
		  "--keep needs --rotate-size or --rotate-time" },
		{ g_str_equal(options->output, "-") && isatty(STDOUT_FILENO),
		  "a trace is not text; redirect standard output, or name a file with -o" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(rules); i++) {
		if (rules[i].wrong)
			cli_usage("%s", rules[i].message);
	}
	for (char **note = options->notes; note && *note; note++) {
		if (!strchr(*note, '=') || **note == '=')
			cli_usage("--note needs KEY=VALUE, not \"%s\"", *note);
	}
	for (char **path = options->captures; path && *path; path++) {
		if (output_is_input(options->output, *path))
			cli_usage("writing %s would displace the capture %s; choose another name "
			          "with -o",
			          options->output, *path);
	}
}

void
options_parse(CaptureOptions *options, int argc, char **argv)
{
	bool dashes = g_strv_contains((const char *const *)argv, "--");

	*options = (CaptureOptions){ 0 };
	read_words(options, &argc, &argv);
	if (argc > 1)
		adopt_operands(options, argv + 1, dashes);
	if (options->mark && (options->pid || options->command || options->interface ||
	                      options->captures || options->output))
		cli_usage("--mark takes one name, and records nothing itself; quote a name with "
		          "spaces");
	if (options->mark)
		return;
	print_options_check(&options->print, options->output, options->captures);
	options->print_alone = options->print.path && !options->output;
	if (!options->output)
		options->output = g_strdup(options->print_alone ? "/dev/null" : DEFAULT_OUTPUT);
	check_combination(options);
	/* Both are for the sake of a trace. */
	options->no_preload |= options->print_alone;
	options->no_holds |= options->print_alone;
	if (!options->buffer_bytes)
		options->buffer_bytes = DEFAULT_BUFFER;
}

void
options_clear(CaptureOptions *options)
{
	g_strfreev(options->captures);
	g_free(options->interface);
	g_strfreev(options->command);
	print_options_clear(&options->print);
	g_free(options->mark);
	g_free(options->output);
	g_strfreev(options->notes);
	g_strfreev(options->displays);
	g_free(options->filter);
}
