/* Replays a trace on other links as it goes by. */
#include "analyse/predict/replay.h"

#include <math.h>

#include "analyse/base/units.h"
#include "analyse/network/stream.h"
#include "analyse/predict/pipe.h"

/* A wait this long leaves a rival the time to act within it. One who acts only at its end, and
 * promptly, is no rival. */
#define LONG_WAIT (2 * MILLISECOND)
#define PROMPTLY MILLISECOND

enum {
	HANDSHAKE_BYTES = 2 * 60,
	/* One thread of control seldom changes connection; rivals take turns all the time. */
	MOST_TURNS = 6,
	/* The handshake, the setup and XOpenDisplay's queries. A client that has done no more has
	 * done nothing that another could be waiting for. */
	OPENING_WAITS = 7,
};

/* A connection on one link. */
typedef struct {
	double wrote_s;    /* the client's last write */
	double reached_s;  /* its arrival at the server */
	double received_s; /* the last arrival at the client */
	double answered_s;
	double end_s;
	double borrowed_s; /* how much of these times came from following `followed` */
	Pipe pipes[TRACE_DIRECTIONS];
} Lane;

struct ReplayChain {
	const TraceConnection *connection;
	int64_t active_ns; /* when the client last sent, or was answered */
	bool answered;     /* which of the two that was */
	bool waited_long;  /* for that answer */
	bool connecting;
	bool engaged, independent;
	uint32_t followed; /* the id of the last connection that it followed; 0 if closed */
	unsigned turns;
	uint64_t waits;
	Lane lanes[];
};

typedef struct {
	PipeLink link;
	double closed_s; /* the last moment of the last connection to close */
	double quiet_s;  /* when the link had carried what that one sent */
	double behind_s; /* the latest moment of those that have fallen behind the trace */
	double begin_s, end_s;
} Course;

struct Replay {
	size_t n_links;
	Course *courses;
	ReplayChain *latest; /* the open connection that was last active */
	ReplayChain *leader; /* likewise, of those that have done more than open the display */
	int64_t zero_ns, closed_ns;
	bool ranged;
	uint64_t waits_in_series, most_waits_in_parallel;
	uint64_t bytes[TRACE_DIRECTIONS], bytes_before[TRACE_DIRECTIONS];
	uint64_t counted_bytes;
};

Replay *
replay_new(const Link *links, size_t n_links)
{
	Replay *replay = g_new0(Replay, 1);

	replay->n_links = n_links;
	replay->courses = g_new0(Course, n_links);
	for (size_t i = 0; i < n_links; i++)
		replay->courses[i].link = pipe_link(&links[i]);
	return replay;
}

void
replay_free(Replay *replay)
{
	g_free(replay->courses);
	g_free(replay);
}

static double
active_s(const ReplayChain *chain, size_t link)
{
	return chain->answered ? chain->lanes[link].answered_s : chain->lanes[link].wrote_s;
}

static double
quiet_s(const ReplayChain *chain, size_t link)
{
	return MAX(active_s(chain, link), chain->lanes[link].pipes[TRACE_TO_SERVER].free_s);
}

static bool
same_process(const ReplayChain *a, const ReplayChain *b)
{
	return a->connection->pid && a->connection->pid == b->connection->pid;
}

static bool
can_lead(const ReplayChain *chain)
{
	return chain->engaged || chain->waits > OPENING_WAITS;
}

static void
shift(Lane *lane, double by_s)
{
	lane->wrote_s += by_s;
	lane->reached_s += by_s;
	lane->received_s += by_s;
	lane->answered_s += by_s;
	lane->end_s += by_s;
	for (Pipe *pipe = lane->pipes; pipe < lane->pipes + TRACE_DIRECTIONS; pipe++) {
		pipe->free_s += by_s;
		pipe->round_s += by_s;
	}
}

/* The connection has proved to run beside another, so it gives back the time that it lost by
 * following. It keeps any that it gained: the other may well have started it. */
static void
set_free(Replay *replay, ReplayChain *chain, const ReplayChain *other)
{
	chain->independent |= can_lead(other);
	if (chain->followed != other->connection->id)
		return;
	for (Lane *lane = chain->lanes; lane < chain->lanes + replay->n_links; lane++) {
		shift(lane, -MAX(lane->borrowed_s, 0));
		lane->borrowed_s = 0;
	}
}

/* The client acts after another connection did. One program may be using both in turn, or have run
 * the other's and waited. So until they are seen to overlap, its own time counts from the other's
 * last moment: `leader`'s or, if that is NULL, that of the last connection to close. */
