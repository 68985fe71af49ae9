/* One trace file on its way out: the header, then each block as a checksummed zstd frame. */
#include "protocol/trace/sink.h"

#include <errno.h>
#include <stdatomic.h>
#include <unistd.h>
#include <zstd.h>

#include "common/cli.h"
#include "common/output.h"
#include "protocol/trace/format.h"

#define MAX_FRAME ZSTD_COMPRESSBOUND(FORMAT_MAX_BLOCK)

struct Sink {
	int fd;
	atomic_int failure; /* an errno */
	char *label;
	_Atomic uint64_t size;
	ZSTD_CCtx *zstd;
	uint8_t *frame;
	GThread *thread; /* while it is writing `behind` */
	GByteArray *behind;
};

static void
write_all(Sink *sink, const void *bytes, size_t length)
{
	if (!sink->failure)
		sink->failure = output_write_all(sink->fd, bytes, length);
	if (!sink->failure)
		sink->size += length;
}

Sink *
sink_new(int fd, const char *label)
{
	static const char header[] = FORMAT_MAGIC "\1\0\0\0";
	Sink *sink = g_new0(Sink, 1);

	G_STATIC_ASSERT(FORMAT_VERSION == 1);
	sink->fd = fd;
	sink->label = g_strdup(label);
	sink->frame = g_malloc(MAX_FRAME);
	sink->behind = g_byte_array_new();
	sink->zstd = ZSTD_createCCtx();
	ZSTD_CCtx_setParameter(sink->zstd, ZSTD_c_compressionLevel, 1);
	ZSTD_CCtx_setParameter(sink->zstd, ZSTD_c_checksumFlag, 1);
	write_all(sink, header, sizeof(header) - 1);
	return sink;
}

void
sink_free(Sink *sink)
{
	sink_close(sink, NULL);
	ZSTD_freeCCtx(sink->zstd);
	g_byte_array_unref(sink->behind);
	g_free(sink->frame);
	g_free(sink->label);
	g_free(sink);
}

static void
write_frame(Sink *sink, const uint8_t *block, size_t length)
{
	if (sink->failure)
		return;

	size_t size = ZSTD_compress2(sink->zstd, sink->frame, MAX_FRAME, block, length);

	if (ZSTD_isError(size))
		sink->failure = ENOMEM;
	write_all(sink, sink->frame, size);
}

static void *
write_behind(void *data)
{
	Sink *sink = data;

	write_frame(sink, sink->behind->data, sink->behind->len);
	return NULL;
}

static void
catch_up(Sink *sink)
{
	if (sink->thread)
		g_thread_join(g_steal_pointer(&sink->thread));
}

void
sink_write(Sink *sink, const uint8_t *block, size_t length)
{
	catch_up(sink);
	write_frame(sink, block, length);
}

void
sink_write_behind(Sink *sink, const uint8_t *block, size_t length)
{
	catch_up(sink);
	g_byte_array_append(g_byte_array_set_size(sink->behind, 0), block, length);
	sink->thread = g_thread_new("trace", write_behind, sink);
}

bool
sink_check(const Sink *sink, GError **error)
{
	bool full = sink->failure == ENOSPC || sink->failure == EDQUOT || sink->failure == EFBIG;

	return !sink->failure ||
	       fail(error, "cannot write %s: %s%s", sink->label, g_strerror(sink->failure),
	            full ? "; free some space, or choose another place with -o" : "");
}

bool
sink_close(Sink *sink, GError **error)
{
	catch_up(sink);
	if (sink->fd >= 0 && close(sink->fd) < 0 && !sink->failure)
		sink->failure = errno;
	sink->fd = -1;
	return sink_check(sink, error);
}

uint64_t
sink_size(const Sink *sink)
{
	return sink->size;
}
