/* The messages that match a query, in order of time across all connections. */
#pragma once

#include "netplot/model/timeline.h"

typedef struct {
	const Timeline *timeline;
	PackedTable rows;
} MessageList;

/* A message must match every word of `query`, and none that starts with '-'. A word matches, in
 * any letter case, a part of its name, of the atom, colour or font that it names, or of a function
 * that waited for it; a reply is found through its request. A word may also be a resource's id, as
 * 0x40050a, or is:request, is:reply, is:event, is:error or is:wait.
 *
 * `only` and `progress` may be NULL. If `progress` stops the search, the list is incomplete. */
MessageList *message_list_new(const Timeline *timeline, const char *query,
                              const PlotConnection *only, InputProgress progress, void *data);
void message_list_free(MessageList *list);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MessageList, message_list_free)

MessageRef message_list_get(const MessageList *list, size_t index);
/* The first at or after a moment; the length if there is none. */
size_t message_list_at(const MessageList *list, double time_s);
/* Whether the list has the message. If not, `*index` is that of the next one. */
bool message_list_find(const MessageList *list, MessageRef ref, size_t *index);
/* The one after `from`, or before it, going round at the ends. With no `from`, it starts at
 * `from_s`. The list must not be empty. */
size_t message_list_step(const MessageList *list, MessageRef from, double from_s, bool backwards);

/* A range of time that shows a message among its neighbours. */
Range timeline_surroundings(const Timeline *timeline, MessageRef ref);
