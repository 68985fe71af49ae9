/* Puts parts of a trace into words. */
#include "netplot/model/describe.h"

#include <math.h>

#include "protocol/trace/arguments.h"

enum {
	MAX_REQUESTS_LISTED = 12,
};

static const char *const kind_names[] = {
	[TRACE_REQUEST] = "request",
	[TRACE_REPLY] = "reply",
	[TRACE_EVENT] = "event",
	[TRACE_ERROR] = "error",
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
	uint32_t server_id;
} AtomNames;

static const char *
atom_name(const void *data, uint32_t atom)
{
	const AtomNames *names = data;

	return report_atom(names->report, names->server_id, atom);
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
	if (site)
		g_string_append_printf(out, "\nCalled from %s", site);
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

	g_string_printf(out, "%s %s", message.name->text, kind_names[message.kind]);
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
	if (message.text)
		g_string_append_printf(out, "\nname: %s", message.text);
	trace_arguments_append(
		out, &message,
		&(TraceArgumentStyle){ "\n", ": ", atom_name,
	                               .data = &(AtomNames){ timeline->report,
	                                                     ref.connection->report->server_id } });
	return g_string_free(out, false);
}

char *
describe_totals(const Report *report)
{
	GString *out = g_string_new(quantity_time(report->duration_s).text);

	describe_count(g_string_append(out, " · "), report->round_trips, "round trip");
	describe_count(g_string_append(out, " · "), report->requests, "request");
	describe_count(g_string_append(out, " · "), report->events, "event");
	describe_count(g_string_append(out, " · "), report->errors, "error");
	describe_count(g_string_append(out, " · "),
	               measure_of(report->connections->len, CERTAINTY_EXACT), "connection");
	return g_string_free(out, false);
}

static void
append_direction(GString *out, const char *title, const ReportDirection *direction, double span_s)
{
	g_string_append_printf(out, "%s\n", title);
	g_string_append_printf(out, "Bytes\t%s\n", quantity_count(direction->bytes).text);
	g_string_append_printf(out, "Bandwidth\t%s\n",
	                       quantity_rate(8.0 * direction->bytes / span_s).text);
	g_string_append_printf(out, "Idle\t%s\n", quantity_time(direction->idle_s).text);
	g_string_append_printf(out, "Block send\t%s\n",
	                       quantity_time(direction->block_send_s).text);
	if (isnan(direction->congested_s))
		return;
	g_string_append_printf(out, "  Congested\t%s\n",
	                       quantity_time(direction->congested_s).text);
	g_string_append_printf(out, "  Window closed\t%s\n",
	                       quantity_time(direction->window_closed_s).text);
}

char *
describe_range(const Report *report, Range range)
{
	GString *out = g_string_new(NULL);
	unsigned listed = 0;

	g_string_printf(out, "%.6f s to %.6f s\n", range.low, range.high);
	g_string_append_printf(out, "Length\t%s\n", quantity_time(range_span(range)).text);
	describe_count(g_string_append(out, "Requests\t"), report->requests, NULL);
	describe_count(g_string_append(out, "\nRound trips\t"), report->round_trips, NULL);
	g_string_append_printf(out, "\t%s\n", measure_time(report->all.block_reply_s).text);
	for (unsigned i = 0; i < report->by_request->len && listed < MAX_REQUESTS_LISTED; i++) {
		const ReportTraffic *traffic = &g_array_index(report->by_request, ReportTraffic, i);

		if (!(traffic->round_trips.value > 0))
			continue;
		g_string_append_printf(out, "  %s\t%s\t%s\n", traffic->name->text,
		                       measure_count(traffic->round_trips).text,
		                       measure_time(traffic->wait_s).text);
		listed++;
	}
	append_direction(out, "To the server", &report->all.directions[TRACE_TO_SERVER],
	                 range_span(range));
	append_direction(out, "To the client", &report->all.directions[TRACE_TO_CLIENT],
	                 range_span(range));
	return g_string_free(g_string_truncate(out, out->len - 1), false);
}
