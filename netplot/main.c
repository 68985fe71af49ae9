/* netplot: writes a picture, or runs the window. That is a program of its own, so that writing a
 * picture needs no GTK. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/cli.h"

#include "netplot/options.h"

static int
open_window(char **argv)
{
	g_autofree char *program = cli_sibling("netplot-window");

	execv(program, argv);
	if (errno == ENOENT)
		cli_say("this build has no window; write a picture with -o plot.png");
	else
		cli_say("cannot run %s: %s", program, g_strerror(errno));
	return EXIT_FAILURE;
}

static bool
write_output(PlotOptions *options, GError **error)
{
	g_autoptr(Document) document =
		document_open(options->paths, options_reading(options), error);
	View view;

	options->picture.theme = options->picture.theme ?: &theme_light;
	return document && options_view(options, document, &view, error) &&
	       document_export(document, &view, &options->picture, options->output, error);
}

int
main(int argc, char **argv)
{
	g_auto(GStrv) unparsed = g_strdupv(argv);
	g_autoptr(GError) error = NULL;
	PlotOptions options;

	options_parse(&options, argc, argv);
	if (!options.output)
		return open_window(unparsed);
	if (options.picture.format != FORMAT_XPL && g_str_equal(options.output, "-") &&
	    isatty(STDOUT_FILENO))
		cli_usage("a picture would garble the terminal; redirect it, or name a file");
	return write_output(&options, &error) ? EXIT_SUCCESS : cli_failure(error);
}
