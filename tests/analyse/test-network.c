/* The stages that know only packets, and the parts of the simulator that know only bytes. */
#include "analyse/network/flow.h"
#include "analyse/simulator/ssh.h"
#include "analyse/totals/states.h"
#include "tests/analyse/generator.h"

#define AT(ms) (SECOND + MS(ms))

enum {
	UP = TRACE_TO_SERVER,
	DOWN = TRACE_TO_CLIENT,
	ACK = TRACE_PACKET_ACK | TRACE_PACKET_WINDOW,
	PUSH = ACK | TRACE_PACKET_PSH,
	SEGMENT = 1448,
};

/* One TCP connection, through the flow, path and states. */
typedef struct {
	TraceConnection connection;
	Paths paths;
	Path *path;
	TcpFlow flow;
	TimeRange range;
	States states;
	ConnectionStates own;
	uint32_t window;
} FlowFixture;

static Payload
pass(FlowFixture *fixture, int64_t time_ns, int way, uint32_t length, unsigned flags)
{
	const Stream *streams = fixture->flow.streams;
	TracePacket packet = { time_ns, streams[way].sent, streams[!way].sent,
		               length,  fixture->window,   way,
		               flags };
	Payload payload = { 0 };

	if (flags & TRACE_PACKET_RETRANSMISSION)
		packet.offset -= length;

	bool carries = tcp_flow_packet(&fixture->flow, &packet, &payload);

	g_assert_cmpint(carries, ==, length > 0);
	states_packet(&fixture->states, &fixture->own, &packet, carries ? &payload.silence : NULL);
	return payload;
}

static void
shake_hands(FlowFixture *fixture, int64_t to_server_ns, int64_t to_client_ns)
{
	pass(fixture, AT(0), UP, 0, TRACE_PACKET_SYN);
	pass(fixture, AT(0) + to_server_ns, DOWN, 0, TRACE_PACKET_SYN | ACK);
	pass(fixture, AT(0) + to_server_ns + to_client_ns, UP, 0, ACK);
}

static void
set_up(FlowFixture *fixture, const void *data)
{
	*fixture = (FlowFixture){ { .id = 1, .server_id = 1, .flags = TRACE_CONNECTION_TCP },
		                  .range.to_ns = INT64_MAX,
		                  .window = 1 << 20 };
	fixture->path = paths_enter(&fixture->paths, &fixture->connection, AT(0));
	tcp_flow_init(&fixture->flow, fixture->path);
	fixture->states = (States){ &fixture->range, glossary_new() };
	states_open(&fixture->states, &fixture->own,
	            &(TraceRecord){ TRACE_OPEN, &fixture->connection, AT(0) }, &fixture->flow);
}

static void
tear_down(FlowFixture *fixture, const void *data)
{
	glossary_unref(fixture->states.glossary);
	states_clear(&fixture->states);
	paths_clear(&fixture->paths);
}

static void
test_the_handshake_places_the_capture(FlowFixture *fixture, const void *data)
{
	shake_hands(fixture, MS(0.02), MS(30));
	g_assert_cmpint(fixture->path->outward, ==, DOWN);
	g_assert_cmpint(path_unseen_ns(fixture->path), ==, MS(30));
	/* A later one counts only if it was quicker. */
	path_handshake(fixture->path, MS(40), MS(0.02));
	g_assert_cmpint(fixture->path->outward, ==, DOWN);
	path_handshake(fixture->path, MS(20), MS(0.02));
	g_assert_cmpint(path_unseen_ns(fixture->path), ==, 0);
}

static void
test_a_segment_is_found_within_offloaded_packets(FlowFixture *fixture, const void *data)
{
	pass(fixture, AT(1), UP, 700, PUSH);
	g_assert_false(fixture->path->segment_learnt);
	pass(fixture, AT(2), UP, 10 * 1368, ACK);
	pass(fixture, AT(3), UP, 3 * 1368, ACK);
	g_assert_cmpuint(fixture->path->segment.payload, ==, 1368);
	pass(fixture, AT(4), UP, 1001, ACK);
	g_assert_cmpuint(fixture->path->segment.payload, ==, 1368);
}

static void
test_a_slow_answer_is_no_latency(FlowFixture *fixture, const void *data)
{
	shake_hands(fixture, MS(30), 1);
	for (int i = 0; i < 16; i++)
		path_answered(fixture->path, AT(100 * i), i == 9 ? MS(90) : MS(30 + i % 3), true);
	assert_near(path_latency_limit_ns(fixture->path, 10), MS(34), MS(2));
	g_assert_false(path_is_tunnel(fixture->path));
}

