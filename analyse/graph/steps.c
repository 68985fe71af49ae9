/* Turns records into steps. */
#include "analyse/graph/steps.h"

#include "analyse/thresholds.h"

/* However busy the server is, its TCP delays no ACK for longer; and none retransmits sooner. */
#define LONGEST_ACK_DELAY_NS (200 * MILLISECOND)

enum {
	MOST_QUERIES = 1 << 17,
};

typedef struct {
	Query query;
	WriteStamp write;
	uint32_t atom; /* that it asks the name of */
	bool answered;
} PendingQuery;

void
steps_init(Steps *steps, Glossary *glossary)
{
	*steps = (Steps){ .glossary = glossary };
}

void
steps_clear(Steps *steps)
{
	ring_clear(&steps->queue);
	ring_clear(&steps->notes);
}

void
steps_open(Steps *steps, StepSource *source, const TraceRecord *record, const TcpFlow *flow)
{
	const TraceConnection *connection = record->connection;
	bool joined =
		connection->flags & (TRACE_CONNECTION_MID_STREAM | TRACE_CONNECTION_CONTINUED);

	*source = (StepSource){
		.connection = connection,
		.flow = flow,
		.server = glossary_enter_server(steps->glossary, connection->server_id),
		.opened_ns = joined ? 0 : record->time_ns,
		.set_up = joined,
	};
}

static void
follow_grab(StepSource *source, int64_t time_ns)
{
	Grab *grab = &source->server->grab;
	uint32_t grabber = x11_server_grabber(source->server->model);

	if (grabber && grab->end_ns != INT64_MAX)
		*grab = (Grab){ grabber, time_ns, INT64_MAX };
	else if (!grabber && grab->end_ns == INT64_MAX)
		grab->end_ns = time_ns;
}

void
steps_close(StepSource *source, int64_t time_ns)
{
	x11_server_leave(source->server->model, source->connection->id);
	follow_grab(source, time_ns);
	glossary_leave_server(source->server);
}

void
steps_clear_source(StepSource *source)
{
	ring_clear(&source->queries);
}

static Step *
push(Steps *steps, StepKind kind)
{
	Step *step = steps->last = ring_push(&steps->queue, Step);

	memcpy(step, &steps->packet, offsetof(Step, write));
	step->kind = kind;
	/* Only a packet's first step has the silence before it. */
	steps->packet.held_ns = steps->packet.unread_ns = steps->packet.grabbed_ns = 0;
	steps->packet.nagle = false;
	steps->packet.joined = true;
	return step;
}

static void
note_grab(const StepSource *source, Step *step, int64_t begin_ns, int64_t end_ns)
{
	const Grab *grab = &source->server->grab;

	if (grab->end_ns > begin_ns && grab->connection_id != source->connection->id) {
		step->grabbed_ns =
			MAX(MIN(end_ns, grab->end_ns) - MAX(begin_ns, grab->begin_ns), 0);
		step->grabber = grab->connection_id;
	}
}

/* Judges what a write's first answer says of the link. The server's TCP acknowledges a request
 * however busy the server is, so the time until the ACK is the link's; but an ACK that is only a
 * little late may merely have waited for the answer. */
