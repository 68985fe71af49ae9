/* Tidy tables, for a spreadsheet or a database: a header, then one observation a row. */
#include <math.h>

#include "analyse/drawing/describe.h"
#include "analyse/output/formats.h"
#include "common/text.h"

static const char *const wait_kind_names[] = { "setup", "reply", "event" };

typedef struct {
	GString *out;
	AnalysisScope scope;
	GPtrArray *quoted; /* names as fields, by TraceName.id */
} Csv;

static void
add_text(GString *out, const char *text)
{
	text_append_csv(g_string_append_c(out, ','), text);
}

static void
add_number(GString *out, double value)
{
	out_number(g_string_append_c(out, ','), value, "");
}

static void
add_count(GString *out, uint64_t value)
{
	out_unsigned(g_string_append_c(out, ','), value, 0);
}

static void
end_row(GString *out)
{
	g_string_append_c(out, '\n');
	out_spill(out);
}

static void
add_name(Csv *csv, const TraceName *name)
{
	g_string_append_c(csv->out, ',');
	if (!name)
		return;
	if (name->id >= csv->quoted->len)
		g_ptr_array_set_size(csv->quoted, name->id + 1);
	if (!csv->quoted->pdata[name->id]) {
		GString *field = g_string_new(NULL);

		text_append_csv(field, name->text);
		csv->quoted->pdata[name->id] = g_string_free(field, FALSE);
	}
	out_text(csv->out, csv->quoted->pdata[name->id]);
}

static void
begin_row(Csv *csv, int64_t time_ns, const TraceConnection *connection, const char *kind)
{
	out_seconds(csv->out, time_ns - csv->scope.origin_ns, 0);
	add_count(csv->out, connection->recorded_id);
	out_text(g_string_append_c(csv->out, ','), kind);
}

static void
write_message(void *data, const TraceRecord *record)
{
	Csv *csv = data;
	const TraceMessage *message = &record->message;

	if (record->kind != TRACE_MESSAGE || !analysis_scope_has(&csv->scope, record))
		return;
	begin_row(csv, record->time_ns, record->connection,
	          trace_message_kind_names[message->kind]);
	add_name(csv, message->name);
	if (message->flags & TRACE_MESSAGE_UNNUMBERED)
		g_string_append_c(csv->out, ',');
	else
		add_count(csv->out, message->x_seq);
	add_count(csv->out, message->length);
	add_text(csv->out, message->text);
	end_row(csv->out);
}

static void
write_wait(void *data, const Wait *wait)
{
	Csv *csv = data;

	if (wait->end_ns < csv->scope.from_ns || wait->end_ns > csv->scope.to_ns)
		return;
	begin_row(csv, wait->begin_ns, wait->connection, wait_kind_names[wait->kind]);
	add_name(csv, wait->request);
	add_count(csv->out, wait->x_seq);
	out_seconds(g_string_append_c(csv->out, ','), wait->end_ns - wait->begin_ns, 0);
	end_row(csv->out);
}

static void
write_traffic(GString *out, const Report *report)
{
	const GArray *tables[] = { report->by_request, NULL, report->by_event, report->by_error };

	for (TraceMessageKind kind = 0; kind <= TRACE_ERROR; kind++) {
		for (unsigned i = 0; tables[kind] && i < tables[kind]->len; i++) {
			const ReportTraffic *row = &g_array_index(tables[kind], ReportTraffic, i);

			out_text(out, trace_message_kind_names[kind]);
			add_text(out, row->name->text);
			add_count(out, row->count);
			add_count(out, row->bytes);
			add_count(out, row->replies);
			add_count(out, row->reply_bytes);
			add_number(out, row->round_trips.value);
			add_number(out, row->wait_s.value);
			add_number(out, row->latency.p50_s);
			add_number(out, row->latency.p99_s);
			end_row(out);
		}
	}
}

static void
write_connections(GString *out, const Report *report)
{
	for (unsigned i = 0; i < report->connections->len; i++) {
		const ReportConnection *row =
			&g_array_index(report->connections, ReportConnection, i);

		for (int way = 0; way < TRACE_DIRECTIONS; way++) {
			const ReportDirection *states = &row->directions[way];

			out_unsigned(out, row->id, 0);
			add_text(out, row->program);
			add_text(out, direction_names[way]);
			add_count(out, states->packets);
			add_count(out, states->bytes);
			add_number(out, states->idle_s);
			add_number(out, states->block_send_s);
			add_number(out, states->congested_s);
			add_number(out, states->window_closed_s);
			add_number(out, way == TRACE_TO_SERVER ? row->block_reply_s.value : NAN);
			end_row(out);
		}
	}
}

