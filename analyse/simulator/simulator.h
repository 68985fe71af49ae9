/* Runs the dependency graph on other links as it goes by. Every predicted time, and the cost of
 * every wait, comes from here. Moments are seconds from the graph's origin. */
#pragma once

#include "analyse/base/range.h"
#include "analyse/graph/graph.h"

typedef struct Simulator Simulator;
typedef struct SimulatedConnection SimulatedConnection;

/* A node on one link. */
typedef struct {
	double client_s;  /* when the client wrote it, or got it */
	double carried_s; /* when the link had carried it; for a delivery, as `client_s` */
	double server_s;  /* when the server got it, or sent it; NAN for a poll that is left out */
} NodeTimes;

/* How far the run on one link has got. */
typedef struct {
	double time_s;
	double latency_s;                    /* so far, in waits that follow one another */
	double transfer_s[TRACE_DIRECTIONS]; /* and in waiting for bytes to cross */
} RunProgress;

/* A simulated time, held to where adding a time of day cannot overflow. */
static inline int64_t
simulator_ns(double time_s)
{
	return MAX(MIN(time_s * 1e9, 3e18), -1e18);
}

/* Borrows the links and the range, which may change until the first node. Waits are costed on the
 * first `n_costed` links; the others give only times. */
Simulator *simulator_new(const Link *links, size_t n_links, size_t n_costed,
                         const TimeRange *range);
/* Gives the time of the graph's origin, before any node. */
void simulator_begin(Simulator *simulator, int64_t origin_ns);
void simulator_free(Simulator *simulator);

/* `*connection` starts as NULL, and the caller g_free()s it. */
void simulator_write(Simulator *simulator, SimulatedConnection **connection,
                     const GraphWrite *write);
void simulator_deliver(Simulator *simulator, SimulatedConnection **connection,
                       const GraphDelivery *delivery);

/* Returns what the wait costs on each link, and after those on the trace's own: the time that the
 * link's delay or another client adds, less what an earlier wait has been charged. */
const double *simulator_wait(Simulator *simulator, const GraphWait *wait);

/* One for each link; they last while the node does, until the next call above. */
const NodeTimes *simulator_times(const Simulator *simulator, const GraphNode *node);

/* Where a wait lies on the first link, as times of the trace's clock, from when its request has
 * crossed. False if it is a poll that is left out there. */
bool simulator_place_wait(const Simulator *simulator, const GraphWait *wait, int64_t *begin_ns,
                          int64_t *end_ns);

/* When every chain had got as far as it has now; or, without `all`, the one that acted last. */
RunProgress simulator_progress(const Simulator *simulator, size_t link, bool all);
/* The same for the range, with its duration as the time. */
RunProgress simulator_result(const Simulator *simulator, size_t link);
/* False for `ssh -C` where the trace does not say how well its bytes compress. */
bool simulator_knows(const Simulator *simulator, size_t link);
