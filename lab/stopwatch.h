/* Times each press on the desk's screen, from the pixels alone. It knows nothing of the trace, so
 * it can check the analysis, and it works through any transport. It lasts as long as the sandbox.
 */
#pragma once

#include "analyse/report.h"
#include "lab/emulator.h"
#include "lab/site.h"

enum {
	MOST_SCREEN_ACTIONS = 5000,
};

typedef struct {
	ActionInput input;
	int64_t press_ns; /* since 1970 */
	/* From the press to the first and the last change. NAN if there was none, or with
	 * `overlaps`.
	 */
	double first_paint_s, done_s;
	bool overlaps; /* with the press before or after: the screen cannot tell whose a change is
	                */
} ScreenAction;

typedef struct Stopwatch Stopwatch;

/* `lossy` is for a transport that may send pixels inexactly. */
Stopwatch *stopwatch_start(const Site *site, const char *display, Emulator *emulator, bool lossy,
                           GError **error);

/* Fills in up to MOST_SCREEN_ACTIONS, and returns how many there were in all. */
unsigned stopwatch_read(Stopwatch *stopwatch, ScreenAction *actions);
