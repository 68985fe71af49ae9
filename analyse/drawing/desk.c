/* Keeps the log of one desk, and learns what its clients paint by themselves. */
#include "analyse/drawing/desk.h"

enum {
	/* A log is emptied from the first size at a press that finds the clients idle, and at the
	 * second in any case. */
	LONG_LOG = 1 << 10,
	LONGEST_LOG = 1 << 15,
	WAITS_PER_ENTRY = 8,
};

Desk *
desk_new(const Simulator *simulator, const Link *links, size_t n_links, const GArray *notes)
{
	Desk *desk = g_new(Desk, 1);
	const char *link = notes ? report_notes_find(notes, TRACE_INFO_LINK) : NULL;
	const char *via = notes ? report_notes_find(notes, TRACE_INFO_VIA) : NULL;

	*desk = (Desk){ simulator,
		        links,
		        n_links,
		        g_array_new(FALSE, FALSE, sizeof(DeskEntry)),
		        g_array_new(FALSE, FALSE, sizeof(LinkMoment)),
		        g_array_new(FALSE, FALSE, sizeof(DeskWait)),
		        .tunnel.sender = tcp_sender(-INFINITY, 0),
		        .tunnel.compresses = via && !g_str_equal(via, "ssh") };
	if (!link || !link_parse(link, &desk->tunnel.link, NULL))
		desk->tunnel.link = (Link){ 0 };
	return desk;
}

void
desk_free(Desk *desk)
{
	g_array_unref(desk->log);
	g_array_unref(desk->moments);
	g_array_unref(desk->waits);
	link_queue_clear(&desk->tunnel.queue);
	g_free(desk);
}

static bool
shapes_are_alike(const PaintShape *a, const PaintShape *b)
{
	return bursts_are_alike(&a->burst, &b->burst) &&
	       2 * MIN(a->round_trips, b->round_trips) + 2 >= MAX(a->round_trips, b->round_trips);
}

/* A small animation goes on beside other work, so the round trips before a frame say nothing. */
static bool
is_of_routine(const struct DeskRoutine *routine, const PaintShape *shape)
{
	return routine->kind == ROUTINE_ANIMATION && !burst_is_large(&shape->burst)
	               ? bursts_are_alike(&routine->shape.burst, &shape->burst)
	               : shapes_are_alike(&routine->shape, shape);
}

RoutineKind
desk_routine(const Desk *desk, const PaintShape *shape)
{
	RoutineKind kind = ROUTINE_NONE;

	for (const struct DeskRoutine *each = desk->routines; each < desk->routines + DESK_ROUTINES;
	     each++)
		if (each->kind > kind && is_of_routine(each, shape))
			kind = each->kind;
	return kind;
}

/* A blink counts once it has come twice with no input between; or more often if it is large, since
 * programs also repaint late now and then. The routine that was seen longest ago makes room. */
static void
learn_routine(Desk *desk, const PaintShape *shape, RoutineKind kind)
{
	struct DeskRoutine *oldest = desk->routines;

	for (struct DeskRoutine *each = oldest; each < desk->routines + DESK_ROUTINES; each++) {
		if (each->seen_ns && shapes_are_alike(&each->shape, shape)) {
			each->times = each->seen_ns > desk->input_ns ? each->times + 1 : 1;
			if (kind == ROUTINE_ANIMATION ||
			    each->times >= (burst_is_large(&shape->burst) ? RECURRENCES : 2))
				each->kind = MAX(each->kind, kind);
			each->seen_ns = desk->acted_ns;
			return;
		}
		oldest = each->seen_ns < oldest->seen_ns ? each : oldest;
	}
	*oldest = (struct DeskRoutine){ *shape, kind == ROUTINE_BLINK ? ROUTINE_NONE : kind,
		                        desk->acted_ns, 1 };
}

DeskEntry
desk_present_turn(const Desk *desk)
{
	DeskEntry turn = desk->turn;
	Burst *burst = &turn.shape.burst;
	uint64_t frames = burst->draws && burst->pixels / burst->draws >= MANY_PIXELS
	                          ? burst->draws
	                          : desk->equal_paints;

	turn.pixels = burst->pixels;
	turn.shape.round_trips = desk->unpainted_round_trips;
	if (frames > 1)
		*burst = (Burst){ burst->waits, burst->draws / frames, burst->pixels / frames,
			          burst->bytes / frames, burst->maps };

	bool repeats = turn.shape.burst.draws && desk->unpainted_ns < PAINT_REACTION_NS &&
	               shapes_are_alike(&desk->painted, &turn.shape);

	turn.paced = desk->unpainted_ns >= SLEEP_NS;
	turn.next_frame = repeats && !desk->unanswered;
	turn.in_run = repeats && desk->unanswered && desk->frames_ns && !desk->held;
	return turn;
}

