/* Judges a desk's log: which turns are the doing of which press. */
#include "analyse/drawing/actions.h"

#include <stdlib.h>

#include "analyse/drawing/action_times.h"
#include "common/order.h"

enum {
	MOST_ACTIONS = 20000,
};

typedef struct {
	const Actions *actions;
	const Desk *desk;
	GQueue open; /* Action; the first is being served, and the rest wait for it */
	GArray *rows;
} Judge;

static void
finish_first(Judge *judge)
{
	g_autofree Action *action = g_queue_pop_head(&judge->open);

	if (time_range_has(judge->actions->range, action->press->first.traced_ns)) {
		ReportAction row = action_row(judge->desk, action);

		g_array_append_val(judge->rows, row);
	}
	g_ptr_array_unref(action->turns);
	g_ptr_array_unref(action->motions);
	g_array_unref(action->lags_s);
}

/* Presses that were answered with one paint end together. */
static void
finish_all(Judge *judge)
{
	while (judge->open.head) {
		const DeskEntry *paint = ((Action *)judge->open.head->data)->last;
		Action *next = g_queue_peek_nth(&judge->open, 1);

		if (next && paint && paint > next->press)
			next->first = next->last = paint;
		finish_first(judge);
	}
}

static void
take_press(Judge *judge, const DeskEntry *press, const DeskEntry *end)
{
	const Action *served = g_queue_peek_head(&judge->open),
		     *latest = g_queue_peek_tail(&judge->open);
	const DeskEntry *next = press;
	int64_t reaction_ns = 0;

	while (++next < end && next->kind != ENTRY_TURN)
		continue;
	if (next < end)
		reaction_ns = next->begin_ns - press->first.traced_ns;

	/* A client that is computing sends nothing, and is slow to take the next press. */
	bool computing = served && !served->last && reaction_ns >= PAINT_REACTION_NS;

	if (served &&
	    (served->rested || !(press->busy || computing) || press->input == ACTION_RESIZE ||
	     (served == latest && served->press->modifier)))
		finish_all(judge);
	g_queue_push_tail(&judge->open, g_new(Action, 1));
	*(Action *)judge->open.tail->data =
		(Action){ press, .turns = g_ptr_array_new(), .motions = g_ptr_array_new(),
		          .lags_s = g_array_new(FALSE, FALSE, sizeof(double)) };
}

/* A paint that is like a routine's answers input only if it would not have come by itself. */
static bool
is_prompt(const Action *action, const DeskEntry *turn, RoutineKind routine)
{
	return action->idle_ns < (routine == ROUTINE_BLINK && !burst_is_large(&turn->shape.burst)
	                                  ? SLEEP_NS
	                                  : PAINT_REACTION_NS) &&
	       !(routine == ROUTINE_ANIMATION && (turn->in_run || turn->next_frame));
}

/* Whether a turn that is no routine is the action's. The later it comes, the more it must do. */
static bool
belongs(const Action *action, const DeskEntry *turn)
{
	const Burst *burst = &turn->shape.burst;
	bool large = burst_is_large(burst);
	int64_t limit_ns = SLEEP_NS;

	if (action->press->modifier)
		return action->idle_ns < PAINT_REACTION_NS;
	if (burst->maps || (large && !action->last))
		limit_ns = action->rested ? RESPONSE_NS : INT64_MAX;
	else if (!action->last || action->tentative ||
	         (large && burst->pixels > action->pixels && !action->rested))
		limit_ns = action->rested ? WORK_PAUSE_NS : RESPONSE_NS;
	else if (large || burst->waits || !burst->draws)
		limit_ns = action->rested ? PAINT_REACTION_NS : WORK_PAUSE_NS;
	else if (!action->rested && turn->pause_ns < SLEEP_NS)
		limit_ns = PAINT_REACTION_NS;
	return action->idle_ns < limit_ns;
}

/* The last paint answers the oldest motion, and those after it up to the first that found the
 * clients busy after `busy_from`. */
static void
answer_motions(Action *action, const DeskEntry *busy_from)
{
	for (unsigned oldest = action->answered; action->answered < action->motions->len;
	     action->answered++) {
		const DeskEntry *motion = action->motions->pdata[action->answered];

		if (!action->last || motion > action->last ||
		    (action->answered > oldest && motion->busy && motion > busy_from))
			break;
		g_array_append_vals(
			action->lags_s,
			&(double){ seconds(action->last->last.time_ns - motion->first.time_ns) },
			1);
	}
}

