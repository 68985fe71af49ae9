/* The link: a thread that carries packets between two sites, each at the time its shaper gives.
 * It lasts as long as the sandbox. */
#pragma once

#include "lab/site.h"

typedef struct Wire Wire;

typedef struct {
	uint64_t packets, lost;
	uint64_t bytes; /* of IP, lost or not */
	/* The packets that found the link empty, as a ping does, and their total lateness. */
	uint64_t timed;
	int64_t late_ns;
} WireCounts;

typedef struct {
	WireCounts to_desk, to_host;
	int64_t busy_since_ns; /* when the latest stretch of traffic began */
	int64_t busy_until_ns; /* when its last packet arrived, or will */
} WireState;

/* Until wire_engage(), only the link's delay applies: a transport starts quickly, and yet its TCP
 * learns the true round-trip time. */
Wire *wire_start(const Site *host, const Site *desk, const Link *link);

/* Applies the rest of the link, and counts from zero. */
void wire_engage(Wire *wire);

WireState wire_state(Wire *wire);

/* The round-trip time that packets really met, without queueing or jitter; NAN if none crossed. */
double wire_achieved_rtt_s(const WireState *state, const Link *link);
