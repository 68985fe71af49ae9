/* Writes a trace block by block, and encodes its long records: all but packets and messages. */
#include "protocol/trace/writer.h"

#include <string.h>

#include "protocol/trace/writer_state.h"

enum {
	MAX_LONG_RECORD = TRACE_MAX_FRAMES * (4 * (FORMAT_MAX_STRING + 2) + 16) + 16,
	MAX_LENGTH_PREFIX = 3,
	BLOCK_CAPACITY = BLOCK_TARGET + MAX_LONG_RECORD + 16 * FORMAT_MAX_STRING,
};

G_STATIC_ASSERT((int)BLOCK_CAPACITY <= (int)FORMAT_MAX_BLOCK);

static void
add_number(TraceWriter *writer, uint64_t value)
{
	writer->at = put_number(writer->at, value);
}

static void
add_string(TraceWriter *writer, const char *text)
{
	size_t length = text ? strnlen(text, FORMAT_MAX_STRING) : 0;

	add_number(writer, length);
	writer->at = mempcpy(writer->at, text ? text : "", length);
}

/* Returns where the payload starts, for end_record(). */
static uint8_t *
begin_record(TraceWriter *writer, Tag tag)
{
	*writer->at = tag;
	writer->at += 1 + MAX_LENGTH_PREFIX;
	return writer->at;
}

static void
end_record(TraceWriter *writer, uint8_t *payload)
{
	size_t length = writer->at - payload;
	uint8_t *to = put_number(payload - MAX_LENGTH_PREFIX, length);

	writer->at = (uint8_t *)memmove(to, payload, length) + length;
}

static void
add_numbers(TraceWriter *writer, Tag tag, const uint64_t *values, size_t count)
{
	uint8_t *payload = begin_record(writer, tag);

	for (size_t i = 0; i < count; i++)
		add_number(writer, values[i]);
	end_record(writer, payload);
}

#define ADD_RECORD(writer, tag, ...)                                                               \
	add_numbers(writer, tag, (const uint64_t[]){ __VA_ARGS__ },                                \
	            G_N_ELEMENTS(((const uint64_t[]){ __VA_ARGS__ })))

static void
set_time(TraceWriter *writer, int64_t time_ns)
{
	if (time_ns != writer->time_ns)
		ADD_RECORD(writer, TAG_TIME, fold((uint64_t)time_ns - writer->time_ns));
	writer->time_ns = time_ns;
}

static void
end_block(TraceWriter *writer)
{
	size_t length = writer->at - writer->block;

	if (length >= BLOCK_TARGET)
		sink_write_behind(writer->sink, writer->block, length);
	else if (length)
		sink_write(writer->sink, writer->block, length);
	writer->at = writer->block;
	writer->block_number++;
	writer->selected = NULL;
}

void
writer_prepare(TraceWriter *writer, WriterConnection *connection)
{
	if (writer->at - writer->block >= BLOCK_TARGET)
		end_block(writer);
	if (writer->at == writer->block && writer->time_ns)
		ADD_RECORD(writer, TAG_TIME, fold(writer->time_ns));
	if (connection && connection != writer->selected) {
		ADD_RECORD(writer, TAG_SELECT, connection->public.id);
		expected_enter(&connection->expected, writer->block_number);
		writer->selected = connection;
	}
}

static void
prepare_at(TraceWriter *writer, TraceConnection *connection, int64_t time_ns)
{
	writer_prepare(writer, (WriterConnection *)connection);
	set_time(writer, time_ns);
}

TraceWriter *
trace_writer_new(int fd, const char *label)
{
	TraceWriter *writer = g_new0(TraceWriter, 1);

	writer->at = writer->block = g_malloc(BLOCK_CAPACITY);
	writer->block_number = 1;
	writer->name_states = g_array_new(FALSE, TRUE, sizeof(WriterName));
	writer->names = trace_names_new();
	writer->standing = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
	writer->sink = sink_new(fd, label);
	return writer;
}

static void
forget(TraceWriter *writer, WriterConnection *connection)
{
	g_queue_unlink(&writer->connections, &connection->link);
	connection_free(connection);
	writer->selected = NULL;
}

