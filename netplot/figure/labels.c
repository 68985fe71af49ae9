/* Chooses which messages of a time/sequence plot to name. Errors and awaited messages go
 * first, and the rest appear as room allows. */
#include <math.h>

#include "netplot/figure/frame.h"
#include "netplot/model/describe.h"

enum {
	MAX_DETAILED = 150, /* messages in view, for each to be offered a label of its own */
	MAX_ERRORS_NAMED = 20,
	MAX_LABELS = 128,
	SAMPLE_PIXELS = 4,
	REPEAT_PIXELS = 320, /* between two labels with the same name */
};

typedef struct {
	const FigureFrame *frame;
	const Axis *y;
	TraceDirection direction;
	const PackedTable *messages;
	Rows shown;
	struct {
		int64_t name;
		double x;
	} placed[MAX_LABELS];
	int n_placed;
} Labeller;

static MessageRef
message_at(const Labeller *labeller, size_t row)
{
	return (MessageRef){ labeller->frame->layout->connection, labeller->direction, row };
}

static bool
is_awaited(MessageRef ref)
{
	return message_ref_wait(ref, BLOCKED_ROUND_TRIP, &(size_t){ 0 });
}

static bool
is_named_nearby(const Labeller *labeller, MessageRef ref, double x)
{
	for (int i = 0; i < labeller->n_placed; i++)
		if (labeller->placed[i].name == message_ref_get(ref, MESSAGE_NAME) &&
		    fabs(labeller->placed[i].x - x) < REPEAT_PIXELS)
			return true;
	return false;
}

static void
offer(Labeller *labeller, MessageRef ref, bool detail)
{
	const FigureFrame *frame = labeller->frame;
	double x = frame_x(frame, message_ref_get(ref, MESSAGE_TIME));
	double end = message_ref_get(ref, MESSAGE_END),
	       start = end - message_ref_get(ref, MESSAGE_LENGTH);
	double y = axis_pixel(
		labeller->y,
		(fmax(start, labeller->y->range.low) + fmin(end, labeller->y->range.high)) / 2);
	g_autofree char *text = NULL;
	Colour colour = frame->theme->foreground;

	if (labeller->n_placed == MAX_LABELS ||
	    frame_hides(frame, message_ref_get(ref, MESSAGE_TIME)) ||
	    (!detail && is_named_nearby(labeller, ref, x)))
		return;
	if (message_ref_get(ref, MESSAGE_KIND) == TRACE_ERROR)
		colour = frame->theme->alarm;
	else if (is_awaited(ref))
		colour = frame->theme->round_trip;
	text = describe_briefly(frame->timeline, ref, detail && !frame->view->anonymous);
	if (canvas_label(frame->canvas, colour, x, y, text)) {
		labeller->placed[labeller->n_placed].name = message_ref_get(ref, MESSAGE_NAME);
		labeller->placed[labeller->n_placed++].x = x;
	}
}

static void
label_errors(Labeller *labeller)
{
	const PackedTable *errors = &labeller->frame->layout->connection->states
	                                     .incidents[INCIDENT_ERROR][labeller->direction];
	Rows rows = table_between(errors, INCIDENT_TIME, labeller->frame->begin_ns,
	                          labeller->frame->end_ns);

	for (size_t row = rows.first; row < MIN(rows.end, rows.first + MAX_ERRORS_NAMED); row++) {
		size_t message =
			table_search(labeller->messages, MESSAGE_END,
		                     table_get(errors, INCIDENT_END, row), labeller->shown.first);

		if (message < labeller->shown.end)
			offer(labeller, message_at(labeller, message), false);
	}
}

static void
label_each(Labeller *labeller, bool awaited)
{
	for (size_t row = labeller->shown.first; row < labeller->shown.end; row++)
		if (is_awaited(message_at(labeller, row)) == awaited)
			offer(labeller, message_at(labeller, row), true);
}

