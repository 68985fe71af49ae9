/* The two displays that the relay stands between: the user's real one, and its own. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/socket.h>

typedef struct {
	struct sockaddr_storage storage;
	socklen_t length;
} DisplayAddress;

typedef struct {
	DisplayAddress address;
	int number, screen;
} RealDisplay;

/* Finds the address at which the display called `name`, which may be NULL, answers. */
bool real_display_find(RealDisplay *display, const char *name, GError **error);

/* A non-blocking socket, or -1 with errno set. Over TCP it may still be connecting. */
int real_display_connect(const RealDisplay *display);

enum {
	PRIVATE_DISPLAY_SOCKETS = 2,
};

typedef struct {
	int number;
	/* Listening: the abstract socket, and the file or, where there can be none, -1. */
	int fds[PRIVATE_DISPLAY_SOCKETS];
} PrivateDisplay;

PrivateDisplay *private_display_new(GError **error);
void private_display_free(PrivateDisplay *display);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PrivateDisplay, private_display_free)