void
trace_writer_free(TraceWriter *writer)
{
	if (!writer)
		return;
	while (writer->connections.head)
		forget(writer, writer->connections.head->data);
	sink_free(writer->sink);
	g_ptr_array_unref(writer->standing);
	trace_names_unref(writer->names);
	g_array_unref(writer->name_states);
	g_free(writer->block);
	g_free(writer);
}

TraceNames *
trace_writer_names(TraceWriter *writer)
{
	return writer->names;
}

bool
trace_writer_flush(TraceWriter *writer, GError **error)
{
	end_block(writer);
	return sink_check(writer->sink, error);
}

static bool
end_file(TraceWriter *writer, bool continues, GError **error)
{
	writer_prepare(writer, NULL);
	ADD_RECORD(writer, TAG_END, continues);
	end_block(writer);
	return sink_close(writer->sink, error);
}

bool
trace_writer_finish(TraceWriter *writer, GError **error)
{
	return end_file(writer, false, error);
}

bool
trace_writer_failed(const TraceWriter *writer)
{
	return !sink_check(writer->sink, NULL);
}

uint64_t
trace_writer_size(const TraceWriter *writer)
{
	return sink_size(writer->sink);
}

static void
add_open(TraceWriter *writer, WriterConnection *connection, int64_t time_ns, unsigned flags)
{
	const TraceConnection *public = &connection->public;

	prepare_at(writer, NULL, time_ns);
	ADD_RECORD(writer, TAG_OPEN, public->id, public->flags | flags, public->client_port,
	           public->server_port, public->server_id);
	expected_enter(&connection->expected, writer->block_number);
	writer->selected = connection;
}

static void
add_client(TraceWriter *writer, WriterConnection *connection)
{
	writer_prepare(writer, connection);

	uint8_t *payload = begin_record(writer, TAG_CLIENT);

	add_number(writer, connection->public.pid);
	add_number(writer, connection->public.watched);
	add_string(writer, connection->public.program);
	add_number(writer, connection->public.ancestor);
	add_number(writer, connection->public.uid + 1);
	add_number(writer, connection->public.display + 1);
	end_record(writer, payload);
}

static void
add_screen(TraceWriter *writer, const X11Screen *screen)
{
	add_number(writer, screen->root);
	add_number(writer, screen->root_visual);
	add_number(writer, screen->default_colormap);
	add_number(writer, screen->width);
	add_number(writer, screen->height);
	add_number(writer, screen->true_colour);
}

static void
add_server_setup(TraceWriter *writer, const TraceConnection *connection, uint64_t length)
{
	const TraceServer *server = &connection->server;
	uint8_t *payload = begin_record(writer, TAG_SETUP);

	add_number(writer, TRACE_TO_CLIENT);
	add_number(writer, length);
	add_number(writer, server->status);
	add_number(writer, server->resource_base);
	add_number(writer, server->resource_mask);
	add_screen(writer, server->n_screens ? server->screens : &(X11Screen){ 0 });
	add_number(writer, connection->server_id);
	add_number(writer, MAX(server->n_screens, 1) - 1);
	for (unsigned i = 1; i < server->n_screens; i++)
		add_screen(writer, &server->screens[i]);
	end_record(writer, payload);
}

bool
trace_writer_rotate(TraceWriter *writer, int fd, const char *label, GError **error)
{
	bool finished = end_file(writer, true, error);

	sink_free(writer->sink);
	writer->sink = sink_new(fd, label);
	g_array_set_size(writer->name_states, 0);
	writer_prepare(writer, NULL);
	ADD_RECORD(writer, TAG_FILE, ++writer->file_number);

	for (unsigned i = 0; i < writer->standing->len; i++) {
		size_t size;
		const void *record = g_bytes_get_data(writer->standing->pdata[i], &size);

		writer_prepare(writer, NULL);
		writer->at = mempcpy(writer->at, record, size);
	}
	for (GList *link = writer->connections.head; link; link = link->next) {
		WriterConnection *connection = link->data;

		add_open(writer, connection, writer->time_ns, TRACE_CONNECTION_CONTINUED);
		if (connection->public.server.resource_mask)
			add_server_setup(writer, &connection->public, 0);
		if (connection->public.pid || connection->public.program ||
		    connection->public.uid != TRACE_UNKNOWN)
			add_client(writer, connection);
		trace_writer_thread(writer, &connection->public, connection->thread,
		                    connection->stack_id);
		memset(connection->per_mille, 0, sizeof(connection->per_mille));
	}
	if (writer->paused)
		trace_writer_mark(writer, writer->time_ns, (TraceMark){ .kind = TRACE_MARK_PAUSE });
	return finished;
}

