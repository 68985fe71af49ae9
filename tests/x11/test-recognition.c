/* Which connections the recorder takes for X, and what it learns of their ends. */
#include <sys/mman.h>
#include <unistd.h>

#include "tests/trace/descriptors.h"
#include "tests/x11/rig.h"
#include "tests/x11/script.h"

#define SYNC "> 43 0 1:2\n< 1 0 1:2 ...\n"
#define DRAWING "> 70 0 5:2 0x200001:4 0x200002:4 1:2 2:2 3:2 4:2 x20\n"
#define HTTP "> 'GET-/-HTTP/1.1 13 10\n< 'HTTP/1.1-200-OK 13 10 10\n"
#define QUERY_RENDER(major) "> 98 0 4:2 6:2 0:2 'RENDER\n< 1 0 1:2 0:4 1 " major " ...\n"
#define FREE_PICTURE "> 139 7 2:2 5:4\n"

static Outcome *
play_alone(const char *script, uint16_t port, bool from_start, ScriptShape shape)
{
	Rig rig = rig_new();
	RecorderEnds ends = { .flags = TRACE_CONNECTION_TCP, .from_start = from_start };
	RecorderConnection *connection;

	ends.client.port = shape.reversed ? port : 40000;
	ends.server.port = shape.reversed ? 40000 : port;
	connection = recorder_open(rig.recorder, &ends, 0);
	script_play(connection, script, shape);
	recorder_close(connection, 0);
	return rig_finish(&rig, true);
}

static void
test_x_is_known_by_its_bytes(void)
{
	static const struct {
		const char *script;
		uint16_t port;
		bool from_start;
		unsigned connections, messages;
		bool mid_stream, unrecognised;
	} cases[] = {
		{ SCRIPT_SETUP SYNC, 443, true, 1, 2, false, false },
		{ SCRIPT_SETUP SYNC, 443, false, 1, 2, false, false },
		{ "> ?48\n" SCRIPT_SERVER_SETUP DRAWING, 443, true, 1, 3, true, false },
		{ SCRIPT_SERVER_SETUP DRAWING, 6000, false, 1, 3, true, false },
		{ DRAWING, 6999, false, 1, 3, true, false },
		{ "> 1 2 3\n" DRAWING, 6010, false, 1, 3, true, false },
		{ DRAWING, 7000, false, 0, 0, false, false },
		{ DRAWING, 6000, true, 0, 0, false, false },
		{ HTTP, 6000, true, 0, 0, false, false },
		{ HTTP, 6000, false, 0, 0, false, true },
		{ "> 'binary +24\n< 'binary +24\n", 6000, false, 0, 0, false, true },
		{ "> 'PING 13 10 x2000\n", 6379, false, 0, 0, false, true },
		/* Headers alone, and the middle of an image: the packets are worth having. */
		{ "> ?48\n< ?9556\n> ?4\n< ?32\n", 6000, true, 1, 0, true, false },
		{ "> +1448 x1100\n", 6000, false, 1, 0, true, false },
		{ "> 'text-that-fills-its-packets-evenly!! x1100\n", 6000, false, 0, 0, false,
		  true },
		{ "> 43 0 1:2\n", 6000, false, 0, 0, false, true },
		{ "> ?77\n< ?201\n", 6000, true, 0, 0, false, true },
	};

	for (size_t i = 0; i < 4 * G_N_ELEMENTS(cases); i++) {
		__auto_type test = &cases[i / 4];
		ScriptShape shape = { .big_endian = i & 1, .reversed = i & 2 && !test->from_start };
		g_autoptr(Outcome) outcome =
			play_alone(test->script, test->port, test->from_start, shape);

		g_test_message("case %zu", i / 4);
		g_assert_cmpuint(outcome->n_connections, ==, test->connections);
		g_assert_cmpuint(outcome->n_packets > 0, ==, test->connections);
		g_assert_cmpuint(outcome->last.server_port, ==, test->connections * test->port);
		g_assert_cmpuint(outcome->messages->len, ==, test->messages);
		g_assert_cmpuint(!!(outcome->last.flags & TRACE_CONNECTION_MID_STREAM), ==,
		                 test->mid_stream);
		g_assert_cmpuint(outcome->caveats[TRACE_CAVEAT_UNRECOGNISED], ==,
		                 test->unrecognised);
	}
}

