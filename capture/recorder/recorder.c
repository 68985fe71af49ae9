/* Turns byte streams into trace records. A sniffed connection goes through these states:
 *
 *     PENDING --> RECORDING       a setup opens one of its streams
 *        |  \        ^
 *        |  POSSIBLE-+            on a display's port: messages are found, or it may well be X
 *        v    |
 *     FOREIGN<+
 */
#include "capture/recorder.h"

#include "capture/recorder/candidate.h"
#include "capture/recorder/compression.h"
#include "capture/recorder/model_feed.h"
#include "capture/recorder/servers.h"
#include "capture/recorder/trace_sink.h"
#include "protocol/x11/wire/framer.h"

enum {
	MAX_HELD = 1024,           /* records held back, for one connection */
	MAX_HELD_IN_ALL = 1 << 19, /* beyond which each may have only MIN_HELD */
	MIN_HELD = 16,
	FAKE_INPUT_SIZE = 36,
};

typedef enum {
	CONNECTION_PENDING,
	CONNECTION_POSSIBLE,
	CONNECTION_RECORDING,
	CONNECTION_FOREIGN,
} RecorderState;

struct Recorder {
	TraceSink sink;
	RecorderSink further_sink;
	X11Context context;
	RecorderServers *servers;
	RecorderWatcher watcher;
	RecorderTotals totals;
	CompressionSampler sampler;
	unsigned n_held;
	bool trace_unwanted;
};

struct RecorderConnection {
	Recorder *recorder;
	RecorderState state;
	bool swapped; /* the caller's directions are the reverse of the true ones */
	RecorderEnds ends;
	int64_t opened_ns;
	uint64_t offsets[TRACE_DIRECTIONS]; /* in the caller's directions */
	Candidate candidate;

	RecorderServer *server;
	X11Framer *framer;
	TraceSinkConnection sink;
	ModelFeed model_feed;
	RecorderProgress progress;
	CompressionEstimate compression[TRACE_DIRECTIONS];
	bool had_keys; /* from then on its bytes may depend on them, and are not sampled */
};

Recorder *
recorder_new(TraceWriter *writer)
{
	Recorder *recorder = g_new0(Recorder, 1);

	trace_sink_init(&recorder->sink, writer);
	recorder->servers = servers_new();
	x11_context_init(&recorder->context, true);
	return recorder;
}

void
recorder_free(Recorder *recorder)
{
	if (!recorder)
		return;
	x11_context_clear(&recorder->context);
	trace_sink_clear(&recorder->sink);
	servers_free(recorder->servers);
	compression_sampler_clear(&recorder->sampler);
	g_free(recorder);
}

TraceWriter *
recorder_writer(Recorder *recorder)
{
	return recorder->sink.writer;
}

const RecorderTotals *
recorder_totals(const Recorder *recorder)
{
	return &recorder->totals;
}

void
recorder_keep_all_names(Recorder *recorder)
{
	g_clear_pointer(&recorder->sink.public_names, public_names_free);
	trace_writer_info(recorder->sink.writer, "names", "all");
}

void
recorder_discard_trace(Recorder *recorder)
{
	recorder->trace_unwanted = true;
}

void
recorder_add_sink(Recorder *recorder, RecorderSink sink)
{
	recorder->further_sink = sink;
	recorder->context.max_bytes = sink.max_bytes;
}

void
recorder_watch(Recorder *recorder, RecorderWatcher watcher)
{
	recorder->watcher = watcher;
}

void
recorder_assume_extension(Recorder *recorder, uint16_t server_port, const char *name, uint8_t major,
                          uint8_t first_event, uint8_t first_error)
{
	X11Catalogue *catalogue = recorder->context.catalogue;
	X11ExtensionCodes given = { x11_catalogue_extension(catalogue, name, strlen(name)),
		                    first_event, first_error };

	x11_catalogue_learn(catalogue, servers_assumed(recorder->servers, server_port), major,
	                    given);
}

/* Maps the caller's direction to the true one, and back. */
static TraceDirection
orient(const RecorderConnection *connection, TraceDirection direction)
{
	return direction ^ connection->swapped;
}

