/* Finds the TCP segment in a frame: link layer, IPv4 or IPv6, TCP. */
#include "capture/net/packet.h"

#include <net/ethernet.h>
#include <netinet/ip.h>
#include <netinet/tcp.h>
#include <pcap/pcap.h>

#include "capture/net/fragments.h"

enum {
	LINKTYPE_RAW = 101, /* what files call DLT_RAW */
	ETHERTYPE_QINQ = 0x88a8,
	ETHERTYPE_QINQ_OLD = 0x9100,
	IPV4_HEADER = 20,
	IPV6_HEADER = 40,
	TCP_HEADER = 20,
	MAX_WINDOW_SCALE = 14,
};

typedef struct {
	int type;
	uint8_t header_length;
	int8_t ethertype_at; /* -1: the IP version alone tells the protocol */
	int8_t interface_at, direction_at;
} LinkLayer;

static const LinkLayer link_layers[] = {
	{ DLT_EN10MB, 14, 12, -1, -1 },   { DLT_LINUX_SLL2, 20, 0, 4, 10 },
	{ DLT_LINUX_SLL, 16, 14, -1, 1 }, { LINKTYPE_RAW, 0, -1, -1, -1 },
	{ DLT_RAW, 0, -1, -1, -1 },       { DLT_NULL, 4, -1, -1, -1 },
	{ DLT_LOOP, 4, -1, -1, -1 },      { DLT_IPV4, 0, -1, -1, -1 },
	{ DLT_IPV6, 0, -1, -1, -1 },
};

/* What is left of a packet once its outer headers are gone. */
typedef struct {
	Slice captured;
	uint32_t length; /* on the wire */
} Layer;

static const LinkLayer *
find_link_layer(int type)
{
	for (size_t i = 0; i < G_N_ELEMENTS(link_layers); i++) {
		if (link_layers[i].type == type)
			return &link_layers[i];
	}
	return NULL;
}

bool
packet_link_is_supported(int link_type)
{
	return find_link_layer(link_type) != NULL;
}

char *
packet_link_refusal(int link_type)
{
	const char *name = pcap_datalink_val_to_name(link_type);

	return g_strdup_printf(
		"link type %s (%d) is not supported; capture on an Ethernet, loopback "
		"or raw IP interface, or on Linux's \"any\"",
		name ? name : "unknown", link_type);
}

static bool
strip_header(Layer *layer, uint32_t length)
{
	if (length > layer->length)
		return false;
	layer->length -= length;
	layer->captured = slice_part(layer->captured, length, layer->length);
	return true;
}

/* Leaves Ethernet's padding out. BIG TCP writes a length of 0, which stands for the whole frame. */
static bool
strip_ip_header(Layer *layer, uint32_t header_length, uint32_t total_length)
{
	if (total_length)
		layer->length = total_length;
	return strip_header(layer, header_length);
}

static uint32_t
mix(uint32_t hash, uint32_t word)
{
	return ((hash << 13 | hash >> 19) ^ word) * 0x9e3779b1;
}

/* Returns whether IP follows. */
static bool
strip_link(const LinkLayer *link, Layer *layer, Segment *segment)
{
	Slice header = slice_in_network_order(layer->captured);
	uint16_t type = ETHERTYPE_IP;

	if (link->ethertype_at >= 0)
		type = slice_u16(header, link->ethertype_at);
	if (link->interface_at >= 0)
		segment->capture_point =
			mix(segment->capture_point, slice_u32(header, link->interface_at));
	if (link->direction_at >= 0)
		segment->capture_point =
			mix(segment->capture_point, slice_u8(header, link->direction_at));
	if (!strip_header(layer, link->header_length))
		return false;

	while (type == ETHERTYPE_VLAN || type == ETHERTYPE_QINQ || type == ETHERTYPE_QINQ_OLD) {
		type = slice_u16(layer->captured, 2);
		if (!strip_header(layer, 4))
			return false;
	}
	return type == ETHERTYPE_IP || type == ETHERTYPE_IPV6;
}

