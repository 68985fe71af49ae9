/* Rows of integers, stored by column in few bytes. */
#include "netplot/model/table.h"

#include <stdbool.h>

enum {
	CACHE_LINE = 64,
	PREFETCH_AHEAD = 8,
	PREFETCH_COLUMNS = 3, /* a time, and what a frame plots against it */
};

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
pack_pending(Table *table)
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
	size_t n_blocks = table_count_blocks(table), n_columns = table->n_columns;

	if (!table->pending)
		return;
	if (table->length % TABLE_BLOCK)
		pack_pending(table);
	g_clear_pointer(&table->pending, g_free);

	g_autofree TableSlice *by_block = table->slices;

	table->slices = g_new0(TableSlice, n_blocks * n_columns);
	for (size_t block = 0; block < n_blocks; block++)
		for (size_t column = 0; column < n_columns; column++)
			table->slices[column * n_blocks + block] =
				by_block[block * n_columns + column];
}

void
table_clear(Table *table)
{
	table_seal(table);
	for (size_t block = 0; block < table_count_blocks(table); block++)
		g_free(table->slices[block].bytes);
	g_free(table->slices);
	*table = (Table){ 0 };
}

/* The last block from `block` on that starts below `value`. */
static size_t
search_blocks(const TableSlice *slices, size_t n_blocks, int64_t value, size_t block)
{
	size_t step = 1;

	for (; block + step < n_blocks && slices[block + step].base < value; step *= 2)
		block += step;
	for (step /= 2; step; step /= 2)
		if (block + step < n_blocks && slices[block + step].base < value)
			block += step;
	return block;
}

size_t
table_search(const Table *table, size_t column, int64_t value, size_t start)
{
	if (start >= table->length)
		return table->length;

	const TableSlice *slices = table_column(table, column);

	if ((start ? table_get(table, column, start) : slices->base) >= value)
		return start;

	size_t block = search_blocks(slices, table_count_blocks(table), value, start / TABLE_BLOCK);
	size_t below = 0, n_rows = MIN(table->length - block * TABLE_BLOCK, TABLE_BLOCK);

	for (size_t offset = 0; offset < n_rows * slices[block].width; offset += CACHE_LINE)
		__builtin_prefetch(slices[block].bytes + offset);
	for (size_t step = TABLE_BLOCK / 2; step; step /= 2) {
		size_t probe = MIN(below + step, n_rows - 1);

		below = table_slice_get(&slices[block], probe) < value ? probe : below;
	}
	return block * TABLE_BLOCK + below + 1;
}

Rows
table_between(const Table *table, size_t column, int64_t low, int64_t high)
{
	size_t first = table_search(table, column, low, 0);

	return (Rows){ first, table_search(table, column, high + 1, first) };
}

/* Where `value` would be if the rows of its block were evenly spaced. */
static size_t
guess_row(const TableSlice *slices, size_t n_blocks, size_t block, int64_t value)
{
	double low = (double)slices[block].base, share = 0;

	if (block + 1 < n_blocks && (double)value > low)
		share = ((double)value - low) / ((double)slices[block + 1].base - low);
	return block * TABLE_BLOCK + (size_t)(share * (TABLE_BLOCK - 1));
}

static void
prefetch_row(const Table *table, size_t row)
{
	for (size_t column = 0; column < MIN(table->n_columns, PREFETCH_COLUMNS); column++) {
		const TableSlice *slice = &table_column(table, column)[row / TABLE_BLOCK];

		__builtin_prefetch(slice->bytes + row % TABLE_BLOCK * slice->width);
	}
}

/* The searches go in step and never branch, so the processor overlaps their waits for memory.
 * Those waits are all that makes a large table slower than a small one, so a guess is tried first.
 */
size_t *
table_search_many(const Table *table, size_t column, const int64_t *values, size_t n, int64_t slack)
{
	size_t *rows = g_new0(size_t, n), n_blocks = table_count_blocks(table);

	if (table->length == 0)
		return rows;

	const TableSlice *slices = table_column(table, column);
	g_autofree size_t *unsettled = g_new0(size_t, n);
	size_t n_unsettled = 0;

	for (size_t i = 0, block = 0; i < n; i++) {
		block = search_blocks(slices, n_blocks, values[i], block);
		rows[i] = guess_row(slices, n_blocks, block, values[i] - slack / 2);
	}
	for (size_t i = 0; i < n; i++) {
		prefetch_row(table, rows[MIN(i + PREFETCH_AHEAD, n - 1)]);

		int64_t value = table_get(table, column, rows[i]);
		bool missed = (value >= values[i]) | (value < values[i] - slack);

		unsettled[n_unsettled] = i;
		n_unsettled += missed;
		rows[i] -= missed * (rows[i] % TABLE_BLOCK);
	}
	for (size_t step = TABLE_BLOCK / 2; step; step /= 2) {
		for (size_t j = 0; j < n_unsettled; j++) {
			size_t i = unsettled[j], probe = MIN(rows[i] + step, table->length - 1);

			rows[i] +=
				(probe - rows[i]) * (table_get(table, column, probe) < values[i]);
		}
	}
	for (size_t i = 0; i < n; i++)
		rows[i] += slices->base < values[i];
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