/* Walks up the panel, and names whatever fills three samples running: a large message, or
 * many of one name. */
static void
label_upwards(Labeller *labeller)
{
	const PackedTable *messages = labeller->messages;
	int n_samples = (int)((labeller->y->from - labeller->y->to) / SAMPLE_PIXELS), streak = 0;
	size_t row = labeller->shown.first, previous = row;

	for (int i = 0; i < n_samples; i++, previous = row) {
		double offset = axis_value(labeller->y, labeller->y->from - i * SAMPLE_PIXELS);

		row = table_search(messages, MESSAGE_END, (int64_t)CLAMP(offset, 0, 0x1p62), row);
		if (row >= labeller->shown.end)
			break;
		if (table_get(messages, MESSAGE_END, row) -
		                    table_get(messages, MESSAGE_LENGTH, row) >
		            offset ||
		    table_get(messages, MESSAGE_NAME, row) !=
		            table_get(messages, MESSAGE_NAME, previous))
			streak = 0;
		else if (++streak >= 2)
			offer(labeller, message_at(labeller, previous), false);
	}
}

/* Walks along the panel, for the level stretches, and names the last message of a packet: if the
 * client then waited, it was for that one. */
static void
label_along(Labeller *labeller)
{
	const PackedTable *messages = labeller->messages;
	size_t row = labeller->shown.first;

	while (row < labeller->shown.end) {
		size_t next = table_search(messages, MESSAGE_TIME,
		                           table_get(messages, MESSAGE_TIME, row) + 1, row);

		offer(labeller, message_at(labeller, MIN(next, labeller->shown.end) - 1), false);
		row = frame_skip(labeller->frame, messages, MESSAGE_TIME, row, REPEAT_PIXELS / 2.0);
	}
}

/* A message is drawn where it ends, so one that is unfinished at the right edge is named here.
 */
static void
label_unfinished(const Labeller *labeller)
{
	const FigureFrame *frame = labeller->frame;
	const PackedTable *messages = labeller->messages;
	const PackedTable *packets =
		&labeller->frame->layout->connection->streams[labeller->direction].packets;
	MessageRef ref =
		message_at(labeller, table_search(messages, MESSAGE_TIME, frame->end_ns + 1, 0));
	Rows rows = table_between(packets, PACKET_TIME, frame->begin_ns, frame->end_ns);
	g_autofree char *name = NULL, *text = NULL;

	if (ref.row == messages->length || frame_hides(frame, frame->end_ns))
		return;
	rows.first = table_search(packets, PACKET_HIGH,
	                          message_ref_get(ref, MESSAGE_END) -
	                                  message_ref_get(ref, MESSAGE_LENGTH) + 1,
	                          rows.first);
	if (rows.first >= rows.end)
		return;
	name = describe_briefly(frame->timeline, ref, false);
	text = g_strconcat("part of ", name, NULL);
	for (size_t row = (rows.first + rows.end) / 2;; row = (rows.first + row) / 2)
		if (canvas_label(frame->canvas, frame->theme->foreground,
		                 frame_x(frame, table_get(packets, PACKET_TIME, row)),
		                 axis_pixel(labeller->y, table_get(packets, PACKET_HIGH, row)),
		                 text) ||
		    row == rows.first)
			break;
}

void
sequence_draw_labels(const FigureFrame *frame, TraceDirection direction, Rows shown)
{
	Labeller labeller = {
		.frame = frame,
		.y = &frame->layout->y[PANEL_REQUESTS + direction],
		.direction = direction,
		.messages = &frame->layout->connection->streams[direction].messages,
		.shown = shown,
	};

	if (shown.end - shown.first <= MAX_DETAILED) {
		label_each(&labeller, true);
		label_each(&labeller, false);
	} else {
		label_errors(&labeller);
		label_upwards(&labeller);
		label_along(&labeller);
	}
	label_unfinished(&labeller);
}
