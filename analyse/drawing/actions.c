/* Follows each press, scroll and drag to the drawing that it brings about. */
#include "analyse/drawing/actions.h"

#include <stdlib.h>

#include "analyse/base/order.h"
#include "analyse/drawing/burst.h"
#include "analyse/thresholds.h"

enum {
	MOST_ACTIONS = 20000,
	MOST_WAITING = 256,
	IDLE_BURSTS = 16,
	CAUSES = 8,
};

/* What has happened at a desk up to one moment. */
typedef struct {
	int64_t time_ns; /* as the user sees it; 0 for no moment */
	int64_t written_ns;
	uint64_t depth;
	RunProgress *predicted; /* on each link */
} DeskMoment;

typedef struct {
	ActionInput input;
	uint32_t connection_id;
	int64_t press_ns;
	bool modifier, judged;
	bool passed_over; /* the program has since done what it does when idle */
	DeskMoment begin, first, last;
	uint64_t round_trips,
		bytes; /* its own, so not those of the actions that it waited behind */
	uint64_t motions, frames;
	double lag_s, *predicted_lag_s; /* sums over its frames */
} OpenAction;

typedef struct Desk {
	GQueue open; /* OpenAction, the oldest first */
	struct {
		uint64_t round_trips, bytes;
	} now;
	uint64_t given_round_trips, given_bytes;
	int64_t acted_ns, own_ns; /* the last write or end of a wait; own time since real work */
	int64_t busy_from_ns;     /* since when it has acted without a pause */
	int64_t input_ns,
		next_input_ns; /* the last input before `burst`, and since its last write */
	Burst burst, frame;
	struct IdleBurst {
		Burst burst;
		int64_t time_ns; /* when it was last seen */
	} idle[IDLE_BURSTS];
	unsigned n_idle;
	int64_t pause_ns, animated_ns; /* before `burst`; and in a run of bursts like `frame` */
	DeskMoment first, last;        /* the drawing of `burst` */
	DeskMoment before_frames;
	DeskMoment motion;    /* the first that no drawing has answered */
	int64_t modifiers_ns; /* when their state last changed */
	bool button_down, by_timer;
	const MessageType *press_type;
	struct {
		const TraceName *request;
		uint32_t stack_id;
		uint64_t count;
	} causes[CAUSES];
} Desk;

static void
moment_copy(const Actions *actions, DeskMoment *to, const DeskMoment *from)
{
	RunProgress *predicted = to->predicted ?: g_new(RunProgress, actions->n_links);

	*to = *from;
	to->predicted = memcpy(predicted, from->predicted, actions->n_links * sizeof(RunProgress));
}

/* `node` is at the server at `time_ns`. */
static void
moment_set(const Actions *actions, DeskMoment *moment, const GraphNode *node, int64_t time_ns)
{
	const NodeTimes *times = simulator_times(actions->simulator, node);
	RunProgress *predicted = moment->predicted ?: g_new(RunProgress, actions->n_links);

	*moment = (DeskMoment){ time_ns, node->time_ns, node->depth, predicted };
	for (size_t i = 0; i < actions->n_links; i++) {
		predicted[i] = simulator_progress(actions->simulator, i, false);
		predicted[i].time_s =
			isnan(times[i].server_s) ? times[i].client_s : times[i].server_s;
	}
}

static void
action_free(void *data)
{
	OpenAction *action = data;

	g_free(action->begin.predicted);
	g_free(action->first.predicted);
	g_free(action->last.predicted);
	g_free(action->predicted_lag_s);
	g_free(action);
}

static void
desk_free(void *data)
{
	Desk *desk = data;

	while (desk->open.head)
		action_free(g_queue_pop_head(&desk->open));
	g_free(desk->first.predicted);
	g_free(desk->last.predicted);
	g_free(desk->before_frames.predicted);
	g_free(desk->motion.predicted);
	g_free(desk);
}

void
actions_init(Actions *actions, const Simulator *simulator, size_t n_links, const TimeRange *range)
{
	*actions = (Actions){ simulator, range, n_links,
		              g_hash_table_new_full(NULL, NULL, NULL, desk_free),
		              .finished = report_actions_new() };
}

void
actions_clear(Actions *actions)
{
	g_hash_table_unref(actions->desks);
	g_array_unref(actions->finished);
}

