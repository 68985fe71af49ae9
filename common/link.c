/* A network link, as users write it: rtt=100ms,rate=10Mbit. */
#include "common/link.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "common/cli.h"
#include "common/quantity.h"

#define MAX_DELAY_NS 600e9
#define USAGE "write it as rtt=100ms,rate=10Mbit"

enum {
	MIN_MTU = 576,       /* RFC 791 */
	MIN_IPV6_MTU = 1280, /* RFC 8200 */
	MAX_MTU = 65535,
};

static const char *const via_names[] = {
	[LINK_VIA_RAW] = "raw",
	[LINK_VIA_SSH] = "ssh",
	[LINK_VIA_SSH_COMPRESSED] = "ssh-compressed",
};

static bool
parse_via(const char *text, LinkVia *via, GError **error)
{
	for (*via = 0; *via < G_N_ELEMENTS(via_names); ++*via)
		if (g_ascii_strcasecmp(text, via_names[*via]) == 0)
			return true;
	return fail(error, "via must be raw, ssh or ssh-compressed, not '%s'", text);
}

static bool
parse_mtu(const char *text, unsigned *mtu, GError **error)
{
	uint64_t bytes;

	if (!quantity_parse_size(text, &bytes, NULL) || bytes < MIN_MTU || bytes > MAX_MTU)
		return fail(error, "mtu must be from %d to %d, not '%s'", MIN_MTU, MAX_MTU, text);
	*mtu = bytes == LINK_DEFAULT_MTU ? 0 : bytes;
	return true;
}

static bool
parse_ip(const char *text, bool *ipv6, GError **error)
{
	*ipv6 = g_str_has_suffix(text, "6");
	return g_regex_match_simple("^(v|ipv)?[46]$", text, G_REGEX_CASELESS, 0) ||
	       fail(error, "ip must be 4 or 6, not '%s'", text);
}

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
	if (g_str_equal(key, "via"))
		return parse_via(value, &link->via, error);
	if (g_str_equal(key, "mtu"))
		return parse_mtu(value, &link->mtu, error);
	if (g_str_equal(key, "ip"))
		return parse_ip(value, &link->ipv6, error);
	if (!g_str_equal(key, "seed"))
		return fail(
			error,
			"'%s' is not rtt, rate, jitter, loss, seed, queue, window, via, mtu or ip",
			key);
	if (!quantity_parse_number(value, &seed, error))
		return false;
	link->seed = seed;
	return seed == floor(seed) || fail(error, "the seed must be a whole number");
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
		if (!parse_setting(link, key, g_strstrip(equals + 1), error))
			return false;
	}
	if (link->ipv6 && link_mtu(link) < MIN_IPV6_MTU)
		return fail(error, "with ip=6, mtu must be %d or more", MIN_IPV6_MTU);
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
	if (link->via != LINK_VIA_RAW)
		g_string_append_printf(out, ",via=%s", via_names[link->via]);
	if (link_mtu(link) != LINK_DEFAULT_MTU)
		g_string_append_printf(out, ",mtu=%u", link->mtu);
	if (link->ipv6)
		g_string_append(out, ",ip=6");
	return g_string_free(out, FALSE);
}

bool
link_equal(const Link *a, const Link *b)
{
	return a->rtt_ns == b->rtt_ns && a->rate_bps == b->rate_bps &&
	       a->jitter_ns == b->jitter_ns && a->loss == b->loss && a->seed == b->seed &&
	       a->queue_bytes == b->queue_bytes && a->window_bytes == b->window_bytes &&
	       a->via == b->via && link_mtu(a) == link_mtu(b) && a->ipv6 == b->ipv6;
}

Link
link_paper(unsigned cell)
{
	/* The paper's delays, 0.1 ms to 100 ms, are one-way. */
	unsigned delay = cell / LINK_PAPER_RATES, rate = cell % LINK_PAPER_RATES;

	return (Link){ .rtt_ns = llround(2e5 * pow(10, delay)), .rate_bps = 1e8 / pow(10, rate) };
}