/* Calls the further sink, if it has that function. */
#define TELL_SINK(connection, function, ...)                                                       \
	do {                                                                                       \
		const RecorderSink *sink = &(connection)->recorder->further_sink;                  \
                                                                                                   \
		if (sink->function)                                                                \
			sink->function(sink->data,                                                 \
			               &(RecorderClient){ (connection)->sink.trace->id,            \
			                                  (connection)->server->model },           \
			               __VA_ARGS__);                                               \
	} while (0)

static void
write_packet(RecorderConnection *connection, const TracePacket *packet)
{
	Recorder *recorder = connection->recorder;
	TracePacket reversed;

	if (connection->swapped) {
		reversed = *packet;
		reversed.direction = orient(connection, packet->direction);
		packet = &reversed;
	}
	recorder->totals.packets++;
	if (recorder->watcher.packet)
		recorder->watcher.packet(recorder->watcher.data, connection, packet);
	trace_writer_packet(recorder->sink.writer, connection->sink.trace, packet);
}

static void
write_held(RecorderConnection *connection, const HeldRecord *held)
{
	Recorder *recorder = connection->recorder;
	TraceExtent extent;

	if (held->kind == TRACE_PACKET) {
		write_packet(connection, &held->packet);
		return;
	}
	extent = held->extent;
	extent.direction = orient(connection, extent.direction);
	if (held->kind == TRACE_UNDECODED)
		recorder->totals.undecoded_bytes += extent.length;
	trace_writer_extent(recorder->sink.writer, connection->sink.trace, held->kind,
	                    held->time_ns, extent);
	TELL_SINK(connection, gap, (X11Direction)extent.direction, held->time_ns, extent.length,
	          held->kind == TRACE_HOLE);
}

static void
drop_backlog(RecorderConnection *connection)
{
	connection->recorder->n_held -= candidate_n_held(&connection->candidate);
	candidate_clear(&connection->candidate);
}

static void
start_recording(RecorderConnection *connection, bool mid_stream)
{
	Recorder *recorder = connection->recorder;
	const RecorderEnds *ends = &connection->ends;
	const Candidate *candidate = &connection->candidate;

	connection->state = CONNECTION_RECORDING;
	connection->sink.trace = trace_writer_open(
		recorder->sink.writer, connection->opened_ns,
		ends->flags | (mid_stream ? TRACE_CONNECTION_MID_STREAM : 0), ends->client.port,
		ends->server.port, servers_id(recorder->servers, connection->server));
	if (mid_stream)
		x11_server_join(connection->server->model, connection->sink.trace->id, 0, 0, NULL,
		                0);
	recorder->totals.connections++;
	/* Before its first packet, so that a reader knows whose that is. */
	if (recorder->watcher.opened && ends->flags & TRACE_CONNECTION_TCP)
		recorder->watcher.opened(recorder->watcher.data, connection, ends);
	for (unsigned i = 0; i < candidate_n_held(candidate); i++)
		write_held(connection, &g_array_index(candidate->backlog, HeldRecord, i));
	drop_backlog(connection);
}

/* The framer may be what led here, so it is freed later. */
static void
reject(RecorderConnection *connection)
{
	connection->state = CONNECTION_FOREIGN;
	drop_backlog(connection);
}

/* No messages have been found, and there is no more waiting for them. The packets are still worth
 * having if X could well have yielded none: most bytes were lost, or some `look_like_x`. */
static void
decide_without_proof(RecorderConnection *connection, bool look_like_x)
{
	const Candidate *candidate = &connection->candidate;

	if (connection->state == CONNECTION_POSSIBLE && !candidate_is_unlike_x(candidate) &&
	    (look_like_x || candidate->lost_bytes > candidate->captured_bytes)) {
		start_recording(connection, true);
		return;
	}
	if (x11_is_display_port(connection->ends.server.port) ||
	    x11_is_display_port(connection->ends.client.port))
		trace_writer_caveat(connection->recorder->sink.writer, TRACE_CAVEAT_UNRECOGNISED,
		                    1);
	reject(connection);
}

static bool
is_undecided(const RecorderConnection *connection)
{
	return connection->state == CONNECTION_PENDING || connection->state == CONNECTION_POSSIBLE;
}

