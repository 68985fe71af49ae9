/* Finds the files that hold a module's symbols and debug information. */
#pragma once

#include <elfutils/libdwfl.h>

/* A download or a failure that is silent for this long is given up. */
#define DEBUGINFOD_PATIENCE_S 3

/* Opens the module at `path` if it still has that identity, and otherwise a file with its build id.
 * Returns NULL if there is none. Either way the caller ends `*dwfl`. */
Dwfl_Module *module_file_open(const char *identity, const char *path, Dwfl **dwfl);
