/* What netplot has open: a trace, two to compare, or xplot files. */
#pragma once

#include "netplot/draw/picture.h"
#include "netplot/xpl/page.h"

typedef struct Document Document;

struct Document {
	char *title;
	Timeline *timeline; /* NULL for xplot files */
	Xpl *xpl;
	GArray *pages;    /* XplPage */
	Document *before; /* the run that this one is compared with, or NULL */
	Input **input;    /* of a trace; reference-counted, for the same trace on other links */
};

/* How to read. All zero reads once, as recorded. */
typedef struct {
	bool repeatable;  /* it can then be analysed or read again */
	bool compare;     /* the two paths are before and after */
	const char *name; /* for the title and messages, in place of the path; or NULL */
	const Link *link; /* to predict for, or NULL */
	InputProgress progress;
	void *data;
} DocumentReading;

/* `paths` ends with NULL. Reference-counted. */
Document *document_open(const char *const *paths, DocumentReading reading, GError **error);
/* NULL for xplot files. */
Input *document_input(const Document *document);
/* The same traces, as far as they have grown, on the link of `reading`. */
Document *document_reread(const Document *document, DocumentReading reading, GError **error);
Document *document_ref(Document *document);
void document_unref(Document *document);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Document, document_unref)

/* Of a document, and of the run that it is compared with, if any. */
typedef struct {
	Report *report, *before;
} RangeReports;

/* As timeline_analyse(), for a repeatable document. */
bool document_analyse(const Document *document, Range range, const PlotConnection *connection,
                      InputProgress progress, void *data, RangeReports *reports, GError **error);
void range_reports_clear(RangeReports *reports);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RangeReports, range_reports_clear)

/* Draws a view into an image, and says where its parts went: in a second layout for `before`. */
cairo_surface_t *document_render(const Document *document, const View *view, const Picture *picture,
                                 Layout *layouts);
/* The same, on any canvas. */
void document_draw(PlotCanvas *canvas, const Document *document, const View *view, Layout *layouts);

bool document_export(const Document *document, const View *view, const Picture *picture,
                     const char *path, GError **error);
