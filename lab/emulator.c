/* The link: a thread that forwards packets between two interfaces, when their shapers say. */
#include "lab/emulator.h"

#include <linux/sched.h>
#include <math.h>
#include <poll.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/clock.h"
#include "lab/shaper.h"

/* A thread takes about this long to wake, and longer after a long sleep, so it polls instead of
 * sleeping for the last part of each wait. */
#define SPIN_NS (150 * MICROSECOND)
#define LONGEST_SPIN_NS (600 * MICROSECOND)
/* A shorter silence does not end a stretch of traffic. */
#define PAUSE_NS (100 * MILLISECOND)

enum {
	DIRECTIONS = 2,
	READ_BATCH = 8, /* reading more at once would make packets that are due late */
	MAX_PACKETS =
		200000, /* in each direction: far beyond any TCP window, but a bound on a flood */
};

typedef struct {
	int64_t due_ns;
	size_t length;
	bool found_link_empty;
	uint8_t bytes[];
} DelayedPacket;

typedef struct {
	const Interface *from, *to;
	Shaper shaper;
	GQueue packets;
	EmulatorCounts counts;
} EmulatorDirection;

struct Emulator {
	GMutex lock; /* guards all below; the thread holds it except while waiting */
	Link link;
	EmulatorDirection directions[DIRECTIONS];
	int64_t busy_since_ns, busy_until_ns;
};

/* When the kernel sent the packet. Counting from then, rather than from when we came to read it,
 * keeps a busy machine from adding to the delay. The tap sees the same packets in the same order,
 * unless it has overflowed. */
static int64_t
sent_at(const Interface *interface, const uint8_t *packet, size_t length)
{
	uint8_t head[INTERFACE_TAP_BYTES];
	union {
		struct cmsghdr header;
		char space[CMSG_SPACE(sizeof(struct timespec))];
	} control;
	struct iovec vector = { head, sizeof(head) };
	struct msghdr message = { .msg_iov = &vector, .msg_iovlen = 1, .msg_control = &control };
	struct timespec stamp;

	do {
		message.msg_controllen = sizeof(control);
		if (recvmsg(interface->tap_fd, &message, 0) < 0)
			return clock_now_ns();
	} while (memcmp(head, packet, MIN(length, sizeof(head))) != 0);
	memcpy(&stamp, CMSG_DATA(&control.header), sizeof(stamp));

	int64_t age_ns = clock_read_ns(CLOCK_REALTIME) - clock_from_timespec(stamp);

	return clock_now_ns() - CLAMP(age_ns, 0, SECOND);
}

static bool
take_packet(Emulator *emulator, EmulatorDirection *direction)
{
	uint8_t bytes[UINT16_MAX];
	ssize_t length = read(direction->from->tun_fd, bytes, sizeof(bytes));
	int64_t due_ns;

	if (length <= 0)
		return false;

	int64_t sent_ns = sent_at(direction->from, bytes, length);

	direction->counts.packets++;
	direction->counts.bytes += length;
	if (direction->packets.length >= MAX_PACKETS ||
	    !shaper_send(&direction->shaper, sent_ns, length, &due_ns)) {
		direction->counts.lost++;
		return true;
	}

	DelayedPacket *packet = g_malloc(sizeof(*packet) + length);

	*packet = (DelayedPacket){ due_ns, length, g_queue_is_empty(&direction->packets) };
	memcpy(packet->bytes, bytes, length);
	g_queue_push_tail(&direction->packets, packet);
	if (sent_ns > emulator->busy_until_ns + PAUSE_NS)
		emulator->busy_since_ns = sent_ns;
	emulator->busy_until_ns = MAX(emulator->busy_until_ns, due_ns);
	return true;
}

/* Returns when the next packet is due. */
static int64_t
deliver(EmulatorDirection *direction)
{
	for (DelayedPacket *packet; (packet = g_queue_peek_head(&direction->packets));) {
		int64_t late_ns = clock_now_ns() - packet->due_ns;

		if (late_ns < 0)
			return packet->due_ns;
		if (write(direction->to->tun_fd, packet->bytes, packet->length) < 0) {
			direction->counts.lost++;
		} else if (packet->found_link_empty) {
			direction->counts.timed++;
			direction->counts.late_ns += late_ns;
		}
		g_free(g_queue_pop_head(&direction->packets));
	}
	return INT64_MAX;
}

