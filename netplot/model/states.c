/* When a connection was blocked, with running totals so that no query needs a scan. */
#include "netplot/model/states.h"

#include "common/order.h"

enum {
	INDEX_ROW,
	INDEX_TOTAL,
	INDEX_COLUMNS,
};

static void
for_each_table(StateLog *states, void (*apply)(PackedTable *))
{
	for (BlockCause cause = 0; cause < BLOCK_CAUSES; cause++)
		apply(&states->blocked[cause]);
	for (Incident kind = 0; kind < INCIDENTS; kind++)
		for (int direction = 0; direction < TRACE_DIRECTIONS; direction++)
			apply(&states->incidents[kind][direction]);
}

void
state_log_seal(StateLog *states)
{
	for_each_table(states, table_seal);
}

void
state_log_clear(StateLog *states)
{
	for_each_table(states, table_clear);
}

static void
append_open_span(SpanJoiner *joiner)
{
	if (!joiner->open)
		return;
	joiner->span[SPAN_TOTAL] += joiner->span[SPAN_END] - joiner->span[SPAN_BEGIN];
	table_append(joiner->spans, joiner->span, SPAN_COLUMNS);
}

void
span_joiner_add(SpanJoiner *joiner, int64_t begin_ns, int64_t end_ns)
{
	if (!joiner->open || begin_ns > joiner->span[SPAN_END]) {
		append_open_span(joiner);
		joiner->span[SPAN_BEGIN] = joiner->span[SPAN_END] = begin_ns;
		joiner->open = true;
	}
	joiner->span[SPAN_END] = MAX(joiner->span[SPAN_END], end_ns);
}

void
span_joiner_finish(SpanJoiner *joiner)
{
	append_open_span(joiner);
	table_seal(joiner->spans);
}

static void
join_span(void *joiner, const int64_t *span, size_t n_columns)
{
	span_joiner_add(joiner, span[SPAN_BEGIN], span[SPAN_END]);
}

void
state_log_unite(StateLog *all, const StateLog *const *logs, size_t n_logs)
{
	g_autofree const PackedTable **tables = g_new(const PackedTable *, n_logs);

	for (BlockCause cause = 0; cause < BLOCK_CAUSES; cause++) {
		SpanJoiner joiner = { .spans = &all->blocked[cause] };

		for (size_t i = 0; i < n_logs; i++)
			tables[i] = &logs[i]->blocked[cause];
		table_merge(tables, n_logs, SPAN_BEGIN, join_span, &joiner);
		span_joiner_finish(&joiner);
	}
	for (Incident kind = 0; kind < INCIDENTS; kind++) {
		for (int direction = 0; direction < TRACE_DIRECTIONS; direction++) {
			for (size_t i = 0; i < n_logs; i++)
				tables[i] = &logs[i]->incidents[kind][direction];
			table_merge(tables, n_logs, INCIDENT_TIME, table_copy_row,
			            &all->incidents[kind][direction]);
		}
	}
	state_log_seal(all);
}

size_t
spans_find(const PackedTable *spans, int64_t time_ns)
{
	size_t row = table_search(spans, SPAN_END, time_ns, 0);

	return row < spans->length && table_get(spans, SPAN_BEGIN, row) <= time_ns ? row
	                                                                           : spans->length;
}

int64_t
spans_covered(const PackedTable *spans, int64_t begin_ns, int64_t end_ns)
{
	size_t first = table_search(spans, SPAN_END, begin_ns, 0);

	if (first == spans->length || table_get(spans, SPAN_BEGIN, first) >= end_ns)
		return 0;
	return spans_covered_at(spans, end_ns, table_search(spans, SPAN_END, end_ns, first)) -
	       spans_covered_at(spans, begin_ns, first);
}

void
round_trips_index(RoundTrips *trips)
{
	g_autoptr(GArray) totals = NULL;
	const PackedTable *waits = trips->waits;

	if (trips->by_name)
		return;
	totals = g_array_new(false, true, sizeof(int64_t));
	trips->by_name = g_array_new(false, true, sizeof(PackedTable));
	g_array_set_clear_func(trips->by_name, (GDestroyNotify)table_clear);
	for (size_t row = 0; row < waits->length; row++) {
		uint32_t name = table_get(waits, WAIT_NAME, row);
		int64_t *total;

		if (name >= totals->len) {
			g_array_set_size(totals, name + 1);
			g_array_set_size(trips->by_name, name + 1);
		}
		total = &g_array_index(totals, int64_t, name);
		*total += span_length(waits, row);
		table_append(&g_array_index(trips->by_name, PackedTable, name),
		             (int64_t[]){ [INDEX_ROW] = row, [INDEX_TOTAL] = *total },
		             INDEX_COLUMNS);
	}
	for (unsigned name = 0; name < trips->by_name->len; name++)
		table_seal(&g_array_index(trips->by_name, PackedTable, name));
}

void
round_trips_clear(RoundTrips *trips)
{
	g_clear_pointer(&trips->by_name, g_array_unref);
}

WaitTotal
round_trips_tally(RoundTrips *trips, uint32_t name, Rows rows)
{
	const PackedTable *index;
	Rows found;

	round_trips_index(trips);
	index = &g_array_index(trips->by_name, PackedTable, name);
	found = table_between(index, INDEX_ROW, rows.first, (int64_t)rows.end - 1);
	return (WaitTotal){ name, found.end - found.first,
		            table_before(index, INDEX_TOTAL, found.end) -
		                    table_before(index, INDEX_TOTAL, found.first) };
}

int
tally_compare(const void *a, const void *b)
{
	const WaitTotal *first = a, *second = b;

	return DESCENDING(first->wait_ns, second->wait_ns);
}

GArray *
round_trips_tally_all(RoundTrips *trips, Rows rows)
{
	GArray *tallies = g_array_new(false, false, sizeof(WaitTotal));

	round_trips_index(trips);
	for (uint32_t name = 0; name < trips->by_name->len; name++) {
		WaitTotal tally = round_trips_tally(trips, name, rows);

		if (tally.count)
			g_array_append_val(tallies, tally);
	}
	g_array_sort(tallies, tally_compare);
	return tallies;
}