static void
take_paint(Action *action, const DeskEntry *turn, bool tentative)
{
	const DeskEntry *before = action->last ?: action->press;

	if (!action->first || (action->tentative && !tentative && !action->frames))
		action->first = turn;
	action->tentative = tentative;
	action->last = turn;
	action->pixels += turn->pixels;
	action->frames += action->answered < action->motions->len;
	/* Motions that came while the clients worked on an earlier one wait for the next frame. */
	answer_motions(action, before);
}

static void
take_turn(Judge *judge, const DeskEntry *turn)
{
	const Burst *burst = &turn->shape.burst;
	RoutineKind routine = burst->draws ? desk_routine(judge->desk, &turn->shape) : ROUTINE_NONE;
	Action *action = g_queue_peek_head(&judge->open), *next = g_queue_peek_nth(&judge->open, 1);

	/* A press that has waited is served once the one before has painted, unless that has opened
	 * a window, which takes many paints. */
	if (next && action->last && !action->maps && action->last > next->press &&
	    (turn->round_trips || burst->draws)) {
		finish_first(judge);
		action = next;
	}
	action->idle_ns = MIN(action->idle_ns + turn->pause_ns, INT64_MAX / 4);
	/* Clients that sleep have read all their input. */
	if (turn->pause_ns >= SLEEP_NS)
		answer_motions(action, turn);

	bool unanswered = !action->last || action->answered < action->motions->len ||
	                  (action->release && action->last < action->release);
	/* A cursor is drawn afresh as a part of other work. */
	bool prompt = (unanswered || (!action->rested && action->idle_ns < SLEEP_NS &&
	                              routine == ROUTINE_BLINK && !burst_is_large(burst))) &&
	              is_prompt(action, turn, routine);

	if (turn->by_event && !prompt) {
		finish_all(judge);
	} else if (prompt || (!routine && belongs(action, turn))) {
		g_ptr_array_add(action->turns, (void *)turn);
		action->maps |= burst->maps;
		if (burst->draws && turn->last.time_ns)
			take_paint(action, turn, routine && (!action->last || action->tentative));
		if (burst->draws || burst->waits || burst->maps)
			action->idle_ns = action->rested = 0;
	} else if (burst->draws ? turn->next_frame || routine == ROUTINE_ANIMATION ||
	                                  turn->pause_ns >= PAINT_REACTION_NS
	                        : turn->by_timer && turn->pause_ns >= WORK_PAUSE_NS) {
		action->rested = true;
	}
}

/* A button or a menu item acts when it is let go. */
static void
take_input(Action *action, const DeskEntry *input)
{
	if (input->kind == ENTRY_RELEASE)
		action->release = input;
	else if (input->kind == (action->press->input == ACTION_RESIZE ? ENTRY_SIZE : ENTRY_MOTION))
		g_ptr_array_add(action->motions, (void *)input);
	else
		return;
	action->idle_ns = action->rested = 0;
}

/* A window's size also changes once or twice when nobody is dragging it. */
static bool
is_stray_size(const DeskEntry *press, const DeskEntry *end)
{
	unsigned sizes = 0;

	if (press->input != ACTION_RESIZE)
		return false;
	for (const DeskEntry *entry = press + 1; entry < end && entry->kind != ENTRY_PRESS; entry++)
		sizes += entry->kind == ENTRY_SIZE;
	return sizes < DRAG_MOTIONS;
}

/* Adds a row for each press of the log, with the turn that is under way. */
static void
judge_desk(const Actions *actions, const Desk *desk, GArray *rows)
{
	Judge judge = { actions, desk, G_QUEUE_INIT, rows };
	unsigned length = desk->log->len;
	DeskEntry present = desk_present_turn(desk);

	if (length && present.begin_ns)
		g_array_append_val(desk->log, present);

	const DeskEntry *entry = (const DeskEntry *)desk->log->data;
	const DeskEntry *end = entry ? entry + desk->log->len : NULL;

	for (; entry < end; entry++) {
		if (entry->kind == ENTRY_PRESS && !is_stray_size(entry, end))
			take_press(&judge, entry, end);
		else if (judge.open.head && entry->kind == ENTRY_TURN)
			take_turn(&judge, entry);
		else if (judge.open.head)
			take_input(judge.open.tail->data, entry);
	}
	finish_all(&judge);
	g_array_set_size(desk->log, length);
}

void
actions_init(Actions *actions, const Simulator *simulator, const Link *links, size_t n_links,
             const TimeRange *range, const Provenance *provenance)
{
	*actions = (Actions){ simulator,
		              range,
		              links,
		              n_links,
		              provenance,
		              g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)desk_free),
		              .finished = report_actions_new() };
}

void
actions_clear(Actions *actions)
{
	g_hash_table_unref(actions->desks);
	g_array_unref(actions->finished);
}

