/* The report's table of actions: the slowest first, with those that are alike together. */
#include "analyse/drawing/describe.h"
#include "analyse/output/formats.h"

void
text_actions(Page *page, const Report *report, unsigned most_rows)
{
	g_autoptr(GArray) groups = action_groups(report);
	g_autofree char *link = link_to_string(&report->cost_link);
	bool predicted = report_costed(report);

	if (!groups->len)
		return;
	page_heading(page, "Clicks and keys, with the time that each %s%s",
	             predicted ? "would take at " : "took", predicted ? link : "");

	Table *table = table_new(page, "NO.\tAT\t<ACTION\tTIME\tWAITS\t<MAIN CAUSE", most_rows);

	for (unsigned i = 0; i < groups->len; i++) {
		const ActionGroup *group = &g_array_index(groups, ActionGroup, i);
		const ReportAction *action = group->typical;
		const ReportActionTimes *times = action_costed(report, action);
		double frames_per_s = action_frame_rate(action, times);
		g_autofree char *cause = action_brief_cause(report, action);
		g_autofree char *drag =
			isnan(frames_per_s)
				? NULL
				: g_strdup_printf("lag, at %.2g frames a second: ", frames_per_s);

		table_row(table, "%s\t%s\t%s\t%s\t%s\t%s%s",
		          group->number ? COUNT(group->number) : "-", TIME(group->begin_s),
		          group->title, TIME(action_wait_s(action, times)),
		          report->waits ? COUNT(action->round_trips) : "n/a", drag ?: "",
		          cause ?: "n/a");
	}
	table_end(table);
}
