/* Fuzzes the parser of dates and times of day, and the search for them in a trace. The input is one
 * end of a range, or two with a newline between. */
#include "analyse/base/wall_time.h"
#include "common/units.h"
#include "tests/fuzz/target.h"

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const int64_t first_ns = 1799071200 * SECOND,
		      last_ns = first_ns + (int64_t)(size % 4) * 50000 * SECOND;
	g_autofree char *text = g_strndup((const char *)data, size);
	g_auto(GStrv) words = g_strsplit(text ?: "", "\n", 2);
	WallTime ends[2], *given[2] = { 0 };
	int64_t from_ns = 0, to_ns = 0;
	g_autoptr(GError) error = NULL;

	g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
	for (int i = 0; words[i]; i++) {
		given[i] = wall_time_parse(words[i], &ends[i], &error) ? &ends[i] : NULL;
		g_assert_true(!given[i] == !!error);
		g_clear_error(&error);
	}
	if (!given[0] && !given[1])
		return 0;
	if (wall_time_place(given[0], given[1], first_ns, last_ns, &from_ns, &to_ns, &error))
		g_assert_true(!given[0] == !from_ns && !given[1] == !to_ns);
	else
		g_assert_nonnull(error);
	return 0;
}
