/* Numbers a connection's requests, and finds the request that a response speaks of. */
#include "protocol/x11/ledger.h"

#include "protocol/x11/renumber.h"

enum {
	FIRST_QUERIES = 4,
	FIRST_OPCODES = 64,
	MAX_QUERIES = 1 << 20,
	MAX_OPCODES = 1 << 18,
};

void
x11_ledger_init(X11Ledger *ledger, size_t *budget)
{
	*ledger = (X11Ledger){
		.queries = g_new(X11Query, FIRST_QUERIES),
		.queries_size = FIRST_QUERIES,
		.opcodes = g_new(X11Opcode, FIRST_OPCODES),
		.opcodes_size = FIRST_OPCODES,
		.first_opcode = 1,
		.budget = budget,
	};
}

void
x11_ledger_clear(X11Ledger *ledger)
{
	*ledger->budget += (ledger->queries_size - FIRST_QUERIES) * sizeof(X11Query) +
	                   (ledger->opcodes_size - FIRST_OPCODES) * sizeof(X11Opcode);
	g_free(ledger->queries);
	g_free(ledger->opcodes);
	g_free(ledger->echoes);
}

/* Doubles a ring if it may. With the old ring in both halves, every index stays good. */
static void *
grow_ring(X11Ledger *ledger, void *ring, uint32_t *size, size_t entry_size, uint32_t max_size)
{
	size_t bytes = *size * entry_size;

	if (*size == max_size || bytes > *ledger->budget)
		return ring;
	*ledger->budget -= bytes;
	*size *= 2;
	ring = g_realloc(ring, 2 * bytes);
	memcpy((char *)ring + bytes, ring, bytes);
	return ring;
}

G_GNUC_NO_INLINE static void
grow_opcodes(X11Ledger *ledger)
{
	uint64_t oldest = ledger->begun - MIN(ledger->begun, ledger->opcodes_size);

	ledger->first_opcode = MAX(ledger->first_opcode, oldest);
	ledger->opcodes = grow_ring(ledger, ledger->opcodes, &ledger->opcodes_size,
	                            sizeof(X11Opcode), MAX_OPCODES);
}

uint64_t
x11_ledger_add(X11Ledger *ledger, X11Opcode opcode)
{
	uint64_t x_seq = ++ledger->begun;

	if (G_UNLIKELY(x_seq - ledger->answered >= ledger->opcodes_size))
		grow_opcodes(ledger);
	ledger->opcodes[x_seq & (ledger->opcodes_size - 1)] = opcode;
	return x_seq;
}

bool
x11_ledger_opcode(const X11Ledger *ledger, uint64_t x_seq, X11Opcode *opcode)
{
	if (x_seq < ledger->first_opcode || ledger->begun - x_seq >= ledger->opcodes_size)
		return false;
	*opcode = ledger->opcodes[x_seq & (ledger->opcodes_size - 1)];
	return true;
}

static void
drop_queries(X11Ledger *ledger, uint64_t before)
{
	while (ledger->n_queries > 0 && x11_ledger_query(ledger, 0)->x_seq < before) {
		ledger->first_query++;
		ledger->n_queries--;
	}
}

X11Query *
x11_ledger_await(X11Ledger *ledger)
{
	if (ledger->n_queries == ledger->queries_size)
		ledger->queries = grow_ring(ledger, ledger->queries, &ledger->queries_size,
		                            sizeof(X11Query), MAX_QUERIES);
	if (ledger->n_queries == ledger->queries_size ||
	    (ledger->past_certain && ledger->n_queries >= X11_RENUMBER_REACH))
		drop_queries(ledger, x11_ledger_query(ledger, 0)->x_seq + 1);
	return x11_ledger_query(ledger, ledger->n_queries++);
}

