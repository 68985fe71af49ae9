/* What each name in a trace means, and where its messages keep the fields that matter. */
#pragma once

#include "protocol/trace/record.h"
#include "protocol/x11/schema/meaning.h"

typedef struct {
	const TraceName *name;
	const X11Meaning *meaning;
	X11Role role;
	int subject, other, width, height; /* indices of arguments, or -1 */
	bool off_screen; /* it makes or frees a resource that is no window, so brings no event */
} MessageType;

/* All zero is empty. */
typedef struct {
	MessageType **by_id; /* by TraceName.id; NULL until it is used */
	unsigned count;
} MessageTypes;

const MessageType *message_types_add(MessageTypes *types, const TraceName *name);
void message_types_clear(MessageTypes *types);

static inline const MessageType *
message_types_find(MessageTypes *types, const TraceName *name)
{
	if (G_LIKELY(name->id < types->count && types->by_id[name->id]))
		return types->by_id[name->id];
	return message_types_add(types, name);
}

/* 0 if the message does not have that argument. */
static inline uint32_t
message_argument(const TraceMessage *message, int index)
{
	return (unsigned)index < message->n_args ? message->args[index] : 0;
}
