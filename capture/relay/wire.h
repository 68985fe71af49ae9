/* The X protocol's numbers, in the byte order that a connection's first byte chose. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

static inline bool
wire_is_big_endian(uint8_t first_byte)
{
	return first_byte == 'B' || first_byte == 'R';
}

static inline uint16_t
wire_u16(const uint8_t *bytes, bool big_endian)
{
	return bytes[!big_endian] << 8 | bytes[big_endian];
}

static inline uint32_t
wire_u32(const uint8_t *bytes, bool big_endian)
{
	return (uint32_t)wire_u16(bytes + (big_endian ? 0 : 2), big_endian) << 16 |
	       wire_u16(bytes + (big_endian ? 2 : 0), big_endian);
}
