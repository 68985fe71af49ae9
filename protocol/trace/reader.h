/* Reads a trace, or several joined end to end, in one pass and in bounded memory.
 *
 * Damage is not an error: it comes as a TRACE_CAVEAT, and reading goes on at the next sound frame.
 * Every connection gets a TRACE_OPEN and a TRACE_CLOSE, whether or not the file has them, and ids
 * count up from 1 as they open. All strings are printable UTF-8, ended by a NUL. */
#pragma once

#include "protocol/trace/record.h"

enum {
	TRACE_HEADER_SIZE = 16,
};

typedef struct TraceReader TraceReader;

/* Whether a file that starts with these bytes is a trace. */
bool trace_has_magic(const uint8_t *bytes, size_t length);

/* `read` gives up to `size` bytes: 0 at the end, and -1 with `error` set. */
typedef struct {
	gssize (*read)(void *data, void *buffer, size_t size, GError **error);
	void *data;
} TraceSource;

TraceReader *trace_reader_new(TraceSource source);
void trace_reader_free(TraceReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TraceReader, trace_reader_free)

/* The next record, valid until the next call. NULL at the end, or with `error` set. */
const TraceRecord *trace_reader_next(TraceReader *reader, GError **error);

/* Reads no further: the open connections are closed, and then the trace ends, with no caveat. */
void trace_reader_stop(TraceReader *reader);

/* Whether a file's end record, or the next file of a rotation, is still to come. */
bool trace_reader_expects_more(const TraceReader *reader);

TraceNames *trace_reader_names(TraceReader *reader);
/* The compressed bytes consumed so far. */
uint64_t trace_reader_position(const TraceReader *reader);
