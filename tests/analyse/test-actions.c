/* Actions in made-up sessions, and each side of their thresholds.
 *
 * A session is a row of words, which one client and its user act out:
 *
 *     key shift button release wheel motion size expose   events from the server
 *     250          the client is silent for so many milliseconds
 *     ask:3        round trips, one after another
 *     query reply  the two halves of one, so that input can come between them
 *     paint:900    an image of so many pixels
 *     map          a new top-level window
 *     ( ... )5     so many times
 */
#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

#include "analyse/analysis.h"
#include "analyse/drawing/describe.h"
#include "analyse/thresholds.h"
#include "protocol/trace/writer.h"

enum {
	ROOT = 0x100,
	WINDOW = 0x200001,
};

/* A cursor of 20 pixels, which the analysis has had time to learn. */
#define BLINKING "( 500 paint:20 )3 "
#define DIALOG "ask:5 map paint:300000 "

typedef struct {
	TraceWriter *writer;
	TraceConnection *connection;
	int64_t time_ns, rtt_ns, asked_ns;
	uint64_t offsets[TRACE_DIRECTIONS], x_seq;
	uint32_t width, windows;
} Session;

static void
carry(Session *session, TraceDirection way, uint32_t length)
{
	session->time_ns += 5 * MICROSECOND;
	trace_writer_packet(session->writer, session->connection,
	                    &(TracePacket){ session->time_ns, session->offsets[way],
	                                    .length = length, .direction = way });
	session->offsets[way] += length;
}

static void
add_message(Session *session, TraceNameKind name_kind, const char *name, const char *args,
            TraceMessage message)
{
	TraceDirection way = message.kind == TRACE_REQUEST ? TRACE_TO_SERVER : TRACE_TO_CLIENT;

	message.length = message.length ?: 32;
	carry(session, way, message.length);
	message.time_ns = session->time_ns;
	message.x_seq = session->x_seq += message.kind == TRACE_REQUEST;
	message.end_offset = session->offsets[way];
	message.name = trace_names_intern(trace_writer_names(session->writer), name_kind, name,
	                                  args, NULL);
	message.n_args = trace_message_args(&message)->count;
	trace_writer_message(session->writer, session->connection, &message);
}

static void
query(Session *session)
{
	add_message(session, TRACE_NAME_QUERY, "InternAtom", "",
	            (TraceMessage){ .kind = TRACE_REQUEST });
	session->asked_ns = session->time_ns;
}

static void
reply(Session *session)
{
	session->time_ns = MAX(session->time_ns, session->asked_ns + session->rtt_ns);
	add_message(session, TRACE_NAME_QUERY, "InternAtom", "",
	            (TraceMessage){ .kind = TRACE_REPLY });
}

static void
map(Session *session)
{
	uint32_t window = WINDOW + session->windows++;

	add_message(session, TRACE_NAME_REQUEST, "CreateWindow", "r:wid r:parent",
	            (TraceMessage){ .kind = TRACE_REQUEST, .args = { window, ROOT } });
	add_message(session, TRACE_NAME_REQUEST, "MapWindow", "r:window",
	            (TraceMessage){ .kind = TRACE_REQUEST, .args = { window } });
}

static void
act(Session *session, const char *word)
{
	static const char *const events[][2] = {
		{ "key", "KeyPress" },
		{ "shift", "KeyPress" },
		{ "shift", "XKEYBOARD:StateNotify" },
		{ "button", "ButtonPress" },
		{ "wheel", "ButtonPress" },
		{ "release", "ButtonRelease" },
		{ "motion", "MotionNotify" },
		{ "size", "ConfigureNotify" },
		{ "expose", "Expose" },
	};
	uint32_t number = strtoul(strchr(word, ':') ? strchr(word, ':') + 1 : word, NULL, 10);

	if (g_ascii_isdigit(*word))
		session->time_ns += number * MILLISECOND;
	for (unsigned i = 0; g_str_has_prefix(word, "ask:") && i < number; i++) {
		query(session);
		reply(session);
	}
	if (g_str_equal(word, "query"))
		query(session);
	if (g_str_equal(word, "reply"))
		reply(session);
	if (g_str_equal(word, "map"))
		map(session);
	if (g_str_has_prefix(word, "paint:"))
		add_message(session, TRACE_NAME_REQUEST, "PutImage", "r:drawable u:width u:height",
		            (TraceMessage){ .length = 24 + 4 * number,
		                            .kind = TRACE_REQUEST,
		                            .args = { WINDOW, 10, number / 10 } });
	for (size_t i = 0; i < G_N_ELEMENTS(events); i++)
		if (g_str_equal(word, events[i][0]))
			add_message(session, TRACE_NAME_EVENT, events[i][1],
			            "r:window u:width u:height",
			            (TraceMessage){ .kind = TRACE_EVENT,
			                            .flags = g_str_equal(word, "wheel")
			                                             ? TRACE_MESSAGE_WHEEL
			                                             : 0,
			                            .args = { WINDOW, ++session->width, 100 } });
}

