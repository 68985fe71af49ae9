/* Lays text out for a terminal of 80 columns: paragraphs, headings and tables. */
#include "analyse/output/page.h"

#include <string.h>
#include <unistd.h>

enum {
	PAGE_WIDTH = 80,
	GUTTER = 2,
	MOST_COLUMNS = 12,
	NARROWEST_WRAP = 16,
	NARROWEST_NAME = 22,
	WIDEST_CELL = 34,
};

struct Table {
	Page *page;
	GPtrArray *rows; /* GStrv; the first is the header */
	unsigned n_columns, most_rows, skipped;
	bool left[MOST_COLUMNS];
	int wrapped; /* the column, or -1 */
};

Page
page_new(GString *out, bool all_rows)
{
	const char *no_color = g_getenv("NO_COLOR");
	bool colour = isatty(STDOUT_FILENO) && !(no_color && *no_color) &&
	              g_strcmp0(g_getenv("TERM"), "dumb") != 0;

	return (Page){ out, colour, all_rows };
}

static int
character_width(const char *at)
{
	gunichar character = g_utf8_get_char(at);

	return g_unichar_iszerowidth(character) ? 0 : 1 + g_unichar_iswide(character);
}

static int
text_width(const char *text, const char *end)
{
	int width = 0;

	for (; text < end; text = g_utf8_next_char(text))
		width += character_width(text);
	return width;
}

/* Where the line from `text` ends: if possible at a space, or after an extension's name. */
static const char *
line_end(const char *text, int width)
{
	const char *at = text, *space = NULL, *colon = NULL;

	for (; *at && *at != '\n'; at = g_utf8_next_char(at)) {
		if (*at == ' ')
			space = at;
		if ((width -= character_width(at)) < 0 && at > text)
			return space ?: colon ?: at;
		if (*at == ':')
			colon = at + 1;
	}
	return at;
}

static const char *
next_line(const char *end)
{
	return end + (*end == ' ' || *end == '\n');
}

static void
end_line(Page *page, size_t start, Ink ink)
{
	static const char *const codes[] = { "", "\033[1m", "\033[2m", "\033[33m", "\033[32m" };
	GString *out = page->out;

	while (out->len > start && out->str[out->len - 1] == ' ')
		g_string_truncate(out, out->len - 1);
	if (page->colour && ink) {
		g_string_insert(out, start, codes[ink]);
		out_text(out, "\033[0m");
	}
	out_text(out, "\n");
	out_spill(out);
}

G_GNUC_PRINTF(3, 0)
static void
add_paragraph(Page *page, Ink ink, const char *format, va_list args)
{
	g_autofree char *text = g_strdup_vprintf(format, args);
	const char *at = text;

	do {
		const char *end = line_end(at, PAGE_WIDTH);
		size_t start = page->out->len;

		out_bytes(page->out, at, end - at);
		end_line(page, start, ink);
		at = next_line(end);
	} while (*at);
}

void
page_paragraph(Page *page, Ink ink, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	add_paragraph(page, ink, format, args);
	va_end(args);
}

void
page_heading(Page *page, const char *format, ...)
{
	va_list args;

	out_text(page->out, "\n");
	va_start(args, format);
	add_paragraph(page, INK_STRONG, format, args);
	va_end(args);
}

Table *
table_new(Page *page, const char *header, unsigned most_rows)
{
	Table *table = g_new(Table, 1);
	char **titles = g_strsplit(header, "\t", MOST_COLUMNS);

	*table = (Table){
		.page = page,
		.rows = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev),
		.n_columns = g_strv_length(titles),
		.most_rows = page->all_rows ? G_MAXUINT : most_rows,
		.wrapped = -1,
	};
	for (unsigned i = 0; i < table->n_columns; i++) {
		if (*titles[i] != '<')
			continue;
		memmove(titles[i], titles[i] + 1, strlen(titles[i]));
		table->left[i] = true;
		table->wrapped = i;
	}
	g_ptr_array_add(table->rows, titles);
	return table;
}

bool
table_is_empty(const Table *table)
{
	return table->rows->len == 1;
}

bool
table_has_room(const Table *table)
{
	return table->rows->len <= table->most_rows;
}

void
table_skip(Table *table, unsigned rows)
{
	table->skipped += rows;
}

void
table_row(Table *table, const char *format, ...)
{
	va_list args;

	if (!table_has_room(table)) {
		table->skipped++;
		return;
	}
	va_start(args, format);
	g_autofree char *row = g_strdup_vprintf(format, args);
	va_end(args);
	g_ptr_array_add(table->rows, g_strsplit(row, "\t", table->n_columns));
}

static void
measure_of(const Table *table, int *widths)
{
	int room = PAGE_WIDTH + GUTTER;

	for (unsigned row = 0; row < table->rows->len; row++) {
		char **cells = table->rows->pdata[row];

		for (unsigned i = 0; cells[i]; i++)
			widths[i] = MAX(widths[i], text_width(cells[i], strchr(cells[i], '\0')));
	}
	for (int i = 0; i < (int)table->n_columns; i++) {
		if (i != table->wrapped)
			widths[i] = MIN(widths[i], WIDEST_CELL);
		room -= widths[i] + GUTTER;
	}
	for (int i = 0; i < table->wrapped; i++) {
		int spare =
			table->left[i] ? CLAMP(widths[i] - NARROWEST_NAME, 0, MAX(-room, 0)) : 0;

		widths[i] -= spare;
		room += spare;
	}
	if (room < 0 && table->wrapped >= 0)
		widths[table->wrapped] = MAX(widths[table->wrapped] + room,
		                             MIN(NARROWEST_WRAP, widths[table->wrapped]));
}

/* Prints one line of a row, and moves each cell on. Returns whether more lines follow. */
static bool
print_line(const Table *table, const int *widths, const char **cells, Ink ink)
{
	GString *out = table->page->out;
	size_t start = out->len;
	bool more = false;

	for (unsigned i = 0; cells[i]; i++) {
		const char *end = line_end(cells[i], widths[i]);
		int padding = MAX(widths[i] - text_width(cells[i], end), 0);

		g_string_append_printf(out, "%*s%.*s%*s", table->left[i] ? 0 : padding, "",
		                       (int)(end - cells[i]), cells[i],
		                       GUTTER + (table->left[i] ? padding : 0), "");
		cells[i] = next_line(end);
		more |= *cells[i];
	}
	end_line(table->page, start, ink);
	return more;
}

void
table_end(Table *table)
{
	int widths[MOST_COLUMNS] = { 0 };

	measure_of(table, widths);
	for (unsigned row = 0; row < table->rows->len && !table_is_empty(table); row++) {
		const char *cells[MOST_COLUMNS + 1] = { 0 };
		char **texts = table->rows->pdata[row];

		memcpy(cells, texts, g_strv_length(texts) * sizeof(*cells));
		while (print_line(table, widths, cells, row ? INK_PLAIN : INK_FAINT))
			;
	}
	if (table->skipped)
		page_paragraph(table->page, INK_FAINT, "(%s more with --all)",
		               quantity_count(table->skipped).text);
	g_ptr_array_unref(table->rows);
	g_free(table);
}
