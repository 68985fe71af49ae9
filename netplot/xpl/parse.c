/* Reads xplot's language.
 *
 *   file    = ["new_plotter"] plot {"new_plotter" plot} ["go"]
 *   plot    = TYPE TYPE {command}
 *   command = COLOUR | SHAPE X Y [COLOUR] | LINE X Y X Y [COLOUR] | "aspect_ratio" NUMBER
 *           | TEXT X Y [COLOUR] newline text | CAPTION newline text
 *
 * Each command has a line of its own, and a line that starts with ";" is a comment. */
#include <math.h>
#include <string.h>
#include <time.h>

#include "common/cli.h"
#include "common/text.h"
#include "netplot/xpl/xpl.h"

enum {
	MAX_WORDS = 7,
	MAX_WORD = 64,
	MAX_EXACT_DIGITS = 18,
	YEAR_S = 365 * 86400,
};

static const double max_coordinate = 1e150;

typedef struct {
	const char *start;
	size_t length;
} Word;

#define WORD(text)                                                                                 \
	{                                                                                          \
		text, sizeof(text) - 1                                                             \
	}

/* The commonest first. */
static const struct {
	Word name;
	XplShape shape;
} shapes[] = {
	{ WORD("line"), XPL_LINE },       { WORD("dot"), XPL_DOT },
	{ WORD("uarrow"), XPL_UARROW },   { WORD("darrow"), XPL_DARROW },
	{ WORD("diamond"), XPL_DIAMOND }, { WORD("utick"), XPL_UTICK },
	{ WORD("dtick"), XPL_DTICK },     { WORD("ltick"), XPL_LTICK },
	{ WORD("rtick"), XPL_RTICK },     { WORD("htick"), XPL_HTICK },
	{ WORD("vtick"), XPL_VTICK },     { WORD("larrow"), XPL_LARROW },
	{ WORD("rarrow"), XPL_RARROW },   { WORD("dline"), XPL_DLINE },
	{ WORD("."), XPL_DOT },           { WORD("x"), XPL_X },
	{ WORD("+"), XPL_PLUS },          { WORD("plus"), XPL_PLUS },
	{ WORD("box"), XPL_BOX },         { WORD("invisible"), XPL_INVISIBLE },
	{ WORD("atext"), XPL_ATEXT },     { WORD("btext"), XPL_BTEXT },
	{ WORD("ctext"), XPL_CTEXT },     { WORD("ltext"), XPL_LTEXT },
	{ WORD("rtext"), XPL_RTEXT },
};

static const Word colours[XPL_COLOURS] = {
	WORD("white"),  WORD("green"),  WORD("red"),     WORD("blue"), WORD("yellow"),
	WORD("purple"), WORD("orange"), WORD("magenta"), WORD("pink"), WORD("gray20"),
};

static const struct {
	Word name;
	Unit unit;
} types[] = {
	{ WORD("double"), UNIT_NUMBER },  { WORD("signed"), UNIT_COUNT },
	{ WORD("unsigned"), UNIT_COUNT }, { WORD("timeval"), UNIT_CLOCK },
	{ WORD("dtime"), UNIT_SECONDS },
};

typedef struct {
	const char *next, *end;
	XplSource source; /* NULL if there is no more */
	void *source_data;
	GString *buffer; /* of the source's bytes */
	size_t line_number;
	Word line, words[MAX_WORDS];
	int n_words;
	Xpl *xpl;
	XplPlot *plot; /* NULL until its types are read */
	uint8_t colour;
	GError **error;
} Parser;

static bool
word_is(Word word, Word other)
{
	return word.length == other.length && *word.start == *other.start &&
	       memcmp(word.start, other.start, word.length) == 0;
}

#define IS(word, text) word_is(word, (Word)WORD(text))

static bool
reject(const Parser *parser, Word word, const char *complaint)
{
	g_autofree char *shown = text_printable(word.start, MIN(word.length, MAX_WORD));

	return fail(parser->error, "line %zu: \"%s\" %s", parser->line_number, shown, complaint);
}

