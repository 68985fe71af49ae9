/* Which extension owns which request, event and error codes on one server. */
#pragma once

#include "protocol/x11/schema/schema.h"

enum {
	/* Where the codes that a server gives to extensions begin. */
	X11_FIRST_MAJOR = 128,
	X11_FIRST_EVENT = 64,
	X11_FIRST_ERROR = 128,
};

/* An extension's number in the catalogue; 0 is none. */
typedef uint16_t X11ExtensionId;

typedef struct {
	X11ExtensionId extension;
	uint8_t first_event, first_error; /* 0 if it has none */
} X11ExtensionCodes;

/* All zero is empty. */
typedef struct {
	X11ExtensionCodes by_major[256 - X11_FIRST_MAJOR];
	/* The major opcode of each code's owner, or 0. */
	uint8_t event_owners[128 - X11_FIRST_EVENT], error_owners[256 - X11_FIRST_ERROR];
} X11Codes;

/* Codes that contradict those known come from a new server, so the old ones are forgotten. */
void x11_codes_learn(X11Codes *codes, uint8_t major, X11ExtensionCodes given,
                     const X11Extension *extension);
