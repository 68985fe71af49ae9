/* An X client whose traffic is known in advance: lab-client BEHAVIOUR COUNT. */
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>
#include <xcb/xcb.h>
#include <xcb/xcbext.h>

#include "common/clock.h"

enum {
	SIDE = 512, /* an image of this side is 1 MiB */
};

static xcb_connection_t *connection;
static const xcb_screen_t *screen;

static void
round_trip(void)
{
	free(xcb_get_input_focus_reply(connection, xcb_get_input_focus(connection), NULL));
}

static xcb_window_t
make_window(uint32_t mask, uint32_t value)
{
	xcb_window_t window = xcb_generate_id(connection);

	xcb_create_window(connection, XCB_COPY_FROM_PARENT, window, screen->root, 0, 0, SIDE, SIDE,
	                  0, XCB_WINDOW_CLASS_INPUT_OUTPUT, XCB_COPY_FROM_PARENT, mask, &value);
	return window;
}

static xcb_gcontext_t
make_gc(xcb_drawable_t drawable)
{
	xcb_gcontext_t gc = xcb_generate_id(connection);

	xcb_create_gc(connection, gc, drawable, 0, NULL);
	return gc;
}

/* Prints the seconds that each of `count` round trips took. */
static void
sync_serially(int count)
{
	for (int i = 0; i < count; i++) {
		int64_t begin_ns = clock_now_ns();

		round_trip();
		printf("%.6f\n", (clock_now_ns() - begin_ns) / 1e9);
	}
}

static void
wait_for_events(int count)
{
	xcb_window_t window = make_window(XCB_CW_EVENT_MASK, XCB_EVENT_MASK_PROPERTY_CHANGE);

	for (int i = 0; i < count; i++) {
		xcb_change_property(connection, XCB_PROP_MODE_REPLACE, window, XCB_ATOM_WM_NAME,
		                    XCB_ATOM_STRING, 8, 17, "twenty bytes, padded");
		xcb_flush(connection);
		free(xcb_wait_for_event(connection));
	}
}

/* Sends `count` images of 1 MiB, and waits until they have arrived. */
static void
upload(int count)
{
	static uint8_t pixels[SIDE * SIDE * 4];
	xcb_pixmap_t pixmap = xcb_generate_id(connection);

	xcb_create_pixmap(connection, 24, pixmap, screen->root, SIDE, SIDE);

	xcb_gcontext_t gc = make_gc(pixmap);

	for (int i = 0; i < count; i++)
		xcb_put_image(connection, XCB_IMAGE_FORMAT_Z_PIXMAP, pixmap, gc, SIDE, SIDE, 0, 0,
		              0, 24, sizeof(pixels), pixels);
	round_trip();
}

/* Sends `count` requests, each the size of a full segment, and waits until they have arrived. */
static void
stream(int count)
{
	static const char text[1448 - 24];

	for (int i = 0; i < count; i++)
		xcb_change_property(connection, XCB_PROP_MODE_REPLACE, screen->root,
		                    XCB_ATOM_CUT_BUFFER0, XCB_ATOM_STRING, 8, sizeof(text), text);
	round_trip();
}

/* Shows a white window after `count` round trips. */
static xcb_window_t
show(int count)
{
	xcb_window_t window = make_window(XCB_CW_BACK_PIXEL, screen->white_pixel);

	for (int i = 0; i < count; i++)
		round_trip();
	xcb_map_window(connection, window);
	round_trip();
	return window;
}

/* The same, and then blinks a cursor in it for ever. After `count` more round trips, it answers a
 * key with a letter and a button with a large square. It takes no notice of the wheel. */
static void
blink(int count)
{
	xcb_window_t window = show(count);
	xcb_gcontext_t gc = make_gc(window);
	struct pollfd server = { xcb_get_file_descriptor(connection), POLLIN, 0 };
	const xcb_rectangle_t cursor = { 9, 9, 8, 16 }, letter = { 30, 9, 5, 9 },
			      square = { 9, 50, 200, 200 };

	xcb_change_gc(connection, gc, XCB_GC_FUNCTION, (uint32_t[]){ XCB_GX_INVERT });
	xcb_change_window_attributes(connection, window, XCB_CW_EVENT_MASK,
	                             (uint32_t[]){ XCB_EVENT_MASK_KEY_PRESS |
	                                           XCB_EVENT_MASK_BUTTON_PRESS |
	                                           XCB_EVENT_MASK_BUTTON_RELEASE });
	while (xcb_flush(connection) > 0) {
		xcb_key_press_event_t *event = (void *)xcb_poll_for_event(connection);
		bool key = event && event->response_type == XCB_KEY_PRESS;

		if (!event && poll(&server, 1, 400) == 0) {
			xcb_poly_fill_rectangle(connection, window, gc, 1, &cursor);
		} else if (key || (event && event->response_type == XCB_BUTTON_PRESS &&
		                   event->detail == 1)) {
			for (int i = 0; i < count; i++)
				round_trip();
			xcb_poly_fill_rectangle(connection, window, gc, 1, key ? &letter : &square);
		}
		free(event);
	}
}

/* Paints the same square for ever, as a game's loop does. */
static void
repaint(int count)
{
	xcb_window_t window = show(count);
	xcb_gcontext_t gc = make_gc(window);

	while (!xcb_connection_has_error(connection)) {
		xcb_poly_fill_rectangle(connection, window, gc, 1,
		                        &(xcb_rectangle_t){ 9, 9, 200, 200 });
		round_trip();
	}
}

/* Prints the error, or 0, that each of the first requests of MIT-SHM and DRI gets. They have no
 * arguments, so a local client gets Length where a remote one is refused outright. */
static void
probe_sharing(int count)
{
	static xcb_extension_t extensions[] = { { "MIT-SHM", 0 }, { "DRI2", 0 }, { "DRI3", 0 } };

	for (size_t i = 0; i < sizeof(extensions) / sizeof(*extensions); i++) {
		if (!xcb_get_extension_data(connection, &extensions[i])->present)
			continue;
		for (uint8_t minor = 0; minor < 8; minor++) {
			xcb_protocol_request_t request = { 1, &extensions[i], minor, 0 };
			uint32_t header = 0;
			struct iovec parts[3] = { [2] = { &header, sizeof(header) } };
			unsigned sequence = xcb_send_request(connection, XCB_REQUEST_CHECKED,
			                                     parts + 2, &request);
			xcb_generic_error_t *error = NULL;

			free(xcb_wait_for_reply(connection, sequence, &error));
			printf("%s %d: %d\n", extensions[i].name, minor,
			       error ? error->error_code : 0);
			free(error);
		}
	}
}

int
main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*behave)(int count);
	} behaviours[] = {
		{ "sync", sync_serially }, { "events", wait_for_events },
		{ "upload", upload },      { "stream", stream },
		{ "blink", blink },        { "share", probe_sharing },
		{ "repaint", repaint },
	};
	int status = 2;

	connection = xcb_connect(NULL, NULL);
	for (size_t i = 0; argc == 3 && i < sizeof(behaviours) / sizeof(*behaviours); i++) {
		if (xcb_connection_has_error(connection) ||
		    strcmp(argv[1], behaviours[i].name) != 0)
			continue;
		screen = xcb_setup_roots_iterator(xcb_get_setup(connection)).data;
		behaviours[i].behave((int)strtol(argv[2], NULL, 10));
		status = xcb_connection_has_error(connection) != 0;
	}
	xcb_disconnect(connection);
	return status;
}
