/* Picture files. Each is finished in memory, so that a failure displaces no older file. */
#include "netplot/draw/picture.h"

#include <cairo-pdf.h>
#include <cairo-svg.h>
#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>
#include <string.h>
#include <sys/mman.h>

#include "common/cli.h"
#include "common/output.h"

enum {
	HUGE_PAGE = 2 << 20,
};

bool
format_from_name(const char *name, Format *format)
{
	static const char *const names[] = {
		[FORMAT_PNG] = "png",
		[FORMAT_SVG] = "svg",
		[FORMAT_PDF] = "pdf",
		[FORMAT_XPL] = "xpl",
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
	g_auto(Canvas) canvas;

	canvas_init(&canvas, cr, picture->width, picture->height, picture->theme);
	canvas.svg_text = svg_text;
	if (cairo_surface_get_type(surface) == CAIRO_SURFACE_TYPE_IMAGE)
		canvas_use_pixels(&canvas);
	canvas_colour(&canvas, picture->theme->paper, 1);
	cairo_paint(cr);
	paint(&canvas, data);
	cairo_destroy(cr);
}

static cairo_surface_t *
render(cairo_surface_t *image, const Picture *picture, CanvasPainter paint, void *data)
{
	cairo_surface_set_device_scale(image, picture->scale, picture->scale);
	draw(image, picture, NULL, paint, data);
	cairo_surface_flush(image);
	return image;
}

cairo_surface_t *
picture_render(const Picture *picture, CanvasPainter paint, void *data)
{
	return render(cairo_image_surface_create(CAIRO_FORMAT_RGB24,
	                                         picture->width * picture->scale,
	                                         picture->height * picture->scale),
	              picture, paint, data);
}

static void
append_u32(GString *out, uint32_t value)
{
	value = GUINT32_TO_BE(value);
	g_string_append_len(out, (const char *)&value, sizeof(value));
}

static void
append_png_chunk(GString *out, const char *type, const void *body, size_t length)
{
	append_u32(out, length);
	g_string_append(out, type);
	g_string_append_len(out, body, length);
	append_u32(out,
	           crc32_gzip_refl(0, (uint8_t *)out->str + out->len - length - 4, length + 4));
}

/* Rewrites the image's pixels in place as PNG rows, a filter byte and then RGB, which is shorter.
 */
static size_t
pack_png_rows(uint8_t *pixels, int width, int height)
{
	g_autofree uint32_t *row = g_new(uint32_t, width);
	uint8_t *out = pixels;

	for (int y = 0; y < height; y++) {
		memcpy(row, pixels + (size_t)y * width * 4, (size_t)width * 4);
		*out++ = 0;
		for (int x = 0; x < width; x++, out += 3) {
			uint32_t rgb = GUINT32_TO_BE(row[x] << 8);

			memcpy(out, &rgb, sizeof(rgb));
		}
	}
	return out - pixels;
}

static void
append_png_data(GString *out, uint8_t *rows, size_t length)
{
	size_t bound = length + length / 1000 + 1000;
	g_autofree uint8_t *packed = g_malloc(bound), *scratch = g_malloc0(ISAL_DEF_LVL2_DEFAULT);
	g_autofree struct isal_zstream *stream = g_new0(struct isal_zstream, 1);

	isal_deflate_stateless_init(stream);
	stream->gzip_flag = IGZIP_ZLIB;
	stream->level = 2;
	stream->level_buf = scratch;
	stream->level_buf_size = ISAL_DEF_LVL2_DEFAULT;
	stream->next_in = rows;
	stream->avail_in = length;
	stream->next_out = packed;
	stream->avail_out = bound;
	if (isal_deflate_stateless(stream) != COMP_OK)
		g_assert_not_reached();
	append_png_chunk(out, "IDAT", packed, stream->total_out);
}

/* Cairo's own PNG writer takes twice as long as all the rest of a small run; ISA-L, a twentieth. */
static void
append_png(GString *out, cairo_surface_t *image)
{
	int width = cairo_image_surface_get_width(image);
	int height = cairo_image_surface_get_height(image);
	uint8_t *pixels = cairo_image_surface_get_data(image);
	g_autoptr(GString) header = g_string_new(NULL);

	append_u32(header, width);
	append_u32(header, height);
	g_string_append_len(header, "\x08\x02\0\0\0", 5); /* 8 bits a sample, RGB */

	g_string_append(out, "\x89PNG\r\n\x1a\n");
	append_png_chunk(out, "IHDR", header->str, header->len);
	append_png_data(out, pixels, pack_png_rows(pixels, width, height));
	append_png_chunk(out, "IEND", "", 0);
}

static cairo_status_t
append_bytes(void *out, const unsigned char *bytes, unsigned length)
{
	g_string_append_len(out, (const char *)bytes, length);
	return CAIRO_STATUS_SUCCESS;
}

static cairo_surface_t *
make_pdf(GString *out, const Picture *picture, CanvasPainter paint, void *data)
{
	cairo_surface_t *surface = cairo_pdf_surface_create_for_stream(
		append_bytes, out, picture->width, picture->height);

	draw(surface, picture, NULL, paint, data);
	cairo_surface_finish(surface);
	return surface;
}

/* Cairo would turn text into outlines, which nobody can search or edit. */
static cairo_surface_t *
make_svg(GString *out, const Picture *picture, CanvasPainter paint, void *data)
{
	cairo_surface_t *surface = cairo_svg_surface_create_for_stream(
		append_bytes, out, picture->width, picture->height);
	g_autoptr(GString) text = g_string_new(
		"<g font-family=\"DejaVu Sans, sans-serif\" xml:space=\"preserve\">\n");

	cairo_svg_surface_set_document_unit(surface, CAIRO_SVG_UNIT_PX);
	draw(surface, picture, text, paint, data);
	cairo_surface_finish(surface);
	g_string_append(text, "</g>\n</svg>");
	g_string_replace(out, "</svg>", text->str, 1);
	return surface;
}

/* In ordinary pages, faulting in the image takes longer than drawing on it. */
static cairo_surface_t *
make_png(GString *out, const Picture *picture, CanvasPainter paint, void *data)
{
	static const cairo_user_data_key_t key;
	int width = picture->width * picture->scale, height = picture->height * picture->scale;
	size_t n_pages = (size_t)width * height * 4 / HUGE_PAGE + 1;
	void *pixels = g_aligned_alloc(n_pages, HUGE_PAGE, HUGE_PAGE);
	cairo_surface_t *image = cairo_image_surface_create_for_data(pixels, CAIRO_FORMAT_RGB24,
	                                                             width, height, width * 4);

	madvise(pixels, n_pages * HUGE_PAGE, MADV_HUGEPAGE);
	cairo_surface_set_user_data(image, &key, pixels, g_aligned_free);
	if (cairo_surface_status(render(image, picture, paint, data)) == CAIRO_STATUS_SUCCESS)
		append_png(out, image);
	return image;
}

bool
picture_write(const Picture *picture, const char *path, CanvasPainter paint, void *data,
              GError **error)
{
	static cairo_surface_t *(*const makers[])(GString *, const Picture *, CanvasPainter,
	                                          void *) = {
		[FORMAT_PNG] = make_png,
		[FORMAT_SVG] = make_svg,
		[FORMAT_PDF] = make_pdf,
	};
	g_autoptr(GString) out = g_string_new(NULL);
	cairo_surface_t *surface = makers[picture->format](out, picture, paint, data);
	cairo_status_t status = cairo_surface_status(surface);
	int fd;

	cairo_surface_destroy(surface);
	if (status != CAIRO_STATUS_SUCCESS)
		return fail(error, "cannot draw %s: %s", path, cairo_status_to_string(status));
	fd = output_open(path, error);
	return fd >= 0 && output_finish(fd, path, out->str, out->len, error);
}
