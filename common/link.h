/* A network link, as users write it: rtt=100ms,rate=10Mbit. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
	int64_t rtt_ns;
	double rate_bps; /* IP bits each way; 0 is unlimited */
	int64_t jitter_ns;
	double loss; /* the share of packets lost, 0 to 1 */
	uint64_t seed;
	uint64_t queue_bytes;  /* 0 is a queue that loses nothing */
	uint64_t window_bytes; /* the TCP receive window; 0 leaves it to the kernel */
} Link;

enum {
	LINK_PAPER_RATES = 5,
	LINK_PAPER_DELAYS = 4,
	LINK_PAPER_GRID = LINK_PAPER_RATES * LINK_PAPER_DELAYS,
};

/* Keys: rtt, rate, jitter, loss, seed, queue and window. */
bool link_parse(const char *text, Link *link, GError **error);

/* The usual spelling, which link_parse() reads back. The caller frees it. */
char *link_to_string(const Link *link);

bool link_equal(const Link *a, const Link *b);

/* A cell of Packard and Gettys's grid: shortest delay first and, within it, highest rate first. */
Link link_paper(unsigned cell);
