/* One run of a line of shell for `advise`, in a process and a home of its own. */
#pragma once

#include "common/switches.h"
#include "lab/advise_look.h"
#include "lab/experiment.h"

/* NAN if unknown. */
typedef struct {
	double start_s; /* from the launch until the screen is complete, or else the command ends */
	double action_s; /* the mean, over the presses that drew something */
} TrialTimes;

typedef struct {
	bool ran; /* or else `problem` says why the laboratory could not run it */
	char problem[512];
	RunEnding ending;
	int status;
	bool connected;
	uint64_t output_bytes;
	ScreenLook look;
	unsigned presses;
	TrialTimes measured;
	TrialTimes predicted[LINK_VIAS]; /* on Trial.link */
	SwitchSet offered;               /* by the report */
} TrialResult;

typedef struct {
	Experiment experiment; /* its command is not used */
	Link link;             /* to predict for */
	const char *line;
	char *stem; /* the path of its trace, log and screenshot, without the ending */
	char *home; /* NULL for the user's own */

	char *log;
	GPid pid; /* 0 unless it is running */
	bool ran_beside_others;
	TrialResult *result; /* shared with its process */
} Trial;

/* Takes over the strings that are not const. */
Trial *trial_new(const Trial *model);
void trial_free(Trial *trial);

void trial_start(Trial *trial);
/* Returns whether it has just ended. */
bool trial_poll(Trial *trial);
