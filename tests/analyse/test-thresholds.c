/* A case on each side of each threshold of analyse/thresholds.h, at about half and twice its value.
 * `scripts/bench thresholds` proves that they fail if it moves by a factor of four. */
#include "analyse/drawing/burst.h"
#include "analyse/network/flow.h"
#include "tests/analyse/generator.h"

static const ScriptRequest atom = { "InternAtom" };
static const ScriptRequest point = { "PolyPoint", .args = { SCRIPT_ROOT } };
static const Route local = { .place = ROUTE_RELAY };
static const Route watched = { .place = ROUTE_RELAY, .watched = true };

static bool
has_finding(const Report *report, const char *kind)
{
	for (unsigned i = 0; i < report->findings->len; i++)
		if (g_str_equal(g_array_index(report->findings, ReportFinding, i).kind, kind))
			return true;
	return false;
}

/* Each case has a new script, and `thread` is its first client. It says what the analysis made of
 * `value`. */

static bool
is_remote(Script *script, ScriptThread *thread, int64_t rtt_ns)
{
	script_ask(thread, 10, atom);

	g_autoptr(Report) report =
		script_report(script, &(Route){ { rtt_ns }, ROUTE_TUNNEL }, NULL);

	return report->path.tunnel;
}

static bool
is_a_tunnel(Script *script, ScriptThread *thread, int64_t least_ns)
{
	return path_is_tunnel(
		&(Path){ .tcp_rtt_ns = { MS(2) }, .answers = 2, .least_ns = least_ns });
}

static bool
cost_a_local_server_time(Script *script, ScriptThread *thread, int64_t delay_ns)
{
	return delay_ns > path_latency_limit_ns(&(Path){ .least_ns = MS(0.1) }, 0);
}

static bool
was_not_read(Script *script, ScriptThread *thread, int64_t closed_ns)
{
	Path path = { .segment = segment_size(1500, false), .least_ns = MS(10) };
	TcpFlow flow;
	Payload payload;

	tcp_flow_init(&flow, &path);
	tcp_flow_packet(&flow, &(TracePacket){ SECOND, .length = 16 }, &payload);
	stream_stall(&flow.streams[TRACE_TO_SERVER], SECOND, SECOND + closed_ns);
	tcp_flow_packet(&flow, &(TracePacket){ SECOND + closed_ns, 16, .length = 16 }, &payload);
	return payload.unread_ns;
}

static bool
is_sent_freely(Script *script, ScriptThread *thread, int64_t after_ack_ns)
{
	const unsigned flags = TRACE_PACKET_ACK | TRACE_PACKET_PSH;
	Stream stream = { .segment = 1448 };

	stream_carry(&stream, &(TracePacket){ SECOND, 0, 0, 16, .flags = flags }, 0);
	stream_acknowledge(&stream, &(TracePacket){ SECOND + MS(40), .ack = 16, .flags = flags });
	return !stream_carry(
			&stream,
			&(TracePacket){ SECOND + MS(40) + after_ack_ns, 16, 0, 16, .flags = flags },
			0)
	                .held;
}

static bool
makes_an_answer_queue(Script *script, ScriptThread *thread, int64_t bytes)
{
	const Route route = { { MS(50), 1e6 }, ROUTE_TUNNEL };

	for (int i = 0; i < 10; i++) {
		script_ask(thread, 8, atom);
		script_ask(thread, 1, (ScriptRequest){ "InternAtom", bytes });
	}

	g_autoptr(Report) report = script_report(script, &route, NULL);

	return report->time_s[PART_TRANSFER] > 10 * bytes * 8 / route.link.rate_bps;
}

static bool
is_a_new_link(Script *script, ScriptThread *thread, int64_t idle_ns)
{
	Paths paths = { 0 };
	Path *path =
		paths_enter(&paths, &(TraceConnection){ .server_id = 1, .server_port = 6010 }, 1);

	path_answered(path, SECOND, MS(30), true);
	paths_leave(&paths, path, SECOND);
	path = paths_enter(&paths, &(TraceConnection){ .server_id = 2, .server_port = 6010 },
	                   SECOND + idle_ns);

	bool fresh = !path->answers;

	paths_clear(&paths);
	return fresh;
}

static bool
has_no_limit(Script *script, ScriptThread *thread, int64_t rate_bps)
{
	script_ask(thread, 1, (ScriptRequest){ "GetImage", .reply_bytes = 200 << 10 });

	g_autoptr(Report) report = script_report(script, &(Route){ { MS(20), rate_bps } }, NULL);

	return isnan(report->path.rate_bps);
}

