/* Puts a cost on every wait, stall and byte, for the one link that a report is about. */
#pragma once

#include "analyse/advice/evidence.h"
#include "analyse/advice/frames.h"

/* The link that findings are costed on. */
typedef struct {
	size_t index;                        /* into Delays.costs_s */
	double transfer_s[TRACE_DIRECTIONS]; /* the time there that bytes take */
} Costing;

typedef struct FindingRule FindingRule;
typedef struct Cost Cost;

/* The waits, the bytes or the stalls of one Delays; or the small messages of one name. */
struct Cost {
	Delays *delays;        /* NULL for small messages */
	const TraceName *name; /* NULL if no request is to blame */
	X11Role role;
	uint32_t traits, stack_id;
	CallPlace place;
	uint64_t count, bytes;
	double link_s;  /* what the link adds */
	double other_s; /* the time of the server or another client */
	Cost *waits;    /* of bytes or server's time: the waits that they were part of; or NULL */
	/* Set by findings_report(). */
	const FindingRule *rule;
	unsigned finding; /* its index, plus 1; or 0 */
	double saved_s;
};

/* An array of Cost. The report must have its totals and its cost link. */
GPtrArray *costs_list(const Evidence *evidence, const Costing *costing, const Report *report);
/* Sets ReportTraffic.cost_s of each request. */
void costs_by_request(const GPtrArray *costs, Report *report);

/* What it adds to its caller's time. */
static inline double
cost_total_s(const Cost *cost)
{
	return cost->link_s + (cost->traits & DELAY_REPLY ? 0 : cost->other_s);
}

static inline uint64_t
cost_round_trips(const Cost *cost)
{
	return cost->traits & DELAY_REPLY ? cost->count : 0;
}
