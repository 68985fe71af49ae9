/* Text on a canvas, laid out by Pango. */
#include "netplot/draw/text.h"

#include <math.h>
#include <pango/pangocairo.h>

enum {
	LABEL_MARGIN = 2,
	CARD_PADDING = 9,
	CARD_CLEARANCE = 24,
};

static const struct {
	int size;
	PangoWeight weight;
} fonts[FONTS] = {
	[FONT_PLAIN] = { 12, PANGO_WEIGHT_NORMAL },
	[FONT_BOLD] = { 12, PANGO_WEIGHT_BOLD },
	[FONT_TITLE] = { 16, PANGO_WEIGHT_BOLD },
};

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
layout_new(Font font)
{
	PangoContext *context = pango_font_map_create_context(pango_cairo_font_map_get_default());
	PangoFontDescription *description = pango_context_get_font_description(context);
	cairo_font_options_t *options = cairo_font_options_create();
	PangoLayout *layout;

	pango_font_description_set_family(description, FONT_FAMILIES);
	pango_font_description_set_absolute_size(description, fonts[font].size * PANGO_SCALE);
	pango_font_description_set_weight(description, fonts[font].weight);
	/* Unhinted metrics give a text the same width at every scale and in every format. */
	cairo_font_options_set_hint_metrics(options, CAIRO_HINT_METRICS_OFF);
	cairo_font_options_set_antialias(options, CAIRO_ANTIALIAS_GRAY);
	pango_cairo_context_set_font_options(context, options);
	cairo_font_options_destroy(options);
#if PANGO_VERSION_CHECK(1, 44, 0)
	pango_context_set_round_glyph_positions(context, false);
#endif
	layout = pango_layout_new(context);
	g_object_unref(context);
	return layout;
}

/* Valid until the next call for the same font. */
static PangoLayout *
lay_out(Font font, const char *text)
{
	static PangoLayout *layouts[FONTS];

	layouts[font] = layouts[font] ?: layout_new(font);
	if (!g_str_equal(pango_layout_get_text(layouts[font]), text))
		pango_layout_set_text(layouts[font], text, -1);
	return layouts[font];
}

double
font_width(Font font, const char *text)
{
	int width;

	pango_layout_get_pixel_size(lay_out(font, text), &width, NULL);
	return width;
}

static void
show(PlotCanvas *canvas, Font font, Colour colour, double x, double y, double align,
     const char *text)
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
	cairo_move_to(canvas->cr, round(x - align * font_width(font, text)), baseline);
	pango_cairo_show_layout_line(canvas->cr,
	                             pango_layout_get_line_readonly(lay_out(font, text), 0));
	cairo_new_path(canvas->cr);
}

/* Pango's own ellipsis would not tell which characters remain, and SVG needs them. */
static char *
shorten(Font font, const char *text, double room)
{
	double kept = room - font_width(font, "…");
	int end = 0;

	if (kept > 0)
		pango_layout_xy_to_index(lay_out(font, text), pango_units_from_double(kept), 0,
		                         &end, NULL);
	return g_strdup_printf("%.*s%s", end, text, end ? "…" : "");
}

double
canvas_text(PlotCanvas *canvas, Font font, Colour colour, double x, double y, double align,
            const char *text)
{
	double room = fmin((x - canvas->clip.left) / align, (canvas->clip.right - x) / (1 - align));
	g_autofree char *shortened = NULL;

	if (font_width(font, text) > room)
		text = shortened = shorten(font, text, room);
	if (*text)
		show(canvas, font, colour, x, y, align, text);
	return font_width(font, text);
}

static PlotBox
label_box(double x, double y, double align, double width)
{
	double left = x - align * width;

	return (PlotBox){ left, y - LINE_HEIGHT / 2.0 + 1, left + width,
		          y + LINE_HEIGHT / 2.0 - 1 };
}

