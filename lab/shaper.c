/* One direction of a link, as arithmetic: when a packet arrives, if it does. */
#include "lab/shaper.h"

#include <math.h>

void
shaper_init(Shaper *shaper, const Link *link, unsigned direction)
{
	guint32 seed[] = { link->seed, link->seed >> 32, direction };

	*shaper = (Shaper){
		.link = *link,
		.random = g_rand_new_with_seed_array(seed, G_N_ELEMENTS(seed)),
	};
}

void
shaper_clear(Shaper *shaper)
{
	g_clear_pointer(&shaper->random, g_rand_free);
}

bool
shaper_send(Shaper *shaper, int64_t time_ns, size_t length, int64_t *arrival_ns)
{
	const Link *link = &shaper->link;
	int64_t start_ns = MAX(time_ns, shaper->free_ns);
	double queued_bytes = (start_ns - time_ns) * link->rate_bps / 8e9;

	/* An idle link takes any packet, however small its queue. */
	if (link->queue_bytes && queued_bytes > 0 && queued_bytes + length > link->queue_bytes)
		return false;
	shaper->free_ns = start_ns;
	if (link->rate_bps > 0)
		shaper->free_ns += llround(length * 8e9 / link->rate_bps);
	if (g_rand_double(shaper->random) < link->loss)
		return false;

	/* Each direction has half of the round trip, and half of its jitter. */
	double delay_ns =
		(link->rtt_ns + link->jitter_ns * g_rand_double_range(shaper->random, -1, 1));
	int64_t earliest_ns = shaper->free_ns + llround(MAX(delay_ns, 0) / 2);

	*arrival_ns = shaper->arrival_ns = MAX(shaper->arrival_ns, earliest_ns);
	return true;
}