static void
follow(Replay *replay, ReplayChain *chain, const ReplayChain *leader, int64_t time_ns,
       int64_t own_ns)
{
	double since_s =
		seconds(MAX(time_ns - (leader ? leader->active_ns : replay->closed_ns), 0));
	bool certain = leader && same_process(chain, leader);
	uint32_t id = leader ? leader->connection->id : 0;
	bool apart = !certain && (chain->independent || (leader && leader->independent));

	if (apart && !chain->connecting)
		return;
	for (size_t i = 0; i < replay->n_links; i++) {
		Lane *lane = &chain->lanes[i];
		double wrote_s =
			(leader ? active_s(leader, i) : replay->courses[i].closed_s) + since_s;

		if (apart)
			wrote_s = MIN(wrote_s, lane->wrote_s);
		if (!chain->connecting)
			wrote_s = MAX(wrote_s, lane->wrote_s - seconds(own_ns));
		lane->borrowed_s = (id == chain->followed ? lane->borrowed_s : 0) +
		                   (certain ? 0 : wrote_s - lane->wrote_s);
		lane->wrote_s = wrote_s;
	}
	chain->followed = id;
}

/* A connection that keeps up with the trace is left out: it may be a clock, ticking beside a
 * start-up that this link makes shorter. */
static void
note_lag(Replay *replay, const ReplayChain *chain)
{
	double traced_s = seconds(chain->active_ns - replay->zero_ns);

	for (size_t i = 0; i < replay->n_links; i++)
		if (quiet_s(chain, i) > traced_s)
			replay->courses[i].behind_s =
				MAX(replay->courses[i].behind_s, quiet_s(chain, i));
}

static void
take_turn(Replay *replay, ReplayChain *chain, bool overlapping)
{
	ReplayChain *other = replay->latest;

	replay->latest = chain;
	if (can_lead(chain))
		replay->leader = chain;
	if (!other || other == chain)
		return;
	note_lag(replay, other);
	if (same_process(chain, other))
		return;
	if (overlapping ||
	    (other->answered && !other->waited_long && ++chain->turns > MOST_TURNS)) {
		set_free(replay, chain, other);
		set_free(replay, other, chain);
	}
}

ReplayChain *
replay_open(Replay *replay, const TraceConnection *connection, int64_t time_ns)
{
	ReplayChain *chain = g_malloc0(sizeof(ReplayChain) + replay->n_links * sizeof(Lane));

	if (!replay->zero_ns)
		replay->zero_ns = replay->closed_ns = time_ns;
	/* The first connection to open may not be the first in the trace. */
	for (Course *course = replay->courses;
	     course < replay->courses + replay->n_links && !replay->ranged; course++)
		course->begin_s = MIN(course->begin_s, seconds(time_ns - replay->zero_ns));
	chain->connection = connection;
	chain->active_ns = time_ns;
	chain->connecting =
		!(connection->flags & (TRACE_CONNECTION_MID_STREAM | TRACE_CONNECTION_CONTINUED));
	for (size_t i = 0; i < replay->n_links; i++)
		chain->lanes[i].wrote_s =
			replay->courses[i].closed_s + seconds(time_ns - replay->closed_ns);
	return chain;
}

void
replay_close(Replay *replay, ReplayChain *chain)
{
	bool last = replay->latest == chain ||
	            (!replay->latest && !chain->connecting && chain->active_ns > replay->closed_ns);

	for (size_t i = 0; i < replay->n_links; i++) {
		Course *course = &replay->courses[i];

		course->end_s = MAX(course->end_s, chain->lanes[i].end_s);
		if (last) {
			course->closed_s = active_s(chain, i);
			course->quiet_s = quiet_s(chain, i);
		}
	}
	note_lag(replay, chain);
	if (last) {
		replay->closed_ns = chain->active_ns;
		replay->latest = NULL;
	}
	if (replay->leader == chain)
		replay->leader = NULL;
	if (chain->independent)
		replay->most_waits_in_parallel = MAX(replay->most_waits_in_parallel, chain->waits);
	else
		replay->waits_in_series += chain->waits;
	g_free(chain);
}

/* Places the write among other connections, which is seldom needed. */
static void
join_in(Replay *replay, ReplayChain *chain, int64_t time_ns, int64_t own_ns)
{
	const ReplayChain *latest = replay->latest, *leader = replay->leader;

	if (latest && (same_process(chain, latest) || (latest->answered && latest->waited_long &&
	                                               time_ns - latest->active_ns < PROMPTLY)))
		leader = latest;
	if (leader == chain || (leader && leader->active_ns < replay->closed_ns))
		leader = NULL;
	/* The handshake is not the client's own time. */
	if (chain->connecting && leader)
		follow(replay, chain, leader, MAX(chain->active_ns, leader->active_ns) + own_ns,
		       own_ns);
	if (!chain->connecting &&
	    (leader ? leader->active_ns : replay->closed_ns) > chain->active_ns)
		follow(replay, chain, leader, time_ns, own_ns);

	for (size_t i = 0; chain->connecting && i < replay->n_links; i++) {
		const PipeLink *link = &replay->courses[i].link;

		chain->lanes[i].wrote_s += link->rtt_s + HANDSHAKE_BYTES * link->byte_s;
	}
	chain->waits += chain->connecting;
	chain->connecting = false;
	take_turn(replay, chain, false);
}

