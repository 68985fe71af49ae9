/* The lists beside the plot: actions, findings, and then connections or, for xplot files, pages. */
#include "analyse/drawing/describe.h"
#include "netplot/model/describe.h"
#include "netplot/window/window.h"

enum {
	MAX_ROWS_SHOWN = 5,
	MAX_FINDINGS_SHOWN = 10, /* the report has the rest */
};

static GtkWidget *
wrapped_label(const char *text, const char *style)
{
	GtkWidget *label = window_label(text, style, 0);

	g_object_set(label, "wrap", true, "wrap-mode", PANGO_WRAP_WORD_CHAR, "hexpand", true, NULL);
	return label;
}

static GtkWidget *
finding_row(const Report *report, const ReportFinding *finding)
{
	GtkGrid *grid = g_object_new(GTK_TYPE_GRID, "visible", true, "column-spacing", 8,
	                             "row-spacing", 2, NULL);
	g_autofree char *site = report_call_site(report, finding->stack_id);
	g_auto(GStrv) parts = g_strsplit(finding->request ?: finding->kind, ":", 2);
	/* With a zero-width space, a long name breaks after its extension's. */
	g_autofree char *name = g_strjoinv(":\u200b", parts);
	g_autofree char *title =
		finding->waits > 1
			? g_strdup_printf("%s ×%s", name, quantity_count(finding->waits).text)
			: g_strdup(name);

	gtk_style_context_add_class(gtk_widget_get_style_context(GTK_WIDGET(grid)), "finding");
	gtk_grid_attach(grid, wrapped_label(title, "strong"), 0, 0, 1, 1);
	gtk_grid_attach(grid, window_label(quantity_time(finding->cost_s).text, "strong", 1), 1, 0,
	                1, 1);
	gtk_grid_attach(grid, wrapped_label(finding->advice, "note"), 0, 1, 2, 1);
	if (site)
		gtk_grid_attach(grid, wrapped_label(site, "note"), 0, 2, 2, 1);
	return GTK_WIDGET(grid);
}

static void
set_costed_title(MainWindow *window, const char *id, const char *noun, const Report *report)
{
	g_autofree char *link = link_to_string(&report->cost_link);
	g_autofree char *title = g_strdup_printf("%s at %s", noun, link);

	gtk_label_set_text(window_part(window, id), title);
}

void
sidebar_fill_findings(MainWindow *window)
{
	const Report *report = scope_report(window);
	GtkListBox *list = window_part(window, "findings");

	window_empty(GTK_CONTAINER(list));
	set_costed_title(window, "findings_title",
	                 report->findings->len ? "Findings" : "No findings", report);
	for (unsigned i = 0; i < MIN(report->findings->len, MAX_FINDINGS_SHOWN); i++) {
		GtkWidget *row =
			finding_row(report, &g_array_index(report->findings, ReportFinding, i));

		g_object_set_data_full(G_OBJECT(row), "place-name",
		                       g_strdup_printf("finding_%u", i + 1), g_free);
		gtk_container_add(GTK_CONTAINER(list), row);
	}
}

/* Shows a list with its title, as high as its first few rows. */
static void
show_list(MainWindow *window, const char *box, const char *list, unsigned n_rows)
{
	gtk_widget_set_visible(window_part(window, box), n_rows > 0);
	gtk_widget_set_size_request(gtk_widget_get_parent(window_part(window, list)), -1,
	                            (int)MIN(n_rows, MAX_ROWS_SHOWN) * LIST_ROW_HEIGHT);
}

static void
fill_actions(MainWindow *window, const Timeline *timeline)
{
	const Report *report = timeline->report;
	GtkListStore *store = window_clear_list(window, "actions");

	window->action_groups = action_groups(report);
	set_costed_title(window, "actions_title", "Actions", report);
	for (unsigned i = 0; i < window->action_groups->len; i++) {
		const ActionGroup *group = &g_array_index(window->action_groups, ActionGroup, i);
		const ReportAction *action = group->typical;
		const PlotAction *placed =
			&g_array_index(timeline->actions, PlotAction,
		                       action - (ReportAction *)report->actions->data);
		g_autofree char *name = g_strdup_printf("%s at %s", group->title,
		                                        quantity_time(placed->begin_s).text);
		g_autofree char *cause = action_cause(report, action),
				*markup = g_markup_escape_text(cause ?: "", -1);

		gtk_list_store_insert_with_values(
			store, NULL, -1, 0, name, 1,
			quantity_time(action_wait_s(action, action_costed(report, action))).text, 2,
			markup, -1);
	}
	show_list(window, "actions_box", "actions", window->action_groups->len);
}

static void
on_action(GtkTreeView *list, MainWindow *window)
{
	int index = window_list_cursor(list);

	if (index < 0 || !window->action_groups)
		return;

	const Timeline *timeline = window->document->timeline;
	const ReportAction *action =
		g_array_index(window->action_groups, ActionGroup, index).typical;

	area_zoom_to_action(
		window->area,
		&g_array_index(timeline->actions, PlotAction,
	                       action - (ReportAction *)timeline->report->actions->data));
}

static void
set_cursor(MainWindow *window, const char *list, int index)
{
	g_autoptr(GtkTreePath) path = gtk_tree_path_new_from_indices(index, -1);

	gtk_tree_view_set_cursor(window_part(window, list), path, NULL, false);
}

void
sidebar_step_action(MainWindow *window, int direction)
{
	int count = (int)window->action_groups->len,
	    index = window_list_cursor(window_part(window, "actions"));

	if (count)
		set_cursor(window, "actions",
		           (MAX(index, direction > 0 ? -1 : 0) + direction + count) % count);
}

