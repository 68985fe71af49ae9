/* Builds the window, and loads documents into it off the main thread. */
#include "netplot/window/window.h"

#include <stdlib.h>
#include <unistd.h>

#include "common/cli.h"
#include "common/text.h"
#include "netplot/model/describe.h"

enum {
	PROGRESS_INTERVAL_MS = 80,
	POINTER_REST_MS = 350,
	DOCK_PERCENT = 32,  /* of the height, at first */
	ROOMY_HEIGHT = 780, /* from which every panel shows at first */
};

void
window_tell(MainWindow *window, GtkMessageType type, const char *message)
{
	g_autofree char *valid = g_utf8_make_valid(message, -1);

	g_debug("notice: %s", valid);
	gtk_label_set_text(window_part(window, "notice_text"), valid);
	gtk_info_bar_set_message_type(window_part(window, "notice"), type);
	gtk_widget_show(window_part(window, "notice"));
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
	/* A recording that is still being made lacks its end, which is no fault. */
	if (caveats->len && !window->follower)
		window_tell(window, GTK_MESSAGE_WARNING, text->str);
}

/* Fills all but the plot, for a document that is new or has been read again. */
static void
adopt(MainWindow *window, Document *document)
{
	const Timeline *timeline = document->timeline;
	g_autofree char *totals = timeline ? describe_timeline(timeline) : NULL;
	g_autofree char *title = g_strconcat(document->before ? document->before->title : "",
	                                     document->before ? " → " : "", document->title,
	                                     timeline && timeline->predicted ? ", predicted" : "",
	                                     window->follower ? ", recording" : "", NULL);
	g_autoptr(Document) old = window->document;

	window->document = document_ref(document);
	window->pointed = (MessageRef){ 0 };
	gtk_window_set_title(window->toplevel, title);
	gtk_header_bar_set_subtitle(window_part(window, "header"), totals);
	gtk_widget_set_sensitive(window_part(window, "search_box"), timeline != NULL);
	gtk_widget_set_visible(window_part(window, "dock"),
	                       timeline && (!old || !old->timeline ||
	                                    gtk_widget_get_visible(window_part(window, "dock"))));
	gtk_widget_set_visible(window_part(window, "changes_page"), document->before != NULL);
	messages_search(window);
	sidebar_fill(window);
	scope_reset(window);
	commands_update(window);
	if (timeline) {
		links_show(window);
		messages_choose(window, window->chosen);
	}
}

/* In a low window, the bytes give way to the round trips if those are what costs, and so do the
 * states if there are two runs. */
static unsigned
panels_that_give_way(const Document *document)
{
	const Report *report = document->timeline->report;
	const ReportPrediction *there = report_costed(report);
	double latency_s = there ? there->latency_s : report->time_s[PART_LATENCY];
	double transfer_s = there ? there->transfer_s : report->time_s[PART_TRANSFER];

	return (document->before ? 1U << PANEL_STATES : 0) |
	       (latency_s > 2 * transfer_s ? 1U << PANEL_REQUESTS | 1U << PANEL_REPLIES : 0);
}

static void
show_document(MainWindow *window, Document *document, View view)
{
	const Timeline *timeline = document->timeline;
	int height = gtk_widget_get_allocated_height(window_part(window, "stack"));
	bool low = timeline &&
	           gtk_widget_get_allocated_height(GTK_WIDGET(window->toplevel)) < ROOMY_HEIGHT;

	if (low && !window->options.panels)
		view.panels &= ~panels_that_give_way(document);
	gtk_widget_set_visible(window_part(window, "hint"), !low);
	gtk_label_set_text(
		window_part(window, "hint"),
		timeline ? "Drag or scroll to zoom · click to go back · middle-drag to pan · "
			   "right-drag to measure · ? for more"
			 : "Drag or scroll to zoom · click to go back · middle-drag to pan · "
			   "? for more");
	view.latest_s = follow_shown_s(window);
	window->chosen = (MessageRef){ 0 };
	area_show(window->area, document, view);
	adopt(window, document);
	gtk_label_set_text(window_part(window, "matches"), "");
	gtk_widget_hide(window_part(window, "notice"));
	if (timeline) {
		tell_caveats(window, timeline->report->caveats);
		gtk_paned_set_position(window_part(window, "plot_and_dock"),
		                       height * (100 - DOCK_PERCENT) / 100);
		gtk_notebook_set_current_page(window_part(window, "dock"),
		                              document->before                    ? DOCK_CHANGES
		                              : timeline->report->call_sites->len ? DOCK_CALLERS
		                                                                  : DOCK_MESSAGES);
	}
	show_page(window, "document");
	gtk_widget_grab_focus(window->area->widget);
}

/* Files that were named in a terminal fail there, like those of any command. A desktop has no
 * terminal, so the window stays. */
void
window_fail(MainWindow *window, const GError *error)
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

static void *
run_load(WindowJob *job, GError **error)
{
	DocumentReading reading = { true,
		                    job->compare,
		                    job->name,
		                    job->predict ? &job->link : NULL,
		                    window_job_progress,
		                    job };

	return job->paths ? document_open((const char *const *)job->paths, reading, error)
	                  : document_reread(job->document, reading, error);
}

