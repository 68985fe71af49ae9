/* netplot's window, as its parts see it. Their layout is in window.ui. */
#pragma once

#include "netplot/model/list.h"
#include "netplot/options.h"
#include "netplot/window/area.h"

enum {
	LIST_ROW_HEIGHT = 22,
};

/* The pages under the plot. */
typedef enum {
	DOCK_CALLERS,
	DOCK_MESSAGES,
	DOCK_REPORT,
	DOCK_CHANGES,
} DockPage;

/* Work that is done off the main thread. A new job of a kind cancels the last. */
typedef enum {
	JOB_LOAD,
	JOB_SCOPE,
	JOB_SEARCH,
	JOBS,
} JobKind;

typedef enum {
	TIMER_PROGRESS,
	TIMER_SCOPE,
	TIMER_POINTER,
	TIMER_ROWS,
	TIMER_FOLLOW,
	TIMERS,
} TimerKind;

/* What the findings, callers and totals are about. */
typedef struct {
	Range range;   /* not set for everything */
	bool measured; /* it is the selection, and not the view */
	const PlotConnection *connection;
} ViewScope;

typedef struct {
	GtkBuilder *builder;
	GtkWindow *toplevel;
	GtkWidget *shortcuts; /* NULL until first shown */
	Area *area;
	Document *document;  /* NULL until one is open */
	PlotOptions options; /* for the next document */
	GCancellable *jobs[JOBS];
	unsigned timers[TIMERS];
	char *folder;      /* of the file opened last, where the file choosers start */
	int status;        /* for the program to exit with */
	bool showing_link; /* the link's widgets are being set, and not by the user */
	struct WindowFollower *follower; /* while a recording is followed */

	ViewScope scope;
	Report *report;   /* of the scope; NULL if that is everything */
	char *statistics; /* of the selection, or NULL */
	GArray *flame;
	GArray *action_groups; /* those in the sidebar */

	MessageList *messages; /* that match the search; NULL while they are sought */
	MessageRef chosen, pointed;
	int list_rows;    /* in sight */
	int pending_step; /* to take once they are found */
} MainWindow;

typedef struct WindowJob WindowJob;

struct WindowJob {
	void *(*run)(WindowJob *job, GError **error);
	/* On the main thread, unless it was cancelled. It takes the result. */
	void (*done)(MainWindow *window, WindowJob *job, void *result, const GError *error);
	GDestroyNotify free_result;
	char *query, **paths; /* owned */
	const char *name;
	bool compare, predict;
	Link link;
	ViewScope scope;

	/* Set by window_start(). */
	Document *document;
	const PlotConnection *connection;
	GCancellable *cancellable;
	JobKind kind;
	int64_t started_us;
};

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
/* Reads the open traces again, for a link or as recorded, and keeps the user's place. */
void window_reread(MainWindow *window, const Link *link);
void window_fail(MainWindow *window, const GError *error);
/* Shows a message above the plot, until it is closed. */
void window_tell(MainWindow *window, GtkMessageType type, const char *message);
void window_prefer_theme(const Theme *theme);

/* widgets.c: what the parts share. */
void window_start(MainWindow *window, JobKind kind, WindowJob job);
/* The InputProgress of a job. */
bool window_job_progress(void *job, double progress);
/* Of the JOB_LOAD. */
double window_load_progress(void);
/* Sets a timer, in place of the last of its kind. The function must clear `timers[kind]`. */
void window_after(MainWindow *window, TimerKind kind, unsigned delay_ms, GSourceFunc function);
/* Plain text, with a style class of window.css. */
GtkWidget *window_label(const char *text, const char *style, float align);
void window_empty(GtkContainer *container);
void window_set_text(MainWindow *window, const char *text_view, const char *text);
const char *window_query(const MainWindow *window);
void window_search(MainWindow *window, const char *query);

typedef struct {
	const char *title; /* NULL ends the columns */
	int width;         /* 0 takes the rest */
	float align;
} ListColumn;

/* Gives a tree view its columns, and a store of strings: one for each, and one more. */
void window_make_list(GtkTreeView *view, const ListColumn *columns);
/* Empties a list without a signal that its cursor has moved. */
GtkListStore *window_clear_list(MainWindow *window, const char *id);
/* The row of a list's cursor, or -1. */
int window_list_cursor(GtkTreeView *view);

/* commands.c: keys, buttons and menu items. */
void commands_connect(MainWindow *window);
/* Brings the menu into line with the document and view. */
void commands_update(MainWindow *window);

/* dialogs.c: the file choosers. */
void dialog_open(MainWindow *window, int unused);
void dialog_save(MainWindow *window, int unused);

/* links.c: the choice of a link. */
void links_connect(MainWindow *window);
void links_show(MainWindow *window);
void links_next(MainWindow *window, int unused);

/* sidebar.c: actions, findings, and connections or pages. */
void sidebar_connect(MainWindow *window);
void sidebar_fill(MainWindow *window);
void sidebar_fill_findings(MainWindow *window);
void sidebar_choose_connection(void *window, const PlotConnection *connection);
void sidebar_step_action(MainWindow *window, int direction);

/* scope.c: the analysis of the range that is measured or in view. */
void scope_changed(void *window);
/* For a new document. */
void scope_reset(MainWindow *window);
const Report *scope_report(const MainWindow *window);

/* callers.c: their list and flame graph. */
void callers_connect(MainWindow *window);
void callers_fill(MainWindow *window);

/* messages.c: their list, and the search. */
void messages_connect(MainWindow *window);
void messages_search(MainWindow *window);
void messages_choose(void *window, MessageRef ref);
void messages_step(MainWindow *window, int direction);
void messages_follow_view(MainWindow *window);

/* follow.c: a recording that is still being made. `paths` must last. */
void follow_start(MainWindow *window, const char *const *paths);
void follow_stop(MainWindow *window);
/* How much of its end to show; 0 for all. */
double follow_shown_s(const MainWindow *window);

/* places.c: where the widgets are. */
void places_connect(MainWindow *window);
