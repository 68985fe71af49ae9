/* Finds messages by name, in order of time across all connections. */
#pragma once

#include "netplot/model/timeline.h"

typedef struct {
	MessageRef ref;       /* none if nothing matches */
	size_t number, total; /* "3 of 212" */
} SearchMatch;

/* The first match after `from`, or the last before it, going round at the ends. With no `from`, it
 * starts at `from_s`. A message matches if its name, or the atom, colour or font that it names,
 * contains `query` in any letter case. A reply is found through its request. */
SearchMatch timeline_search(const Timeline *timeline, const char *query, MessageRef from,
                            double from_s, bool backwards);

/* A range of time that shows a message among its neighbours. */
Range timeline_surroundings(const Timeline *timeline, MessageRef ref);