static int
compare_slowness(const void *a, const void *b)
{
	const ReportAction *first = a, *second = b;

	return DESCENDING(fmax(first->recorded.done_s, 0) + first->in_series,
	                  fmax(second->recorded.done_s, 0) + second->in_series);
}

static void
finish_log(Actions *actions, Desk *desk)
{
	judge_desk(actions, desk, actions->finished);
	desk_empty(desk);
	/* The slowest and the latest are kept. */
	while (actions->finished->len > MOST_ACTIONS) {
		qsort(actions->finished->data, MOST_ACTIONS * 3 / 4, sizeof(ReportAction),
		      compare_slowness);
		g_array_remove_range(actions->finished, MOST_ACTIONS / 4, MOST_ACTIONS / 2);
		actions->dropped += MOST_ACTIONS / 2;
	}
}

__attribute__((noinline)) static void
find_desk(Actions *actions, const Path *path)
{
	actions->last_path = path;
	actions->last_desk = g_hash_table_lookup(actions->desks, path);
	if (!actions->last_desk) {
		actions->last_desk = desk_new(actions->simulator, actions->links, actions->n_links,
		                              actions->provenance->notes);
		g_hash_table_insert(actions->desks, (void *)path, actions->last_desk);
	}
}

/* The desk of a path, with room in its log. */
static inline Desk *
desk_of(Actions *actions, const Path *path, const GraphDelivery *delivery)
{
	if (G_UNLIKELY(actions->last_path != path))
		find_desk(actions, path);
	if (actions->last_desk->log->len && desk_is_full(actions->last_desk, delivery))
		finish_log(actions, actions->last_desk);
	return actions->last_desk;
}

void
actions_write(Actions *actions, const GraphWrite *write)
{
	desk_write(desk_of(actions, write->step->path, NULL), write);
}

void
actions_wait(Actions *actions, const GraphWait *wait)
{
	desk_wait(desk_of(actions, wait->path, NULL), wait);
}

void
actions_delivery(Actions *actions, const GraphDelivery *delivery)
{
	desk_delivery(desk_of(actions, delivery->step->path, delivery), delivery);
}

void
actions_end(Actions *actions, const Path *path)
{
	finish_log(actions, desk_of(actions, path, NULL));
	g_hash_table_remove(actions->desks, path);
	actions->last_path = NULL;
}

static int
compare_times(const void *a, const void *b)
{
	return ASCENDING(((const ReportAction *)a)->press_ns, ((const ReportAction *)b)->press_ns);
}

void
actions_report(const Actions *actions, double offset_s, Report *report)
{
	g_autoptr(GList) desks = g_hash_table_get_values(actions->desks);
	size_t size = actions->n_links * sizeof(ReportActionTimes);
	unsigned mark = 0;
	bool guessed = false, dragged = false;

	for (unsigned i = 0; i < actions->finished->len; i++) {
		ReportAction row = g_array_index(actions->finished, ReportAction, i);

		row.predictions = memcpy(g_malloc(size), row.predictions, size);
		g_array_append_val(report->actions, row);
	}
	for (GList *link = desks; link; link = link->next)
		judge_desk(actions, link->data, report->actions);
	g_array_sort(report->actions, compare_times);
	for (unsigned i = 0; i < report->actions->len; i++) {
		ReportAction *row = &g_array_index(report->actions, ReportAction, i);

		row->begin_s = seconds(row->press_ns - report->origin_ns);
		while (mark < report->marks->len &&
		       g_array_index(report->marks, ReportMark, mark).time_s <= row->begin_s)
			mark++;
		row->mark = mark ? g_array_index(report->marks, ReportMark, mark - 1).name : NULL;
		guessed |= row->guessed_s > NOTABLE_SHARE * row->recorded.done_s;
		dragged |= row->frames;
		row->recorded.begin_s = row->begin_s;
		for (unsigned link = 0; link < report->predictions->len; link++) {
			row->predictions[link].begin_s +=
				offset_s +
				seconds(g_array_index(report->predictions, ReportPrediction, link)
			                        .link.rtt_ns) /
					2;
			if (!report->waits || !simulator_knows(actions->simulator, link))
				row->predictions[link] = NO_ACTION_TIMES;
		}
	}
	if (guessed)
		report_add_caveat(report,
		                  "A trace cannot see how long drawing waits in a tunnel, so the "
		                  "times of some actions include an estimate of that.");
	if (dragged && report->predictions->len)
		report_add_caveat(
			report,
			"A drag's predicted lag is rough: programs skip frames on a slow link. "
			"xcaplab run --drive measures it.");
	if (actions->dropped)
		report_add_caveat(report, "Quick actions left out, to bound memory: %s.",
		                  quantity_count(actions->dropped).text);
}