static void
take_paint(Desk *desk, const DeskEntry *turn)
{
	/* Frames that each wait for a slow link leave their client no time to sleep. */
	bool held_up = turn->next_frame && !turn->paced && turn->shape.round_trips &&
	               burst_is_large(&turn->shape.burst);

	desk->frames_ns = turn->next_frame ? desk->frames_ns + desk->unpainted_ns : 0;
	if (desk->frames_ns >= LONGEST_TRANSITION_NS)
		learn_routine(desk, &turn->shape, ROUTINE_ANIMATION);
	else if ((desk->unpainted_ns >= PAINT_REACTION_NS && !desk->unanswered) || held_up)
		learn_routine(desk, &turn->shape, ROUTINE_BLINK);
	desk->painted = turn->shape;
	desk->unpainted_ns = desk->unpainted_round_trips = 0;
	desk->unanswered = false;
}

static void
end_turn(Desk *desk)
{
	DeskEntry *turn = &desk->turn;
	const Burst *burst = &turn->shape.burst;

	if (!turn->begin_ns)
		return;
	*turn = desk_present_turn(desk);
	if (burst->draws)
		take_paint(desk, turn);
	if (burst->waits ||
	    (burst_is_large(burst) && !turn->next_frame && !desk_routine(desk, &turn->shape)))
		desk->calm_ns = 0;
	if (desk->log->len)
		g_array_append_vals(desk->log, turn, 1);
	*turn = (DeskEntry){ .waits_begin = desk->waits->len, .waits_end = desk->waits->len };
}

/* `node` is at the server at `time_ns`. */
static void
set_moment(Desk *desk, DeskMoment *moment, const GraphNode *node, int64_t time_ns)
{
	const NodeTimes *times = simulator_times(desk->simulator, node);
	unsigned links = moment->time_ns ? moment->links : desk->moments->len;

	if (!moment->time_ns)
		g_array_set_size(desk->moments, links + desk->n_links);
	*moment = (DeskMoment){ MAX(time_ns, 1), node->time_ns, node->depth, links };
	for (size_t i = 0; i < desk->n_links; i++) {
		RunProgress progress = simulator_progress(desk->simulator, i, false);

		/* ssh and the sockets before it take some megabytes without holding the client up.
		 */
		g_array_index(desk->moments, LinkMoment, links + i) = (LinkMoment){
			isnan(times[i].server_s) ? times[i].client_s : times[i].server_s,
			progress.transfer_s[TRACE_TO_SERVER] + progress.transfer_s[TRACE_TO_CLIENT],
			desk->links[i].via ? times[i].client_s : times[i].carried_s
		};
	}
}

/* A trace cannot see how long a write waits in a tunnel, so ssh's sending is simulated. The rate is
 * known only if the trace has a note of it, but slow start matters more. */
static int64_t
tunnel_backlog_ns(DeskTunnel *tunnel, const Step *step)
{
	double time_s = seconds(step->time_ns);
	double share = tunnel->compresses ? MAX(step->per_mille, 1) / 1000.0 : 0;

	if (tunnel->link.rtt_ns != step->path->least_ns || !tunnel->tcp.rtt_s) {
		tunnel->link.rtt_ns = step->path->least_ns;
		tunnel->tcp = ssh_link(&tunnel->link);
	}
	if (tunnel->sender.free_s <= time_s)
		tunnel->connection_id = step->connection->id;
	else if (tunnel->connection_id != step->connection->id)
		tunnel->connection_id = 0;

	double carried_s =
		ssh_send(NULL, &tunnel->sender, &tunnel->tcp, &tunnel->queue, time_s,
	                 (SshData){ step->bytes, step->joined, step->ends_message, share });

	return 1e9 * CLAMP(carried_s - time_s, 0, 3600);
}

/* All that a connection wrote before a query has arrived by the time that the server answers it. */
static void
correct_backlog(Desk *desk, const GraphWait *wait)
{
	DeskTunnel *tunnel = &desk->tunnel;
	const Wait *answered = &wait->wait;
	int64_t rtt_ns = wait->path->least_ns, arrived_ns = answered->end_ns - rtt_ns / 2;

	/* A tunnel that is twice as quick as the bytes allow has made fewer of them. */
	if (!tunnel->link.rate_bps && answered->connection->id == tunnel->connection_id &&
	    tunnel->sender.free_s >
	            seconds(answered->end_ns) + seconds(answered->end_ns - answered->begin_ns))
		tunnel->compresses = true;
	for (unsigned i = desk->log->len; i--;) {
		DeskEntry *turn = &g_array_index(desk->log, DeskEntry, i);

		if (turn->kind != ENTRY_TURN || turn->last.traced_ns > answered->begin_ns)
			continue;
		if (!turn->queued_ns || turn->connection_id != answered->connection->id)
			break;
		/* A query that follows at once, and is late, has waited behind the drawing. */
		if (turn->last.time_ns > arrived_ns ||
		    (answered->begin_ns - turn->last.traced_ns < SLEEP_NS && wait->transfer_ns))
			turn->last.time_ns = arrived_ns;
		turn->first.time_ns = MIN(turn->first.time_ns, turn->last.time_ns);
		turn->queued_ns = 0;
	}
}

