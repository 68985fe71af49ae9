/* How promptly and how evenly clients draw, after Packard's paper on scheduling X clients. */
#pragma once

#include "analyse/base/histogram.h"

typedef struct {
	Histogram input_to_drawing, frame_interval;
} Responsiveness;

/* One connection. All zero is one that has had no input and drawn nothing. */
typedef struct {
	int64_t press_ns; /* of the first press that no drawing has answered */
	int64_t frame_ns, drawn_ns;
} Cadence;

void responsiveness_press(Cadence *cadence, int64_t time_ns);

/* The client drew on the screen; since it last did, it could not send for `blocked_ns`.
 * `responsiveness` is NULL for drawing that is not to be counted. */
void responsiveness_draw(Responsiveness *responsiveness, Cadence *cadence, int64_t time_ns,
                         int64_t blocked_ns);
