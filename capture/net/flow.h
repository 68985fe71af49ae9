/* One TCP connection: turns its segments into the recorder's packets, data and holes. */
#pragma once

#include "capture/net/packet.h"
#include "capture/net/stream.h"

enum {
	FLOW_RECENT = 8,
};

/* What one end has sent. Offsets count payload bytes from `first_tcp_seq`. */
typedef struct {
	TcpStream stream;
	bool started; /* `first_tcp_seq` is known */
	uint32_t first_tcp_seq;
	int64_t highest; /* the end of the furthest payload seen */
	int64_t acked;   /* how far the other end has acknowledged */
	int64_t fin;     /* or INT64_MAX */
	int8_t window_scale;

	/* For telling the copies of a packet from its retransmissions. */
	uint32_t capture_point;
	uint8_t n_recent;
	struct {
		uint32_t fingerprint, time_us;
	} recent[FLOW_RECENT];
} FlowSide;

typedef struct {
	RecorderConnection *connection; /* NULL once closed */
	FlowSide sides[TRACE_DIRECTIONS];
	GQueue waiting; /* segments behind one that acknowledges bytes not yet seen */
	int64_t time_ns;
	uint32_t capture_point; /* of its first segment */
	bool reset;
} SniffedFlow;

/* The way that a connection's first segment goes, as far as its flags and ports tell. */
TraceDirection flow_guess_direction(const Segment *first);

/* `total_held` counts the memory in which all flows keep segments. */
void flow_open(SniffedFlow *flow, Recorder *recorder, const Segment *first, size_t *total_held);
/* Hands on all that is held. Of the functions below, only flow_is_superseded() may follow. */
void flow_close(SniffedFlow *flow);

/* Whether the segment belongs to a later connection between the same ports. */
bool flow_is_superseded(const SniffedFlow *flow, TraceDirection direction, const Segment *segment);

void flow_add(SniffedFlow *flow, TraceDirection direction, const Segment *segment);

/* Gives up on bytes that have been acknowledged for too long without being seen. */
void flow_advance(SniffedFlow *flow, int64_t time_ns);

bool flow_has_ended(const SniffedFlow *flow);
