/* What a report says of its actions, whatever the output. */
#pragma once

#include "analyse/report.h"

/* Up to the first a response feels immediate, and from the second it breaks the user's work. */
#define IMMEDIATE_S 0.1
#define PAINFUL_S 1.0

/* Its times on the link that findings are costed on. */
const ReportActionTimes *action_costed(const Report *report, const ReportAction *action);
/* How long the user waits: until it is done or, in a drag, for each frame. NAN if it drew nothing.
 */
double action_wait_s(const ReportAction *action, const ReportActionTimes *times);
/* NAN unless it is a drag. */
double action_frame_rate(const ReportAction *action, const ReportActionTimes *times);
/* The round-trip time at which that wait reaches `wait_s`: 0 if it does on any link. */
double action_rtt_for(const Report *report, const ReportAction *action, double wait_s);
/* Its main cause in a few words, or NULL if it drew nothing. The caller frees it. */
char *action_brief_cause(const Report *report, const ReportAction *action);
/* The same with its call site, if that is known. */
char *action_cause(const Report *report, const ReportAction *action);

/* Actions that are alike, or one that is like no other. A run of typing is always one group, so
 * that a report shows neither its rhythm nor which keys were shifted. */
typedef struct {
	const ReportAction *typical; /* the median by wait on the costed link */
	unsigned number;             /* of that one, from 1; 0 for typing */
	unsigned count;
	double begin_s; /* of the first */
	char title[96]; /* "typing, 17 keys", "File menu", "click" */
} ActionGroup;

/* ActionGroup, the slowest first, of the actions that drew. The caller frees the array. */
GArray *action_groups(const Report *report);

/* A few sentences on the slowest and on where the program starts to feel slow; NULL if there are
 * no actions. The caller frees it. */
char *actions_verdict(const Report *report);
