/* Decodes blocks into records. */
#include "protocol/trace/reader.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "common/cli.h"
#include "common/text.h"
#include "protocol/trace/format.h"
#include "protocol/trace/frames.h"

/* Reading a number may run past `end`, into the block's padding; the caller checks afterwards. */
typedef struct {
	const uint8_t *at, *end;
} Cursor;

typedef struct {
	TraceConnection public;
	uint32_t file_id;
	GList link;
	Expected expected;
} Connection;

typedef struct {
	const TraceName *name;
	ExpectedArgs expected;
} Name;

typedef enum {
	STEP_RECORD,
	STEP_AGAIN, /* a record, after which the same bytes are to be read once more */
	STEP_NOTHING,
	STEP_DAMAGE,
} Step;

struct TraceReader {
	Cursor cursor;
	uint64_t block_number, time_ns;
	Connection *selected;
	Connection *closed; /* kept until the caller has seen its TRACE_CLOSE */
	GArray *file_names; /* Name, by the file's id */
	TraceRecord record;

	TraceNames *names;
	GHashTable *by_file_id;
	GQueue connections;
	uint32_t last_id;
	uint32_t stack_base, last_stack_id; /* keep the stacks of joined recordings apart */
	bool in_file, continues;
	GPtrArray *strings; /* of the present record */
	TraceFrame stack[TRACE_MAX_FRAMES];
	Frames *frames;
	GArray *fds;
};

static inline uint64_t
get_number(const uint8_t **at)
{
	uint64_t byte = *(*at)++, value = byte & 0x7f;

	for (unsigned shift = 7; byte & 0x80 && shift < 64; shift += 7) {
		byte = *(*at)++;
		value |= (byte & 0x7f) << shift;
	}
	return value;
}

static inline bool
in_range(uint64_t values)
{
	return !(values >> FORMAT_VALUE_BITS);
}

static uint64_t
take_number(Cursor *cursor)
{
	if (cursor->at < cursor->end)
		return get_number(&cursor->at);
	cursor->at = cursor->end + 1;
	return 0;
}

static const char *
keep_string(TraceReader *reader, const uint8_t *bytes, size_t length)
{
	char *text = text_printable((const char *)bytes, length);

	g_ptr_array_add(reader->strings, text);
	return text;
}

static const char *
take_string(TraceReader *reader, Cursor *cursor)
{
	uint64_t length = take_number(cursor);

	if (length > FORMAT_MAX_STRING || (ptrdiff_t)length > cursor->end - cursor->at) {
		cursor->at = cursor->end + 1;
		return "";
	}
	cursor->at += length;
	return keep_string(reader, cursor->at - length, length);
}

static const char *
take_optional_string(TraceReader *reader, Cursor *cursor)
{
	const char *text = take_string(reader, cursor);

	return *text ? text : NULL;
}

static bool
overran(const Cursor *cursor)
{
	return cursor->at > cursor->end;
}

TraceReader *
trace_reader_new_from(TraceSource source)
{
	TraceReader *reader = g_new0(TraceReader, 1);

	reader->file_names = g_array_new(FALSE, TRUE, sizeof(Name));
	reader->names = trace_names_new();
	reader->by_file_id = g_hash_table_new(NULL, NULL);
	reader->strings = g_ptr_array_new_with_free_func(g_free);
	reader->frames = frames_new(source);
	return reader;
}

static gssize
read_descriptors(void *data, void *buffer, size_t size, GError **error)
{
	for (GArray *fds = data; fds->len; g_array_remove_index(fds, 0)) {
		gssize length = TEMP_FAILURE_RETRY(read(g_array_index(fds, int, 0), buffer, size));

		if (length < 0)
			fail(error, "cannot read the trace: %s", g_strerror(errno));
		if (length)
			return length;
	}
	return 0;
}

TraceReader *
trace_reader_new(const int *fds, size_t n_fds)
{
	GArray *copy = g_array_append_vals(g_array_new(FALSE, FALSE, sizeof(int)), fds, n_fds);
	TraceReader *reader = trace_reader_new_from((TraceSource){ read_descriptors, copy });

	reader->fds = copy;
	return reader;
}

static void
connection_free(Connection *connection)
{
	g_free((char *)connection->public.program);
	g_free(connection);
}

