/* Adds up costs by call stack, and by each function with all beneath it. */
#pragma once

#include "analyse/advice/costs.h"

/* Sets the call sites and the callers. */
void callers_report(const GPtrArray *costs, Report *report);

/* The frame in which the stack has this caller, the outermost if it recurses; or NULL. */
const TraceFrame *caller_frame(const ReportCaller *caller, const TraceStack *stack);