static void
test_one_slow_answer_makes_no_tunnel(FlowFixture *fixture, const void *data)
{
	shake_hands(fixture, MS(0.02), 1);
	path_answered(fixture->path, AT(100), MS(30), true);
	g_assert_false(path_is_tunnel(fixture->path));
	path_answered(fixture->path, AT(200), MS(30), true);
	g_assert_true(path_is_tunnel(fixture->path));
	path_answered(fixture->path, AT(300), MS(0.1), true);
	g_assert_false(path_is_tunnel(fixture->path));
}

static void
test_a_server_that_resets_keeps_its_path(FlowFixture *fixture, const void *data)
{
	TraceConnection other = { .server_id = 2 };

	g_assert_true(paths_enter(&fixture->paths, &fixture->connection, AT(1)) == fixture->path);
	g_assert_true(paths_enter(&fixture->paths, &other, AT(1)) != fixture->path);
	paths_leave(&fixture->paths, fixture->path, AT(2));
	paths_leave(&fixture->paths, fixture->path, AT(2));
	other.server_id = 3;
	g_assert_true(paths_enter(&fixture->paths, &other, AT(3)) == fixture->path);
}

static void
test_a_pause_is_held_only_within_a_write(FlowFixture *fixture, const void *data)
{
	shake_hands(fixture, MS(30), 1);
	pass(fixture, AT(100), UP, 16, PUSH);
	g_assert_cmpint(pass(fixture, AT(110), UP, SEGMENT, ACK).held_ns, ==, 0);
	g_assert_cmpint(pass(fixture, AT(130), UP, 16, PUSH).held_ns, ==, MS(20));
	g_assert_cmpint(fixture->own.directions[UP].congested_ns, ==, MS(20));
	g_assert_cmpint(fixture->own.directions[DOWN].congested_ns, ==, 0);
}

static void
test_nagle_shows_the_delay_of_the_ack(FlowFixture *fixture, const void *data)
{
	shake_hands(fixture, MS(30), 1);
	pass(fixture, AT(100), UP, 16, PUSH);
	pass(fixture, AT(170), DOWN, 0, ACK);

	Payload payload = pass(fixture, AT(170.02), UP, 16, PUSH);

	g_assert_true(payload.silence.nagle);
	g_assert_cmpint(payload.ack_delay_ns, ==, MS(40));
}

/* The second write is sent before the ACK of the first: at once, or after a timeout. */
static void
test_a_loss_probe_does_not_rule_nagle_out(FlowFixture *fixture, const void *gap_ms)
{
	shake_hands(fixture, MS(30), 1);
	pass(fixture, AT(100), UP, 16, PUSH);
	pass(fixture, AT(100 + GPOINTER_TO_INT(gap_ms)), UP, 16, PUSH);
	pass(fixture, AT(400), DOWN, 0, ACK);
	pass(fixture, AT(500), UP, 16, PUSH);
	pass(fixture, AT(570), DOWN, 0, ACK);
	g_assert_cmpint(pass(fixture, AT(570.02), UP, 16, PUSH).silence.nagle, ==,
	                GPOINTER_TO_INT(gap_ms) > 230);
}

static void
test_a_retransmission_brings_nothing_new(FlowFixture *fixture, const void *data)
{
	shake_hands(fixture, MS(30), 1);
	pass(fixture, AT(100), UP, 16, PUSH);

	Payload payload = pass(fixture, AT(330), UP, 16, PUSH | TRACE_PACKET_RETRANSMISSION);

	g_assert_cmpuint(payload.fresh_bytes, ==, 0);
	g_assert_cmpint(payload.held_ns, ==, MS(230));
	g_assert_cmpuint(fixture->own.directions[UP].bytes, ==, 16);
	g_assert_cmpuint(fixture->own.directions[UP].retransmissions, ==, 1);
}

static void
test_a_closed_window_is_told_from_congestion(FlowFixture *fixture, const void *data)
{
	shake_hands(fixture, MS(30), 1);
	pass(fixture, AT(100), UP, SEGMENT, ACK);
	fixture->window = 0;
	pass(fixture, AT(130), DOWN, 0, ACK);
	fixture->window = 1 << 20;
	pass(fixture, AT(630), DOWN, 0, ACK);

	Payload payload = pass(fixture, AT(631), UP, SEGMENT, PUSH);

	assert_near(payload.unread_ns, MS(460), MS(15));
	g_assert_cmpint(fixture->own.directions[UP].closed_ns, ==, MS(500));
	g_assert_cmpint(fixture->own.directions[UP].congested_ns, ==, MS(31));
}