static void
time_answer(StepSource *source, Step *step, const WriteStamp *write)
{
	const TcpFlow *flow = source->flow;
	Path *path = flow->path;
	int64_t delay_ns = MAX(step->time_ns - write->time_ns, 0);
	int64_t tcp_rtt_ns = path->tcp_rtt_ns[TRACE_TO_SERVER];
	bool tunnel = path_is_tunnel(path), acks_cross = tcp_rtt_ns >= REMOTE_RTT_NS / 4 && !tunnel;
	bool acked = acks_cross && flow->acked_ns && write->number == source->write.number;
	int64_t ack_ns = acked ? CLAMP(flow->acked_ns - write->time_ns, 0, delay_ns) : delay_ns;
	uint64_t sent = write->path_bytes[TRACE_TO_SERVER];
	uint64_t behind = path->bytes[TRACE_TO_CLIENT] - write->path_bytes[TRACE_TO_CLIENT];
	bool hindered = MAX(write->queued_bytes, behind) >= BULK_BYTES ||
	                flow->repaired_ns > write->time_ns;
	bool queued = hindered || (acks_cross && ack_ns - tcp_rtt_ns >= LONGEST_ACK_DELAY_NS);
	bool worked = source->drew || delay_ns - ack_ns > REMOTE_RTT_NS;

	path_answered(path, step->time_ns, delay_ns, !hindered && !worked);
	path->drained_bytes = MAX(path->drained_bytes, sent);
	source->drew = false;
	source->answered_write = write->number;
	step->delivery.first = true;
	step->delivery.probes = path->probes;
	if (queued && (acks_cross || tunnel))
		step->delivery.link_ns = ack_ns;
	else if (queued && path->tcp && path->outward == TRACE_TO_SERVER)
		step->delivery.link_ns = path->backlog_ns;
	note_grab(source, step, write->time_ns, step->time_ns);
}

/* Adds a delivery, as yet of no bytes. `write` is the one that it answers, or NULL. */
static Step *
push_delivery(Steps *steps, DeliveryKind kind, const WriteStamp *write)
{
	StepSource *source = steps->source;
	const Path *path = source->flow->path;
	Step *step = push(steps, STEP_DELIVERY);

	step->bytes = 0;
	step->ends_message = kind != DELIVERY_PART;
	step->delivery = (Delivery){
		.kind = kind,
		.write = write ? write->number : 0,
		.unseen_ns = path_unseen_ns(path) ? path_unseen_ns(path) + path->backlog_ns : 0,
		.repeat = kind != DELIVERY_SETUP,
		.held = source->held,
		.stopped = source->stopped,
	};
	if (write && write->number > source->answered_write)
		time_answer(source, step, write);
	return step;
}

static void
extend_delivery(Steps *steps, Step *step, uint64_t end_offset)
{
	step->delivery.end_offset = end_offset;
	end_offset = CLAMP(end_offset, steps->offset, steps->end_offset);
	step->bytes += end_offset - steps->offset;
	steps->offset = end_offset;
}

/* Only a reply or the setup is long enough to span packets. */
static const WriteStamp *
next_to_be_answered(const StepSource *source)
{
	if (!source->set_up)
		return source->write.number && !source->queries.count ? &source->write : NULL;
	return source->queries.count ? &ring_at(&source->queries, PendingQuery, 0)->write : NULL;
}

void
steps_end_packet(Steps *steps)
{
	StepSource *source = steps->source;

	if (source && steps->packet.kind == STEP_DELIVERY) {
		if (steps->offset < steps->end_offset || steps->packet.held_ns)
			extend_delivery(
				steps,
				push_delivery(steps, DELIVERY_PART, next_to_be_answered(source)),
				steps->end_offset);
		source->held = false;
	}
	for (; steps->notes.count; ring_drop_first(&steps->notes))
		*ring_push(&steps->queue, Step) = *ring_at(&steps->notes, Step, 0);
	steps->source = NULL;
	steps->last = NULL;
}

static void
begin(Steps *steps, StepSource *source, StepKind kind, int64_t time_ns)
{
	steps_end_packet(steps);
	steps->source = source;
	steps->offset = steps->end_offset = 0;
	memset(&steps->packet, 0, offsetof(Step, write));
	steps->packet.kind = kind;
	steps->packet.connection = source->connection;
	steps->packet.path = source->flow->path;
	steps->packet.time_ns = time_ns;
	steps->packet.watched = source->connection->watched;
}

