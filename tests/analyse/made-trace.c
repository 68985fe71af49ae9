/* Writes traces that no real run would give to standard output.
 *
 *     made-trace all [TYPE.MEMBER CHANGE]    one record of each kind, with one member changed
 *     made-trace round-trips|closed|open|silent COUNT */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/units.h"
#include "protocol/trace/writer.h"

#define START_NS (1000000 * SECOND)

static const char *changed_member;
static unsigned change;

/* `member` is as in record.h. A number changes by so much, and an enumeration to that value. */
static unsigned
delta(const char *member)
{
	return g_strcmp0(member, changed_member) ? 0 : change;
}

static const char *
text(const char *member)
{
	return delta(member) ? "other" : "text";
}

static int64_t
moment_ns(int seconds_in, const char *member)
{
	return START_NS + seconds_in * SECOND + delta(member) * MILLISECOND;
}

static TraceConnection *
write_opening(TraceWriter *writer)
{
	X11Screen screens[2] = { { 1 + delta("X11Screen.root"), 2 + delta("X11Screen.root_visual"),
		                   3 + delta("X11Screen.default_colormap"),
		                   4 + delta("X11Screen.width"), 5 + delta("X11Screen.height"),
		                   delta("X11Screen.true_colour") } };
	TraceServer server = { (TRACE_SETUP_ACCEPTED + delta("TraceServer.status")) % 3,
		               1 + delta("TraceServer.resource_base"),
		               1 + delta("TraceServer.resource_mask"),
		               1 + delta("TraceServer.n_screens"), screens };
	TraceConnection *connection =
		trace_writer_open(writer, moment_ns(0, "TraceRecord.time_ns"),
	                          TRACE_CONNECTION_TCP ^ delta("TraceConnection.flags"),
	                          40000 + delta("TraceConnection.client_port"),
	                          6000 + delta("TraceConnection.server_port"),
	                          1 + delta("TraceConnection.server_id"));

	connection->ancestor = 1 + delta("TraceConnection.ancestor");
	connection->uid = delta("TraceConnection.uid");
	connection->display = delta("TraceConnection.display");
	trace_writer_client(writer, connection, 3 + delta("TraceConnection.pid"),
	                    text("TraceConnection.program"), delta("TraceConnection.watched"));
	trace_writer_setup(writer, connection, moment_ns(1, ""), 12, NULL);
	trace_writer_setup(writer, connection, moment_ns(1, ""), 12, &server);
	return connection;
}

static void
write_traffic(TraceWriter *writer, TraceConnection *connection)
{
	TraceNames *names = trace_writer_names(writer);
	TraceMessage message = {
		moment_ns(3, "TraceMessage.time_ns"),
		1 + delta("TraceMessage.x_seq"),
		32 + 4 * delta("TraceMessage.length"),
		100 + 4 * delta("TraceMessage.end_offset"),
		trace_names_intern(names, TRACE_NAME_QUERY, text("TraceMessage.name"), "u:a u:b",
		                   NULL),
		.text = text("TraceMessage.text"),
		.kind = delta("TraceMessage.kind"),
		.flags = delta("TraceMessage.flags"),
		.text_length = 4,
		.n_args = 1 + delta("TraceMessage.n_args"),
		.args = { delta("TraceMessage.args") },
	};

	message.n_args *= message.kind != TRACE_REPLY;
	trace_writer_packet(
		writer, connection,
		&(TracePacket){ moment_ns(2, "TracePacket.time_ns"), delta("TracePacket.offset"),
	                        delta("TracePacket.ack"), 100 + delta("TracePacket.length"),
	                        delta("TracePacket.window"), delta("TracePacket.direction"),
	                        (TRACE_PACKET_ACK | TRACE_PACKET_WINDOW) ^
	                                delta("TracePacket.flags") });
	trace_writer_message(writer, connection, &message);
	trace_writer_message(
		writer, connection,
		&(TraceMessage){ moment_ns(4, ""), 2, 32, 200,
	                         trace_names_intern(names, TRACE_NAME_ERROR, "Window", NULL, NULL),
	                         trace_names_intern(names, TRACE_NAME_REQUEST,
	                                            text("TraceMessage.request"), NULL, NULL),
	                         .kind = TRACE_ERROR });
	for (TraceRecordKind kind = TRACE_HOLE; kind <= TRACE_UNDECODED; kind++)
		trace_writer_extent(writer, connection, kind, moment_ns(5, ""),
		                    (TraceExtent){ delta("TraceExtent.direction"),
		                                   300 + delta("TraceExtent.offset"),
		                                   1 + delta("TraceExtent.length") });
	trace_writer_stall(
		writer, connection, moment_ns(5, ""),
		(TraceStall){ delta("TraceStall.direction"), moment_ns(6, "TraceStall.end_ns") });
}

