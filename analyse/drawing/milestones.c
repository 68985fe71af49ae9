/* Finds the moments of a start-up: connected, mapped, painted and settled. */
#include "analyse/drawing/milestones.h"

#include "analyse/base/units.h"

#define PAUSE_BETWEEN_BURSTS (5 * MILLISECOND)
#define PAUSE_BETWEEN_CHAINS (250 * MILLISECOND)
#define PAUSE_BEFORE_ERRANDS SECOND
/* Firefox falls silent for seconds while it starts, but not for this long. */
#define PAUSE_AFTER_START_UP (5 * SECOND)

enum {
	MANY_WAITS = 8,
	MANY_DRAWS = 24,
	LARGE_AREA = 100 * 100,
	REPEATS_IF_PERIODIC = 2,
	REPEATS_IF_ROUTINE = 6,
};

void
milestones_init(Milestones *milestones, const Ledger *ledger, const Replay *replay, size_t n_links)
{
	*milestones = (Milestones){ .ledger = ledger, .replay = replay };
	for (int i = 0; i < MILESTONES; i++)
		milestones->moments[i].predicted_s = g_new0(double, n_links);
	milestones->before_lone.predicted_s = g_new0(double, n_links);
}

void
milestones_clear(Milestones *milestones)
{
	for (int i = 0; i < MILESTONES; i++)
		g_free(milestones->moments[i].predicted_s);
	g_free(milestones->before_lone.predicted_s);
}

static void
set_to_now(Milestones *milestones, Milestone milestone)
{
	Moment *moment = &milestones->moments[milestone];

	milestones->now.predicted_s = moment->predicted_s;
	*moment = milestones->now;
	ledger_spent(milestones->ledger, moment->spent_ns);
	if (milestone == MILESTONE_SETTLED)
		replay_all_now(milestones->replay, moment->predicted_s);
	else
		replay_now(milestones->replay, moment->predicted_s);
}

void
milestones_reach(Milestones *milestones, Milestone milestone)
{
	if (milestones->moments[milestone].time_ns)
		return;
	set_to_now(milestones, milestone);
	if (milestone != MILESTONE_CONNECTED)
		milestones->chain.waits += MANY_WAITS;
	if (milestone == MILESTONE_PAINTED) {
		milestones->since_settled_ns = 0;
		milestones->bursts = 0;
		milestones->routine = (Burst){ 0 };
	}
}

void
milestones_map(Milestones *milestones)
{
	milestones_reach(milestones, MILESTONE_MAPPED);
	milestones->burst.draws += MANY_DRAWS;
}

static bool
is_close(uint64_t a, uint64_t b)
{
	return 8 * MIN(a, b) >= 7 * MAX(a, b);
}

static void
swap_settled(Milestones *milestones)
{
	Moment settled = milestones->moments[MILESTONE_SETTLED];

	milestones->moments[MILESTONE_SETTLED] = milestones->before_lone;
	milestones->before_lone = settled;
}

/* A cursor's first blink looks like any paint, and shows itself only by the second. */
static bool
retract_lone(Milestones *milestones, const Burst *burst)
{
	const Burst *lone = &milestones->lone;

	if (!lone->draws || burst->waits || !is_close(lone->draws, burst->draws) ||
	    !is_close(lone->area, burst->area))
		return false;
	swap_settled(milestones);
	milestones->lone = (Burst){ 0 };
	return true;
}

static bool
is_periodic(Milestones *milestones, const Burst *burst)
{
	unsigned alike = 0;

	for (unsigned i = 0; i < MIN(milestones->bursts, REMEMBERED_BURSTS); i++) {
		const Burst *past = &milestones->past[i];

		alike += past->waits == burst->waits && is_close(past->draws, burst->draws) &&
		         2 * past->area >= burst->area;
	}
	milestones->past[milestones->bursts++ % REMEMBERED_BURSTS] = *burst;

	/* A busy machine cuts the frames of an animation at random, so pieces of one are periodic
	 * too. */
	Burst *routine = &milestones->routine;

	if (alike >= REPEATS_IF_ROUTINE)
		*routine = (Burst){ MAX(routine->waits, burst->waits),
			            MAX(routine->draws, burst->draws),
			            MAX(routine->area, burst->area) };
	return alike >= REPEATS_IF_PERIODIC ||
	       (burst->waits <= routine->waits && burst->draws <= routine->draws &&
	        burst->area <= routine->area);
}

static void
end_burst(Milestones *milestones)
{
	Burst burst = milestones->burst, *chain = &milestones->chain;

	milestones->burst = (Burst){ 0 };
	if (milestones->over || !(burst.waits || burst.draws))
		return;

	bool alone = !chain->waits && !chain->draws;
	bool periodic = is_periodic(milestones, &burst);

	if ((alone && retract_lone(milestones, &burst)) || periodic)
		return;
	chain->waits += burst.waits;
	chain->draws += burst.draws;
	chain->area += burst.area;
	milestones->since_chain_ns = 0;

	/* Long after the window is up, waits alone are a helper's errand or the program leaving. */
	bool late = milestones->moments[MILESTONE_PAINTED].time_ns &&
	            milestones->since_settled_ns >= PAUSE_BEFORE_ERRANDS;

	if ((chain->waits >= MANY_WAITS && !late) || chain->draws >= MANY_DRAWS ||
	    chain->area >= LARGE_AREA) {
		milestones->lone = alone && !burst.waits ? burst : (Burst){ 0 };
		swap_settled(milestones);
		set_to_now(milestones, MILESTONE_SETTLED);
		milestones->since_settled_ns = 0;
	}
}

void
milestones_pause(Milestones *milestones, int64_t own_ns)
{
	if (own_ns < PAUSE_BETWEEN_BURSTS || milestones->over)
		return;
	end_burst(milestones);
	milestones->since_chain_ns += own_ns;
	milestones->since_settled_ns += own_ns;
	if (milestones->since_chain_ns >= PAUSE_BETWEEN_CHAINS)
		milestones->chain = (Burst){ 0 };
	milestones->over = milestones->since_settled_ns >= PAUSE_AFTER_START_UP &&
	                   milestones->moments[MILESTONE_PAINTED].time_ns;
}

void
milestones_end(Milestones *milestones)
{
	end_burst(milestones);
	milestones->over = true;
}
