/* Opens traces and xplot files, and hands each kind to its own drawing code. */
#include "netplot/document.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <unistd.h>

#include "common/cli.h"
#include "common/text.h"
#include "netplot/figure/figure.h"
#include "netplot/xpl/export.h"

enum {
	PEEK_SIZE = 4096,
	MAX_TILES = 64,
};

/* Copies the start of standard input, file or pipe, and leaves it to be read again. */
static ssize_t
peek_at_stdin(char *bytes)
{
	ssize_t length = pread(STDIN_FILENO, bytes, PEEK_SIZE, 0);
	int ends[2];

	if (length >= 0 || pipe2(ends, O_CLOEXEC) < 0)
		return length;
	length = tee(STDIN_FILENO, ends[1], PEEK_SIZE, 0);
	if (length > 0)
		length = read(ends[0], bytes, PEEK_SIZE);
	close(ends[0]);
	close(ends[1]);
	return length;
}

static bool
is_xpl(const char *path)
{
	char bytes[PEEK_SIZE + 1];
	ssize_t length = 0;
	PictureFormat format;
	gzFile file;

	if (g_str_equal(path, "-")) {
		length = peek_at_stdin(bytes);
	} else if (g_file_test(path, G_FILE_TEST_IS_REGULAR) && (file = gzopen(path, "re"))) {
		length = gzread(file, bytes, PEEK_SIZE);
		gzclose(file);
	}
	bytes[MAX(length, 0)] = '\0';
	return xpl_has_magic(bytes) || (format_from_name(path, &format) && format == FORMAT_XPL);
}

static bool
open_xpl(Document *document, const char *const *paths, InputProgress progress, void *data,
         GError **error)
{
	unsigned n_paths = g_strv_length((char **)paths);

	document->xpl = xpl_new();
	for (unsigned i = 0; i < n_paths; i++) {
		gzFile file = g_str_equal(paths[i], "-") ? gzdopen(dup(STDIN_FILENO), "r")
		                                         : gzopen(paths[i], "re");

		if (!file)
			return fail(error, "%s: %s", paths[i], g_strerror(errno));
		if (!xpl_read(document->xpl, file, error)) {
			g_prefix_error(error, "%s: ", paths[i]);
			return false;
		}
		if (progress && !progress(data, (i + 1.0) / n_paths))
			break;
	}
	document->pages = xpl_paginate(document->xpl);
	return true;
}

static char *
make_title(const Document *document, const char *const *paths)
{
	const char *program = document->timeline ? document->timeline->report->program : NULL;
	g_autofree char *base = g_path_get_basename(paths[0]);
	g_autoptr(GString) title = g_string_new(g_str_equal(base, "-") ? "standard input" : base);

	if (paths[1])
		g_string_append_printf(title, " and %u more", g_strv_length((char **)paths) - 1);
	if (program && !strstr(base, program))
		g_string_append_printf(title, " (%s)", program);
	return text_printable(title->str, -1);
}

Document *
document_open(const char *const *paths, bool repeatable, InputProgress progress, void *data,
              GError **error)
{
	g_autoptr(Document) document = g_atomic_rc_box_new0(Document);
	bool xpl = is_xpl(paths[0]);

	for (int i = 1; paths[i]; i++) {
		if (g_file_test(paths[i], G_FILE_TEST_EXISTS) && is_xpl(paths[i]) != xpl) {
			fail(error, "%s is an xplot file and %s is not; open them apart",
			     paths[xpl ? 0 : i], paths[xpl ? i : 0]);
			return NULL;
		}
	}
	if (xpl) {
		if (!open_xpl(document, paths, progress, data, error))
			return NULL;
	} else {
		document->input = input_open(paths, repeatable, error);
		if (document->input)
			document->timeline = timeline_load(document->input, progress, data, error);
		if (!document->timeline)
			return NULL;
	}
	document->title = make_title(document, paths);
	return g_steal_pointer(&document);
}

Document *
document_ref(Document *document)
{
	return g_atomic_rc_box_acquire(document);
}

static void
document_clear(void *data)
{
	Document *document = data;

	g_free(document->title);
	timeline_free(document->timeline);
	g_clear_pointer(&document->input, input_free);
	g_clear_pointer(&document->pages, g_array_unref);
	xpl_free(document->xpl);
}

void
document_unref(Document *document)
{
	g_atomic_rc_box_release_full(document, document_clear);
}

typedef struct {
	const Document *document;
	const View *view;
	Layout *layout;
} Drawing;

static void
draw_tiles(PlotCanvas *canvas, const Drawing *drawing)
{
	const GArray *pages = drawing->document->pages;
	unsigned across = (unsigned)ceil(sqrt(pages->len)),
		 down = (pages->len + across - 1) / across;
	int width = canvas->width / (int)across, height = canvas->height / (int)down;

	for (unsigned i = 0; i < pages->len; i++) {
		unsigned left = i % across * width, top = i / across * height;

		xpl_page_draw(canvas, (PlotBox){ left, top, left + width, top + height },
		              &g_array_index(pages, XplPage, i), &drawing->view->zoom,
		              drawing->layout);
	}
}

static void
draw(PlotCanvas *canvas, void *data)
{
	const Drawing *drawing = data;
	const Document *document = drawing->document;
	const View *view = drawing->view;

	if (document->timeline)
		figure_draw(canvas, document->timeline, document->title, view, drawing->layout);
	else if (view->page == ALL_PAGES)
		draw_tiles(canvas, drawing);
	else
		xpl_page_draw(canvas, canvas_bounds(canvas),
		              &g_array_index(document->pages, XplPage, view->page), &view->zoom,
		              drawing->layout);
}

cairo_surface_t *
document_render(const Document *document, const View *view, const Picture *picture, Layout *layout)
{
	return picture_render(picture, draw, &(Drawing){ document, view, layout });
}

bool
document_export(const Document *document, const View *view, const Picture *picture,
                const char *path, GError **error)
{
	View standalone = *view;
	Layout layout;

	if (picture->format == FORMAT_XPL && !document->timeline)
		return fail(error, "%s is in xplot's language already; write .png, .svg or .pdf",
		            document->title);
	if (picture->format == FORMAT_XPL)
		return xpl_export(document->timeline, view, path, error);
	if (!document->timeline && view->page == ALL_PAGES && document->pages->len > MAX_TILES)
		return fail(error,
		            "%u plots are more than the %d that fit a picture; give fewer files",
		            document->pages->len, MAX_TILES);
	standalone.standalone = true;
	return picture_write(picture, path, draw, &(Drawing){ document, &standalone, &layout },
	                     error);
}