static bool
shows_no_rate(Script *script, ScriptThread *thread, int64_t longest_gap_ns)
{
	Path path = { .segment = segment_size(1500, false) };

	path_spacing(&path, 1448, MS(1));
	for (int i = 0; i < 2 * PATH_SPACINGS; i++) {
		/* Only the last judgement counts. */
		path.ns_per_byte = i == PATH_SPACINGS ? 0 : path.ns_per_byte;
		path_spacing(&path, 1448, i % 2 ? MS(1) : longest_gap_ns);
	}
	return !(path.ns_per_byte > 0);
}

static bool
is_a_change(Script *script, ScriptThread *thread, int64_t later_rtt_ns)
{
	const Route route = { { MS(20) }, .change_ns = SECOND, .later_rtt_ns = later_rtt_ns };

	script_ask(thread, 100, atom);

	g_autoptr(Report) report = script_report(script, &route, NULL);

	return report->rtt_changes->len;
}

/* A query and a drawing request at a steady pace, a little slower than the round trip. */
static bool
is_not_prompted(Script *script, ScriptThread *thread, int64_t after_answer_ns)
{
	for (int i = 0; i < 20; i++) {
		script_send(thread, (ScriptRequest){ "InternAtom", .discarded = true });
		script_send(thread, point);
		script_think(thread, MS(80) + after_answer_ns);
	}

	g_autoptr(Report) report = script_report(script, &(Route){ { MS(80) } }, NULL);

	return report->round_trips.value < 10;
}

/* Two queries, and a third just as the first is answered. */
static bool
paused_as_usual(Script *script, ScriptThread *thread, int64_t between_ns)
{
	const ScriptRequest discarded = { "InternAtom", .discarded = true };

	script_send(thread, discarded);
	script_think(thread, between_ns);
	script_send(thread, discarded);
	script_think(thread, MS(81) - between_ns);
	script_ask(thread, 1, atom);

	g_autoptr(Report) report = script_report(script, &(Route){ { MS(80) } }, NULL);

	return report->round_trips.value == 2;
}

static bool
ignores_the_distant_event(Script *script, ScriptThread *thread, int64_t reaction_ns)
{
	script_ask(thread, 4, atom);
	script_send(thread, (ScriptRequest){ "ChangeProperty", .event = "PropertyNotify" });
	script_await_event(thread, 0);
	script_think(thread, reaction_ns);
	script_ask(thread, 1, atom);

	g_autoptr(Report) report = script_report(script, &(Route){ { MS(80) } }, NULL);

	return report->event_waits.value == 0;
}

static bool
has_no_event_wait(Script *script, ScriptThread *thread, ScriptRequest request, int64_t timeout_ns,
                  int64_t reaction_ns)
{
	script_ask(thread, 4, atom);
	script_send(thread, request);
	script_await_event(thread, timeout_ns);
	script_think(thread, reaction_ns);
	script_ask(thread, 1, atom);

	g_autoptr(Report) report = script_report(script, &local, NULL);

	return report->event_waits.value == 0;
}

static bool
ignores_the_event(Script *script, ScriptThread *thread, int64_t reaction_ns)
{
	return has_no_event_wait(script, thread,
	                         (ScriptRequest){ "ChangeProperty", .event = "PropertyNotify" }, 0,
	                         reaction_ns);
}

static bool
ignores_the_exposure(Script *script, ScriptThread *thread, int64_t reaction_ns)
{
	return has_no_event_wait(script, thread, (ScriptRequest){ "MapWindow", .event = "Expose" },
	                         0, reaction_ns);
}

static bool
has_another_cause(Script *script, ScriptThread *thread, int64_t delay_ns)
{
	return has_no_event_wait(script, thread,
	                         (ScriptRequest){ "ChangeProperty", .event = "PropertyNotify",
	                                          .event_delay_ns = delay_ns },
	                         0, 0);
}

static bool
waits_for_the_owner(Script *script, ScriptThread *thread, int64_t timeout_ns)
{
	return !has_no_event_wait(script, thread, (ScriptRequest){ "ConvertSelection" }, timeout_ns,
	                          0);
}

static bool
is_a_timer(Script *script, ScriptThread *thread, int64_t pause_ns)
{
	for (int i = 0; i < 30; i++) {
		script_ask(thread, 1, (ScriptRequest){ "QueryPointer" });
		script_think(thread, pause_ns);
	}

	g_autoptr(Report) report = script_report(script, &watched, NULL);

	return has_caveat(report, "between sleeps");
}

