/* Links, quantities and text, as people type them and as the wire sends them. */
#include <string.h>

#include "common/link.h"
#include "common/out.h"
#include "common/quantity.h"
#include "common/text.h"

static void
test_link_spellings_agree(void)
{
	static const char *const spellings[] = {
		"rtt=100ms,rate=10Mbit",
		"RTT=100MS,RATE=10MBIT",
		"rate=10mbps, rtt=0.1s",
		" rtt = 100 ms ; rate = 10 Mbit/s ",
		"rtt=100000µs rate=10000kbit,",
		"rtt=100\u00a0msec,rate=0.01Gbit",
		"rtt=100ms,rate=1.25Mbyte/s",
		"rtt=1e2ms,rate=10M",
		"rtt=.1sec,rate=10Mb/s\r\n",
		"rtt=100ms,rate=10 megabits,via = RAW,mtu=1500,ip=v4,loss=0",
	};

	for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++) {
		g_autoptr(GError) error = NULL;
		Link link;

		link_parse(spellings[i], &link, &error);
		g_assert_no_error(error);

		g_autofree char *text = link_to_string(&link);

		g_assert_cmpstr(text, ==, spellings[0]);
	}
}

static void
test_link_reads_back_every_setting(void)
{
	const char *text = "rtt=0.2ms,rate=56kbit,jitter=3ms,loss=0.5%,seed=7,queue=64K,window=8K,"
			   "via=ssh-compressed,mtu=1420,ip=6";
	Link link;

	g_assert_true(link_parse(text, &link, NULL));
	g_assert_cmpint(link.via, ==, LINK_VIA_SSH_COMPRESSED);
	g_assert_cmpuint(link.mtu, ==, 1420);
	g_assert_true(link.ipv6);
	g_assert_cmpuint(link.window_bytes, ==, 8192);

	g_autofree char *again = link_to_string(&link);

	g_assert_cmpstr(again, ==, text);
}

static void
test_bad_links_name_the_cause(void)
{
	static const char *const cases[][2] = {
		{ "", "write it as" },
		{ "fast", "write it as" },
		{ "100ms,rate=1Mbit", "write it as" },
		{ "rtt=100", "needs a unit" },
		{ "rtt=1,5ms", "ambiguous" },
		{ "rtt=-1ms", "is not a time" },
		{ "rtt=nan", "is not a time" },
		{ "rtt=1e99s", "too large" },
		{ "rtt=1ms,10Mbit", "is not a time" },
		{ "rate=10MB/s", "bits or bytes" },
		{ "rate=0", "100bit or more" },
		{ "rate=10MB", "bits or bytes" },
		{ "rate=10 kB", "bits or bytes" },
		{ "rate=10MBPS", "bits or bytes" },
		{ "rate=10Mib/s", "bits or bytes" },
		{ "rate=10\uff2d\uff22\u00a0", "bits or bytes" },
		{ "loss=1", "such as 1%" },
		{ "loss=0.5", "such as 1%" },
		{ "loss=101%", "too large" },
		{ "queue=64kbit", "is not a size" },
		{ "window=8.192", "whole number" },
		{ "seed=1.5", "whole number" },
		{ "via=vnc", "raw, ssh or ssh-compressed" },
		{ "mtu=575", "576 to 65535" },
		{ "mtu=65536", "576 to 65535" },
		{ "mtu=1279,ip=6", "1280 or more" },
		{ "ip=5", "4 or 6" },
		{ "rtt=1ms,rtt=2ms", "twice" },
		{ "delay=1ms", "'delay' is not" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(GError) error = NULL;
		Link link;

		g_test_message("%s", cases[i][0]);
		g_assert_false(link_parse(cases[i][0], &link, &error));
		g_assert_nonnull(strstr(error->message, cases[i][1]));
	}
}

static void
test_units_have_their_usual_values(void)
{
	static const struct {
		const char *text;
		uint64_t bytes;
	} sizes[] = {
		{ "1500", 1500 },  { "1MB", 1000000 },  { "1.5 kB", 1500 }, { "2gb", 2000000000 },
		{ "1M", 1 << 20 }, { "1MiB", 1 << 20 }, { "64k", 65536 },   { "0.5Gi", 1 << 29 },
	};
	uint64_t bytes;
	double rate_bps;

	for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++) {
		g_assert_true(quantity_parse_size(sizes[i].text, &bytes, NULL));
		g_assert_cmpuint(bytes, ==, sizes[i].bytes);
	}
	g_assert_true(quantity_parse_size(quantity_bytes(3100000).text, &bytes, NULL));
	g_assert_cmpuint(bytes, ==, 3100000);
	g_assert_true(quantity_parse_rate("1 MiB/s", &rate_bps, NULL));
	g_assert_cmpfloat(rate_bps, ==, 8 << 20);
}

