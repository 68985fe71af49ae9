/* Divides the costs among the few causes that a reader is shown first. */
#pragma once

#include "analyse/advice/costs.h"

/* The findings and the callers must be in the report. */
void causes_report(const GPtrArray *costs, const Questions *questions, Report *report);
