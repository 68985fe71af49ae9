/* X traffic written as text, so that a test's cases can be data.
 *
 * Each line is one write: `>` from the client or `<` from the server, then its bytes.
 *
 *     43  0x2b     a byte                    'text    bytes, with | for NUL, padded to 4
 *     1:2  7:4     16 or 32 bits             +20      so many zeros
 *     ...          zeros up to byte 32       ?8       so many bytes that the capture lost
 *     x100         last: the line is sent so many times
 */
#pragma once

#include "capture/recorder.h"

#define SCRIPT_CLIENT_SETUP                                                                        \
	"> order 0 11:2 0:2 18:2 16:2 0:2 'MIT-MAGIC-COOKIE-1 'sixteen-byte-key\n"

/* Ids from 0x200000; a 640x480 screen whose root, 0x50, has the second of its two visuals. */
#define SCRIPT_SERVER_SETUP                                                                        \
	"< 1 0 11:2 0:2 37:2 1:4 0x200000:4 0x1fffff:4 0:4 3:2 65535:2 1 1 +10 'org +8 "           \
	"0x50:4 0x20:4 +12 640:2 480:2 +8 0x22:4 0 0 24 2 1 0 0:2 +4 24 0 2:2 +4 "                 \
	"0x21:4 5 +19 0x22:4 4 +19\n"

#define SCRIPT_SETUP SCRIPT_CLIENT_SETUP SCRIPT_SERVER_SETUP

typedef struct {
	bool big_endian;
	size_t segment; /* the most bytes in a packet; 0 for any number */
	bool reversed;  /* the recorder is told the wrong directions */
} ScriptShape;

void script_play(RecorderConnection *connection, const char *script, ScriptShape shape);

/* Gives each packet's bytes to a function instead. */
typedef void (*ScriptWriter)(void *data, TraceDirection direction, const uint8_t *bytes,
                             size_t length);
void script_write(const char *script, ScriptShape shape, ScriptWriter writer, void *data);
