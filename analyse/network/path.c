/* Estimates the link to one server as the trace goes by. */
#include "analyse/network/path.h"

#include <stdlib.h>

#include "analyse/thresholds.h"

enum {
	/* The round-trip time is judged for so many probes at once, from twice as many. */
	BLOCK = 8,
	MOST_LEVELS = 16,
	FIRST_SSH_PORT = 6010,
	SMALLEST_SEGMENT = 504, /* at the least MTU that IPv4 allows */
};

static void
path_free(Path *path)
{
	if (!path)
		return;
	g_free(path->recent);
	g_array_unref(path->levels);
	g_free(path);
}

static uint64_t
round_trips(const Path *path)
{
	uint64_t count = 0;

	for (unsigned i = 0; path && i < path->levels->len; i++)
		count += g_array_index(path->levels, PathLevel, i).count;
	return count;
}

static void
forget(Paths *paths, Path *path)
{
	bool busier = path && (!paths->busiest || round_trips(path) > round_trips(paths->busiest));

	path_free(busier ? paths->busiest : path);
	paths->busiest = busier ? path : paths->busiest;
}

static Path *
path_new(const TraceConnection *connection)
{
	Path *path = g_new0(Path, 1);

	path->port = connection->server_port;
	path->tcp = connection->flags & TRACE_CONNECTION_TCP;
	path->segment = segment_size(LINK_DEFAULT_MTU, connection->flags & TRACE_CONNECTION_IPV6);
	path->levels = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(PathLevel)), 1);
	return path;
}

Path *
paths_enter(Paths *paths, const TraceConnection *connection, int64_t time_ns)
{
	void *id = GUINT_TO_POINTER(connection->server_id);
	void *port = GUINT_TO_POINTER(connection->server_port);

	if (!paths->by_server) {
		paths->by_server = g_hash_table_new(NULL, NULL);
		paths->idle_by_port = g_hash_table_new(NULL, NULL);
	}

	Path *path = g_hash_table_lookup(paths->by_server, id);

	if (!path) {
		/* A server that resets has a new id and the same link. A port that ssh gives to
		 * another user has not, but that takes a login. */
		path = g_hash_table_lookup(paths->idle_by_port, port);
		g_hash_table_remove(paths->idle_by_port, port);
		if (path && path->server_id != connection->server_id && path->port &&
		    time_ns - path->closed_ns > QUEUE_DRAIN_NS)
			forget(paths, g_steal_pointer(&path));
		path = path ?: path_new(connection);
		path->by_server = paths->by_server;
		path->server_id = connection->server_id;
		g_hash_table_insert(paths->by_server, id, path);
	}
	path->connections++;
	return path;
}

void
paths_leave(Paths *paths, Path *path, int64_t time_ns)
{
	void *port = GUINT_TO_POINTER(path->port);

	if (--path->connections)
		return;
	path->closed_ns = time_ns;
	g_hash_table_remove(paths->by_server, GUINT_TO_POINTER(path->server_id));
	forget(paths, g_hash_table_lookup(paths->idle_by_port, port));
	g_hash_table_insert(paths->idle_by_port, port, path);
}

static GList *
list_paths(const Paths *paths)
{
	GList *list = paths->busiest ? g_list_prepend(NULL, paths->busiest) : NULL;

	if (!paths->by_server)
		return list;
	list = g_list_concat(list, g_hash_table_get_values(paths->by_server));
	return g_list_concat(list, g_hash_table_get_values(paths->idle_by_port));
}

void
paths_clear(Paths *paths)
{
	g_list_free_full(list_paths(paths), (GDestroyNotify)path_free);
	g_clear_pointer(&paths->by_server, g_hash_table_unref);
	g_clear_pointer(&paths->idle_by_port, g_hash_table_unref);
}

static double
mean_s(const PathLevel *level)
{
	return level->count ? level->sum_s / level->count : NAN;
}