static DeskEntry *
latest_press(const Desk *desk)
{
	return desk->press ? &g_array_index(desk->log, DeskEntry, desk->press - 1) : NULL;
}

static void
begin_turn(Desk *desk, const GraphWrite *write, int64_t pause_ns)
{
	DeskEntry *turn = &desk->turn, *press = latest_press(desk);
	const Step *step = write->step;

	desk->unpainted_ns = MIN(desk->unpainted_ns + pause_ns, INT64_MAX / 4);
	if (pause_ns >= WORK_PAUSE_NS)
		desk->unpainted_round_trips = 0;
	turn->begin_ns = step->time_ns;
	turn->pause_ns = CLAMP(step->time_ns - desk->input_ns, 0, pause_ns);
	turn->by_timer = write->after_timeout;
	turn->by_event = MIN(desk->calm_ns + turn->pause_ns, desk->event_ns - desk->input_ns) >=
	                         WORK_PAUSE_NS &&
	                 desk->event_ns > desk->acted_ns &&
	                 step->time_ns - desk->event_ns < PAINT_REACTION_NS;
	desk->calm_ns = MIN(desk->calm_ns + turn->pause_ns, INT64_MAX / 4);
	if (press && step->held_ns && step->held_from_ns < press->first.traced_ns)
		press->busy = true;
}

void
desk_write(Desk *desk, const GraphWrite *write)
{
	const Step *step = write->step;
	DeskEntry *turn = &desk->turn;
	int64_t pause_ns = burst_pause_ns(write, desk->acted_ns);
	bool tunnel = path_is_tunnel(step->path);
	int64_t backlog_ns =
		tunnel ? tunnel_backlog_ns(&desk->tunnel, step) : step->write.backlog_ns;
	/* What is dragged between windows is a small window that moves. */
	bool moves = desk->held && step->write.to_peer &&
	             step->write.trigger.type->role == X11_ROLE_CONFIGURE;

	if (pause_ns >= SLEEP_NS)
		end_turn(desk);
	if (!turn->begin_ns)
		begin_turn(desk, write, pause_ns);
	turn->end_ns = desk->acted_ns = MAX(desk->acted_ns, step->time_ns);
	turn->bytes += step->bytes;
	if (step->write.draws) {
		const Burst *burst = &turn->shape.burst;
		bool equal = step->write.pixels &&
		             burst->pixels == desk->equal_paints * step->write.pixels;

		desk->equal_paints = !burst->draws ? 1 : equal ? desk->equal_paints + 1 : 0;
	}
	burst_add_write(&turn->shape.burst, step);
	turn->shape.burst.draws += moves;
	desk->asking = step->write.queries;
	if (step->write.to_peer)
		desk->asked_ns = step->time_ns + backlog_ns + step->path->least_ns;
	if (!desk->log->len || !(step->write.draws || moves))
		return;

	int64_t time_ns = step->time_ns + backlog_ns + step->path->least_ns / 2;

	if (!turn->first.time_ns)
		set_moment(desk, &turn->first, write->node, time_ns);
	set_moment(desk, &turn->last, write->node, time_ns);
	turn->connection_id = step->connection->id;
	turn->queued_ns = tunnel ? MAX(backlog_ns, 1) : 0;
}

void
desk_wait(Desk *desk, const GraphWait *wait)
{
	DeskEntry *turn = &desk->turn;

	if (turn->shape.burst.draws)
		end_turn(desk);
	if (wait->answers && path_is_tunnel(wait->path))
		correct_backlog(desk, wait);
	turn->begin_ns = turn->begin_ns ?: wait->wait.end_ns;
	turn->end_ns = desk->acted_ns = MAX(desk->acted_ns, wait->wait.end_ns);
	turn->round_trips += wait->wait.kind != WAIT_EVENT;
	desk->unpainted_round_trips += wait->wait.kind != WAIT_EVENT;
	burst_add_wait(&turn->shape.burst, wait);
	if (desk->log->len && wait->wait.request) {
		g_array_append_vals(desk->waits,
		                    &(DeskWait){ wait->wait.request, wait->wait.stack_id }, 1);
		turn->waits_end = desk->waits->len;
	}
}

static bool
is_busy(const Desk *desk, int64_t time_ns)
{
	return desk->asking || time_ns - desk->acted_ns < EVENT_REACTION_NS;
}

