/* The file choosers. */
#include "common/cli.h"
#include "netplot/window/window.h"

static void
add_filter(GtkFileChooser *chooser, const char *name, const char *patterns)
{
	GtkFileFilter *filter = gtk_file_filter_new();
	g_auto(GStrv) each = g_strsplit(patterns, " ", -1);

	gtk_file_filter_set_name(filter, name);
	for (char **pattern = each; *pattern; pattern++)
		gtk_file_filter_add_pattern(filter, *pattern);
	gtk_file_chooser_add_filter(chooser, filter);
}

void
dialog_open(MainWindow *window, int unused)
{
	g_autoptr(GtkFileChooserNative) dialog = gtk_file_chooser_native_new(
		"Open", window->toplevel, GTK_FILE_CHOOSER_ACTION_OPEN, NULL, NULL);
	GtkFileChooser *chooser = GTK_FILE_CHOOSER(dialog);
	g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GSList) names = NULL;

	add_filter(chooser, "Traces, captures and plots",
	           "*.xcap *.xcap.* *.pcap* *.cap *.xpl *.xpl.gz");
	add_filter(chooser, "All files", "*");
	gtk_file_chooser_set_select_multiple(chooser, true);
	gtk_file_chooser_set_current_folder(chooser, window->folder);
	if (gtk_native_dialog_run(GTK_NATIVE_DIALOG(dialog)) != GTK_RESPONSE_ACCEPT)
		return;
	names = gtk_file_chooser_get_filenames(chooser);
	for (GSList *name = names; name; name = name->next)
		g_ptr_array_add(paths, name->data);
	g_ptr_array_add(paths, NULL);
	if (!names)
		return;
	follow_stop(window);
	window->options.follow = false;
	window_load(window, (const char *const *)paths->pdata);
}

static bool
save_as(MainWindow *window, const char *path, GError **error)
{
	Picture picture = window->area->picture;

	if (!format_from_name(path, &picture.format))
		return fail(
			error,
			"%s was not saved: its name must end in .html, .png, .svg, .pdf or .xpl",
			path);
	return document_export(window->document, &window->area->view, &picture, path, error);
}

void
dialog_save(MainWindow *window, int unused)
{
	g_autoptr(GtkFileChooserNative) dialog =
		gtk_file_chooser_native_new("Save as HTML, PNG, SVG, PDF or XPL", window->toplevel,
	                                    GTK_FILE_CHOOSER_ACTION_SAVE, NULL, NULL);
	GtkFileChooser *chooser = GTK_FILE_CHOOSER(dialog);
	g_autoptr(GError) error = NULL;
	g_autofree char *path = NULL;

	gtk_file_chooser_set_current_folder(chooser, window->folder);
	gtk_file_chooser_set_current_name(chooser, "plot.png");
	gtk_file_chooser_set_do_overwrite_confirmation(chooser, true);
	if (gtk_native_dialog_run(GTK_NATIVE_DIALOG(dialog)) != GTK_RESPONSE_ACCEPT)
		return;
	path = gtk_file_chooser_get_filename(chooser);
	area_layout(window->area);
	if (path && save_as(window, path, &error))
		g_debug("saved: %s", path);
	else if (error)
		window_tell(window, GTK_MESSAGE_ERROR, error->message);
}
