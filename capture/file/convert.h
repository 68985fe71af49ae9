/* xcap -r: converts capture files. */
#pragma once

#include "capture/options.h"

/* Returns the exit status. */
int convert_run(const CaptureOptions *options);
