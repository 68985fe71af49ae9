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

/* All zero is a new connection. */
typedef struct {
	double written_s; /* of the last write */
	double free_s;    /* when the link has carried all that it was given */
	double round_s;   /* when the present round of the congestion window began */
	double window, used;
	double offered_s; /* when ssh was last given data, which it may write later */
} TcpSender;

TcpLink tcp_link(const Link *link);

/* Returns when the link has carried the last of `bytes`, written at `time_s`. With `joined`, they
 * share a packet with the write before. */
double tcp_send(TcpSender *sender, const TcpLink *link, LinkQueue *queue, double time_s,
                uint32_t bytes, bool joined);
