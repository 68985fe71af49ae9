/* From the codes in a message to its type and meaning. */
#pragma once

#include "protocol/x11/model/codes.h"
#include "protocol/x11/wire/message.h"

typedef struct X11Catalogue X11Catalogue;

/* The extension codes that a connection asked for, and those that others got from its server. */
typedef struct {
	X11Catalogue *catalogue;
	X11Codes own, *shared;
} X11KnownCodes;

typedef struct {
	const X11Type *type;
	bool inferred; /* from the shared codes */
} X11Identity;

typedef struct {
	const X11Meaning *meaning;
	uint16_t id_offset; /* of its first resource id, or 0 */
} X11TypeFacts;

/* The types that it makes up, for messages that xcb-proto lacks, last as long as it does. */
X11Catalogue *x11_catalogue_new(void);
void x11_catalogue_free(X11Catalogue *catalogue);

/* Any bytes may name an extension. Returns 0 once there are too many. */
X11ExtensionId x11_catalogue_extension(X11Catalogue *catalogue, const char *name, size_t length);
void x11_catalogue_learn(const X11Catalogue *catalogue, X11Codes *codes, uint8_t major,
                         X11ExtensionCodes given);

const X11TypeFacts *x11_catalogue_facts(X11Catalogue *catalogue, const X11Type *type);
/* For a reply whose request was not seen. */
const X11Type *x11_catalogue_unknown(X11Catalogue *catalogue);

/* These two make up no type, so they suit bytes that may be no message. */
const X11Type *x11_request_type(const X11KnownCodes *codes, X11Opcode opcode);
bool x11_major_is_known(const X11KnownCodes *codes, uint8_t major);

X11Identity x11_identify_request(const X11KnownCodes *codes, X11Opcode opcode);
X11Identity x11_identify_event(const X11KnownCodes *codes, Slice event);
X11Identity x11_identify_error(const X11KnownCodes *codes, uint8_t code);
