/* Watches an X server's screen for its last large change. It lasts as long as the sandbox. */
#pragma once

#include <xcb/xcb.h>

#include "lab/site.h"

typedef struct ScreenWatcher ScreenWatcher;

/* Connects to the server `display`, such as ":7", at `site`. */
xcb_connection_t *screen_connect(const Site *site, const char *display, GError **error);

/* Takes the screen as it is now for empty, and watches it from a thread of its own. */
ScreenWatcher *screen_watch(const Site *site, const char *display, GError **error);

/* When the screen last changed by more than a blinking cursor does, in nanoseconds since 1970,
 * or 0. A change that leaves it empty again, as when the application exits, does not count. */
int64_t screen_changed_ns(ScreenWatcher *screen);
