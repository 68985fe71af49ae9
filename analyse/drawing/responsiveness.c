/* How promptly and how evenly clients draw. */
#include "analyse/drawing/responsiveness.h"

#include "analyse/base/units.h"

/* Drawing that comes later than this answers something else, or begins another animation. */
#define LONGEST_RESPONSE (2 * SECOND)
#define LONGEST_FRAME SECOND
#define PAUSE_BETWEEN_FRAMES (2 * MILLISECOND)

void
responsiveness_press(Cadence *cadence, int64_t time_ns)
{
	if (!cadence->press_ns || time_ns - cadence->press_ns > LONGEST_RESPONSE)
		cadence->press_ns = time_ns;
}

void
responsiveness_draw(Responsiveness *responsiveness, Cadence *cadence, int64_t time_ns,
                    int64_t blocked_ns)
{
	if (responsiveness && cadence->press_ns && time_ns - cadence->press_ns <= LONGEST_RESPONSE)
		histogram_add(&responsiveness->input_to_drawing, time_ns - cadence->press_ns);
	cadence->press_ns = 0;

	if (time_ns - cadence->drawn_ns - blocked_ns >= PAUSE_BETWEEN_FRAMES) {
		if (responsiveness && time_ns - cadence->frame_ns <= LONGEST_FRAME)
			histogram_add(&responsiveness->frame_interval, time_ns - cadence->frame_ns);
		cadence->frame_ns = time_ns;
	}
	cadence->drawn_ns = time_ns;
}
