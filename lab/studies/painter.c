/* The clients of scheduling.py: one that echoes clicks, one that animates, and a busy one. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <xcb/xcb.h>

enum {
	SIDE = 300,
	COLUMNS = 4,
	FRAME_PAUSE_US = 15000,
	STRIPES = 10,
};

typedef struct {
	xcb_connection_t *connection;
	xcb_window_t window;
	xcb_gcontext_t gc;
} Canvas;

/* Shows a window at a place in a grid. */
static Canvas
canvas_open(xcb_connection_t *connection, int place)
{
	const xcb_screen_t *screen = xcb_setup_roots_iterator(xcb_get_setup(connection)).data;
	Canvas canvas = { connection, xcb_generate_id(connection), xcb_generate_id(connection) };

	xcb_create_window(connection, XCB_COPY_FROM_PARENT, canvas.window, screen->root,
	                  place % COLUMNS * SIDE, place / COLUMNS * SIDE * 3 / 4, SIDE, SIDE, 0,
	                  XCB_WINDOW_CLASS_INPUT_OUTPUT, XCB_COPY_FROM_PARENT, XCB_CW_EVENT_MASK,
	                  (uint32_t[]){ XCB_EVENT_MASK_BUTTON_PRESS });
	xcb_create_gc(connection, canvas.gc, canvas.window, XCB_GC_FUNCTION,
	              (uint32_t[]){ XCB_GX_INVERT });
	xcb_map_window(connection, canvas.window);
	xcb_flush(connection);
	return canvas;
}

/* Waits until the line is drawn, so that the trace shows when that was. */
static void
draw_line(const Canvas *canvas, int step)
{
	xcb_connection_t *connection = canvas->connection;

	xcb_poly_segment(connection, canvas->window, canvas->gc, 1,
	                 &(xcb_segment_t){ 0, 0, step % SIDE, SIDE });
	free(xcb_get_input_focus_reply(connection, xcb_get_input_focus(connection), NULL));
}

/* Inverts stripes and never waits, in the manner of the paper's "plaid". */
static void
draw_stripes(const Canvas *canvas, int step)
{
	xcb_rectangle_t stripes[STRIPES];

	for (int i = 0; i < STRIPES; i++)
		stripes[i] = (xcb_rectangle_t){ (step + i * 15) % (SIDE / 2), 0, SIDE / 2, SIDE };
	xcb_poly_fill_rectangle(canvas->connection, canvas->window, canvas->gc, STRIPES, stripes);
}

int
main(int argc, char **argv)
{
	xcb_connection_t *connection = xcb_connect(NULL, NULL);

	if (argc < 2 || xcb_connection_has_error(connection)) {
		fputs("usage, with a display: painter echo | animate | busy NUMBER\n", stderr);
		return EXIT_FAILURE;
	}

	int echoes = strcmp(argv[1], "echo") == 0, animates = strcmp(argv[1], "animate") == 0;
	Canvas canvas = canvas_open(connection, argc > 2 ? 1 + atoi(argv[2]) : animates);

	for (int step = 0; !xcb_connection_has_error(connection); step = (step + 1) % SIDE) {
		if (echoes)
			free(xcb_wait_for_event(connection));
		else if (animates)
			usleep(FRAME_PAUSE_US);
		(echoes || animates ? draw_line : draw_stripes)(&canvas, step);
	}
	return EXIT_FAILURE;
}
