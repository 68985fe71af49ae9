/* Finds the TCP segment in a frame. Checksums are not checked: offloading leaves them unfinished.
 */
#pragma once

#include "capture/net/frame.h"
#include "capture/recorder.h"
#include "common/slice.h"

enum {
	SEGMENT_FIN = 1 << 0,
	SEGMENT_SYN = 1 << 1,
	SEGMENT_RST = 1 << 2,
	SEGMENT_PSH = 1 << 3,
	SEGMENT_ACK = 1 << 4,
};

enum {
	WINDOW_SCALE_UNKNOWN = -2,
	WINDOW_SCALE_NONE = -1,
};

typedef struct {
	RecorderEnd source, destination;
} Endpoints;

typedef struct {
	Endpoints ends;
	bool ipv6;
	uint8_t flags;
	int8_t window_scale; /* a SYN's option */
	uint16_t ip_id;      /* 0 in IPv6 */
	uint16_t window;
	uint32_t tcp_seq, tcp_ack;
	uint32_t length; /* of the payload on the wire */
	Slice payload;   /* as much of it as was captured */
	int64_t time_ns;
	uint32_t capture_point; /* differs between the places at which one capture sees a packet */
	uint32_t fingerprint;   /* of the header fields that all copies of a packet share */
} Segment;

typedef enum {
	PACKET_TCP,
	PACKET_OTHER, /* another protocol, or a fragment of a datagram that is not yet whole */
	PACKET_MALFORMED,
} PacketKind;

typedef struct Fragments Fragments;

bool packet_link_is_supported(int link_type);
/* Names a link type that is not supported, and the remedy. The caller frees it. */
char *packet_link_refusal(int link_type);

/* The payload of `segment` lies in the frame or in `fragments`, and is
 * valid until the next call. */
PacketKind packet_decode(const Frame *frame, Fragments *fragments, Segment *segment);
