/* Text on a canvas. Shaping it costs more than drawing it, so the glyphs are kept. */
#include "netplot/draw/type.h"

#include <fontconfig/fontconfig.h>
#include <math.h>
#include <pango/pangocairo.h>

enum {
	SHAPED_SIZE = 12,
	MAX_KEPT = 2048,
	MAX_CHARACTERS = 512, /* a power of two */
	LABEL_MARGIN = 2,
	CARD_PADDING = 9,
};

/* All are shaped at one size and then scaled, since Pango searches for each size anew. */
static const struct {
	int size;
	PangoWeight weight;
} fonts[FONTS] = {
	[FONT_PLAIN] = { 12, PANGO_WEIGHT_NORMAL },
	[FONT_BOLD] = { 12, PANGO_WEIGHT_BOLD },
	[FONT_TITLE] = { 16, PANGO_WEIGHT_BOLD },
};

typedef struct {
	GArray *runs; /* PangoGlyphItem, from left to right */
	double width;
} Shaped;

static struct {
	GThread *loader;
	PangoContext *context;
	GHashTable *shaped[FONTS]; /* by text */
} typesetter;

#ifdef __SANITIZE_ADDRESS__
/* Fontconfig links its tables by offsets, which LeakSanitizer cannot follow. */
const char *__lsan_default_suppressions(void);

const char *
__lsan_default_suppressions(void)
{
	return "leak:libfontconfig\n";
}
#endif

static void
clear_run(void *data)
{
	PangoGlyphItem *run = data;

	pango_item_free(run->item);
	pango_glyph_string_free(run->glyphs);
}

/* A PangoLayout would also measure its lines' heights, and search for every font again to do so. */
static Shaped *
shaped_new(Font font, const char *text)
{
	PangoAttrList *style = pango_attr_list_new();
	Shaped *shaped = g_new0(Shaped, 1);
	const char *end = text;
	GList *items, *ordered;

	for (int i = 0; i < MAX_CHARACTERS && *end; i++)
		end = g_utf8_next_char(end);
	pango_attr_list_insert(style, pango_attr_family_new("sans-serif"));
	pango_attr_list_insert(style, pango_attr_size_new_absolute(SHAPED_SIZE * PANGO_SCALE));
	pango_attr_list_insert(style, pango_attr_weight_new(fonts[font].weight));
	items = pango_itemize(typesetter.context, text, 0, (int)(end - text), style, NULL);
	ordered = pango_reorder_items(items);

	shaped->runs = g_array_new(false, false, sizeof(PangoGlyphItem));
	g_array_set_clear_func(shaped->runs, clear_run);
	for (GList *each = ordered; each; each = each->next) {
		PangoGlyphItem run = { .item = each->data, .glyphs = pango_glyph_string_new() };

		pango_shape(text + run.item->offset, run.item->length, &run.item->analysis,
		            run.glyphs);
		shaped->width += pango_units_to_double(pango_glyph_string_get_width(run.glyphs));
		g_array_append_val(shaped->runs, run);
	}
	g_list_free(ordered);
	g_list_free(items);
	pango_attr_list_unref(style);
	return shaped;
}

static void
shaped_free(void *data)
{
	Shaped *shaped = data;

	g_array_unref(shaped->runs);
	g_free(shaped);
}

/* Reading the system's rules, some eighty files, would be a third of a small picture's time. */
static void
configure_for_files(void)
{
	static const char rules[] = "<fontconfig>"
				    "<dir>/usr/share/fonts</dir><dir>/usr/local/share/fonts</dir>"
				    "<dir prefix='xdg'>fonts</dir><dir>~/.fonts</dir>"
				    "<cachedir>/var/cache/fontconfig</cachedir>"
				    "<cachedir prefix='xdg'>fontconfig</cachedir>"
				    "<alias binding='same'><family>sans-serif</family><prefer>"
				    "<family>DejaVu Sans</family><family>Noto Sans</family>"
				    "<family>Liberation Sans</family><family>Nimbus Sans</family>"
				    "</prefer></alias>"
				    "</fontconfig>";
	FcConfig *config = FcConfigCreate();

	FcConfigParseAndLoadFromMemory(config, (const FcChar8 *)rules, FcTrue);
	FcConfigSetCurrent(config);
	FcConfigDestroy(config);
}

