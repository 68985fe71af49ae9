/* Puts one direction of a TCP connection in order, and hands each byte to the recorder once: as
 * data, or as a hole. */
#pragma once

#include "capture/recorder.h"
#include "common/slice.h"

typedef struct {
	RecorderConnection *connection;
	TraceDirection direction;
	int64_t next;       /* the offset of the first byte not yet handed on */
	int64_t time_ns;    /* of the last bytes handed on */
	GQueue early;       /* what came ahead of a gap, by offset */
	size_t held;        /* the memory that it takes */
	size_t *total_held; /* the same, over all streams */
} TcpStream;

typedef struct {
	int64_t offset, end;
	Slice captured; /* from `offset` on; the snap length cut off the rest */
	int64_t time_ns;
} StreamPiece;

/* Whether the piece was sent before: its first byte has been seen, or it fills a gap too old to
 * come of reordering. */
bool stream_is_resent(const TcpStream *stream, const StreamPiece *piece);

void stream_add(TcpStream *stream, const StreamPiece *piece);

/* Stops waiting for the bytes before `offset`. */
void stream_give_up(TcpStream *stream, int64_t offset);

/* Whether there is room to hold more, within the limit for all connections together. */
bool stream_may_hold(const TcpStream *stream);
