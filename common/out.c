/* Buffered standard output, with number formats quick enough for a line a message. */
#include "common/out.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>

#include "common/cli.h"

enum {
	SPILL_SIZE = 64 << 10,
};

GString *
out_new(void)
{
	return g_string_sized_new(2 * SPILL_SIZE);
}

bool
out_spill(GString *out)
{
	if (out->len < SPILL_SIZE)
		return true;
	fwrite(out->str, 1, out->len, stdout);
	g_string_truncate(out, 0);
	return !ferror(stdout);
}

bool
out_finish(GString *out, GError **error)
{
	fwrite(out->str, 1, out->len, stdout);
	if (fflush(stdout) == 0 && !ferror(stdout))
		return true;
	return fail(error, "cannot write the output: %s%s", g_strerror(errno),
	            errno == ENOSPC ? "; free some space, or send it elsewhere" : "");
}

/* Appends spaces up to `width`, and `length` bytes for the caller to fill in. Returns their end.
 * Digits are written in place, since reading them back from a buffer would stall the processor. */
static inline char *
extend(GString *out, unsigned length, unsigned width)
{
	size_t start = out->len, end = start + MAX(length, width);

	if (G_UNLIKELY(end >= out->allocated_len))
		g_string_set_size(out, end);
	if (width > length)
		memset(out->str + start, ' ', width - length);
	out->len = end;
	out->str[end] = '\0';
	return out->str + end;
}

static inline unsigned
count_digits(uint64_t value)
{
	unsigned count = 1;

	for (uint64_t limit = 10; value >= limit && count < 20; limit *= 10)
		count++;
	return count;
}

/* Writes backwards from `at`, and returns where it got to. */
static inline char *
put_digits(char *at, uint64_t value, unsigned count)
{
	for (; count >= 2; count -= 2, value /= 100) {
		unsigned pair = value % 100;

		*--at = (char)('0' + pair % 10);
		*--at = (char)('0' + pair / 10);
	}
	if (count)
		*--at = (char)('0' + value);
	return at;
}

void
out_unsigned(GString *out, uint64_t value, unsigned width)
{
	unsigned count = count_digits(value);

	put_digits(extend(out, count, width), value, count);
}

void
out_signed(GString *out, int64_t value)
{
	if (value < 0)
		out_text(out, "-");
	out_unsigned(out, value < 0 ? -(uint64_t)value : (uint64_t)value, 0);
}

void
out_hex(GString *out, uint32_t value)
{
	unsigned count = (g_bit_storage(value) + 3) / 4;

	out_text(out, "0x");
	for (char *at = extend(out, count, 0); count > 0; count--, value >>= 4)
		*--at = "0123456789abcdef"[value & 15];
}

void
out_seconds(GString *out, int64_t time_ns, unsigned width)
{
	uint64_t time_us = (ABS(time_ns) + 500) / 1000;
	unsigned whole = count_digits(time_us / 1000000);
	char *at = put_digits(extend(out, (time_ns < 0) + whole + 7, width), time_us % 1000000, 6);

	*--at = '.';
	at = put_digits(at, time_us / 1000000, whole);
	if (time_ns < 0)
		at[-1] = '-';
}

void
out_number(GString *out, double value, const char *unknown)
{
	if (!isfinite(value)) {
		out_text(out, unknown);
		return;
	}
	g_string_append_printf(out, "%.9f", fabs(value) < 5e-10 ? 0 : value);
	while (out->str[out->len - 1] == '0')
		out->len--;
	g_string_truncate(out, out->len - (out->str[out->len - 1] == '.'));
}
