/* Asks a display about itself. The queries go in batches, since the link may well be slow. */
#include "capture/attach/display.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "capture/extensions.h"
#include "common/cli.h"
#include "common/cookie.h"
#include "protocol/x11/wire/setup.h"

enum {
	TIMEOUT_S = 10, /* for all of it: a server that is grabbed answers nobody */
	ATOM_BATCH = 1024,
	MAX_WINDOWS = 1 << 15,
};

static volatile sig_atomic_t asking_fd;

static void
give_up(int number)
{
	shutdown(asking_fd, SHUT_RDWR);
}

static xcb_connection_t *
connect_with_cookie(const RealDisplay *display, int fd)
{
	Xauth *cookie = cookie_find(&display->address.storage, display->number);
	xcb_auth_info_t info = { 0 };
	xcb_connection_t *connection;

	if (cookie)
		info = (xcb_auth_info_t){ cookie->name_length, cookie->name, cookie->data_length,
			                  cookie->data };
	connection = xcb_connect_to_fd(fd, cookie ? &info : NULL);
	XauDisposeAuth(cookie);
	return connection;
}

static X11ServerSetup
read_setup(xcb_connection_t *connection)
{
	const xcb_setup_t *setup = xcb_get_setup(connection);
	X11SetupReader reader = { .server.status = X11_SETUP_ACCEPTED };

	x11_setup_read(&reader,
	               (X11Chunk){ (const uint8_t *)setup,
	                           X11_SERVER_SETUP_HEADER + 4 * (size_t)setup->length, 0 },
	               true);
	reader.server.resource_base = 0;
	return reader.server;
}

/* Atoms are numbered without gaps. */
static void
ask_atoms(xcb_connection_t *connection, GPtrArray *atoms)
{
	xcb_get_atom_name_cookie_t cookies[ATOM_BATCH];

	g_ptr_array_add(atoms, NULL);
	for (unsigned first = 1; atoms->len == first && first < X11_MAX_ATOMS;
	     first += ATOM_BATCH) {
		for (unsigned i = 0; i < ATOM_BATCH; i++)
			cookies[i] = xcb_get_atom_name(connection, first + i);
		for (unsigned i = 0; i < ATOM_BATCH; i++) {
			g_autofree xcb_get_atom_name_reply_t *reply =
				xcb_get_atom_name_reply(connection, cookies[i], NULL);

			if (reply && atoms->len == first + i)
				g_ptr_array_add(atoms,
				                g_strndup(xcb_get_atom_name_name(reply),
				                          MIN(reply->name_len, TRACE_MAX_TEXT)));
		}
	}
}

/* A window whose parent is another client's, such as a window manager's frame, is a top-level. */
static void
ask_windows(xcb_connection_t *connection, const X11ServerSetup *setup, GArray *windows)
{
	g_autoptr(GArray) cookies = g_array_new(false, false, sizeof(xcb_query_tree_cookie_t));

	for (unsigned i = 0; i < setup->n_screens; i++)
		g_array_append_vals(windows, &(TraceWindow){ setup->screens[i].root, 0 }, 1);
	for (unsigned next = 0; next < windows->len && windows->len < MAX_WINDOWS; next++) {
		while (cookies->len < windows->len) {
			xcb_query_tree_cookie_t cookie = xcb_query_tree(
				connection, g_array_index(windows, TraceWindow, cookies->len).id);

			g_array_append_val(cookies, cookie);
		}

		uint32_t parent = g_array_index(windows, TraceWindow, next).id;
		g_autofree xcb_query_tree_reply_t *reply = xcb_query_tree_reply(
			connection, g_array_index(cookies, xcb_query_tree_cookie_t, next), NULL);

		for (unsigned i = 0; reply && i < MIN(reply->children_len, reply->length); i++) {
			uint32_t id = xcb_query_tree_children(reply)[i];
			bool top_level = (id ^ parent) & ~setup->resource_mask;

			g_array_append_vals(
				windows, &(TraceWindow){ id, top_level ? reply->root : parent }, 1);
		}
	}
	g_array_remove_range(windows, 0, setup->n_screens);
}

DisplayFacts *
display_facts_ask(const RealDisplay *display, uint16_t port, GError **error)
{
	DisplayFacts *facts = NULL;
	xcb_connection_t *connection;

	asking_fd = real_display_connect(display);
	if (asking_fd < 0) {
		fail(error, "%s", g_strerror(errno));
		return NULL;
	}
	signal(SIGALRM, give_up);
	alarm(TIMEOUT_S);
	connection = connect_with_cookie(display, asking_fd);
	if (!xcb_connection_has_error(connection)) {
		facts = g_new(DisplayFacts, 1);
		*facts = (DisplayFacts){ read_setup(connection), extensions_query(connection, port),
			                 g_ptr_array_new_with_free_func(g_free),
			                 g_array_new(false, false, sizeof(TraceWindow)) };
		ask_atoms(connection, facts->atoms);
		ask_windows(connection, &facts->setup, facts->windows);
	}
	if (alarm(0) == 0)
		fail(error, "it did not answer within %d s", TIMEOUT_S);
	else if (xcb_connection_has_error(connection))
		fail(error, "it refused us; set XAUTHORITY to a file that holds its cookie");
	xcb_disconnect(connection);
	return facts;
}

void
display_facts_free(DisplayFacts *facts)
{
	if (!facts)
		return;
	g_array_unref(facts->extensions);
	g_ptr_array_unref(facts->atoms);
	g_array_unref(facts->windows);
	g_free(facts);
}

void
display_facts_assume(DisplayFacts *facts, RecorderConnection *connection)
{
	recorder_assume_setup(connection, &facts->setup);
	for (unsigned atom = 1; atom < facts->atoms->len; atom++)
		recorder_assume_atom(connection, atom, facts->atoms->pdata[atom]);
	for (unsigned i = 0; i < facts->windows->len; i++)
		recorder_assume_window(connection, g_array_index(facts->windows, TraceWindow, i));
	g_ptr_array_set_size(facts->atoms, 0);
	g_array_set_size(facts->windows, 0);
}
