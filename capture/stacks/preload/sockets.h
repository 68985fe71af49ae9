/* The recorded program's sockets to X servers, and the notes about them. Nothing here alters errno.
 */
#pragma once

#include <stdatomic.h>

#include "capture/stacks/notes.h"

typedef struct {
	_Atomic uint64_t name; /* as in notes; 0 unless the descriptor is such a socket */
	_Atomic uint64_t written;
	/* These are guarded by libxcb's lock on the connection. */
	uint32_t writer;         /* the last thread to write */
	uint64_t writer_stack;   /* the id of its stack then, or 0 */
	unsigned n_unawaited;    /* writes whose replies were read since anyone last waited */
	uint64_t last_unawaited; /* `written` at the last of those */
} XSocket;

/* NULL if xcap is gone or out of reach. */
NoteRing *sockets_ring(void);

/* Returns NULL if it cannot be watched. */
XSocket *x_socket_open(int fd);
XSocket *x_socket_find(int fd);
/* No descriptor from here on is an X socket. */
int x_socket_limit(void);

/* Fills in the connection, the thread, the position and the time. Returns the time. */
int64_t x_socket_note(XSocket *socket, Note note);

uint32_t sockets_thread(void);
