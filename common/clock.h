/* The system's clocks, in nanoseconds. */
#pragma once

#include <stdint.h>
#include <time.h>

#include "common/units.h"

static inline int64_t
clock_from_timespec(struct timespec time)
{
	return time.tv_sec * SECOND + time.tv_nsec;
}

static inline struct timespec
clock_timespec(int64_t time_ns)
{
	return (struct timespec){ time_ns / SECOND, time_ns % SECOND };
}

static inline int64_t
clock_read_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return clock_from_timespec(now);
}

static inline int64_t
clock_now_ns(void)
{
	return clock_read_ns(CLOCK_MONOTONIC);
}
