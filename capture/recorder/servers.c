/* The servers that connections go to, told apart by address and port. */
#include "capture/recorder/servers.h"

enum {
	MAX_SERVERS = 4096,
};

struct RecorderServers {
	GHashTable *by_end;  /* RecorderEnd, as GBytes, to RecorderServer */
	GHashTable *assumed; /* port to X11Codes */
	uint32_t last_id;
	unsigned sweep_at; /* the size at which servers without connections are forgotten */
};

void
server_release(RecorderServer *server)
{
	if (--server->n_references > 0)
		return;
	x11_server_free(server->model);
	g_free(server);
}

RecorderServers *
servers_new(void)
{
	RecorderServers *servers = g_new0(RecorderServers, 1);

	servers->by_end =
		g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref,
	                              (GDestroyNotify)server_release);
	servers->assumed = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	servers->sweep_at = MAX_SERVERS;
	return servers;
}

void
servers_free(RecorderServers *servers)
{
	g_hash_table_unref(servers->by_end);
	g_hash_table_unref(servers->assumed);
	g_free(servers);
}

X11Codes *
servers_assumed(RecorderServers *servers, uint16_t port)
{
	X11Codes *codes = g_hash_table_lookup(servers->assumed, GUINT_TO_POINTER(port));

	if (!codes) {
		codes = g_new0(X11Codes, 1);
		g_hash_table_insert(servers->assumed, GUINT_TO_POINTER(port), codes);
	}
	return codes;
}

static gboolean
is_unused(void *key, void *server, void *data)
{
	return ((RecorderServer *)server)->n_references == 1;
}

RecorderServer *
servers_acquire(RecorderServers *servers, const RecorderEnd *end)
{
	static const uint8_t loopback6[16] = { [15] = 1 };
	static const uint8_t loopback4[16] = { [10] = 0xff, 0xff, 127, 0, 0, 1 };
	RecorderEnd usual = *end;

	/* "localhost:10" is one server under both addresses. */
	if (memcmp(usual.address, loopback6, sizeof(loopback6)) == 0)
		memcpy(usual.address, loopback4, sizeof(loopback4));

	g_autoptr(GBytes) key = g_bytes_new(&usual, sizeof(usual));
	RecorderServer *server = g_hash_table_lookup(servers->by_end, key);

	if (!server) {
		const X11Codes *assumed =
			g_hash_table_lookup(servers->assumed, GUINT_TO_POINTER(end->port));

		if (g_hash_table_size(servers->by_end) >= servers->sweep_at) {
			g_hash_table_foreach_remove(servers->by_end, is_unused, NULL);
			servers->sweep_at = g_hash_table_size(servers->by_end) + MAX_SERVERS;
		}
		server = g_new0(RecorderServer, 1);
		server->n_references = 1;
		server->model = x11_server_new();
		if (assumed)
			server->codes = *assumed;
		g_hash_table_insert(servers->by_end, g_steal_pointer(&key), server);
	}
	server->n_references++;
	return server;
}

uint32_t
servers_id(RecorderServers *servers, RecorderServer *server)
{
	if (!server->id)
		server->id = ++servers->last_id;
	return server->id;
}

/* The root's id depends on which extensions took ids before it, so with the release it tells most
 * servers apart. Both survive a reset, which comes when the last client leaves. A client that gets
 * the first range of ids while we know of no other may have met one, so we assume that it has. */
void
servers_accept(RecorderServers *servers, RecorderServer *server, uint32_t client,
               const X11ServerSetup *setup)
{
	uint32_t root = setup->screens[0].root;
	bool replaced =
		server->root && root && (server->root != root || server->release != setup->release);
	bool reset;

	x11_server_leave(server->model, x11_server_owner(server->model, setup->resource_base));
	x11_server_leave(server->model, client);
	reset = server->root && setup->resource_base == setup->resource_mask + 1 &&
	        x11_server_n_clients(server->model) == 0;
	if (replaced)
		server->codes = (X11Codes){ 0 };
	if (replaced || reset) {
		server->id = ++servers->last_id;
		x11_server_free(server->model);
		server->model = x11_server_new();
	}
	if (root) {
		server->root = root;
		server->release = setup->release;
	}
	x11_server_join(server->model, client, setup->resource_base, setup->resource_mask,
	                setup->screens, setup->n_screens);
}
