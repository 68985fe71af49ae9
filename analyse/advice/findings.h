/* Turns evidence into findings: what a fix would save, and what to do. */
#pragma once

#include "analyse/advice/evidence.h"

/* Fills in the findings of a report that has its path and its cost link. */
void findings_make(Evidence *evidence, Report *report);
