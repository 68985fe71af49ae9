/* Reads xplot's language.
 *
 *   file    = ["new_plotter"] plot {"new_plotter" plot} ["go"]
 *   plot    = TYPE TYPE {command}
 *   command = COLOUR | SHAPE X Y [COLOUR] | LINE X Y X Y [COLOUR] | "aspect_ratio" NUMBER
 *           | TEXT X Y [COLOUR] newline text | CAPTION newline text
 *
 * Each command has a line of its own, and a line that starts with ";" is a comment. */
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "common/cli.h"
#include "common/text.h"
#include "netplot/xpl/xpl.h"

enum {
	MAX_WORDS = 7,
	MAX_QUOTED = 64, /* bytes of a word in an error message */
	MAX_EXACT_DIGITS = 18,
	YEAR_S = 365 * 86400,

	/* All but the first are for all the files together, and keep memory under 1.5 GB. */
	MAX_LINE_BYTES = 4096,
	MAX_LINES = 25000000,
	MAX_BYTES = 1000000000,
	MAX_TEXT_BYTES = 200000000,
	MAX_PLOTS = 10000,
};

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static const double max_coordinate = 1e150;

/* Each list ends with NULL. The shapes are in the order of XplShape, and then other names. */
static const char *const shapes[] = {
	"line",  "dline", "dot",   "x",     "plus",   "box",    "diamond", "utick",  "dtick",
	"ltick", "rtick", "htick", "vtick", "uarrow", "darrow", "larrow",  "rarrow", "invisible",
	"atext", "btext", "ctext", "ltext", "rtext",  ".",      "+",       NULL
};
static const char *const colours[] = { "white",  "green",   "red",  "blue",   "yellow", "purple",
	                               "orange", "magenta", "pink", "gray20", NULL };
static const char *const captions[] = { "title", "xlabel", "ylabel", "xunits", "yunits", NULL };
static const char *const types[] = { "double", "signed", "unsigned", "timeval", "dtime", NULL };
static const AxisUnit type_units[] = { UNIT_NUMBER, UNIT_COUNT, UNIT_COUNT, UNIT_CLOCK,
	                               UNIT_SECONDS };

typedef struct {
	gzFile file;
	size_t line_number;
	char line[MAX_LINE_BYTES + 2], *words[MAX_WORDS];
	int n_words;
	Xpl *xpl;
	XplPlot *plot; /* NULL until its types are read */
	uint8_t colour;
	GError *error; /* the first */
} XplParser;

/* The word's place in the list, or -1. */
static int
find(const char *const *list, const char *word)
{
	for (int i = 0; list[i]; i++)
		if (*list[i] == *word && g_str_equal(list[i], word))
			return i;
	return -1;
}

/* `word` may be NULL. */
static bool
reject(XplParser *parser, const char *word, const char *complaint)
{
	g_autofree char *shown = word ? text_printable(word, strnlen(word, MAX_QUOTED)) : NULL;

	return !parser->error &&
	       fail(&parser->error, "line %zu: %s%s%s%s", MAX(parser->line_number, 1),
	            word ? "\"" : "", shown ?: "", word ? "\" " : "", complaint);
}

static bool
read_line(XplParser *parser)
{
	Xpl *xpl = parser->xpl;
	size_t length;

	if (!gzgets(parser->file, parser->line, sizeof(parser->line)))
		return false;
	parser->line_number++;
	length = strlen(parser->line);
	xpl->n_bytes += length;
	if (parser->line_number == 1 && strcspn(parser->line, "\r") + 3 < length)
		return reject(parser, NULL, "lines end in CR alone; save the file with LF or CRLF");
	if (length > MAX_LINE_BYTES)
		return reject(parser, NULL, "longer than the limit of 4096 bytes");
	if ((!length || parser->line[length - 1] != '\n') && !gzeof(parser->file))
		return reject(parser, NULL, "holds a zero byte; save the file as ASCII or UTF-8");
	if (++xpl->n_lines > MAX_LINES || xpl->n_bytes > MAX_BYTES)
		return reject(parser, NULL, "beyond the limit of 25 million lines or 1 GB");
	if (xpl->n_text_bytes > MAX_TEXT_BYTES)
		return reject(parser, NULL, "beyond the limit of 200 MB of labels");
	return xpl->plots->len <= MAX_PLOTS ||
	       reject(parser, NULL, "beyond the limit of 10,000 plots");
}

/* Reads the next line that has a command, as words. */
static bool
read_command(XplParser *parser)
{
	for (parser->n_words = 0; !parser->n_words && read_line(parser);) {
		char *rest = parser->line, *word;

		if (*rest == *BYTE_ORDER_MARK && g_str_has_prefix(rest, BYTE_ORDER_MARK))
			rest += strlen(BYTE_ORDER_MARK);
		while (parser->n_words < MAX_WORDS && (word = strtok_r(rest, " \t\r\n", &rest)) &&
		       *word != ';')
			parser->words[parser->n_words++] = word;
	}
	return parser->n_words;
}

static char *
read_text(XplParser *parser)
{
	char *text;

	if (!read_line(parser)) {
		reject(parser, NULL, "this command needs its text on the next line");
		return NULL;
	}
	text = text_printable(g_strchomp(parser->line), -1);
	parser->xpl->n_text_bytes += strlen(text);
	return text;
}

