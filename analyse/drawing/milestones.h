/* Finds the moments of a start-up: connected, mapped, painted and settled.
 *
 * Traffic falls into bursts, parted by pauses in the clients' own time, so that the link makes no
 * difference. A burst like several before it is periodic, and ignored. The others join into chains,
 * and the start-up has settled at the end of the last chain with many waits or much painting. */
#pragma once

#include "analyse/network/ledger.h"
#include "analyse/predict/replay.h"

typedef struct {
	int64_t time_ns; /* 0 if not reached */
	uint64_t round_trips, bytes;
	int64_t spent_ns[PART_CLIENT]; /* the totals of Ledger.parts */
	double *predicted_s;
} Moment;

typedef struct {
	uint64_t waits, draws, area;
} Burst;

enum {
	REMEMBERED_BURSTS = 32,
};

typedef struct {
	const Replay *replay;
	const Ledger *ledger;
	Moment moments[MILESTONES];
	Moment now;  /* the caller keeps its time and totals up to date */
	Burst burst; /* the caller counts into this */
	Burst chain, past[REMEMBERED_BURSTS];
	Burst routine; /* the most that an established period has held */
	/* A paint on its own that last moved "settled", which moves back if the paint recurs. */
	Burst lone;
	Moment before_lone;
	unsigned bursts;
	int64_t since_chain_ns, since_settled_ns;
	bool over;
} Milestones;

void milestones_init(Milestones *milestones, const Ledger *ledger, const Replay *replay,
                     size_t n_links);
void milestones_clear(Milestones *milestones);

/* Sets the milestone to now, unless it has been reached. */
void milestones_reach(Milestones *milestones, Milestone milestone);

/* A client has mapped a top-level window. */
void milestones_map(Milestones *milestones);

/* Every client has been silent for so long of its own time. */
void milestones_pause(Milestones *milestones, int64_t own_ns);

/* The start-up is over: the trace has ended, or the user has begun to work. */
void milestones_end(Milestones *milestones);
