/* One trace file on its way out: the header, then each block as a checksummed zstd frame. */
#include "protocol/trace/sink.h"

#include <errno.h>
#include <unistd.h>
#include <zstd.h>

#include "common/cli.h"
#include "protocol/trace/format.h"

#define MAX_FRAME ZSTD_COMPRESSBOUND(FORMAT_MAX_BLOCK)

struct Sink {
	int fd;
	int failure; /* an errno */
	char *label;
	uint64_t size;
	ZSTD_CCtx *zstd;
	uint8_t *frame;
};

static void
write_all(Sink *sink, const void *bytes, size_t length)
{
	while (length && !sink->failure) {
		ssize_t written = TEMP_FAILURE_RETRY(write(sink->fd, bytes, length));

		if (written < 0) {
			sink->failure = errno;
			break;
		}
		bytes = (const uint8_t *)bytes + written;
		length -= written;
		sink->size += written;
	}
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
	g_free(sink->frame);
	g_free(sink->label);
	g_free(sink);
}

void
sink_write(Sink *sink, const uint8_t *block, size_t length)
{
	if (sink->failure)
		return;

	size_t size = ZSTD_compress2(sink->zstd, sink->frame, MAX_FRAME, block, length);

	if (ZSTD_isError(size))
		sink->failure = ENOMEM;
	write_all(sink, sink->frame, size);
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
