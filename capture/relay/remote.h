/* Makes a local connection behave as one across a network, where client and server share no memory
 * and no descriptors.
 *
 * The extensions stay visible, as they are to a remote client, which asks the same questions and
 * so makes the same round trips. What fails is the request that would set up the sharing: one of
 * its fields is spoilt on the way, and the server itself gives the error.
 *
 * This follows the streams apart from the recorder, whose troubles must not reach the client. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct Remote Remote;

/* The result is freed with g_free(). */
Remote *remote_new(bool little_endian);

/* Takes what the client sends after its setup, in any pieces, and alters it in place. */
void remote_alter_requests(Remote *remote, uint8_t *bytes, size_t length);

/* Takes all that the server sends, to learn the extensions' opcodes. */
void remote_watch_responses(Remote *remote, const uint8_t *bytes, size_t length);
