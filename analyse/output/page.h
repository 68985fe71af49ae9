/* Lays text out for a terminal, or as HTML: paragraphs, headings and tables. */
#pragma once

#include "common/out.h"
#include "common/quantity.h"

/* For the cells of tables. */
#define TIME(value) quantity_time(value).text
#define COUNT(value) quantity_count(value).text
#define BYTES(value) quantity_bytes(value).text

typedef enum {
	INK_PLAIN,
	INK_STRONG,
	INK_FAINT,
	INK_WARNING,
	INK_GOOD,
} Ink;

typedef struct {
	GString *out;
	bool colour;
	bool all_rows;
	int width;
	unsigned lines, last_line; /* written so far, and the last that a table may use */
	bool in_memory, html;
} Page;

/* If standard output is a terminal, takes its width, and uses colour unless NO_COLOR forbids it. */
Page page_new(GString *out, bool all_rows);

/* Leaves all its text in `out`. No line limits its tables, which have at most 200 rows. As HTML, a
 * heading is an <h2>, and a paragraph has its ink as its class. */
Page page_in_memory(GString *out, bool html);

/* Tables leave out the rows that would go beyond this line, unless the page wants all. Returns
 * whether there is room for a heading and a row. */
bool page_limit(Page *page, unsigned last_line);

void page_paragraph(Page *page, Ink ink, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* A line that is never wrapped, so that it can be pasted. */
void page_command(Page *page, const char *command);
void page_heading(Page *page, const char *format, ...) G_GNUC_PRINTF(2, 3);

typedef struct Table Table;

/* `header` is the titles, parted by tabs; one that starts with '<' is aligned left. The last column
 * aligned left is wrapped to fit, and a table whose titles are all empty has none. At most
 * `most_rows` are shown, unless the page wants all. */
Table *table_new(Page *page, const char *header, unsigned most_rows);

/* Cells are parted by tabs; a newline starts a further line of the wrapped cell. */
void table_row(Table *table, const char *format, ...) G_GNUC_PRINTF(2, 3);

bool table_is_empty(const Table *table);

/* Counts rows as left out. */
void table_skip(Table *table, unsigned rows);

/* Prints the table, unless it is empty, and frees it. Returns how many rows it printed. */
unsigned table_end(Table *table);
