/* Packed tables against plain arrays. */
#include "netplot/model/states.h"

static const size_t lengths[] = { 0, 1, 2, 127, 128, 129, 256, 1000, 5000 };

static int64_t
random_bits(GRand *random, int bits)
{
	uint64_t word = (uint64_t)g_rand_int(random) << 32 | g_rand_int(random);

	return bits ? (int64_t)(word >> (64 - bits)) : 0;
}

static void
test_values_of_every_width_come_back(void)
{
	enum {
		COLUMNS = 9
	};
	g_autoptr(GRand) random = g_rand_new_with_seed(1);

	for (size_t i = 0; i < G_N_ELEMENTS(lengths); i++) {
		g_autofree int64_t *plain = g_new(int64_t, lengths[i] * COLUMNS);
		PackedTable table = { 0 };

		for (size_t cell = 0; cell < lengths[i] * COLUMNS; cell++)
			plain[cell] = random_bits(random, 8 * (int)(cell % COLUMNS));
		for (size_t row = 0; row < lengths[i]; row++)
			table_append(&table, plain + row * COLUMNS, COLUMNS);
		table_seal(&table);
		g_assert_cmpuint(table.length, ==, lengths[i]);
		for (size_t cell = 0; cell < lengths[i] * COLUMNS; cell++)
			g_assert_cmpint(table_get(&table, cell % COLUMNS, cell / COLUMNS), ==,
			                plain[cell]);
		table_clear(&table);
	}
}

static void
test_search_agrees_with_a_scan(void)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(2);

	for (size_t i = 0; i < G_N_ELEMENTS(lengths); i++) {
		PackedTable table = { 0 };
		int64_t value = 0;

		/* Equal values run on across blocks. */
		for (size_t row = 0; row < lengths[i]; row++) {
			value += row / 300 % 2 ? 0 : g_rand_int_range(random, 0, 3);
			table_append(&table, &value, 1);
		}
		table_seal(&table);
		for (int trial = 0; trial < 500; trial++) {
			int64_t wanted = g_rand_int_range(random, -1, (int)value + 3);
			size_t start = g_rand_int_range(random, 0, (int)lengths[i] + 1) *
			               (trial % 2),
			       row = start;

			while (row < table.length && table_get(&table, 0, row) < wanted)
				row++;
			g_assert_cmpuint(table_search(&table, 0, wanted, start), ==, row);
			g_assert_cmpuint(table_search_roughly(&table, 0, wanted, start, 60), <=,
			                 row);
			g_assert_cmpuint(table_search_roughly(&table, 0, wanted, start, 60), >=,
			                 table_search(&table, 0, wanted - 60, start));
		}
		table_clear(&table);
	}
}

static void
test_united_logs_count_each_moment_once(void)
{
	enum {
		LOGS = 7,
		MOMENTS = 20000
	};
	g_autoptr(GRand) random = g_rand_new_with_seed(3);
	g_autofree bool *held = g_new0(bool, MOMENTS);
	StateLog logs[LOGS] = { 0 }, all = { 0 };
	const StateLog *pointers[LOGS];
	int64_t covered = 0;

	for (int i = 0; i < LOGS; i++) {
		for (int64_t span[SPAN_COLUMNS] = { 0 }; span[SPAN_END] < MOMENTS - 200;) {
			span[SPAN_BEGIN] = span[SPAN_END] + g_rand_int_range(random, 0, 150);
			span[SPAN_END] = span[SPAN_BEGIN] + g_rand_int_range(random, 0, 30);
			memset(held + span[SPAN_BEGIN], true, span[SPAN_END] - span[SPAN_BEGIN]);
			table_append(&logs[i].blocked[BLOCKED_CONGESTED], span, SPAN_COLUMNS);
		}
		state_log_seal(&logs[i]);
		pointers[i] = &logs[i];
	}
	state_log_unite(&all, pointers, LOGS);
	for (int moment = 0; moment < MOMENTS; covered += held[moment++])
		g_assert_cmpint(spans_covered(&all.blocked[BLOCKED_CONGESTED], 0, moment), ==,
		                covered);
	state_log_clear(&all);
	for (int i = 0; i < LOGS; i++)
		state_log_clear(&logs[i]);
}

int
main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/table/values-of-every-width-come-back",
	                test_values_of_every_width_come_back);
	g_test_add_func("/table/search-agrees-with-a-scan", test_search_agrees_with_a_scan);
	g_test_add_func("/table/united-logs-count-each-moment-once",
	                test_united_logs_count_each_moment_once);
	return g_test_run();
}