static Write *
push_write(Steps *steps, StepSource *source)
{
	const TcpFlow *flow = source->flow;
	const Path *path = flow->path;
	Step *step = push(steps, STEP_WRITE);
	Write *write = &step->write;

	*write = (Write){
		.pid = source->connection->pid,
		.thread = source->thread,
		.stack_id = source->stack_id,
		.backlog_ns = path->outward == TRACE_TO_SERVER ? path->backlog_ns : 0,
		.ack = path_unseen_ns(path) ? flow->streams[TRACE_TO_CLIENT].acked : UINT64_MAX,
	};
	if (!source->write.number && source->opened_ns) {
		write->opened_ns = source->opened_ns;
		write->connecting_ns = MAX(flow->connected_ns - source->opened_ns, 0);
		write->repairing_ns =
			CLAMP(flow->syn_ns - flow->first_syn_ns, 0, write->connecting_ns);
	}
	source->write = (WriteStamp){ step->time_ns,
		                      source->write.number + 1,
		                      { path->bytes[0], path->bytes[1] },
		                      path->bytes[TRACE_TO_SERVER] - path->drained_bytes };
	return write;
}

void
steps_packet(Steps *steps, StepSource *source, const TracePacket *packet, const Payload *payload)
{
	const Silence *silence = &payload->silence;
	Step *step = &steps->packet;

	begin(steps, source, packet->direction == TRACE_TO_SERVER ? STEP_WRITE : STEP_DELIVERY,
	      packet->time_ns);
	step->bytes = payload->fresh_bytes;
	step->per_mille = source->per_mille[packet->direction];
	step->nagle = silence->nagle;
	step->joined = payload->continues;
	step->held_ns = payload->held_ns;
	step->unread_ns = payload->unread_ns;
	step->held_from_ns = silence->held ? silence->begin_ns : silence->closed_ns;
	steps->end_offset = packet->offset + packet->length;
	steps->offset = steps->end_offset - payload->fresh_bytes;
	if (packet->direction == TRACE_TO_CLIENT)
		return;
	if (step->unread_ns)
		note_grab(source, step, silence->closed_ns, silence->opened_ns);
	if (payload->fresh_bytes)
		push_write(steps, source)->ack_delay_ns = payload->ack_delay_ns;
	else
		push(steps, STEP_REPAIR);
}

/* Messages can end without a packet of their own, as when a hole is given up. */
static void
continue_packet(Steps *steps, StepSource *source, StepKind kind, int64_t time_ns)
{
	if (G_UNLIKELY(steps->source != source || steps->packet.kind != kind))
		begin(steps, source, kind, time_ns);
	if (kind != STEP_WRITE)
		return;
	if (G_UNLIKELY(!steps->last || steps->last->kind != STEP_WRITE))
		push_write(steps, source);
	steps->last->ends_message = true;
}

static const char *
atom_label(Steps *steps, const StepSource *source, uint32_t atom)
{
	const char *name = atom ? x11_server_atom(source->server->model, atom) : NULL;
	char number[24];

	if (atom && !name)
		g_snprintf(number, sizeof(number), "atom %u", atom);
	return atom ? glossary_keep(steps->glossary, name ?: number) : NULL;
}

static StepMessage
describe(Steps *steps, const StepSource *source, const TraceMessage *message,
         const MessageType *type)
{
	StepMessage described = { type, message->x_seq, NULL,
		                  message_argument(message, type->subject) };

	if (message->text)
		described.label = glossary_keep(steps->glossary, message->text);
	else if (type->other >= 0 && type->name->args.types[type->other] == TRACE_ARG_ATOM)
		described.label = atom_label(steps, source, message_argument(message, type->other));
	return described;
}

