/* Writes what a capture would see of a script's run. */
#include "tests/analyse/generator_state.h"

static const struct {
	const char *name;
	TraceNameKind kind;
	const char *args;
} known_names[] = {
	{ "ChangeProperty", TRACE_NAME_REQUEST, "r:window a:property" },
	{ "ClearArea", TRACE_NAME_REQUEST, "r:window u:width u:height" },
	{ "ConfigureWindow", TRACE_NAME_REQUEST, "r:window u:width u:height" },
	{ "ConvertSelection", TRACE_NAME_REQUEST, "r:requestor a:selection" },
	{ "CreateWindow", TRACE_NAME_REQUEST, "r:wid r:parent u:width u:height" },
	{ "MapWindow", TRACE_NAME_REQUEST, "r:window" },
	{ "PolyPoint", TRACE_NAME_REQUEST, "r:drawable" },
	{ "PutImage", TRACE_NAME_REQUEST, "r:drawable u:width u:height" },
	{ "GLX:QueryServerString", TRACE_NAME_QUERY, "" },
	{ "GetGeometry", TRACE_NAME_QUERY, "r:drawable" },
	{ "GetImage", TRACE_NAME_QUERY, "r:drawable u:width u:height" },
	{ "GetInputFocus", TRACE_NAME_QUERY, "" },
	{ "InternAtom", TRACE_NAME_QUERY, "" },
	{ "QueryPointer", TRACE_NAME_QUERY, "r:window" },
	{ "ConfigureNotify", TRACE_NAME_EVENT, "r:window" },
	{ "Expose", TRACE_NAME_EVENT, "r:window" },
	{ "MotionNotify", TRACE_NAME_EVENT, "r:event" },
	{ "PropertyNotify", TRACE_NAME_EVENT, "r:window" },
	{ "SelectionNotify", TRACE_NAME_EVENT, "r:requestor" },
};

const TraceName *
generator_name_of(const Generator *generator, const char *name)
{
	for (size_t i = 0; i < G_N_ELEMENTS(known_names); i++)
		if (g_str_equal(known_names[i].name, name))
			return trace_names_intern(trace_writer_names(generator->writer),
			                          known_names[i].kind, name, known_names[i].args,
			                          NULL);
	g_error("the generator does not know %s", name);
}

bool
generator_is_sniffed_on_link(const Generator *generator)
{
	return generator->route->place <= ROUTE_AT_SERVER;
}

static void
capture_message(Generator *generator, MadeConnection *connection, const MadeMessage *made)
{
	static const X11Screen screen = { SCRIPT_ROOT, 0x21, 0x20, 1280, 1024, true };
	const ScriptRequest *request = made->request;

	if (!request) {
		TraceServer server = { TRACE_SETUP_ACCEPTED,
			               (1 + (connection - generator->connections) % 255) << 21,
			               (1 << 21) - 1, 1, &screen };

		trace_writer_setup(generator->writer, connection->traced, generator->now_ns,
		                   made->length, made->kind == TRACE_REPLY ? &server : NULL);
		return;
	}

	TraceMessage message = {
		generator->now_ns,
		made->x_seq,
		made->length,
		made->end,
		generator_name_of(generator,
		                  made->kind == TRACE_EVENT ? request->event : request->name),
		.text = made->kind == TRACE_REQUEST ? request->text : NULL,
		.kind = made->kind,
		.flags = made->kind == TRACE_REPLY && request->repeat ? TRACE_MESSAGE_REPEAT : 0,
	};

	message.text_length = message.text ? strlen(message.text) : 0;
	message.n_args = trace_message_args(&message)->count;
	memcpy(message.args, request->args, sizeof(request->args));
	trace_writer_message(generator->writer, connection->traced, &message);
}

void
generator_capture(Generator *generator, MadeConnection *connection, TracePacket packet)
{
	MadeStream *stream = &connection->streams[packet.direction];
	const MadeMessage *messages = (MadeMessage *)stream->messages->data;

	if (generator->route->watched && packet.length && packet.direction == TRACE_TO_SERVER &&
	    messages[stream->captured].thread != connection->thread) {
		connection->thread = messages[stream->captured].thread;
		trace_writer_thread(generator->writer, connection->traced, connection->thread, 0);
	}
	packet.time_ns = generator->now_ns;
	trace_writer_packet(generator->writer, connection->traced, &packet);
	stream->seen = packet.offset + packet.length;
	while (stream->captured < stream->messages->len &&
	       messages[stream->captured].end <= stream->seen)
		capture_message(generator, connection, &messages[stream->captured++]);
}

/* What passes between the client and a relay or tunnel on its own host. */
void
generator_capture_locally(Generator *generator, MadeConnection *connection, TraceDirection way,
                          uint32_t length, unsigned flags)
{
	TracePacket packet = { .offset = connection->streams[way].seen,
		               .length = length,
		               .direction = way };

	if (generator->route->place == ROUTE_TUNNEL) {
		packet.ack = connection->streams[!way].seen;
		packet.window = RECEIVE_WINDOW;
		packet.flags = flags | TRACE_PACKET_WINDOW;
	}
	if (length || packet.flags)
		generator_capture(generator, connection, packet);
}

void
generator_pass_locally(Generator *generator, MadeConnection *connection, TraceDirection way,
                       uint64_t end)
{
	while (connection->streams[way].seen < end) {
		generator_capture_locally(generator, connection, way,
		                          MIN(end - connection->streams[way].seen, LOOPBACK_MTU),
		                          TRACE_PACKET_ACK | TRACE_PACKET_PSH);
		generator_capture_locally(generator, connection, !way, 0, TRACE_PACKET_ACK);
	}
}
