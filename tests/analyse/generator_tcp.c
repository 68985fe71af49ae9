/* The link of a script's run, and Linux's TCP without loss. */
#include "tests/analyse/generator_state.h"

#define HOST_NS (5 * MICROSECOND) /* each way, on any link */

static int64_t
rtt_ns(const Generator *generator)
{
	const Route *route = generator->route;

	return route->change_ns && generator->now_ns - START_NS >= route->change_ns
	               ? route->later_rtt_ns
	               : route->link.rtt_ns;
}

void
generator_transmit(Generator *generator, MadeConnection *connection, TraceDirection way,
                   uint32_t length, unsigned flags)
{
	const Link *link = &generator->route->link;
	MadeStream *stream = &connection->streams[way], *back = &connection->streams[!way];
	TracePacket packet = { 0,
		               stream->sent,
		               back->received,
		               length,
		               RECEIVE_WINDOW,
		               way,
		               flags | TRACE_PACKET_WINDOW };
	int64_t *free_ns = &generator->link_free_ns[way], *arrived_ns = &generator->arrived_ns[way];
	int64_t jitter_ns = link->jitter_ns * g_rand_double_range(generator->random, -1, 1);

	stream->sent += length;
	back->announced = back->received;
	*free_ns = MAX(*free_ns, generator->now_ns);
	if (link->rate_bps > 0)
		*free_ns += llround((length + generator->headers) * 8e9 / link->rate_bps);
	*arrived_ns =
		MAX(*arrived_ns, *free_ns + HOST_NS + MAX(rtt_ns(generator) + jitter_ns, 0) / 2);
	generator_schedule(generator, *arrived_ns,
	                   (GeneratorTimer){ .kind = TIMER_ARRIVAL,
	                                     .connection = connection,
	                                     .packet = packet });
	if (generator->route->place == (way == TRACE_TO_SERVER ? ROUTE_AT_CLIENT : ROUTE_AT_SERVER))
		generator_capture(generator, connection, packet);
}

static void
push(Generator *generator, MadeConnection *connection, TraceDirection way)
{
	MadeStream *stream = &connection->streams[way];
	int64_t timeout_ns = rtt_ns(generator) + 200 * MILLISECOND;

	if (!connection->established || stream->sent == stream->written)
		return;
	/* RFC 2861. */
	for (int64_t idle_ns = generator->now_ns - stream->sent_ns;
	     idle_ns > timeout_ns && stream->window > FIRST_WINDOW && !stream->flight.length;
	     idle_ns -= timeout_ns)
		stream->window = MAX(stream->window / 2, FIRST_WINDOW);
	while (stream->sent < stream->written && stream->flight.length < stream->window) {
		uint32_t length = MIN(stream->written - stream->sent, generator->segment);

		if (connection->nagle && way == TRACE_TO_SERVER && length < generator->segment &&
		    stream->flight.length)
			break;
		generator_transmit(
			generator, connection, way, length,
			TRACE_PACKET_ACK |
				(stream->sent + length == stream->written ? TRACE_PACKET_PSH : 0));
		g_queue_push_tail(&stream->flight, GSIZE_TO_POINTER(stream->sent));
		stream->sent_ns = generator->now_ns;
		stream->window_full = 2 * stream->flight.length > stream->window;
	}
}

void
generator_write_message(Generator *generator, MadeConnection *connection, MadeMessage message)
{
	TraceDirection way = message.kind == TRACE_REQUEST ? TRACE_TO_SERVER : TRACE_TO_CLIENT;
	MadeStream *stream = &connection->streams[way];

	message.end = stream->queued += message.length;
	g_array_append_val(stream->messages, message);
	connection->replies_due -= message.kind == TRACE_REPLY;
	/* A server writes its replies together, unless it has long work to do first. */
	if (way == TRACE_TO_SERVER
	            ? message.request && message.request->unflushed
	            : connection->replies_due &&
	                      connection->server_free_ns - generator->now_ns < MILLISECOND)
		return;
	stream->written = stream->queued;
	if (way == TRACE_TO_SERVER) {
		generator->last_message_ns = generator->now_ns;
		if (!generator_is_sniffed_on_link(generator))
			generator_pass_locally(generator, connection, way, stream->written);
	}
	push(generator, connection, way);
}

static void
deliver(Generator *generator, MadeConnection *connection, TraceDirection way)
{
	MadeStream *stream = &connection->streams[way];

	if (way == TRACE_TO_CLIENT && !generator_is_sniffed_on_link(generator))
		generator_pass_locally(generator, connection, way, stream->received);
	for (; stream->delivered < stream->messages->len; stream->delivered++) {
		MadeMessage message =
			g_array_index(stream->messages, MadeMessage, stream->delivered);

		if (message.end > stream->received)
			break;
		if (way == TRACE_TO_SERVER) {
			generator_serve(generator, connection, message);
			continue;
		}
		generator->last_message_ns = generator->now_ns;
		connection->set_up = true;
		connection->events += message.kind == TRACE_EVENT;
		if (message.kind == TRACE_REPLY)
			connection->answered_x_seq = message.x_seq;
	}
}

void
generator_arrive(Generator *generator, MadeConnection *connection, const TracePacket *packet)
{
	TraceDirection way = packet->direction;
	MadeStream *stream = &connection->streams[way], *back = &connection->streams[!way];

	if (generator->route->place == (way == TRACE_TO_SERVER ? ROUTE_AT_SERVER : ROUTE_AT_CLIENT))
		generator_capture(generator, connection, *packet);
	if (packet->flags & TRACE_PACKET_SYN) {
		connection->established = way == TRACE_TO_CLIENT;
		generator_transmit(generator, connection, !way, 0,
		                   TRACE_PACKET_ACK |
		                           (way == TRACE_TO_SERVER ? TRACE_PACKET_SYN : 0));
	}
	while (back->flight.length && GPOINTER_TO_SIZE(back->flight.head->data) <= packet->ack) {
		g_queue_pop_head(&back->flight);
		back->window +=
			back->window_full && back->window < RECEIVE_WINDOW / generator->segment - 2;
	}
	stream->received += packet->length;
	if (packet->length && !packet->offset)
		generator_transmit(generator, connection, !way, 0, TRACE_PACKET_ACK);
	deliver(generator, connection, way);
	push(generator, connection, !way);
	if (stream->received - stream->announced > generator->segment)
		generator_transmit(generator, connection, !way, 0, TRACE_PACKET_ACK);
	else if (packet->length)
		generator_schedule(generator, generator->now_ns + SCRIPT_DELAYED_ACK_NS,
		                   (GeneratorTimer){ .kind = TIMER_ACK,
		                                     .connection = connection,
		                                     .packet = *packet });
}
