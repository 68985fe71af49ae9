/* Takes frames, live or from files, and feeds the TCP connections in them to a recorder. */
#pragma once

#include "capture/net/frame.h"
#include "capture/recorder.h"

typedef struct Sniffer Sniffer;

Sniffer *sniffer_new(Recorder *recorder);
/* Closes the connections that are still open. */
void sniffer_free(Sniffer *sniffer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sniffer, sniffer_free)

void sniffer_add(Sniffer *sniffer, const Frame *frame);

/* Says that every frame up to this time has been added. */
void sniffer_advance(Sniffer *sniffer, int64_t time_ns);
