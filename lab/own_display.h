/* The user's own display, made to appear as the desk's X server. */
#pragma once

#include <xcb/xcb.h>

#include "lab/site.h"

#define DESK_DISPLAY_NUMBER 7

typedef struct OwnDisplay OwnDisplay;

/* Finds the address and the cookie of $DISPLAY, by connecting to it. */
OwnDisplay *own_display_find(GError **error);
void own_display_free(OwnDisplay *display);

/* Inside the sandbox: passes connections to DESK_DISPLAY_NUMBER at `desk` on to the display, and
 * puts its cookie in PROCESS_AUTHORITY. The caller must have no other threads. */
bool own_display_bridge(const OwnDisplay *display, const Site *desk, GError **error);
