/* Lays out and draws a flame graph. */
#include "netplot/figure/flame.h"

#include "analyse/advice/frames.h"
#include "common/order.h"
#include "netplot/draw/text.h"

enum {
	ROW_HEIGHT = 20,
	LEAST_LABELLED = 30,
	MOST_COLUMNS = 2000, /* a narrower box is left out */
};

/* The frames of one call site that can be causes, the outermost first, and then its request. */
typedef struct {
	const ReportSite *site;
	unsigned length;
	const char *names[TRACE_MAX_FRAMES + 1], *modules[TRACE_MAX_FRAMES + 1];
} FlamePath;

/* Neighbouring paths that are the same so far. */
typedef struct {
	FlamePath **first, **end;
	double cost_s;
	uint64_t round_trips;
} PathGroup;

typedef struct {
	GArray *boxes;
	double total_s;
} FlameBuilder;

/* NULL if the stack does not pass through `focus`. */
static FlamePath *
path_new(const Report *report, const ReportSite *site, const char *focus)
{
	const TraceStack *stack = report_stack(report, site->stack_id);
	CallPlace place = call_place(stack);
	g_autofree FlamePath *path = g_new0(FlamePath, 1);

	for (unsigned i = stack ? stack->n_frames : 0; i-- > 0;) {
		const TraceFrame *frame = &stack->frames[i];
		/* Xlib's public functions say much, and stripped code says at least its module. */
		bool telling =
			frame_can_be_cause(frame) ||
			(frame == place.entry && frame->function && *frame->function == 'X') ||
			(frame == place.caller && !path->length && frame->module);

		if (focus ? g_strcmp0(frame->function, focus) != 0 : !telling)
			continue;
		focus = NULL;
		path->names[path->length] = frame->function ?: frame->module;
		path->modules[path->length++] = frame->module ?: "";
	}
	path->site = site;
	path->names[path->length++] = site->request ? site->request->text : "connection setup";
	return focus ? NULL : g_steal_pointer(&path);
}

static int
compare_at(const FlamePath *first, const FlamePath *second, unsigned depth)
{
	return ASCENDING(depth + 1 < first->length, depth + 1 < second->length)
	               ?: strcmp(first->names[depth], second->names[depth]);
}

static int
compare_paths(const void *a, const void *b)
{
	const FlamePath *first = *(FlamePath *const *)a, *second = *(FlamePath *const *)b;
	int order = 0;

	for (unsigned depth = 0; !order && depth < first->length; depth++)
		order = compare_at(first, second, depth);
	return order;
}

static int
compare_groups(const void *a, const void *b)
{
	return DESCENDING(((const PathGroup *)a)->cost_s, ((const PathGroup *)b)->cost_s);
}

/* Divides sorted paths by their name at one depth, the costliest first. */
static GArray *
divide(FlamePath **first, FlamePath **end, unsigned depth)
{
	GArray *groups = g_array_new(false, false, sizeof(PathGroup));

	while (first < end) {
		PathGroup group = { first, first, 0, 0 };

		for (; group.end < end && !compare_at(*first, *group.end, depth); group.end++) {
			group.cost_s += (*group.end)->site->cost_s;
			group.round_trips += (*group.end)->site->round_trips;
		}
		g_array_append_val(groups, group);
		first = group.end;
	}
	g_array_sort(groups, compare_groups);
	return groups;
}

/* NOLINTBEGIN(misc-no-recursion): no deeper than a stack */
static void
add_boxes(FlameBuilder *builder, FlamePath **first, FlamePath **end, int row, double left)
{
	g_autoptr(GArray) groups = divide(first, end, row);

	for (unsigned i = 0; i < groups->len; i++) {
		const PathGroup *group = &g_array_index(groups, PathGroup, i);
		FlameBox box = { .name = (*group->first)->names[row],
			         .module = (*group->first)->modules[row],
			         .left = left,
			         .right = left + group->cost_s / builder->total_s,
			         .row = row,
			         .cost_s = group->cost_s,
			         .round_trips = group->round_trips };

		if (!(group->cost_s * MOST_COLUMNS > builder->total_s))
			break;
		g_array_append_val(builder->boxes, box);
		if (box.module)
			add_boxes(builder, group->first, group->end, row + 1, left);
		left = box.right;
	}
}
/* NOLINTEND(misc-no-recursion) */

