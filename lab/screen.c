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

#define MIN_REST_NS (10 * NS_PER_MS)

enum {
	LARGE_PIXELS = 400, /* more than two block cursors */
	FAINT_LEVELS = 24,  /* of 255: beyond the errors of a viewer's JPEG */
	REST_FACTOR = 10,   /* looking takes at most a tenth of the server's time */
};

typedef struct {
	int left, top, right, bottom;
} Box;

static const Box no_box = { INT_MAX, INT_MAX, 0, 0 };

struct Screen {
	xcb_connection_t *connection;
	xcb_window_t root;
	xcb_damage_damage_t damage;
	uint8_t damage_event;
	int width, height;
	uint32_t *empty, *reference;
	Box drawn; /* since `reference` was taken */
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
fetch(Screen *screen, Box box)
{
	int width = box.right - box.left, height = box.bottom - box.top;
	xcb_get_image_cookie_t cookie =
		xcb_get_image(screen->connection, XCB_IMAGE_FORMAT_Z_PIXMAP, screen->root, box.left,
	                      box.top, width, height, 0xffffff);
	xcb_get_image_reply_t *image = xcb_get_image_reply(screen->connection, cookie, NULL);

	if (image && xcb_get_image_data_length(image) != width * height * 4)
		g_clear_pointer(&image, free);
	return image;
}

static uint32_t *
reference_row(const Screen *screen, int y)
{
	return screen->reference + (size_t)y * screen->width + screen->drawn.left;
}

/* VNC sends JPEG first, and takes many seconds to replace it with exact pixels that look the same.
 */
static bool
looks_different(uint32_t pixel, uint32_t other)
{
	for (int shift = 0; pixel != other && shift < 24; shift += 8)
		if (abs((uint8_t)(pixel >> shift) - (uint8_t)(other >> shift)) > FAINT_LEVELS)
			return true;
	return false;
}

static bool
differs_much(const Screen *screen, const uint32_t *pixels)
{
	Box box = screen->drawn;
	int width = box.right - box.left, differing = 0;

	for (int y = box.top; y < box.bottom && differing <= LARGE_PIXELS; y++, pixels += width) {
		const uint32_t *row = reference_row(screen, y);

		for (int x = 0; x < width; x++)
			differing += looks_different(row[x], pixels[x]);
	}
	return differing > LARGE_PIXELS;
}

static void
look(Screen *screen, int64_t drawn_ns)
{
	Box box = screen->drawn;
	int width = box.right - box.left;

	xcb_damage_subtract(screen->connection, screen->damage, XCB_NONE, XCB_NONE);

	g_autofree xcb_get_image_reply_t *image = fetch(screen, box);
	const uint32_t *pixels = image ? (const uint32_t *)xcb_get_image_data(image) : NULL;

	if (!pixels || !differs_much(screen, pixels))
		return;
	for (int y = box.top; y < box.bottom; y++, pixels += width)
		memcpy(reference_row(screen, y), pixels, width * sizeof(*pixels));
	screen->drawn = no_box;
	if (memcmp(screen->reference, screen->empty, (size_t)screen->width * screen->height * 4) !=
	    0)
		screen->changed_ns = drawn_ns;
}

/* Returns whether anything was drawn. */
static bool
take_events(Screen *screen)
{
	Box *box = &screen->drawn;
	bool drawn = false;

	for (xcb_generic_event_t *event; (event = xcb_poll_for_event(screen->connection));
	     free(event)) {
		if (event->response_type != screen->damage_event)
			continue;

		xcb_rectangle_t area = ((xcb_damage_notify_event_t *)event)->area;

		box->left = MIN(box->left, MAX(area.x, 0));
		box->top = MIN(box->top, MAX(area.y, 0));
		box->right = MAX(box->right, MIN(area.x + area.width, screen->width));
		box->bottom = MAX(box->bottom, MIN(area.y + area.height, screen->height));
		drawn = true;
	}
	return drawn;
}

static void *
watch(void *data)
{
	Screen *screen = data;
	struct pollfd server = { xcb_get_file_descriptor(screen->connection), POLLIN, 0 };
	int64_t drawn_ns = 0, rested_ns = 0;

	while (!xcb_connection_has_error(screen->connection)) {
		if (take_events(screen))
			drawn_ns = clock_read_ns(CLOCK_REALTIME);

		int64_t now_ns = clock_now_ns();

		if (!drawn_ns || now_ns < rested_ns) {
			poll(&server, 1, drawn_ns ? (rested_ns - now_ns) / NS_PER_MS + 1 : -1);
			continue;
		}
		look(screen, drawn_ns);
		drawn_ns = 0;

		int64_t rest_ns = REST_FACTOR * (clock_now_ns() - now_ns);

		rested_ns = now_ns + CLAMP(rest_ns, MIN_REST_NS, 10 * MIN_REST_NS);
	}
	return NULL;
}

Screen *
screen_watch(const Site *site, const char *display, GError **error)
{
	xcb_connection_t *connection = screen_connect(site, display, error);

	if (!connection)
		return NULL;

	const xcb_screen_t *first = xcb_setup_roots_iterator(xcb_get_setup(connection)).data;
	const xcb_query_extension_reply_t *damage =
		xcb_get_extension_data(connection, &xcb_damage_id);
	Screen *screen = g_new(Screen, 1);

	*screen = (Screen){
		.connection = connection,
		.root = first->root,
		.damage = xcb_generate_id(connection),
		.width = first->width_in_pixels,
		.height = first->height_in_pixels,
		.drawn = no_box,
	};

	g_autofree xcb_get_image_reply_t *image =
		fetch(screen, (Box){ 0, 0, screen->width, screen->height });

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
	screen->drawn = no_box;
	g_thread_unref(g_thread_new("screen", watch, screen));
	return screen;
}

int64_t
screen_changed_ns(Screen *screen)
{
	return screen->changed_ns;
}
