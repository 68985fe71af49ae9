/* The sentences that open a report: how long it took, and why. */
#pragma once

#include "analyse/report.h"

/* Sets `verdict` and `trust`, once all the rest is in the report. */
void verdict_report(Report *report);
