/* Estimates from samples how well a connection's bytes would deflate in ssh -C. */
#pragma once

#include "protocol/trace/record.h"

/* For one direction of all connections, as ssh has one zlib stream for all its channels. */
typedef struct Deflater Deflater;

/* A relay has time for more samples than a conversion or a sniffer, which reads far faster. */
Deflater *deflater_new(bool relayed);
void deflater_free(Deflater *deflater);

typedef struct {
	uint64_t position, sample_at; /* in the bytes of this kind */
	uint32_t raw, deflated;       /* measured since the last figure */
	unsigned per_mille;           /* 0 until there is a figure */
} CompressionSample;

/* For one direction of one connection. All zero to begin. */
typedef struct {
	/* Images and font metrics deflate quite unlike small messages, so each kind has its figure.
	 */
	CompressionSample small, bulk;
	GByteArray *gathered; /* of a bulk sample that spans segments; or NULL */
} CompressionEstimate;

/* Takes the payload of the next packet, and returns the figure for it. */
unsigned compression_estimate_add(CompressionEstimate *estimate, Deflater *deflater,
                                  const uint8_t *bytes, size_t length);
void compression_estimate_clear(CompressionEstimate *estimate);
