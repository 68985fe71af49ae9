/* Many runs of one command: links by transports by repeats, kept in a folder. */
#pragma once

#include "lab/experiment.h"

typedef struct {
	Experiment experiment; /* its link and transport are each cell's */
	GArray *links;         /* Link */
	GPtrArray *transports; /* const Transport */
	int repeats, jobs;
	const char *folder;
	const char *chart_format;
} Plan;

/* Returns the exit status. */
int matrix_run(const Plan *plan);
