/* Everything that a key, button or menu item does, from one table. */
#include "netplot/window/window.h"

typedef enum {
	NEEDS_NOTHING,
	NEEDS_DOCUMENT,
	NEEDS_TRACE,
} Needs;

typedef struct {
	const char *action;
	const char *keys; /* separated by spaces */
	const char *group, *title;
	void (*run)(MainWindow *window, int argument);
	int argument;
	Needs needs;
} WindowCommand;

static void
back(MainWindow *window, int unused)
{
	area_back(window->area);
}

static void
reset(MainWindow *window, int unused)
{
	area_zoom(window->area, (Zoom){ 0 });
}

static void
zoom(MainWindow *window, int direction)
{
	const Axis *x = &area_layout(window->area)->x;

	area_scale(window->area, direction > 0 ? 0.5 : 2, (x->from + x->to) / 2, -1);
}

static void
pan_across(MainWindow *window, int direction)
{
	area_pan(window->area, direction * 0.2, 0);
}

static void
pan_up(MainWindow *window, int direction)
{
	area_pan(window->area, 0, direction * 0.2);
}

static void
find(MainWindow *window, int unused)
{
	gtk_widget_grab_focus(window_part(window, "search"));
}

static void
measure(MainWindow *window, int unused)
{
	area_select(window->area, area_layout(window->area)->x.range);
}

static void
copy(MainWindow *window, int unused)
{
	if (window->statistics)
		gtk_clipboard_set_text(gtk_clipboard_get(GDK_SELECTION_CLIPBOARD),
		                       window->statistics, -1);
}

static void
cancel(MainWindow *window, int unused)
{
	if (gtk_widget_has_focus(window->area->widget)) {
		window->area->drag.kind = DRAG_NONE;
		window_search(window, "");
		area_select(window->area, (Range){ 0 });
	}
	gtk_widget_grab_focus(window->area->widget);
}

static void
toggle_panel(MainWindow *window, int panel)
{
	View *view = &window->area->view;

	view->panels = (view->panels ^ 1U << panel) ?: view->panels;
	area_refresh(window->area);
	commands_update(window);
}

static void
toggle_actions(MainWindow *window, int unused)
{
	window->area->view.without_actions ^= true;
	area_refresh(window->area);
	commands_update(window);
}

static void
resize_round_trips(MainWindow *window, int direction)
{
	double *height = &window->area->view.heights[PANEL_ROUND_TRIPS];

	*height = CLAMP((*height ?: 1) * (direction > 0 ? 1.5 : 1 / 1.5), 0.2, 12);
	area_refresh(window->area);
}

static void
type_link(MainWindow *window, int unused)
{
	gtk_widget_show(window_part(window, "sidebar"));
	gtk_widget_grab_focus(window_part(window, "link"));
}

static void
go_to_findings(MainWindow *window, int unused)
{
	GtkListBoxRow *first = gtk_list_box_get_row_at_index(window_part(window, "findings"), 0);

	gtk_widget_show(window_part(window, "sidebar"));
	if (first)
		gtk_widget_grab_focus(GTK_WIDGET(first));
}

static void
open_dock(MainWindow *window, int page)
{
	static const char *const views[] = { "callers", "messages", "report", "changes" };

	gtk_widget_show(window_part(window, "dock"));
	if (page == DOCK_CHANGES && !window->document->before)
		return;
	gtk_notebook_set_current_page(window_part(window, "dock"), page);
	gtk_widget_grab_focus(window_part(window, views[page]));
}

static void
toggle_dock(MainWindow *window, int unused)
{
	GtkWidget *dock = window_part(window, "dock");

	gtk_widget_set_visible(dock, !gtk_widget_get_visible(dock));
	gtk_widget_grab_focus(window->area->widget);
}

static void
toggle_sidebar(MainWindow *window, int unused)
{
	GtkWidget *sidebar = window_part(window, "sidebar");

	gtk_widget_set_visible(sidebar, !gtk_widget_get_visible(sidebar));
}

