/* Notices a query that gets the same answer as before. */
#include "protocol/x11/repeats.h"

enum {
	N_BUCKETS = 1 << 14,
	BUCKET_SIZE = 4,
	MASKED_BYTES = 64,
};

typedef struct {
	uint64_t query, answer;
} Entry;

struct X11Repeats {
	Entry buckets[N_BUCKETS][BUCKET_SIZE]; /* the most recent first */
};

/* One-to-one in each argument, so a change to a single word always shows. */
static uint64_t
mix(uint64_t state, uint64_t word)
{
	state = (state ^ word) * 0x9e3779b97f4a7c15;
	state = (state ^ state >> 32) * 0xd6e8feb86659fd93;
	return state ^ state >> 29;
}

void
x11_digest_add(X11Digest *digest, const uint8_t *bytes, size_t length)
{
	X11Digest sum = *digest;

	for (size_t i = 0; i < length;) {
		if (sum.n_bytes == 0 && length - i >= sizeof(sum.word)) {
			memcpy(&sum.word, bytes + i, sizeof(sum.word));
			sum.word = GUINT64_FROM_LE(sum.word);
			sum.n_bytes = sizeof(sum.word);
			i += sizeof(sum.word);
		} else {
			sum.word |= (uint64_t)bytes[i++] << 8 * sum.n_bytes++;
		}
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
	return mix(digest->state + digest->n_bytes, digest->word) | (uint64_t)1 << 63;
}

X11Repeats *
x11_repeats_new(void)
{
	return g_new0(X11Repeats, 1);
}

bool
x11_repeats_note(X11Repeats *repeats, uint64_t query, uint64_t answer)
{
	Entry *bucket = repeats->buckets[query % N_BUCKETS];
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
