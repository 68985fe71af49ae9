/* The environment that sends a command to the relay's display, and away from Wayland. */
#include "capture/relay/environment.h"

#include <glib.h>
#include <stdbool.h>

/* Unsetting WAYLAND_DISPLAY is not enough, because libwayland then tries wayland-0. */
static const struct {
	const char *name, *value;
	bool only_from_wayland; /* its other values are no choice of display, and are kept */
} steering[] = {
	{ "GDK_BACKEND", "x11", false },
	{ "CLUTTER_BACKEND", "x11", false },
	{ "QT_QPA_PLATFORM", "xcb", false },
	{ "SDL_VIDEODRIVER", "x11", false },
	{ "SDL_VIDEO_DRIVER", "x11", false },
	{ "FLTK_BACKEND", "x11", false },
	{ "ELM_DISPLAY", "x11", false },
	{ "WINIT_UNIX_BACKEND", "x11", false },
	{ "ELECTRON_OZONE_PLATFORM_HINT", "x11", false },
	{ "MOZ_ENABLE_WAYLAND", "0", false },
	{ "XDG_SESSION_TYPE", "x11", true },
	{ "EGL_PLATFORM", "x11", true },
};

char **
environment_for_display(int number, int screen)
{
	g_autofree char *display =
		screen ? g_strdup_printf(":%d.%d", number, screen) : g_strdup_printf(":%d", number);
	char **envp = g_environ_setenv(g_get_environ(), "DISPLAY", display, TRUE);

	envp = g_environ_unsetenv(envp, "WAYLAND_DISPLAY");
	envp = g_environ_unsetenv(envp, "WAYLAND_SOCKET");
	for (size_t i = 0; i < G_N_ELEMENTS(steering); i++) {
		const char *old = g_environ_getenv(envp, steering[i].name);
		/* A value that already chooses X may have options after it. */
		bool keep = steering[i].only_from_wayland
		                    ? g_strcmp0(old, "wayland") != 0
		                    : old && g_str_has_prefix(old, steering[i].value);

		if (!keep)
			envp = g_environ_setenv(envp, steering[i].name, steering[i].value, TRUE);
	}
	return envp;
}
