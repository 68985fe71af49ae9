/* Encodes the short records: packets and messages. */
#include <string.h>

#include "protocol/trace/writer_state.h"

void
trace_writer_packet(TraceWriter *writer, TraceConnection *connection, const TracePacket *packet)
{
	if (writer->paused)
		return;

	Expected *expected = prepare_quickly(writer, connection);
	ExpectedStream *stream = &expected->streams[packet->direction];
	uint64_t peer_offset = expected->streams[!packet->direction].offset;
	int64_t elapsed = (uint64_t)packet->time_ns - writer->time_ns;
	unsigned tag = TAG_PACKET | packet->direction;
	uint8_t *at = writer->at + 1;

	if (elapsed % 1000 == 0) {
		tag |= PACKET_MICROSECONDS;
		elapsed /= 1000;
	}
	at = put_number(at, fold(elapsed));
	if (packet->flags != stream->flags) {
		tag |= PACKET_HAS_FLAGS;
		at = put_number(at, packet->flags);
	}
	if (packet->length) {
		tag |= PACKET_HAS_LENGTH;
		at = put_number(at, packet->length);
	}
	if (packet->offset != stream->offset) {
		tag |= PACKET_HAS_OFFSET;
		at = put_number(at, fold(packet->offset - stream->offset));
	}
	if (packet->flags & TRACE_PACKET_ACK && packet->ack != peer_offset) {
		tag |= PACKET_HAS_ACK;
		at = put_number(at, fold(packet->ack - peer_offset));
	}
	if (packet->flags & TRACE_PACKET_WINDOW && packet->window != stream->window) {
		tag |= PACKET_HAS_WINDOW;
		at = put_number(at, fold((uint64_t)packet->window - stream->window));
		stream->window = packet->window;
	}
	stream->flags = packet->flags;
	stream->offset = packet->offset + packet->length;
	writer->time_ns = packet->time_ns;
	*writer->at = tag;
	writer->at = at;
}

static inline WriterName *
use_name(TraceWriter *writer, const TraceName *name)
{
	if (G_UNLIKELY(name->id >= writer->name_states->len ||
	               !g_array_index(writer->name_states, WriterName, name->id).defined))
		writer_define_name(writer, name);
	return &g_array_index(writer->name_states, WriterName, name->id);
}

/* What few messages need: flags, a time or place of their own, or the request that failed. */
static uint8_t *
put_extra(TraceWriter *writer, uint8_t *at, const TraceMessage *message, uint64_t expected_end)
{
	uint64_t elapsed = (uint64_t)message->time_ns - writer->time_ns;
	uint64_t skipped = message->end_offset - expected_end;

	at = put_number(at, message->flags << EXTRA_FLAGS_SHIFT | (elapsed ? EXTRA_HAS_TIME : 0) |
	                            (skipped ? EXTRA_HAS_OFFSET : 0) |
	                            (message->request ? EXTRA_HAS_REQUEST : 0));
	if (elapsed)
		at = put_number(at, fold(elapsed));
	if (skipped)
		at = put_number(at, fold(skipped));
	if (message->request)
		at = put_number(at, message->request->id);
	writer->time_ns = message->time_ns;
	return at;
}

void
trace_writer_message(TraceWriter *writer, TraceConnection *connection, const TraceMessage *message)
{
	if (writer->paused)
		return;

	Expected *expected = prepare_quickly(writer, connection);

	if (message->request)
		use_name(writer, message->request);

	WriterName *name = use_name(writer, message->name);
	bool request = message->kind == TRACE_REQUEST;
	uint64_t *end = &expected->streams[trace_message_direction(message)].message_end;
	uint64_t expected_end = *end + message->length, x_seq = expected->x_seq + request;
	unsigned tag = TAG_MESSAGE | message->kind;
	uint8_t *at = writer->at + 1;

	at = put_number(at, message->name->id);
	at = put_number(at, message->length / 4);
	if (message->x_seq != x_seq) {
		tag |= MESSAGE_HAS_SEQ;
		at = put_number(at, fold(message->x_seq - x_seq));
	}
	if (message->n_args) {
		uint32_t *last =
			expected_args(&name->expected, writer->block_number, message->kind);

		tag |= MESSAGE_HAS_ARGS;
		*at++ = message->n_args;
		for (unsigned i = 0; i < message->n_args; i++) {
			at = put_number(at, fold((int32_t)(message->args[i] - last[i])));
			last[i] = message->args[i];
		}
	}
	if (message->text) {
		tag |= MESSAGE_HAS_TEXT;
		*at++ = MIN(message->text_length, TRACE_MAX_TEXT);
		at = mempcpy(at, message->text, at[-1]);
	}
	if (message->flags || message->request || message->end_offset != expected_end ||
	    message->time_ns != writer->time_ns) {
		tag |= MESSAGE_HAS_EXTRA;
		at = put_extra(writer, at, message, expected_end);
	}
	if (request)
		expected->x_seq = message->x_seq;
	*end = message->end_offset;
	*writer->at = tag;
	writer->at = at;
}
