/* Counts how often each of a bounded number of keys occurs. */
#include "analyse/base/tally.h"

#include "common/order.h"

enum {
	MOST_KEYS = 1 << 14,
};

typedef struct {
	TallyRow row;
	unsigned order; /* of first appearance, which settles ties the same way on every run */
} Count;

static void
end_run(Tally *tally)
{
	if (!tally->counts)
		tally->counts = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	if (!tally->run.count)
		return;

	Count *count = g_hash_table_lookup(tally->counts, (void *)tally->run.key);
	Count first = { tally->run, g_hash_table_size(tally->counts) };

	if (count)
		count->row.count += tally->run.count;
	else if (first.order < MOST_KEYS)
		g_hash_table_insert(tally->counts, (void *)first.row.key,
		                    g_memdup(&first, sizeof(first)));
	else
		tally->overflowed = true;
	tally->run.count = 0;
}

void
tally_add_many(Tally *tally, TallyRow row)
{
	if (!row.key)
		return;
	if (row.key != tally->run.key && tally->run.count)
		end_run(tally);
	tally->run.key = row.key;
	tally->run.count += row.count;
}

void
tally_add(Tally *tally, uintptr_t key)
{
	tally_add_many(tally, (TallyRow){ key, 1 });
}

void
tally_clear(Tally *tally)
{
	g_clear_pointer(&tally->counts, g_hash_table_unref);
}

static int
compare_counts(const void *a, const void *b)
{
	const Count *first = a, *second = b;

	return DESCENDING(first->row.count, second->row.count)
	               ?: ASCENDING(first->order, second->order);
}

GArray *
tally_rows(Tally *tally)
{
	end_run(tally);

	GArray *rows = g_array_new(FALSE, FALSE, sizeof(TallyRow));
	g_autoptr(GList) counts =
		g_list_sort(g_hash_table_get_values(tally->counts), compare_counts);

	for (GList *link = counts; link; link = link->next)
		g_array_append_val(rows, ((Count *)link->data)->row);
	return rows;
}
