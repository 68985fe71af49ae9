/* One client's connection to the real display, passed on and recorded. */
#pragma once

#include "capture/controls.h"
#include "capture/relay/authority.h"
#include "capture/relay/holds.h"

enum {
	BRIDGE_READ_SIZE = 256 * 1024,
};

/* What all the bridges of a relay share. */
typedef struct {
	Recording *recording;
	Controls *controls;
	const Authority *authority;
	int epoll_fd;
	int closing_fd;  /* to the server, from the last bridge to end; or -1 */
	uint8_t *buffer; /* of BRIDGE_READ_SIZE */
	HoldBudget budget;
	unsigned n_holding; /* bridges that are holding an answer back */
	int64_t traffic_ns; /* when any last passed bytes on, by the monotonic clock */
} BridgeContext;

typedef struct Bridge Bridge;

/* Takes the two non-blocking sockets, and adds them to the epoll set. */
Bridge *bridge_new(BridgeContext *context, int client_fd, int server_fd, uint32_t pid);
void bridge_free(Bridge *bridge);

/* One of a bridge's sockets: the `data.ptr` of its epoll events. */
typedef struct BridgeEnd BridgeEnd;

bool bridge_end_is_client(const BridgeEnd *end);
void bridge_end_serve(BridgeEnd *end, uint32_t events);

/* Ends the bridge's hold if that is due at `now_ns`, on the monotonic clock. Returns when to call
 * again, or INT64_MAX. */
int64_t bridge_release_if_due(Bridge *bridge, int64_t now_ns);

/* If the client has closed its socket, passes on what it left there, and then the close. */
void bridge_drain_if_closed(Bridge *bridge);

/* Whether nothing more can pass in either direction. */
bool bridge_is_finished(const Bridge *bridge);
/* The client's name, or NULL. */
const char *bridge_program(const Bridge *bridge);
