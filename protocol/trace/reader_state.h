/* What the two halves of the reader share. */
#pragma once

#include "common/text.h"
#include "protocol/trace/format.h"
#include "protocol/trace/frames.h"

/* Reading a number may run past `end`, into the block's padding; the caller checks afterwards. */
typedef struct {
	const uint8_t *at, *end;
} Cursor;

typedef struct {
	TraceConnection public;
	uint32_t file_id;
	GList link;
	Expected expected;
} ReaderConnection;

typedef struct {
	const TraceName *name;
	ExpectedArgs expected;
} ReaderName;

typedef enum {
	READ_RECORD,
	READ_AGAIN, /* a record, after which the same bytes are to be read once more */
	READ_NOTHING,
	READ_DAMAGE,
	READ_REFUSED, /* see `refusal` */
} ReadResult;

struct TraceReader {
	Cursor cursor;
	uint64_t block_number, time_ns;
	ReaderConnection *selected;
	ReaderConnection *closed; /* kept until the caller has seen its TRACE_CLOSE */
	GArray *file_names;       /* ReaderName, by the file's id */
	TraceRecord record;

	TraceNames *names;
	GHashTable *by_file_id;
	GQueue connections;
	uint32_t last_id;
	uint32_t stack_base, last_stack_id;   /* keep the stacks of joined recordings apart */
	uint32_t server_base, last_server_id; /* and their servers */
	uint32_t id_base, last_recorded_id;   /* and their connections */
	bool in_file, stopped;
	bool joined; /* another recording has begun, though it may hold only notes */
	struct {
		bool unchecked;  /* the present file has yet to be compared with the one before */
		bool continues;  /* that one said that another follows */
		bool cut;        /* that one had no end record */
		uint64_t end_ns; /* of that one */
		uint64_t number; /* in its recording, from 0 */
	} rotation;
	GArray *stack_sizes; /* uint32_t, by id: the largest record so far */
	uint64_t stack_bytes;
	GHashTable *notes;
	unsigned n_notes_in_file, n_marks;
	GError *refusal;
	GPtrArray *strings; /* of the present record */
	TraceFrame stack[TRACE_MAX_FRAMES];
	Frames *frames;
};

static inline uint64_t
get_number(const uint8_t **at)
{
	uint64_t byte = *(*at)++, value = byte & 0x7f;

	for (unsigned shift = 7; byte & 0x80 && shift < 64; shift += 7) {
		byte = *(*at)++;
		value |= (byte & 0x7f) << shift;
	}
	return value;
}

static inline bool
in_range(uint64_t values)
{
	return !(values >> FORMAT_VALUE_BITS);
}

static inline const char *
keep_string(TraceReader *reader, const uint8_t *bytes, size_t length)
{
	char *text = text_printable((const char *)bytes, length);

	g_ptr_array_add(reader->strings, text);
	return text;
}

static inline bool
overran(const Cursor *cursor)
{
	return cursor->at > cursor->end;
}

static inline ReadResult
yield(TraceReader *reader, TraceRecordKind kind, ReaderConnection *connection)
{
	reader->record.kind = kind;
	reader->record.connection = (TraceConnection *)connection;
	reader->record.time_ns = reader->time_ns;
	return READ_RECORD;
}

static inline ReadResult
yield_caveat(TraceReader *reader, TraceCaveatKind kind)
{
	reader->record.caveat = (TraceCaveat){ kind, 1 };
	return yield(reader, TRACE_CAVEAT, NULL);
}

static inline bool
advance_time(TraceReader *reader, uint64_t elapsed)
{
	if (!in_range(reader->time_ns + elapsed))
		return false;
	reader->time_ns += elapsed;
	return true;
}

static inline ReaderName *
name_slot(TraceReader *reader, uint32_t id)
{
	g_array_set_size(reader->file_names, MAX(reader->file_names->len, id + 1));
	return &g_array_index(reader->file_names, ReaderName, id);
}

/* Reads the record at the cursor, which is one that carries its length. */
ReadResult reader_long_record(TraceReader *reader, Tag tag);
ReadResult reader_close_connection(TraceReader *reader, ReaderConnection *connection);
