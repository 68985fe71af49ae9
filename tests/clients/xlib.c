/* Patterns of waiting, on Xlib, which makes some round trips of its own to open the display. */
#include <X11/Xlib.h>

#include "pattern.h"

static Display *display;

static bool
open_display(void)
{
	return XInitThreads() && (display = XOpenDisplay(NULL));
}

static void
round_trip(void)
{
	XSync(display, False);
}

static void
draw(void)
{
	XDrawPoint(display, DefaultRootWindow(display), DefaultGC(display, 0), 1, 1);
	XFlush(display);
}

int
main(int argc, char **argv)
{
	static const Pattern patterns[] = {
		{ "threads", pattern_threads },
		{ "drawing-thread", pattern_drawing_thread },
		{ 0 },
	};

	return pattern_main(argc, argv, patterns,
	                    &(PatternClient){ open_display, round_trip, draw });
}
