/* Decodes the long records: all but packets and messages. */
#include "common/cli.h"
#include "common/quantity.h"
#include "protocol/trace/reader_state.h"
#include "protocol/x11/ports.h"

static uint64_t
take_number(Cursor *cursor)
{
	if (cursor->at < cursor->end)
		return get_number(&cursor->at);
	cursor->at = cursor->end + 1;
	return 0;
}

/* A field that later releases added to a record: 0 where the record ends before it. */
static uint64_t
take_added_number(Cursor *cursor)
{
	return cursor->at < cursor->end ? take_number(cursor) : 0;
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

static ReadResult
refuse(TraceReader *reader, unsigned limit, const char *what)
{
	fail(&reader->refusal, "the trace has more than %s %s, which is the limit",
	     quantity_count(limit).text, what);
	return READ_REFUSED;
}

static void
select_connection(TraceReader *reader, ReaderConnection *connection)
{
	reader->selected = connection;
	expected_enter(&connection->expected, reader->block_number);
}

/* Release 0.1.0 wrote no id, so there the server's port tells servers apart. */
static void
set_server_id(TraceReader *reader, TraceConnection *public, uint32_t written)
{
	public->server_id = reader->server_base + (written ?: public->server_port + 1U) ?: 1;
	reader->last_server_id = MAX(reader->last_server_id, public->server_id);
}

static ReadResult
open_connection(TraceReader *reader, uint32_t file_id, TraceConnection public)
{
	if (reader->connections.length == TRACE_MAX_OPEN_CONNECTIONS)
		return refuse(reader, TRACE_MAX_OPEN_CONNECTIONS, "connections open at once");

	ReaderConnection *connection = g_new0(ReaderConnection, 1);

	connection->public = public;
	connection->public.id = ++reader->last_id;
	connection->public.recorded_id = reader->id_base + file_id;
	reader->last_recorded_id = MAX(reader->last_recorded_id, connection->public.recorded_id);
	connection->public.uid = TRACE_UNKNOWN;
	connection->public.display = x11_is_display_port(public.server_port)
	                                     ? (uint32_t) public.server_port - X11_FIRST_PORT
	                                     : TRACE_UNKNOWN;
	set_server_id(reader, &connection->public, public.server_id);
	connection->file_id = file_id;
	connection->link.data = connection;
	g_queue_push_tail_link(&reader->connections, &connection->link);
	g_hash_table_insert(reader->by_file_id, GUINT_TO_POINTER(file_id), connection);
	select_connection(reader, connection);
	return yield(reader, TRACE_OPEN, connection);
}

ReadResult
reader_close_connection(TraceReader *reader, ReaderConnection *connection)
{
	g_queue_unlink(&reader->connections, &connection->link);
	g_hash_table_remove(reader->by_file_id, GUINT_TO_POINTER(connection->file_id));
	g_clear_pointer(&reader->closed, connection_free);
	reader->closed = connection;
	reader->selected = NULL;
	return yield(reader, TRACE_CLOSE, connection);
}

static ReadResult
read_select(TraceReader *reader, Cursor *payload)
{
	uint32_t id = take_number(payload);
	ReaderConnection *connection =
		g_hash_table_lookup(reader->by_file_id, GUINT_TO_POINTER(id));

	if (overran(payload))
		return READ_DAMAGE;
	if (!connection)
		return open_connection(reader, id,
		                       (TraceConnection){ .flags = TRACE_CONNECTION_MID_STREAM });
	select_connection(reader, connection);
	return READ_NOTHING;
}

static ReadResult
read_open(TraceReader *reader, Cursor *payload)
{
	uint32_t id = take_number(payload);
	ReaderConnection *known = g_hash_table_lookup(reader->by_file_id, GUINT_TO_POINTER(id));
	TraceConnection public = { .flags = take_number(payload) };

	public.client_port = take_number(payload);
	public.server_port = take_number(payload);
	public.server_id = take_added_number(payload);
	if (overran(payload))
		return READ_DAMAGE;
	if (reader->joined) {
		reader->joined = false;
		yield_caveat(reader, TRACE_CAVEAT_TRACE_JOINED);
		return READ_AGAIN;
	}
	if (!known)
		return open_connection(reader, id, public);
	if (public.flags & TRACE_CONNECTION_CONTINUED) {
		select_connection(reader, known);
		return READ_NOTHING;
	}
	reader_close_connection(reader, known);
	return READ_AGAIN;
}

static ReadResult
read_name(TraceReader *reader, Cursor *payload)
{
	uint64_t id = take_number(payload), kind = take_number(payload);
	const char *text = take_string(reader, payload);
	const char *args = take_string(reader, payload);
	const char *reply_args = take_string(reader, payload);

	if (overran(payload) || id >= TRACE_MAX_NAMES || kind > TRACE_NAME_ERROR)
		return READ_DAMAGE;
	name_slot(reader, id)->name =
		trace_names_intern(reader->names, kind, text, args, reply_args);
	return READ_NOTHING;
}

static ReadResult
read_client(TraceReader *reader, Cursor *payload)
{
	TraceConnection *public = &reader->selected->public;

	public->pid = take_number(payload);
	public->watched = take_number(payload);
	g_free((char *)public->program);
	public->program = g_strdup(take_optional_string(reader, payload));
	public->ancestor = take_added_number(payload);
	public->uid = take_added_number(payload) - 1;
	public->display = (take_added_number(payload) ?: public->display + 1) - 1;
	return yield(reader, TRACE_CLIENT, reader->selected);
}

static void
take_screen(Cursor *payload, X11Screen *screen)
{
	screen->root = take_number(payload);
	screen->root_visual = take_number(payload);
	screen->default_colormap = take_number(payload);
	screen->width = take_number(payload);
	screen->height = take_number(payload);
	screen->true_colour = take_number(payload);
}

static void
read_server(TraceReader *reader, Cursor *payload, TraceConnection *public)
{
	TraceServer *server = &public->server;
	X11Screen screens[X11_MAX_SCREENS];
	uint64_t n_further;

	server->status = take_number(payload) % (TRACE_SETUP_AUTHENTICATE + 1);
	server->resource_base = take_number(payload);
	server->resource_mask = take_number(payload);
	take_screen(payload, screens);
	set_server_id(reader, public, take_added_number(payload));
	n_further = take_added_number(payload);
	n_further = MIN(n_further, X11_MAX_SCREENS - 1);
	for (unsigned i = 1; i <= n_further; i++)
		take_screen(payload, &screens[i]);
	trace_server_set_screens(server, screens, screens->root ? 1 + n_further : 0);
}

static ReadResult
read_setup(TraceReader *reader, Cursor *payload)
{
	TraceExtent *extent = &reader->record.extent;

	*extent = (TraceExtent){ .direction = take_number(payload) & 1 };
	extent->length = (uint32_t)take_number(payload);
	if (extent->direction == TRACE_TO_CLIENT)
		read_server(reader, payload, &reader->selected->public);
	reader->selected->expected.streams[extent->direction].message_end = extent->length;
	return yield(reader, TRACE_SETUP, reader->selected);
}

static ReadResult
read_extent(TraceReader *reader, Cursor *payload, TraceRecordKind kind)
{
	TraceExtent *extent = &reader->record.extent;

	extent->direction = take_number(payload) & 1;
	extent->offset = take_number(payload);
	extent->length = take_number(payload);
	return in_range(extent->offset | extent->length) ? yield(reader, kind, reader->selected)
	                                                 : READ_DAMAGE;
}

static ReadResult
read_stall(TraceReader *reader, Cursor *payload)
{
	TraceDirection direction = take_number(payload) & 1;
	uint64_t length_ns = take_number(payload), end_ns = reader->time_ns + length_ns;

	reader->record.stall = (TraceStall){ direction, end_ns };
	return in_range(length_ns | end_ns) ? yield(reader, TRACE_STALL, reader->selected)
	                                    : READ_DAMAGE;
}

static uint32_t
take_stack_id(TraceReader *reader, Cursor *payload)
{
	uint32_t id = take_added_number(payload);

	if (id)
		id += reader->stack_base;
	reader->last_stack_id = MAX(reader->last_stack_id, id);
	return id;
}

static ReadResult
read_wait(TraceReader *reader, Cursor *payload)
{
	reader->record.wait.x_seq = reader->selected->expected.x_seq + unfold(take_number(payload));
	reader->record.wait.stack_id = take_stack_id(reader, payload);
	reader->record.wait.thread = take_added_number(payload);
	if (reader->last_stack_id > TRACE_MAX_STACKS)
		return refuse(reader, TRACE_MAX_STACKS, "call stacks");
	return yield(reader, TRACE_WAIT, reader->selected);
}

static ReadResult
read_thread(TraceReader *reader, Cursor *payload)
{
	reader->record.thread = take_number(payload);
	reader->record.writer_stack_id = take_stack_id(reader, payload);
	if (reader->last_stack_id > TRACE_MAX_STACKS)
		return refuse(reader, TRACE_MAX_STACKS, "call stacks");
	return yield(reader, TRACE_THREAD, reader->selected);
}

static ReadResult
read_sleep(TraceReader *reader, Cursor *payload)
{
	uint64_t length_ns = take_number(payload);
	uint32_t thread = take_number(payload);
	uint64_t end = take_number(payload);

	if (length_ns > reader->time_ns)
		return READ_DAMAGE;
	reader->record.sleep = (TraceSleep){ length_ns, thread, end };
	return end <= TRACE_SLEEP_UNENDED ? yield(reader, TRACE_SLEEP, reader->selected)
	                                  : READ_NOTHING;
}

static ReadResult
read_hold(TraceReader *reader, Cursor *payload)
{
	uint64_t held_ns = take_number(payload), removed_ns = take_number(payload);

	reader->record.hold = (TraceHold){ held_ns, removed_ns, take_number(payload) };
	return in_range(held_ns | removed_ns) ? yield(reader, TRACE_HOLD, reader->selected)
	                                      : READ_DAMAGE;
}

static ReadResult
read_mark(TraceReader *reader, Cursor *payload)
{
	uint64_t kind = take_number(payload);
	const char *name =
		payload->at < payload->end ? take_optional_string(reader, payload) : NULL;

	if (++reader->n_marks > TRACE_MAX_MARKS)
		return refuse(reader, TRACE_MAX_MARKS, "marks");
	reader->record.mark = (TraceMark){ kind, name };
	return kind < TRACE_MARK_KINDS ? yield(reader, TRACE_MARK, NULL) : READ_NOTHING;
}

static bool
is_about_connection(Tag tag)
{
	return (tag >= TAG_CLIENT && tag <= TAG_WAIT) ||
	       (tag >= TAG_THREAD && tag <= TAG_WINDOW && tag != TAG_FILE);
}

static ReadResult
read_stack(TraceReader *reader, Cursor *payload)
{
	uint32_t id = take_stack_id(reader, payload);
	uint64_t n_frames = take_number(payload);

	if (n_frames > TRACE_MAX_FRAMES || overran(payload))
		return READ_DAMAGE;
	if (reader->last_stack_id > TRACE_MAX_STACKS)
		return refuse(reader, TRACE_MAX_STACKS, "call stacks");

	/* Each file of a rotation repeats the stacks, and those count once. */
	g_array_set_size(reader->stack_sizes, reader->last_stack_id + 1);

	uint32_t *counted = &g_array_index(reader->stack_sizes, uint32_t, id);
	uint32_t size = MAX(*counted, payload->end - payload->at);

	reader->stack_bytes += size - *counted;
	*counted = size;
	if (reader->stack_bytes >> 20 >= TRACE_MAX_STACK_MIB)
		return refuse(reader, TRACE_MAX_STACK_MIB, "MiB of call stacks");
	for (TraceFrame *frame = reader->stack; frame < reader->stack + n_frames; frame++) {
		frame->function = take_optional_string(reader, payload);
		frame->file = take_optional_string(reader, payload);
		frame->module = take_optional_string(reader, payload);
		frame->line = take_number(payload);
		frame->offset = take_number(payload);
	}
	for (TraceFrame *frame = reader->stack; frame < reader->stack + n_frames; frame++)
		frame->build_id =
			payload->at < payload->end ? take_optional_string(reader, payload) : NULL;
	reader->record.stack = (TraceStack){ id, n_frames, reader->stack };
	return yield(reader, TRACE_STACK, NULL);
}

static ReadResult
read_info(TraceReader *reader, Cursor *payload)
{
	TraceInfo *info = &reader->record.info;

	info->key = take_string(reader, payload);
	info->value = take_string(reader, payload);
	g_hash_table_add(reader->notes, g_strconcat(info->key, "\n", info->value, NULL));
	if (++reader->n_notes_in_file > TRACE_MAX_NOTES ||
	    g_hash_table_size(reader->notes) > TRACE_MAX_NOTES)
		return refuse(reader, TRACE_MAX_NOTES, "notes");
	return yield(reader, TRACE_INFO, NULL);
}

/* Judges from a file's first record, after its time, how many files are missing before it.
 *
 * A later file of a rotation starts at the time at which the one before it ended, and gives its
 * number. Release 0.1.0 wrote no number, but a first file has no time before its first note. */
static uint64_t
count_missing_files(TraceReader *reader, Tag tag, Cursor payload)
{
	bool expected = reader->rotation.continues;
	bool adjoins = expected && reader->time_ns == reader->rotation.end_ns;
	bool later = tag == TAG_FILE || (tag == TAG_INFO && reader->time_ns) || adjoins;
	uint64_t next = reader->rotation.number + 1;
	uint64_t number = tag == TAG_FILE ? (uint32_t)take_number(&payload) : 0;
	bool same_recording =
		later && (expected || reader->rotation.cut) && (tag != TAG_FILE || number >= next);

	reader->rotation.unchecked = reader->rotation.continues = false;
	reader->rotation.number = number;
	if (!same_recording) {
		reader->stack_base = reader->last_stack_id;
		reader->server_base = reader->last_server_id;
		reader->id_base = reader->last_recorded_id;
		reader->joined |= reader->last_id && !reader->rotation.cut;
		return expected + MAX(number, later);
	}
	return tag == TAG_FILE ? number - next : expected && !adjoins;
}

static ReadResult
read_payload(TraceReader *reader, Tag tag, Cursor *payload)
{
	TraceRecord *record = &reader->record;
	uint64_t kind;

	if (is_about_connection(tag) && !reader->selected)
		return READ_DAMAGE;

	switch (tag) {
	case TAG_TIME:
		return advance_time(reader, unfold(take_number(payload))) ? READ_NOTHING
		                                                          : READ_DAMAGE;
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
		return reader_close_connection(reader, reader->selected);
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
		return read_mark(reader, payload);
	case TAG_THREAD:
		return read_thread(reader, payload);
	case TAG_SLEEP:
		return read_sleep(reader, payload);
	case TAG_HOLD:
		return read_hold(reader, payload);
	case TAG_COMPRESSION:
		record->compression.direction = take_number(payload) & 1;
		record->compression.per_mille = (uint16_t)take_number(payload);
		return yield(reader, TRACE_COMPRESSION, reader->selected);
	case TAG_ATOM:
		record->atom.atom = take_number(payload);
		record->atom.name = take_string(reader, payload);
		return yield(reader, TRACE_ATOM, reader->selected);
	case TAG_WINDOW:
		record->window.id = take_number(payload);
		record->window.parent = take_number(payload);
		return yield(reader, TRACE_WINDOW, reader->selected);
	case TAG_CAVEAT:
		record->caveat.kind = kind = take_number(payload);
		record->caveat.count = take_number(payload);
		return kind < TRACE_CAVEAT_KINDS ? yield(reader, TRACE_CAVEAT, NULL) : READ_NOTHING;
	case TAG_INFO:
		return read_info(reader, payload);
	case TAG_END:
		reader->in_file = false;
		reader->rotation.continues = take_number(payload);
		reader->rotation.end_ns = reader->time_ns;
		break;
	case TAG_FILE:
	case TAG_MESSAGE:
	case TAG_PACKET:
		break;
	}
	return READ_NOTHING;
}

ReadResult
reader_long_record(TraceReader *reader, Tag tag)
{
	Cursor payload = { reader->cursor.at + 1, reader->cursor.end };
	uint64_t length = take_number(&payload);

	if (overran(&payload) || length > (uint64_t)(payload.end - payload.at))
		return READ_DAMAGE;
	payload.end = payload.at + length;
	if (reader->strings->len)
		g_ptr_array_set_size(reader->strings, 0);

	if (reader->rotation.unchecked && tag != TAG_TIME) {
		uint64_t missing = count_missing_files(reader, tag, payload);

		reader->record.caveat = (TraceCaveat){ TRACE_CAVEAT_FILES_MISSING, missing };
		if (missing)
			return yield(reader, TRACE_CAVEAT, NULL);
	}

	ReadResult result = read_payload(reader, tag, &payload);

	if (result == READ_REFUSED)
		return result;
	if (result == READ_AGAIN)
		return READ_RECORD;
	reader->cursor.at = payload.end;
	return overran(&payload) ? READ_DAMAGE : result;
}
