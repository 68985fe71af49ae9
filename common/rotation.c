/* The names of a rotation's files. */
#include "common/rotation.h"

#include <errno.h>
#include <glib.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>

#include "common/order.h"

int
rotation_stem_length(const char *path)
{
	const char *slash = strrchr(path, '/');
	const char *name = slash ? slash + 1 : path;
	const char *dot = strrchr(name, '.');

	return dot && dot > name ? dot - path : (int)strlen(path);
}

char *
rotation_path(const char *output, unsigned number)
{
	int stem = rotation_stem_length(output);

	return g_strdup_printf("%.*s-%06u%s", stem, output, number, output + stem);
}

static int
compare_descending(const void *a, const void *b)
{
	return DESCENDING(*(const unsigned *)a, *(const unsigned *)b);
}

unsigned *
rotation_numbers(const char *output)
{
	g_autofree char *folder_path = g_path_get_dirname(output);
	g_autofree char *pattern = g_path_get_basename(output);
	g_autoptr(GDir) folder = g_dir_open(folder_path, 0, NULL);
	GArray *numbers = g_array_new(TRUE, FALSE, sizeof(unsigned));
	size_t stem = rotation_stem_length(pattern);

	for (const char *name; folder && (name = g_dir_read_name(folder));) {
		unsigned number = strlen(name) > stem ? strtoul(name + stem + 1, NULL, 10) : 0;
		g_autofree char *numbered = rotation_path(pattern, number);

		if (g_str_equal(name, numbered))
			g_array_append_val(numbers, number);
	}
	g_array_sort(numbers, compare_descending);
	return (unsigned *)g_array_free(numbers, FALSE);
}

char *
rotation_successor(const char *path)
{
	int stem = rotation_stem_length(path), digits = stem;

	while (digits > 0 && g_ascii_isdigit(path[digits - 1]))
		digits--;
	if (digits == 0 || digits == stem || path[digits - 1] != '-')
		return NULL;

	g_autofree char *output = g_strdup_printf("%.*s%s", digits - 1, path, path + stem);
	g_autofree unsigned *numbers = rotation_numbers(output);
	unsigned long own = strtoul(path + digits, NULL, 10);
	unsigned later = 0;

	while (numbers[later] > own)
		later++;
	return later ? rotation_path(output, numbers[later - 1]) : NULL;
}

bool
rotation_is_being_written(int fd)
{
	if (flock(fd, LOCK_SH | LOCK_NB) < 0)
		return errno == EWOULDBLOCK;
	flock(fd, LOCK_UN);
	return false;
}
