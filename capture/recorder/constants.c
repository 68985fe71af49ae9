/* The string constants of a running program. */
#include "capture/recorder/constants.h"

#include <glib.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "common/process.h"

enum {
	MAX_BYTES = 4 << 20,
	MAX_SEARCHED = 256 << 20,
};

struct Constants {
	GByteArray *bytes; /* what its files have mapped read-only */
	size_t searched;
};

/* A line of /proc/PID/maps. */
typedef struct {
	unsigned long start, end, offset, inode;
	char permissions[5];
	const char *path;
} FileMapping;

static bool
parse_mapping(const char *line, FileMapping *mapping)
{
	mapping->path = strchr(line, '/');
	/* NOLINTNEXTLINE(cert-err34-c): the kernel writes these numbers */
	return mapping->path &&
	       sscanf(line, "%lx-%lx %4s %lx %*s %lu", &mapping->start, &mapping->end,
	              mapping->permissions, &mapping->offset, &mapping->inode) == 5;
}

static void
read_mapping(GByteArray *bytes, const FileMapping *mapping)
{
	size_t had = bytes->len, length = MIN(mapping->end - mapping->start, MAX_BYTES - had);
	struct stat status;
	FILE *file;

	/* In a container, the path may be another file's. */
	if (stat(mapping->path, &status) < 0 || status.st_ino != mapping->inode ||
	    !S_ISREG(status.st_mode) || !(file = fopen(mapping->path, "re")))
		return;
	g_byte_array_set_size(bytes, had + length);
	length = fseek(file, (long)mapping->offset, SEEK_SET) == 0
	                 ? fread(bytes->data + had, 1, length, file)
	                 : 0;
	g_byte_array_set_size(bytes, had + length);
	fclose(file);
}

/* The names that the system's toolkits use are well known already. */
static bool
is_own_file(const char *path, const char *executable)
{
	return g_strcmp0(path, executable) == 0 ||
	       !(g_str_has_prefix(path, "/usr/lib") || g_str_has_prefix(path, "/lib"));
}

Constants *
constants_new(uint32_t pid)
{
	Constants *constants = g_new0(Constants, 1);
	g_autofree char *executable = process_executable(pid),
			*maps = process_read(pid, "maps", NULL);
	g_auto(GStrv) lines = g_strsplit(maps ?: "", "\n", -1);
	FileMapping code, next;

	/* Constants follow the code, or share its mapping. A document has no code. */
	constants->bytes = g_byte_array_new();
	for (char **line = lines; line[0] && line[1]; line++) {
		if (!parse_mapping(line[0], &code) || !g_str_equal(code.permissions, "r-xp") ||
		    !is_own_file(code.path, executable))
			continue;
		bool apart = code.offset > 0 && parse_mapping(line[1], &next) &&
		             next.inode == code.inode && g_str_equal(next.permissions, "r--p");

		read_mapping(constants->bytes, apart ? &next : &code);
	}
	return constants;
}

void
constants_free(Constants *constants)
{
	if (!constants)
		return;
	g_byte_array_unref(constants->bytes);
	g_free(constants);
}

bool
constants_has(Constants *constants, const char *text)
{
	const uint8_t *start = constants->bytes->data, *found;
	size_t length = constants->bytes->len, size = strlen(text) + 1;

	if (length == 0 || constants->searched > MAX_SEARCHED)
		return false;
	constants->searched += length;
	/* The end of a longer string does not count. */
	for (size_t at = 1; (found = memmem(start + at, length - at, text, size));
	     at = found + 1 - start)
		if (!g_ascii_isprint(found[-1]))
			return true;
	return false;
}