static int8_t
read_window_scale(Slice options, size_t length)
{
	size_t at = 0;

	while (at < options.length && slice_u8(options, at) != TCPOPT_EOL) {
		uint8_t kind = slice_u8(options, at);

		if (kind == TCPOPT_WINDOW && slice_has(options, at, TCPOLEN_WINDOW))
			return MIN(slice_u8(options, at + 2), MAX_WINDOW_SCALE);
		at += kind == TCPOPT_NOP ? 1 : MAX(slice_u8(options, at + 1), 2);
	}
	return options.length < length ? WINDOW_SCALE_UNKNOWN : WINDOW_SCALE_NONE;
}

/* IPv4's id tells a repeated segment from a copied one. Without it, timestamps and SACK blocks do.
 */
static uint32_t
fingerprint(const Segment *segment, Slice options)
{
	uint32_t sum = 0;

	for (size_t at = 0; !segment->ip_id && at + 4 <= options.length; at += 4)
		sum = 33 * sum + slice_u32(options, at);
	return mix(mix(sum, (uint32_t)segment->ip_id << 16 ^ segment->length), segment->tcp_seq) ^
	       mix(segment->tcp_ack, segment->flags << 16 | segment->window);
}

static PacketKind
decode_tcp(Layer layer, Segment *segment)
{
	Slice header = slice_in_network_order(layer.captured);
	uint32_t header_length = (slice_u8(header, 12) >> 4) * 4;
	Slice options = slice_part(header, TCP_HEADER, header_length - TCP_HEADER);
	/* A snap length may cut off the checksum and all that follows it. */
	if (!slice_has(header, 0, 16) || header_length < TCP_HEADER ||
	    !strip_header(&layer, header_length))
		return PACKET_MALFORMED;

	segment->ends.source.port = slice_u16(header, 0);
	segment->ends.destination.port = slice_u16(header, 2);
	segment->tcp_seq = slice_u32(header, 4);
	segment->tcp_ack = slice_u32(header, 8);
	segment->flags = slice_u8(header, 13);
	segment->window = slice_u16(header, 14);
	segment->length = layer.length;
	segment->payload = layer.captured;
	if (segment->flags & SEGMENT_SYN)
		segment->window_scale = read_window_scale(options, header_length - TCP_HEADER);

	segment->fingerprint = fingerprint(segment, options);
	return PACKET_TCP;
}

/* Replaces a fragment with its datagram, if that is now whole. */
static bool
reassemble(Fragments *fragments, Fragment *fragment, const Segment *segment, Layer *layer)
{
	Slice whole;

	fragment->ends = segment->ends;
	fragment->ends.source.port = fragment->ends.destination.port = 0;
	fragment->time_ns = segment->time_ns;
	fragment->captured = layer->captured;
	fragment->length = layer->length;
	if (!fragments_add(fragments, fragment, &whole, &layer->length))
		return false;
	layer->captured = whole;
	return true;
}

static void
read_ipv4_address(Slice header, size_t offset, RecorderEnd *end)
{
	static const uint8_t prefix[12] = { [10] = 0xff, [11] = 0xff };

	memcpy(end->address, prefix, sizeof(prefix));
	slice_copy(header, offset, end->address + sizeof(prefix), 4);
}

