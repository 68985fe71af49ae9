/* Opens traces and xplot files, and hands each kind to its own drawing code. */
#include "netplot/document.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <unistd.h>

#include "common/cli.h"
#include "common/text.h"
#include "netplot/figure/figure.h"
#include "netplot/html.h"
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

static bool
load_timeline(Document *document, DocumentReading reading, GError **error)
{
	if (*document->input)
		document->timeline = timeline_load(*document->input, reading.link, reading.progress,
		                                   reading.data, error);
	return document->timeline;
}

/* Makes a message that starts with `path` start with `name`, if there is one. */
static void
name_in_error(GError **error, const char *path, const char *name)
{
	if (!name || !error || !*error || !g_str_has_prefix((*error)->message, path))
		return;

	g_autoptr(GError) old = g_steal_pointer(error);

	fail(error, "%s%s", name, old->message + strlen(path));
}

static Document *
open_pair(const char *const *paths, DocumentReading reading, GError **error)
{
	g_autoptr(Document) before = NULL;
	Document *after;

	if (is_xpl(paths[0]) || is_xpl(paths[1])) {
		fail(error, "--compare is for traces, not xplot files");
		return NULL;
	}
	reading.compare = false;
	before = document_open((const char *[]){ paths[0], NULL }, reading, error);
	after = before ? document_open(paths + 1, reading, error) : NULL;
	if (after)
		after->before = g_steal_pointer(&before);
	return after;
}

Document *
document_open(const char *const *paths, DocumentReading reading, GError **error)
{
	if (reading.compare)
		return open_pair(paths, reading, error);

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
		if (!open_xpl(document, paths, reading.progress, reading.data, error))
			return NULL;
	} else {
		document->input = g_atomic_rc_box_new(Input *);
		*document->input = input_open(paths, reading.repeatable, error);
		if (!load_timeline(document, reading, error)) {
			name_in_error(error, paths[0], reading.name);
			return NULL;
		}
	}
	document->title =
		make_title(document, reading.name ? (const char *[]){ reading.name, NULL } : paths);
	return g_steal_pointer(&document);
}

Document *
document_reread(const Document *old, DocumentReading reading, GError **error)
{
	g_autoptr(Document) document = g_atomic_rc_box_new0(Document);

	document->title = g_strdup(old->title);
	document->input = g_atomic_rc_box_acquire(old->input);
	if (old->before && !(document->before = document_reread(old->before, reading, error)))
		return NULL;
	return load_timeline(document, reading, error) ? g_steal_pointer(&document) : NULL;
}

bool
document_analyse(const Document *document, Range range, const PlotConnection *connection,
                 InputProgress progress, void *data, RangeReports *reports, GError **error)
{
	const Document *before = document->before;

	reports->report = timeline_analyse(document->timeline, *document->input, range, connection,
	                                   NULL, progress, data, error);
	if (reports->report && before)
		reports->before = timeline_analyse(before->timeline, *before->input, range, NULL,
		                                   reports->report, progress, data, error);
	return reports->report && (reports->before || !before);
}

void
range_reports_clear(RangeReports *reports)
{
	report_free(reports->report);
	report_free(reports->before);
}

Document *
document_ref(Document *document)
{
	return g_atomic_rc_box_acquire(document);
}

static void
input_clear(void *input)
{
	input_free(*(Input **)input);
}

static void
document_clear(void *data)
{
	Document *document = data;

	g_free(document->title);
	timeline_free(document->timeline);
	if (document->input)
		g_atomic_rc_box_release_full(document->input, input_clear);
	g_clear_pointer(&document->before, document_unref);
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
	const Document *before = document->before;
	FigureRun runs[] = {
		{ before ? before->timeline : NULL, before ? before->title : NULL,
		  drawing->layout + 1 },
		{ document->timeline, document->title, drawing->layout },
	};

	if (document->timeline)
		figure_draw(canvas, runs + !before, 2 - !before, document->title, view);
	else if (view->page == ALL_PAGES)
		draw_tiles(canvas, drawing);
	else
		xpl_page_draw(canvas, canvas_bounds(canvas),
		              &g_array_index(document->pages, XplPage, view->page), &view->zoom,
		              drawing->layout);
}

void
document_draw(PlotCanvas *canvas, const Document *document, const View *view, Layout *layouts)
{
	draw(canvas, &(Drawing){ document, view, layouts });
}

cairo_surface_t *
document_render(const Document *document, const View *view, const Picture *picture, Layout *layouts)
{
	return picture_render(picture, draw, &(Drawing){ document, view, layouts });
}

bool
document_export(const Document *document, const View *view, const Picture *picture,
                const char *path, GError **error)
{
	View standalone = *view;
	Layout layouts[2];

	if (picture->format == FORMAT_XPL && !document->timeline)
		return fail(error, "%s is in xplot's language already; write .png, .svg or .pdf",
		            document->title);
	if (picture->format == FORMAT_HTML && !document->timeline)
		return fail(error,
		            "a page is made from a trace, and %s is an xplot file; write .png, "
		            ".svg or .pdf",
		            document->title);
	if (picture->format == FORMAT_HTML)
		return html_write(document, view, picture->theme, path, error);
	if (picture->format == FORMAT_XPL && document->before)
		return fail(error, "a comparison cannot be written in xplot's language; write "
		                   ".png, .svg, .pdf or .html");
	if (picture->format == FORMAT_XPL)
		return xpl_export(document->timeline, view, path, error);
	if (!document->timeline && view->page == ALL_PAGES && document->pages->len > MAX_TILES)
		return fail(error,
		            "%u plots are more than the %d that fit a picture; give fewer files",
		            document->pages->len, MAX_TILES);
	standalone.standalone = true;
	return picture_write(picture, path, draw, &(Drawing){ document, &standalone, layouts },
	                     error);
}

Input *
document_input(const Document *document)
{
	return document->input ? *document->input : NULL;
}