static Desk *
desk_of(Actions *actions, const Path *path)
{
	if (G_LIKELY(actions->last_path == path))
		return actions->last_desk;

	Desk *desk = g_hash_table_lookup(actions->desks, path);

	if (!desk)
		g_hash_table_insert(actions->desks, (void *)path, desk = g_new0(Desk, 1));
	actions->last_path = path;
	return actions->last_desk = desk;
}

static void
predict(const OpenAction *action, size_t link, ReportActionTimes *times)
{
	const RunProgress *begin = &action->begin.predicted[link],
			  *last = &action->last.predicted[link];

	times->first_paint_s = MAX(action->first.predicted[link].time_s - begin->time_s, 0);
	times->done_s = MAX(last->time_s - begin->time_s, times->first_paint_s);
	times->transfer_s = MAX(last->transfer_s[0] + last->transfer_s[1] - begin->transfer_s[0] -
	                                begin->transfer_s[1],
	                        0);
	if (action->frames)
		times->lag_s = action->predicted_lag_s[link] / action->frames;
}

/* Its time counts from the first, and `predictions` has every simulated link. */
static ReportAction
describe(const Actions *actions, const Desk *desk, const OpenAction *action)
{
	const ReportActionTimes none = { NAN, NAN, NAN, NAN, NAN };
	bool drawn = action->last.time_ns;
	ReportAction row = {
		.press_ns = action->press_ns,
		.end_ns = drawn ? action->last.written_ns : MAX(desk->acted_ns, action->press_ns),
		.input = action->input == ACTION_BUTTON && action->motions >= DRAG_MOTIONS
		                 ? ACTION_DRAG
		                 : action->input,
		.connection_id = action->connection_id,
		.round_trips = action->round_trips,
		.bytes = action->bytes,
		.recorded = none,
		.predictions = g_new(ReportActionTimes, actions->n_links),
	};
	bool drags = row.input == ACTION_DRAG || row.input == ACTION_RESIZE;
	uint64_t most = 0;

	for (size_t i = 0; i < actions->n_links; i++) {
		row.predictions[i] = none;
		row.predictions[i].begin_s = action->begin.predicted[i].time_s;
		if (drawn)
			predict(action, i, &row.predictions[i]);
		row.predictions[i].lag_s = drags ? row.predictions[i].lag_s : NAN;
	}
	if (drawn) {
		row.recorded.first_paint_s = seconds(action->first.time_ns - action->begin.time_ns);
		row.recorded.done_s = seconds(action->last.time_ns - action->begin.time_ns);
		row.recorded.lag_s = drags && action->frames ? action->lag_s / action->frames : NAN;
		row.frames = drags ? action->frames : 0;
		/* The press and the drawing make one more between them. */
		row.in_series =
			1 + action->last.depth - MIN(action->begin.depth, action->last.depth);
	}
	for (unsigned i = 0; i < CAUSES; i++) {
		if (desk->causes[i].count > most) {
			most = desk->causes[i].count;
			row.request = desk->causes[i].request;
			row.stack_id = desk->causes[i].stack_id;
		}
	}
	row.request_round_trips = MIN(most, row.round_trips);
	return row;
}

static bool
is_reported(const Actions *actions, const OpenAction *action)
{
	/* A window's size also changes once or twice when nobody is dragging it. */
	return time_range_has(actions->range, action->press_ns) &&
	       (action->input != ACTION_RESIZE ||
	        (action->motions >= DRAG_MOTIONS && action->frames));
}

static int
compare_slowness(const void *a, const void *b)
{
	const ReportAction *first = a, *second = b;

	return DESCENDING(fmax(first->recorded.done_s, 0) + first->in_series,
	                  fmax(second->recorded.done_s, 0) + second->in_series);
}

static void
finish_first(Actions *actions, Desk *desk)
{
	OpenAction *action = g_queue_pop_head(&desk->open);

	if (actions->finished->len == MOST_ACTIONS) {
		/* The slowest and the latest are kept. */
		qsort(actions->finished->data, MOST_ACTIONS * 3 / 4, sizeof(ReportAction),
		      compare_slowness);
		g_array_remove_range(actions->finished, MOST_ACTIONS / 4, MOST_ACTIONS / 2);
		actions->dropped += MOST_ACTIONS / 2;
	}
	if (is_reported(actions, action))
		g_array_append_vals(actions->finished,
		                    (ReportAction[]){ describe(actions, desk, action) }, 1);
	memset(desk->causes, 0, sizeof(desk->causes));
	action_free(action);
}

