/* Measures and predicts the times of one action. */
#include "analyse/drawing/action_times.h"

#include "common/order.h"

static int
compare_doubles(const void *a, const void *b)
{
	return ASCENDING(*(const double *)a, *(const double *)b);
}

static double
median(GArray *values)
{
	g_array_sort(values, compare_doubles);
	return values->len ? g_array_index(values, double, values->len / 2) : NAN;
}

static bool
is_drag(const Action *action)
{
	return action->motions->len >= DRAG_MOTIONS;
}

static const DeskEntry *
turn_at(const Action *action, unsigned index)
{
	return action->turns->pdata[index];
}

static const LinkMoment *
paint_on(const Desk *desk, const DeskEntry *turn, size_t link)
{
	return desk_on_link(desk, &turn->last, link);
}

/* A transition lasts as long on any link, so a client that falls behind goes straight to its last
 * frame. Returns the time of the frames that it would leave out. */
static double
skipped_s(const Desk *desk, const Action *action, size_t link)
{
	g_autoptr(GPtrArray) paints = g_ptr_array_new();
	double sum_s = 0;

	for (unsigned i = 0; i < action->turns->len; i++)
		if (turn_at(action, i)->last.time_ns)
			g_ptr_array_add(paints, action->turns->pdata[i]);
	if (!paints->len)
		return 0;

	const DeskEntry **first = (const DeskEntry **)paints->pdata, **end = first + paints->len;

	for (const DeskEntry **last = first; first < end; first = ++last) {
		while (last + 1 < end && last[1]->next_frame && last[1]->paced)
			last++;

		double ends_s = paint_on(desk, *first, link)->free_s +
		                seconds((*last)->last.traced_ns - (*first)->last.traced_ns);

		while (first < last && paint_on(desk, first[1], link)->free_s <= ends_s)
			first++;
		if (first < last)
			sum_s += paint_on(desk, last[-1], link)->time_s -
			         paint_on(desk, *first, link)->time_s;
	}
	return sum_s;
}

/* The hand does not wait for a slow link, as the simulator's does. So the link gives only the time
 * that a frame takes; if that is more than lay between them, motions also wait for the one before.
 */
static void
predict_drag(const Desk *desk, const Action *action, size_t link, const ReportActionTimes *recorded,
             ReportActionTimes *times)
{
	double rtt_s = seconds(desk->links[link].rtt_ns), free_s = -INFINITY;
	g_autoptr(GArray) frames_s = g_array_new(FALSE, TRUE, sizeof(double));
	const DeskEntry **motion = (const DeskEntry **)action->motions->pdata,
			**end = motion + action->answered;

	for (unsigned i = 0; i < action->turns->len; i++) {
		const DeskEntry *turn = turn_at(action, i);

		if (!turn->last.time_ns)
			continue;

		double painted_s = paint_on(desk, turn, link)->time_s;
		bool frame = motion < end && (*motion)->first.traced_ns <= turn->first.traced_ns;

		if (frame) {
			free_s = MAX(free_s,
			             desk_on_link(desk, &(*motion)->first, link)->time_s + rtt_s);
			g_array_set_size(frames_s, frames_s->len + 1);
		} else if (turn->paced || !frames_s->len ||
		           (action->release && turn > action->release)) {
			continue;
		}
		while (motion < end && (*motion)->first.traced_ns <= turn->first.traced_ns)
			motion++;
		g_array_index(frames_s, double, frames_s->len - 1) += MAX(painted_s - free_s, 0);
		free_s = MAX(free_s, painted_s);
	}

	double work_s = median(frames_s);

	times->frames_per_s =
		isnan(recorded->frames_per_s) ? NAN : MIN(recorded->frames_per_s, 1 / work_s);
	times->lag_s = rtt_s + work_s * (times->frames_per_s < recorded->frames_per_s ? 1.5 : 1);
	times->done_s =
		MAX(recorded->done_s + times->lag_s - recorded->lag_s, times->first_paint_s);
}

static ReportActionTimes
predict(const Desk *desk, const Action *action, size_t link, const ReportActionTimes *recorded)
{
	const LinkMoment *press = desk_on_link(desk, &action->press->first, link);
	ReportActionTimes times = NO_ACTION_TIMES;

	times.begin_s = press->time_s;
	if (!action->last)
		return times;

	const LinkMoment *last = paint_on(desk, action->last, link);

	times.first_paint_s =
		MAX(desk_on_link(desk, &action->first->first, link)->time_s - press->time_s, 0);
	times.done_s = MAX(last->time_s - press->time_s - skipped_s(desk, action, link),
	                   times.first_paint_s);
	times.transfer_s = CLAMP(last->transfer_s - press->transfer_s, 0, times.done_s);
	if (!isnan(recorded->lag_s))
		predict_drag(desk, action, link, recorded, &times);
	return times;
}

static void
measure(const Action *action, ReportAction *row)
{
	const DeskMoment *press = &action->press->first, *last = &action->last->last;

	row->end_ns = last->traced_ns;
	row->recorded.first_paint_s = seconds(action->first->first.time_ns - press->time_ns);
	row->recorded.done_s =
		fmax(seconds(last->time_ns - press->time_ns), row->recorded.first_paint_s);
	row->guessed_s = seconds(action->last->queued_ns);
	/* The press and the drawing make one more between them. */
	row->in_series = 1 + last->depth - MIN(press->depth, last->depth);
	if (!is_drag(action) || !action->frames)
		return;

	const DeskEntry **motions = (const DeskEntry **)action->motions->pdata;
	double moved_s = seconds(motions[action->motions->len - 1]->first.time_ns -
	                         motions[0]->first.time_ns);

	row->frames = action->frames;
	row->recorded.lag_s = median(action->lags_s);
	row->recorded.frames_per_s = moved_s > 0 ? MAX(action->frames - 1, 1) / moved_s : NAN;
}

static void
add_traffic(const Desk *desk, const Action *action, ReportAction *row)
{
	g_autoptr(GHashTable) counts = g_hash_table_new(NULL, NULL);

	for (unsigned i = 0; i < action->turns->len; i++) {
		const DeskEntry *turn = turn_at(action, i);

		row->round_trips += turn->round_trips;
		row->bytes += turn->bytes;
		row->end_ns = MAX(row->end_ns, turn->end_ns);
		for (unsigned n = turn->waits_begin; n < turn->waits_end; n++) {
			const DeskWait *wait = &g_array_index(desk->waits, DeskWait, n);
			unsigned count =
				GPOINTER_TO_UINT(g_hash_table_lookup(counts, wait->request)) + 1;

			g_hash_table_insert(counts, (void *)wait->request, GUINT_TO_POINTER(count));
			if (count > row->request_round_trips) {
				row->request = wait->request;
				row->request_round_trips = count;
				row->stack_id = wait->stack_id;
			}
		}
	}
	row->request_round_trips = MIN(row->request_round_trips, row->round_trips);
}

ReportAction
action_row(const Desk *desk, const Action *action)
{
	const DeskEntry *press = action->press;
	ReportAction row = {
		.press_ns = press->first.traced_ns,
		.end_ns = press->first.traced_ns,
		.input = press->input == ACTION_BUTTON && is_drag(action) ? ACTION_DRAG
		                                                          : press->input,
		.connection_id = press->connection_id,
		.recorded = NO_ACTION_TIMES,
	};

	add_traffic(desk, action, &row);
	if (action->last)
		measure(action, &row);
	row.predictions = g_new(ReportActionTimes, desk->n_links);
	for (size_t i = 0; i < desk->n_links; i++)
		row.predictions[i] = predict(desk, action, i, &row.recorded);
	return row;
}
