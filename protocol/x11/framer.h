/* Cuts the two byte streams of an X connection into messages.
 *
 * It does no I/O, skips bodies by count and allocates nothing per message. Every byte ends up in a
 * setup, a message or an undecoded extent. A stream that does not begin with its setup, or that
 * loses a header, is searched for a boundary (search.h); docs/decoding.md gives the method. */
#pragma once

#include "protocol/x11/decoder.h"

typedef struct X11Framer X11Framer;

/* What is passed lasts for the call. */
typedef struct {
	void (*message)(void *data, const TraceMessage *message);
	/* `server` is NULL for the client's half. */
	void (*setup)(void *data, int64_t time_ns, uint64_t length, const TraceServer *server);
	void (*undecoded)(void *data, int64_t time_ns, TraceExtent extent);
} X11Sink;

/* Borrows all its arguments. `shared` is what connections to this server have learnt of it. */
X11Framer *x11_framer_new(X11Context *context, X11Codes *shared, const X11Sink *sink, void *data);
void x11_framer_free(X11Framer *framer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(X11Framer, x11_framer_free)

/* A search is quickest if each call brings one whole segment. */
void x11_framer_data(X11Framer *framer, TraceDirection direction, int64_t time_ns,
                     const uint8_t *bytes, size_t length);
void x11_framer_hole(X11Framer *framer, TraceDirection direction, int64_t time_ns, uint64_t length);

/* Reports what is left as undecoded, and returns the number of messages cut short. */
unsigned x11_framer_finish(X11Framer *framer, int64_t time_ns);

/* The name in the client's WM_CLASS, or NULL. */
const char *x11_framer_program(const X11Framer *framer);
/* Whether bytes still undecoded had a look of X about them. */
bool x11_framer_has_hint(const X11Framer *framer);