static void
give_paint(const Actions *actions, const Desk *desk, OpenAction *action)
{
	if (!action->first.time_ns)
		moment_copy(actions, &action->first, &desk->first);
	moment_copy(actions, &action->last, &desk->last);
}

/* Presses that the program answered with one paint end together. */
static void
finish_all_but(Actions *actions, Desk *desk, unsigned kept)
{
	while (desk->open.length > kept) {
		OpenAction *action = desk->open.head->data;
		OpenAction *next =
			desk->open.length > kept + 1 ? desk->open.head->next->data : NULL;

		if (next && !next->last.time_ns && action->last.written_ns > next->press_ns) {
			moment_copy(actions, &next->first, &action->last);
			moment_copy(actions, &next->last, &action->last);
		}
		finish_first(actions, desk);
	}
}

/* Finds the burst among those that came while no action was open. A cursor may rest for long, but
 * an animation that has stopped does not start again by itself. */
static struct IdleBurst *
find_idle_burst(Desk *desk)
{
	for (struct IdleBurst *idle = desk->idle;
	     idle < desk->idle + MIN(desk->n_idle, IDLE_BURSTS); idle++) {
		bool rested = desk->busy_from_ns - idle->time_ns > RESPONSE_NS;

		if (bursts_are_alike(&idle->burst, &desk->burst) &&
		    (!rested ||
		     (idle->burst.pixels == desk->burst.pixels && desk->pause_ns >= WORK_PAUSE_NS &&
		      idle->burst.bytes < LARGE_TRANSFER_BYTES)))
			return idle;
	}
	return NULL;
}

/* Frames that follow one another for long are an animation, which is done when it has begun. */
static bool
follow_animation(Actions *actions, Desk *desk, OpenAction *action)
{
	if (desk->button_down || !bursts_are_alike(&desk->frame, &desk->burst)) {
		desk->frame = desk->burst;
		desk->animated_ns = 0;
		moment_copy(actions, &desk->before_frames, &desk->last);
		return false;
	}
	desk->animated_ns += desk->pause_ns;
	if (desk->animated_ns < LONGEST_TRANSITION_NS)
		return false;
	moment_copy(actions, &action->last, &desk->before_frames);
	return true;
}

static void
take_frame(Actions *actions, Desk *desk, OpenAction *action)
{
	action->predicted_lag_s = action->predicted_lag_s ?: g_new0(double, actions->n_links);
	action->frames++;
	action->lag_s += seconds(desk->last.time_ns - desk->motion.time_ns);
	for (size_t i = 0; i < actions->n_links; i++)
		action->predicted_lag_s[i] +=
			MAX(desk->last.predicted[i].time_s - desk->motion.predicted[i].time_s, 0);
	desk->motion.time_ns = 0;
}

/* The oldest open action has the traffic since the last that was given out. */
static void
give_traffic(Desk *desk, OpenAction *action)
{
	if (action) {
		action->round_trips += desk->now.round_trips - desk->given_round_trips;
		action->bytes += desk->now.bytes - desk->given_bytes;
	}
	desk->given_round_trips = desk->now.round_trips;
	desk->given_bytes = desk->now.bytes;
}

static void
end_burst(Actions *actions, Desk *desk)
{
	OpenAction *action = g_queue_peek_head(&desk->open);
	const Burst *burst = &desk->burst;
	struct IdleBurst *idle = burst->draws ? find_idle_burst(desk) : NULL;
	bool moved = desk->motion.time_ns && desk->motion.written_ns <= desk->first.written_ns;
	/* What follows input promptly is its doing, whatever it looks like. */
	bool prompted = moved || (desk->input_ns && desk->busy_from_ns - desk->input_ns < SLEEP_NS);
	bool small = !burst->waits && !burst_is_large(burst);

	if (!action || (!prompted && (idle || (desk->by_timer && small)))) {
		if (burst->draws)
			*(idle ?: &desk->idle[desk->n_idle++ % IDLE_BURSTS]) =
				(struct IdleBurst){ *burst, desk->acted_ns };
		if (action)
			action->passed_over = true;
		if (desk->own_ns >= WORK_PAUSE_NS && !desk->button_down)
			finish_all_but(actions, desk, 0);
	} else if (!action->first.time_ns || prompted || !small) {
		give_traffic(desk, action);
		if (burst->waits || desk->first.time_ns)
			desk->own_ns = 0;
		if (desk->first.time_ns)
			give_paint(actions, desk, action);
		if (desk->first.time_ns && moved)
			take_frame(actions, desk, action);
		else if (desk->first.time_ns && follow_animation(actions, desk, action))
			finish_all_but(actions, desk, 0);
	}
	give_traffic(desk, NULL);
	desk->burst = (Burst){ 0 };
	desk->first.time_ns = desk->input_ns = 0;
}

