/* One direction of an X11 channel of OpenSSH: its packets, its window and its compression. */
#pragma once

#include "analyse/simulator/tcp.h"

enum {
	/* From OpenSSH's channels.h. Requests have the window of a TCP channel. */
	SSH_REPLY_WINDOW = 64 << 10,
	SSH_REQUEST_WINDOW = 2 << 20,
	SSH_CREDITS = 4,
};

/* The window for replies and events. All zero is a new channel. */
typedef struct {
	uint32_t in_use;   /* sent, and not yet given back */
	uint32_t received; /* of that, what the receiver has not yet announced */
	struct {
		double time_s; /* when the sender hears of it */
		uint32_t bytes;
	} credits[SSH_CREDITS];
	unsigned n_credits;
} SshWindow;

/* Like tcp_send(). `window` is NULL for requests. `share` is what compression leaves of the bytes,
 * or 0 without it. */
double ssh_send(SshWindow *window, TcpSender *sender, const TcpLink *link, LinkQueue *queue,
                double time_s, uint32_t bytes, bool joined, double share);
