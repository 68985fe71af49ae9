/* Finds matches as deflate does (RFC 1951), but tries three places where zlib tries 128, and counts
 * bits instead of writing them. A symbol costs what its recent frequency implies or, where that
 * comes to less, what the fixed code gives. */
#include "capture/recorder/deflate_model.h"

#include <endian.h>
#include <glib.h>
#include <string.h>

/* With its longer search, zlib's matches take this share of the bits that ours do: in a block with
 * a code of its own, and with the fixed code. They are fitted to the start-ups of real programs. */
#define OWN_CODE_SHARE 0.77f
#define FIXED_CODE_SHARE 0.95f

enum {
	WINDOW = 32768,
	BLOCK = 16384, /* ssh flushes after at most so many bytes */
	HISTORY = 4 * WINDOW,
	LEAST_MATCH = 3,
	MOST_MATCH = 258,
	HASH_BITS = 12,
	LONG_KEY = 24, /* bytes: two of a font's metrics, or six pixels */
	LITERALS = 256,
	SYMBOLS = 286, /* literals and lengths */
	RECENT_SYMBOLS = 1024,
	TREE_BITS = 100, /* for a block's own code */
	FLUSH_BITS = 20,
	LEAST_BLOCK = 1200, /* a shorter piece ends a write, and a longer one may be a segment */
	BYTES_PER_SYMBOL = 128, /* that take as long to pass over in a match */
};

typedef struct {
	uint32_t total, counts[SYMBOLS];
} SymbolCounts;

struct DeflateModel {
	SymbolCounts symbols, distances;
	uint32_t end, last_distance;
	/* The latest places of a few bytes, and of many. */
	uint32_t short_places[1 << HASH_BITS], long_places[1 << HASH_BITS];
	uint8_t history[HISTORY + LONG_KEY];
};

typedef struct {
	float own_code, fixed_code;
} BlockBits;

DeflateModel *
deflate_model_new(void)
{
	return g_new0(DeflateModel, 1);
}

void
deflate_model_free(DeflateModel *model)
{
	g_free(model);
}

static inline uint64_t
word_at(const uint8_t *bytes)
{
	uint64_t word;

	memcpy(&word, bytes, sizeof(word));
	return le64toh(word);
}

/* Enters the place, and gives the distances of the last two that began alike. */
static inline void
enter_place(DeflateModel *model, uint32_t at, uint32_t distances[2])
{
	const uint8_t *key = model->history + at;
	uint64_t short_hash = (word_at(key) << 32) * 0x9e3779b97f4a7c15;
	uint64_t long_hash = word_at(key) * 0x9e3779b97f4a7c15 +
	                     word_at(key + 8) * 0xc2b2ae3d27d4eb4f +
	                     word_at(key + 16) * 0x165667b19e3779f9;
	uint32_t *short_place = &model->short_places[short_hash >> (64 - HASH_BITS)];
	uint32_t *long_place = &model->long_places[long_hash >> (64 - HASH_BITS)];

	distances[0] = at - *long_place;
	distances[1] = at - *short_place;
	*long_place = *short_place = at;
}

static inline unsigned
match_length(const uint8_t *bytes, uint32_t distance, unsigned most)
{
	for (unsigned length = 0; length < most; length += 8) {
		uint64_t difference = word_at(bytes + length) ^ word_at(bytes + length - distance);

		if (difference)
			return MIN(length + __builtin_ctzll(difference) / 8, most);
	}
	return most;
}

/* A float's bits are within 0.09 of its logarithm, once scaled; the offset cancels in a ratio. */
static inline float
rough_log2(float value)
{
	int32_t bits;

	memcpy(&bits, &value, sizeof(bits));
	return (float)bits / (1 << 23);
}

static inline float
count_symbol(SymbolCounts *counts, unsigned symbol)
{
	return rough_log2((float)(++counts->total + 8)) -
	       rough_log2((float)++counts->counts[symbol]);
}

