/* The connections that --connection names. */
#pragma once

#include "analyse/input.h"

/* Reads the input once, and returns their TraceConnection.id, for analysis_select(). Each name is
 * an id, a program, or "pid=", "user=" or "display=" with a value. */
GHashTable *selection_choose(Input *input, const TimeRange *read, const char *const *names,
                             GError **error);

/* Whether the names pick single connections and processes, which the user then means as one. */
bool selection_is_exact(const char *const *names);
