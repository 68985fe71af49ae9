/* A report's top-level figures by name, for JSON, --compare and --budget. */
#pragma once

#include "analyse/report.h"

typedef struct {
	const char *name; /* one that ends in "_s" is a time */
	Measure measure;
} NamedMeasure;

enum {
	FIGURES = 10,
};

void figures_list(const Report *report, NamedMeasure figures[FIGURES]);

/* An upper limit on a figure. */
typedef struct {
	char name[64];
	double most;
	Certainty certainty;
} Budget;

/* Adds to `budgets` from "round_trips=150", or several such parted by commas. */
bool budgets_parse(const char *text, GArray *budgets, GError **error);

/* Says on standard error which are not met. Only an exact figure, of some traffic, meets one. */
bool budgets_check(const GArray *budgets, const Report *report);
