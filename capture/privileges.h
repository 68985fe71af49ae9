/* Gives up what was needed only to open the capture. "Under sudo" means as root, with a SUDO_UID.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Under sudo, sets HOME and the like back to the invoking user's, whose cookies are there. */
void privileges_restore_environment(void);

/* Under sudo, makes a new file the invoking user's. */
void privileges_hand_over(int fd);

/* Under sudo, becomes the invoking user. From then on, a command inherits no capability. */
bool privileges_confine(GError **error);

/* Drops every capability, but for CAP_DAC_OVERRIDE if `folder` is given and takes it to write in.
 */
bool privileges_drop(const char *folder, GError **error);
