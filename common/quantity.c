/* Numbers with units, as people type and read them. */
#include "common/quantity.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "common/cli.h"

typedef struct {
	const char *spellings; /* each between spaces */
	double scale;
} Unit;

typedef struct {
	const char *example;
	double limit;
	const Unit *units; /* ends with an empty row */
} Dimension;

static const Dimension times = {
	"a time such as 100ms or 1.5s",
	1e17,
	(const Unit[]){
		{ " ns nsec ", 1 },
		{ " us usec usecs μs microsecond microseconds ", 1e3 },
		{ " ms msec msecs millisecond milliseconds ", 1e6 },
		{ " s sec secs second seconds ", 1e9 },
		{ " m min mins minute minutes ", 60e9 },
		{ " h hr hour hours ", 3600e9 },
		{ " d day days ", 86400e9 },
		{ 0 },
	},
};

static const Dimension rates = {
	"a rate such as 10Mbit or 56kbit",
	1e15,
	(const Unit[]){
		{ " bit bits bit/s bits/s bps b/s ", 1 },
		{ " k kb kbit kbits kbit/s kbits/s kbps kb/s kilobit kilobits ", 1e3 },
		{ " m mb mbit mbits mbit/s mbits/s mbps mb/s megabit megabits ", 1e6 },
		{ " g gb gbit gbits gbit/s gbits/s gbps gb/s gigabit gigabits ", 1e9 },
		{ " kibit kibit/s ", 0x1p10 },
		{ " mibit mibit/s ", 0x1p20 },
		{ " gibit gibit/s ", 0x1p30 },
		{ " byte/s bytes/s ", 8 },
		{ " kbyte/s kbytes/s ", 8e3 },
		{ " mbyte/s mbytes/s ", 8e6 },
		{ " gbyte/s gbytes/s ", 8e9 },
		{ " kib/s ", 0x8p10 },
		{ " mib/s ", 0x8p20 },
		{ " gib/s ", 0x8p30 },
		{ 0 },
	},
};

static const Dimension sizes = {
	"a size such as 64K or 100MB",
	1e18,
	(const Unit[]){
		{ "  b byte bytes ", 1 },
		{ " kb kbyte kbytes kilobyte kilobytes ", 1e3 },
		{ " mb mbyte mbytes megabyte megabytes ", 1e6 },
		{ " gb gbyte gbytes gigabyte gigabytes ", 1e9 },
		{ " k ki kib ", 0x1p10 },
		{ " m mi mib ", 0x1p20 },
		{ " g gi gib ", 0x1p30 },
		{ 0 },
	},
};

static const Dimension shares = {
	"a percentage such as 1% or 0.5%",
	1,
	(const Unit[]){ { " % percent ", 0.01 }, { 0 } },
};

static const Dimension numbers = {
	"a number such as 1500 or 2.5",
	1e18,
	(const Unit[]){ { "  ", 1 }, { 0 } },
};

/* The compatibility form turns no-break spaces, µ and wide digits into plain ones. */
static char *
normalise(const char *text)
{
	g_autofree char *valid = g_utf8_make_valid(text, -1);

	return g_strstrip(g_utf8_normalize(valid, -1, G_NORMALIZE_NFKC));
}

static bool
parse(const char *text, const Dimension *dimension, const char *bare, double *value, GError **error)
{
	g_autofree char *plain = normalise(text);
	char *end = plain;
	double number = strspn(plain, "+.0123456789") ? g_ascii_strtod(plain, &end) : 0;

	if (*end == ',' && g_ascii_isdigit(end[1]))
		return fail(error, "the comma in '%s' is ambiguous: write 1500 or 1.5", text);

	g_autofree char *unit = g_ascii_strdown(end + strspn(end, " \t"), -1);
	g_autofree char *word = g_strdup_printf(" %s ", !*unit && bare ? bare : unit);

	for (const Unit *row = dimension->units; end != plain && row->spellings; row++) {
		if (strchr(unit, ' ') || !strstr(row->spellings, word))
			continue;
		*value = number * row->scale;
		if (*value <= dimension->limit)
			return true;
		return fail(error, "'%s' is too large: give %s", text, dimension->example);
	}
	if (end != plain && !*unit) {
		*value = 0;
		return number == 0 ||
		       fail(error, "'%s' needs a unit: give %s", text, dimension->example);
	}
	return fail(error, "'%s' is not %s", text, dimension->example);
}

