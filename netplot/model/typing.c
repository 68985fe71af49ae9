/* Finds runs of typing, on all connections together: one program may draw another's keys. */
#include "netplot/model/typing.h"

#include <math.h>

#include "common/order.h"
#include "common/units.h"

enum {
	MIN_PRESSES = 3,   /* fewer are a shortcut, such as Ctrl+O */
	MAX_GAP_MS = 3000, /* between the keys of one run */
	MARGIN_MS = 500,   /* at each end, for the modifier's events and the last key's echo */
	CAUGHT_UP_MS = 50, /* without a wait: a program that lagged has drawn every key */
};

void
typing_note(GArray *keys, const TraceName *event, int64_t recorded_ns, int64_t time_ns)
{
	const char *key = strstr(event->text, "Key");

	if (key && (g_str_equal(key, "KeyPress") || g_str_equal(key, "KeyRelease")))
		g_array_append_vals(
			keys, &(KeyEvent){ recorded_ns, time_ns, g_str_equal(key, "KeyPress") }, 1);
}

static int
compare_keys(const void *a, const void *b)
{
	const KeyEvent *first = a, *second = b;

	return ASCENDING(first->recorded_ns, second->recorded_ns);
}

/* On a slow link, a program may go on drawing keys long after the last was pressed. */
static int64_t
time_caught_up(const StateLog *states, int64_t end_ns)
{
	for (int64_t before_ns = 0; end_ns > before_ns;) {
		before_ns = end_ns;
		for (const PackedTable *spans = states->blocked;
		     spans < states->blocked + BLOCKED_EVENT_WAIT; spans++) {
			int64_t last_ns = table_before(spans, SPAN_END,
			                               table_search(spans, SPAN_BEGIN, end_ns, 0));

			end_ns = MAX(end_ns, last_ns + CAUGHT_UP_MS * MILLISECOND);
		}
	}
	return end_ns;
}

void
typing_find_runs(Timeline *timeline, GArray *keys)
{
	const KeyEvent *key = (const KeyEvent *)keys->data;
	SpanJoiner runs = { .spans = &timeline->typing };
	int64_t begin_ns = INT64_MAX, end_ns = 0;

	g_array_sort(keys, compare_keys);
	for (unsigned i = 0, presses = 0; i < keys->len; i++) {
		begin_ns = MIN(begin_ns, key[i].time_ns - MARGIN_MS * MILLISECOND);
		end_ns = MAX(end_ns, key[i].time_ns + MARGIN_MS * MILLISECOND);
		presses += key[i].press;
		if (i + 1 < keys->len &&
		    (key[i + 1].recorded_ns - key[i].recorded_ns) / MILLISECOND < MAX_GAP_MS)
			continue;
		if (presses >= MIN_PRESSES) {
			end_ns = time_caught_up(timeline->states, end_ns);
			span_joiner_add(&runs, begin_ns, end_ns);
		}
		begin_ns = INT64_MAX;
		presses = 0;
	}
	span_joiner_finish(&runs);
}

ptrdiff_t
typing_hidden_at(const Timeline *timeline, Range zoom, int64_t time_ns)
{
	const PackedTable *runs = &timeline->typing;
	size_t row = table_search(runs, SPAN_END, time_ns + 1, 0);

	if (row == runs->length || table_get(runs, SPAN_BEGIN, row) > time_ns)
		return -1;

	double low = fmax(timeline_seconds(timeline, table_get(runs, SPAN_BEGIN, row)), zoom.low);
	double high = fmin(timeline_seconds(timeline, table_get(runs, SPAN_END, row)), zoom.high);
	bool zoomed = range_is_set(zoom) && range_span(zoom) < range_span(timeline->extent);

	return zoomed && high - low >= range_span(zoom) / 2 ? -1 : (ptrdiff_t)row;
}
