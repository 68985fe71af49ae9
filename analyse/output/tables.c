/* The tables of the report: the paper's two, and those of traffic and responsiveness. */
#include <math.h>

#include "analyse/output/clients.h"
#include "analyse/output/formats.h"
#include "common/order.h"

enum {
	CONNECTIONS_SHOWN = 3,
	/* Fewer intervals than this are a few repaints, and no animation. */
	FEWEST_FRAMES = 20,
};

const char *const direction_names[TRACE_DIRECTIONS] = { "request", "reply" };

static QuantityText
exact(double time_s)
{
	QuantityText text = { "n/a" };

	if (!isnan(time_s))
		g_snprintf(text.text, sizeof(text.text), "%.6f", time_s);
	return text;
}

static QuantityText
exact_measure(Measure time_s)
{
	return measure_text(time_s, exact(time_s.value));
}

static void
add_states(Table *table, const ReportConnection *row)
{
	g_autofree char *id = row->id ? g_strdup_printf("%u:", row->id) : g_strdup("All:");

	for (int way = 0; way < TRACE_DIRECTIONS; way++) {
		const ReportDirection *states = &row->directions[way];

		table_row(table, "%s\t%s\t%s\t%s\t%s\t%s\t%s", way ? "" : id, direction_names[way],
		          exact(states->idle_s).text, exact(states->block_send_s).text,
		          exact(states->congested_s).text, exact(states->window_closed_s).text,
		          way ? "" : exact_measure(row->block_reply_s).text);
	}
}

static void
print_connections(Page *page, const Report *report)
{
	page_heading(page, "Connections");

	Table *table = table_new(
		page, "ID\t<PROGRAM\tPID\tBEGINS\tWAITS\tSENT\tRECEIVED\tNET DELAY", G_MAXUINT);

	for (unsigned i = 0; i < report->connections->len; i++) {
		const ReportConnection *row =
			&g_array_index(report->connections, ReportConnection, i);

		table_row(table, "%u\t%s\t%s\t%s\t%s\t%s\t%s\t%s", row->id, row->program ?: "n/a",
		          client_pid(&(ReportClient){ .pid = row->pid }).text, TIME(row->begin_s),
		          measure_count(row->round_trips).text,
		          BYTES(row->directions[TRACE_TO_SERVER].bytes),
		          BYTES(row->directions[TRACE_TO_CLIENT].bytes),
		          measure_time(row->total_network_delay_s).text);
	}
	table_end(table);
}

static int
compare_connections(const void *a, const void *b)
{
	return DESCENDING(((const ReportConnection *)a)->round_trips.value,
	                  ((const ReportConnection *)b)->round_trips.value);
}

static int
compare_round_trips(const void *a, const void *b)
{
	return DESCENDING(((const ReportTraffic *)a)->round_trips.value,
	                  ((const ReportTraffic *)b)->round_trips.value);
}

static GArray *
sorted(GArray *rows, GCompareFunc compare)
{
	GArray *copy = g_array_new(FALSE, FALSE, g_array_get_element_size(rows));

	g_array_append_vals(copy, rows->data, rows->len);
	if (compare)
		g_array_sort(copy, compare);
	return copy;
}

void
text_states(Page *page, const Report *report)
{
	unsigned count = report->connections->len;
	unsigned shown = page->all_rows ? count : MIN(count, CONNECTIONS_SHOWN);
	g_autoptr(GArray) rows =
		sorted(report->connections, shown < count ? compare_connections : NULL);

	page_heading(page, "Network states of each connection, in seconds, as recorded");

	Table *table = table_new(
		page, "ID\t<DIRECTION\tIdle\tBlock Send\t(congested)\t(closed)\tBlock Reply",
		G_MAXUINT);

	for (unsigned i = 0; i < shown; i++)
		add_states(table, &g_array_index(rows, ReportConnection, i));
	add_states(table, &report->all);
	table_skip(table, count - shown);
	table_end(table);
	page_paragraph(page, INK_PLAIN, "Total Network Delay: %s s",
	               exact_measure(report->all.total_network_delay_s).text);
}

