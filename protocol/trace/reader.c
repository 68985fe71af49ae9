/* Reads a trace block by block, and decodes its short records: packets and messages. */
#include "protocol/trace/reader.h"

#include <string.h>

#include "protocol/trace/reader_state.h"

TraceReader *
trace_reader_new(TraceSource source)
{
	TraceReader *reader = g_new0(TraceReader, 1);

	reader->file_names = g_array_new(FALSE, TRUE, sizeof(ReaderName));
	reader->names = trace_names_new();
	reader->by_file_id = g_hash_table_new(NULL, NULL);
	reader->strings = g_ptr_array_new_with_free_func(g_free);
	reader->stack_sizes = g_array_new(FALSE, TRUE, sizeof(uint32_t));
	reader->notes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	reader->frames = frames_new(source);
	return reader;
}

void
trace_reader_free(TraceReader *reader)
{
	if (!reader)
		return;
	while (reader->connections.head)
		connection_free(g_queue_pop_head_link(&reader->connections)->data);
	g_clear_pointer(&reader->closed, connection_free);
	frames_free(reader->frames);
	g_array_unref(reader->stack_sizes);
	g_hash_table_unref(reader->notes);
	g_ptr_array_unref(reader->strings);
	g_hash_table_unref(reader->by_file_id);
	trace_names_unref(reader->names);
	g_array_unref(reader->file_names);
	g_free(reader);
}

void
trace_reader_stop(TraceReader *reader)
{
	reader->cursor.at = reader->cursor.end;
	reader->in_file = reader->rotation.continues = false;
	reader->stopped = true;
}

bool
trace_reader_expects_more(const TraceReader *reader)
{
	return reader->in_file || reader->rotation.continues;
}

TraceNames *
trace_reader_names(TraceReader *reader)
{
	return reader->names;
}

uint64_t
trace_reader_position(const TraceReader *reader)
{
	return frames_position(reader->frames);
}

static inline ReadResult
read_packet(TraceReader *reader, unsigned tag)
{
	TracePacket *packet = &reader->record.packet;
	Expected *expected = &reader->selected->expected;
	TraceDirection direction = tag & PACKET_TO_CLIENT;
	ExpectedStream *stream = &expected->streams[direction];
	const uint8_t *at = reader->cursor.at + 1;
	uint64_t elapsed = unfold(get_number(&at)) * (tag & PACKET_MICROSECONDS ? 1000 : 1);
	uint64_t offset = stream->offset, ack = expected->streams[!direction].offset;
	uint32_t length = 0;

	if (tag & PACKET_HAS_FLAGS)
		stream->flags = get_number(&at);
	if (tag & PACKET_HAS_LENGTH)
		length = get_number(&at);
	if (tag & PACKET_HAS_OFFSET)
		offset += unfold(get_number(&at));
	if (tag & PACKET_HAS_ACK)
		ack += unfold(get_number(&at));
	if (tag & PACKET_HAS_WINDOW)
		stream->window += unfold(get_number(&at));
	stream->offset = offset + length;
	reader->cursor.at = at;
	if (overran(&reader->cursor) || !in_range(offset | ack) || !advance_time(reader, elapsed))
		return READ_DAMAGE;

	*packet = (TracePacket){
		.time_ns = reader->time_ns,
		.offset = offset,
		.ack = stream->flags & TRACE_PACKET_ACK ? ack : 0,
		.length = length,
		.window = stream->flags & TRACE_PACKET_WINDOW ? stream->window : 0,
		.direction = direction,
		.flags = stream->flags,
	};
	return yield(reader, TRACE_PACKET, reader->selected);
}

static inline ReaderName *
find_name(TraceReader *reader, uint64_t id, TraceMessageKind kind)
{
	static const TraceNameKind kinds[] = { TRACE_NAME_OPAQUE, TRACE_NAME_OPAQUE,
		                               TRACE_NAME_EVENT, TRACE_NAME_ERROR };

	if (G_LIKELY(id < reader->file_names->len &&
	             g_array_index(reader->file_names, ReaderName, id).name))
		return &g_array_index(reader->file_names, ReaderName, id);
	if (id >= TRACE_MAX_NAMES)
		return NULL;

	/* Its definition was in a damaged frame. */
	ReaderName *lost = name_slot(reader, id);

	lost->name = trace_names_intern(reader->names, kinds[kind], "(name lost)", NULL, NULL);
	return lost;
}

static bool
read_extra(TraceReader *reader, TraceMessage *message)
{
	const uint8_t **at = &reader->cursor.at;
	uint64_t extra = get_number(at);

	message->flags = extra >> EXTRA_FLAGS_SHIFT;
	if (extra & EXTRA_HAS_TIME && !advance_time(reader, unfold(get_number(at))))
		return false;
	if (extra & EXTRA_HAS_OFFSET)
		message->end_offset += unfold(get_number(at));
	if (extra & EXTRA_HAS_REQUEST) {
		const ReaderName *request = find_name(reader, get_number(at), TRACE_REQUEST);

		message->request = request ? request->name : NULL;
		return request;
	}
	return true;
}

