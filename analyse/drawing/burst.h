/* A burst: what the clients do between two pauses in their own time. Since the link's time makes
 * no pause, a program has the same bursts on any link. */
#pragma once

#include "analyse/graph/graph.h"
#include "analyse/thresholds.h"

typedef struct {
	uint64_t waits; /* that told the client something new, as a timer's routine does not */
	uint64_t draws, pixels;
	uint64_t bytes; /* of requests: a copy that is clipped has more pixels than it changes */
	bool maps;
} Burst;

/* The time before a write for which every client was idle. They last acted at `acted_ns`. */
static inline int64_t
burst_pause_ns(const GraphWrite *write, int64_t acted_ns)
{
	const Step *step = write->step;
	int64_t silence_ns = step->time_ns - step->write.connecting_ns - acted_ns;
	int64_t pause_ns = write->opening ? silence_ns : MIN(write->pause_ns, silence_ns);

	/* A program that only polls is idle. On a slow link each poll takes longer than its timer,
	 * so it never sleeps: there the round trip stands for the sleep. */
	if (write->polls && step->write.last.type->role == X11_ROLE_POLL)
		pause_ns = MAX(pause_ns, MIN(step->path->least_ns, 4 * SLEEP_NS));
	return acted_ns ? pause_ns : 0;
}

static inline void
burst_add_write(Burst *burst, const Step *step)
{
	const Write *write = &step->write;

	burst->bytes += step->bytes;
	burst->draws += write->draws;
	burst->pixels += write->pixels;
	burst->maps |= write->maps_top_level;
}

static inline void
burst_add_wait(Burst *burst, const GraphWait *wait)
{
	const MessageType *type = wait->query.request.type;
	X11Role role = type ? type->role : X11_ROLE_NONE;

	burst->waits += wait->to && !wait->repeat && role != X11_ROLE_SYNC &&
	                role != X11_ROLE_POLL && role != X11_ROLE_READ_PIXELS;
}

static inline bool
burst_is_large(const Burst *burst)
{
	return burst->maps || burst->draws >= MANY_DRAWS || burst->pixels >= MANY_PIXELS;
}

static inline bool
bursts_are_alike(const Burst *a, const Burst *b)
{
	return a->waits == b->waits && a->maps == b->maps &&
	       MIN(a->draws, b->draws) >= (1 - ALIKE_SHARE) * MAX(a->draws, b->draws) &&
	       ALIKE_SIZE_FACTOR * MIN(a->pixels, b->pixels) >= MAX(a->pixels, b->pixels) &&
	       ALIKE_SIZE_FACTOR * MIN(a->bytes, b->bytes) + BULK_BYTES >= MAX(a->bytes, b->bytes);
}

static inline bool
burst_is_within(const Burst *part, const Burst *whole)
{
	return !part->maps && part->waits <= whole->waits && part->draws <= whole->draws &&
	       part->pixels <= whole->pixels && part->bytes <= whole->bytes + BULK_BYTES;
}
