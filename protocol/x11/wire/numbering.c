/* Numbers a connection's requests, and finds the request that a response speaks of. */
#include "protocol/x11/wire/numbering.h"

#include "protocol/x11/wire/renumber.h"

enum {
	FREE_BYTES = 128, /* of each ring, outside the budget */
	MAX_QUERIES = 1 << 20,
	MAX_OPCODES = 1 << 18,
};

/* Rings double in size, so each passes through exactly that many bytes. */
G_STATIC_ASSERT(FREE_BYTES % sizeof(X11Query) == 0 && 4 * sizeof(X11Query) <= FREE_BYTES);

void
x11_numbering_init(X11Numbering *numbering, size_t *budget)
{
	*numbering = (X11Numbering){ .budget = budget };
}

static void
release_ring(X11Numbering *numbering, Ring *ring, size_t item_size)
{
	*numbering->budget += MAX(ring->capacity * item_size, FREE_BYTES) - FREE_BYTES;
	ring_clear(ring);
}

void
x11_numbering_clear(X11Numbering *numbering)
{
	release_ring(numbering, &numbering->queries, sizeof(X11Query));
	release_ring(numbering, &numbering->opcodes, sizeof(X11Opcode));
	g_free(numbering->answers);
}

/* A full ring doubles if `may_grow` and the budget allows, and otherwise loses its oldest item. */
static inline void *
add_item(X11Numbering *numbering, Ring *ring, size_t item_size, bool may_grow)
{
	if (ring->count == ring->capacity && ring->capacity * item_size >= FREE_BYTES) {
		if (may_grow && ring->capacity * item_size <= *numbering->budget)
			*numbering->budget -= ring->capacity * item_size;
		else
			ring_drop_first(ring);
	}
	return ring_add(ring, item_size);
}

uint64_t
x11_numbering_add(X11Numbering *numbering, X11Opcode opcode)
{
	uint64_t x_seq = ++numbering->begun;
	unsigned count = numbering->opcodes.count;

	*(X11Opcode *)add_item(numbering, &numbering->opcodes, sizeof(X11Opcode),
	                       x_seq - numbering->answered >= count && count < MAX_OPCODES) =
		opcode;
	return x_seq;
}

bool
x11_numbering_opcode(const X11Numbering *numbering, uint64_t x_seq, X11Opcode *opcode)
{
	uint64_t age = numbering->begun - x_seq;

	if (age >= numbering->opcodes.count)
		return false;
	*opcode = *ring_at(&numbering->opcodes, X11Opcode, numbering->opcodes.count - 1 - age);
	return true;
}

static void
drop_queries(X11Numbering *numbering, uint64_t before)
{
	while (numbering->queries.count > 0 && x11_numbering_query(numbering, 0)->x_seq < before)
		ring_drop_first(&numbering->queries);
}

X11Query *
x11_numbering_await(X11Numbering *numbering)
{
	if (numbering->past_certain && numbering->queries.count >= X11_RENUMBER_REACH)
		ring_drop_first(&numbering->queries);
	return add_item(numbering, &numbering->queries, sizeof(X11Query),
	                numbering->queries.count < MAX_QUERIES);
}