static void
toggle_theme(MainWindow *window, int unused)
{
	Area *area = window->area;

	area->theme = area->picture.theme == &theme_dark ? &theme_light : &theme_dark;
	window_prefer_theme(area->theme);
	gtk_widget_queue_draw(window_part(window, "flame"));
	area_refresh(area);
}

static void
quit(MainWindow *window, int unused)
{
	gtk_main_quit();
}

static void show_shortcuts(MainWindow *window, int unused);

static const WindowCommand commands[] = {
	{ "zoom-in", "plus equal KP_Add", "View", "Zoom in", zoom, 1, NEEDS_DOCUMENT },
	{ "zoom-out", "minus KP_Subtract", "View", "Zoom out", zoom, -1, NEEDS_DOCUMENT },
	{ "left", "Left", "View", "Pan to earlier", pan_across, -1, NEEDS_DOCUMENT },
	{ "right", "Right", "View", "Pan to later", pan_across, 1, NEEDS_DOCUMENT },
	{ "up", "Up", "View", "Pan up", pan_up, 1, NEEDS_DOCUMENT },
	{ "down", "Down", "View", "Pan down", pan_up, -1, NEEDS_DOCUMENT },
	{ "back", "BackSpace <Alt>Left", "View", "Go back", back, 0, NEEDS_DOCUMENT },
	{ "reset", "Home 0 <Ctrl>0", "View", "Show everything", reset, 0, NEEDS_DOCUMENT },
	{ "taller", "bracketright", "View", "Make the round trips taller", resize_round_trips, 1,
	  NEEDS_TRACE },
	{ "shorter", "bracketleft", "View", "Make them shorter", resize_round_trips, -1,
	  NEEDS_TRACE },
	{ "next-link", "l", "Explore", "Predict for the next link", links_next, 0, NEEDS_TRACE },
	{ "link", "<Ctrl>l", "Explore", "Type a link", type_link, 0, NEEDS_TRACE },
	{ "next-action", "a", "Explore", "Slowest action, then the next", sidebar_step_action, 1,
	  NEEDS_TRACE },
	{ "previous-action", "<Shift>a", "Explore", "The action before", sidebar_step_action, -1,
	  NEEDS_TRACE },
	{ "find", "<Ctrl>f slash", "Explore", "Search and filter", find, 0, NEEDS_TRACE },
	{ "next", "<Ctrl>g n F3", "Explore", "Next match", messages_step, 1, NEEDS_TRACE },
	{ "previous", "<Ctrl><Shift>g p <Shift>F3 <Shift>Return", "Explore", "Previous match",
	  messages_step, -1, NEEDS_TRACE },
	{ "measure", "<Ctrl>a", "Explore", "Measure what is in view", measure, 0, NEEDS_TRACE },
	{ "copy", "<Ctrl>c", "Explore", "Copy the measurements", copy, 0, NEEDS_TRACE },
	{ "cancel", "Escape", "Explore", "End the search or selection", cancel, 0, NEEDS_DOCUMENT },
	{ "findings", "<Alt>f", "Go to", "Findings", go_to_findings, 0, NEEDS_TRACE },
	{ "callers", "<Alt>c", "Go to", "Callers", open_dock, DOCK_CALLERS, NEEDS_TRACE },
	{ "messages", "<Alt>m", "Go to", "Messages", open_dock, DOCK_MESSAGES, NEEDS_TRACE },
	{ "report", "<Alt>r", "Go to", "Report", open_dock, DOCK_REPORT, NEEDS_TRACE },
	{ "changes", "<Alt>h", "Go to", "Changes", open_dock, DOCK_CHANGES, NEEDS_TRACE },
	{ "states", "1", "Show or hide", "States", toggle_panel, PANEL_STATES, NEEDS_TRACE },
	{ "round-trips", "2", "Show or hide", "Round trips", toggle_panel, PANEL_ROUND_TRIPS,
	  NEEDS_TRACE },
	{ "requests", "3", "Show or hide", "Requests", toggle_panel, PANEL_REQUESTS, NEEDS_TRACE },
	{ "replies", "4", "Show or hide", "Replies and events", toggle_panel, PANEL_REPLIES,
	  NEEDS_TRACE },
	{ "actions", "5", "Show or hide", "Actions and frames", toggle_actions, 0, NEEDS_TRACE },
	{ "dock", "F8", "Show or hide", "Callers and messages", toggle_dock, 0, NEEDS_TRACE },
	{ "sidebar", "F9", "Show or hide", "Sidebar", toggle_sidebar, 0, NEEDS_DOCUMENT },
	{ "open", "<Ctrl>o", "General", "Open", dialog_open, 0, NEEDS_NOTHING },
	{ "save", "<Ctrl>s", "General", "Save a picture or page", dialog_save, 0, NEEDS_DOCUMENT },
	{ "theme", "d", "General", "Light or dark", toggle_theme, 0, NEEDS_DOCUMENT },
	{ "shortcuts", "question F1 <Ctrl>question", "General", "Keys and gestures", show_shortcuts,
	  0, NEEDS_NOTHING },
	{ "quit", "<Ctrl>q <Ctrl>w q", "General", "Quit", quit, 0, NEEDS_NOTHING },
};

