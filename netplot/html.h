/* One page to send: the report, the plot and the flame graph, with no script and nothing to fetch.
 */
#pragma once

#include "netplot/document.h"

/* The document must be repeatable. */
bool html_write(const Document *document, const View *view, const Theme *theme, const char *path,
                GError **error);
