/* The --print options. */
#pragma once

#include "capture/print/filter.h"

typedef struct {
	char *path; /* NULL if nothing is to be printed */
	char *format;
	gboolean full;
	char **only, **except, **connections;

	/* Set by print_options_check(). */
	bool json;
	PrintFilter *filter;
} PrintOptions;

void print_options_add(PrintOptions *options, GOptionContext *context);
/* Exits on wrong usage. `trace` is the path given with -o, and `captures` those with -r, or NULL.
 */
void print_options_check(PrintOptions *options, const char *trace, char **captures);
void print_options_clear(PrintOptions *options);
