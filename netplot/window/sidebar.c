/* The lists beside the plot: findings, and then connections or, for xplot files, pages. */
#include "netplot/model/describe.h"
#include "netplot/window/window.h"

enum {
	ROW_HEIGHT = 24,
	MAX_ROWS_SHOWN = 7,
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
	g_autofree char *title =
		finding->waits > 1 ? g_strdup_printf("%s ×%s", finding->request ?: finding->kind,
	                                             quantity_count(finding->waits).text)
				   : g_strdup(finding->request ?: finding->kind);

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
fill_findings(MainWindow *window, const Report *report)
{
	g_autofree char *link = link_to_string(&report->cost_link);
	g_autofree char *title = g_strdup_printf("Findings, costed at %s", link);

	gtk_label_set_text(window_part(window, "findings_title"),
	                   report->findings->len ? title : "No findings");
	for (unsigned i = 0; i < report->findings->len; i++)
		gtk_container_add(
			window_part(window, "findings"),
			finding_row(report, &g_array_index(report->findings, ReportFinding, i)));
}

static void
add_choice(MainWindow *window, const char *name, const char *note)
{
	gtk_list_store_insert_with_values(window_part(window, "choices"), NULL, -1, 0, name, 1,
	                                  note, -1);
}

static void
add_connection(MainWindow *window, const char *name, const ReportConnection *report)
{
	g_autoptr(GString) note = g_string_new(NULL);

	describe_count(note, report->round_trips, "round trip");
	add_choice(window, name, note->str);
}

static void
select_choice(MainWindow *window, int index)
{
	g_autoptr(GtkTreePath) path = gtk_tree_path_new_from_indices(index, -1);

	gtk_tree_view_set_cursor(window_part(window, "choices_view"), path, NULL, false);
}

void
sidebar_choose_connection(void *data, const PlotConnection *connection)
{
	MainWindow *window = data;
	unsigned index;

	select_choice(window,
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
	g_autoptr(GtkTreePath) path = NULL;
	Area *area = window->area;
	PlotConnection *connection;
	int index;

	if (!window->document)
		return;
	gtk_tree_view_get_cursor(list, &path, NULL);
	if (!path)
		return;
	index = *gtk_tree_path_get_indices(path);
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
	area_select(area, area->selection);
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
	select_choice(window, 0);
}

void
sidebar_fill(MainWindow *window)
{
	const Timeline *timeline = window->document->timeline;
	GtkWidget *scroller = window_part(window, "choices_scroller");
	GtkTreeView *list = window_part(window, "choices_view");
	GtkListStore *choices = window_part(window, "choices");
	unsigned n_rows = timeline ? timeline->connections->len + 1 : window->document->pages->len;

	/* Detached while it is cleared, so that the view emits no cursor-changed. */
	gtk_tree_view_set_model(list, NULL);
	gtk_list_store_clear(choices);
	gtk_tree_view_set_model(list, GTK_TREE_MODEL(choices));
	fill_choices(window);
	window_empty(window_part(window, "findings"));
	if (timeline)
		fill_findings(window, timeline->report);

	gtk_label_set_text(window_part(window, "choices_title"),
	                   timeline ? "Connections" : "Plots");
	gtk_widget_set_size_request(scroller, -1, (int)MIN(n_rows, MAX_ROWS_SHOWN) * ROW_HEIGHT);
	gtk_widget_set_vexpand(scroller, !timeline);
	gtk_widget_set_visible(window_part(window, "insights"), timeline != NULL);
	gtk_widget_set_visible(window_part(window, "sidebar"), n_rows > 1);
}

static void
on_finding(GtkListBox *list, GtkListBoxRow *row, MainWindow *window)
{
	const ReportFinding *finding =
		&g_array_index(window->document->timeline->report->findings, ReportFinding,
	                       gtk_list_box_row_get_index(row));
	Range range = { finding->begin_s, finding->end_s };

	sidebar_choose_connection(window, NULL);
	gtk_entry_set_text(window_part(window, "search"), finding->request ?: "");
	if (range.low <= range.high)
		area_zoom(window->area, (Zoom){ .x = range_pad(range, 1e-3, 0.05) });
	gtk_widget_grab_focus(window->area->widget);
}

void
sidebar_connect(MainWindow *window)
{
	g_signal_connect(window_part(window, "findings"), "row-activated", G_CALLBACK(on_finding),
	                 window);
	g_signal_connect(window_part(window, "choices_view"), "cursor-changed",
	                 G_CALLBACK(on_choice), window);
}
