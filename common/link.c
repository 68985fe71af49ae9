/* A network link, as users write it: rtt=100ms,rate=10Mbit. */
#include "common/link.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "common/cli.h"
#include "common/quantity.h"

#define MAX_DELAY_NS 600e9
#define USAGE "write it as rtt=100ms,rate=10Mbit"

static bool
parse_delay(const char *text, int64_t *time_ns, GError **error)
{
	return quantity_parse_time(text, NULL, time_ns, error) &&
	       (*time_ns <= MAX_DELAY_NS || fail(error, "'%s' is over the limit of 600s", text));
}

static bool
parse_setting(Link *link, const char *key, const char *value, GError **error)
{
	double seed = 0;

	if (g_str_equal(key, "rtt"))
		return parse_delay(value, &link->rtt_ns, error);
	if (g_str_equal(key, "jitter"))
		return parse_delay(value, &link->jitter_ns, error);
	if (g_str_equal(key, "loss"))
		return quantity_parse_share(value, &link->loss, error);
	if (g_str_equal(key, "queue"))
		return quantity_parse_size(value, &link->queue_bytes, error);
	if (g_str_equal(key, "window"))
		return quantity_parse_size(value, &link->window_bytes, error);
	if (g_str_equal(key, "rate"))
		return quantity_parse_rate(value, &link->rate_bps, error) &&
		       (link->rate_bps >= 100 || fail(error, "the rate must be 100bit or more"));
	if (!g_str_equal(key, "seed"))
		return fail(error, "'%s' is not rtt, rate, jitter, loss, seed, queue or window",
		            key);
	if (!quantity_parse_number(value, &seed, error))
		return false;
	link->seed = seed;
	return true;
}

static bool
parse_settings(const char *text, Link *link, GError **error)
{
	/* Settings part where a key follows, so that "1,5ms" and "10 Mbit" stay whole. */
	g_autofree char *valid = g_utf8_make_valid(text, -1);
	g_auto(GStrv) settings =
		g_regex_split_simple("[,;\\s]+(?=[[:alpha:]]+\\s*=|$)", valid, 0, 0);
	g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	for (char **setting = settings; *setting; setting++) {
		char *equals = strchr(*setting, '=');

		if (!**setting)
			continue;
		if (!equals)
			return fail(error, USAGE);

		char *key = g_strstrip(g_ascii_strdown(*setting, equals - *setting));

		if (!g_hash_table_add(seen, key))
			return fail(error, "%s is given twice", key);
		if (!parse_setting(link, key, equals + 1, error))
			return false;
	}
	return g_hash_table_size(seen) > 0 || fail(error, USAGE);
}

bool
link_parse(const char *text, Link *link, GError **error)
{
	*link = (Link){ 0 };
	if (parse_settings(text, link, error))
		return true;
	g_prefix_error(error, "link '%s': ", text);
	return false;
}

char *
link_to_string(const Link *link)
{
	static const char *const prefixes[] = { "", "k", "M", "G" };
	GString *out = g_string_new(NULL);
	double rate = link->rate_bps;
	size_t prefix = 0;

	for (; rate >= 1000 && prefix + 1 < G_N_ELEMENTS(prefixes); prefix++)
		rate /= 1000;
	g_string_append_printf(out, "rtt=%.9gms", link->rtt_ns / 1e6);
	if (rate > 0)
		g_string_append_printf(out, ",rate=%.9g%sbit", rate, prefixes[prefix]);
	if (link->jitter_ns)
		g_string_append_printf(out, ",jitter=%.9gms", link->jitter_ns / 1e6);
	if (link->loss > 0)
		g_string_append_printf(out, ",loss=%.9g%%", link->loss * 100);
	if (link->seed)
		g_string_append_printf(out, ",seed=%" PRIu64, link->seed);
	if (link->queue_bytes)
		g_string_append_printf(out, ",queue=%.9gK", link->queue_bytes / 1024.0);
	if (link->window_bytes)
		g_string_append_printf(out, ",window=%.9gK", link->window_bytes / 1024.0);
	return g_string_free(out, FALSE);
}

bool
link_equal(const Link *a, const Link *b)
{
	return a->rtt_ns == b->rtt_ns && a->rate_bps == b->rate_bps &&
	       a->jitter_ns == b->jitter_ns && a->loss == b->loss && a->seed == b->seed &&
	       a->queue_bytes == b->queue_bytes && a->window_bytes == b->window_bytes;
}

Link
link_paper(unsigned cell)
{
	/* The paper's delays, 0.1 ms to 100 ms, are one-way. */
	unsigned delay = cell / LINK_PAPER_RATES, rate = cell % LINK_PAPER_RATES;

	return (Link){ .rtt_ns = llround(2e5 * pow(10, delay)), .rate_bps = 1e8 / pow(10, rate) };
}
