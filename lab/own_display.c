/* The user's own display, made to appear as the desk's X server. */
#include "lab/own_display.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>
#include <xcb/xcb.h>

#include "common/cli.h"
#include "common/cookie.h"
#include "lab/process.h"

typedef union {
	struct sockaddr any;
	struct sockaddr_storage storage;
} ServerAddress;

struct OwnDisplay {
	ServerAddress address;
	socklen_t address_length;
	Xauth *cookie; /* or NULL */
};

typedef struct {
	int from, to;
} SocketCopy;

OwnDisplay *
own_display_find(GError **error)
{
	xcb_connection_t *connection = xcb_connect(NULL, NULL);
	OwnDisplay display = { .address_length = sizeof(display.address) };
	g_autofree char *host = NULL;
	int number;
	bool found = !xcb_connection_has_error(connection) &&
	             xcb_parse_display(NULL, &host, &number, NULL) &&
	             getpeername(xcb_get_file_descriptor(connection), &display.address.any,
	                         &display.address_length) == 0;

	xcb_disconnect(connection);
	if (!found) {
		fail(error,
		     "cannot open your display '%s': set DISPLAY, or leave out --own-display",
		     g_getenv("DISPLAY") ?: "");
		return NULL;
	}
	display.cookie = cookie_find(&display.address.storage, number);
	return g_memdup(&display, sizeof(display));
}

void
own_display_free(OwnDisplay *display)
{
	if (display)
		XauDisposeAuth(display->cookie);
	g_free(display);
}

/* The transports change the display's name on the way, so the entry matches any. */
static bool
share_cookie(const Xauth *cookie, GError **error)
{
	Xauth anywhere = *cookie;
	FILE *file = fopen(PROCESS_AUTHORITY, "we");

	anywhere.family = FamilyWild;
	anywhere.address_length = anywhere.number_length = 0;

	bool written = file && XauWriteAuth(file, &anywhere);

	return (file && fclose(file) == 0 && written) ||
	       fail(error, "cannot pass on the display's cookie: %s", g_strerror(errno));
}

static void *
copy(void *data)
{
	const SocketCopy *flow = data;
	char bytes[64 << 10];
	int on = 1;

	setsockopt(flow->to, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
	for (ssize_t length; (length = read(flow->from, bytes, sizeof(bytes))) > 0;)
		if (send(flow->to, bytes, length, MSG_NOSIGNAL) != length)
			break;
	shutdown(flow->to, SHUT_WR);
	return NULL;
}

static void *
relay(void *data)
{
	g_autofree SocketCopy *requests = data;
	GThread *replies =
		g_thread_new("replies", copy, &(SocketCopy){ requests->to, requests->from });

	copy(requests);
	g_thread_join(replies);
	close(requests->from);
	close(requests->to);
	return NULL;
}

_Noreturn static void
run_bridge(const OwnDisplay *display, int listener)
{
	/* Xorg takes a local client named ssh for a remote one, and so refuses it shared memory,
	 * since the ids of segments mean something else on the host. */
	strncpy(program_invocation_name, "ssh", strlen(program_invocation_name));
	for (int client; (client = accept(listener, NULL, NULL)) >= 0;) {
		SocketCopy flow = { client,
			            socket(display->address.any.sa_family, SOCK_STREAM, 0) };

		if (connect(flow.to, &display->address.any, display->address_length) == 0) {
			g_thread_unref(
				g_thread_new("requests", relay, g_memdup(&flow, sizeof(flow))));
		} else {
			close(flow.from);
			close(flow.to);
		}
	}
	_exit(EXIT_FAILURE);
}

/* Takes IPv4 and, if the kernel has it, IPv6. */
static void *
open_listener(void *data)
{
	int *fd = data;
	/* A wildcard address is all zeros, and both families have the port in the same place. */
	struct sockaddr_in6 any = { .sin6_family = AF_INET6,
		                    .sin6_port = htons(X_TCP_PORT + DESK_DISPLAY_NUMBER) };

	*fd = socket(AF_INET6, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (*fd < 0)
		*fd = socket(any.sin6_family = AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	return GINT_TO_POINTER(*fd >= 0 && bind(*fd, (struct sockaddr *)&any, sizeof(any)) == 0 &&
	                       listen(*fd, SOMAXCONN) == 0);
}

bool
own_display_bridge(const OwnDisplay *display, const Site *desk, GError **error)
{
	int listener;
	pid_t bridge = site_call(desk, open_listener, &listener) ? fork() : -1;

	if (bridge < 0)
		return fail(error, "cannot start the bridge to your display");
	if (bridge == 0)
		run_bridge(display, listener);
	close(listener);
	return !display->cookie || share_cookie(display->cookie, error);
}
