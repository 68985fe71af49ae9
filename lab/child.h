/* The process of one run among several, and its log. */
#pragma once

#include <sys/types.h>

/* As fork(). The child dies with us. It reads /dev/null, and its output and errors go to new files
 * at these paths, which may be the same. */
pid_t child_fork(const char *output, const char *log);

/* The last line of a log, which usually gives the reason for a failure; or NULL. The caller frees
 * it. */
char *child_last_words(const char *log);
