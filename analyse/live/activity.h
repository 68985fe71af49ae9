/* What each program of a trace is doing now: the figures of the live view. */
#pragma once

#include "analyse/programs.h"

enum {
	LATEST_ACTIONS = 5,
};

/* One process. */
typedef struct {
	ReportClient client;
	bool ended;
	Certainty certainty; /* of its round trips and delay */
	ProcessLoad total, recent;
	double rtt_s;      /* NAN if unknown */
	const char *cause; /* that of its program whose cost has lately grown most, or NULL */
} ActivityRow;

typedef struct {
	int64_t time_ns;
	char *program; /* or NULL */
	ActionInput input;
	Measure round_trips;
	double wait_s; /* as recorded; NAN if it drew nothing */
	char *cause;   /* or NULL */
} ActivityAction;

typedef struct {
	int64_t time_ns;   /* the present, on the trace's clock; 0 before any record has a time */
	ProcessLoad total; /* of all, with those that have gone */
	Certainty certainty;
	GArray *rows;       /* ActivityRow, the worst first by recent delay */
	GArray *actions;    /* ActivityAction, the latest last */
	GPtrArray *caveats; /* sentences */
} ActivitySample;

typedef struct Activity Activity;

/* Only the options' links are used. */
Activity *activity_new(const AnalysisOptions *options);
void activity_free(Activity *activity);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Activity, activity_free)

void activity_feed(Activity *activity, const TraceRecord *record, TraceNames *names);

/* The state `age_ns` after the last record. It lasts until the next call of any function here. */
const ActivitySample *activity_sample(Activity *activity, int64_t age_ns);
