/* The part of the report for someone who only runs the program. */
#include <math.h>

#include "analyse/output/formats.h"

enum {
	REMEDIES_SHOWN = 3,
};

void
text_remedies(Page *page, const Report *report)
{
	Link link = report->cost_link;

	if (!report->remedies->len)
		return;
	link.via = LINK_VIA_RAW;

	g_autofree char *link_text = link_to_string(&link);

	page_heading(page, "Without changing the program (%s)",
	             report->bottleneck == PART_LATENCY ? "the trouble is delay, not bandwidth"
	                                                : "the trouble is bandwidth");
	for (unsigned i = 0; i < report->remedies->len && (page->all_rows || i < REMEDIES_SHOWN);
	     i++) {
		const ReportRemedy *remedy = &g_array_index(report->remedies, ReportRemedy, i);
		bool predicted = !isnan(remedy->predicted_s);

		page_command(page, remedy->command);
		page_paragraph(page, INK_FAINT, "    %s %s%s%s.", predicted ? "Saves" : "Avoids",
		               predicted ? TIME(remedy->cost_s) : remedy->cause,
		               remedy->loses ? "; you lose " : "", remedy->loses ?: "");
	}
	page_paragraph(page, INK_PLAIN, "To try and rank them: xcaplab advise -l %s -- COMMAND",
	               link_text);
}
