/* Builds the window, and loads documents into it off the main thread. */
#include "netplot/window/window.h"

#include <stdlib.h>
#include <unistd.h>

#include "common/cli.h"
#include "common/text.h"
#include "netplot/model/describe.h"

enum {
	PROGRESS_STEPS = 1000,
	PROGRESS_INTERVAL_MS = 80,
};

typedef struct {
	MainWindow *window;
	char **paths;
	GCancellable *cancellable;
	int progress; /* atomic */
	unsigned timer;
} LoadJob;

GCancellable *
window_restart(GCancellable **job)
{
	g_cancellable_cancel(*job);
	g_clear_object(job);
	return *job = g_cancellable_new();
}

void
window_tell(MainWindow *window, GtkMessageType type, const char *message)
{
	g_autofree char *valid = g_utf8_make_valid(message, -1);

	g_debug("notice: %s", valid);
	gtk_label_set_text(window_part(window, "notice_text"), valid);
	gtk_info_bar_set_message_type(window_part(window, "notice"), type);
	gtk_widget_show(window_part(window, "notice"));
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

static void
show_page(MainWindow *window, const char *name)
{
	gtk_stack_set_visible_child_name(window_part(window, "stack"), name);
}

static void
tell_caveats(MainWindow *window, const GPtrArray *caveats)
{
	g_autoptr(GString) text = g_string_new(NULL);

	for (unsigned i = 0; i < caveats->len; i++)
		g_string_append_printf(text, "%s%s", i ? " " : "", (char *)caveats->pdata[i]);
	if (caveats->len)
		window_tell(window, GTK_MESSAGE_WARNING, text->str);
}

static void
show_document(MainWindow *window, Document *document, View view)
{
	const Timeline *timeline = document->timeline;
	g_autofree char *totals = timeline ? describe_totals(timeline->report) : NULL;
	g_autoptr(Document) old = window->document;

	window->document = document_ref(document);
	area_show(window->area, document, view);
	gtk_window_set_title(window->toplevel, document->title);
	gtk_header_bar_set_subtitle(window_part(window, "header"), totals);
	gtk_widget_set_sensitive(window_part(window, "search_box"), timeline != NULL);
	gtk_label_set_text(window_part(window, "matches"), "");
	gtk_label_set_text(
		window_part(window, "hint"),
		timeline ? "Drag or scroll to zoom · click to go back · middle-drag to pan · "
			   "right-drag to measure · ? for more"
			 : "Drag or scroll to zoom · click to go back · middle-drag to pan · "
			   "? for more");
	sidebar_fill(window);
	commands_update(window);
	gtk_widget_hide(window_part(window, "notice"));
	if (timeline)
		tell_caveats(window, timeline->report->caveats);
	show_page(window, "document");
	gtk_widget_grab_focus(window->area->widget);
}

/* Files that were named in a terminal fail there, like those of any command. A desktop has no
 * terminal, so the window stays. */
static void
show_failure(MainWindow *window, const GError *error)
{
	g_autofree char *message = text_printable(error->message, -1);
	const char *launcher = g_getenv("GIO_LAUNCHED_DESKTOP_FILE_PID");

	if (window->options.paths[0]) {
		window->status = cli_failure(error);
		if (!launcher || strtol(launcher, NULL, 10) != getpid())
			gtk_main_quit();
	}
	window_tell(window, GTK_MESSAGE_ERROR, message);
	show_page(window, window->document ? "document" : "empty");
}

static void
on_loaded(GObject *source, GAsyncResult *result, void *data)
{
	static const char *const no_paths[] = { NULL };
	LoadJob *load = data;
	MainWindow *window = load->window;
	g_autoptr(GError) error = NULL;
	g_autoptr(Document) document = g_task_propagate_pointer(G_TASK(result), &error);
	View view;

	g_source_remove(load->timer);
	if (!g_cancellable_is_cancelled(load->cancellable)) {
		if (document && options_view(&window->options, document, &view, &error))
			show_document(window, document, view);
		else
			show_failure(window, error);
		window->options = (PlotOptions){ .paths = no_paths, .panels = ALL_PANELS };
	}
	g_strfreev(load->paths);
	g_object_unref(load->cancellable);
	g_free(load);
}

static bool
on_progress(void *data, double progress)
{
	LoadJob *load = data;

	g_atomic_int_set(&load->progress, (int)(progress * PROGRESS_STEPS));
	return !g_cancellable_is_cancelled(load->cancellable);
}

static gboolean
show_progress(void *data)
{
	LoadJob *load = data;

	if (!g_cancellable_is_cancelled(load->cancellable))
		gtk_progress_bar_set_fraction(window_part(load->window, "progress"),
		                              g_atomic_int_get(&load->progress) /
		                                      (double)PROGRESS_STEPS);
	return G_SOURCE_CONTINUE;
}

static void
load_in_thread(GTask *task, void *source, void *data, GCancellable *cancellable)
{
	LoadJob *load = data;
	GError *error = NULL;
	Document *document =
		document_open((const char *const *)load->paths, true, on_progress, load, &error);

	if (document)
		g_task_return_pointer(task, document, (GDestroyNotify)document_unref);
	else
		g_task_return_error(task, error);
}

void
window_load(MainWindow *window, const char *const *paths)
{
	LoadJob *load = g_new0(LoadJob, 1);
	g_autofree char *path = g_canonicalize_filename(paths[0], NULL);
	g_autoptr(GTask) task = NULL;

	gtk_progress_bar_set_fraction(window_part(window, "progress"), 0);
	show_page(window, "loading");
	g_free(window->folder);
	window->folder = g_path_get_dirname(path);
	load->window = window;
	load->paths = g_strdupv((char **)paths);
	load->cancellable = g_object_ref(window_restart(&window->loading));
	load->timer = g_timeout_add(PROGRESS_INTERVAL_MS, show_progress, load);
	task = g_task_new(NULL, load->cancellable, on_loaded, load);
	g_task_set_task_data(task, load, NULL);
	g_task_run_in_thread(task, load_in_thread);
}

static void
add_style(void)
{
	g_autoptr(GtkCssProvider) style = gtk_css_provider_new();

	/* Fades are many frames each, and our users are often on a slow link themselves. */
	g_object_set(gtk_settings_get_default(), "gtk-enable-animations", false, NULL);
	gtk_css_provider_load_from_resource(style, "/netplot/window.css");
	gtk_style_context_add_provider_for_screen(gdk_screen_get_default(),
	                                          GTK_STYLE_PROVIDER(style),
	                                          GTK_STYLE_PROVIDER_PRIORITY_APPLICATION);
}

static gboolean
on_close(GtkWidget *widget, GdkEvent *event, void *data)
{
	gtk_main_quit();
	return true;
}

MainWindow *
window_new(const PlotOptions *options)
{
	MainWindow *window = g_new0(MainWindow, 1);
	const Theme *theme = options->picture.theme;

	window->options = *options;
	window->folder = g_get_current_dir();

	if (theme)
		window_prefer_theme(theme);
	add_style();
	window->builder = gtk_builder_new_from_resource("/netplot/window.ui");
	window->toplevel = window_part(window, "window");
	window->area =
		area_new((AreaListener){ selection_measure, sidebar_choose_connection, window });
	window->area->theme = theme;
	gtk_box_pack_start(window_part(window, "plot"), window->area->widget, true, true, 0);
	gtk_window_set_default_size(window->toplevel, options->picture.width,
	                            options->picture.height);

	g_signal_connect(window->toplevel, "delete-event", G_CALLBACK(on_close), NULL);
	g_signal_connect(window_part(window, "notice"), "response", G_CALLBACK(gtk_widget_hide),
	                 NULL);
	commands_connect(window);
	sidebar_connect(window);
	find_connect(window);
	if (options->paths[0])
		window_load(window, options->paths);
	gtk_widget_show_all(GTK_WIDGET(window->toplevel));
	show_page(window, options->paths[0] ? "loading" : "empty");
	return window;
}

void
window_prefer_theme(const Theme *theme)
{
	g_object_set(gtk_settings_get_default(), "gtk-application-prefer-dark-theme",
	             theme == &theme_dark, NULL);
}

void
window_free(MainWindow *window)
{
	g_cancellable_cancel(window->loading);
	g_cancellable_cancel(window->measuring);
	g_clear_object(&window->loading);
	g_clear_object(&window->measuring);
	window->area->document = NULL;
	g_clear_pointer(&window->document, document_unref);
	gtk_widget_destroy(GTK_WIDGET(window->toplevel));
	g_object_unref(window->builder);
	area_free(window->area);
	g_free(window->statistics);
	g_free(window->folder);
	g_free(window);
}
