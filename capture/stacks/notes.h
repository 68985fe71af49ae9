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

/* The variable that holds the ring's name. */
#define NOTES_VARIABLE "XCAP_NOTES"

enum {
	NOTE_MAX_FRAMES = 64,
	NOTE_MAX_TEXT = 4352,
};

typedef enum {
	NOTE_CONNECTION, /* `connection`, `pid`, `watched`; `text` is the program's name */
	NOTE_MODULE,     /* `id`; `text` is "IDENTITY PATH", as xcap-symbols takes it */
	NOTE_STACK,      /* `id`, `frames`; it follows the notes of their modules */
	NOTE_WAIT,       /* `connection`, `x_seq`; `id` is that of an earlier stack */
} NoteKind;

typedef struct {
	uint64_t module; /* an id, or 0 for code that no file holds */
	uint64_t offset; /* of the call, as the module's symbols count */
} NoteFrame;

typedef struct {
	uint16_t length; /* of the body */
	uint8_t kind;
	uint8_t watched;
	union {
		uint32_t pid, x_seq;
	};
	uint64_t connection, id;
} Note;

typedef union {
	NoteFrame frames[NOTE_MAX_FRAMES];
	char text[NOTE_MAX_TEXT]; /* not terminated */
} NoteBody;

typedef struct NoteRing NoteRing;

/* Each returns NULL, with errno set, on failure. Neither keeps a descriptor. */
NoteRing *note_ring_create(const char *name);
NoteRing *note_ring_open(const char *name);
void note_ring_destroy(NoteRing *ring, const char *name);

/* The application must not wait for us: a note with no room is dropped, and so are all after it. */
bool note_ring_put(NoteRing *ring, const Note *note, const void *body);
bool note_ring_take(NoteRing *ring, Note *note, NoteBody *body);
bool note_ring_has_dropped(const NoteRing *ring);

/* FNV-1a. Never 0. */
uint64_t note_hash(uint64_t seed, const void *bytes, size_t length);

/* Names for a connection, which the client and xcap can each work out alone. */
uint64_t note_tcp_connection(const uint8_t client_address[16], uint16_t client_port,
                             uint16_t server_port);
/* 0 if the client's socket has no address. */
uint64_t note_unix_connection(const struct sockaddr_storage *client_address, socklen_t length);
