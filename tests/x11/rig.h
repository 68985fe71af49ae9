/* A recorder whose trace is read back for a test to look at. */
#pragma once

#include "capture/recorder.h"

typedef struct {
	int fd;
	TraceWriter *writer;
	Recorder *recorder;
} Rig;

typedef struct {
	uint16_t client_port;
	TraceMessage message; /* without its text */
} Seen;

typedef struct {
	TraceNames *names;
	GArray *messages;     /* of Seen */
	GString *log;         /* a line for each message and undecoded extent, if asked for */
	TraceConnection last; /* the last connection to close */
	X11Screen screens[X11_MAX_SCREENS]; /* of that one */
	GString *servers;                   /* each connection's server id, in order of closing */
	unsigned n_connections, n_packets;
	uint64_t decoded_bytes, undecoded_bytes;
	uint64_t caveats[TRACE_CAVEAT_KINDS];
} Outcome;

Rig rig_new(void);
/* A sniffed connection from port 40000. */
RecorderConnection *rig_open(Rig *rig, uint16_t server_port, bool from_start);

/* Also checks that each stream's setup, messages and undecoded bytes follow on without a gap. */
Outcome *rig_finish(Rig *rig, bool with_log);
void outcome_free(Outcome *outcome);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Outcome, outcome_free)

static inline const Seen *
outcome_message(const Outcome *outcome, unsigned index)
{
	return &g_array_index(outcome->messages, Seen, index);
}
