/* Makes a local connection behave as one across a network. */
#include "capture/relay/remote.h"

#include <glib.h>
#include <xcb/xproto.h>

#include "protocol/x11/setup.h"
#include "protocol/x11/wire.h"

typedef enum {
	UNCONCERNED,
	BIG_REQUESTS,
	MIT_SHM,
	DRI2,
	DRI3,
	RANDR,
	EXTENSIONS,
} Extension;

static const char *const extension_names[EXTENSIONS] = {
	[BIG_REQUESTS] = "BIG-REQUESTS",
	[MIT_SHM] = "MIT-SHM",
	[DRI2] = "DRI2",
	[DRI3] = "DRI3",
	[RANDR] = "RANDR",
};

/* The 32-bit fields to spoil. Requests that carry a descriptor are not here: the relay drops it,
 * and they fail by themselves. */
static const struct {
	Extension extension;
	uint8_t minor, offset, fill;
} spoilt_fields[] = {
	{ MIT_SHM, 1, 8, 0xff }, /* Attach: no such segment, so Access, as over TCP */
	{ MIT_SHM, 7, 8, 0 },    /* CreateSegment: no size */
	{ DRI2, 1, 8, 0xff },    /* Connect: no driver of that type */
	{ DRI3, 1, 8, 0xff },    /* Open: no such provider */
	{ DRI3, 3, 4, 0 },       /* BufferFromPixmap: no such pixmap */
	{ DRI3, 5, 4, 0 },       /* FDFromFence: no such drawable */
	{ DRI3, 8, 4, 0 },       /* BuffersFromPixmap: no such pixmap */
	{ RANDR, 45, 4, 0 },     /* CreateLease: no such window */
};

enum {
	HEAD_SIZE = X11_RESPONSE_SIZE, /* which also holds all that we need of a request */
};

/* A place in a stream: within a message's head, or `body_left` bytes before the next message. */
typedef struct {
	uint8_t head[HEAD_SIZE];
	unsigned head_length;
	uint64_t body_left;
} Place;

struct Remote {
	bool little_endian, big_requests, set_up;
	Place request, response;
	uint16_t x_seq;
	uint8_t extension_of[256]; /* by major opcode */
	struct {
		bool unanswered;
		uint16_t x_seq;
	} queries[EXTENSIONS];
};

Remote *
remote_new(bool little_endian)
{
	Remote *remote = g_new0(Remote, 1);

	remote->little_endian = little_endian;
	return remote;
}

static Slice
view(const Remote *remote, const uint8_t *bytes, size_t length)
{
	return (Slice){ bytes, length, remote->little_endian };
}

static size_t
skip_body(Place *place, size_t available)
{
	size_t length = MIN(place->body_left, available);

	place->body_left -= length;
	return length;
}

static void
end_head(Place *place, uint64_t message_length)
{
	place->body_left = message_length - place->head_length;
	place->head_length = 0;
}

static void
note_query(Remote *remote, Slice fields)
{
	for (Extension extension = BIG_REQUESTS; extension < EXTENSIONS; extension++) {
		const char *name = extension_names[extension];

		if (slice_has(fields, 4, strlen(name)) && slice_u16(fields, 0) == strlen(name) &&
		    memcmp(fields.bytes + 4, name, strlen(name)) == 0 &&
		    !remote->queries[extension].unanswered) {
			remote->queries[extension].unanswered = true;
			remote->queries[extension].x_seq = remote->x_seq;
		}
	}
}

static void
spoil(Extension extension, uint8_t minor, unsigned offset, uint8_t *byte)
{
	for (size_t i = 0; i < G_N_ELEMENTS(spoilt_fields); i++) {
		if (spoilt_fields[i].extension == extension && spoilt_fields[i].minor == minor &&
		    spoilt_fields[i].offset / 4 == offset / 4)
			*byte = spoilt_fields[i].fill;
	}
}