/* Reads on as far as the end of the next line, which spoils any Word. */
static const char *
find_line_end(Parser *parser)
{
	const char *end;

	for (size_t searched = 0; !(end = memchr(parser->next + searched, '\n',
	                                         parser->end - parser->next - searched));) {
		if (!parser->source)
			return parser->end;
		g_string_erase(parser->buffer, 0, parser->next - parser->buffer->str);
		searched = parser->buffer->len;
		if (!parser->source(parser->source_data, parser->buffer))
			parser->source = NULL;
		parser->next = parser->buffer->str;
		parser->end = parser->next + parser->buffer->len;
	}
	return end;
}

static bool
read_line(Parser *parser)
{
	static const char byte_order_mark[] = "\xef\xbb\xbf";
	const char *end = find_line_end(parser), *start = parser->next;

	if (start == parser->end)
		return false;
	if (parser->line_number == 0 && end - start >= 3 && memcmp(start, byte_order_mark, 3) == 0)
		start += 3;
	parser->next = end + (end < parser->end);
	parser->line = (Word){ start, end - start - (end > start && end[-1] == '\r') };
	parser->line_number++;
	return true;
}

static bool
is_blank(char c)
{
	return c == ' ' || c == '\t' || c == '\r';
}

/* Reads the next line that has a command, as words. */
static bool
read_command(Parser *parser)
{
	while (read_line(parser)) {
		const char *at = parser->line.start, *end = at + parser->line.length;

		for (parser->n_words = 0; parser->n_words < MAX_WORDS; parser->n_words++) {
			const char *start;

			while (at < end && is_blank(*at))
				at++;
			if (at == end || *at == ';')
				break;
			for (start = at; at < end && !is_blank(*at);)
				at++;
			parser->words[parser->n_words] = (Word){ start, at - start };
		}
		if (parser->n_words)
			return true;
	}
	return false;
}

static char *
read_text(Parser *parser)
{
	if (!read_line(parser)) {
		fail(parser->error, "line %zu: this command needs its text on the next line",
		     parser->line_number);
		return NULL;
	}
	return g_strchomp(text_printable(parser->line.start, parser->line.length));
}

/* Plain decimals, in two parts, since a double cannot hold both 1970 and a nanosecond. */
static bool
split_decimal(Word word, double *whole, double *fraction)
{
	const char *at = word.start + (*word.start == '-'), *end = word.start + word.length;
	const char *first = at;
	int64_t digits = 0, denominator = 1, sign = *word.start == '-' ? -1 : 1;

	for (; at < end && at - first < MAX_EXACT_DIGITS && *at >= '0' && *at <= '9'; at++)
		digits = digits * 10 + (*at - '0');
	if (at == first || (at < end && *at != '.'))
		return false;
	*whole = (double)(sign * digits);
	digits = 0;
	for (first = at += at < end;
	     at < end && at - first < MAX_EXACT_DIGITS && *at >= '0' && *at <= '9';
	     at++, denominator *= 10)
		digits = digits * 10 + (*at - '0');
	*fraction = (double)(sign * digits) / (double)denominator;
	return at == end;
}

/* Times within a year of 1970 are taken for times since a start, as tcptrace -zx writes them. */
static int64_t
midnight_before(double seconds)
{
	time_t moment = (time_t)CLAMP(seconds, 0, 1e12);
	struct tm local;

	if (moment < YEAR_S || !localtime_r(&moment, &local))
		return 0;
	return moment - (local.tm_hour * 3600 + local.tm_min * 60 + local.tm_sec);
}

