/* Output files, created so that nothing is lost and nothing leaks. */
#include "common/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/cli.h"

static int
open_output(const char *path)
{
	g_autofree char *old = g_strconcat(path, ".old", NULL);
	struct stat status;

	if (g_str_equal(path, "-") || g_str_equal(path, "/dev/stdout"))
		return fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3);
	if (stat(path, &status) == 0) {
		if (!S_ISREG(status.st_mode) || g_str_has_prefix(path, "/dev/fd/"))
			return open(path, O_WRONLY | O_CLOEXEC);
		/* ext4 would write the file out at once, if the renaming replaced another. */
		unlink(old);
		if (rename(path, old) < 0)
			return -1;
	}
	return open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
}

int
output_open(const char *path, GError **error)
{
	int fd = open_output(path);

	if (fd < 0)
		fail(error, "cannot write %s: %s; choose another place with -o", path,
		     g_strerror(errno));
	return fd;
}

gboolean
output_finish(int fd, const char *path, const char *bytes, size_t length, GError **error)
{
	int cause = 0;

	for (size_t done = 0; done < length && !cause;) {
		ssize_t written = TEMP_FAILURE_RETRY(write(fd, bytes + done, length - done));

		if (written < 0)
			cause = errno;
		else
			done += written;
	}
	if (close(fd) < 0 && !cause)
		cause = errno;
	return !cause ||
	       fail(error, "cannot write %s: %s; choose another place", path, g_strerror(cause));
}

static bool
same_file(const char *a, const char *b)
{
	struct stat first, second;

	return stat(a, &first) == 0 && stat(b, &second) == 0 && S_ISREG(first.st_mode) &&
	       first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

gboolean
output_is_input(const char *output, const char *input)
{
	g_autofree char *old = g_strconcat(output, ".old", NULL);

	return same_file(output, input) ||
	       (g_file_test(output, G_FILE_TEST_IS_REGULAR) && same_file(old, input));
}
