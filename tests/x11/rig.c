/* A recorder whose trace is read back for a test to look at. */
#include "tests/x11/rig.h"

#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/trace/descriptors.h"

Rig
rig_new(void)
{
	Rig rig = { .fd = memfd_create("trace", 0) };

	rig.writer = trace_writer_new(dup(rig.fd), "trace");
	rig.recorder = recorder_new(rig.writer);
	return rig;
}

RecorderConnection *
rig_open(Rig *rig, uint16_t server_port, bool from_start)
{
	RecorderEnds ends = {
		TRACE_CONNECTION_TCP, from_start, { .port = 40000 }, { .port = server_port }
	};

	return recorder_open(rig->recorder, &ends, 0);
}

/* "< 3 GetAtomName 36 atom=1 'name' repeat" */
static void
log_message(GString *log, const TraceMessage *message)
{
	static const char *const flags[] = { "more",     "repeat",      "sent",        "unnumbered",
		                             "inferred", "override-on", "override-off" };

	g_string_append_printf(log, "%c ", "><*!"[message->kind]);
	if (!(message->flags & TRACE_MESSAGE_UNNUMBERED))
		g_string_append_printf(log, "%" PRIu64 " ", message->x_seq);
	g_string_append_printf(log, "%s %" PRIu64, message->name->text, message->length);
	if (message->request)
		g_string_append_printf(log, " for %s", message->request->text);
	for (unsigned i = 0; i < message->n_args; i++)
		g_string_append_printf(log, " %s=%d", trace_message_args(message)->names[i],
		                       (int32_t)message->args[i]);
	if (message->text)
		g_string_append_printf(log, " '%s'", message->text);
	for (unsigned i = 0; i < G_N_ELEMENTS(flags); i++)
		if (message->flags & 1u << i)
			g_string_append_printf(log, " %s", flags[i]);
	g_string_append_c(log, '\n');
}

static void
account(const TraceRecord *record, TraceExtent extent, uint64_t *total)
{
	uint64_t *ends = record->connection->user_data;

	g_assert_cmpuint(extent.offset, ==, ends[extent.direction]);
	ends[extent.direction] += extent.length;
	*total += extent.length;
}

static void
note_message(Outcome *outcome, const TraceRecord *record)
{
	const TraceMessage *message = &record->message;
	Seen seen = { record->connection->client_port, *message };

	seen.message.text = NULL;
	g_array_append_val(outcome->messages, seen);
	account(record,
	        (TraceExtent){ trace_message_direction(message),
	                       message->end_offset - message->length, message->length },
	        &outcome->decoded_bytes);
	if (outcome->log)
		log_message(outcome->log, message);
}

static void
note_record(Outcome *outcome, const TraceRecord *record)
{
	switch (record->kind) {
	case TRACE_OPEN:
		outcome->n_connections++;
		record->connection->user_data = g_new0(uint64_t, TRACE_DIRECTIONS);
		break;
	case TRACE_CLOSE:
		g_free(record->connection->user_data);
		outcome->last = *record->connection;
		outcome->last.program = g_intern_string(outcome->last.program);
		outcome->last.server.screens = outcome->screens;
		for (unsigned i = 0; i < outcome->last.server.n_screens; i++)
			outcome->screens[i] = record->connection->server.screens[i];
		g_string_append_printf(outcome->servers, "%u ", outcome->last.server_id);
		break;
	case TRACE_PACKET:
		outcome->n_packets++;
		break;
	case TRACE_SETUP:
		if (record->extent.length)
			account(record, record->extent, &outcome->decoded_bytes);
		break;
	case TRACE_MESSAGE:
		note_message(outcome, record);
		break;
	case TRACE_UNDECODED:
		account(record, record->extent, &outcome->undecoded_bytes);
		if (outcome->log)
			g_string_append_printf(outcome->log, "undecoded %" PRIu64 "\n",
			                       record->extent.length);
		break;
	case TRACE_CAVEAT:
		outcome->caveats[record->caveat.kind] += record->caveat.count;
		break;
	default:
		break;
	}
}

Outcome *
rig_finish(Rig *rig, bool with_log)
{
	Outcome *outcome = g_new0(Outcome, 1);
	Descriptors file = { &rig->fd, 1 };
	g_autoptr(TraceReader) reader = NULL;
	g_autoptr(GError) error = NULL;
	const TraceRecord *record;

	recorder_free(rig->recorder);
	g_assert_true(trace_writer_finish(rig->writer, NULL));
	trace_writer_free(rig->writer);

	lseek(rig->fd, 0, SEEK_SET);
	reader = trace_reader_new((TraceSource){ descriptors_read, &file });
	outcome->names = trace_names_ref(trace_reader_names(reader));
	outcome->messages = g_array_new(false, false, sizeof(Seen));
	outcome->servers = g_string_new(NULL);
	outcome->log = with_log ? g_string_new(NULL) : NULL;
	while ((record = trace_reader_next(reader, &error)))
		note_record(outcome, record);
	g_assert_no_error(error);
	g_assert_cmpuint(outcome->caveats[TRACE_CAVEAT_TRACE_DAMAGED], ==, 0);
	close(rig->fd);
	return outcome;
}

void
outcome_free(Outcome *outcome)
{
	trace_names_unref(outcome->names);
	g_array_unref(outcome->messages);
	g_string_free(outcome->servers, true);
	if (outcome->log)
		g_string_free(outcome->log, true);
	g_free(outcome);
}
