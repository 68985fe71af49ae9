/* One direction of a TCP connection over a link: serialisation, slow start and the window. */
#pragma once

#include "common/link.h"

/* A link, in the units of the model: seconds and payload bytes. */
typedef struct {
	double rtt_s, byte_s; /* the time for one IP byte */
	double largest_window;
	bool by_receiver; /* that limit is the receiver's, so it counts bytes */
	double loss;
} PipeLink;

/* All zero is a new connection. */
typedef struct {
	double free_s;  /* when the link has carried all that it was given */
	double round_s; /* when the present round of the congestion window began */
	double window, used;
} Pipe;

PipeLink pipe_link(const Link *link);

/* Returns when the last of `bytes`, written at `time_s`, arrives. */
double pipe_send(Pipe *pipe, const PipeLink *link, double time_s, uint32_t bytes);
