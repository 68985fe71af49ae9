/* Names windows by their places. */
#include "netplot/model/window_names.h"

enum {
	MAX_WINDOWS_NAMED = 100000,
	BYTES_A_NAME = 64,
};

/* Takes `name`. */
static size_t
add(WindowNames *names, uint32_t id, char *name)
{
	unsigned before;

	names->by_id = names->by_id ?: g_hash_table_new_full(NULL, NULL, NULL, g_free);
	before = g_hash_table_size(names->by_id);
	if (before < MAX_WINDOWS_NAMED)
		g_hash_table_insert(names->by_id, GUINT_TO_POINTER(id), name);
	else
		g_free(name);
	return g_hash_table_size(names->by_id) > before ? BYTES_A_NAME : 0;
}

size_t
window_names_add_roots(WindowNames *names, const TraceServer *server)
{
	size_t bytes = 0;

	for (unsigned i = 0; i < server->n_screens; i++)
		bytes += add(names, server->screens[i].root, g_strdup("root"));
	return bytes;
}

size_t
window_names_note(WindowNames *names, const MessageType *type, const TraceMessage *request)
{
	const char *parent =
		type->meaning->creates == X11_RESOURCE_CHILD
			? window_names_find(names, message_argument(request, type->other))
			: NULL;
	const char *kind = request->flags & TRACE_MESSAGE_OVERRIDE_ON ? "pop-up" : "top-level";

	if (!parent)
		return 0;
	return add(
		names, message_argument(request, type->subject),
		g_str_equal(parent, "root")
			? g_strdup_printf("%s %u", kind, ++names->n_top_levels)
			: g_strconcat(g_str_has_prefix(parent, "in ") ? "" : "in ", parent, NULL));
}

const char *
window_names_find(const WindowNames *names, uint32_t id)
{
	return names->by_id ? g_hash_table_lookup(names->by_id, GUINT_TO_POINTER(id)) : NULL;
}

void
window_names_clear(WindowNames *names)
{
	g_clear_pointer(&names->by_id, g_hash_table_unref);
}
