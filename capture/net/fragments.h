/* Joins IP fragments, in bounded memory. A datagram that stays incomplete is forgotten, and TCP
 * then finds the hole. */
#pragma once

#include "capture/net/packet.h"

typedef struct {
	Endpoints ends; /* with ports of 0 */
	uint32_t id;
	uint32_t offset, length;
	bool last;
	Slice captured;
	int64_t time_ns;
} Fragment;

Fragments *fragments_new(void);
void fragments_free(Fragments *fragments);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Fragments, fragments_free)

/* Returns true if the fragment completes a datagram. That is `*length` bytes long, and `*captured`
 * is its start, as far as a snap length let it through, valid until the next call. */
bool fragments_add(Fragments *fragments, const Fragment *fragment, Slice *captured,
                   uint32_t *length);
