/* A trace has no titles, so a window is known by its place: "root", "pop-up 3", "in top-level 2".
 */
#pragma once

#include "analyse/base/message_type.h"

/* Of the roots and of the windows that one connection made. All zero is empty. */
typedef struct {
	GHashTable *by_id;
	unsigned n_top_levels;
} WindowNames;

/* Each returns the bytes of memory that it took. */
size_t window_names_add_roots(WindowNames *names, const TraceServer *server);
size_t window_names_note(WindowNames *names, const MessageType *type, const TraceMessage *request);

/* NULL if it has no name. */
const char *window_names_find(const WindowNames *names, uint32_t id);

void window_names_clear(WindowNames *names);
