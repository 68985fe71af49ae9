/* The stretch of a trace that is to be counted, both ends included. */
#pragma once

#include "analyse/base/cover.h"

typedef struct {
	int64_t from_ns, to_ns; /* 0 and INT64_MAX for the whole */
} TimeRange;

static inline bool
time_range_has(const TimeRange *range, int64_t time_ns)
{
	return time_ns >= range->from_ns && time_ns <= range->to_ns;
}

/* Adds what lies within the range to `cover`, and returns its length. */
static inline int64_t
time_range_cover(const TimeRange *range, Cover *cover, int64_t begin_ns, int64_t end_ns)
{
	begin_ns = MAX(begin_ns, range->from_ns);
	end_ns = MIN(end_ns, range->to_ns);
	cover_add(cover, begin_ns, end_ns);
	return MAX(end_ns - begin_ns, 0);
}
