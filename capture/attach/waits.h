/* Turns what the threads of one connection were seen to do into TRACE_THREAD, TRACE_SLEEP,
 * TRACE_STALL and TRACE_WAIT. */
#pragma once

#include "capture/attach/observations.h"
#include "capture/recorder.h"

typedef struct ConnectionWaits ConnectionWaits;

ConnectionWaits *connection_waits_new(RecorderConnection *connection, TraceWriter *writer,
                                      bool uses_libxcb);
/* Writes what is still to be written. */
void connection_waits_finish(ConnectionWaits *waits, int64_t time_ns);

/* The thread is about to have a packet recorded, on this connection or another. */
void connection_waits_before_write(ConnectionWaits *waits, uint32_t thread, bool here);
/* Takes a write or a read that has been recorded, a sleep, a wake or a reader. */
void connection_waits_take(ConnectionWaits *waits, const Observation *observation, int64_t time_ns,
                           uint32_t stack_id);
/* Writes the waits that ended before this time. */
void connection_waits_advance(ConnectionWaits *waits, int64_t time_ns);
