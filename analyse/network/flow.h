/* Follows the packets of one connection: its handshake, its ACKs, and what held each sender up. */
#pragma once

#include "analyse/network/path.h"

/* A packet with payload, and the silence before it. */
typedef struct {
	Silence silence;
	uint32_t fresh_bytes; /* that no earlier packet carried */
	bool continues;       /* it has the rest of a message, so of an earlier write */
	int64_t held_ns;      /* for which its sender could not send */
	int64_t unread_ns;    /* the part of that in which the receiver did not read */
	int64_t ack_delay_ns; /* if Nagle's algorithm held it: how long the receiver kept its ACK */
} Payload;

typedef struct {
	Path *path;
	Stream streams[TRACE_DIRECTIONS];
	int64_t first_syn_ns, syn_ns, syn_ack_ns, connected_ns;
	int64_t finished_ns; /* when the client shut its end */
	/* The near end's latest run of packets sent back to back, and the last ACK within it. */
	uint64_t train_offset;
	int64_t train_ack_ns;
	int64_t acked_ns;    /* when all the requests so far had been acknowledged; 0 until then */
	int64_t repaired_ns; /* of the last retransmission */
} TcpFlow;

void tcp_flow_init(TcpFlow *flow, Path *path);

/* Returns true, and fills in `payload`, if the packet has any. */
bool tcp_flow_packet(TcpFlow *flow, const TracePacket *packet, Payload *payload);

/* Takes the records that bear on the streams' states: setups, stalls, holes and undecoded bytes. */
void tcp_flow_record(TcpFlow *flow, const TraceRecord *record);

/* Packets were left out, so the present silences may not be any. */
void tcp_flow_interrupt(TcpFlow *flow);
