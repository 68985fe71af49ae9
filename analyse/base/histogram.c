/* A distribution of times in fixed memory. Percentiles are good to 2%. */
#include "analyse/base/histogram.h"

#include <math.h>

#include "common/units.h"

#define STEPS (1 << HISTOGRAM_STEP_BITS)

void
histogram_add(Histogram *histogram, int64_t time_ns)
{
	time_ns = MAX(time_ns, 0);

	unsigned shift = g_bit_storage(time_ns | STEPS) - 1 - HISTOGRAM_STEP_BITS;
	unsigned bucket = shift * STEPS + (time_ns >> shift);

	histogram->buckets[MIN(bucket, HISTOGRAM_BUCKETS - 1)]++;
	histogram->least_ns = histogram->count++ ? MIN(histogram->least_ns, time_ns) : time_ns;
	histogram->most_ns = MAX(histogram->most_ns, time_ns);
	histogram->sum_s += seconds(time_ns);
	histogram->sum_of_squares += seconds(time_ns) * seconds(time_ns);
}

static double
percentile(const Histogram *histogram, double share)
{
	uint64_t rank = ceil(share * histogram->count);
	unsigned bucket = 0;

	for (uint64_t seen = 0; (seen += histogram->buckets[bucket]) < rank;)
		bucket++;

	unsigned shift = MAX(bucket / STEPS, 1) - 1;
	int64_t middle = ((int64_t)(2 * (bucket - shift * STEPS) + 1) << shift) / 2;

	return seconds(CLAMP(middle, histogram->least_ns, histogram->most_ns));
}

ReportSpread
histogram_spread(const Histogram *histogram)
{
	if (!histogram || !histogram->count)
		return (ReportSpread){ 0, NAN, NAN, NAN, NAN, NAN, NAN };

	double mean = histogram->sum_s / histogram->count;

	return (ReportSpread){
		.count = histogram->count,
		.p50_s = percentile(histogram, 0.5),
		.p90_s = percentile(histogram, 0.9),
		.p99_s = percentile(histogram, 0.99),
		.max_s = seconds(histogram->most_ns),
		.mean_s = mean,
		.jitter_s =
			sqrt(MAX(0, histogram->sum_of_squares / histogram->count - mean * mean)),
	};
}
