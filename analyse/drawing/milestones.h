/* Finds the moments of a start-up: connected, mapped, painted and settled.
 *
 * Each burst is judged beside those before and after it. One that keeps recurring is a cursor, a
 * clock or an animation, and is ignored. The others join into pieces of work, and the start-up has
 * settled at the end of the last with many waits or much painting. */
#pragma once

#include "analyse/drawing/burst.h"
#include "analyse/simulator/simulator.h"
#include "analyse/totals/budget.h"

typedef struct {
	int64_t time_ns; /* 0 if not reached */
	uint64_t round_trips, bytes;
	TimeSpent spent;
	RunProgress *predicted; /* on each link */
} Moment;

enum {
	NEIGHBOURS = 16, /* on each side of a burst */
	KEPT_BURSTS = 2 * NEIGHBOURS + 1,
};

typedef struct {
	Burst burst;
	uint64_t round_trips; /* with those that told the client nothing new */
	uint64_t drawn_waits; /* `burst.waits` at its last drawing */
	int64_t pause_ns;     /* before it */
	bool first_paint, after_input, by_timer;
	bool whole_frame; /* it has sent large images, and then asked the same as before */
	Moment end;       /* its last drawing, or its last new answer if many follow that */
} PastBurst;

typedef struct {
	const Simulator *simulator;
	const TimeBudget *budget;
	size_t n_links;
	Moment moments[MILESTONES];
	Moment now;
	int64_t acted_ns; /* when any client last wrote or stopped waiting */
	int64_t drew_ns;  /* when any last drew or mapped a window */
	PastBurst present, past[KEPT_BURSTS];
	bool drew;              /* since the last wait */
	bool had_input;         /* since the last pause */
	uint64_t ended, judged; /* counts of bursts */

	Burst work;
	int64_t since_work_ns, since_settled_ns;
	uint64_t later_waits; /* since it settled */
	uint64_t largest_paint_bytes;
	bool animates;      /* a routine sends whole images */
	bool painted, over; /* as far as the bursts have been judged */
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
