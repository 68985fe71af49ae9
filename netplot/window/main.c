/* netplot-window: what netplot runs, with its own arguments, when it is to write no file. */
#include <stdlib.h>

#include "common/cli.h"

#include "netplot/window/window.h"

int
main(int argc, char **argv)
{
	PlotOptions options;
	MainWindow *window;
	int status;

	options_parse(&options, argc, argv);
	if (options.output)
		cli_usage("this program is only the window; netplot writes files");
	gtk_disable_setlocale();
	if (!gtk_init_check(NULL, NULL)) {
		cli_say("cannot open the display; set DISPLAY, or write a picture with -o "
		        "plot.png");
		return EXIT_FAILURE;
	}
	window = window_new(&options);
	gtk_main();
	status = window->status;
	window_free(window);
	return status;
}
