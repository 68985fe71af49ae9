/* Times are nanoseconds, unless their names say otherwise. */
#pragma once

#include <stdint.h>

#define MICROSECOND INT64_C(1000)
#define MILLISECOND INT64_C(1000000)
#define SECOND INT64_C(1000000000)

static inline double
seconds(int64_t time_ns)
{
	return time_ns * 1e-9;
}
