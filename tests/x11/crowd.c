/* Records many connections and prints the messages found and the peak memory, in kilobytes.
 * Usage: crowd AT-ONCE IN-ALL KIND, where KIND is one of those below. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/x11/rig.h"
#include "tests/x11/script.h"

static const struct {
	const char *name, *script;
	bool from_start;
	bool floods;
} kinds[] = {
	{ "ordinary", SCRIPT_SETUP "> 98 0 4:2 6:2 0:2 'RENDER\n< 1 0 1:2 0:4 1 139 ...\n", true,
	  false },
	{ "brief", "> order 0 11:2 +8 43 0 1:2\n", true, false },
	{ "unanswered", SCRIPT_SETUP, true, true },
	{ "boastful", SCRIPT_SETUP "> 73 0 65535:2 +400\n< 1 0 1:2 0xffffffff:4 +400\n", true,
	  false },
	{ "unrecognised", "> +16\n< +16\n", false, false },
};

static void
play(RecorderConnection *connection, unsigned kind)
{
	static uint8_t queries[8000];
	TracePacket ack = { .flags = TRACE_PACKET_ACK };

	script_play(connection, kinds[kind].script, (ScriptShape){ 0 });
	for (size_t i = 0; kinds[kind].floods && i < sizeof(queries); i += 4)
		memcpy(queries + i, (uint8_t[]){ 43, 0, 1, 0 }, 4);
	if (kinds[kind].floods)
		recorder_data(connection, TRACE_TO_SERVER, 0, queries, sizeof(queries));
	for (int i = 0; !kinds[kind].from_start && i < 1000; i++)
		recorder_packet(connection, &ack);
}

/* getrusage() would also count the program that this one was forked from. */
static long
peak_kib(void)
{
	g_autofree char *status = NULL;

	g_assert_true(g_file_get_contents("/proc/self/status", &status, NULL, NULL));
	return strtol(strstr(status, "VmHWM:") + strlen("VmHWM:"), NULL, 10);
}

int
main(int argc, char **argv)
{
	size_t at_once = strtoul(argv[1], NULL, 10), in_all = strtoul(argv[2], NULL, 10);
	g_autofree RecorderConnection **connections = g_new0(RecorderConnection *, at_once);
	g_autoptr(TraceWriter) writer = trace_writer_new(open("/dev/null", O_WRONLY), "nowhere");
	g_autoptr(Recorder) recorder = recorder_new(writer);
	unsigned kind = 0;

	while (!g_str_equal(kinds[kind].name, argv[3]))
		kind++;
	for (size_t i = 0; i < in_all + at_once; i++) {
		RecorderEnds ends = { TRACE_CONNECTION_TCP, kinds[kind].from_start,
			              .server.port = 6000 };
		RecorderConnection **slot = &connections[i % at_once];

		if (*slot)
			recorder_close(g_steal_pointer(slot), 0);
		if (i >= in_all)
			continue;
		memcpy(ends.server.address, &i, sizeof(i)); /* each has a server to itself */
		*slot = recorder_open(recorder, &ends, 0);
		play(*slot, kind);
	}
	printf("%" PRIu64 " %ld\n", recorder_totals(recorder)->messages, peak_kib());
	return 0;
}
