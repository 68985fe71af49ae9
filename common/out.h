/* Buffered standard output, with number formats quick enough for a line a message. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

GString *out_new(void);

/* Writes the buffer out if it is full. Returns false once writing has failed. */
bool out_spill(GString *out);

/* Writes the rest. */
bool out_finish(GString *out, GError **error);

/* Each of these pads on the left to `width`. */
void out_unsigned(GString *out, uint64_t value, unsigned width);
void out_seconds(GString *out, int64_t time_ns, unsigned width); /* to the microsecond */
void out_signed(GString *out, int64_t value);
void out_hex(GString *out, uint32_t value);

/* The shortest form that keeps nine decimals, or `unknown` for NAN. */
void out_number(GString *out, double value, const char *unknown);

static inline void
out_bytes(GString *out, const char *bytes, size_t length)
{
	if (G_UNLIKELY(out->len + length >= out->allocated_len)) {
		g_string_append_len(out, bytes, length);
		return;
	}
	*(char *)__builtin_mempcpy(out->str + out->len, bytes, length) = '\0';
	out->len += length;
}

static inline void
out_text(GString *out, const char *text)
{
	out_bytes(out, text, __builtin_strlen(text));
}
