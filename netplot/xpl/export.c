/* Writes a trace in xplot's language, in the colours that tcptrace made usual. */
#include "netplot/xpl/export.h"

#include "common/cli.h"
#include "common/out.h"
#include "common/output.h"
#include "common/units.h"
#include "netplot/model/describe.h"
#include "netplot/model/typing.h"

enum {
	PIECE_SIZE = 256 << 10,
};

typedef struct {
	GString *out;
	int fd, problem; /* the errno of the first failed write */
	GString *time;   /* the text of `time_ns`, which many lines in a row share */
	int64_t time_ns;
	const Timeline *timeline;
	const PlotConnection *connection;
	Range zoom;
	int64_t begin_ns, end_ns;
	unsigned n_plots;
} XplExport;

typedef struct {
	int64_t time_ns, y;
} XplPoint;

static void
write_out(XplExport *export)
{
	if (!export->problem)
		export->problem = output_write_all(export->fd, export->out->str, export->out->len);
	g_string_truncate(export->out, 0);
}

static inline void
put(XplExport *export, const char *command, const XplPoint *points, int n_points)
{
	GString *out = export->out, *time = export->time;

	out_text(out, command);
	for (const XplPoint *point = points; point < points + n_points; point++) {
		if (point->time_ns != export->time_ns || !time->len) {
			export->time_ns = point->time_ns;
			out_text(g_string_truncate(time, 0), " ");
			out_seconds(time, MAX(point->time_ns, 0) / MICROSECOND * MICROSECOND, 0);
			out_text(time, " ");
		}
		out_bytes(out, time->str, time->len);
		out_unsigned(out, MAX(point->y, 0), 0);
	}
	out_text(out, "\n");
	if (out->len >= PIECE_SIZE)
		write_out(export);
}

static void
put_line(XplExport *export, XplPoint from, XplPoint to)
{
	put(export, "line", (XplPoint[]){ from, to }, 2);
}

/* A colour, or the text of the command before. */
static void
put_word(XplExport *export, const char *word)
{
	out_text(export->out, word);
	out_text(export->out, "\n");
}

static void
begin_plot(XplExport *export, const char *title, const char *subject, const char *y_label)
{
	g_autofree char *prediction = describe_prediction(export->timeline);

	g_string_append_printf(export->out,
	                       "%stimeval double\ntitle\n%s %s%s%s\nxlabel\ntime\nylabel\n%s\n",
	                       export->n_plots++ ? "new_plotter\n" : "", title, subject,
	                       prediction ? ". " : "", prediction ?: "", y_label);
}

/* Moves `*row` on to one that lies in the range and not in a hidden run of typing, if any does. */
static bool
next_shown(const XplExport *export, const PackedTable *table, size_t time_column, size_t *row)
{
	*row = *row ?: table_search(table, time_column, export->begin_ns, 0);
	for (; *row < table->length && table_get(table, time_column, *row) <= export->end_ns;
	     ++*row)
		if (typing_hidden_at(export->timeline, export->zoom,
		                     table_get(table, time_column, *row)) < 0)
			return true;
	return false;
}

static void
put_staircase(XplExport *export, const PackedTable *acks, bool with_window)
{
	XplPoint last = { .y = -1 };

	put_word(export, with_window ? "yellow" : "green");
	for (size_t row = 0; next_shown(export, acks, ACK_TIME, &row); row++) {
		int64_t window = with_window ? table_get(acks, ACK_WINDOW, row) : 0;
		XplPoint next = { table_get(acks, ACK_TIME, row),
			          table_get(acks, ACK_OFFSET, row) + window };

		if (window < 0)
			continue;
		if (last.y >= 0) {
			put_line(export, last, (XplPoint){ next.time_ns, last.y });
			put_line(export, (XplPoint){ next.time_ns, last.y }, next);
		}
		last = next;
	}
}

static void
put_bar(XplExport *export, XplPoint end, int64_t length)
{
	XplPoint start = { end.time_ns, end.y - length };

	put_line(export, start, end);
	put(export, "htick", &start, 1);
	put(export, "htick", &end, 1);
}

static void
put_packets(XplExport *export, const PackedTable *packets)
{
	put_word(export, "white");
	for (size_t row = 0; next_shown(export, packets, PACKET_TIME, &row); row++)
		put_bar(export,
		        (XplPoint){ table_get(packets, PACKET_TIME, row),
		                    table_get(packets, PACKET_HIGH, row) -
		                            table_get(packets, PACKET_LAG, row) },
		        table_get(packets, PACKET_LENGTH, row));
}

static const char *
state_colour(const StateLog *states, MessageRef ref)
{
	const PackedTable *closed = &states->blocked[BLOCKED_WINDOW_CLOSED + ref.direction];
	const PackedTable *congested = &states->blocked[BLOCKED_CONGESTED + ref.direction];
	size_t row;

	if (message_ref_get(ref, MESSAGE_KIND) == TRACE_ERROR)
		return "red";
	if (spans_find(closed, message_ref_get(ref, MESSAGE_TIME)) < closed->length)
		return "magenta";
	if (spans_find(congested, message_ref_get(ref, MESSAGE_TIME)) < congested->length)
		return "orange";
	return message_ref_wait(ref, BLOCKED_ROUND_TRIP, &row) ? "blue" : "white";
}

