/* Puts parts of a trace into words. The caller frees each result. */
#pragma once

#include "netplot/model/timeline.h"

/* "InternAtom", or in `detail`, "InternAtom WM_STATE". */
char *describe_briefly(const Timeline *timeline, MessageRef ref, bool detail);

/* Several lines: name, size, sequence number, wait, arguments and call site. */
char *describe_message(const Timeline *timeline, MessageRef ref);

/* Appends the name that a message bears and its arguments, each after `separator`. */
void describe_arguments(GString *out, const Timeline *timeline, MessageRef ref,
                        const char *separator);
/* Appends a line for each frame, the innermost first. */
void describe_stack(GString *out, const TraceStack *stack);

/* "key", or with its mark, "key (open)". */
char *describe_action_briefly(const PlotAction *action);
/* Several lines: when, how long and how many round trips. */
char *describe_action(const PlotAction *action);

/* "Predicted for rtt=100ms", or NULL for a timeline as it was recorded. */
char *describe_prediction(const Timeline *timeline);

/* One line: its length and its totals. */
char *describe_timeline(const Timeline *timeline);

/* Several lines: traffic, bandwidth, time in each state and round trips by request, from the
 * range's report. A tab separates each name from its figures. `connection` may be NULL. */
char *describe_range(const Timeline *timeline, PlotConnection *connection, const Report *report,
                     Range range);

/* "1 error", "4,918 round trips", "at least 3 events" or "n/a". `noun` may be NULL. */
void describe_count(GString *out, Measure count, const char *noun);
