/* The files to analyse: traces, or captures that xcap converts on the way in. */
#include "analyse/input.h"

#include <errno.h>
#include <fcntl.h>
#include <glib-unix.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/cli.h"
#include "common/order.h"
#include "common/rotation.h"
#include "common/words.h"

enum {
	RECORDS_BETWEEN_PROGRESS = 1 << 16,
	RECORDS_FOR_ORIGIN = 1 << 16,
	SHORTEST_TAIL = 16 << 10,
};

typedef struct {
	int fd;
	uint64_t size;                   /* 0 for a pipe, which can be read only once */
	uint8_t head[TRACE_HEADER_SIZE]; /* what was read from a pipe to tell what it holds */
	size_t head_length;
	int64_t first_ns;
} File;

struct Input {
	char *label;
	GArray *files; /* File */
	uint64_t size;
};

typedef struct {
	const File *file, *end;
	uint64_t offset;
} Position;

static void
file_clear(void *file)
{
	close(((File *)file)->fd);
}

void
input_free(Input *input)
{
	if (!input)
		return;
	g_array_unref(input->files);
	g_free(input->label);
	g_free(input);
}

const char *
input_label(const Input *input)
{
	return input->label;
}

static gssize
file_read(const File *file, uint64_t offset, void *buffer, size_t size)
{
	if (file->size)
		return TEMP_FAILURE_RETRY(pread(file->fd, buffer, size, offset));
	if (offset >= file->head_length)
		return TEMP_FAILURE_RETRY(read(file->fd, buffer, size));
	size = MIN(size, file->head_length - offset);
	memcpy(buffer, file->head + offset, size);
	return size;
}

static bool
read_head(File *file)
{
	while (file->head_length < sizeof(file->head)) {
		gssize length = file_read(file, file->head_length, file->head + file->head_length,
		                          sizeof(file->head) - file->head_length);

		if (length <= 0)
			return length == 0;
		file->head_length += length;
	}
	return true;
}

static void
replace(File *file, int fd)
{
	close(file->fd);
	file->fd = fd;
	file->size = lseek(fd, 0, SEEK_END);
}

static int
open_scratch(GError **error)
{
	g_autofree char *path = NULL;
	int fd = g_file_open_tmp("xcap-XXXXXX", &path, error);

	if (fd >= 0)
		unlink(path);
	return fd;
}

/* Copies a pipe to a file, so that it can be read again or handed on. */
static bool
spool(File *file, GError **error)
{
	int fd = open_scratch(error);
	char buffer[1 << 16];
	gssize length;

	if (fd < 0)
		return false;
	errno = ENOSPC;
	for (uint64_t offset = 0; (length = file_read(file, offset, buffer, sizeof(buffer))) > 0;
	     offset += length)
		if (write(fd, buffer, length) != length)
			break;
	if (length)
		fail(error, "cannot copy it to %s: %s", g_get_tmp_dir(), g_strerror(errno));
	replace(file, fd);
	return !length;
}

static bool
open_file(Input *input, const char *path, bool repeatable, GError **error)
{
	struct stat status;
	int fd = g_str_equal(path, "-") ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0 || fstat(fd, &status) < 0)
		return fail(error, "%s; check the name", g_strerror(errno));

	File *file = &g_array_index(g_array_set_size(input->files, input->files->len + 1), File,
	                            input->files->len - 1);

	*file = (File){ .fd = fd, .size = S_ISREG(status.st_mode) ? status.st_size : 0 };
	if (!read_head(file))
		return fail(error, "%s; give a trace or a capture file", g_strerror(errno));
	if (!file->head_length)
		return fail(error, "the file is empty; record with 'xcap -o TRACE -- COMMAND'");
	if (!file->size && (repeatable || !trace_has_magic(file->head, file->head_length)))
		return spool(file, error);
	return true;
}

static bool
is_trace(const Input *input, unsigned index)
{
	const File *file = &g_array_index(input->files, File, index);

	return trace_has_magic(file->head, file->head_length);
}

