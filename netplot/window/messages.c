/* The list of messages, and the search that filters it. The tree view holds only the rows that are
 * in sight, so that ten million scroll as fast as ten. */
#include "netplot/model/describe.h"
#include "netplot/window/window.h"

enum {
	WHEEL_ROWS = 3,
};

static size_t
list_length(const MainWindow *window)
{
	return window->messages ? window->messages->rows.length : 0;
}

static GtkAdjustment *
position_of(const MainWindow *window)
{
	return window_part(window, "messages_position");
}

static size_t
first_in_sight(const MainWindow *window)
{
	return (size_t)gtk_adjustment_get_value(position_of(window));
}

static void
set_row(GtkListStore *store, GtkTreeIter *row, const Timeline *timeline, MessageRef ref)
{
	TraceMessage message = timeline_message(timeline, ref);
	g_autofree char *time =
		g_strdup_printf("%.6f", timeline_seconds(timeline, message.time_ns));
	g_autofree char *kind = g_strconcat(ref.direction ? "← " : "→ ",
	                                    trace_message_kind_names[message.kind], NULL);
	g_autoptr(GString) details = g_string_new(NULL);
	QuantityText waited = { "" };
	size_t wait;

	for (BlockCause cause = BLOCKED_ROUND_TRIP; cause < BLOCK_CAUSES; cause++)
		if (message.kind == TRACE_REQUEST && message_ref_wait(ref, cause, &wait))
			waited = quantity_time(
				span_length(&ref.connection->states.blocked[cause], wait) / 1e9);
	describe_arguments(details, timeline, ref, "   ");
	gtk_list_store_set(store, row, 0, time, 1, quantity_count(ref.connection->shown_id).text, 2,
	                   kind, 3, message.name->text, 4, quantity_bytes(message.length).text, 5,
	                   waited.text, 6, g_strchug(details->str), -1);
}

static void
fill_rows(MainWindow *window)
{
	GtkTreeView *view = window_part(window, "messages");
	GtkTreeModel *model = gtk_tree_view_get_model(view);
	GtkTreeSelection *selection = gtk_tree_view_get_selection(view);
	size_t first = first_in_sight(window);
	size_t end = MIN(first + (size_t)gtk_adjustment_get_page_size(position_of(window)),
	                 list_length(window));
	GtkTreeIter row;
	bool exists = gtk_tree_model_get_iter_first(model, &row);

	gtk_tree_selection_unselect_all(selection);
	for (size_t i = first; i < end; i++, exists = gtk_tree_model_iter_next(model, &row)) {
		MessageRef ref = message_list_get(window->messages, i);

		if (!exists)
			gtk_list_store_append(GTK_LIST_STORE(model), &row);
		set_row(GTK_LIST_STORE(model), &row, window->messages->timeline, ref);
		if (message_ref_equal(ref, window->chosen))
			gtk_tree_selection_select_iter(selection, &row);
	}
	while (exists)
		exists = gtk_list_store_remove(GTK_LIST_STORE(model), &row);
	g_debug("list: from %zu of %zu", first, list_length(window));
}

/* Scrolls to `first`, or as near as the list's length and height allow. */
static void
show_from(MainWindow *window, double first)
{
	double rows = MAX(window->list_rows, 1), length = (double)list_length(window);

	g_signal_handlers_block_by_func(position_of(window), fill_rows, window);
	gtk_adjustment_configure(position_of(window), CLAMP(first, 0, MAX(length - rows, 0)), 0,
	                         length, 1, rows, rows);
	g_signal_handlers_unblock_by_func(position_of(window), fill_rows, window);
	fill_rows(window);
}

static void
reveal(MainWindow *window, size_t index)
{
	double first = (double)first_in_sight(window), rows = window->list_rows;
	double wanted = CLAMP(first, index - rows + 1, (double)index);

	show_from(window, fabs(wanted - first) > 1 ? index - floor(rows / 2) : wanted);
}