static void
add_choice(MainWindow *window, const char *name, const char *note)
{
	gtk_list_store_insert_with_values(
		GTK_LIST_STORE(gtk_tree_view_get_model(window_part(window, "choices"))), NULL, -1,
		0, name, 1, note, -1);
}

static void
add_connection(MainWindow *window, const char *name, const ReportConnection *report)
{
	g_autoptr(GString) note = g_string_new(NULL);

	describe_count(note, report->round_trips, "round trip");
	add_choice(window, name, note->str);
}

void
sidebar_choose_connection(void *data, const PlotConnection *connection)
{
	MainWindow *window = data;
	unsigned index;

	set_cursor(window, "choices",
	           g_ptr_array_find(window->document->timeline->connections, connection, &index)
	                   ? (int)index + 1
	                   : 0);
}

/* Zooms to a connection's life, if the view would show little or none of it. */
static void
bring_connection_into_view(Area *area, const PlotConnection *connection)
{
	const Timeline *timeline = area->document->timeline;
	Range life = { timeline_seconds(timeline, connection->begin_ns),
		       timeline_seconds(timeline, connection->end_ns) };
	Range now = area_layout(area)->x.range;

	if (MIN(life.high, now.high) - MAX(life.low, now.low) < range_span(now) / 20)
		area_zoom(area, (Zoom){ .x = range_pad(life, 1e-4, 0.02) });
}

static void
on_choice(GtkTreeView *list, MainWindow *window)
{
	Area *area = window->area;
	PlotConnection *connection;
	int index = window->document ? window_list_cursor(list) : -1;

	if (index < 0)
		return;
	if (!window->document->timeline) {
		if (index != area->view.page)
			area_show(area, window->document, (View){ .page = index });
		return;
	}

	connection = index ? window->document->timeline->connections->pdata[index - 1] : NULL;
	if (connection == area->view.connection)
		return;
	area->view.connection = connection;
	area->view.zoom = (Zoom){ .x = area->view.zoom.x };
	/* Heights belong to one connection. */
	for (unsigned i = 0; i < area->history->len; i++)
		g_array_index(area->history, Zoom, i) =
			(Zoom){ .x = g_array_index(area->history, Zoom, i).x };
	area_refresh(area);
	messages_search(window);
	if (connection)
		bring_connection_into_view(area, connection);
}

static void
fill_choices(MainWindow *window)
{
	const Document *document = window->document;
	const Timeline *timeline = document->timeline;

	if (timeline) {
		add_connection(window, "All", &timeline->report->all);
		for (unsigned i = 0; i < timeline->connections->len; i++) {
			const PlotConnection *connection = timeline->connections->pdata[i];

			add_connection(window, connection->label, connection->report);
		}
		sidebar_choose_connection(window, window->area->view.connection);
		return;
	}
	for (unsigned i = 0; i < document->pages->len; i++)
		add_choice(window,
		           g_array_index(document->pages, XplPage, i).plots[0]->title ?: "Untitled",
		           "");
	set_cursor(window, "choices", 0);
}

void
sidebar_fill(MainWindow *window)
{
	const Timeline *timeline = window->document->timeline;
	unsigned n_rows = timeline ? timeline->connections->len + 1 : window->document->pages->len;

	g_clear_pointer(&window->action_groups, g_array_unref);
	window_clear_list(window, "choices");
	fill_choices(window);
	if (timeline)
		fill_actions(window, timeline);
	gtk_label_set_text(window_part(window, "choices_title"),
	                   timeline ? "Connections" : "Plots");
	show_list(window, "choices_box", "choices", timeline && n_rows == 2 ? 0 : n_rows);
	gtk_widget_set_vexpand(window_part(window, "choices_box"), !timeline);
	gtk_widget_set_visible(window_part(window, "trace_box"), timeline != NULL);
	if (!window->follower)
		gtk_widget_set_visible(window_part(window, "sidebar"), n_rows > 1);
}

static void
on_finding(GtkListBox *list, GtkListBoxRow *row, MainWindow *window)
{
	const ReportFinding *finding = &g_array_index(scope_report(window)->findings, ReportFinding,
	                                              gtk_list_box_row_get_index(row));
	Range range = timeline_from_recorded(window->document->timeline,
	                                     (Range){ finding->begin_s, finding->end_s });

	window_search(window, finding->request ?: "");
	if (range.low <= range.high)
		area_zoom(window->area, (Zoom){ .x = range_pad(range, 1e-3, 0.05) });
	gtk_widget_grab_focus(window->area->widget);
}

void
sidebar_connect(MainWindow *window)
{
	g_signal_connect(window_part(window, "findings"), "row-activated", G_CALLBACK(on_finding),
	                 window);
	window_make_list(window_part(window, "actions"),
	                 (const ListColumn[]){ { "Action", 0, 0 }, { "Time", 72, 1 }, { 0 } });
	window_make_list(
		window_part(window, "choices"),
		(const ListColumn[]){ { "Name", 0, 0 }, { "Round trips", 140, 1 }, { 0 } });
	gtk_tree_view_set_tooltip_column(window_part(window, "actions"), 2);
	g_signal_connect(window_part(window, "actions"), "cursor-changed", G_CALLBACK(on_action),
	                 window);
	g_signal_connect(window_part(window, "choices"), "cursor-changed", G_CALLBACK(on_choice),
	                 window);
}
