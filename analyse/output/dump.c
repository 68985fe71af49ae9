/* The paper's readable log: one packet or message a line. */
#include "analyse/output/formats.h"
#include "common/text.h"

const char *const message_kind_names[] = { "request", "reply", "event", "error" };

typedef struct {
	GString *out;
	const AnalysisScope *scope;
	bool writable;
} Dump;

static void
add_field(GString *out, const char *label, uint64_t value)
{
	out_text(out, label);
	out_unsigned(out, value, 0);
}

static void
add_flags(GString *out, unsigned flags, const char *const *names)
{
	for (; flags && *names; flags >>= 1, names++)
		if (flags & 1)
			out_text(out, *names);
}

static void
add_packet(GString *out, const TracePacket *packet)
{
	static const char *const names[] = {
		"", "", " PSH", " SYN", " FIN", " RST", " retransmission", NULL
	};

	out_text(out, packet->direction == TRACE_TO_SERVER ? " > packet " : " < packet ");
	add_field(out, " offset=", packet->offset);
	add_field(out, " length=", packet->length);
	if (packet->flags & TRACE_PACKET_ACK)
		add_field(out, " ack=", packet->ack);
	if (packet->flags & TRACE_PACKET_WINDOW)
		add_field(out, " window=", packet->window);
	add_flags(out, packet->flags, names);
}

static void
add_arguments(GString *out, const TraceMessage *message)
{
	const TraceArgs *args = trace_message_args(message);

	for (unsigned i = 0; i < message->n_args; i++) {
		uint32_t value = message->args[i];
		bool negative = args->types[i] == TRACE_ARG_SIGNED && (int32_t)value < 0;

		out_text(out, " ");
		out_text(out, args->names[i]);
		out_text(out, negative ? "=-" : "=");
		if (args->types[i] == TRACE_ARG_RESOURCE)
			out_hex(out, value);
		else
			out_unsigned(out, negative ? -value : value, 0);
	}
}

static void
add_message(GString *out, const TraceMessage *message)
{
	static const char *const kinds[] = { " > request ", " < reply   ", " < event   ",
		                             " < error   " };
	static const char *const names[] = { " more", " repeat", " sent", "", " inferred", NULL };

	out_text(out, kinds[message->kind]);
	out_text(out, message->name->text);
	if (message->flags & TRACE_MESSAGE_UNNUMBERED)
		out_text(out, " seq=n/a");
	else
		add_field(out, " seq=", message->x_seq);
	add_field(out, " length=", message->length);
	add_arguments(out, message);
	if (message->request) {
		out_text(out, " request=");
		out_text(out, message->request->text);
	}
	if (message->text) {
		out_text(out, " name=");
		text_append_json(out, message->text);
	}
	add_flags(out, message->flags, names);
}

static void
add_extent(GString *out, const char *kind, const TraceExtent *extent)
{
	out_text(out, extent->direction == TRACE_TO_SERVER ? " > " : " < ");
	out_text(out, kind);
	add_field(out, " offset=", extent->offset);
	add_field(out, " length=", extent->length);
}

static void
add_rare_record(GString *out, const TraceRecord *record)
{
	static const char *const marks[] = { "mark", "pause", "resume",  "launch",
		                             "exit", "stop",  "continue" };
	static const char *const opens[] = { " tcp", " ipv6", " mid-stream", " continued", NULL };
	const TraceConnection *connection = record->connection;

	switch (record->kind) {
	case TRACE_OPEN:
		out_text(out, " - open");
		add_flags(out, connection->flags, opens);
		if (connection->flags & TRACE_CONNECTION_TCP)
			g_string_append_printf(out, " ports=%u,%u", connection->client_port,
			                       connection->server_port);
		break;
	case TRACE_CLIENT:
		out_text(out, " - client  program=");
		text_append_json(out, connection->program);
		if (connection->pid)
			add_field(out, " pid=", connection->pid);
		break;
	case TRACE_SETUP:
		add_extent(out, "setup  ", &record->extent);
		if (record->extent.direction == TRACE_TO_CLIENT &&
		    connection->server.status != TRACE_SETUP_ACCEPTED)
			out_text(out, " refused");
		break;
	case TRACE_CLOSE:
		out_text(out, " - close");
		break;
	case TRACE_HOLE:
	case TRACE_UNDECODED:
		add_extent(out, record->kind == TRACE_HOLE ? "hole   " : "undecoded",
		           &record->extent);
		break;
	case TRACE_STALL:
		out_text(out, record->stall.direction == TRACE_TO_SERVER ? " > stall   for="
		                                                         : " < stall   for=");
		out_seconds(out, record->stall.end_ns - record->time_ns, 0);
		break;
	case TRACE_WAIT:
		add_field(out, " - blocked seq=", record->wait.x_seq);
		add_field(out, " stack=", record->wait.stack_id);
		break;
	case TRACE_MARK:
		g_string_append_printf(out, " - %s", marks[record->mark.kind]);
		break;
	case TRACE_THREAD:
	case TRACE_SLEEP:
	case TRACE_HOLD:
	case TRACE_COMPRESSION:
	case TRACE_PACKET:
	case TRACE_MESSAGE:
	case TRACE_STACK:
	case TRACE_CAVEAT:
	case TRACE_INFO:
		break;
	}
}

static void
dump_record(void *data, const TraceRecord *record)
{
	Dump *dump = data;
	GString *out = dump->out;

	if ((!record->connection && record->kind != TRACE_MARK) ||
	    !analysis_scope_has(dump->scope, record))
		return;
	out_seconds(out, dump->scope->origin_ns ? record->time_ns - dump->scope->origin_ns : 0, 11);
	if (record->connection)
		out_unsigned(g_string_append_c(out, ' '), record->connection->id, 2);
	else
		out_text(out, "  -");

	if (record->kind == TRACE_PACKET)
		add_packet(out, &record->packet);
	else if (record->kind == TRACE_MESSAGE)
		add_message(out, &record->message);
	else
		add_rare_record(out, record);
	out_text(out, "\n");
	dump->writable &= out_spill(out);
}

static bool
keep_going(void *data, double progress)
{
	return ((Dump *)data)->writable;
}

Report *
format_dump(Input *input, AnalysisOptions options, const Output *output, GError **error)
{
	AnalysisScope scope;
	Dump dump = { output->out, &scope, true };

	options.observer = (AnalysisObserver){
		.record = dump_record, .progress = keep_going, .data = &dump, .scope = &scope
	};
	return analysis_run(input, &options, error);
}
