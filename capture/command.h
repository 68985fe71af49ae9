/* The command that xcap wraps. It runs on the default main context. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct Command Command;

/* `status` is as a shell gives it: 128 plus the signal, if one ended the command. */
typedef void (*CommandEnded)(void *data, int status);

/* Starts `argv`, found on PATH, and passes on to it the signals that would end xcap. Until
 * it is freed, which `ended` must not do, it catches those signals and reaps every child. */
Command *command_start(char **argv, char **envp, CommandEnded ended, void *data, GError **error);
void command_free(Command *command);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Command, command_free)

/* Whether such a signal has come since the last call. */
bool command_take_interruption(Command *command);
