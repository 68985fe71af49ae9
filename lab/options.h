/* xcaplab's command line. */
#pragma once

#include "lab/matrix.h"

typedef enum {
	VERB_NONE,
	VERB_RUN, /* of the plan's first route */
	VERB_MATRIX,
	VERB_ADVISE,
} LabVerb;

typedef struct {
	LabVerb verb;
	MatrixPlan plan;
	GArray *links;         /* MatrixRoute; the transport is NULL unless the link names one */
	GPtrArray *transports; /* of --via */
	int repeats;
	char *output;
	gboolean json, own_display, own_home;
	bool manager_given;
	/* What the plan points to. */
	char *congestion, *screen, *charts;
} LabOptions;

/* Exits on wrong usage. */
void options_parse(LabOptions *options, int argc, char **argv);
void options_clear(LabOptions *options);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(LabOptions, options_clear)
