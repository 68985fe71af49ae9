/* A site's end of the link: a TUN device with its address, its route and TCP's settings. */
#pragma once

#include "common/link.h"
#include "lab/site.h"

#define INTERFACE_NAME "link0"
/* At either site, reaches the site itself. It belongs to no interface, so an X server takes a
 * client that uses it for a remote one, and refuses it MIT-SHM and DRI. */
#define REMOTE_LOOPBACK "198.51.100.1"

typedef enum {
	END_HOST,
	END_DESK,
} LinkEnd;

enum {
	INTERFACE_TAP_BYTES = 60, /* IPv6's header and TCP's, which tell packets apart */
};

typedef struct {
	int tun_fd;
	int tap_fd; /* a packet socket that gives the first bytes and the time of each packet sent
	             */
} Interface;

/* The address of an end of the link. */
const char *interface_address(const Link *link, LinkEnd end);
/* The same, in brackets if it is IPv6, so that a port or a display's number can follow. */
const char *interface_host(const Link *link, LinkEnd end);

bool interface_open(Interface *interface, const Site *site, LinkEnd end, const Link *link,
                    const char *congestion, GError **error);
