/* Writes a trace in xplot's language, in the colours that tcptrace made usual. */
#include "netplot/xpl/export.h"

#include <errno.h>
#include <stdio.h>

#include "common/cli.h"
#include "common/output.h"

enum {
	BUFFER_SIZE = 1 << 18,
	LINE_SIZE = 128,
};

typedef struct {
	FILE *file;
	const Timeline *timeline;
	const Connection *connection;
	int64_t begin_ns, end_ns;
	unsigned n_plots;
} Export;

typedef struct {
	int64_t time_ns, y;
} Point;

/* Writes leftwards from `end`, and returns the start. With printf, an export takes thrice as long.
 */
static char *
prepend_number(char *end, char before, uint64_t number, int least_digits)
{
	for (; number || least_digits > 0; number /= 10, least_digits--)
		*--end = (char)('0' + number % 10);
	*--end = before;
	return end;
}

static void
put(Export *export, const char *command, const Point *points, int n_points)
{
	char line[LINE_SIZE], *at = line + sizeof(line);

	*--at = '\n';
	for (int i = n_points - 1; i >= 0; i--) {
		uint64_t time_us = MAX(points[i].time_ns, 0) / 1000;

		at = prepend_number(at, ' ', MAX(points[i].y, 0), 1);
		at = prepend_number(at, '.', time_us % 1000000, 6);
		at = prepend_number(at, ' ', time_us / 1000000, 1);
	}
	at -= strlen(command);
	memcpy(at, command, strlen(command)); // NOLINT(bugprone-not-null-terminated-result)
	fwrite_unlocked(at, 1, line + sizeof(line) - at, export->file);
}

static void
put_line(Export *export, Point from, Point to)
{
	put(export, "line", (Point[]){ from, to }, 2);
}

/* A colour, or the text of the command before. */
static void
put_word(Export *export, const char *word)
{
	fputs_unlocked(word, export->file);
	fputc_unlocked('\n', export->file);
}

static void
begin_plot(Export *export, const char *title, const char *subject, const char *y_label)
{
	fprintf(export->file, "%stimeval double\ntitle\n%s %s\nxlabel\ntime\nylabel\n%s\n",
	        export->n_plots++ ? "new_plotter\n" : "", title, subject, y_label);
}

static Rows
rows_in_range(const Export *export, const Table *table, size_t time_column)
{
	return table_between(table, time_column, export->begin_ns, export->end_ns);
}

static void
put_staircase(Export *export, const Table *acks, bool with_window)
{
	Rows rows = rows_in_range(export, acks, ACK_TIME);
	Point last = { .y = -1 };

	put_word(export, with_window ? "yellow" : "green");
	for (size_t row = rows.first; row < rows.end; row++) {
		int64_t window = with_window ? table_get(acks, ACK_WINDOW, row) : 0;
		Point next = { table_get(acks, ACK_TIME, row),
			       table_get(acks, ACK_OFFSET, row) + window };

		if (window < 0)
			continue;
		if (last.y >= 0) {
			put_line(export, last, (Point){ next.time_ns, last.y });
			put_line(export, (Point){ next.time_ns, last.y }, next);
		}
		last = next;
	}
}

static void
put_bar(Export *export, Point end, int64_t length)
{
	Point start = { end.time_ns, end.y - length };

	put_line(export, start, end);
	put(export, "htick", &start, 1);
	put(export, "htick", &end, 1);
}

static void
put_packets(Export *export, const Table *packets)
{
	Rows rows = rows_in_range(export, packets, PACKET_TIME);

	put_word(export, "white");
	for (size_t row = rows.first; row < rows.end; row++)
		put_bar(export,
		        (Point){ table_get(packets, PACKET_TIME, row),
		                 table_get(packets, PACKET_HIGH, row) -
		                         table_get(packets, PACKET_LAG, row) },
		        table_get(packets, PACKET_LENGTH, row));
}

static const char *
state_colour(const Lane *lane, Spot spot)
{
	static const struct {
		Hold hold;
		const char *colour;
	} states[] = { { HOLD_WINDOW_CLOSED, "magenta" }, { HOLD_CONGESTED, "orange" } };
	int64_t time_ns = spot_get(spot, MESSAGE_TIME);
	size_t row;

	if (spot_get(spot, MESSAGE_KIND) == TRACE_ERROR)
		return "red";
	for (size_t i = 0; i < G_N_ELEMENTS(states); i++) {
		const Table *spans = &lane->holds[states[i].hold + spot.direction];

		row = table_search(spans, SPAN_END, time_ns, 0);
		if (row < spans->length && table_get(spans, SPAN_BEGIN, row) <= time_ns)
			return states[i].colour;
	}
	return spot_wait(spot, HOLD_ROUND_TRIP, &row) ? "blue" : "white";
}

