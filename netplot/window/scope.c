/* The totals, findings, callers and report of the range that is measured, or else in view. They
 * come from analysing the trace again between two bounds, as xcapanalyse --from --to does. */
#include "analyse/output/formats.h"
#include "netplot/model/describe.h"
#include "netplot/window/window.h"

enum {
	SETTLE_MS = 120, /* for a view that is being moved */
};

static void
reports_free(void *reports)
{
	range_reports_clear(reports);
	g_free(reports);
}

const Report *
scope_report(const MainWindow *window)
{
	return window->report ?: window->document->timeline->report;
}

static void
add_row(GtkGrid *grid, int row, const char *line)
{
	g_auto(GStrv) cells = g_strsplit(line, "\t", -1);
	unsigned n_cells = g_strv_length(cells);
	GtkWidget *name = window_label(cells[0], n_cells == 1 ? "section" : "cell", 0);

	gtk_label_set_ellipsize(GTK_LABEL(name), PANGO_ELLIPSIZE_END);
	gtk_widget_set_hexpand(name, true);
	gtk_grid_attach(grid, name, 0, row, n_cells == 1 ? 3 : 1, 1);
	if (n_cells == 2)
		gtk_grid_attach(grid, window_label(cells[1], "cell", 1), 1, row, 2, 1);
	for (unsigned i = 1; n_cells == 3 && i < n_cells; i++)
		gtk_grid_attach(grid, window_label(cells[i], i == 1 ? "count" : "cell", 1), (int)i,
		                row, 1, 1);
}

static void
show_lines(MainWindow *window, const char *text)
{
	g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
	GtkGrid *grid = window_part(window, "statistics");

	window_empty(GTK_CONTAINER(grid));
	for (int row = 0; lines[row]; row++)
		add_row(grid, row, lines[row]);
}

static void
show_totals(MainWindow *window, ViewScope scope)
{
	Timeline *timeline = window->document->timeline;
	const Report *report = scope_report(window);
	g_autoptr(GString) text =
		g_string_new(range_is_set(scope.range) ? "In view: " : "In all: ");

	g_string_append(text,
	                quantity_time(range_span(range_is_set(scope.range) ? scope.range
	                                                                   : timeline->extent))
	                        .text);
	describe_count(g_string_append(text, " · "), report->round_trips, "round trip");
	g_string_append_printf(text, " · %s",
	                       quantity_bytes(report->all.directions[TRACE_TO_SERVER].bytes +
	                                      report->all.directions[TRACE_TO_CLIENT].bytes)
	                               .text);
	gtk_label_set_text(window_part(window, "totals"), text->str);
	gtk_widget_set_visible(window_part(window, "totals"), !scope.measured);
	g_debug("totals: %s", text->str);

	g_clear_pointer(&window->statistics, g_free);
	if (scope.measured) {
		window->statistics = describe_range(timeline, (PlotConnection *)scope.connection,
		                                    report, scope.range);
		g_debug("statistics: %s", window->statistics);
		gtk_widget_show(window_part(window, "sidebar"));
		gtk_adjustment_set_value(
			gtk_scrolled_window_get_vadjustment(window_part(window, "insights")), 0);
	}
	show_lines(window, window->statistics ?: "");
}

/* Takes `report`, which is NULL for the document's own. */
static void
show_report(MainWindow *window, ViewScope scope, Report *report, const Report *before)
{
	g_autoptr(Report) old = window->report;
	g_autoptr(GString) text = g_string_new(NULL);
	Page page = page_in_memory(text, false);

	window->report = report;
	show_totals(window, scope);
	sidebar_fill_findings(window);
	callers_fill(window);
	text_report(&page, scope_report(window), &(Output){ 0 });
	window_set_text(window, "report", text->str);
	page = page_in_memory(g_string_truncate(text, 0), false);
	if (before) {
		compare_page(&page, before, scope_report(window));
		g_debug("changes: %s", text->str);
	}
	window_set_text(window, "changes", text->str);
}

static void *
run_analysis(WindowJob *job, GError **error)
{
	RangeReports *reports = g_new0(RangeReports, 1);

	if (!document_analyse(job->document, job->scope.range, job->scope.connection,
	                      window_job_progress, job, reports, error))
		g_clear_pointer(&reports, reports_free);
	return reports;
}

static void
on_analysed(MainWindow *window, WindowJob *job, void *result, const GError *error)
{
	RangeReports *reports = result;

	if (!reports) {
		window_tell(window, GTK_MESSAGE_ERROR, error->message);
		return;
	}
	show_report(window, job->scope, g_steal_pointer(&reports->report), reports->before);
	reports_free(reports);
}

static void
show_whole(MainWindow *window)
{
	const Document *before = window->document->before;

	show_report(window, (ViewScope){ 0 }, NULL, before ? before->timeline->report : NULL);
}

static ViewScope
wanted_scope(const Area *area)
{
	ViewScope scope = { area->selection, range_is_set(area->selection), area->view.connection };

	if (!scope.measured)
		scope.range = area->view.zoom.x;
	return scope;
}

static bool
is_whole(ViewScope scope)
{
	return !range_is_set(scope.range) && !scope.connection;
}

static void
analyse(MainWindow *window)
{
	g_cancellable_cancel(window->jobs[JOB_SCOPE]);
	window->scope = wanted_scope(window->area);
	if (is_whole(window->scope))
		show_whole(window);
	else
		window_start(window, JOB_SCOPE,
		             (WindowJob){ run_analysis, on_analysed, reports_free,
		                          .scope = window->scope });
}

static gboolean
on_settled(void *data)
{
	MainWindow *window = data;
	ViewScope wanted = wanted_scope(window->area), *shown = &window->scope;

	window->timers[TIMER_SCOPE] = 0;
	if (!window->document->timeline || window->area->drag.kind == DRAG_SELECT ||
	    (wanted.range.low == shown->range.low && wanted.range.high == shown->range.high &&
	     wanted.measured == shown->measured && wanted.connection == shown->connection))
		return G_SOURCE_REMOVE;
	if (!is_whole(wanted))
		gtk_label_set_text(window_part(window, "totals"), "Analysing…");
	analyse(window);
	messages_follow_view(window);
	return G_SOURCE_REMOVE;
}

void
scope_changed(void *window)
{
	window_after(window, TIMER_SCOPE, SETTLE_MS, on_settled);
}

void
scope_reset(MainWindow *window)
{
	g_cancellable_cancel(window->jobs[JOB_SCOPE]);
	if (!window->document->timeline)
		return;
	/* Nothing of the old document may stay while the range is analysed. */
	if (!is_whole(wanted_scope(window->area)))
		show_whole(window);
	analyse(window);
}
