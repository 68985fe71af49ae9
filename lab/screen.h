/* Looks at an X server's screen. All of this lasts as long as the sandbox. */
#pragma once

#include <xcb/damage.h>

#include "lab/site.h"

enum {
	SCREEN_LARGE_PIXELS = 400, /* more than two block cursors */
};

typedef struct {
	int left, top, right, bottom;
} ScreenArea;

#define SCREEN_NO_AREA ((ScreenArea){ INT_MAX, INT_MAX, 0, 0 })

/* A connection that is told of drawing, and a copy of the screen. */
typedef struct {
	xcb_connection_t *connection;
	xcb_window_t root;
	xcb_damage_damage_t damage;
	uint8_t damage_event;
	int width, height;
	uint32_t *pixels; /* NULL unless the screen has a depth of 24, and DAMAGE */
} ScreenView;

/* Connects to the server `display`, such as ":7", at `site`. */
xcb_connection_t *screen_connect(const Site *site, const char *display, GError **error);
bool screen_open(ScreenView *view, const Site *site, const char *display,
                 xcb_damage_report_level_t level, GError **error);
/* NULL unless the screen has 32 bits a pixel. */
xcb_get_image_reply_t *screen_fetch(const ScreenView *view, ScreenArea area);
/* Adds the part of `more` that is on the screen. */
void screen_extend(const ScreenView *view, ScreenArea *area, xcb_rectangle_t more);

/* VNC sends JPEG first, and takes many seconds to replace it with exact pixels that look the same.
 */
static inline bool
screen_looks_different(uint32_t pixel, uint32_t other)
{
	const int jpeg_error_levels = 24; /* of 255 */

	for (int shift = 0; pixel != other && shift < 24; shift += 8)
		if (ABS((uint8_t)(pixel >> shift) - (uint8_t)(other >> shift)) > jpeg_error_levels)
			return true;
	return false;
}

typedef struct ScreenWatcher ScreenWatcher;

/* Takes the screen as it is now for empty, and watches it from a thread of its own. */
ScreenWatcher *screen_watch(const Site *site, const char *display, GError **error);

/* When the screen last changed by more than a blinking cursor does, in nanoseconds since 1970,
 * or 0. A change that leaves it empty again, as when the application exits, does not count. */
int64_t screen_changed_ns(ScreenWatcher *screen);

/* When the same picture was last painted again, on the monotonic clock; or 0 unless that has been
 * done many times over since the last change. */
int64_t screen_repainted_ns(ScreenWatcher *screen);

/* Writes the screen as PNG, if its pixels can be read. */
bool screen_save(ScreenWatcher *screen, const char *path, GError **error);
