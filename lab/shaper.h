/* One direction of a link, as arithmetic: when a packet arrives, if it does.
 *
 *     queue -> transmitter (rate) -> loss -> delay and jitter
 */
#pragma once

#include "common/link.h"

typedef struct {
	Link link;
	GRand *random;
	int64_t free_ns;    /* when the transmitter has sent all that it holds */
	int64_t arrival_ns; /* of the latest packet */
} Shaper;

/* `direction` gives each its own run of random numbers from the link's seed. */
void shaper_init(Shaper *shaper, const Link *link, unsigned direction);
void shaper_clear(Shaper *shaper);

/* Returns false if the packet is lost. Packets never overtake one another. */
bool shaper_send(Shaper *shaper, int64_t time_ns, size_t length, int64_t *arrival_ns);
