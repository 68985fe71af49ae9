/* Presents the user's cookie for the real display on behalf of the relay's clients.
 *
 * They need none for the private display, which admits by user id. So XAUTHORITY stays as it is,
 * and no secret is copied to a file. */
#pragma once

#include <stdint.h>

#include "capture/relay/display.h"

typedef struct Authority Authority;

Authority *authority_new(const RealDisplay *real, const PrivateDisplay *private);
void authority_free(Authority *authority);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Authority, authority_free)

/* The length of the client's setup that `bytes` begin with, or 0 if it is not all there. */
size_t authority_setup_length(const uint8_t *bytes, size_t length);

/* Appends a client's whole setup to `out`, as the real display must get it. */
void authority_rewrite_setup(const Authority *authority, const uint8_t *setup, GByteArray *out);
