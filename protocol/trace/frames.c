/* Splits trace files into their headers and sound blocks, stepping over damage. */
#include "protocol/trace/frames.h"

#include <string.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "common/cli.h"
#include "protocol/trace/format.h"

#define ZSTD_MAGIC "\x28\xb5\x2f\xfd"

enum {
	MAX_FRAME = ZSTD_COMPRESSBOUND(FORMAT_MAX_BLOCK),
	READ_SIZE = 128 << 10,
	ZSTD_HAS_CHECKSUM = 1 << 2, /* in the frame's fifth byte */
};

struct Frames {
	TraceSource source;
	bool ended;
	uint8_t *input;
	size_t start, end; /* the unread part of `input` */
	uint64_t position;
	uint8_t *block;
	ZSTD_DCtx *zstd;
	GError *failure;
};

Frames *
frames_new(TraceSource source)
{
	Frames *frames = g_new0(Frames, 1);

	frames->source = source;
	frames->input = g_malloc(MAX_FRAME + READ_SIZE);
	frames->block = g_malloc(FORMAT_MAX_BLOCK + FORMAT_MAX_SHORT_RECORD);
	frames->zstd = ZSTD_createDCtx();
	return frames;
}

void
frames_free(Frames *frames)
{
	ZSTD_freeDCtx(frames->zstd);
	g_clear_error(&frames->failure);
	g_free(frames->block);
	g_free(frames->input);
	g_free(frames);
}

bool
trace_has_magic(const uint8_t *bytes, size_t length)
{
	return length >= FORMAT_MAGIC_SIZE && memcmp(bytes, FORMAT_MAGIC, FORMAT_MAGIC_SIZE) == 0;
}

static size_t
unread(const Frames *frames)
{
	return frames->end - frames->start;
}

static void
consume(Frames *frames, size_t length)
{
	frames->start += length;
	frames->position += length;
}

static bool
read_more(Frames *frames)
{
	if (frames->ended || unread(frames) >= MAX_FRAME)
		return false;
	if (frames->start)
		memmove(frames->input, frames->input + frames->start, unread(frames));
	frames->end -= frames->start;
	frames->start = 0;

	gssize length = frames->source.read(frames->source.data, frames->input + frames->end,
	                                    READ_SIZE, &frames->failure);

	frames->ended = length <= 0;
	frames->end += MAX(length, 0);
	return !frames->ended;
}

/* Decompresses the frame at the read position. Returns its size there, or 0 if it is unsound. */
static size_t
unpack(Frames *frames, size_t *length)
{
	const uint8_t *at = frames->input + frames->start;
	size_t size;

	if (unread(frames) < 5 || memcmp(at, ZSTD_MAGIC, 4) != 0 || !(at[4] & ZSTD_HAS_CHECKSUM))
		return 0;
	do
		size = ZSTD_findFrameCompressedSize(frames->input + frames->start, unread(frames));
	while (ZSTD_getErrorCode(size) == ZSTD_error_srcSize_wrong && read_more(frames));
	if (ZSTD_isError(size))
		return 0;

	*length = ZSTD_decompressDCtx(frames->zstd, frames->block, FORMAT_MAX_BLOCK,
	                              frames->input + frames->start, size);
	if (ZSTD_isError(*length))
		return 0;
	memset(frames->block + *length, 0, FORMAT_MAX_SHORT_RECORD);
	return size;
}

static FrameKind
take_header(Frames *frames, GError **error)
{
	uint32_t version;

	memcpy(&version, frames->input + frames->start + FORMAT_MAGIC_SIZE, sizeof(version));
	consume(frames, TRACE_HEADER_SIZE);
	if (GUINT32_FROM_LE(version) == FORMAT_VERSION)
		return FRAME_HEADER;
	fail(error, "the trace has format version %u, and this release reads %d; upgrade xcap",
	     GUINT32_FROM_LE(version), FORMAT_VERSION);
	return FRAME_ERROR;
}

FrameKind
frames_next(Frames *frames, const uint8_t **block, size_t *length, GError **error)
{
	for (bool skipped = false;; skipped = true, consume(frames, 1)) {
		while (unread(frames) < TRACE_HEADER_SIZE && read_more(frames))
			;
		if (frames->failure) {
			g_propagate_error(error, g_steal_pointer(&frames->failure));
			return FRAME_ERROR;
		}
		if (!unread(frames))
			return FRAME_END;
		if (unread(frames) >= TRACE_HEADER_SIZE &&
		    trace_has_magic(frames->input + frames->start, TRACE_HEADER_SIZE))
			return skipped ? FRAME_DAMAGE : take_header(frames, error);

		size_t size = unpack(frames, length);

		if (size && skipped)
			return FRAME_DAMAGE;
		if (size) {
			consume(frames, size);
			*block = frames->block;
			return FRAME_BLOCK;
		}
	}
}

uint64_t
frames_position(const Frames *frames)
{
	return frames->position;
}
