/* Gives the figures of TRACE_COMPRESSION: how well a connection's bytes would deflate in ssh -C. */
#pragma once

#include "capture/recorder/deflate_model.h"
#include "protocol/trace/record.h"

enum {
	COMPRESSION_BULK_PACKET = 1200, /* a full segment at the least MTU in use */
};

typedef struct {
	double raw, deflated;
} CompressionTotal;

typedef struct {
	CompressionTotal total;
	double figured_at;  /* its `raw` then */
	unsigned per_mille; /* 0 until there is a figure */
} CompressionMean;

/* For all connections, as ssh has one zlib stream each way for all its channels. All zero to begin.
 */
typedef struct {
	DeflateModel *models[TRACE_DIRECTIONS];
	CompressionMean means[TRACE_DIRECTIONS][2]; /* of small and bulk packets */
	int64_t spent, passed; /* credit; and bytes that have yet to earn any */
	bool resting;          /* until it has earned some back */
} CompressionSampler;

void compression_sampler_clear(CompressionSampler *sampler);

typedef struct {
	CompressionMean mean;
	CompressionTotal recent; /* since the last figure */
	double unreported;       /* deflated bytes that the figures have yet to account for */
	unsigned per_mille;      /* 0 until there is a figure */
} CompressionSeries;

/* For one direction of one connection. Images and font metrics deflate quite unlike small messages,
 * so each has its own figure. All zero to begin. */
typedef struct {
	CompressionSeries small, bulk;
} CompressionEstimate;

typedef struct {
	TraceDirection direction;
	bool relayed; /* a relay has time for more than a conversion or a sniffer */
	const uint8_t *bytes;
	size_t length;
	size_t readable; /* the bytes after these are events, which are not read */
} CompressionPacket;

/* Reads the packet, if there is time, and returns the figure for it. */
unsigned compression_estimate_add(CompressionEstimate *estimate, CompressionSampler *sampler,
                                  const CompressionPacket *packet);
/* The figure for a packet that is not read: the mean of its kind so far. */
unsigned compression_estimate_mean(const CompressionEstimate *estimate,
                                   const CompressionSampler *sampler,
                                   const CompressionPacket *packet);
