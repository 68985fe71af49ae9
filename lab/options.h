/* xcaplab's command line. */
#pragma once

#include "lab/matrix.h"

typedef struct {
	bool matrix; /* otherwise one run, of the plan's first link and transport */
	Plan plan;
	char *output;
	gboolean json, own_display;
	/* What the plan points to. */
	char *congestion, *screen, *charts;
} Options;

/* Exits on wrong usage. */
void options_parse(Options *options, int argc, char **argv);
void options_clear(Options *options);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Options, options_clear)
