/* Recovers the numbers of requests after some were lost, from the pattern of their replies.
 *
 * Every query is answered, in order, so the gaps between the numbers that answers echo are the
 * gaps between queries. A run of answers is laid against the queries in each possible position. It
 * must fit only one, and that must end at the last request sent, as it does whenever a client
 * waits. Evenly spaced answers prove nothing, since they would also fit queries that were lost. */
#include "protocol/x11/renumber.h"

enum {
	MAX_ANSWERS = 64,
	LEAST_MATCHES = 5,
};

typedef struct {
	uint64_t length;
	uint64_t begun; /* the last request sent before it came */
	uint16_t echo;
} Answer;

struct X11Echoes {
	Answer ring[MAX_ANSWERS];
	uint64_t count;
};

/* From 0, the latest. */
static const Answer *
answer_at(const X11Echoes *echoes, unsigned age)
{
	return &echoes->ring[(echoes->count - 1 - age) % MAX_ANSWERS];
}

static uint16_t
gap_before(const X11Echoes *echoes, unsigned age)
{
	return answer_at(echoes, age)->echo - answer_at(echoes, age + 1)->echo;
}

static bool
is_distinctive(const X11Echoes *echoes)
{
	return echoes->count >= LEAST_MATCHES && (gap_before(echoes, 0) != gap_before(echoes, 2) ||
	                                          gap_before(echoes, 1) != gap_before(echoes, 3));
}

/* Whether the answers fit if the latest belongs to query `index`. */
static bool
answers_fit(const X11Numbering *numbering, uint32_t index)
{
	const X11Echoes *echoes = numbering->echoes;
	uint64_t x_seq = x11_numbering_query(numbering, index)->x_seq;
	unsigned n_answers = MIN(echoes->count, MAX_ANSWERS), matches = 0;

	for (unsigned age = 0; age < n_answers; age++) {
		const Answer *answer = answer_at(echoes, age);
		const X11Query *query = x11_numbering_query(numbering, index);
		X11Opcode opcode;

		if (age > 0)
			x_seq -= MIN(x_seq, gap_before(echoes, age - 1));
		if (x_seq > answer->begun || query->x_seq > x_seq)
			return false;
		if (query->x_seq == x_seq) {
			if (answer->length != X11_RENUMBER_ERROR &&
			    !x11_query_fits(query, answer->length))
				return false;
			matches++;
			if (index-- == 0)
				break;
		} else if (answer->length != X11_RENUMBER_ERROR &&
		           x11_numbering_opcode(numbering, x_seq, &opcode) &&
		           opcode >> 8 < X11_FIRST_MAJOR) {
			/* Only an extension's request may have a reply that we did not expect. */
			return false;
		}
	}
	return matches >= LEAST_MATCHES;
}

const X11Query *
x11_renumber_note(X11Numbering *numbering, uint16_t echo, uint64_t length)
{
	X11Echoes *echoes = numbering->echoes ?: (numbering->echoes = g_new0(X11Echoes, 1));
	uint32_t oldest = numbering->n_queries - MIN(numbering->n_queries, X11_RENUMBER_REACH);
	uint32_t newest = numbering->n_queries - 1;

	if (echoes->count > 0 && answer_at(echoes, 0)->echo == echo)
		return NULL; /* one of a series */
	echoes->ring[echoes->count++ % MAX_ANSWERS] = (Answer){ length, numbering->begun, echo };
	if (length == X11_RENUMBER_ERROR || !is_distinctive(echoes))
		return NULL;

	if (numbering->n_queries == 0 ||
	    x11_numbering_query(numbering, newest)->x_seq != numbering->begun ||
	    !answers_fit(numbering, newest))
		return NULL;
	for (uint32_t rival = newest; rival-- > oldest;)
		if (answers_fit(numbering, rival))
			return NULL;
	return x11_numbering_query(numbering, newest);
}
