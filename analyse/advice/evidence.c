/* Sorts every wait, stall and large message into delays that are alike. */
#include "analyse/advice/evidence.h"

#include "analyse/thresholds.h"

enum {
	/* So many other waits part two runs. */
	WAITS_BETWEEN_RUNS = 16,
	ROUNDS_IF_WINDOW_LIMITED = 8,
	/* A selection in one piece takes two waits: one for its size, and one for itself. */
	WAITS_FOR_WHOLE_SELECTION = 2,
	/* Xlib and XCB keep shorter requests back, so the code that writes one did not make it. */
	UNBUFFERED_BYTES = 16 << 10,
	/* Beyond these, delays lose their call stacks, and programs are taken to be new. */
	MOST_DELAYS = 1 << 18,
	MOST_PROGRAMS = 1 << 12,
};

static unsigned
key_hash(const void *data)
{
	const DelayKey *key = data;

	return ((uintptr_t)key->type ^ (uintptr_t)key->question * 7) / 16 + key->stack_id * 8191 +
	       key->traits;
}

static gboolean
key_equal(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(DelayKey)) == 0;
}

static void
delays_free(void *data)
{
	Delays *delays = data;

	tally_clear(&delays->labels);
	tally_clear(&delays->subjects);
	g_free(delays);
}

void
evidence_init(Evidence *evidence, size_t n_costs)
{
	*evidence = (Evidence){
		.n_costs = n_costs,
		.delays = g_ptr_array_new_with_free_func(delays_free),
		.by_key = g_hash_table_new(key_hash, key_equal),
		.programs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
	};
}

void
evidence_clear(Evidence *evidence)
{
	g_hash_table_unref(evidence->by_key);
	g_hash_table_unref(evidence->programs);
	g_ptr_array_unref(evidence->delays);
	questions_clear(&evidence->questions);
	cover_clear(&evidence->stalled_by_grabs);
}

static Delays *
find_delays(Evidence *evidence, DelayKey key)
{
	if (evidence->latest && key_equal(evidence->latest, &key))
		return evidence->latest;

	Delays *delays = g_hash_table_lookup(evidence->by_key, &key);

	if (!delays && evidence->delays->len >= MOST_DELAYS && (key.stack_id || key.question))
		return find_delays(evidence, (DelayKey){ key.type, .traits = key.traits });
	if (!delays) {
		delays = g_malloc0(sizeof(Delays) + evidence->n_costs * sizeof(double));
		delays->key = key;
		delays->first_wait = evidence->waits;
		g_hash_table_add(evidence->by_key, delays);
		g_ptr_array_add(evidence->delays, delays);
	}
	return evidence->latest = delays;
}

static Delays *
add_delay(Evidence *evidence, DelayKey key, int64_t begin_ns, int64_t end_ns)
{
	Delays *delays = find_delays(evidence, key);

	if (!delays->count++ || evidence->waits - delays->last_wait > WAITS_BETWEEN_RUNS)
		delays->run = (DelayRun){ .begin_ns = begin_ns };
	delays->run.end_ns = end_ns;
	if (++delays->run.count > delays->longest_run.count)
		delays->longest_run = delays->run;
	delays->last_wait = evidence->waits;
	return delays;
}

/* Returns how much of a stall of the server's lay within another client's grab. */
static int64_t
add_grab(Evidence *evidence, uint32_t grabber, int64_t grabbed_ns, int64_t stall_ns, int64_t end_ns)
{
	int64_t length_ns = MIN(grabbed_ns, stall_ns);

	if (length_ns < SLOW_ANSWER_NS / 4)
		return 0;

	Delays *delays =
		add_delay(evidence, (DelayKey){ .traits = DELAY_GRAB }, end_ns - length_ns, end_ns);

	cover_add(&evidence->stalled_by_grabs, end_ns - length_ns, end_ns);
	delays->other_s = seconds(evidence->stalled_by_grabs.total_ns);
	tally_add(&delays->subjects, grabber);
	return length_ns;
}

/* A bit for each of the two extensions that the server hides from untrusted clients, and that
 * programs have slow substitutes for. A library that finds one goes on to ask its version. */
