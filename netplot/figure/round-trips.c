/* Cumulative round trips against time. Latency shows as a ramp, whatever the images do, and each
 * stretch of it bears the colour and name of the request that cost the most there. */
#include <math.h>

#include "netplot/figure/frame.h"
#include "netplot/model/describe.h"

enum {
	CELL_PIXELS = 16,  /* the narrowest stretch that crowded round trips are divided into */
	CELL_SAMPLES = 12, /* looked at to find a cell's main request */
	MAX_SINGLES = 400, /* round trips drawn one by one */
	MAX_NAMED = 60,    /* and labelled one by one */
};

/* A stretch of round trips that is mostly one request's. */
typedef struct {
	Rows rows;
	WaitTotal tally;
} RequestRun;

/* Those that overlap the range. */
static Rows
rows_in_view(const PackedTable *waits, int64_t begin_ns, int64_t end_ns)
{
	Rows rows = table_between(waits, SPAN_END, begin_ns, end_ns);

	rows.end += rows.end < waits->length && table_get(waits, SPAN_BEGIN, rows.end) < end_ns;
	return rows;
}

Range
round_trips_fit(const PackedTable *waits, int64_t begin_ns, int64_t end_ns)
{
	Rows rows = rows_in_view(waits, begin_ns, end_ns);
	double span = fmax((double)(rows.end - rows.first), 4);

	return (Range){ rows.first - (rows.first ? 0.04 * span : 0), rows.first + 1.1 * span };
}

/* The requests that cost most in the whole trace keep their colours at every zoom. */
static Colour
colour_of(const FigureFrame *frame, uint32_t name)
{
	const GArray *requests = frame->palette->by_request;
	const char *text = timeline_wait_name(frame->timeline, name);

	for (unsigned i = 0; i < MIN(requests->len, THEME_SERIES); i++)
		if (g_str_equal(g_array_index(requests, ReportTraffic, i).name->text, text))
			return frame->theme->series[i];
	return frame->theme->muted;
}

static uint32_t
main_request(const PackedTable *waits, Rows rows)
{
	size_t count = rows.end - rows.first, n_samples = MIN(count, CELL_SAMPLES), best = 0;
	uint32_t names[CELL_SAMPLES] = { 0 };
	int64_t totals_ns[CELL_SAMPLES] = { 0 };

	for (size_t i = 0; i < n_samples; i++) {
		/* Neighbours in fours, since an even stride could fall in step with a loop. */
		size_t row = rows.first + (count - n_samples) * (i / 4) / (CELL_SAMPLES / 4) + i;
		size_t slot = 0;

		names[i] = table_get(waits, WAIT_NAME, row);
		while (names[slot] != names[i])
			slot++;
		totals_ns[slot] += span_length(waits, row);
		if (totals_ns[slot] > totals_ns[best])
			best = slot;
	}
	return names[best];
}

static bool
adjoins(const FigureFrame *frame, const PackedTable *waits, size_t row)
{
	return frame_x(frame, table_get(waits, SPAN_BEGIN, row)) -
	               frame_x(frame, table_get(waits, SPAN_END, row - 1)) <
	       4 * CELL_PIXELS;
}

/* Unless there are very many, each round trip is a cell, so that runs have exact bounds. */
static Rows
next_cell(const FigureFrame *frame, const PackedTable *waits, Rows rest, bool many)
{
	size_t end =
		many ? frame_skip(frame, waits, SPAN_END, rest.first, CELL_PIXELS) : rest.first + 1;

	return (Rows){ rest.first, MIN(end, rest.end) };
}

static GArray *
find_runs(const FigureFrame *frame, Rows rows)
{
	RoundTrips *trips = frame->layout->round_trips;
	GArray *runs = g_array_new(false, false, sizeof(RequestRun));
	bool many = rows.end - rows.first > MAX_SINGLES;
	RequestRun *last = NULL;

	while (rows.first < rows.end) {
		Rows cell = next_cell(frame, trips->waits, rows, many);
		RequestRun run = { cell, { .name = main_request(trips->waits, cell) } };

		rows.first = cell.end;
		if (frame_hides(frame, table_get(trips->waits, SPAN_END, cell.first))) {
			last = NULL;
		} else if (last && last->tally.name == run.tally.name &&
		           adjoins(frame, trips->waits, cell.first)) {
			last->rows.end = cell.end;
		} else {
			g_array_append_val(runs, run);
			last = &g_array_index(runs, RequestRun, runs->len - 1);
		}
	}
	for (unsigned i = 0; i < runs->len; i++) {
		RequestRun *run = &g_array_index(runs, RequestRun, i);

		run->tally = round_trips_tally(trips, run->tally.name, run->rows);
	}
	return runs;
}

