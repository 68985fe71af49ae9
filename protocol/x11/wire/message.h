/* What the framer finds in a stream. */
#pragma once

#include "protocol/x11/model/screen.h"
#include "protocol/x11/schema/meaning.h"
#include "protocol/x11/schema/schema.h"
#include "protocol/x11/wire/protocol.h"

typedef enum {
	X11_TO_SERVER,
	X11_TO_CLIENT,
} X11Direction;

typedef enum {
	X11_MESSAGE_REQUEST,
	X11_MESSAGE_REPLY,
	X11_MESSAGE_EVENT,
	X11_MESSAGE_ERROR,
} X11MessageKind;

typedef enum {
	/* A reply that further replies to the same request follow. */
	X11_MESSAGE_MORE = 1 << 0,
	/* A reply: this connection asked the same before, and got the same answer. */
	X11_MESSAGE_REPEAT = 1 << 1,
	/* An event made by SendEvent. */
	X11_MESSAGE_SENT = 1 << 2,
	/* `x_seq` is not known. */
	X11_MESSAGE_UNNUMBERED = 1 << 3,
	/* Its framing, number or name is inferred: after lost bytes, or from another connection. */
	X11_MESSAGE_INFERRED = 1 << 4,
} X11MessageFlags;

typedef struct {
	X11MessageKind kind;
	unsigned flags;
	int64_t time_ns;     /* of the bytes that ended it */
	uint64_t x_seq;      /* in full; KeymapNotify bears that of the message before it */
	uint64_t length;     /* on the wire */
	uint64_t end_offset; /* in its stream, just past its last byte */
	/* Never NULL; a reply has its request's. See x11_type_is_known(). */
	const X11Type *type;
	const X11Meaning *meaning;
	const X11Type *request; /* of an error: the request that failed; otherwise NULL */
	X11Opcode opcode;       /* of a request, or of the one that failed */
	/* From its start, up to the context's `max_bytes` or the first lost byte. These two leave
	 * out the extended length of a big request. */
	Slice bytes;
	uint64_t size; /* what `bytes` would be if whole */
} X11Message;

/* A message that xcb-proto lacks gets a type with only a name, an index and a kind. */
static inline bool
x11_type_is_known(const X11Type *type)
{
	return type->index < x11_n_types;
}

static inline const X11Layout *
x11_message_layout(const X11Message *message)
{
	return message->kind == X11_MESSAGE_REPLY ? &message->type->reply : &message->type->layout;
}

/* The name in a message whose meaning has a `text`, up to 255 bytes; without bytes if none. */
static inline Slice
x11_message_text(const X11Message *message)
{
	const X11Layout *layout = x11_message_layout(message);
	bool in_reply = message->meaning->role == X11_ROLE_ATOM_NAME;
	uint64_t end, count;

	if (!message->meaning->text || (message->kind == X11_MESSAGE_REPLY) != in_reply)
		return (Slice){ 0 };
	end = x11_layout_measure(layout, message->bytes);
	count = end - layout->size < UINT8_MAX ? end - layout->size : UINT8_MAX;
	if (x11_pad(end) != message->size || !slice_has(message->bytes, layout->size, count))
		return (Slice){ 0 };
	return slice_part(message->bytes, layout->size, count);
}

typedef enum {
	X11_SETUP_REFUSED,
	X11_SETUP_ACCEPTED,
	X11_SETUP_AUTHENTICATE,
} X11SetupStatus;

/* From the server's setup. Zero stands for not seen. */
typedef struct {
	X11SetupStatus status;
	uint32_t release, resource_base, resource_mask;
	unsigned n_screens;
	X11Screen screens[X11_MAX_SCREENS];
} X11ServerSetup;

/* Either half of connection setup. */
typedef struct {
	int64_t time_ns;
	uint64_t length;
	Slice bytes;                  /* up to the context's `max_bytes` or the first lost byte */
	const X11ServerSetup *server; /* NULL for the client's half */
} X11Setup;
