/* Text on a canvas. Laying it out costs more than drawing it, so layouts are kept. */
#include "plot/draw/type.h"

#include <math.h>
#include <pango/pangocairo.h>

enum {
	MAX_KEPT = 2048,
	MAX_CHARACTERS = 400,
	LABEL_MARGIN = 2,
	CARD_PADDING = 9,
};

static const struct {
	int size;
	PangoWeight weight;
} fonts[FONTS] = {
	[FONT_PLAIN] = { 12, PANGO_WEIGHT_NORMAL },
	[FONT_BOLD] = { 12, PANGO_WEIGHT_BOLD },
	[FONT_TITLE] = { 16, PANGO_WEIGHT_BOLD },
};

static struct {
	GThread *loader;
	PangoContext *context;
	GHashTable *layouts[FONTS]; /* text -> PangoLayout */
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

static PangoLayout *
layout_new(Font font, const char *text)
{
	PangoLayout *layout = pango_layout_new(typesetter.context);
	PangoFontDescription *description = pango_font_description_new();
	const char *end = text;

	for (int i = 0; i < MAX_CHARACTERS && *end; i++)
		end = g_utf8_next_char(end);
	pango_font_description_set_family_static(description, "sans-serif");
	pango_font_description_set_absolute_size(description, fonts[font].size * PANGO_SCALE);
	pango_font_description_set_weight(description, fonts[font].weight);
	pango_layout_set_font_description(layout, description);
	pango_font_description_free(description);
	pango_layout_set_text(layout, text, end - text);
	return layout;
}

static void *
load_fonts(void *unused)
{
	g_autoptr(PangoFontMap) map = pango_cairo_font_map_new();
	cairo_font_options_t *options = cairo_font_options_create();

	/* Unhinted metrics make a layout the same at every scale and in every format. */
	typesetter.context = pango_font_map_create_context(map);
	cairo_font_options_set_hint_metrics(options, CAIRO_HINT_METRICS_OFF);
	cairo_font_options_set_hint_style(options, CAIRO_HINT_STYLE_SLIGHT);
	cairo_font_options_set_antialias(options, CAIRO_ANTIALIAS_GRAY);
	pango_cairo_context_set_font_options(typesetter.context, options);
	cairo_font_options_destroy(options);

	for (Font font = 0; font < FONTS; font++) {
		PangoLayout *layout = layout_new(font, "0");

		pango_layout_get_baseline(layout);
		typesetter.layouts[font] =
			g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_object_unref);
		g_hash_table_insert(typesetter.layouts[font], g_strdup("0"), layout);
	}
	return NULL;
}

void
type_prepare(void)
{
	if (!typesetter.loader && !typesetter.context)
		typesetter.loader = g_thread_new("fonts", load_fonts, NULL);
}

void
type_wait(void)
{
	g_clear_pointer(&typesetter.loader, g_thread_join);
}

static PangoLayout *
layout_for(Font font, const char *text)
{
	PangoLayout *layout;

	type_prepare();
	type_wait();
	layout = g_hash_table_lookup(typesetter.layouts[font], text);
	if (!layout) {
		if (g_hash_table_size(typesetter.layouts[font]) >= MAX_KEPT)
			g_hash_table_remove_all(typesetter.layouts[font]);
		layout = layout_new(font, text);
		g_hash_table_insert(typesetter.layouts[font], g_strdup(text), layout);
	}
	return layout;
}

double
type_width(Font font, const char *text)
{
	int width;

	pango_layout_get_pixel_size(layout_for(font, text), &width, NULL);
	return width;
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
	canvas_colour(canvas, colour, 1);
	cairo_move_to(canvas->cr, round(x - align * type_width(font, text)), baseline);
	pango_cairo_show_layout_line(canvas->cr,
	                             pango_layout_get_line_readonly(layout_for(font, text), 0));
	cairo_new_path(canvas->cr);
}

static char *
shorten(Font font, const char *text, double room)
{
	int end = 0;

	room -= type_width(font, "…");
	if (room <= 0)
		return g_strdup("");
	pango_layout_xy_to_index(layout_for(font, text), room * PANGO_SCALE, 0, &end, NULL);
	return g_strdup_printf("%.*s…", end, text);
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

	/* Most labels of a crowded plot fail here, before the cost of a layout. */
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
