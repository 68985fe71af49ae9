/* Writes what the allow-lists let a trace keep of one connection's messages. */
#pragma once

#include "capture/recorder/allow_list.h"
#include "capture/recorder/constants.h"
#include "capture/recorder/public_names.h"
#include "protocol/trace/writer.h"
#include "protocol/x11/model/server.h"

/* What all connections share. */
typedef struct {
	TraceWriter *writer;
	AllowList *allow_list;
	PublicNames *public_names; /* NULL to keep all names */
} TraceSink;

/* All zero to begin. */
typedef struct {
	TraceConnection *trace;
	Constants *constants; /* NULL until they are needed */
	/* Only for a connection that began before the recording: */
	const X11Server *server;
	GHashTable *atoms_met;
} TraceSinkConnection;

void trace_sink_init(TraceSink *sink, TraceWriter *writer);
void trace_sink_clear(TraceSink *sink);

void trace_sink_setup(TraceSink *sink, TraceSinkConnection *connection, const X11Setup *setup);
/* In place of the setup. Atoms then get their names from `server`, as the client uses them. */
void trace_sink_join(TraceSink *sink, TraceSinkConnection *connection, const X11Server *server,
                     const X11Setup *setup);
void trace_sink_message(TraceSink *sink, TraceSinkConnection *connection,
                        const X11Message *message);
void trace_sink_close(TraceSink *sink, TraceSinkConnection *connection, int64_t time_ns);
