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
	Result result;
	/* For raw X on this link; NAN if unknown. */
	double predicted_duration_s, predicted_settled_s;

	bool alone; /* it may not run beside others */
	bool had_company;
	GPid pid;
	int64_t started_ns;
} Cell;

/* The cell is already measured if an earlier matrix left its trace in `folder`. */
Cell *cell_new(const Experiment *experiment, int repeat, const char *folder);
void cell_free(Cell *cell);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Cell, cell_free)

void cell_start(Cell *cell);
/* Returns whether the cell has just ended. */
bool cell_poll(Cell *cell);
