/* From the codes in a message to its type and its name in a trace. */
#pragma once

#include "protocol/x11/codes.h"

typedef struct X11Catalogue X11Catalogue;

/* A connection's own knowledge, and what others have learnt of the same server. */
typedef struct {
	X11Catalogue *catalogue;
	X11Codes own, *shared;
} X11Vocabulary;

typedef struct {
	const X11Type *type; /* NULL if the tables lack it; the name then gives numbers */
	const TraceName *name;
	bool inferred; /* from the shared codes */
} X11Identity;

X11Catalogue *x11_catalogue_new(TraceNames *names);
void x11_catalogue_free(X11Catalogue *catalogue);

/* Any bytes may name an extension; a NUL follows them. Returns 0 once there are too many. */
X11ExtensionId x11_catalogue_extension(X11Catalogue *catalogue, const char *name, size_t length);
void x11_catalogue_learn(const X11Catalogue *catalogue, X11Codes *codes, uint8_t major,
                         X11Grant grant);

const TraceName *x11_catalogue_name(X11Catalogue *catalogue, const X11Type *type);
/* For a reply whose request was not seen. */
const TraceName *x11_catalogue_unknown(X11Catalogue *catalogue);

/* These two add no name to the trace, so they suit bytes that may be no message. */
const X11Type *x11_request_type(const X11Vocabulary *vocabulary, X11Opcode opcode);
bool x11_major_is_known(const X11Vocabulary *vocabulary, uint8_t major);

X11Identity x11_identify_request(const X11Vocabulary *vocabulary, X11Opcode opcode);
X11Identity x11_identify_event(const X11Vocabulary *vocabulary, Slice event);
X11Identity x11_identify_error(const X11Vocabulary *vocabulary, uint8_t code);
