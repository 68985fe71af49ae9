/* Chooses which messages of a time/sequence plot to name. The more telling go first, and the rest
 * appear as room allows. */
#include <math.h>

#include "netplot/figure/frame.h"
#include "netplot/model/describe.h"

enum {
	MAX_DETAILED = 150, /* messages in view, for each to be offered a label of its own */
	MAX_ERRORS_NAMED = 20,
	MAX_LABELS = 128,
	SAMPLE_PIXELS = 4,
	REPEAT_PIXELS = 320, /* between two labels that only tell what a crowd is made of */
};

typedef struct {
	const Frame *frame;
	const Axis *y;
	Spot stream; /* its row is not used */
	Rows shown;
	struct {
		int64_t name;
		double x;
	} placed[MAX_LABELS];
	int n_placed;
} Labeller;

static Spot
spot_at(const Labeller *labeller, size_t row)
{
	return (Spot){ labeller->stream.connection, labeller->stream.direction, row };
}

static const Table *
messages_of(const Labeller *labeller)
{
	return &labeller->stream.connection->streams[labeller->stream.direction].messages;
}

static bool
is_awaited(Spot spot)
{
	size_t row;

	return spot_wait(spot, HOLD_ROUND_TRIP, &row);
}

static bool
is_named_nearby(const Labeller *labeller, Spot spot, double x)
{
	for (int i = 0; i < labeller->n_placed; i++)
		if (labeller->placed[i].name == spot_get(spot, MESSAGE_NAME) &&
		    fabs(labeller->placed[i].x - x) < REPEAT_PIXELS)
			return true;
	return false;
}

static void
offer(Labeller *labeller, Spot spot, bool detail)
{
	const Frame *frame = labeller->frame;
	double x = frame_x(frame, spot_get(spot, MESSAGE_TIME));
	double end = spot_get(spot, MESSAGE_END), start = end - spot_get(spot, MESSAGE_LENGTH);
	double y = axis_pixel(
		labeller->y,
		(fmax(start, labeller->y->range.low) + fmin(end, labeller->y->range.high)) / 2);
	g_autofree char *text = NULL;
	Colour colour = frame->theme->ink;

	if (labeller->n_placed == MAX_LABELS || (!detail && is_named_nearby(labeller, spot, x)))
		return;
	if (spot_get(spot, MESSAGE_KIND) == TRACE_ERROR)
		colour = frame->theme->alarm;
	else if (is_awaited(spot))
		colour = frame->theme->round_trip;
	text = describe_briefly(frame->timeline, spot, detail);
	if (type_label(frame->canvas, colour, x, y, text)) {
		labeller->placed[labeller->n_placed].name = spot_get(spot, MESSAGE_NAME);
		labeller->placed[labeller->n_placed++].x = x;
	}
}

static void
label_errors(Labeller *labeller)
{
	const Table *errors = &labeller->stream.connection->lane
	                               .incidents[INCIDENT_ERROR][labeller->stream.direction];
	Rows rows = table_between(errors, INCIDENT_TIME, labeller->frame->begin_ns,
	                          labeller->frame->end_ns);

	for (size_t row = rows.first; row < MIN(rows.end, rows.first + MAX_ERRORS_NAMED); row++) {
		size_t message =
			table_search(messages_of(labeller), MESSAGE_END,
		                     table_get(errors, INCIDENT_END, row), labeller->shown.first);

		if (message < labeller->shown.end)
			offer(labeller, spot_at(labeller, message), false);
	}
}

static void
label_each(Labeller *labeller, bool awaited)
{
	for (size_t row = labeller->shown.first; row < labeller->shown.end; row++)
		if (is_awaited(spot_at(labeller, row)) == awaited)
			offer(labeller, spot_at(labeller, row), true);
}

/* Walks up the panel, and names whatever fills three samples running: a large message, or a
 * crowd of one kind. */
static void
label_crowds(Labeller *labeller)
{
	const Table *messages = messages_of(labeller);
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
			offer(labeller, spot_at(labeller, previous), false);
	}
}

/* Walks along the panel, for the level stretches, and names the last message of a packet: if the
 * client then waited, it was for that one. */
static void
label_along(Labeller *labeller)
{
	const Table *messages = messages_of(labeller);
	size_t row = labeller->shown.first;

	while (row < labeller->shown.end) {
		size_t next = table_search(messages, MESSAGE_TIME,
		                           table_get(messages, MESSAGE_TIME, row) + 1, row);

		offer(labeller, spot_at(labeller, MIN(next, labeller->shown.end) - 1), false);
		row = frame_skip(labeller->frame, messages, MESSAGE_TIME, row, REPEAT_PIXELS / 2.0);
	}
}

/* A message is drawn where it ends, so one that is still on its way at the right edge needs a word.
 */
static void
label_unfinished(const Labeller *labeller)
{
	const Frame *frame = labeller->frame;
	const Table *messages = messages_of(labeller);
	const Table *packets =
		&labeller->stream.connection->streams[labeller->stream.direction].packets;
	Spot spot = spot_at(labeller, table_search(messages, MESSAGE_TIME, frame->end_ns + 1, 0));
	Rows rows = table_between(packets, PACKET_TIME, frame->begin_ns, frame->end_ns);
	g_autofree char *name = NULL, *text = NULL;

	if (spot.row == messages->length)
		return;
	rows.first = table_search(packets, PACKET_HIGH,
	                          spot_get(spot, MESSAGE_END) - spot_get(spot, MESSAGE_LENGTH) + 1,
	                          rows.first);
	if (rows.first >= rows.end)
		return;
	name = describe_briefly(frame->timeline, spot, false);
	text = g_strconcat("part of ", name, NULL);
	for (size_t row = (rows.first + rows.end) / 2;; row = (rows.first + row) / 2)
		if (type_label(frame->canvas, frame->theme->ink,
		               frame_x(frame, table_get(packets, PACKET_TIME, row)),
		               axis_pixel(labeller->y, table_get(packets, PACKET_HIGH, row)),
		               text) ||
		    row == rows.first)
			break;
}

void
sequence_draw_labels(const Frame *frame, TraceDirection direction, Rows shown)
{
	Labeller labeller = {
		.frame = frame,
		.y = &frame->layout->y[PANEL_REQUESTS + direction],
		.stream = { frame->layout->connection, direction, 0 },
		.shown = shown,
	};

	if (shown.end - shown.first <= MAX_DETAILED) {
		label_each(&labeller, true);
		label_each(&labeller, false);
	} else {
		label_errors(&labeller);
		label_crowds(&labeller);
		label_along(&labeller);
	}
	label_unfinished(&labeller);
}
