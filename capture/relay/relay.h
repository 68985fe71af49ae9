/* Records one command by standing between it and its display. */
#pragma once

#include "capture/controls.h"

/* Runs the default main context until the command and its connections have ended, and gives the
 * command's exit status. Fails only before the command has started. */
bool relay_run(Recording *recording, Controls *controls, int *status, GError **error);