static inline ReadResult
read_message(TraceReader *reader, unsigned tag)
{
	TraceMessage *message = &reader->record.message;
	Expected *expected = &reader->selected->expected;
	TraceMessageKind kind = tag & MESSAGE_KIND;
	uint64_t *end = &expected->streams[kind != TRACE_REQUEST].message_end;
	const uint8_t *at = reader->cursor.at + 1;
	ReaderName *name = find_name(reader, get_number(&at), kind);
	uint64_t words = get_number(&at), x_seq = expected->x_seq + (kind == TRACE_REQUEST);

	if (!name || words >> 33)
		return READ_DAMAGE;
	if (tag & MESSAGE_HAS_SEQ)
		x_seq += unfold(get_number(&at));
	message->x_seq = x_seq;
	message->length = words * 4;
	message->end_offset = *end + words * 4;
	message->name = name->name;
	message->request = NULL;
	message->text = NULL;
	message->kind = kind;
	message->flags = message->text_length = message->n_args = 0;

	if (tag & MESSAGE_HAS_ARGS) {
		uint32_t *last = expected_args(&name->expected, reader->block_number, kind);
		unsigned count = *at++;

		if (count > TRACE_MAX_ARGS)
			return READ_DAMAGE;
		for (unsigned i = 0; i < count; i++)
			message->args[i] = last[i] += unfold(get_number(&at));
		message->n_args = MIN(count, trace_message_args(message)->count);
	}
	if (tag & MESSAGE_HAS_TEXT) {
		g_ptr_array_set_size(reader->strings, 0);
		message->text = keep_string(reader, at + 1, *at);
		message->text_length = strlen(message->text);
		at += 1 + *at;
	}
	reader->cursor.at = at;
	if ((tag & MESSAGE_HAS_EXTRA && !read_extra(reader, message)) || overran(&reader->cursor) ||
	    !in_range(x_seq | message->end_offset))
		return READ_DAMAGE;

	if (kind == TRACE_REQUEST)
		expected->x_seq = x_seq;
	*end = message->end_offset;
	message->time_ns = reader->time_ns;
	return yield(reader, TRACE_MESSAGE, reader->selected);
}

static ReadResult
leave_file(TraceReader *reader, bool in_next)
{
	bool cut = reader->in_file;

	reader->in_file = in_next;
	return cut ? yield_caveat(reader, TRACE_CAVEAT_TRACE_CUT) : READ_NOTHING;
}

static ReadResult
enter_file(TraceReader *reader)
{
	g_array_set_size(reader->file_names, 0);
	reader->n_notes_in_file = 0;
	reader->rotation.unchecked = true;
	reader->rotation.cut = reader->in_file;
	return leave_file(reader, true);
}

/* Returns false when there is no more to read. */
static bool
next_frame(TraceReader *reader, ReadResult *result, GError **error)
{
	const uint8_t *block;
	size_t length;

	switch (reader->stopped ? FRAME_END : frames_next(reader->frames, &block, &length, error)) {
	case FRAME_HEADER:
		*result = enter_file(reader);
		return true;
	case FRAME_BLOCK:
		reader->cursor = (Cursor){ block, block + length };
		reader->block_number++;
		reader->time_ns = 0;
		reader->selected = NULL;
		*result = READ_NOTHING;
		return true;
	case FRAME_DAMAGE:
		/* A file whose start is lost is taken for the one that was to follow. */
		if (reader->rotation.unchecked && reader->rotation.continues) {
			reader->rotation.unchecked = reader->rotation.continues = false;
			reader->rotation.number++;
		}
		*result = READ_DAMAGE;
		return true;
	case FRAME_END:
		reader->time_ns = MAX((int64_t)reader->time_ns, reader->record.time_ns);
		*result = leave_file(reader, false);
		if (*result == READ_NOTHING && reader->rotation.continues) {
			reader->rotation.continues = false;
			*result = yield_caveat(reader, TRACE_CAVEAT_FILES_MISSING);
		}
		if (*result == READ_NOTHING && reader->connections.head)
			*result = reader_close_connection(reader, reader->connections.head->data);
		return *result == READ_RECORD;
	case FRAME_ERROR:
		break;
	}
	return false;
}

const TraceRecord *
trace_reader_next(TraceReader *reader, GError **error)
{
	for (;;) {
		ReadResult result;

		if (G_LIKELY(reader->cursor.at < reader->cursor.end)) {
			unsigned tag = *reader->cursor.at;

			if (tag < TAG_MESSAGE)
				result = reader_long_record(reader, tag);
			else if (!reader->selected)
				result = READ_DAMAGE;
			else if (tag & TAG_PACKET)
				result = read_packet(reader, tag);
			else
				result = read_message(reader, tag);
		} else if (!next_frame(reader, &result, error)) {
			return NULL;
		}

		if (G_UNLIKELY(result == READ_DAMAGE)) {
			reader->cursor.at = reader->cursor.end;
			result = yield_caveat(reader, TRACE_CAVEAT_TRACE_DAMAGED);
		}
		if (result == READ_RECORD)
			return &reader->record;
		if (result == READ_REFUSED) {
			g_propagate_error(error, g_steal_pointer(&reader->refusal));
			return NULL;
		}
	}
}
