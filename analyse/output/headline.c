/* The report's first screen: the verdict, whether it can be trusted, and the main causes. */
#include "analyse/drawing/describe.h"
#include "analyse/output/formats.h"

enum {
	CAVEATS_SHOWN = 3,
	/* For what the findings leave out. */
	CLOSING_LINES = 1,
};

void
text_caveats(Page *page, const Report *report, const char *prefix)
{
	unsigned count = report->caveats->len;
	unsigned shown = page->all_rows ? count : MIN(count, CAVEATS_SHOWN);
	g_autoptr(GString) text = g_string_new(NULL);

	g_string_printf(text, "! %s%s", prefix, report->trust);
	for (unsigned i = 0; i < shown; i++)
		g_string_append_printf(text, "%c%s", i ? ' ' : '\n',
		                       (char *)report->caveats->pdata[i]);
	if (shown < count)
		g_string_append_printf(text, " (%u more with --all)", count - shown);
	if (count)
		page_paragraph(page, INK_WARNING, "%s", text->str);
}

static void
print_no_causes(Page *page, const Report *report)
{
	page_heading(page, "Main causes");
	if (!report->waits)
		page_paragraph(
			page, INK_PLAIN,
			"Not known without the round trips: capture the program from its start.");
	else if (report->hang.length_s > 0)
		page_paragraph(page, INK_PLAIN, "Nothing but the hang.");
	else
		page_paragraph(page, INK_GOOD, "Nothing found.");
}

static unsigned
print_causes(Page *page, const Report *report)
{
	g_autofree char *link = report_link_words(&report->cost_link);

	if (report->cost_link_is_own)
		page_heading(page, "Main causes, and what each cost as recorded");
	else
		page_heading(page, "Main causes, and what each would cost with %s", link);

	Table *table = table_new(page, "\t<", G_MAXUINT);

	for (unsigned i = 0; i < report->causes->len; i++) {
		const ReportCause *cause = &g_array_index(report->causes, ReportCause, i);

		if (cause->finding)
			table_row(table, "%s\t%s %s%s%s", TIME(cause->cost_s), cause->name,
			          cause->advice, cause->detail ? "\n-> " : "", cause->detail ?: "");
		else if (!cause->round_trips)
			table_row(table, "%s\t%s\n%s %s", TIME(cause->cost_s), cause->name,
			          cause->detail, cause->advice);
		else
			table_row(table, "%s\t%s: %s round trip%s\n%s %s", TIME(cause->cost_s),
			          cause->name, COUNT(cause->round_trips),
			          cause->round_trips == 1 ? "" : "s", cause->detail, cause->advice);
	}
	return table_end(table);
}

unsigned
text_first_screen(Page *page, const Report *report, unsigned last_line)
{
	g_autofree char *actions = actions_verdict(report);
	unsigned shown = 0;

	page_paragraph(page, INK_STRONG, "%s", (char *)report->verdict->pdata[0]);
	text_caveats(page, report, "");
	if (!report->connections->len)
		return 0;
	for (unsigned i = 1; i < report->verdict->len; i++)
		page_paragraph(page, INK_PLAIN, "%s", (char *)report->verdict->pdata[i]);
	if (actions)
		page_paragraph(page, INK_PLAIN, "%s", actions);
	if (!report->caveats->len)
		page_paragraph(page, INK_FAINT, "%s", report->trust);
	page_limit(page, last_line - CLOSING_LINES);
	if (report->causes->len)
		shown = print_causes(page, report);
	else
		print_no_causes(page, report);
	if (report->added_s > 0)
		page_paragraph(page, INK_FAINT,
		               "The network adds %s in all, of which %s has no cause named.",
		               TIME(report->added_s), TIME(report->unexplained_s));
	return shown;
}
