/* The table of TCP connections. It bounds their number, and lets the idle ones expire. */
#pragma once

#include "capture/net/packet.h"

typedef struct Flows Flows;

Flows *flows_new(Recorder *recorder);
/* Closes every connection. */
void flows_free(Flows *flows);

void flows_add(Flows *flows, const Segment *segment);

/* Lets time pass without traffic. */
void flows_advance(Flows *flows, int64_t time_ns);