void
replay_send(Replay *replay, ReplayChain *chain, int64_t time_ns, int64_t own_ns, bool waited,
            uint32_t bytes)
{
	for (Lane *lane = chain->lanes; lane < chain->lanes + replay->n_links; lane++)
		lane->wrote_s = (waited ? lane->answered_s : lane->wrote_s) + seconds(own_ns);
	if (G_UNLIKELY(replay->latest != chain || chain->connecting))
		join_in(replay, chain, time_ns, own_ns);
	for (size_t i = 0; i < replay->n_links; i++) {
		Lane *lane = &chain->lanes[i];

		lane->reached_s = pipe_send(&lane->pipes[TRACE_TO_SERVER], &replay->courses[i].link,
		                            lane->wrote_s, bytes);
	}
	chain->waits += waited;
	chain->active_ns = time_ns;
	chain->answered = false;
	replay->bytes[TRACE_TO_SERVER] += wire_bytes(bytes);
}

void
replay_receive(Replay *replay, ReplayChain *chain, int64_t server_ns, uint32_t bytes)
{
	for (size_t i = 0; i < replay->n_links; i++) {
		Lane *lane = &chain->lanes[i];
		const PipeLink *link = &replay->courses[i].link;
		double ready_s =
			server_ns < 0 ? lane->wrote_s : lane->reached_s + seconds(server_ns);

		lane->received_s = pipe_send(&lane->pipes[TRACE_TO_CLIENT], link, ready_s, bytes);
	}
	replay->bytes[TRACE_TO_CLIENT] += wire_bytes(bytes);
}

void
replay_answer(Replay *replay, ReplayChain *chain, int64_t time_ns)
{
	for (size_t i = 0; i < replay->n_links; i++) {
		Lane *lane = &chain->lanes[i];

		lane->answered_s = lane->received_s =
			MAX(lane->received_s, lane->reached_s + replay->courses[i].link.rtt_s / 2);
	}
	/* Another client acted while this one waited. */
	take_turn(replay, chain, !chain->answered);
	if (!chain->answered)
		chain->waited_long = time_ns - chain->active_ns >= LONG_WAIT;
	chain->active_ns = time_ns;
	chain->answered = true;
}

void
replay_engage(ReplayChain *chain)
{
	chain->engaged = true;
}

void
replay_finish(Replay *replay, ReplayChain *chain)
{
	if (replay->latest == chain)
		replay->leader = chain;
}

void
replay_halt(Replay *replay, ReplayChain *chain)
{
	for (Lane *lane = chain->lanes; lane < chain->lanes + replay->n_links; lane++)
		lane->wrote_s = MAX(lane->wrote_s, lane->reached_s);
}

void
replay_delay(Replay *replay, ReplayChain *chain, int64_t delay_ns)
{
	for (size_t i = 0; i < replay->n_links; i++)
		shift(&chain->lanes[i], seconds(delay_ns));
}

void
replay_count(Replay *replay, ReplayChain *chain, TraceDirection direction)
{
	for (size_t i = 0; i < replay->n_links; i++) {
		Lane *lane = &chain->lanes[i];
		double moment_s = direction == TRACE_TO_SERVER ? lane->pipes[direction].free_s
		                                               : lane->received_s;

		lane->end_s = MAX(lane->end_s, moment_s);
	}
	replay->counted_bytes = MAX(replay->counted_bytes,
	                            replay->bytes[direction] - replay->bytes_before[direction]);
}

int64_t
replay_zero_ns(const Replay *replay)
{
	return replay->zero_ns;
}

void
replay_now(const Replay *replay, double *moments)
{
	const ReplayChain *chain = replay->latest;

	for (size_t i = 0; i < replay->n_links; i++)
		moments[i] = chain ? quiet_s(chain, i) : replay->courses[i].quiet_s;
}

void
replay_all_now(const Replay *replay, double *moments)
{
	uint64_t bytes = MAX(replay->bytes[TRACE_TO_SERVER], replay->bytes[TRACE_TO_CLIENT]);

	replay_now(replay, moments);
	for (size_t i = 0; i < replay->n_links; i++) {
		const Course *course = &replay->courses[i];

		moments[i] = MAX(moments[i], MAX(course->behind_s, bytes * course->link.byte_s));
	}
}

void
replay_begin(Replay *replay, int64_t time_ns)
{
	int64_t since_ns =
		time_ns - (replay->latest ? replay->latest->active_ns : replay->closed_ns);
	g_autofree double *now = g_new(double, replay->n_links);

	replay->ranged = true;
	replay_all_now(replay, now);
	for (size_t i = 0; i < replay->n_links; i++)
		replay->courses[i].begin_s = now[i] + seconds(since_ns);
	for (int direction = 0; direction < TRACE_DIRECTIONS; direction++)
		replay->bytes_before[direction] = replay->bytes[direction];
}

ReplayResult
replay_result(const Replay *replay, size_t link)
{
	const Course *course = &replay->courses[link];
	/* Each connection had the link to itself, but together they can go no faster than it. */
	double end_s =
		MAX(course->end_s, course->begin_s + replay->counted_bytes * course->link.byte_s);
	double waits = replay->waits_in_series + replay->most_waits_in_parallel;

	return (ReplayResult){ course->begin_s, end_s, waits * course->link.rtt_s };
}