void
paths_report(const Paths *paths, Report *report)
{
	g_autoptr(GList) list = list_paths(paths);
	const Path *path = NULL;

	report->path = (ReportPath){ .rtt_s = NAN, .tcp_rtt_s = NAN, .rate_bps = NAN };
	for (GList *link = list; link; link = link->next)
		if (!path || round_trips(link->data) > round_trips(path))
			path = link->data;
	if (!path)
		return;

	const PathLevel *levels = (PathLevel *)path->levels->data, *usual = levels;
	/* With jitter, a quick handshake says nothing of the link. */
	bool by_chance = path->delays && !path_is_tunnel(path) &&
	                 path_tcp_rtt_ns(path) < REMOTE_RTT_NS / 2 &&
	                 levels->median_ns >= REMOTE_RTT_NS;
	bool limited = path->ns_per_byte > 8e9 / FASTEST_RATE_BPS && !path_is_tunnel(path);

	for (const PathLevel *level = levels + 1; level < levels + path->levels->len; level++) {
		ReportRttChange change = { seconds(level->begin_ns - report->origin_ns),
			                   seconds(level[-1].median_ns),
			                   seconds(level->median_ns) };

		g_array_append_val(report->rtt_changes, change);
		report_add_caveat(
			report, "At %s the round-trip time %s from %s to about %s.%s",
			quantity_time(change.time_s).text,
			change.to_s > change.from_s ? "rose" : "fell",
			quantity_time(change.from_s).text, quantity_time(change.to_s).text,
			path_is_tunnel(path) && change.to_s > change.from_s
				? " The tunnel hides whether other traffic, such as a download, "
				  "filled the link or the server slowed down."
				: "");
		usual = level->count > usual->count ? level : usual;
	}
	if (path->crossings >= MAX(FEWEST_WAITS, NOTABLE_SHARE * path->answers))
		report_add_caveat(
			report,
			"The client often wrote while answers were on their way. From the server's "
			"end it cannot be told which it waited for, so the round trips and "
			"predictions may be far out: capture at the client's end.");
	report->path = (ReportPath){
		.rtt_s = mean_s(usual),
		.tcp_rtt_s =
			path_tcp_rtt_ns(path) && !by_chance ? seconds(path_tcp_rtt_ns(path)) : NAN,
		.rate_bps = limited ? 8e9 / path->ns_per_byte : NAN,
		.segment_bytes = path->segment_learnt ? path->segment.payload : 0,
		.tunnel = path_is_tunnel(path),
		.at_server = path->outward == TRACE_TO_CLIENT,
	};
}

void
path_rename_server(Path *path, uint32_t server_id)
{
	if (g_hash_table_contains(path->by_server, GUINT_TO_POINTER(server_id)))
		return;
	g_hash_table_remove(path->by_server, GUINT_TO_POINTER(path->server_id));
	g_hash_table_insert(path->by_server, GUINT_TO_POINTER(server_id), path);
	path->server_id = server_id;
}

void
path_handshake(Path *path, int64_t to_server_ns, int64_t to_client_ns)
{
	if (path_tcp_rtt_ns(path) && to_server_ns + to_client_ns >= path_tcp_rtt_ns(path))
		return;
	path->tcp_rtt_ns[TRACE_TO_SERVER] = to_server_ns;
	path->tcp_rtt_ns[TRACE_TO_CLIENT] = to_client_ns;
	path->outward = to_client_ns > MAX(to_server_ns, REMOTE_RTT_NS / 4) ? TRACE_TO_CLIENT
	                                                                    : TRACE_TO_SERVER;
}

bool
path_is_tunnel(const Path *path)
{
	/* The setup alone may have found a local server busy. */
	if (path->answers < 2 || path->least_ns < REMOTE_RTT_NS)
		return false;
	if (path_tcp_rtt_ns(path))
		return path->least_ns > TUNNEL_RATIO * path_tcp_rtt_ns(path);
	return !path->tcp || path->port >= FIRST_SSH_PORT;
}

/* A packet without PSH is one full segment or, with offloading, several. */
static void
learn_segment(Path *path, uint32_t length)
{
	uint32_t divisor = length, rest = path->segment_learnt ? path->segment.payload : 0;

	while (rest) {
		uint32_t next = divisor % rest;

		divisor = rest;
		rest = next;
	}
	if (divisor >= SMALLEST_SEGMENT) {
		path->segment.payload = divisor;
		path->segment_learnt = true;
	}
}

void
path_carry(Path *path, const TracePacket *packet)
{
	TraceDirection way = packet->direction;
	int64_t gap_ns = MAX(packet->time_ns - path->data_ns[way], 0);

	if ((packet->flags & (TRACE_PACKET_ACK | TRACE_PACKET_PSH | TRACE_PACKET_FIN)) ==
	            TRACE_PACKET_ACK &&
	    (packet->length != path->segment.payload || !path->segment_learnt))
		learn_segment(path, packet->length);
	if (way == path->outward && path->ns_per_byte > 0)
		path->backlog_ns =
			MIN(MAX(path->backlog_ns - gap_ns, 0) +
		                    wire_bytes(path->segment, packet->length) * path->ns_per_byte,
		            3600 * SECOND);
	if (way == TRACE_TO_SERVER && gap_ns > QUEUE_DRAIN_NS + path->backlog_ns)
		path->drained_bytes = path->bytes[way];
	path->bytes[way] += packet->length;
	path->data_ns[way] = packet->time_ns;
}

/* Sorts a few values. */
static void
sort(double *values, unsigned count)
{
	for (unsigned i = 1; i < count; i++) {
		double value = values[i];
		unsigned at = i;

		for (; at && values[at - 1] > value; at--)
			values[at] = values[at - 1];
		values[at] = value;
	}
}

