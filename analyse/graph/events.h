/* Decides what caused each of a connection's events, and whether the client waited for it. */
#pragma once

#include "analyse/graph/replies.h"

/* All zero is a connection on which nothing has happened. */
typedef struct {
	/* The last request that another client had to act on. */
	struct {
		GraphNode *node;
		StepMessage request;
		uint32_t stack_id;
		bool demands_event, last_of_write;
		bool open;       /* no event has answered it */
		int64_t last_ns; /* of it, or of the last event that it caused */
	} ask;
	/* The last event that the client may be waiting for. */
	struct {
		GraphNode *node, *cause;
		StepMessage request, event;
		uint32_t stack_id; /* of the write that caused it */
		bool from_peer, exposure, error;
	} candidate;
	uint32_t last_stack_id; /* of the last write */
	/* Sleeps on the connection since the last write. */
	int64_t slept_ns, woke_ns;
	TraceSleep sleep;
	bool gets_exposures;
} Events;

void events_clear(Events *events, GraphNodes *nodes);

void events_write(Events *events, GraphNodes *nodes, const GraphWrite *write);
void events_sleep(Events *events, const Step *step);

/* Fills in the event's cause. Returns false if it has none on the connection. */
bool events_deliver(Events *events, GraphNodes *nodes, const Replies *replies,
                    GraphDelivery *delivery);

/* The chain acts again at `time_ns`, or with `closing` ends the connection. Returns true, and fills
 * in `wait`, if it had been waiting for an event; `wait->to` is then what it depends on, or NULL.
 */
bool events_judge(const Events *events, const Chain *chain, int64_t time_ns, bool closing,
                  GraphWait *wait);
/* Describes a wait from the last request to another client until `time_ns`. */
GraphWait events_wait_for_peer(const Events *events, int64_t time_ns);