/* The program has been silent for `pause_ns` of its own time. */
static void
take_pause(Actions *actions, Desk *desk, int64_t pause_ns)
{
	const OpenAction *first = g_queue_peek_head(&desk->open);

	desk->own_ns = MIN(desk->own_ns + pause_ns, INT64_MAX / 4);
	if (first && first->first.time_ns && desk->own_ns >= WORK_PAUSE_NS && !desk->button_down)
		finish_all_but(actions, desk, 0);
}

/* A press has come since the last write, and the client now writes again. */
static void
judge_press(Actions *actions, Desk *desk, const GraphWrite *write, int64_t pause_ns)
{
	OpenAction *latest = desk->open.tail->data, *first = desk->open.head->data;
	unsigned unjudged = 0;

	for (GList *link = desk->open.tail; link && !((OpenAction *)link->data)->judged;
	     link = link->prev) {
		latest = link->data;
		latest->judged = true;
		unjudged++;
	}
	/* If it was idle when the press came, it had finished with the earlier ones. */
	if (pause_ns >= SLEEP_NS && (first->first.time_ns || first->passed_over ||
	                             write->step->time_ns - latest->press_ns < SLEEP_NS))
		finish_all_but(actions, desk, unjudged);
	desk->own_ns = 0;
}

void
actions_write(Actions *actions, const GraphWrite *write)
{
	const Step *step = write->step;
	Desk *desk = desk_of(actions, step->path);
	const OpenAction *latest = g_queue_peek_tail(&desk->open);
	int64_t pause_ns = burst_pause_ns(write, desk->acted_ns), input_ns = desk->next_input_ns;

	if (pause_ns >= SLEEP_NS) {
		end_burst(actions, desk);
		desk->pause_ns = pause_ns;
		desk->busy_from_ns = step->time_ns;
		desk->by_timer = write->after_timeout && pause_ns >= WORK_PAUSE_NS;
		latest = g_queue_peek_tail(&desk->open);
	}
	desk->input_ns = input_ns ?: desk->input_ns;
	desk->next_input_ns = 0;
	if (latest && !latest->judged)
		judge_press(actions, desk, write, pause_ns);
	else if (latest && pause_ns >= SLEEP_NS)
		take_pause(actions, desk, input_ns && desk->motion.time_ns ? 0 : pause_ns);

	desk->acted_ns = MAX(desk->acted_ns, step->time_ns);
	desk->now.bytes += step->bytes;
	burst_add_write(&desk->burst, step);
	/* What is dragged between windows is a small window that moves. */
	if (desk->button_down && step->write.to_peer &&
	    step->write.trigger.type->role == X11_ROLE_CONFIGURE)
		desk->burst.draws++;
	else if (!step->write.draws || !desk->open.length)
		return;
	moment_set(actions, &desk->last, write->node,
	           step->time_ns + step->write.backlog_ns + step->path->least_ns / 2);
	if (!desk->first.time_ns)
		moment_copy(actions, &desk->first, &desk->last);
}

