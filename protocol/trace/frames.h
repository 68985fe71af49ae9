/* Splits trace files into their headers and sound blocks, stepping over damage. */
#pragma once

#include "protocol/trace/reader.h"

typedef enum {
	FRAME_HEADER,
	FRAME_BLOCK,
	FRAME_DAMAGE, /* bytes were skipped, and something sound follows them */
	FRAME_END,
	FRAME_ERROR,
} FrameKind;

typedef struct Frames Frames;

Frames *frames_new(TraceSource source);
void frames_free(Frames *frames);

/* A block is valid until the next call. FORMAT_MAX_SHORT_RECORD zeros follow it. */
FrameKind frames_next(Frames *frames, const uint8_t **block, size_t *length, GError **error);
uint64_t frames_position(const Frames *frames);