static void
write_evidence(TraceWriter *writer, TraceConnection *connection)
{
	trace_writer_wait(writer, connection,
	                  (TraceWait){ delta("TraceWait.x_seq"), delta("TraceWait.stack_id"),
	                               delta("TraceWait.thread") });
	trace_writer_thread(writer, connection, 1 + delta("TraceRecord.thread"),
	                    delta("TraceRecord.writer_stack_id"));
	trace_writer_sleep(writer, connection, moment_ns(7, ""),
	                   (TraceSleep){ (1 + delta("TraceSleep.length_ns")) * MILLISECOND,
	                                 delta("TraceSleep.thread"), delta("TraceSleep.end") });
	trace_writer_hold(writer, connection,
	                  (TraceHold){ (2 + delta("TraceHold.held_ns")) * MILLISECOND,
	                               delta("TraceHold.removed_ns") * MILLISECOND,
	                               delta("TraceHold.stopped") });
	trace_writer_compression(writer, connection,
	                         (TraceCompression){ delta("TraceCompression.direction"),
	                                             500 + delta("TraceCompression.per_mille") });
	trace_writer_atom(writer, connection,
	                  (TraceAtom){ 300 + delta("TraceAtom.atom"), text("TraceAtom.name") });
	trace_writer_window(
		writer, connection,
		(TraceWindow){ 9 + delta("TraceWindow.id"), 1 + delta("TraceWindow.parent") });
}

static void
write_all(TraceWriter *writer)
{
	TraceConnection *connection = write_opening(writer);
	TraceFrame frames[3] = { { text("TraceFrame.function"), text("TraceFrame.file"),
		                   text("TraceFrame.module"), delta("TraceFrame.line"),
		                   delta("TraceFrame.offset"), NULL },
		                 { .build_id = delta("TraceFrame.build_id") ? "ab" : "cd" } };

	write_traffic(writer, connection);
	write_evidence(writer, connection);
	trace_writer_close(writer, connection, moment_ns(8, ""));
	trace_writer_stack(writer, &(TraceStack){ 1 + delta("TraceStack.id"),
	                                          2 + delta("TraceStack.n_frames"), frames });
	trace_writer_mark(writer, moment_ns(9, ""),
	                  (TraceMark){ delta("TraceMark.kind"), text("TraceMark.name") });
	trace_writer_caveat(writer, delta("TraceCaveat.kind"), 1 + delta("TraceCaveat.count"));
	trace_writer_info(writer, text("TraceInfo.key"), text("TraceInfo.value"));
}

/* Exchange 0 is the setup. Each takes 200 microseconds. */
static void
write_exchange(TraceWriter *writer, TraceConnection *connection, int64_t time_ns, uint64_t number)
{
	const TraceName *name = trace_names_intern(trace_writer_names(writer), TRACE_NAME_QUERY,
	                                           "GetInputFocus", NULL, NULL);

	for (int way = 0; way < TRACE_DIRECTIONS; way++, time_ns += 100 * MICROSECOND) {
		trace_writer_packet(writer, connection,
		                    &(TracePacket){ time_ns, 32 * number, 0, 32, 0, way, 0 });
		if (number)
			trace_writer_message(
				writer, connection,
				&(TraceMessage){ time_ns, number, 32, 32 * (number + 1), name,
			                         .kind = way ? TRACE_REPLY : TRACE_REQUEST });
		else
			trace_writer_setup(writer, connection, time_ns, 32,
			                   way ? &(TraceServer){ .status = TRACE_SETUP_ACCEPTED }
			                       : NULL);
	}
}

static void
write_many(TraceWriter *writer, const char *what, unsigned count)
{
	bool one = g_str_equal(what, "round-trips"), closed = g_str_equal(what, "closed");
	bool silent = g_str_equal(what, "silent");
	int64_t time_ns = START_NS;

	for (unsigned i = 0; i < (one ? 1 : count); i++) {
		TraceConnection *connection = trace_writer_open(writer, time_ns, 0, 0, 0, 1);

		for (unsigned number = 0; !silent && number <= (one ? count : 1); number++) {
			write_exchange(writer, connection, time_ns, number);
			time_ns += 200 * MICROSECOND;
		}
		if (closed)
			trace_writer_close(writer, connection, time_ns);
	}
}

int
main(int argc, char **argv)
{
	g_autoptr(TraceWriter) writer = trace_writer_new(STDOUT_FILENO, "standard output");

	g_assert_cmpint(argc, >=, 2);
	if (argc == 3) {
		write_many(writer, argv[1], strtoul(argv[2], NULL, 10));
	} else {
		changed_member = argv[2];
		change = changed_member ? strtoul(argv[3], NULL, 10) : 0;
		write_all(writer);
	}
	return !trace_writer_finish(writer, NULL);
}
