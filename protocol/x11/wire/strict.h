/* Judges whether bytes that may lie anywhere in a stream are the start of a message. */
#pragma once

#include "protocol/x11/wire/decoder.h"

enum {
	X11_STRICT_HEAD = 32, /* the bytes of a message that are judged */
	X11_STRICT_PROOF = 16,
	X11_STRICT_CROSS_CHECKS = 2,
};

/* What a chain of headers, each where the one before says, has shown. All zero to begin. */
typedef struct {
	unsigned score; /* the headers that passed every test */
	unsigned n_headers;
	unsigned cross_checks; /* responses that agree with requests really sent */
	uint32_t ids[4];       /* named by its latest requests */
	bool has_seq, has_reply;
	uint16_t short_seq, reply_seq;
} X11Evidence;

/* The length that a header claims, or 0 if it can be no message. `head` has the header whole. */
uint64_t x11_strict_length(const X11Decoder *decoder, X11Direction direction, Slice head);

/* Adds the message to the evidence, or returns false if it breaks the chain. `head` is its first
 * X11_STRICT_HEAD bytes. */
bool x11_strict_judge(const X11Decoder *decoder, X11Direction direction, Slice head,
                      uint64_t length, bool fills_segment, X11Evidence *evidence);

bool x11_strict_is_proof(X11Direction direction, const X11Evidence *evidence);

/* Whether all that a client wrote or read in one call begins with a message. It nearly always does,
 * so this asks for no proof. */
bool x11_strict_is_start(const X11Decoder *decoder, X11Direction direction, Slice bytes);