static void
test_setup_describes_the_screen(void)
{
	for (size_t i = 0; i < 100; i++) {
		g_autoptr(Outcome) outcome =
			play_alone(SCRIPT_SETUP, 6000, true,
		                   (ScriptShape){ .big_endian = i & 1, .segment = i / 2 });
		const TraceServer *server = &outcome->last.server;

		g_assert_cmpint(server->status, ==, TRACE_SETUP_ACCEPTED);
		g_assert_cmphex(server->resource_base | server->resource_mask, ==, 0x3fffff);
		g_assert_cmphex(server->screens[0].root, ==, 0x50);
		g_assert_cmphex(server->screens[0].default_colormap, ==, 0x20);
		g_assert_cmphex(server->screens[0].root_visual, ==, 0x22);
		g_assert_cmpuint(server->screens[0].width * server->screens[0].height, ==,
		                 640 * 480);
		g_assert_true(server->screens[0].true_colour);
	}
}

static void
test_nothing_is_decoded_after_a_failed_setup(void)
{
	static const struct {
		const char *script;
		TraceSetupStatus status;
	} cases[] = {
		{ SCRIPT_CLIENT_SETUP "< 0 2 11:2 0:2 1:2 'No\n" SYNC, TRACE_SETUP_REFUSED },
		{ SCRIPT_CLIENT_SETUP "< 2 +5 1:2 'Who\n" SYNC, TRACE_SETUP_AUTHENTICATE },
		{ "> order 0 10:2 +8\n< 0 2 11:2 0:2 1:2 'No\n" SYNC, TRACE_SETUP_REFUSED },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(Outcome) outcome =
			play_alone(cases[i].script, 6000, true, (ScriptShape){ 0 });

		g_assert_cmpint(outcome->last.server.status, ==, cases[i].status);
		g_assert_cmpstr(outcome->log->str, ==, "undecoded 4\nundecoded 32\n");
	}
}

static void
test_the_program_is_named_by_wm_class(void)
{
#define SET(window, property, words, length, value)                                                \
	SCRIPT_SETUP "> 18 0 " #words ":2 " #window ":4 " #property ":4 31:4 8 +3 " #length        \
		     ":4 '" value "\n"
	static const struct {
		const char *script, *program;
	} cases[] = {
		{ SET(0x200001, 67, 9, 12, "xterm|XTerm|"), "xterm" },
		{ SET(0x200001, 67, 9, 12, "~/a.txt|Gvim"), "Gvim" },
		{ SET(0x200001, 67, 9, 12, "alice|XTerm|"), "XTerm" },
		{ SET(0x200001, 67, 11, 18, "Navigator|firefox|"), "firefox" },
		{ SET(0x400001, 67, 9, 12, "xterm|XTerm|"), NULL }, /* another client's window */
		{ SET(0x200001, 39, 9, 12, "xterm|XTerm|"), NULL }, /* a title */
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(Outcome) outcome =
			play_alone(cases[i].script, 6000, true, (ScriptShape){ .segment = 7 });

		g_assert_cmpstr(outcome->last.program, ==, cases[i].program);
	}
}

static void
play_client(Rig *rig, uint16_t port, const char *script)
{
	RecorderConnection *connection = rig_open(rig, port, true);

	script_play(connection, script, (ScriptShape){ 0 });
	recorder_close(connection, 0);
}

static void
test_clients_of_one_server_share_its_codes(void)
{
	static const struct {
		const char *between;
		uint16_t port;
		const char *ending;
	} cases[] = {
		{ "", 6000, "RENDER:FreePicture 8 picture=5 inferred\n" },
		{ "", 6001, "Request139:7 8\n" },
		{ "", 6002, "XFIXES:CreateRegionFromWindow 8 region=5 inferred\n" },
		{ SCRIPT_SETUP QUERY_RENDER("140"), 6000, "Request139:7 8\n" }, /* a new server */
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		Rig rig = rig_new();
		g_autoptr(Outcome) outcome = NULL;

		recorder_assume_extension(rig.recorder, 6002, "XFIXES", 139, 0, 0);
		play_client(&rig, 6000, SCRIPT_SETUP QUERY_RENDER("139"));
		play_client(&rig, 6000, cases[i].between);
		play_client(&rig, cases[i].port, SCRIPT_SETUP FREE_PICTURE);
		outcome = rig_finish(&rig, true);
		g_assert_true(g_str_has_suffix(outcome->log->str, cases[i].ending));
	}
}

