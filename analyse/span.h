/* The stretches of time that the analysis finds. Tables and plot colours both come from these. */
#pragma once

#include "protocol/trace/record.h"

typedef enum {
	STATE_IDLE,
	STATE_CONGESTED,
	STATE_WINDOW_CLOSED,
} State;

/* One direction held up. Those of a direction come in order and never overlap; it is idle between
 * them. Times are the trace's. */
typedef struct {
	const TraceConnection *connection;
	TraceDirection direction;
	State state;
	int64_t begin_ns, end_ns;
} Span;

typedef enum {
	WAIT_SETUP,
	WAIT_REPLY, /* with WAIT_SETUP, a round trip */
	WAIT_EVENT, /* or for another client, which may never answer */
} WaitKind;

/* A client waiting for the server. Those of a connection come in order and never overlap. */
typedef struct {
	const TraceConnection *connection;
	WaitKind kind;
	int64_t begin_ns, end_ns;
	uint64_t x_seq;           /* of the request */
	const TraceName *request; /* NULL for the setup */
	const TraceName *event;   /* what ended a WAIT_EVENT; NULL if nothing did */
	uint32_t stack_id;        /* 0 if unknown */
} Wait;
