/* Finds which of a process's sockets are connected to displays. */
#pragma once

#include <stdint.h>

#include "capture/relay/display.h"

typedef struct {
	RealDisplay display;
	uint64_t inode;
} XPeer;

/* Whether a display could have this address. If so, it fills in the number. */
bool peer_is_display(RealDisplay *display);

/* An array of XPeer. */
GArray *peers_list(uint32_t pid);
