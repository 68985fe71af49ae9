/* Parts a trace into programs, each with an analysis of its own, and adds up each process. */
#include "analyse/programs.h"

#include "analyse/base/glossary.h"
#include "analyse/totals/provenance.h"
#include "common/units.h"

enum {
	MOST_RUNNING = 4096, /* further programs share one analysis, which has no name */
	MOST_HELD = 8,
};

/* A connection says whose it is only after it has opened, so its first records are held. */
typedef struct {
	const TraceConnection *connection;
	Program *program; /* NULL while they are */
	ProcessTotals *process;
	GArray *held; /* TraceRecord */
} ProgramConnection;

struct Programs {
	AnalysisOptions options;
	ProgramSink sink;
	GHashTable *chosen;
	int64_t origin_ns, swept_ns;
	TimeRange range;
	Glossary *glossary;
	Provenance provenance;
	const char *command;
	uint32_t last_stack_id;
	GPtrArray *running;
	GHashTable *connections;         /* ProgramConnection, by TraceConnection */
	const TraceConnection *last_key; /* the last look-up, and its result */
	ProgramConnection *last;
};

static void
connection_free(void *connection)
{
	g_clear_pointer(&((ProgramConnection *)connection)->held, g_array_unref);
	g_free(connection);
}

Programs *
programs_new(const AnalysisOptions *options, int64_t origin_ns, GHashTable *chosen,
             ProgramSink sink)
{
	Programs *programs = g_new0(Programs, 1);

	programs->options = *options;
	programs->sink = sink;
	programs->chosen = chosen;
	programs->origin_ns = origin_ns;
	programs->range = analysis_range(options, origin_ns);
	programs->provenance.range = &programs->range;
	programs->glossary = glossary_new();
	programs->running = g_ptr_array_new();
	programs->connections = g_hash_table_new_full(NULL, NULL, NULL, connection_free);
	return programs;
}

static ProgramConnection *
find_connection(Programs *programs, const TraceConnection *connection)
{
	if (programs->last_key != connection)
		programs->last = g_hash_table_lookup(programs->connections, connection);
	programs->last_key = connection;
	return programs->last;
}

static void
add_load(ProcessTotals *process, int64_t time_ns, ProcessLoad load)
{
	int64_t second = time_ns / SECOND;
	typeof(*process->recent) *recent = &process->recent[second % RECENT_SECONDS];

	process_load_add(&process->total, load);
	if (recent->second < second)
		*recent = (typeof(*recent)){ .second = second };
	if (recent->second == second)
		process_load_add(&recent->load, load);
}

ProcessLoad
process_recent_load(const ProcessTotals *process, int64_t time_ns)
{
	ProcessLoad sum = { 0 };

	for (int i = 0; i < RECENT_SECONDS; i++)
		if (process->recent[i].second > time_ns / SECOND - RECENT_SECONDS)
			process_load_add(&sum, process->recent[i].load);
	return sum;
}

/* Returns how much of the stretch is in the range, and not covered yet. */
static int64_t
add_delay(const Programs *programs, Cover *cover, int64_t begin_ns, int64_t end_ns)
{
	int64_t before_ns = cover->total_ns;

	time_range_cover(&programs->range, cover, begin_ns, end_ns);
	return cover->total_ns - before_ns;
}

static void
on_span(void *programs, const Span *span)
{
	ProcessTotals *process = find_connection(programs, span->connection)->process;

	add_load(process, span->end_ns,
	         (ProcessLoad){ .delay_ns =
	                                add_delay(programs, &process->block_send[span->direction],
	                                          span->begin_ns, span->end_ns) });
}

static void
on_wait(void *data, const Wait *wait)
{
	Programs *programs = data;
	ProcessTotals *process = find_connection(programs, wait->connection)->process;

	if (wait->kind != WAIT_EVENT)
		add_load(process, wait->end_ns,
		         (ProcessLoad){ .round_trips =
		                                time_range_has(&programs->range, wait->end_ns),
		                        .delay_ns = add_delay(programs, &process->block_reply,
		                                              wait->begin_ns, wait->end_ns) });
}

static ReportClient
client_of(Programs *programs, const TraceConnection *connection)
{
	return (ReportClient){ glossary_keep(programs->glossary, connection->program),
		               connection->pid, connection->uid, connection->display };
}

/* A process keeps its id when it runs another program. Its user may be noted late. */
static bool
is_same_client(const ReportClient *a, const ReportClient *b)
{
	return a->pid == b->pid && a->program == b->program && a->display == b->display &&
	       (a->pid || a->uid == b->uid);
}

