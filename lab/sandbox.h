/* The namespaces of a run. When it ends, the kernel kills every process in them. */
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

/* SIGUSR1 and SIGUSR2 reach the sandbox as these. Its first process has the same name as the
 * caller, so it could not tell a forwarded signal from one sent to both by that name. */
#define SANDBOX_SIGUSR1 SIGRTMIN
#define SANDBOX_SIGUSR2 (SIGRTMIN + 1)

typedef bool (*SandboxMain)(void *data, void *result, GError **error);

/* Runs `inside` as the first process of new user, PID and mount namespaces, and copies back its
 * error or the `result_size` bytes of its result. It starts with the signals below blocked, and
 * is sent those that the caller receives. The caller must have no other threads. */
bool sandbox_run(SandboxMain inside, void *data, void *result, size_t result_size, GError **error);

/* Blocks SIGCHLD, the signals that ask us to stop and those for the recording, and returns the mask
 * before. */
sigset_t sandbox_block_signals(void);
/* Waits up to `timeout_ns` for one of them. Returns it, or 0. */
int sandbox_next_signal(int64_t timeout_ns);
/* The last of SIGINT, SIGTERM and SIGHUP that this process has received, or 0. */
int sandbox_stop_signal(void);
/* Prints the error, and returns the exit status: that of an interruption, if there was one. */
int sandbox_failure(const GError *error);

/* The rest are for a child about to call exec, and set errno on failure. */

/* Moves into the guest's account, with a /tmp of its own. */
bool sandbox_become_guest(void);
/* Leaves the program no capability but `kept`, or none for -1, even if the user is root. */
bool sandbox_drop_capabilities(int kept);