static bool
run_at_once(Script *script, ScriptThread *thread, int64_t turns)
{
	ScriptThread *other = script_thread(script, 2);
	int queries = turns / 2;

	script_think(other, MS(1));
	script_connect(other, false);
	for (int i = 0; i < 2 * queries; i++) {
		script_think(i % 2 ? other : thread, MS(2));
		script_ask(i % 2 ? other : thread, 1, atom);
	}

	g_autoptr(Report) report = script_report(script, &watched, NULL);

	return report->waits_in_series.value < report->round_trips.value;
}

static bool
is_a_hang(Script *script, ScriptThread *thread, int64_t length_ns)
{
	script_send(thread, (ScriptRequest){ "InternAtom", .work_ns = 60 * SECOND });
	script_think(thread, length_ns);
	script_close(thread);

	g_autoptr(Report) report = script_report(script, &local, NULL);

	return report->hang.length_s > 0;
}

/* Whether what the script did after showing its window is part of the start-up. */
static bool
settles_late(const Script *script)
{
	g_autoptr(Report) report = script_report(script, &watched, NULL);

	return report->milestones_s[MILESTONE_SETTLED] >
	       report->milestones_s[MILESTONE_PAINTED] + 0.05;
}

static void
show_and_pause(ScriptThread *thread, int64_t pause_ns)
{
	script_show_window(thread);
	script_think(thread, pause_ns);
}

static void
paint(ScriptThread *thread, uint32_t pixels)
{
	script_send(thread,
	            (ScriptRequest){ "ClearArea", .args = { SCRIPT_WINDOW, pixels / 100, 100 } });
}

static bool
are_separate(Script *script, ScriptThread *thread, int64_t pause_ns)
{
	show_and_pause(thread, MS(400));
	script_ask(thread, 5, atom);
	script_think(thread, pause_ns);
	script_ask(thread, 6, atom);
	return !settles_late(script);
}

static bool
waits_are_too_late(Script *script, ScriptThread *thread, int64_t pause_ns)
{
	show_and_pause(thread, pause_ns);
	script_ask(thread, 50, atom);
	return !settles_late(script);
}

static bool
painting_is_too_late(Script *script, ScriptThread *thread, int64_t pause_ns)
{
	show_and_pause(thread, pause_ns);
	script_ask(thread, 1, atom);
	paint(thread, 50000);
	return !settles_late(script);
}

static bool
is_a_routine(Script *script, ScriptThread *thread, int64_t count)
{
	script_show_window(thread);
	for (int i = 0; i < count; i++) {
		script_think(thread, MS(100));
		paint(thread, 50000);
	}
	return !settles_late(script);
}

static bool
differs_in_draws(Script *script, ScriptThread *thread, int64_t fewer)
{
	return !bursts_are_alike(&(Burst){ .draws = 100 }, &(Burst){ .draws = 100 - fewer });
}

static bool
differs_in_size(Script *script, ScriptThread *thread, int64_t pixels)
{
	return !bursts_are_alike(&(Burst){ .pixels = 1000 }, &(Burst){ .pixels = pixels });
}

static bool
waits_are_work(Script *script, ScriptThread *thread, int64_t count)
{
	show_and_pause(thread, MS(500));
	script_ask(thread, count, atom);
	return settles_late(script);
}

static bool
draws_are_work(Script *script, ScriptThread *thread, int64_t count)
{
	show_and_pause(thread, MS(500));
	for (int i = 0; i < count; i++)
		script_send(thread, (ScriptRequest){ "PolyPoint", .args = { SCRIPT_WINDOW } });
	return settles_late(script);
}

static bool
pixels_are_work(Script *script, ScriptThread *thread, int64_t count)
{
	show_and_pause(thread, MS(500));
	paint(thread, count);
	return settles_late(script);
}

static bool
is_costed_elsewhere(Script *script, ScriptThread *thread, int64_t rate_bps)
{
	script_ask(thread, 4, atom);
	script_ask(thread, 4, (ScriptRequest){ "GetImage", .reply_bytes = 200 << 10 });

	g_autoptr(Report) report = script_report(script, &(Route){ { MS(0.6), rate_bps } }, NULL);

	return !report->cost_link_is_own;
}

static bool
is_costed_on_its_own_link(Script *script, ScriptThread *thread, int64_t per_cent)
{
	script_ask(thread, 4, atom);
	script_think(thread, (100 - per_cent) * MS(10));
	script_ask(thread, 1, (ScriptRequest){ "GetImage", .reply_bytes = per_cent * 12000 });

	g_autoptr(Report) report = script_report(script, &(Route){ { MS(0.6), 10e6 } }, NULL);

	return report->cost_link_is_own;
}

