/* One direction of a link, which all connections share: when it is busy. */
#include "analyse/simulator/queue.h"

#include <string.h>

enum {
	MOST_SPELLS = 2048,
};

/* The index of the first spell that ends at `time_s` or later. */
static unsigned
find_spell(const LinkQueue *queue, double time_s)
{
	unsigned low = time_s > queue->free_s ? queue->count : 0, high = queue->count;

	while (low < high) {
		unsigned middle = (low + high) / 2;

		if (queue->spells[middle].end_s < time_s)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

double
link_queue_carry(LinkQueue *queue, double time_s, double length_s)
{
	if (!(length_s > 0))
		return time_s;
	queue->spells = queue->spells ?: g_new(BusySpell, MOST_SPELLS);
	if (queue->count == MOST_SPELLS) {
		queue->count /= 2;
		memcpy(queue->spells, queue->spells + queue->count,
		       queue->count * sizeof(BusySpell));
	}

	unsigned first = find_spell(queue, time_s), after = first;
	BusySpell joined = { time_s, time_s + length_s };

	for (; after < queue->count && queue->spells[after].begin_s <= joined.end_s; after++) {
		const BusySpell *spell = &queue->spells[after];

		joined.begin_s = MIN(joined.begin_s, spell->begin_s);
		joined.end_s += spell->end_s - MAX(spell->begin_s, time_s);
	}
	memmove(queue->spells + first + 1, queue->spells + after,
	        (queue->count - after) * sizeof(BusySpell));
	queue->spells[first] = joined;
	queue->version++;
	queue->count += first + 1 - after;
	queue->free_s = queue->spells[queue->count - 1].end_s;
	return joined.end_s;
}

/* A sender in slow start doubles its data in flight each round trip, so the queue that it has
 * built is about as long as the link has been busy. */
double
link_queue_pass(const LinkQueue *queue, double time_s)
{
	unsigned at = find_spell(queue, time_s);

	if (at == queue->count || queue->spells[at].begin_s >= time_s)
		return time_s;
	return MIN(queue->spells[at].end_s, 2 * time_s - queue->spells[at].begin_s);
}

void
link_queue_clear(LinkQueue *queue)
{
	g_free(queue->spells);
}
