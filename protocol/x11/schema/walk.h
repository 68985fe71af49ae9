/* Goes through the fields of a message, as the tables describe them. */
#pragma once

#include "protocol/x11/schema/schema.h"

typedef struct {
	const X11Field *field;
	const X11Scope *scope; /* the struct or message that the field is in */
	uint64_t count;        /* as the message states it */
	/* For a list of numbers, characters or bytes: as many of them as we have. */
	Slice items;
} X11List;

/* The fields of an unnamed case come as if they were the switch's own. */
typedef struct {
	/* A field that is no list. `value` is as from x11_field_read(). */
	void (*value)(void *data, const X11Field *field, uint64_t value);
	/* A list of anything but structs. */
	void (*values)(void *data, const X11List *list);

	/* Each of these may be NULL. */
	void (*begin_struct)(void *data, const X11Field *field);
	void (*end_struct)(void *data);
	/* A list of structs. Returns how many of them to visit; without it, all are. */
	uint64_t (*begin_list)(void *data, const X11List *list);
	void (*end_list)(void *data, const X11List *list, uint64_t n_visited);
} X11Visitor;

typedef enum {
	X11_WALK_WHOLE,
	X11_WALK_CUT,       /* some fields lie in the part that we do not have */
	X11_WALK_MALFORMED, /* some would lie beyond the end of the message */
} X11WalkStatus;

typedef struct {
	X11WalkStatus status;
	uint64_t end; /* of the last field, if whole */
} X11WalkResult;

/* `bytes` is the start of a message of `length` bytes. Both leave out the extended length of a big
 * request. Whatever is begun is ended, and the work is proportional to `bytes`. */
X11WalkResult x11_walk(const X11Layout *layout, Slice bytes, uint64_t length,
                       const X11Visitor *visitor, void *data);