static bool
may_be_painted_again(Script *script, ScriptThread *thread, int64_t bytes)
{
	script_show_window(thread);
	script_send(thread,
	            (ScriptRequest){ "PutImage", bytes, .args = { SCRIPT_WINDOW, 500, 500 } });

	g_autoptr(Report) report = script_report(script, &watched, &(Link){ MS(10), 1e6 });

	return has_caveat(report, "more or fewer");
}

static bool
finds(Script *script, ScriptThread *thread, unsigned count, ScriptRequest request, const char *kind)
{
	script_ask(thread, count, request);

	g_autoptr(Report) report = script_report(script, &watched, &(Link){ MS(10), 1e6 });

	return has_finding(report, kind);
}

static bool
is_a_habit(Script *script, ScriptThread *thread, int64_t count)
{
	return finds(script, thread, 1 + count, atom, "serial_requests");
}

static bool
is_a_large_transfer(Script *script, ScriptThread *thread, int64_t bytes)
{
	script_send(thread, (ScriptRequest){ "PutImage", bytes });
	return finds(script, thread, 1, atom, "large_transfer");
}

static bool
is_a_slow_server(Script *script, ScriptThread *thread, int64_t work_ns)
{
	return finds(script, thread, 10, (ScriptRequest){ "GetInputFocus", .work_ns = work_ns },
	             "slow_server");
}

static bool
is_doubted(Script *script, ScriptThread *thread, int64_t per_cent)
{
	script_think(thread, (100 - per_cent) * MS(100));
	script_ask(thread, per_cent, atom);

	g_autoptr(Report) report = script_report(script, &local, &(Link){ MS(100) });

	return has_caveat(report, "nobody waits for");
}

static bool
offers(Script *script, ScriptThread *thread, unsigned count, int64_t rtt_ns, const char *name)
{
	script_ask(thread, count, atom);

	g_autoptr(Report) report = script_report(script, &watched, &(Link){ rtt_ns });

	for (unsigned i = 0; i < report->remedies->len; i++)
		if (g_str_equal(g_array_index(report->remedies, ReportRemedy, i).name, name))
			return true;
	return false;
}

static bool
is_worth_a_remedy(Script *script, ScriptThread *thread, int64_t added_ns)
{
	return offers(script, thread, 1000, added_ns / 1000, "nxagent");
}

static bool
gains_by_nxagent(Script *script, ScriptThread *thread, int64_t count)
{
	return offers(script, thread, count, MS(100), "nxagent");
}

static bool
gains_by_xpra(Script *script, ScriptThread *thread, int64_t added_ns)
{
	script_show_window(thread);
	return offers(script, thread, 100, added_ns / 100, "xpra");
}

static bool
gains_by_a_switch(Script *script, ScriptThread *thread, int64_t per_cent)
{
	script_ask(thread, 1, (ScriptRequest){ "InternAtom", .text = "GDK_SELECTION" });
	script_ask(thread, 1,
	           (ScriptRequest){ "InternAtom", .text = "_GTK_HIDE_TITLEBAR_WHEN_MAXIMIZED" });
	script_ask(thread, per_cent, (ScriptRequest){ "GLX:QueryServerString" });
	return offers(script, thread, 97 - per_cent, MS(100), "gtk3-no-opengl");
}

/* Thirty times over, `count` of one query and one of another. */
static Report *
report_turns(Script *script, ScriptThread *thread, int64_t count)
{
	for (int i = 0; i < 30; i++) {
		script_ask(thread, count, (ScriptRequest){ "GetGeometry", .repeat = true });
		script_ask(thread, 1, (ScriptRequest){ "GetInputFocus" });
	}
	return script_report(script, &watched, NULL);
}

static bool
is_a_loop_of_its_own(Script *script, ScriptThread *thread, int64_t count)
{
	g_autoptr(Report) report = report_turns(script, thread, count);

	return !strstr(g_array_index(report->causes, ReportCause, 0).name, "same questions");
}

static bool
one_finding_describes_it(Script *script, ScriptThread *thread, int64_t count)
{
	g_autoptr(Report) report = report_turns(script, thread, count);

	return !strstr(g_array_index(report->causes, ReportCause, 0).detail, "times over");
}

typedef struct {
	const char *name;
	bool (*holds)(Script *script, ScriptThread *thread, int64_t value);
	int64_t false_at, true_at;
} ThresholdCase;

