/* The ends of a range as the user names them, and the times that they come to in a trace. */
#pragma once

#include "analyse/base/wall_time.h"
#include "analyse/input.h"
#include "analyse/report.h"

/* One end of a range. Any kind after BOUND_TIME needs a repeatable input. */
typedef struct {
	enum {
		BOUND_NONE,
		BOUND_TIME,
		BOUND_MILESTONE,
		BOUND_CLOCK,
		BOUND_MARK,
		BOUND_NEXT_MARK, /* ends a range at the mark after the one that begins it */
	} kind;
	int64_t time_ns; /* from the trace's first packet */
	Milestone milestone;
	WallTime clock;
	const char *mark; /* its name, or "name#2" for the second of that name; borrowed */
} Bound;

/* "1.5", "200ms", "settled", "14:05", "2027-01-04 14:05", or else the name of a mark. */
bool bound_parse(const char *text, Bound *bound, GError **error);

/* Turns times of day and marks into BOUND_TIME, or BOUND_NONE where no mark follows. A name that no
 * mark has is a G_OPTION_ERROR. If anything was turned, `*origin_ns` is what the times count from.
 */
bool bounds_place(Input *input, Bound *from, Bound *to, int64_t *origin_ns, GError **error);

/* Turns milestones into BOUND_TIME, from the report on the whole trace. */
bool bounds_place_milestones(const Report *report, Bound *from, Bound *to, GError **error);
