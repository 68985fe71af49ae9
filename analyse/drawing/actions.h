/* Follows each press, scroll and drag to the drawing that it brings about, in any client of the
 * same server. docs/actions.md gives the rules. */
#pragma once

#include "analyse/drawing/desk.h"
#include "analyse/totals/provenance.h"

typedef struct {
	const Simulator *simulator;
	const TimeRange *range;
	const Link *links;
	size_t n_links;
	const Provenance *provenance;
	GHashTable *desks; /* by Path */
	const Path *last_path;
	Desk *last_desk;
	GArray *finished; /* ReportAction */
	uint64_t dropped;
} Actions;

/* `links` are the simulator's. */
void actions_init(Actions *actions, const Simulator *simulator, const Link *links, size_t n_links,
                  const TimeRange *range, const Provenance *provenance);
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
