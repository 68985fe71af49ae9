/* The ways for an application on the host to reach the screen on the desk. */
#pragma once

#include "common/link.h"
#include "lab/desktop.h"

typedef enum {
	CARRIER_TCP,
	CARRIER_SSH,
	CARRIER_SSH_COMPRESSED,
	CARRIER_NX,
} Carrier;

/* With VNC, the application's X server is beside it, and only a viewer is on the screen. */
typedef enum {
	VNC_NONE,
	VNC_VIEWER_ON_DESK, /* the carrier takes VNC's protocol */
	VNC_VIEWER_ON_HOST, /* the carrier takes the viewer's X */
} VncLayout;

typedef struct {
	const char *name;
	Carrier carrier;
	VncLayout vnc;
} Transport;

/* Ends with a NULL name. The first is raw X. */
extern const Transport transports[];

/* How the application finds its X server. */
typedef struct {
	bool tunnelled; /* it is on the host's loopback, not on the desk */
	const char *host;
	int display;
	const char *const *environment; /* names and values by turns, besides DISPLAY */
} DisplayAccess;

const Transport *transport_find(const char *name, GError **error);

/* Adds the names of the programs that it needs. */
void transport_list_programs(const Transport *transport, GPtrArray *programs);

bool transport_start(const Transport *transport, const Site *host, const Site *desk,
                     const Link *link, const Desktop *desktop, DisplayAccess *access,
                     GError **error);
