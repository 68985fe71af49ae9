/* The bounds-checked view through which X messages are read. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* What lies beyond `length` reads as zero. */
typedef struct {
	const uint8_t *data;
	uint32_t length;
	bool big_endian;
} X11Bytes;

static inline uint8_t
x11_u8(X11Bytes bytes, size_t offset)
{
	return offset < bytes.length ? bytes.data[offset] : 0;
}

static inline uint16_t
x11_u16(X11Bytes bytes, size_t offset)
{
	uint16_t value = 0;

	if (offset + sizeof(value) <= bytes.length)
		memcpy(&value, bytes.data + offset, sizeof(value));
	return bytes.big_endian ? GUINT16_FROM_BE(value) : GUINT16_FROM_LE(value);
}

static inline uint32_t
x11_u32(X11Bytes bytes, size_t offset)
{
	uint32_t value = 0;

	if (offset + sizeof(value) <= bytes.length)
		memcpy(&value, bytes.data + offset, sizeof(value));
	return bytes.big_endian ? GUINT32_FROM_BE(value) : GUINT32_FROM_LE(value);
}

static inline uint64_t
x11_pad(uint64_t length)
{
	return (length + 3) & ~(uint64_t)3;
}

/* Bytes that arrived together, and where in their stream they lie. */
typedef struct {
	const uint8_t *data;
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

		memcpy(buffer + *have, chunk.data + from, count);
		*have += count;
	}
	return *have >= want;
}
