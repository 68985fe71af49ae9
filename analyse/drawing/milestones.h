/* Finds the moments of a start-up: connected, mapped, painted and settled.
 *
 * Traffic falls into bursts, parted by pauses in the clients' own time, so that the link makes no
 * difference. A burst like several before it is periodic, and ignored. The others join into pieces
 * of work, and the start-up has settled at the end of the last with many waits or much painting. */
#pragma once

#include "analyse/simulator/simulator.h"
#include "analyse/totals/budget.h"

typedef struct {
	int64_t time_ns; /* 0 if not reached */
	uint64_t round_trips, bytes;
	TimeSpent spent;
	RunProgress *predicted; /* on each link */
} Moment;

typedef struct {
	uint64_t waits, draws, pixels;
} Burst;

enum {
	REMEMBERED_BURSTS = 32,
};

typedef struct {
	const Simulator *simulator;
	const TimeBudget *budget;
	size_t n_links;
	Moment moments[MILESTONES];
	Moment now;
	int64_t acted_ns; /* when any client last wrote or stopped waiting */
	Burst burst, work, past[REMEMBERED_BURSTS];
	Burst routine; /* the most that an established period has held */
	/* A paint on its own that last moved "settled", which moves back if the paint recurs. */
	Burst lone;
	Moment before_lone;
	unsigned bursts;
	int64_t since_work_ns, since_settled_ns;
	bool over;
} Milestones;

void milestones_init(Milestones *milestones, const TimeBudget *budget, const Simulator *simulator,
                     size_t n_links);
void milestones_clear(Milestones *milestones);

/* The first comes before the simulator has taken the write, and the others after it has taken
 * theirs. */
void milestones_before_write(Milestones *milestones, const GraphWrite *write);
void milestones_write(Milestones *milestones, const GraphWrite *write);
void milestones_delivery(Milestones *milestones, const GraphDelivery *delivery);
void milestones_wait(Milestones *milestones, const GraphWait *wait);

/* The moments as they would be if the trace ended here. Clear the copy after use. */
void milestones_conclude(const Milestones *milestones, Milestones *copy);