void
trace_reader_free(TraceReader *reader)
{
	if (!reader)
		return;
	while (reader->connections.head)
		connection_free(g_queue_pop_head_link(&reader->connections)->data);
	g_clear_pointer(&reader->closed, connection_free);
	g_clear_pointer(&reader->fds, g_array_unref);
	frames_free(reader->frames);
	g_ptr_array_unref(reader->strings);
	g_hash_table_unref(reader->by_file_id);
	trace_names_unref(reader->names);
	g_array_unref(reader->file_names);
	g_free(reader);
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

static inline Step
yield(TraceReader *reader, TraceRecordKind kind, Connection *connection)
{
	reader->record.kind = kind;
	reader->record.connection = (TraceConnection *)connection;
	reader->record.time_ns = reader->time_ns;
	return STEP_RECORD;
}

static Step
yield_caveat(TraceReader *reader, TraceCaveatKind kind)
{
	reader->record.caveat = (TraceCaveat){ kind, 1 };
	return yield(reader, TRACE_CAVEAT, NULL);
}

static inline bool
advance_time(TraceReader *reader, uint64_t elapsed)
{
	if (!in_range(reader->time_ns + elapsed))
		return false;
	reader->time_ns += elapsed;
	return true;
}

static inline Step
read_packet(TraceReader *reader, unsigned tag)
{
	TracePacket *packet = &reader->record.packet;
	Expected *expected = &reader->selected->expected;
	TraceDirection direction = tag & PACKET_TO_CLIENT;
	typeof(expected->streams[0]) *stream = &expected->streams[direction];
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
		return STEP_DAMAGE;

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

static Name *
name_slot(TraceReader *reader, uint32_t id)
{
	g_array_set_size(reader->file_names, MAX(reader->file_names->len, id + 1));
	return &g_array_index(reader->file_names, Name, id);
}

static inline Name *
find_name(TraceReader *reader, uint64_t id, TraceMessageKind kind)
{
	static const TraceNameKind kinds[] = { TRACE_NAME_OPAQUE, TRACE_NAME_OPAQUE,
		                               TRACE_NAME_EVENT, TRACE_NAME_ERROR };

	if (G_LIKELY(id < reader->file_names->len &&
	             g_array_index(reader->file_names, Name, id).name))
		return &g_array_index(reader->file_names, Name, id);
	if (id >= TRACE_MAX_NAMES)
		return NULL;

	/* Its definition was in a damaged frame. */
	Name *lost = name_slot(reader, id);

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
		const Name *request = find_name(reader, get_number(at), TRACE_REQUEST);

		message->request = request ? request->name : NULL;
		return request;
	}
	return true;
}

static inline Step
read_message(TraceReader *reader, unsigned tag)
{
	TraceMessage *message = &reader->record.message;
	Expected *expected = &reader->selected->expected;
	TraceMessageKind kind = tag & MESSAGE_KIND;
	uint64_t *end = &expected->streams[kind != TRACE_REQUEST].message_end;
	const uint8_t *at = reader->cursor.at + 1;
	Name *name = find_name(reader, get_number(&at), kind);
	uint64_t words = get_number(&at), x_seq = expected->x_seq + (kind == TRACE_REQUEST);

	if (!name || words >> 33)
		return STEP_DAMAGE;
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
			return STEP_DAMAGE;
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
		return STEP_DAMAGE;

	if (kind == TRACE_REQUEST)
		expected->x_seq = x_seq;
	*end = message->end_offset;
	message->time_ns = reader->time_ns;
	return yield(reader, TRACE_MESSAGE, reader->selected);
}

static void
select_connection(TraceReader *reader, Connection *connection)
{
	reader->selected = connection;
	expected_enter(&connection->expected, reader->block_number);
}

static Step
open_connection(TraceReader *reader, uint32_t file_id, TraceConnection public)
{
	Connection *connection = g_new0(Connection, 1);

	connection->public = public;
	connection->public.id = ++reader->last_id;
	connection->file_id = file_id;
	connection->link.data = connection;
	g_queue_push_tail_link(&reader->connections, &connection->link);
	g_hash_table_insert(reader->by_file_id, GUINT_TO_POINTER(file_id), connection);
	select_connection(reader, connection);
	return yield(reader, TRACE_OPEN, connection);
}

static Step
close_connection(TraceReader *reader, Connection *connection)
{
	g_queue_unlink(&reader->connections, &connection->link);
	g_hash_table_remove(reader->by_file_id, GUINT_TO_POINTER(connection->file_id));
	g_clear_pointer(&reader->closed, connection_free);
	reader->closed = connection;
	reader->selected = NULL;
	return yield(reader, TRACE_CLOSE, connection);
}

static Step
read_select(TraceReader *reader, Cursor *payload)
{
	uint32_t id = take_number(payload);
	Connection *connection = g_hash_table_lookup(reader->by_file_id, GUINT_TO_POINTER(id));

	if (overran(payload))
		return STEP_DAMAGE;
	if (!connection)
		return open_connection(reader, id,
		                       (TraceConnection){ .flags = TRACE_CONNECTION_MID_STREAM });
	select_connection(reader, connection);
	return STEP_NOTHING;
}

static Step
read_open(TraceReader *reader, Cursor *payload)
{
	uint32_t id = take_number(payload);
	Connection *known = g_hash_table_lookup(reader->by_file_id, GUINT_TO_POINTER(id));
	TraceConnection public = { .flags = take_number(payload) };

	public.client_port = take_number(payload);
	public.server_port = take_number(payload);
	if (overran(payload))
		return STEP_DAMAGE;
	if (!known)
		return open_connection(reader, id, public);
	if (public.flags & TRACE_CONNECTION_CONTINUED) {
		select_connection(reader, known);
		return STEP_NOTHING;
	}
	close_connection(reader, known);
	return STEP_AGAIN;
}

static Step
read_name(TraceReader *reader, Cursor *payload)
{
	uint64_t id = take_number(payload), kind = take_number(payload);
	const char *text = take_string(reader, payload);
	const char *args = take_string(reader, payload);
	const char *reply_args = take_string(reader, payload);

	if (overran(payload) || id >= TRACE_MAX_NAMES || kind > TRACE_NAME_ERROR)
		return STEP_DAMAGE;
	name_slot(reader, id)->name =
		trace_names_intern(reader->names, kind, text, args, reply_args);
	return STEP_NOTHING;
}

static Step
read_client(TraceReader *reader, Cursor *payload)
{
	TraceConnection *public = &reader->selected->public;

	public->pid = take_number(payload);
	public->watched = take_number(payload);
	g_free((char *)public->program);
	public->program = g_strdup(take_optional_string(reader, payload));
	return yield(reader, TRACE_CLIENT, reader->selected);
}

static Step
read_setup(TraceReader *reader, Cursor *payload)
{
	TraceExtent *extent = &reader->record.extent;
	TraceServer *server = &reader->selected->public.server;

	*extent = (TraceExtent){ .direction = take_number(payload) & 1 };
	extent->length = (uint32_t)take_number(payload);
	if (extent->direction == TRACE_TO_CLIENT) {
		server->status = take_number(payload) % (TRACE_SETUP_AUTHENTICATE + 1);
		server->resource_base = take_number(payload);
		server->resource_mask = take_number(payload);
		server->root = take_number(payload);
		server->root_visual = take_number(payload);
		server->default_colormap = take_number(payload);
		server->width = take_number(payload);
		server->height = take_number(payload);
		server->true_colour = take_number(payload);
	}
	reader->selected->expected.streams[extent->direction].message_end = extent->length;
	return yield(reader, TRACE_SETUP, reader->selected);
}

static Step
read_extent(TraceReader *reader, Cursor *payload, TraceRecordKind kind)
{
	TraceExtent *extent = &reader->record.extent;

	extent->direction = take_number(payload) & 1;
	extent->offset = take_number(payload);
	extent->length = take_number(payload);
	return in_range(extent->offset | extent->length) ? yield(reader, kind, reader->selected)
	                                                 : STEP_DAMAGE;
}

static Step
read_stall(TraceReader *reader, Cursor *payload)
{
	TraceDirection direction = take_number(payload) & 1;
	uint64_t length_ns = take_number(payload), end_ns = reader->time_ns + length_ns;

	reader->record.stall = (TraceStall){ direction, end_ns };
	return in_range(length_ns | end_ns) ? yield(reader, TRACE_STALL, reader->selected)
	                                    : STEP_DAMAGE;
}

static uint32_t
take_stack_id(TraceReader *reader, Cursor *payload)
{
	uint32_t id = take_number(payload);

	if (id)
		id += reader->stack_base;
	reader->last_stack_id = MAX(reader->last_stack_id, id);
	return id;
}

static Step
read_wait(TraceReader *reader, Cursor *payload)
{
	reader->record.wait.x_seq = reader->selected->expected.x_seq + unfold(take_number(payload));
	reader->record.wait.stack_id = take_stack_id(reader, payload);
	return yield(reader, TRACE_WAIT, reader->selected);
}

static Step
read_stack(TraceReader *reader, Cursor *payload)
{
	uint32_t id = take_stack_id(reader, payload);
	uint64_t n_frames = take_number(payload);

	if (n_frames > TRACE_MAX_FRAMES)
		return STEP_DAMAGE;
	for (TraceFrame *frame = reader->stack; frame < reader->stack + n_frames; frame++) {
		frame->function = take_optional_string(reader, payload);
		frame->file = take_optional_string(reader, payload);
		frame->module = take_optional_string(reader, payload);
		frame->line = take_number(payload);
		frame->offset = take_number(payload);
	}
	reader->record.stack = (TraceStack){ id, n_frames, reader->stack };
	return yield(reader, TRACE_STACK, NULL);
}

static Step
read_payload(TraceReader *reader, Tag tag, Cursor *payload)
{
	TraceRecord *record = &reader->record;
	uint64_t kind;

	if (tag >= TAG_CLIENT && tag <= TAG_WAIT && !reader->selected)
		return STEP_DAMAGE;

	switch (tag) {
	case TAG_TIME:
		return advance_time(reader, unfold(take_number(payload))) ? STEP_NOTHING
		                                                          : STEP_DAMAGE;
	case TAG_SELECT:
		return read_select(reader, payload);
	case TAG_NAME:
		return read_name(reader, payload);
	case TAG_OPEN:
		return read_open(reader, payload);
	case TAG_CLIENT:
		return read_client(reader, payload);
	case TAG_SETUP:
		return read_setup(reader, payload);
	case TAG_CLOSE:
		return close_connection(reader, reader->selected);
	case TAG_HOLE:
		return read_extent(reader, payload, TRACE_HOLE);
	case TAG_UNDECODED:
		return read_extent(reader, payload, TRACE_UNDECODED);
	case TAG_STALL:
		return read_stall(reader, payload);
	case TAG_WAIT:
		return read_wait(reader, payload);
	case TAG_STACK:
		return read_stack(reader, payload);
	case TAG_MARK:
		record->mark = kind = take_number(payload);
		return kind <= TRACE_MARK_RESUME ? yield(reader, TRACE_MARK, NULL) : STEP_NOTHING;
	case TAG_CAVEAT:
		record->caveat.kind = kind = take_number(payload);
		record->caveat.count = take_number(payload);
		return kind < TRACE_CAVEAT_KINDS ? yield(reader, TRACE_CAVEAT, NULL) : STEP_NOTHING;
	case TAG_INFO:
		record->info.key = take_string(reader, payload);
		record->info.value = take_string(reader, payload);
		return yield(reader, TRACE_INFO, NULL);
	case TAG_END:
		reader->in_file = false;
		reader->continues = take_number(payload);
		break;
	case TAG_MESSAGE:
	case TAG_PACKET:
		break;
	}
	return STEP_NOTHING;
}

static Step
read_long_record(TraceReader *reader, Tag tag)
{
	Cursor payload = { reader->cursor.at + 1, reader->cursor.end };
	uint64_t length = take_number(&payload);

	if (overran(&payload) || length > (uint64_t)(payload.end - payload.at))
		return STEP_DAMAGE;
	payload.end = payload.at + length;
	if (reader->strings->len)
		g_ptr_array_set_size(reader->strings, 0);

	Step step = read_payload(reader, tag, &payload);

	if (step == STEP_AGAIN)
		return STEP_RECORD;
	reader->cursor.at = payload.end;
	return overran(&payload) ? STEP_DAMAGE : step;
}

static Step
leave_file(TraceReader *reader, bool in_next)
{
	bool cut = reader->in_file;

	reader->in_file = in_next;
	return cut ? yield_caveat(reader, TRACE_CAVEAT_TRACE_CUT) : STEP_NOTHING;
}

/* Returns false when there is no more to read. */
static bool
next_frame(TraceReader *reader, Step *step, GError **error)
{
	const uint8_t *block;
	size_t length;

	switch (frames_next(reader->frames, &block, &length, error)) {
	case FRAME_HEADER:
		g_array_set_size(reader->file_names, 0);
		if (!reader->continues)
			reader->stack_base = reader->last_stack_id;
		reader->continues = false;
		*step = leave_file(reader, true);
		return true;
	case FRAME_BLOCK:
		reader->cursor = (Cursor){ block, block + length };
		reader->block_number++;
		reader->time_ns = 0;
		reader->selected = NULL;
		*step = STEP_NOTHING;
		return true;
	case FRAME_DAMAGE:
		*step = STEP_DAMAGE;
		return true;
	case FRAME_END:
		reader->time_ns = MAX((int64_t)reader->time_ns, reader->record.time_ns);
		*step = leave_file(reader, false);
		if (*step == STEP_NOTHING && reader->connections.head)
			*step = close_connection(reader, reader->connections.head->data);
		return *step == STEP_RECORD;
	case FRAME_ERROR:
		break;
	}
	return false;
}

const TraceRecord *
trace_reader_next(TraceReader *reader, GError **error)
{
	for (;;) {
		Step step;

		if (G_LIKELY(reader->cursor.at < reader->cursor.end)) {
			unsigned tag = *reader->cursor.at;

			if (tag < TAG_MESSAGE)
				step = read_long_record(reader, tag);
			else if (!reader->selected)
				step = STEP_DAMAGE;
			else if (tag & TAG_PACKET)
				step = read_packet(reader, tag);
			else
				step = read_message(reader, tag);
		} else if (!next_frame(reader, &step, error)) {
			return NULL;
		}

		if (G_UNLIKELY(step == STEP_DAMAGE)) {
			reader->cursor.at = reader->cursor.end;
			step = yield_caveat(reader, TRACE_CAVEAT_TRACE_DAMAGED);
		}
		if (step == STEP_RECORD)
			return &reader->record;
	}
}
