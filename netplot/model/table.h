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
} Table;

/* Every row of a table has the same `n_columns`. */
void table_append(Table *table, const int64_t *row, size_t n_columns);
void table_seal(Table *table);
void table_clear(Table *table);

static inline int64_t
table_slice_get(const TableSlice *slice, size_t index)
{
	static const uint64_t masks[] = {
		0,          0xff,         0xffff,         0xffffff,
		0xffffffff, 0xffffffffff, 0xffffffffffff, 0xffffffffffffff,
		UINT64_MAX
	};
	uint64_t word;

	memcpy(&word, slice->bytes + index * slice->width, sizeof(word));
	return (int64_t)((uint64_t)slice->base + (GUINT64_FROM_LE(word) & masks[slice->width]));
}

static inline size_t
table_count_blocks(const Table *table)
{
	return (table->length + TABLE_BLOCK - 1) / TABLE_BLOCK;
}

/* A slice for each block. */
static inline const TableSlice *
table_column(const Table *table, size_t column)
{
	return table->slices + column * table_count_blocks(table);
}

static inline int64_t
table_get(const Table *table, size_t column, size_t row)
{
	return table_slice_get(&table_column(table, column)[row / TABLE_BLOCK], row % TABLE_BLOCK);
}

/* 0 for an empty table. */
static inline int64_t
table_last(const Table *table, size_t column)
{
	return table->length ? table_get(table, column, table->length - 1) : 0;
}

/* The first row from `start` on whose value is at least `value`, or the table's length. The column
 * must never fall. An answer near `start` comes soonest. */
size_t table_search(const Table *table, size_t column, int64_t value, size_t start);

/* The same for each of `n` values that never fall, much sooner than one by one. An answer may be
 * that of a value up to `slack` lower, which is sooner still. The caller frees the rows. */
size_t *table_search_many(const Table *table, size_t column, const int64_t *values, size_t n,
                          int64_t slack);

typedef struct {
	size_t first, end;
} Rows;

/* The rows with values from `low` to `high` inclusive. */
Rows table_between(const Table *table, size_t column, int64_t low, int64_t high);

typedef void (*TableVisitor)(void *data, const int64_t *row);

/* Visits the rows of all the tables, in the order of a column that never falls in any. */
void table_merge(const Table *const *tables, size_t n_tables, size_t column, TableVisitor visit,
                 void *data);