static void *
load_fonts(void *use)
{
	if (GPOINTER_TO_INT(use) == TYPE_FOR_FILES)
		configure_for_files();

	g_autoptr(PangoFontMap) map = pango_cairo_font_map_new();
	cairo_font_options_t *options = cairo_font_options_create();

	/* Unhinted metrics make a text the same at every scale and in every format. */
	typesetter.context = pango_font_map_create_context(map);
	cairo_font_options_set_hint_metrics(options, CAIRO_HINT_METRICS_OFF);
	cairo_font_options_set_hint_style(options, CAIRO_HINT_STYLE_SLIGHT);
	cairo_font_options_set_antialias(options, CAIRO_ANTIALIAS_GRAY);
	pango_cairo_context_set_font_options(typesetter.context, options);
	cairo_font_options_destroy(options);

	for (Font font = 0; font < FONTS; font++) {
		typesetter.shaped[font] =
			g_hash_table_new_full(g_str_hash, g_str_equal, g_free, shaped_free);
		g_hash_table_insert(typesetter.shaped[font], g_strdup("a"), shaped_new(font, "a"));
	}
	return NULL;
}

void
type_prepare(TypeUse use)
{
	if (!typesetter.loader && !typesetter.context)
		typesetter.loader = g_thread_new("fonts", load_fonts, GINT_TO_POINTER(use));
}

void
type_wait(void)
{
	g_clear_pointer(&typesetter.loader, g_thread_join);
}

static const Shaped *
shape(Font font, const char *text)
{
	Shaped *shaped;

	type_prepare(TYPE_FOR_FILES);
	type_wait();
	shaped = g_hash_table_lookup(typesetter.shaped[font], text);
	if (!shaped) {
		if (g_hash_table_size(typesetter.shaped[font]) >= MAX_KEPT)
			g_hash_table_remove_all(typesetter.shaped[font]);
		shaped = shaped_new(font, text);
		g_hash_table_insert(typesetter.shaped[font], g_strdup(text), shaped);
	}
	return shaped;
}

static double
magnification(Font font)
{
	return (double)fonts[font].size / SHAPED_SIZE;
}

double
type_width(Font font, const char *text)
{
	return ceil(shape(font, text)->width * magnification(font));
}

static void
show_runs(cairo_t *cr, const char *text, const GArray *runs)
{
	double x = 0;

	for (unsigned i = 0; i < runs->len; i++) {
		PangoGlyphItem *run = &g_array_index(runs, PangoGlyphItem, i);

		cairo_move_to(cr, x, 0);
		pango_cairo_show_glyph_item(cr, text, run);
		x += pango_units_to_double(pango_glyph_string_get_width(run->glyphs));
	}
	cairo_new_path(cr);
}

static void
show(Canvas *canvas, Font font, Colour colour, double x, double y, double align, const char *text)
{
	double baseline = round(y + 0.36 * fonts[font].size);

	if (canvas->svg_text) {
		g_autofree char *escaped = g_markup_escape_text(text, -1);

		g_string_append_printf(
			canvas->svg_text,
			"<text x=\"%d\" y=\"%d\" text-anchor=\"%s\" font-size=\"%d\" "
			"font-weight=\"%d\" fill=\"#%06x\">%s</text>\n",
			(int)x, (int)baseline,
			(const char *[]){ "start", "middle", "end" }[(int)(2 * align)],
			fonts[font].size, fonts[font].weight, colour, escaped);
		return;
	}
	cairo_save(canvas->cr);
	canvas_colour(canvas, colour, 1);
	cairo_translate(canvas->cr, round(x - align * type_width(font, text)), baseline);
	cairo_scale(canvas->cr, magnification(font), magnification(font));
	show_runs(canvas->cr, text, shape(font, text)->runs);
	cairo_restore(canvas->cr);
}