uint32_t
x11_numbering_search(const X11Numbering *numbering, uint64_t x_seq)
{
	uint32_t low = 0, high = numbering->queries.count;

	while (low < high) {
		uint32_t middle = low + (high - low) / 2;

		if (x11_numbering_query(numbering, middle)->x_seq < x_seq)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Responses come in order, so 16 bits stand for this number or for one a whole number of periods
 * later, up to last_numbered(). */
static uint64_t
widen(const X11Numbering *numbering, uint16_t short_seq)
{
	return numbering->answered + (uint16_t)(short_seq - numbering->answered);
}

/* The server cannot be beyond the last request, nor beyond a query that it has not answered. We
 * take it to be as far as it can be, and correct that whenever a response shows otherwise. So the
 * first reply to a query of ours settles the count, unless an earlier query's is still to come. */
uint16_t
x11_numbering_align(X11Numbering *numbering, uint16_t server_seq)
{
	uint64_t furthest;

	if (G_LIKELY(!numbering->aligning))
		return server_seq - numbering->shift;
	furthest = numbering->queries.count ? x11_numbering_query(numbering, 0)->x_seq
	                                    : numbering->begun;
	if (numbering->opcodes.count == 0)
		numbering->begun = widen(numbering, server_seq);
	else if (!numbering->heard || widen(numbering, server_seq - numbering->shift) > furthest)
		numbering->shift = server_seq - furthest;
	numbering->heard = true;
	return server_seq - numbering->shift;
}

void
x11_numbering_set_count(X11Numbering *numbering, uint64_t count)
{
	if (!numbering->aligning || numbering->opcodes.count > 0)
		return;
	numbering->aligning = false;
	numbering->begun = numbering->heard ? widen(numbering, count) : count;
	if (!numbering->heard)
		numbering->answered = count - MIN(count, X11_SEQ_PERIOD / 2);
}

static uint64_t
last_numbered(const X11Numbering *numbering)
{
	return numbering->count_lost ? numbering->certain : numbering->begun;
}

static bool
is_numbered(const X11Numbering *numbering, uint16_t short_seq)
{
	return !numbering->past_certain && widen(numbering, short_seq) <= last_numbered(numbering);
}

static X11SeqMatch
place_at(X11Numbering *numbering, uint64_t x_seq)
{
	X11SeqMatch place = { .x_seq = x_seq };

	if (x_seq != numbering->answered)
		numbering->completed = false;
	numbering->answered = x_seq;
	drop_queries(numbering, x_seq);
	if (numbering->renumbered)
		place.flags = x_seq < numbering->numbered_from ? X11_MESSAGE_UNNUMBERED
		                                               : X11_MESSAGE_INFERRED;
	return place;
}

static X11SeqMatch
place_nowhere(X11Numbering *numbering)
{
	if (numbering->count_lost) {
		numbering->past_certain = true;
		drop_queries(numbering, numbering->visible);
	}
	return (X11SeqMatch){ .x_seq = numbering->answered, .flags = X11_MESSAGE_UNNUMBERED };
}

const X11Query *
x11_numbering_find_reply(const X11Numbering *numbering, uint16_t short_seq)
{
	const X11Query *query;

	if (numbering->queries.count == 0 || numbering->past_certain)
		return NULL;
	query = x11_numbering_query(numbering, 0);
	if ((uint16_t)query->x_seq == short_seq && query->x_seq <= last_numbered(numbering))
		return query;

	/* The oldest query's reply was lost, or this one answers a request of unknown kind. */
	query = x11_numbering_query(
		numbering, MIN(x11_numbering_search(numbering, widen(numbering, short_seq)),
	                       numbering->queries.count - 1));
	return query->x_seq == widen(numbering, short_seq) && is_numbered(numbering, short_seq)
	               ? query
	               : NULL;
}

static void
renumber(X11Numbering *numbering, uint64_t x_seq, uint16_t short_seq)
{
	uint16_t shift = short_seq - x_seq;

	for (uint32_t i = 0; i < numbering->queries.count; i++)
		x11_numbering_query(numbering, i)->x_seq += shift;
	numbering->begun += shift;
	numbering->numbered_from = numbering->begun + 1;
	numbering->opcodes.count = 0;
	numbering->count_lost = numbering->past_certain = false;
	numbering->renumbered = true;
	g_clear_pointer(&numbering->answers, g_free);
	place_at(numbering, x_seq + shift);
}

X11SeqMatch
x11_numbering_place_reply(X11Numbering *numbering, uint16_t short_seq, uint64_t length)
{
	const X11Query *query = x11_numbering_find_reply(numbering, short_seq);
	X11SeqMatch place;

	if (!query && !is_numbered(numbering, short_seq)) {
		place = place_nowhere(numbering);
		query = numbering->count_lost ? x11_renumber_note(numbering, short_seq, length)
		                              : NULL;
		if (!query)
			return place;
		renumber(numbering, query->x_seq, short_seq);
	}
	place = place_at(numbering, query ? query->x_seq : widen(numbering, short_seq));
	place.query = query;
	if (G_UNLIKELY(numbering->aligning && !numbering->drained && query)) {
		numbering->drained = numbering->queries.count == 1;
		place.flags |= numbering->drained ? 0 : X11_MESSAGE_INFERRED;
	}
	return place;
}

X11SeqMatch
x11_numbering_place_error(X11Numbering *numbering, uint16_t short_seq, X11Opcode opcode)
{
	uint64_t first = widen(numbering, short_seq);

	if (!is_numbered(numbering, short_seq)) {
		X11SeqMatch place = place_nowhere(numbering);

		if (numbering->count_lost)
			x11_renumber_note(numbering, short_seq, X11_RENUMBER_ERROR);
		return place;
	}
	for (uint64_t x_seq = first; x_seq <= last_numbered(numbering); x_seq += X11_SEQ_PERIOD) {
		X11Opcode sent = opcode;

		/* The minor is no test: a server reports 0 for an extension that it lacks. */
		x11_numbering_opcode(numbering, x_seq, &sent);
		if (sent >> 8 == opcode >> 8 &&
		    !(x_seq == numbering->answered && numbering->completed))
			return place_at(numbering, x_seq);
	}
	return place_at(numbering, first);
}

X11SeqMatch
x11_numbering_place_event(X11Numbering *numbering, uint16_t short_seq)
{
	X11SeqMatch place;
	uint64_t latest = last_numbered(numbering);

	if (!is_numbered(numbering, short_seq))
		return place_nowhere(numbering);
	place = place_at(numbering, widen(numbering, short_seq));

	/* The server cannot have passed a query that it has not answered. */
	if (numbering->queries.count > 0)
		latest = MIN(latest, x11_numbering_query(numbering, 0)->x_seq);
	if (place.x_seq + X11_SEQ_PERIOD <= latest)
		place.flags |= X11_MESSAGE_INFERRED;
	return place;
}

void
x11_numbering_complete(X11Numbering *numbering)
{
	if (numbering->past_certain)
		return;
	numbering->completed = true;
	drop_queries(numbering, numbering->answered + 1);
}

void
x11_numbering_lose_requests(X11Numbering *numbering)
{
	if (!numbering->count_lost)
		numbering->certain = numbering->begun;
	numbering->count_lost = true;
	numbering->aligning = false;
	numbering->visible = numbering->begun + 1;
	numbering->queries.count = x11_numbering_search(numbering, numbering->certain + 1);
	numbering->opcodes.count = 0;
	g_clear_pointer(&numbering->answers, g_free);
}

void
x11_numbering_skip_responses(X11Numbering *numbering)
{
	uint64_t latest = last_numbered(numbering);

	/* A server is seldom a whole period behind its client. */
	if (latest - numbering->answered >= X11_SEQ_PERIOD)
		place_at(numbering, latest - X11_SEQ_PERIOD + 1);
	g_clear_pointer(&numbering->answers, g_free);
}