/* A round trip raises the count when it begins, so that its wait is the level part. Among several
 * connections only the ends are in order, which is near enough. */
static void
find_heights(const FigureFrame *frame, double *heights)
{
	const PackedTable *waits = frame->layout->round_trips->waits;
	g_autofree size_t *rows = frame_rows(frame, waits, SPAN_END);

	for (int i = 0; i <= frame->n_columns; i++) {
		size_t row = rows[i];
		bool waiting = row < waits->length &&
		               table_get(waits, SPAN_BEGIN, row) < frame->edges_ns[i];

		heights[i] =
			axis_pixel(&frame->layout->y[PANEL_ROUND_TRIPS], (double)row + waiting);
	}
}

/* Tints the area under a run, and sets the pens of its columns. */
static void
shade_run(const FigureFrame *frame, const RequestRun *run, const double *heights, Pen *pens)
{
	const PackedTable *waits = frame->layout->round_trips->waits;
	const float *waiting = frame->layout->round_trips == &frame->layout->connection->round_trips
	                               ? frame->shares[BLOCKED_ROUND_TRIP]
	                               : NULL;
	Colour colour = colour_of(frame, run->tally.name);
	int first = frame_column_at(frame,
	                            frame_x(frame, table_get(waits, SPAN_BEGIN, run->rows.first)));
	int last = frame_column_at(frame,
	                           frame_x(frame, table_get(waits, SPAN_END, run->rows.end - 1)));

	for (int from = first, to; from <= last; from = to) {
		double top = floor(heights[from + 1]);

		for (to = from; to <= last && floor(heights[to + 1]) == top; to++)
			if (!waiting || waiting[to] > 0)
				pens[to] = (Pen){ colour, .thickness = 2 };
		canvas_crisp_box(frame->canvas, (PlotBox){ frame_column_x(frame, from), top,
		                                           frame_column_x(frame, MAX(to, from + 1)),
		                                           frame->canvas->clip.bottom });
		to = MAX(to, from + 1);
	}
	canvas_fill(frame->canvas, theme_tint(frame->theme, colour, 0.16));
}

static void
label_row(const FigureFrame *frame, size_t row, uint32_t name, const char *text)
{
	const PackedTable *waits = frame->layout->round_trips->waits;
	double left =
		fmax(frame_x(frame, table_get(waits, SPAN_BEGIN, row)), frame->layout->x.from);
	double right = frame_x(frame, table_get(waits, SPAN_END, row));
	double y = axis_pixel(&frame->layout->y[PANEL_ROUND_TRIPS], row + 1.0);
	Colour colour = colour_of(frame, name);

	if (!canvas_label_at(frame->canvas, colour, fmin(right, frame->layout->x.to) - 5, y - 11,
	                     ALIGN_RIGHT, text) &&
	    !canvas_label_at(frame->canvas, colour, left + 6, y + 12, ALIGN_LEFT, text))
		canvas_label(frame->canvas, colour, left, y, text);
}

static void
label_singly(const FigureFrame *frame, Rows rows)
{
	const PackedTable *waits = frame->layout->round_trips->waits;

	for (size_t row = rows.first; row < rows.end; row++) {
		MessageRef request = timeline_wait_request(frame->timeline, waits, row);
		uint32_t name = table_get(waits, WAIT_NAME, row);
		g_autofree char *text = request.connection
		                                ? describe_briefly(frame->timeline, request,
		                                                   !frame->view->anonymous)
		                                : NULL;

		if (!frame_hides(frame, table_get(waits, SPAN_END, row)))
			label_row(frame, row, name,
			          text ?: timeline_wait_name(frame->timeline, name));
	}
}

static int
compare_runs(const void *a, const void *b)
{
	return tally_compare(&((const RequestRun *)a)->tally, &((const RequestRun *)b)->tally);
}

static char *
describe_tally(const FigureFrame *frame, WaitTotal tally)
{
	const char *name = timeline_wait_name(frame->timeline, tally.name);

	if (tally.count == 1)
		return g_strdup_printf("%s, %s", name, quantity_time(tally.wait_ns / 1e9).text);
	return g_strdup_printf("%s ×%s, %s", name, quantity_count(tally.count).text,
	                       quantity_time(tally.wait_ns / 1e9).text);
}

