/* Puts packets and messages on a timeline at the times that the simulator gives them. */
#pragma once

#include "common/ring.h"
#include "netplot/model/builder.h"

typedef struct {
	const Link *link;
	int64_t zero_ns;              /* from which the simulator counts */
	int64_t clock[CLOCK_COLUMNS]; /* the latest row of Timeline.clock */
} PredictedTime;

/* One connection's messages whose times are not known yet. All zero is empty. */
typedef struct {
	Ring messages[TRACE_DIRECTIONS];
} UnplacedMessages;

void unplaced_add(UnplacedMessages *unplaced, TimelineBuilder *all, const TraceMessage *message);
void unplaced_clear(UnplacedMessages *unplaced);

/* A step becomes a packet, at the time when the link has carried it, with the messages it ends. */
void predicted_place_step(PredictedTime *predicted, ConnectionBuilder *builder,
                          UnplacedMessages *unplaced, const Step *step, const NodeTimes *times,
                          bool unprompted);
