/* Follows the windows that clients make, to tell drawing on the screen from drawing off it. */
#include "analyse/drawing/screen.h"

enum {
	MOST_SURFACES = 1 << 18,
};

void
screen_init(Screen *screen)
{
	*screen = (Screen){ .surfaces = g_hash_table_new(NULL, NULL) };
}

void
screen_clear(Screen *screen)
{
	g_hash_table_unref(screen->surfaces);
}

Surface
screen_surface(Screen *screen, const TraceConnection *connection, uint32_t id)
{
	if (id && id == connection->server.root)
		return SURFACE_WINDOW;
	if (id != screen->last_id) {
		screen->last_id = id;
		screen->last_surface = GPOINTER_TO_INT(
			g_hash_table_lookup(screen->surfaces, GUINT_TO_POINTER(id)));
	}
	return screen->last_surface;
}

void
screen_update(Screen *screen, const TraceConnection *connection, const TraceMessage *request,
              const Entry *entry)
{
	void *id = GUINT_TO_POINTER(argument(request, entry->subject));
	uint32_t parent = argument(request, entry->other);
	Surface surface = SURFACE_NONE;

	if (entry->role == ROLE_CREATE_WINDOW)
		surface = parent == connection->server.root ? SURFACE_TOP_LEVEL : SURFACE_WINDOW;
	else if (entry->role == ROLE_CREATE_PICTURE && screen_surface(screen, connection, parent))
		surface = SURFACE_WINDOW;

	if (surface && id && g_hash_table_size(screen->surfaces) < MOST_SURFACES)
		g_hash_table_insert(screen->surfaces, id, GINT_TO_POINTER(surface));
	else
		g_hash_table_remove(screen->surfaces, id);
	screen->last_id = 0;
	screen->last_surface = SURFACE_NONE;
}
