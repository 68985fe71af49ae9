/* The program's own sleeps on its X sockets. */
#pragma once

#include <poll.h>

/* poll(), with no note taken. */
int sleeps_plain_poll(struct pollfd *fds, nfds_t count, int timeout_ms);
