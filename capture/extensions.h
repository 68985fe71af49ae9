/* Asks X servers for their extension codes: the only traffic that the sniffer ever sends. */
#pragma once

#include <xcb/xcb.h>

#include "capture/recorder.h"

/* `displays` may be NULL. Returns the answers, or NULL if a display gave none. */
GArray *extensions_ask(char **displays, GError **error);

/* Likewise from one display, to which the caller has connected. */
GArray *extensions_query(xcb_connection_t *connection, uint16_t port);

/* Has the recorder use those answers, each for its display's TCP port. */
void extensions_assume(const GArray *extensions, Recorder *recorder);
