/* Turns records into steps: it gathers each packet's messages, pairs answers with their queries,
 * and keeps the model of each server up to date. */
#pragma once

#include "analyse/base/glossary.h"
#include "analyse/graph/step.h"
#include "analyse/network/flow.h"
#include "common/ring.h"

/* A write, and the bytes that its path had carried by then. */
typedef struct {
	int64_t time_ns;
	uint64_t number, path_bytes[TRACE_DIRECTIONS];
	uint64_t queued_bytes; /* of those sent, what was not known to have crossed */
} WriteStamp;

/* What this stage keeps of one connection. */
typedef struct {
	const TraceConnection *connection;
	const TcpFlow *flow;
	KnownServer *server;
	int64_t opened_ns; /* 0 if that was not seen */
	Ring queries;      /* those not yet answered */
	WriteStamp write;  /* the latest */
	uint64_t answered_write;
	const MessageType *last_request;
	uint32_t thread, stack_id;
	unsigned per_mille[TRACE_DIRECTIONS];
	uint32_t notified_size; /* in the last ConfigureNotify of a top-level */
	bool drew;              /* since its last answer */
	bool set_up, held, stopped;
	struct {
		uint32_t id, size;
		bool mapped;
	} window; /* the last top-level that it made */
} StepSource;

typedef struct {
	Glossary *glossary;
	Ring queue; /* Step */
	/* The packet whose messages are being read: its steps are not finished. */
	StepSource *source;
	Step packet;
	Step *last; /* of its steps, or NULL */
	uint64_t offset, end_offset;
	Ring notes; /* Step: waits and sleeps, which go behind its steps */
} Steps;

void steps_init(Steps *steps, Glossary *glossary);
void steps_clear(Steps *steps);

void steps_open(Steps *steps, StepSource *source, const TraceRecord *record, const TcpFlow *flow);
void steps_close(StepSource *source, int64_t time_ns);
/* Forgets its queries: when it has ended, or traffic was left out. */
void steps_clear_source(StepSource *source);

void steps_packet(Steps *steps, StepSource *source, const TracePacket *packet,
                  const Payload *payload);

/* A query's first answer, and the time that it took. */
typedef struct {
	const MessageType *query; /* NULL for any other message */
	int64_t latency_ns;
} Answered;

Answered steps_message(Steps *steps, StepSource *source, const TraceMessage *message,
                       const MessageType *type);
/* Takes a setup, or a note of a wait, sleep, thread, hold or compression. */
void steps_record(Steps *steps, StepSource *source, const TraceRecord *record);

/* No more messages belong to the last packet. Only then may steps be taken from `queue`. */
void steps_end_packet(Steps *steps);
