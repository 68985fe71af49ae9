/* The files that a recording writes, named so that no good trace is lost. */
#include "capture/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "common/cli.h"
#include "common/output.h"
#include "protocol/trace/reader.h"

/* The length of the path without its extension. */
static int
stem_length(const char *path)
{
	const char *slash = strrchr(path, '/');
	const char *name = slash ? slash + 1 : path;
	const char *dot = strrchr(name, '.');

	return dot && dot > name ? dot - path : (int)strlen(path);
}

static char *
rotated_path(const char *output, unsigned number)
{
	int stem = stem_length(output);

	return g_strdup_printf("%.*s-%06u%s", stem, output, number, output + stem);
}

static char *
alternative_path(const char *output, unsigned number)
{
	int stem = stem_length(output);

	return g_strdup_printf("%.*s.%u%s", stem, output, number, output + stem);
}

static int
compare_descending(const void *a, const void *b)
{
	return (*(unsigned *)a < *(unsigned *)b) - (*(unsigned *)a > *(unsigned *)b);
}

/* The numbers of the rotation's files, highest first, and then 0. */
static unsigned *
list_numbers(const char *output)
{
	g_autofree char *folder_path = g_path_get_dirname(output);
	g_autofree char *pattern = g_path_get_basename(output);
	g_autoptr(GDir) folder = g_dir_open(folder_path, 0, NULL);
	GArray *numbers = g_array_new(TRUE, FALSE, sizeof(unsigned));
	size_t stem = stem_length(pattern);

	for (const char *name; folder && (name = g_dir_read_name(folder));) {
		unsigned number = strlen(name) > stem ? strtoul(name + stem + 1, NULL, 10) : 0;
		g_autofree char *numbered = rotated_path(pattern, number);

		if (g_str_equal(name, numbered))
			g_array_append_val(numbers, number);
	}
	g_array_sort(numbers, compare_descending);
	return (unsigned *)g_array_free(numbers, FALSE);
}

static gssize
read_descriptor(void *fd, void *buffer, size_t size, GError **error)
{
	gssize length = read(*(int *)fd, buffer, size);

	if (length < 0)
		fail(error, "%s", g_strerror(errno));
	return length;
}

/* A trace without an X message. A damaged one, or any other file, may hold something of value. */
static bool
is_empty_trace(int fd)
{
	g_autoptr(TraceReader) reader = trace_reader_new((TraceSource){ read_descriptor, &fd });
	g_autoptr(GError) error = NULL;
	uint8_t header[TRACE_HEADER_SIZE];
	ssize_t length = pread(fd, header, sizeof(header), 0);

	if (length <= 0 || !trace_has_magic(header, length))
		return length == 0;
	for (const TraceRecord *record; (record = trace_reader_next(reader, &error));) {
		if (record->kind == TRACE_MESSAGE ||
		    (record->kind == TRACE_CAVEAT &&
		     record->caveat.kind == TRACE_CAVEAT_TRACE_DAMAGED))
			return false;
	}
	return !error;
}

static bool
is_being_written(int fd)
{
	return flock(fd, LOCK_SH | LOCK_NB) < 0 && errno == EWOULDBLOCK;
}

static bool
test_rotated_file(const char *output, unsigned number, bool (*test)(int fd))
{
	g_autofree char *path = rotated_path(output, number);
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	bool result = fd >= 0 && test(fd);

	if (fd >= 0)
		close(fd);
	return result;
}

static int
open_rotated(TraceFiles *files)
{
	int fd;

	do {
		g_free(files->path);
		files->path = rotated_path(files->output, ++files->number);
		fd = output_create(files->path);
	} while (fd < 0 && errno == EEXIST);
	return fd;
}

/* Fails with EBUSY or EEXIST if the name is taken. Only the name that was asked for is replaced. */
static int
open_first(TraceFiles *files, const Options *options)
{
	if (options_rotate(options)) {
		g_autofree unsigned *numbers = list_numbers(files->output);

		files->number = numbers[0];
		if (!test_rotated_file(files->output, files->number, is_being_written))
			return open_rotated(files);
		errno = EBUSY;
		return -1;
	}
	g_free(files->path);
	files->path = g_strdup(files->output);
	if (g_str_equal(files->output, options->output))
		return output_replace(files->path, is_empty_trace, &files->kept);
	files->kept = false;
	return output_create(files->path);
}

int
trace_files_open_next(TraceFiles *files, const Options *options, GError **error)
{
	int fd;

	if (files->n_opened++ > 0) {
		fd = open_rotated(files);
		return fd < 0 ? output_fail(files->path, error) : fd;
	}
	files->output = g_strdup(options->output);
	for (unsigned n = 2; (fd = open_first(files, options)) < 0; n++) {
		if (errno != EBUSY && errno != EEXIST)
			return output_fail(files->path, error);
		g_free(files->output);
		files->output = alternative_path(options->output, n);
	}
	if (!g_str_equal(files->output, options->output))
		cli_say("another recording is writing %s, so this one goes to %s", options->output,
		        files->path);
	return fd;
}

void
trace_files_prune(const TraceFiles *files, unsigned keep)
{
	g_autofree unsigned *numbers = keep ? list_numbers(files->output) : NULL;
	bool traffic_kept = false;

	for (unsigned i = 0; numbers && numbers[i]; i++) {
		g_autofree char *path = rotated_path(files->output, numbers[i]);

		if (!traffic_kept && !test_rotated_file(files->output, numbers[i], is_empty_trace))
			traffic_kept = true;
		else if (i >= keep)
			unlink(path);
	}
}

void
trace_files_withdraw(const TraceFiles *files)
{
	g_autofree char *target = output_target(files->path);
	g_autofree char *old = g_strconcat(target, ".old", NULL);

	if (files->kept)
		rename(old, target);
	else if (g_file_test(target, G_FILE_TEST_IS_REGULAR))
		unlink(target);
}

void
trace_files_clear(TraceFiles *files)
{
	g_free(files->output);
	g_free(files->path);
}
