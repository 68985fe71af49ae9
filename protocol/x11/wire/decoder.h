/* Names and numbers each message from its first bytes, and follows what the messages of a
 * connection tell about those to come. */
#pragma once

#include "protocol/x11/wire/catalogue.h"
#include "protocol/x11/wire/numbering.h"
#include "protocol/x11/wire/repeats.h"

enum {
	X11_RECENT_IDS = 61,
};

/* What all connections share. */
typedef struct {
	X11Catalogue *catalogue;
	X11Repeats *repeats; /* NULL if answers are not compared */
	size_t max_bytes;    /* of a message, to keep for the sink; its head is kept anyway */
	size_t kept_bytes;   /* of all the messages that are still arriving */
	size_t numbering_budget;
	uint64_t n_connections;
} X11Context;

typedef enum {
	X11_BIG_REQUESTS_OFF,
	X11_BIG_REQUESTS_ON,
	X11_BIG_REQUESTS_UNKNOWN,
} X11BigRequests;

typedef struct {
	X11Context *context;
	uint64_t serial;
	X11KnownCodes codes;
	X11Numbering numbering;
	X11BigRequests big_requests;
	bool asked_glx_configs;
	X11Opcode usual_opcode;              /* of most requests before the last loss, or 0 */
	uint32_t recent_ids[X11_RECENT_IDS]; /* that requests named, by their remainder */

	/* The answer now arriving, which may span several replies. */
	struct {
		uint64_t x_seq;
		uint64_t query; /* its digest, or 0 if the answer is not compared */
		uint64_t digest;
		uint64_t bytes_left;
		struct XXH64_state_s *body; /* the digest of a reply longer than its head */
	} answer;
} X11Decoder;

void x11_context_init(X11Context *context, bool find_repeats);
void x11_context_clear(X11Context *context);

void x11_decoder_init(X11Decoder *decoder, X11Context *context, X11Codes *shared);
void x11_decoder_clear(X11Decoder *decoder);

/* The length of a response, from its first X11_RESPONSE_SIZE bytes. */
uint64_t x11_decoder_response_length(const X11Decoder *decoder, Slice header);

/* These fill in a message that has its `size`, and its head in `bytes`. */
void x11_decoder_request(X11Decoder *decoder, X11Message *message);
void x11_decoder_response(X11Decoder *decoder, X11Message *message);

/* The rest of a response, in order; `bytes` is NULL for those lost. */
void x11_decoder_response_body(X11Decoder *decoder, const uint8_t *bytes, uint64_t length);
void x11_decoder_response_end(X11Decoder *decoder, X11Message *message);

void x11_decoder_lose(X11Decoder *decoder, X11Direction direction);