static bool
parse_number(Parser *parser, Word word, Unit unit, double *number)
{
	double whole = 0, fraction = 0;

	if (!split_decimal(word, &whole, &fraction)) {
		g_autofree char *copy = g_strndup(word.start, word.length);
		char *end;

		whole = g_ascii_strtod(copy, &end);
		fraction = 0;
		if (end != copy + word.length || isnan(whole))
			return reject(parser, word, "is not a number; write it like 1234.5");
		if (fabs(whole) > max_coordinate)
			return reject(parser, word, "is beyond 1e150, too large to plot");
	}
	if (unit == UNIT_CLOCK) {
		if (!parser->xpl->has_midnight)
			parser->xpl->midnight_s = midnight_before(whole);
		parser->xpl->has_midnight = true;
		whole -= (double)parser->xpl->midnight_s;
	}
	*number = whole + fraction;
	return true;
}

/* By name, or by number, of which those past the last go round. */
static bool
find_colour(Word word, uint8_t *colour)
{
	size_t digits = 0;

	for (int i = 0; i < XPL_COLOURS; i++) {
		if (word_is(word, colours[i])) {
			*colour = i;
			return true;
		}
	}
	while (digits < word.length && g_ascii_isdigit(word.start[digits]))
		digits++;
	if (digits == word.length)
		*colour = word.start[digits - 1] - '0';
	return digits == word.length;
}

static void
include(Range *range, double a, double b)
{
	range->low = MIN(range->low, MIN(a, b));
	range->high = MAX(range->high, MAX(a, b));
}

static const XplBounds no_bounds = { { INFINITY, -INFINITY }, { INFINITY, -INFINITY } };

static void
add_item(XplPlot *plot, const XplItem *item)
{
	XplBounds *chunk;

	if (plot->items->len % XPL_CHUNK == 0)
		g_array_append_val(plot->chunks, no_bounds);
	chunk = &g_array_index(plot->chunks, XplBounds, plot->chunks->len - 1);
	include(&chunk->x, item->x1, item->x2);
	include(&chunk->y, item->y1, item->y2);
	include(&plot->bounds.x, item->x1, item->x2);
	include(&plot->bounds.y, item->y1, item->y2);
	g_array_append_vals(plot->items, item, 1);
}

static bool
parse_point(Parser *parser, const Word *words, double *x, double *y)
{
	return parse_number(parser, words[0], parser->plot->x.unit, x) &&
	       parse_number(parser, words[1], parser->plot->y.unit, y);
}

static bool
parse_shape(Parser *parser, XplShape shape)
{
	XplItem item = { .shape = shape, .colour = parser->colour };
	const Word *words = parser->words;
	int needed = shape <= XPL_DLINE ? 5 : 3;

	if (parser->n_words != needed && parser->n_words != needed + 1)
		return reject(parser, words[0],
		              needed == 5 ? "takes X Y X Y and an optional colour"
		                          : "takes X Y and an optional colour");
	if (!parse_point(parser, words + 1, &item.x1, &item.y1))
		return false;
	item.x2 = item.x1;
	item.y2 = item.y1;
	if (shape <= XPL_DLINE && !parse_point(parser, words + 3, &item.x2, &item.y2))
		return false;
	if (parser->n_words > needed && !find_colour(words[needed], &item.colour))
		return reject(parser, words[needed], "is not one of xplot's colours");
	if (shape >= XPL_ATEXT) {
		g_autofree char *text = read_text(parser);

		if (!text)
			return false;
		item.text = parser->plot->texts->len;
		g_string_append_len(parser->plot->texts, text, strlen(text) + 1);
	}
	add_item(parser->plot, &item);
	return true;
}

static char **
find_caption(XplPlot *plot, Word word)
{
	const struct {
		Word name;
		char **text;
	} captions[] = {
		{ WORD("title"), &plot->title },    { WORD("xlabel"), &plot->x.label },
		{ WORD("ylabel"), &plot->y.label }, { WORD("xunits"), &plot->x.units },
		{ WORD("yunits"), &plot->y.units },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(captions); i++)
		if (word_is(word, captions[i].name))
			return captions[i].text;
	return NULL;
}

