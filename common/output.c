/* Output files, created so that nothing is lost and nothing leaks. */
#include "common/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/cli.h"

enum {
	MAX_LINKS = 40, /* as in the kernel */
};

/* Such a link stands for a descriptor, not for a name. */
static bool
names_descriptor(const char *path)
{
	return g_str_has_prefix(path, "/dev/fd/") || g_str_has_prefix(path, "/proc/");
}

char *
output_target(const char *path)
{
	char *target = g_strdup(path);

	for (int i = 0; i < MAX_LINKS && !names_descriptor(target); i++) {
		g_autofree char *link = g_file_read_link(target, NULL);
		g_autofree char *folder = g_path_get_dirname(target);

		if (!link)
			break;
		g_free(target);
		target = g_build_filename(g_path_is_absolute(link) ? "/" : folder, link, NULL);
	}
	return target;
}

/* Returns 0; EBUSY if another writer has the file; or EAGAIN if `path` no longer names it. On a
 * file system without locks, nobody seems to have it. */
static int
lock_file(int fd, const char *path)
{
	struct stat opened, named;

	if (flock(fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
		return EBUSY;
	return fstat(fd, &opened) == 0 && stat(path, &named) == 0 && opened.st_ino == named.st_ino
	               ? 0
	               : EAGAIN;
}

/* Frees the name. Returns 0 or an errno. */
static int
move_aside(const char *path, OutputIsEmpty is_empty, bool *kept)
{
	g_autofree char *old = g_strconcat(path, ".old", NULL);
	/* NFS locks only a file that is open for writing. */
	int fd = open(path, (access(path, W_OK) == 0 ? O_RDWR : O_RDONLY) | O_CLOEXEC);
	int problem = fd >= 0 ? lock_file(fd, path) : errno == ENOENT ? EAGAIN : 0;

	if (!problem) {
		*kept = fd < 0 || !is_empty || !is_empty(fd);
		/* ext4 would write the file out at once, if the renaming replaced another. */
		if (*kept && access(path, F_OK) == 0)
			unlink(old);
		if ((*kept ? rename(path, old) : unlink(path)) < 0)
			problem = errno;
	}
	if (fd >= 0)
		close(fd);
	return problem;
}

int
output_create(const char *path)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (fd < 0 || lock_file(fd, path) == 0)
		return fd;
	close(fd);
	errno = EEXIST;
	return -1;
}

int
output_replace(const char *path, OutputIsEmpty is_empty, bool *kept)
{
	g_autofree char *target = output_target(path);
	struct stat status;

	*kept = false;
	if (g_str_equal(path, "-") || g_str_equal(path, "/dev/stdout"))
		return fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3);

	/* By way of the link, so that the kernel's rules on whose links to follow apply. */
	bool exists = stat(path, &status) == 0;

	if (!exists && errno != ENOENT)
		return -1;
	if (exists && (!S_ISREG(status.st_mode) || names_descriptor(target)))
		return open(path, O_WRONLY | O_CLOEXEC);

	int problem = exists ? move_aside(target, is_empty, kept) : 0;
	int fd = problem ? -1 : output_create(target);

	if (fd < 0 && !problem)
		problem = errno;
	/* Another writer has come between our steps. */
	errno = problem == EAGAIN || problem == EEXIST ? EBUSY : problem;
	return fd;
}

int
output_fail(const char *path, GError **error)
{
	fail(error, "cannot write %s: %s; choose another place", path,
	     errno == EBUSY ? "another program is writing it" : g_strerror(errno));
	return -1;
}

int
output_open(const char *path, GError **error)
{
	bool kept;
	int fd = output_replace(path, NULL, &kept);

	return fd < 0 ? output_fail(path, error) : fd;
}

int
output_write_all(int fd, const void *bytes, size_t length)
{
	for (size_t done = 0; done < length;) {
		ssize_t written =
			TEMP_FAILURE_RETRY(write(fd, (const char *)bytes + done, length - done));

		if (written < 0)
			return errno;
		done += written;
	}
	return 0;
}

bool
output_close(int fd, const char *path, int problem, GError **error)
{
	if (close(fd) < 0 && !problem)
		problem = errno;
	errno = problem;
	if (problem)
		output_fail(path, error);
	return !problem;
}

bool
output_save(const char *path, const void *bytes, size_t length, GError **error)
{
	int fd = output_open(path, error);

	return fd >= 0 && output_close(fd, path, output_write_all(fd, bytes, length), error);
}

static bool
same_file(const char *a, const char *b)
{
	struct stat first, second;

	return stat(a, &first) == 0 && stat(b, &second) == 0 && S_ISREG(first.st_mode) &&
	       first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

bool
output_is_input(const char *output, const char *input)
{
	g_autofree char *target = output_target(output);
	g_autofree char *old = g_strconcat(target, ".old", NULL);

	return same_file(output, input) ||
	       (g_file_test(output, G_FILE_TEST_IS_REGULAR) && same_file(old, input));
}