static void
test_overlapping_waits_count_twice_and_cost_once(FlowFixture *fixture, const void *data)
{
	Wait waits[] = { { NULL, WAIT_REPLY, AT(10), AT(50) },
		         { NULL, WAIT_REPLY, AT(30), AT(70) },
		         { NULL, WAIT_EVENT, AT(70), AT(80) },
		         { NULL, WAIT_REPLY, AT(90), AT(130) } };
	const int64_t lengths_ns[] = { MS(40), MS(20), 0, MS(10) };

	fixture->range.to_ns = AT(100);
	for (size_t i = 0; i < G_N_ELEMENTS(waits); i++)
		g_assert_cmpint(states_wait(&fixture->states, &fixture->own, &waits[i]), ==,
		                lengths_ns[i]);
	g_assert_cmpuint(fixture->own.round_trips, ==, 2);
	g_assert_cmpint(fixture->states.block_reply.total_ns, ==, MS(70));
}

/* Against a link with a flag for each unit of time. */
static void
test_data_takes_the_gaps_that_are_left(void)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	static bool busy[20000];
	LinkQueue queue = { 0 };

	for (int i = 0; i < 1000; i++) {
		int ready = g_rand_int_range(random, 0, 8000), end = ready;
		int length = g_rand_int_range(random, 1, 12);

		for (int left = length; left; busy[end++] = true)
			left -= !busy[end];
		/* What it meets on the way shares the link with it, to the end. */
		while (busy[end])
			end++;
		g_assert_cmpfloat(link_queue_carry(&queue, ready, length), ==, end);
	}
	link_queue_clear(&queue);
}

static void
test_a_lone_packet_waits_only_within_a_spell(void)
{
	LinkQueue queue = { 0 };

	link_queue_carry(&queue, 10, 10);
	g_assert_cmpfloat(link_queue_pass(&queue, 9), ==, 9);
	g_assert_cmpfloat(link_queue_pass(&queue, 12), ==, 14);
	g_assert_cmpfloat(link_queue_pass(&queue, 19), ==, 20);
	g_assert_cmpfloat(link_queue_pass(&queue, 21), ==, 21);
	link_queue_clear(&queue);
}

typedef struct {
	const char *name;
	Link link;
	uint32_t bytes;
	double wanted_s, tolerance_s;
	double share; /* that compression leaves */
	bool replies; /* through the window of an X11 channel */
} SendCase;

#define SSH .via = LINK_VIA_SSH

static const SendCase send_cases[] = {
	{ "/tcp/headers", { 0, 12e6 }, 1000 * SEGMENT, 1, 1e-3 },
	{ "/tcp/headers-of-ipv6",
	  { 0, 12e6, .mtu = 1280, .ipv6 = true },
	  1000 * 1208,
	  1280 / 1500.0,
	  1e-3 },
	{ "/tcp/first-window", { SECOND }, 10 * SEGMENT, 0, 0 },
	{ "/tcp/second-window", { SECOND }, 10 * SEGMENT + 1, 1, 0 },
	{ "/tcp/slow-start", { SECOND }, (10 + 20 + 40 + 80) * SEGMENT, 3, 0 },
	{ "/tcp/jumbo-frames", { SECOND, .mtu = 9000 }, 30 * 8948, 1, 0 },
	{ "/tcp/receivers-window", { SECOND, .window_bytes = 8000 }, 80000, 9, 0 },
	/* Mathis and others: 12.2 segments in each round trip. */
	{ "/tcp/loss", { SECOND, .loss = 0.01 }, 1225 * SEGMENT, 100, 2 },
	{ "/ssh/requests-have-room", { SECOND, SSH }, 1 << 20, 6, 0.01 },
	/* The receiver gives the window back after three packets of 16 KiB, or four that come at
	   once. */
	{ "/ssh/window-of-replies", { SECOND, 100e6, SSH }, 300 << 14, 102, 3, .replies = true },
	{ "/ssh/window-of-quick-replies", { SECOND, SSH }, 350 << 14, 102, 3, .replies = true },
	{ "/ssh/overhead", { 0, 12e6, SSH }, 1000 * SEGMENT, 1.01, 0.01 },
	{ "/ssh/compression", { 0, 12e6, SSH }, 1000 * SEGMENT, 0.26, 0.02, .share = 0.25 },
};

