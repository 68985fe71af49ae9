/* The files that a recording writes, named so that no good trace is lost. */
#include "capture/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "common/cli.h"
#include "common/output.h"
#include "common/rotation.h"
#include "protocol/trace/reader.h"

static char *
alternative_path(const char *output, unsigned number)
{
	int stem = rotation_stem_length(output);

	return g_strdup_printf("%.*s.%u%s", stem, output, number, output + stem);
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
test_rotated_file(const char *output, unsigned number, bool (*test)(int fd))
{
	g_autofree char *path = rotation_path(output, number);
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
		files->path = rotation_path(files->output, ++files->number);
		fd = output_create(files->path);
	} while (fd < 0 && errno == EEXIST);
	return fd;
}

/* Fails with EBUSY or EEXIST if the name is taken. Only the name that was asked for is replaced. */
static int
open_first(TraceFiles *files, const CaptureOptions *options)
{
	if (options_rotate(options)) {
		g_autofree unsigned *numbers = rotation_numbers(files->output);

		files->number = numbers[0];
		if (!test_rotated_file(files->output, files->number, rotation_is_being_written))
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
trace_files_open_next(TraceFiles *files, const CaptureOptions *options, GError **error)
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
	g_autofree unsigned *numbers = keep ? rotation_numbers(files->output) : NULL;
	bool traffic_kept = false;

	for (unsigned i = 0; numbers && numbers[i]; i++) {
		g_autofree char *path = rotation_path(files->output, numbers[i]);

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
