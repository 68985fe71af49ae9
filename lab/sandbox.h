/* The namespaces that hold a run, and take everything in it with them when it ends. */
#pragma once

#include <glib.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

/* A private folder that exists only inside the sandbox. The kernel keeps this directory of /proc
 * empty as a mount point, so using it hides none of the user's files and leaves nothing behind. */
#define SANDBOX_SCRATCH "/proc/fs/nfsd"
/* The account and home of helpers that would otherwise use the user's, such as ssh. */
#define SANDBOX_GUEST "xcaplab"
#define SANDBOX_GUEST_HOME SANDBOX_SCRATCH "/guest"

typedef bool (*SandboxMain)(void *data, void *result, GError **error);

/* Runs `inside` as the first process of new user, PID and mount namespaces, and copies back its
 * error or the `result_size` bytes of its result. It starts with the signals below blocked, and
 * is sent those that the caller receives. The caller must have no other threads. */
bool sandbox_run(SandboxMain inside, void *data, void *result, size_t result_size, GError **error);

/* Blocks SIGCHLD and the signals that ask us to stop, and returns the mask before. */
sigset_t sandbox_block_signals(void);
/* Waits up to `timeout_ns` for one of them. Returns it, or 0. */
int sandbox_next_signal(int64_t timeout_ns);

/* The rest are for a child about to call exec, and set errno on failure. */

/* Moves into the guest's account, with a /tmp of its own. */
bool sandbox_become_guest(void);
/* Leaves the program no capability but `kept`, or none for -1, even if the user is root. */
bool sandbox_drop_capabilities(int kept);
