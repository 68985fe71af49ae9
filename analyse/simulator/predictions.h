/* Which links are simulated, and what the report says of them. */
#pragma once

#include "analyse/drawing/milestones.h"

typedef struct {
	Link *links; /* those asked for, then any that the comparison of transports needs */
	size_t count, asked;
	size_t transports[LINK_VIAS]; /* indices of one link, by each transport */
	int cost_link;                /* the index that was asked for, or -1 */
	bool never_own; /* findings are costed on a simulated link, whatever the trace's is */
	const Report *costed_like; /* as in AnalysisOptions */
	/* The cost, on each link, of waits that may not be as the graph has them. */
	double *inferred_s, *paced_s;
} Predictions;

/* With no links, two usual ones are taken. `cost_link` is one of `links`, or NULL. */
void predictions_init(Predictions *predictions, const Link *links, size_t n_links,
                      const Link *cost_link);
void predictions_clear(Predictions *predictions);

void predictions_wait(Predictions *predictions, const GraphWait *wait, const double *costs_s);

/* Sets the predictions, the cost link and their caveats, once the totals and the path are in the
 * report. `offset_s` is the graph's origin. Returns the index of the cost link's costs. */
size_t predictions_report(const Predictions *predictions, const Simulator *simulator,
                          const Milestones *milestones, double offset_s, Report *report);