static DeskEntry *
add_input(Desk *desk, const GraphDelivery *delivery, DeskEntryKind kind)
{
	const Step *step = delivery->step;
	DeskEntry entry = { kind, .connection_id = step->connection->id,
		            .busy = is_busy(desk, step->time_ns) };

	end_turn(desk);
	set_moment(desk, &entry.first, delivery->node, step->time_ns - step->path->least_ns / 2);
	entry.first.traced_ns = desk->input_ns = step->time_ns;
	desk->calm_ns = 0;
	desk->unanswered = true;
	g_array_append_val(desk->log, entry);
	if (kind == ENTRY_PRESS)
		desk->press = desk->log->len;
	return &g_array_index(desk->log, DeskEntry, desk->log->len - 1);
}

static void
take_press(Desk *desk, const GraphDelivery *delivery)
{
	const Step *step = delivery->step;
	const MessageType *type = step->delivery.query.request.type;
	DeskEntry *press = latest_press(desk);
	bool key = type->meaning->input == X11_INPUT_KEY;

	/* One press can be told to several clients, and to one in several ways. */
	if (press && (press->input == ACTION_KEY) == key &&
	    step->time_ns - press->first.traced_ns < EVENT_REACTION_NS &&
	    (press->connection_id != step->connection->id || desk->press_type != type))
		return;
	press = add_input(desk, delivery, ENTRY_PRESS);
	press->input = key ? ACTION_KEY : step->delivery.wheel ? ACTION_SCROLL : ACTION_BUTTON;
	press->modifier = key && step->time_ns - desk->modifiers_ns < EVENT_REACTION_NS;
	desk->held = press->input == ACTION_BUTTON;
	desk->press_type = type;
}

/* The window manager takes the pointer while it resizes, so the client sees only the new sizes. */
static void
take_size(Desk *desk, const GraphDelivery *delivery)
{
	const DeskEntry *press = latest_press(desk);
	int64_t time_ns = delivery->step->time_ns;
	int64_t silence_ns =
		is_busy(desk, time_ns) ? 0 : time_ns - MAX(desk->acted_ns, desk->input_ns);
	bool goes_on =
		press && press->input == ACTION_RESIZE && desk->calm_ns + silence_ns < RESPONSE_NS;

	if (desk->held || (goes_on ? time_ns - desk->input_ns < SLEEP_NS
	                           : time_ns - desk->asked_ns < EVENT_DELAY_NS))
		return;
	if (!goes_on)
		add_input(desk, delivery, ENTRY_PRESS)->input = ACTION_RESIZE;
	add_input(desk, delivery, ENTRY_SIZE);
}

void
desk_delivery(Desk *desk, const GraphDelivery *delivery)
{
	const Step *step = delivery->step;

	desk->turn.bytes += step->bytes;
	if (step->delivery.kind == DELIVERY_ANSWERS)
		desk->asking = false;
	if (step->delivery.kind != DELIVERY_EVENT)
		return;

	const MessageType *type = step->delivery.query.request.type;
	X11Input input = type->meaning->input;
	DeskEntry *press = latest_press(desk);

	if (type->role == X11_ROLE_PRESS) {
		take_press(desk, delivery);
	} else if (input == X11_INPUT_MOTION && desk->held) {
		add_input(desk, delivery, ENTRY_MOTION);
	} else if (input == X11_INPUT_BUTTON_RELEASE && desk->held) {
		add_input(desk, delivery, ENTRY_RELEASE);
		desk->held = false;
	} else if (step->delivery.resizes && !delivery->asked_for) {
		take_size(desk, delivery);
	} else if (input == X11_INPUT_MODIFIERS) {
		desk->modifiers_ns = step->time_ns;
		if (press && press->input == ACTION_KEY)
			press->modifier |=
				step->time_ns - press->first.traced_ns < EVENT_REACTION_NS;
	} else if (delivery->unprompted) {
		desk->event_ns = step->time_ns;
	}
}

bool
desk_is_full(const Desk *desk, const GraphDelivery *delivery)
{
	unsigned length = desk->log->len + desk->waits->len / WAITS_PER_ENTRY;
	const Step *step = delivery ? delivery->step : NULL;

	return length >= LONGEST_LOG ||
	       (length >= LONG_LOG && step && step->delivery.kind == DELIVERY_EVENT &&
	        step->delivery.query.request.type->role == X11_ROLE_PRESS &&
	        !is_busy(desk, step->time_ns) && step->time_ns - desk->input_ns >= WORK_PAUSE_NS);
}

void
desk_empty(Desk *desk)
{
	desk->log->len = desk->moments->len = desk->waits->len = desk->press = 0;
	desk->turn.first = desk->turn.last = (DeskMoment){ 0 };
	desk->turn.waits_begin = desk->turn.waits_end = 0;
	desk->held = false;
}
