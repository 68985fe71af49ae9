/* Unwinds copies of other processes' stacks, and enters them in the table of stacks. */
#pragma once

#include "capture/attach/observations.h"
#include "capture/stacks/table.h"

typedef struct Unwinder Unwinder;

Unwinder *unwinder_new(StackTable *table);
void unwinder_free(Unwinder *unwinder);

void unwinder_take_maps(Unwinder *unwinder, const Observation *observation, const void *body);
/* Returns the stack's id in the trace, or 0. */
uint32_t unwinder_take_stack(Unwinder *unwinder, const Observation *observation, const void *body);