/* Byte by byte, because a head may be cut anywhere and nothing is held back. */
static void
take_request_byte(Remote *remote, uint8_t *byte)
{
	Place *place = &remote->request;

	place->head[place->head_length++] = *byte;

	Slice head = view(remote, place->head, place->head_length);
	uint8_t major = slice_u8(head, 0), minor = slice_u8(head, 1);
	uint32_t words = slice_u16(head, 2);
	Extension extension = remote->extension_of[major];
	unsigned header =
		words == 0 && remote->big_requests ? X11_BIG_REQUEST_HEADER : X11_REQUEST_HEADER;

	if (place->head_length < header)
		return;
	if (header == X11_BIG_REQUEST_HEADER)
		words = slice_u32(head, 4);
	if (place->head_length > header)
		spoil(extension, minor, place->head_length - 1 - (header - X11_REQUEST_HEADER),
		      byte);

	uint64_t length = MAX(4 * (uint64_t)words, header);

	if (place->head_length < MIN(length, HEAD_SIZE))
		return;
	remote->x_seq++;
	if (major == XCB_QUERY_EXTENSION)
		note_query(remote, slice_part(head, header, HEAD_SIZE));
	if (extension == BIG_REQUESTS && minor == 0)
		remote->big_requests = true;
	end_head(place, length);
}

/* Passes over the whole requests, from `at` on, that are of no concern: nearly all of them. */
static uint8_t *
skip_plain_requests(Remote *remote, uint8_t *at, const uint8_t *end)
{
	uint16_t count = 0;

	while (end - at >= X11_REQUEST_HEADER && at[0] != XCB_QUERY_EXTENSION &&
	       !remote->extension_of[at[0]]) {
		ptrdiff_t length = 4 * slice_u16(view(remote, at, X11_REQUEST_HEADER), 2);

		if (length == 0 || length > end - at)
			break;
		at += length;
		count++;
	}
	remote->x_seq += count;
	return at;
}

void
remote_alter_requests(Remote *remote, uint8_t *bytes, size_t length)
{
	const uint8_t *end = bytes + length;

	while (bytes < end) {
		bytes += skip_body(&remote->request, end - bytes);
		if (remote->request.head_length == 0)
			bytes = skip_plain_requests(remote, bytes, end);
		if (bytes < end)
			take_request_byte(remote, bytes++);
	}
}

static void
note_reply(Remote *remote, Slice reply)
{
	uint16_t x_seq = x11_echo(reply);
	bool present = slice_u8(reply, 8);
	uint8_t major = slice_u8(reply, 9);

	for (Extension extension = BIG_REQUESTS; extension < EXTENSIONS; extension++) {
		if (remote->queries[extension].unanswered &&
		    remote->queries[extension].x_seq == x_seq) {
			remote->queries[extension].unanswered = false;
			if (present)
				remote->extension_of[major] = extension;
		}
	}
}

/* Returns the length of the message whose head is complete. */
static uint64_t
take_response_head(Remote *remote)
{
	Slice head = view(remote, remote->response.head, HEAD_SIZE);

	if (!remote->set_up) {
		remote->set_up = true;
		return X11_SERVER_SETUP_HEADER + 4 * slice_u16(head, 6);
	}
	if (slice_u8(head, 0) == X11_REPLY)
		note_reply(remote, head);
	return x11_response_length(head);
}

void
remote_watch_responses(Remote *remote, const uint8_t *bytes, size_t length)
{
	Place *place = &remote->response;

	for (size_t at = 0; at < length;) {
		at += skip_body(place, length - at);

		size_t wanted =
			(remote->set_up ? HEAD_SIZE : X11_SERVER_SETUP_HEADER) - place->head_length;
		size_t taken = MIN(wanted, length - at);

		memcpy(place->head + place->head_length, bytes + at, taken);
		place->head_length += taken;
		at += taken;
		if (taken == wanted)
			end_head(place, take_response_head(remote));
	}
}
