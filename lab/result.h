/* The figures of one run. Its trace holds them all: the laboratory's own go in as notes. */
#pragma once

#include "analyse/analysis.h"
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

/* An action as the desk's screen showed it. */
typedef struct {
	ScreenAction screen;
	char *mark; /* the name of the last mark before it, or NULL */
} RunAction;

typedef struct {
	bool complete; /* the run came to an end, so `ending` and the notes' figures are known */
	RunEnding ending;
	double figures[FIGURES]; /* NAN if unknown */
	bool paused;             /* by the user */
	bool lower_bounds; /* the trace has gaps: FIGURE_NETWORK_DELAY to FIGURE_X_BYTES may be more
	                    */
	int64_t origin_ns; /* the first X packet */
	char program[64];  /* the X client's name, even if the command is a wrapper such as sh */
	GArray *actions;   /* RunAction, in order of time; NULL if there are none */
} RunResult;

/* Nothing is known. */
void result_init(RunResult *result);
/* Frees its actions; then nothing is known. */
void result_clear(RunResult *result);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RunResult, result_clear)

/* Runs the experiment and writes its trace to `path`, which may be "-". With `keep_stdout`, the
 * command's output goes to standard error. */
bool result_measure(RunResult *result, const Experiment *experiment, const char *path,
                    bool keep_stdout, GError **error);

bool result_load(RunResult *result, const char *path, GError **error);
Report *result_analyse(const char *path, const AnalysisOptions *options, GError **error);

/* The index after the actions from `first` on that share its mark. If none has a mark, each click
 * stands alone, and keys or turns of the wheel in a row stand together. */
unsigned result_step_end(const RunResult *result, unsigned first);
/* What those actions are called. The caller frees it. */
char *result_step_name(const RunResult *result, unsigned first);
/* The index of the slowest of them. */
unsigned result_step_slowest(const RunResult *result, unsigned first);

static inline RunAction *
result_action(const RunResult *result, unsigned index)
{
	return result->actions && index < result->actions->len
	               ? &g_array_index(result->actions, RunAction, index)
	               : NULL;
}

/* Whether the link kept within 2%, or 0.2 ms, of the round-trip time asked for. */
bool result_link_was_on_time(const RunResult *result, const Link *link);

/* Appends a figure for a program to read, or nothing for NAN. */
void result_append_figure(GString *out, double figure);
/* A value of the figure with its unit, or "n/a" for NAN. */
QuantityText result_figure_text(RunFigure figure, double value);

/* The caller frees these. */
char *result_to_text(const RunResult *result, const Experiment *experiment);
char *result_to_json(const RunResult *result, const Experiment *experiment);
