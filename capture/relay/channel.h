/* Moves bytes, and the descriptors that travel with them, through non-blocking sockets. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

enum {
	CHANNEL_MAX_FDS = 253, /* the kernel's limit for one message */
};

typedef struct {
	unsigned count;
	int fds[CHANNEL_MAX_FDS];
} ChannelFds;

/* As recv(). Descriptors are added to `fds`; if that is NULL, the kernel closes them. */
ssize_t channel_receive(int socket, uint8_t *bytes, size_t size, ChannelFds *fds);

/* As send(). Once any byte has gone, so have the descriptors, and `fds` is cleared. */
ssize_t channel_send(int socket, const uint8_t *bytes, size_t length, ChannelFds *fds);

void channel_fds_clear(ChannelFds *fds);
