/* netplot's window, as its parts see it. Their layout is in window.ui. */
#pragma once

#include "netplot/options.h"
#include "netplot/window/area.h"

typedef struct {
	GtkBuilder *builder;
	GtkWindow *toplevel;
	GtkWidget *shortcuts; /* NULL until first shown */
	Area *area;
	Document *document;  /* NULL until one is open */
	PlotOptions options; /* for the next document */
	GCancellable *loading, *measuring;
	char *statistics; /* of the selection, or NULL */
	char *folder;     /* of the file opened last, where the file choosers start */
	int status;       /* for the program to exit with */
} MainWindow;

MainWindow *window_new(const PlotOptions *options);
void window_free(MainWindow *window);

/* An object of window.ui. */
static inline void *
window_part(const MainWindow *window, const char *id)
{
	return gtk_builder_get_object(window->builder, id);
}

/* Loads files in the background, and then shows them. */
void window_load(MainWindow *window, const char *const *paths);
/* Shows a message above the plot, until it is closed. */
void window_tell(MainWindow *window, GtkMessageType type, const char *message);
void window_prefer_theme(const Theme *theme);
/* Plain text, with a style class of window.css. */
GtkWidget *window_label(const char *text, const char *style, float align);
void window_empty(GtkContainer *container);
/* Cancels a job, if there is one, and returns the cancellable of the next. */
GCancellable *window_restart(GCancellable **job);

/* commands.c: keys, buttons and menu items. */
void commands_connect(MainWindow *window);
/* Brings the menu into line with the document and view. */
void commands_update(MainWindow *window);

/* dialogs.c: the file choosers. */
void dialog_open(MainWindow *window, int unused);
void dialog_save(MainWindow *window, int unused);

/* sidebar.c: findings, and connections or pages. */
void sidebar_connect(MainWindow *window);
void sidebar_fill(MainWindow *window);
void sidebar_choose_connection(void *window, const PlotConnection *connection);

/* selection.c: the statistics of a range. */
void selection_measure(void *window, Range range);

/* find.c: search. */
void find_connect(MainWindow *window);
void find_step(MainWindow *window, int direction);
