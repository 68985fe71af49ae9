/* xcap --mark: one xcap passes a name to another that is recording. */
#pragma once

#include <glib.h>

typedef struct MarkListener MarkListener;
typedef void (*MarkHandler)(void *data, const char *name);

/* Takes marks from our own user alone, on the default main context. A command that is started
 * afterwards marks this recording. Returns NULL, with errno set, on failure. */
MarkListener *mark_listener_new(MarkHandler handler, void *data);
void mark_listener_free(MarkListener *listener);

/* Returns xcap's exit status, once the mark is set or has failed. */
int mark_send(const char *name);
