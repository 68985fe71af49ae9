/* The two displays that the relay stands between: the user's real one, and its own. */
#include "capture/relay/display.h"

#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>
#include <xcb/xcb.h>

#include "common/cli.h"

enum {
	CONNECT_TIMEOUT_S = 10,
	/* Above the numbers that servers and sshd take. */
	FIRST_PRIVATE_NUMBER = 2000,
	PRIVATE_NUMBERS = 50000,
};

static DisplayAddress
unix_address(int number, bool abstract)
{
	DisplayAddress address = { 0 };
	struct sockaddr_un *un = (struct sockaddr_un *)&address.storage;
	int length = g_snprintf(un->sun_path + abstract, sizeof(un->sun_path) - 1,
	                        "/tmp/.X11-unix/X%d", number);

	un->sun_family = AF_UNIX;
	address.length = offsetof(struct sockaddr_un, sun_path) + 1 + length;
	return address;
}

static int
close_failed(int fd)
{
	int problem = errno;

	close(fd);
	errno = problem;
	return -1;
}

static int
connect_to(const DisplayAddress *address, int flags)
{
	static const struct timeval timeout = { .tv_sec = CONNECT_TIMEOUT_S };
	static const int on = 1;
	int fd = socket(address->storage.ss_family, SOCK_STREAM | SOCK_CLOEXEC | flags, 0);

	if (fd < 0)
		return -1;
	setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout));
	if (address->storage.ss_family != AF_UNIX) {
		/* As libxcb has them. */
		setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
		setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof(on));
	}
	if (connect(fd, (const struct sockaddr *)&address->storage, address->length) == 0)
		return fd;
	if (errno == EINPROGRESS && (flags & SOCK_NONBLOCK))
		return fd;
	if (errno == EINPROGRESS)
		errno = ETIMEDOUT;
	return close_failed(fd);
}

int
real_display_connect(const RealDisplay *display)
{
	/* A Unix socket cannot connect in the background: it would fail on a full backlog. */
	bool is_unix = display->address.storage.ss_family == AF_UNIX;
	int fd = connect_to(&display->address, is_unix ? 0 : SOCK_NONBLOCK);

	if (fd >= 0 && is_unix)
		fcntl(fd, F_SETFL, O_NONBLOCK);
	return fd;
}

/* A connection that sends no setup is not yet a client, so its end does not reset the server. */
static bool
try_address(RealDisplay *display, DisplayAddress address)
{
	int fd = connect_to(&address, 0);

	if (fd < 0)
		return false;
	close(fd);
	display->address = address;
	return true;
}

/* Returns NULL, or what went wrong. */
static const char *
try_host(RealDisplay *display, const char *host)
{
	const struct addrinfo hints = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV };
	g_autofree char *port = g_strdup_printf("%u", X_TCP_PORT + (unsigned)display->number);
	g_autofree char *bare = g_strstrip(g_strdelimit(g_strdup(host), "[]", ' '));
	struct addrinfo *results;
	int code = getaddrinfo(bare, port, &hints, &results);
	const char *problem = NULL;

	if (code)
		return gai_strerror(code);
	for (const struct addrinfo *result = results; result; result = result->ai_next) {
		DisplayAddress address = { .length = result->ai_addrlen };

		memcpy(&address.storage, result->ai_addr, result->ai_addrlen);
		problem = try_address(display, address) ? NULL : g_strerror(errno);
		if (!problem)
			break;
	}
	freeaddrinfo(results);
	return problem;
}

/* In libxcb's order. */
static const char *
try_local(RealDisplay *display, bool tcp_too)
{
	if (try_address(display, unix_address(display->number, true)) ||
	    try_address(display, unix_address(display->number, false)))
		return NULL;

	const char *problem = g_strerror(errno);

	return tcp_too && !try_host(display, "localhost") ? NULL : problem;
}

/* PATH or PATH.SCREEN, as libxcb 1.17 takes it. The cookie is filed under the display's number,
 * which the socket's name may end in. */
