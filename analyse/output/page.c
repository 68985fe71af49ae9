/* Lays text out for a terminal, or as HTML: paragraphs, headings and tables. */
#include "analyse/output/page.h"

#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
	USUAL_WIDTH = 80,
	NARROWEST_PAGE = 40,
	WIDEST_PAGE = 110,
	GUTTER = 2,
	MOST_COLUMNS = 12,
	NARROWEST_WRAP = 16,
	NARROWEST_NAME = 12,
	SMALLEST_SECTION = 5,
	MOST_ROWS_IN_MEMORY = 200,
	/* In HTML, further rows are folded away. */
	PROSE_ROWS_OPEN = 6,
	ROWS_OPEN = 12,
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
	struct winsize size = { 0 };

	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || !size.ws_col)
		size.ws_col = USUAL_WIDTH;
	return (Page){ out, colour, all_rows, CLAMP(size.ws_col, NARROWEST_PAGE, WIDEST_PAGE),
		       .last_line = G_MAXUINT };
}

Page
page_in_memory(GString *out, bool html)
{
	return (Page){ out, .width = WIDEST_PAGE, .last_line = G_MAXUINT, .in_memory = true,
		       .html = html };
}

static void
spill(Page *page)
{
	if (!page->in_memory)
		out_spill(page->out);
}

/* Lines after the first go between `before` and `after`. */
static void
add_html(GString *out, const char *text, const char *before, const char *after)
{
	g_autofree char *escaped = g_markup_escape_text(text, -1);
	g_auto(GStrv) lines = g_strsplit(escaped, "\n", -1);

	for (unsigned i = 0; lines[i]; i++)
		g_string_append_printf(out, "%s%s%s", i ? before : "", lines[i], i ? after : "");
}

