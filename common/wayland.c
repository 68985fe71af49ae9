/* The environment that makes a program use X rather than Wayland. */
#include "common/wayland.h"

#include <glib.h>
#include <stdbool.h>

static const struct {
	const char *name, *value;
	bool only_from_wayland; /* its other values are no choice of display, and are kept */
} settings[] = {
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
	{ "DISABLE_WAYLAND", "1", false }, /* Snap */
	{ "XDG_SESSION_TYPE", "x11", true },
	{ "EGL_PLATFORM", "x11", true },
};

/* Without WAYLAND_DISPLAY, libwayland, Flatpak and Snap all try wayland-0, so it must name a socket
 * that does not exist. But some programs take the variable for proof of a compositor, so it is not
 * added where they could find none. */
static bool
has_compositor(char **envp)
{
	const char *folder = g_environ_getenv(envp, "XDG_RUNTIME_DIR");
	g_autofree char *fallback =
		g_build_filename(folder ? folder : g_get_user_cache_dir(), "wayland-0", NULL);

	return g_environ_getenv(envp, "WAYLAND_DISPLAY") ||
	       g_file_test(fallback, G_FILE_TEST_EXISTS);
}

char **
wayland_disable(char **envp)
{
	if (has_compositor(envp))
		envp = g_environ_setenv(envp, "WAYLAND_DISPLAY", "wayland-none", TRUE);
	envp = g_environ_unsetenv(envp, "WAYLAND_SOCKET");
	for (size_t i = 0; i < G_N_ELEMENTS(settings); i++) {
		const char *old = g_environ_getenv(envp, settings[i].name);
		/* A value that already chooses X may have options after it. */
		bool keep = settings[i].only_from_wayland
		                    ? g_strcmp0(old, "wayland") != 0
		                    : old && g_str_has_prefix(old, settings[i].value);

		if (!keep)
			envp = g_environ_setenv(envp, settings[i].name, settings[i].value, TRUE);
	}
	return envp;
}
