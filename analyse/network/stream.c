/* The state of one direction of a connection: idle, congested or window closed. */
#include "analyse/network/stream.h"

#include "analyse/thresholds.h"

static inline void
watch_window(Stream *stream, int64_t time_ns)
{
	if (G_LIKELY(!stream->closed_ns && stream->window_end > stream->sent + stream->segment))
		return;

	/* A sender with more to send does not send it in scraps that fill the last of a window (RFC
	 * 1122). */
	uint64_t useful =
		stream_mid_message(stream) ? MIN(stream->segment, stream->largest_window / 2) : 0;
	bool closed = stream->window_known && stream->window_end < stream->sent + MAX(useful, 1);

	if (closed && !stream->closed_ns)
		stream->closed_ns = time_ns;
	if (closed)
		stream->opened_ns = 0;
	else if (stream->closed_ns && !stream->opened_ns)
		stream->opened_ns = time_ns;
}

uint64_t
stream_acknowledge(Stream *stream, const TracePacket *packet)
{
	if (packet->length)
		stream->bare_ack_ns = stream->burst = 0;
	if (!(packet->flags & TRACE_PACKET_ACK) || packet->flags & TRACE_PACKET_RST ||
	    packet->ack < stream->acked)
		return 0;

	uint64_t newly = packet->ack - stream->acked;

	if (newly && stream->sent > stream->acked) {
		if (stream->in_flight >= INITIAL_SEGMENTS - 1)
			stream->window_freed_ns = packet->time_ns;
		stream->in_flight = packet->ack >= stream->sent
		                            ? 0
		                            : stream->in_flight * (stream->sent - packet->ack) /
		                                      (stream->sent - stream->acked);
	}
	if (newly && !packet->length) {
		stream->bare_ack_ns = packet->time_ns;
		stream->flight_before_ack = stream->sent - MIN(stream->acked, stream->sent);
	}
	/* The last data is judged only now, when it is known whether it ended a message. */
	if (!stream->closed_ns)
		watch_window(stream, stream->data_ns);
	stream->acked = packet->ack;
	stream->window_known = packet->flags & TRACE_PACKET_WINDOW;
	stream->window_end = packet->ack + packet->window;
	stream->largest_window = MAX(stream->largest_window, packet->window);
	watch_window(stream, packet->time_ns);
	return newly;
}

static bool
drawn_by_ack(const Stream *stream, int64_t time_ns, int64_t sender_rtt_ns)
{
	int64_t reaction_ns = time_ns - stream->bare_ack_ns - sender_rtt_ns;
	int64_t ack_delay_ns = stream->bare_ack_ns - stream->data_ns;

	/* A distant sender that has filled its congestion window resumes a round trip later, drawn
	 * by one of the ACKs that went out among its packets. */
	if (stream->burst >= INITIAL_SEGMENTS && sender_rtt_ns > REMOTE_RTT_NS / 2 &&
	    ABS(time_ns - stream->data_ns - sender_rtt_ns) <= sender_rtt_ns / 10)
		return true;
	return stream->bare_ack_ns && ABS(reaction_ns) <= MIN(ACK_REACTION_NS, ack_delay_ns / 2);
}

/* The link spaces out a distant sender's full segments, even where each ends with a message.
 * Once the other end has spoken, what follows may be an answer instead. */
static bool
in_train(const Stream *stream, int64_t time_ns, int64_t sender_rtt_ns)
{
	return stream->burst && sender_rtt_ns > REMOTE_RTT_NS / 2 &&
	       stream->last_length >= stream->segment && time_ns - stream->data_ns <= sender_rtt_ns;
}

Silence
stream_end(const Stream *stream, int64_t time_ns)
{
	Silence silence = { .begin_ns = stream->data_ns ? MIN(stream->data_ns, time_ns) : time_ns,
		            .end_ns = time_ns };

	silence.opened_ns =
		stream->opened_ns ? CLAMP(stream->opened_ns, silence.begin_ns, time_ns) : time_ns;
	silence.closed_ns = stream->closed_ns
	                            ? CLAMP(stream->closed_ns, silence.begin_ns, silence.opened_ns)
	                            : silence.opened_ns;
	return silence;
}

Silence
stream_carry(Stream *stream, const TracePacket *packet, int64_t sender_rtt_ns)
{
	Silence silence = stream_end(stream, packet->time_ns);
	uint64_t end = packet->offset + packet->length;
	bool drawn = drawn_by_ack(stream, packet->time_ns, sender_rtt_ns);
	bool repair = end <= stream->sent && stream->acked < end && packet->length > 1;
	bool sender_is_far = sender_rtt_ns > REMOTE_RTT_NS / 2;
	bool after_small = stream->last_length < stream->segment;
	bool all_acked = stream->acked >= stream->sent;
	/* When an ACK is overdue, TCP sends even what Nagle's algorithm holds (RFC 8985). */
	bool loss_probe =
		packet->time_ns - stream->data_ns >= stream->receiver_rtt_ns + LEAST_TIMEOUT_NS;
	/* Small writes that waited for the congestion window leave in one packet. */
	bool gathered =
		after_small && packet->length >= 2 * stream->last_length &&
		packet->time_ns - sender_rtt_ns - stream->window_freed_ns <= ACK_REACTION_NS;

	/* A sender of small packets waits for an ACK only by Nagle's algorithm, or with a full
	 * window. Otherwise its own timer happened to follow one. */
	stream->no_delay |= after_small && !all_acked && !repair && !loss_probe &&
	                    packet->length < stream->segment && stream->last_length &&
	                    stream->window_known && !sender_is_far;
	if (after_small && !stream->window_freed_ns &&
	    (stream->no_delay || !(all_acked || sender_is_far)))
		drawn = false;
	silence.held = drawn || gathered || repair || stream_mid_message(stream) ||
	               in_train(stream, packet->time_ns, sender_rtt_ns);
	silence.nagle = drawn && !repair && !stream->no_delay && after_small &&
	                silence.closed_ns == silence.opened_ns &&
	                stream->flight_before_ack < 2 * (uint64_t)stream->segment &&
	                stream->bare_ack_ns - stream->data_ns >= REMOTE_RTT_NS;
	stream->in_flight += segment_count((SegmentSize){ stream->segment, 0 }, packet->length);

	if (end > stream->sent) {
		stream->sent = end;
		stream->unpushed =
			(packet->flags & (TRACE_PACKET_PSH | TRACE_PACKET_ACK)) == TRACE_PACKET_ACK;
	}
	stream->burst =
		1 + (packet->time_ns - stream->data_ns < sender_rtt_ns / 2 ? stream->burst : 0);
	stream->last_length = packet->length;
	stream->data_ns = packet->time_ns;
	stream->window_freed_ns = stream->bare_ack_ns = stream->closed_ns = stream->opened_ns = 0;
	return silence;
}

void
stream_interrupt(Stream *stream)
{
	*stream = (Stream){ .largest_window = stream->largest_window, .segment = stream->segment };
}

void
stream_stall(Stream *stream, int64_t begin_ns, int64_t end_ns)
{
	if (!stream->closed_ns)
		stream->closed_ns = begin_ns;
	stream->opened_ns = end_ns;
}