/* Runs xcap, and passes on its complaint if it fails. */
static bool
run_xcap(char **argv, int in, int out, GError **error)
{
	char complaint[4096];
	int errors[2], status;
	GPid pid;

	if (!g_unix_open_pipe(errors, FD_CLOEXEC, error))
		return false;

	bool started = g_spawn_async_with_fds(NULL, argv, NULL, G_SPAWN_DO_NOT_REAP_CHILD, NULL,
	                                      NULL, &pid, in, out, errors[1], error);

	close(errors[1]);
	if (!started) {
		close(errors[0]);
		return false;
	}

	FILE *stream = fdopen(errors[0], "r");
	g_autofree char *last = g_strdup("xcap could not convert the capture");

	while (fgets(complaint, sizeof(complaint), stream)) {
		g_free(last);
		last = g_strchomp(
			g_strdup(complaint + (g_str_has_prefix(complaint, "xcap: ") ? 6 : 0)));
	}
	fclose(stream);
	waitpid(pid, &status, 0);
	return status == 0 || fail(error, "%s", last);
}

/* Replaces the files, all captures, with the one trace that they make. */
static bool
convert(Input *input, const char *const *paths, GError **error)
{
	g_auto(GStrv) argv = NULL;
	g_autofree char *xcap = cli_sibling("xcap");
	int in = -1, out = open_scratch(error);

	if (out < 0)
		return false;
	words_append(&argv, WORDS(xcap, "--quiet", "-o", "-"));
	for (unsigned i = 0; paths[i]; i++) {
		bool piped = in < 0 &&
		             (g_str_equal(paths[i], "-") || g_str_has_prefix(paths[i], "/dev/") ||
		              !g_file_test(paths[i], G_FILE_TEST_IS_REGULAR));

		if (piped) {
			in = g_array_index(input->files, File, i).fd;
			lseek(in, 0, SEEK_SET);
		}
		words_append(&argv, WORDS("-r", piped ? "-" : paths[i]));
	}

	bool converted = run_xcap(argv, in, out, error);

	replace(&g_array_index(g_array_set_size(input->files, 1), File, 0), out);
	return converted;
}

static gssize
read_files(void *data, void *buffer, size_t size, GError **error)
{
	for (Position *at = data; at->file < at->end; at->file++, at->offset = 0) {
		gssize length = file_read(at->file, at->offset, buffer, size);

		if (length < 0)
			fail(error, "%s", g_strerror(errno));
		at->offset += length;
		if (length)
			return length;
	}
	return 0;
}

/* 0 if the trace has no packet, or cannot be read. */
static int64_t
first_packet_ns(const File *file)
{
	Position position = { file, file + 1, 0 };
	g_autoptr(TraceReader) reader = trace_reader_new((TraceSource){ read_files, &position });
	const TraceRecord *record;

	do
		record = trace_reader_next(reader, NULL);
	while (record && record->kind != TRACE_PACKET);
	return record ? record->time_ns : 0;
}

/* A block has its own times, and the reader finds the first whole one wherever it is put down. */
static int64_t
last_time_ns(const File *file)
{
	int64_t time_ns = 0;

	for (uint64_t tail = SHORTEST_TAIL; !time_ns && tail / 2 < MAX(file->size, SHORTEST_TAIL);
	     tail *= 2) {
		Position position = { file, file + 1, file->size - MIN(tail, file->size) };
		g_autoptr(TraceReader) reader =
			trace_reader_new((TraceSource){ read_files, &position });

		for (const TraceRecord *record; (record = trace_reader_next(reader, NULL));)
			time_ns = MAX(time_ns, record->time_ns);
	}
	return time_ns;
}

static Position
whole_of(const Input *input)
{
	const File *files = (File *)input->files->data;

	return (Position){ files, files + input->files->len, 0 };
}

/* A connection is written once it proves to be X, which the first to open may do last. */
int64_t
input_origin_ns(const Input *input)
{
	Position position = whole_of(input);
	g_autoptr(TraceReader) reader = trace_reader_new((TraceSource){ read_files, &position });
	int64_t origin_ns = 0;
	const TraceRecord *record;

	for (unsigned count = 0;
	     count < RECORDS_FOR_ORIGIN && (record = trace_reader_next(reader, NULL));
	     count += origin_ns != 0)
		if (record->kind == TRACE_OPEN)
			origin_ns = MIN(origin_ns ?: INT64_MAX, record->time_ns);
	return origin_ns;
}

int64_t
input_end_ns(const Input *input)
{
	int64_t end_ns = 0;

	for (Position at = whole_of(input); at.file < at.end; at.file++) {
		int64_t last_ns = last_time_ns(at.file);

		end_ns = MAX(end_ns, last_ns);
	}
	return end_ns;
}

bool
input_is_seekable_series(const Input *input)
{
	for (Position at = whole_of(input); at.file < at.end; at.file++)
		if (!at.file->size)
			return false;
	return input->files->len > 1;
}

