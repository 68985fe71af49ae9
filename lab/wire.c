/* The link: a thread that carries packets between two sites, each at the time its shaper gives. */
#include "lab/wire.h"

#include <linux/sched.h>
#include <math.h>
#include <poll.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lab/clock.h"
#include "lab/shaper.h"

/* Waking takes about this long, and longer from a deep sleep, so a wait ends by spinning. */
#define SPIN_NS (150 * NS_PER_US)
#define LONGEST_SPIN_NS (600 * NS_PER_US)
/* A shorter silence does not end a stretch of traffic. */
#define PAUSE_NS (100 * NS_PER_MS)

enum {
	LANES = 2,
	MTU = 1500,
	READ_BATCH = 8,       /* reading more at once would make packets that are due late */
	MAX_PACKETS = 200000, /* in a lane: far beyond any TCP window, but a bound on a flood */
};

typedef struct {
	int64_t due_ns;
	size_t length;
	bool leading;
	uint8_t bytes[];
} Packet;

typedef struct {
	const Site *from, *to;
	Shaper shaper;
	GQueue packets;
	WireCounts counts;
} Lane;

struct Wire {
	GMutex lock; /* guards all below; the thread holds it except while waiting */
	Link link;
	Lane lanes[LANES];
	int64_t busy_since_ns, busy_until_ns;
};

/* When the kernel sent the packet. Counting from then, rather than from when we came to read it,
 * keeps a busy machine from adding to the delay. The tap sees the same packets in the same order,
 * unless it has overflowed. */
static int64_t
sent_at(const Site *site, const uint8_t *packet)
{
	uint8_t head[SITE_TAP_BYTES];
	union {
		struct cmsghdr header;
		char space[CMSG_SPACE(sizeof(struct timespec))];
	} control;
	struct iovec vector = { head, sizeof(head) };
	struct msghdr message = { .msg_iov = &vector, .msg_iovlen = 1, .msg_control = &control };
	struct timespec stamp;

	do {
		message.msg_controllen = sizeof(control);
		if (recvmsg(site->tap_fd, &message, 0) < 0)
			return clock_now_ns();
	} while (memcmp(head, packet, sizeof(head)) != 0);
	memcpy(&stamp, CMSG_DATA(&control.header), sizeof(stamp));

	int64_t age_ns = clock_read_ns(CLOCK_REALTIME) - clock_from_timespec(stamp);

	return clock_now_ns() - CLAMP(age_ns, 0, NS_PER_S);
}

static bool
take_packet(Wire *wire, Lane *lane)
{
	uint8_t bytes[MTU];
	ssize_t length = read(lane->from->tun_fd, bytes, sizeof(bytes));
	int64_t due_ns;

	if (length < SITE_TAP_BYTES)
		return false;

	int64_t sent_ns = sent_at(lane->from, bytes);

	lane->counts.packets++;
	lane->counts.bytes += length;
	if (lane->packets.length >= MAX_PACKETS ||
	    !shaper_send(&lane->shaper, sent_ns, length, &due_ns)) {
		lane->counts.lost++;
		return true;
	}

	Packet *packet = g_malloc(sizeof(*packet) + length);

	*packet = (Packet){ due_ns, length, g_queue_is_empty(&lane->packets) };
	memcpy(packet->bytes, bytes, length);
	g_queue_push_tail(&lane->packets, packet);
	if (sent_ns > wire->busy_until_ns + PAUSE_NS)
		wire->busy_since_ns = sent_ns;
	wire->busy_until_ns = MAX(wire->busy_until_ns, due_ns);
	return true;
}

/* Returns when the next packet is due. */
static int64_t
deliver(Lane *lane)
{
	for (Packet *packet; (packet = g_queue_peek_head(&lane->packets));) {
		int64_t late_ns = clock_now_ns() - packet->due_ns;

		if (late_ns < 0)
			return packet->due_ns;
		if (write(lane->to->tun_fd, packet->bytes, packet->length) < 0) {
			lane->counts.lost++;
		} else if (packet->leading) {
			lane->counts.timed++;
			lane->counts.late_ns += late_ns;
		}
		g_free(g_queue_pop_head(&lane->packets));
	}
	return INT64_MAX;
}

