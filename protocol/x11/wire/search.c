/* Finds a message boundary in a stream whose framing is lost.
 *
 * X has no markers, so each likely place starts a chain: a header, the header where that one says
 * the next message is, and so on. A chain that starts wrongly either breaks or joins the
 * true one, so its end can be trusted but its start cannot. No bytes need keeping, then. */
#include "protocol/x11/wire/search.h"

enum {
	MAX_CHAINS = 12,
	/* Every place is tried in this many bytes, and after that only the start of each chunk. */
	THOROUGH_BYTES = 16 << 10,
	HINT = 3,
};

typedef struct {
	uint64_t offset; /* of its next header */
	X11Evidence evidence;
	bool little_endian;
	uint32_t have;
	uint8_t head[X11_STRICT_HEAD];
} SearchChain;

typedef enum {
	CHAIN_BROKEN,
	CHAIN_OPEN,
	CHAIN_PROVED,
} SearchChainState;

struct X11Search {
	const X11Decoder *decoder;
	X11Direction direction;
	uint64_t n_bytes;
	unsigned best_score;
	unsigned n_chains;
	SearchChain chains[MAX_CHAINS];
};

X11Search *
x11_search_new(const X11Decoder *decoder, X11Direction direction)
{
	X11Search *search = g_new0(X11Search, 1);

	search->decoder = decoder;
	search->direction = direction;
	return search;
}

static bool
gather(SearchChain *chain, X11Chunk chunk, uint32_t want, Slice *head)
{
	*head = (Slice){ chain->head, want, chain->little_endian };
	return x11_gather(chunk, chain->offset, chain->head, &chain->have, want);
}

static bool
gather_header(const X11Search *search, SearchChain *chain, X11Chunk chunk, Slice *head)
{
	if (search->direction == X11_TO_CLIENT)
		return gather(chain, chunk, X11_RESPONSE_SIZE, head);
	return gather(chain, chunk, X11_REQUEST_HEADER, head) &&
	       (slice_u16(*head, 2) != 0 || gather(chain, chunk, X11_BIG_REQUEST_HEADER, head));
}

static SearchChainState
follow(X11Search *search, SearchChain *chain, X11Chunk chunk)
{
	Slice head;

	if (chain->offset + chain->have < chunk.offset)
		return CHAIN_BROKEN;
	while (gather_header(search, chain, chunk, &head)) {
		uint64_t length = x11_strict_length(search->decoder, search->direction, head);

		if (length == 0)
			return CHAIN_BROKEN;
		if (!gather(chain, chunk, MIN(length, X11_STRICT_HEAD), &head))
			break;
		if (!x11_strict_judge(search->decoder, search->direction, head, length,
		                      chain->offset == chunk.offset && length == chunk.length,
		                      &chain->evidence))
			return CHAIN_BROKEN;
		chain->offset += length;
		chain->have = 0;
		search->best_score = MAX(search->best_score, chain->evidence.score);
		if (x11_strict_is_proof(search->direction, &chain->evidence))
			return CHAIN_PROVED;
	}
	return CHAIN_OPEN;
}

/* Of two chains with like scores, the one that will sooner be put to the test is worth more. */
static bool
is_better(const SearchChain *a, const SearchChain *b)
{
	if (a->evidence.score != b->evidence.score)
		return a->evidence.score > b->evidence.score;
	return a->offset < b->offset;
}

static void
keep_chain(X11Search *search, const SearchChain *chain)
{
	SearchChain *furthest = NULL;

	for (unsigned i = 0; i < search->n_chains; i++) {
		SearchChain *other = &search->chains[i];

		if (other->offset == chain->offset &&
		    other->little_endian == chain->little_endian) {
			if (is_better(chain, other))
				*other = *chain;
			return;
		}
		/* A false header with a large length stays open for long, so the chain furthest
		 * ahead is the one to replace, unless it has a good score. */
		if (other->evidence.score < HINT && (!furthest || other->offset > furthest->offset))
			furthest = other;
	}
	if (search->n_chains < MAX_CHAINS)
		search->chains[search->n_chains++] = *chain;
	else if (furthest && (chain->offset < furthest->offset || is_better(chain, furthest)))
		*furthest = *chain;
}

static bool
try_chain(X11Search *search, SearchChain *chain, X11Chunk chunk, X11Boundary *boundary)
{
	switch (follow(search, chain, chunk)) {
	case CHAIN_BROKEN:
		break;
	case CHAIN_OPEN:
		/* A chain not yet begun is worth keeping only at the start of a chunk. */
		if (chain->evidence.n_headers > 0 || chain->offset <= chunk.offset)
			keep_chain(search, chain);
		break;
	case CHAIN_PROVED:
		*boundary = (X11Boundary){ true, chain->little_endian, true, chain->offset };
		return true;
	}
	return false;
}

static bool
try_place(X11Search *search, uint64_t offset, X11Chunk chunk, X11Boundary *boundary)
{
	if (boundary->aligned && (offset - boundary->offset) % 4 != 0)
		return false;
	for (int little_endian = 0; little_endian <= 1; little_endian++) {
		SearchChain chain = { .offset = offset, .little_endian = little_endian };

		if ((!boundary->order_known || boundary->little_endian == little_endian) &&
		    try_chain(search, &chain, chunk, boundary))
			return true;
	}
	return false;
}

bool
x11_search_feed(X11Search *search, X11Chunk chunk, X11Boundary *boundary)
{
	unsigned n_chains = search->n_chains;
	uint64_t n_places = 1;

	/* Those that survive are kept again, at or before the place that they are taken from. */
	search->n_chains = 0;
	for (unsigned i = 0; i < n_chains; i++) {
		SearchChain chain = search->chains[i];

		if (try_chain(search, &chain, chunk, boundary))
			return true;
	}

	if (search->n_bytes < THOROUGH_BYTES)
		n_places = THOROUGH_BYTES - search->n_bytes;
	search->n_bytes += chunk.length;
	for (uint64_t i = 0; i < MIN(n_places, chunk.length); i++)
		if (try_place(search, chunk.offset + i, chunk, boundary))
			return true;
	return false;
}

bool
x11_search_has_hint(const X11Search *search)
{
	return search->best_score >= HINT;
}
