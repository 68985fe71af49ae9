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

/* An X server on the host, which the application talks to in place of the desk's. */
typedef enum {
	AGENT_NONE,
	AGENT_NXAGENT,    /* the carrier takes the agent's X */
	AGENT_XPRA,       /* the carrier takes xpra's protocol */
	AGENT_VNC,        /* the carrier takes VNC's protocol */
	AGENT_VNC_OVER_X, /* the viewer is on the host too, and the carrier takes its X */
} HostAgent;

typedef struct {
	const char *name;
	Carrier carrier;
	HostAgent agent;
} Transport;

/* The application then runs at full speed, and its trace does not show the link. */
static inline bool
transport_sends_pictures(const Transport *transport)
{
	return transport->agent >= AGENT_XPRA;
}

/* The window manager is then on the host, and only a viewer is on the desk's screen. */
static inline bool
transport_is_vnc(const Transport *transport)
{
	return transport->agent >= AGENT_VNC;
}

#define TRANSPORT_NXAGENT_SCRIPT "xcap-nxagent"

/* The path of the script that runs a command under nxagent. The caller frees it. */
char *transport_nxagent_script(void);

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
