/* Rows of integers, stored by column in few bytes. */
#include "netplot/model/table.h"

#include <stdbool.h>

static _Thread_local int64_t allocated;

int64_t
table_bytes_allocated(void)
{
	return allocated;
}

/* Arrays here double, so they are full exactly when their length is a power of two. */
static bool
is_full(size_t length)
{
	return (length & (length - 1)) == 0;
}

static TableSlice
measure(const int64_t *values, size_t stride, size_t n_rows)
{
	int64_t low = values[0], high = values[0];
	uint64_t spread;

	for (size_t i = 1; i < n_rows; i++) {
		low = MIN(low, values[i * stride]);
		high = MAX(high, values[i * stride]);
	}
	spread = (uint64_t)high - (uint64_t)low;
	return (TableSlice){ .base = low, .width = spread ? 8 - __builtin_clzll(spread) / 8 : 0 };
}

static void
pack_pending(PackedTable *table)
{
	size_t block = table_count_blocks(table) - 1, n_rows = table->length - block * TABLE_BLOCK;
	size_t n_columns = table->n_columns, size = sizeof(uint64_t); /* reads overhang by a word */
	TableSlice *slices;
	uint8_t *bytes;

	if (is_full(block))
		table->slices = g_renew(TableSlice, table->slices, MAX(2 * block, 1) * n_columns);
	slices = table->slices + block * n_columns;
	for (size_t column = 0; column < n_columns; column++) {
		slices[column] = measure(table->pending + column, n_columns, n_rows);
		size += slices[column].width * n_rows;
	}

	bytes = g_malloc0(size);
	allocated += (int64_t)(size + 2 * n_columns * sizeof(TableSlice));
	for (size_t column = 0; column < n_columns; column++) {
		TableSlice slice = slices[column];

		slices[column].bytes = bytes;
		for (size_t i = 0; slice.width && i < n_rows; i++, bytes += slice.width) {
			uint64_t value = table->pending[i * n_columns + column];
			uint64_t word = GUINT64_TO_LE(value - (uint64_t)slice.base);

			memcpy(bytes, &word, sizeof(word));
		}
	}
}

void
table_append(PackedTable *table, const int64_t *row, size_t n_columns)
{
	size_t index = table->length % TABLE_BLOCK;

	if (table->length < TABLE_BLOCK && is_full(index))
		table->pending = g_renew(int64_t, table->pending, MAX(2 * index, 1) * n_columns);
	if (table->length < TABLE_BLOCK)
		allocated += (int64_t)(2 * n_columns * sizeof(*row));
	table->n_columns = n_columns;
	memcpy(table->pending + index * n_columns, row, n_columns * sizeof(*row));
	if (++table->length % TABLE_BLOCK == 0)
		pack_pending(table);
}

void
table_seal(PackedTable *table)
{
	size_t n_blocks = table_count_blocks(table), n_columns = table->n_columns;

	if (!table->pending)
		return;
	if (table->length % TABLE_BLOCK)
		pack_pending(table);
	g_clear_pointer(&table->pending, g_free);
	allocated -= (int64_t)(2 * MIN(table->length, TABLE_BLOCK) * n_columns * sizeof(int64_t));

	g_autofree TableSlice *by_block = table->slices;

	table->slices = g_new0(TableSlice, n_blocks * n_columns);
	for (size_t block = 0; block < n_blocks; block++)
		for (size_t column = 0; column < n_columns; column++)
			table->slices[column * n_blocks + block] =
				by_block[block * n_columns + column];
}

void
table_clear(PackedTable *table)
{
	table_seal(table);
	for (size_t block = 0; block < table_count_blocks(table); block++)
		g_free(table->slices[block].bytes);
	g_free(table->slices);
	*table = (PackedTable){ 0 };
}

size_t
table_search_roughly(const PackedTable *table, size_t column, int64_t value, size_t start,
                     int64_t slack)
{
	if (start >= table->length)
		return table->length;

	size_t n_blocks = table_count_blocks(table), block = start / TABLE_BLOCK, step = 1,
	       below = 0;
	const TableSlice *slices = table->slices + column * n_blocks;

	/* Finds the last block that starts below `value`, in steps that grow and then shrink. */
	for (; block + step < n_blocks && slices[block + step].base < value; step *= 2)
		block += step;
	for (step /= 2; step; step /= 2)
		if (block + step < n_blocks && slices[block + step].base < value)
			block += step;
	if (slices[block].base >= value)
		return start;
	/* Rows are read only if they must be: in a large table, each read misses the cache. */
	for (step = TABLE_BLOCK / 2; step && slices[block].base < value - slack; step /= 2) {
		size_t probe = MIN(below + step, table->length - 1 - block * TABLE_BLOCK);

		below = table_slice_get(&slices[block], probe) < value ? probe : below;
	}
	return MAX(block * TABLE_BLOCK + below + 1, start);
}

Rows
table_between(const PackedTable *table, size_t column, int64_t low, int64_t high)
{
	size_t first = table_search(table, column, low, 0);

	return (Rows){ first, table_search(table, column, high + 1, first) };
}

typedef struct {
	const PackedTable *table;
	size_t row;
	int64_t key;
} MergeCursor;

static void
sift_down(MergeCursor *heap, size_t length, size_t parent)
{
	for (size_t child; (child = 2 * parent + 1) < length; parent = child) {
		MergeCursor displaced = heap[parent];

		child += child + 1 < length && heap[child + 1].key < heap[child].key;
		if (displaced.key <= heap[child].key)
			break;
		heap[parent] = heap[child];
		heap[child] = displaced;
	}
}

void
table_copy_row(void *table, const int64_t *row, size_t n_columns)
{
	table_append(table, row, n_columns);
}

void
table_merge(const PackedTable *const *tables, size_t n_tables, size_t column, TableVisitor visit,
            void *data)
{
	g_autofree MergeCursor *heap = g_new(MergeCursor, n_tables);
	size_t length = 0;

	for (size_t i = 0; i < n_tables; i++)
		if (tables[i]->length)
			heap[length++] =
				(MergeCursor){ tables[i], 0, table_get(tables[i], column, 0) };
	for (size_t i = length / 2; i-- > 0;)
		sift_down(heap, length, i);

	while (length) {
		int64_t row[TABLE_MAX_COLUMNS];

		for (size_t i = 0; i < heap->table->n_columns; i++)
			row[i] = table_get(heap->table, i, heap->row);
		visit(data, row, heap->table->n_columns);
		if (++heap->row < heap->table->length)
			heap->key = table_get(heap->table, column, heap->row);
		else
			*heap = heap[--length];
		sift_down(heap, length, 0);
	}
}