TraceConnection *
trace_writer_open(TraceWriter *writer, int64_t time_ns, unsigned flags, uint16_t client_port,
                  uint16_t server_port, uint32_t server_id)
{
	WriterConnection *connection = g_new0(WriterConnection, 1);

	connection->public = (TraceConnection){
		.id = ++writer->last_id,
		.server_id = server_id,
		.flags = flags,
		.client_port = client_port,
		.server_port = server_port,
		.uid = TRACE_UNKNOWN,
		.display = TRACE_UNKNOWN,
	};
	connection->link.data = connection;
	g_queue_push_tail_link(&writer->connections, &connection->link);
	add_open(writer, connection, time_ns, 0);
	return &connection->public;
}

void
trace_writer_client(TraceWriter *writer, TraceConnection *connection, uint32_t pid,
                    const char *program, bool watched)
{
	g_autofree char *former = (char *)connection->program;

	connection->pid = pid;
	connection->program = g_strdup(program);
	connection->watched = watched;
	add_client(writer, (WriterConnection *)connection);
}

void
trace_writer_setup(TraceWriter *writer, TraceConnection *connection, int64_t time_ns,
                   uint64_t length, const TraceServer *server)
{
	Expected *expected = prepare_quickly(writer, connection);

	if (writer->paused)
		length = 0;
	set_time(writer, time_ns);
	if (server) {
		connection->server.status = server->status;
		connection->server.resource_base = server->resource_base;
		connection->server.resource_mask = server->resource_mask;
		trace_server_set_screens(&connection->server, server->screens, server->n_screens);
		add_server_setup(writer, connection, length);
	} else {
		ADD_RECORD(writer, TAG_SETUP, TRACE_TO_SERVER, length);
	}
	expected->streams[server ? TRACE_TO_CLIENT : TRACE_TO_SERVER].message_end = length;
}

void
trace_writer_close(TraceWriter *writer, TraceConnection *connection, int64_t time_ns)
{
	prepare_at(writer, connection, time_ns);
	add_numbers(writer, TAG_CLOSE, NULL, 0);
	forget(writer, (WriterConnection *)connection);
}

void
writer_define_name(TraceWriter *writer, const TraceName *name)
{
	uint8_t *payload = begin_record(writer, TAG_NAME);

	add_number(writer, name->id);
	add_number(writer, name->kind);
	add_string(writer, name->text);
	add_string(writer, name->args.spec);
	add_string(writer, name->reply_args.spec);
	end_record(writer, payload);

	g_array_set_size(writer->name_states, MAX(writer->name_states->len, name->id + 1));
	g_array_index(writer->name_states, WriterName, name->id).defined = true;
}

void
trace_writer_extent(TraceWriter *writer, TraceConnection *connection, TraceRecordKind kind,
                    int64_t time_ns, TraceExtent extent)
{
	if (writer->paused)
		return;
	prepare_at(writer, connection, time_ns);
	ADD_RECORD(writer, kind == TRACE_HOLE ? TAG_HOLE : TAG_UNDECODED, extent.direction,
	           extent.offset, extent.length);
}

void
trace_writer_stall(TraceWriter *writer, TraceConnection *connection, int64_t begin_ns,
                   TraceStall stall)
{
	if (writer->paused)
		return;
	prepare_at(writer, connection, begin_ns);
	ADD_RECORD(writer, TAG_STALL, stall.direction, MAX(stall.end_ns - begin_ns, 0));
}

void
trace_writer_wait(TraceWriter *writer, TraceConnection *connection, TraceWait wait)
{
	if (writer->paused)
		return;

	const Expected *expected = prepare_quickly(writer, connection);

	ADD_RECORD(writer, TAG_WAIT, fold(wait.x_seq - expected->x_seq), wait.stack_id,
	           wait.thread);
}

void
trace_writer_thread(TraceWriter *writer, TraceConnection *connection, uint32_t thread,
                    uint32_t stack_id)
{
	((WriterConnection *)connection)->thread = thread;
	((WriterConnection *)connection)->stack_id = stack_id;
	if (writer->paused || !thread)
		return;
	writer_prepare(writer, (WriterConnection *)connection);
	ADD_RECORD(writer, TAG_THREAD, thread, stack_id);
}

