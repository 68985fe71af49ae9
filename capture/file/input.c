/* The bytes of a capture file or pipe. */
#include "capture/file/input.h"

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
typedef size_t (*Producer)(Input *input, uint8_t *out, size_t length);

struct Input {
	Producer produce; /* NULL at the end */
	uint8_t *buffer;
	size_t size, start, end;
	const char *problem;

	int fd;
	bool regular, repeatable;
	InputWatcher watcher;
	Slice memory;

	Input *packed; /* what is being decompressed */
	bool mid_frame;
	z_stream gzip;
	ZSTD_DStream *zstd;
};

static Input *
input_new(Producer produce)
{
	Input *input = g_new0(Input, 1);

	input->produce = produce;
	input->size = BUFFER_SIZE;
	input->buffer = g_malloc(input->size);
	input->fd = -1;
	return input;
}

void
input_free(Input *input)
{
	if (!input)
		return;
	input_free(input->packed);
	inflateEnd(&input->gzip);
	ZSTD_freeDStream(input->zstd);
	if (input->fd >= 0)
		close(input->fd);
	g_free(input->buffer);
	g_free(input);
}

static size_t
produce_from_memory(Input *input, uint8_t *out, size_t length)
{
	Slice part = slice_part(input->memory, 0, length);

	memcpy(out, part.bytes, part.length);
	input->memory = slice_part(input->memory, part.length, SIZE_MAX);
	return part.length;
}

static bool
await_pipe(Input *input)
{
	struct pollfd readable = { .fd = input->fd, .events = POLLIN };

	while (input->watcher.keep_reading(input->watcher.data)) {
		if (poll(&readable, 1, WATCH_MS) > 0)
			return true;
	}
	return false;
}

static size_t
produce_from_fd(Input *input, uint8_t *out, size_t length)
{
	ssize_t n_read;

	if (!input->regular && input->watcher.keep_reading && !await_pipe(input))
		return 0;
	n_read = TEMP_FAILURE_RETRY(read(input->fd, out, length));
	if (n_read < 0)
		input->problem = g_strerror(errno);
	return MAX(n_read, 0);
}

/* Both decompress a step, and return whether the data is sound. Files may be joined end to end. */
static bool
step_gzip(Input *input, ZSTD_inBuffer *in, ZSTD_outBuffer *out)
{
	z_stream *gzip = &input->gzip;
	int status;

	gzip->next_in = in->src;
	gzip->avail_in = in->size;
	gzip->next_out = out->dst;
	gzip->avail_out = out->size;
	status = inflate(gzip, Z_NO_FLUSH);
	in->pos = in->size - gzip->avail_in;
	out->pos = out->size - gzip->avail_out;
	input->mid_frame = status != Z_STREAM_END;
	if (status == Z_STREAM_END)
		status = inflateReset(gzip);
	return status == Z_OK || status == Z_BUF_ERROR;
}

static bool
step_zstd(Input *input, ZSTD_inBuffer *in, ZSTD_outBuffer *out)
{
	size_t status = ZSTD_decompressStream(input->zstd, out, in);

	input->mid_frame = status != 0;
	return !ZSTD_isError(status);
}

static size_t
produce_unpacked(Input *input, uint8_t *bytes, size_t length)
{
	ZSTD_outBuffer out = { bytes, length, 0 };

	while (!out.pos && !input->problem) {
		Slice packed = input_peek(input->packed, 1);
		ZSTD_inBuffer in = { packed.bytes, packed.length, 0 };

		if (!packed.length && !input->mid_frame)
			break;
		if (!(input->zstd ? step_zstd : step_gzip)(input, &in, &out))
			input->problem = "its compressed data is damaged";
		else if (!packed.length && !out.pos)
			input->problem = "its compressed data is cut short";
		input_skip(input->packed, in.pos);
	}
	return out.pos;
}

/* Returns the input itself, unless it is compressed. */
static Input *
unpack(Input *packed)
{
	Slice start = input_peek(packed, TRACE_HEADER_SIZE);
	uint32_t magic;
	bool is_zstd;
	Input *input;

	start.little_endian = true;
	magic = slice_u32(start, 0);
	is_zstd = magic == ZSTD_MAGICNUMBER ||
	          (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START;
	/* A trace is zstd too, and is left as it is to be recognised. */
	if ((!is_zstd && slice_u16(start, 0) != GZIP_MAGIC) ||
	    trace_has_magic(start.bytes, start.length))
		return packed;

	input = input_new(produce_unpacked);
	input->packed = packed;
	input->repeatable = packed->repeatable;
	if (is_zstd)
		input->zstd = ZSTD_createDStream();
	else
		inflateInit2(&input->gzip, GZIP_WINDOW_BITS);
	return input;
}

Input *
input_open(const char *path, InputWatcher watcher, GError **error)
{
	bool standard = g_str_equal(path, "-");
	int fd = standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3)
	                  : open(path, O_RDONLY | O_CLOEXEC);
	struct stat status;
	Input *input;

	if (fd < 0) {
		fail(error, "%s; check the name and permissions of the capture", g_strerror(errno));
		return NULL;
	}
	input = input_new(produce_from_fd);
	input->fd = fd;
	input->watcher = watcher;
	input->regular = fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
	input->repeatable = input->regular && !standard;
	if (!input->regular)
		fcntl(fd, F_SETPIPE_SZ, PIPE_SIZE);
	return unpack(input);
}

Input *
input_new_for_bytes(const uint8_t *bytes, size_t length)
{
	Input *input = input_new(produce_from_memory);

	input->memory = (Slice){ bytes, length, false };
	return unpack(input);
}

G_NO_INLINE static void
refill(Input *input, size_t length)
{
	input->end -= input->start;
	memmove(input->buffer, input->buffer + input->start, input->end);
	input->start = 0;

	while (input->end < length && input->produce) {
		size_t n_produced;

		/* Room for several large packets, so that few of them need moving. */
		if (input->end > input->size / 4) {
			input->size *= 2;
			input->buffer = g_realloc(input->buffer, input->size);
		}
		n_produced =
			input->produce(input, input->buffer + input->end, input->size - input->end);
		input->end += n_produced;
		if (!n_produced)
			input->produce = NULL;
	}
}

Slice
input_peek(Input *input, size_t length)
{
	if (G_UNLIKELY(input->end - input->start < length))
		refill(input, length);
	return (Slice){ input->buffer + input->start, input->end - input->start, false };
}

void
input_skip(Input *input, size_t length)
{
	input->start += length;
}

const char *
input_problem(const Input *input)
{
	return input->packed && input->packed->problem ? input->packed->problem : input->problem;
}

bool
input_is_repeatable(const Input *input)
{
	return input->repeatable;
}