/* The median leaves out the pauses of slow start, which come once in a round trip. */
void
path_spacing(Path *path, uint32_t payload, int64_t gap_ns)
{
	double sorted[PATH_SPACINGS];

	path->spacings[path->n_spacings++ % PATH_SPACINGS] =
		gap_ns / wire_bytes(path->segment, payload);
	if (path->n_spacings < 3 ||
	    (path->n_spacings > PATH_SPACINGS && path->n_spacings % PATH_SPACINGS))
		return;

	unsigned count = MIN(path->n_spacings, PATH_SPACINGS);

	for (unsigned i = 0; i < count; i++)
		sorted[i] = path->spacings[i];
	sort(sorted, count);
	/* A link spaces segments evenly. Jitter and busy hosts do not. */
	if (sorted[(count - 1) * 3 / 4] <= EVEN_SPACING * sorted[count / 4])
		path->ns_per_byte = sorted[(count - 1) / 2];
}

void
path_answered(Path *path, int64_t time_ns, int64_t delay_ns, bool probe)
{
	path->least_ns = path->answers++ ? MIN(path->least_ns, delay_ns) : delay_ns;
	if (path->outward == TRACE_TO_SERVER)
		path->backlog_ns = MIN(path->backlog_ns, delay_ns);
	if (!probe)
		return;
	path->recent = path->recent ?: g_new(PathProbe, PATH_PROBES);
	path->recent[path->probes++ % PATH_PROBES] = (PathProbe){ time_ns - delay_ns, delay_ns };
}

static bool
differs(double a, double b)
{
	return MAX(a, b) > RTT_CHANGE_FACTOR * MIN(a, b);
}

/* `sorted` holds the delays of the probes from `first` on. A change counts once three quarters of
 * them differ from three quarters of the earlier ones, which jitter does not bring about. */
static void
follow_level(Path *path, uint64_t first, const double *sorted, unsigned count)
{
	PathLevel *level = &g_array_index(path->levels, PathLevel, path->levels->len - 1);
	double median_ns = sorted[count / 2];
	double lower_ns = sorted[count / 4], upper_ns = sorted[count * 3 / 4];

	if (!level->median_ns) {
		level->median_ns = median_ns;
		level->lower_ns = lower_ns;
		level->upper_ns = upper_ns;
	}
	if (count < BLOCK || path->levels->len == MOST_LEVELS ||
	    (lower_ns <= RTT_CHANGE_FACTOR * level->upper_ns &&
	     upper_ns >= level->lower_ns / RTT_CHANGE_FACTOR))
		return;

	uint64_t at = first + count / 2;
	PathLevel next = { .median_ns = median_ns, .lower_ns = lower_ns, .upper_ns = upper_ns };

	while (at && path->probes - at < PATH_PROBES - 1 &&
	       differs(path->recent[(at - 1) % PATH_PROBES].delay_ns, level->median_ns))
		at--;
	next.begin_ns = MAX(path->recent[at % PATH_PROBES].time_ns, level->begin_ns);
	g_array_append_val(path->levels, next);
}

int64_t
path_latency_limit_ns(Path *path, uint64_t probes)
{
	int64_t handshake_ns = path->tcp_rtt_ns[TRACE_TO_SERVER];
	int64_t least_ns = path->least_ns;

	/* On a link that ACKs cross, the handshake is a probe too. */
	if (handshake_ns >= REMOTE_RTT_NS)
		least_ns = MIN(least_ns, handshake_ns);
	/* A local server's answers vary by its own doing. */
	if (!path->probes || (MAX(least_ns, handshake_ns) < REMOTE_RTT_NS && !path->delays)) {
		path->limit_for = 0;
		return path->limit_ns = least_ns * (1 + LOCAL_SPREAD);
	}

	uint64_t block = (MAX(probes, 1) - 1) / BLOCK, middle = block * BLOCK + BLOCK / 2;
	uint64_t end = MIN(middle + BLOCK, path->probes), first = end - MIN(end, 2 * BLOCK);
	unsigned count = end - first;
	double sorted[2 * BLOCK] = { 0 };

	if (path->limit_for == block + 1 && count == 2 * BLOCK)
		return path->limit_ns;
	for (unsigned i = 0; i < count; i++)
		sorted[i] = path->recent[(first + i) % PATH_PROBES].delay_ns;
	sort(sorted, count);
	follow_level(path, first, sorted, count);

	/* Tukey's fence: what lies beyond it is no jitter, so it is the server's. */
	double lower_ns = sorted[(count - 1) / 4], upper_ns = sorted[(count - 1) * 3 / 4];

	path->limit_for = block + 1;
	path->limit_ns = upper_ns + 1.5 * (upper_ns - lower_ns);
	/* Two probes cannot outvote a slow setup. */
	if (count <= 2)
		path->limit_ns = least_ns * (1 + LOCAL_SPREAD);
	return path->limit_ns;
}

void
path_count_latency(Path *path, int64_t latency_ns)
{
	PathLevel *level = &g_array_index(path->levels, PathLevel, path->levels->len - 1);

	/* The round trips at a change belong to neither level. */
	if (level->median_ns < REMOTE_RTT_NS || level->count < BLOCK ||
	    !differs(latency_ns, level->median_ns)) {
		level->sum_s += seconds(latency_ns);
		level->count++;
	}
}
