/* When a start-up has settled. */
#include "tests/analyse/generator.h"

static const ScriptRequest atom = { "InternAtom" };
static const Route remote = { { MS(50) } };
static const Route watched = { .place = ROUTE_RELAY, .watched = true };

static void
test_an_idle_helper_does_not_date_the_start_up(void)
{
	g_autoptr(Script) script = script_new();
	ScriptThread *helper = script_client(script), *main = script_thread(script, 2);

	script_ask(helper, 3, atom);
	script_follow(main, helper);
	script_connect(main, false);
	script_show_window(main);
	script_follow(helper, main);
	script_close(helper);

	g_autoptr(Report) report = script_report(script, &remote, NULL);

	g_assert_cmpfloat(report->milestones_s[MILESTONE_SETTLED], >=,
	                  report->milestones_s[MILESTONE_PAINTED]);
}

static void
test_a_few_answers_after_the_last_drawing_are_no_work(const void *pause_ms)
{
	for (unsigned count = 3; count <= 30; count *= 10) {
		g_autoptr(Script) script = script_new();
		ScriptThread *thread = script_client(script);

		script_ask(thread, 20, atom);
		script_show_window(thread);
		script_think(thread, MS(GPOINTER_TO_INT(pause_ms)));
		script_ask(thread, count, atom);

		g_autoptr(Report) report = script_report(script, &remote, NULL);
		const double *at_s = report->milestones_s;

		assert_near(at_s[MILESTONE_SETTLED] - at_s[MILESTONE_PAINTED], count == 3 ? 0 : 1.5,
		            0.05);
	}
}

/* The same drawing, after a sleep that times out or after as much computing. */
static void
test_a_timer_is_no_part_of_the_start_up(void)
{
	for (int timer = 0; timer < 2; timer++) {
		g_autoptr(Script) script = script_new();
		ScriptThread *thread = script_client(script);

		script_show_window(thread);
		(timer ? script_await_event : script_think)(thread, MS(800));
		for (int i = 0; i < 100; i++)
			script_send(thread,
			            (ScriptRequest){ "PolyPoint", .args = { SCRIPT_WINDOW } });

		g_autoptr(Report) report = script_report(script, &watched, NULL);

		assert_near(report->milestones_s[MILESTONE_SETTLED], timer ? 0 : 0.8, 0.05);
	}
}

/* On a slow link, its frames run together in any number. */
static void
test_an_animation_that_is_held_back_is_a_routine(void)
{
	const ScriptRequest frame = { "PutImage", 200 << 10, .args = { SCRIPT_WINDOW, 256, 200 } };
	const unsigned frames[] = { 12, 5, 1, 7, 3, 11, 4, 9 };
	g_autoptr(Script) script = script_new();
	ScriptThread *thread = script_client(script);

	script_show_window(thread);
	for (size_t i = 0; i < G_N_ELEMENTS(frames); i++) {
		script_think(thread, i ? MS(100) : 0);
		for (unsigned j = 0; j < frames[i]; j++) {
			script_send(thread, frame);
			script_ask(thread, 1, (ScriptRequest){ "GetGeometry", .repeat = true });
		}
	}

	g_autoptr(Report) report = script_report(script, &(Route){ { MS(20), 100e6 } }, NULL);

	/* Only the first frame belongs to the start-up. */
	assert_near(report->milestones_s[MILESTONE_SETTLED],
	            report->milestones_s[MILESTONE_PAINTED], 0.12);
	g_assert_cmpuint(report->caveats->len, ==, 1);
	g_assert_nonnull(strstr(report->caveats->pdata[0], "more or fewer frames"));
}

static void
test_the_verdict_says_when_later_images_count(void)
{
	for (unsigned bytes = 400; bytes <= 400000; bytes *= 1000) {
		g_autoptr(Script) script = script_new();
		ScriptThread *thread = script_client(script);
		bool said = false;

		script_ask(thread, 20, atom);
		script_show_window(thread);
		for (int i = 0; i < 30; i++) {
			script_think(thread, MS(100));
			script_send(thread,
			            (ScriptRequest){ "PutImage", bytes,
			                             .args = { SCRIPT_WINDOW, 10, bytes / 40 } });
		}

		g_autoptr(Report) report =
			script_report(script, &watched, &(Link){ MS(100), 10e6 });

		for (unsigned i = 0; i < report->verdict->len; i++)
			said |= g_str_has_prefix(report->verdict->pdata[i],
			                         "What follows covers all");
		g_assert_cmpint(said, ==, bytes > 400);
	}
}

/* A start-up of 43 round-trip times, and then a routine that never ends. */
static void
test_a_start_up_settles_before_its_routine(const void *data)
{
	const ScriptRequest *routine = data;
	const Route routes[] = { watched, { { MS(100) } }, { { MS(100) }, ROUTE_TUNNEL } };
	const double wanted_s[MILESTONES] = { 0.2, 2.2, 2.3, 4.3 };
	g_autoptr(Script) script = script_new();
	ScriptThread *thread = script_client(script);

	script_ask(thread, 20, atom);
	script_show_window(thread);
	script_ask(thread, 20, atom);
	for (int i = 0; i < 100; i++) {
		script_think(thread, MS(routine->repeat ? 40 : 10));
		script_send(thread, *routine);
		if (!routine->args[1])
			script_await(thread);
	}
	for (size_t i = 0; i < G_N_ELEMENTS(routes); i++) {
		g_autoptr(Report) report = script_report(script, &routes[i], &(Link){ MS(100) });

		for (int at = 0; at < MILESTONES; at++) {
			double tolerance_s = 0.01 + wanted_s[at] / 30;

			assert_near(first_prediction(report)->milestones_s[at], wanted_s[at],
			            tolerance_s);
			if (routes[i].link.rtt_ns)
				assert_near(report->milestones_s[at], wanted_s[at], tolerance_s);
		}
	}
}

int
main(int argc, char **argv)
{
	static const ScriptRequest routines[] = {
		{ "QueryPointer", .args = { SCRIPT_ROOT } },
		{ "GetGeometry", .args = { SCRIPT_WINDOW }, .repeat = true },
		{ "PutImage", 1000, .args = { SCRIPT_WINDOW, 300, 200 } },
	};

	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/milestones/idle-helper", test_an_idle_helper_does_not_date_the_start_up);
	g_test_add_func("/milestones/held-back", test_an_animation_that_is_held_back_is_a_routine);
	g_test_add_data_func("/milestones/answers-at-once", NULL,
	                     test_a_few_answers_after_the_last_drawing_are_no_work);
	g_test_add_data_func("/milestones/answers-later", GINT_TO_POINTER(20),
	                     test_a_few_answers_after_the_last_drawing_are_no_work);
	g_test_add_func("/milestones/later-images", test_the_verdict_says_when_later_images_count);
	g_test_add_func("/milestones/timer", test_a_timer_is_no_part_of_the_start_up);
	for (size_t i = 0; i < G_N_ELEMENTS(routines); i++) {
		g_autofree char *path = g_strconcat("/milestones/before-", routines[i].name, NULL);

		g_test_add_data_func(path, &routines[i],
		                     test_a_start_up_settles_before_its_routine);
	}
	return g_test_run();
}
