/* Divides the time of the trace among transfer, latency, the server, events and the client. */
#pragma once

#include "analyse/base/range.h"
#include "analyse/graph/graph.h"

/* Set the range; the rest starts as zero. */
typedef struct {
	const TimeRange *range;
	Cover parts[PART_CLIENT]; /* each holds its part, and those that outrank it */
} TimeBudget;

/* The totals of TimeBudget.parts at one moment. */
typedef struct {
	int64_t totals_ns[PART_CLIENT];
} TimeSpent;

void time_budget_clear(TimeBudget *budget);

/* Takes a step that was held up, or that opens a connection. */
void time_budget_step(TimeBudget *budget, const Step *step);
void time_budget_wait(TimeBudget *budget, const GraphWait *wait);

TimeSpent time_budget_spent(const TimeBudget *budget);
/* Divides a duration into its parts, given what had been spent at its end. */
void time_spent_divide(TimeSpent spent, double duration_s, double time_s[PARTS]);
