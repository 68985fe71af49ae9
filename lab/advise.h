/* Tries remedies on a command, and ranks them. */
#pragma once

#include "lab/advise_trial.h"

typedef struct {
	Experiment experiment;
	const char *folder; /* to keep each run's files in; NULL for none */
	int jobs;
	bool own_home, json;
} AdvicePlan;

/* Prints the ranking, and returns the exit status. */
int advise_run(const AdvicePlan *plan);

/* In the order of the ranking. */
typedef enum {
	VERDICT_FASTER,
	VERDICT_UNCHANGED, /* the command as it was given */
	VERDICT_NO_FASTER,
	VERDICT_UNFINISHED, /* it ran into the timeout */
	VERDICT_BROKEN,
	VERDICT_UNTRIED,
} RemedyVerdict;

typedef struct TriedRemedy {
	char *name;
	char *command;      /* for the ssh session on the host */
	char *desk_command; /* to run once at the desk before that; or NULL */
	const char *host_packages, *desk_packages; /* each NULL for none */
	char *loses;                               /* or NULL */
	SwitchSet switches;
	LinkVia via;
	const struct TriedRemedy *plain; /* the same without compression, or NULL */
	Trial *local, *across; /* with no delay, and across the link; either may be NULL */

	RemedyVerdict verdict;
	char *problem; /* from VERDICT_UNFINISHED on */
	TrialTimes measured, predicted;
	double rank_s;
} TriedRemedy;

/* `remedies` are in the order of the ranking. The caller frees the text. */
char *advice_to_text(const GPtrArray *remedies, const Experiment *experiment);
char *advice_to_json(const GPtrArray *remedies, const Experiment *experiment);
