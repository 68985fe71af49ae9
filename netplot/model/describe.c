/* Puts parts of a trace into words. */
#include "netplot/model/describe.h"

#include <math.h>

#include "protocol/trace/arguments.h"

enum {
	MAX_REQUESTS_LISTED = 12,
};

void
describe_count(GString *out, Measure count, const char *noun)
{
	bool known = count.certainty == CERTAINTY_EXACT || count.value > 0;

	g_string_append(out, !known                               ? "n/a"
	                     : count.certainty == CERTAINTY_EXACT ? ""
	                                                          : "at least ");
	if (known)
		g_string_append(out, quantity_count(count.value).text);
	if (noun)
		g_string_append_printf(out, " %s%s", noun, count.value == 1 ? "" : "s");
}

char *
describe_briefly(const Timeline *timeline, MessageRef ref, bool detail)
{
	TraceMessage message = timeline_message(timeline, ref);
	const char *subject = detail ? timeline_subject(timeline, ref) : NULL;
	GString *out = g_string_new(message.name->text);

	if (message.kind == TRACE_ERROR)
		g_string_append(out, " error");
	if (subject)
		g_string_append_printf(out, " %s", subject);
	if (message.length >= 10000)
		g_string_append_printf(out, " (%s)", quantity_bytes(message.length).text);
	return g_string_free(out, false);
}

typedef struct {
	const Report *report;
	const PlotConnection *connection;
} ArgumentNames;

static const char *
atom_name(const void *data, uint32_t atom)
{
	const ArgumentNames *names = data;

	return report_atom(names->report, names->connection->report->server_id, atom);
}

static const char *
window_name(const void *data, uint32_t id)
{
	return window_names_find(&((const ArgumentNames *)data)->connection->windows, id);
}

void
describe_arguments(GString *out, const Timeline *timeline, MessageRef ref, const char *separator)
{
	TraceMessage message = timeline_message(timeline, ref);
	ArgumentNames names = { timeline->report, ref.connection };

	if (message.text)
		g_string_append_printf(out, "%sname: %s", separator, message.text);
	trace_arguments_append(
		out, &message,
		&(TraceArgumentStyle){ separator, ": ", atom_name, &names, window_name });
}

void
describe_stack(GString *out, const TraceStack *stack)
{
	for (unsigned i = 0; stack && i < stack->n_frames; i++) {
		const TraceFrame *frame = &stack->frames[i];

		if (frame->function && frame->file)
			g_string_append_printf(out, "\n%s  %s:%u", frame->function, frame->file,
			                       frame->line);
		else if (frame->function)
			g_string_append_printf(out, "\n%s  %s", frame->function,
			                       frame->module ?: "");
		else
			g_string_append_printf(out, "\n%s+%#" G_GINT64_MODIFIER "x",
			                       frame->module ?: "?", frame->offset);
	}
}

static void
append_wait(GString *out, const Report *report, MessageRef ref, BlockCause cause, size_t row)
{
	const PackedTable *waits = &ref.connection->states.blocked[cause];
	double wait_s = span_length(waits, row) / 1e9;
	g_autofree char *site = report_call_site(report, table_get(waits, WAIT_STACK, row));

	g_string_append_printf(out, "\n%s: waited %s",
	                       cause == BLOCKED_ROUND_TRIP ? "Round trip" : "Event wait",
	                       quantity_time(wait_s).text);
	if (site) {
		g_auto(GStrv) parts = g_strsplit(site, ", under ", 2);

		g_string_append_printf(out, "\nCalled from %s", parts[0] ?: "");
		if (parts[0] && parts[1])
			g_string_append_printf(out, ",\nunder %s", parts[1]);
	}
}

static void
append_timing(GString *out, const Report *report, MessageRef ref)
{
	MessageRef partner = message_ref_partner(ref);
	size_t row;

	if (message_ref_wait(ref, BLOCKED_ROUND_TRIP, &row)) {
		append_wait(out, report, ref, BLOCKED_ROUND_TRIP, row);
	} else if (partner.connection) {
		int64_t delay_ns =
			message_ref_get(partner, MESSAGE_TIME) - message_ref_get(ref, MESSAGE_TIME);

		g_string_append_printf(out, "\nAnswered in %s, with no round trip of its own",
		                       quantity_time(ABS(delay_ns) / 1e9).text);
	}
	if (message_ref_wait(ref, BLOCKED_EVENT_WAIT, &row))
		append_wait(out, report, ref, BLOCKED_EVENT_WAIT, row);
}

char *
describe_message(const Timeline *timeline, MessageRef ref)
{
	TraceMessage message = timeline_message(timeline, ref);
	GString *out = g_string_new(NULL);

	g_string_printf(out, "%s %s", message.name->text, trace_message_kind_names[message.kind]);
	if (message.request)
		g_string_append_printf(out, " from %s", message.request->text);
	g_string_append_printf(out, "\n%s at %.6f s\n", ref.connection->label,
	                       timeline_seconds(timeline, message.time_ns));
	describe_count(out, measure_of(message.length, CERTAINTY_EXACT), "byte");
	g_string_append_printf(out, ", sequence number %s",
	                       message.flags & TRACE_MESSAGE_UNNUMBERED
	                               ? "unknown"
	                               : quantity_count(message.x_seq).text);
	append_timing(out, timeline->report, ref);
	if (message.flags & TRACE_MESSAGE_REPEAT)
		g_string_append(out, "\nThe same question got the same answer before");
	if (message.flags & TRACE_MESSAGE_SENT)
		g_string_append(out, "\nSent by another client");
	if (message.flags & TRACE_MESSAGE_INFERRED)
		g_string_append(out, "\nInferred from a partial capture");
	describe_arguments(out, timeline, ref, "\n");
	return g_string_free(out, false);
}

