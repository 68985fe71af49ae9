/* Notices a query that gets the same answer as before. The digests never leave memory. */
#pragma once

#include "protocol/x11/wire/message.h"

/* Folds a message's first bytes, without padding, into `*digest`. Returns how many of the bytes
 * after them are not padding either. */
uint64_t x11_digest_head(uint64_t *digest, const X11Message *message);

typedef struct X11Repeats X11Repeats;

/* A table of fixed size, which forgets the queries least recently made. Freed with g_free(). */
X11Repeats *x11_repeats_new(void);
/* Remembers the answer, and says whether it is the one remembered before. */
bool x11_repeats_note(X11Repeats *repeats, uint64_t query, uint64_t answer);
