/* Buffered standard output, with number formats quick enough for a line a message. */
#include "common/out.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>

#include "common/cli.h"

enum {
	SPILL_SIZE = 64 << 10,
	NUMBER_SIZE = 32,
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

/* Each writes backwards from `at`, and returns where it got to. */
static inline char *
put_digits(char *at, uint64_t value, unsigned base, int least)
{
	do
		*--at = "0123456789abcdef"[value % base];
	while ((value /= base) | (--least > 0));
	return at;
}

static void
append_padded(GString *out, char *at, const char *end, unsigned width)
{
	while (end - at < width)
		*--at = ' ';
	out_bytes(out, at, end - at);
}

void
out_unsigned(GString *out, uint64_t value, unsigned width)
{
	char buffer[NUMBER_SIZE], *end = buffer + sizeof(buffer);

	if (value < 10 && width <= 1)
		out_bytes(out, &"0123456789"[value], 1);
	else
		append_padded(out, put_digits(end, value, 10, 1), end, width);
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
	char buffer[NUMBER_SIZE], *end = buffer + sizeof(buffer);

	out_text(out, "0x");
	append_padded(out, put_digits(end, value, 16, 1), end, 0);
}

void
out_seconds(GString *out, int64_t time_ns, unsigned width)
{
	char buffer[NUMBER_SIZE], *end = buffer + sizeof(buffer);
	uint64_t time_us = (ABS(time_ns) + 500) / 1000;
	char *at = put_digits(end, time_us % 1000000, 10, 6);

	*--at = '.';
	at = put_digits(at, time_us / 1000000, 10, 1);
	if (time_ns < 0)
		*--at = '-';
	append_padded(out, at, end, width);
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
