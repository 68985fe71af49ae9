/* Recovers the numbers of requests after some were lost, from the pattern of their replies.
 *
 * Every query is answered, in order, so the gaps between the numbers that answers echo are the
 * gaps between queries. A run of answers is laid against the queries in each possible position. It
 * must fit only one, and that must end at the last request sent, as it does whenever a client
 * waits. Evenly spaced answers prove nothing, since they would also fit queries that were lost. */
#include "protocol/x11/wire/renumber.h"

enum {
	MAX_ANSWERS = 64,
	LEAST_MATCHES = 5,
};

typedef struct {
	uint64_t length;
	uint64_t begun; /* the last request sent before it came */
	uint16_t short_seq;
} RecentAnswer;

struct X11RecentAnswers {
	RecentAnswer ring[MAX_ANSWERS];
	uint64_t count;
};

/* From 0, the latest. */
static const RecentAnswer *
answer_at(const X11RecentAnswers *answers, unsigned age)
{
	return &answers->ring[(answers->count - 1 - age) % MAX_ANSWERS];
}

static uint16_t
gap_before(const X11RecentAnswers *answers, unsigned age)
{
	return answer_at(answers, age)->short_seq - answer_at(answers, age + 1)->short_seq;
}

static bool
is_distinctive(const X11RecentAnswers *answers)
{
	return answers->count >= LEAST_MATCHES &&
	       (gap_before(answers, 0) != gap_before(answers, 2) ||
	        gap_before(answers, 1) != gap_before(answers, 3));
}

/* Whether the answers fit if the latest belongs to query `index`. */
static bool
answers_fit(const X11Numbering *numbering, uint32_t index)
{
	const X11RecentAnswers *answers = numbering->answers;
	uint64_t x_seq = x11_numbering_query(numbering, index)->x_seq;
	unsigned n_answers = MIN(answers->count, MAX_ANSWERS), matches = 0;

	for (unsigned age = 0; age < n_answers; age++) {
		const RecentAnswer *answer = answer_at(answers, age);
		const X11Query *query = x11_numbering_query(numbering, index);
		X11Opcode opcode;

		if (age > 0)
			x_seq -= MIN(x_seq, gap_before(answers, age - 1));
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
x11_renumber_note(X11Numbering *numbering, uint16_t short_seq, uint64_t length)
{
	X11RecentAnswers *answers =
		numbering->answers ?: (numbering->answers = g_new0(X11RecentAnswers, 1));
	uint32_t oldest =
		numbering->queries.count - MIN(numbering->queries.count, X11_RENUMBER_REACH);
	uint32_t newest = numbering->queries.count - 1;

	if (answers->count > 0 && answer_at(answers, 0)->short_seq == short_seq)
		return NULL; /* one of a series */
	answers->ring[answers->count++ % MAX_ANSWERS] =
		(RecentAnswer){ length, numbering->begun, short_seq };
	if (length == X11_RENUMBER_ERROR || !is_distinctive(answers))
		return NULL;

	if (numbering->queries.count == 0 ||
	    x11_numbering_query(numbering, newest)->x_seq != numbering->begun ||
	    !answers_fit(numbering, newest))
		return NULL;
	for (uint32_t other_fit = newest; other_fit-- > oldest;)
		if (answers_fit(numbering, other_fit))
			return NULL;
	return x11_numbering_query(numbering, newest);
}
