/* Numbers a connection's requests, and finds the request that a response speaks of. */
#include "protocol/x11/numbering.h"

#include "protocol/x11/renumber.h"

enum {
	FIRST_QUERIES = 4,
	FIRST_OPCODES = 64,
	MAX_QUERIES = 1 << 20,
	MAX_OPCODES = 1 << 18,
};

void
x11_numbering_init(X11Numbering *numbering, size_t *budget)
{
	*numbering = (X11Numbering){
		.queries = g_new(X11Query, FIRST_QUERIES),
		.queries_size = FIRST_QUERIES,
		.opcodes = g_new(X11Opcode, FIRST_OPCODES),
		.opcodes_size = FIRST_OPCODES,
		.first_opcode = 1,
		.budget = budget,
	};
}

void
x11_numbering_clear(X11Numbering *numbering)
{
	*numbering->budget += (numbering->queries_size - FIRST_QUERIES) * sizeof(X11Query) +
	                      (numbering->opcodes_size - FIRST_OPCODES) * sizeof(X11Opcode);
	g_free(numbering->queries);
	g_free(numbering->opcodes);
	g_free(numbering->echoes);
}

/* Doubles a ring if it may. With the old ring in both halves, every index stays good. */
static void *
grow_ring(X11Numbering *numbering, void *ring, uint32_t *size, size_t entry_size, uint32_t max_size)
{
	size_t bytes = *size * entry_size;

	if (*size == max_size || bytes > *numbering->budget)
		return ring;
	*numbering->budget -= bytes;
	*size *= 2;
	ring = g_realloc(ring, 2 * bytes);
	memcpy((char *)ring + bytes, ring, bytes);
	return ring;
}

G_GNUC_NO_INLINE static void
grow_opcodes(X11Numbering *numbering)
{
	uint64_t oldest = numbering->begun - MIN(numbering->begun, numbering->opcodes_size);

	numbering->first_opcode = MAX(numbering->first_opcode, oldest);
	numbering->opcodes = grow_ring(numbering, numbering->opcodes, &numbering->opcodes_size,
	                               sizeof(X11Opcode), MAX_OPCODES);
}

uint64_t
x11_numbering_add(X11Numbering *numbering, X11Opcode opcode)
{
	uint64_t x_seq = ++numbering->begun;

	if (G_UNLIKELY(x_seq - numbering->answered >= numbering->opcodes_size))
		grow_opcodes(numbering);
	numbering->opcodes[x_seq & (numbering->opcodes_size - 1)] = opcode;
	return x_seq;
}

bool
x11_numbering_opcode(const X11Numbering *numbering, uint64_t x_seq, X11Opcode *opcode)
{
	if (x_seq < numbering->first_opcode || numbering->begun - x_seq >= numbering->opcodes_size)
		return false;
	*opcode = numbering->opcodes[x_seq & (numbering->opcodes_size - 1)];
	return true;
}

static void
drop_queries(X11Numbering *numbering, uint64_t before)
{
	while (numbering->n_queries > 0 && x11_numbering_query(numbering, 0)->x_seq < before) {
		numbering->first_query++;
		numbering->n_queries--;
	}
}

X11Query *
x11_numbering_await(X11Numbering *numbering)
{
	if (numbering->n_queries == numbering->queries_size)
		numbering->queries =
			grow_ring(numbering, numbering->queries, &numbering->queries_size,
		                  sizeof(X11Query), MAX_QUERIES);
	if (numbering->n_queries == numbering->queries_size ||
	    (numbering->past_certain && numbering->n_queries >= X11_RENUMBER_REACH))
		drop_queries(numbering, x11_numbering_query(numbering, 0)->x_seq + 1);
	return x11_numbering_query(numbering, numbering->n_queries++);
}