static void
put_messages(Export *export, TraceDirection direction)
{
	const Connection *connection = export->connection;
	Rows rows = rows_in_range(export, &connection->streams[direction].messages, MESSAGE_TIME);
	const char *colour = NULL;

	for (Spot spot = { connection, direction, rows.first }; spot.row < rows.end; spot.row++) {
		Point tip = { spot_get(spot, MESSAGE_TIME), spot_get(spot, MESSAGE_END) };
		const char *wanted = state_colour(&connection->lane, spot);

		if (wanted != colour)
			put_word(export, colour = wanted);
		put_line(export, (Point){ tip.time_ns, tip.y - spot_get(spot, MESSAGE_LENGTH) },
		         tip);
		put(export, "uarrow", &tip, 1);
		put(export, "ltext", &tip, 1);
		put_word(export, trace_names_get(export->timeline->report->names,
		                                 spot_get(spot, MESSAGE_NAME))
		                         ->text);
	}
}

static void
put_incidents(Export *export, const Table *incidents, const char *colour, const char *label)
{
	Rows rows = rows_in_range(export, incidents, INCIDENT_TIME);

	put_word(export, colour);
	for (size_t row = rows.first; row < rows.end; row++) {
		Point end = { table_get(incidents, INCIDENT_TIME, row),
			      table_get(incidents, INCIDENT_END, row) };

		put_bar(export, end, table_get(incidents, INCIDENT_LENGTH, row));
		put(export, "atext", &end, 1);
		put_word(export, label);
	}
}

static void
put_sequence(Export *export, TraceDirection direction)
{
	const Connection *connection = export->connection;
	const Stream *stream = &connection->streams[direction];

	begin_plot(export, direction == TRACE_TO_SERVER ? "Requests from" : "Replies and events to",
	           connection->label, "bytes");
	put_staircase(export, &stream->acks, false);
	put_staircase(export, &stream->acks, true);
	put_packets(export, &stream->packets);
	put_messages(export, direction);
	put_incidents(export, &connection->lane.incidents[INCIDENT_RETRANSMISSION][direction],
	              "red", "R");
	put_incidents(export, &connection->lane.incidents[INCIDENT_GAP][direction], "purple",
	              "gap");
}

static void
put_round_trips(Export *export, const Table *waits, const char *subject)
{
	Rows rows = rows_in_range(export, waits, SPAN_END);

	begin_plot(export, "Round trips of", subject, "round trips");
	put_word(export, "blue");
	for (size_t row = rows.first; row < rows.end; row++) {
		Point begin = { table_get(waits, SPAN_BEGIN, row), (int64_t)row + 1 };

		put_line(export, begin, (Point){ table_get(waits, SPAN_END, row), begin.y });
		put(export, "ltext", &begin, 1);
		put_word(export,
		         timeline_wait_name(export->timeline, table_get(waits, WAIT_NAME, row)));
	}
}

static void
put_plots(Export *export, const View *view)
{
	if (view->panels & 1 << PANEL_ROUND_TRIPS && view->connection)
		put_round_trips(export, view->connection->round_trips.waits,
		                view->connection->label);
	else if (view->panels & 1 << PANEL_ROUND_TRIPS)
		put_round_trips(export, export->timeline->round_trips->waits, "all connections");
	for (int direction = 0; direction < TRACE_DIRECTIONS; direction++)
		if (view->panels & 1 << (PANEL_REQUESTS + direction))
			put_sequence(export, direction);
	put_word(export, "go");
}

bool
xpl_export(const Timeline *timeline, const View *view, const char *path, GError **error)
{
	Range range = range_is_set(view->zoom.x) ? view->zoom.x : timeline->extent;
	Connection *busiest = timeline->connections->pdata[0];
	g_autofree char *buffer = g_malloc(BUFFER_SIZE);
	size_t n_open;
	bool failed;
	int fd;

	if (view->panels == 1 << PANEL_STATES)
		return fail(error, "xplot has no strips of states; choose another view");
	fd = output_open(path, error);
	if (fd < 0)
		return false;
	timeline_rank(timeline, range, &busiest, 1, &n_open);

	Export export = { fdopen(fd, "w"), timeline, view->connection ?: busiest,
		          timeline_ns(timeline, range.low),
		          .end_ns = timeline_ns(timeline, range.high) };

	setvbuf(export.file, buffer, _IOFBF, BUFFER_SIZE);
	put_plots(&export, view);
	failed = ferror(export.file);
	if (fclose(export.file) != 0 || failed)
		return fail(error, "cannot write %s: %s; choose another place", path,
		            g_strerror(errno));
	return true;
}