static bool
has_payload(const RecorderConnection *connection)
{
	return connection->offsets[TRACE_TO_SERVER] > 0 || connection->offsets[TRACE_TO_CLIENT] > 0;
}

static void
hold(RecorderConnection *connection, const HeldRecord *held)
{
	Candidate *candidate = &connection->candidate;
	unsigned limit = connection->recorder->n_held < MAX_HELD_IN_ALL ? MAX_HELD : MIN_HELD;

	/* An idle connection's keep-alives are no reason to give it up. */
	if (candidate_n_held(candidate) >= limit && !has_payload(connection))
		drop_backlog(connection);
	candidate_hold(candidate, held);
	connection->recorder->n_held++;
	if (candidate_n_held(candidate) > limit)
		decide_without_proof(connection, candidate->looks_binary);
}

static void
write_or_hold(RecorderConnection *connection, const HeldRecord *held)
{
	if (connection->state == CONNECTION_RECORDING)
		write_held(connection, held);
	else if (is_undecided(connection))
		hold(connection, held);
}

static void
note_progress(RecorderProgress *progress, const X11Message *message)
{
	if (message->kind == X11_MESSAGE_REQUEST) {
		progress->last_request = message->x_seq;
		if (message->type->has_reply || !x11_type_is_known(message->type))
			progress->last_query = message->x_seq;
		return;
	}
	if (message->kind != X11_MESSAGE_EVENT)
		progress->last_answer = message->x_seq;
	progress->response_end = message->end_offset;
}

/* The framer has found X in the bytes. Returns false if that comes too late. */
static bool
accept_proof(RecorderConnection *connection, bool mid_stream)
{
	if (G_UNLIKELY(connection->state == CONNECTION_POSSIBLE))
		start_recording(connection, mid_stream);
	return connection->state == CONNECTION_RECORDING;
}

static bool
tells_of_keys(const X11Message *message)
{
	if (message->kind == X11_MESSAGE_REQUEST)
		return message->length == FAKE_INPUT_SIZE &&
		       g_str_equal(message->type->name, "XTEST:FakeInput");
	return message->meaning->input == X11_INPUT_KEY;
}

static void
on_message(void *data, const X11Message *message)
{
	RecorderConnection *connection = data;
	Recorder *recorder = connection->recorder;

	if (!accept_proof(connection, true))
		return;
	recorder->totals.messages++;
	connection->had_keys |= tells_of_keys(message);
	if (!recorder->trace_unwanted)
		trace_sink_message(&recorder->sink, &connection->sink, message);
	if (recorder->further_sink.message) {
		model_feed_message(&connection->model_feed, connection->server->model,
		                   connection->sink.trace->id, message);
		TELL_SINK(connection, message, message);
	}
	note_progress(&connection->progress, message);
}

static void
on_setup(void *data, const X11Setup *setup)
{
	RecorderConnection *connection = data;
	Recorder *recorder = connection->recorder;

	if (!accept_proof(connection, setup->server != NULL))
		return;
	if (setup->server && setup->server->status == X11_SETUP_ACCEPTED) {
		servers_accept(recorder->servers, connection->server, connection->sink.trace->id,
		               setup->server);
		connection->sink.trace->server_id = connection->server->id;
	}
	if (setup->server)
		connection->progress.response_end = setup->length;
	trace_sink_setup(&recorder->sink, &connection->sink, setup);
	TELL_SINK(connection, setup, setup);
}

static void
on_undecoded(void *data, X11Direction direction, int64_t time_ns, uint64_t offset, uint64_t length)
{
	RecorderConnection *connection = data;
	TraceExtent extent = { orient(connection, (TraceDirection)direction), offset, length };

	write_or_hold(connection, &(HeldRecord){ TRACE_UNDECODED, time_ns, .extent = extent });
}

static void
start_framing(RecorderConnection *connection)
{
	static const X11Sink sink = { NULL, on_message, on_setup, on_undecoded };
	Recorder *recorder = connection->recorder;

	connection->server = servers_acquire(recorder->servers, &connection->ends.server);
	connection->framer =
		x11_framer_new(&recorder->context, &connection->server->codes, &sink, connection);
}