static void
take_drawing(StepSource *source, Write *write, const TraceMessage *request, const MessageType *type)
{
	uint32_t drawable = message_argument(request, type->subject);
	X11Target target = x11_server_target(source->server->model, drawable, NULL);

	source->drew = true;
	/* Without the windows' making in the trace, any drawing may be on the screen. */
	if (target == X11_TARGET_WINDOW ||
	    (target == X11_TARGET_UNKNOWN && (!source->opened_ns || !drawable))) {
		write->draws++;
		write->draws_after_map = write->maps_top_level;
		write->pixels += (uint64_t)(uint16_t)message_argument(request, type->width) *
		                 (uint16_t)message_argument(request, type->height);
	}
}

static uint32_t
size_of(const TraceMessage *message, const MessageType *type)
{
	return message_argument(message, type->width) << 16 |
	       (uint16_t)message_argument(message, type->height);
}

/* A window manager must tell of a window that it maps or gives a new size (ICCCM 4.1.5), and the
 * owner of a selection must answer. */
static void
take_trigger(StepSource *source, Write *write, const TraceMessage *request, StepMessage trigger)
{
	X11Role role = trigger.type->role;
	bool top_level =
		x11_server_kind(source->server->model, trigger.subject) == X11_RESOURCE_TOP_LEVEL;
	bool known = source->window.id == trigger.subject;
	uint32_t size = size_of(request, trigger.type);
	bool to_peer =
		top_level || role == X11_ROLE_SEND_EVENT || role == X11_ROLE_CONVERT_SELECTION;

	if (write->to_peer && !to_peer)
		return;
	write->trigger = trigger;
	write->to_peer = to_peer;
	write->demands_event = role == X11_ROLE_CONVERT_SELECTION;
	if (top_level && role == X11_ROLE_CONFIGURE && size) {
		write->demands_event = known && size != source->window.size;
		source->window.mapped |= !known;
		source->window.id = trigger.subject;
		source->window.size = size;
	} else if (known && (role == X11_ROLE_MAP || role == X11_ROLE_UNMAP)) {
		write->demands_event = role == X11_ROLE_MAP && !source->window.mapped;
		source->window.mapped = role == X11_ROLE_MAP;
	}
	write->maps_top_level |= top_level && role == X11_ROLE_MAP;
}

static void
take_query(Steps *steps, StepSource *source, const TraceMessage *request, StepMessage described)
{
	const X11Server *server = source->server->model;
	X11Role role = described.type->role;

	if (source->queries.count == MOST_QUERIES)
		ring_drop_first(&source->queries);
	*ring_push(&source->queries, PendingQuery) = (PendingQuery){
		.query = { described, source->last_request, MIN(request->length, UINT32_MAX),
		           .own = role == X11_ROLE_DESCRIBE &&
		                  x11_server_owner(server, described.subject) ==
		                          source->connection->id,
		           .true_colour = role == X11_ROLE_ALLOC_COLOUR &&
		                          x11_server_is_true_colour(server, described.subject) },
		.write = source->write,
		.atom = role == X11_ROLE_ATOM_NAME
		                ? message_argument(request, described.type->other)
		                : 0,
	};
	steps->last->write.queries++;
	steps->last->write.last_query_x_seq = request->x_seq;
}

static void
update_server(StepSource *source, const TraceMessage *request, const MessageType *type)
{
	X11Server *server = source->server->model;
	uint32_t subject = message_argument(request, type->subject);

	x11_server_request(server, source->connection->id, type->meaning, subject,
	                   message_argument(request, type->other));
	if (type->role == X11_ROLE_GRAB_SERVER || type->role == X11_ROLE_UNGRAB_SERVER) {
		follow_grab(source, request->time_ns);
	} else if (type->role == X11_ROLE_CREATE &&
	           x11_server_kind(server, subject) == X11_RESOURCE_TOP_LEVEL) {
		source->window.id = subject;
		source->window.size = size_of(request, type);
		source->window.mapped = false;
	}
}