void
messages_choose(void *data, MessageRef ref)
{
	MainWindow *window = data;
	const Timeline *timeline = window->document->timeline;
	g_autofree char *card = ref.connection ? describe_message(timeline, ref) : NULL;
	g_autoptr(GString) text =
		g_string_new(card ?: "Choose a message, or rest the pointer on one in the plot.");
	const TraceStack *stack =
		ref.connection ? report_stack(timeline->report, message_ref_stack(ref)) : NULL;
	size_t index = first_in_sight(window);

	window->chosen = ref;
	if (stack)
		describe_stack(g_string_append(text, "\n"), stack);
	window_set_text(window, "details", text->str);
	if (ref.connection)
		g_debug("details: %s", text->str);
	if (ref.connection && window->messages)
		message_list_find(window->messages, ref, &index);
	reveal(window, index);
}

/* Zooms in to a message, or only pans if the view is already near enough to tell messages apart. */
static void
bring_into_view(MainWindow *window, size_t index)
{
	Area *area = window->area;
	MessageRef ref = message_list_get(window->messages, index);
	const Timeline *timeline = window->document->timeline;
	Range near = timeline_surroundings(timeline, ref), now = area_layout(area)->x.range;
	double time_s = timeline_seconds(timeline, message_ref_get(ref, MESSAGE_TIME));
	bool first = !area->view.focus.connection;

	messages_choose(window, ref);
	area->view.focus = ref;
	area->view.panels |= 1U << (PANEL_REQUESTS + ref.direction);
	area->has_pointer = false;
	commands_update(window);
	if (range_span(now) < 4 * range_span(near) && range_span(now) > range_span(near) / 4)
		near = range_contains(range_pad(now, 0, -0.1), time_s)
		               ? now
		               : range_shift(now, time_s - (now.low + now.high) / 2);
	if (first)
		area_zoom(area, (Zoom){ .x = near });
	else
		area_set_zoom(area, (Zoom){ .x = near });
}

void
messages_step(MainWindow *window, int direction)
{
	Area *area = window->area;
	Range range = area_layout(area)->x.range;

	window->pending_step = window->messages ? 0 : direction;
	if (!list_length(window))
		return;

	size_t index = message_list_step(window->messages, area->view.focus,
	                                 direction > 0 ? range.low : range.high, direction < 0);
	g_autofree char *count = g_strdup_printf("%s of %s", quantity_count(index + 1).text,
	                                         quantity_count(list_length(window)).text);

	gtk_label_set_text(window_part(window, "matches"), count);
	g_debug("search: %s", count);
	bring_into_view(window, index);
}

void
messages_follow_view(MainWindow *window)
{
	const Area *area = window->area;
	size_t index;

	if (!window->messages)
		return;

	Range range = range_is_set(area->view.zoom.x)
	                      ? area->view.zoom.x
	                      : range_pad(window->document->timeline->extent, 0, 1);

	if (window->chosen.connection &&
	    range_contains(range,
	                   timeline_seconds(window->document->timeline,
	                                    message_ref_get(window->chosen, MESSAGE_TIME)))) {
		message_list_find(window->messages, window->chosen, &index);
		reveal(window, index);
	} else if (area->view.latest_s && !range_is_set(area->view.zoom.x)) {
		show_from(window, (double)list_length(window));
	} else {
		show_from(window, (double)message_list_at(window->messages, range.low));
	}
}

static void *
run_search(WindowJob *job, GError **error)
{
	return message_list_new(job->document->timeline, job->query, job->connection,
	                        window_job_progress, job);
}

static void
show_matches(MainWindow *window, WindowJob *job, void *list, const GError *error)
{
	g_autoptr(GString) count = g_string_new(NULL);

	window->messages = list;
	if (*job->query)
		describe_count(count, measure_of(list_length(window), CERTAINTY_EXACT), "message");
	gtk_label_set_text(window_part(window, "matches"), count->str);
	messages_follow_view(window);
	if (window->pending_step)
		messages_step(window, window->pending_step);
}

void
messages_search(MainWindow *window)
{
	g_clear_pointer(&window->messages, message_list_free);
	g_cancellable_cancel(window->jobs[JOB_SEARCH]);
	if (window->document && window->document->timeline)
		window_start(window, JOB_SEARCH,
		             (WindowJob){ run_search, show_matches,
		                          (GDestroyNotify)message_list_free,
		                          .query = g_strdup(window_query(window)) });
}

static void
on_query(MainWindow *window)
{
	window->area->view.focus = (MessageRef){ 0 };
	window->pending_step = 0;
	gtk_widget_queue_draw(window->area->widget);
	messages_search(window);
}