static const char *const gestures[][2] = {
	{ "Drag", "Zoom to the box; beside an axis, that axis alone" },
	{ "Click", "Go back" },
	{ "Wheel", "Zoom at the pointer; with Shift, pan" },
	{ "Middle-drag or Ctrl+drag", "Pan" },
	{ "Right-drag or Shift+drag", "Measure a range of time" },
	{ "Drag a heading", "Resize the plots above and below it" },
	{ "Click an action", "Zoom to it" },
	{ "Click a strip's name", "Plot that connection" },
};

static GtkContainer *
add_group(GtkContainer *section, const char *title)
{
	GtkWidget *group =
		g_object_new(GTK_TYPE_SHORTCUTS_GROUP, "title", title, "visible", true, NULL);

	gtk_container_add(section, group);
	return GTK_CONTAINER(group);
}

static GtkWidget *
shortcuts_new(const MainWindow *window)
{
	GtkContainer *dialog =
		g_object_new(GTK_TYPE_SHORTCUTS_WINDOW, "transient-for", window->toplevel,
	                     "destroy-with-parent", true, "modal", true, NULL);
	GtkContainer *section =
		g_object_new(GTK_TYPE_SHORTCUTS_SECTION, "max-height", 16, "visible", true, NULL);
	GtkContainer *group = add_group(section, "Mouse");

	for (size_t i = 0; i < G_N_ELEMENTS(gestures); i++)
		gtk_container_add(group,
		                  g_object_new(GTK_TYPE_SHORTCUTS_SHORTCUT, "title", gestures[i][0],
		                               "subtitle", gestures[i][1], "visible", true, NULL));
	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
		g_autofree char *first =
			g_strndup(commands[i].keys, strcspn(commands[i].keys, " "));

		if (i == 0 || !g_str_equal(commands[i].group, commands[i - 1].group))
			group = add_group(section, commands[i].group);
		gtk_container_add(group, g_object_new(GTK_TYPE_SHORTCUTS_SHORTCUT, "title",
		                                      commands[i].title, "accelerator", first,
		                                      "visible", true, NULL));
	}
	gtk_container_add(dialog, GTK_WIDGET(section));
	g_signal_connect(dialog, "delete-event", G_CALLBACK(gtk_widget_hide_on_delete), NULL);
	return GTK_WIDGET(dialog);
}

/* The window is reused: once one is destroyed, GTK warns at the next change of theme. */
static void
show_shortcuts(MainWindow *window, int unused)
{
	window->shortcuts = window->shortcuts ?: shortcuts_new(window);
	gtk_widget_show(window->shortcuts);
}

