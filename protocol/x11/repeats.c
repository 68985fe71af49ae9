/* Notices a query that gets the same answer as before. */
#include "protocol/x11/repeats.h"

enum {
	FIRST_BUCKETS = 1 << 6,
	N_BUCKETS = 1 << 14,
	BUCKET_SIZE = 4,
	MASKED_BYTES = 64,
};

typedef struct {
	uint64_t query, answer;
} Entry;

struct X11Repeats {
	size_t n_buckets; /* in use; to touch every page would take longer than a short recording */
	Entry buckets[N_BUCKETS][BUCKET_SIZE]; /* the most recent first */
};

static uint64_t
scramble(uint64_t word)
{
	word = (word ^ word >> 32) * 0xd6e8feb86659fd93;
	return word ^ word >> 29;
}

/* One-to-one in each argument, so a change to a single word always shows. Most of the work does not
 * depend on `state`, so the processor overlaps that of several words. */
static uint64_t
mix(uint64_t state, uint64_t word)
{
	return state * 0x9e3779b97f4a7c15 + scramble(word + 0x2545f4914f6cdd1d);
}

void
x11_digest_add(X11Digest *digest, const uint8_t *bytes, size_t length)
{
	X11Digest sum = *digest;

	for (size_t i = 0; i < length;) {
		for (uint64_t word; sum.n_bytes == 0 && length - i >= sizeof(word);
		     i += sizeof(word)) {
			memcpy(&word, bytes + i, sizeof(word));
			sum.state = mix(sum.state, GUINT64_FROM_LE(word));
		}
		if (i < length)
			sum.word |= (uint64_t)bytes[i++] << 8 * sum.n_bytes++;
		if (sum.n_bytes == sizeof(sum.word))
			sum = (X11Digest){ .state = mix(sum.state, sum.word) };
	}
	*digest = sum;
}

uint64_t
x11_digest_add_head(X11Digest *digest, const X11Layout *layout, Slice head, uint64_t length)
{
	uint64_t used = x11_layout_measure(layout, head);
	uint8_t start[MASKED_BYTES];
	size_t in_head, in_start;

	/* If the tables do not account for the length, every byte may matter. */
	if (x11_pad(used) != length && !(used && used < length && length == X11_RESPONSE_SIZE))
		used = length;
	in_head = MIN(used, head.length);
	in_start = MIN(in_head, sizeof(start));
	memcpy(start, head.bytes, in_start);
	for (uint64_t bits = layout->padding; bits; bits &= bits - 1)
		start[__builtin_ctzll(bits)] = 0;
	x11_digest_add(digest, start, in_start);
	x11_digest_add(digest, head.bytes + in_start, in_head - in_start);
	return used - in_head;
}

uint64_t
x11_digest_value(const X11Digest *digest)
{
	return scramble(mix(digest->state + digest->n_bytes, digest->word)) | (uint64_t)1 << 63;
}

X11Repeats *
x11_repeats_new(void)
{
	X11Repeats *repeats = g_new0(X11Repeats, 1);

	repeats->n_buckets = FIRST_BUCKETS;
	return repeats;
}

/* Each bucket's entries are shared between it and its new twin, in their order. */
static void
double_buckets(X11Repeats *repeats)
{
	size_t half = repeats->n_buckets;

	for (size_t at = 0; at < half; at++) {
		Entry twins[2][BUCKET_SIZE] = { 0 };
		unsigned counts[2] = { 0 };

		for (unsigned i = 0; i < BUCKET_SIZE; i++) {
			Entry entry = repeats->buckets[at][i];
			bool upper = entry.query & half;

			twins[upper][counts[upper]++] = entry;
		}
		memcpy(repeats->buckets[at], twins[0], sizeof(twins[0]));
		memcpy(repeats->buckets[at + half], twins[1], sizeof(twins[1]));
	}
	repeats->n_buckets *= 2;
}

static Entry *
find_bucket(X11Repeats *repeats, uint64_t query)
{
	for (;;) {
		Entry *bucket = repeats->buckets[query & (repeats->n_buckets - 1)];

		if (!bucket[BUCKET_SIZE - 1].query || repeats->n_buckets == N_BUCKETS)
			return bucket;
		double_buckets(repeats);
	}
}

bool
x11_repeats_note(X11Repeats *repeats, uint64_t query, uint64_t answer)
{
	Entry *bucket = find_bucket(repeats, query);
	Entry moving = { query, answer };

	for (unsigned i = 0; i < BUCKET_SIZE; i++) {
		Entry displaced = bucket[i];

		bucket[i] = moving;
		if (displaced.query == query)
			return displaced.answer == answer;
		moving = displaced;
	}
	return false;
}
