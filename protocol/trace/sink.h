/* One trace file on its way out: the header, then each block as a checksummed zstd frame. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct Sink Sink;

/* Takes `fd`. */
Sink *sink_new(int fd, const char *label);
void sink_free(Sink *sink);

/* After a failure, blocks are discarded, and sink_check() and sink_close() report it. */
void sink_write(Sink *sink, const uint8_t *block, size_t length);
/* Likewise, but on another thread, from a copy. */
void sink_write_behind(Sink *sink, const uint8_t *block, size_t length);
bool sink_check(const Sink *sink, GError **error);
bool sink_close(Sink *sink, GError **error);
uint64_t sink_size(const Sink *sink);
