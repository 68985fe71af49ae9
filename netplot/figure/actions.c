/* The tracks of actions and of frames. An action is a bar from its press to its last drawing, and
 * is darker until its first. A frame is a tick. */
#include <math.h>

#include "netplot/figure/frame.h"
#include "netplot/model/describe.h"

enum {
	FRAME_SPACING = 2,
	LEAST_WIDTH = 2,
	LEAST_LABELLED = 44,
	DARK_EDGE = 4, /* the height of the part that shows the first drawing */
};

/* Returns false if the track is not shown. */
static bool
begin_track(const FigureFrame *frame, PlotBox box, const char *name)
{
	if (box.top == box.bottom)
		return false;
	canvas_clip(frame->canvas, canvas_bounds(frame->canvas));
	canvas_text(frame->canvas, FONT_PLAIN, frame->theme->muted, box.left - 8,
	            (box.top + box.bottom) / 2, ALIGN_RIGHT, name);
	canvas_clip(frame->canvas, box);
	canvas_crisp_box(frame->canvas, box);
	canvas_fill(frame->canvas, frame->theme->grid);
	return true;
}

static void
label_action(const FigureFrame *frame, const PlotAction *action, PlotBox bar)
{
	g_autofree char *name = describe_action_briefly(action);
	g_autofree char *text = g_strdup_printf("%s, %s", name, quantity_time(action->done_s).text);
	double room = bar.right - bar.left - 8;

	canvas_clip(frame->canvas, bar);
	canvas_text(frame->canvas, FONT_PLAIN, frame->theme->foreground, bar.left + 5,
	            (bar.top + bar.bottom - DARK_EDGE) / 2, ALIGN_LEFT,
	            font_width(FONT_PLAIN, text) > room ? quantity_time(action->done_s).text
	                                                : text);
	canvas_clip(frame->canvas, frame->layout->actions);
}

static void
draw_actions(const FigureFrame *frame)
{
	const GArray *actions = frame->timeline->actions;
	const Axis *x = &frame->layout->x;
	PlotBox track = frame->layout->actions, bar = track;
	double covered = -INFINITY;

	for (unsigned i = 0; i < actions->len; i++) {
		const PlotAction *action = &g_array_index(actions, PlotAction, i);
		Range range = plot_action_range(action);
		double left = axis_pixel(x, range.low);

		bar.left = fmax(left, track.left);
		bar.right = fmin(fmax(axis_pixel(x, range.high), left + LEAST_WIDTH), track.right);
		if (bar.left >= bar.right || (bar.right - left <= LEAST_WIDTH && left < covered) ||
		    frame_hides(frame, timeline_ns(frame->timeline, range.low)))
			continue;
		covered = left + 1;
		canvas_crisp_box(frame->canvas, bar);
		canvas_fill(frame->canvas, theme_tint(frame->theme, frame->theme->accent, 0.3));
		canvas_crisp_box(frame->canvas, (PlotBox){ left, bar.top, left + 1, bar.bottom });
		if (action->first_paint_s >= 0)
			canvas_crisp_box(
				frame->canvas,
				(PlotBox){ left, bar.bottom - DARK_EDGE,
			                   axis_pixel(x, range.low + action->first_paint_s),
			                   bar.bottom });
		canvas_fill(frame->canvas,
		            isnan(action->done_s) ? frame->theme->window : frame->theme->accent);

		PlotBox free = bar;

		if (i + 1 < actions->len)
			free.right = fmin(bar.right, axis_pixel(x, action[1].begin_s));
		if (free.right - free.left >= LEAST_LABELLED)
			label_action(frame, action, free);
	}
}

static void
draw_frames(const FigureFrame *frame)
{
	const PackedTable *frames = &frame->timeline->frames;
	Rows rows = table_between(frames, 0, frame->begin_ns, frame->end_ns);
	PlotBox tick = frame->layout->frames;

	for (size_t row = rows.first; row < rows.end;
	     row = frame_skip(frame, frames, 0, row, FRAME_SPACING)) {
		tick.left = tick.right = frame_x(frame, table_get(frames, 0, row));
		if (!frame_hides(frame, table_get(frames, 0, row)))
			canvas_crisp_box(frame->canvas, tick);
	}
	canvas_fill(frame->canvas, frame->theme->series[2]);
}

void
actions_draw(const FigureFrame *frame)
{
	if (begin_track(frame, frame->layout->actions, "actions"))
		draw_actions(frame);
	if (begin_track(frame, frame->layout->frames, "frames"))
		draw_frames(frame);
	canvas_clip(frame->canvas, canvas_bounds(frame->canvas));
}