/* A server with two screens and no visuals, of which the second is 8 by 6. */
#define SETUP(release, base)                                                                       \
	SCRIPT_CLIENT_SETUP "< 1 0 11:2 0:2 28:2 " #release ":4 " #base                            \
			    ":4 0x1fffff:4 +8 2 +11 0x50:4 +36 0x51:4 +16 8:2 6:2 +16\n"

static void
test_servers_are_told_apart(void)
{
	static const struct {
		uint16_t port;
		bool overlaps;
		const char *second, *ids;
	} cases[] = {
		{ 6000, true, SETUP(1, 0x400000), "1 1 " },
		{ 6001, true, SETUP(1, 0x400000), "2 1 " },
		{ 6000, false, SETUP(1, 0x400000), "1 1 " }, /* an unseen client kept it up */
		{ 6000, false, SETUP(1, 0x200000), "1 2 " }, /* it may have reset */
		{ 6000, true, SETUP(1, 0x200000), "2 1 " },  /* and the close was missed */
		{ 6000, false, SETUP(2, 0x400000), "1 2 " }, /* another release */
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		Rig rig = rig_new();
		RecorderConnection *first = rig_open(&rig, 6000, true);
		g_autoptr(Outcome) outcome = NULL;

		script_play(first, SETUP(1, 0x200000), (ScriptShape){ .segment = 7 });
		if (!cases[i].overlaps)
			recorder_close(first, 0);
		play_client(&rig, cases[i].port, cases[i].second);
		if (cases[i].overlaps)
			recorder_close(first, 0);
		outcome = rig_finish(&rig, false);
		g_assert_cmpstr(outcome->servers->str, ==, cases[i].ids);
		g_assert_cmpuint(outcome->last.server.n_screens, ==, 2);
		g_assert_cmphex(outcome->screens[1].root, ==, 0x51);
		g_assert_cmpuint(outcome->screens[1].height, ==, 6);
	}
}

/* Without ids, as from release 0.1.0, the ports tell. */
static void
test_joined_recordings_share_no_server(void)
{
	int fd = memfd_create("joined", 0);
	Descriptors joined = { &fd, 1 };
	g_autoptr(TraceReader) reader = NULL;
	g_autoptr(GHashTable) ids = g_hash_table_new(NULL, NULL);

	for (unsigned file = 0; file < 4; file++) {
		g_autoptr(TraceWriter) writer = trace_writer_new(dup(fd), "joined");

		for (unsigned i = 0; i < 4; i++)
			trace_writer_open(writer, 1, 0, 1, 6000 + i % 2, file < 2 ? 0 : 1 + i % 2);
		g_assert_true(trace_writer_finish(writer, NULL));
	}
	lseek(fd, 0, SEEK_SET);
	reader = trace_reader_new((TraceSource){ descriptors_read, &joined });
	for (const TraceRecord *record; (record = trace_reader_next(reader, NULL));)
		if (record->kind == TRACE_OPEN)
			g_hash_table_add(ids, GUINT_TO_POINTER(record->connection->server_id));
	g_assert_cmpuint(g_hash_table_size(ids), ==, 8);
	close(fd);
}

int
main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/recognition/x-is-known-by-its-bytes", test_x_is_known_by_its_bytes);
	g_test_add_func("/recognition/setup-describes-the-screen", test_setup_describes_the_screen);
	g_test_add_func("/recognition/nothing-is-decoded-after-a-failed-setup",
	                test_nothing_is_decoded_after_a_failed_setup);
	g_test_add_func("/recognition/the-program-is-named-by-wm-class",
	                test_the_program_is_named_by_wm_class);
	g_test_add_func("/recognition/clients-of-one-server-share-its-codes",
	                test_clients_of_one_server_share_its_codes);
	g_test_add_func("/recognition/servers-are-told-apart", test_servers_are_told_apart);
	g_test_add_func("/recognition/joined-recordings-share-no-server",
	                test_joined_recordings_share_no_server);
	return g_test_run();
}
