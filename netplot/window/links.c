/* The choice of a link and a transport, for which the trace is then predicted. */
#include "netplot/window/window.h"

/* Buttons of window.ui. */
static const struct {
	const char *id, *link;
} presets[] = {
	{ "link_recorded", "" },
	{ "link_20ms", "rtt=20ms,rate=100Mbit" },
	{ "link_100ms", "rtt=100ms,rate=10Mbit" },
	{ "link_300ms", "rtt=300ms,rate=2Mbit" },
};

void
links_show(MainWindow *window)
{
	const Timeline *timeline = window->document->timeline;
	Link link = timeline->report->cost_link;
	g_autofree char *text = NULL;
	const char *id = "link_other";

	window->showing_link = true;
	if (timeline->predicted)
		gtk_combo_box_set_active(window_part(window, "via"), link.via);
	link.via = LINK_VIA_RAW;
	text = timeline->predicted ? link_to_string(&link) : g_strdup("");
	gtk_entry_set_text(window_part(window, "link"), text);
	for (size_t i = 0; i < G_N_ELEMENTS(presets); i++)
		if (g_str_equal(text, presets[i].link))
			id = presets[i].id;
	gtk_toggle_button_set_active(window_part(window, id), true);
	window->showing_link = false;
}

/* A transport in the text overrides the one chosen beside it. */
static void
apply(MainWindow *window, const char *typed)
{
	g_autofree char *text = g_strstrip(g_strdup(typed));
	g_autoptr(GError) error = NULL;
	Link link = { 0 };

	if (window->showing_link)
		return;
	if (*text && !link_parse(text, &link, &error)) {
		window_tell(window, GTK_MESSAGE_ERROR, error->message);
		return;
	}
	if (!strcasestr(text, "via"))
		link.via = gtk_combo_box_get_active(window_part(window, "via"));
	window_reread(window, *text ? &link : NULL);
}

void
links_next(MainWindow *window, int unused)
{
	size_t i = 0;

	while (i < G_N_ELEMENTS(presets) &&
	       !gtk_toggle_button_get_active(window_part(window, presets[i].id)))
		i++;
	gtk_toggle_button_set_active(
		window_part(window, presets[i + 1 < G_N_ELEMENTS(presets) ? i + 1 : 0].id), true);
}

static void
on_preset(GtkToggleButton *button, MainWindow *window)
{
	for (size_t i = 0; i < G_N_ELEMENTS(presets); i++)
		if (button == window_part(window, presets[i].id) &&
		    gtk_toggle_button_get_active(button))
			apply(window, presets[i].link);
}

static void
on_typed(MainWindow *window)
{
	apply(window, gtk_entry_get_text(window_part(window, "link")));
	gtk_widget_grab_focus(window->area->widget);
}

/* With no link typed, a transport is for the one that the findings are costed on. */
static void
on_transport(MainWindow *window)
{
	const char *typed = gtk_entry_get_text(window_part(window, "link"));
	Link link = window->document->timeline->report->cost_link;
	g_autofree char *costed = NULL;

	link.via = LINK_VIA_RAW;
	costed = link_to_string(&link);
	apply(window, *typed ? typed : costed);
}

void
links_connect(MainWindow *window)
{
	for (size_t i = 0; i < G_N_ELEMENTS(presets); i++) {
		g_signal_connect(window_part(window, presets[i].id), "toggled",
		                 G_CALLBACK(on_preset), window);
		if (*presets[i].link)
			gtk_widget_set_tooltip_text(window_part(window, presets[i].id),
			                            presets[i].link);
	}
	g_signal_connect_swapped(window_part(window, "link"), "activate", G_CALLBACK(on_typed),
	                         window);
	g_signal_connect_swapped(window_part(window, "via"), "changed", G_CALLBACK(on_transport),
	                         window);
}