uint32_t
x11_numbering_search(const X11Numbering *numbering, uint64_t x_seq)
{
	uint32_t low = 0, high = numbering->n_queries;

	while (low < high) {
		uint32_t middle = low + (high - low) / 2;

		if (x11_numbering_query(numbering, middle)->x_seq < x_seq)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Responses come in order, so an echo stands for this number or for one a whole number of periods
 * later, up to last_numbered(). */
static uint64_t
widen(const X11Numbering *numbering, uint16_t echo)
{
	return numbering->answered + (uint16_t)(echo - numbering->answered);
}

static uint64_t
last_numbered(const X11Numbering *numbering)
{
	return numbering->adrift ? numbering->certain : numbering->begun;
}

static bool
is_numbered(const X11Numbering *numbering, uint16_t echo)
{
	return !numbering->past_certain && widen(numbering, echo) <= last_numbered(numbering);
}

static X11Place
place_at(X11Numbering *numbering, uint64_t x_seq)
{
	X11Place place = { .x_seq = x_seq };

	if (x_seq != numbering->answered)
		numbering->settled = false;
	numbering->answered = x_seq;
	drop_queries(numbering, x_seq);
	if (numbering->renumbered)
		place.flags = x_seq < numbering->numbered_from ? TRACE_MESSAGE_UNNUMBERED
		                                               : TRACE_MESSAGE_INFERRED;
	return place;
}

static X11Place
place_nowhere(X11Numbering *numbering)
{
	if (numbering->adrift) {
		numbering->past_certain = true;
		drop_queries(numbering, numbering->visible);
	}
	return (X11Place){ .x_seq = numbering->answered, .flags = TRACE_MESSAGE_UNNUMBERED };
}

const X11Query *
x11_numbering_find_reply(const X11Numbering *numbering, uint16_t echo)
{
	const X11Query *query = x11_numbering_query(numbering, 0);

	if (numbering->n_queries == 0 || numbering->past_certain)
		return NULL;
	if ((uint16_t)query->x_seq == echo && query->x_seq <= last_numbered(numbering))
		return query;

	/* The oldest query's reply was lost, or this one answers a request of unknown kind. */
	query = x11_numbering_query(numbering,
	                            MIN(x11_numbering_search(numbering, widen(numbering, echo)),
	                                numbering->n_queries - 1));
	return query->x_seq == widen(numbering, echo) && is_numbered(numbering, echo) ? query
	                                                                              : NULL;
}

static void
renumber(X11Numbering *numbering, uint64_t x_seq, uint16_t echo)
{
	uint16_t shift = echo - x_seq;

	for (uint32_t i = 0; i < numbering->n_queries; i++)
		x11_numbering_query(numbering, i)->x_seq += shift;
	numbering->begun += shift;
	numbering->numbered_from = numbering->first_opcode = numbering->begun + 1;
	numbering->adrift = numbering->past_certain = false;
	numbering->renumbered = true;
	g_clear_pointer(&numbering->echoes, g_free);
	place_at(numbering, x_seq + shift);
}

X11Place
x11_numbering_place_reply(X11Numbering *numbering, uint16_t echo, uint64_t length)
{
	const X11Query *query = x11_numbering_find_reply(numbering, echo);
	X11Place place;

	if (!query && !is_numbered(numbering, echo)) {
		place = place_nowhere(numbering);
		query = numbering->adrift ? x11_renumber_note(numbering, echo, length) : NULL;
		if (!query)
			return place;
		renumber(numbering, query->x_seq, echo);
	}
	place = place_at(numbering, query ? query->x_seq : widen(numbering, echo));
	place.query = query;
	return place;
}

X11Place
x11_numbering_place_error(X11Numbering *numbering, uint16_t echo, X11Opcode opcode)
{
	uint64_t first = widen(numbering, echo);

	if (!is_numbered(numbering, echo)) {
		X11Place place = place_nowhere(numbering);

		if (numbering->adrift)
			x11_renumber_note(numbering, echo, X11_RENUMBER_ERROR);
		return place;
	}
	for (uint64_t x_seq = first; x_seq <= last_numbered(numbering); x_seq += X11_ECHO_PERIOD) {
		X11Opcode sent = opcode;

		/* The minor is no test: a server reports 0 for an extension that it lacks. */
		x11_numbering_opcode(numbering, x_seq, &sent);
		if (sent >> 8 == opcode >> 8 &&
		    !(x_seq == numbering->answered && numbering->settled))
			return place_at(numbering, x_seq);
	}
	return place_at(numbering, first);
}

X11Place
x11_numbering_place_event(X11Numbering *numbering, uint16_t echo)
{
	X11Place place;
	uint64_t latest = last_numbered(numbering);

	if (!is_numbered(numbering, echo))
		return place_nowhere(numbering);
	place = place_at(numbering, widen(numbering, echo));

	/* The server cannot have passed a query that it has not answered. */
	if (numbering->n_queries > 0)
		latest = MIN(latest, x11_numbering_query(numbering, 0)->x_seq);
	if (place.x_seq + X11_ECHO_PERIOD <= latest)
		place.flags |= TRACE_MESSAGE_INFERRED;
	return place;
}

void
x11_numbering_settle(X11Numbering *numbering)
{
	if (numbering->past_certain)
		return;
	numbering->settled = true;
	drop_queries(numbering, numbering->answered + 1);
}

void
x11_numbering_lose_requests(X11Numbering *numbering)
{
	if (!numbering->adrift)
		numbering->certain = numbering->begun;
	numbering->adrift = true;
	numbering->visible = numbering->begun + 1;
	numbering->n_queries = x11_numbering_search(numbering, numbering->certain + 1);
	numbering->first_opcode = numbering->visible;
	g_clear_pointer(&numbering->echoes, g_free);
}

void
x11_numbering_skip_responses(X11Numbering *numbering)
{
	uint64_t latest = last_numbered(numbering);

	/* A server is seldom a whole period behind its client. */
	if (latest - numbering->answered >= X11_ECHO_PERIOD)
		place_at(numbering, latest - X11_ECHO_PERIOD + 1);
	g_clear_pointer(&numbering->echoes, g_free);
}
