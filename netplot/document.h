/* What netplot has open: a trace, or xplot files. */
#pragma once

#include "netplot/draw/picture.h"
#include "netplot/xpl/page.h"

typedef struct {
	char *title;
	Input *input;       /* of a trace */
	Timeline *timeline; /* NULL for xplot files */
	Xpl *xpl;
	GArray *pages; /* XplPage */
} Document;

/* `paths` ends with NULL. Only a `repeatable` input can be analysed again. Reference-counted. */
Document *document_open(const char *const *paths, bool repeatable, InputProgress progress,
                        void *data, GError **error);
Document *document_ref(Document *document);
void document_unref(Document *document);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Document, document_unref)

/* Draws a view into an image, and says where its parts went. */
cairo_surface_t *document_render(const Document *document, const View *view, const Picture *picture,
                                 Layout *layout);

bool document_export(const Document *document, const View *view, const Picture *picture,
                     const char *path, GError **error);
