/* The state of one pass over a trace, which client.c and its neighbours feed and summary.c turns
 * into a Report. */
#pragma once

#include "analyse/advice/evidence.h"
#include "analyse/analysis.h"
#include "analyse/drawing/milestones.h"
#include "analyse/drawing/responsiveness.h"
#include "analyse/drawing/screen.h"
#include "analyse/network/ledger.h"

/* What a report must own up to, beyond the trace's own caveats. */
typedef struct {
	uint64_t counts[TRACE_CAVEAT_KINDS];
	bool drops_counted;
	uint64_t hole_bytes, mid_stream, inferred, unnumbered, unpaired, refused, pauses;
} Doubts;

typedef struct {
	Report *report;
	AnalysisObserver observer;
	const Link *links;
	size_t n_links;
	const Link *cost_link;
	Bound from, to;     /* times, or none */
	GHashTable *chosen; /* the ids of the connections to analyse, or NULL for all */

	int64_t begin_ns, end_ns; /* of the first packet, and of the last message; 0 until then */
	int64_t data_ns;          /* of the last payload on any connection */
	struct {
		uint32_t id; /* of the last connection to fill the link */
		int64_t time_ns;
	} bulk;
	bool range_begun;
	GQueue clients;
	GQueue answered; /* those with an open wait and no more answers due, the stalest first */

	Catalogue catalogue;
	Ledger ledger;
	Replay *replay;
	Milestones milestones;
	Screen screen;
	Responsiveness responsiveness;
	Evidence evidence;
	GHashTable *sites; /* ReportSite, by stack id */
	Doubts doubts;
	uint64_t busiest; /* the round trips of the connection that gave Report.path */
} Pass;

/* Takes a record that names a connection. */
void client_record(Pass *pass, const TraceRecord *record);

/* Traffic was left out, so nothing that is open can be finished. */
void clients_interrupt(Pass *pass);

/* Ends the connections that remain, as when the pass is stopped early. */
void clients_abandon(Pass *pass);

void summary_make(Pass *pass);
