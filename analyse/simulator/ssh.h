/* One direction of an X11 channel of OpenSSH: its packets, its window and its compression. */
#pragma once

#include "analyse/simulator/tcp.h"

enum {
	/* From OpenSSH's channels.h. Requests have the window of a TCP channel. */
	SSH_REPLY_WINDOW = 64 << 10,
	SSH_REQUEST_WINDOW = 2 << 20,
};

/* The window for replies and events. All zero is a new channel. */
typedef struct {
	uint32_t in_use;    /* sent, and not yet given back */
	uint32_t received;  /* of that, what the receiver has not yet announced */
	uint32_t in_packet; /* and what is in a packet that the rest of a message will fill */
	struct {
		double time_s; /* when the sender hears of it */
		uint32_t bytes;
	} credit; /* on its way back, if it has bytes; each is over half, so there is only one */
	unsigned credits; /* so far */
} SshWindow;

typedef struct {
	uint32_t bytes;
	bool joined, ends_message; /* as in Step */
	double share;              /* what compression leaves of the bytes, or 0 without it */
} SshData;

/* Like tcp_link(), for what passes through ssh. */
TcpLink ssh_link(const Link *link);

/* Like tcp_send(). `window` is NULL for requests. */
double ssh_send(SshWindow *window, TcpSender *sender, const TcpLink *link, LinkQueue *queue,
                double time_s, SshData data);