static GActionGroup *
actions_of(const MainWindow *window)
{
	return gtk_widget_get_action_group(GTK_WIDGET(window->toplevel), "win");
}

static bool
matches(const char *keys, const GdkEventKey *event)
{
	g_auto(GStrv) names = g_strsplit(keys, " ", -1);
	unsigned pressed = gdk_keyval_to_lower(event->keyval), key;
	GdkModifierType held = event->state & gtk_accelerator_get_default_mod_mask(), modifiers;
	gunichar character = gdk_keyval_to_unicode(pressed);

	/* Shift may be no more than the way to reach a sign or digit. */
	if (g_unichar_isgraph(character) && !g_unichar_isalpha(character))
		held &= ~GDK_SHIFT_MASK;
	for (char **name = names; *name; name++) {
		gtk_accelerator_parse(*name, &key, &modifiers);
		if (key == pressed && modifiers == held)
			return true;
	}
	return false;
}

/* The search box and the lists get their own keys first, except those that work the search. */
static gboolean
on_key(GtkWidget *widget, GdkEventKey *event, MainWindow *window)
{
	bool in_search = gtk_widget_has_focus(window_part(window, "search"));

	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
		const WindowCommand *command = &commands[i];
		bool typed = event->length && g_ascii_isprint(*event->string);
		bool reserved = in_search && !typed &&
		                (command->run == messages_step || command->run == cancel);

		if (!matches(command->keys, event))
			continue;
		/* A list or text that cannot be edited has no use for a character. */
		reserved |= typed && !GTK_IS_ENTRY(gtk_window_get_focus(window->toplevel));
		reserved |= !typed && command->run == find;
		if (reserved || !gtk_window_propagate_key_event(window->toplevel, event))
			g_action_group_activate_action(actions_of(window), command->action, NULL);
		return true;
	}
	return false;
}

static void
on_action(GSimpleAction *action, GVariant *parameter, MainWindow *window)
{
	const WindowCommand *command = g_object_get_data(G_OBJECT(action), "command");

	command->run(window, command->argument);
}

void
commands_update(MainWindow *window)
{
	Needs met = !window->document            ? NEEDS_NOTHING
	            : window->document->timeline ? NEEDS_TRACE
	                                         : NEEDS_DOCUMENT;

	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
		const WindowCommand *command = &commands[i];
		GSimpleAction *action = G_SIMPLE_ACTION(g_action_map_lookup_action(
			G_ACTION_MAP(actions_of(window)), command->action));

		g_simple_action_set_enabled(action, command->needs <= met);
		if (command->run == toggle_actions)
			g_simple_action_set_state(
				action, g_variant_new_boolean(!window->area->view.without_actions));
		if (command->run == toggle_panel)
			g_simple_action_set_state(action,
			                          g_variant_new_boolean(window->area->view.panels >>
			                                                        command->argument &
			                                                1));
	}
}

void
commands_connect(MainWindow *window)
{
	g_autoptr(GSimpleActionGroup) actions = g_simple_action_group_new();

	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
		g_autoptr(GSimpleAction) action =
			commands[i].run == toggle_panel || commands[i].run == toggle_actions
				? g_simple_action_new_stateful(commands[i].action, NULL,
		                                               g_variant_new_boolean(true))
				: g_simple_action_new(commands[i].action, NULL);

		g_object_set_data(G_OBJECT(action), "command", (void *)&commands[i]);
		g_signal_connect(action, "activate", G_CALLBACK(on_action), window);
		g_action_map_add_action(G_ACTION_MAP(actions), G_ACTION(action));
	}
	gtk_widget_insert_action_group(GTK_WIDGET(window->toplevel), "win",
	                               G_ACTION_GROUP(actions));
	g_signal_connect(window->toplevel, "key-press-event", G_CALLBACK(on_key), window);
	commands_update(window);
}
