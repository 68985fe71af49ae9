/* The X servers of a run, and their window manager. */
#include "lab/desktop.h"

#include <stdlib.h>

#include "common/cli.h"
#include "common/clock.h"
#include "lab/process.h"
#include "lab/screen.h"

#define VNC_DISPLAY (":" G_STRINGIFY(VNC_DISPLAY_NUMBER))
/* No file in /tmp: -displayfd takes no lock, and local clients use the abstract socket. */
#define SERVER_OPTIONS "-displayfd", "1", "-ac", "-noreset", "-listen", "tcp", "-nolisten", "unix"
#define SERVER_READY "^\\d+$"

#define MANAGER_TIMEOUT_NS (20 * SECOND)

/* Whether a window manager has taken the screen and is answering: it alone can carry out our
 * request to map `window`. */
static bool
manager_maps_window(xcb_connection_t *connection, xcb_window_t root, xcb_window_t window)
{
	g_autofree xcb_get_window_attributes_reply_t *of_root = xcb_get_window_attributes_reply(
		connection, xcb_get_window_attributes(connection, root), NULL);
	g_autofree xcb_get_window_attributes_reply_t *of_window = xcb_get_window_attributes_reply(
		connection, xcb_get_window_attributes(connection, window), NULL);

	if (of_window && of_window->map_state == XCB_MAP_STATE_VIEWABLE)
		return true;
	if (of_root && of_root->all_event_masks & XCB_EVENT_MASK_SUBSTRUCTURE_REDIRECT)
		xcb_map_window(connection, window);
	return false;
}

static bool
frame_is_gone(xcb_connection_t *connection, xcb_window_t root, xcb_window_t frame)
{
	g_autofree xcb_get_window_attributes_reply_t *of_frame = xcb_get_window_attributes_reply(
		connection, xcb_get_window_attributes(connection, frame), NULL);

	return !of_frame || of_frame->map_state != XCB_MAP_STATE_VIEWABLE;
}

typedef bool (*WindowCondition)(xcb_connection_t *connection, xcb_window_t root,
                                xcb_window_t window);

static bool
await(WindowCondition condition, xcb_connection_t *connection, xcb_window_t root,
      xcb_window_t window, GError **error)
{
	int64_t deadline_ns = clock_now_ns() + MANAGER_TIMEOUT_NS;

	while (!condition(connection, root, window)) {
		if (!process_poll(error))
			return false;
		if (clock_now_ns() > deadline_ns)
			return fail(error, "the program given to --wm does not manage windows");
	}
	return true;
}

/* Shows a window and takes it away again, to be sure that the window manager has started. */
static bool
await_manager(xcb_connection_t *connection, GError **error)
{
	xcb_window_t root = xcb_setup_roots_iterator(xcb_get_setup(connection)).data->root;
	xcb_window_t window = xcb_generate_id(connection);
	/* WM_SIZE_HINTS with USPosition, or twm would wait for a click. */
	const uint32_t hints[18] = { 1 };

	xcb_create_window(connection, XCB_COPY_FROM_PARENT, window, root, 0, 0, 1, 1, 0,
	                  XCB_WINDOW_CLASS_INPUT_OUTPUT, XCB_COPY_FROM_PARENT, 0, NULL);
	xcb_change_property(connection, XCB_PROP_MODE_REPLACE, window, XCB_ATOM_WM_NORMAL_HINTS,
	                    XCB_ATOM_WM_SIZE_HINTS, 32, G_N_ELEMENTS(hints), hints);
	if (!await(manager_maps_window, connection, root, window, error))
		return false;

	g_autofree xcb_query_tree_reply_t *tree =
		xcb_query_tree_reply(connection, xcb_query_tree(connection, window), NULL);
	xcb_window_t frame = tree && tree->parent != root ? tree->parent : window;

	xcb_destroy_window(connection, window);
	return await(frame_is_gone, connection, root, frame, error);
}

static bool
start_manager(const Desktop *desktop, const Site *site, const char *display, GError **error)
{
	ProcessSpec manager = {
		.site = site,
		.argv = (const char *const *)desktop->window_manager,
		.display = display,
	};

	if (!manager.argv)
		return true;

	xcb_connection_t *connection = screen_connect(site, display, error);
	bool started = connection && process_serve(&manager, "", error) &&
	               await_manager(connection, error);

	xcb_disconnect(connection);
	return started;
}

bool
desktop_start_xvfb(const Desktop *desktop, const Site *site, bool for_application, GError **error)
{
	g_autofree char *screen = g_strconcat(desktop->size, "x24", NULL);
	/* Xvfb lifts a visible cursor for each GetImage, and reports that damage in the middle of
	 * the reply, which would garble the connection that watches the screen. */
	ProcessSpec server = {
		.site = site,
		.argv = WORDS("Xvfb", (DESK_DISPLAY), SERVER_OPTIONS, "-nocursor", "-screen", "0",
		              screen),
		.more_argv = for_application ? (const char *const *)desktop->server_args : NULL,
	};

	return process_serve(&server, SERVER_READY, error) &&
	       (!for_application || start_manager(desktop, site, DESK_DISPLAY, error));
}

bool
desktop_start_xvnc(const Desktop *desktop, const Site *site, GError **error)
{
	ProcessSpec server = {
		.site = site,
		.argv = WORDS("Xvnc", VNC_DISPLAY, SERVER_OPTIONS, "-geometry", desktop->size,
		              "-depth", "24", "-SecurityTypes", "None", "-rfbport", VNC_PORT),
		.more_argv = (const char *const *)desktop->server_args,
	};

	return process_serve(&server, SERVER_READY, error) &&
	       start_manager(desktop, site, VNC_DISPLAY, error);
}

bool
desktop_focus_viewer(const Site *desk, GError **error)
{
	xcb_connection_t *connection = screen_connect(desk, DESK_DISPLAY, error);

	if (!connection)
		return false;

	const xcb_screen_t *screen = xcb_setup_roots_iterator(xcb_get_setup(connection)).data;
	const uint32_t whole[] = { 0, 0, screen->width_in_pixels, screen->height_in_pixels };
	g_autofree xcb_translate_coordinates_reply_t *centre = xcb_translate_coordinates_reply(
		connection,
		xcb_translate_coordinates(connection, screen->root, screen->root,
	                                  screen->width_in_pixels / 2,
	                                  screen->height_in_pixels / 2),
		NULL);

	if (centre && centre->child) {
		xcb_configure_window(connection, centre->child,
		                     XCB_CONFIG_WINDOW_X | XCB_CONFIG_WINDOW_Y |
		                             XCB_CONFIG_WINDOW_WIDTH | XCB_CONFIG_WINDOW_HEIGHT,
		                     whole);
		free(xcb_request_check(connection, xcb_set_input_focus_checked(
							   connection, XCB_INPUT_FOCUS_POINTER_ROOT,
							   centre->child, XCB_CURRENT_TIME)));
	}
	xcb_disconnect(connection);
	return true;
}
