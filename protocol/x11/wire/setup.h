/* The two halves of connection setup. */
#pragma once

#include "protocol/x11/wire/chunk.h"
#include "protocol/x11/wire/message.h"

enum {
	X11_CLIENT_SETUP_HEADER = 12,
	X11_SERVER_SETUP_HEADER = 8,
};

/* Each returns the length of the setup that `header` begins and sets its byte order, or returns 0
 * if it begins none. A server's is judged by itself unless the client's has fixed the order. */
uint64_t x11_client_setup_length(Slice *header);
uint64_t x11_server_setup_length(Slice *header, bool order_known);

typedef enum {
	X11_SETUP_GENERAL,
	X11_SETUP_SCREEN,
	X11_SETUP_DEPTH,
	X11_SETUP_VISUAL,
	X11_SETUP_DONE,
} X11SetupPart;

/* Picks the parts that matter out of the server's setup as it streams by. All zero to begin. */
typedef struct {
	X11ServerSetup server;
	X11SetupPart part;
	uint64_t offset; /* of that part */
	unsigned screens_left, depths_left, visuals_left;
	uint32_t have;
	uint8_t buffer[40];
} X11SetupReader;

void x11_setup_read(X11SetupReader *setup, X11Chunk chunk, bool little_endian);