bool
canvas_label_at(PlotCanvas *canvas, Colour colour, double x, double y, double align,
                const char *text)
{
	PlotBox box;

	/* Most labels of a crowded plot fail here, before the cost of a layout. */
	if (!canvas_is_free(canvas, label_box(x, y, align, 4)))
		return false;
	box = label_box(x, y, align, font_width(FONT_PLAIN, text));
	if (!canvas_is_free(canvas, box))
		return false;
	if (canvas->backed) {
		canvas_crisp_box(canvas, box);
		canvas_fill(canvas, canvas->theme->background);
	}
	show(canvas, FONT_PLAIN, colour, x, y, align, text);
	box.left -= LABEL_MARGIN;
	box.right += LABEL_MARGIN;
	canvas_take(canvas, box);
	return true;
}

bool
canvas_label(PlotCanvas *canvas, Colour colour, double x, double y, const char *text)
{
	static const struct {
		double dx, dy, align;
	} places[] = {
		{ -9, 0, ALIGN_RIGHT }, { 9, 0, ALIGN_LEFT },     { -7, -12, ALIGN_RIGHT },
		{ 7, 13, ALIGN_LEFT },  { -7, -18, ALIGN_RIGHT }, { 7, 19, ALIGN_LEFT },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(places); i++)
		if (canvas_label_at(canvas, colour, x + places[i].dx, y + places[i].dy,
		                    places[i].align, text))
			return true;
	return false;
}

/* The distance to the nearest of the subjects; negative if one is covered. */
static double
clearance(PlotBox box, const PlotBox *subjects, size_t n_subjects)
{
	double least = INFINITY;

	for (const PlotBox *other = subjects; other < subjects + n_subjects; other++)
		least = fmin(least, fmax(fmax(other->left - box.right, box.left - other->right),
		                         fmax(other->top - box.bottom, box.top - other->bottom)));
	return least;
}

/* Curves here rise, so the top left and bottom right are emptiest, and win if they are clear. */
static PlotBox
place_card(PlotBox bounds, double width, double height, const PlotBox *subjects, size_t n_subjects)
{
	static const int corners[][2] = { { 0, 0 }, { 1, 1 }, { 1, 0 }, { 0, 1 } };
	double most = -INFINITY;
	PlotBox best = bounds;

	for (size_t i = 0; i < G_N_ELEMENTS(corners) && most < CARD_CLEARANCE; i++) {
		double left = round(corners[i][0] ? bounds.right - width : bounds.left);
		double top = round(corners[i][1] ? fmax(bounds.bottom - height, 1) : bounds.top);
		PlotBox box = { left, top, left + width, top + height };

		if (clearance(box, subjects, n_subjects) > most) {
			most = clearance(box, subjects, n_subjects);
			best = box;
		}
	}
	return best;
}

void
canvas_card(PlotCanvas *canvas, PlotBox bounds, const PlotBox *subjects, size_t n_subjects,
            const char *text)
{
	g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
	double width = 0, height = g_strv_length(lines) * LINE_LEADING + CARD_PADDING;
	PlotBox box;

	for (int i = 0; lines[i]; i++)
		width = fmax(width, font_width(i ? FONT_PLAIN : FONT_BOLD, lines[i]));
	/* Under half of the width, so that one side is always clear of the pointer. */
	width = fmin(width + 2 * CARD_PADDING, (bounds.right - bounds.left) / 2 - 2 * CARD_PADDING);
	box = place_card(bounds, width, height, subjects, n_subjects);
	canvas_clip(canvas, box_grow(box, 1));
	canvas_crisp_box(canvas, box_grow(box, 1));
	canvas_fill(canvas, canvas->theme->accent);
	canvas_crisp_box(canvas, box);
	canvas_fill(canvas, canvas->theme->background);
	for (int i = 0; lines[i]; i++)
		canvas_text(canvas, i ? FONT_PLAIN : FONT_BOLD, canvas->theme->foreground,
		            box.left + CARD_PADDING,
		            box.top + CARD_PADDING / 2.0 + (i + 0.5) * LINE_LEADING, ALIGN_LEFT,
		            lines[i]);
	canvas_clip(canvas, canvas_bounds(canvas));
}