static void
act_all(Session *session, const char *script)
{
	g_auto(GStrv) words = g_strsplit(script, " ", -1);
	char **loop = words;
	unsigned times = 0;

	for (char **word = words; *word; word++) {
		if (**word == '(') {
			loop = word;
			times = 0;
		} else if (**word != ')') {
			act(session, *word);
		} else if (++times < strtoul(*word + 1, NULL, 10)) {
			word = loop;
		}
	}
}

/* Records the session at a round-trip time, and predicts it for `link`. */
static Report *
report_of(const char *script, int64_t rtt_ns, const char *link_text)
{
	static const X11Screen screen = { ROOT, 0x21, 0x20, 1280, 1024, true };
	int fd = memfd_create("trace", 0);
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
	g_autoptr(TraceWriter) writer = trace_writer_new(dup(fd), "test");
	Session session = { writer, .time_ns = 1000000 * SECOND, .rtt_ns = rtt_ns };
	Link link;

	session.connection = trace_writer_open(writer, session.time_ns, 0, 0, 0, 1);
	carry(&session, TRACE_TO_SERVER, 12);
	trace_writer_setup(writer, session.connection, session.time_ns, 12, NULL);
	session.time_ns += rtt_ns;
	carry(&session, TRACE_TO_CLIENT, 200);
	trace_writer_setup(
		writer, session.connection, session.time_ns, 200,
		&(TraceServer){ TRACE_SETUP_ACCEPTED, WINDOW - 1, (1 << 21) - 1, 1, &screen });
	act_all(&session, "ask:9 map expose size paint:5000 ask:1 paint:10 1000");
	act_all(&session, script);
	g_assert_true(trace_writer_finish(writer, NULL) && link_parse(link_text, &link, NULL));

	g_autoptr(Input) input = input_open((const char *[]){ path, NULL }, false, NULL);
	Report *report =
		analysis_run(input, &(AnalysisOptions){ .links = &link, .n_links = 1 }, NULL);

	close(fd);
	return report;
}

static const ReportAction *
action_at(const Report *report, unsigned index)
{
	g_assert_cmpuint(index, <, report->actions->len);
	return &g_array_index(report->actions, ReportAction, index);
}

typedef struct {
	const char *name, *script;
	const char *actions; /* each with its milliseconds, recorded on a local display */
} ActionCase;