static void
on_activate(MainWindow *window)
{
	messages_step(window, 1);
}

static gboolean
on_key(GtkWidget *widget, GdkEventKey *event, MainWindow *window)
{
	double length = (double)list_length(window), rows = window->list_rows;
	const double moves[][2] = {
		{ GDK_KEY_Up, -1 },          { GDK_KEY_Down, 1 },       { GDK_KEY_Page_Up, -rows },
		{ GDK_KEY_Page_Down, rows }, { GDK_KEY_Home, -length }, { GDK_KEY_End, length },
		{ GDK_KEY_Return, 0 },
	};
	size_t index = first_in_sight(window);

	for (size_t i = 0; i < G_N_ELEMENTS(moves); i++) {
		if (event->keyval != moves[i][0])
			continue;

		bool listed = length && window->chosen.connection &&
		              message_list_find(window->messages, window->chosen, &index);

		if (length)
			bring_into_view(window, (size_t)CLAMP(index + moves[i][1] -
			                                              (!listed && moves[i][1] == 1),
			                                      0, length - 1));
		return true;
	}
	return false;
}

static gboolean
on_press(GtkTreeView *view, GdkEventButton *event, MainWindow *window)
{
	g_autoptr(GtkTreePath) path = NULL;

	if (event->window != gtk_tree_view_get_bin_window(view))
		return false;
	gtk_widget_grab_focus(GTK_WIDGET(view));
	if (window->messages && gtk_tree_view_get_path_at_pos(view, (int)event->x, (int)event->y,
	                                                      &path, NULL, NULL, NULL))
		bring_into_view(window, first_in_sight(window) + *gtk_tree_path_get_indices(path));
	return true;
}

static gboolean
on_wheel(GtkWidget *widget, GdkEventScroll *event, MainWindow *window)
{
	double right, down;

	gestures_wheel(event, &right, &down);
	if (down != 0)
		show_from(window,
		          gtk_adjustment_get_value(position_of(window)) + down * WHEEL_ROWS);
	return down != 0;
}

static gboolean
fit_rows(void *data)
{
	MainWindow *window = data;

	window->timers[TIMER_ROWS] = 0;
	show_from(window, (double)first_in_sight(window));
	return G_SOURCE_REMOVE;
}

/* Rows cannot be added while GTK lays the window out. */
static void
on_resized(GtkTreeView *view, GdkRectangle *allocation, MainWindow *window)
{
	GdkRectangle sight;

	gtk_tree_view_get_visible_rect(view, &sight);
	if (window->list_rows != MAX(sight.height / LIST_ROW_HEIGHT, 1))
		window_after(window, TIMER_ROWS, 0, fit_rows);
	window->list_rows = MAX(sight.height / LIST_ROW_HEIGHT, 1);
}

void
messages_connect(MainWindow *window)
{
	static const ListColumn columns[] = {
		{ "Time (s)", 92, 1 }, { "#", 30, 1 },
		{ "Kind", 84, 0 },     { "Name", 170, 0 },
		{ "Size", 64, 1 },     { "Waited", 66, 1 },
		{ "Arguments", 0, 0 }, { 0 },
	};
	GtkTreeView *view = window_part(window, "messages");

	window->list_rows = 1;
	window_make_list(view, columns);

	/* The end of a name says more than its extension does. */
	g_autoptr(GList) names =
		gtk_cell_layout_get_cells(GTK_CELL_LAYOUT(gtk_tree_view_get_column(view, 3)));

	g_object_set(names->data, "ellipsize", PANGO_ELLIPSIZE_START, NULL);
	g_signal_connect(view, "key-press-event", G_CALLBACK(on_key), window);
	g_signal_connect(view, "button-press-event", G_CALLBACK(on_press), window);
	g_signal_connect(view, "scroll-event", G_CALLBACK(on_wheel), window);
	g_signal_connect_after(view, "size-allocate", G_CALLBACK(on_resized), window);
	g_signal_connect_swapped(position_of(window), "value-changed", G_CALLBACK(fill_rows),
	                         window);
	g_signal_connect_swapped(window_part(window, "search"), "changed", G_CALLBACK(on_query),
	                         window);
	g_signal_connect_swapped(window_part(window, "search"), "activate", G_CALLBACK(on_activate),
	                         window);
}
