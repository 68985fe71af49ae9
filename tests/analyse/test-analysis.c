/* Seeded properties of the analysis and of its containers. */
#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

#include "analyse/analysis.h"
#include "analyse/base/cover.h"
#include "analyse/base/histogram.h"
#include "common/units.h"
#include "protocol/trace/writer.h"

#define ANY(below) g_rand_int_range(random, 0, below)

enum {
	CONNECTIONS = 3,
};

static void
test_cover_is_the_union(void)
{
	enum {
		LENGTH = 400000,
	};
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	g_autofree bool *covered = g_new0(bool, LENGTH + 1);
	Cover cover = { 0 };
	int64_t total = 0;

	for (int now = 500; now < LENGTH; now += ANY(20)) {
		int end = now - ANY(50), begin = end - ANY(ANY(100) ? 6 : 400);

		cover_add(&cover, begin, end);
		for (; begin < end; covered[begin++] = true)
			total += !covered[begin];
		g_assert_cmpint(cover.total_ns, ==, total);
	}
	cover_add(&cover, 0, LENGTH);
	g_assert_cmpint(cover.total_ns, ==, LENGTH);
	cover_clear(&cover);
}

static void
test_percentiles_are_within_two_percent(void)
{
	for (int64_t unit_ns = 1; unit_ns <= SECOND; unit_ns *= 7) {
		g_autofree Histogram *histogram = g_new0(Histogram, 1);

		for (int i = 1; i <= 1000; i++)
			histogram_add(histogram, i * unit_ns);

		ReportSpread spread = histogram_spread(histogram);

		g_assert_cmpfloat_with_epsilon(spread.p50_s / seconds(unit_ns), 500, 10);
		g_assert_cmpfloat_with_epsilon(spread.p99_s / seconds(unit_ns), 990, 20);
		g_assert_cmpfloat_with_epsilon(spread.jitter_s / seconds(unit_ns), 288.7, 0.1);
	}
}

typedef struct {
	TraceConnection *connection;
	uint64_t offsets[TRACE_DIRECTIONS], x_seq;
} Talker;

static const TraceName *
any_name(TraceWriter *writer, GRand *random, TraceMessageKind kind)
{
	static const char *const requests[] = { "PutImage", "CreateWindow", "MapWindow",
		                                "GrabServer", "UngrabServer" };
	static const char *const queries[] = { "GetInputFocus", "InternAtom", "AllocColor",
		                               "GetGeometry" };
	static const char *const events[] = { "Expose", "KeyPress", "PropertyNotify" };
	const char *args = "r:window r:wid r:cmap u:width u:height";
	TraceNames *names = trace_writer_names(writer);

	if (kind == TRACE_EVENT)
		return trace_names_intern(names, TRACE_NAME_EVENT, events[ANY(3)], args, NULL);
	if (kind == TRACE_ERROR)
		return trace_names_intern(names, TRACE_NAME_ERROR, "Window", NULL, NULL);
	if (kind == TRACE_REQUEST && ANY(2))
		return trace_names_intern(names, TRACE_NAME_REQUEST, requests[ANY(5)], args, NULL);
	return trace_names_intern(names, TRACE_NAME_QUERY, queries[ANY(4)], args, NULL);
}

/* Traffic that is often senseless, as a damaged capture's is. */
static void
babble(TraceWriter *writer, GRand *random, Talker *talker, int64_t time_ns)
{
	TraceDirection way = ANY(2);
	TracePacket packet = { time_ns,
		               talker->offsets[way],
		               talker->offsets[!way] / (1 + !ANY(4)),
		               ANY(4) ? 4 * ANY(ANY(9) ? 16 : 1 << 18) : 0,
		               ANY(5) ? 1 << 16 : ANY(2000),
		               way,
		               talker->connection->flags & TRACE_CONNECTION_TCP
		                       ? ANY(ANY(20) ? 8 : 128)
		                       : 0 };

	trace_writer_packet(writer, talker->connection, &packet);
	talker->offsets[way] += ANY(10) ? packet.length : 0;
	if (!ANY(30))
		trace_writer_setup(
			writer, talker->connection, time_ns, 12,
			way ? &(TraceServer){ .status = ANY(2),
		                              .n_screens = 1,
		                              .screens = &(X11Screen){ 9, 0, 1, 0, 0, true } }
			    : NULL);
	for (int i = ANY(3); i > 0; i--) {
		TraceMessageKind kind = way == TRACE_TO_SERVER ? TRACE_REQUEST : 1 + ANY(3);
		uint64_t x_seq = kind == TRACE_REQUEST
		                         ? ++talker->x_seq
		                         : talker->x_seq - ANY(MIN(talker->x_seq, 2) + 1);

		trace_writer_message(
			writer, talker->connection,
			&(TraceMessage){ time_ns, x_seq, packet.length, talker->offsets[way],
		                         any_name(writer, random, kind), .kind = kind,
		                         .flags = ANY(10) ? 0 : ANY(64), .n_args = 5,
		                         .args = { ANY(3), ANY(3), ANY(3), ANY(999), ANY(999) } });
	}
	if (!ANY(20))
		trace_writer_wait(writer, talker->connection,
		                  (TraceWait){ talker->x_seq, ANY(3), 0 });
	if (!ANY(50))
		trace_writer_stall(writer, talker->connection, time_ns - ANY(SECOND),
		                   (TraceStall){ way, time_ns });
	if (!ANY(200))
		trace_writer_mark(
			writer, time_ns,
			(TraceMark){ .kind = ANY(3) ? TRACE_MARK_RESUME : TRACE_MARK_PAUSE });
}

