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

void
trace_sink_join(TraceSink *sink, TraceSinkConnection *connection, const X11Server *server,
                const X11Setup *setup)
{
	connection->server = server;
	connection->atoms_met = g_hash_table_new(NULL, NULL);
	trace_sink_setup(sink, connection, setup);
}

static bool
is_public(TraceSink *sink, TraceSinkConnection *connection, X11MessageKind kind, X11TextKind text,
          const char *name)
{
	if (!sink->public_names || public_names_has(sink->public_names, text, name))
		return true;
	if (kind != X11_MESSAGE_REQUEST || !connection->trace->pid)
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
	             (strlen(name) == text.length &&
	              is_public(sink, connection, message->kind, message->meaning->text, name)))) {
		kept->text = (const char *)text.bytes;
		kept->text_length = text.length;
	}
}

static void
name_atom(TraceSink *sink, TraceSinkConnection *connection, X11MessageKind kind, uint32_t atom)
{
	const char *name = x11_server_atom(connection->server, atom);

	if (name && !x11_predefined_atom(atom) &&
	    g_hash_table_add(connection->atoms_met, GUINT_TO_POINTER(atom)) &&
	    is_public(sink, connection, kind, X11_TEXT_ATOM, name))
		trace_writer_atom(sink->writer, connection->trace, (TraceAtom){ atom, name });
}

/* Writes what a recording from the start would hold by now: the names of the message's atoms and,
 * with the first new id, the client's range. */
G_GNUC_NO_INLINE static void
catch_up(TraceSink *sink, TraceSinkConnection *connection, const X11Message *message,
         const TraceMessage *kept)
{
	const TraceArgs *args = trace_message_args(kept);
	const TraceServer *known = &connection->trace->server;
	bool gives_range = !known->resource_base && message->kind == X11_MESSAGE_REQUEST &&
	                   message->meaning->role == X11_ROLE_CREATE;

	for (unsigned i = 0; i < kept->n_args; i++) {
		if (args->types[i] == TRACE_ARG_ATOM)
			name_atom(sink, connection, message->kind, kept->args[i]);
		if (gives_range &&
		    x11_meaning_find_field(message->meaning->subject, &args->names[i], 1) == 0) {
			X11ServerSetup setup = { X11_SETUP_ACCEPTED,
				                 .resource_base =
				                         kept->args[i] & ~known->resource_mask,
				                 .resource_mask = known->resource_mask,
				                 .n_screens = known->n_screens };

			memcpy(setup.screens, known->screens, setup.n_screens * sizeof(X11Screen));
			trace_sink_setup(
				sink, connection,
				&(X11Setup){ .time_ns = message->time_ns, .server = &setup });
		}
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
	if (G_UNLIKELY(connection->server))
		catch_up(sink, connection, message, &kept);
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
	g_clear_pointer(&connection->atoms_met, g_hash_table_unref);
}
