/* Finds the moments of a start-up: connected, mapped, painted and settled. */
#include "analyse/drawing/milestones.h"

enum {
	MOMENTS = MILESTONES + KEPT_BURSTS + 1,
};

static Moment *
moment_at(Milestones *milestones, int index)
{
	if (index < MILESTONES)
		return &milestones->moments[index];
	return index < MOMENTS - 1 ? &milestones->past[index - MILESTONES].end
	                           : &milestones->present.end;
}

void
milestones_init(Milestones *milestones, const TimeBudget *budget, const Simulator *simulator,
                size_t n_links)
{
	*milestones = (Milestones){ .budget = budget, .simulator = simulator, .n_links = n_links };
	for (int i = 0; i < MOMENTS; i++)
		moment_at(milestones, i)->predicted = g_new0(RunProgress, n_links);
}

void
milestones_clear(Milestones *milestones)
{
	for (int i = 0; i < MOMENTS; i++)
		g_free(moment_at(milestones, i)->predicted);
}

static void
set_to_now(Milestones *milestones, Moment *moment, bool all_chains)
{
	milestones->now.predicted = moment->predicted;
	*moment = milestones->now;
	moment->spent = time_budget_spent(milestones->budget);
	for (size_t i = 0; i < milestones->n_links; i++)
		moment->predicted[i] = simulator_progress(milestones->simulator, i, all_chains);
}

static bool
has_reached(const Milestones *milestones, Milestone milestone)
{
	return milestones->moments[milestone].time_ns;
}

static void
reach(Milestones *milestones, Milestone milestone)
{
	if (!has_reached(milestones, milestone)) {
		set_to_now(milestones, &milestones->moments[milestone], false);
		milestones->present.first_paint |= milestone == MILESTONE_PAINTED;
	}
}

static PastBurst *
past_at(Milestones *milestones, uint64_t number)
{
	return &milestones->past[number % KEPT_BURSTS];
}

static bool
is_frames(const Burst *burst)
{
	return !burst->waits && !burst->maps && burst->draws &&
	       burst->bytes >= LARGE_TRANSFER_BYTES;
}

static bool
waits_no_more(const PastBurst *past, const PastBurst *other)
{
	return past->round_trips < other->round_trips + MANY_WAITS;
}

static bool
are_alike(const PastBurst *past, const PastBurst *other)
{
	return bursts_are_alike(&past->burst, &other->burst) && waits_no_more(past, other);
}

/* A frame may have the end of the one before with it. */
static bool
is_within(const PastBurst *part, const PastBurst *whole)
{
	const Burst *a = &part->burst, *b = &whole->burst;

	return waits_no_more(part, whole) &&
	       (burst_is_within(a, b) ||
	        (is_frames(a) && is_frames(b) && a->bytes <= (1 + ALIKE_SHARE) * b->bytes));
}

/* How many other bursts are like this one, of those after a pause of `pause_ns` or more. */
static unsigned
count_alike(Milestones *milestones, uint64_t number, int64_t pause_ns)
{
	unsigned alike = 0;

	for (uint64_t other = milestones->ended - MIN(milestones->ended, KEPT_BURSTS);
	     other < milestones->ended; other++)
		alike += other != number && past_at(milestones, other)->pause_ns >= pause_ns &&
		         are_alike(past_at(milestones, number), past_at(milestones, other));
	return alike;
}

/* A repaint that asks nothing is a timer's if a pause came before it. The more else speaks for a
 * timer, the shorter that pause may be: a timeout that was seen to start a small one, or another
 * like it, as with a slow cursor. */
static bool
is_timers_repaint(Milestones *milestones, uint64_t number)
{
	const PastBurst *past = past_at(milestones, number);
	int64_t least_ns = RESPONSE_NS;

	if (past->burst.waits || past->burst.maps)
		return false;
	if (count_alike(milestones, number, WORK_PAUSE_NS))
		least_ns = WORK_PAUSE_NS;
	if (past->by_timer && past->burst.pixels < MANY_PIXELS)
		least_ns = PAINT_REACTION_NS;
	return past->pause_ns >= least_ns;
}

