/* Seeded properties of the whole analysis, on traces whose right answers are known. */
#include "tests/analyse/script_habits.h"

enum {
	SEEDS = 12,
};

static const ScriptRequest atom = { "InternAtom" };

static const char *const recording_names[RECORDINGS] = {
	"local", "sniffed", "sniffed-watched", "jittery", "tunnelled", "at-server",
};

static Link
any_link(GRand *random)
{
	static const unsigned mtus[] = { 1280, 1420, 1500, 9000 };

	return (Link){ .rtt_ns = BETWEEN(15, 150) * MILLISECOND,
		       .rate_bps = BETWEEN(5, 100) * 1e6,
		       .mtu = mtus[BETWEEN(0, 3)],
		       .ipv6 = BETWEEN(0, 1) };
}

static Route
any_route(GRand *random, TestRecording recording)
{
	Route route = { any_link(random), .watched = recording == SNIFFED_WATCHED,
		        .anonymous = recording == AT_SERVER };

	route.link.seed = g_rand_int(random);
	route.link.jitter_ns = recording == JITTERY ? route.link.rtt_ns / 10 : 0;
	route.place = recording == TUNNELLED   ? ROUTE_TUNNEL
	              : recording == AT_SERVER ? ROUTE_AT_SERVER
	                                       : ROUTE_AT_CLIENT;
	return recording == LOCAL ? (Route){ .place = ROUTE_RELAY, .watched = true } : route;
}

/* A script and a route, from a seed. */
typedef struct {
	GRand *random;
	Script *script;
	Route route;
	unsigned round_trips;
	char *label;
	bool overlaps;
} TestSample;

typedef void (*TestProperty)(const TestSample *sample);

static void
expect_near(const TestSample *sample, const char *what, double found, double wanted,
            double tolerance)
{
	if (!(fabs(found - wanted) <= tolerance)) {
		g_test_message("%s: %s is %.4g, not %.4g", sample->label, what, found, wanted);
		g_test_fail();
	}
}

static void
check_habit(const TestHabit *habit, TestProperty property, unsigned seeds)
{
	for (TestRecording recording = 0; recording < RECORDINGS; recording++) {
		for (unsigned seed = 0; seed < seeds && !(habit->blind & 1 << recording); seed++) {
			g_autoptr(GRand) random = g_rand_new_with_seed(seed);
			g_autoptr(Script) script = script_new();
			Route route = any_route(random, recording);
			g_autofree char *link = link_to_string(&route.link);
			g_autofree char *label =
				g_strdup_printf("%s, %s, seed %u, on %s", habit->name,
			                        recording_names[recording], seed, link);

			property(&(TestSample){ random, script, route, habit->fill(script, random),
			                        label, habit->overlaps });
		}
	}
}

static void
has_known_answers(const TestSample *sample)
{
	Link link = any_link(sample->random);
	g_autoptr(Report) report = script_report(sample->script, &sample->route, &link);
	g_autofree char *text = link_to_string(&link);
	double real_s = script_duration_s(sample->script, &link);

	if (sample->overlaps) {
		/* The slope of the time against the round-trip time, less the handshake. */
		double in_series = script_duration_s(sample->script, &(Link){ 2 * SECOND }) -
		                   script_duration_s(sample->script, &(Link){ SECOND }) - 1;

		expect_near(sample, "waits_in_series", report->waits_in_series.value, in_series,
		            in_series / 10);
	}
	/* Without notes, the first and last of a run of overlapped waits are in doubt. */
	if (!sample->overlaps || sample->route.watched)
		expect_near(sample, "round_trips", report->round_trips.value, sample->round_trips,
		            sample->route.watched ? 0 : 2 + sample->round_trips / 50);
	expect_near(sample, text, first_prediction(report)->duration_s.value, real_s, real_s / 10);
}

static void
test_round_trips_and_prediction(const void *habit)
{
	check_habit(habit, has_known_answers, SEEDS);
}

static void
test_property(const void *property)
{
	for (size_t i = 0; habits[i].name; i++)
		check_habit(&habits[i], *(const TestProperty *)property, SEEDS / 4);
}

