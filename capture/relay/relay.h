/* Records one command by standing between it and its display. */
#pragma once

#include "capture/recorder.h"
#include "capture/stacks/stacks.h"

typedef struct {
	char **argv;
	bool local;     /* pass descriptors, and hide no extension */
	Stacks *stacks; /* or NULL */
} RelayOptions;

/* Runs the default main context until the command and its connections have ended, and gives the
 * command's exit status. Fails only before the command has started. */
bool relay_run(Recorder *recorder, const RelayOptions *options, int *status, GError **error);
