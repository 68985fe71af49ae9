/* xcap -i: sniffs until a signal comes or the command ends. */
#pragma once

#include "capture/options.h"

/* Returns the exit status. */
int sniff_run(const CaptureOptions *options);