static void
predicts_its_own_link(const TestSample *sample)
{
	Link link = sample->route.link;

	if (sample->route.place == ROUTE_RELAY)
		return;
	link.jitter_ns = 0;

	g_autoptr(Report) report = script_report(sample->script, &sample->route, &link);
	double real_s = script_duration_s(sample->script, &link);

	expect_near(sample, "its own duration", first_prediction(report)->duration_s.value, real_s,
	            real_s / 10);
}

static void
feed(void *analysis, const TraceRecord *record)
{
	analysis_feed(analysis, record);
}

static void
is_never_faster_on_a_slower_link(const TestSample *sample)
{
	Link links[3] = { any_link(sample->random) };
	g_autoptr(TraceNames) names = NULL;

	links[1] = links[2] = links[0];
	links[1].rtt_ns *= g_rand_double_range(sample->random, 1.1, 3);
	links[2].rate_bps /= g_rand_double_range(sample->random, 1.1, 10);

	g_autoptr(Analysis) analysis =
		analysis_new(&(AnalysisOptions){ .links = links, .n_links = 3 });

	script_read(sample->script, &sample->route, &names, feed, analysis);

	g_autoptr(Report) report = analysis_snapshot(analysis, names);
	const ReportPrediction *found = first_prediction(report);

	for (int i = 1; i < 3; i++)
		expect_near(sample, i == 1 ? "with more delay" : "at a lower rate",
		            fmin(found[i].duration_s.value, found[0].duration_s.value),
		            found[0].duration_s.value, 1e-9);
}

typedef struct {
	Analysis *analysis;
	TraceNames *names;
	GRand *random;
} TestSnapshots;

static void
feed_and_look(void *data, const TraceRecord *record)
{
	TestSnapshots *snapshots = data;

	analysis_feed(snapshots->analysis, record);
	if (!g_rand_int_range(snapshots->random, 0, 20))
		report_free(analysis_snapshot(snapshots->analysis, snapshots->names));
}

/* All the figures of a report that rest on the model, exactly. */
static char *
summarise(const Report *report)
{
	GString *out = g_string_new(NULL);

	g_string_printf(out, "%a %a %a %a %a %a %u", report->duration_s, report->round_trips.value,
	                report->event_waits.value, report->all.total_network_delay_s.value,
	                report->path.rtt_s, report->path.rate_bps, report->caveats->len);
	for (int i = 0; i < PARTS; i++)
		g_string_append_printf(out, " %a", report->time_s[i]);
	for (int i = 0; i < MILESTONES; i++)
		g_string_append_printf(out, " %a %a", report->milestones_s[i],
		                       first_prediction(report)->milestones_s[i]);
	for (int i = 0; i < LINK_VIAS; i++)
		g_string_append_printf(out, " %a", report->transports[i].duration_s.value);
	for (unsigned i = 0; i < report->findings->len; i++) {
		const ReportFinding *finding = &g_array_index(report->findings, ReportFinding, i);

		g_string_append_printf(out, " %a %s", finding->cost_s, finding->advice);
	}
	return g_string_free(out, FALSE);
}

static void
is_unchanged_by_snapshots(const TestSample *sample)
{
	g_autoptr(Analysis) analysis = analysis_new(&(AnalysisOptions){ 0 });
	TestSnapshots snapshots = { analysis, NULL, sample->random };

	script_read(sample->script, &sample->route, &snapshots.names, feed_and_look, &snapshots);

	g_autoptr(Report) watched = analysis_snapshot(analysis, snapshots.names);
	g_autoptr(Report) alone = script_report(sample->script, &sample->route, NULL);
	g_autofree char *found = summarise(watched), *wanted = summarise(alone);

	trace_names_unref(snapshots.names);
	g_assert_cmpstr(found, ==, wanted);
}