void
actions_wait(Actions *actions, const GraphWait *wait)
{
	Desk *desk = desk_of(actions, wait->path);
	const Wait *public = &wait->wait;

	/* A paint and then a wait: the next press in the queue has its turn, as has the next
	 * motion. */
	if (desk->first.time_ns && (desk->open.length > 1 || desk->motion.time_ns)) {
		const OpenAction *second =
			desk->open.length > 1 ? desk->open.head->next->data : NULL;

		desk->burst.waits++;
		end_burst(actions, desk);
		if (second && desk->open.length > 1 && second->press_ns < desk->last.written_ns)
			finish_first(actions, desk);
	}
	/* A tunnel shows how long the drawing queued only by the next answer. */
	if (desk->first.time_ns && path_is_tunnel(wait->path) && wait->transfer_ns &&
	    public->begin_ns >= desk->last.written_ns)
		desk->last.time_ns = MAX(desk->last.time_ns, public->begin_ns + wait->transfer_ns +
		                                                     wait->latency_ns / 2);
	desk->acted_ns = MAX(desk->acted_ns, public->end_ns);
	desk->now.round_trips += public->kind != WAIT_EVENT;
	burst_add_wait(&desk->burst, wait);
	for (unsigned i = 0; desk->open.length && public->request && i < CAUSES; i++) {
		/* The last place is taken by each newcomer in turn. */
		if (desk->causes[i].request == public->request || !desk->causes[i].count ||
		    i == CAUSES - 1) {
			desk->causes[i].count = desk->causes[i].request == public->request
			                                ? desk->causes[i].count + 1
			                                : 1;
			desk->causes[i].request = public->request;
			desk->causes[i].stack_id = public->stack_id;
			break;
		}
	}
}

static void
open_action(Actions *actions, Desk *desk, const GraphDelivery *delivery, ActionInput input)
{
	const Step *step = delivery->step;
	OpenAction *action = g_new0(OpenAction, 1);

	end_burst(actions, desk);

	const OpenAction *latest = g_queue_peek_tail(&desk->open);

	if (latest &&
	    (latest->input == ACTION_RESIZE || (latest->modifier && desk->open.length == 1)))
		finish_all_but(actions, desk, 0);
	if (desk->open.length == MOST_WAITING)
		finish_first(actions, desk);
	*action =
		(OpenAction){ input, step->connection->id, step->time_ns,
		              .modifier = input == ACTION_KEY &&
		                          step->time_ns - desk->modifiers_ns < EVENT_REACTION_NS };
	moment_set(actions, &action->begin, delivery->node,
	           step->time_ns - step->path->least_ns / 2);
	g_queue_push_tail(&desk->open, action);
	desk->frame = (Burst){ 0 };
	desk->motion.time_ns = 0;
}

static void
take_press(Actions *actions, Desk *desk, const GraphDelivery *delivery)
{
	const Step *step = delivery->step;
	const MessageType *type = step->delivery.query.request.type;
	const OpenAction *latest = g_queue_peek_tail(&desk->open);
	bool key = type->meaning->input == X11_INPUT_KEY;

	/* One press can be told to several clients, and to one in several ways. */
	if (latest && (latest->input == ACTION_KEY) == key &&
	    step->time_ns - latest->press_ns < EVENT_REACTION_NS &&
	    (latest->connection_id != step->connection->id || desk->press_type != type))
		return;
	open_action(actions, desk, delivery,
	            key                    ? ACTION_KEY
	            : step->delivery.wheel ? ACTION_SCROLL
	                                   : ACTION_BUTTON);
	desk->button_down = !key && !step->delivery.wheel;
	desk->press_type = type;
}

static void
take_motion(Actions *actions, Desk *desk, const GraphDelivery *delivery)
{
	const Step *step = delivery->step;
	OpenAction *latest = desk->open.tail->data;

	if (desk->first.time_ns && step->time_ns - desk->acted_ns >= EVENT_REACTION_NS)
		end_burst(actions, desk);
	if (!desk->open.length)
		return;
	latest->motions++;
	if (!desk->motion.time_ns)
		moment_set(actions, &desk->motion, delivery->node,
		           step->time_ns - step->path->least_ns / 2);
}

/* The window manager takes the pointer while it resizes, so the client sees only the new sizes. */
static void
take_resize(Actions *actions, Desk *desk, const GraphDelivery *delivery)
{
	const OpenAction *latest = g_queue_peek_tail(&desk->open);
	int64_t idle_ns =
		delivery->step->time_ns - MAX(desk->acted_ns, latest ? latest->press_ns : 0);

	if (latest && idle_ns >= WORK_PAUSE_NS && !desk->button_down) {
		end_burst(actions, desk);
		finish_all_but(actions, desk, 0);
	}
	if (!desk->open.length)
		open_action(actions, desk, delivery, ACTION_RESIZE);
	if (((OpenAction *)desk->open.tail->data)->input == ACTION_RESIZE)
		take_motion(actions, desk, delivery);
}

