/* Writes a trace. Records gather in a block, which goes out as one zstd frame when it is full or
 * flushed. The first failure sticks: later records are discarded, and every flush reports it. */
#pragma once

#include "protocol/trace/record.h"

typedef struct TraceWriter TraceWriter;

/* Takes `fd`; `label` names it in errors. */
TraceWriter *trace_writer_new(int fd, const char *label);
void trace_writer_free(TraceWriter *writer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TraceWriter, trace_writer_free)

/* The table that the names of messages must come from. */
TraceNames *trace_writer_names(TraceWriter *writer);

/* A live source calls this at least four times a second. */
bool trace_writer_flush(TraceWriter *writer, GError **error);
/* Writes the end record and closes the file. */
bool trace_writer_finish(TraceWriter *writer, GError **error);
/* Finishes the file and goes on in `fd`, which is then readable alone. */
bool trace_writer_rotate(TraceWriter *writer, int fd, const char *label, GError **error);
bool trace_writer_failed(const TraceWriter *writer);
/* The bytes written to the present file. */
uint64_t trace_writer_size(const TraceWriter *writer);

/* The connection belongs to the writer, and lasts until trace_writer_close(). */
TraceConnection *trace_writer_open(TraceWriter *writer, int64_t time_ns, unsigned flags,
                                   uint16_t client_port, uint16_t server_port, uint32_t server_id);
void trace_writer_client(TraceWriter *writer, TraceConnection *connection, uint32_t pid,
                         const char *program, bool watched);
/* `server` is NULL for the client's half. The caller may first change the `server_id`. */
void trace_writer_setup(TraceWriter *writer, TraceConnection *connection, int64_t time_ns,
                        uint64_t length, const TraceServer *server);
void trace_writer_close(TraceWriter *writer, TraceConnection *connection, int64_t time_ns);

void trace_writer_packet(TraceWriter *writer, TraceConnection *connection,
                         const TracePacket *packet);
void trace_writer_message(TraceWriter *writer, TraceConnection *connection,
                          const TraceMessage *message);
/* `kind` is TRACE_HOLE or TRACE_UNDECODED. */
void trace_writer_extent(TraceWriter *writer, TraceConnection *connection, TraceRecordKind kind,
                         int64_t time_ns, TraceExtent extent);
void trace_writer_stall(TraceWriter *writer, TraceConnection *connection, int64_t begin_ns,
                        TraceStall stall);
void trace_writer_wait(TraceWriter *writer, TraceConnection *connection, TraceWait wait);
void trace_writer_thread(TraceWriter *writer, TraceConnection *connection, uint32_t thread,
                         uint32_t stack_id);
void trace_writer_sleep(TraceWriter *writer, TraceConnection *connection, int64_t end_ns,
                        TraceSleep sleep);
void trace_writer_hold(TraceWriter *writer, TraceConnection *connection, TraceHold hold);
/* Writes nothing if the figure is unchanged. */
void trace_writer_compression(TraceWriter *writer, TraceConnection *connection,
                              TraceCompression compression);
void trace_writer_atom(TraceWriter *writer, TraceConnection *connection, TraceAtom atom);
void trace_writer_window(TraceWriter *writer, TraceConnection *connection, TraceWindow window);
void trace_writer_stack(TraceWriter *writer, const TraceStack *stack);

/* From TRACE_MARK_PAUSE to TRACE_MARK_RESUME, traffic is left out. */
void trace_writer_mark(TraceWriter *writer, int64_t time_ns, TraceMark mark);
void trace_writer_caveat(TraceWriter *writer, TraceCaveatKind kind, uint64_t count);
/* Repeated in each file of a rotation. */
void trace_writer_info(TraceWriter *writer, const char *key, const char *value);