static void
test_quantities_read_well(void)
{
	g_assert_cmpstr(quantity_time(1.64).text, ==, "1.6 s");
	g_assert_cmpstr(quantity_time(0.9996).text, ==, "1.0 s");
	g_assert_cmpstr(quantity_time(4918.2).text, ==, "4918 s");
	g_assert_cmpstr(quantity_time(0.0001).text, ==, "100 us");
	g_assert_cmpstr(quantity_time(__builtin_nan("")).text, ==, "n/a");
	g_assert_cmpstr(quantity_bytes(3145728).text, ==, "3.1 MB");
	g_assert_cmpstr(quantity_count(1234567).text, ==, "1,234,567");
}

static void
test_wire_text_stays_text(void)
{
	static const char hostile[] = "a\033[31m\xc2\x9b\xff\0é\xe2\x80\xae";
	g_autofree char *printable = text_printable(hostile, sizeof(hostile) - 1);
	g_autoptr(GString) out = g_string_new(NULL);

	g_assert_cmpstr(printable, ==, "a\\x1b[31m\\xc2\\x9b\\xff\\x00é\\xe2\\x80\\xae");
	text_append_json(out, "\"\\\n");
	text_append_csv(out, " =1+\"2\"");
	text_append_csv(out, "a,b");
	g_assert_cmpstr(out->str, ==, "\"\\\"\\\\\\u000a\"\"' =1+\"\"2\"\"\"\"a,b\"");
}

static void
test_numbers_are_as_printf_writes_them(void)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);

	for (int i = 0; i < 5000; i++) {
		uint64_t value =
			((uint64_t)g_rand_int(random) << 32 | g_rand_int(random)) >> i % 64;
		int64_t time_us = (int64_t)(value >> 12), negated = (int64_t)-value;
		int width = g_rand_int_range(random, 0, 25);
		g_autofree char *time =
			g_strdup_printf("%s%" G_GINT64_FORMAT ".%06d", i % 3 && time_us ? "-" : "",
		                        time_us / 1000000, (int)(time_us % 1000000));
		g_autofree char *expected =
			g_strdup_printf("%*" G_GUINT64_FORMAT "%" G_GINT64_FORMAT "0x%x%*s", width,
		                        value, negated, (uint32_t)value, width, time);
		g_autoptr(GString) out = g_string_new(NULL);

		out_unsigned(out, value, width);
		out_signed(out, negated);
		out_hex(out, value);
		out_seconds(out, (i % 3 ? -1000 : 1000) * time_us, width);
		g_assert_cmpstr(out->str, ==, expected);
	}
}

int
main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/link/spellings-agree", test_link_spellings_agree);
	g_test_add_func("/link/reads-back-every-setting", test_link_reads_back_every_setting);
	g_test_add_func("/link/bad-ones-name-the-cause", test_bad_links_name_the_cause);
	g_test_add_func("/quantity/usual-values", test_units_have_their_usual_values);
	g_test_add_func("/quantity/reads-well", test_quantities_read_well);
	g_test_add_func("/text/stays-text", test_wire_text_stays_text);
	g_test_add_func("/out/numbers", test_numbers_are_as_printf_writes_them);
	return g_test_run();
}
