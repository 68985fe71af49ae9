/* The benchmarks' X client: `workload round-trips|requests|images COUNT`. */
#include <stdlib.h>
#include <string.h>
#include <xcb/xcb.h>

enum {
	SIDE = 512, /* of an image of 1 MiB */
};

static void
round_trip(xcb_connection_t *x)
{
	free(xcb_get_input_focus_reply(x, xcb_get_input_focus(x), NULL));
}

static void
send_images(xcb_connection_t *x, long count)
{
	static uint32_t pixels[SIDE * SIDE];
	const xcb_screen_t *screen = xcb_setup_roots_iterator(xcb_get_setup(x)).data;
	xcb_gcontext_t gc = xcb_generate_id(x);

	for (uint32_t i = 0; i < SIDE * SIDE; i++)
		pixels[i] = i * 2654435761u;
	xcb_create_gc(x, gc, screen->root, 0, NULL);
	while (count--)
		xcb_put_image(x, XCB_IMAGE_FORMAT_Z_PIXMAP, screen->root, gc, SIDE, SIDE, 0, 0, 0,
		              screen->root_depth, sizeof(pixels), (const uint8_t *)pixels);
}

int
main(int argc, char **argv)
{
	xcb_connection_t *x = xcb_connect(NULL, NULL);

	if (argc != 3 || xcb_connection_has_error(x))
		return 2;

	long count = strtol(argv[2], NULL, 10);

	if (strcmp(argv[1], "images") == 0)
		send_images(x, count);
	else if (strcmp(argv[1], "requests") == 0)
		while (count--)
			xcb_no_operation(x);
	else
		while (count--)
			round_trip(x);
	round_trip(x);
	xcb_disconnect(x);
	return 0;
}