static unsigned
hidden_extension(const char *name)
{
	return g_str_has_prefix(name, "RENDER") | g_str_has_prefix(name, "XKEYBOARD") << 1;
}

void
evidence_note(Evidence *evidence, ConnectionEvidence *own, const MessageType *type,
              const TraceMessage *message)
{
	const char *name = type->name->text;

	if (type->role == X11_ROLE_PRESS && strstr(name, "KeyPress")) {
		evidence->keys++;
		evidence->key_ns = message->time_ns;
	} else if (type->role == X11_ROLE_PRESS) {
		evidence->key_ns = 0;
	} else if (type->role == X11_ROLE_QUERY_EXTENSION && message->text) {
		own->extensions_asked |= hidden_extension(message->text);
	} else if (type->role == X11_ROLE_VERSION) {
		own->extensions_used |= hidden_extension(name);
	} else if (type->role == X11_ROLE_INTERN_ATOM && message->text) {
		evidence->qt |= g_str_has_prefix(message->text, "_QT_");
	} else if (type->role == X11_ROLE_DESCRIBE) {
		own->measured = message_argument(message, type->subject);
	} else if (type->role == X11_ROLE_NONE && g_str_has_prefix(name, "GLX:Create")) {
		own->has_opengl = true;
	}
}

static uint32_t
connection_traits(const ConnectionEvidence *own)
{
	return own->traits | (own->extensions_asked == 3 && !own->extensions_used) * DELAY_HIDDEN;
}

void
evidence_bulk(Evidence *evidence, ConnectionEvidence *own, const MessageType *type,
              const TraceMessage *request, uint32_t stack_id)
{
	DelayKey key = { type, NULL, request->length >= UNBUFFERED_BYTES ? stack_id : 0,
		         DELAY_BYTES | connection_traits(own) };

	if (type->role == X11_ROLE_DRAW && type->width >= 0) {
		/* Mesa's software renderer asks the size of its window before each frame. */
		if (own->has_opengl && own->measured == message_argument(request, type->subject)) {
			key.traits |= DELAY_OPENGL;
			own->opengl_drawable = own->measured;
		}
		if (evidence->key_ns && request->time_ns - evidence->key_ns <= RESPONSE_NS)
			key.traits |= DELAY_AFTER_KEY;
	}

	Delays *delays = add_delay(evidence, key, request->time_ns, request->time_ns);

	delays->bytes += request->length;
	if (key.traits & DELAY_AFTER_KEY)
		tally_add(&delays->subjects, evidence->keys);
}

void
evidence_event(ConnectionEvidence *own, const MessageType *event)
{
	question_order_event(&own->order, event->name);
	if (event->role == X11_ROLE_SELECTION_NOTIFY ||
	    (!event->role && g_str_equal(event->name->text, "SelectionRequest"))) {
		own->selection_waits = 1;
		own->selection_events = 0;
	}
}

/* XOpenDisplay asks five things, and XCloseDisplay frees a GC and syncs. */
static bool
opens_or_closes(Evidence *evidence, ConnectionEvidence *own, const GraphWait *wait)
{
	const StepMessage *request = &wait->query.request;
	const char *program = wait->wait.connection->program;

	if (wait->wait.kind == WAIT_SETUP) {
		if (g_hash_table_contains(evidence->programs, program ?: ""))
			own->traits |= DELAY_REOPENED;
		else if (g_hash_table_size(evidence->programs) < MOST_PROGRAMS)
			g_hash_table_add(evidence->programs, g_strdup(program ?: ""));
		return true;
	}
	if (own->closing && request->type->role == X11_ROLE_SYNC && wait->query.before)
		return g_str_equal(wait->query.before->name->text, "FreeGC");
	if (own->opened)
		return false;

	const char *about = request->label ?: request->type->name->text;
	bool resources = g_str_equal(about, "RESOURCE_MANAGER") && wait->query.before &&
	                 g_str_equal(wait->query.before->name->text, "CreateGC");

	own->traits |= resources * DELAY_XLIB;
	own->opened = !resources && !g_str_has_prefix(about, "BIG-REQUESTS") &&
	              !(own->traits & DELAY_XLIB && g_str_has_prefix(about, "XKEYBOARD"));
	return !own->opened;
}

