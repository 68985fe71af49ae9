/* Prints the records of the trace on standard input, one JSON object to a line, for tests of what
 * the recorder wrote that must not depend on the analysis. */
#include <stdio.h>

#include "tests/trace/descriptors.h"

static void
begin(const TraceRecord *record, const char *kind)
{
	printf("{\"kind\":\"%s\",\"ns\":%lld,\"connection\":%u", kind, (long long)record->time_ns,
	       record->connection ? record->connection->id : 0);
}

#define FIELD(part, name) printf(",\"" #name "\":%lld", (long long)(part).name)

static bool
print_record(const TraceRecord *record)
{
	static const char *const marks[] = { "user", "pause", "resume",  "launch",
		                             "exit", "stop",  "continue" };

	switch (record->kind) {
	case TRACE_PACKET:
		begin(record, record->packet.direction == TRACE_TO_SERVER ? "write" : "read");
		return FIELD(record->packet, length);
	case TRACE_MESSAGE:
		begin(record, record->message.kind == TRACE_REQUEST ? "request" : "response");
		printf(",\"name\":\"%s\"", record->message.name->text);
		return FIELD(record->message, x_seq);
	case TRACE_CLIENT:
		begin(record, "client");
		FIELD(*record->connection, pid);
		FIELD(*record->connection, ancestor);
		FIELD(*record->connection, uid);
		FIELD(*record->connection, display);
		FIELD(*record->connection, recorded_id);
		printf(",\"program\":\"%s\"", record->connection->program ?: "");
		return FIELD(*record->connection, watched);
	case TRACE_WAIT:
		begin(record, "wait");
		FIELD(record->wait, stack_id);
		FIELD(record->wait, thread);
		return FIELD(record->wait, x_seq);
	case TRACE_THREAD:
		begin(record, "thread");
		FIELD(*record, writer_stack_id);
		return FIELD(*record, thread);
	case TRACE_SLEEP:
		begin(record, "sleep");
		FIELD(record->sleep, length_ns);
		FIELD(record->sleep, thread);
		return FIELD(record->sleep, end);
	case TRACE_HOLD:
		begin(record, "hold");
		FIELD(record->hold, held_ns);
		FIELD(record->hold, removed_ns);
		return FIELD(record->hold, stopped);
	case TRACE_COMPRESSION:
		begin(record, "compression");
		FIELD(record->compression, direction);
		return FIELD(record->compression, per_mille);
	case TRACE_MARK:
		begin(record, "mark");
		return printf(",\"name\":\"%s\"", marks[record->mark.kind]);
	case TRACE_CAVEAT:
		begin(record, "caveat");
		printf(",\"code\":%d", record->caveat.kind);
		return FIELD(record->caveat, count);
	case TRACE_INFO:
		begin(record, "note");
		return printf(",\"key\":\"%s\",\"value\":\"%s\"", record->info.key,
		              record->info.value);
	default:
		return false;
	}
}

int
main(void)
{
	Descriptors input = { &(int){ STDIN_FILENO }, 1 };
	g_autoptr(TraceReader) reader = trace_reader_new((TraceSource){ descriptors_read, &input });
	g_autoptr(GError) error = NULL;

	for (const TraceRecord *record; (record = trace_reader_next(reader, &error));) {
		if (print_record(record))
			puts("}");
	}
	g_assert_no_error(error);
	return 0;
}
