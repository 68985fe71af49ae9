/* The link's arithmetic. */
#include "lab/shaper.h"

#include "common/clock.h"

enum {
	MANY = 20000,
};

static Shaper
make_shaper(const char *text, unsigned direction)
{
	Shaper shaper;
	Link link;

	g_assert_true(link_parse(text, &link, NULL));
	shaper_init(&shaper, &link, direction);
	return shaper;
}

static void
test_packets_queue_for_the_transmitter(void)
{
	/* 1250 bytes take 10 ms at this rate; -1 is lost. */
	static const struct {
		const char *link;
		int sent_ms[4], arrival_ms[4];
	} cases[] = {
		{ "rtt=100ms", { 0, 0, 5, 500 }, { 50, 50, 55, 550 } },
		{ "rtt=100ms,rate=1Mbit", { 0, 0, 5, 500 }, { 60, 70, 80, 560 } },
		{ "rtt=0ms,rate=1Mbit,queue=2500", { 0, 0, 0, 10 }, { 10, 20, -1, 30 } },
		{ "rtt=0ms,rate=1Mbit,queue=100", { 0, 5, 10, 30 }, { 10, -1, 20, 40 } },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		Shaper shaper = make_shaper(cases[i].link, 0);

		for (int n = 0; n < 4; n++) {
			int64_t arrival_ns = -MILLISECOND;

			shaper_send(&shaper, cases[i].sent_ms[n] * MILLISECOND, 1250, &arrival_ns);
			g_assert_cmpint(arrival_ns, ==, cases[i].arrival_ms[n] * MILLISECOND);
		}
		shaper_clear(&shaper);
	}
}

static char *
losses(const char *link, unsigned direction, int *lost)
{
	Shaper shaper = make_shaper(link, direction);
	char *pattern = g_malloc0(MANY + 1);
	int64_t arrival_ns;

	*lost = 0;
	for (int i = 0; i < MANY; i++) {
		pattern[i] = shaper_send(&shaper, i, 100, &arrival_ns) ? '.' : 'x';
		*lost += pattern[i] == 'x';
	}
	shaper_clear(&shaper);
	return pattern;
}

static void
test_loss_follows_the_seed(void)
{
	int lost;
	g_autofree char *first = losses("loss=5%,seed=1", 0, &lost);
	g_autofree char *again = losses("loss=5%,seed=1", 0, &lost);
	g_autofree char *back = losses("loss=5%,seed=1", 1, &lost);
	g_autofree char *other = losses("loss=5%,seed=2", 0, &lost);

	g_assert_true(g_str_equal(first, again));
	g_assert_false(g_str_equal(first, back));
	g_assert_false(g_str_equal(first, other));
	g_assert_cmpfloat_with_epsilon((double)lost / MANY, 0.05, 0.005);
}

static void
test_jitter_keeps_the_mean_and_the_order(void)
{
	Shaper shaper = make_shaper("rtt=100ms,jitter=20ms", 0);
	int64_t least_ns = INT64_MAX, most_ns = 0, total_ns = 0, arrival_ns, previous_ns = 0;

	for (int64_t i = 0; i < MANY; i++) {
		g_assert_true(shaper_send(&shaper, i * SECOND, 100, &arrival_ns));
		least_ns = MIN(least_ns, arrival_ns - i * SECOND);
		most_ns = MAX(most_ns, arrival_ns - i * SECOND);
		total_ns += arrival_ns - i * SECOND;
	}
	g_assert_cmpfloat_with_epsilon(least_ns / 1e6, 40, 0.1);
	g_assert_cmpfloat_with_epsilon(most_ns / 1e6, 60, 0.1);
	g_assert_cmpfloat_with_epsilon(total_ns / 1e6 / MANY, 50, 0.2);

	for (int i = 0; i < MANY; i++, previous_ns = arrival_ns) {
		g_assert_true(
			shaper_send(&shaper, MANY * SECOND + i * MILLISECOND, 100, &arrival_ns));
		g_assert_cmpint(arrival_ns, >=, previous_ns);
	}
	shaper_clear(&shaper);
}

int
main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/shaper/packets-queue-for-the-transmitter",
	                test_packets_queue_for_the_transmitter);
	g_test_add_func("/shaper/loss-follows-the-seed", test_loss_follows_the_seed);
	g_test_add_func("/shaper/jitter-keeps-the-mean-and-the-order",
	                test_jitter_keeps_the_mean_and_the_order);
	return g_test_run();
}
