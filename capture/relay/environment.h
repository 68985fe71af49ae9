/* The environment that sends a command to the relay's display. */
#pragma once

/* Our own environment, altered. The caller frees it with g_strfreev(). */
char **environment_for_display(int number, int screen);
