/* Collects the waits that the preload library notes, and names their call stacks. */
#pragma once

#include "capture/recorder.h"

typedef struct Stacks Stacks;

/* Attaches itself to the default main context, and watches the recorder's sniffed connections. */
Stacks *stacks_new(Recorder *recorder, GError **error);
void stacks_free(Stacks *stacks);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Stacks, stacks_free)

/* Takes an environment, and returns it with what the command needs to load the library. */
char **stacks_environment(Stacks *stacks, char **envp);

/* For a relayed connection, from its opening until before its close. `fd` is our socket to it.
 * This tells the recorder who the client is. */
void stacks_follow(Stacks *stacks, RecorderConnection *connection, int fd, uint32_t pid,
                   const char *program);
void stacks_unfollow(Stacks *stacks, RecorderConnection *connection);

/* Hands the notes made so far to the recorder. Call it after traffic is read and before it is
 * recorded; it costs next to nothing when there are none. */
void stacks_drain(Stacks *stacks);

/* Writes the stacks not yet written. Call it before a trace file is finished or rotated. While a
 * connection is open it does not wait for names, and leaves those that lack them for later. */
void stacks_write(Stacks *stacks);
