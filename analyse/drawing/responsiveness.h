/* How promptly and how evenly clients draw, after Packard's paper on scheduling X clients. */
#pragma once

#include "analyse/base/histogram.h"
#include "analyse/base/range.h"
#include "analyse/graph/step.h"

/* Set the range; the rest starts as zero. */
typedef struct {
	const TimeRange *range;
	Histogram input_to_drawing, frame_interval;
	int64_t press_ns; /* of the first press that no drawing has answered */
} Responsiveness;

/* One connection. All zero is one that has drawn nothing. */
typedef struct {
	int64_t frame_ns, drawn_ns;
	int64_t held_ns; /* by the link, since it last drew */
} FrameClock;

/* Returns whether the step begins a frame. */
bool responsiveness_step(Responsiveness *responsiveness, FrameClock *clock, const Step *step);
