/* Puts packets and messages on a timeline at the times that the simulator gives them. */
#include "netplot/model/predicted.h"

#include "common/units.h"

enum {
	LEAST_HELD_NS = MILLISECOND, /* for bytes to count as held up by the link */
};

void
unplaced_add(UnplacedMessages *unplaced, TimelineBuilder *all, const TraceMessage *message)
{
	TraceMessage *kept =
		ring_push(&unplaced->messages[trace_message_direction(message)], TraceMessage);
	unsigned text = message->text ? builder_intern(all, message->text) : 0;

	*kept = *message;
	kept->text = all->timeline->texts->pdata[text];
}

void
unplaced_clear(UnplacedMessages *unplaced)
{
	for (int direction = 0; direction < TRACE_DIRECTIONS; direction++)
		ring_clear(&unplaced->messages[direction]);
}

static int64_t
simulated_ns(const PredictedTime *predicted, double time_s)
{
	return predicted->zero_ns + simulator_ns(time_s);
}

/* Adds the messages that a step ends, at its time; or drops them, if that is 0. */
static void
place_messages(ConnectionBuilder *builder, Ring *messages, const Step *step, int64_t time_ns)
{
	for (uint32_t n = 0; messages->count; n++, ring_drop_first(messages)) {
		const TraceMessage *message = ring_at(messages, TraceMessage, 0);

		if (step->kind == STEP_WRITE ? n == step->write.requests
		                             : message->end_offset > step->delivery.end_offset)
			break;
		if (time_ns)
			builder_add_message(builder, message, time_ns);
	}
}

static void
add_moment(PredictedTime *predicted, PackedTable *clock, int64_t recorded_ns, int64_t time_ns)
{
	rise(&predicted->clock[CLOCK_RECORDED], recorded_ns);
	rise(&predicted->clock[CLOCK_PREDICTED], time_ns);
	table_append(clock, predicted->clock, CLOCK_COLUMNS);
}

void
predicted_place_step(PredictedTime *predicted, ConnectionBuilder *builder,
                     UnplacedMessages *unplaced, const Step *step, const NodeTimes *times,
                     bool unprompted)
{
	TraceDirection direction = step->kind == STEP_WRITE ? TRACE_TO_SERVER : TRACE_TO_CLIENT;
	int64_t time_ns = simulated_ns(predicted, times->carried_s),
		rtt_ns = predicted->link->rtt_ns;
	uint64_t sent = builder->streams[direction].packet[PACKET_HIGH];
	PackedTable *clock = &builder->all->timeline->clock;

	place_messages(builder, &unplaced->messages[direction], step,
	               isnan(times->server_s) ? 0 : time_ns);
	if (isnan(times->server_s))
		return;

	int64_t ready_ns = direction == TRACE_TO_SERVER
	                           ? simulated_ns(predicted, times->client_s)
	                           : simulated_ns(predicted, times->server_s) + rtt_ns / 2;
	uint64_t end =
		MAX(sent + step->bytes, (uint64_t)builder->streams[direction].message[MESSAGE_END]);

	builder->connection->begin_ns = builder->connection->begin_ns ?: MAX(ready_ns - rtt_ns, 1);
	builder_add_packet(builder,
	                   &(TracePacket){ time_ns, end - step->bytes, .length = step->bytes,
	                                   .direction = direction });
	if (time_ns - ready_ns >= LEAST_HELD_NS)
		builder_add_span(builder, BLOCKED_CONGESTED + direction, ready_ns, time_ns,
		                 SPAN_COLUMNS);
	if (unprompted)
		return;
	if (!clock->length)
		add_moment(predicted, clock, MIN(predicted->zero_ns, step->time_ns),
		           MIN(predicted->zero_ns, time_ns));
	add_moment(predicted, clock, step->time_ns, time_ns);
}