static void
put_messages(XplExport *export, TraceDirection direction)
{
	const PlotConnection *connection = export->connection;
	const PackedTable *messages = &connection->streams[direction].messages;
	const char *colour = NULL;

	for (size_t row = 0; next_shown(export, messages, MESSAGE_TIME, &row); row++) {
		MessageRef ref = { connection, direction, row };
		XplPoint tip = { message_ref_get(ref, MESSAGE_TIME),
			         message_ref_get(ref, MESSAGE_END) };
		const char *wanted = state_colour(&connection->states, ref);

		if (wanted != colour)
			put_word(export, colour = wanted);
		put_line(export,
		         (XplPoint){ tip.time_ns, tip.y - message_ref_get(ref, MESSAGE_LENGTH) },
		         tip);
		put(export, "uarrow", &tip, 1);
		put(export, "ltext", &tip, 1);
		put_word(export, trace_names_get(export->timeline->report->names,
		                                 message_ref_get(ref, MESSAGE_NAME))
		                         ->text);
	}
}

static void
put_incidents(XplExport *export, const PackedTable *incidents, const char *colour,
              const char *label)
{
	put_word(export, colour);
	for (size_t row = 0; next_shown(export, incidents, INCIDENT_TIME, &row); row++) {
		XplPoint end = { table_get(incidents, INCIDENT_TIME, row),
			         table_get(incidents, INCIDENT_END, row) };

		put_bar(export, end, table_get(incidents, INCIDENT_LENGTH, row));
		put(export, "atext", &end, 1);
		put_word(export, label);
	}
}

static void
put_sequence(XplExport *export, TraceDirection direction)
{
	const PlotConnection *connection = export->connection;
	const StreamTables *stream = &connection->streams[direction];

	begin_plot(export, direction == TRACE_TO_SERVER ? "Requests from" : "Replies and events to",
	           connection->label, "bytes");
	put_staircase(export, &stream->acks, false);
	put_staircase(export, &stream->acks, true);
	put_packets(export, &stream->packets);
	put_messages(export, direction);
	put_incidents(export, &connection->states.incidents[INCIDENT_RETRANSMISSION][direction],
	              "red", "R");
	put_incidents(export, &connection->states.incidents[INCIDENT_GAP][direction], "purple",
	              "gap");
}

static void
put_round_trips(XplExport *export, const PackedTable *waits, const char *subject)
{
	begin_plot(export,
	           export->timeline->report->waits != CERTAINTY_EXACT ? "Some of the round trips of"
	                                                              : "Round trips of",
	           subject, "round trips");
	put_word(export, "blue");
	for (size_t row = 0; next_shown(export, waits, SPAN_END, &row); row++) {
		XplPoint begin = { table_get(waits, SPAN_BEGIN, row), (int64_t)row + 1 };

		put_line(export, begin, (XplPoint){ table_get(waits, SPAN_END, row), begin.y });
		put(export, "ltext", &begin, 1);
		put_word(export,
		         timeline_wait_name(export->timeline, table_get(waits, WAIT_NAME, row)));
	}
}

static void
put_plots(XplExport *export, const View *view)
{
	if (view->panels & 1 << PANEL_ROUND_TRIPS && view->connection)
		put_round_trips(export, view->connection->round_trips.waits,
		                view->connection->label);
	else if (view->panels & 1 << PANEL_ROUND_TRIPS)
		put_round_trips(export, export->timeline->round_trips->waits, "all connections");
	for (int direction = 0; direction < TRACE_DIRECTIONS; direction++)
		if (view->panels & 1 << (PANEL_REQUESTS + direction))
			put_sequence(export, direction);
	if (export->timeline->typing.length)
		put_word(export, "; Runs of typing are left out, unless the range asked for one.");
	put_word(export, "go");
}

bool
xpl_export(const Timeline *timeline, const View *view, const char *path, GError **error)
{
	Range range = range_is_set(view->zoom.x) ? view->zoom.x : timeline->extent;
	PlotConnection *busiest = timeline->connections->pdata[0];
	size_t n_open;
	g_autoptr(GString) out = g_string_new(NULL);
	g_autoptr(GString) time = g_string_new(NULL);
	int fd;

	if (view->panels == 1 << PANEL_STATES)
		return fail(error, "xplot has no strips of states; choose another view");
	fd = output_open(path, error);
	if (fd < 0)
		return false;
	timeline_rank(timeline, range, &busiest, 1, &n_open);

	XplExport export = {
		.out = out,
		.fd = fd,
		.time = time,
		.timeline = timeline,
		.connection = view->connection ?: busiest,
		.zoom = view->zoom.x,
		.begin_ns = timeline_ns(timeline, range.low),
		.end_ns = timeline_ns(timeline, range.high),
	};

	put_plots(&export, view);
	write_out(&export);
	return output_close(fd, path, export.problem, error);
}