/* Asks for exact timers and, from Linux 6.12, the short time slice that lets a thread which
 * wakes run at once. Neither needs privilege, or undoes a policy set with chrt(1). */
static void
be_punctual(void)
{
	struct {
		uint32_t size, policy;
		uint64_t flags;
		int32_t nice;
		uint32_t priority;
		uint64_t runtime_ns, deadline_ns, period_ns;
	} attributes = { sizeof(attributes), .flags = SCHED_FLAG_KEEP_POLICY, .nice = nice(0),
		         .runtime_ns = 100 * NS_PER_US };

	prctl(PR_SET_TIMERSLACK, 1);
	syscall(SYS_sched_setattr, 0, &attributes, 0);
}

static void *
carry(void *data)
{
	Wire *wire = data;
	struct pollfd devices[LANES];
	int64_t spin_from_ns = 0, awaited_ns = 0;

	be_punctual();
	for (int i = 0; i < LANES; i++)
		devices[i] = (struct pollfd){ wire->lanes[i].from->tun_fd, POLLIN, 0 };
	for (;;) {
		int64_t due_ns = INT64_MAX;

		g_mutex_lock(&wire->lock);
		for (int i = 0; i < LANES; i++) {
			Lane *lane = &wire->lanes[i];

			for (int n = 0; devices[i].revents && n < READ_BATCH; n++)
				if (!take_packet(wire, lane))
					break;

			int64_t next_ns = deliver(lane);

			due_ns = MIN(due_ns, next_ns);
		}
		g_mutex_unlock(&wire->lock);

		/* Spinning between the packets of a fast stream would take a whole processor. */
		int64_t now_ns = clock_now_ns();

		int64_t spin_ns = CLAMP((due_ns - now_ns) / 8, SPIN_NS, LONGEST_SPIN_NS);

		if (due_ns != awaited_ns)
			spin_from_ns = due_ns - now_ns > 2 * SPIN_NS ? due_ns - spin_ns : due_ns;
		awaited_ns = due_ns;

		struct timespec timeout = clock_timespec(MAX(spin_from_ns - now_ns, 0));

		ppoll(devices, LANES, due_ns == INT64_MAX ? NULL : &timeout, NULL);
	}
	return NULL;
}

static void
shape(Wire *wire, const Link *link)
{
	for (int i = 0; i < LANES; i++) {
		shaper_clear(&wire->lanes[i].shaper);
		shaper_init(&wire->lanes[i].shaper, link, i);
		wire->lanes[i].counts = (WireCounts){ 0 };
	}
}

Wire *
wire_start(const Site *host, const Site *desk, const Link *link)
{
	Wire *wire = g_new(Wire, 1);

	*wire = (Wire){ .link = *link, .lanes = { { host, desk }, { desk, host } } };
	g_mutex_init(&wire->lock);
	shape(wire, &(Link){ .rtt_ns = link->rtt_ns });
	g_thread_unref(g_thread_new("wire", carry, wire));
	return wire;
}

void
wire_engage(Wire *wire)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&wire->lock);

	shape(wire, &wire->link);
}

WireState
wire_state(Wire *wire)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&wire->lock);

	return (WireState){
		.to_desk = wire->lanes[0].counts,
		.to_host = wire->lanes[1].counts,
		.busy_since_ns = wire->busy_since_ns,
		.busy_until_ns = wire->busy_until_ns,
	};
}

double
wire_achieved_rtt_s(const WireState *state, const Link *link)
{
	const WireCounts *there = &state->to_desk, *back = &state->to_host;

	if (!there->timed || !back->timed)
		return NAN;
	return (link->rtt_ns + (double)there->late_ns / there->timed +
	        (double)back->late_ns / back->timed) /
	       1e9;
}