/* Plain decimals, in two parts, since a double cannot hold both 1970 and a nanosecond. */
static bool
split_decimal(const char *word, double *whole, double *fraction)
{
	const char *at = word + (*word == '-'), *first = at;
	int64_t digits = 0, denominator = 1, sign = *word == '-' ? -1 : 1;

	for (; at - first < MAX_EXACT_DIGITS && *at >= '0' && *at <= '9'; at++)
		digits = digits * 10 + (*at - '0');
	if (at == first || (*at && *at++ != '.'))
		return false;
	*whole = (double)(sign * digits);
	for (first = at, digits = 0; at - first < MAX_EXACT_DIGITS && *at >= '0' && *at <= '9';
	     at++, denominator *= 10)
		digits = digits * 10 + (*at - '0');
	*fraction = (double)(sign * digits) / (double)denominator;
	return !*at;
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
parse_number(XplParser *parser, const char *word, AxisUnit unit, double *number)
{
	double whole = 0, fraction = 0;

	if (!split_decimal(word, &whole, &fraction)) {
		char *end;

		whole = g_ascii_strtod(word, &end);
		fraction = 0;
		if (*end || isnan(whole))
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

/* By name or number. As in xplot, any other is the first, white. */
static uint8_t
parse_colour(const char *word)
{
	long colour = g_ascii_isdigit(*word) ? strtol(word, NULL, 10) : find(colours, word);

	return colour >= 0 && colour < XPL_COLOURS ? colour : 0;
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
parse_point(XplParser *parser, char *const *words, double *x, double *y)
{
	return parse_number(parser, words[0], parser->plot->x.unit, x) &&
	       parse_number(parser, words[1], parser->plot->y.unit, y);
}

static bool
parse_shape(XplParser *parser, XplShape shape)
{
	XplItem item = { .shape = shape, .colour = parser->colour };
	char *const *words = parser->words;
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
	if (parser->n_words > needed)
		item.colour = parse_colour(words[needed]);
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

static bool
parse_caption(XplParser *parser, int caption)
{
	XplPlot *plot = parser->plot;
	char **texts[] = { &plot->title, &plot->x.label, &plot->y.label, &plot->x.units,
		           &plot->y.units };

	g_free(*texts[caption]);
	*texts[caption] = read_text(parser);
	return *texts[caption];
}

/* Starts a plot. As in xplot, its types may be given again, but not changed. */
static bool
parse_types(XplParser *parser)
{
	int x = find(types, parser->words[0]),
	    y = parser->n_words == 2 ? find(types, parser->words[1]) : -1;
	XplPlot *plot = parser->plot;

	if (x < 0 || y < 0)
		return reject(parser, NULL,
		              "should name two coordinate types: double, signed, unsigned, timeval "
		              "or dtime");
	if (plot)
		return (plot->x.unit == type_units[x] && plot->y.unit == type_units[y]) ||
		       reject(parser, NULL,
		              "changes the coordinate types; put new_plotter before it");
	plot = parser->plot = g_new(XplPlot, 1);
	*plot = (XplPlot){ .x.unit = type_units[x], .y.unit = type_units[y], .bounds = no_bounds };
	plot->items = g_array_new(false, false, sizeof(XplItem));
	plot->chunks = g_array_new(false, false, sizeof(XplBounds));
	plot->texts = g_string_new(NULL);
	parser->colour = 0;
	g_ptr_array_add(parser->xpl->plots, plot);
	return true;
}

static bool
parse_command(XplParser *parser)
{
	const char *command = parser->words[0];
	int found = find(shapes, command);

	if (found >= 0)
		return parse_shape(parser, found < XPL_SHAPES ? found
		                           : *command == '.'  ? XPL_DOT
		                                              : XPL_PLUS);
	if (parser->n_words == 1 &&
	    (find(colours, command) >= 0 || !command[strspn(command, "0123456789")])) {
		parser->colour = parse_colour(command);
		return true;
	}
	if (find(captions, command) >= 0)
		return parse_caption(parser, find(captions, command));
	if (find(types, command) >= 0)
		return parse_types(parser);
	if (!g_str_equal(command, "aspect_ratio"))
		return reject(parser, command, "is not an xplot command or colour");
	if (parser->n_words != 2)
		return reject(parser, command, "takes one number");
	return parse_number(parser, parser->words[1], UNIT_NUMBER, &parser->plot->aspect_ratio);
}

bool
xpl_read(Xpl *xpl, gzFile file, GError **error)
{
	XplParser parser = { file, .xpl = xpl };
	unsigned n_before = xpl->plots->len;
	bool ended = false, complete;
	int status;

	while (read_command(&parser)) {
		bool new_plotter = g_str_equal(parser.words[0], "new_plotter");

		/* Only another file, joined on, may follow "go". */
		if (ended && !new_plotter && find(types, parser.words[0]) < 0)
			break;
		ended = g_str_equal(parser.words[0], "go");
		if (ended || new_plotter)
			parser.plot = NULL;
		else if (!(parser.plot ? parse_command(&parser) : parse_types(&parser)))
			break;
	}
	if (xpl->plots->len == n_before)
		reject(&parser, NULL, "the file ends before it names two coordinate types");
	/* A failure to read comes first, since it may have caused any other. */
	gzerror(file, &status);
	if (status != Z_OK)
		fail(error, "%s", status == Z_ERRNO ? g_strerror(errno) : "damaged or cut short");
	else if (parser.error)
		fail(error, "%s", parser.error->message);
	complete = status == Z_OK && !parser.error;
	g_clear_error(&parser.error);
	gzclose(file);
	return complete;
}

bool
xpl_has_magic(const char *start)
{
	return g_regex_match_simple(
		"^(" BYTE_ORDER_MARK
		")?(\\s|;.*+)*+(new_plotter|double|(un)?signed|timeval|dtime)(\\s|$)",
		start, G_REGEX_RAW, 0);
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