uint32_t
x11_ledger_search(const X11Ledger *ledger, uint64_t x_seq)
{
	uint32_t low = 0, high = ledger->n_queries;

	while (low < high) {
		uint32_t middle = low + (high - low) / 2;

		if (x11_ledger_query(ledger, middle)->x_seq < x_seq)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Responses come in order, so an echo stands for this number or for one a whole number of periods
 * later, up to last_numbered(). */
static uint64_t
widen(const X11Ledger *ledger, uint16_t echo)
{
	return ledger->answered + (uint16_t)(echo - ledger->answered);
}

static uint64_t
last_numbered(const X11Ledger *ledger)
{
	return ledger->adrift ? ledger->certain : ledger->begun;
}

static bool
is_numbered(const X11Ledger *ledger, uint16_t echo)
{
	return !ledger->past_certain && widen(ledger, echo) <= last_numbered(ledger);
}

static X11Place
place_at(X11Ledger *ledger, uint64_t x_seq)
{
	X11Place place = { .x_seq = x_seq };

	if (x_seq != ledger->answered)
		ledger->settled = false;
	ledger->answered = x_seq;
	drop_queries(ledger, x_seq);
	if (ledger->renumbered)
		place.flags = x_seq < ledger->numbered_from ? TRACE_MESSAGE_UNNUMBERED
		                                            : TRACE_MESSAGE_INFERRED;
	return place;
}

static X11Place
place_nowhere(X11Ledger *ledger)
{
	if (ledger->adrift) {
		ledger->past_certain = true;
		drop_queries(ledger, ledger->visible);
	}
	return (X11Place){ .x_seq = ledger->answered, .flags = TRACE_MESSAGE_UNNUMBERED };
}

const X11Query *
x11_ledger_find_reply(const X11Ledger *ledger, uint16_t echo)
{
	const X11Query *query = x11_ledger_query(ledger, 0);

	if (ledger->n_queries == 0 || ledger->past_certain)
		return NULL;
	if ((uint16_t)query->x_seq == echo && query->x_seq <= last_numbered(ledger))
		return query;

	/* The oldest query's reply was lost, or this one answers a request of unknown kind. */
	query = x11_ledger_query(
		ledger, MIN(x11_ledger_search(ledger, widen(ledger, echo)), ledger->n_queries - 1));
	return query->x_seq == widen(ledger, echo) && is_numbered(ledger, echo) ? query : NULL;
}

static void
renumber(X11Ledger *ledger, uint64_t x_seq, uint16_t echo)
{
	uint16_t shift = echo - x_seq;

	for (uint32_t i = 0; i < ledger->n_queries; i++)
		x11_ledger_query(ledger, i)->x_seq += shift;
	ledger->begun += shift;
	ledger->numbered_from = ledger->first_opcode = ledger->begun + 1;
	ledger->adrift = ledger->past_certain = false;
	ledger->renumbered = true;
	g_clear_pointer(&ledger->echoes, g_free);
	place_at(ledger, x_seq + shift);
}

X11Place
x11_ledger_place_reply(X11Ledger *ledger, uint16_t echo, uint64_t length)
{
	const X11Query *query = x11_ledger_find_reply(ledger, echo);
	X11Place place;

	if (!query && !is_numbered(ledger, echo)) {
		place = place_nowhere(ledger);
		query = ledger->adrift ? x11_renumber_note(ledger, echo, length) : NULL;
		if (!query)
			return place;
		renumber(ledger, query->x_seq, echo);
	}
	place = place_at(ledger, query ? query->x_seq : widen(ledger, echo));
	place.query = query;
	return place;
}

X11Place
x11_ledger_place_error(X11Ledger *ledger, uint16_t echo, X11Opcode opcode)
{
	uint64_t first = widen(ledger, echo);

	if (!is_numbered(ledger, echo)) {
		X11Place place = place_nowhere(ledger);

		if (ledger->adrift)
			x11_renumber_note(ledger, echo, X11_RENUMBER_ERROR);
		return place;
	}
	for (uint64_t x_seq = first; x_seq <= last_numbered(ledger); x_seq += X11_ECHO_PERIOD) {
		X11Opcode sent = opcode;

		/* The minor is no test: a server reports 0 for an extension that it lacks. */
		x11_ledger_opcode(ledger, x_seq, &sent);
		if (sent >> 8 == opcode >> 8 && !(x_seq == ledger->answered && ledger->settled))
			return place_at(ledger, x_seq);
	}
	return place_at(ledger, first);
}

X11Place
x11_ledger_place_event(X11Ledger *ledger, uint16_t echo)
{
	X11Place place;
	uint64_t latest = last_numbered(ledger);

	if (!is_numbered(ledger, echo))
		return place_nowhere(ledger);
	place = place_at(ledger, widen(ledger, echo));

	/* The server cannot have passed a query that it has not answered. */
	if (ledger->n_queries > 0)
		latest = MIN(latest, x11_ledger_query(ledger, 0)->x_seq);
	if (place.x_seq + X11_ECHO_PERIOD <= latest)
		place.flags |= TRACE_MESSAGE_INFERRED;
	return place;
}

void
x11_ledger_settle(X11Ledger *ledger)
{
	if (ledger->past_certain)
		return;
	ledger->settled = true;
	drop_queries(ledger, ledger->answered + 1);
}

void
x11_ledger_lose_requests(X11Ledger *ledger)
{
	if (!ledger->adrift)
		ledger->certain = ledger->begun;
	ledger->adrift = true;
	ledger->visible = ledger->begun + 1;
	ledger->n_queries = x11_ledger_search(ledger, ledger->certain + 1);
	ledger->first_opcode = ledger->visible;
	g_clear_pointer(&ledger->echoes, g_free);
}

void
x11_ledger_skip_responses(X11Ledger *ledger)
{
	uint64_t latest = last_numbered(ledger);

	/* A server is seldom a whole period behind its client. */
	if (latest - ledger->answered >= X11_ECHO_PERIOD)
		place_at(ledger, latest - X11_ECHO_PERIOD + 1);
	g_clear_pointer(&ledger->echoes, g_free);
}
