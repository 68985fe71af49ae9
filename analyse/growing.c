/* Reads a trace while it is being recorded: a pipe, a growing file or a rotation. */
#include "analyse/growing.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/cli.h"
#include "common/rotation.h"
#include "common/units.h"

enum {
	POLL_MS = 100, /* inotify would miss a file that another host writes, over NFS */
	/* A recorder that was started just before the reader has made its file by then. */
	POLLS_FOR_CREATION = 20,
};

typedef struct {
	const GrowingSink *sink;
	TraceReader *reader;
	const char *const *later_paths;
	char *path;
	int fd;
	bool piped;
	bool was_locked; /* by a recorder, so that losing the lock means that it has gone */
	uint8_t head[TRACE_HEADER_SIZE];
	uint64_t offset;
	int64_t written_ns;
} GrowingFile;

/* Takes the path. */
static bool
enter_file(GrowingFile *file, char *path, GError **error)
{
	struct stat status;

	if (file->path)
		close(file->fd);
	g_free(file->path);
	file->path = path;
	file->offset = 0;
	file->was_locked = false;
	file->fd = g_str_equal(path, "-") ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
	if (file->fd < 0 || fstat(file->fd, &status) < 0)
		return fail(error, "%s; check the name", g_strerror(errno));
	file->piped = !S_ISREG(status.st_mode);
	return true;
}

static char *
find_first_file(const char *path)
{
	for (int i = 0; i < POLLS_FOR_CREATION; i++) {
		g_autofree unsigned *numbers = rotation_numbers(path);

		if (g_str_equal(path, "-") || g_file_test(path, G_FILE_TEST_EXISTS))
			break;
		if (numbers[0])
			return rotation_path(path, numbers[0]);
		poll(NULL, 0, POLL_MS);
	}
	return g_strdup(path);
}

static bool
take_bytes(GrowingFile *file, const void *bytes, size_t length, GError **error)
{
	struct stat status;

	if (file->offset < sizeof(file->head))
		memcpy(file->head + file->offset, bytes,
		       MIN(length, sizeof(file->head) - file->offset));
	file->offset += length;
	if (file->offset >= sizeof(file->head) && !trace_has_magic(file->head, sizeof(file->head)))
		return fail(error, "only a trace can be followed; for a capture, put "
		                   "'xcap -r FILE -o - |' in front");
	file->written_ns = !file->piped && fstat(file->fd, &status) == 0
	                           ? status.st_mtim.tv_sec * SECOND + status.st_mtim.tv_nsec
	                           : g_get_real_time() * MICROSECOND;
	if (file->sink->bytes)
		file->sink->bytes(file->sink->data, bytes, length);
	return true;
}

static char *
next_path(GrowingFile *file)
{
	return *file->later_paths ? g_strdup(*file->later_paths++) : rotation_successor(file->path);
}

/* Whether more may come, once all that is there has been read. `locked` is from before that read.
 * A file that something else is copying has no lock, and ends only with its end record. */
static bool
may_grow(const GrowingFile *file, bool locked)
{
	g_autofree char *successor = NULL;

	if (file->piped || *file->later_paths)
		return false;
	if (locked)
		return true;
	successor = rotation_successor(file->path);
	return !successor && !file->was_locked &&
	       (file->offset < TRACE_HEADER_SIZE || trace_reader_expects_more(file->reader));
}

static gssize
read_growing(void *data, void *buffer, size_t size, GError **error)
{
	GrowingFile *file = data;

	for (int64_t age_ns = -1; file->sink->pause(file->sink->data, age_ns);
	     age_ns = file->written_ns ? MAX(g_get_real_time() * MICROSECOND - file->written_ns, 0)
	                               : 0) {
		struct pollfd ready = { file->fd, POLLIN, 0 };

		if (poll(&ready, file->piped, age_ns < 0 ? 0 : POLL_MS) <= 0 && file->piped)
			continue;

		/* An empty file may be one that its recorder is just about to lock. */
		bool locked = !file->piped && file->offset && rotation_is_being_written(file->fd);
		gssize length = TEMP_FAILURE_RETRY(read(file->fd, buffer, size));

		file->was_locked |= locked;
		if (length < 0)
			fail(error, "%s", g_strerror(errno));
		if (length)
			return length > 0 && take_bytes(file, buffer, length, error) ? length : -1;
		if (may_grow(file, locked))
			continue;

		char *path = next_path(file);

		if (!path && !file->offset)
			return fail(error, "nothing was recorded") - 1;
		if (!path)
			return 0;
		return enter_file(file, path, error) ? read_growing(file, buffer, size, error) : -1;
	}
	trace_reader_stop(file->reader);
	return 0;
}

bool
growing_read(const char *const *paths, const GrowingSink *sink, GError **error)
{
	GrowingFile file = { .sink = sink, .later_paths = paths + 1 };
	g_autoptr(TraceReader) reader = trace_reader_new((TraceSource){ read_growing, &file });
	GError *failure = NULL;

	file.reader = reader;
	if (!enter_file(&file, find_first_file(paths[0]), &failure))
		trace_reader_stop(reader);
	for (const TraceRecord *record;;) {
		record = trace_reader_next(reader, failure ? NULL : &failure);
		if (!record && failure) {
			trace_reader_stop(reader);
			record = trace_reader_next(reader, NULL);
		}
		if (!record)
			break;
		if (sink->record)
			sink->record(sink->data, record, trace_reader_names(reader));
	}
	if (failure)
		g_propagate_prefixed_error(
			error, failure,
			"%s: ", g_str_equal(file.path, "-") ? "standard input" : file.path);
	close(file.fd);
	g_free(file.path);
	return !failure;
}
