/* Watches an X server's screen for its last large change.
 *
 * DAMAGE says where and when something was drawn; the pixels say whether it changed anything. They
 * are compared with the screen as of the last large change, so that many small changes add up to a
 * large one while a cursor can blink for ever. */
#include "lab/screen.h"

#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <xcb/damage.h>

#include "common/cli.h"
#include "lab/clock.h"

#define MIN_INTERVAL_NS (10 * NS_PER_MS)

enum {
	LARGE_PIXELS = 400,     /* more than two block cursors */
	JPEG_ERROR_LEVELS = 24, /* of 255: beyond the errors of a viewer's JPEG */
	INTERVAL_FACTOR = 10,   /* GetImage takes at most a tenth of the server's time */
};

typedef struct {
	int left, top, right, bottom;
} ScreenArea;

static const ScreenArea no_area = { INT_MAX, INT_MAX, 0, 0 };

struct ScreenWatcher {
	xcb_connection_t *connection;
	xcb_window_t root;
	xcb_damage_damage_t damage;
	uint8_t damage_event;
	int width, height;
	uint32_t *empty, *reference;
	ScreenArea drawn; /* since `reference` was taken */
	_Atomic int64_t changed_ns;
};

static void *
connect_there(void *display)
{
	return xcb_connect(display, NULL);
}

xcb_connection_t *
screen_connect(const Site *site, const char *display, GError **error)
{
	xcb_connection_t *connection = site_call(site, connect_there, (void *)display);

	if (connection && !xcb_connection_has_error(connection))
		return connection;
	fail(error, "cannot connect to the private X server");
	return NULL;
}

/* NULL unless the screen has 32 bits a pixel. */
static xcb_get_image_reply_t *
fetch(ScreenWatcher *screen, ScreenArea area)
{
	int width = area.right - area.left, height = area.bottom - area.top;
	xcb_get_image_cookie_t cookie =
		xcb_get_image(screen->connection, XCB_IMAGE_FORMAT_Z_PIXMAP, screen->root,
	                      area.left, area.top, width, height, 0xffffff);
	xcb_get_image_reply_t *image = xcb_get_image_reply(screen->connection, cookie, NULL);

	if (image && xcb_get_image_data_length(image) != width * height * 4)
		g_clear_pointer(&image, free);
	return image;
}

static uint32_t *
reference_row(const ScreenWatcher *screen, int y)
{
	return screen->reference + (size_t)y * screen->width + screen->drawn.left;
}

/* VNC sends JPEG first, and takes many seconds to replace it with exact pixels that look the same.
 */
static bool
looks_different(uint32_t pixel, uint32_t other)
{
	for (int shift = 0; pixel != other && shift < 24; shift += 8)
		if (abs((uint8_t)(pixel >> shift) - (uint8_t)(other >> shift)) > JPEG_ERROR_LEVELS)
			return true;
	return false;
}

static bool
differs_much(const ScreenWatcher *screen, const uint32_t *pixels)
{
	ScreenArea area = screen->drawn;
	int width = area.right - area.left, differing = 0;

	for (int y = area.top; y < area.bottom && differing <= LARGE_PIXELS; y++, pixels += width) {
		const uint32_t *row = reference_row(screen, y);

		for (int x = 0; x < width; x++)
			differing += looks_different(row[x], pixels[x]);
	}
	return differing > LARGE_PIXELS;
}

static void
compare_with_reference(ScreenWatcher *screen, int64_t drawn_ns)
{
	ScreenArea area = screen->drawn;
	int width = area.right - area.left;

	xcb_damage_subtract(screen->connection, screen->damage, XCB_NONE, XCB_NONE);

	g_autofree xcb_get_image_reply_t *image = fetch(screen, area);
	const uint32_t *pixels = image ? (const uint32_t *)xcb_get_image_data(image) : NULL;

	if (!pixels || !differs_much(screen, pixels))
		return;
	for (int y = area.top; y < area.bottom; y++, pixels += width)
		memcpy(reference_row(screen, y), pixels, width * sizeof(*pixels));
	screen->drawn = no_area;
	if (memcmp(screen->reference, screen->empty, (size_t)screen->width * screen->height * 4) !=
	    0)
		screen->changed_ns = drawn_ns;
}

