/* Rows of integers, stored by column in few bytes. */
#include "plot/model/table.h"

#include <stdbool.h>

/* Arrays here double, so they are full exactly when their length is a power of two. */
static bool
is_full(size_t length)
{
	return (length & (length - 1)) == 0;
}

static size_t
count_blocks(const Table *table)
{
	return (table->length + TABLE_BLOCK - 1) / TABLE_BLOCK;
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
pack_pending(Table *table)
{
	size_t block = count_blocks(table) - 1, n_rows = table->length - block * TABLE_BLOCK;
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
table_append(Table *table, const int64_t *row, size_t n_columns)
{
	size_t index = table->length % TABLE_BLOCK;

	if (table->length < TABLE_BLOCK && is_full(index))
		table->pending = g_renew(int64_t, table->pending, MAX(2 * index, 1) * n_columns);
	table->n_columns = n_columns;
	memcpy(table->pending + index * n_columns, row, n_columns * sizeof(*row));
	if (++table->length % TABLE_BLOCK == 0)
		pack_pending(table);
}

void
table_seal(Table *table)
{
	if (table->pending && table->length % TABLE_BLOCK)
		pack_pending(table);
	g_clear_pointer(&table->pending, g_free);
}

void
table_clear(Table *table)
{
	table_seal(table);
	for (size_t block = 0; block < count_blocks(table); block++)
		g_free(table->slices[block * table->n_columns].bytes);
	g_free(table->slices);
	*table = (Table){ 0 };
}

/* The last block from `block` on that starts below `value`. */
static size_t
search_blocks(const Table *table, size_t column, int64_t value, size_t block)
{
	const TableSlice *slices = table->slices + column;
	size_t n_blocks = count_blocks(table), step = 1;

	for (; block + step < n_blocks && slices[(block + step) * table->n_columns].base < value;
	     step *= 2)
		block += step;
	for (step /= 2; step; step /= 2)
		if (block + step < n_blocks &&
		    slices[(block + step) * table->n_columns].base < value)
			block += step;
	return block;
}

size_t
table_search(const Table *table, size_t column, int64_t value, size_t start)
{
	if (start >= table->length || table_get(table, column, start) >= value)
		return MIN(start, table->length);

	size_t block = search_blocks(table, column, value, start / TABLE_BLOCK);
	const TableSlice *slice = &table->slices[block * table->n_columns + column];
	size_t below = 0, n_rows = MIN(table->length - block * TABLE_BLOCK, TABLE_BLOCK);

	for (size_t step = TABLE_BLOCK / 2; step; step /= 2) {
		size_t probe = MIN(below + step, n_rows - 1);

		below = table_slice_get(slice, probe) < value ? probe : below;
	}
	return block * TABLE_BLOCK + below + 1;
}

Rows
table_between(const Table *table, size_t column, int64_t low, int64_t high)
{
	size_t first = table_search(table, column, low, 0);

	return (Rows){ first, table_search(table, column, high + 1, first) };
}

static void
table_prefetch(const Table *table, size_t row)
{
	const TableSlice *slices = &table->slices[row / TABLE_BLOCK * table->n_columns];

	for (size_t column = 0; column < MIN(table->n_columns, 3); column++)
		__builtin_prefetch(slices[column].bytes + row % TABLE_BLOCK * slices[column].width);
}

/* As search_blocks(), for each value. */
static void
search_many_blocks(const Table *table, size_t column, const int64_t *values, size_t n,
                   size_t *blocks)
{
	const TableSlice *slices = table->slices + column;
	size_t first = search_blocks(table, column, values[0], 0), stride = table->n_columns;
	size_t left = search_blocks(table, column, values[n - 1], first) - first;

	for (size_t i = 0; i < n; i++)
		blocks[i] = first;
	for (size_t step; (step = left - left / 2); left /= 2)
		for (size_t i = 0; i < n; i++)
			blocks[i] += step * (slices[(blocks[i] + step) * stride].base < values[i]);
}

/* The searches go in step and never branch, so the processor overlaps their waits for memory.
 * Those waits are all that makes a large table slower than a small one. */
size_t *
table_search_many(const Table *table, size_t column, const int64_t *values, size_t n, int64_t slack)
{
	size_t *rows = g_new0(size_t, n), stride = table->n_columns, last = table->length - 1;

	if (table->length == 0)
		return rows;

	const TableSlice *slices = table->slices + column;
	g_autofree size_t *unsettled = g_new0(size_t, n);
	size_t n_unsettled = 0;

	search_many_blocks(table, column, values, n, rows);
	for (size_t i = 0; i < n; i++) {
		unsettled[n_unsettled] = i;
		n_unsettled += values[i] - slices[rows[i] * stride].base > slack;
		rows[i] *= TABLE_BLOCK;
	}
	for (size_t step = TABLE_BLOCK / 2; step; step /= 2) {
		for (size_t j = 0; j < n_unsettled; j++) {
			size_t i = unsettled[j], probe = MIN(rows[i] + step, last);
			int64_t value = table_slice_get(&slices[probe / TABLE_BLOCK * stride],
			                                probe % TABLE_BLOCK);

			rows[i] += (probe - rows[i]) * (value < values[i]);
		}
	}
	for (size_t i = 0; i < n; i++) {
		rows[i] += slices->base < values[i];
		table_prefetch(table, MIN(rows[i], last));
	}
	return rows;
}

typedef struct {
	const Table *table;
	size_t row;
	int64_t key;
} Cursor;

static void
sift_down(Cursor *heap, size_t length, size_t parent)
{
	for (size_t child; (child = 2 * parent + 1) < length; parent = child) {
		Cursor displaced = heap[parent];

		child += child + 1 < length && heap[child + 1].key < heap[child].key;
		if (displaced.key <= heap[child].key)
			break;
		heap[parent] = heap[child];
		heap[child] = displaced;
	}
}

void
table_merge(const Table *const *tables, size_t n_tables, size_t column, TableVisitor visit,
            void *data)
{
	g_autofree Cursor *heap = g_new(Cursor, n_tables);
	size_t length = 0;

	for (size_t i = 0; i < n_tables; i++)
		if (tables[i]->length)
			heap[length++] = (Cursor){ tables[i], 0, table_get(tables[i], column, 0) };
	for (size_t i = length / 2; i-- > 0;)
		sift_down(heap, length, i);

	while (length) {
		int64_t row[TABLE_MAX_COLUMNS];

		for (size_t i = 0; i < heap->table->n_columns; i++)
			row[i] = table_get(heap->table, i, heap->row);
		visit(data, row);
		if (++heap->row < heap->table->length)
			heap->key = table_get(heap->table, column, heap->row);
		else
			*heap = heap[--length];
		sift_down(heap, length, 0);
	}
}
