/* Cuts the two byte streams of an X connection into messages.
 *
 * It does no I/O, skips bodies by count and allocates nothing per message. Every byte ends up in a
 * setup, a message or an undecoded extent. A stream that does not begin with its setup, or that
 * loses a header, is searched for a boundary (search.h); docs/decoding.md gives the method. */
#pragma once

#include "protocol/x11/wire/decoder.h"

typedef struct X11Framer X11Framer;

/* Any of these may be NULL. What is passed lasts for the call. */
typedef struct {
	/* A message has been named and numbered, though its body may be still to come. */
	void (*head)(void *data, const X11Message *message);
	void (*message)(void *data, const X11Message *message);
	void (*setup)(void *data, const X11Setup *setup);
	void (*undecoded)(void *data, X11Direction direction, int64_t time_ns, uint64_t offset,
	                  uint64_t length);
} X11Sink;

/* Borrows all its arguments. `shared` is what connections to this server have learnt of it. */
X11Framer *x11_framer_new(X11Context *context, X11Codes *shared, const X11Sink *sink, void *data);
void x11_framer_free(X11Framer *framer);

/* Before the first bytes: the streams have begun already, each chunk will be one whole write or
 * read by a little-endian client, and the shared codes are the server's own word. */
void x11_framer_join(X11Framer *framer);
X11Numbering *x11_framer_numbering(X11Framer *framer);

/* `bytes` is NULL for bytes that were lost. A search is quickest if each call brings one whole
 * segment. */
void x11_framer_feed(X11Framer *framer, X11Direction direction, int64_t time_ns,
                     const uint8_t *bytes, uint64_t length);

/* How many of the last bytes fed belong to a message whose head is incomplete. A caller that
 * alters messages in line holds these back. */
size_t x11_framer_partial_head(const X11Framer *framer, X11Direction direction);

/* How many of the server's next bytes, not yet fed, are certainly its setup or replies. */
size_t x11_framer_leading_replies(const X11Framer *framer, const uint8_t *bytes, size_t length);

/* Reports what is left as undecoded, and returns the number of messages cut short. */
unsigned x11_framer_finish(X11Framer *framer, int64_t time_ns);

/* Whether some undecoded bytes looked like several X messages in a row. */
bool x11_framer_has_hint(const X11Framer *framer);
