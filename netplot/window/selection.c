/* The statistics of a selected range. They come from analysing the trace again between two bounds,
 * exactly as xcapanalyse --from --to does, off the main thread. */
#include <math.h>

#include "netplot/model/describe.h"
#include "netplot/window/window.h"

typedef struct {
	Document *document;
	Range range;
	char *connection; /* an id, or NULL for all */
} MeasureJob;

static void
job_free(void *data)
{
	MeasureJob *job = data;

	document_unref(job->document);
	g_free(job->connection);
	g_free(job);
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
	gtk_adjustment_set_value(
		gtk_scrolled_window_get_vadjustment(window_part(window, "insights")), 0);
}

static void
on_measured(GObject *source, GAsyncResult *result, void *data)
{
	g_autoptr(GError) error = NULL;
	char *text = g_task_propagate_pointer(G_TASK(result), &error);
	MainWindow *window = data;

	if (g_error_matches(error, G_IO_ERROR, G_IO_ERROR_CANCELLED))
		return;
	show_lines(window, text ?: "");
	window->statistics = text;
	if (text)
		g_debug("statistics: %s", text);
	else
		window_tell(window, GTK_MESSAGE_ERROR, error->message);
}

static bool
is_wanted(void *cancellable, double progress)
{
	return !g_cancellable_is_cancelled(cancellable);
}

static void
measure_in_thread(GTask *task, void *source, void *data, GCancellable *cancellable)
{
	const MeasureJob *job = data;
	const char *connections[] = { job->connection, NULL };
	AnalysisOptions options = {
		.from = { .kind = BOUND_TIME, .time_ns = llround(job->range.low * 1e9) },
		.to = { .kind = BOUND_TIME, .time_ns = llround(job->range.high * 1e9) },
		.connections = job->connection ? connections : NULL,
		.observer = { .progress = is_wanted, .data = cancellable },
	};
	GError *error = NULL;
	g_autoptr(Report) report = analysis_run(job->document->input, &options, &error);

	if (report)
		g_task_return_pointer(task, describe_range(report, job->range), g_free);
	else
		g_task_return_error(task, error);
}

void
selection_measure(void *data, Range range)
{
	MainWindow *window = data;
	const PlotConnection *connection = window->area->view.connection;
	GCancellable *cancellable = window_restart(&window->measuring);
	g_autoptr(GTask) task = NULL;
	MeasureJob *job;

	g_clear_pointer(&window->statistics, g_free);
	show_lines(window, range_is_set(range) ? "Measuring…" : "");
	if (!range_is_set(range))
		return;
	gtk_widget_show(window_part(window, "sidebar"));
	job = g_new(MeasureJob, 1);
	*job = (MeasureJob){ document_ref(window->document), range,
		             connection ? g_strdup_printf("%u", connection->id) : NULL };
	task = g_task_new(NULL, cancellable, on_measured, window);
	g_task_set_task_data(task, job, job_free);
	g_task_run_in_thread(task, measure_in_thread);
}
