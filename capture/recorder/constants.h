/* The string constants of a running program: its executable's, and those of libraries that do not
 * come with the system. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct Constants Constants;

/* Holds nothing if the process cannot be looked at. */
Constants *constants_new(uint32_t pid);
void constants_free(Constants *constants);

/* The search delays the recording, so its work is bounded, and beyond that it finds nothing. */
bool constants_has(Constants *constants, const char *text);