static void
test_time_to_send(const void *data)
{
	const SendCase *each = data;
	TcpLink link = tcp_link(&each->link);
	TcpSender sender = tcp_sender(-INFINITY, 0);
	SshWindow window = { 0 };
	LinkQueue queue = { 0 };
	SshData ssh = { each->bytes, false, true, each->share };
	double found_s = each->link.via ? ssh_send(each->replies ? &window : NULL, &sender, &link,
	                                           &queue, 0, ssh)
	                                : tcp_send(&sender, &link, &queue, 0, each->bytes, false);

	assert_near(found_s, each->wanted_s, each->tolerance_s + 1e-9);
	link_queue_clear(&queue);
}

/* A capture has a reply in segments, and a relay in far larger pieces. */
static void
test_ssh_takes_a_reply_alike_in_any_pieces(void)
{
	const uint32_t pieces[] = { 1 << 20, 1 << 16, SEGMENT, 8948 }, bytes = 1 << 20;
	TcpLink link = tcp_link(&(Link){ 100 * MILLISECOND, 10e6 });
	double whole_s = 0;

	for (size_t i = 0; i < G_N_ELEMENTS(pieces); i++) {
		TcpSender sender = tcp_sender(-INFINITY, 0);
		SshWindow window = { 0 };
		LinkQueue queue = { 0 };
		double found_s = 0;

		for (uint32_t sent = 0; sent < bytes; sent += pieces[i])
			found_s = ssh_send(&window, &sender, &link, &queue, 0,
			                   (SshData){ MIN(pieces[i], bytes - sent), sent > 0,
			                              sent + pieces[i] >= bytes, 0.25 });
		whole_s = whole_s ?: found_s;
		assert_near(found_s, whole_s, whole_s / 20);
		link_queue_clear(&queue);
	}
}

static void
test_an_idle_sender_starts_slowly_again(void)
{
	TcpLink link = tcp_link(&(Link){ SECOND });
	TcpSender sender = tcp_sender(-INFINITY, 0);
	LinkQueue queue = { 0 };

	assert_near(tcp_send(&sender, &link, &queue, 0, 150 * SEGMENT, false), 3, 1e-9);
	assert_near(tcp_send(&sender, &link, &queue, 4.1, 150 * SEGMENT, false), 4.1, 1e-9);
	assert_near(tcp_send(&sender, &link, &queue, 100, 150 * SEGMENT, false), 103, 1e-9);
}

static void
test_connections_share_the_rate(void)
{
	TcpLink link = tcp_link(&(Link){ 0, 12e6 });
	TcpSender first = tcp_sender(-INFINITY, 0), second = first;
	LinkQueue queue = { 0 };

	tcp_send(&first, &link, &queue, 0, 1000 * SEGMENT, false);
	assert_near(tcp_send(&second, &link, &queue, 0.5, 1000 * SEGMENT, false), 2, 1e-3);
	link_queue_clear(&queue);
}

#define ADD(path, test) g_test_add(path, FlowFixture, NULL, set_up, test, tear_down)

int
main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	ADD("/path/place-of-capture", test_the_handshake_places_the_capture);
	ADD("/path/segment", test_a_segment_is_found_within_offloaded_packets);
	ADD("/path/latency", test_a_slow_answer_is_no_latency);
	ADD("/path/tunnel", test_one_slow_answer_makes_no_tunnel);
	ADD("/path/reset", test_a_server_that_resets_keeps_its_path);
	ADD("/flow/held", test_a_pause_is_held_only_within_a_write);
	ADD("/flow/nagle", test_nagle_shows_the_delay_of_the_ack);
	g_test_add("/flow/no-delay", FlowFixture, GINT_TO_POINTER(215), set_up,
	           test_a_loss_probe_does_not_rule_nagle_out, tear_down);
	g_test_add("/flow/loss-probe", FlowFixture, GINT_TO_POINTER(234), set_up,
	           test_a_loss_probe_does_not_rule_nagle_out, tear_down);
	ADD("/flow/retransmission", test_a_retransmission_brings_nothing_new);
	ADD("/states/closed-window", test_a_closed_window_is_told_from_congestion);
	ADD("/states/overlapping-waits", test_overlapping_waits_count_twice_and_cost_once);
	g_test_add_func("/queue/gaps", test_data_takes_the_gaps_that_are_left);
	g_test_add_func("/queue/lone-packet", test_a_lone_packet_waits_only_within_a_spell);
	for (size_t i = 0; i < G_N_ELEMENTS(send_cases); i++)
		g_test_add_data_func(send_cases[i].name, &send_cases[i], test_time_to_send);
	g_test_add_func("/tcp/idle", test_an_idle_sender_starts_slowly_again);
	g_test_add_func("/tcp/shared-link", test_connections_share_the_rate);
	g_test_add_func("/ssh/pieces", test_ssh_takes_a_reply_alike_in_any_pieces);
	return g_test_run();
}
