/* The X servers of a run, and their window manager. They ask for no cookie, since nothing outside
 * the sandbox can reach them. */
#pragma once

#include "lab/own_display.h"

#define DESK_DISPLAY ":" G_STRINGIFY(DESK_DISPLAY_NUMBER)
#define VNC_DISPLAY_NUMBER 8
#define VNC_PORT "5908"

typedef struct {
	OwnDisplay *own_display; /* NULL for a private Xvfb */
	const char *size;        /* WIDTHxHEIGHT */
	/* Each is NULL or a list of words. */
	char **window_manager, **server_args, **viewer_args;
} Desktop;

/* The server that the application talks to is the one that gets the window manager and the
 * user's arguments. */
bool desktop_start_xvfb(const Desktop *desktop, const Site *site, bool for_application,
                        GError **error);
bool desktop_start_xvnc(const Desktop *desktop, const Site *site, GError **error);

/* Gives a VNC viewer, whose desk has no window manager, the focus and the whole screen. It then
 * passes keys on, and a point on the desk is the same point on the application's screen. */
bool desktop_focus_viewer(const Site *desk, GError **error);