static bool
belongs_to(const Program *program, const char *command, const ReportClient *client,
           uint32_t server_id)
{
	if (command || program->command)
		return command == program->command;
	/* A server that has reset has a new id; one that runs beside it is on another host. */
	return is_same_client(&program->client, client) &&
	       (client->pid || program->server_id == server_id || !program->connections);
}

static Program *
program_new(Programs *programs, const char *command, ReportClient client)
{
	Program *program = g_new(Program, 1);
	AnalysisOptions options = programs->options;

	options.observer = (AnalysisObserver){ .span = on_span, .wait = on_wait, .data = programs };
	*program = (Program){
		.programs = programs,
		.command = command,
		.client = client,
		.analysis = analysis_new(&options),
		.processes = g_ptr_array_new(),
		.ids = programs->sink.wants_ids ? g_array_new(FALSE, FALSE, sizeof(uint32_t))
		                                : NULL,
	};
	analysis_select(program->analysis, programs->origin_ns, NULL);
	for (uint32_t id = 1; command && id <= programs->last_stack_id; id++) {
		const TraceStack *stack = glossary_stack(programs->glossary, id);

		if (stack)
			analysis_feed(program->analysis,
			              &(TraceRecord){ TRACE_STACK, .stack = *stack });
	}
	g_ptr_array_add(programs->running, program);
	return program;
}

static Program *
find_program(Programs *programs, ReportClient client, uint32_t server_id)
{
	Program *found = NULL;

	for (unsigned i = 0; i < programs->running->len; i++) {
		Program *program = programs->running->pdata[i];

		if (belongs_to(program, programs->command, &client, server_id) &&
		    (!found || program->server_id == server_id))
			found = program;
	}
	if (found || programs->running->len < MOST_RUNNING)
		return found ?: program_new(programs, programs->command, client);
	if (programs->running->len == MOST_RUNNING)
		program_new(programs, NULL,
		            (ReportClient){ NULL, 0, TRACE_UNKNOWN, TRACE_UNKNOWN });
	return programs->running->pdata[MOST_RUNNING];
}

static void
leave_process(ProgramConnection *own, int64_t time_ns)
{
	own->process->connections--;
	own->process->closed_ns = time_ns;
}

static void
enter_process(Programs *programs, ProgramConnection *own)
{
	ReportClient client = client_of(programs, own->connection);
	GPtrArray *processes = own->program->processes;
	unsigned i = 0;

	while (i < processes->len &&
	       !is_same_client(&((ProcessTotals *)processes->pdata[i])->client, &client))
		i++;
	if (i == processes->len)
		g_ptr_array_add(processes, g_new0(ProcessTotals, 1));
	own->process = processes->pdata[i];
	own->process->client = client;
	own->process->connections++;
}

static void
enter_program(Programs *programs, ProgramConnection *own)
{
	const TraceConnection *connection = own->connection;
	g_autoptr(GArray) held = g_steal_pointer(&own->held);
	Program *program =
		find_program(programs, client_of(programs, connection), connection->server_id);

	own->program = program;
	program->connections++;
	if (program->ids)
		g_array_append_val(program->ids, connection->id);
	enter_process(programs, own);
	for (unsigned i = 0; i < held->len; i++)
		analysis_feed(program->analysis, &g_array_index(held, TraceRecord, i));
	program->server_id = connection->server_id;
}

/* A process that comes back is still the same program. Where that is all that is known of it, as
 * in a capture file, so is anything later on the same display. */
static bool
is_gone(const Program *program, const ProcessTotals *process, int64_t time_ns)
{
	bool anonymous = !process->client.pid && process->client.uid == TRACE_UNKNOWN;
	bool lasts = (anonymous || program->command) && program->processes->len == 1;

	return time_ns == INT64_MAX || (!process->connections && !lasts &&
	                                time_ns - process->closed_ns > RECENT_SECONDS * SECOND);
}

static void
end_process(Program *program, ProcessTotals *process)
{
	const ProgramSink *sink = &program->programs->sink;

	sink->process_ended(sink->data, program, process);
	cover_clear(&process->block_reply);
	for (int way = 0; way < TRACE_DIRECTIONS; way++)
		cover_clear(&process->block_send[way]);
	g_free(process);
}

static void
end_program(Program *program)
{
	const ProgramSink *sink = &program->programs->sink;

	sink->program_ended(sink->data, program);
	analysis_free(program->analysis);
	g_clear_pointer(&program->ids, g_array_unref);
	g_ptr_array_unref(program->processes);
	g_free(program);
}

