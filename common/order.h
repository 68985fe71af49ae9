/* Results for the comparison functions of sorts. */
#pragma once

#define ASCENDING(a, b) (((a) > (b)) - ((a) < (b)))
#define DESCENDING(a, b) ASCENDING(b, a)
