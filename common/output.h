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

/* Returns 0 or an errno. */
int output_write_all(int fd, const void *bytes, size_t length);

/* Closes a descriptor from output_open(). `problem` is the errno of a failed write, or 0. */
bool output_close(int fd, const char *path, int problem, GError **error);

/* Opens, writes and closes. */
bool output_save(const char *path, const void *bytes, size_t length, GError **error);

/* Whether writing `output` would displace `input`. */
bool output_is_input(const char *output, const char *input);
