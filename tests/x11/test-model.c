/* What the model of a server makes of requests. */
#include "protocol/x11/model/server.h"
#include "protocol/x11/schema/schema.h"

enum {
	ROOT = 0x50,
	SECOND_ROOT,
	MASK = 0xff,
	A = 0x100, /* the first id of client 1 */
	B = 0x200, /* and of client 2 */
};

static X11Server *
new_server(void)
{
	static const X11Screen screens[] = {
		{ .root = ROOT,
		  .root_visual = 0x21,
		  .default_colormap = 0x20,
		  .true_colour = true },
		{ .root = SECOND_ROOT, .root_visual = 0x31, .default_colormap = 0x30 },
	};
	X11Server *server = x11_server_new();

	x11_server_join(server, 1, A, MASK, screens, 2);
	x11_server_join(server, 2, B, MASK, screens, 2);
	return server;
}

static void
ask(X11Server *server, uint32_t client, const char *name, uint32_t subject, uint32_t other)
{
	x11_server_request(server, client, x11_request_meaning(name), subject, other);
}

static void
assert_target(const X11Server *server, uint32_t id, X11Target target, uint32_t window)
{
	uint32_t found;

	g_assert_cmpint(x11_server_target(server, id, &found), ==, target);
	g_assert_cmphex(found, ==, window);
}

static void
test_drawing_is_followed_to_its_window(void)
{
	g_autoptr(X11Server) server = new_server();

	ask(server, 1, "CreateWindow", A, SECOND_ROOT);
	ask(server, 1, "CreateWindow", A + 1, A);
	ask(server, 1, "RENDER:CreatePicture", A + 2, A + 1);
	ask(server, 1, "DOUBLE-BUFFER:AllocateBackBuffer", A + 3, A + 1);
	ask(server, 1, "RENDER:CreatePicture", A + 4, A + 3);
	ask(server, 2, "GLX:CreateWindow", B, A);
	ask(server, 2, "RENDER:CreatePicture", B + 1, 0x999);
	g_assert_cmpint(x11_server_kind(server, A), ==, X11_RESOURCE_TOP_LEVEL);
	g_assert_cmpint(x11_server_kind(server, A + 1), ==, X11_RESOURCE_CHILD);
	assert_target(server, A + 2, X11_TARGET_WINDOW, A + 1);
	assert_target(server, A + 3, X11_TARGET_OFF_SCREEN, 0);
	assert_target(server, A + 4, X11_TARGET_OFF_SCREEN, 0);
	assert_target(server, B, X11_TARGET_WINDOW, A);
	assert_target(server, B + 1, X11_TARGET_UNKNOWN, 0);

	ask(server, 1, "DestroySubwindows", A, 0);
	assert_target(server, A + 2, X11_TARGET_UNKNOWN, 0);
	assert_target(server, B, X11_TARGET_WINDOW, A);
	ask(server, 1, "CreatePixmap", A, 0);
	assert_target(server, A, X11_TARGET_OFF_SCREEN, 0);
	assert_target(server, B, X11_TARGET_UNKNOWN, 0);
}

static void
test_only_its_owner_makes_a_top_level_a_child(void)
{
	g_autoptr(X11Server) server = new_server();

	ask(server, 1, "CreateWindow", A, ROOT);
	ask(server, 2, "CreateWindow", B, ROOT);
	ask(server, 2, "ReparentWindow", A, B);
	g_assert_cmpint(x11_server_kind(server, A), ==, X11_RESOURCE_TOP_LEVEL);
	ask(server, 1, "ReparentWindow", A, B);
	ask(server, 2, "ReparentWindow", B, A);
	g_assert_cmpint(x11_server_kind(server, A), ==, X11_RESOURCE_CHILD);
	g_assert_cmpint(x11_server_kind(server, B), ==, X11_RESOURCE_TOP_LEVEL);
	x11_server_leave(server, 2);
	g_assert_cmpint(x11_server_kind(server, A), ==, X11_RESOURCE_UNKNOWN);
}

