/* The figures of one run. Its trace holds them all: the laboratory's own go in as notes. */
#pragma once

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
} Figure;

extern const char *const figure_names[FIGURES];
extern const char *const ending_names[];

typedef struct {
	bool complete; /* the run came to an end, so `ending` and the notes' figures are known */
	Ending ending;
	double figures[FIGURES]; /* NAN if unknown */
	char program[64]; /* as the trace names it, which sees through a wrapper such as sh */
} Result;

/* Nothing is known. */
void result_init(Result *result);

/* Runs the experiment and writes its trace to `path`, which may be "-". With `keep_stdout`, the
 * command's output goes to standard error. */
bool result_measure(Result *result, const Experiment *experiment, const char *path,
                    bool keep_stdout, GError **error);

bool result_load(Result *result, const char *path, GError **error);

/* Whether the link kept within 2%, or 0.2 ms, of the round-trip time asked for. */
bool result_was_punctual(const Result *result, const Link *link);

/* Appends a figure for a program to read, or `unknown` in place of NAN. */
void result_append_figure(GString *out, double figure, const char *unknown);

/* The caller frees these. */
char *result_to_text(const Result *result, const Experiment *experiment);
char *result_to_json(const Result *result, const Experiment *experiment);
