/* Finds a message boundary in a stream whose framing is lost. */
#pragma once

#include "protocol/x11/wire/chunk.h"
#include "protocol/x11/wire/strict.h"

typedef struct X11Search X11Search;

/* What is known of a stream's framing. */
typedef struct {
	bool order_known, little_endian;
	bool aligned; /* boundaries lie a multiple of 4 from `offset` */
	uint64_t offset;
} X11Boundary;

/* Borrows the decoder, and never changes it. Freed with g_free(). */
X11Search *x11_search_new(const X11Decoder *decoder, X11Direction direction);

/* Takes the chunks in order, with gaps where bytes are lost. On success `boundary` is where the
 * next message starts, in this chunk or beyond it. */
bool x11_search_feed(X11Search *search, X11Chunk chunk, X11Boundary *boundary);

/* Whether some bytes looked like several messages in a row, although that proves nothing. */
bool x11_search_has_hint(const X11Search *search);
