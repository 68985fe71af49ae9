/* A network link, as users write it: rtt=100ms,rate=10Mbit. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* How X crosses the link. */
typedef enum {
	LINK_VIA_RAW,
	LINK_VIA_SSH,
	LINK_VIA_SSH_COMPRESSED,
} LinkVia;

#define LINK_VIAS (LINK_VIA_SSH_COMPRESSED + 1)

typedef struct {
	int64_t rtt_ns;
	double rate_bps; /* IP bits each way; 0 is unlimited */
	int64_t jitter_ns;
	double loss; /* the share of packets lost, 0 to 1 */
	uint64_t seed;
	uint64_t queue_bytes;  /* 0 is a queue that loses nothing */
	uint64_t window_bytes; /* the TCP receive window; 0 leaves it to the kernel */
	LinkVia via;
	unsigned mtu; /* the largest IP packet; 0 is LINK_DEFAULT_MTU */
	bool ipv6;
} Link;

enum {
	LINK_DEFAULT_MTU = 1500,
	LINK_PAPER_RATES = 5,
	LINK_PAPER_DELAYS = 4,
	LINK_PAPER_GRID = LINK_PAPER_RATES * LINK_PAPER_DELAYS,
};

/* Keys: rtt, rate, jitter, loss, seed, queue, window, via, mtu and ip. */
bool link_parse(const char *text, Link *link, GError **error);

/* The usual spelling, which link_parse() reads back. The caller frees it. */
char *link_to_string(const Link *link);

static inline unsigned
link_mtu(const Link *link)
{
	return link->mtu ? link->mtu : LINK_DEFAULT_MTU;
}

bool link_equal(const Link *a, const Link *b);

/* A cell of Packard and Gettys's grid: shortest delay first and, within it, highest rate first. */
Link link_paper(unsigned cell);
