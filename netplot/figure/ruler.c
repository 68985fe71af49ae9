/* Milestones and marks: each a marker above the panels, a line down them, and a name. */
#include <math.h>

#include "netplot/figure/frame.h"

enum {
	MARK_SPACING = 3,
	NAME_GAP = 8,
	SHARING_PIXELS = 32, /* milestones this close share a label */
};

typedef struct {
	double x;
	const char *name;
	bool milestone;
} RulerMark;

/* Shades each run of typing that is hidden, and names it like a mark. */
static void
add_typing(const FigureFrame *frame, GArray *moments)
{
	const PackedTable *runs = &frame->timeline->typing;
	PlotBox all = layout_extent(frame->layout), box = all;

	for (size_t row = 0; frame->view->standalone && row < runs->length; row++) {
		int64_t begin_ns = table_get(runs, SPAN_BEGIN, row);

		box.left = fmax(
			axis_pixel(&frame->layout->x, timeline_seconds(frame->timeline, begin_ns)),
			all.left);
		box.right = fmin(frame_x(frame, begin_ns), all.right);
		if (box.left >= box.right)
			continue;
		canvas_crisp_box(frame->canvas, box);
		g_array_append_vals(moments, &(RulerMark){ box.left, "typing, as a whole", false },
		                    1);
	}
	canvas_fill(frame->canvas, theme_tint(frame->theme, frame->theme->accent, 0.1));
}

static GArray *
find_moments(const FigureFrame *frame)
{
	static const char *const mark_names[] = { "mark", "paused", "resumed" };
	const Axis *axis = &frame->layout->x;
	const PackedTable *marks = &frame->timeline->marks;
	Rows rows = table_between(marks, MARK_TIME, frame->begin_ns, frame->end_ns);
	GArray *moments = g_array_new(true, false, sizeof(RulerMark));

	add_typing(frame, moments);
	for (size_t row = rows.first; row < rows.end;
	     row = frame_skip(frame, marks, MARK_TIME, row, MARK_SPACING)) {
		RulerMark mark = {
			.x = frame_x(frame, table_get(marks, MARK_TIME, row)),
			.name = frame->timeline->texts->pdata[table_get(marks, MARK_TEXT, row)]
			                ?: mark_names[table_get(marks, MARK_KIND, row)],
		};

		g_array_append_val(moments, mark);
	}
	for (Milestone each = 0; each < MILESTONES; each++) {
		double time_s = frame->timeline->milestones_s[each];
		RulerMark milestone = { axis_pixel(axis, time_s), milestone_names[each], true };

		if (range_contains(axis->range, time_s))
			g_array_append_val(moments, milestone);
	}
	return moments;
}

static Colour
colour_of(const FigureFrame *frame, const RulerMark *moment)
{
	return moment->milestone ? frame->theme->muted : frame->theme->accent;
}

static void
draw_moment(const FigureFrame *frame, const RulerMark *moment, double y)
{
	const Layout *layout = frame->layout;
	double x = moment->x;

	for (Panel panel = PANEL_ROUND_TRIPS; panel < PANELS; panel++)
		if (layout_has(layout, panel))
			canvas_rule(frame->canvas, x, layout->y[panel].to, x, layout->y[panel].from,
			            1);
	canvas_fill(frame->canvas, theme_tint(frame->theme, colour_of(frame, moment), 0.35));
	canvas_marker(frame->canvas, MARKER_DOWN, floor(x) + 0.5, y, 3.5);
	canvas_fill(frame->canvas, colour_of(frame, moment));
	canvas_take(frame->canvas, (PlotBox){ x - 3, y, x + 3, y });
}

/* Names `first` and the milestones that share its label, and returns the last of them. */
static const RulerMark *
name_moments(const FigureFrame *frame, const RulerMark *first, double y)
{
	g_autoptr(GString) names = g_string_new(first->name);
	Colour colour = colour_of(frame, first);
	const RulerMark *last = first;

	while (last->milestone && last[1].name && last[1].x - last->x < SHARING_PIXELS)
		g_string_append_printf(names, ", %s", (++last)->name);
	if (!canvas_label_at(frame->canvas, colour, last->x + NAME_GAP, y, ALIGN_LEFT, names->str))
		canvas_label_at(frame->canvas, colour, first->x - NAME_GAP, y, ALIGN_RIGHT,
		                names->str);
	return last;
}

/* Every marker comes before any name, so that no name lies under one. */
void
ruler_draw(const FigureFrame *frame, double y)
{
	g_autoptr(GArray) moments = find_moments(frame);
	const RulerMark *first = (const RulerMark *)moments->data;

	for (const RulerMark *moment = first; moment->name; moment++)
		draw_moment(frame, moment, y);
	for (const RulerMark *moment = first; moment->name; moment++)
		moment = name_moments(frame, moment, y);
}
