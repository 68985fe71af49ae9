/* The client of batching.py: it asks the same questions one at a time, or in batches. */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <xcb/xcb.h>
#include <xcb/xcbext.h>

enum {
	WINDOWS = 114, /* as many as Coopersmith's desktop had */
	TOP_LEVELS = 38,
	MAX_QUERIES = 4096,
};

static xcb_connection_t *connection;
static bool batched;
static struct {
	unsigned sequence;
	void *reply;
} queries[MAX_QUERIES];
static int n_asked, n_answered;

static void
die(const char *problem)
{
	fprintf(stderr, "queries: %s\n", problem);
	exit(EXIT_FAILURE);
}

static const void *
reply_to(int query)
{
	for (; n_answered <= query; n_answered++) {
		void *reply = xcb_wait_for_reply(connection, queries[n_answered].sequence, NULL);

		if (!reply)
			die("a query failed");
		queries[n_answered].reply = reply;
	}
	return queries[query].reply;
}

/* Whether this waits is all that differs between the two ways. Returns the query's number. */
static int
ask(unsigned sequence)
{
	if (n_asked == MAX_QUERIES)
		die("too many windows");
	queries[n_asked].sequence = sequence;
	if (!batched)
		reply_to(n_asked);
	return n_asked++;
}

static void
query_extensions(void)
{
	const xcb_list_extensions_reply_t *list =
		reply_to(ask(xcb_list_extensions(connection).sequence));

	for (xcb_str_iterator_t name = xcb_list_extensions_names_iterator(list); name.rem;
	     xcb_str_next(&name))
		ask(xcb_query_extension(connection, name.data->name_len, xcb_str_name(name.data))
		            .sequence);
}

/* Asks five things about a window. Returns the number of the last, which lists its children. */
static int
describe(xcb_window_t window, xcb_window_t root)
{
	ask(xcb_get_geometry(connection, window).sequence);
	ask(xcb_translate_coordinates(connection, window, root, 0, 0).sequence);
	ask(xcb_get_property(connection, 0, window, XCB_ATOM_WM_NAME, 0, 0, 64).sequence);
	ask(xcb_get_property(connection, 0, window, XCB_ATOM_WM_CLASS, 0, 0, 64).sequence);
	return ask(xcb_query_tree(connection, window).sequence);
}

/* Goes a level at a time, since a level's windows are all known once the one above is. */
static void
walk(xcb_window_t root)
{
	int trees[MAX_QUERIES] = { describe(root, root) };

	for (int next = 0, n_trees = 1; next < n_trees;) {
		reply_to(n_asked - 1);
		for (int level_end = n_trees; next < level_end; next++) {
			const xcb_query_tree_reply_t *tree = reply_to(trees[next]);

			for (int i = 0; i < tree->children_len; i++)
				trees[n_trees++] = describe(xcb_query_tree_children(tree)[i], root);
		}
	}
}

/* Leaves windows that outlive us: top-level ones, each with a child and a grandchild. */
static void
plant(xcb_window_t root)
{
	xcb_window_t windows[WINDOWS];

	for (int i = 0; i < WINDOWS; i++) {
		windows[i] = xcb_generate_id(connection);
		xcb_create_window(connection, XCB_COPY_FROM_PARENT, windows[i],
		                  i < TOP_LEVELS ? root : windows[i - TOP_LEVELS], 0, 0, 10, 10, 0,
		                  XCB_WINDOW_CLASS_INPUT_OUTPUT, XCB_COPY_FROM_PARENT, 0, NULL);
	}
	xcb_set_close_down_mode(connection, XCB_CLOSE_DOWN_RETAIN_PERMANENT);
	ask(xcb_get_input_focus(connection).sequence);
}

int
main(int argc, char **argv)
{
	connection = xcb_connect(NULL, NULL);
	if (argc < 2 || xcb_connection_has_error(connection))
		die("usage, with a display: queries plant | {extensions|tree} {serial|batched}");

	xcb_window_t root = xcb_setup_roots_iterator(xcb_get_setup(connection)).data->root;

	batched = argc > 2 && strcmp(argv[2], "batched") == 0;
	if (strcmp(argv[1], "plant") == 0)
		plant(root);
	else if (strcmp(argv[1], "tree") == 0)
		walk(root);
	else
		query_extensions();
	reply_to(n_asked - 1);
	xcb_disconnect(connection);
	return EXIT_SUCCESS;
}
