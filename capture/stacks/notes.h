/* What the preload library tells xcap, through a ring in shared memory.
 *
 * A note costs no system call and wakes nobody, and xcap can see that there is none for the price
 * of one load. Any thread of any process may write; xcap alone reads. No GLib: this is linked into
 * other people's programs. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/socket.h>

#include "common/units.h"

/* The variable that holds the ring's name. */
#define NOTES_VARIABLE "XCAP_NOTES"

enum {
	NOTE_MAX_FRAMES = 64,
	NOTE_MAX_TEXT = 4352,
	NOTE_MAX_NAME = 256,
	NOTE_LEAST_SLEEP_NS = MILLISECOND, /* that is worth a record */
};

typedef enum {
	NOTE_MODULE,   /* `id`; `text` is "IDENTITY PATH", as xcap-symbols takes it */
	NOTE_FUNCTION, /* `id`, `function` */
	NOTE_STACK,    /* `id`, `frames`; it follows the notes of their modules and functions */
	/* The rest have `connection`, `thread`, `position` and `time_ns`. */
	NOTE_CONNECTION, /* `pid`, `parent`; `text` is the program's name */
	NOTE_WRITER, /* the thread is about to write, and another thread or stack `id` wrote last */
	NOTE_SLEEP,  /* it is about to sleep until the connection is readable */
	NOTE_WAKE,
	NOTE_WAIT,         /* it has collected the answer to `x_seq`; `id` is a stack's, or 0 */
	NOTE_UNSEEN_WAITS, /* until the next NOTE_WAIT, it may wait in a way that is not noted */
} NoteKind;

typedef enum {
	NOTE_SLEPT = 1 << 0,      /* the thread's last sleep was within this same call to libxcb */
	NOTE_SLEPT_LONG = 1 << 1, /* for NOTE_LEAST_SLEEP_NS or more */
	NOTE_WROTE = 1 << 2,      /* it has written since its last NOTE_WAIT */
	NOTE_READABLE = 1 << 3,   /* why it woke, unless for another descriptor or a signal */
	NOTE_TIMED_OUT = 1 << 4,
} NoteFlags;

typedef struct {
	uint64_t module; /* the id of a module or a function, or 0 for code that no file holds */
	uint64_t offset; /* of the call, as the module's symbols count; in a function, the line */
} NoteFrame;

typedef struct {
	uint16_t length; /* of the body */
	uint8_t kind;
	uint8_t flags;
	uint32_t thread;
	union {
		uint64_t x_seq;
		struct {
			uint32_t pid, parent;
		};
	};
	uint64_t connection, id;
	uint64_t position; /* the bytes written to the connection so far */
	int64_t time_ns;   /* on the monotonic clock */
} Note;

/* A Python function. Each string is in UCS-4, and ends with a zero. */
typedef struct {
	uint32_t name[NOTE_MAX_NAME], path[NOTE_MAX_NAME];
} NoteFunction;

typedef union {
	NoteFunction function;
	NoteFrame frames[NOTE_MAX_FRAMES];
	char text[NOTE_MAX_TEXT]; /* not terminated */
} NoteBody;

typedef struct NoteRing NoteRing;

/* Each returns NULL, with errno set, on failure. Neither keeps a descriptor. */
NoteRing *note_ring_create(const char *name, bool wants_stacks);
NoteRing *note_ring_open(const char *name);
void note_ring_destroy(NoteRing *ring, const char *name);

/* The application must not wait for us: a note with no room is dropped, and so are all after it. */
bool note_ring_put(NoteRing *ring, const Note *note, const void *body);
bool note_ring_take(NoteRing *ring, Note *note, NoteBody *body);
bool note_ring_has_dropped(const NoteRing *ring);
bool note_ring_wants_stacks(const NoteRing *ring);

/* FNV-1a. Never 0. */
uint64_t note_hash(uint64_t seed, const void *bytes, size_t length);

/* Names for a connection, which the client and xcap can each work out alone. */
uint64_t note_tcp_connection(const uint8_t client_address[16], uint16_t client_port,
                             uint16_t server_port);
/* 0 if the client's socket has no address. */
uint64_t note_unix_connection(const struct sockaddr_storage *client_address, socklen_t length);