static void
take_request(Steps *steps, StepSource *source, const TraceMessage *request, const MessageType *type)
{
	Write *write = &steps->last->write;
	X11Role role = type->role;
	bool query = type->name->kind != TRACE_NAME_REQUEST;
	bool drawing = !query && (role == X11_ROLE_DRAW || role == X11_ROLE_PREPARE);

	write->requests++;
	if (role == X11_ROLE_DRAW)
		take_drawing(source, write, request, type);
	else if (role && !drawing && !query)
		update_server(source, request, type);
	if (G_UNLIKELY(request->flags & TRACE_MESSAGE_UNNUMBERED))
		return;
	write->first_x_seq = write->first_x_seq ?: request->x_seq;
	write->last = drawing ? (StepMessage){ .type = type, .x_seq = request->x_seq }
	                      : describe(steps, source, request, type);
	if (query)
		take_query(steps, source, request, write->last);
	if (x11_role_brings_event(role))
		take_trigger(source, write, request, write->last);
	if (!drawing && !type->off_screen)
		write->cause = write->last;
	source->last_request = type;
}

static void
learn_atom(Steps *steps, StepSource *source, const TraceMessage *reply, PendingQuery *pending)
{
	StepMessage *request = &pending->query.request;
	uint32_t atom = pending->atom ?: message_argument(reply, 0);

	if (atom) {
		x11_server_name_atom(source->server->model, atom,
		                     pending->atom ? reply->text : request->label);
		request->label = atom_label(steps, source, atom);
	}
}

static PendingQuery *
find_query(StepSource *source, const TraceMessage *answer)
{
	Ring *queries = &source->queries;

	if (answer->kind == TRACE_EVENT || answer->flags & TRACE_MESSAGE_UNNUMBERED)
		return NULL;
	for (; queries->count; ring_drop_first(queries)) {
		PendingQuery *first = ring_at(queries, PendingQuery, 0);

		if (first->query.request.x_seq >= answer->x_seq)
			return first->query.request.x_seq == answer->x_seq ? first : NULL;
	}
	return NULL;
}

static Answered
take_answer(Steps *steps, StepSource *source, const TraceMessage *answer, PendingQuery *pending)
{
	const MessageType *type = pending->query.request.type;
	Answered answered = { pending->answered ? NULL : type,
		              MAX(answer->time_ns - pending->write.time_ns, 0) };
	Step *step = steps->last;

	if (answer->kind == TRACE_REPLY &&
	    (type->role == X11_ROLE_INTERN_ATOM || type->role == X11_ROLE_ATOM_NAME))
		learn_atom(steps, source, answer, pending);
	if (!step || step->delivery.kind != DELIVERY_ANSWERS ||
	    step->delivery.write != pending->write.number) {
		step = push_delivery(steps, DELIVERY_ANSWERS, &pending->write);
		step->delivery.query = pending->query;
	}
	extend_delivery(steps, step, answer->end_offset);
	step->delivery.last_x_seq = answer->x_seq;
	step->delivery.answers += !pending->answered;
	step->delivery.repeat &= !!(answer->flags & TRACE_MESSAGE_REPEAT);
	step->delivery.failed |= answer->kind == TRACE_ERROR;
	pending->answered = true;
	if (!(answer->flags & TRACE_MESSAGE_MORE))
		ring_drop_first(&source->queries);
	return answered;
}

static bool
resizes_top_level(StepSource *source, const TraceMessage *event, const MessageType *type)
{
	X11ResourceKind kind =
		x11_server_kind(source->server->model, message_argument(event, type->subject));
	uint32_t size = size_of(event, type), former = source->notified_size;

	if (kind != X11_RESOURCE_TOP_LEVEL || !size)
		return false;
	source->notified_size = size;
	if (source->window.id == message_argument(event, type->subject))
		source->window.size = size;
	return size != former;
}

