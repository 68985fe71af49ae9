/* The environment that makes a program use X rather than Wayland. */
#pragma once

/* Takes an environment, as g_environ_setenv() does, and returns it altered. */
char **wayland_disable(char **envp);
