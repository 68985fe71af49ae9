/* One client's connection to the real display, passed on and recorded. */
#pragma once

#include "capture/relay/authority.h"
#include "capture/stacks/stacks.h"

enum {
	BRIDGE_READ_SIZE = 256 * 1024,
};

/* What all the bridges of a relay share. */
typedef struct {
	Recorder *recorder;
	Stacks *stacks; /* or NULL */
	const Authority *authority;
	bool local;
	int epoll_fd;
	int64_t epoch_ns; /* from bridge_epoch() */
	uint8_t *buffer;  /* of BRIDGE_READ_SIZE */
} BridgeContext;

typedef struct Bridge Bridge;

/* The date of the monotonic clock's zero, so that no step of the wall clock enters the trace. */
int64_t bridge_epoch(void);

/* Takes the two non-blocking sockets, and adds them to the epoll set. */
Bridge *bridge_new(const BridgeContext *context, int client_fd, int server_fd, uint32_t pid);
void bridge_free(Bridge *bridge);

/* One of a bridge's sockets: the `data.ptr` of its epoll events. */
typedef struct BridgeEnd BridgeEnd;

bool bridge_end_is_client(const BridgeEnd *end);
void bridge_end_serve(BridgeEnd *end, uint32_t events);

/* Whether nothing more can pass in either direction. */
bool bridge_is_finished(const Bridge *bridge);
/* The client's name, or NULL. */
const char *bridge_program(const Bridge *bridge);