bool
quantity_parse_time(const char *text, const char *bare, int64_t *time_ns, GError **error)
{
	double value = 0;
	bool parsed = parse(text, &times, bare, &value, error);

	*time_ns = parsed ? llround(value) : 0;
	return parsed;
}

bool
quantity_parse_rate(const char *text, double *rate_bps, GError **error)
{
	g_autofree char *plain = normalise(text);

	/* Letter case is otherwise free, but people write MB, MB/s and Mib/s for both. */
	if (g_regex_match_simple("(?<![iI])B(?i:/s|ps)?$|[iI]b/[sS]$", plain, 0, 0))
		return fail(error, "'%s' could be bits or bytes: write Mbit or Mbyte/s", text);
	return parse(text, &rates, NULL, rate_bps, error);
}

bool
quantity_parse_size(const char *text, uint64_t *bytes, GError **error)
{
	double value = 0;
	bool parsed = parse(text, &sizes, NULL, &value, error);
	g_autofree char *plain = normalise(text);

	/* To many people "1.500" is fifteen hundred. */
	if (parsed &&
	    g_regex_match_simple("^\\+?\\d*\\.\\d+\\s*(b|bytes?)?$", plain, G_REGEX_CASELESS, 0))
		parsed = fail(error, "'%s' is not a whole number of bytes: write 1500 or 1.5kB",
		              text);
	*bytes = parsed ? llround(value) : 0;
	return parsed;
}

bool
quantity_parse_share(const char *text, double *share, GError **error)
{
	return parse(text, &shares, NULL, share, error);
}

bool
quantity_parse_number(const char *text, double *number, GError **error)
{
	return parse(text, &numbers, NULL, number, error);
}

/* Two or three figures, in the largest of `units`, each a thousand of the last, that fits. */
static QuantityText
scaled(double value, const char *const *units)
{
	QuantityText out = { "n/a" };
	bool whole = true;

	if (isnan(value))
		return out;
	for (; fabs(value) >= 999.5 && units[1]; units++, whole = false)
		value /= 1000;
	snprintf(out.text, sizeof(out.text), "%.*f %s", !whole && fabs(value) < 99.95, value,
	         *units);
	return out;
}

bool
quantity_parse_dimensions(const char *text, int *width, int *height, GError **error)
{
	g_autofree char *valid = g_utf8_make_valid(text, -1);
	g_auto(GStrv) parts = g_regex_split_simple(
		"^\\s*([0-9]{1,9})\\s*(?:[xX*,]|×)\\s*([0-9]{1,9})\\s*$", valid, 0, 0);

	if (g_strv_length(parts) < 3)
		return fail(error, "'%s' is not a width and height, such as 1920x1080", valid);
	*width = (int)g_ascii_strtoll(parts[1], NULL, 10);
	*height = (int)g_ascii_strtoll(parts[2], NULL, 10);
	return true;
}

QuantityText
quantity_time(double seconds)
{
	if (seconds == 0)
		return (QuantityText){ "0 s" };
	return scaled(seconds * 1e6, (const char *[]){ "us", "ms", "s", NULL });
}

QuantityText
quantity_bytes(double bytes)
{
	return scaled(bytes, (const char *[]){ "B", "kB", "MB", "GB", "TB", NULL });
}

QuantityText
quantity_rate(double rate_bps)
{
	return scaled(rate_bps, (const char *[]){ "bit/s", "kbit/s", "Mbit/s", "Gbit/s", NULL });
}

QuantityText
quantity_count(uint64_t count)
{
	QuantityText out = { 0 };
	char digits[24];
	int length = snprintf(digits, sizeof(digits), "%" PRIu64, count);

	for (int i = 0, at = 0; i < length; i++) {
		if (i > 0 && (length - i) % 3 == 0)
			out.text[at++] = ',';
		out.text[at++] = digits[i];
	}
	return out;
}
