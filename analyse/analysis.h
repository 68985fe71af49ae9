/* The analysis of a trace. It is fed records, and gives a Report at any moment.
 *
 *     records -> flow, path -> steps -> dependencies -+-> simulator -> predictions, findings
 *                  |                                  +-> time budget, milestones
 *                  `-> states                         `-> traffic
 *
 * Each stage owns its state and takes typed events; analysis.c only passes them on. */
#pragma once

#include "analyse/bounds.h"
#include "analyse/simulator/simulator.h"

/* What the options come to in this trace; known from its first TRACE_OPEN on. */
typedef struct {
	int64_t origin_ns, from_ns, to_ns;
} AnalysisScope;

/* Whether an observed record lies in the range, on a connection that was chosen. */
static inline bool
analysis_scope_has(const AnalysisScope *scope, const TraceRecord *record)
{
	return record->time_ns >= scope->from_ns && record->time_ns <= scope->to_ns &&
	       (!record->connection || record->connection->user_data);
}

/* For those who draw or export what the analysis sees. Any function may be NULL. A span or wait
 * comes some records after it ends, but before its connection's TRACE_CLOSE. The analysis owns
 * TraceConnection.user_data. */
typedef struct {
	InputRecord record;
	void (*span)(void *data, const Span *span);
	void (*wait)(void *data, const Wait *wait);
	void (*frame)(void *data, int64_t time_ns); /* a client began to draw a frame */
	/* Each write and delivery, on the first of the options' links. Its messages have come as
	 * records before. If this is set, `wait` gets the times on that link too, and findings are
	 * costed there even if the trace's own link is slow. */
	void (*simulated)(void *data, const Step *step, const NodeTimes *times, bool unprompted);
	InputProgress progress;
	void *data;
	AnalysisScope *scope; /* kept up to date, unless NULL */
} AnalysisObserver;

typedef struct {
	Bound from, to;
	const char *const *connections; /* as for selection_choose(); NULL for all */
	const Link *links;              /* to predict for */
	size_t n_links;
	const Link *cost_link;     /* one of `links`, for findings; NULL for the slowest */
	const Report *costed_like; /* unless NULL, costs are for its link, to compare them */
	AnalysisObserver observer;
	bool states_only; /* counts, waits and states, with nothing simulated or explained */
	bool open_only;   /* the connections that have closed are not listed */

	/* The rest is for analysis_run(). */
	unsigned action;  /* narrows the range to its nth action, from 1 */
	bool one_program; /* of several programs, the report is on the worst */
	bool totals;      /* and then has `everyone`; without it, `by` gives only the groups */
	ClientGrouping by;
} AnalysisOptions;

/* The range of options whose bounds are times. */
TimeRange analysis_range(const AnalysisOptions *options, int64_t origin_ns);

typedef struct Analysis Analysis;

/* The bounds must be times, and `connections` is ignored: analysis_run() settles those. */
Analysis *analysis_new(const AnalysisOptions *options);
void analysis_free(Analysis *analysis);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Analysis, analysis_free)

/* Before any record: counts moments from this time, and takes only the connections whose ids are
 * in `chosen`. Either may be 0; the table is borrowed. */
void analysis_select(Analysis *analysis, int64_t origin_ns, GHashTable *chosen);

void analysis_feed(Analysis *analysis, const TraceRecord *record);

/* The last few packets are kept back, to be judged by what follows them. This judges them now, as
 * a live view needs when the traffic pauses. A connection's end does the same. */
void analysis_catch_up(Analysis *analysis);

/* Forgets the open connections without touching them, as when their reader has been freed. */
void analysis_abandon(Analysis *analysis);

/* What has been found so far; it changes nothing. `names` is the table of the records' names. */
Report *analysis_snapshot(Analysis *analysis, TraceNames *names);

/* How well the waits so far are known. */
Certainty analysis_certainty(const Analysis *analysis);
/* From the last few answers on an open connection; NAN if there are none. */
double analysis_present_rtt_s(const Analysis *analysis);

/* Whether analysis_run() needs a repeatable input. */
bool analysis_reads_again(const AnalysisOptions *options);

/* Reads the whole input: once, after any passes that it takes to settle what the options mean. */
Report *analysis_run(Input *input, const AnalysisOptions *options, GError **error);
