/* The command line, which netplot and its window share. */
#pragma once

#include "netplot/document.h"

typedef struct {
	const char *const *paths; /* ended by NULL */
	const char *output;       /* NULL for a window */
	Picture picture;          /* its theme is NULL unless one was asked for */
	Bound from, to;
	unsigned panels; /* 0 unless --view chose them */
	bool without_actions;
	bool compare, follow, predict;
	Link link;              /* to predict for */
	const char *connection; /* or NULL */
} PlotOptions;

/* Exits on wrong usage. The options borrow from `argv`, which is rearranged. */
void options_parse(PlotOptions *options, int argc, char **argv);

DocumentReading options_reading(const PlotOptions *options);

/* The view of a document that the options ask for. */
bool options_view(const PlotOptions *options, const Document *document, View *view, GError **error);