void
text_round_trips(Page *page, const Report *report)
{
	double setups = report->round_trips.value;

	if (!(setups > 0))
		return;
	page_heading(page, "Round trips by request, as recorded");

	Table *table = table_new(page, "<REQUEST\tROUND TRIPS\tREPLIES\tWAITED", G_MAXUINT);
	g_autoptr(GArray) rows = sorted(report->by_request, compare_round_trips);

	for (unsigned i = 0; i < report->by_request->len; i++) {
		const ReportTraffic *row = &g_array_index(rows, ReportTraffic, i);

		if (row->round_trips.value > 0)
			table_row(table, "%s\t%s\t%s\t%s", row->name->text,
			          measure_count(row->round_trips).text, COUNT(row->replies),
			          measure_time(row->wait_s).text);
		setups -= row->round_trips.value;
	}
	table_end(table);
	if (setups > 0)
		page_paragraph(page, INK_PLAIN, "Total: %s, with %s for connection setup",
		               measure_count(report->round_trips).text, COUNT(setups));
	else
		page_paragraph(page, INK_PLAIN, "Total: %s",
		               measure_count(report->round_trips).text);
}

static int
compare_bytes(const void *a, const void *b)
{
	const ReportTraffic *first = a, *second = b;

	return DESCENDING(first->bytes + first->reply_bytes, second->bytes + second->reply_bytes);
}

static void
add_traffic(Page *page, const char *kind, GArray *unsorted, Measure total, bool replies,
            bool relayed)
{
	g_autoptr(GArray) rows = sorted(unsorted, compare_bytes);
	g_autofree char *header =
		g_strconcat("<NAME\tCOUNT\tBYTES", replies ? "\tREPLY BYTES" : "", NULL);

	if (!rows->len)
		return;
	page_heading(page, "%s: %s", kind, measure_count(total).text);

	Table *table = table_new(page, header, G_MAXUINT);

	for (unsigned i = 0; i < rows->len; i++) {
		const ReportTraffic *row = &g_array_index(rows, ReportTraffic, i);
		g_autofree char *note =
			relayed && row->of_sharing
				? g_strdup_printf(" (%s caused by xcap, which refuses shared "
		                                  "memory as a network would)",
		                                  COUNT(row->of_sharing))
				: NULL;

		table_row(table, "%s%s\t%s\t%s%s%s", row->name->text, note ?: "", COUNT(row->count),
		          BYTES(row->bytes), row->replies ? "\t" : "",
		          row->replies ? BYTES(row->reply_bytes) : "");
	}
	table_end(table);
}

static void
add_spread(Table *table, const char *name, const ReportSpread *spread)
{
	table_row(table, "%s\t%s\t%s\t%s\t%s\t%s\t%s", name, COUNT(spread->count),
	          TIME(spread->p50_s), TIME(spread->p90_s), TIME(spread->p99_s),
	          TIME(spread->max_s), TIME(spread->jitter_s));
}

static void
print_responsiveness(Page *page, const Report *report)
{
	bool input = report->input_to_drawing.count,
	     frames = report->frame_interval.count >= FEWEST_FRAMES;

	if (!input && !frames && !(report->replies.value > 0))
		return;
	page_heading(page, "Responsiveness");

	Table *table = table_new(page, "<DELAY\tCOUNT\tMEDIAN\t90%\t99%\tMOST\tJITTER", G_MAXUINT);

	if (input)
		add_spread(table, "input to drawing", &report->input_to_drawing);
	if (frames)
		add_spread(table, "frame to frame", &report->frame_interval);
	for (unsigned i = 0; i < report->by_request->len; i++) {
		const ReportTraffic *row = &g_array_index(report->by_request, ReportTraffic, i);

		if (row->latency.count)
			add_spread(table, row->name->text, &row->latency);
	}
	table_end(table);
}

void
text_traffic(Page *page, const Report *report)
{
	print_connections(page, report);
	add_traffic(page, "Requests", report->by_request, report->requests, true, false);
	add_traffic(page, "Events", report->by_event, report->events, false, false);
	add_traffic(page, "Errors", report->by_error, report->errors, false,
	            !g_strcmp0(report_note(report, TRACE_INFO_SOURCE), "relay"));
	print_responsiveness(page, report);
}
