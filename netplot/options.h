/* The command line, which netplot and its window share. */
#pragma once

#include "netplot/document.h"

typedef struct {
	const char *const *paths; /* ended by NULL */
	const char *output;       /* NULL for a window */
	Picture picture;          /* its theme is NULL unless one was asked for */
	Bound from, to;
	unsigned panels;
	const char *connection; /* or NULL */
} Options;

/* Exits on wrong usage. The options borrow from `argv`, which is rearranged. */
void options_parse(Options *options, int argc, char **argv);

/* The view of a document that the options ask for. */
bool options_view(const Options *options, const Document *document, View *view, GError **error);
