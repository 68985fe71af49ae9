/* What the two halves of the writer share. */
#pragma once

#include "protocol/trace/format.h"
#include "protocol/trace/sink.h"
#include "protocol/trace/writer.h"

enum {
	BLOCK_TARGET = 256 << 10,
};

typedef struct {
	TraceConnection public;
	GList link;
	Expected expected;
	uint32_t thread, stack_id; /* these are as last written, or 0 */
	unsigned per_mille[TRACE_DIRECTIONS];
} WriterConnection;

typedef struct {
	bool defined; /* in the present file */
	ExpectedArgs expected;
} WriterName;

struct TraceWriter {
	uint8_t *at, *block;
	uint64_t block_number;
	int64_t time_ns;
	WriterConnection *selected;
	bool paused;
	GArray *name_states; /* WriterName, by id */
	TraceNames *names;
	GQueue connections;
	uint32_t last_id;
	uint32_t file_number; /* in a rotation, from 0 */
	GPtrArray *standing;  /* GBytes: the records that each file of a rotation repeats */
	Sink *sink;
};

static inline uint8_t *
put_number(uint8_t *at, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*at++ = value | 0x80;
	*at++ = value;
	return at;
}

/* Makes room for a record and those that it brings with it; `connection` may be NULL. */
void writer_prepare(TraceWriter *writer, WriterConnection *connection);
void writer_define_name(TraceWriter *writer, const TraceName *name);

static inline Expected *
prepare_quickly(TraceWriter *writer, TraceConnection *public)
{
	WriterConnection *connection = (WriterConnection *)public;

	if (G_UNLIKELY(connection != writer->selected ||
	               writer->at - writer->block >= BLOCK_TARGET))
		writer_prepare(writer, connection);
	return &connection->expected;
}
