/* What the panels share while one frame of a trace is drawn. They search the timeline a few
 * times for each column of pixels, so a frame's cost does not depend on the trace's size. */
#pragma once

#include "netplot/draw/text.h"
#include "netplot/model/typing.h"
#include "netplot/view.h"

enum {
	MARGIN = 16,
	LEFT_MARGIN = 84, /* at least */
	HEADING_HEIGHT = 28,
};

typedef struct {
	PlotCanvas *canvas;
	const Theme *theme;
	const Timeline *timeline;
	const View *view;
	const Layout *layout;
	const Report *palette; /* its costliest requests get the colours */
	int n_columns;
	int64_t *edges_ns; /* of the columns, so one more than they */
	int64_t begin_ns, end_ns;
	float *shares[BLOCK_CAUSES]; /* frame_shares() of the layout's connection */
} FigureFrame;

void frame_init(FigureFrame *frame, PlotCanvas *canvas, const Timeline *timeline, const View *view,
                const Layout *layout);
void frame_clear(FigureFrame *frame);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FigureFrame, frame_clear)

/* Whether the moment lies in a run of typing that is shown only as a whole. */
bool frame_hides(const FigureFrame *frame, int64_t time_ns);
/* All the moments of such a run lie at its end. */
double frame_x(const FigureFrame *frame, int64_t time_ns);

static inline double
frame_column_x(const FigureFrame *frame, int column)
{
	return frame->layout->x.from + column / frame->canvas->scale;
}

/* For each edge, the first row whose time is not before it, to within half a column. The caller
 * frees them. */
size_t *frame_rows(const FigureFrame *frame, const PackedTable *table, size_t time_column);

/* The nearest column that there is. */
int frame_column_at(const FigureFrame *frame, double x);

/* The first row at least `pixels` to the right of `row`. */
size_t frame_skip(const FigureFrame *frame, const PackedTable *table, size_t column, size_t row,
                  double pixels);

/* The share of each column that the spans cover, or NULL if they cover none. The caller frees it.
 */
float *frame_shares(const FigureFrame *frame, const PackedTable *spans);

Colour cause_colour(const Theme *theme, BlockCause cause);
Colour pause_colour(const Theme *theme);

/* How a column of a curve is drawn. */
typedef struct {
	Colour colour;
	int thickness;
	bool level_only; /* packets will be drawn in place of the vertical parts */
} Pen;

/* Draws a step curve through `heights`, which has one for each edge, NAN where there is none, and
 * keeps labels off it. `pens` has one for each column, or `n_pens` is 1. */
void frame_draw_curve(const FigureFrame *frame, const double *heights, const Pen *pens, int n_pens);

void incident_draw_marker(PlotCanvas *canvas, Incident kind, double x, double y, double radius);

/* Draws a panel's name and a note above it, and returns where they end. */
double frame_draw_heading(const FigureFrame *frame, Panel panel, const char *name,
                          const char *note);

/* At the foot of the canvas, unless it would reach above `limit`. Returns where it starts. */
double legend_draw(PlotCanvas *canvas, const Timeline *timeline, unsigned panels, double limit);
/* Milestones, marks and hidden runs of typing, named at the height `y`. */
void ruler_draw(const FigureFrame *frame, double y);

/* The tracks of actions and of frames. */
void actions_draw(const FigureFrame *frame);

/* The panels. Each `_fit` gives the y range that suits a range of time. */
void strips_draw(const FigureFrame *frame, size_t n_open);
Range round_trips_fit(const PackedTable *waits, int64_t begin_ns, int64_t end_ns);
void round_trips_draw(const FigureFrame *frame);
Range sequence_fit(const StreamTables *stream, int64_t begin_ns, int64_t end_ns);
void sequence_draw_joins(const FigureFrame *frame);
void sequence_draw(const FigureFrame *frame, TraceDirection direction);
/* `shown` are the messages in the panel. */
void sequence_draw_labels(const FigureFrame *frame, TraceDirection direction, Rows shown);
