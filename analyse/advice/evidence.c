/* What the trace shows of each avoidable delay. */
#include "analyse/advice/evidence.h"

#include <string.h>

#include "analyse/base/units.h"

#define SLOW_ANSWER (40 * MILLISECOND)
#define SHORTEST_STALL_BY_GRAB (10 * MILLISECOND)

enum {
	/* So many other waits part two clusters. */
	WAITS_BETWEEN_CLUSTERS = 16,
	ROUNDS_IF_WINDOW_LIMITED = 8,
};

static void
case_free(void *data)
{
	Case *this = data;

	tally_clear(&this->labels);
	tally_clear(&this->subjects);
	tally_clear(&this->stacks);
	g_free(this);
}

void
evidence_init(Evidence *evidence)
{
	*evidence = (Evidence){ .cases = g_ptr_array_new_with_free_func(case_free) };
}

void
evidence_clear(Evidence *evidence)
{
	g_ptr_array_unref(evidence->cases);
	cover_clear(&evidence->stalled_by_grabs);
}

/* Counts one more instance of a fault: with `own`, under that request; otherwise all together. */
static Case *
charge(Evidence *evidence, Fault fault, Entry *own, int64_t begin_ns, int64_t end_ns)
{
	if (own && !own->cases)
		own->cases = g_new0(Case *, FAULTS);

	Case **slot = own ? &own->cases[fault] : &evidence->shared[fault];

	if (!*slot) {
		*slot = g_new(Case, 1);
		**slot = (Case){ .fault = fault, .entry = own };
		g_ptr_array_add(evidence->cases, *slot);
	}

	Case *this = *slot;

	if (!this->count++ || evidence->waits - this->last_wait > WAITS_BETWEEN_CLUSTERS)
		this->cluster = (Cluster){ .begin_ns = begin_ns };
	this->cluster.end_ns = end_ns;
	if (++this->cluster.count > this->largest.count)
		this->largest = this->cluster;
	this->last_wait = evidence->waits;
	return this;
}

static void
ungrab(Evidence *evidence, const TraceConnection *connection, int64_t time_ns)
{
	if (evidence->grabber == connection) {
		evidence->grabber = NULL;
		evidence->ungrab_ns = time_ns;
	}
}

void
evidence_request(Evidence *evidence, Conduct *conduct, const TraceConnection *connection,
                 const TraceMessage *request, const Entry *entry)
{
	if (entry->role == ROLE_UNGRAB) {
		ungrab(evidence, connection, request->time_ns);
	} else if (entry->role == ROLE_GRAB && !evidence->grabber) {
		evidence->grabber = connection;
		evidence->grabber_id = connection->id;
		evidence->grab = entry;
		evidence->grab_ns = request->time_ns;
		evidence->ungrab_ns = INT64_MAX;
	} else if (entry->role == ROLE_CREATE_COLORMAP &&
	           argument(request, entry->other) == connection->server.root_visual) {
		conduct->true_colour_map = argument(request, entry->subject);
	}
}

/* Returns how much of a stall lay within another client's grab. */
static int64_t
blame_grab(Evidence *evidence, const TraceConnection *victim, int64_t begin_ns, int64_t end_ns)
{
	begin_ns = MAX(begin_ns, evidence->grab_ns);
	end_ns = MIN(end_ns, evidence->ungrab_ns);
	if (end_ns - begin_ns < SHORTEST_STALL_BY_GRAB || victim->id == evidence->grabber_id)
		return 0;

	Case *this = charge(evidence, FAULT_GRAB, NULL, begin_ns, end_ns);

	cover_add(&evidence->stalled_by_grabs, begin_ns, end_ns);
	this->entry = evidence->grab;
	this->lost_ns = evidence->stalled_by_grabs.total_ns;
	tally_add(&this->subjects, evidence->grabber_id);
	return end_ns - begin_ns;
}

void
evidence_bulk(Evidence *evidence, Entry *entry, const TraceMessage *message, int64_t transfer_ns)
{
	Case *this = charge(evidence, FAULT_TRANSFER, entry, message->time_ns - transfer_ns,
	                    message->time_ns);

	this->bytes += message->length;
}

static bool
is_true_colour(const Conduct *conduct, const TraceServer *server, uint32_t colormap)
{
	return server->true_colour && colormap &&
	       (colormap == server->default_colormap || colormap == conduct->true_colour_map);
}

static bool
is_own(const TraceServer *server, uint32_t resource)
{
	return server->resource_mask &&
	       (resource & ~server->resource_mask) == server->resource_base;
}

static bool
is_known_ahead(Role role)
{
	return role == ROLE_INTERN_ATOM || role == ROLE_ATOM_NAME || role == ROLE_LOOKUP ||
	       role == ROLE_VERSION;
}

/* Each wait is put down to one fault at most, so that the savings add up. FAULTS if none. */
static Fault
diagnose(const Conduct *conduct, const Exchange *exchange)
{
	const TraceServer *server = &exchange->wait.connection->server;
	const Query *query = &exchange->query;
	Role role = query->entry->role;

	if (exchange->wait.kind == WAIT_EVENT)
		return FAULT_EVENT_WAIT;
	if (role == ROLE_ALLOC_COLOUR && is_true_colour(conduct, server, query->subject))
		return FAULT_TRUE_COLOUR;
	if (role == ROLE_DESCRIBE && is_own(server, query->subject) && exchange->answers <= 2)
		return FAULT_OWN_RESOURCE;
	if (exchange->repeat)
		return FAULT_REPEAT;
	if (exchange->answers > 2 || !exchange->answers || role == ROLE_POLL)
		return FAULTS;
	if (role == ROLE_SYNC)
		return exchange->failed || exchange->answers > 1 ? FAULTS : FAULT_SYNC;
	return is_known_ahead(role) || conduct->last_wait == query->entry ? FAULT_SERIAL : FAULTS;
}

