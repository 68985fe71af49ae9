/* A figure is of the last 4 KiB or more, in coarse steps, and holds until the next. What that
 * leaves out of the total is made up in later figures. No clock is read, so the same capture gives
 * the same figures. */
#include "capture/recorder/compression.h"

#include <math.h>

/* Usual in a start-up: for events, and for packets before any of their kind have been read. */
#define EVENT_SHARE 0.25
#define SMALL_SHARE 0.42
#define BULK_SHARE 0.05

enum {
	/* No figure is of fewer bytes, so that it tells nothing about any one message. */
	LEAST_SAMPLE = 4096,
	STEPS_IN_A_DOUBLING = 8,
	MAKE_UP_WITHIN = 16384, /* bytes */
	LEAST_ERROR = 128,      /* in deflated bytes, that is worth a new figure */
	/* Work is counted in symbols, of about 17 ns. The credit covers a start-up, and bounds the
	 * work however many connections there are. */
	CREDIT = 256 << 10,
	RELAY_CREDIT = 1024 << 10,
	BYTES_TO_EARN_ONE = 2048,
	LEAST_RUN = 4096, /* after a rest, so that the bytes read have a history */
};

void
compression_sampler_clear(CompressionSampler *sampler)
{
	for (int i = 0; i < TRACE_DIRECTIONS; i++)
		g_clear_pointer(&sampler->models[i], deflate_model_free);
}

static unsigned
figure_of(double share)
{
	double step = round(STEPS_IN_A_DOUBLING * log2(CLAMP(share, 0.001, 1.1)));

	return lround(1000 * exp2(step / STEPS_IN_A_DOUBLING));
}

static void
add_to_total(CompressionTotal *total, double raw, double deflated)
{
	total->raw += raw;
	total->deflated += deflated;
}

/* Returns its new figure, which stays as it is while that makes little difference. */
static unsigned
add_to_series(CompressionSeries *series, unsigned figure, double raw, double deflated)
{
	add_to_total(&series->recent, raw, deflated);
	if (series->recent.raw >= LEAST_SAMPLE) {
		double share = series->recent.deflated / series->recent.raw;

		if (fabs(series->unreported + deflated - raw * figure / 1000) > LEAST_ERROR)
			figure = figure_of(share + series->unreported / MAX(raw, MAKE_UP_WITHIN));
		series->recent = (CompressionTotal){ 0 };
	}
	series->unreported += deflated - raw * figure / 1000;
	return figure;
}

/* It changes only when enough has been read, and so can be kept between packets. */
static void
add_to_mean(CompressionMean *mean, double raw, double deflated)
{
	add_to_total(&mean->total, raw, deflated);
	if (mean->total.raw < mean->figured_at + LEAST_SAMPLE)
		return;
	mean->figured_at = mean->total.raw;
	mean->per_mille = figure_of(mean->total.deflated / mean->total.raw);
}

unsigned
compression_estimate_mean(const CompressionEstimate *estimate, const CompressionSampler *sampler,
                          const CompressionPacket *packet)
{
	bool is_bulk = packet->length >= COMPRESSION_BULK_PACKET;

	return (is_bulk ? &estimate->bulk : &estimate->small)->mean.per_mille
	               ?: sampler->means[packet->direction][is_bulk].per_mille
	               ?: (unsigned)(1000 * (is_bulk ? BULK_SHARE : SMALL_SHARE));
}

unsigned
compression_estimate_add(CompressionEstimate *estimate, CompressionSampler *sampler,
                         const CompressionPacket *packet)
{
	bool is_bulk = packet->length >= COMPRESSION_BULK_PACKET;
	CompressionSeries *series = is_bulk ? &estimate->bulk : &estimate->small;
	DeflateModel **model = &sampler->models[packet->direction];
	int64_t most = packet->relayed ? RELAY_CREDIT : CREDIT;
	unsigned mean = compression_estimate_mean(estimate, sampler, packet);

	sampler->passed += packet->length;

	int64_t credit = MIN(most, most - sampler->spent + sampler->passed / BYTES_TO_EARN_ONE);

	sampler->resting = credit < (sampler->resting ? LEAST_RUN : 1);
	if (sampler->resting)
		return mean;

	double raw = (double)packet->length;
	double deflated = EVENT_SHARE * (double)(packet->length - packet->readable);

	*model = *model ?: deflate_model_new();
	if (packet->readable)
		deflated += deflate_model_add(*model, packet->bytes, packet->readable, &credit);
	sampler->spent = most - credit;
	sampler->passed %= BYTES_TO_EARN_ONE;
	add_to_mean(&series->mean, raw, deflated);
	add_to_mean(&sampler->means[packet->direction][is_bulk], raw, deflated);
	return series->per_mille = add_to_series(series, series->per_mille ?: mean, raw, deflated);
}
