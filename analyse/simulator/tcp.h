/* One direction of a TCP connection over a link: serialisation, slow start and the window. */
#pragma once

#include "analyse/network/stream.h"
#include "analyse/simulator/queue.h"
#include "common/link.h"

/* A link, in the units of the model: seconds and payload bytes. */
typedef struct {
	double rtt_s, byte_s; /* the time for one IP byte */
	SegmentSize segment;
	double initial_window, largest_window;
	bool by_receiver; /* that limit is the receiver's, so it counts bytes */
	double arrival_s; /* from the link's carrying a write until it has arrived */
} TcpLink;

enum {
	TCP_PASSES = 16,
};

/* The latest lone packets of a connection. Another's bulk that comes later in the trace may come
 * earlier on this link, and so turn out to have held them up. */
typedef struct {
	double times_s[TCP_PASSES]; /* as they would be with no queue */
	unsigned count, version;    /* of the queue that they were judged by */
	double forgotten_s, paid_s; /* the delay of those before them, and of all */
} TcpPasses;

typedef struct {
	double written_s; /* of the last write */
	double free_s;    /* when the link has carried all that it was given */
	double round_s;   /* when the present round of the congestion window began */
	double window, used;
	double offered_s; /* when ssh was last given data, which it may write later */
	TcpPasses passes;
} TcpSender;

TcpLink tcp_link(const Link *link);

/* A connection that has been idle until `time_s`. `window` may be 0. */
static inline TcpSender
tcp_sender(double time_s, double window)
{
	return (TcpSender){ time_s, time_s, time_s, window, .offered_s = time_s };
}

/* Returns when the link has carried the last of `bytes`, written at `time_s`. With `joined`, they
 * share a packet with the write before. */
double tcp_send(TcpSender *sender, const TcpLink *link, LinkQueue *queue, double time_s,
                uint32_t bytes, bool joined);