static const char *
label_of(Fault fault, const Exchange *exchange)
{
	const Query *query = &exchange->query;

	if (fault == FAULT_EVENT_WAIT)
		return exchange->wait.event->text;
	if (query->entry->role == ROLE_SYNC)
		return query->before && query->before != query->entry
		               ? query->before->traffic.name->text
		               : NULL;
	if (query->entry->role == ROLE_VERSION && fault == FAULT_SERIAL)
		return query->entry->traffic.name->text;
	return query->label;
}

/* Of the requests that open extensions, the one whose name best stands for them all. */
static bool
is_plainer(const Entry *entry, const Entry *other)
{
	const char *name = entry->traffic.name->text, *other_name = other->traffic.name->text;

	return g_str_has_suffix(name, "Version") &&
	       (!g_str_has_suffix(other_name, "Version") || strlen(name) < strlen(other_name));
}

static Case *
charge_wait(Evidence *evidence, Fault fault, const Exchange *exchange, int64_t lost_ns)
{
	const Query *query = &exchange->query;
	const Wait *wait = &exchange->wait;
	/* Each extension is asked its version once, so those waits are a fault only together. */
	bool together = fault == FAULT_SERIAL && query->entry->role == ROLE_VERSION;
	Case *this = charge(evidence, fault, together ? NULL : query->entry, wait->begin_ns,
	                    wait->end_ns);

	if (!this->entry || (together && is_plainer(query->entry, this->entry)))
		this->entry = query->entry;
	if (this->until_ns > wait->begin_ns && wait->end_ns > wait->begin_ns)
		this->overlaps += (double)(MIN(this->until_ns, wait->end_ns) - wait->begin_ns) /
		                  (wait->end_ns - wait->begin_ns);
	this->until_ns = MAX(this->until_ns, wait->end_ns);
	this->lost_ns += lost_ns;
	tally_add(&this->labels, (uintptr_t)label_of(fault, exchange));
	tally_add(&this->stacks, wait->stack_id);
	if (fault == FAULT_OWN_RESOURCE)
		tally_add(&this->subjects, query->subject);
	return this;
}

void
evidence_wait(Evidence *evidence, Conduct *conduct, const Exchange *exchange, int64_t server_ns)
{
	const Wait *wait = &exchange->wait;
	const Entry *entry = exchange->query.entry;

	evidence->waits++;
	if (server_ns >= SHORTEST_STALL_BY_GRAB)
		server_ns -= blame_grab(evidence, wait->connection, wait->begin_ns,
		                        wait->begin_ns + server_ns);
	if (!entry)
		return;
	if (wait->kind == WAIT_REPLY && server_ns >= SLOW_ANSWER) {
		charge_wait(evidence, FAULT_SLOW_SERVER, exchange, server_ns);
		server_ns = 0;
	}

	Fault fault = diagnose(conduct, exchange);

	conduct->last_wait = entry;
	if (fault == FAULTS)
		return;

	/* A request that is no longer made costs the server and the link nothing either. */
	bool removed =
		fault == FAULT_TRUE_COLOUR || fault == FAULT_OWN_RESOURCE || fault == FAULT_REPEAT;
	Case *this = charge_wait(evidence, fault, exchange,
	                         exchange->crossing.latency_ns + (removed ? MAX(server_ns, 0) : 0));

	if (removed && exchange->bytes < SEGMENT_PAYLOAD)
		this->bytes += exchange->bytes;
	if (fault == FAULT_SERIAL && is_known_ahead(entry->role)) {
		this->needed += !(conduct->roles_asked & 1u << entry->role);
		conduct->roles_asked |= 1u << entry->role;
	}
}

void
evidence_silence(Evidence *evidence, Conduct *conduct, const TraceConnection *connection,
                 const TracePacket *packet, const Silence *silence)
{
	Held *held = &conduct->held[packet->direction];
	int64_t length_ns = silence->end_ns - silence->begin_ns;

	if (packet->direction == TRACE_TO_SERVER &&
	    blame_grab(evidence, connection, silence->closed_ns, silence->opened_ns))
		return;
	if (silence->nagle) {
		Case *this =
			charge(evidence, FAULT_NAGLE, NULL, silence->begin_ns, silence->end_ns);

		this->lost_ns += length_ns;
		tally_add(&this->labels,
		          (uintptr_t)(packet->direction == TRACE_TO_SERVER ? "client" : "server"));
		return;
	}
	held->bytes += packet->length;
	held->time_ns += length_ns;
	held->begin_ns = held->begin_ns ?: silence->begin_ns;
	held->end_ns = silence->end_ns;
}

void
evidence_close(Evidence *evidence, const Conduct *conduct, const TraceConnection *connection,
               const Stream streams[TRACE_DIRECTIONS], const Path *path, int64_t time_ns)
{
	int64_t rtt_ns = path_tcp_rtt_ns(path);

	ungrab(evidence, connection, time_ns);
	for (int direction = 0; direction < TRACE_DIRECTIONS && rtt_ns >= MILLISECOND;
	     direction++) {
		const Held *held = &conduct->held[direction];
		double rounds = (double)held->time_ns / rtt_ns;
		uint32_t window = streams[direction].largest_window;

		/* The window is the limit if most of one crosses in each round trip. */
		if (!window || rounds < ROUNDS_IF_WINDOW_LIMITED ||
		    held->bytes < 0.6 * rounds * window)
			continue;

		Case *this = charge(evidence, FAULT_WINDOW, NULL, held->begin_ns, held->end_ns);

		this->lost_ns += held->time_ns;
		this->bytes += held->bytes;
		this->window = window;
	}
}
