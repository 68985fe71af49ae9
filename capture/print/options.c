/* The --print options. */
#include "capture/print/options.h"

#include <sys/stat.h>

#include "common/cli.h"
#include "common/output.h"

void
print_options_add(PrintOptions *options, GOptionContext *context)
{
	const GOptionEntry entries[] = {
		{ "print", 0, 0, G_OPTION_ARG_FILENAME, &options->path,
		  "Print every field here, secrets too; - is standard output", "FILE" },
		{ "print-format", 0, 0, G_OPTION_ARG_FILENAME, &options->format,
		  "Print text (the default) or json", "FORMAT" },
		{ "print-full", 0, 0, G_OPTION_ARG_NONE, &options->full,
		  "Print long data whole, and the cookie", NULL },
		{ "print-only", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->only,
		  "Print only these messages or extensions", "NAMES" },
		{ "print-except", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->except,
		  "Leave out these messages or extensions", "NAMES" },
		{ "print-connection", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->connections,
		  "Print only these connections", "NUMBERS" },
		{ NULL },
	};

	g_option_context_add_main_entries(context, entries, NULL);
}

/* The same for all the names of a file, or of a file yet to be made. */
static char *
identify_place(const char *path)
{
	g_autofree char *target = output_target(path);
	g_autofree char *folder = g_path_get_dirname(target), *name = g_path_get_basename(target);
	struct stat status = { 0 };

	if (stat(g_str_equal(path, "-") ? "/dev/stdout" : path, &status) == 0)
		*name = '\0';
	else
		stat(folder, &status);
	return g_strdup_printf("%ju %ju %s", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino,
	                       name);
}

static bool
is_same_place(const char *a, const char *b)
{
	g_autofree char *first = identify_place(a), *second = identify_place(b);

	return g_str_equal(first, second);
}

void
print_options_check(PrintOptions *options, const char *trace, char **captures)
{
	g_autoptr(GError) error = NULL;

	if (!options->path) {
		if (options->format || options->full || options->only || options->except ||
		    options->connections)
			cli_usage(
				"the --print-... options need --print FILE; - is standard output");
		return;
	}
	if (!*options->path || (options->path[0] == '-' && options->path[1]))
		cli_usage("--print needs a file, or - for standard output, not \"%s\"",
		          options->path);
	options->json = options->format && g_ascii_strcasecmp(options->format, "json") == 0;
	if (options->format && !options->json && g_ascii_strcasecmp(options->format, "text") != 0)
		cli_usage("--print-format is text or json, not \"%s\"", options->format);
	if (trace && is_same_place(trace, options->path) && !is_same_place(trace, "/dev/null"))
		cli_usage("--print and -o name the same place");
	for (char **capture = captures; capture && *capture; capture++)
		if (output_is_input(options->path, *capture))
			cli_usage("printing to %s would displace the capture %s", options->path,
			          *capture);
	options->filter =
		print_filter_new(options->only, options->except, options->connections, &error);
	if (!options->filter)
		cli_usage("%s", error->message);
}

void
print_options_clear(PrintOptions *options)
{
	g_free(options->path);
	g_free(options->format);
	g_strfreev(options->only);
	g_strfreev(options->except);
	g_strfreev(options->connections);
	print_filter_free(options->filter);
}
