/* Notices a query that gets the same answer as before. */
#include "protocol/x11/wire/repeats.h"

#include <glib.h>
#include <xxhash.h>

enum {
	N_BUCKETS = 1 << 14,
	BUCKET_SIZE = 4,
};

typedef struct {
	uint64_t query, answer;
} RepeatEntry;

struct X11Repeats {
	RepeatEntry buckets[N_BUCKETS][BUCKET_SIZE]; /* the most recent first */
};

uint64_t
x11_digest_head(uint64_t *digest, const X11Message *message)
{
	const X11Layout *layout = x11_message_layout(message);
	uint64_t used = x11_layout_measure(layout, message->bytes), size = message->size;
	uint8_t head[X11_HEAD_SIZE];
	size_t in_head;

	/* If the tables do not account for the length, every byte may matter. */
	if (x11_pad(used) != size && !(used && used < size && size == X11_RESPONSE_SIZE))
		used = size;
	in_head = MIN(used, message->bytes.length);
	memcpy(head, message->bytes.bytes, in_head);
	for (uint64_t bits = layout->padding; bits; bits &= bits - 1)
		head[__builtin_ctzll(bits)] = 0;
	*digest = XXH64(head, in_head, *digest);
	return used - in_head;
}

X11Repeats *
x11_repeats_new(void)
{
	return g_new0(X11Repeats, 1);
}

bool
x11_repeats_note(X11Repeats *repeats, uint64_t query, uint64_t answer)
{
	RepeatEntry *bucket = repeats->buckets[query % N_BUCKETS];
	RepeatEntry moving = { query, answer };

	for (unsigned i = 0; i < BUCKET_SIZE; i++) {
		RepeatEntry displaced = bucket[i];

		bucket[i] = moving;
		if (displaced.query == query)
			return displaced.answer == answer;
		moving = displaced;
	}
	return false;
}