/* Leaves the TCP header and payload in `layer`. */
static PacketKind
strip_ipv4(Layer *layer, Fragments *fragments, Segment *segment)
{
	Slice header = slice_in_network_order(layer->captured);
	uint32_t header_length = (slice_u8(header, 0) & 0xf) * 4;
	uint16_t place = slice_u16(header, 6);

	if (!slice_has(header, 0, IPV4_HEADER))
		return PACKET_MALFORMED;
	if (slice_u8(header, 9) != IPPROTO_TCP)
		return PACKET_OTHER;
	if (header_length < IPV4_HEADER ||
	    !strip_ip_header(layer, header_length, slice_u16(header, 2)))
		return PACKET_MALFORMED;

	read_ipv4_address(header, 12, &segment->ends.source);
	read_ipv4_address(header, 16, &segment->ends.destination);
	segment->ip_id = slice_u16(header, 4);
	if (place & (IP_MF | IP_OFFMASK)) {
		Fragment fragment = {
			.id = segment->ip_id,
			.offset = (place & IP_OFFMASK) * 8,
			.last = !(place & IP_MF),
		};

		if (!reassemble(fragments, &fragment, segment, layer))
			return PACKET_OTHER;
	}
	return PACKET_TCP;
}

/* RFC 8200, section 4, and RFC 4302. Returns 0 for what is no extension header. */
static uint32_t
ipv6_extension_length(uint8_t protocol, Slice header)
{
	switch (protocol) {
	case IPPROTO_HOPOPTS:
	case IPPROTO_ROUTING:
	case IPPROTO_DSTOPTS:
		return 8 * (slice_u8(header, 1) + 1);
	case IPPROTO_AH:
		return 4 * (slice_u8(header, 1) + 2);
	case IPPROTO_FRAGMENT:
		return 8;
	default:
		return 0;
	}
}

static PacketKind
strip_ipv6(Layer *layer, Fragments *fragments, Segment *segment)
{
	Slice header = slice_in_network_order(layer->captured);
	uint32_t payload_length = slice_u16(header, 4);
	uint8_t protocol = slice_u8(header, 6);
	bool reassembled = false;

	if (!slice_has(header, 0, IPV6_HEADER) ||
	    !strip_ip_header(layer, IPV6_HEADER, payload_length ? IPV6_HEADER + payload_length : 0))
		return PACKET_MALFORMED;
	slice_copy(header, 8, segment->ends.source.address, 16);
	slice_copy(header, 24, segment->ends.destination.address, 16);
	segment->ip_id = 0;

	while (protocol != IPPROTO_TCP) {
		Slice extension = layer->captured;
		uint32_t length = ipv6_extension_length(protocol, extension);
		bool is_fragment = protocol == IPPROTO_FRAGMENT;

		if (!length || (is_fragment && reassembled))
			return PACKET_OTHER;
		if (!slice_has(extension, 0, 8) || !strip_header(layer, length))
			return PACKET_MALFORMED;
		protocol = slice_u8(extension, 0);
		if (is_fragment) {
			Fragment fragment = {
				.id = slice_u32(extension, 4),
				.offset = slice_u16(extension, 2) & ~7U,
				.last = !(slice_u16(extension, 2) & 1),
			};

			if (protocol == IPPROTO_UDP ||
			    !reassemble(fragments, &fragment, segment, layer))
				return PACKET_OTHER;
			reassembled = true;
		}
	}
	return PACKET_TCP;
}

PacketKind
packet_decode(const Frame *frame, Fragments *fragments, Segment *segment)
{
	const LinkLayer *link = find_link_layer(frame->link_type);
	Layer layer = { { frame->bytes, frame->captured, false },
		        MAX(frame->length, frame->captured) };
	PacketKind kind;
	unsigned version;

	if (!link)
		return PACKET_MALFORMED;
	segment->time_ns = frame->time_ns;
	segment->capture_point = frame->interface;
	if (!strip_link(link, &layer, segment))
		return PACKET_OTHER;

	version = slice_u8(layer.captured, 0) >> 4;
	segment->ipv6 = version == 6;
	if (version == 4)
		kind = strip_ipv4(&layer, fragments, segment);
	else if (version == 6)
		kind = strip_ipv6(&layer, fragments, segment);
	else
		kind = link->ethertype_at < 0 ? PACKET_OTHER : PACKET_MALFORMED;
	return kind == PACKET_TCP ? decode_tcp(layer, segment) : kind;
}