void
programs_sweep(Programs *programs, int64_t time_ns)
{
	programs->swept_ns = time_ns;
	for (unsigned i = programs->running->len; i-- > 0;) {
		Program *program = programs->running->pdata[i];

		if (time_ns == INT64_MAX)
			analysis_abandon(program->analysis);
		for (unsigned j = program->processes->len; j-- > 0;)
			if (is_gone(program, program->processes->pdata[j], time_ns))
				end_process(program,
				            g_ptr_array_remove_index(program->processes, j));
		if (!program->processes->len)
			end_program(g_ptr_array_remove_index(programs->running, i));
	}
}

void
programs_free(Programs *programs)
{
	programs_sweep(programs, INT64_MAX);
	g_hash_table_unref(programs->connections);
	g_ptr_array_unref(programs->running);
	provenance_clear(&programs->provenance);
	glossary_unref(programs->glossary);
	g_free(programs);
}

static void
open_connection(Programs *programs, const TraceRecord *record)
{
	uint32_t key = programs->command ? 0 : record->connection->display;

	if (key % programs->sink.shares != programs->sink.share)
		return;
	if (record->time_ns - programs->swept_ns >= SECOND)
		programs_sweep(programs, record->time_ns);

	ProgramConnection *own = g_new(ProgramConnection, 1);

	*own = (ProgramConnection){ record->connection,
		                    .held = g_array_new(FALSE, FALSE, sizeof(TraceRecord)) };
	g_hash_table_insert(programs->connections, record->connection, own);
	programs->last_key = NULL;
}

static void
feed_all(Programs *programs, const TraceRecord *record)
{
	if (record->kind == TRACE_STACK) {
		glossary_define_stack(programs->glossary, &record->stack);
		programs->last_stack_id = MAX(programs->last_stack_id, record->stack.id);
	}
	/* Each recording names its source first. */
	if (record->kind == TRACE_INFO && g_str_equal(record->info.key, TRACE_INFO_SOURCE))
		programs->command = NULL;
	if (record->kind == TRACE_INFO && g_str_equal(record->info.key, TRACE_INFO_PROGRAM))
		programs->command = glossary_keep(programs->glossary, record->info.value);
	for (unsigned i = 0; i < programs->running->len; i++)
		analysis_feed(((Program *)programs->running->pdata[i])->analysis, record);
}

/* Returns false if the record is held. */
static bool
take_other(Programs *programs, ProgramConnection *own, const TraceRecord *record)
{
	if (own->held && own->held->len < MOST_HELD &&
	    (record->kind == TRACE_OPEN || record->kind == TRACE_SETUP)) {
		g_array_append_vals(own->held, record, 1);
		return false;
	}
	if (record->kind == TRACE_CLIENT && own->process) {
		leave_process(own, record->time_ns);
		enter_process(programs, own);
	}
	return true;
}

/* Takes any record but a packet or a message. Returns whether it is for a connection. */
static bool
take_rare(Programs *programs, const TraceRecord *record)
{
	const TraceConnection *connection = record->connection;

	if (record->kind == TRACE_OPEN)
		programs->origin_ns = programs->origin_ns ?: record->time_ns;
	if (connection && programs->chosen &&
	    !g_hash_table_contains(programs->chosen, GUINT_TO_POINTER(connection->id)))
		return false;
	provenance_record(&programs->provenance, record);
	if (!connection)
		feed_all(programs, record);
	else if (record->kind == TRACE_OPEN)
		open_connection(programs, record);
	return connection;
}

void
programs_feed(Programs *programs, const TraceRecord *record)
{
	if (G_UNLIKELY(record->kind > TRACE_MESSAGE) && !take_rare(programs, record))
		return;

	ProgramConnection *own = find_connection(programs, record->connection);
	const TracePacket *packet = &record->packet;

	if (!own || (record->kind > TRACE_MESSAGE && !take_other(programs, own, record)))
		return;
	if (G_UNLIKELY(own->held))
		enter_program(programs, own);
	if (record->kind == TRACE_PACKET && packet->length &&
	    !(packet->flags & TRACE_PACKET_RETRANSMISSION) &&
	    time_range_has(&programs->range, packet->time_ns))
		add_load(own->process, packet->time_ns, (ProcessLoad){ .bytes = packet->length });
	analysis_feed(own->program->analysis, record);
	if (G_UNLIKELY(record->kind == TRACE_CLOSE)) {
		leave_process(own, record->time_ns);
		own->program->connections--;
		own->program->server_id = record->connection->server_id;
		programs->last_key = NULL;
		g_hash_table_remove(programs->connections, record->connection);
	}
}

const GPtrArray *
programs_running(const Programs *programs)
{
	return programs->running;
}

void
programs_report(const Programs *programs, Report *report)
{
	report->origin_ns = programs->origin_ns;
	report->glossary = glossary_ref(programs->glossary);
	provenance_report(&programs->provenance, report);
}
