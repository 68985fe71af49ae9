/* Gives up what was needed only to open the capture. "Under sudo" means as root, with a SUDO_UID.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Under sudo, sets HOME and the like back to the invoking user's, whose cookies are there. */
void privileges_restore_environment(void);

/* Under sudo, makes a new file the invoking user's. */
void privileges_hand_over(int fd);

/* Whether we run as root, and not under sudo. */
bool privileges_are_roots_own(void);

/* Drops every capability but those that show other users' descriptors in /proc. */
bool privileges_keep_inspection(void);

/* If we are root and `uid` is not, every thread becomes that user, with no capability. */
bool privileges_become(unsigned uid, unsigned gid, GError **error);

typedef struct {
	const char *path; /* or NULL */
	int mode;         /* as for access() */
} PathNeed;

/* Under sudo, becomes the invoking user. Then drops every capability, except CAP_DAC_OVERRIDE if a
 * need cannot be met without it; a command does not inherit that. Each thread has capabilities of
 * its own, so this must come before any is started. */
bool privileges_drop(const PathNeed *needs, size_t n_needs, GError **error);
