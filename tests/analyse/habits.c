/* An X client with one habit at a time: `habits NAME bad` provokes a finding, and `habits NAME
 * good` does the same work without. */
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>
#include <xcb/xcb.h>
#include <xcb/xtest.h>

enum {
	TIMES = 20,
	SIDE = 1000,
};

static xcb_connection_t *x;
static xcb_screen_t *screen;
static xcb_window_t window;
static xcb_gcontext_t gc;

static void
sync_with(xcb_connection_t *connection)
{
	free(xcb_get_input_focus_reply(connection, xcb_get_input_focus(connection), NULL));
}

static void
wait_for_event(int type)
{
	for (xcb_generic_event_t *event; (event = xcb_wait_for_event(x));) {
		bool found = event->response_type == type;

		free(event);
		if (found)
			return;
	}
}

static void
paint(int side)
{
	xcb_poly_fill_rectangle(x, window, gc, 1, &(xcb_rectangle_t){ 0, 0, side, side });
}

static void
show_window(void)
{
	xcb_map_window(x, window);
	xcb_flush(x);
	wait_for_event(XCB_EXPOSE);
}

static void
intern_atoms(bool bad)
{
	xcb_intern_atom_cookie_t cookies[TIMES];
	char name[32];

	for (int i = 0; i < TIMES; i++) {
		cookies[i] = xcb_intern_atom(x, 0, snprintf(name, sizeof(name), "=\033[1m<%d>", i),
		                             name);
		if (bad)
			free(xcb_intern_atom_reply(x, cookies[i], NULL));
	}
	for (int i = 0; i < TIMES && !bad; i++)
		free(xcb_intern_atom_reply(x, cookies[i], NULL));
}

static void
ask_again(bool bad)
{
	for (int i = 0; i < (bad ? TIMES : 1); i++)
		free(xcb_alloc_named_color_reply(
			x, xcb_alloc_named_color(x, screen->default_colormap, 5, "white"), NULL));
}

static void
ask_about_own_windows(bool bad)
{
	for (int i = 0; i < TIMES; i++) {
		xcb_window_t child = xcb_generate_id(x);

		xcb_create_window(x, 0, child, window, 0, 0, 1, 1, 0, 0, 0, 0, NULL);
		if (bad || i == 0)
			free(xcb_get_window_attributes_reply(
				x, xcb_get_window_attributes(x, bad ? child : screen->root), NULL));
	}
}

static void
allocate_colours(bool bad)
{
	for (uint32_t pixel = 0; pixel < TIMES; pixel++) {
		if (bad)
			free(xcb_alloc_color_reply(
				x, xcb_alloc_color(x, screen->default_colormap, 0, 0, pixel << 8),
				NULL));
		xcb_change_gc(x, gc, XCB_GC_FOREGROUND, &pixel);
	}
}

static void
sync_often(bool bad)
{
	for (int i = 0; i < TIMES; i++) {
		paint(10);
		if (bad)
			sync_with(x);
	}
}

static void
touch_property(void)
{
	xcb_change_property(x, XCB_PROP_MODE_REPLACE, window, XCB_ATOM_NOTICE, XCB_ATOM_STRING, 8,
	                    0, "");
}

static void
wait_for_properties(bool bad)
{
	for (int i = 0; i < TIMES; i++) {
		touch_property();
		if (bad && xcb_flush(x))
			wait_for_event(XCB_PROPERTY_NOTIFY);
	}
}

static void
draw_before_waiting(bool bad)
{
	for (int i = 0; i < TIMES; i++) {
		touch_property();
		paint(10);
		if (bad && xcb_flush(x))
			wait_for_event(XCB_PROPERTY_NOTIFY);
	}
}

/* An error for a request without a reply comes among the events. */
static void
wait_for_errors(bool bad)
{
	for (int i = 0; i < TIMES; i++) {
		xcb_map_window(x, XCB_NONE);
		if (bad && xcb_flush(x))
			wait_for_event(0);
	}
}

static void
send_images(bool bad)
{
	static const uint8_t pixels[200 * 200 * 4];
	xcb_pixmap_t pixmap = xcb_generate_id(x);

	xcb_create_pixmap(x, screen->root_depth, pixmap, window, 200, 100);
	for (int i = 0; i < 6; i++) {
		if (bad || i == 0)
			xcb_put_image(x, XCB_IMAGE_FORMAT_Z_PIXMAP, pixmap, gc, 200, 100, 0, 0, 0,
			              screen->root_depth, sizeof(pixels) / 2, pixels);
		xcb_copy_area(x, pixmap, window, gc, 0, 0, 0, 0, 200, 100);
	}
}

static void
overwork_server(bool bad)
{
	xcb_arc_t arcs[100];

	show_window();
	for (size_t i = 0; i < sizeof(arcs) / sizeof(*arcs); i++)
		arcs[i] = (xcb_arc_t){ 0, 0, SIDE - i, SIDE, 0, 360 * 64 };
	xcb_change_gc(x, gc, XCB_GC_FUNCTION, (uint32_t[]){ XCB_GX_XOR });
	for (int i = 0; i < (bad ? 60 : 1); i++)
		xcb_poly_fill_arc(x, window, gc, bad ? sizeof(arcs) / sizeof(*arcs) : 1, arcs);
}

