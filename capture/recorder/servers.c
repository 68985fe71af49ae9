/* The extension codes that connections to one server have in common. */
#include "capture/recorder/servers.h"

enum {
	MAX_SERVERS = 4096,
};

struct Servers {
	GHashTable *by_end;  /* RecorderEnd, as GBytes, to X11Codes */
	GHashTable *assumed; /* port to X11Codes */
};

Servers *
servers_new(void)
{
	Servers *servers = g_new(Servers, 1);

	servers->by_end = g_hash_table_new_full(g_bytes_hash, g_bytes_equal,
	                                        (GDestroyNotify)g_bytes_unref, g_rc_box_release);
	servers->assumed = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	return servers;
}

void
servers_free(Servers *servers)
{
	if (!servers)
		return;
	g_hash_table_unref(servers->by_end);
	g_hash_table_unref(servers->assumed);
	g_free(servers);
}

X11Codes *
servers_assumed(Servers *servers, uint16_t port)
{
	X11Codes *codes = g_hash_table_lookup(servers->assumed, GUINT_TO_POINTER(port));

	if (!codes) {
		codes = g_new0(X11Codes, 1);
		g_hash_table_insert(servers->assumed, GUINT_TO_POINTER(port), codes);
	}
	return codes;
}

X11Codes *
servers_acquire(Servers *servers, const RecorderEnd *server)
{
	g_autoptr(GBytes) key = g_bytes_new(server, sizeof(*server));
	X11Codes *codes = g_hash_table_lookup(servers->by_end, key);

	if (!codes) {
		X11Codes *assumed =
			g_hash_table_lookup(servers->assumed, GUINT_TO_POINTER(server->port));

		/* Open connections keep theirs, and the rest is only ever a help. */
		if (g_hash_table_size(servers->by_end) == MAX_SERVERS)
			g_hash_table_remove_all(servers->by_end);
		codes = assumed ? g_rc_box_dup(sizeof(*assumed), assumed) : g_rc_box_new0(X11Codes);
		g_hash_table_insert(servers->by_end, g_steal_pointer(&key), codes);
	}
	return g_rc_box_acquire(codes);
}
