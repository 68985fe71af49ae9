/* Prints where each named widget is, and what each frame cost, for scripts and tests that drive the
 * window. */
#include "common/clock.h"
#include "netplot/window/window.h"

static void
log_place(GtkWidget *widget, void *unused)
{
	const char *name = gtk_buildable_get_name(GTK_BUILDABLE(widget))
	                           ?: g_object_get_data(G_OBJECT(widget), "place-name");
	int left = 0, top = 0;

	if (!gtk_widget_get_mapped(widget))
		return;
	if (GTK_IS_CONTAINER(widget))
		gtk_container_forall(GTK_CONTAINER(widget), log_place, NULL);
	if (!name || g_str_has_prefix(name, "_"))
		return;
	/* A list's place is that of its rows, without their heading. */
	if (GTK_IS_TREE_VIEW(widget))
		gtk_tree_view_convert_bin_window_to_widget_coords(GTK_TREE_VIEW(widget), 0, 0,
		                                                  &left, &top);
	gtk_widget_translate_coordinates(widget, gtk_widget_get_toplevel(widget), left, top, &left,
	                                 &top);

	char *place =
		g_strdup_printf("%d %d %d %d", left, top, gtk_widget_get_allocated_width(widget),
	                        gtk_widget_get_allocated_height(widget));

	if (g_strcmp0(place, g_object_get_data(G_OBJECT(widget), "place")) != 0)
		g_debug("widget: %s %s", name, place);
	g_object_set_data_full(G_OBJECT(widget), "place", place, g_free);
}

/* A frame's cost is all that the main thread has done since the last. */
static void
on_painted(GtkWidget *toplevel)
{
	static int64_t last_ns;
	int64_t cost_us = (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - last_ns) / MICROSECOND;

	log_place(toplevel, NULL);
	g_debug("drawn: %" G_GINT64_FORMAT " us", cost_us);
	last_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
}

static void
on_realised(GtkWidget *toplevel)
{
	g_signal_connect_object(gtk_widget_get_frame_clock(toplevel), "after-paint",
	                        G_CALLBACK(on_painted), toplevel, G_CONNECT_SWAPPED);
}

void
places_connect(MainWindow *window)
{
	if (g_getenv("G_MESSAGES_DEBUG"))
		g_signal_connect_after(window->toplevel, "realize", G_CALLBACK(on_realised), NULL);
}
