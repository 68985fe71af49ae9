/* A report's top-level figures by name, for JSON, --compare and --budget. */
#pragma once

#include "analyse/report.h"

typedef struct {
	const char *name; /* one that ends in "_s" is a time */
	double value;
} Figure;

enum {
	FIGURES = 10,
};

void figures_list(const Report *report, Figure figures[FIGURES]);

/* An upper limit on a figure. */
typedef struct {
	char name[64];
	double most;
} Budget;

/* Adds to `budgets` from "round_trips=150", or several such parted by commas. */
bool budgets_parse(const char *text, GArray *budgets, GError **error);

/* Says on standard error which are not met. A figure that is unknown meets none. */
bool budgets_check(const GArray *budgets, const Report *report);
