/* What the relay alters in both streams, however they are cut. */
#include "capture/relay/remote.h"

#include "tests/x11/script.h"

#define QUERY(words, length, name, x_seq, major)                                                   \
	"> 98 0 " #words ":2 " #length ":2 0:2 '" name "\n< 1 0 " #x_seq ":2 0:4 1 " #major " ..." \
	"\n"
#define OPENING                                                                                    \
	SCRIPT_SETUP QUERY(4, 7, "MIT-SHM", 1, 130) QUERY(3, 4, "DRI3", 2, 149)                    \
		QUERY(3, 4, "DRI2", 3, 155) QUERY(4, 8, "MIT-SHMX", 4, 131)                        \
			QUERY(5, 12, "BIG-REQUESTS", 5, 133) "> 133 0 1:2\n< 1 0 6:2 ...\n"
#define ERROR(code, minor, major) "< 0 " #code " 7:2 0:4 " #minor ":2 " #major " ...\n"

/* The same exchange as the client and as the server have it. */
static const struct {
	const char *client, *server;
} cases[] = {
	{ "> 130 2 2:2 0:4\n" ERROR(1, 2, 130), "> 130 255 2:2 0:4\n" ERROR(1, 255, 130) },
	{ "> 130 3 0:2 200:4 +792\n" ERROR(1, 3, 130),
	  "> 130 255 0:2 200:4 +792\n" ERROR(1, 255, 130) },
	{ "> 149 0 3:2 +8\n" ERROR(8, 0, 149), "> 149 255 3:2 +8\n" ERROR(1, 255, 149) },
	{ "> 149 99 1:2\n" ERROR(8, 99, 149), "> 149 255 1:2\n" ERROR(1, 255, 149) },
	{ "> 155 1 3:2 +8\n" ERROR(1, 1, 155), "> 155 255 3:2 +8\n" ERROR(1, 255, 155) },
	{ "> 130 0 1:2\n> 155 0 3:2 +8\n< 1 0 7:2 ...\n< 1 0 8:2 ...\n", NULL },
	{ "> 131 1 2:2 0:4\n" ERROR(1, 1, 131), NULL },
	{ "> 127 0 3:2 130 2 2:2 0:4\n", NULL },
};

typedef struct {
	Remote *remote;
	GByteArray *sent[X11_DIRECTIONS], *recorded[X11_DIRECTIONS];
} Passage;

static void
filter(void *data, TraceDirection direction, const uint8_t *bytes, size_t length)
{
	Passage *passage = data;
	RemoteBytes out = passage->remote ? remote_filter(passage->remote, (X11Direction)direction,
	                                                  bytes, length)
	                                  : (RemoteBytes){ bytes, bytes, length };

	g_byte_array_append(passage->sent[direction], out.to_send, out.length);
	g_byte_array_append(passage->recorded[direction], out.to_record, out.length);
}

static Passage
play(Remote *remote, const char *script, ScriptShape shape)
{
	Passage passage = { remote,
		            { g_byte_array_new(), g_byte_array_new() },
		            { g_byte_array_new(), g_byte_array_new() } };

	script_write(OPENING, shape, filter, &passage);
	script_write(script, shape, filter, &passage);
	remote_free(remote);
	return passage;
}

static void
assert_equal(const GByteArray *a, const GByteArray *b)
{
	g_assert_cmpmem(a->data, a->len, b->data, b->len);
}

static void
check_case(const char *at_client, const char *at_server, ScriptShape shape)
{
	g_autofree char *requests = g_strndup(at_client, strcspn(at_client, "<"));
	g_autofree char *arriving =
		g_strconcat(requests, at_server + strcspn(at_server, "<"), NULL);
	Passage all[] = { play(remote_new(), arriving, shape), play(NULL, at_client, shape),
		          play(NULL, at_server, shape) };

	assert_equal(all[0].sent[X11_TO_SERVER], all[2].sent[X11_TO_SERVER]);
	assert_equal(all[0].sent[X11_TO_CLIENT], all[1].sent[X11_TO_CLIENT]);
	for (int way = 0; way < X11_DIRECTIONS; way++) {
		assert_equal(all[0].recorded[way], all[1].sent[way]);
		for (size_t i = 0; i < G_N_ELEMENTS(all); i++) {
			g_byte_array_unref(all[i].sent[way]);
			g_byte_array_unref(all[i].recorded[way]);
		}
	}
}

static void
test_a_client_gets_a_remote_clients_errors(void)
{
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
		for (size_t shape = 0; shape < 80; shape++)
			check_case(cases[i].client, cases[i].server ?: cases[i].client,
			           (ScriptShape){ .big_endian = shape & 1, .segment = shape / 2 });
}

int
main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/remote/a-client-gets-a-remote-clients-errors",
	                test_a_client_gets_a_remote_clients_errors);
	return g_test_run();
}
