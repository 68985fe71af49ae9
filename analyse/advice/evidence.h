/* Gathers the waits, stalls and bytes that each finding is about, with their costs. */
#pragma once

#include "analyse/advice/findings.h"
#include "analyse/base/cover.h"
#include "analyse/network/flow.h"

/* The data of one direction that the link, or a window, held up. */
typedef struct {
	uint64_t bytes;
	int64_t time_ns, begin_ns, end_ns;
} HeldData;

/* What this stage keeps of one connection. All zero is a new one. */
typedef struct {
	const MessageType *last_wait;
	unsigned roles_asked;
	HeldData held[TRACE_DIRECTIONS];
} ConnectionEvidence;

typedef struct {
	size_t n_costs;     /* the simulator's links, and the trace's own */
	GPtrArray *groups;  /* DelayGroup */
	GPtrArray *by_name; /* for each TraceName.id plus 1, NULL or a DelayGroup * for each rule */
	uint64_t waits;
	Cover stalled_by_grabs;
} Evidence;

void evidence_init(Evidence *evidence, size_t n_costs);
void evidence_clear(Evidence *evidence);

/* The caller passes only what lies within the range. */
void evidence_wait(Evidence *evidence, ConnectionEvidence *own, const GraphWait *wait,
                   const double *costs_s);
/* Takes a step that was held up. */
void evidence_step(Evidence *evidence, ConnectionEvidence *own, const Step *step);
/* Takes a request or reply of EVIDENCE_BULK bytes or more. */
void evidence_bulk(Evidence *evidence, const MessageType *type, const TraceMessage *message);
void evidence_close(Evidence *evidence, const ConnectionEvidence *own, const TcpFlow *flow);

enum {
	EVIDENCE_BULK = 256,
};
