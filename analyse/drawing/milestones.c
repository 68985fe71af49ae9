/* Finds the moments of a start-up: connected, mapped, painted and settled. */
#include "analyse/drawing/milestones.h"

#include "analyse/thresholds.h"

enum {
	REPEATS_IF_PERIODIC = 2,
	REPEATS_IF_ROUTINE = 6,
};

static Moment *
moment_at(Milestones *milestones, int index)
{
	return index < MILESTONES ? &milestones->moments[index] : &milestones->before_lone;
}

void
milestones_init(Milestones *milestones, const TimeBudget *budget, const Simulator *simulator,
                size_t n_links)
{
	*milestones = (Milestones){ .budget = budget, .simulator = simulator, .n_links = n_links };
	for (int i = 0; i <= MILESTONES; i++)
		moment_at(milestones, i)->predicted = g_new0(RunProgress, n_links);
}

void
milestones_clear(Milestones *milestones)
{
	for (int i = 0; i <= MILESTONES; i++)
		g_free(moment_at(milestones, i)->predicted);
}

static void
set_to_now(Milestones *milestones, Milestone milestone)
{
	Moment *moment = &milestones->moments[milestone];

	milestones->now.predicted = moment->predicted;
	*moment = milestones->now;
	moment->spent = time_budget_spent(milestones->budget);
	for (size_t i = 0; i < milestones->n_links; i++)
		moment->predicted[i] = simulator_progress(milestones->simulator, i,
		                                          milestone == MILESTONE_SETTLED);
}

static bool
has_reached(const Milestones *milestones, Milestone milestone)
{
	return milestones->moments[milestone].time_ns;
}

static void
reach(Milestones *milestones, Milestone milestone)
{
	if (has_reached(milestones, milestone))
		return;
	set_to_now(milestones, milestone);
	if (milestone != MILESTONE_CONNECTED)
		milestones->work.waits += MANY_WAITS;
	if (milestone == MILESTONE_PAINTED) {
		milestones->since_settled_ns = 0;
		milestones->bursts = 0;
		milestones->routine = (Burst){ 0 };
	}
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
	    !is_close(lone->pixels, burst->pixels))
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
		         2 * past->pixels >= burst->pixels;
	}
	milestones->past[milestones->bursts++ % REMEMBERED_BURSTS] = *burst;

	/* A busy machine cuts the frames of an animation at random, so pieces of one are periodic
	 * too. */
	Burst *routine = &milestones->routine;

	if (alike >= REPEATS_IF_ROUTINE)
		*routine = (Burst){ MAX(routine->waits, burst->waits),
			            MAX(routine->draws, burst->draws),
			            MAX(routine->pixels, burst->pixels) };
	return alike >= REPEATS_IF_PERIODIC ||
	       (burst->waits <= routine->waits && burst->draws <= routine->draws &&
	        burst->pixels <= routine->pixels);
}

static bool
is_late(const Milestones *milestones)
{
	return has_reached(milestones, MILESTONE_PAINTED) &&
	       milestones->since_settled_ns >= LATE_WAITS_NS;
}

static void
end_burst(Milestones *milestones)
{
	Burst burst = milestones->burst, *work = &milestones->work;

	milestones->burst = (Burst){ 0 };
	if (milestones->over || !(burst.waits || burst.draws))
		return;

	bool alone = !work->waits && !work->draws;
	bool periodic = is_periodic(milestones, &burst);

	if ((alone && retract_lone(milestones, &burst)) || periodic)
		return;
	work->waits += burst.waits;
	work->draws += burst.draws;
	work->pixels += burst.pixels;
	milestones->since_work_ns = 0;
	if ((work->waits >= MANY_WAITS && !is_late(milestones)) || work->draws >= MANY_DRAWS ||
	    work->pixels >= MANY_PIXELS) {
		milestones->lone = alone && !burst.waits ? burst : (Burst){ 0 };
		swap_settled(milestones);
		set_to_now(milestones, MILESTONE_SETTLED);
		milestones->since_settled_ns = 0;
	}
}

