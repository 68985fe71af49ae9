/* The names of a rotation's files: for "x.xcap", they are "x-000001.xcap" and so on. */
#pragma once

#include <stdbool.h>

/* The length of the path without its extension. */
int rotation_stem_length(const char *path);

/* The caller frees each result. */
char *rotation_path(const char *output, unsigned number);
/* The numbers of the files that exist, highest first, and then 0. */
unsigned *rotation_numbers(const char *output);
/* The next file that exists in the same rotation; NULL if there is none. */
char *rotation_successor(const char *path);

/* Whether a recording holds its lock on the file. */
bool rotation_is_being_written(int fd);
