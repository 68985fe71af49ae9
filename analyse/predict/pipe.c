/* One direction of a TCP connection over a link: serialisation, slow start and the window. */
#include "analyse/predict/pipe.h"

#include <math.h>

#include "analyse/base/units.h"
#include "analyse/network/stream.h"

#define FULL_OVERHEAD (1 + (double)SEGMENT_HEADERS / SEGMENT_PAYLOAD)
#define INITIAL_WINDOW ((double)INITIAL_SEGMENTS * SEGMENT_PAYLOAD)
/* Linux's least retransmission timeout, and about its largest send buffer. */
#define LEAST_TIMEOUT_S 0.2
#define LARGEST_WINDOW 3e6

PipeLink
pipe_link(const Link *link)
{
	double window = link->window_bytes ? MAX(link->window_bytes, 256) : LARGEST_WINDOW;

	/* Mathis and others' mean window under random loss. */
	if (link->loss > 0)
		window = MIN(window, SEGMENT_PAYLOAD * sqrt(1.5 / link->loss));
	return (PipeLink){
		.rtt_s = seconds(link->rtt_ns),
		.byte_s = link->rate_bps > 0 ? 8 / link->rate_bps : 0,
		.largest_window = window,
		.by_receiver = link->window_bytes,
		.loss = link->loss,
	};
}

static void
begin_round(Pipe *pipe, const PipeLink *link, double time_s)
{
	double idle_s = time_s - pipe->free_s, timeout_s = link->rtt_s + LEAST_TIMEOUT_S;
	/* A window grows only as far as it is used, and halves each idle timeout (RFC 2861). */
	double window = MAX(pipe->window, 2 * pipe->used);

	if (idle_s > timeout_s && window > INITIAL_WINDOW)
		window *= exp2(-floor(idle_s / timeout_s));
	pipe->window = MIN(MAX(window, INITIAL_WINDOW), link->largest_window);
	pipe->round_s = time_s;
	pipe->used = 0;
}

double
pipe_send(Pipe *pipe, const PipeLink *link, double time_s, uint32_t bytes)
{
	/* The first ACK of a round comes when its first two segments have made the round trip. */
	double round_s = link->rtt_s + 2 * SEGMENT_PAYLOAD * link->byte_s;
	/* The congestion window counts segments, however small; writes that it holds up share them,
	 * and their headers. */
	bool held = time_s < pipe->round_s, own_segment = bytes < SEGMENT_PAYLOAD && !held;
	double ip_bytes = held ? bytes * FULL_OVERHEAD : wire_bytes(bytes);
	double clocking_s = ip_bytes * link->byte_s, left = bytes;

	time_s = MAX(time_s, pipe->free_s);
	if (time_s >= pipe->round_s + link->rtt_s || !pipe->window)
		begin_round(pipe, link, time_s);

	while (G_UNLIKELY(left > pipe->window - pipe->used)) {
		double part = pipe->window - pipe->used, part_s = clocking_s * part / left;
		/* A window that has stopped growing repeats itself, so those rounds are taken at
		 * once. */
		double rounds = pipe->used == 0 && pipe->window == link->largest_window
		                        ? ceil(left / part) - 1
		                        : 1;

		left -= rounds * part;
		clocking_s -= rounds * part_s;
		pipe->used = pipe->window;
		time_s = MAX(time_s + part_s, pipe->round_s + round_s) +
		         (rounds - 1) * MAX(part_s, round_s);
		pipe->free_s = time_s;
		begin_round(pipe, link, time_s);
	}
	pipe->used = MIN(pipe->used + left +
	                         (own_segment && !link->by_receiver ? SEGMENT_PAYLOAD - bytes : 0),
	                 pipe->window);
	pipe->free_s = time_s + clocking_s;

	/* The loss of the last segment is found only by a timeout. */
	return pipe->free_s + link->rtt_s / 2 + link->loss * (link->rtt_s + LEAST_TIMEOUT_S);
}
