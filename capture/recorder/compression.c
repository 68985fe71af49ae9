/* Estimates from samples how well a connection's bytes would deflate in ssh -C, which uses zlib at
 * level 6, with a partial flush after each write.
 *
 *     ...skipped...|  history  | sample |...skipped...|  history  | sample |
 *
 * History only enters zlib's window, at a fraction of the cost of deflating it. The samples draw
 * apart as the stream goes on. No clock is read, so the same capture gives the same figures. */
#include "capture/recorder/compression.h"

#include <math.h>
#define ZLIB_CONST
#include <zlib.h>

enum {
	SSH_LEVEL = 6,
	BULK_PACKET = 1200, /* a full segment at the least MTU in use */
	/* No figure is of fewer bytes, so that it tells nothing about any one message. */
	SAMPLE_SIZE = 4096,
	SMALL_HISTORY = 8192,
	BULK_HISTORY = 16384, /* a row of the widest image */
	STEPS_IN_A_DOUBLING = 8,
	/* The gap before the next sample is as long as the stream so far, or this share of it for
	 * bulk packets while there is more than LEAST_CREDIT. */
	CLOSE_GAP_DIVISOR = 4,
	MAX_GAP = 16 << 20,
	/* Work is counted in bytes deflated. The credit bounds it however many connections there
	 * are. */
	FLUSH_COST = 128,
	HISTORY_DIVISOR = 8,
	LEAST_CREDIT = 64 << 10,
	RELAY_CREDIT = 384 << 10,
	CREDIT_DIVISOR = 512, /* each packet earns 1, and this share of its bytes */
};

struct Deflater {
	z_stream stream;
	int64_t credit, max_credit;
	unsigned latest[2]; /* for small and bulk packets, of any connection */
};

/* A raw stream, because only that takes history after its start. */
Deflater *
deflater_new(bool relayed)
{
	Deflater *deflater = g_new(Deflater, 1);

	*deflater = (Deflater){ .latest = { 1000, 1000 } };
	deflater->credit = deflater->max_credit = relayed ? RELAY_CREDIT : LEAST_CREDIT;
	if (deflateInit2(&deflater->stream, SSH_LEVEL, Z_DEFLATED, -MAX_WBITS, 8,
	                 Z_DEFAULT_STRATEGY) != Z_OK)
		g_error("out of memory");
	return deflater;
}

void
deflater_free(Deflater *deflater)
{
	deflateEnd(&deflater->stream);
	g_free(deflater);
}

static void
measure(CompressionSample *sample, Deflater *deflater, const uint8_t *bytes, size_t length)
{
	uint8_t out[2 * SAMPLE_SIZE];
	z_stream *stream = &deflater->stream;

	stream->next_in = bytes;
	stream->avail_in = length;
	stream->next_out = out;
	stream->avail_out = sizeof(out);
	deflate(stream, Z_PARTIAL_FLUSH);
	deflater->credit -= length + FLUSH_COST;
	sample->raw += length;
	sample->deflated += sizeof(out) - stream->avail_out;
}

static void
schedule(CompressionSample *sample, uint64_t position, unsigned divisor)
{
	sample->sample_at = position + MIN(position / divisor, MAX_GAP);
}

/* Passes over the bytes before the next sample, and returns how many those are. */
static size_t
pass_gap(const CompressionSample *sample, Deflater *deflater, uint64_t position, size_t history,
         const uint8_t *bytes, size_t length)
{
	uint64_t gap = sample->sample_at > position ? sample->sample_at - position : 0;
	size_t passed = MIN(gap, length), skipped = gap > history ? gap - history : 0;

	if (skipped < passed) {
		deflateSetDictionary(&deflater->stream, bytes + skipped, passed - skipped);
		deflater->credit -= (passed - skipped) / HISTORY_DIVISOR + 1;
	}
	return passed;
}

static void
add_small(CompressionSample *sample, Deflater *deflater, const uint8_t *bytes, size_t length)
{
	if (pass_gap(sample, deflater, sample->position, SMALL_HISTORY, bytes, length) < length)
		measure(sample, deflater, bytes, length);
	if (sample->raw >= SAMPLE_SIZE)
		schedule(sample, sample->position + length, 1);
}

/* ssh flushes after each 16 KiB or more, not after each segment, so a sample is deflated whole. */
static void
add_bulk(CompressionEstimate *estimate, Deflater *deflater, const uint8_t *bytes, size_t length)
{
	CompressionSample *sample = &estimate->bulk;

	for (size_t at = 0;;) {
		at += pass_gap(sample, deflater, sample->position + at, BULK_HISTORY, bytes + at,
		               length - at);
		if (at == length)
			return;
		if (!estimate->gathered)
			estimate->gathered = g_byte_array_sized_new(SAMPLE_SIZE);

		size_t taken = MIN(length - at, SAMPLE_SIZE - estimate->gathered->len);

		g_byte_array_append(estimate->gathered, bytes + at, taken);
		at += taken;
		if (estimate->gathered->len < SAMPLE_SIZE)
			return;
		measure(sample, deflater, estimate->gathered->data, SAMPLE_SIZE);
		compression_estimate_clear(estimate);
		schedule(sample, sample->position + at,
		         deflater->credit > LEAST_CREDIT ? CLOSE_GAP_DIVISOR : 1);
	}
}

static unsigned
take_figure(CompressionSample *sample)
{
	double step = round(STEPS_IN_A_DOUBLING * log2((double)sample->deflated / sample->raw));

	sample->raw = sample->deflated = 0;
	return ceil(1000 * exp2(step / STEPS_IN_A_DOUBLING));
}

unsigned
compression_estimate_add(CompressionEstimate *estimate, Deflater *deflater, const uint8_t *bytes,
                         size_t length)
{
	bool is_bulk = length >= BULK_PACKET;
	CompressionSample *sample = is_bulk ? &estimate->bulk : &estimate->small;

	deflater->credit =
		MIN(deflater->max_credit, deflater->credit + 1 + (int64_t)length / CREDIT_DIVISOR);
	/* Without credit, the sample is put off until it can have its history again. */
	if (deflater->credit <= 0)
		sample->sample_at =
			MAX(sample->sample_at, sample->position + length + BULK_HISTORY);
	else if (is_bulk)
		add_bulk(estimate, deflater, bytes, length);
	else
		add_small(sample, deflater, bytes, length);
	sample->position += length;
	if (sample->raw >= SAMPLE_SIZE)
		deflater->latest[is_bulk] = sample->per_mille = take_figure(sample);
	return sample->per_mille ?: deflater->latest[is_bulk];
}

void
compression_estimate_clear(CompressionEstimate *estimate)
{
	g_clear_pointer(&estimate->gathered, g_byte_array_unref);
}
