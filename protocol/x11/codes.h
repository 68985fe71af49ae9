/* Which extension owns which request, event and error codes on one server. */
#pragma once

#include "protocol/x11/tables.h"

/* An extension's number in the catalogue; 0 is none. */
typedef uint16_t X11ExtensionId;

typedef struct {
	X11ExtensionId extension;
	uint8_t first_event, first_error; /* 0 if it has none */
} X11Grant;

/* All zero is empty. */
typedef struct {
	X11Grant grants[256 - X11_FIRST_MAJOR];
	/* The major opcode of each code's owner, or 0. */
	uint8_t event_owners[128 - X11_FIRST_EVENT], error_owners[256 - X11_FIRST_ERROR];
	uint64_t fingerprint; /* of the server's setup; 0 if not seen */
} X11Codes;

/* Codes that contradict those known come from a new server, so the old ones are forgotten. */
void x11_codes_learn(X11Codes *codes, uint8_t major, X11Grant grant, const X11Extension *extension);

/* Likewise if a setup differs from the last. */
void x11_codes_meet_server(X11Codes *codes, uint64_t fingerprint);
