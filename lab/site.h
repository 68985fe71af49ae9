/* One of the two machines: network and IPC namespaces, with a TUN device for its end of the link.
 * Sites last as long as the sandbox. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "common/link.h"

#define SITE_DEVICE "link0"
#define SITE_HOST_ADDRESS "192.0.2.1" /* where the application runs */
#define SITE_DESK_ADDRESS "192.0.2.2" /* where the user sits */
/* At either site, reaches the site itself. It belongs to no interface, so an X server takes a client
 * that uses it for a remote one, and refuses it MIT-SHM and DRI. */
#define SITE_REMOTE_LOOPBACK "198.51.100.1"

typedef struct {
	const char *address;
	int net_fd, ipc_fd;
	int tun_fd;
	int tap_fd; /* a packet socket that gives the head and the time of each packet sent */
} Site;

enum {
	SITE_TAP_BYTES = 20, /* an IPv4 header, whose id and checksum tell packets apart */
};

bool site_init(Site *site, const char *address, const Link *link, const char *congestion,
               GError **error);

/* Moves the calling thread there. Sets errno on failure. */
bool site_enter(const Site *site);

/* Returns what `function` returns when called there. Sockets that it makes stay there. */
void *site_call(const Site *site, GThreadFunc function, void *data);