static int
compare_files(const void *a, const void *b)
{
	return ASCENDING(((const File *)a)->first_ns, ((const File *)b)->first_ns);
}

/* Puts traces in the order in which they were recorded. One whose time is unknown stays behind the
 * one that it was named after. */
static void
sort_files(GArray *files)
{
	int64_t first_ns = 0;

	for (File *file = (File *)files->data; file < (File *)files->data + files->len; file++)
		file->first_ns = first_ns = (file->size ? first_packet_ns(file) : 0) ?: first_ns;
	g_array_sort(files, compare_files);
}

static char **
expand_rotations(const char *const *paths)
{
	GPtrArray *expanded = g_ptr_array_new();

	for (; *paths; paths++) {
		bool exists = g_str_equal(*paths, "-") || g_file_test(*paths, G_FILE_TEST_EXISTS);
		g_autofree unsigned *numbers = exists ? NULL : rotation_numbers(*paths);
		unsigned count = 0;

		while (numbers && numbers[count])
			count++;
		if (!count)
			g_ptr_array_add(expanded, g_strdup(*paths));
		while (count)
			g_ptr_array_add(expanded, rotation_path(*paths, numbers[--count]));
	}
	g_ptr_array_add(expanded, NULL);
	return (char **)g_ptr_array_free(expanded, FALSE);
}

/* All files stay open, so that a recorder which deletes the oldest does no harm. */
static void
allow_many_files(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
}

Input *
input_open(const char *const *given, bool repeatable, GError **error)
{
	g_autoptr(Input) input = g_new0(Input, 1);
	g_auto(GStrv) expanded = expand_rotations(given);
	const char *const *paths = (const char *const *)expanded;

	allow_many_files();
	input->label = g_strdup(g_strcmp0(*given, "-") ? *given : "standard input");
	input->files = g_array_new(FALSE, FALSE, sizeof(File));
	g_array_set_clear_func(input->files, file_clear);
	for (unsigned i = 0; paths[i]; i++) {
		const char *label = g_str_equal(paths[i], "-") ? "standard input" : paths[i];

		if (!open_file(input, paths[i], repeatable, error)) {
			g_prefix_error(error, "%s: ", label);
			return NULL;
		}
		if (is_trace(input, i) != is_trace(input, 0)) {
			fail(error,
			     "only one of %s and %s is a trace; give traces or captures, not both",
			     input->label, label);
			return NULL;
		}
	}
	if (!is_trace(input, 0) && !convert(input, paths, error))
		return NULL;
	if (input->files->len > 1)
		sort_files(input->files);
	for (unsigned i = 0; i < input->files->len; i++)
		input->size += g_array_index(input->files, File, i).size;
	return g_steal_pointer(&input);
}

bool
input_read(Input *input, const TimeRange *range, TraceNames **names, InputRecord record, void *data,
           InputProgress progress, void *progress_data, GError **error)
{
	Position position = whole_of(input);
	g_autoptr(TraceReader) reader = trace_reader_new((TraceSource){ read_files, &position });
	int64_t from_ns = range ? range->from_ns : 0, to_ns = range ? range->to_ns : INT64_MAX;
	GError *failure = NULL;
	const TraceRecord *next;

	while (position.file + 1 < position.end && position.file[1].first_ns < from_ns &&
	       last_time_ns(position.file) < from_ns)
		position.file++;

	/* What is missing before the first file that is read lies outside the range. */
	bool forgiving = position.file->first_ns && position.file->first_ns < from_ns;

	*names = trace_names_ref(trace_reader_names(reader));
	for (unsigned count = 1; (next = trace_reader_next(reader, &failure)); count++) {
		if (G_UNLIKELY(forgiving)) {
			forgiving = false;
			if (next->kind == TRACE_CAVEAT &&
			    next->caveat.kind == TRACE_CAVEAT_FILES_MISSING)
				continue;
		}
		/* A later file may be of another recording, made beside this one. */
		if (G_UNLIKELY(next->time_ns > to_ns) && next->kind == TRACE_PACKET &&
		    (position.file + 1 >= position.end || position.file[1].first_ns > to_ns)) {
			trace_reader_stop(reader);
			continue;
		}
		record(data, next);
		if (count % RECORDS_BETWEEN_PROGRESS == 0 && progress &&
		    !progress(progress_data,
		              input->size
		                      ? MIN(1, (double)trace_reader_position(reader) / input->size)
		                      : 0))
			break;
	}
	if (failure)
		g_propagate_prefixed_error(error, failure, "%s: ", input->label);
	return !failure;
}
