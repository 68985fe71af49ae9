/* Numbers a connection's requests, and finds the request that a response speaks of.
 *
 * When requests are lost, so is the count. It goes on, but is short of the server's by an unknown
 * amount, until the pattern of replies shows how much (renumber.h).
 *
 *     1 ... certain | lost | visible ... numbered_from ... begun
 *       numbered              unnumbered    numbered again
 */
#pragma once

#include "common/ring.h"
#include "protocol/x11/wire/message.h"

/* A request that awaits its reply. */
typedef struct {
	uint64_t x_seq;
	uint64_t digest; /* 0 if its answer is not to be compared */
	const X11Type *type;
	X11ExtensionId extension; /* that a QueryExtension asks about */
	uint8_t framing;          /* an X11Framing */
	bool inferred;            /* its name is */
} X11Query;

typedef struct X11RecentAnswers X11RecentAnswers;

typedef struct {
	uint64_t begun;    /* the last request */
	uint64_t answered; /* the last request that the server has spoken of */
	bool completed;    /* that request has had its error or its last reply */

	/* A connection joined with no count: see x11_numbering_align(). */
	bool aligning, heard;
	bool drained;   /* a reply has come that no later query could be mistaken for */
	uint16_t shift; /* the server's numbers, less ours */

	bool count_lost;
	bool renumbered;   /* the count was lost and found again */
	bool past_certain; /* the count is lost, and the server has passed request `certain` */
	uint64_t certain, visible, numbered_from;
	X11RecentAnswers *answers; /* the replies since the count was lost, or NULL */

	/* These grow while `*budget` bytes remain, and then forget their oldest entries. */
	Ring queries;
	Ring opcodes; /* X11Opcode, of the latest requests up to `begun` */
	size_t *budget;
} X11Numbering;

/* The request that a response speaks of. */
typedef struct {
	uint64_t x_seq;
	unsigned flags;        /* X11_MESSAGE_UNNUMBERED and _INFERRED */
	const X11Query *query; /* of a reply, if known; valid until the numbering next changes */
} X11SeqMatch;

void x11_numbering_init(X11Numbering *numbering, size_t *budget);
void x11_numbering_clear(X11Numbering *numbering);

/* Returns the request's number. */
uint64_t x11_numbering_add(X11Numbering *numbering, X11Opcode opcode);
/* The entry for the request just added, for the caller to fill in. */
X11Query *x11_numbering_await(X11Numbering *numbering);

/* Takes the number in a response, and returns it as we count. */
uint16_t x11_numbering_align(X11Numbering *numbering, uint16_t server_seq);
/* The client is known to have sent so many requests before the first that we shall see. */
void x11_numbering_set_count(X11Numbering *numbering, uint64_t count);

X11SeqMatch x11_numbering_place_reply(X11Numbering *numbering, uint16_t short_seq, uint64_t length);
X11SeqMatch x11_numbering_place_error(X11Numbering *numbering, uint16_t short_seq,
                                      X11Opcode opcode);
X11SeqMatch x11_numbering_place_event(X11Numbering *numbering, uint16_t short_seq);
/* The request last placed will get no further answer. */
void x11_numbering_complete(X11Numbering *numbering);

void x11_numbering_lose_requests(X11Numbering *numbering);
/* Responses were lost, up to now. */
void x11_numbering_skip_responses(X11Numbering *numbering);

/* The numbered query that a reply would answer, or NULL. */
const X11Query *x11_numbering_find_reply(const X11Numbering *numbering, uint16_t short_seq);
/* The index of the first query numbered `x_seq` or later. */
uint32_t x11_numbering_search(const X11Numbering *numbering, uint64_t x_seq);
/* False if the request is forgotten, or was not seen. */
bool x11_numbering_opcode(const X11Numbering *numbering, uint64_t x_seq, X11Opcode *opcode);

/* From 0, the oldest. */
static inline X11Query *
x11_numbering_query(const X11Numbering *numbering, uint32_t index)
{
	return ring_at(&numbering->queries, X11Query, index);
}

static inline bool
x11_query_fits(const X11Query *query, uint64_t reply_length)
{
	const X11Layout *reply = &query->type->reply;
	uint64_t least = MAX(x11_pad(reply->size), X11_RESPONSE_SIZE);

	return reply->stride ? reply_length >= least : reply_length == least;
}
