/* Estimates the link under a connection, as the trace goes by: its delay and its rate. */
#pragma once

#include "analyse/base/units.h"
#include "analyse/network/stream.h"

/* Bytes that crossed back to back, and the time that they took. */
typedef struct {
	double bytes, time_ns;
	double pause_ns; /* left out, and not yet made up by a burst after it */
} Train;

/* All zero is a path of which nothing is known. The near end is the one that the capture was made
 * beside: its packets are seen before they cross the link, and the far end's after. */
typedef struct {
	int64_t first_syn_ns, syn_ns, syn_ack_ns;
	int64_t tcp_rtt_ns[TRACE_DIRECTIONS]; /* from the place of capture to each receiver */
	TraceDirection outward;               /* the direction in which the near end sends */
	bool tcp;

	uint64_t samples;
	bool confirmed;    /* the setup alone may have found a local server busy */
	int64_t least_ns;  /* the quickest answer, less the time to clock its bytes out */
	double typical_ns; /* about the median of what answers take beyond that */

	Train arrivals, acks; /* the far end's data, and its ACKs of the near end's */
	int64_t busy_ack_ns;  /* of the last such ACK, if it left data in flight */
	double ns_per_byte;   /* 0 if unknown */
	int64_t backlog_ns;   /* from the near end's last packet until the link has carried it */
	int64_t detained_ns;  /* what loss, or others' traffic, added to the last request packet */
	uint64_t unanswered_bytes;
} Path;

/* What an answer's delay was made of. The rest of it was the server's. */
typedef struct {
	int64_t transfer_ns, latency_ns;
} Crossing;

/* Follows the handshake. Returns true for the packet that lets the client begin. */
bool path_handshake(Path *path, const TracePacket *packet);
/* Takes a packet that acknowledges `bytes` more of `stream`. `crowded` says that another connection
 * has lately been filling the link. */
void path_acknowledged(Path *path, const Stream *stream, const TracePacket *packet, uint64_t bytes,
                       bool crowded);
void path_carry(Path *path, const TracePacket *packet, const Silence *silence);

/* Divides the time from the last request packet to a packet of `length` from the server. */
Crossing path_crossing(const Path *path, int64_t delay_ns, uint32_t length);

/* Learns from such a packet that began an answer. Returns the time that earlier answers are now
 * known to have spent in the server, although path_crossing() called it latency. */
int64_t path_answered(Path *path, int64_t delay_ns, uint32_t length);

static inline int64_t
path_tcp_rtt_ns(const Path *path)
{
	return path->tcp_rtt_ns[TRACE_TO_SERVER] + path->tcp_rtt_ns[TRACE_TO_CLIENT];
}

/* The round trip from the place of capture to the client, if that lies across the link. */
static inline int64_t
path_unseen_ns(const Path *path)
{
	int64_t rtt_ns = path->tcp_rtt_ns[TRACE_TO_CLIENT];

	return rtt_ns >= MILLISECOND / 2 ? rtt_ns : 0;
}

/* What the link took of the time from an answer to the client's next packet. */
Crossing path_unseen(const Path *path, int64_t delay_ns);

/* From the client's last packet until the link has carried it. */
static inline int64_t
path_request_backlog_ns(const Path *path)
{
	return path->outward == TRACE_TO_SERVER ? path->backlog_ns : 0;
}

/* Whether the answers come from much further than the ACKs do, as behind ssh -X. */
bool path_is_tunnel(const Path *path);

/* NAN if unknown. */
double path_rate_bps(const Path *path);
