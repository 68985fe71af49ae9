/* Everything that an analysis found. Times are in seconds, and moments count from `origin_ns`.
 * A figure that could not be observed is NAN. */
#pragma once

#include "analyse/span.h"
#include "common/link.h"

typedef enum {
	MILESTONE_CONNECTED,
	MILESTONE_MAPPED,
	MILESTONE_PAINTED,
	MILESTONE_SETTLED,
	MILESTONES,
} Milestone;

extern const char *const milestone_names[MILESTONES];

typedef struct {
	double idle_s, block_send_s, congested_s, window_closed_s;
	uint64_t packets, bytes, retransmissions;
} ReportDirection;

typedef struct {
	uint32_t id;       /* from 1, in order of first packet; 0 for all together */
	uint32_t trace_id; /* TraceConnection.id */
	uint32_t pid;
	const char *program; /* or NULL */
	double begin_s, end_s;
	uint64_t round_trips;
	double block_reply_s, total_network_delay_s;
	ReportDirection directions[TRACE_DIRECTIONS];
} ReportConnection;

/* The traffic under one name. Only requests have more than `count` and `bytes`. */
typedef struct {
	const TraceName *name;
	uint64_t count, bytes, replies, reply_bytes, round_trips;
	double wait_s;
} ReportTraffic;

typedef struct {
	const char *kind;
	const char *request;
	const char *advice;
	double cost_s; /* what a fix would save, on Report.cost_link */
	uint64_t waits;
	double begin_s, end_s; /* where in the trace most of it lies */
	uint32_t stack_id;     /* its main call site; 0 if unknown */
} ReportFinding;

typedef struct {
	Link link;
	double duration_s;
	double milestones_s[MILESTONES];
} ReportPrediction;

typedef struct {
	const char *program; /* or NULL */
	int64_t origin_ns;   /* the first packet of the first connection, whatever the range */
	double duration_s;
	uint64_t requests, replies, events, errors, round_trips, event_waits;
	double milestones_s[MILESTONES];
	ReportConnection all;
	GArray *connections;                      /* ReportConnection */
	GArray *by_request, *by_event, *by_error; /* ReportTraffic, the most waited for first */
	Link cost_link;
	GArray *findings;    /* ReportFinding, costliest first */
	GArray *predictions; /* ReportPrediction, in the order asked */
	GPtrArray *caveats;  /* sentences: what was dropped, cut or inferred */
	TraceNames *names;   /* keeps every TraceName that the analysis gave out */
} Report;

void report_free(Report *report);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Report, report_free)

/* A call site in a few words, or NULL if unknown. The caller frees it. */
char *report_call_site(const Report *report, uint32_t stack_id);
/* The name of an atom, or NULL if the trace does not show it. */
const char *report_atom(const Report *report, uint32_t atom);
