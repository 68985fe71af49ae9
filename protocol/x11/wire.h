/* The facts of X framing that xcb-proto's XML leaves out. */
#pragma once

#include "protocol/x11/bytes.h"

enum {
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

	/* Where the codes that a server gives to extensions begin. */
	X11_FIRST_MAJOR = 128,
	X11_FIRST_EVENT = 64,
	X11_FIRST_ERROR = 128,

	/* Responses echo only the low 16 bits of a request's number. */
	X11_ECHO_PERIOD = 1 << 16,
};

/* The major opcode in the high byte and, for an extension, the minor in the low. */
typedef uint16_t X11Opcode;

static inline X11Opcode
x11_opcode(uint8_t major, uint8_t minor)
{
	return major << 8 | (major >= X11_FIRST_MAJOR ? minor : 0);
}

static inline X11Opcode
x11_request_opcode(X11Bytes request)
{
	return x11_opcode(x11_u8(request, 0), x11_u8(request, 1));
}

static inline X11Opcode
x11_failed_opcode(X11Bytes error)
{
	return x11_opcode(x11_u8(error, 10), x11_u16(error, 8));
}

static inline uint8_t
x11_event_code(X11Bytes event)
{
	return x11_u8(event, 0) & ~X11_SENT;
}

static inline uint16_t
x11_echo(X11Bytes response)
{
	return x11_u16(response, 2);
}

static inline uint64_t
x11_response_length(X11Bytes response)
{
	if (x11_u8(response, 0) == X11_REPLY || x11_event_code(response) == X11_GENERIC_EVENT)
		return X11_RESPONSE_SIZE + 4 * (uint64_t)x11_u32(response, 4);
	return X11_RESPONSE_SIZE;
}

/* Copies a big request's first bytes without the extended length, so that its fields lie where
 * they would in an ordinary one. `buffer` may be where they already are. */
static inline X11Bytes
x11_narrow_request(X11Bytes request, uint8_t *buffer)
{
	memmove(buffer, request.data, X11_REQUEST_HEADER);
	memmove(buffer + X11_REQUEST_HEADER, request.data + X11_BIG_REQUEST_HEADER,
	        request.length - X11_BIG_REQUEST_HEADER);
	return (X11Bytes){ buffer, request.length - 4, request.big_endian };
}
