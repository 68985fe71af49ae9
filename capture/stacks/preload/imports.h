/* Redirects one library's calls to the C library, and nobody else's. */
#pragma once

#include <stddef.h>

typedef struct {
	const char *name;
	void *replacement;
} Redirection;

/* Acts on the module that holds `address`, if its file's name starts with `prefix` and it calls
 * every one of the functions. Otherwise nothing is changed. */
void imports_redirect(const void *address, const char *prefix, const Redirection *redirections,
                      size_t count);
