/* The figures of one run. Its trace holds them all: the laboratory's own go in as notes. */
#pragma once

#include "common/quantity.h"
#include "lab/experiment.h"

typedef enum {
	/* From the analysis. */
	FIGURE_DURATION,
	FIGURE_SETTLED,
	FIGURE_NETWORK_DELAY,
	FIGURE_ROUND_TRIPS,
	FIGURE_REQUESTS,
	FIGURE_X_BYTES,
	/* From notes. */
	FIGURE_SCREEN,
	FIGURE_ACHIEVED_RTT,
	FIGURE_LINK_BYTES,
	FIGURE_LINK_BYTES_TO_SERVER,
	FIGURE_LINK_BYTES_TO_CLIENT,
	FIGURE_LINK_PACKETS,
	FIGURE_LOST_PACKETS,
	FIGURE_STATUS,
	FIGURES,
} RunFigure;

extern const char *const figure_names[FIGURES];
extern const char *const ending_names[];

typedef struct {
	bool complete; /* the run came to an end, so `ending` and the notes' figures are known */
	RunEnding ending;
	double figures[FIGURES]; /* NAN if unknown */
	bool paused;             /* by the user */
	bool lower_bounds; /* the trace has gaps: FIGURE_NETWORK_DELAY to FIGURE_X_BYTES may be more
	                    */
	int64_t origin_ns; /* the first X packet */
	char program[64];  /* the X client's name, even if the command is a wrapper such as sh */
} RunResult;

/* Nothing is known. */
void result_init(RunResult *result);

/* Runs the experiment and writes its trace to `path`, which may be "-". With `keep_stdout`, the
 * command's output goes to standard error. */
bool result_measure(RunResult *result, const Experiment *experiment, const char *path,
                    bool keep_stdout, GError **error);

bool result_load(RunResult *result, const char *path, GError **error);

/* Whether the link kept within 2%, or 0.2 ms, of the round-trip time asked for. */
bool result_link_was_on_time(const RunResult *result, const Link *link);

/* Appends a figure for a program to read, or nothing for NAN. */
void result_append_figure(GString *out, double figure);
/* A value of the figure with its unit, or "n/a" for NAN. */
QuantityText result_figure_text(RunFigure figure, double value);

/* The caller frees these. */
char *result_to_text(const RunResult *result, const Experiment *experiment);
char *result_to_json(const RunResult *result, const Experiment *experiment);
