/* xcap -p: records a running program, until a signal comes or it ends. */
#pragma once

#include "capture/options.h"

/* Returns the exit status. */
int attach_run(const CaptureOptions *options);