char *
describe_action_briefly(const PlotAction *action)
{
	return action->mark ? g_strdup_printf("%s (%s)", action->input, action->mark)
	                    : g_strdup(action->input);
}

char *
describe_action(const PlotAction *action)
{
	g_autofree char *name = describe_action_briefly(action);
	GString *out = g_string_new(NULL);

	g_string_printf(out, "Action: %s at %.3f s\n", name, action->begin_s);
	if (isnan(action->done_s))
		g_string_append(out, "It drew nothing\n");
	else
		g_string_append_printf(out, "First drawing after %s, done after %s\n",
		                       quantity_time(action->first_paint_s).text,
		                       quantity_time(action->done_s).text);
	describe_count(out, action->round_trips, "round trip");
	return g_string_free(out, false);
}

char *
describe_prediction(const Timeline *timeline)
{
	g_autofree char *link = link_to_string(&timeline->report->cost_link);

	return timeline->predicted ? g_strconcat("Predicted for ", link, NULL) : NULL;
}

char *
describe_timeline(const Timeline *timeline)
{
	const Report *report = timeline->report;
	double duration_s =
		timeline->predicted ? report_costed(report)->duration_s.value : report->duration_s;
	GString *out = g_string_new(quantity_time(duration_s).text);

	describe_count(g_string_append(out, " · "), report->round_trips, "round trip");
	describe_count(g_string_append(out, " · "), report->requests, "request");
	describe_count(g_string_append(out, " · "), report->events, "event");
	describe_count(g_string_append(out, " · "), report->errors, "error");
	describe_count(g_string_append(out, " · "),
	               measure_of(report->connections->len, CERTAINTY_EXACT), "connection");
	return g_string_free(out, false);
}

/* `held_s` is the predicted time in block send; NAN for the states that were recorded. */
static void
append_direction(GString *out, const char *title, const ReportDirection *direction, double span_s,
                 double held_s)
{
	g_string_append_printf(out, "\n%s\nBytes\t%s", title,
	                       quantity_count(direction->bytes).text);
	g_string_append_printf(out, "\nBandwidth\t%s",
	                       quantity_rate(8.0 * direction->bytes / span_s).text);
	if (isnan(held_s))
		g_string_append_printf(out, "\nIdle\t%s", quantity_time(direction->idle_s).text);
	g_string_append_printf(
		out, "\nBlock send\t%s",
		quantity_time(isnan(held_s) ? direction->block_send_s : held_s).text);
	if (isnan(held_s) && !isnan(direction->congested_s))
		g_string_append_printf(out, "\n  Congested\t%s\n  Window closed\t%s",
		                       quantity_time(direction->congested_s).text,
		                       quantity_time(direction->window_closed_s).text);
}

static void
append_recorded_waits(GString *out, const Report *report)
{
	g_string_append_printf(out, "\t%s", measure_time(report->all.block_reply_s).text);
	for (unsigned i = 0, listed = 0; i < report->by_request->len; i++) {
		const ReportTraffic *traffic = &g_array_index(report->by_request, ReportTraffic, i);

		if (traffic->round_trips.value > 0 && listed++ < MAX_REQUESTS_LISTED)
			g_string_append_printf(out, "\n  %s\t%s\t%s", traffic->name->text,
			                       measure_count(traffic->round_trips).text,
			                       measure_time(traffic->wait_s).text);
	}
}

char *
describe_range(const Timeline *timeline, PlotConnection *connection, const Report *report,
               Range range)
{
	static const char *const titles[] = { "To the server", "To the client" };
	const PackedTable *blocked = (connection ? &connection->states : timeline->states)->blocked;
	int64_t begin_ns = timeline_ns(timeline, range.low),
		end_ns = timeline_ns(timeline, range.high);
	GString *out = g_string_new(NULL);

	g_string_printf(out, "%.6f s to %.6f s%s\n", range.low, range.high,
	                timeline->predicted ? ", predicted" : "");
	g_string_append_printf(out, "Length\t%s\n", quantity_time(range_span(range)).text);
	describe_count(g_string_append(out, "Requests\t"), report->requests, NULL);
	describe_count(g_string_append(out, "\nRound trips\t"), report->round_trips, NULL);
	if (timeline->predicted) {
		RoundTrips *trips = connection ? &connection->round_trips : timeline->round_trips;
		g_autoptr(GArray) totals = round_trips_tally_all(
			trips, table_between(trips->waits, SPAN_END, begin_ns, end_ns));

		g_string_append_printf(
			out, "\t%s",
			quantity_time(
				spans_covered(&blocked[BLOCKED_ROUND_TRIP], begin_ns, end_ns) / 1e9)
				.text);
		for (unsigned i = 0; i < MIN(totals->len, MAX_REQUESTS_LISTED); i++) {
			WaitTotal total = g_array_index(totals, WaitTotal, i);

			g_string_append_printf(out, "\n  %s\t%s\t%s",
			                       timeline_wait_name(timeline, total.name),
			                       quantity_count(total.count).text,
			                       quantity_time(total.wait_ns / 1e9).text);
		}
	} else {
		append_recorded_waits(out, report);
	}
	for (int way = 0; way < TRACE_DIRECTIONS; way++)
		append_direction(out, titles[way], &report->all.directions[way], range_span(range),
		                 timeline->predicted
		                         ? spans_covered(&blocked[BLOCKED_CONGESTED + way],
		                                         begin_ns, end_ns) /
		                                   1e9
		                         : NAN);
	return g_string_free(out, false);
}
