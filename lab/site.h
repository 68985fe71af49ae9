/* One of the two machines, as a pair of network and IPC namespaces: the host, where the application
 * runs, or the desk, where the user sits. Sites last as long as the sandbox. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
	int net_fd, ipc_fd;
} Site;

bool site_init(Site *site, GError **error);

/* Moves the calling thread there. Sets errno on failure. */
bool site_enter(const Site *site);

/* Returns what `function` returns when called there. Sockets that it makes stay there. */
void *site_call(const Site *site, GThreadFunc function, void *data);