bool
page_limit(Page *page, unsigned last_line)
{
	page->last_line = page->all_rows || page->in_memory ? G_MAXUINT : last_line;
	return page->lines + SMALLEST_SECTION <= page->last_line;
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

static bool
comes_before_unit(const char *text, const char *space)
{
	static const char *const units[] = {
		"s", "ms", "us", "kB", "MB", "GB", "kbit/s", "Mbit/s"
	};
	size_t length = strcspn(space + 1, " \n.,;:)");

	for (size_t i = 0; i < G_N_ELEMENTS(units) && space > text && g_ascii_isdigit(space[-1]);
	     i++)
		if (strlen(units[i]) == length && g_str_has_prefix(space + 1, units[i]))
			return true;
	return false;
}

/* Appends the whole words that fit, and returns where the next line begins. A word that no line
 * could hold is cut short, and never continued. */
static const char *
add_words(GString *out, const char *text, int width)
{
	const char *at = text, *space = NULL, *cut = text;

	for (; *at && *at != '\n'; at = g_utf8_next_char(at)) {
		space = *at == ' ' && !comes_before_unit(text, at) ? at : space;
		cut = width >= 3 ? at : cut;
		if ((width -= character_width(at)) < 0)
			break;
	}
	if (width < 0 && !space) {
		g_string_append(g_string_append_len(out, text, cut - text), "...");
		at += strcspn(at, " \n");
	} else {
		at = width < 0 ? space : at;
		g_string_append_len(out, text, at - text);
	}
	return at + !!*at;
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
	page->lines++;
}

G_GNUC_PRINTF(4, 0)
static void
add_paragraph(Page *page, const char *tag, Ink ink, const char *format, va_list args)
{
	g_autofree char *text = g_strdup_vprintf(format, args);
	const char *at = text;

	if (page->html) {
		g_string_append_printf(
			page->out, "<%s class=\"%s\">", tag,
			(const char *[]){ "plain", "strong", "faint", "warning", "good" }[ink]);
		add_html(page->out, text + (g_str_has_prefix(text, "! ") ? 2 : 0), " ", "");
		g_string_append_printf(page->out, "</%s>\n", tag);
		return;
	}
	do {
		size_t start = page->out->len;

		at = add_words(page->out, at, page->width);
		end_line(page, start, ink);
	} while (*at);
	spill(page);
}

void
page_paragraph(Page *page, Ink ink, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	add_paragraph(page, "p", ink, format, args);
	va_end(args);
}

void
page_command(Page *page, const char *command)
{
	if (page->html) {
		add_html(g_string_append(page->out, "<pre>"), command, "\n", "");
		g_string_append(page->out, "</pre>\n");
		return;
	}
	g_string_append_printf(page->out, "  %s\n", command);
	page->lines++;
}

void
page_heading(Page *page, const char *format, ...)
{
	va_list args;

	if (!page->html)
		end_line(page, page->out->len, INK_PLAIN);
	va_start(args, format);
	add_paragraph(page, "h2", INK_STRONG, format, args);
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
		.most_rows = page->all_rows    ? G_MAXUINT
		             : page->in_memory ? MIN(most_rows, MOST_ROWS_IN_MEMORY)
		                               : most_rows,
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

void
table_skip(Table *table, unsigned rows)
{
	table->skipped += rows;
}

void
table_row(Table *table, const char *format, ...)
{
	va_list args;

	if (table->rows->len > table->most_rows) {
		table->skipped++;
		return;
	}
	va_start(args, format);
	g_autofree char *row = g_strdup_vprintf(format, args);
	va_end(args);
	g_ptr_array_add(table->rows, g_strsplit(row, "\t", table->n_columns));
}

static int
widest_word(const char *text)
{
	int widest = 0;

	for (const char *end; *text; text = end + !!*end) {
		end = text + strcspn(text, " \n");
		widest = MAX(widest, text_width(text, end));
	}
	return widest;
}

/* Columns of text give way, the last first, until the table fits. */
static void
choose_widths(const Table *table, int *widths)
{
	int room = table->page->width + GUTTER;

	for (unsigned row = 0; row < table->rows->len; row++) {
		char **cells = table->rows->pdata[row];

		for (unsigned i = 0; cells[i]; i++)
			widths[i] = MAX(widths[i], text_width(cells[i], strchr(cells[i], '\0')));
	}
	for (unsigned i = 0; i < table->n_columns; i++)
		room -= widths[i] + GUTTER;
	for (int i = table->wrapped; i >= 0 && room < 0; i--) {
		int least = i == table->wrapped ? NARROWEST_WRAP : NARROWEST_NAME;
		int spare = table->left[i] ? CLAMP(widths[i] - least, 0, -room) : 0;

		widths[i] -= spare;
		room += spare;
	}
}

/* Prints one line of a row, and moves each cell on. A name too long for its column takes a line of
 * its own, and so do the columns that a narrow terminal lacks room for. Returns whether more lines
 * follow. */
static bool
print_line(const Table *table, const int *widths, const char **cells, Ink ink)
{
	Page *page = table->page;
	GString *out = page->out;
	size_t start = out->len;
	bool more = false;
	int column = 0;

	for (unsigned i = 0; cells[i]; column += widths[i++] + GUTTER) {
		g_autoptr(GString) text = g_string_new(NULL);
		int used = text_width(out->str + start, out->str + out->len);

		if (column + widths[i] > page->width)
			column = MIN(NARROWEST_NAME, page->width - widths[i]);

		int word = widest_word(cells[i]), at = column;

		if (column + word > page->width)
			at = MAX(page->width - word, 0);
		cells[i] = add_words(text, cells[i], MIN(MAX(widths[i], word), page->width - at));
		more |= *cells[i];
		if (!table->left[i])
			at += widths[i] - text_width(text->str, text->str + text->len);
		if (!text->len)
			continue;
		if (used && used >= at) {
			end_line(page, start, ink);
			start = out->len;
			used = 0;
		}
		g_string_append_printf(out, "%*s%s", at - used, "", text->str);
	}
	if (out->len > start)
		end_line(page, start, ink);
	return more;
}

/* Returns false, and prints nothing, if the row would go beyond `last_line`. */
static bool
print_row(const Table *table, const int *widths, unsigned row, unsigned last_line)
{
	const char *cells[MOST_COLUMNS + 1] = { 0 };
	char **texts = table->rows->pdata[row];
	Page *page = table->page;
	size_t length = page->out->len;
	unsigned lines = page->lines;

	memcpy(cells, texts, g_strv_length(texts) * sizeof(*cells));
	while (print_line(table, widths, cells, row ? INK_PLAIN : INK_FAINT))
		;
	if (page->lines > last_line && row > 1) {
		g_string_truncate(page->out, length);
		page->lines = lines;
		return false;
	}
	spill(page);
	return true;
}

static bool
ends_in_prose(const Table *table)
{
	return table->wrapped > 0 && table->wrapped + 1 == (int)table->n_columns;
}

static void
add_html_row(const Table *table, unsigned row)
{
	GString *out = table->page->out;
	char **cells = table->rows->pdata[row], **titles = table->rows->pdata[0];

	g_string_append(out, row ? "<tr>" : "<tr class=\"titles\">");
	for (unsigned i = 0; cells[i]; i++) {
		g_string_append_printf(out, "<%s%s", row ? "td" : "th",
		                       table->left[i] ? " class=\"left\"" : "");
		/* On a narrow screen, such a table has no columns. */
		if (row && ends_in_prose(table) && (int)i < table->wrapped && *titles[i]) {
			add_html(g_string_append(out, " data-title=\""), titles[i], "", "");
			g_string_append_c(out, '"');
		}
		g_string_append_c(out, '>');
		add_html(out, cells[i], "<small>", "</small>");
	}
	g_string_append_c(out, '\n');
}

static void
add_html_rows(const Table *table, unsigned first, unsigned end)
{
	g_string_append_printf(table->page->out, "<div class=\"table\"><table%s>\n",
	                       ends_in_prose(table) ? " class=\"prose\"" : "");
	if (g_strcmp0(*(char **)table->rows->pdata[0], "") > 0)
		add_html_row(table, 0);
	while (first < end)
		add_html_row(table, first++);
	g_string_append(table->page->out, "</table></div>\n");
}

static void
add_html_table(const Table *table)
{
	unsigned count = table->rows->len,
		 open = 1 + (ends_in_prose(table) ? PROSE_ROWS_OPEN : ROWS_OPEN);

	add_html_rows(table, 1, MIN(open, count));
	if (count <= open)
		return;
	g_string_append_printf(table->page->out, "<details><summary>%u more</summary>\n",
	                       count - open);
	add_html_rows(table, open, count);
	g_string_append(table->page->out, "</details>\n");
}

unsigned
table_end(Table *table)
{
	int widths[MOST_COLUMNS] = { 0 };
	unsigned count = table->rows->len, row = table_is_empty(table);
	unsigned last_line = table->page->last_line;

	choose_widths(table, widths);
	if (table->page->html && row < count) {
		add_html_table(table);
		row = count;
	}
	while (row < count &&
	       print_row(table, widths, row, last_line - (row + 1 < count || table->skipped)))
		row++;
	table->skipped += count - row;
	if (table->skipped)
		page_paragraph(table->page, INK_FAINT, "(%s more with %s--all)",
		               quantity_count(table->skipped).text,
		               table->page->in_memory ? "xcapanalyse " : "");
	g_ptr_array_unref(table->rows);
	g_free(table);
	return row - 1;
}
