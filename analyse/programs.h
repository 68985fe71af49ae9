/* Parts a trace into programs, each with an analysis of its own, and adds up each process.
 *
 * A recorded command is one program with all its helpers. Without a command, each process is a
 * program; connections whose process is unknown make one for each user and display. Memory grows
 * with the programs that run at once, and not with the trace. */
#pragma once

#include "analyse/analysis.h"

enum {
	RECENT_SECONDS = 10,
};

typedef struct {
	uint64_t round_trips, bytes;
	int64_t delay_ns; /* Total Network Delay */
} ProcessLoad;

typedef struct {
	ReportClient client;
	unsigned connections; /* that are open */
	int64_t closed_ns;    /* when the last of them ended */
	ProcessLoad total;
	struct {
		int64_t second;
		ProcessLoad load;
	} recent[RECENT_SECONDS];
	Cover block_reply, block_send[TRACE_DIRECTIONS];
} ProcessTotals;

typedef struct Programs Programs;

typedef struct {
	Programs *programs;
	const char *command; /* or NULL */
	ReportClient client; /* of its first connection */
	uint32_t server_id;
	Analysis *analysis;
	GPtrArray *processes; /* ProcessTotals */
	unsigned connections;
	GArray *ids; /* the TraceConnection.id of each that it has had, if the sink wants them */
	void *user_data;
} Program;

typedef struct {
	/* Each process comes once, when it has been gone for RECENT_SECONDS or the trace ends. Its
	 * program comes after the last. */
	void (*process_ended)(void *data, Program *program, const ProcessTotals *process);
	void (*program_ended)(void *data, Program *program);
	void *data;
	bool wants_ids;
	/* Several threads may each take a share of the displays, from 0 to `shares` - 1. */
	unsigned share, shares;
} ProgramSink;

/* The options' bounds must be times, and its observer is ignored. The rest is as for
 * analysis_select(). */
Programs *programs_new(const AnalysisOptions *options, int64_t origin_ns, GHashTable *chosen,
                       ProgramSink sink);
/* Ends those that are left. */
void programs_free(Programs *programs);

void programs_feed(Programs *programs, const TraceRecord *record);
/* Ends what has been gone for long enough by this time. */
void programs_sweep(Programs *programs, int64_t time_ns);

/* Program, in order of appearance. */
const GPtrArray *programs_running(const Programs *programs);
/* Sets the origin, and the notes, marks and caveats of the trace as a whole. */
void programs_report(const Programs *programs, Report *report);

/* What falls in the RECENT_SECONDS up to this time. */
ProcessLoad process_recent_load(const ProcessTotals *process, int64_t time_ns);

static inline void
process_load_add(ProcessLoad *sum, ProcessLoad load)
{
	sum->round_trips += load.round_trips;
	sum->bytes += load.bytes;
	sum->delay_ns += load.delay_ns;
}