static const ActionCase cases[] = {
	{ "idle", BLINKING BLINKING, "" },
	{ "letter", BLINKING "100 key 3 paint:200 " BLINKING, "key:3" },
	{ "letter-like-the-cursor", BLINKING "100 key 1 paint:20 " BLINKING, "key:1" },
	{ "ignored-before-a-blink", BLINKING "470 key 30 paint:20 " BLINKING, "key:-" },
	{ "ignored-before-a-redraw", "key 900 expose paint:90000", "key:-" },
	{ "slow-echo", "( key 400 paint:200 600 )3", "key:400 key:400 key:400" },
	{ "slow-dialog", "key 30000 " DIALOG, "key:30000" },
	{ "slow-dialog-after-a-click", "button paint:900 release 5000 " DIALOG, "button:5000" },
	{ "dialog-from-a-thread", BLINKING "key " BLINKING "100 " DIALOG, "key:1600" },
	{ "acts-on-release", "button 80 release 10 paint:900", "button:90" },
	{ "modifier", "shift query 1 key reply paint:900", "key:- key:0" },
	{ "typed-ahead",
	  "key query 1 key 1 key 10 reply paint:200 query 10 reply paint:200 query 10 reply "
	  "paint:200",
	  "key:12 key:21 key:30" },
	{ "typed-ahead-and-painted-once", "key query 1 key 1 key 10 reply paint:200",
	  "key:12 key:11 key:10" },
	{ "typed-while-computing", "key 200 key 300 paint:200 1 paint:10", "key:501 key:301" },
	{ "wheel-during-a-fade",
	  "( 16 paint:2000 )60 ( 4 wheel 12 paint:90000 16 paint:2000 16 paint:2000 16 paint:2000 "
	  ")3 ( 16 paint:2000 )20",
	  "scroll:12 scroll:12 scroll:12" },
	{ "ignored-during-an-animation",
	  "( 16 paint:90000 )60 9 key 7 paint:90000 ( 16 paint:90000 )60", "key:-" },
	{ "repaint-after-an-animation", "key " DIALOG "( 16 paint:2000 )12 16 paint:200000",
	  "key:0" },
	{ "one-new-size", "key 20 paint:200 20 size paint:90000", "key:40" },
	{ "resize-after-a-key", "key paint:90000 40 ( size 1 paint:90000 20 )5",
	  "key:0 resize:85" },
	{ "many-small-paints", BLINKING "100 key ( ask:1 7 paint:20 ask:1 paint:300 )5", "key:35" },
	{ "frames-that-never-sleep", "key ask:20 paint:90000 ( query 50 reply paint:90000 )40",
	  "key:0" },
	{ "sizes-at-start", "( map size paint:90000 ask:1 6 )8", "" },

	{ "drag-motions/below", "button ( 20 motion 1 paint:900 )3 release", "button:63" },
	{ "drag-motions/above", "button ( 20 motion 1 paint:900 )4 release", "drag:84" },
	{ "drag-motions/sizes-below", "( size 1 paint:90000 20 )3", "" },
	{ "drag-motions/sizes-above", "( size 1 paint:90000 20 )4", "resize:64" },
	{ "longest-transition/below", "wheel ( 16 paint:90000 )40", "scroll:640" },
	{ "longest-transition/above", "wheel ( 16 paint:90000 )56", "scroll:16" },
	{ "response/below", "key 1800 paint:200", "key:1800" },
	{ "response/above", "key 2200 paint:200", "key:-" },
};

static void
test_case(const void *data)
{
	const ActionCase *each = data;
	g_autoptr(Report) report = report_of(each->script, 0, "rtt=100ms");
	g_autoptr(GString) found = g_string_new(NULL);

	for (unsigned i = 0; i < report->actions->len; i++) {
		const ReportAction *action = action_at(report, i);

		g_string_append_printf(found, "%s%s:", i ? " " : "",
		                       action_input_names[action->input]);
		if (isnan(action->recorded.done_s))
			g_string_append_c(found, '-');
		else
			g_string_append_printf(found, "%.0f",
			                       floor(1e3 * action->recorded.done_s + 0.1));
	}
	g_assert_cmpstr(found->str, ==, each->actions);
}

static void
test_typing_pause(void)
{
	for (int pause_ms = 2700; pause_ms < 3400; pause_ms += 600) {
		g_autofree char *script = g_strdup_printf("( key paint:200 %d )5", pause_ms);
		g_autoptr(Report) report = report_of(script, 0, "rtt=100ms");
		g_autoptr(GArray) groups = action_groups(report);

		g_assert_cmpuint(groups->len, ==, 1);
		g_assert_cmpstr(g_array_index(groups, ActionGroup, 0).title, ==,
		                pause_ms < 3000 ? "typing, 5 keys" : "5 keys");
	}
}

