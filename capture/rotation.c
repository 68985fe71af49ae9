/* The numbered files of a rotation. */
#include "capture/rotation.h"

#include <glib.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The length of the path without its extension. */
static size_t
stem_length(const char *path)
{
	const char *slash = strrchr(path, '/');
	const char *name = slash ? slash + 1 : path;
	const char *dot = strrchr(name, '.');

	return dot && dot > name ? (size_t)(dot - path) : strlen(path);
}

char *
rotation_path(const char *output, unsigned number)
{
	size_t stem = stem_length(output);

	return g_strdup_printf("%.*s-%06u%s", (int)stem, output, number, output + stem);
}

unsigned
rotation_last_number(const char *output)
{
	g_autofree char *folder_path = g_path_get_dirname(output);
	g_autofree char *pattern = g_path_get_basename(output);
	g_autoptr(GDir) folder = g_dir_open(folder_path, 0, NULL);
	size_t stem = stem_length(pattern);
	unsigned last = 0;
	const char *name;

	while (folder && (name = g_dir_read_name(folder))) {
		unsigned number = strlen(name) > stem ? strtoul(name + stem + 1, NULL, 10) : 0;
		g_autofree char *numbered = rotation_path(pattern, number);

		if (g_str_equal(name, numbered))
			last = MAX(last, number);
	}
	return last;
}

void
rotation_delete_up_to(const char *output, unsigned number)
{
	for (; number > 0; number--) {
		g_autofree char *path = rotation_path(output, number);

		if (unlink(path) < 0)
			break;
	}
}
