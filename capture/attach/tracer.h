/* Follows a process, its threads and its children with ptrace, on a thread of its own. */
#pragma once

#include "capture/attach/observations.h"

typedef struct Tracer Tracer;

/* Returns once it is attached. On failure it returns NULL, with errno as ptrace() left it. */
Tracer *tracer_start(uint32_t pid, bool stacks, ObservationQueue *queue);
/* Lets the program go. Its connections get their OBSERVED_CLOSE. */
void tracer_stop(Tracer *tracer);

/* Whether the process that it started with has ended. */
bool tracer_saw_end(Tracer *tracer);
