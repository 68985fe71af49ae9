/* What an action took as recorded, and would take on each simulated link. */
#pragma once

#include "analyse/drawing/desk.h"

#define NO_ACTION_TIMES ((ReportActionTimes){ NAN, NAN, NAN, NAN, NAN, NAN })

/* A press, and what has been found to be its doing. */
typedef struct {
	const DeskEntry *press, *release;
	const DeskEntry *first, *last; /* paints */
	bool tentative;                /* those are like a routine's, but came promptly */
	GPtrArray *turns;
	bool maps;
	uint64_t pixels;
	int64_t idle_ns; /* the clients' own time since its last input or work */
	bool rested;     /* and in that time they did what they do when idle */

	GPtrArray *motions;
	unsigned answered; /* how many of those a frame has followed */
	uint64_t frames;
	GArray *lags_s;
} Action;

/* The row's `predictions` has every simulated link, and is the caller's to free. */
ReportAction action_row(const Desk *desk, const Action *action);
