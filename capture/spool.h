/* Stands between a live recording and a pipe, so that a reader who pauses, as a pager does, holds
 * up neither the application nor the capture. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct Spool Spool;

/* Takes `*fd`, and replaces it with a descriptor that never blocks for long. Writing to that fails
 * once the reader has gone, or has fallen too far behind. */
Spool *spool_new(int *fd, GError **error);

/* This shows at once, even if there has been nothing to write. */
bool spool_reader_has_gone(const Spool *spool);

/* Once that descriptor is closed: waits until the reader has had everything, and frees the spool.
 * Returns 0, or the errno of a failed write. */
int spool_finish(Spool *spool);