/* One thread that spends a known time on each part of the budget. */
static unsigned
spend(Script *script, GRand *random, const Link *link, double time_s[PARTS])
{
	ScriptThread *thread = script_client(script);
	unsigned round_trips = 1;

	time_s[PART_LATENCY] = 2 * seconds(link->rtt_ns);
	for (unsigned i = 0; i < 12; i++) {
		Part part = i < PARTS ? (Part)i : (Part)BETWEEN(0, PARTS - 1);
		int64_t length_ns = BETWEEN(60, 180) * MILLISECOND;
		ScriptRequest last = { "GetImage" };

		script_ask(thread, 6, atom);
		if (part == PART_CLIENT) {
			script_think(thread, length_ns);
		} else if (part == PART_SERVER) {
			last.work_ns = length_ns;
		} else if (part == PART_EVENT_WAIT) {
			script_send(thread, (ScriptRequest){ "ConvertSelection", .args = { 1, 1 },
			                                     .event = "SelectionNotify",
			                                     .event_delay_ns = length_ns });
			script_await_event(thread, 0);
			length_ns += link->rtt_ns;
		} else if (part == PART_TRANSFER) {
			uint32_t bytes = BETWEEN(5, 11) << 10;

			/* Few enough for one congestion window, so that only the rate counts. */
			*(BETWEEN(0, 1) ? &last.bytes : &last.reply_bytes) = bytes;
			length_ns = link->rate_bps > 0 ? bytes * 8e9 / link->rate_bps : 0;
		} else {
			length_ns = 0;
		}
		script_ask(thread, 1, last);
		round_trips += 7;
		time_s[PART_LATENCY] += 7 * seconds(link->rtt_ns);
		time_s[part] += seconds(length_ns);
	}
	time_s[PART_TRANSFER] += link->rate_bps > 0 ? 9556 * 8 / link->rate_bps : 0;
	return round_trips;
}

static void
test_each_part_of_the_budget(const void *place)
{
	for (unsigned seed = 0; seed < 2 * SEEDS; seed++) {
		g_autoptr(GRand) random = g_rand_new_with_seed(seed);
		g_autoptr(Script) script = script_new();
		Route route = any_route(random, GPOINTER_TO_INT(place));
		g_autofree char *label = g_strdup_printf("seed %u", seed);
		double time_s[PARTS] = { 0 };

		if (route.link.rate_bps > 0)
			route.link.rate_bps = BETWEEN(1000, 2000) * 1e3;
		route.link.mtu = 0;

		unsigned round_trips = spend(script, random, &route.link, time_s);
		g_autoptr(Report) report = script_report(script, &route, NULL);

		g_assert_cmpfloat(report->round_trips.value, ==, round_trips);
		/* At the server's end, until the rate is known, a reply that is still crossing
		 * looks like the client's own time. */
		if (report->path.at_server) {
			time_s[PART_CLIENT] +=
				time_s[PART_TRANSFER] - report->time_s[PART_TRANSFER];
			time_s[PART_TRANSFER] =
				fmin(time_s[PART_TRANSFER], report->time_s[PART_TRANSFER]);
		}
		for (Part part = 0; part < PARTS; part++)
			expect_near(&(TestSample){ .label = label }, part_names[part],
			            report->time_s[part], time_s[part],
			            0.05 * time_s[part] + 0.01 * report->duration_s);
	}
}

static void
test_the_path_is_learnt(void)
{
	for (unsigned seed = 0; seed < 4 * SEEDS; seed++) {
		g_autoptr(GRand) random = g_rand_new_with_seed(seed);
		g_autoptr(Script) script = script_new();
		Route route = any_route(random, seed % 2 ? SNIFFED : AT_SERVER);
		const Link *link = &route.link;

		route.link.rate_bps *= seed % 3 != 0;
		(seed % 4 < 2 ? habit_uploads : habit_downloads)(script, random);

		g_autoptr(Report) report = script_report(script, &route, NULL);

		g_test_message("seed %u", seed);
		assert_near(report->path.rtt_s, seconds(link->rtt_ns), seconds(link->rtt_ns) / 20);
		g_assert_cmpuint(report->path.segment_bytes, ==,
		                 link->mtu - (link->ipv6 ? 72 : 52));
		g_assert_cmpint(report->path.at_server, ==, route.place == ROUTE_AT_SERVER);
		g_assert_false(report->path.tunnel);
		g_assert_cmpuint(report->rtt_changes->len, ==, 0);
		if (link->rate_bps > 0)
			assert_near(report->path.rate_bps, link->rate_bps, link->rate_bps / 20);
		else
			g_assert_true(isnan(report->path.rate_bps));
	}
}

