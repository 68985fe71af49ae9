/* Runs of typing. Their messages tell its rhythm, its shifted characters and some letters, so a
 * file that is made to be shared shows each run only as a whole. */
#pragma once

#include "netplot/model/timeline.h"

typedef struct {
	int64_t recorded_ns, time_ns; /* which differ in a prediction */
	bool press;
} KeyEvent;

/* Appends an event to `keys` if it is a key's press or release. */
void typing_note(GArray *keys, const TraceName *event, int64_t recorded_ns, int64_t time_ns);
/* Fills Timeline.typing. */
void typing_find_runs(Timeline *timeline, GArray *keys);

/* The run of typing that a file must not show in detail at this moment, as a row of
 * Timeline.typing, or -1. `zoom` is the range that the user chose, if set: a run that fills half of
 * it is what they asked to see. */
ptrdiff_t typing_hidden_at(const Timeline *timeline, Range zoom, int64_t time_ns);
