/* Follows each press, scroll and drag to the drawing that it brings about, in any client of the
 * same server.
 *
 * Traffic falls into bursts, parted by pauses in the clients' own time. An action's first burst
 * with drawing is its first paint. Later ones are part of it while they follow without a long
 * pause and paint much, or ask the server something new. Bursts like those that come while no
 * action is open, as a cursor's do, are never part of it. Presses that come while the program is
 * busy take the paints that follow in turn. */
#pragma once

#include "analyse/simulator/simulator.h"

typedef struct {
	const Simulator *simulator;
	const TimeRange *range;
	size_t n_links;
	GHashTable *desks; /* by Path */
	const Path *last_path;
	struct Desk *last_desk;
	GArray *finished; /* ReportAction */
	uint64_t dropped;
} Actions;

void actions_init(Actions *actions, const Simulator *simulator, size_t n_links,
                  const TimeRange *range);
void actions_clear(Actions *actions);

/* Each comes after the simulator has taken the same. */
void actions_write(Actions *actions, const GraphWrite *write);
void actions_delivery(Actions *actions, const GraphDelivery *delivery);
void actions_wait(Actions *actions, const GraphWait *wait);
/* The last client of a server has gone. */
void actions_end(Actions *actions, const Path *path);

/* Lists the actions, with those still open as far as they have got. The origin, the marks and the
 * predictions must be in the report. `offset_s` is the graph's origin. */
void actions_report(const Actions *actions, double offset_s, Report *report);
