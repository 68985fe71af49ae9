/* Scripts of the ways in which clients wait. */
#include "tests/analyse/script_habits.h"

static const ScriptRequest atom = { "InternAtom" };
static const ScriptRequest point = { "PolyPoint", .args = { SCRIPT_ROOT } };

/* Each of these fills a script, and returns its round trips with the setups. */

static unsigned
serial(Script *script, GRand *random)
{
	ScriptThread *thread = script_client(script);
	unsigned count = BETWEEN(20, 60);

	for (unsigned i = 0; i < count; i++) {
		script_think(thread, BETWEEN(0, 1 << BETWEEN(4, 15)) * MICROSECOND);
		script_ask(thread, 1, atom);
	}
	return 1 + count;
}

static unsigned
batches(Script *script, GRand *random)
{
	ScriptThread *thread = script_client(script);
	unsigned count = BETWEEN(10, 30);

	for (unsigned i = 0; i < count; i++) {
		unsigned size = BETWEEN(2, 8);

		for (unsigned j = 1; j <= size; j++)
			script_send(thread, (ScriptRequest){ "InternAtom", .unflushed = j < size });
		for (unsigned j = 0; j < size; j++)
			script_await(thread);
	}
	return 1 + count;
}

static unsigned
pipelined(Script *script, GRand *random)
{
	ScriptThread *thread = script_client(script);
	unsigned window = BETWEEN(2, 10), rounds = BETWEEN(15, 30), count = window * rounds;

	for (unsigned i = 0; i < count + window; i++) {
		if (i >= window)
			script_await(thread);
		if (i < count)
			script_send(thread, atom);
	}
	return 1 + rounds;
}

static unsigned
never_waits(Script *script, GRand *random)
{
	ScriptThread *thread = script_client(script);
	int64_t pause_ns = BETWEEN(1000, 4000) * MICROSECOND;

	/* Its timer is steady, so falls into step with the answers at times; and it stalls. */
	for (unsigned i = BETWEEN(200, 400); i > 0; i--) {
		script_send(thread, (ScriptRequest){ "InternAtom", .discarded = true });
		script_think(thread, pause_ns + BETWEEN(0, 20) * MICROSECOND);
		if (!BETWEEN(0, 30))
			script_think(thread, BETWEEN(1, 3 * pause_ns));
	}
	script_ask(thread, 1, atom);
	return 2;
}

static unsigned
threads(Script *script, GRand *random)
{
	ScriptThread *main = script_client(script), *all[4];
	unsigned n_threads = BETWEEN(2, 4), count = BETWEEN(50, 80);

	for (unsigned i = 0; i < n_threads; i++) {
		all[i] = script_thread(script, 1);
		script_follow(all[i], main);
		for (unsigned j = 0; j < count; j++) {
			script_think(all[i], BETWEEN(200, 400) * MICROSECOND);
			script_ask(all[i], 1, atom);
		}
	}
	return 1 + n_threads * count;
}

static unsigned
drawing_thread(Script *script, GRand *random)
{
	ScriptThread *main = script_client(script), *drawing = script_thread(script, 1);
	unsigned count = BETWEEN(100, 150);

	script_follow(drawing, main);
	for (unsigned i = 0; i < count; i++) {
		script_think(main, BETWEEN(200, 400) * MICROSECOND);
		script_ask(main, 1, atom);
	}
	script_think(drawing, BETWEEN(4000, 6000) * MICROSECOND);
	script_send(drawing, point);
	script_repeat_until(drawing, 2, main);
	return 1 + count;
}

static unsigned
event_waits(Script *script, GRand *random)
{
	ScriptThread *thread = script_client(script);

	script_ask(thread, 10, atom);
	for (unsigned i = BETWEEN(10, 30); i > 0; i--) {
		script_send(thread, (ScriptRequest){ "ChangeProperty", .args = { SCRIPT_ROOT, 39 },
		                                     .event = "PropertyNotify" });
		script_await_event(thread, 0);
	}
	script_ask(thread, 1, atom);
	return 12;
}

static unsigned
slow_peer(Script *script, GRand *random)
{
	ScriptThread *thread = script_client(script);

	script_ask(thread, 10, atom);
	for (unsigned i = BETWEEN(3, 10); i > 0; i--) {
		script_send(thread,
		            (ScriptRequest){ "ConvertSelection", .args = { SCRIPT_WINDOW, 1 },
		                             .event = "SelectionNotify",
		                             .event_delay_ns = BETWEEN(1, 900) * MILLISECOND });
		script_await_event(thread, 0);
	}
	script_ask(thread, 1, atom);
	return 12;
}

