/* Watches an X server's screen for its last large change.
 *
 * DAMAGE says where and when something was drawn; the pixels say whether it changed anything. They
 * are compared with the screen as of the last large change, so that many small changes add up to a
 * large one while a cursor can blink for ever. */
#include "lab/screen.h"

#include <cairo.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "common/cli.h"
#include "common/clock.h"
#include "common/output.h"

#define MIN_INTERVAL_NS (10 * MILLISECOND)

enum {
	INTERVAL_FACTOR = 10, /* GetImage takes at most a tenth of the server's time */
	/* A start-up paints its window a few times over, but not so many. */
	REPAINTS = 8,
	REPAINT_PIXELS = 10000, /* more than a button or a line of text */
};

struct ScreenWatcher {
	ScreenView view; /* its pixels are those of the last large change */
	uint32_t *empty;
	ScreenArea drawn;         /* since then */
	ScreenArea lately_drawn;  /* since the last look */
	int64_t repainted_pixels; /* in large pieces, since that change */
	_Atomic int64_t changed_ns, repainted_ns;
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

xcb_get_image_reply_t *
screen_fetch(const ScreenView *view, ScreenArea area)
{
	int width = area.right - area.left, height = area.bottom - area.top;
	xcb_get_image_cookie_t cookie =
		xcb_get_image(view->connection, XCB_IMAGE_FORMAT_Z_PIXMAP, view->root, area.left,
	                      area.top, width, height, 0xffffff);
	xcb_get_image_reply_t *image = xcb_get_image_reply(view->connection, cookie, NULL);

	if (image && xcb_get_image_data_length(image) != width * height * 4)
		g_clear_pointer(&image, free);
	return image;
}

void
screen_extend(const ScreenView *view, ScreenArea *area, xcb_rectangle_t more)
{
	area->left = MIN(area->left, MAX(more.x, 0));
	area->top = MIN(area->top, MAX(more.y, 0));
	area->right = MAX(area->right, MIN(more.x + more.width, view->width));
	area->bottom = MAX(area->bottom, MIN(more.y + more.height, view->height));
}

static xcb_get_image_reply_t *
fetch_all(const ScreenView *view)
{
	return screen_fetch(view, (ScreenArea){ 0, 0, view->width, view->height });
}

bool
screen_open(ScreenView *view, const Site *site, const char *display,
            xcb_damage_report_level_t level, GError **error)
{
	xcb_connection_t *connection = screen_connect(site, display, error);

	if (!connection)
		return false;

	const xcb_screen_t *first = xcb_setup_roots_iterator(xcb_get_setup(connection)).data;
	const xcb_query_extension_reply_t *damage =
		xcb_get_extension_data(connection, &xcb_damage_id);

	*view = (ScreenView){ connection, first->root, xcb_generate_id(connection),
		              .width = first->width_in_pixels, .height = first->height_in_pixels };
	if (!damage || !damage->present)
		return true;
	view->damage_event = damage->first_event + XCB_DAMAGE_NOTIFY;
	xcb_damage_query_version(connection, 1, 1);
	xcb_damage_create(connection, view->damage, view->root, level);
	/* A new damage object reports the whole window. */
	xcb_damage_subtract(connection, view->damage, XCB_NONE, XCB_NONE);

	g_autofree xcb_get_image_reply_t *image = fetch_all(view);

	if (image)
		view->pixels =
			g_memdup(xcb_get_image_data(image), xcb_get_image_data_length(image));
	for (xcb_generic_event_t *event; (event = xcb_poll_for_queued_event(connection));)
		free(event);
	return true;
}

static uint32_t *
reference_row(const ScreenWatcher *screen, int y)
{
	return screen->view.pixels + (size_t)y * screen->view.width + screen->drawn.left;
}

static bool
differs_much(const ScreenWatcher *screen, const uint32_t *pixels)
{
	ScreenArea area = screen->drawn;
	int width = area.right - area.left, differing = 0;

	for (int y = area.top; y < area.bottom && differing <= SCREEN_LARGE_PIXELS;
	     y++, pixels += width) {
		const uint32_t *row = reference_row(screen, y);

		for (int x = 0; x < width; x++)
			differing += screen_looks_different(row[x], pixels[x]);
	}
	return differing > SCREEN_LARGE_PIXELS;
}

static int64_t
pixels_of(ScreenArea area)
{
	return (int64_t)MAX(area.right - area.left, 0) * MAX(area.bottom - area.top, 0);
}

static void
count_repaint(ScreenWatcher *screen)
{
	int64_t pixels = pixels_of(screen->lately_drawn);

	screen->lately_drawn = SCREEN_NO_AREA;
	if (pixels < REPAINT_PIXELS)
		return;
	screen->repainted_pixels += pixels;
	if (screen->repainted_pixels >= REPAINTS * pixels_of(screen->drawn))
		screen->repainted_ns = clock_now_ns();
}

static void
compare_with_reference(ScreenWatcher *screen, int64_t drawn_ns)
{
	ScreenArea area = screen->drawn;
	int width = area.right - area.left;

	xcb_damage_subtract(screen->view.connection, screen->view.damage, XCB_NONE, XCB_NONE);

	g_autofree xcb_get_image_reply_t *image = screen_fetch(&screen->view, area);
	const uint32_t *pixels = image ? (const uint32_t *)xcb_get_image_data(image) : NULL;

	if (!pixels || !differs_much(screen, pixels)) {
		count_repaint(screen);
		return;
	}
	for (int y = area.top; y < area.bottom; y++, pixels += width)
		memcpy(reference_row(screen, y), pixels, width * sizeof(*pixels));
	screen->drawn = screen->lately_drawn = SCREEN_NO_AREA;
	screen->repainted_ns = screen->repainted_pixels = 0;
	if (memcmp(screen->view.pixels, screen->empty,
	           (size_t)screen->view.width * screen->view.height * 4) != 0)
		screen->changed_ns = drawn_ns;
}

/* Returns whether anything was drawn. */
static bool
take_events(ScreenWatcher *screen)
{
	bool drawn = false;

	for (xcb_generic_event_t *event; (event = xcb_poll_for_event(screen->view.connection));
	     free(event)) {
		if (event->response_type != screen->view.damage_event)
			continue;

		xcb_rectangle_t area = ((xcb_damage_notify_event_t *)event)->area;

		screen_extend(&screen->view, &screen->drawn, area);
		screen_extend(&screen->view, &screen->lately_drawn, area);
		drawn = true;
	}
	return drawn;
}

static void *
watch(void *data)
{
	ScreenWatcher *screen = data;
	struct pollfd server = { xcb_get_file_descriptor(screen->view.connection), POLLIN, 0 };
	int64_t drawn_ns = 0, next_ns = 0;

	while (!xcb_connection_has_error(screen->view.connection)) {
		if (take_events(screen))
			drawn_ns = clock_read_ns(CLOCK_REALTIME);

		int64_t now_ns = clock_now_ns();

		if (!drawn_ns || now_ns < next_ns) {
			poll(&server, 1, drawn_ns ? (next_ns - now_ns) / MILLISECOND + 1 : -1);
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
	ScreenView view;

	if (!screen_open(&view, site, display, XCB_DAMAGE_REPORT_LEVEL_BOUNDING_BOX, error))
		return NULL;

	ScreenWatcher *screen = g_new(ScreenWatcher, 1);

	*screen = (ScreenWatcher){ view, .drawn = SCREEN_NO_AREA, .lately_drawn = SCREEN_NO_AREA };
	if (!view.pixels) {
		cli_say("the screen's time is unknown: it needs a depth of 24, and DAMAGE");
		return screen;
	}
	screen->empty = g_memdup(view.pixels, (size_t)view.width * view.height * 4);
	g_thread_unref(g_thread_new("screen", watch, screen));
	return screen;
}

int64_t
screen_changed_ns(ScreenWatcher *screen)
{
	return screen->changed_ns;
}

int64_t
screen_repainted_ns(ScreenWatcher *screen)
{
	return screen->repainted_ns;
}

static cairo_status_t
append_png(void *png, const unsigned char *bytes, unsigned length)
{
	g_byte_array_append(png, bytes, length);
	return CAIRO_STATUS_SUCCESS;
}

bool
screen_save(ScreenWatcher *screen, const char *path, GError **error)
{
	const ScreenView *view = &screen->view;
	g_autofree xcb_get_image_reply_t *image = fetch_all(view);

	if (!image)
		return true;

	g_autoptr(GByteArray) png = g_byte_array_new();
	cairo_surface_t *surface =
		cairo_image_surface_create_for_data(xcb_get_image_data(image), CAIRO_FORMAT_RGB24,
	                                            view->width, view->height, view->width * 4);

	cairo_surface_write_to_png_stream(surface, append_png, png);
	cairo_surface_destroy(surface);
	return output_save(path, png->data, png->len, error);
}
