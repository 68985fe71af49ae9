/* The command that xcap wraps. It runs on the default main context. */
#pragma once

#include "capture/controls.h"

typedef struct Command Command;

/* `status` is as a shell gives it: 128 plus the signal, if one ended the command. */
typedef void (*CommandEnded)(void *data, int status);

/* Starts `argv`, found on PATH, and passes on to it the signals that would end xcap. Until
 * it is freed, which `ended` must not do, it catches those signals and reaps every child. Its
 * launch and its end are marked in the trace. */
Command *command_start(char **argv, char **envp, Controls *controls, CommandEnded ended, void *data,
                       GError **error);
void command_free(Command *command);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Command, command_free)

/* Whether such a signal has come since the last call. SIGHUP does not count: the loss of the
 * terminal is no request to end the programs that outlive it. */
bool command_take_interruption(Command *command);
