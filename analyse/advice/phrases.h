/* Fills in the sentences of a rule from the costs that it holds. The caller frees each text. */
#pragma once

#include "analyse/advice/findings.h"

char *phrases_what(const CostGroup *group);
/* The rule's fix and, if the calls are a library's, a sentence that says so. */
char *phrases_fix(const CostGroup *group);

/* The request that costs most. It lasts as long as the report's names. */
const char *phrases_main_request(const CostGroup *group);
/* How many different labels, or subjects, the costs have. */
unsigned phrases_count_labels(const CostGroup *group);
unsigned phrases_count_subjects(const CostGroup *group);