void
trace_writer_sleep(TraceWriter *writer, TraceConnection *connection, int64_t end_ns,
                   TraceSleep sleep)
{
	if (writer->paused)
		return;
	prepare_at(writer, connection, end_ns);
	ADD_RECORD(writer, TAG_SLEEP, sleep.length_ns, sleep.thread, sleep.end);
}

void
trace_writer_hold(TraceWriter *writer, TraceConnection *connection, TraceHold hold)
{
	if (writer->paused)
		return;
	writer_prepare(writer, (WriterConnection *)connection);
	ADD_RECORD(writer, TAG_HOLD, hold.held_ns, hold.removed_ns, hold.stopped);
}

void
trace_writer_compression(TraceWriter *writer, TraceConnection *connection,
                         TraceCompression compression)
{
	unsigned *written = &((WriterConnection *)connection)->per_mille[compression.direction];

	if (writer->paused || *written == compression.per_mille)
		return;
	*written = compression.per_mille;
	writer_prepare(writer, (WriterConnection *)connection);
	ADD_RECORD(writer, TAG_COMPRESSION, compression.direction, compression.per_mille);
}

void
trace_writer_atom(TraceWriter *writer, TraceConnection *connection, TraceAtom atom)
{
	writer_prepare(writer, (WriterConnection *)connection);

	uint8_t *payload = begin_record(writer, TAG_ATOM);

	add_number(writer, atom.atom);
	add_string(writer, atom.name);
	end_record(writer, payload);
}

void
trace_writer_window(TraceWriter *writer, TraceConnection *connection, TraceWindow window)
{
	writer_prepare(writer, (WriterConnection *)connection);
	ADD_RECORD(writer, TAG_WINDOW, window.id, window.parent);
}

static void
end_standing_record(TraceWriter *writer, uint8_t *payload)
{
	uint8_t *record = payload - MAX_LENGTH_PREFIX - 1;

	end_record(writer, payload);
	g_ptr_array_add(writer->standing, g_bytes_new(record, writer->at - record));
}

void
trace_writer_stack(TraceWriter *writer, const TraceStack *stack)
{
	writer_prepare(writer, NULL);

	uint8_t *payload = begin_record(writer, TAG_STACK);
	unsigned n_frames = MIN(stack->n_frames, TRACE_MAX_FRAMES);

	add_number(writer, stack->id);
	add_number(writer, n_frames);
	for (const TraceFrame *frame = stack->frames; frame < stack->frames + n_frames; frame++) {
		add_string(writer, frame->function);
		add_string(writer, frame->file);
		add_string(writer, frame->module);
		add_number(writer, frame->line);
		add_number(writer, frame->offset);
	}
	for (unsigned i = 0; i < n_frames; i++)
		add_string(writer, stack->frames[i].build_id);
	end_standing_record(writer, payload);
}

void
trace_writer_mark(TraceWriter *writer, int64_t time_ns, TraceMark mark)
{
	if (mark.kind == TRACE_MARK_PAUSE || mark.kind == TRACE_MARK_RESUME)
		writer->paused = mark.kind == TRACE_MARK_PAUSE;
	prepare_at(writer, NULL, time_ns);

	uint8_t *payload = begin_record(writer, TAG_MARK);

	add_number(writer, mark.kind);
	if (mark.name)
		add_string(writer, mark.name);
	end_record(writer, payload);
	for (GList *link = writer->connections.head; link && mark.kind == TRACE_MARK_RESUME;
	     link = link->next) {
		WriterConnection *connection = link->data;

		trace_writer_thread(writer, &connection->public, connection->thread,
		                    connection->stack_id);
	}
}

void
trace_writer_caveat(TraceWriter *writer, TraceCaveatKind kind, uint64_t count)
{
	writer_prepare(writer, NULL);
	ADD_RECORD(writer, TAG_CAVEAT, kind, count);
}

void
trace_writer_info(TraceWriter *writer, const char *key, const char *value)
{
	writer_prepare(writer, NULL);

	uint8_t *payload = begin_record(writer, TAG_INFO);

	add_string(writer, key);
	add_string(writer, value);
	end_standing_record(writer, payload);
}
