/* Rows of integers, stored by column in few bytes and read in constant time.
 *
 * Within a block of rows, a column keeps only its distance from the block's least value, in as
 * many bytes as the widest needs. A table starts as zeros, and is read only once sealed. */
#pragma once

#include <glib.h>
#include <stdint.h>
#include <string.h>

enum {
	TABLE_BLOCK = 128,
	TABLE_MAX_COLUMNS = 16,
};

/* One column of one block. */
typedef struct {
	int64_t base;
	uint8_t *bytes;
	size_t width;
} TableSlice;

typedef struct {
	size_t length;
	size_t n_columns;
	TableSlice *slices; /* block by block; once sealed, column by column */
	int64_t *pending;   /* the rows of the last block, until it is full */
} PackedTable;

/* Every row of a table has the same `n_columns`. */
void table_append(PackedTable *table, const int64_t *row, size_t n_columns);
void table_seal(PackedTable *table);
void table_clear(PackedTable *table);
/* The memory of all the tables that this thread has filled, even if since cleared. */
int64_t table_bytes_allocated(void);

static inline int64_t
table_slice_get(const TableSlice *slice, size_t index)
{
	uint64_t word, mask = slice->width ? UINT64_MAX >> (64 - 8 * slice->width) : 0;

	memcpy(&word, slice->bytes + index * slice->width, sizeof(word));
	return (int64_t)((uint64_t)slice->base + (GUINT64_FROM_LE(word) & mask));
}

static inline size_t
table_count_blocks(const PackedTable *table)
{
	return (table->length + TABLE_BLOCK - 1) / TABLE_BLOCK;
}

static inline int64_t
table_get(const PackedTable *table, size_t column, size_t row)
{
	return table_slice_get(
		&table->slices[column * table_count_blocks(table) + row / TABLE_BLOCK],
		row % TABLE_BLOCK);
}

/* The value in the row before `row`, or 0 if there is none. */
static inline int64_t
table_before(const PackedTable *table, size_t column, size_t row)
{
	return row ? table_get(table, column, row - 1) : 0;
}

/* 0 for an empty table. */
static inline int64_t
table_last(const PackedTable *table, size_t column)
{
	return table_before(table, column, table->length);
}

/* The first row from `start` on whose value is at least `value`, or the table's length. The column
 * must never fall. The answer may be that for a value up to `slack` lower, which is faster. */
size_t table_search_roughly(const PackedTable *table, size_t column, int64_t value, size_t start,
                            int64_t slack);

static inline size_t
table_search(const PackedTable *table, size_t column, int64_t value, size_t start)
{
	return table_search_roughly(table, column, value, start, 0);
}

typedef struct {
	size_t first, end;
} Rows;

/* The rows with values from `low` to `high` inclusive. */
Rows table_between(const PackedTable *table, size_t column, int64_t low, int64_t high);

typedef void (*TableVisitor)(void *data, const int64_t *row, size_t n_columns);

/* The TableVisitor that appends each row to a table. */
void table_copy_row(void *table, const int64_t *row, size_t n_columns);

/* Visits the rows of all the tables, in the order of a column that never falls in any. */
void table_merge(const PackedTable *const *tables, size_t n_tables, size_t column,
                 TableVisitor visit, void *data);
