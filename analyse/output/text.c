/* The default report: the verdict and the main causes on the first screen, then the paper's two
 * tables, and then as much more as fits. */
#include <math.h>

#include "analyse/output/clients.h"

enum {
	FIRST_SCREEN = 25,
	WHOLE_REPORT = 80,
	/* The lines that each part may take, with its heading. */
	ROUND_TRIPS_LINES = 13,
	ACTIONS_LINES = 11,
	FINDING_LINES = 14, /* at the most, for one */
	SITES_SHOWN = 3,
};

static void
append_sites(GString *text, const Page *page, const Report *report, const GArray *sites)
{
	for (unsigned i = 0; i < sites->len && (page->all_rows || i < SITES_SHOWN); i++) {
		const ReportShare *share = &g_array_index(sites, ReportShare, i);
		g_autofree char *site = report_call_site(report, share->stack_id);

		g_string_append(text, "\n-> ");
		if (share->share < 0.995)
			g_string_append_printf(text, "%.0f%% ", 100 * share->share);
		g_string_append(text, site);
	}
}

/* `shown` of the causes are above, and those that are findings are not said again. */
void
text_findings(Page *page, const Report *report, unsigned shown)
{
	Table *table = table_new(page, "COST\tWAITS\t<FINDING", G_MAXUINT);

	for (unsigned i = 0; i < report->findings->len; i++) {
		const ReportFinding *finding = &g_array_index(report->findings, ReportFinding, i);
		g_autoptr(GString) text = g_string_new(NULL);
		bool said = false;

		for (unsigned cause = 0; cause < shown && !page->all_rows; cause++)
			said |= g_array_index(report->causes, ReportCause, cause).finding == i + 1;
		g_string_printf(text, "%s: %s", finding->request, finding->advice);
		append_sites(text, page, report, finding->sites);
		if (!said)
			table_row(table, "%s\t%s\t%s", TIME(finding->cost_s),
			          finding->waits ? COUNT(finding->waits) : "-", text->str);
	}
	if (!table_is_empty(table))
		page_heading(page, "Findings by request%s",
		             page->all_rows ? "" : ", other than those above");
	table_end(table);
}

static void
print_predictions(Page *page, const Report *report, const Output *output)
{
	page_heading(page, "Predictions");

	Table *table =
		table_new(page, "<LINK\tCONNECTED\tMAPPED\tPAINTED\tSETTLED\tDURATION", G_MAXUINT);

	for (unsigned i = 0; i < report->predictions->len; i++) {
		if (output->paper && i - output->paper_at < LINK_PAPER_GRID)
			continue;

		const ReportPrediction *prediction = prediction_at(report, i);
		const double *at_s = prediction->milestones_s;
		g_autofree char *link = link_to_string(&prediction->link);

		table_row(table, "%s\t%s\t%s\t%s\t%s\t%s", link, TIME(at_s[0]), TIME(at_s[1]),
		          TIME(at_s[2]), TIME(at_s[3]), measure_time(prediction->duration_s).text);
	}
	table_end(table);
}

static void
print_paper_grid(Page *page, const Report *report, unsigned first)
{
	g_autoptr(GString) row = g_string_new("ONE WAY\tRTT");

	for (unsigned rate = 0; rate < LINK_PAPER_RATES; rate++) {
		double rate_bps = link_paper(rate).rate_bps;

		g_string_append_printf(row, rate_bps < 1e6 ? "\t%gkbit" : "\t%gMbit",
		                       rate_bps / (rate_bps < 1e6 ? 1e3 : 1e6));
	}
	page_heading(page, "Predicted duration on the links of Packard and Gettys");

	Table *table = table_new(page, row->str, LINK_PAPER_DELAYS);

	for (unsigned cell = 0; cell < LINK_PAPER_GRID; cell++) {
		const ReportPrediction *prediction = prediction_at(report, first + cell);

		if (cell % LINK_PAPER_RATES == 0)
			g_string_printf(row, "%g ms\t%g ms", prediction->link.rtt_ns / 2e6,
			                prediction->link.rtt_ns / 1e6);
		g_string_append_printf(row, "\t%s", measure_time(prediction->duration_s).text);
		if ((cell + 1) % LINK_PAPER_RATES == 0)
			table_row(table, "%s", row->str);
	}
	table_end(table);
}

void
text_report(Page *page, const Report *report, const Output *output)
{
	unsigned shown = text_first_screen(page, report, FIRST_SCREEN), lines = page->lines;

	if (!report->connections->len)
		return;

	/* Predictions that were asked for come whole, and take no other part's room. */
	page_limit(page, G_MAXUINT);
	if (output->paper)
		print_paper_grid(page, report, output->paper_at);
	if (report->predictions->len > (output->paper ? LINK_PAPER_GRID : VERDICT_LINKS))
		print_predictions(page, report, output);

	unsigned last_line = WHOLE_REPORT + (page->lines - lines) - 1;

	g_autofree char *span = report_span(report);

	page_paragraph(page, INK_FAINT, "Recorded %s.", span);
	text_states(page, report);
	page_limit(page, page->lines + ROUND_TRIPS_LINES - 1);
	text_round_trips(page, report);
	page_limit(page, page->lines + ACTIONS_LINES);
	text_actions(page, report, G_MAXUINT);
	page_limit(page, last_line);
	text_remedies(page, report);
	if (page->all_rows || page->lines + FINDING_LINES <= last_line)
		text_findings(page, report, shown);
	if (page->all_rows)
		text_details(page, report, output);
	else if (!page->in_memory)
		page_paragraph(page, INK_FAINT,
		               "--all adds the functions, the stages of start-up and all traffic.");
}

Report *
format_text(Input *input, AnalysisOptions options, const Output *output, GError **error)
{
	Report *report = analysis_run(input, &options, error);
	Page page = page_new(output->out, output->all_rows);

	if (!report)
		return NULL;
	text_programs(&page, report);
	text_report(&page, report, output);
	return report;
}