void
actions_delivery(Actions *actions, const GraphDelivery *delivery)
{
	const Step *step = delivery->step;
	Desk *desk = desk_of(actions, step->path);

	desk->now.bytes += step->bytes;
	if (step->delivery.kind != DELIVERY_EVENT)
		return;

	const MessageType *type = step->delivery.query.request.type;
	OpenAction *latest = g_queue_peek_tail(&desk->open);
	X11Input input = type->meaning->input;

	if (type->role == X11_ROLE_PRESS) {
		take_press(actions, desk, delivery);
	} else if (input == X11_INPUT_MOTION && desk->button_down && latest) {
		take_motion(actions, desk, delivery);
	} else if (step->delivery.resizes && !delivery->asked_for) {
		take_resize(actions, desk, delivery);
	} else if (input == X11_INPUT_BUTTON_RELEASE && desk->button_down) {
		/* A button or a menu item acts when it is let go. */
		desk->button_down = false;
		desk->own_ns = desk->acted_ns - step->time_ns;
	} else {
		if (input == X11_INPUT_MODIFIERS)
			desk->modifiers_ns = step->time_ns;
		if (input == X11_INPUT_MODIFIERS && latest && latest->input == ACTION_KEY)
			latest->modifier |= step->time_ns - latest->press_ns < EVENT_REACTION_NS;
		return;
	}
	desk->next_input_ns = step->time_ns;
}

void
actions_end(Actions *actions, const Path *path)
{
	Desk *desk = desk_of(actions, path);

	end_burst(actions, desk);
	finish_all_but(actions, desk, 0);
	g_hash_table_remove(actions->desks, path);
	actions->last_path = NULL;
}

static int
compare_times(const void *a, const void *b)
{
	return ASCENDING(((const ReportAction *)a)->press_ns, ((const ReportAction *)b)->press_ns);
}

/* An open action, with the burst that is under way. */
static void
list_open(const Actions *actions, const Desk *desk, Report *report)
{
	for (GList *link = desk->open.head; link; link = link->next) {
		OpenAction action = *(OpenAction *)link->data;

		if (desk->first.time_ns && !action.first.time_ns)
			action.first = desk->first;
		if (desk->first.time_ns && (!action.last.time_ns || burst_is_large(&desk->burst)))
			action.last = desk->last;
		if (link == desk->open.head) {
			action.round_trips += desk->now.round_trips - desk->given_round_trips;
			action.bytes += desk->now.bytes - desk->given_bytes;
		}
		if (is_reported(actions, &action))
			g_array_append_vals(report->actions,
			                    (ReportAction[]){ describe(actions, desk, &action) },
			                    1);
	}
}

void
actions_report(const Actions *actions, double offset_s, Report *report)
{
	g_autoptr(GList) desks = g_hash_table_get_values(actions->desks);
	size_t size = actions->n_links * sizeof(ReportActionTimes);
	unsigned mark = 0;

	for (unsigned i = 0; i < actions->finished->len; i++) {
		ReportAction row = g_array_index(actions->finished, ReportAction, i);

		row.predictions = memcpy(g_malloc(size), row.predictions, size);
		g_array_append_val(report->actions, row);
	}
	for (GList *link = desks; link; link = link->next)
		list_open(actions, link->data, report);
	g_array_sort(report->actions, compare_times);
	for (unsigned i = 0; i < report->actions->len; i++) {
		ReportAction *row = &g_array_index(report->actions, ReportAction, i);

		row->begin_s = seconds(row->press_ns - report->origin_ns);
		while (mark < report->marks->len &&
		       g_array_index(report->marks, ReportMark, mark).time_s <= row->begin_s)
			mark++;
		row->mark = mark ? g_array_index(report->marks, ReportMark, mark - 1).name : NULL;
		row->recorded.begin_s = row->begin_s;
		for (unsigned link = 0; link < report->predictions->len; link++) {
			row->predictions[link].begin_s +=
				offset_s +
				seconds(g_array_index(report->predictions, ReportPrediction, link)
			                        .link.rtt_ns) /
					2;
			if (!report->waits || !simulator_knows(actions->simulator, link))
				row->predictions[link] =
					(ReportActionTimes){ NAN, NAN, NAN, NAN, NAN };
		}
	}
	if (actions->dropped)
		report_add_caveat(report, "Quick actions left out, to bound memory: %s.",
		                  quantity_count(actions->dropped).text);
}