void
milestones_before_write(Milestones *milestones, const GraphWrite *write)
{
	const Step *step = write->step;
	int64_t silence_ns = step->time_ns - step->write.connecting_ns - milestones->acted_ns;
	int64_t pause_ns = write->opening ? silence_ns : MIN(write->pause_ns, silence_ns);

	if (milestones->over || !milestones->acted_ns)
		return;
	/* A program that polls with nothing else to do is idle. On a slow link each poll takes
	 * longer than its timer, so it never sleeps: there the round trip stands for the sleep. */
	if (write->polls && step->write.last.type->role == X11_ROLE_POLL &&
	    has_reached(milestones, MILESTONE_PAINTED))
		pause_ns = MAX(pause_ns, MIN(step->path->least_ns, WORK_PAUSE_NS));
	if (pause_ns < SLEEP_NS)
		return;
	end_burst(milestones);
	milestones->since_work_ns = MIN(milestones->since_work_ns + pause_ns, step->time_ns);
	milestones->since_settled_ns = MIN(milestones->since_settled_ns + pause_ns, step->time_ns);
	if (milestones->since_work_ns >= WORK_PAUSE_NS)
		milestones->work = (Burst){ 0 };
	milestones->over = milestones->since_settled_ns >= START_UP_PAUSE_NS &&
	                   has_reached(milestones, MILESTONE_PAINTED);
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
	if (write->maps_top_level) {
		reach(milestones, MILESTONE_MAPPED);
		milestones->burst.draws += MANY_DRAWS;
	}
	if (write->draws && has_reached(milestones, MILESTONE_MAPPED)) {
		if (!write->maps_top_level || write->draws_after_map)
			reach(milestones, MILESTONE_PAINTED);
		milestones->burst.draws += write->draws;
		milestones->burst.pixels += write->pixels;
	}
}

void
milestones_delivery(Milestones *milestones, const GraphDelivery *delivery)
{
	const Step *step = delivery->step;
	const MessageType *event =
		step->delivery.kind == DELIVERY_EVENT ? step->delivery.query.request.type : NULL;

	milestones->now.bytes += step->bytes;
	if (!event || milestones->over || !has_reached(milestones, MILESTONE_PAINTED))
		return;
	/* The user has begun to work. A window that appears under the pointer gets other input too.
	 */
	if (event->role == X11_ROLE_PRESS ||
	    (event->role == X11_ROLE_INPUT && milestones->since_settled_ns + step->time_ns -
	                                                      milestones->acted_ns -
	                                                      step->path->least_ns >=
	                                              2 * LATE_WAITS_NS)) {
		end_burst(milestones);
		milestones->over = true;
	}
}

void
milestones_wait(Milestones *milestones, const GraphWait *wait)
{
	const MessageType *type = wait->query.request.type;
	X11Role role = type ? type->role : X11_ROLE_NONE;

	milestones->acted_ns = MAX(milestones->acted_ns, wait->wait.end_ns);
	if (!wait->to)
		return;
	milestones->now.time_ns = wait->wait.end_ns;
	milestones->now.round_trips += wait->wait.kind != WAIT_EVENT;
	/* Only a wait that tells the client something new: a timer's routine does not. */
	milestones->burst.waits += !wait->repeat && role != X11_ROLE_SYNC &&
	                           role != X11_ROLE_POLL && role != X11_ROLE_READ_PIXELS;
	if (wait->wait.kind == WAIT_SETUP && !wait->failed)
		reach(milestones, MILESTONE_CONNECTED);
}

void
milestones_conclude(const Milestones *milestones, Milestones *copy)
{
	size_t size = milestones->n_links * sizeof(RunProgress);

	*copy = *milestones;
	for (int i = 0; i <= MILESTONES; i++)
		moment_at(copy, i)->predicted =
			memcpy(g_malloc(size), moment_at(copy, i)->predicted, size);
	end_burst(copy);
}