/* Asks for exact timers and, from Linux 6.12, a short time slice, with which a thread runs as soon
 * as it wakes. Neither needs privilege, or undoes a policy set with chrt(1). */
static void
request_precise_timers(void)
{
	struct {
		uint32_t size, policy;
		uint64_t flags;
		int32_t nice;
		uint32_t priority;
		uint64_t runtime_ns, deadline_ns, period_ns;
	} attributes = { sizeof(attributes), .flags = SCHED_FLAG_KEEP_POLICY, .nice = nice(0),
		         .runtime_ns = 100 * MICROSECOND };

	prctl(PR_SET_TIMERSLACK, 1);
	syscall(SYS_sched_setattr, 0, &attributes, 0);
}

static void *
forward_packets(void *data)
{
	Emulator *emulator = data;
	struct pollfd devices[DIRECTIONS];
	int64_t spin_from_ns = 0, awaited_ns = 0;

	request_precise_timers();
	for (int i = 0; i < DIRECTIONS; i++)
		devices[i] = (struct pollfd){ emulator->directions[i].from->tun_fd, POLLIN, 0 };
	for (;;) {
		int64_t due_ns = INT64_MAX;

		g_mutex_lock(&emulator->lock);
		for (int i = 0; i < DIRECTIONS; i++) {
			EmulatorDirection *direction = &emulator->directions[i];

			for (int n = 0; devices[i].revents && n < READ_BATCH; n++)
				if (!take_packet(emulator, direction))
					break;

			int64_t next_ns = deliver(direction);

			due_ns = MIN(due_ns, next_ns);
		}
		g_mutex_unlock(&emulator->lock);

		/* Spinning between the packets of a fast stream would take a whole processor. */
		int64_t now_ns = clock_now_ns();

		int64_t spin_ns = CLAMP((due_ns - now_ns) / 8, SPIN_NS, LONGEST_SPIN_NS);

		if (due_ns != awaited_ns)
			spin_from_ns = due_ns - now_ns > 2 * SPIN_NS ? due_ns - spin_ns : due_ns;
		awaited_ns = due_ns;

		struct timespec timeout = clock_timespec(MAX(spin_from_ns - now_ns, 0));

		ppoll(devices, DIRECTIONS, due_ns == INT64_MAX ? NULL : &timeout, NULL);
	}
	return NULL;
}

static void
reset_shapers(Emulator *emulator, const Link *link)
{
	for (int i = 0; i < DIRECTIONS; i++) {
		shaper_clear(&emulator->directions[i].shaper);
		shaper_init(&emulator->directions[i].shaper, link, i);
		emulator->directions[i].counts = (EmulatorCounts){ 0 };
	}
}

Emulator *
emulator_start(const Interface *host, const Interface *desk, const Link *link)
{
	Emulator *emulator = g_new(Emulator, 1);

	*emulator = (Emulator){ .link = *link, .directions = { { host, desk }, { desk, host } } };
	g_mutex_init(&emulator->lock);
	reset_shapers(emulator, &(Link){ .rtt_ns = link->rtt_ns });
	g_thread_unref(g_thread_new("emulator", forward_packets, emulator));
	return emulator;
}

void
emulator_apply_link(Emulator *emulator)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&emulator->lock);

	reset_shapers(emulator, &emulator->link);
}

EmulatorState
emulator_state(Emulator *emulator)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&emulator->lock);

	return (EmulatorState){
		.to_desk = emulator->directions[0].counts,
		.to_host = emulator->directions[1].counts,
		.busy_since_ns = emulator->busy_since_ns,
		.busy_until_ns = emulator->busy_until_ns,
	};
}

double
emulator_achieved_rtt_s(const EmulatorState *state, const Link *link)
{
	const EmulatorCounts *there = &state->to_desk, *back = &state->to_host;

	if (!there->timed || !back->timed)
		return NAN;
	return (link->rtt_ns + (double)there->late_ns / there->timed +
	        (double)back->late_ns / back->timed) /
	       1e9;
}