static bool
recurs(Milestones *milestones, uint64_t number)
{
	const PastBurst *judged = past_at(milestones, number);

	if (is_timers_repaint(milestones, number))
		return true;
	/* A busy machine cuts the frames of an animation at random, so pieces of one recur too. */
	for (uint64_t other = milestones->ended - MIN(milestones->ended, KEPT_BURSTS);
	     other < milestones->ended; other++)
		if (is_within(judged, past_at(milestones, other)) &&
		    count_alike(milestones, other, 0) >= RECURRENCES)
			return true;
	return false;
}

static void
judge_next(Milestones *milestones)
{
	uint64_t number = milestones->judged++;
	const PastBurst *past = past_at(milestones, number);
	Burst *work = &milestones->work;

	milestones->since_work_ns =
		MIN(milestones->since_work_ns + past->pause_ns, START_UP_PAUSE_NS);
	milestones->since_settled_ns =
		MIN(milestones->since_settled_ns + past->pause_ns, START_UP_PAUSE_NS);
	if (milestones->since_work_ns >= WORK_PAUSE_NS)
		*work = (Burst){ 0 };

	bool late = milestones->painted && milestones->since_settled_ns >= LATE_WAITS_NS;

	/* A window that appears under the pointer gets input too, but later on it is the user's. */
	milestones->over |=
		milestones->painted &&
		(milestones->since_settled_ns >= START_UP_PAUSE_NS || (late && past->after_input));
	if (milestones->over)
		return;
	if (!past->first_paint && recurs(milestones, number)) {
		milestones->animates |= is_frames(&past->burst) &&
		                        count_alike(milestones, number, 0) >= RECURRENCES;
		return;
	}
	if (past->burst.draws)
		milestones->largest_paint_bytes =
			MAX(milestones->largest_paint_bytes, past->burst.bytes);
	milestones->painted |= past->first_paint;
	milestones->since_work_ns = 0;
	*work = (Burst){ work->waits + past->burst.waits, work->draws + past->burst.draws,
		         work->pixels + past->burst.pixels,
		         .maps = work->maps || past->burst.maps || past->first_paint };
	milestones->later_waits += past->burst.waits;
	/* A few answers after the last drawing change nothing that a user sees. */
	if (milestones->painted && !past->burst.draws && !past->burst.maps &&
	    milestones->later_waits < MANY_WAITS)
		return;
	if ((work->waits >= MANY_WAITS && !late) || burst_is_large(work)) {
		Moment *settled = &milestones->moments[MILESTONE_SETTLED];
		RunProgress *predicted = settled->predicted;

		*settled = past->end;
		settled->predicted = memcpy(predicted, past->end.predicted,
		                            milestones->n_links * sizeof(RunProgress));
		milestones->since_settled_ns = milestones->later_waits = 0;
	}
}

static void
end_burst(Milestones *milestones)
{
	PastBurst *present = &milestones->present, *past = past_at(milestones, milestones->ended);

	if (!present->burst.waits && !present->burst.draws && !present->burst.maps) {
		present->round_trips = 0;
		return;
	}

	RunProgress *spare = past->end.predicted;

	*past = *present;
	*present = (PastBurst){ .end.predicted = spare };
	if (++milestones->ended - milestones->judged > NEIGHBOURS)
		judge_next(milestones);
}

static void
end_start_up(Milestones *milestones)
{
	if (!milestones->over)
		end_burst(milestones);
	while (milestones->judged < milestones->ended)
		judge_next(milestones);
	milestones->over = true;
}

void
milestones_before_write(Milestones *milestones, const GraphWrite *write)
{
	int64_t pause_ns = milestones->over ? 0 : burst_pause_ns(write, milestones->acted_ns);

	if (pause_ns < SLEEP_NS)
		return;
	end_burst(milestones);
	milestones->present.pause_ns =
		MIN(milestones->present.pause_ns + pause_ns, START_UP_PAUSE_NS);
	milestones->present.after_input |= milestones->had_input;
	milestones->present.by_timer = write->after_timeout;
	milestones->had_input = false;
}

