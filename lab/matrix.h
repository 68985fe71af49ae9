/* Many runs of one command: links by transports by repeats, kept in a folder. */
#pragma once

#include "lab/experiment.h"

/* A link and a transport, and how many runs they get. */
typedef struct {
	Link link;
	const Transport *transport;
	int repeats;
	int earlier_repeats; /* how many an earlier matrix in the same folder had */
} MatrixRoute;

typedef struct {
	Experiment experiment; /* its link and transport are each cell's */
	GArray *routes;        /* MatrixRoute */
	int jobs;
	const char *folder;
	const char *chart_format;
} MatrixPlan;

/* Adds the route unless `routes` has its link and transport. Either way, returns the one there. */
MatrixRoute *matrix_add_route(GArray *routes, MatrixRoute route);

/* Returns the exit status. */
int matrix_run(const MatrixPlan *plan);
