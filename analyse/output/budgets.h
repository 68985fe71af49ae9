/* Upper limits on a report's figures, for --budget. */
#pragma once

#include "analyse/report.h"

typedef struct {
	const char *request; /* whose figure it is; NULL for one of the whole report */
	char name[32];
	enum {
		BUDGET_ABSOLUTE,
		BUDGET_BASELINE_PLUS,
		BUDGET_BASELINE_PERCENT,
	} kind;
	double amount; /* the limit; or what may be added to the baseline, or the percentage */
} Budget;

/* Adds to `budgets` from "round_trips=150", "AllocColor.round_trips=0" or "predicted_s=+10%", or
 * several such parted by commas. */
bool budgets_parse(const char *text, GArray *budgets, GError **error);

bool budgets_need_baseline(const GArray *budgets);

/* Says on standard error which are not met. Only an exact figure, of some traffic, meets one, and
 * the same goes for its baseline. `baseline` is NULL if none needs it. */
bool budgets_check(const GArray *budgets, const Report *report, const Report *baseline);