static const ThresholdCase cases[] = {
	{ "/REMOTE_RTT_NS", is_remote, MS(1), MS(4) },
	{ "/TUNNEL_RATIO", is_a_tunnel, MS(4), MS(16) },
	{ "/LOCAL_SPREAD", cost_a_local_server_time, MS(0.112), MS(0.15) },
	{ "/UNREAD_ROUND_TRIPS", was_not_read, MS(10), MS(30) },
	{ "/ACK_REACTION_NS", is_sent_freely, MS(0.25), MS(1) },
	{ "/BULK_BYTES", makes_an_answer_queue, 2000, 8000 },
	{ "/QUEUE_DRAIN_NS", is_a_new_link, MS(500), MS(2000) },
	{ "/FASTEST_RATE_BPS", has_no_limit, 500000000, 2000000000 },
	{ "/EVEN_SPACING", shows_no_rate, MS(1.2), MS(2.5) },
	{ "/RTT_CHANGE_FACTOR", is_a_change, MS(30), MS(70) },
	{ "/PROMPT_RATIO", is_not_prompted, MS(5), MS(25) },
	{ "/UNUSUAL_PAUSE_RATIO", paused_as_usual, MS(16), MS(40) },
	{ "/EVENT_REACTION_NS", ignores_the_event, MS(1), MS(4) },
	{ "/PAINT_REACTION_NS", ignores_the_exposure, MS(50), MS(200) },
	{ "/EVENT_REACTION_SHARE", ignores_the_distant_event, MS(10), MS(40) },
	{ "/EVENT_DELAY_NS", has_another_cause, MS(125), MS(500) },
	{ "/PEER_WAIT_NS", waits_for_the_owner, MS(20), MS(80) },
	{ "/SLEEP_NS", is_a_timer, MS(2.5), MS(10) },
	{ "/CONCURRENT_TURNS", run_at_once, 2, 12 },
	{ "/HANG_NS", is_a_hang, MS(500), MS(2000) },
	{ "/WORK_PAUSE_NS", are_separate, MS(125), MS(500) },
	{ "/LATE_WAITS_NS", waits_are_too_late, MS(500), MS(2000) },
	{ "/START_UP_PAUSE_NS", painting_is_too_late, MS(2500), MS(10000) },
	{ "/RECURRENCES", is_a_routine, 3, 11 },
	{ "/ALIKE_SHARE", differs_in_draws, 6, 25 },
	{ "/ALIKE_SIZE_FACTOR", differs_in_size, 1400, 4000 },
	{ "/MANY_WAITS", waits_are_work, 4, 16 },
	{ "/MANY_DRAWS", draws_are_work, 12, 48 },
	{ "/MANY_PIXELS", pixels_are_work, 5000, 20000 },
	{ "/SLOW_RATE_BPS", is_costed_elsewhere, 25000000, 100000000 },
	{ "/SLOW_TRANSFER_SHARE", is_costed_on_its_own_link, 12, 50 },
	{ "/FEWEST_WAITS", is_a_habit, 2, 8 },
	{ "/MOST_IN_TURN", is_a_loop_of_its_own, 2, 6 },
	{ "/REGULAR_SHARE", one_finding_describes_it, 1, 3 },
	{ "/LARGE_TRANSFER_BYTES", is_a_large_transfer, 64 << 10, 256 << 10 },
	{ "/WINDOW_IMAGE_BYTES", may_be_painted_again, 512 << 10, 2 << 20 },
	{ "/SLOW_ANSWER_NS", is_a_slow_server, MS(20), MS(80) },
	{ "/NOTABLE_SHARE", is_doubted, 5, 20 },
	{ "/REMEDY_WORTH_NS", is_worth_a_remedy, MS(500), MS(2000) },
	{ "/SWITCH_SHARE", gains_by_a_switch, 1, 4 },
	{ "/NXAGENT_ROUND_TRIPS", gains_by_nxagent, 60, 240 },
	{ "/XPRA_START_NS", gains_by_xpra, MS(4000), MS(16000) },
};

static void
test_each_side(const void *data)
{
	const ThresholdCase *each = data;
	g_autoptr(Script) below = script_new();
	g_autoptr(Script) above = script_new();

	g_assert_false(each->holds(below, script_client(below), each->false_at));
	g_assert_true(each->holds(above, script_client(above), each->true_at));
}

int
main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
		g_test_add_data_func(cases[i].name, &cases[i], test_each_side);
	return g_test_run();
}
