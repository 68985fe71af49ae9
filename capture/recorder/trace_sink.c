/* Writes what the allow-lists let a trace keep of one connection's messages. */
#include "capture/recorder/trace_sink.h"

void
trace_sink_init(TraceSink *sink, TraceWriter *writer)
{
	*sink = (TraceSink){ writer, allow_list_new(trace_writer_names(writer)),
		             public_names_new() };
}

void
trace_sink_clear(TraceSink *sink)
{
	allow_list_free(sink->allow_list);
	g_clear_pointer(&sink->public_names, public_names_free);
}

void
trace_sink_setup(TraceSink *sink, TraceSinkConnection *connection, const X11Setup *setup)
{
	const X11ServerSetup *from = setup->server;

	trace_writer_setup(sink->writer, connection->trace, setup->time_ns, setup->length,
	                   from ? &(TraceServer){ .status = (TraceSetupStatus)from->status,
	                                          .resource_base = from->resource_base,
	                                          .resource_mask = from->resource_mask,
	                                          .n_screens = from->n_screens,
	                                          .screens = from->screens }
	                        : NULL);
}

static bool
is_public(TraceSink *sink, TraceSinkConnection *connection, const X11Message *message,
          const char *name)
{
	if (public_names_has(sink->public_names, message->meaning->text, name))
		return true;
	if (message->kind != X11_MESSAGE_REQUEST || !connection->trace->pid)
		return false;
	if (!connection->constants)
		connection->constants = constants_new(connection->trace->pid);
	if (!constants_has(connection->constants, name))
		return false;
	public_names_add(sink->public_names, name);
	return true;
}

G_GNUC_NO_INLINE static void
keep_name(TraceSink *sink, TraceSinkConnection *connection, const X11Message *message,
          TraceMessage *kept)
{
	Slice text = x11_message_text(message);
	g_autofree char *name = g_strndup((const char *)text.bytes, text.length);

	if (name && (!sink->public_names ||
	             (strlen(name) == text.length && is_public(sink, connection, message, name)))) {
		kept->text = (const char *)text.bytes;
		kept->text_length = text.length;
	}
}

void
trace_sink_message(TraceSink *sink, TraceSinkConnection *connection, const X11Message *message)
{
	TraceConnection *trace = connection->trace;
	TraceMessage kept;

	allow_list_apply(sink->allow_list, message, &kept);
	if (message->meaning->text)
		keep_name(sink, connection, message, &kept);
	trace_writer_message(sink->writer, trace, &kept);
	if (message->meaning->role == X11_ROLE_CHANGE_PROPERTY && !trace->program) {
		g_autofree char *program = allow_list_program(message, &trace->server);

		if (program)
			trace_writer_client(sink->writer, trace, trace->pid, program,
			                    trace->watched);
	}
}

void
trace_sink_close(TraceSink *sink, TraceSinkConnection *connection, int64_t time_ns)
{
	trace_writer_close(sink->writer, connection->trace, time_ns);
	constants_free(connection->constants);
}
