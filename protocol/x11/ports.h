/* The TCP ports of displays. No GLib: the preload library uses this too. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
	X11_FIRST_PORT = 6000,
	X11_LAST_PORT = 6999, /* sshd looks no further */
};

static inline bool
x11_is_display_port(uint16_t port)
{
	return port >= X11_FIRST_PORT && port <= X11_LAST_PORT;
}
