/* What the programs share at the command line: options, messages and exit statuses. */
#include "common/cli.h"

#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/text.h"

bool
fail(GError **error, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	g_propagate_error(error, g_error_new_valist(XCAP_ERROR, 0, format, args));
	va_end(args);
	return false;
}

G_GNUC_PRINTF(1, 0)
static void
say(const char *format, va_list args)
{
	g_autofree char *message = g_strdup_vprintf(format, args);
	g_autofree char *printable = text_printable(message, -1);

	fprintf(stderr, "%s: %s\n", g_get_prgname(), printable);
}

void
cli_say(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	say(format, args);
	va_end(args);
}

int
cli_failure(const GError *error)
{
	cli_say("%s", error->message);
	return EXIT_FAILURE;
}

void
cli_usage(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	say(format, args);
	va_end(args);
	fprintf(stderr, "Try '%s --help'.\n", g_get_prgname());
	exit(EXIT_USAGE);
}

/* GLib takes "--csv=waits" for "--csv". `before` and `after` are the arguments around its parsing.
 */
static void
refuse_values_of_flags(GOptionContext *context, char **before, char **after)
{
	for (; *before; before++) {
		const char *equals = strchr(*before, '=');

		if (!g_str_has_prefix(*before, "--") || !equals ||
		    g_strv_contains((const char **)after, *before))
			continue;

		g_autofree char *help = g_option_context_get_help(context, FALSE, NULL);
		g_autofree char *flag = g_strdup_printf(" %.*s ", (int)(equals - *before), *before);
		g_autofree char *option = g_strndup(*before, equals + 1 - *before);

		if (strstr(help, flag) && !strstr(help, option))
			cli_usage("%s takes no value", g_strstrip(flag));
	}
}

void
cli_parse(const char *program, GOptionContext *context, int *argc, char ***argv)
{
	static gboolean version;
	static const GOptionEntry entries[] = {
		{ "version", 0, 0, G_OPTION_ARG_NONE, &version, "Show the version", NULL },
		{ 0 },
	};
	g_autoptr(GError) error = NULL;
	g_auto(GStrv) given = g_strdupv(*argv);

	/* Only the character set: numbers in our output never follow the locale. */
	setlocale(LC_CTYPE, "");
	g_set_prgname(program);
	g_option_context_add_main_entries(context, entries, NULL);
	if (!g_option_context_parse(context, argc, argv, &error))
		cli_usage("%s", error->message);
	refuse_values_of_flags(context, given, *argv);
	if (version) {
		printf("%s %s\n", program, XCAP_VERSION);
		exit(EXIT_SUCCESS);
	}

	/* GLib leaves the "--" in place when a word after it starts with a dash. */
	if (*argc > 1 && g_str_equal((*argv)[1], "--")) {
		(*argv)[1] = (*argv)[0];
		++*argv;
		--*argc;
	}
}

char *
cli_sibling(const char *name)
{
	g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
	g_autofree char *folder = g_path_get_dirname(self ? self : "");

	return g_build_filename(folder, name, NULL);
}

char *
cli_helper(const char *build_folder, const char *name)
{
	g_autofree char *built = cli_sibling(build_folder);
	g_autofree char *installed = cli_sibling(HELPERS_FROM_BINDIR);

	return g_canonicalize_filename(name,
	                               g_file_test(built, G_FILE_TEST_IS_DIR) ? built : installed);
}
