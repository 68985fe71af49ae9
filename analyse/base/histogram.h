/* A distribution of times in fixed memory. Percentiles are good to 2%. */
#pragma once

#include "analyse/report.h"

enum {
	HISTOGRAM_STEP_BITS = 5, /* 32 buckets for each doubling */
	HISTOGRAM_BUCKETS = 40 << HISTOGRAM_STEP_BITS,
};

/* All zero is empty. */
typedef struct {
	uint64_t count;
	int64_t least_ns, most_ns;
	double sum_s, sum_of_squares;
	uint64_t buckets[HISTOGRAM_BUCKETS];
} Histogram;

void histogram_add(Histogram *histogram, int64_t time_ns);
/* `histogram` may be NULL. */
ReportSpread histogram_spread(const Histogram *histogram);