static void
test_a_client_takes_its_state_with_it(void)
{
	g_autoptr(X11Server) server = new_server();

	ask(server, 1, "GrabServer", 0, 0);
	ask(server, 2, "UngrabServer", 0, 0);
	ask(server, 1, "CreateColormap", A, 0x21);
	ask(server, 2, "CreateColormap", B, 0x31);
	ask(server, 2, "CopyColormapAndFree", B + 1, A);
	x11_server_name_atom(server, 300, "NAME");
	g_assert_cmpuint(x11_server_grabber(server), ==, 1);
	g_assert_cmpuint(x11_server_owner(server, A + 9), ==, 1);
	g_assert_true(x11_server_is_true_colour(server, A));
	g_assert_false(x11_server_is_true_colour(server, B));

	x11_server_join(server, 3, A, MASK, NULL, 0);
	g_assert_cmpuint(x11_server_grabber(server), ==, 0);
	g_assert_cmpuint(x11_server_owner(server, A), ==, 3);
	g_assert_false(x11_server_is_true_colour(server, A));
	g_assert_true(x11_server_is_true_colour(server, B + 1));
	g_assert_cmpstr(x11_server_atom(server, 300), ==, "NAME");
	g_assert_cmpstr(x11_server_atom(server, 39), ==, "WM_NAME");
}

static void
test_any_requests_leave_only_the_servers_own(void)
{
	static const char *const names[] = {
		"CreateWindow",  "CreateWindow", "ReparentWindow",    "RENDER:CreatePicture",
		"DestroyWindow", "CreatePixmap", "DestroySubwindows", "CreateColormap",
	};
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	g_autoptr(X11Server) server = new_server();

	for (unsigned i = 0; i < 20000; i++) {
		uint32_t id = ROOT + g_rand_int_range(random, 0, 24), window;

		ask(server, 1 + i % 2, names[g_rand_int(random) % G_N_ELEMENTS(names)], id,
		    ROOT + g_rand_int_range(random, 0, 24));
		if (x11_server_target(server, id, &window) == X11_TARGET_WINDOW)
			assert_target(server, window, X11_TARGET_WINDOW, window);
	}
	x11_server_leave(server, 1);
	x11_server_leave(server, 2);
	for (uint32_t id = ROOT; id < ROOT + 24; id++)
		g_assert_cmpint(x11_server_kind(server, id), ==,
		                id <= SECOND_ROOT ? X11_RESOURCE_ROOT : X11_RESOURCE_UNKNOWN);
}

static void
test_resources_are_named_by_fields_that_exist(void)
{
	for (const X11Type *type = x11_types + 1; type < x11_types + x11_n_types; type++) {
		const X11Meaning *meaning = x11_request_meaning(type->name);
		const char *fields[64];
		unsigned count = MIN(type->layout.n_fields, G_N_ELEMENTS(fields));

		if (type->kind != X11_TYPE_REQUEST ||
		    (meaning->role != X11_ROLE_CREATE && meaning->role != X11_ROLE_FREE))
			continue;
		for (unsigned i = 0; i < count; i++)
			fields[i] = x11_field_name(x11_layout_field(&type->layout, i));
		if (x11_meaning_find_field(meaning->subject, fields, count) < 0 ||
		    (meaning->other && x11_meaning_find_field(meaning->other, fields, count) < 0))
			g_error("%s lacks a field that its meaning names", type->name);
	}
}

int
main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/model/drawing-is-followed-to-its-window",
	                test_drawing_is_followed_to_its_window);
	g_test_add_func("/model/only-its-owner-makes-a-top-level-a-child",
	                test_only_its_owner_makes_a_top_level_a_child);
	g_test_add_func("/model/a-client-takes-its-state-with-it",
	                test_a_client_takes_its_state_with_it);
	g_test_add_func("/model/any-requests-leave-only-the-servers-own",
	                test_any_requests_leave_only_the_servers_own);
	g_test_add_func("/model/resources-are-named-by-fields-that-exist",
	                test_resources_are_named_by_fields_that_exist);
	return g_test_run();
}
