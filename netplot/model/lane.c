/* What held up a connection, with running totals so that no question needs a scan. */
#include "netplot/model/lane.h"

enum {
	INDEX_ROW,
	INDEX_TOTAL,
	INDEX_COLUMNS,
};

static void
for_each_table(Lane *lane, void (*apply)(Table *))
{
	for (Hold hold = 0; hold < HOLDS; hold++)
		apply(&lane->holds[hold]);
	for (Incident kind = 0; kind < INCIDENTS; kind++)
		for (int direction = 0; direction < TRACE_DIRECTIONS; direction++)
			apply(&lane->incidents[kind][direction]);
}

void
lane_seal(Lane *lane)
{
	for_each_table(lane, table_seal);
}

void
lane_clear(Lane *lane)
{
	for_each_table(lane, table_clear);
}

typedef struct {
	Table *spans;
	bool open;
	int64_t span[SPAN_COLUMNS];
} Union;

static void
union_flush(Union *united)
{
	if (!united->open)
		return;
	united->span[SPAN_TOTAL] += united->span[SPAN_END] - united->span[SPAN_BEGIN];
	table_append(united->spans, united->span, SPAN_COLUMNS);
}

static void
union_add(void *data, const int64_t *span)
{
	Union *united = data;

	if (united->open && span[SPAN_BEGIN] <= united->span[SPAN_END]) {
		united->span[SPAN_END] = MAX(united->span[SPAN_END], span[SPAN_END]);
		return;
	}
	union_flush(united);
	united->span[SPAN_BEGIN] = span[SPAN_BEGIN];
	united->span[SPAN_END] = span[SPAN_END];
	united->open = true;
}

static void
copy_incident(void *table, const int64_t *row)
{
	table_append(table, row, INCIDENT_COLUMNS);
}

void
lane_unite(Lane *all, const Lane *const *lanes, size_t n_lanes)
{
	g_autofree const Table **tables = g_new(const Table *, n_lanes);

	for (Hold hold = 0; hold < HOLDS; hold++) {
		Union united = { .spans = &all->holds[hold] };

		for (size_t i = 0; i < n_lanes; i++)
			tables[i] = &lanes[i]->holds[hold];
		table_merge(tables, n_lanes, SPAN_BEGIN, union_add, &united);
		union_flush(&united);
	}
	for (Incident kind = 0; kind < INCIDENTS; kind++) {
		for (int direction = 0; direction < TRACE_DIRECTIONS; direction++) {
			for (size_t i = 0; i < n_lanes; i++)
				tables[i] = &lanes[i]->incidents[kind][direction];
			table_merge(tables, n_lanes, INCIDENT_TIME, copy_incident,
			            &all->incidents[kind][direction]);
		}
	}
	lane_seal(all);
}

int64_t
spans_covered(const Table *spans, int64_t begin_ns, int64_t end_ns)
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
	const Table *waits = trips->waits;

	if (trips->by_name)
		return;
	totals = g_array_new(false, true, sizeof(int64_t));
	trips->by_name = g_array_new(false, true, sizeof(Table));
	g_array_set_clear_func(trips->by_name, (GDestroyNotify)table_clear);
	for (size_t row = 0; row < waits->length; row++) {
		uint32_t name = table_get(waits, WAIT_NAME, row);
		int64_t *total;

		if (name >= totals->len) {
			g_array_set_size(totals, name + 1);
			g_array_set_size(trips->by_name, name + 1);
		}
		total = &g_array_index(totals, int64_t, name);
		*total += table_get(waits, SPAN_END, row) - table_get(waits, SPAN_BEGIN, row);
		table_append(&g_array_index(trips->by_name, Table, name),
		             (int64_t[]){ [INDEX_ROW] = row, [INDEX_TOTAL] = *total },
		             INDEX_COLUMNS);
	}
	for (unsigned name = 0; name < trips->by_name->len; name++)
		table_seal(&g_array_index(trips->by_name, Table, name));
}

void
round_trips_clear(RoundTrips *trips)
{
	g_clear_pointer(&trips->by_name, g_array_unref);
}

static int64_t
total_before(const Table *index, size_t row)
{
	return row ? table_get(index, INDEX_TOTAL, row - 1) : 0;
}

Tally
round_trips_tally(RoundTrips *trips, uint32_t name, Rows rows)
{
	const Table *index;
	Rows found;

	round_trips_index(trips);
	index = &g_array_index(trips->by_name, Table, name);
	found = table_between(index, INDEX_ROW, rows.first, (int64_t)rows.end - 1);
	return (Tally){ name, found.end - found.first,
		        total_before(index, found.end) - total_before(index, found.first) };
}

int
tally_compare(const void *a, const void *b)
{
	const Tally *first = a, *second = b;

	return (first->wait_ns < second->wait_ns) - (first->wait_ns > second->wait_ns);
}

GArray *
round_trips_tally_all(RoundTrips *trips, Rows rows)
{
	GArray *tallies = g_array_new(false, false, sizeof(Tally));

	round_trips_index(trips);
	for (uint32_t name = 0; name < trips->by_name->len; name++) {
		Tally tally = round_trips_tally(trips, name, rows);

		if (tally.count)
			g_array_append_val(tallies, tally);
	}
	g_array_sort(tallies, tally_compare);
	return tallies;
}
