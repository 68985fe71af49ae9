/* The facts of X framing that xcb-proto's XML leaves out. */
#pragma once

#include "common/slice.h"
#include "protocol/x11/model/codes.h"

enum {
	X11_DIRECTIONS = 2,
	X11_HEAD_SIZE = 320, /* a message's head: enough for any fixed part and a name after it */
	X11_REQUEST_HEADER = 4,
	X11_BIG_REQUEST_HEADER = 8,
	X11_RESPONSE_SIZE = 32, /* of every error and classic event, and the least of a reply */
	X11_MAX_REQUEST = 4194303 * 4,

	/* The first byte of a response. */
	X11_ERROR = 0,
	X11_REPLY = 1,
	X11_KEYMAP_NOTIFY = 11,
	X11_GENERIC_EVENT = 35,
	X11_SENT = 0x80,

	/* Responses echo only the low 16 bits of a request's number. */
	X11_SEQ_PERIOD = 1 << 16,
};

/* From a client's first byte. Xorg takes 'r' and 'R' from proxies, as 'l' and 'B'. */
static inline bool
x11_is_little_endian(uint8_t order)
{
	return order == 'l' || order == 'r';
}

static inline uint64_t
x11_pad(uint64_t length)
{
	return (length + 3) & ~(uint64_t)3;
}

/* The major opcode in the high byte and, for an extension, the minor in the low. */
typedef uint16_t X11Opcode;

static inline X11Opcode
x11_opcode(uint8_t major, uint8_t minor)
{
	return major << 8 | (major >= X11_FIRST_MAJOR ? minor : 0);
}

static inline X11Opcode
x11_request_opcode(Slice request)
{
	return x11_opcode(slice_u8(request, 0), slice_u8(request, 1));
}

static inline X11Opcode
x11_failed_opcode(Slice error)
{
	return x11_opcode(slice_u8(error, 10), slice_u16(error, 8));
}

static inline uint8_t
x11_event_code(Slice event)
{
	return slice_u8(event, 0) & ~X11_SENT;
}

static inline uint16_t
x11_short_seq(Slice response)
{
	return slice_u16(response, 2);
}

static inline uint64_t
x11_response_length(Slice response)
{
	if (slice_u8(response, 0) == X11_REPLY || x11_event_code(response) == X11_GENERIC_EVENT)
		return X11_RESPONSE_SIZE + 4 * (uint64_t)slice_u32(response, 4);
	return X11_RESPONSE_SIZE;
}

/* Copies a big request's first bytes without the extended length, so that its fields lie where
 * they would in an ordinary one. `buffer` may be where they already are. */
static inline Slice
x11_narrow_request(Slice request, uint8_t *buffer)
{
	memmove(buffer, request.bytes, X11_REQUEST_HEADER);
	memmove(buffer + X11_REQUEST_HEADER, request.bytes + X11_BIG_REQUEST_HEADER,
	        request.length - X11_BIG_REQUEST_HEADER);
	return (Slice){ buffer, request.length - 4, request.little_endian };
}
