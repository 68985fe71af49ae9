/* Notices a query that gets the same answer as before. The digests never leave memory. */
#pragma once

#include "protocol/x11/tables.h"

/* Does not depend on how the bytes are split. */
typedef struct {
	uint64_t state, word;
	unsigned n_bytes; /* in `word` */
} X11Digest;

void x11_digest_add(X11Digest *digest, const uint8_t *bytes, size_t length);
/* Adds the start of a message that is `length` long, without its padding. Returns how many of the
 * bytes after `head` are not padding either. */
uint64_t x11_digest_add_head(X11Digest *digest, const X11Layout *layout, Slice head,
                             uint64_t length);
/* Never 0. */
uint64_t x11_digest_value(const X11Digest *digest);

typedef struct X11Repeats X11Repeats;

/* A table of fixed size, which forgets the queries least recently made. Freed with g_free(). */
X11Repeats *x11_repeats_new(void);
/* Remembers the answer, and says whether it is the one remembered before. */
bool x11_repeats_note(X11Repeats *repeats, uint64_t query, uint64_t answer);
