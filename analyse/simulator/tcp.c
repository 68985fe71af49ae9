/* One direction of a TCP connection over a link: serialisation, slow start and the window. */
#include "analyse/simulator/tcp.h"

#include <math.h>

#include "common/units.h"

/* About Linux's largest send buffer. */
#define LARGEST_WINDOW 3e6

TcpLink
tcp_link(const Link *link)
{
	SegmentSize segment = segment_size(link_mtu(link), link->ipv6);
	double window = link->window_bytes ? MAX(link->window_bytes, 256) : LARGEST_WINDOW;
	double rtt_s = seconds(link->rtt_ns);

	/* Mathis and others' mean window under random loss. */
	if (link->loss > 0)
		window = MIN(window, segment.payload * sqrt(1.5 / link->loss));
	return (TcpLink){
		.rtt_s = rtt_s,
		.byte_s = link->rate_bps > 0 ? 8 / link->rate_bps : 0,
		.segment = segment,
		.initial_window = (double)INITIAL_SEGMENTS * segment.payload,
		.largest_window = window,
		.by_receiver = link->window_bytes,
		/* The loss of the last segment is found only by a timeout. */
		.arrival_s = rtt_s / 2 + link->loss * (rtt_s + seconds(LEAST_TIMEOUT_NS)),
	};
}

static inline void
begin_round(TcpSender *sender, const TcpLink *link, double time_s)
{
	double idle_s = time_s - sender->free_s,
	       timeout_s = link->rtt_s + seconds(LEAST_TIMEOUT_NS);
	/* A window grows only as far as it is used, and halves each idle timeout (RFC 2861). */
	double window = MAX(sender->window, 2 * sender->used);

	if (G_UNLIKELY(idle_s > timeout_s && window > link->initial_window))
		window *= exp2(-floor(idle_s / timeout_s));
	sender->window = MIN(MAX(window, link->initial_window), link->largest_window);
	sender->round_s = time_s;
	sender->used = 0;
}

/* Sends window after window, and returns the bytes that are left for the last. */
static double
send_full_windows(TcpSender *sender, const TcpLink *link, LinkQueue *queue, double *time_s,
                  double left, double byte_s)
{
	/* The first ACK of a round comes when its first two segments have made the round trip. */
	double round_s = link->rtt_s + 2.0 * link->segment.payload * link->byte_s;

	while (left > sender->window - sender->used) {
		double part = sender->window - sender->used, part_s = part * byte_s;
		/* A window that has stopped growing repeats itself: those rounds are taken at once.
		 */
		double rounds = sender->used == 0 && sender->window == link->largest_window
		                        ? ceil(left / part) - 1
		                        : 1;
		double carried_s = link_queue_carry(queue, *time_s, rounds * part_s);

		left -= rounds * part;
		sender->used = sender->window;
		sender->free_s = *time_s =
			MAX(carried_s, MAX(*time_s + part_s, sender->round_s + round_s) +
		                               (rounds - 1) * MAX(part_s, round_s));
		begin_round(sender, link, *time_s);
	}
	return left;
}

/* Returns when a lone packet starts to cross, with any delay that is owed for earlier ones. */
__attribute__((noinline)) static double
pass_busy_queue(TcpPasses *passes, const LinkQueue *queue, double time_s)
{
	double paid_s = passes->paid_s;

	if (passes->version != queue->version) {
		double delay_s = passes->forgotten_s;

		for (unsigned i = passes->count - MIN(passes->count, TCP_PASSES); i < passes->count;
		     i++)
			delay_s =
				link_queue_pass(queue, passes->times_s[i % TCP_PASSES] + delay_s) -
				passes->times_s[i % TCP_PASSES];
		passes->paid_s = MAX(delay_s, paid_s);
		passes->version = queue->version;
	}

	double *slot = &passes->times_s[passes->count % TCP_PASSES];
	double start_s = time_s + passes->paid_s - paid_s;

	if (passes->count++ >= TCP_PASSES && passes->paid_s > passes->forgotten_s)
		passes->forgotten_s =
			MIN(link_queue_pass(queue, *slot + passes->forgotten_s) - *slot,
		            passes->paid_s);
	*slot = time_s - paid_s;
	if (start_s < queue->free_s)
		start_s = link_queue_pass(queue, start_s);
	passes->paid_s = start_s - *slot;
	return start_s;
}

static inline double
pass_queue(TcpPasses *passes, const LinkQueue *queue, double time_s)
{
	if (passes->version != queue->version || passes->paid_s > passes->forgotten_s ||
	    time_s < queue->free_s)
		return pass_busy_queue(passes, queue, time_s);
	passes->times_s[passes->count++ % TCP_PASSES] = time_s - passes->paid_s;
	return time_s;
}

__attribute__((noinline)) static double
send_any(TcpSender *sender, const TcpLink *link, LinkQueue *queue, double time_s, uint32_t bytes,
         bool joined)
{
	TcpSender apart;

	/* Another thread has got further on this link, and its writes are still to come. */
	if (G_UNLIKELY(time_s < sender->written_s)) {
		apart = tcp_sender(time_s, sender->window);
		sender = &apart;
	}
	sender->written_s = time_s;

	/* The congestion window counts segments, however small; writes that it holds up share them,
	 * and their headers. */
	bool shared = joined || time_s < sender->round_s, small = bytes < link->segment.payload;
	bool lone = small && time_s >= sender->free_s;
	double ip_bytes =
		shared ? bytes * (1 + (double)link->segment.headers / link->segment.payload)
		       : wire_bytes(link->segment, bytes);
	double clocking_s = ip_bytes * link->byte_s, left = bytes;

	time_s = MAX(time_s, sender->free_s);
	if (time_s >= sender->round_s + link->rtt_s || !sender->window)
		begin_round(sender, link, time_s);
	if (G_UNLIKELY(left > sender->window - sender->used)) {
		left = send_full_windows(sender, link, queue, &time_s, left, clocking_s / bytes);
		clocking_s *= left / bytes;
	}
	if (small && !shared && !link->by_receiver)
		left += link->segment.payload - bytes;
	sender->used = MIN(sender->used + left, sender->window);
	if (!lone) {
		/* Its own bulk does not hold up what it sent before. */
		sender->passes.count = 0;
		sender->passes.paid_s = sender->passes.forgotten_s = 0;
		return sender->free_s = link_queue_carry(queue, time_s, clocking_s);
	}
	return sender->free_s = pass_queue(&sender->passes, queue, time_s) + clocking_s;
}

/* Most are a query or an answer: one segment, with nothing else in flight. */
double
tcp_send(TcpSender *sender, const TcpLink *link, LinkQueue *queue, double time_s, uint32_t bytes,
         bool joined)
{
	if (bytes >= link->segment.payload || joined || link->by_receiver ||
	    time_s < MAX(sender->free_s, sender->round_s + link->rtt_s))
		return send_any(sender, link, queue, time_s, bytes, joined);
	begin_round(sender, link, time_s);
	sender->written_s = time_s;
	sender->used = link->segment.payload;
	return sender->free_s = pass_queue(&sender->passes, queue, time_s) +
	                        (bytes + link->segment.headers) * link->byte_s;
}
