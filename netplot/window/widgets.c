/* What the window's parts share: jobs, timers, labels and lists. */
#include "netplot/window/window.h"

enum {
	PROGRESS_STEPS = 1000,
	MAX_LIST_COLUMNS = 8,
};

static int load_progress; /* atomic */

bool
window_job_progress(void *data, double progress)
{
	WindowJob *job = data;

	if (g_cancellable_is_cancelled(job->cancellable))
		return false;
	if (job->kind == JOB_LOAD)
		g_atomic_int_set(&load_progress, (int)(progress * PROGRESS_STEPS));
	return true;
}

double
window_load_progress(void)
{
	return g_atomic_int_get(&load_progress) / (double)PROGRESS_STEPS;
}

static void
job_free(void *data)
{
	WindowJob *job = data;

	g_clear_pointer(&job->document, document_unref);
	g_free(job->query);
	g_strfreev(job->paths);
	g_free(job);
}

static void
run_job(GTask *task, void *source, void *data, GCancellable *cancellable)
{
	WindowJob *job = data;
	GError *error = NULL;
	void *result = job->run(job, &error);

	if (result)
		g_task_return_pointer(task, result, job->free_result);
	else
		g_task_return_error(task, error);
}

static void
on_job_done(GObject *source, GAsyncResult *task, void *data)
{
	MainWindow *window = data;
	WindowJob *job = g_task_get_task_data(G_TASK(task));
	g_autoptr(GError) error = NULL;
	void *result = g_task_propagate_pointer(G_TASK(task), &error);

	if (g_cancellable_is_cancelled(job->cancellable))
		return;
	g_clear_object(&window->jobs[job->kind]);
	job->done(window, job, result, error);
}

void
window_start(MainWindow *window, JobKind kind, WindowJob job)
{
	WindowJob *started = g_new(WindowJob, 1);
	g_autoptr(GTask) task = NULL;

	g_cancellable_cancel(window->jobs[kind]);
	g_clear_object(&window->jobs[kind]);
	job.cancellable = window->jobs[kind] = g_cancellable_new();
	job.document = window->document ? document_ref(window->document) : NULL;
	job.connection = window->area->view.connection;
	job.kind = kind;
	job.started_us = g_get_monotonic_time();
	*started = job;
	window_job_progress(started, 0);
	task = g_task_new(NULL, job.cancellable, on_job_done, window);
	g_task_set_task_data(task, started, job_free);
	g_task_run_in_thread(task, run_job);
}

void
window_after(MainWindow *window, TimerKind kind, unsigned delay_ms, GSourceFunc function)
{
	g_clear_handle_id(&window->timers[kind], g_source_remove);
	window->timers[kind] = g_timeout_add(delay_ms, function, window);
}

GtkWidget *
window_label(const char *text, const char *style, float align)
{
	GtkWidget *label =
		g_object_new(GTK_TYPE_LABEL, "label", text, "xalign", align, "visible", true, NULL);

	gtk_style_context_add_class(gtk_widget_get_style_context(label), style);
	return label;
}

static void
destroy_child(GtkWidget *child, void *unused)
{
	gtk_widget_destroy(child);
}

void
window_empty(GtkContainer *container)
{
	gtk_container_foreach(container, destroy_child, NULL);
}

void
window_set_text(MainWindow *window, const char *text_view, const char *text)
{
	gtk_text_buffer_set_text(gtk_text_view_get_buffer(window_part(window, text_view)), text,
	                         -1);
}

const char *
window_query(const MainWindow *window)
{
	return gtk_entry_get_text(window_part(window, "search"));
}

void
window_search(MainWindow *window, const char *query)
{
	gtk_entry_set_text(window_part(window, "search"), query);
}

void
window_make_list(GtkTreeView *view, const ListColumn *columns)
{
	GType types[MAX_LIST_COLUMNS + 1] = { G_TYPE_STRING };
	int count = 0;

	for (; columns[count].title; types[++count] = G_TYPE_STRING) {
		GtkCellRenderer *cell =
			g_object_new(GTK_TYPE_CELL_RENDERER_TEXT, "xalign", columns[count].align,
		                     "xpad", 5, "ypad", 0, "height", LIST_ROW_HEIGHT, "ellipsize",
		                     PANGO_ELLIPSIZE_END, NULL);
		GtkTreeViewColumn *column = gtk_tree_view_column_new_with_attributes(
			columns[count].title, cell, "text", count, NULL);

		g_object_set(column, "sizing", GTK_TREE_VIEW_COLUMN_FIXED, "fixed-width",
		             columns[count].width ?: 80, "expand", !columns[count].width,
		             "resizable", columns[count].width > 0, "alignment",
		             columns[count].align, NULL);
		gtk_tree_view_append_column(view, column);
	}

	g_autoptr(GtkListStore) store = gtk_list_store_newv(count + 1, types);

	g_object_set(view, "model", store, "enable-search", false, "fixed-height-mode", true, NULL);
}

GtkListStore *
window_clear_list(MainWindow *window, const char *id)
{
	GtkTreeView *view = window_part(window, id);
	g_autoptr(GtkListStore) store = GTK_LIST_STORE(g_object_ref(gtk_tree_view_get_model(view)));

	gtk_tree_view_set_model(view, NULL);
	gtk_list_store_clear(store);
	gtk_tree_view_set_model(view, GTK_TREE_MODEL(store));
	return store;
}

int
window_list_cursor(GtkTreeView *view)
{
	g_autoptr(GtkTreePath) path = NULL;

	gtk_tree_view_get_cursor(view, &path, NULL);
	return path ? *gtk_tree_path_get_indices(path) : -1;
}
