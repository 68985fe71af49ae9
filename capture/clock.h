/* The clock of a live recording, in nanoseconds since 1970. */
#pragma once

#include "common/clock.h"

/* All zero, it is the system's time of day, by which the kernel stamps packets. */
typedef struct {
	clockid_t source;
	int64_t offset_ns;
} LiveClock;

/* A clock that no step of the system's enters. */
static inline LiveClock
live_clock_steady(void)
{
	return (LiveClock){ CLOCK_MONOTONIC, clock_read_ns(CLOCK_REALTIME) - clock_now_ns() };
}

static inline int64_t
live_clock_now(const LiveClock *clock)
{
	return clock_read_ns(clock->source) + clock->offset_ns;
}

/* A recent reading of CLOCK_MONOTONIC, as a time on this clock. */
static inline int64_t
live_clock_convert(const LiveClock *clock, int64_t monotonic_ns)
{
	if (clock->source == CLOCK_MONOTONIC)
		return monotonic_ns + clock->offset_ns;
	return monotonic_ns + live_clock_now(clock) - clock_now_ns();
}
