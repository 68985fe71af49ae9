/* Clients that wait for another client, and the others that keep them waiting. */
#include <X11/Xatom.h>
#include <X11/Xlib.h>
#include <poll.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "tests/clients/pattern.h"

enum {
	DEADLINE_MS = 100,
	POLL_MS = 10,
};

static Display *display;
static Window window;

static bool
open_display(void)
{
	display = XOpenDisplay(NULL);
	if (display)
		window = XCreateSimpleWindow(display, DefaultRootWindow(display), 0, 0, 100, 100, 0,
		                             0, 0);
	return display;
}

static void
say_ready(void)
{
	XSync(display, False);
	puts("ready");
	fflush(stdout);
}

static XEvent
await(int type)
{
	XEvent event;

	do
		XNextEvent(display, &event);
	while (event.type != type);
	return event;
}

/* A window manager that maps windows, and ignores every other request. */
static void
deaf_manager(int unused)
{
	XSelectInput(display, DefaultRootWindow(display), SubstructureRedirectMask);
	say_ready();
	for (;;)
		XMapWindow(display, await(MapRequest).xmaprequest.window);
}

/* Owns the primary selection, and refuses each request only after so long. */
static void
slow_owner(int delay_ms)
{
	XSetSelectionOwner(display, XA_PRIMARY, window, CurrentTime);
	say_ready();
	for (;;) {
		XSelectionRequestEvent request = await(SelectionRequest).xselectionrequest;
		XEvent answer = { .xselection = { SelectionNotify, .requestor = request.requestor,
			                          .selection = request.selection,
			                          .target = request.target } };

		poll(NULL, 0, delay_ms);
		XSendEvent(display, request.requestor, False, 0, &answer);
	}
}

static void
paste(int count)
{
	for (int i = 0; i < count; i++) {
		XConvertSelection(display, XA_PRIMARY, XA_STRING, XA_STRING, window, CurrentTime);
		await(SelectionNotify);
	}
	XCloseDisplay(display);
}

static void
show_window(void)
{
	XSelectInput(display, window, StructureNotifyMask);
	XMapWindow(display, window);
	await(MapNotify);
}

static void
resize_and_sleep(int count, int timeout_ms)
{
	struct pollfd server = { ConnectionNumber(display), POLLIN, 0 };
	XEvent event;

	show_window();
	for (int i = 0; i < count; i++) {
		XResizeWindow(display, window, 200 + i, 100);
		while (!XCheckTypedEvent(display, ConfigureNotify, &event) &&
		       poll(&server, 1, timeout_ms) > 0)
			continue;
	}
	XCloseDisplay(display);
}

/* Gives each ConfigureNotify DEADLINE_MS to come. */
static void
resize(int count)
{
	resize_and_sleep(count, DEADLINE_MS);
}

static void
resize_and_hang(int unused)
{
	resize_and_sleep(1, -1);
}

static double
now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

static unsigned
ask_width(void)
{
	Window root;
	int position;
	unsigned width, other;

	XGetGeometry(display, window, &root, &position, &position, &width, &other, &other, &other);
	return width;
}

/* Asks for the width until it has changed, or DEADLINE_MS have passed. */
static void
resize_and_poll(int count)
{
	show_window();
	for (int width = 200; width < 200 + count; width++) {
		double end_ms = now_ms() + DEADLINE_MS;

		XResizeWindow(display, window, width, 100);
		while ((int)ask_width() != width && now_ms() < end_ms)
			poll(NULL, 0, POLL_MS);
	}
	XCloseDisplay(display);
}

int
main(int argc, char **argv)
{
	static const Pattern patterns[] = {
		{ "deaf-manager", deaf_manager },
		{ "slow-owner", slow_owner },
		{ "paste", paste },
		{ "resize", resize },
		{ "resize-and-hang", resize_and_hang },
		{ "resize-and-poll", resize_and_poll },
		{ 0 },
	};

	return pattern_main(argc, argv, patterns, &(PatternClient){ open_display });
}
