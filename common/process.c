/* What we need to know about other processes, from /proc. */
#include "common/process.h"

#include <glib.h>
#include <stdlib.h>
#include <unistd.h>

enum {
	KERNEL_NAME_LENGTH = 15,
};

char *
process_read(uint32_t pid, const char *name, size_t *size)
{
	g_autofree char *path = g_strdup_printf("/proc/%u/%s", pid, name);
	char *contents = NULL;

	g_file_get_contents(path, &contents, size, NULL);
	return contents;
}

char *
process_executable(uint32_t pid)
{
	g_autofree char *link = g_strdup_printf("/proc/%u/exe", pid);

	return g_file_read_link(link, NULL);
}

char *
process_resolve(uint32_t pid, const char *path)
{
	return g_strdup_printf("/proc/%u/%s/%s", pid, *path == '/' ? "root" : "cwd", path);
}

char *
process_name(uint32_t pid)
{
	g_autofree char *name = process_read(pid, "comm", NULL);

	if (!name)
		return NULL;
	if (strlen(g_strchomp(name)) < KERNEL_NAME_LENGTH)
		return g_steal_pointer(&name);

	/* The kernel has cut it short. Unless it is a script's, the executable has the rest. */
	g_autofree char *path = process_executable(pid);
	g_autofree char *whole = g_path_get_basename(path ? path : name);

	return g_strdup(g_str_has_prefix(whole, name) ? whole : name);
}

uint32_t
process_status(uint32_t pid, const char *label)
{
	g_autofree char *status = process_read(pid, "status", NULL);
	g_autofree char *start = g_strdup_printf("\n%s:", label);
	const char *line = status ? strstr(status, start) : NULL;

	return line ? strtoul(line + strlen(start), NULL, 10) : 0;
}

uint32_t
process_parent(uint32_t pid)
{
	return pid == (uint32_t)getpid() ? 0 : process_status(pid, "PPid");
}

GArray *
process_list(uint32_t pid, const char *folder)
{
	g_autofree char *path =
		folder ? g_strdup_printf("/proc/%u/%s", pid, folder) : g_strdup("/proc");
	g_autoptr(GDir) entries = g_dir_open(path, 0, NULL);
	GArray *numbers = g_array_new(false, false, sizeof(int));

	for (const char *name; entries && (name = g_dir_read_name(entries));) {
		int number = (int)strtol(name, NULL, 10);

		if (g_ascii_isdigit(*name))
			g_array_append_val(numbers, number);
	}
	return numbers;
}

/* By the link's text, since stat() could wait for a file server. */
uint64_t
process_socket(uint32_t pid, int fd)
{
	static const char prefix[] = "socket:[";
	char path[64], target[32] = "";

	g_snprintf(path, sizeof(path), "/proc/%u/fd/%d", pid, fd);
	if (readlink(path, target, sizeof(target) - 1) < 0 || !g_str_has_prefix(target, prefix))
		return 0;
	return strtoull(target + strlen(prefix), NULL, 10);
}

bool
process_holds_socket(uint32_t pid, uint64_t inode)
{
	g_autoptr(GArray) fds = process_list(pid, "fd");

	for (unsigned i = 0; i < fds->len; i++) {
		if (process_socket(pid, g_array_index(fds, int, i)) == inode)
			return true;
	}
	return false;
}

bool
process_is_service(const char *name)
{
	static const char *const prefixes[] = {
		"at-spi",  "dbus-",        "dconf-",    "gvfs",         "ibus-",        "kded",
		"kdeinit", "kglobalaccel", "klauncher", "xcap-symbols", "xdg-desktop-", "kactivity",
	};

	for (size_t i = 0; name && i < G_N_ELEMENTS(prefixes); i++) {
		if (g_str_has_prefix(name, prefixes[i]))
			return true;
	}
	return false;
}

bool
process_has_children(void)
{
	g_autofree char *path = g_strdup_printf("/proc/self/task/%d/children", getpid());
	g_autofree char *pids = NULL;

	if (!g_file_get_contents(path, &pids, NULL, NULL))
		return false;

	char *rest = pids;

	for (uint32_t pid; (pid = strtoul(rest, &rest, 10)) > 0;) {
		g_autofree char *name = process_name(pid);

		if (!process_is_service(name))
			return true;
	}
	return false;
}
