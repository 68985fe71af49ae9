/* Picture files. Each is finished in memory, so that a failure displaces no older file. */
#include "netplot/draw/picture.h"

#include <cairo-pdf.h>
#include <cairo-svg.h>
#include <string.h>

#include "common/cli.h"
#include "common/output.h"
#include "netplot/draw/text.h"

bool
format_from_name(const char *name, PictureFormat *format)
{
	static const char *const names[] = {
		[FORMAT_PNG] = "png", [FORMAT_SVG] = "svg",   [FORMAT_PDF] = "pdf",
		[FORMAT_XPL] = "xpl", [FORMAT_HTML] = "html",
	};
	const char *dot = strrchr(name, '.');

	for (*format = 0; *format < G_N_ELEMENTS(names); ++*format)
		if (g_ascii_strcasecmp(dot ? dot + 1 : name, names[*format]) == 0)
			return true;
	return false;
}

static void
draw(cairo_surface_t *surface, const Picture *picture, GString *svg_text, CanvasPainter paint,
     void *data)
{
	cairo_t *cr = cairo_create(surface);
	g_auto(PlotCanvas) canvas;

	canvas_init(&canvas, cr, picture->width, picture->height, picture->theme);
	canvas.svg_text = svg_text;
	if (cairo_surface_get_type(surface) == CAIRO_SURFACE_TYPE_IMAGE)
		canvas_use_pixels(&canvas);
	canvas_colour(&canvas, picture->theme->background, 1);
	cairo_paint(cr);
	paint(&canvas, data);
	cairo_destroy(cr);
}

cairo_surface_t *
picture_render(const Picture *picture, CanvasPainter paint, void *data)
{
	cairo_surface_t *image =
		cairo_image_surface_create(CAIRO_FORMAT_RGB24, picture->width * picture->scale,
	                                   picture->height * picture->scale);

	cairo_surface_set_device_scale(image, picture->scale, picture->scale);
	if (cairo_surface_status(image) == CAIRO_STATUS_SUCCESS)
		draw(image, picture, NULL, paint, data);
	cairo_surface_flush(image);
	return image;
}

static cairo_status_t
append_bytes(void *out, const unsigned char *bytes, unsigned length)
{
	g_string_append_len(out, (const char *)bytes, length);
	return CAIRO_STATUS_SUCCESS;
}

cairo_status_t
picture_encode(GString *out, const Picture *picture, CanvasPainter paint, void *data)
{
	/* Cairo would turn SVG's text into outlines, which nobody can search or edit. */
	g_autoptr(GString) text =
		g_string_new("<g font-family=\"" FONT_FAMILIES "\" xml:space=\"preserve\">\n");
	bool svg = picture->format == FORMAT_SVG;
	cairo_surface_t *surface;
	cairo_status_t status;

	if (picture->format == FORMAT_PNG) {
		surface = picture_render(picture, paint, data);
		status = cairo_surface_write_to_png_stream(surface, append_bytes, out);
	} else {
		surface = (svg ? cairo_svg_surface_create_for_stream
		               : cairo_pdf_surface_create_for_stream)(
			append_bytes, out, picture->width, picture->height);
		if (svg)
			cairo_svg_surface_set_document_unit(surface, CAIRO_SVG_UNIT_PX);
		draw(surface, picture, svg ? text : NULL, paint, data);
		cairo_surface_finish(surface);
		status = cairo_surface_status(surface);
	}
	cairo_surface_destroy(surface);
	if (svg && status == CAIRO_STATUS_SUCCESS)
		g_string_insert(out, g_strrstr(out->str, "</svg>") - out->str,
		                g_string_append(text, "</g>\n")->str);
	return status;
}

bool
picture_write(const Picture *picture, const char *path, CanvasPainter paint, void *data,
              GError **error)
{
	g_autoptr(GString) out = g_string_new(NULL);
	cairo_status_t status = picture_encode(out, picture, paint, data);

	if (status != CAIRO_STATUS_SUCCESS)
		return fail(error, "cannot draw %s: %s", path, cairo_status_to_string(status));
	return output_save(path, out->str, out->len, error);
}