static void
write_findings(GString *out, const Report *report)
{
	g_autofree char *link = link_to_string(&report->cost_link);

	for (unsigned i = 0; i < report->findings->len; i++) {
		const ReportFinding *finding = &g_array_index(report->findings, ReportFinding, i);
		g_autofree char *site = report_call_site(report, finding->stack_id);

		out_text(out, finding->kind);
		add_text(out, finding->request);
		add_number(out, finding->cost_s);
		add_text(out, link);
		add_count(out, finding->waits);
		add_text(out, finding->advice);
		add_text(out, site);
		end_row(out);
	}
}

static void
write_callers(GString *out, const Report *report)
{
	g_autofree char *link = link_to_string(&report->cost_link);

	for (unsigned i = 0; i < report->callers->len; i++) {
		const ReportCaller *caller = &g_array_index(report->callers, ReportCaller, i);

		text_append_csv(out, caller->function);
		add_text(out, caller->module);
		add_count(out, caller->round_trips);
		add_number(out, caller->cost_s);
		add_text(out, link);
		end_row(out);
	}
}

static void
write_predictions(GString *out, const Report *report)
{
	for (unsigned i = 0; i < report->predictions->len; i++) {
		const ReportPrediction *row =
			&g_array_index(report->predictions, ReportPrediction, i);

		out_number(out, row->link.rtt_ns / 1e9, "");
		add_number(out, row->link.rate_bps > 0 ? row->link.rate_bps : NAN);
		add_number(out, row->duration_s.value);
		for (int m = 0; m < MILESTONES; m++)
			add_number(out, row->milestones_s[m]);
		g_autofree char *link = link_to_string(&row->link);

		add_text(out, link);
		end_row(out);
	}
}

/* A row for each action on the trace's own link, with no link named, and on each predicted. */
static void
write_actions(GString *out, const Report *report)
{
	for (unsigned i = 0; i < report->actions->len; i++) {
		const ReportAction *action = &g_array_index(report->actions, ReportAction, i);
		g_autofree char *cause = action_cause(report, action);

		for (unsigned row = 0; row <= report->predictions->len; row++) {
			const ReportActionTimes *times =
				row ? &action->predictions[row - 1] : &action->recorded;
			g_autofree char *link =
				row ? link_to_string(&prediction_at(report, row - 1)->link) : NULL;

			out_unsigned(out, i + 1, 0);
			add_number(out, action->begin_s);
			add_text(out, action_input_names[action->input]);
			add_text(out, action->mark);
			add_text(out, link);
			add_number(out, times->first_paint_s);
			add_number(out, times->done_s);
			add_number(out, times->lag_s);
			add_number(out, action_frame_rate(action, times));
			add_number(out, report->waits ? (double)action->round_trips : NAN);
			add_count(out, action->bytes);
			add_text(out, cause);
			end_row(out);
		}
	}
}

typedef struct {
	const char *name, *header;
	AnalysisObserver observer;
	void (*write)(GString *out, const Report *report);
} CsvTable;

static const CsvTable tables[] = {
	{ "traffic",
	  "kind,name,count,bytes,replies,reply_bytes,round_trips,wait_s,latency_p50_s,latency_p99_"
	  "s",
	  .write = write_traffic },
	{ "messages", "time_s,connection,kind,name,x_seq,bytes,text",
	  .observer.record = write_message },
	{ "waits", "time_s,connection,kind,request,x_seq,wait_s", .observer.wait = write_wait },
	{ "connections",
	  "connection,program,direction,packets,bytes,idle_s,block_send_s,congested_s,"
	  "window_closed_s,block_reply_s",
	  .write = write_connections },
	{ "actions",
	  "action,begin_s,input,mark,link,first_paint_s,done_s,lag_s,frames_per_s,round_trips,"
	  "bytes,cause",
	  .write = write_actions },
	{ "findings", "kind,request,cost_s,link,waits,advice,call_site", .write = write_findings },
	{ "callers", "function,module,round_trips,cost_s,link", .write = write_callers },
	{ "predictions", "rtt_s,rate_bps,duration_s,connected_s,mapped_s,painted_s,settled_s,link",
	  .write = write_predictions },
};

static const CsvTable *
find_table(const char *name)
{
	for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
		if (!name || g_ascii_strcasecmp(name, tables[i].name) == 0)
			return &tables[i];
	return NULL;
}

bool
csv_has_table(const char *name)
{
	return find_table(name);
}

Report *
format_csv(Input *input, AnalysisOptions options, const Output *output, GError **error)
{
	const CsvTable *table = find_table(output->table);
	g_autoptr(GPtrArray) quoted = g_ptr_array_new_with_free_func(g_free);
	Csv csv = { .out = output->out, .quoted = quoted };

	options.observer = table->observer;
	options.observer.data = &csv;
	options.observer.scope = &csv.scope;
	g_string_append_printf(csv.out, "%s\n", table->header);

	Report *report = analysis_run(input, &options, error);

	if (report && table->write)
		table->write(csv.out, report);
	return report;
}
