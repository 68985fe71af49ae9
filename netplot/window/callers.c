/* The callers of the range in view: a list, and a flame graph. Choosing a function in either
 * searches for it, and the graph shows the function that is searched for. */
#include "analyse/advice/frames.h"
#include "netplot/figure/flame.h"
#include "netplot/window/window.h"

enum {
	MAX_LISTED = 200,
};

enum {
	CALLER_COST,
	CALLER_ROUND_TRIPS,
	CALLER_FUNCTION,
	CALLER_MODULE,
};

static void
build_flame(MainWindow *window)
{
	GtkWidget *widget = window_part(window, "flame");

	g_clear_pointer(&window->flame, g_array_unref);
	if (!window->document || !window->document->timeline)
		return;
	window->flame = flame_new(scope_report(window), window_query(window));
	gtk_widget_set_size_request(widget, -1, flame_height(window->flame));
	gtk_widget_queue_draw(widget);
	if (window->flame->len)
		g_debug("flame: %s", g_array_index(window->flame, FlameBox, 0).name);
}

void
callers_fill(MainWindow *window)
{
	const Report *report = scope_report(window);
	GtkListStore *store = window_clear_list(window, "callers");

	for (unsigned i = 0, listed = 0; i < report->callers->len && listed < MAX_LISTED; i++) {
		const ReportCaller *caller = &g_array_index(report->callers, ReportCaller, i);
		g_autofree char *module = g_markup_escape_text(caller->module ?: "", -1);

		if (!frame_can_be_cause(&(TraceFrame){ .function = caller->function,
		                                       .module = caller->module }))
			continue;
		gtk_list_store_insert_with_values(
			store, NULL, -1, CALLER_COST, quantity_time(caller->cost_s).text,
			CALLER_ROUND_TRIPS, quantity_count(caller->round_trips).text,
			CALLER_FUNCTION, caller->function, CALLER_MODULE, module, -1);
		if (listed++ == 0)
			g_debug("callers: %s, %s", caller->function,
			        quantity_time(caller->cost_s).text);
	}
	gtk_label_set_text(window_part(window, "no_callers"),
	                   window->document->timeline->report->call_sites->len
	                           ? "No round trip in this range has a call stack."
	                           : "This trace has no call stacks. Record it with:  xcap "
	                             "--stacks -o TRACE -- COMMAND");
	gtk_stack_set_visible_child_name(window_part(window, "callers_page"),
	                                 report->call_sites->len ? "some" : "none");
	build_flame(window);
}

static gboolean
on_draw(GtkWidget *widget, cairo_t *cr, MainWindow *window)
{
	g_auto(PlotCanvas) canvas;

	canvas_init(&canvas, cr, gtk_widget_get_allocated_width(widget),
	            gtk_widget_get_allocated_height(widget), area_theme(window->area));
	canvas_colour(&canvas, canvas.theme->background, 1);
	cairo_paint(cr);
	if (window->flame)
		flame_draw(&canvas, window->flame);
	return true;
}

static const FlameBox *
box_at(const MainWindow *window, GtkWidget *widget, double x, double y)
{
	return window->flame ? flame_at(window->flame, gtk_widget_get_allocated_width(widget), x, y)
	                     : NULL;
}

static gboolean
on_tooltip(GtkWidget *widget, int x, int y, gboolean keyboard, GtkTooltip *tooltip,
           MainWindow *window)
{
	const FlameBox *box = box_at(window, widget, x, y);
	g_autofree char *text = box ? flame_describe(box) : NULL;

	gtk_tooltip_set_text(tooltip, text);
	return box != NULL;
}

/* A click on the function that is shown alone, or on nothing, goes back to all. */
static gboolean
on_click(GtkWidget *widget, GdkEventButton *event, MainWindow *window)
{
	const FlameBox *box = box_at(window, widget, event->x, event->y);

	if (event->type == GDK_BUTTON_PRESS)
		window_search(window, box && !g_str_equal(box->name, window_query(window))
		                              ? box->name
		                              : "");
	return true;
}

static void
on_caller(GtkTreeView *list, MainWindow *window)
{
	g_autofree char *function = NULL;
	GtkTreeModel *model;
	GtkTreeIter row;

	if (!gtk_tree_selection_get_selected(gtk_tree_view_get_selection(list), &model, &row))
		return;
	gtk_tree_model_get(model, &row, CALLER_FUNCTION, &function, -1);
	window_search(window, function);
}

void
callers_connect(MainWindow *window)
{
	GtkWidget *flame = window_part(window, "flame");
	GtkTreeView *list = window_part(window, "callers");

	window_make_list(
		list, (const ListColumn[]){
			      { "Cost", 64, 1 }, { "Waits", 56, 1 }, { "Function", 0, 0 }, { 0 } });
	gtk_tree_view_set_tooltip_column(list, CALLER_MODULE);
	gtk_widget_add_events(flame, GDK_BUTTON_PRESS_MASK);
	g_signal_connect(flame, "draw", G_CALLBACK(on_draw), window);
	g_signal_connect(flame, "query-tooltip", G_CALLBACK(on_tooltip), window);
	g_signal_connect(flame, "button-press-event", G_CALLBACK(on_click), window);
	g_signal_connect(list, "cursor-changed", G_CALLBACK(on_caller), window);
	g_signal_connect_swapped(window_part(window, "search"), "changed", G_CALLBACK(build_flame),
	                         window);
}
