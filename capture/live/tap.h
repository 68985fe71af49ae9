/* A live capture on one interface, through libpcap's buffered ring. */
#pragma once

#include <stdbool.h>

#include "capture/net/frame.h"
#include "capture/options.h"

enum {
	/* The kernel hands over a block of the ring when it is full, or after this time. */
	TAP_TIMEOUT_MS = 25,
	/* By then a packet can be read: its block's timer may have to run out twice. */
	TAP_LAG_NS = 3 * TAP_TIMEOUT_MS * 1000000,
};

typedef struct Tap Tap;
typedef void (*TapHandler)(void *data, const Frame *frame);

Tap *tap_open(const CaptureOptions *options, GError **error);
void tap_free(Tap *tap);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tap, tap_free)

/* Readable when a block is ready. */
int tap_fd(const Tap *tap);

/* Hands over the frames that are ready, and stops soon after one that is later than `until_ns`. */
bool tap_read(Tap *tap, int64_t until_ns, TapHandler handler, void *data, GError **error);

/* The packets dropped since the last call. */
uint32_t tap_take_dropped(Tap *tap);