/* XIM sends short messages as events, and long ones through properties with numbered names. */
static bool
is_for_input_method(ConnectionEvidence *own, const GraphWait *wait)
{
	const char *label = wait->event_label ?: wait->query.request.label;

	if (!label || *label != '_')
		return false;
	if (g_str_has_prefix(label, "_XIM_"))
		return own->in_input_method = true;
	return own->in_input_method &&
	       (g_str_has_prefix(label, "_client") || g_str_has_prefix(label, "_server"));
}

/* Each piece of an incremental transfer (ICCCM 2.7.2) is a property and a PropertyNotify. */
static bool
is_for_selection_piece(ConnectionEvidence *own, const GraphWait *wait, X11Role role)
{
	if (!own->selection_waits || role == X11_ROLE_CONVERT_SELECTION ||
	    x11_role_is_known_ahead(role))
		return false;
	if (role == X11_ROLE_GET_PROPERTY || role == X11_ROLE_SYNC ||
	    (wait->wait.event && g_str_equal(wait->wait.event->text, "PropertyNotify"))) {
		own->selection_events += wait->wait.kind == WAIT_EVENT;
		return own->selection_waits++ > WAITS_FOR_WHOLE_SELECTION && own->selection_events;
	}
	own->selection_waits = 0;
	return false;
}

static uint32_t
wait_traits(Evidence *evidence, ConnectionEvidence *own, const GraphWait *wait)
{
	const StepMessage *request = &wait->query.request;
	uint32_t traits = wait->wait.kind == WAIT_EVENT ? DELAY_EVENT : DELAY_REPLY;

	if ((request->type || wait->wait.kind == WAIT_SETUP) &&
	    opens_or_closes(evidence, own, wait))
		return traits | DELAY_OPENING | connection_traits(own);
	if (!request->type)
		return traits;

	X11Role role = request->type->role;

	own->syncs += role == X11_ROLE_SYNC;
	traits |= !(own->roles_asked & UINT64_C(1) << role) * DELAY_FIRST |
	          /* Xlib asks for a window's attributes and its geometry together. */
	          (wait->answers == 1 || (wait->answers == 2 && role != X11_ROLE_SYNC)) *
	                  DELAY_ALONE |
	          wait->repeat * DELAY_REPEATED | wait->query.own * DELAY_OWN |
	          wait->query.true_colour * DELAY_TRUE_COLOUR | wait->failed * DELAY_FAILED |
	          wait->unanswered * DELAY_UNANSWERED |
	          (wait->bytes >= LARGE_TRANSFER_BYTES) * DELAY_LARGE |
	          is_for_input_method(own, wait) * DELAY_INPUT_METHOD |
	          is_for_selection_piece(own, wait, role) * DELAY_SELECTION |
	          path_is_tunnel(wait->path) * DELAY_TUNNEL;
	if (role == X11_ROLE_DESCRIBE && own->opengl_drawable &&
	    request->subject == own->opengl_drawable)
		traits |= DELAY_OPENGL;
	if (role == X11_ROLE_SYNC)
		traits |= (request->x_seq == own->last_x_seq + 1) * DELAY_NOTHING_SENT |
		          (3 * own->syncs >= request->x_seq - MIN(request->x_seq, 8)) *
		                  DELAY_MANY_SYNCS;
	own->roles_asked |= UINT64_C(1) << role;
	return traits | connection_traits(own);
}

/* What tells a wait from others for the same request. */
static const char *
label_of(const GraphWait *wait)
{
	const Query *query = &wait->query;

	if (wait->wait.kind == WAIT_EVENT)
		return wait->wait.event ? wait->wait.event->text : NULL;
	if (query->request.type && query->request.type->role == X11_ROLE_SYNC)
		return query->before && query->before != query->request.type
		               ? query->before->name->text
		               : NULL;
	return query->request.label;
}

/* The time that the server or another client took. */
static int64_t
others_time_ns(Evidence *evidence, const GraphWait *wait)
{
	if (wait->wait.kind == WAIT_EVENT)
		return wait->for_peer ? wait->wait.end_ns - wait->wait.begin_ns - wait->latency_ns
		                      : 0;
	if (!wait->grabbed_ns)
		return wait->server_ns;
	return wait->server_ns - add_grab(evidence, wait->grabber, wait->grabbed_ns,
	                                  wait->server_ns, wait->wait.end_ns);
}