static void
grab_server(bool bad)
{
	xcb_connection_t *other = xcb_connect(NULL, NULL);

	xcb_grab_server(x);
	sync_with(x);
	if (!bad) {
		xcb_ungrab_server(x);
		free(xcb_query_pointer_reply(x, xcb_query_pointer(x, window), NULL));
	}

	xcb_get_input_focus_cookie_t cookie = xcb_get_input_focus(other);

	xcb_flush(other);
	usleep(200000);
	xcb_ungrab_server(x);
	xcb_flush(x);
	free(xcb_get_input_focus_reply(other, cookie, NULL));
	xcb_disconnect(other);
}

static void
write_twice(bool bad)
{
	setsockopt(xcb_get_file_descriptor(x), IPPROTO_TCP, TCP_NODELAY, &(int){ !bad },
	           sizeof(int));
	for (int i = 0; i < 8; i++) {
		xcb_no_operation(x);
		xcb_flush(x);
		usleep(1000);
		free(xcb_query_pointer_reply(x, xcb_query_pointer(x, window), NULL));
	}
}

/* Requests that nobody waits for, though each is answered before the next is sent. */
static void
prefetch(bool bad)
{
	for (int i = 0; i < TIMES; i++) {
		xcb_discard_reply(x, xcb_query_pointer(x, window).sequence);
		xcb_flush(x);
		usleep(2000);
	}
}

static void
think(bool bad)
{
	for (int i = 0; i < TIMES; i++) {
		usleep(30000);
		free(xcb_query_pointer_reply(x, xcb_query_pointer(x, window), NULL));
	}
}

/* Repaints a large area three times, as an editor does the line of its cursor; or, if `bad`, once.
 */
static void
blink(bool bad)
{
	show_window();
	paint(SIDE);
	for (int i = 0; i < 3 && xcb_flush(x); i++) {
		usleep(300000);
		if (!bad || i == 1)
			xcb_clear_area(x, false, window, 0, 0, SIDE, 20);
	}
}

/* Answers each key after 30 ms, and so draws a frame every 50 ms. */
static void
answer_keys(bool bad)
{
	show_window();
	xcb_set_input_focus(x, XCB_INPUT_FOCUS_NONE, window, XCB_CURRENT_TIME);
	paint(SIDE);
	for (int i = 0; i < TIMES; i++) {
		xcb_test_fake_input(x, XCB_KEY_PRESS, 38, XCB_CURRENT_TIME, XCB_NONE, 0, 0, 0);
		xcb_test_fake_input(x, XCB_KEY_RELEASE, 38, XCB_CURRENT_TIME, XCB_NONE, 0, 0, 0);
		xcb_flush(x);
		wait_for_event(XCB_KEY_PRESS);
		usleep(30000);
		paint(10);
		xcb_flush(x);
		usleep(20000);
	}
}

static const struct {
	const char *name;
	void (*act)(bool bad);
} habits[] = {
	{ "serial_requests", intern_atoms },
	{ "repeated_query", ask_again },
	{ "own_resource", ask_about_own_windows },
	{ "truecolor_alloc", allocate_colours },
	{ "needless_sync", sync_often },
	{ "event_wait", wait_for_properties },
	{ "large_transfer", send_images },
	{ "slow_server", overwork_server },
	{ "server_grab", grab_server },
	{ "nagle_stall", write_twice },
	{ "draw_and_wait", draw_before_waiting },
	{ "errors", wait_for_errors },
	{ "prefetch", prefetch },
	{ "think", think },
	{ "blink", blink },
	{ "keys", answer_keys },
};

int
main(int argc, char **argv)
{
	uint32_t events =
		XCB_EVENT_MASK_KEY_PRESS | XCB_EVENT_MASK_EXPOSURE | XCB_EVENT_MASK_PROPERTY_CHANGE;

	x = xcb_connect(NULL, NULL);
	if (argc != 3 || xcb_connection_has_error(x))
		return 2;
	screen = xcb_setup_roots_iterator(xcb_get_setup(x)).data;
	window = xcb_generate_id(x);
	gc = xcb_generate_id(x);
	xcb_create_window(x, 0, window, screen->root, 0, 0, SIDE, SIDE, 0, 0, 0, XCB_CW_EVENT_MASK,
	                  &events);
	xcb_create_gc(x, gc, window, XCB_GC_GRAPHICS_EXPOSURES, (uint32_t[]){ 0 });

	for (size_t i = 0; i < sizeof(habits) / sizeof(*habits); i++) {
		if (strcmp(argv[1], habits[i].name) == 0) {
			habits[i].act(strcmp(argv[2], "bad") == 0);
			sync_with(x);
			xcb_disconnect(x);
			return 0;
		}
	}
	return 2;
}