static GPtrArray *
list_paths(const Report *report, const char *focus)
{
	GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);

	for (unsigned i = 0; i < report->call_sites->len; i++) {
		FlamePath *path =
			path_new(report, &g_array_index(report->call_sites, ReportSite, i), focus);

		if (path)
			g_ptr_array_add(paths, path);
	}
	g_ptr_array_sort(paths, compare_paths);
	return paths;
}

GArray *
flame_new(const Report *report, const char *focus)
{
	g_autoptr(GPtrArray) paths = list_paths(report, focus);
	FlameBuilder builder = { g_array_new(false, false, sizeof(FlameBox)), 0 };

	if (!paths->len) {
		g_ptr_array_unref(paths);
		paths = list_paths(report, NULL);
	}
	for (unsigned i = 0; i < paths->len; i++)
		builder.total_s += ((FlamePath *)paths->pdata[i])->site->cost_s;
	if (paths->len)
		add_boxes(&builder, (FlamePath **)paths->pdata,
		          (FlamePath **)paths->pdata + paths->len, 0, 0);
	return builder.boxes;
}

int
flame_height(const GArray *flame)
{
	int rows = 0;

	for (unsigned i = 0; i < flame->len; i++)
		rows = MAX(rows, g_array_index(flame, FlameBox, i).row + 1);
	return rows * ROW_HEIGHT;
}

static PlotBox
box_area(const FlameBox *box, int width)
{
	return (PlotBox){ box->left * width, box->row * ROW_HEIGHT,
		          fmax(box->right * width - 1, box->left * width),
		          (box->row + 1) * ROW_HEIGHT - 1 };
}

/* A request is blue, as a round trip is everywhere, and each module has one of the other colours.
 */
static Colour
colour_of(const Theme *theme, const FlameBox *box)
{
	if (!box->module)
		return theme_tint(theme, theme->round_trip, 0.4);
	return theme_tint(theme, theme->series[1 + g_str_hash(box->module) % (THEME_SERIES - 2)],
	                  0.36);
}

void
flame_draw(PlotCanvas *canvas, void *data)
{
	const GArray *flame = data;

	for (unsigned i = 0; i < flame->len; i++) {
		const FlameBox *box = &g_array_index(flame, FlameBox, i);
		PlotBox area = box_area(box, canvas->width);
		double x = area.left + 4, y = (area.top + area.bottom) / 2;
		QuantityText cost = quantity_time(box->cost_s);

		canvas_clip(canvas, area);
		canvas_crisp_box(canvas, area);
		canvas_fill(canvas, colour_of(canvas->theme, box));
		if (area.right - area.left < LEAST_LABELLED)
			continue;
		x += canvas_text(canvas, FONT_PLAIN, canvas->theme->foreground, x, y, ALIGN_LEFT,
		                 box->name) +
		     8;
		if (x + font_width(FONT_BOLD, cost.text) < area.right)
			canvas_text(canvas, FONT_BOLD, canvas->theme->foreground, x, y, ALIGN_LEFT,
			            cost.text);
	}
}

const FlameBox *
flame_at(const GArray *flame, int width, double x, double y)
{
	for (unsigned i = 0; i < flame->len; i++)
		if (box_contains(box_grow(box_area(&g_array_index(flame, FlameBox, i), width), 0.5),
		                 x, y))
			return &g_array_index(flame, FlameBox, i);
	return NULL;
}

char *
flame_describe(const FlameBox *box)
{
	return g_strdup_printf("%s%s%s\n%s, %s round trips", box->name, box->module ? " in " : "",
	                       box->module ?: "", quantity_time(box->cost_s).text,
	                       quantity_count(box->round_trips).text);
}
