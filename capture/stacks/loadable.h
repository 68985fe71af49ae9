/* Whether a program can load the preload library. Where it cannot, its dynamic linker would print
 * an error or refuse to start it. Built into both the library and xcap; it allocates nothing, so
 * it is safe after vfork(). */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

/* This process's own dynamic linker, which is known to suit the library. */
void loadable_find_linker(struct stat *linker);

/* Whether the program, or the interpreter of the script, uses that linker. That rules out static
 * and 32-bit programs, and those of another C library. With `search`, it is sought on PATH. */
bool loadable_by(const char *program, bool search, const struct stat *linker);
