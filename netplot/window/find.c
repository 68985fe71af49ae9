/* The search box: each match is brought into view and ringed. */
#include "netplot/model/search.h"
#include "netplot/window/window.h"

/* Zooms in to a match, or only pans if the view is already near enough to tell messages apart. */
static void
bring_into_view(MainWindow *window, MessageRef ref, bool first)
{
	Area *area = window->area;
	const Timeline *timeline = window->document->timeline;
	Range near = timeline_surroundings(timeline, ref), now = area_layout(area)->x.range;
	double time_s = timeline_seconds(timeline, message_ref_get(ref, MESSAGE_TIME));

	if (area->view.connection && area->view.connection != ref.connection)
		sidebar_choose_connection(window, NULL);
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
find_step(MainWindow *window, int direction)
{
	const char *query = gtk_entry_get_text(window_part(window, "search"));
	Area *area = window->area;
	Range range = area_layout(area)->x.range;
	SearchMatch match = timeline_search(window->document->timeline, query, area->view.focus,
	                                    direction > 0 ? range.low : range.high, direction < 0);
	g_autofree char *count = g_strdup_printf("%s of %s", quantity_count(match.number).text,
	                                         quantity_count(match.total).text);
	const char *outcome = match.total ? count : *query ? "No match" : "";

	gtk_label_set_text(window_part(window, "matches"), outcome);
	g_debug("search: %s", outcome);
	if (match.total)
		bring_into_view(window, match.ref, !area->view.focus.connection);
}

static void
on_changed(MainWindow *window)
{
	window->area->view.focus = (MessageRef){ 0 };
	gtk_label_set_text(window_part(window, "matches"), "");
	gtk_widget_queue_draw(window->area->widget);
}

static void
on_activate(MainWindow *window)
{
	find_step(window, 1);
}

void
find_connect(MainWindow *window)
{
	g_signal_connect_swapped(window_part(window, "search"), "changed", G_CALLBACK(on_changed),
	                         window);
	g_signal_connect_swapped(window_part(window, "search"), "activate", G_CALLBACK(on_activate),
	                         window);
}
