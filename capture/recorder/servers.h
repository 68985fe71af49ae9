/* The extension codes that connections to one server have in common. */
#pragma once

#include "capture/recorder.h"
#include "protocol/x11/codes.h"

typedef struct Servers Servers;

Servers *servers_new(void);
void servers_free(Servers *servers);

/* The codes that a server on this port starts with, whatever its address. */
X11Codes *servers_assumed(Servers *servers, uint16_t port);

/* The caller gives them up with g_rc_box_release(). */
X11Codes *servers_acquire(Servers *servers, const RecorderEnd *server);