static void
halve(SymbolCounts *counts)
{
	counts->total /= 2;
	for (unsigned i = 0; i < SYMBOLS; i++)
		counts->counts[i] /= 2;
}

/* RFC 1951, 3.2.5 and 3.2.6. */
static inline void
count_match(DeflateModel *model, BlockBits *bits, unsigned length, uint32_t distance)
{
	unsigned above = length - LEAST_MATCH, magnitude = g_bit_storage(distance) - 1;
	unsigned length_bits = length == MOST_MATCH || above < 8 ? 0 : g_bit_storage(above) - 3;
	unsigned distance_bits = MAX(magnitude, 1) - 1;
	unsigned symbol = length == MOST_MATCH
	                          ? SYMBOLS - 1
	                          : LITERALS + 4 * length_bits + (above >> length_bits);
	float extra = (float)(length_bits + distance_bits);

	bits->own_code +=
		OWN_CODE_SHARE *
		(count_symbol(&model->symbols, symbol) +
	         count_symbol(&model->distances, 2 * magnitude + (distance >> distance_bits & 1)) +
	         extra);
	bits->fixed_code += FIXED_CODE_SHARE * ((length > 114 ? 13.f : 12.f) + extra);
}

/* Counts the literal or match at `at`, and returns its length. */
static inline unsigned
count_next(DeflateModel *model, BlockBits *bits, uint32_t at)
{
	const uint8_t *bytes = model->history + at;
	unsigned most = MIN(model->end - at, MOST_MATCH), best = LEAST_MATCH - 1;
	uint32_t distances[3] = { model->last_distance };

	enter_place(model, at, distances + 1);
	for (size_t i = 0; i < G_N_ELEMENTS(distances) && best < most; i++) {
		unsigned length = distances[i] - 1 < MIN(at, WINDOW)
		                          ? match_length(bytes, distances[i], most)
		                          : 0;

		if (length > best) {
			best = length;
			model->last_distance = distances[i];
		}
	}
	if (best < LEAST_MATCH) {
		bits->own_code += count_symbol(&model->symbols, *bytes);
		bits->fixed_code += *bytes > 143 ? 9.f : 8.f;
		return 1;
	}
	count_match(model, bits, best, model->last_distance);
	enter_place(model, at + best - 2, distances);
	enter_place(model, at + best - 1, distances);
	return best;
}

static void
append(DeflateModel *model, const uint8_t *bytes, size_t length)
{
	if (model->end + length > HISTORY) {
		uint32_t shift = model->end - WINDOW;

		memcpy(model->history, model->history + shift, WINDOW);
		model->end = WINDOW;
		for (size_t i = 0; i < 1 << HASH_BITS; i++) {
			model->short_places[i] -= shift;
			model->long_places[i] -= shift;
		}
	}
	memcpy(model->history + model->end, bytes, length);
	model->end += length;
	memset(model->history + model->end, 0, LONG_KEY);
}

static double
count_block(DeflateModel *model, const uint8_t *bytes, size_t length, int64_t *credit)
{
	double share = length < LEAST_BLOCK ? 1 : (double)length / BLOCK;
	BlockBits bits = { 0 };
	unsigned n_symbols = 0;

	append(model, bytes, length);
	for (uint32_t at = model->end - length; at < model->end; n_symbols++)
		at += count_next(model, &bits, at);
	if (model->symbols.total > RECENT_SYMBOLS) {
		halve(&model->symbols);
		halve(&model->distances);
	}
	*credit -= n_symbols + length / BYTES_PER_SYMBOL + 1;
	return MIN(bits.own_code + share * TREE_BITS, bits.fixed_code) + share * FLUSH_BITS;
}

double
deflate_model_add(DeflateModel *model, const uint8_t *bytes, size_t length, int64_t *credit)
{
	double bits = 0;
	size_t done = 0;

	do {
		size_t part = MIN(length - done, BLOCK);

		bits += count_block(model, bytes + done, part, credit);
		done += part;
	} while (done<length && * credit> 0);

	return MIN(bits / 8 * (double)length / (double)done, (double)length + 4);
}
