/* One run of a matrix, in a process of its own. */
#pragma once

#include "lab/result.h"

typedef enum {
	CELL_WAITING,
	CELL_RUNNING,
	CELL_MEASURED,
	CELL_FAILED,
	CELL_TOO_LONG, /* predicted to outlast the timeout, and so not run */
} CellState;

typedef struct {
	Experiment experiment;
	int repeat;        /* from 1; 0 for the baseline */
	char *name;        /* for the user */
	char *trace, *log; /* paths */
	CellState state;
	char *problem; /* why it failed */
	RunResult result;
	double predicted_duration_s, predicted_settled_s; /* NAN if unknown */
	double *predicted_actions_s; /* the `done_s` of each of the baseline's, likewise */
	double expected_s;           /* roughly how long the run will take, with any transport */

	bool wanted; /* or else it is only listed, because an earlier matrix had it */
	bool alone;  /* it may not run beside others */
	bool ran_beside_others;
	GPid pid;
	int64_t started_ns;
} MatrixCell;

/* The cell has been measured, or has failed, if an earlier matrix left its trace in `folder`. */
MatrixCell *cell_new(const Experiment *experiment, int repeat, const char *folder);
void cell_free(MatrixCell *cell);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MatrixCell, cell_free)

/* Discards its trace and its result. */
void cell_reset(MatrixCell *cell);
void cell_start(MatrixCell *cell);
/* Returns whether the cell has just ended. */
bool cell_poll(MatrixCell *cell);