/* Whatever is pressed among whatever routines, each has its own round trips on any link. */
static void
test_random_sessions(void)
{
	static const char *const presses[] = { "key", "wheel", "button release" };
	static const char *const rests[] = { BLINKING, "700 ", "300 ( 16 paint:3000 )60 300 " };

	for (unsigned seed = 0; seed < 40; seed++) {
		g_autoptr(GRand) random = g_rand_new_with_seed(seed);
		g_autoptr(GString) script = g_string_new(BLINKING);
		int64_t rtt_ns = seed % 2 * 30 * MILLISECOND;
		unsigned asks[12], work_ms[12];

		for (size_t i = 0; i < G_N_ELEMENTS(asks); i++) {
			asks[i] = g_rand_int_range(random, 0, 30);
			work_ms[i] = g_rand_int_range(random, 0, 200);
			g_string_append_printf(script, "%d ", g_rand_int_range(random, 10, 400));
			g_string_append_printf(script, "%s %u ask:%u paint:500 ",
			                       presses[g_rand_int_range(random, 0, 3)], work_ms[i],
			                       asks[i]);
			g_string_append(script, rests[g_rand_int_range(random, 0, 3)]);
		}

		g_autoptr(Report) report = report_of(script->str, rtt_ns, "rtt=100ms");

		g_assert_cmpuint(report->actions->len, ==, G_N_ELEMENTS(asks));
		for (size_t i = 0; i < G_N_ELEMENTS(asks); i++) {
			const ReportAction *action = action_at(report, i);

			g_assert_cmpuint(action->round_trips, ==, asks[i]);
			g_assert_cmpfloat_with_epsilon(
				action->recorded.done_s,
				work_ms[i] / 1e3 + (asks[i] + 1) * seconds(rtt_ns), 0.002);
			g_assert_cmpfloat_with_epsilon(action->predictions[0].done_s,
			                               work_ms[i] / 1e3 + (asks[i] + 1) * 0.1,
			                               0.003);
		}
	}
}

static void
test_a_slow_link_leaves_out_frames(void)
{
	g_autoptr(Report) report =
		report_of("wheel ( 16 paint:250000 )12", 0, "rtt=1ms,rate=8Mbit");

	/* Only the first frame and the last, which take a second each. */
	g_assert_cmpfloat_with_epsilon(action_at(report, 0)->predictions[0].done_s, 2.1, 0.1);
}

static void
test_a_drag_has_a_lag_and_a_frame_rate(void)
{
	g_autoptr(Report) quick =
		report_of("button ( 18 motion 2 paint:100 )50 release", 0, "rtt=100ms");
	g_autoptr(Report) asking =
		report_of("button ( 18 motion 2 ask:2 paint:100 )50 release", 0, "rtt=100ms");
	const ReportAction *drag = action_at(quick, 0);

	g_assert_cmpfloat_with_epsilon(drag->recorded.lag_s, 0.002, 0.001);
	g_assert_cmpfloat_with_epsilon(drag->recorded.frames_per_s, 50, 1);
	g_assert_cmpfloat_with_epsilon(drag->predictions[0].lag_s, 0.102, 0.002);
	g_assert_cmpfloat_with_epsilon(drag->predictions[0].frames_per_s, 50, 1);
	/* A motion waits for half of the frame before on average, and then for its own. */
	drag = action_at(asking, 0);
	g_assert_cmpfloat_with_epsilon(drag->predictions[0].lag_s, 0.1 + 1.5 * 0.202, 0.005);
	g_assert_cmpfloat_with_epsilon(drag->predictions[0].frames_per_s, 5, 0.1);
	g_assert_cmpfloat(drag->predictions[0].done_s, <, 1.5);
}

static void
test_a_long_session_loses_no_action(void)
{
	g_autoptr(Report) report = report_of("( key ask:2 7 paint:200 300 )3000 key paint:200 ( "
	                                     "500 paint:20 )40000 100 key 7 paint:200",
	                                     0, "rtt=100ms");

	g_assert_cmpuint(report->actions->len, ==, 3002);
	for (unsigned i = 0; i < 3002; i++)
		g_assert_cmpfloat_with_epsilon(action_at(report, i)->recorded.done_s,
		                               i == 3000 ? 0 : 0.007, 0.001);
}

int
main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_set_nonfatal_assertions();
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *path = g_strconcat("/actions/", cases[i].name, NULL);

		g_test_add_data_func(path, &cases[i], test_case);
	}
	g_test_add_func("/actions/typing-pause", test_typing_pause);
	g_test_add_func("/actions/random-sessions", test_random_sessions);
	g_test_add_func("/actions/a-slow-link-leaves-out-frames",
	                test_a_slow_link_leaves_out_frames);
	g_test_add_func("/actions/a-drag-has-a-lag-and-a-frame-rate",
	                test_a_drag_has_a_lag_and_a_frame_rate);
	g_test_add_func("/actions/a-long-session-loses-no-action",
	                test_a_long_session_loses_no_action);
	return g_test_run();
}
