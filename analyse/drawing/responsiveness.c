/* How promptly and how evenly clients draw. */
#include "analyse/drawing/responsiveness.h"

#include "analyse/thresholds.h"

bool
responsiveness_step(Responsiveness *responsiveness, FrameClock *clock, const Step *step)
{
	int64_t time_ns = step->time_ns, since_press_ns = time_ns - responsiveness->press_ns;

	if (step->kind == STEP_DELIVERY && step->delivery.kind == DELIVERY_EVENT &&
	    step->delivery.query.request.type->role == X11_ROLE_PRESS &&
	    since_press_ns > RESPONSE_NS)
		responsiveness->press_ns = time_ns;
	if (step->kind != STEP_WRITE)
		return false;
	clock->held_ns = MIN(clock->held_ns + step->held_ns, time_ns);
	if (!step->write.draws)
		return false;

	bool counted = time_range_has(responsiveness->range, time_ns);
	bool begins = time_ns - clock->drawn_ns - clock->held_ns >= EVENT_REACTION_NS;

	if (counted && since_press_ns <= RESPONSE_NS)
		histogram_add(&responsiveness->input_to_drawing, since_press_ns);
	responsiveness->press_ns = 0;
	if (begins) {
		if (counted && time_ns - clock->frame_ns <= RESPONSE_NS / 2)
			histogram_add(&responsiveness->frame_interval, time_ns - clock->frame_ns);
		clock->frame_ns = time_ns;
	}
	clock->drawn_ns = time_ns;
	clock->held_ns = 0;
	return begins;
}
