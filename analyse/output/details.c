/* The parts of the report that only --all shows. */
#include <math.h>

#include "analyse/advice/frames.h"
#include "analyse/output/formats.h"
#include "common/order.h"

enum {
	BAR_WIDTH = 40,
};

static void
print_budget(Page *page, const Report *report)
{
	static const Part order[PARTS] = { PART_CLIENT, PART_LATENCY, PART_TRANSFER, PART_SERVER,
		                           PART_EVENT_WAIT };

	page_heading(page, "Where the time went, as recorded");

	Table *table = table_new(page, "<PART\tTIME\tSHARE\t<", PARTS);

	for (int i = 0; i < PARTS; i++) {
		double time_s = report->time_s[order[i]];
		double share = time_s > 0 && report->duration_s > 0
		                       ? 100 * time_s / report->duration_s
		                       : 0;
		g_autofree char *name = g_strdelimit(g_strdup(part_names[order[i]]), "_", ' ');
		g_autofree char *bar = g_strnfill(lround(share / 100 * BAR_WIDTH), '#');

		if (isnan(time_s))
			table_row(table, "%s\tn/a", name);
		else
			table_row(table, "%s\t%s\t%.0f%%\t%s", name, TIME(time_s), share, bar);
	}
	table_end(table);
}

static void
print_source(Page *page, const Report *report)
{
	static const char *const sources[][2] = {
		{ "relay", "Relayed as across a network, with no shared memory. " },
		{ "relay-local",
		  "Relayed with --local: pixels in shared memory are not in these figures, "
		  "and would add to the predictions. " },
		{ "attach", "Attached to the running program. " },
		{ "attach-local",
		  "Attached on a local display: pixels in shared memory are not in these figures, "
		  "and would add to the predictions. " },
		{ "sniffer", "Sniffed. " },
		{ "file", "From a capture file. " },
	};
	g_autoptr(GString) line = g_string_new(NULL);
	const ReportPath *path = &report->path;
	uint64_t retransmissions = report->all.directions[TRACE_TO_SERVER].retransmissions +
	                           report->all.directions[TRACE_TO_CLIENT].retransmissions;

	for (size_t i = 0; i < G_N_ELEMENTS(sources); i++)
		if (!g_strcmp0(report_note(report, TRACE_INFO_SOURCE), sources[i][0]))
			g_string_append(line, sources[i][1]);
	g_string_append_printf(line, "Round-trip time %s by X replies, %s by TCP",
	                       TIME(path->rtt_s), TIME(path->tcp_rtt_s));
	if (path->tunnel && !isnan(path->tcp_rtt_s))
		g_string_append(line,
		                ": the replies cross a tunnel, such as ssh, and the ACKs do not");
	g_string_append(line, path->at_server ? ". Captured at the server's end." : ".");
	if (retransmissions)
		g_string_append_printf(line, " Packets sent again: %s.", COUNT(retransmissions));
	for (unsigned i = 0; i < report->marks->len; i++)
		g_string_append_printf(line, "%s%.3f s", i ? ", " : "\nMarks at ",
		                       g_array_index(report->marks, ReportMark, i).time_s);
	page_paragraph(page, INK_FAINT, "%s", line->str);
}

static void
print_notes(Page *page, const Report *report)
{
	Table *table = table_new(page, "<NOTE\t<VALUE", G_MAXUINT);

	for (unsigned i = 0; i < report->notes->len; i++) {
		const ReportNote *note = &g_array_index(report->notes, ReportNote, i);

		if (!g_str_equal(note->key, TRACE_INFO_SOURCE) &&
		    !g_str_equal(note->key, TRACE_INFO_PROGRAM) &&
		    !g_str_equal(note->key, TRACE_INFO_STACKS) &&
		    !g_str_has_prefix(note->key, TRACE_INFO_SCREEN_ACTION))
			table_row(table, "%s\t%s", note->key, note->value);
	}
	if (!table_is_empty(table))
		page_heading(page, "How the trace was made");
	table_end(table);
}

/* How many links the table of milestones has room for. */
static unsigned
milestone_links(const Report *report, const Output *output)
{
	return output->paper ? 0 : MIN(report->predictions->len, VERDICT_LINKS);
}