void
milestones_write(Milestones *milestones, const GraphWrite *graph_write)
{
	const Step *step = graph_write->step;
	const Write *write = &step->write;

	milestones->acted_ns = MAX(milestones->acted_ns, step->time_ns);
	/* What is drawn is not on the screen while it still queues for the link. */
	milestones->now.time_ns = step->time_ns + write->backlog_ns;
	milestones->now.bytes += step->bytes;
	if (write->draws && (has_reached(milestones, MILESTONE_MAPPED) || write->draws_after_map)) {
		reach(milestones, MILESTONE_MAPPED);
		reach(milestones, MILESTONE_PAINTED);
	}
	if (write->maps_top_level)
		reach(milestones, MILESTONE_MAPPED);
	if (milestones->over || !has_reached(milestones, MILESTONE_MAPPED))
		return;
	/* An animation that the link holds back has no time left to sleep between its frames. */
	if (milestones->present.whole_frame && !write->queries)
		end_burst(milestones);
	burst_add_write(&milestones->present.burst, step);
	milestones->drew |= write->draws;
	if (write->draws || write->maps_top_level) {
		milestones->drew_ns = step->time_ns;
		milestones->present.drawn_waits = milestones->present.burst.waits;
		set_to_now(milestones, &milestones->present.end, true);
	}
}

void
milestones_delivery(Milestones *milestones, const GraphDelivery *delivery)
{
	const Step *step = delivery->step;

	milestones->now.bytes += step->bytes;
	if (step->delivery.kind != DELIVERY_EVENT || !has_reached(milestones, MILESTONE_PAINTED))
		return;

	X11Role role = step->delivery.query.request.type->role;

	milestones->had_input |=
		role == X11_ROLE_INPUT &&
		step->time_ns - milestones->acted_ns - step->path->least_ns >= WORK_PAUSE_NS;
	if (role == X11_ROLE_PRESS)
		end_start_up(milestones);
}

void
milestones_wait(Milestones *milestones, const GraphWait *wait)
{
	milestones->acted_ns = MAX(milestones->acted_ns, wait->wait.end_ns);
	if (!wait->to)
		return;
	milestones->now.round_trips += wait->wait.kind != WAIT_EVENT;
	/* A chain's last wait is handed on only when it acts again or ends. Others may have drawn
	 * since. */
	if (wait->wait.end_ns < milestones->drew_ns)
		return;
	milestones->now.time_ns = wait->wait.end_ns;
	milestones->present.round_trips++;

	Burst *burst = &milestones->present.burst;
	uint64_t waits = burst->waits;

	burst_add_wait(burst, wait);
	if (!milestones->over && burst->waits > waits &&
	    (!burst->draws || burst->waits - milestones->present.drawn_waits >= MANY_WAITS))
		set_to_now(milestones, &milestones->present.end, true);
	/* A tunnel shows how long the drawing queued only by the next answer. */
	else if (milestones->drew && wait->transfer_ns && path_is_tunnel(wait->path))
		milestones->present.end.time_ns = MAX(milestones->present.end.time_ns,
		                                      wait->wait.begin_ns + wait->transfer_ns);
	milestones->drew = false;
	milestones->present.whole_frame |= wait->repeat &&
	                                   wait->query.request.type->role != X11_ROLE_SYNC &&
	                                   burst->draws && burst->bytes >= LARGE_TRANSFER_BYTES;
	if (wait->wait.kind == WAIT_SETUP && !wait->failed)
		reach(milestones, MILESTONE_CONNECTED);
}

void
milestones_conclude(const Milestones *milestones, Milestones *copy)
{
	size_t size = milestones->n_links * sizeof(RunProgress);

	*copy = *milestones;
	for (int i = 0; i < MOMENTS; i++)
		moment_at(copy, i)->predicted =
			memcpy(g_malloc(size), moment_at(copy, i)->predicted, size);
	end_start_up(copy);
}