static char *
shorten(Font font, const char *text, double room)
{
	long kept = 0, length = MIN(g_utf8_strlen(text, -1), MAX_CHARACTERS);
	char *best = g_strdup("");

	for (long step = MAX_CHARACTERS; step; step /= 2) {
		if (kept + step >= length)
			continue;

		int end = (int)(g_utf8_offset_to_pointer(text, kept + step) - text);
		g_autofree char *trial = g_strdup_printf("%.*s…", end, text);

		if (type_width(font, trial) <= room) {
			kept += step;
			g_free(best);
			best = g_steal_pointer(&trial);
		}
	}
	return best;
}

double
type_draw(Canvas *canvas, Font font, Colour colour, double x, double y, double align,
          const char *text)
{
	double room = fmin((x - canvas->clip.left) / align, (canvas->clip.right - x) / (1 - align));
	g_autofree char *shortened = NULL;

	if (type_width(font, text) > room)
		text = shortened = shorten(font, text, room);
	if (*text)
		show(canvas, font, colour, x, y, align, text);
	return type_width(font, text);
}

static Box
label_box(double x, double y, double align, double width)
{
	double left = x - align * width;

	return (Box){ left, y - TYPE_HEIGHT / 2.0 + 1, left + width, y + TYPE_HEIGHT / 2.0 - 1 };
}

bool
type_label_at(Canvas *canvas, Colour colour, double x, double y, double align, const char *text)
{
	Box box;

	/* Most labels of a crowded plot fail here, before the cost of shaping. */
	if (!canvas_is_free(canvas, label_box(x, y, align, 4)))
		return false;
	box = label_box(x, y, align, type_width(FONT_PLAIN, text));
	if (!canvas_is_free(canvas, box))
		return false;
	if (canvas->backed) {
		canvas_crisp_box(canvas, box);
		canvas_fill(canvas, canvas->theme->paper);
	}
	show(canvas, FONT_PLAIN, colour, x, y, align, text);
	box.left -= LABEL_MARGIN;
	box.right += LABEL_MARGIN;
	canvas_take(canvas, box);
	return true;
}

bool
type_label(Canvas *canvas, Colour colour, double x, double y, const char *text)
{
	static const struct {
		double dx, dy, align;
	} places[] = {
		{ -9, 0, ALIGN_RIGHT }, { 9, 0, ALIGN_LEFT },     { -7, -12, ALIGN_RIGHT },
		{ 7, 13, ALIGN_LEFT },  { -7, -18, ALIGN_RIGHT }, { 7, 19, ALIGN_LEFT },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(places); i++)
		if (type_label_at(canvas, colour, x + places[i].dx, y + places[i].dy,
		                  places[i].align, text))
			return true;
	return false;
}

/* Where a card starts along one axis: after the point if it fits, and otherwise before. */
static double
card_start(double point, double size, double limit)
{
	return round(point + 16 + size < limit ? point + 16 : MAX(point - 16 - size, 2));
}

void
type_card(Canvas *canvas, double x, double y, const char *text)
{
	g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
	double width = 0, height = g_strv_length(lines) * TYPE_LEADING + CARD_PADDING;
	Box box;

	for (int i = 0; lines[i]; i++)
		width = fmax(width, type_width(i ? FONT_PLAIN : FONT_BOLD, lines[i]));
	width += 2 * CARD_PADDING;
	box.left = card_start(x, width, canvas->width);
	box.top = card_start(y, height, canvas->height);
	box.right = box.left + width;
	box.bottom = box.top + height;

	canvas_crisp_box(canvas, box_grow(box, 1));
	canvas_fill(canvas, canvas->theme->accent);
	canvas_crisp_box(canvas, box);
	canvas_fill(canvas, canvas->theme->paper);
	for (int i = 0; lines[i]; i++)
		type_draw(canvas, i ? FONT_PLAIN : FONT_BOLD, canvas->theme->ink,
		          box.left + CARD_PADDING,
		          box.top + CARD_PADDING / 2.0 + (i + 0.5) * TYPE_LEADING, ALIGN_LEFT,
		          lines[i]);
}