static bool
parse_command(Parser *parser)
{
	Word command = parser->words[0];
	char **caption;

	if (parser->n_words == 1 && find_colour(command, &parser->colour))
		return true;
	for (size_t i = 0; i < G_N_ELEMENTS(shapes); i++)
		if (word_is(command, shapes[i].name))
			return parse_shape(parser, shapes[i].shape);
	if (IS(command, "aspect_ratio")) {
		if (parser->n_words != 2)
			return reject(parser, command, "takes one number");
		return parse_number(parser, parser->words[1], UNIT_NUMBER,
		                    &parser->plot->aspect_ratio);
	}
	caption = find_caption(parser->plot, command);
	if (!caption)
		return reject(parser, command, "is not an xplot command or colour");
	g_free(*caption);
	*caption = read_text(parser);
	return *caption;
}

static bool
find_type(Word word, Unit *unit)
{
	for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
		*unit = types[i].unit;
		if (word_is(word, types[i].name))
			return true;
	}
	return false;
}

static bool
parse_types(Parser *parser)
{
	XplPlot plot = { .bounds = no_bounds };

	if (parser->n_words != 2 || !find_type(parser->words[0], &plot.x.unit) ||
	    !find_type(parser->words[1], &plot.y.unit))
		return reject(parser, parser->line,
		              "should name two coordinate types: double, signed, unsigned, timeval "
		              "or dtime");
	plot.items = g_array_new(false, false, sizeof(XplItem));
	plot.chunks = g_array_new(false, false, sizeof(XplBounds));
	plot.texts = g_string_new(NULL);
	parser->plot = g_memdup2(&plot, sizeof(plot));
	parser->colour = 0;
	g_ptr_array_add(parser->xpl->plots, parser->plot);
	return true;
}

static bool
parse_file(Parser parser, Xpl *xpl, GError **error)
{
	unsigned n_before = xpl->plots->len;
	bool ended = false;
	Unit unit;

	parser.xpl = xpl;
	parser.error = error;
	while (read_command(&parser)) {
		Word command = parser.words[0];

		/* Only another file, joined on, may follow "go". */
		if (ended && !IS(command, "new_plotter") && !find_type(command, &unit))
			break;
		ended = IS(command, "go");
		if (ended || IS(command, "new_plotter"))
			parser.plot = NULL;
		else if (!(parser.plot ? parse_command(&parser) : parse_types(&parser)))
			return false;
	}
	return xpl->plots->len > n_before ||
	       fail(error, "line %zu: the file ends before it names two coordinate types",
	            MAX(parser.line_number, 1));
}

bool
xpl_parse(Xpl *xpl, const char *bytes, size_t length, GError **error)
{
	return parse_file((Parser){ .next = bytes, .end = bytes + length }, xpl, error);
}

bool
xpl_parse_stream(Xpl *xpl, XplSource source, void *data, GError **error)
{
	g_autoptr(GString) buffer = g_string_new(NULL);

	return parse_file((Parser){ buffer->str, buffer->str, source, data, .buffer = buffer }, xpl,
	                  error);
}

bool
xpl_has_magic(const char *bytes, size_t length)
{
	Parser parser = { .next = bytes, .end = bytes + length };
	Unit unit;

	return read_command(&parser) &&
	       (IS(parser.words[0], "new_plotter") || find_type(parser.words[0], &unit));
}

static void
plot_free(void *data)
{
	XplPlot *plot = data;

	g_free(plot->title);
	g_free(plot->x.label);
	g_free(plot->x.units);
	g_free(plot->y.label);
	g_free(plot->y.units);
	g_array_unref(plot->items);
	g_array_unref(plot->chunks);
	g_string_free(plot->texts, true);
	g_free(plot);
}

Xpl *
xpl_new(void)
{
	Xpl *xpl = g_new0(Xpl, 1);

	xpl->plots = g_ptr_array_new_with_free_func(plot_free);
	return xpl;
}

void
xpl_free(Xpl *xpl)
{
	if (!xpl)
		return;
	g_ptr_array_unref(xpl->plots);
	g_free(xpl);
}
