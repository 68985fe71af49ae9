/* Bounds-checked reading of captured bytes. */
#pragma once

#include <endian.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Small enough to travel in registers. */
typedef struct {
	const uint8_t *bytes;
	uint32_t length;
	bool little_endian;
} Slice;

static inline bool
slice_has(Slice slice, size_t offset, size_t length)
{
	return length <= slice.length && offset <= slice.length - length;
}

/* A field that lies beyond the end reads as zero. */
static inline void
slice_copy(Slice slice, size_t offset, void *field, size_t length)
{
	if (slice_has(slice, offset, length))
		memcpy(field, slice.bytes + offset, length);
	else
		memset(field, 0, length);
}

static inline uint8_t
slice_u8(Slice slice, size_t offset)
{
	return offset < slice.length ? slice.bytes[offset] : 0;
}

static inline uint16_t
slice_u16(Slice slice, size_t offset)
{
	uint16_t field;

	slice_copy(slice, offset, &field, sizeof(field));
	return slice.little_endian ? le16toh(field) : be16toh(field);
}

static inline uint32_t
slice_u32(Slice slice, size_t offset)
{
	uint32_t field;

	slice_copy(slice, offset, &field, sizeof(field));
	return slice.little_endian ? le32toh(field) : be32toh(field);
}

static inline uint64_t
slice_u64(Slice slice, size_t offset)
{
	uint64_t field;

	slice_copy(slice, offset, &field, sizeof(field));
	return slice.little_endian ? le64toh(field) : be64toh(field);
}

/* Says what the slice's own flag already does, in a way that the compiler can use. */
static inline Slice
slice_in_network_order(Slice slice)
{
	return (Slice){ slice.bytes, slice.length, false };
}

/* As much of the range as there is. */
static inline Slice
slice_part(Slice slice, size_t offset, size_t length)
{
	size_t skipped = offset < slice.length ? offset : slice.length;
	size_t rest = slice.length - skipped;

	return (Slice){ slice.bytes + skipped, length < rest ? length : rest, slice.little_endian };
}
