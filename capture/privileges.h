/* Gives up what was needed only to open the capture. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Under sudo, makes a new file the invoking user's. */
void privileges_hand_over(int fd);

/* Under sudo, becomes the invoking user. Then drops every capability, except that root keeps its
 * right to write files if `folder`, unless NULL, would be closed to it. A command inherits none. */
bool privileges_drop(const char *folder, GError **error);