static void
test_jitter_is_the_links_time(void)
{
	for (unsigned seed = 0; seed < 4 * SEEDS; seed++) {
		g_autoptr(GRand) random = g_rand_new_with_seed(seed);
		g_autoptr(Script) script = script_new();
		Route route = { { .rtt_ns = BETWEEN(2, seed % 2 ? 5 : 60) * MILLISECOND,
			          .jitter_ns = BETWEEN(10, 50) * MILLISECOND,
			          .seed = seed } };

		script_ask(script_client(script), 200, atom);

		g_autoptr(Report) report = script_report(script, &route, NULL);
		g_autofree char *label = link_to_string(&route.link);
		TestSample sample = { .label = label };

		expect_near(&sample, "the server's share",
		            report->time_s[PART_SERVER] / report->duration_s, 0, 0.1);
		expect_near(&sample, "the number of changes", report->rtt_changes->len, 0, 0);
	}
}

static void
test_a_change_of_round_trip_time_is_dated(void)
{
	const Link link = { .rtt_ns = 50 * MILLISECOND };

	for (unsigned seed = 0; seed < 2 * SEEDS; seed++) {
		g_autoptr(GRand) random = g_rand_new_with_seed(seed);
		g_autoptr(Script) script = script_new();
		Route route = any_route(random, seed % 2 ? SNIFFED : TUNNELLED);
		int64_t rtt_ns = route.link.rtt_ns, factor = BETWEEN(3, 7);

		route.change_ns = BETWEEN(40, 80) * rtt_ns;
		route.later_rtt_ns = seed % 4 < 2 ? rtt_ns * factor : rtt_ns / factor;
		script_ask(script_client(script), 120, atom);

		g_autoptr(Report) report = script_report(script, &route, &link);
		const ReportRttChange *change = (ReportRttChange *)report->rtt_changes->data;
		g_autofree char *label = g_strdup_printf("seed %u", seed);
		TestSample sample = { .label = label };
		double real_s = script_duration_s(script, &link);

		g_test_message("seed %u", seed);
		g_assert_cmpuint(report->rtt_changes->len, ==, 1);
		expect_near(&sample, "the moment", change->time_s, seconds(route.change_ns),
		            seconds(2 * rtt_ns));
		expect_near(&sample, "the new time", change->to_s, seconds(route.later_rtt_ns),
		            seconds(route.later_rtt_ns) / 10);
		expect_near(&sample, "the server's share",
		            report->time_s[PART_SERVER] / report->duration_s, 0, 0.05);
		expect_near(&sample, "the prediction", first_prediction(report)->duration_s.value,
		            real_s, real_s / 10);
	}
}

int
main(int argc, char **argv)
{
	static const TestProperty properties[] = { predicts_its_own_link,
		                                   is_never_faster_on_a_slower_link,
		                                   is_unchanged_by_snapshots };

	g_test_init(&argc, &argv, NULL);
	for (size_t i = 0; habits[i].name; i++) {
		g_autofree char *path = g_strconcat("/known/", habits[i].name, NULL);

		g_test_add_data_func(path, &habits[i], test_round_trips_and_prediction);
	}
	for (TestRecording recording = 0; recording < RECORDINGS; recording++) {
		g_autofree char *path = g_strconcat("/budget/", recording_names[recording], NULL);

		g_test_add_data_func(path, GINT_TO_POINTER(recording),
		                     test_each_part_of_the_budget);
	}
	g_test_add_data_func("/any/predicts-its-own-link", &properties[0], test_property);
	g_test_add_data_func("/any/slower-is-never-faster", &properties[1], test_property);
	g_test_add_data_func("/any/snapshots-change-nothing", &properties[2], test_property);
	g_test_add_func("/path/is-learnt", test_the_path_is_learnt);
	g_test_add_func("/path/jitter", test_jitter_is_the_links_time);
	g_test_add_func("/path/change", test_a_change_of_round_trip_time_is_dated);
	return g_test_run();
}