Answered
steps_message(Steps *steps, StepSource *source, const TraceMessage *message,
              const MessageType *type)
{
	if (message->kind == TRACE_REQUEST) {
		continue_packet(steps, source, STEP_WRITE, message->time_ns);
		take_request(steps, source, message, type);
		return (Answered){ 0 };
	}
	continue_packet(steps, source, STEP_DELIVERY, message->time_ns);

	PendingQuery *pending = find_query(source, message);

	if (pending)
		return take_answer(steps, source, message, pending);

	bool reply = message->kind == TRACE_REPLY;
	Step *step = push_delivery(steps, reply ? DELIVERY_PART : DELIVERY_EVENT, NULL);

	step->ends_message = true;
	extend_delivery(steps, step, message->end_offset);
	step->delivery.failed = message->kind == TRACE_ERROR;
	step->delivery.wheel = message->flags & TRACE_MESSAGE_WHEEL;
	if (type->meaning->input == X11_INPUT_RESIZE)
		step->delivery.resizes = resizes_top_level(source, message, type);
	if (!reply)
		step->delivery.query.request = describe(steps, source, message, type);
	/* Nothing that comes after the client has gone is waited for. */
	if (message->flags & TRACE_MESSAGE_UNNUMBERED || source->flow->finished_ns)
		step->delivery.query.request.x_seq = 0;
	return (Answered){ 0 };
}

static void
take_server_setup(Steps *steps, StepSource *source, const TraceRecord *record)
{
	const TraceConnection *connection = source->connection;
	const TraceServer *server = &connection->server;
	KnownServer *known = glossary_enter_server(steps->glossary, connection->server_id);

	glossary_leave_server(source->server);
	source->server = known;
	if (server->status == TRACE_SETUP_ACCEPTED)
		x11_server_join(known->model, connection->id, server->resource_base,
		                server->resource_mask, server->screens, server->n_screens);
	if (record->extent.length) {
		continue_packet(steps, source, STEP_DELIVERY, record->time_ns);

		Step *step = push_delivery(steps, DELIVERY_SETUP, next_to_be_answered(source));

		extend_delivery(steps, step, record->extent.length);
		step->delivery.failed = server->status != TRACE_SETUP_ACCEPTED;
	}
	source->set_up = true;
}

static Step *
push_note(Steps *steps, StepSource *source, StepKind kind, int64_t time_ns)
{
	Step *note = ring_push(&steps->notes, Step);

	memset(note, 0, offsetof(Step, write));
	note->kind = kind;
	note->connection = source->connection;
	note->path = source->flow->path;
	note->time_ns = time_ns;
	note->watched = true;
	return note;
}

void
steps_record(Steps *steps, StepSource *source, const TraceRecord *record)
{
	if (record->kind == TRACE_WAIT) {
		push_note(steps, source, STEP_WAIT, record->time_ns)->wait = record->wait;
	} else if (record->kind == TRACE_SLEEP) {
		push_note(steps, source, STEP_SLEEP, record->time_ns)->sleep = record->sleep;
	} else if (record->kind == TRACE_THREAD) {
		source->thread = record->thread;
		source->stack_id = record->writer_stack_id;
	} else if (record->kind == TRACE_COMPRESSION) {
		source->per_mille[record->compression.direction] =
			MAX(record->compression.per_mille, 1);
	} else if (record->kind == TRACE_ATOM) {
		x11_server_name_atom(source->server->model, record->atom.atom, record->atom.name);
	} else if (record->kind == TRACE_WINDOW) {
		x11_server_add_window(source->server->model, record->window.id,
		                      record->window.parent);
	} else if (record->kind == TRACE_HOLD) {
		steps_end_packet(steps);
		source->held = true;
		source->stopped = record->hold.stopped;
	} else if (record->kind == TRACE_SETUP && record->extent.direction == TRACE_TO_CLIENT) {
		take_server_setup(steps, source, record);
	} else if (record->kind == TRACE_SETUP && record->extent.length) {
		continue_packet(steps, source, STEP_WRITE, record->time_ns);
	}
	if (G_UNLIKELY(steps->notes.count > STEP_LOOKAHEAD))
		steps_end_packet(steps);
}