static unsigned
deaf_peer(Script *script, GRand *random)
{
	ScriptThread *thread = script_client(script);

	script_ask(thread, 10, atom);
	script_show_window(thread);
	for (unsigned i = BETWEEN(5, 10); i > 0; i--) {
		script_send(thread, (ScriptRequest){ "ConfigureWindow",
		                                     .args = { SCRIPT_WINDOW, 100 + i, 100 } });
		script_await_event(thread, BETWEEN(100, 300) * MILLISECOND);
	}
	script_ask(thread, 1, atom);
	return 12;
}

static unsigned
slow_server(Script *script, GRand *random)
{
	ScriptThread *thread = script_client(script);

	for (unsigned i = 0; i < 6; i++) {
		script_ask(thread, 6, atom);
		script_ask(
			thread, 1,
			(ScriptRequest){ "GetImage", .work_ns = BETWEEN(50, 150) * MILLISECOND });
	}
	return 43;
}

unsigned
habit_uploads(Script *script, GRand *random)
{
	ScriptThread *thread = script_client(script);

	script_ask(thread, 8, atom);
	for (unsigned i = 0; i < 3; i++) {
		script_send(thread, (ScriptRequest){ "PutImage", BETWEEN(100, 250) << 10 });
		script_ask(thread, 1, atom);
	}
	return 12;
}

unsigned
habit_downloads(Script *script, GRand *random)
{
	ScriptThread *thread = script_client(script);

	script_ask(thread, 8, atom);
	script_ask(thread, 3,
	           (ScriptRequest){ "GetImage", .reply_bytes = BETWEEN(100, 250) << 10 });
	return 12;
}

static unsigned
beside_bulk(Script *script, GRand *random)
{
	ScriptThread *asking = script_client(script), *sending = script_client(script);
	unsigned count = BETWEEN(25, 40);

	for (unsigned i = 0; i < count; i++) {
		script_think(asking, BETWEEN(50, 300) * MICROSECOND);
		script_ask(asking, 1, atom);
	}
	script_send(sending, (ScriptRequest){ "PutImage", BETWEEN(100, 250) << 10 });
	script_ask(sending, 1, atom);
	return 3 + count;
}

static unsigned
in_turn(Script *script, GRand *random)
{
	ScriptThread *before = NULL;
	unsigned round_trips = 0;

	for (unsigned pid = BETWEEN(3, 12); pid > 0; pid--) {
		ScriptThread *thread = script_thread(script, pid);
		unsigned count = BETWEEN(1, 9);

		if (before) {
			script_follow(thread, before);
			script_think(thread, BETWEEN(1, 9) * MILLISECOND);
		}
		script_connect(thread, false);
		script_ask(thread, count, atom);
		script_close(thread);
		round_trips += 1 + count;
		before = thread;
	}
	return round_trips;
}

static unsigned
side_by_side(Script *script, GRand *random)
{
	return serial(script, random) + serial(script, random);
}

static unsigned
two_connections(Script *script, GRand *random)
{
	ScriptThread *thread = script_client(script);
	unsigned count = BETWEEN(20, 40);

	script_connect(thread, false);
	for (unsigned i = 0; i < count; i++) {
		script_use(thread, BETWEEN(0, 1));
		script_ask(thread, 1, atom);
	}
	return 2 + count;
}

static unsigned
nagle(Script *script, GRand *random)
{
	ScriptThread *thread = script_thread(script, 1);
	unsigned count = BETWEEN(10, 30);

	script_connect(thread, true);
	for (unsigned i = 0; i < count; i++) {
		script_send(thread, point);
		script_ask(thread, 1, atom);
	}
	return 1 + count;
}

const TestHabit habits[] = {
	{ "serial", serial },
	{ "batches", batches },
	{ "pipelined", pipelined, 1 << AT_SERVER, .overlaps = true },
	{ "never-waits", never_waits, 1 << AT_SERVER },
	{ "threads", threads, 1 << AT_SERVER | 1 << JITTERY, .overlaps = true },
	{ "drawing-thread", drawing_thread, 1 << AT_SERVER },
	{ "event-waits", event_waits },
	{ "slow-peer", slow_peer },
	{ "deaf-peer", deaf_peer },
	{ "slow-server", slow_server },
	{ "uploads", habit_uploads },
	{ "downloads", habit_downloads, 1 << AT_SERVER },
	{ "beside-bulk", beside_bulk },
	{ "in-turn", in_turn },
	{ "side-by-side", side_by_side },
	{ "two-connections", two_connections },
	{ "nagle", nagle, 1 << LOCAL | 1 << TUNNELLED },
	{ 0 },
};
