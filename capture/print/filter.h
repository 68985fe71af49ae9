/* Which messages and connections the user wants printed. */
#pragma once

#include <glib.h>

#include "protocol/x11/schema/schema.h"

typedef struct PrintFilter PrintFilter;

/* Each argument is an option's values, which may be lists with commas; or NULL. Fails on a name
 * that no message could have. */
PrintFilter *print_filter_new(char **only, char **except, char **connections, GError **error);
void print_filter_free(PrintFilter *filter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PrintFilter, print_filter_free)

bool print_filter_admits_connection(const PrintFilter *filter, uint32_t connection);
/* An error also goes by the name of its `request`, which is NULL for other messages. */
bool print_filter_admits(const PrintFilter *filter, const X11Type *type, const X11Type *request);