static const char *
try_path(RealDisplay *display, const char *name)
{
	DisplayAddress address = { .length = sizeof(struct sockaddr_un) };
	struct sockaddr_un *un = (struct sockaddr_un *)&address.storage;
	g_autofree char *path = g_strdup(name);
	char *dot = strrchr(path, '.');
	guint64 screen = 0;

	if (dot && !g_file_test(path, G_FILE_TEST_EXISTS) &&
	    g_ascii_string_to_unsigned(dot + 1, 10, 0, UINT8_MAX, &screen, NULL))
		*dot = '\0';

	const char *digits = path + strlen(path);

	while (g_ascii_isdigit(digits[-1]))
		digits--;
	display->number = strchr("X:", digits[-1]) ? atoi(digits) : 0;
	display->screen = screen;
	un->sun_family = AF_UNIX;
	if (g_strlcpy(un->sun_path, path, sizeof(un->sun_path)) >= sizeof(un->sun_path))
		return g_strerror(ENAMETOOLONG);
	return try_address(display, address) ? NULL : g_strerror(errno);
}

bool
real_display_find(RealDisplay *display, const char *name, GError **error)
{
	g_autofree char *host = NULL;
	const char *problem;

	if (!name || !*name)
		return fail(error, "DISPLAY is not set; run this on a desktop with X or Xwayland, "
		                   "inside ssh -X, or under xvfb-run");
	if (*name == '/' || g_str_has_prefix(name, "unix:/"))
		problem = try_path(display, strchr(name, '/'));
	else if (!xcb_parse_display(name, &host, &display->number, &display->screen))
		return fail(error, "DISPLAY is '%s', which is not like :0 or localhost:10.0", name);
	else if (g_str_has_prefix(name, "unix/") || g_str_equal(host, "unix"))
		problem = try_local(display, false);
	else
		problem = *host ? try_host(display, host) : try_local(display, true);
	if (problem)
		return fail(error,
		            "cannot reach display %s: %s; check DISPLAY, and that its server "
		            "is running",
		            name, problem);
	return true;
}

static const char *
path_of(const DisplayAddress *address)
{
	return ((const struct sockaddr_un *)&address->storage)->sun_path;
}

static int
listen_on(DisplayAddress address)
{
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (fd < 0)
		return -1;
	/* On Linux this is the mode that bind() gives the file. */
	fchmod(fd, 0600);
	if (bind(fd, (const struct sockaddr *)&address.storage, address.length) < 0 ||
	    listen(fd, SOMAXCONN) < 0)
		return close_failed(fd);
	return fd;
}

/* libxcb tries the abstract socket first, so we must hold that. The file is for other libraries
 * and for sandboxes; it is left out where no X server has made the folder, as on an ssh host. */
static bool
listen_on_both(PrivateDisplay *display)
{
	display->fds[0] = listen_on(unix_address(display->number, true));
	if (display->fds[0] < 0)
		return false;
	display->fds[1] = listen_on(unix_address(display->number, false));
	if (display->fds[1] < 0 && errno == EADDRINUSE) {
		close_failed(display->fds[0]);
		return false;
	}
	return true;
}

PrivateDisplay *
private_display_new(GError **error)
{
	g_autofree PrivateDisplay *display = g_new0(PrivateDisplay, 1);

	/* From the process id, so that a daemon left by one recording does not join the next. */
	for (int i = 0; i < PRIVATE_NUMBERS; i++) {
		display->number = FIRST_PRIVATE_NUMBER + (getpid() + i) % PRIVATE_NUMBERS;
		if (listen_on_both(display))
			return g_steal_pointer(&display);
		if (errno != EADDRINUSE)
			break;
	}
	fail(error, "cannot make a display for the command: %s", g_strerror(errno));
	return NULL;
}

void
private_display_free(PrivateDisplay *display)
{
	if (!display)
		return;
	if (display->fds[1] >= 0) {
		DisplayAddress file = unix_address(display->number, false);

		unlink(path_of(&file));
		close(display->fds[1]);
	}
	close(display->fds[0]);
	g_free(display);
}