/* Above the middle of the run or, failing that, below it, with a short line to it. */
static void
label_run(const FigureFrame *frame, const RequestRun *run, const char *text)
{
	static const struct {
		double dy, align;
	} places[] = {
		{ -16, ALIGN_RIGHT }, { -31, ALIGN_RIGHT }, { -31, ALIGN_CENTRE },
		{ -46, ALIGN_LEFT },  { 18, ALIGN_LEFT },   { 33, ALIGN_RIGHT },
	};
	const PackedTable *waits = frame->layout->round_trips->waits;
	size_t row = (run->rows.first + run->rows.end) / 2;
	double x = (frame_x(frame, table_get(waits, SPAN_BEGIN, row)) +
	            frame_x(frame, table_get(waits, SPAN_END, row))) /
	           2;
	double y = axis_pixel(&frame->layout->y[PANEL_ROUND_TRIPS], row + 1.0);
	Colour colour = colour_of(frame, run->tally.name);

	x = CLAMP(x, frame->layout->x.from, frame->layout->x.to);
	for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
		double side = copysign(1, places[i].dy), end = y + places[i].dy - 7 * side;
		PlotBox leader = { x, fmin(y + 7 * side, end), x, fmax(y + 7 * side, end) };

		if (canvas_is_free(frame->canvas, leader) &&
		    canvas_label_at(frame->canvas, colour, x + 12 * places[i].align - 6,
		                    y + places[i].dy, places[i].align, text)) {
			canvas_rule(frame->canvas, x, y, x, end, 1);
			canvas_fill(frame->canvas, colour);
			canvas_take(frame->canvas, leader);
			return;
		}
	}
}

static void
label_runs(const FigureFrame *frame, GArray *runs)
{
	g_array_sort(runs, compare_runs);
	for (unsigned i = 0; i < MIN(runs->len, MAX_NAMED); i++) {
		const RequestRun *run = &g_array_index(runs, RequestRun, i);
		g_autofree char *text = describe_tally(frame, run->tally);

		/* Runs under 1% of the range get no label. */
		if (i > 0 && run->tally.wait_ns < (frame->end_ns - frame->begin_ns) / 100)
			break;
		label_run(frame, run, text);
	}
}

/* The heading is also the key to the colours: the costliest requests in view. */
static void
draw_heading(const FigureFrame *frame, Rows rows)
{
	const Layout *layout = frame->layout;
	g_autoptr(GArray) tallies = round_trips_tally_all(layout->round_trips, rows);
	g_autoptr(GString) note = g_string_new(NULL);
	double x, y = layout->y[PANEL_ROUND_TRIPS].to - HEADING_HEIGHT / 2.0 + 2;

	bool paused = spans_covered(&frame->timeline->pauses, frame->begin_ns, frame->end_ns);

	describe_count(note,
	               measure_of(rows.end - rows.first,
	                          MIN(frame->timeline->report->waits,
	                              paused ? CERTAINTY_AT_LEAST : CERTAINTY_EXACT)),
	               NULL);
	if (layout->round_trips != frame->timeline->round_trips)
		g_string_append_printf(note, " by %s", layout->connection->label);
	x = frame_draw_heading(frame, PANEL_ROUND_TRIPS, "Round trips",
	                       g_string_append(note, " in view")->str);
	for (unsigned i = 0; i < MIN(tallies->len, THEME_SERIES); i++) {
		WaitTotal tally = g_array_index(tallies, WaitTotal, i);
		g_autofree char *text = describe_tally(frame, tally);

		x += 20;
		if (x + 14 + font_width(FONT_PLAIN, text) > layout->x.to)
			break;
		canvas_crisp_box(frame->canvas, (PlotBox){ x, y - 4, x + 9, y + 5 });
		canvas_fill(frame->canvas, colour_of(frame, tally.name));
		x += 14;
		x += canvas_text(frame->canvas, FONT_PLAIN, frame->theme->foreground, x, y,
		                 ALIGN_LEFT, text);
	}
}

void
round_trips_draw(const FigureFrame *frame)
{
	Rows rows = rows_in_view(frame->layout->round_trips->waits, frame->begin_ns, frame->end_ns);
	g_autoptr(GArray) runs = find_runs(frame, rows);
	g_autofree double *heights = g_new(double, frame->n_columns + 1);
	g_autofree Pen *pens = g_new(Pen, frame->n_columns);

	draw_heading(frame, rows);
	canvas_clip(frame->canvas, layout_box(frame->layout, PANEL_ROUND_TRIPS));
	find_heights(frame, heights);
	for (int i = 0; i < frame->n_columns; i++)
		pens[i] = (Pen){ frame->theme->muted, .thickness = 1 };
	for (unsigned i = 0; i < runs->len; i++)
		shade_run(frame, &g_array_index(runs, RequestRun, i), heights, pens);
	frame_draw_curve(frame, heights, pens, frame->n_columns);
	if (rows.end - rows.first <= MAX_NAMED / 2)
		label_singly(frame, rows);
	else
		label_runs(frame, runs);
}
