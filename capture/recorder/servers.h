/* The servers that connections go to, told apart by address and port. */
#pragma once

#include "capture/recorder.h"
#include "protocol/x11/model/codes.h"

/* The server that now listens at one address and port. */
typedef struct {
	unsigned n_references;
	uint32_t id; /* 0 until a connection to it is recorded */
	X11Server *model;
	X11Codes codes;
	uint32_t release, root; /* from its last setup, or 0 */
} RecorderServer;

typedef struct RecorderServers RecorderServers;

RecorderServers *servers_new(void);
void servers_free(RecorderServers *servers);

/* The codes that a server on this port starts with, whatever its address. */
X11Codes *servers_assumed(RecorderServers *servers, uint16_t port);

RecorderServer *servers_acquire(RecorderServers *servers, const RecorderEnd *end);
void server_release(RecorderServer *server);

/* Gives the server an id if it has none, and returns it. */
uint32_t servers_id(RecorderServers *servers, RecorderServer *server);

/* The server has accepted a client. If that shows it to be another server than before, or to have
 * reset, it gets a new id and an empty model. */
void servers_accept(RecorderServers *servers, RecorderServer *server, uint32_t client,
                    const X11ServerSetup *setup);
