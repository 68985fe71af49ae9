/* Makes a local connection behave as one across a network, where client and server share no memory
 * and no descriptors.
 *
 * The extensions stay visible, as they are to a remote client, which asks the same questions and
 * so makes the same round trips. A request that a server refuses to remote clients goes to it with
 * a minor opcode that it lacks. It then sends an error in the right place and with the right
 * number, and that error is rewritten to the one that a remote client gets.
 *
 * This has a framer of its own, since the recorder must see only what the client does. */
#pragma once

#include "protocol/x11/wire/message.h"

typedef struct Remote Remote;

typedef struct {
	const uint8_t *to_send;
	const uint8_t *to_record; /* as the client sent or gets them */
	size_t length;            /* may be 0 */
} RemoteBytes;

Remote *remote_new(void);
void remote_free(Remote *remote);

/* Takes all of both streams, from their setups on, in any pieces. The start of a message is held
 * back until there is enough to know it by. The result lasts as long as `bytes`, or until the next
 * call. */
RemoteBytes remote_filter(Remote *remote, X11Direction direction, const uint8_t *bytes,
                          size_t length);
