/* Finds a display's MIT-MAGIC-COOKIE-1 in the user's authority file. */
#pragma once

#include <X11/Xauth.h>
#include <sys/socket.h>

/* Each returns NULL if there is none. The caller frees the entry with XauDisposeAuth(). */
Xauth *cookie_find(const struct sockaddr_storage *address, int number);
Xauth *cookie_find_local(int number);