static void
on_loaded(MainWindow *window, WindowJob *job, void *result, const GError *failure)
{
	static const char *const no_paths[] = { NULL };
	g_autoptr(Document) document = result;
	g_autoptr(GError) error = NULL;
	View view;

	if (document && options_view(&window->options, document, &view, &error))
		show_document(window, document, view);
	else if (window->follower)
		return; /* the recording has not got that far */
	else if (failure || error)
		window_fail(window, failure ?: error);
	window->options = (PlotOptions){ .paths = no_paths };
}

static void
on_reread(MainWindow *window, WindowJob *job, void *result, const GError *error)
{
	g_autoptr(Document) document = result;

	gtk_widget_hide(window_part(window, "rereading"));
	show_page(window, "document");
	if (!document) {
		window_tell(window, GTK_MESSAGE_ERROR, error->message);
		links_show(window);
		return;
	}
	window->chosen = timeline_same_message(document->timeline, window->chosen);
	area_replace(window->area, document);
	adopt(window, document);
	gtk_widget_hide(window_part(window, "notice"));
	tell_caveats(window, document->timeline->report->caveats);
	g_debug("read again: %" G_GINT64_FORMAT " us", g_get_monotonic_time() - job->started_us);
}

static gboolean
show_progress(void *data)
{
	MainWindow *window = data;
	bool loading = window->jobs[JOB_LOAD];

	gtk_progress_bar_set_fraction(window_part(window, "progress"), window_load_progress());
	gtk_progress_bar_set_fraction(window_part(window, "rereading"), window_load_progress());
	gtk_widget_set_visible(window_part(window, "rereading"), loading);
	if (!loading)
		window->timers[TIMER_PROGRESS] = 0;
	return loading;
}

void
window_load(MainWindow *window, const char *const *paths)
{
	g_autoptr(GFile) file =
		g_file_new_for_path(window->options.follow ? window->options.paths[0] : paths[0]);
	g_autofree char *path = g_file_get_path(file);
	const PlotOptions *options = &window->options;

	show_page(window, "loading");
	g_free(window->folder);
	window->folder = g_path_get_dirname(path ?: ".");
	window_start(window, JOB_LOAD,
	             (WindowJob){ run_load, on_loaded, (GDestroyNotify)document_unref,
	                          .paths = g_strdupv((char **)paths),
	                          .name = options->follow ? options->paths[0] : NULL,
	                          .compare = options->compare, .predict = options->predict,
	                          .link = options->link });
	window_after(window, TIMER_PROGRESS, PROGRESS_INTERVAL_MS, show_progress);
}

void
window_reread(MainWindow *window, const Link *link)
{
	window_start(window, JOB_LOAD,
	             (WindowJob){ run_load, on_reread, (GDestroyNotify)document_unref,
	                          .predict = link, .link = link ? *link : (Link){ 0 } });
	window_after(window, TIMER_PROGRESS, PROGRESS_INTERVAL_MS, show_progress);
}

static gboolean
on_pointer_rest(void *data)
{
	MainWindow *window = data;

	window->timers[TIMER_POINTER] = 0;
	if (window->pointed.connection && !message_ref_equal(window->pointed, window->chosen))
		messages_choose(window, window->pointed);
	return G_SOURCE_REMOVE;
}

/* The list follows only a pointer that rests, so that it can be moved to the list. */
static void
on_pointed(void *data, MessageRef ref)
{
	MainWindow *window = data;

	window->pointed = window->area->has_pointer ? ref : (MessageRef){ 0 };
	window_after(window, TIMER_POINTER, POINTER_REST_MS, on_pointer_rest);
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
	window->area = area_new(
		(AreaListener){ scope_changed, sidebar_choose_connection, on_pointed, window });
	window->area->theme = theme;
	gtk_box_pack_start(window_part(window, "plot"), window->area->widget, true, true, 0);
	gtk_window_set_default_size(window->toplevel, options->picture.width,
	                            options->picture.height);

	g_signal_connect(window->toplevel, "delete-event", G_CALLBACK(on_close), NULL);
	g_signal_connect(window_part(window, "notice"), "response", G_CALLBACK(gtk_widget_hide),
	                 NULL);
	commands_connect(window);
	sidebar_connect(window);
	links_connect(window);
	callers_connect(window);
	messages_connect(window);
	places_connect(window);
	if (options->follow)
		follow_start(window, options->paths);
	else if (options->paths[0])
		window_load(window, options->paths);
	gtk_widget_show_all(GTK_WIDGET(window->toplevel));
	if (options->follow)
		gtk_progress_bar_set_text(window_part(window, "progress"),
		                          "Waiting for X traffic…");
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
	for (JobKind kind = 0; kind < JOBS; kind++) {
		g_cancellable_cancel(window->jobs[kind]);
		g_clear_object(&window->jobs[kind]);
	}
	g_clear_pointer(&window->messages, message_list_free);
	g_clear_pointer(&window->flame, g_array_unref);
	g_clear_pointer(&window->action_groups, g_array_unref);
	g_clear_pointer(&window->report, report_free);
	window->area->document = NULL;
	g_clear_pointer(&window->document, document_unref);
	gtk_widget_destroy(GTK_WIDGET(window->toplevel));
	g_object_unref(window->builder);
	area_free(window->area);
	g_free(window->statistics);
	g_free(window->folder);
	g_free(window);
}
