/* Each live recording listens on a socket in /dev/shm, which unlike an abstract one can be reached
 * from another network namespace. The caller sends a name, and gets one byte when it is marked. */
#include "capture/marks.h"

#include <errno.h>
#include <glib-unix.h>
#include <glob.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "common/cli.h"
#include "common/text.h"

#define SOCKET_PREFIX "/dev/shm/xcap-marks-"
#define RECORDING_VARIABLE "XCAP_RECORDING"

enum {
	MAX_NAME = 200,
	MAX_MARKS = 100000, /* well below what a reader takes */
	PATIENCE_S = 5,
};

struct MarkListener {
	MarkHandler handler;
	void *data;
	struct sockaddr_un address;
	int fd;
	unsigned n_marks;
};

static bool
is_valid_name(const char *name, size_t length)
{
	g_autofree char *printable = text_printable(name, length);

	return length > 0 && length <= MAX_NAME && g_str_equal(printable, name);
}

/* The process at the other end, if it is our own user's and in our pid namespace; otherwise 0 for
 * another namespace, and -1 for another user. */
static pid_t
own_peer(int fd)
{
	struct ucred peer = { .uid = -1 };

	getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) });
	return peer.uid == geteuid() ? peer.pid : -1;
}

/* The answer goes first: it fails if the caller has given up, and then the moment is past. */
static gboolean
on_name(int fd, GIOCondition condition, void *data)
{
	MarkListener *listener = data;
	char name[MAX_NAME + 2] = "";
	ssize_t length = recv(fd, name, MAX_NAME + 1, 0);

	if (length > 0 && is_valid_name(name, length) && listener->n_marks < MAX_MARKS &&
	    send(fd, "", 1, MSG_NOSIGNAL) == 1) {
		listener->n_marks++;
		listener->handler(listener->data, name);
	}
	close(fd);
	return G_SOURCE_REMOVE;
}

static gboolean
on_caller(int listening_fd, GIOCondition condition, void *listener)
{
	int fd = accept4(listening_fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);

	if (fd >= 0 && own_peer(fd) >= 0)
		g_unix_fd_add(fd, G_IO_IN, on_name, listener);
	else if (fd >= 0)
		close(fd);
	return G_SOURCE_CONTINUE;
}

MarkListener *
mark_listener_new(MarkHandler handler, void *data)
{
	MarkListener *listener = g_new(MarkListener, 1);
	char *path = listener->address.sun_path;
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	*listener = (MarkListener){ handler, data, { .sun_family = AF_UNIX }, fd, 0 };
	g_snprintf(path, sizeof(listener->address.sun_path), SOCKET_PREFIX "%u-%08x", geteuid(),
	           g_random_int());
	g_setenv(RECORDING_VARIABLE, path, TRUE);
	/* The file takes its mode from the socket. */
	if (fchmod(fd, 0600) < 0 ||
	    bind(fd, (struct sockaddr *)&listener->address, sizeof(listener->address)) < 0 ||
	    listen(fd, SOMAXCONN) < 0) {
		close(fd);
		g_free(listener);
		return NULL;
	}
	g_unix_fd_add(fd, G_IO_IN, on_caller, listener);
	return listener;
}

/* Returns -1, with errno set, unless a recording of our own user is there. */
static int
connect_to_recording(const char *path)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	const struct timeval patience = { .tv_sec = PATIENCE_S };
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);

	g_strlcpy(address.sun_path, path, sizeof(address.sun_path));
	setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	if (connect(fd, (struct sockaddr *)&address, sizeof(address)) == 0) {
		if (own_peer(fd) >= 0)
			return fd;
		errno = EACCES;
	}
	close(fd);
	return -1;
}

/* Only those in our pid namespace count, so that runs of xcaplab side by side stay apart. The
 * sockets of recordings that were killed are removed on the way. */
static char *
find_own_recording(GError **error)
{
	g_autofree char *pattern = g_strdup_printf(SOCKET_PREFIX "%u-*", geteuid());
	g_autoptr(GString) choices = g_string_new(NULL);
	g_autofree char *found = NULL;
	unsigned count = 0;
	glob_t paths = { 0 };

	glob(pattern, 0, NULL, &paths);
	for (size_t i = 0; i < paths.gl_pathc; i++) {
		const char *path = paths.gl_pathv[i];
		int fd = connect_to_recording(path);
		struct stat status;

		/* A new socket refuses too, until it listens. */
		if (fd < 0 && errno == ECONNREFUSED && lstat(path, &status) == 0 &&
		    status.st_mtime < time(NULL) - PATIENCE_S)
			unlink(path);
		if (fd < 0)
			continue;
		if (own_peer(fd) > 0) {
			g_string_append_printf(choices, "%s%s (process %d)", count++ ? " or " : "",
			                       path, own_peer(fd));
			found = found ?: g_strdup(path);
		}
		close(fd);
	}
	globfree(&paths);
	if (count == 1)
		return g_steal_pointer(&found);
	if (count == 0)
		fail(error, "no recording of yours is running, so there is nothing to mark");
	else
		fail(error, "you have %u recordings running; choose one by setting %s to %s", count,
		     RECORDING_VARIABLE, choices->str);
	return NULL;
}

void
mark_listener_free(MarkListener *listener)
{
	if (!listener)
		return;
	while (g_source_remove_by_user_data(listener))
		continue;
	unlink(listener->address.sun_path);
	close(listener->fd);
	g_free(listener);
	g_free(find_own_recording(NULL));
}

static bool
mark_recording(const char *path, const char *name, GError **error)
{
	int fd = connect_to_recording(path);
	char answer;

	if (fd < 0)
		return fail(error, "the recording in %s %s", RECORDING_VARIABLE,
		            errno == EACCES ? "is another user's"
		                            : "has ended, or is out of reach");

	ssize_t length =
		send(fd, name, strlen(name), MSG_NOSIGNAL) < 0 ? 0 : recv(fd, &answer, 1, 0);

	close(fd);
	return length == 1 ||
	       (length < 0 && errno == EAGAIN
	                ? fail(error, "the recording does not answer; it may be stopped")
	                : fail(error, "the recording has ended, or has its %d marks", MAX_MARKS));
}

int
mark_send(const char *given)
{
	g_autofree char *name = g_strstrip(g_strdup(given));
	g_autoptr(GError) error = NULL;
	const char *inherited = g_getenv(RECORDING_VARIABLE);

	if (!is_valid_name(name, strlen(name)))
		cli_usage(
			"--mark needs a name of 1 to %d bytes of UTF-8, without control characters",
			MAX_NAME);

	g_autofree char *path =
		inherited && *inherited ? g_strdup(inherited) : find_own_recording(&error);

	return path && mark_recording(path, name, &error) ? EXIT_SUCCESS : cli_failure(error);
}
