/* A piece of a stream, and how to collect a header that straddles several. */
#pragma once

#include <glib.h>

#include "common/slice.h"

/* Bytes that arrived together, and where in their stream they lie. */
typedef struct {
	const uint8_t *bytes;
	size_t length;
	uint64_t offset;
} X11Chunk;

/* Extends the `*have` bytes in `buffer`, which began at stream offset `start`, towards `want`.
 * Nothing is added unless the chunk holds the next byte. True if there are now enough. */
static inline bool
x11_gather(X11Chunk chunk, uint64_t start, uint8_t *buffer, uint32_t *have, uint32_t want)
{
	uint64_t from = start + *have - chunk.offset;

	if (*have < want && from < chunk.length) {
		size_t count = MIN(want - *have, chunk.length - from);

		memcpy(buffer + *have, chunk.bytes + from, count);
		*have += count;
	}
	return *have >= want;
}
