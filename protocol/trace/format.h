/* The encoding that the writer and the reader share. docs/trace-format.md describes it. */
#pragma once

#include "protocol/trace/record.h"

/* A zstd skippable frame of eight bytes: the signature, then the version. */
#define FORMAT_MAGIC "\x5c\x2a\x4d\x18\x08\0\0\0XCAP"

enum {
	FORMAT_MAGIC_SIZE = 12,
	FORMAT_VERSION = 1,
	FORMAT_MAX_BLOCK = 1 << 20,
	FORMAT_MAX_STRING = 1024,
	FORMAT_MAX_SHORT_RECORD = 512, /* a packet or a message, however it is filled in */
	FORMAT_VALUE_BITS = 62,        /* of a time, an offset or a sequence number */
};

/* Records below TAG_MESSAGE are long: they carry their length, so unknown ones can be skipped. */
typedef enum {
	TAG_TIME = 1,
	TAG_SELECT,
	TAG_NAME,
	TAG_OPEN,
	TAG_CLIENT,
	TAG_SETUP,
	TAG_CLOSE,
	TAG_HOLE,
	TAG_UNDECODED,
	TAG_STALL,
	TAG_WAIT,
	TAG_STACK,
	TAG_MARK,
	TAG_CAVEAT,
	TAG_INFO,
	TAG_END,
	TAG_THREAD,
	TAG_SLEEP,
	TAG_HOLD,
	TAG_COMPRESSION,
	TAG_FILE,
	TAG_ATOM,
	TAG_WINDOW,
	TAG_MESSAGE = 0x40,
	TAG_PACKET = 0x80,
} Tag;

enum {
	PACKET_TO_CLIENT = 1 << 0,
	PACKET_HAS_LENGTH = 1 << 1,
	PACKET_HAS_OFFSET = 1 << 2,
	PACKET_HAS_ACK = 1 << 3,
	PACKET_HAS_WINDOW = 1 << 4,
	PACKET_HAS_FLAGS = 1 << 5,
	PACKET_MICROSECONDS = 1 << 6,
};

enum {
	MESSAGE_KIND = 3,
	MESSAGE_HAS_SEQ = 1 << 2,
	MESSAGE_HAS_ARGS = 1 << 3,
	MESSAGE_HAS_TEXT = 1 << 4,
	MESSAGE_HAS_EXTRA = 1 << 5,
};

enum {
	EXTRA_HAS_TIME = 1 << 0,
	EXTRA_HAS_OFFSET = 1 << 1,
	EXTRA_HAS_REQUEST = 1 << 2,
	EXTRA_FLAGS_SHIFT = 3,
};

typedef struct {
	uint64_t offset, message_end;
	uint32_t window;
	unsigned flags;
} ExpectedStream;

/* What a connection's next record is expected to hold; only differences are written. It is zero at
 * the start of each block, so that losing one block leaves the others readable. */
typedef struct {
	uint64_t block;
	uint64_t x_seq; /* of the last request */
	ExpectedStream streams[TRACE_DIRECTIONS];
} Expected;

/* Likewise for a name: the arguments of its last message, and of the last reply. */
typedef struct {
	uint64_t block;
	uint32_t args[2][TRACE_MAX_ARGS];
} ExpectedArgs;

static inline void
expected_enter(Expected *expected, uint64_t block)
{
	if (expected->block != block)
		*expected = (Expected){ .block = block };
}

static inline uint32_t *
expected_args(ExpectedArgs *expected, uint64_t block, TraceMessageKind kind)
{
	if (expected->block != block)
		*expected = (ExpectedArgs){ .block = block };
	return expected->args[kind == TRACE_REPLY];
}

/* Differences wrap, and are folded so that small ones of either sign are short. */
static inline uint64_t
fold(uint64_t difference)
{
	return (difference << 1) ^ -(difference >> 63);
}

static inline uint64_t
unfold(uint64_t folded)
{
	return (folded >> 1) ^ -(folded & 1);
}

/* Frees the reader's or the writer's state of a connection, which begins with this. */
static inline void
connection_free(void *connection)
{
	g_free((char *)((TraceConnection *)connection)->program);
	g_free((void *)((TraceConnection *)connection)->server.screens);
	g_free(connection);
}
