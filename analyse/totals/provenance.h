/* What a report says of the trace itself: how it was made, its marks, and what it lacks. */
#pragma once

#include "analyse/base/range.h"
#include "analyse/graph/graph.h"

/* Set the range; the rest starts as zero. */
typedef struct {
	const TimeRange *range;
	GArray *notes; /* ReportNote */
	GArray *marks; /* ReportMark, with times from `first_mark_ns` */
	int64_t first_mark_ns, launch_ns, stop_ns, stopped_ns;
	uint64_t caveats[TRACE_CAVEAT_KINDS];
	bool drops_counted, paused, began_paused;
	uint64_t connections, pauses, hole_bytes, undecoded_bytes, mid_stream, refused;
	bool attached; /* so the display was asked for what the setup would have said */
	uint64_t inferred, unnumbered, unpaired;
	uint64_t waits, round_trips, stacks;
	ReportHang hang;
	int64_t hang_begin_ns;
} Provenance;

void provenance_clear(Provenance *provenance);

/* Takes any record but a packet, or a message without flags. Returns true if traffic was left out
 * here, so that nothing that is open can be finished. */
bool provenance_record(Provenance *provenance, const TraceRecord *record);
void provenance_wait(Provenance *provenance, const GraphWait *wait);

Certainty provenance_waits_certainty(const Provenance *provenance);

/* Sets the notes, marks, caveats and certainties. The origin must have been set. */
void provenance_report(const Provenance *provenance, Report *report);
/* Names the program, once the connections are in the report. `whole` says that none is left out. */
void provenance_name_program(Report *report, bool whole);