/* Returns whether anything was drawn. */
static bool
take_events(ScreenWatcher *screen)
{
	ScreenArea *area = &screen->drawn;
	bool drawn = false;

	for (xcb_generic_event_t *event; (event = xcb_poll_for_event(screen->connection));
	     free(event)) {
		if (event->response_type != screen->damage_event)
			continue;

		xcb_rectangle_t damaged = ((xcb_damage_notify_event_t *)event)->area;

		area->left = MIN(area->left, MAX(damaged.x, 0));
		area->top = MIN(area->top, MAX(damaged.y, 0));
		area->right = MAX(area->right, MIN(damaged.x + damaged.width, screen->width));
		area->bottom = MAX(area->bottom, MIN(damaged.y + damaged.height, screen->height));
		drawn = true;
	}
	return drawn;
}

static void *
watch(void *data)
{
	ScreenWatcher *screen = data;
	struct pollfd server = { xcb_get_file_descriptor(screen->connection), POLLIN, 0 };
	int64_t drawn_ns = 0, next_ns = 0;

	while (!xcb_connection_has_error(screen->connection)) {
		if (take_events(screen))
			drawn_ns = clock_read_ns(CLOCK_REALTIME);

		int64_t now_ns = clock_now_ns();

		if (!drawn_ns || now_ns < next_ns) {
			poll(&server, 1, drawn_ns ? (next_ns - now_ns) / NS_PER_MS + 1 : -1);
			continue;
		}
		compare_with_reference(screen, drawn_ns);
		drawn_ns = 0;

		int64_t interval_ns = INTERVAL_FACTOR * (clock_now_ns() - now_ns);

		next_ns = now_ns + CLAMP(interval_ns, MIN_INTERVAL_NS, 10 * MIN_INTERVAL_NS);
	}
	return NULL;
}

ScreenWatcher *
screen_watch(const Site *site, const char *display, GError **error)
{
	xcb_connection_t *connection = screen_connect(site, display, error);

	if (!connection)
		return NULL;

	const xcb_screen_t *first = xcb_setup_roots_iterator(xcb_get_setup(connection)).data;
	const xcb_query_extension_reply_t *damage =
		xcb_get_extension_data(connection, &xcb_damage_id);
	ScreenWatcher *screen = g_new(ScreenWatcher, 1);

	*screen = (ScreenWatcher){
		.connection = connection,
		.root = first->root,
		.damage = xcb_generate_id(connection),
		.width = first->width_in_pixels,
		.height = first->height_in_pixels,
		.drawn = no_area,
	};

	g_autofree xcb_get_image_reply_t *image =
		fetch(screen, (ScreenArea){ 0, 0, screen->width, screen->height });

	if (!image || !damage || !damage->present) {
		cli_say("the screen's time is unknown: it needs a depth of 24, and DAMAGE");
		return screen;
	}
	screen->damage_event = damage->first_event + XCB_DAMAGE_NOTIFY;
	screen->empty = g_memdup2(xcb_get_image_data(image), xcb_get_image_data_length(image));
	screen->reference = g_memdup2(screen->empty, xcb_get_image_data_length(image));
	xcb_damage_query_version(connection, 1, 1);
	xcb_damage_create(connection, screen->damage, screen->root,
	                  XCB_DAMAGE_REPORT_LEVEL_BOUNDING_BOX);
	/* A new damage object reports the whole window. */
	xcb_damage_subtract(connection, screen->damage, XCB_NONE, XCB_NONE);
	free(xcb_get_input_focus_reply(connection, xcb_get_input_focus(connection), NULL));
	take_events(screen);
	screen->drawn = no_area;
	g_thread_unref(g_thread_new("screen", watch, screen));
	return screen;
}

int64_t
screen_changed_ns(ScreenWatcher *screen)
{
	return screen->changed_ns;
}
