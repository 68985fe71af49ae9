/* One direction of a link, which all connections share: when it is busy.
 *
 * Chains that run at once are simulated in the order of the trace, which on another link is not
 * the order of time. So data may be given to the link for a time before data given earlier, and
 * takes the gaps that are left. */
#pragma once

#include <glib.h>

typedef struct {
	double begin_s, end_s;
} BusySpell;

/* All zero is idle. */
typedef struct {
	BusySpell *spells; /* disjoint and in order; the oldest are forgotten */
	unsigned count;
	double free_s;    /* the end of the last */
	unsigned version; /* rises with each change */
} LinkQueue;

/* Returns when the link has carried data that is ready at `time_s` and takes `length_s`. */
double link_queue_carry(LinkQueue *queue, double time_s, double length_s);

/* Returns when a lone packet, too small to hold up others, starts to cross. */
double link_queue_pass(const LinkQueue *queue, double time_s);

void link_queue_clear(LinkQueue *queue);
