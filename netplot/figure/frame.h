/* What the panels share while one frame of a trace is drawn. They ask the timeline a few
 * questions for each column of pixels, so a frame's cost does not depend on the trace's size. */
#pragma once

#include "netplot/draw/type.h"
#include "netplot/view.h"

enum {
	MARGIN = 16,
	LEFT_MARGIN = 84, /* at least */
	HEADING_HEIGHT = 28,
};

/* The share of each column that each hold covers; NULL where it covers none at all. */
typedef struct {
	float *of[HOLDS];
} Shares;

typedef struct {
	Canvas *canvas;
	const Theme *theme;
	const Timeline *timeline;
	const Layout *layout;
	int n_columns;
	int64_t *edges_ns; /* of the columns, so one more than they */
	int64_t begin_ns, end_ns;
	Shares shares; /* of the layout's connection */
} Frame;

void frame_init(Frame *frame, Canvas *canvas, const Timeline *timeline, const Layout *layout);
void frame_clear(Frame *frame);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Frame, frame_clear)

static inline double
frame_x(const Frame *frame, int64_t time_ns)
{
	return axis_pixel(&frame->layout->x, timeline_seconds(frame->timeline, time_ns));
}

static inline double
frame_column_x(const Frame *frame, int column)
{
	return frame->layout->x.from + column / frame->canvas->scale;
}

/* For each edge, the first row whose time is not before it, to within a quarter of a column. The
 * caller frees them. */
static inline size_t *
frame_rows(const Frame *frame, const Table *table, size_t time_column)
{
	return table_search_many(table, time_column, frame->edges_ns, frame->n_columns + 1,
	                         (frame->edges_ns[1] - frame->edges_ns[0]) / 4);
}

/* The nearest column that there is. */
int frame_column_at(const Frame *frame, double x);

/* The first row at least `pixels` to the right of `row`. */
size_t frame_skip(const Frame *frame, const Table *table, size_t column, size_t row, double pixels);

void shares_init(Shares *shares, const Frame *frame, const Lane *lane);
void shares_clear(Shares *shares);

static inline float
shares_at(const Shares *shares, Hold hold, int column)
{
	return shares->of[hold] ? shares->of[hold][column] : 0;
}

Colour hold_colour(const Theme *theme, Hold hold);
Colour pause_colour(const Theme *theme);

/* How a column of a curve is drawn. */
typedef struct {
	Colour colour;
	int thickness;
	bool treads_only; /* something else will stand in for the risers */
} Pen;

/* Draws a staircase through `heights`, which has one for each edge, NAN where there is none, and
 * keeps labels off it. `pens` has one for each column, or `n_pens` is 1. */
void frame_draw_curve(const Frame *frame, const double *heights, const Pen *pens, int n_pens);

void incident_draw_marker(Canvas *canvas, Incident kind, double x, double y, double radius);

/* Draws a panel's name and a note above it, and returns where they end. */
double frame_draw_heading(const Frame *frame, Panel panel, const char *name, const char *note);

/* At the foot of the canvas, unless it would reach above `limit`. Returns where it starts. */
double legend_draw(Canvas *canvas, const Timeline *timeline, unsigned panels, double limit);
/* Milestones and marks, named at the height `y`. */
void ruler_draw(const Frame *frame, double y);

/* The panels. Each `_fit` gives the y range that suits a range of time. */
void strips_draw(const Frame *frame, size_t n_open);
Range round_trips_fit(const Table *waits, int64_t begin_ns, int64_t end_ns);
void round_trips_draw(const Frame *frame);
Range sequence_fit(const Stream *stream, int64_t begin_ns, int64_t end_ns);
void sequence_draw_joins(const Frame *frame);
void sequence_draw(const Frame *frame, TraceDirection direction);
/* `shown` are the messages in the panel. */
void sequence_draw_labels(const Frame *frame, TraceDirection direction, Rows shown);
