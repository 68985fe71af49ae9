/* Output files, created so that nothing is lost and nothing leaks. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Creates `path` with mode 0600 and returns its descriptor, or -1. An existing regular file is
 * kept as PATH.old; a device or pipe is opened as it is; "-" is standard output. A symbolic link
 * stays, and its target is written. A file that another of our programs is writing is refused. */
int output_open(const char *path, GError **error);

/* Whether the file at `fd` is not worth keeping. */
typedef bool (*OutputIsEmpty)(int fd);

/* The steps of output_open(). The first two set errno: EBUSY if another is writing the file, and
 * EEXIST from output_create(), which replaces nothing. output_fail() words it, and returns -1. */
int output_replace(const char *path, OutputIsEmpty is_empty, bool *kept);
int output_create(const char *path);
int output_fail(const char *path, GError **error);

/* The path with symbolic links followed, whether or not their target exists. The caller frees it.
 */
char *output_target(const char *path);

/* Writes all the bytes to a descriptor from output_open(), and closes it. */
gboolean output_finish(int fd, const char *path, const char *bytes, size_t length, GError **error);

/* Whether writing `output` would displace `input`. */
gboolean output_is_input(const char *output, const char *input);
