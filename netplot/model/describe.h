/* Puts parts of a trace into words. The caller frees each result. */
#pragma once

#include "netplot/model/timeline.h"

/* "InternAtom", or in `detail`, "InternAtom WM_STATE". */
char *describe_briefly(const Timeline *timeline, MessageRef ref, bool detail);

/* Several lines: name, size, sequence number, wait, arguments and call site. */
char *describe_message(const Timeline *timeline, MessageRef ref);

/* One line on the whole trace. */
char *describe_totals(const Report *report);

/* Several lines: traffic, bandwidth, time in each state and round trips by request. A tab
 * separates each name from its figures. */
char *describe_range(const Report *report, Range range);

/* "1 error", "4,918 round trips", "at least 3 events" or "n/a". `noun` may be NULL. */
void describe_count(GString *out, Measure count, const char *noun);
