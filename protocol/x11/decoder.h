/* Turns the first bytes of each message into what a trace keeps of it, and follows what the
 * messages of a connection tell about those to come. */
#pragma once

#include "protocol/x11/catalogue.h"
#include "protocol/x11/numbering.h"
#include "protocol/x11/repeats.h"

enum {
	X11_HEAD_SIZE = 320, /* holds any fixed part with a name after it */
	X11_MAX_PROGRAM = 64,
	X11_RECENT_IDS = 61,
};

/* What all connections share. */
typedef struct {
	X11Catalogue *catalogue;
	X11Repeats *repeats;
	size_t numbering_budget;
	uint64_t n_connections;
} X11Context;

typedef enum {
	X11_BIG_REQUESTS_OFF,
	X11_BIG_REQUESTS_ON,
	X11_BIG_REQUESTS_UNKNOWN,
} X11BigRequests;

/* A message whose start has been read. */
typedef struct {
	TraceMessage message;
	char text[TRACE_MAX_TEXT + 1];
} X11Draft;

typedef struct {
	X11Context *context;
	uint64_t serial;
	X11Vocabulary vocabulary;
	X11Numbering numbering;
	X11BigRequests big_requests;
	bool asked_glx_configs;
	X11Opcode flood;                       /* of most requests before the last loss, or 0 */
	uint32_t resource_base, resource_mask; /* 0 if the setup was not seen */
	uint32_t recent_ids[X11_RECENT_IDS];   /* that requests named, by their remainder */
	char program[X11_MAX_PROGRAM + 1];     /* from WM_CLASS, or empty */

	/* The answer now arriving, which may span several replies. */
	struct {
		uint64_t x_seq;
		uint64_t query; /* its digest, or 0 if the answer is not compared */
		X11Digest digest;
		uint64_t bytes_left;
	} answer;
} X11Decoder;

void x11_context_init(X11Context *context, TraceNames *names);
void x11_context_clear(X11Context *context);

void x11_decoder_init(X11Decoder *decoder, X11Context *context, X11Codes *shared);
void x11_decoder_clear(X11Decoder *decoder);

/* The length of a response, from its first X11_RESPONSE_SIZE bytes. */
uint64_t x11_decoder_response_length(const X11Decoder *decoder, Slice header);

/* `head` is the first X11_HEAD_SIZE bytes of `length`, or fewer if the rest were lost. Both leave
 * out the extended length of a big request. The draft lacks its time, length and offset. */
void x11_decoder_request(X11Decoder *decoder, Slice head, uint64_t length, X11Draft *draft);
void x11_decoder_response(X11Decoder *decoder, Slice head, uint64_t length, X11Draft *draft);

/* The rest of a response, in order; `bytes` is NULL for those lost. */
void x11_decoder_response_body(X11Decoder *decoder, const uint8_t *bytes, uint64_t length);
void x11_decoder_response_end(X11Decoder *decoder, X11Draft *draft);

void x11_decoder_lose(X11Decoder *decoder, TraceDirection direction);