RecorderConnection *
recorder_open(Recorder *recorder, const RecorderEnds *ends, int64_t time_ns)
{
	RecorderConnection *connection = g_new0(RecorderConnection, 1);

	connection->recorder = recorder;
	connection->ends = *ends;
	connection->opened_ns = time_ns;
	if (!(ends->flags & TRACE_CONNECTION_TCP)) {
		start_framing(connection);
		if (!ends->from_start)
			x11_framer_join(connection->framer);
		start_recording(connection, !ends->from_start);
	}
	return connection;
}

void
recorder_close(RecorderConnection *connection, int64_t time_ns)
{
	Recorder *recorder = connection->recorder;

	if (x11_is_display_port(connection->ends.server.port) &&
	    candidate_was_unanswered(&connection->candidate)) {
		recorder->totals.unanswered++;
		trace_writer_caveat(recorder->sink.writer, TRACE_CAVEAT_UNANSWERED, 1);
	}
	if (is_undecided(connection) && has_payload(connection))
		decide_without_proof(connection,
		                     connection->framer && x11_framer_has_hint(connection->framer));
	if (connection->state == CONNECTION_RECORDING) {
		unsigned n_cut = x11_framer_finish(connection->framer, time_ns);

		if (n_cut > 0)
			trace_writer_caveat(recorder->sink.writer, TRACE_CAVEAT_MESSAGE_CUT, n_cut);
		if (recorder->watcher.closing)
			recorder->watcher.closing(recorder->watcher.data, connection, time_ns);
		x11_server_leave(connection->server->model, connection->sink.trace->id);
		trace_sink_close(&recorder->sink, &connection->sink, time_ns);
	}
	drop_backlog(connection);
	x11_framer_free(connection->framer);
	model_feed_clear(&connection->model_feed);
	g_clear_pointer(&connection->server, server_release);
	g_free(connection);
}

bool
recorder_is_x(const RecorderConnection *connection)
{
	return connection->state == CONNECTION_RECORDING;
}

bool
recorder_is_foreign(const RecorderConnection *connection)
{
	return connection->state == CONNECTION_FOREIGN;
}

void
recorder_sample(RecorderConnection *connection, TraceDirection direction, const uint8_t *bytes,
                size_t length)
{
	Recorder *recorder = connection->recorder;
	CompressionPacket packet = { orient(connection, direction),
		                     !(connection->ends.flags & TRACE_CONNECTION_TCP), bytes,
		                     length, length };
	CompressionEstimate *estimate = &connection->compression[packet.direction];
	TraceCompression compression = { .direction = packet.direction };

	if (connection->state != CONNECTION_RECORDING || recorder->trace_unwanted)
		return;
	if (packet.direction == TRACE_TO_CLIENT)
		packet.readable = x11_framer_leading_replies(connection->framer, bytes, length);
	/* A client's first bytes hold its cookie. */
	compression.per_mille =
		connection->had_keys || (packet.direction == TRACE_TO_SERVER &&
	                                 !connection->offsets[direction])
			? compression_estimate_mean(estimate, &recorder->sampler, &packet)
			: compression_estimate_add(estimate, &recorder->sampler, &packet);
	trace_writer_compression(recorder->sink.writer, connection->sink.trace, compression);
}

void
recorder_packet(RecorderConnection *connection, const TracePacket *packet)
{
	if (G_LIKELY(connection->state == CONNECTION_RECORDING))
		write_packet(connection, packet);
	else
		write_or_hold(connection, &(HeldRecord){ TRACE_PACKET, .packet = *packet });
}

static void
frame(RecorderConnection *connection, TraceDirection direction, int64_t time_ns,
      const uint8_t *bytes, uint64_t length)
{
	x11_framer_feed(connection->framer, (X11Direction)orient(connection, direction), time_ns,
	                bytes, length);
}

