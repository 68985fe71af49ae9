/* The bytes of a capture file or pipe. */
#include "capture/file/feed.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include "common/cli.h"
#include "protocol/trace/reader.h"

enum {
	BUFFER_SIZE = 128 << 10, /* stays in the processor's cache between the read and the use */
	PIPE_SIZE = 1 << 20,
	WATCH_MS = 250,
	GZIP_MAGIC = 0x8b1f,
	GZIP_WINDOW_BITS = 16 + MAX_WBITS,
};

/* Each of these gives up to `length` bytes, and none only at the end. */
typedef size_t (*FeedProducer)(Feed *feed, uint8_t *out, size_t length);

struct Feed {
	FeedProducer produce; /* NULL at the end */
	uint8_t *buffer;
	size_t size, start, end;
	const char *problem;

	int fd;
	bool regular, rereadable;
	FeedWatcher watcher;

	Feed *packed; /* what is being decompressed */
	bool mid_frame;
	z_stream gzip;
	ZSTD_DStream *zstd;
};

static Feed *
feed_new(FeedProducer produce)
{
	Feed *feed = g_new0(Feed, 1);

	feed->produce = produce;
	feed->size = BUFFER_SIZE;
	feed->buffer = g_malloc(feed->size);
	feed->fd = -1;
	return feed;
}

void
feed_free(Feed *feed)
{
	if (!feed)
		return;
	feed_free(feed->packed);
	inflateEnd(&feed->gzip);
	ZSTD_freeDStream(feed->zstd);
	if (feed->fd >= 0)
		close(feed->fd);
	g_free(feed->buffer);
	g_free(feed);
}

static bool
await_pipe(Feed *feed)
{
	struct pollfd readable = { .fd = feed->fd, .events = POLLIN };

	while (feed->watcher.keep_reading(feed->watcher.data)) {
		if (poll(&readable, 1, WATCH_MS) > 0)
			return true;
	}
	return false;
}

static size_t
produce_from_fd(Feed *feed, uint8_t *out, size_t length)
{
	ssize_t n_read;

	if (!feed->regular && feed->watcher.keep_reading && !await_pipe(feed))
		return 0;
	n_read = TEMP_FAILURE_RETRY(read(feed->fd, out, length));
	if (n_read < 0)
		feed->problem = g_strerror(errno);
	return MAX(n_read, 0);
}

/* Both decompress a step, and return whether the data is sound. Files may be joined end to end. */
static bool
step_gzip(Feed *feed, ZSTD_inBuffer *in, ZSTD_outBuffer *out)
{
	z_stream *gzip = &feed->gzip;
	int status;

	gzip->next_in = in->src;
	gzip->avail_in = in->size;
	gzip->next_out = out->dst;
	gzip->avail_out = out->size;
	status = inflate(gzip, Z_NO_FLUSH);
	in->pos = in->size - gzip->avail_in;
	out->pos = out->size - gzip->avail_out;
	feed->mid_frame = status != Z_STREAM_END;
	if (status == Z_STREAM_END)
		status = inflateReset(gzip);
	return status == Z_OK || status == Z_BUF_ERROR;
}

static bool
step_zstd(Feed *feed, ZSTD_inBuffer *in, ZSTD_outBuffer *out)
{
	size_t status = ZSTD_decompressStream(feed->zstd, out, in);

	feed->mid_frame = status != 0;
	return !ZSTD_isError(status);
}

static size_t
produce_unpacked(Feed *feed, uint8_t *bytes, size_t length)
{
	ZSTD_outBuffer out = { bytes, length, 0 };

	while (!out.pos && !feed->problem) {
		Slice packed = feed_peek(feed->packed, 1);
		ZSTD_inBuffer in = { packed.bytes, packed.length, 0 };

		if (!packed.length && !feed->mid_frame)
			break;
		if (!(feed->zstd ? step_zstd : step_gzip)(feed, &in, &out))
			feed->problem = "its compressed data is damaged";
		else if (!packed.length && !out.pos)
			feed->problem = "its compressed data is cut short";
		feed_skip(feed->packed, in.pos);
	}
	return out.pos;
}

/* Returns the feed itself, unless it is compressed. */
static Feed *
unpack(Feed *packed)
{
	Slice start = feed_peek(packed, TRACE_HEADER_SIZE);
	uint32_t magic;
	bool is_zstd;
	Feed *feed;

	start.little_endian = true;
	magic = slice_u32(start, 0);
	is_zstd = magic == ZSTD_MAGICNUMBER ||
	          (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START;
	/* A trace is zstd too, and is left as it is to be recognised. */
	if ((!is_zstd && slice_u16(start, 0) != GZIP_MAGIC) ||
	    trace_has_magic(start.bytes, start.length))
		return packed;

	feed = feed_new(produce_unpacked);
	feed->packed = packed;
	feed->rereadable = packed->rereadable;
	if (is_zstd)
		feed->zstd = ZSTD_createDStream();
	else
		inflateInit2(&feed->gzip, GZIP_WINDOW_BITS);
	return feed;
}

Feed *
feed_open(const char *path, FeedWatcher watcher, GError **error)
{
	bool standard = g_str_equal(path, "-");
	int fd = standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3)
	                  : open(path, O_RDONLY | O_CLOEXEC);
	struct stat status;
	Feed *feed;

	if (fd < 0) {
		fail(error, "%s; check the name and permissions of the capture", g_strerror(errno));
		return NULL;
	}
	feed = feed_new(produce_from_fd);
	feed->fd = fd;
	feed->watcher = watcher;
	feed->regular = fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
	feed->rereadable = feed->regular && !standard;
	if (!feed->regular)
		fcntl(fd, F_SETPIPE_SZ, PIPE_SIZE);
	return unpack(feed);
}

G_GNUC_NO_INLINE static void
refill(Feed *feed, size_t length)
{
	feed->end -= feed->start;
	memmove(feed->buffer, feed->buffer + feed->start, feed->end);
	feed->start = 0;

	while (feed->end < length && feed->produce) {
		size_t n_produced;

		/* Room for several large packets, so that few of them need moving. */
		if (feed->end > feed->size / 4) {
			feed->size *= 2;
			feed->buffer = g_realloc(feed->buffer, feed->size);
		}
		n_produced = feed->produce(feed, feed->buffer + feed->end, feed->size - feed->end);
		feed->end += n_produced;
		if (!n_produced)
			feed->produce = NULL;
	}
}

Slice
feed_peek(Feed *feed, size_t length)
{
	if (G_UNLIKELY(feed->end - feed->start < length))
		refill(feed, length);
	return (Slice){ feed->buffer + feed->start, feed->end - feed->start, false };
}

void
feed_skip(Feed *feed, size_t length)
{
	feed->start += length;
}

const char *
feed_problem(const Feed *feed)
{
	return feed->packed && feed->packed->problem ? feed->packed->problem : feed->problem;
}

bool
feed_is_rereadable(const Feed *feed)
{
	return feed->rereadable;
}
