/* Estimates the link to one server as the trace goes by: its round-trip time, rate and segment
 * size. All connections to the server share it.
 *
 * The near end is the one that the capture was made beside: its packets are seen before they cross
 * the link, and the far end's after. */
#pragma once

#include "analyse/network/stream.h"
#include "analyse/report.h"

enum {
	PATH_PROBES = 256, /* more than the steps that wait in a StepQueue */
	PATH_SPACINGS = 31,
};

typedef struct {
	int64_t time_ns, delay_ns;
} PathProbe;

/* A stretch of the trace with one round-trip time. */
typedef struct {
	int64_t begin_ns, median_ns;
	int64_t lower_ns, upper_ns; /* quartiles */
	double sum_s;
	uint64_t count;
} PathLevel;

typedef struct {
	GHashTable *by_server; /* that of its Paths */
	uint32_t server_id;
	uint16_t port;
	unsigned connections;
	int64_t closed_ns;
	bool tcp;
	TraceDirection outward;               /* the direction in which the near end sends */
	int64_t tcp_rtt_ns[TRACE_DIRECTIONS]; /* from the place of capture to each receiver */
	SegmentSize segment;
	bool segment_learnt;
	bool delays; /* it held up a setup or its ACK, so is not local, however quick at times */

	uint64_t answers, probes;
	uint64_t crossings; /* seen at the server: writes that passed an answer on its way */
	int64_t least_ns;   /* the quickest answer */
	PathProbe *recent;  /* a ring of PATH_PROBES, or NULL */
	uint64_t limit_for; /* the block of probes that `limit_ns` is from, plus 1 */
	int64_t limit_ns;   /* the most that the link's round trip takes there */
	GArray *levels;     /* PathLevel */

	float spacings[PATH_SPACINGS]; /* nanoseconds for each IP byte */
	uint64_t n_spacings;
	double ns_per_byte; /* their median; 0 if unknown */

	uint64_t bytes[TRACE_DIRECTIONS];
	uint64_t drained_bytes; /* of requests, known to have crossed */
	int64_t data_ns[TRACE_DIRECTIONS];
	int64_t backlog_ns; /* from the near end's last packet until the link has carried it */
} Path;

/* The paths of a trace. All zero is none. */
typedef struct {
	GHashTable *by_server, *idle_by_port;
	Path *busiest; /* of those that have been forgotten */
} Paths;

Path *paths_enter(Paths *paths, const TraceConnection *connection, int64_t time_ns);
void paths_leave(Paths *paths, Path *path, int64_t time_ns);
void paths_clear(Paths *paths);
/* Describes the path that had most round trips. */
void paths_report(const Paths *paths, Report *report);

/* A setup showed that the server has a new id, while earlier connections may still be closing. */
void path_rename_server(Path *path, uint32_t server_id);
/* A handshake took these times from the place of capture to the server and to the client. */
void path_handshake(Path *path, int64_t to_server_ns, int64_t to_client_ns);
/* Takes each packet with payload. */
void path_carry(Path *path, const TracePacket *packet);
/* The link delivered `payload` bytes, sent back to back, this long after those before them. */
void path_spacing(Path *path, uint32_t payload, int64_t gap_ns);
/* An answer began this long after its query. A `probe` is one that nothing queued ahead of, and
 * that gave the server no work that we know of. */
void path_answered(Path *path, int64_t time_ns, int64_t delay_ns, bool probe);

/* In a capture at the server, a write came that did not acknowledge the last answer. */
static inline void
path_crossed(Path *path)
{
	path->crossings++;
}

/* The most that a round trip on the link took around the time when `probes` had been taken. */
int64_t path_latency_limit_ns(Path *path, uint64_t probes);

/* The same for the latest answer. */
static inline int64_t
path_present_limit_ns(const Path *path)
{
	return MAX(path->least_ns, path->limit_ns);
}

/* A round trip spent this long on the link; for the report's mean. */
void path_count_latency(Path *path, int64_t latency_ns);

static inline int64_t
path_tcp_rtt_ns(const Path *path)
{
	return path->tcp_rtt_ns[TRACE_TO_SERVER] + path->tcp_rtt_ns[TRACE_TO_CLIENT];
}

/* The round trip from the place of capture to the client, if that lies across the link. */
static inline int64_t
path_unseen_ns(const Path *path)
{
	return path->outward == TRACE_TO_CLIENT ? path->tcp_rtt_ns[TRACE_TO_CLIENT] : 0;
}

/* Whether the answers come from much further than the ACKs do, as behind ssh -X. */
bool path_is_tunnel(const Path *path);

/* The round trips from a connection's first write to its answer. A tunnel accepts a connection at
 * once, and opens its own channel only then. */
static inline int
path_setup_rounds(const Path *path)
{
	return path_is_tunnel(path) ? 2 : 1;
}

/* The time that the link took over a full packet from the server, before the capture saw it. */
static inline int64_t
path_arrival_ns(const Path *path, uint32_t payload)
{
	return path->outward == TRACE_TO_SERVER && payload >= path->segment.payload
	               ? MIN(wire_bytes(path->segment, payload) * path->ns_per_byte, INT32_MAX)
	               : 0;
}

/* Whether there is no network at all: a relay beside its server. */
static inline bool
path_is_socket(const Path *path)
{
	return !path->tcp && !path_is_tunnel(path);
}