/* Once there is a verdict, the framer is given the bytes that the candidate kept. */
static void
judge(RecorderConnection *connection, TraceDirection direction, int64_t time_ns,
      const uint8_t *bytes, uint64_t length)
{
	Candidate *candidate = &connection->candidate;
	RecorderEnds *ends = &connection->ends;
	bool swap = false;
	CandidateVerdict verdict =
		candidate_judge(candidate, ends, direction, bytes, length, &swap);

	if (verdict == VERDICT_FOREIGN)
		reject(connection);
	if (verdict == VERDICT_FOREIGN || verdict == VERDICT_PENDING)
		return;

	connection->swapped = swap;
	if (swap)
		*ends = (RecorderEnds){ ends->flags, false, ends->server, ends->client };
	connection->state = CONNECTION_POSSIBLE;
	start_framing(connection);
	if (verdict == VERDICT_X)
		start_recording(connection, orient(connection, direction) == TRACE_TO_CLIENT);
	for (TraceDirection side = 0; side <= TRACE_TO_CLIENT; side++) {
		const StreamStart *start = &candidate->starts[side];

		frame(connection, side, time_ns, start->bytes, start->have);
		frame(connection, side, time_ns, NULL, start->skipped);
	}
}

void
recorder_data(RecorderConnection *connection, TraceDirection direction, int64_t time_ns,
              const uint8_t *bytes, size_t length)
{
	connection->offsets[direction] += length;
	if (G_UNLIKELY(is_undecided(connection)))
		candidate_sample(&connection->candidate, bytes, length);
	if (G_UNLIKELY(connection->state == CONNECTION_PENDING) && length > 0)
		judge(connection, direction, time_ns, bytes, length);
	if (connection->state == CONNECTION_POSSIBLE || connection->state == CONNECTION_RECORDING)
		frame(connection, direction, time_ns, bytes, length);
}

void
recorder_hole(RecorderConnection *connection, TraceDirection direction, int64_t time_ns,
              uint64_t length)
{
	TraceExtent extent = { direction, connection->offsets[direction], length };

	write_or_hold(connection, &(HeldRecord){ TRACE_HOLE, time_ns, .extent = extent });
	recorder_data(connection, direction, time_ns, NULL, length);
}

void
recorder_stall(RecorderConnection *connection, int64_t begin_ns, TraceStall stall)
{
	stall.direction = orient(connection, stall.direction);
	if (connection->sink.trace)
		trace_writer_stall(connection->recorder->sink.writer, connection->sink.trace,
		                   begin_ns, stall);
}

void
recorder_client(RecorderConnection *connection, uint32_t pid, const char *program, bool watched)
{
	g_autofree char *name = NULL;

	if (!connection->sink.trace)
		return;
	name = g_strdup(program ? program : connection->sink.trace->program);
	trace_writer_client(connection->recorder->sink.writer, connection->sink.trace, pid, name,
	                    watched);
}

void
recorder_assume_setup(RecorderConnection *connection, const X11ServerSetup *setup)
{
	X11Server *model = connection->server->model;

	x11_server_join(model, connection->sink.trace->id, 0, 0, setup->screens, setup->n_screens);
	trace_sink_join(&connection->recorder->sink, &connection->sink, model,
	                &(X11Setup){ .time_ns = connection->opened_ns, .server = setup });
}

void
recorder_assume_atom(RecorderConnection *connection, uint32_t atom, const char *name)
{
	x11_server_name_atom(connection->server->model, atom, name);
}

void
recorder_assume_window(RecorderConnection *connection, TraceWindow window)
{
	x11_server_add_window(connection->server->model, window.id, window.parent);
	trace_writer_window(connection->recorder->sink.writer, connection->sink.trace, window);
}

void
recorder_assume_count(RecorderConnection *connection, uint64_t count)
{
	x11_numbering_set_count(x11_framer_numbering(connection->framer), count);
}

uint64_t
recorder_find_query(RecorderConnection *connection, uint64_t client_seq)
{
	const X11Numbering *numbering = x11_framer_numbering(connection->framer);
	uint16_t age = numbering->begun + numbering->shift - client_seq;
	uint64_t x_seq = numbering->begun - MIN(age, numbering->begun);
	uint32_t index = x11_numbering_search(numbering, x_seq);

	if (index < numbering->queries.count)
		return x11_numbering_query(numbering, index)->x_seq;
	return x_seq <= connection->progress.last_query ? x_seq : 0;
}

TraceConnection *
recorder_trace(RecorderConnection *connection)
{
	return connection->sink.trace;
}

const RecorderProgress *
recorder_progress(const RecorderConnection *connection)
{
	return &connection->progress;
}
