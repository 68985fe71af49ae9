/* The state of one direction of a connection: idle, congested or window closed.
 *
 * A silence is judged when the next data ends it:
 *
 *     data             window closes       window opens     data
 *      |--- congested ------|--- window closed ---|--- congested ---|    the sender had more
 *      |--- idle -----------|--- window closed ---|--- idle --------|    it had not
 */
#pragma once

#include "analyse/span.h"
#include "common/units.h"

#define LEAST_TIMEOUT_NS (200 * MILLISECOND) /* Linux's, of a retransmission */

enum {
	INITIAL_SEGMENTS = 10, /* of the congestion window (RFC 6928) */
};

/* The most payload that an IP packet carries, and the headers that go with it. */
typedef struct {
	uint32_t payload, headers;
} SegmentSize;

/* With TCP timestamps, as Linux has them. */
static inline SegmentSize
segment_size(unsigned mtu, bool ipv6)
{
	uint32_t headers = ipv6 ? 72 : 52;

	return (SegmentSize){ mtu - headers, headers };
}

static inline uint32_t
segment_count(SegmentSize size, uint32_t payload)
{
	return payload <= size.payload ? 1 : (payload - 1) / size.payload + 1;
}

/* The IP bytes that carry a write. */
static inline double
wire_bytes(SegmentSize size, uint32_t payload)
{
	return payload + (double)segment_count(size, payload) * size.headers;
}

/* All zero is a stream of which nothing has been seen. Times are 0 for "never". */
typedef struct {
	uint64_t sent, acked, window_end;
	uint64_t message_end;
	bool framed;   /* `message_end` is the last message boundary that there was */
	bool unpushed; /* the last data lacked PSH, so its sender had more */
	bool window_known;
	uint32_t largest_window, last_length;
	uint32_t segment;        /* the payload of a full segment; the caller keeps it up to date */
	unsigned burst;          /* packets close together and unanswered, up to the last */
	double in_flight;        /* packets not yet acknowledged, roughly */
	bool no_delay;           /* it has sent a small packet before the ACK of another */
	int64_t receiver_rtt_ns; /* from the place of capture; the caller keeps this too */
	int64_t data_ns;
	int64_t window_freed_ns;      /* by an ACK, with a full congestion window in flight */
	int64_t bare_ack_ns;          /* of an ACK that nothing has followed */
	uint64_t flight_before_ack;   /* the bytes unacknowledged until then */
	int64_t closed_ns, opened_ns; /* the window, within this silence */
} Stream;

typedef struct {
	int64_t begin_ns, end_ns;
	int64_t closed_ns, opened_ns; /* equal if the window stayed open */
	bool held;                    /* the sender had more to send */
	bool nagle;                   /* a small write waited for the ACK of another */
} Silence;

/* Takes a packet of the opposite direction. Returns the bytes that it newly acknowledges. */
uint64_t stream_acknowledge(Stream *stream, const TracePacket *packet);

/* Takes a packet with payload. `sender_rtt_ns` is from the place of capture to its sender. */
Silence stream_carry(Stream *stream, const TracePacket *packet, int64_t sender_rtt_ns);

/* The receiver took nothing for this time, as the relay saw. */
void stream_stall(Stream *stream, int64_t begin_ns, int64_t end_ns);

/* Packets were left out, so the present silence may not be one. */
void stream_interrupt(Stream *stream);

/* The silence in which the stream ends. */
Silence stream_end(const Stream *stream, int64_t time_ns);

static inline void
stream_frame(Stream *stream, uint64_t end_offset)
{
	stream->message_end = end_offset;
	stream->framed = true;
}

static inline bool
stream_mid_message(const Stream *stream)
{
	return stream->framed ? stream->sent > stream->message_end : stream->unpushed;
}