void
evidence_wait(Evidence *evidence, ConnectionEvidence *own, const GraphWait *wait,
              const double *costs_s, int64_t length_ns)
{
	const StepMessage *request = &wait->query.request;
	DelayKey key = { request->type, NULL, wait->wait.stack_id,
		         wait_traits(evidence, own, wait) };
	const char *label = label_of(wait);

	own->last_x_seq = request->x_seq + wait->answers - 1;
	if (!costs_s)
		return;
	evidence->waits++;

	int64_t other_ns = others_time_ns(evidence, wait);

	if (key.type && ((key.traits & DELAY_EVENT && other_ns >= PEER_WAIT_NS) ||
	                 (key.traits & DELAY_REPLY && other_ns >= SLOW_ANSWER_NS)))
		key.traits |= DELAY_SLOW;
	if (key.type && !key.stack_id && !(key.traits & (DELAY_OPENING | DELAY_EVENT)))
		key.question = questions_add(
			&evidence->questions, &own->order, key.type,
			key.type->role == X11_ROLE_GET_PROPERTY || wait->repeat ? label : NULL);

	Delays *delays = add_delay(evidence, key, wait->wait.begin_ns, wait->wait.end_ns);

	for (size_t i = 0; i < evidence->n_costs; i++)
		delays->costs_s[i] += costs_s[i];
	/* In the trace, the handshake comes before the wait. */
	if (wait->wait.kind == WAIT_SETUP)
		delays->costs_s[evidence->n_costs - 1] +=
			seconds(MAX(path_tcp_rtt_ns(wait->path), 0));
	delays->waited_s += seconds(length_ns);
	delays->other_s += seconds(MAX(other_ns, 0));
	if (wait->answers == 1 || wait->wait.kind == WAIT_SETUP)
		delays->bytes += wait->bytes - MIN(wait->query.length, wait->bytes);
	tally_add(&delays->labels, (uintptr_t)label);
	if (wait->query.own)
		tally_add(&delays->subjects, request->subject);
}

void
evidence_step(Evidence *evidence, ConnectionEvidence *own, const Step *step)
{
	bool to_client = step->kind == STEP_DELIVERY;
	HeldData *held = &own->held[to_client];

	if (!to_client &&
	    add_grab(evidence, step->grabber, step->grabbed_ns, step->held_ns, step->time_ns))
		return;
	if (step->nagle) {
		Delays *delays = add_delay(evidence, (DelayKey){ .traits = DELAY_NAGLE },
		                           step->held_from_ns, step->time_ns);

		delays->other_s += seconds(step->held_ns);
		tally_add(&delays->labels, (uintptr_t)(to_client ? "server" : "program"));
		return;
	}
	/* The time before a retransmission is not the window's. */
	if (!step->bytes)
		return;
	held->bytes += step->bytes;
	held->time_ns = MIN(held->time_ns + step->held_ns, step->time_ns);
	held->begin_ns = held->begin_ns ?: step->held_from_ns;
	held->end_ns = step->time_ns;
}

void
evidence_close(Evidence *evidence, const ConnectionEvidence *own, const TcpFlow *flow)
{
	int64_t rtt_ns = path_tcp_rtt_ns(flow->path);

	for (int way = 0; way < TRACE_DIRECTIONS && rtt_ns >= REMOTE_RTT_NS / 2; way++) {
		const HeldData *held = &own->held[way];
		double rounds = (double)held->time_ns / rtt_ns;
		uint32_t window = flow->streams[way].largest_window;

		/* The window is the limit if most of one crosses in each round trip. */
		if (!window || rounds < ROUNDS_IF_WINDOW_LIMITED ||
		    held->bytes < 0.6 * rounds * window)
			continue;

		Delays *delays = add_delay(evidence, (DelayKey){ .traits = DELAY_WINDOW },
		                           held->begin_ns, held->end_ns);

		delays->other_s += seconds(held->time_ns);
		delays->bytes += held->bytes;
		tally_add(&delays->subjects, window);
	}
}