static void
print_milestones(Page *page, const Report *report, const Output *output)
{
	g_autoptr(GString) row = g_string_new("<MILESTONE\tAT\tPHASE\tROUND TRIPS\tBYTES");
	double at_s =
		report->begin_s < report->milestones_s[MILESTONE_CONNECTED] ? report->begin_s : 0;
	uint64_t round_trips = 0, bytes = 0;

	if (isnan(report->milestones_s[MILESTONE_MAPPED]))
		return;
	for (unsigned i = 0; i < milestone_links(report, output); i++)
		g_string_append_printf(row, "\tAT rtt=%.6gms",
		                       prediction_at(report, i)->link.rtt_ns / 1e6);
	page_heading(page, "Start-up, and the cost of the phase before each milestone");

	Table *table = table_new(page, row->str, MILESTONES);

	for (Milestone m = 0; m < MILESTONES; m++) {
		if (isnan(report->milestones_s[m])) {
			table_row(table, "%s\tn/a", milestone_names[m]);
			continue;
		}
		g_string_printf(
			row, "%s\t%s\t%s\t%s\t%s", milestone_names[m],
			TIME(report->milestones_s[m]), TIME(MAX(report->milestones_s[m] - at_s, 0)),
			COUNT(MAX(report->milestone_round_trips[m], round_trips) - round_trips),
			quantity_bytes(MAX(report->milestone_bytes[m], bytes) - bytes).text);
		for (unsigned i = 0; i < milestone_links(report, output); i++)
			g_string_append_printf(row, "\t%s",
			                       TIME(prediction_at(report, i)->milestones_s[m]));
		table_row(table, "%s", row->str);
		at_s = report->milestones_s[m];
		round_trips = report->milestone_round_trips[m];
		bytes = report->milestone_bytes[m];
	}
	table_end(table);
}

static int
compare_sites(const void *a, const void *b, void *totals)
{
	double first = ((ReportSite *)g_hash_table_lookup(totals, *(char **)a))->cost_s;
	double second = ((ReportSite *)g_hash_table_lookup(totals, *(char **)b))->cost_s;

	return DESCENDING(first, second);
}

/* Stacks that differ only further out are one call site to the reader. */
static void
print_sites(Page *page, const Report *report)
{
	g_autoptr(GHashTable) totals =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	g_autoptr(GPtrArray) names = g_ptr_array_new();

	if (!report->call_sites->len)
		return;
	for (unsigned i = 0; i < report->call_sites->len; i++) {
		const ReportSite *site = &g_array_index(report->call_sites, ReportSite, i);
		g_autofree char *name =
			report_call_site(report, site->stack_id) ?: g_strdup("unknown");
		ReportSite *total = g_hash_table_lookup(totals, name);

		if (total) {
			total->round_trips += site->round_trips;
			total->cost_s += site->cost_s;
			total->request = total->request == site->request ? site->request : NULL;
		} else {
			g_ptr_array_add(names, name);
			g_hash_table_insert(totals, g_steal_pointer(&name),
			                    g_memdup(site, sizeof(*site)));
		}
	}
	g_ptr_array_sort_with_data(names, compare_sites, totals);
	page_heading(page, "Call sites, by their cost on the link");

	Table *table = table_new(page, "COST\tROUND TRIPS\t<CALL SITE", G_MAXUINT);

	for (unsigned i = 0; i < names->len; i++) {
		const ReportSite *site = g_hash_table_lookup(totals, names->pdata[i]);

		table_row(table, "%s\t%s\t%s%s%s", TIME(site->cost_s), COUNT(site->round_trips),
		          site->request ? site->request->text : "", site->request ? ": " : "",
		          (char *)names->pdata[i]);
	}
	table_end(table);
}

static void
print_callers(Page *page, const Report *report)
{
	if (!report->callers->len)
		return;
	page_heading(page, "Functions, each with all beneath it");

	Table *table = table_new(page, "COST\tROUND TRIPS\t<FUNCTION", G_MAXUINT);

	for (unsigned i = 0; i < report->callers->len; i++) {
		const ReportCaller *caller = &g_array_index(report->callers, ReportCaller, i);
		TraceFrame frame = { .function = caller->function, .module = caller->module };
		g_autofree char *name = frame_describe(&frame);

		if (frame_can_be_cause(&frame))
			table_row(table, "%s\t%s\t%s", TIME(caller->cost_s),
			          COUNT(caller->round_trips), name);
	}
	table_end(table);
}

void
text_details(Page *page, const Report *report, const Output *output)
{
	print_callers(page, report);
	print_sites(page, report);
	print_budget(page, report);
	print_source(page, report);
	print_milestones(page, report, output);
	text_traffic(page, report);
	print_notes(page, report);
}
