/* Output files, created so that nothing is lost and nothing leaks. */
#pragma once

#include <glib.h>

/* Creates `path` with mode 0600 and returns its descriptor, or -1. An existing regular file is
 * kept as PATH.old; a device or pipe is opened as it is; "-" is standard output. */
int output_open(const char *path, GError **error);

/* Writes all the bytes to a descriptor from output_open(), and closes it. */
gboolean output_finish(int fd, const char *path, const char *bytes, size_t length, GError **error);

/* Whether writing `output` would displace `input`. */
gboolean output_is_input(const char *output, const char *input);
