/* Records what goes on inside the command: who each client is, and what the preload library notes.
 */
#pragma once

#include "capture/clock.h"
#include "capture/options.h"
#include "capture/recorder.h"

typedef struct CommandWatch CommandWatch;

/* Attaches itself to the default main context and to the recorder. Fails only under --stacks:
 * otherwise a recording can do without the library. */
CommandWatch *command_watch_new(Recorder *recorder, const LiveClock *clock,
                                const CaptureOptions *options, GError **error);
void command_watch_free(CommandWatch *watch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CommandWatch, command_watch_free)

/* Takes an environment, and returns it with what the command needs to load the library. */
char **command_watch_environment(const CommandWatch *watch, char **envp);

/* Describes a relayed connection before its first packet. `fd` is our socket to the client, and
 * `added` is the number of bytes by which the relay lengthened its setup. */
void command_watch_follow(CommandWatch *watch, RecorderConnection *connection, int fd, uint32_t pid,
                          const char *program, int64_t added);

/* How many of the client's bytes from `offset` on may be recorded as one packet: as far as the next
 * wait, sleep or change of thread. */
size_t command_watch_span(CommandWatch *watch, RecorderConnection *connection, uint64_t offset,
                          size_t length);

/* Takes in the notes made so far. Call it before the clock is changed. */
void command_watch_drain(CommandWatch *watch);

/* Writes the stacks not yet written. Call it before a trace file is finished or rotated. While a
 * connection is open it does not wait for names, and leaves those that lack them for later. */
void command_watch_write_stacks(CommandWatch *watch);

/* Says so if --stacks missed some connections, or all. */
void command_watch_explain(const CommandWatch *watch);