static int
write_babble(GRand *random)
{
	int fd = memfd_create("trace", 0);
	g_autoptr(TraceWriter) writer = trace_writer_new(dup(fd), "test");
	Talker talkers[CONNECTIONS] = { 0 };
	int64_t time_ns = 1000000 * SECOND;

	for (int i = 0; i < 500; i++) {
		Talker *talker = &talkers[ANY(CONNECTIONS)];

		time_ns += ANY(1 << ANY(31));
		if (!talker->connection) {
			*talker = (Talker){ .connection = trace_writer_open(writer, time_ns,
				                                            ANY(16), 1, 2, 0) };
			trace_writer_client(writer, talker->connection, ANY(3), "client", !ANY(3));
		}
		babble(writer, random, talker, time_ns);
		if (!ANY(100))
			trace_writer_close(writer, g_steal_pointer(&talker->connection), time_ns);
	}
	g_assert_true(trace_writer_finish(writer, NULL));
	return fd;
}

static void
assert_sane(const Report *report)
{
	for (int part = 0; part < PARTS; part++)
		g_assert_cmpfloat(report->time_s[part], >=, 0);
	for (unsigned i = 0; i < report->connections->len; i++) {
		const ReportConnection *row =
			&g_array_index(report->connections, ReportConnection, i);

		for (int way = 0; way < TRACE_DIRECTIONS; way++) {
			const ReportDirection *states = &row->directions[way];

			g_assert_cmpfloat(states->block_send_s, <=,
			                  report->all.directions[way].block_send_s + 1e-6);
		}
		g_assert_cmpfloat(row->block_reply_s.value, <=,
		                  report->all.block_reply_s.value + 1e-6);
	}
	for (unsigned i = 0; i < report->predictions->len; i++)
		g_assert_true(isfinite(
			g_array_index(report->predictions, ReportPrediction, i).duration_s.value));
}

static void
test_any_traffic_gives_a_sane_report(void)
{
	const Link links[] = {
		{ 0 }, { .rtt_ns = SECOND, .rate_bps = 100, .loss = 1, .window_bytes = 1 }
	};

	for (unsigned seed = 0; seed < 200; seed++) {
		g_autoptr(GRand) random = g_rand_new_with_seed(seed);
		int fd = write_babble(random);
		g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
		g_autoptr(Input) input = input_open((const char *[]){ path, NULL }, true, NULL);
		AnalysisOptions options = { .links = links, .n_links = ANY(3) };

		if (ANY(2)) {
			options.from = (Bound){ .kind = BOUND_TIME, .time_ns = ANY(SECOND) };
			options.to = (Bound){ .kind = BOUND_TIME, .time_ns = 8 * SECOND };
		}

		g_autoptr(Report) report = analysis_run(input, &options, NULL);

		g_test_message("seed %u", seed);
		if (report->waits && report->requests.value > 0)
			assert_sane(report);
		close(fd);
	}
}

static void
test_a_silent_connection_adds_no_time(void)
{
	int fd = memfd_create("trace", 0);
	g_autoptr(TraceWriter) writer = trace_writer_new(dup(fd), "test");
	const int64_t start_ns = 1000000 * SECOND;
	TraceConnection *connection = trace_writer_open(writer, start_ns, 0, 0, 0, 0);

	trace_writer_packet(writer, connection, &(TracePacket){ start_ns + SECOND, .length = 12 });
	trace_writer_setup(writer, connection, start_ns + SECOND, 12, NULL);
	trace_writer_open(writer, start_ns + 5 * SECOND, 0, 0, 0, 0);
	g_assert_true(trace_writer_finish(writer, NULL));

	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
	g_autoptr(Input) input = input_open((const char *[]){ path, NULL }, true, NULL);
	g_autoptr(Report) report = analysis_run(input, &(AnalysisOptions){ 0 }, NULL);

	g_assert_cmpuint(report->connections->len, ==, 2);
	g_assert_cmpfloat_with_epsilon(report->duration_s, 1, 1e-9);
	close(fd);
}

int
main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/cover/is-the-union", test_cover_is_the_union);
	g_test_add_func("/histogram/within-two-percent", test_percentiles_are_within_two_percent);
	g_test_add_func("/analysis/any-traffic-is-sane", test_any_traffic_gives_a_sane_report);
	g_test_add_func("/analysis/silent-connection", test_a_silent_connection_adds_no_time);
	return g_test_run();
}
