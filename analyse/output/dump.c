/* The paper's readable log: one record a line, with all that the file holds of it. */
#include "analyse/output/formats.h"
#include "common/text.h"
#include "protocol/trace/arguments.h"

typedef struct {
	GString *out;
	const AnalysisScope *scope;
	bool writable;
	int64_t time_ns; /* of the last record that has one */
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
add_message(GString *out, const TraceMessage *message)
{
	static const char *const kinds[] = { " > request ", " < reply   ", " < event   ",
		                             " < error   " };
	static const char *const names[] = { " more",
		                             " repeat",
		                             " sent",
		                             "",
		                             " inferred",
		                             " override-redirect",
		                             " no-override-redirect",
		                             " wheel",
		                             NULL };

	out_text(out, kinds[message->kind]);
	out_text(out, message->name->text);
	if (message->flags & TRACE_MESSAGE_UNNUMBERED)
		out_text(out, " seq=n/a");
	else
		add_field(out, " seq=", message->x_seq);
	add_field(out, " length=", message->length);
	trace_arguments_append(out, message, &(TraceArgumentStyle){ " ", .before_value = "=" });
	add_field(out, " end=", message->end_offset);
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
add_text(GString *out, const char *label, const char *text)
{
	out_text(out, label);
	text_append_json(out, text);
}

static void
add_time(GString *out, const char *label, int64_t time_ns)
{
	out_text(out, label);
	out_seconds(out, time_ns, 0);
}

static void
add_server(GString *out, const TraceConnection *connection)
{
	static const char *const statuses[] = { " refused", " accepted", " authenticate" };
	const TraceServer *server = &connection->server;

	g_string_append_printf(out, "%s server=%u resource_base=0x%x resource_mask=0x%x",
	                       statuses[server->status], connection->server_id,
	                       server->resource_base, server->resource_mask);
	for (const X11Screen *screen = server->screens;
	     screen < server->screens + server->n_screens; screen++)
		g_string_append_printf(out, " screen=%ux%u root=0x%x visual=0x%x colormap=0x%x%s",
		                       screen->width, screen->height, screen->root,
		                       screen->root_visual, screen->default_colormap,
		                       screen->true_colour ? " TrueColor" : "");
}

static void
add_stack(GString *out, const TraceStack *stack)
{
	add_field(out, " - stack   id=", stack->id);
	for (const TraceFrame *frame = stack->frames; frame < stack->frames + stack->n_frames;
	     frame++) {
		add_text(out, " | function=", frame->function);
		add_text(out, " file=", frame->file);
		add_field(out, " line=", frame->line);
		add_text(out, " module=", frame->module);
		add_field(out, " offset=", frame->offset);
		if (frame->build_id)
			add_text(out, " build_id=", frame->build_id);
	}
}

static void
add_record(GString *out, const TraceRecord *record)
{
	static const char *const marks[TRACE_MARK_KINDS] = { "mark", "pause", "resume",  "launch",
		                                             "exit", "stop",  "continue" };
	static const char *const opens[] = { " tcp", " ipv6", " mid-stream", " continued", NULL };
	static const char *const wakes[] = { " readable", " timeout", " other", " unended" };
	const TraceConnection *connection = record->connection;

	g_assert(connection || (record->kind != TRACE_OPEN && record->kind != TRACE_CLIENT &&
	                        record->kind != TRACE_SETUP));
	switch (record->kind) {
	case TRACE_PACKET:
		add_packet(out, &record->packet);
		break;
	case TRACE_MESSAGE:
		add_message(out, &record->message);
		break;
	case TRACE_OPEN:
		out_text(out, " - open");
		add_flags(out, connection->flags, opens);
		if (connection->flags & TRACE_CONNECTION_TCP)
			g_string_append_printf(out, " ports=%u,%u", connection->client_port,
			                       connection->server_port);
		add_field(out, " server=", connection->server_id);
		add_time(out, " since_1970=", record->time_ns);
		break;
	case TRACE_CLIENT:
		add_text(out, " - client  program=", connection->program);
		if (connection->pid)
			add_field(out, " pid=", connection->pid);
		if (connection->ancestor)
			add_field(out, " ancestor=", connection->ancestor);
		if (connection->uid != TRACE_UNKNOWN)
			add_field(out, " uid=", connection->uid);
		if (connection->display != TRACE_UNKNOWN)
			add_field(out, " display=", connection->display);
		out_text(out, connection->watched ? " watched" : "");
		break;
	case TRACE_SETUP:
		add_extent(out, "setup  ", &record->extent);
		if (record->extent.direction == TRACE_TO_CLIENT)
			add_server(out, connection);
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
		add_time(out,
		         record->stall.direction == TRACE_TO_SERVER ? " > stall   for="
		                                                    : " < stall   for=",
		         record->stall.end_ns - record->time_ns);
		break;
	case TRACE_WAIT:
		add_field(out, " - blocked seq=", record->wait.x_seq);
		add_field(out, " stack=", record->wait.stack_id);
		add_field(out, " thread=", record->wait.thread);
		break;
	case TRACE_THREAD:
		add_field(out, " - writer  thread=", record->thread);
		add_field(out, " stack=", record->writer_stack_id);
		break;
	case TRACE_SLEEP:
		add_time(out, " - slept   for=", record->sleep.length_ns);
		add_field(out, " thread=", record->sleep.thread);
		out_text(out, wakes[record->sleep.end]);
		break;
	case TRACE_ATOM:
		add_field(out, " - atom    atom=", record->atom.atom);
		add_text(out, " name=", record->atom.name);
		break;
	case TRACE_WINDOW:
		g_string_append_printf(out, " - window  window=0x%x parent=0x%x", record->window.id,
		                       record->window.parent);
		break;
	case TRACE_HOLD:
		add_time(out, " < hold    for=", record->hold.held_ns);
		add_time(out, " removed=", record->hold.removed_ns);
		out_text(out, record->hold.stopped ? " stopped" : "");
		break;
	case TRACE_COMPRESSION:
		out_text(out, record->compression.direction == TRACE_TO_SERVER ? " >" : " <");
		add_field(out, " deflate per_mille=", record->compression.per_mille);
		break;
	case TRACE_STACK:
		add_stack(out, &record->stack);
		break;
	case TRACE_MARK:
		g_string_append_printf(out, " - %s", marks[record->mark.kind]);
		if (record->mark.name)
			add_text(out, "    name=", record->mark.name);
		break;
	case TRACE_CAVEAT:
		add_field(out, " - caveat  kind=", record->caveat.kind);
		add_field(out, " count=", record->caveat.count);
		break;
	case TRACE_INFO:
		add_text(out, " - note    key=", record->info.key);
		add_text(out, " value=", record->info.value);
		break;
	}
}

static void
dump_record(void *data, const TraceRecord *record)
{
	Dump *dump = data;
	GString *out = dump->out;
	bool timeless = !record->connection && record->kind != TRACE_MARK;

	if (!timeless && !analysis_scope_has(dump->scope, record))
		return;
	/* Times count from the first connection, so what comes before it has none. */
	if (!timeless && dump->scope->origin_ns)
		dump->time_ns = record->time_ns - dump->scope->origin_ns;
	out_seconds(out, dump->time_ns, 11);
	if (record->connection)
		out_unsigned(g_string_append_c(out, ' '), record->connection->recorded_id, 2);
	else
		out_text(out, "  -");
	add_record(out, record);
	if (record->kind == TRACE_MARK && !dump->scope->origin_ns)
		add_time(out, " since_1970=", record->time_ns);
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
	Dump dump = { output->out, &scope, true, 0 };

	options.observer = (AnalysisObserver){
		.record = dump_record, .progress = keep_going, .data = &dump, .scope = &scope
	};
	return analysis_run(input, &options, error);
}
