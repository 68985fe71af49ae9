/* Turns byte streams into trace records, for the sniffer and the relay alike.
 *
 * A sniffed connection may be anything, so nothing of it is written until its bytes prove it to be
 * X; its packets wait in a bounded backlog. `direction` is always the caller's belief: where the
 * bytes show that it has the ends the wrong way round, the recorder swaps them. */
#pragma once

#include "protocol/trace/writer.h"
#include "protocol/x11/model/server.h"
#include "protocol/x11/ports.h"
#include "protocol/x11/wire/message.h"

typedef struct Recorder Recorder;
typedef struct RecorderConnection RecorderConnection;

typedef struct {
	uint8_t address[16]; /* IPv4 as ::ffff:a.b.c.d; never written to the trace */
	uint16_t port;
} RecorderEnd;

typedef struct {
	unsigned flags;  /* TRACE_CONNECTION_TCP and _IPV6; without the first it is known to be X */
	bool from_start; /* the streams begin at their first byte, and `client` opened them */
	RecorderEnd client, server;
} RecorderEnds;

typedef struct {
	uint64_t connections, packets, messages, undecoded_bytes; /* of X alone */
	uint64_t unanswered; /* attempts to connect to a display's port */
} RecorderTotals;

/* Borrows the writer. Connections are closed before the recorder is freed. */
Recorder *recorder_new(TraceWriter *writer);
void recorder_free(Recorder *recorder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Recorder, recorder_free)

TraceWriter *recorder_writer(Recorder *recorder);
const RecorderTotals *recorder_totals(const Recorder *recorder);

/* Otherwise the trace keeps only the names that are public (recorder/public_names.h). */
void recorder_keep_all_names(Recorder *recorder);

/* Nobody will read the trace, so its messages and their compression are not worked out. */
void recorder_discard_trace(Recorder *recorder);

typedef struct {
	uint32_t id;       /* as in the trace */
	X11Server *server; /* up to date with the message */
} RecorderClient;

/* Gets what the trace does not keep. Any function may be NULL; what is passed lasts for the call.
 */
typedef struct {
	size_t max_bytes; /* of each message and setup */
	void (*setup)(void *data, const RecorderClient *client, const X11Setup *setup);
	void (*message)(void *data, const RecorderClient *client, const X11Message *message);
	/* Bytes that the capture `lost`, or else that belong to no message. */
	void (*gap)(void *data, const RecorderClient *client, X11Direction direction,
	            int64_t time_ns, uint64_t length, bool lost);
	void *data;
} RecorderSink;

/* At most one, before the first connection. */
void recorder_add_sink(Recorder *recorder, RecorderSink sink);

/* An extension's codes as a server gave them, for clients whose own queries are not seen. */
void recorder_assume_extension(Recorder *recorder, uint16_t server_port, const char *name,
                               uint8_t major, uint8_t first_event, uint8_t first_error);

RecorderConnection *recorder_open(Recorder *recorder, const RecorderEnds *ends, int64_t time_ns);
void recorder_close(RecorderConnection *connection, int64_t time_ns);

/* True once the connection is being recorded as X. */
bool recorder_is_x(const RecorderConnection *connection);
/* True once the connection is known not to be X: the caller may stop feeding it. */
bool recorder_is_foreign(const RecorderConnection *connection);

/* The payload of the packet that follows, if it is whole and next in its stream, for
 * TRACE_COMPRESSION.
 */
void recorder_sample(RecorderConnection *connection, TraceDirection direction, const uint8_t *bytes,
                     size_t length);

/* Each packet as seen, then the bytes that it puts in order, or that are known to be lost. */
void recorder_packet(RecorderConnection *connection, const TracePacket *packet);
void recorder_data(RecorderConnection *connection, TraceDirection direction, int64_t time_ns,
                   const uint8_t *bytes, size_t length);
void recorder_hole(RecorderConnection *connection, TraceDirection direction, int64_t time_ns,
                   uint64_t length);
void recorder_stall(RecorderConnection *connection, int64_t begin_ns, TraceStall stall);

/* Who the client is; this overrules the name in its WM_CLASS. */
void recorder_client(RecorderConnection *connection, uint32_t pid, const char *program,
                     bool watched);

/* For a connection that is known to be X but not `from_start`, whose packets must then be the
 * client's own writes and reads: what its server says. The range of ids is learnt from requests. */
void recorder_assume_setup(RecorderConnection *connection, const X11ServerSetup *setup);
void recorder_assume_atom(RecorderConnection *connection, uint32_t atom, const char *name);
void recorder_assume_window(RecorderConnection *connection, TraceWindow window);
/* The client had sent so many requests before its first packet. */
void recorder_assume_count(RecorderConnection *connection, uint64_t count);
/* The first unanswered query from the request that the client knows by this number on. Without
 * one, that request, if it is no later than the last query; or else 0. */
uint64_t recorder_find_query(RecorderConnection *connection, uint64_t client_seq);

/* For records that the caller writes itself. NULL until the connection is being recorded as X. */
TraceConnection *recorder_trace(RecorderConnection *connection);

typedef struct {
	uint64_t last_request;
	uint64_t last_query;   /* the last request that has, or may have, a reply */
	uint64_t last_answer;  /* the request of the last reply or error */
	uint64_t response_end; /* the offset just past the server's last whole message */
} RecorderProgress;

const RecorderProgress *recorder_progress(const RecorderConnection *connection);

/* `opened` is called as a sniffed connection proves to be X. The others are called for any X
 * connection, before its packet or its close is written. */
typedef struct {
	void (*opened)(void *data, RecorderConnection *connection, const RecorderEnds *ends);
	void (*packet)(void *data, RecorderConnection *connection, const TracePacket *packet);
	void (*closing)(void *data, RecorderConnection *connection, int64_t time_ns);
	void *data;
} RecorderWatcher;

void recorder_watch(Recorder *recorder, RecorderWatcher watcher);
