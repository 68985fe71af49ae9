/* Patterns of waiting, on libxcb. Each count of round trips leaves out the connection's setup. */
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <unistd.h>
#include <xcb/xcb.h>

#include "pattern.h"

enum {
	WIDTH = 256,
	HEIGHT = 255, /* an image just fits a request without BIG-REQUESTS */
};

static xcb_connection_t *connection;
static xcb_window_t root;
static xcb_gcontext_t gc;

static bool
open_display(void)
{
	connection = xcb_connect(NULL, NULL);
	if (xcb_connection_has_error(connection))
		return false;
	root = xcb_setup_roots_iterator(xcb_get_setup(connection)).data->root;
	gc = xcb_generate_id(connection);
	xcb_create_gc(connection, gc, root, 0, NULL);
	return true;
}

static void
await(xcb_get_geometry_cookie_t cookie)
{
	free(xcb_get_geometry_reply(connection, cookie, NULL));
}

static void
round_trip(void)
{
	await(xcb_get_geometry(connection, root));
}

static void
draw(void)
{
	xcb_poly_point(connection, XCB_COORD_MODE_ORIGIN, root, gc, 1, &(xcb_point_t){ 1, 1 });
	xcb_flush(connection);
}

/* `count` round trips in series. */
static void
serial(int count)
{
	for (int i = 0; i < count; i++)
		round_trip();
}

/* Sends a request for each reply: `count` / PIPELINE_WINDOW round trips in series. */
static void
pipelined(int count)
{
	xcb_get_geometry_cookie_t cookies[PIPELINE_WINDOW];

	for (int i = 0; i < count + PIPELINE_WINDOW; i++) {
		if (i >= PIPELINE_WINDOW)
			await(cookies[i % PIPELINE_WINDOW]);
		if (i < count)
			cookies[i % PIPELINE_WINDOW] = xcb_get_geometry(connection, root);
		xcb_flush(connection);
	}
}

/* No round trip. */
static void
never_waits(int count)
{
	for (int i = 0; i < count; i++) {
		xcb_discard_reply(connection, xcb_get_geometry(connection, root).sequence);
		xcb_flush(connection);
		usleep(ASK_US);
	}
}

/* Draws into a new pixmap `count` times. A quarter of the rows are noise and the rest one colour,
 * so the image deflates to about a fifth. */
static xcb_pixmap_t
put_images(int count)
{
	static uint32_t pixels[HEIGHT][WIDTH];
	xcb_pixmap_t pixmap = xcb_generate_id(connection);

	for (int y = 0; y < HEIGHT; y += 4)
		for (int x = 0; x < WIDTH; x++)
			pixels[y][x] = random() & 0xffffff;
	xcb_create_pixmap(connection, 24, pixmap, root, WIDTH, HEIGHT);
	for (int i = 0; i < count; i++)
		xcb_put_image(connection, XCB_IMAGE_FORMAT_Z_PIXMAP, pixmap, gc, WIDTH, HEIGHT, 0,
		              0, 0, 24, sizeof(pixels), (const uint8_t *)pixels);
	return pixmap;
}

/* Sends `count` images of 255 KiB, and makes one round trip. */
static void
upload(int count)
{
	put_images(count);
	round_trip();
}

/* Sends one such image, and reads it back in `count` round trips. */
static void
download(int count)
{
	xcb_pixmap_t pixmap = put_images(1);

	for (int i = 0; i < count; i++)
		free(xcb_get_image_reply(connection,
		                         xcb_get_image(connection, XCB_IMAGE_FORMAT_Z_PIXMAP,
		                                       pixmap, 0, 0, WIDTH, HEIGHT, UINT32_MAX),
		                         NULL));
}

/* `count` round trips, each after a small write that Nagle's algorithm waits to see acknowledged.
 */
static void
nagle(int count)
{
	setsockopt(xcb_get_file_descriptor(connection), IPPROTO_TCP, TCP_NODELAY, &(int){ 0 },
	           sizeof(int));
	for (int i = 0; i < count; i++) {
		draw();
		round_trip();
	}
}

int
main(int argc, char **argv)
{
	static const Pattern patterns[] = {
		{ "serial", serial },
		{ "threads", pattern_threads },
		{ "drawing-thread", pattern_drawing_thread },
		{ "pipelined", pipelined },
		{ "never-waits", never_waits },
		{ "upload", upload },
		{ "download", download },
		{ "nagle", nagle },
		{ 0 },
	};
	int status = pattern_main(argc, argv, patterns,
	                          &(PatternClient){ open_display, round_trip, draw });

	return status ?: xcb_connection_has_error(connection) != 0;
}
