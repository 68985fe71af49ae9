/* Finds messages by name, or by the name that they carry, in one scan. */
#include "netplot/model/search.h"

enum {
	NEIGHBOURS = 6, /* packets each side */
};

typedef struct {
	int64_t time_ns;
	Spot spot;
} Place;

typedef struct {
	const Timeline *timeline;
	const char *wanted;
	bool *names;         /* which match */
	const char *subject; /* the last one tried, since loops repeat theirs */
	bool subject_matches;
	Place from;
	int sense;                /* 1 forwards, -1 backwards */
	Place nearest, outermost; /* the first ahead, and the first of all */
	size_t ahead, total;
} Scan;

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static int
compare_places(Place a, Place b)
{
	if (a.time_ns != b.time_ns || !a.spot.connection || !b.spot.connection)
		return COMPARE(a.time_ns, b.time_ns);
	return COMPARE(a.spot.connection->id, b.spot.connection->id)
	               ?: COMPARE(a.spot.direction, b.spot.direction)
	               ?: COMPARE(a.spot.row, b.spot.row);
}

static void
keep_first(const Scan *scan, Place *first, Place place)
{
	if (!first->spot.connection || scan->sense * compare_places(place, *first) < 0)
		*first = place;
}

static bool
matches(Scan *scan, Spot spot)
{
	const char *subject;

	if (scan->names[spot_get(spot, MESSAGE_NAME)] &&
	    spot_get(spot, MESSAGE_KIND) != TRACE_REPLY)
		return true;
	subject = timeline_subject(scan->timeline, spot);
	if (subject && subject != scan->subject) {
		scan->subject = subject;
		scan->subject_matches = strcasestr(subject, scan->wanted);
	}
	return subject && scan->subject_matches;
}

static void
scan_stream(Scan *scan, const Connection *connection, TraceDirection direction)
{
	size_t length = connection->streams[direction].messages.length;

	for (Spot spot = { connection, direction, 0 }; spot.row < length; spot.row++) {
		if (!matches(scan, spot))
			continue;

		Place place = { spot_get(spot, MESSAGE_TIME), spot };

		scan->total++;
		keep_first(scan, &scan->outermost, place);
		if (scan->sense * compare_places(place, scan->from) > 0) {
			scan->ahead++;
			keep_first(scan, &scan->nearest, place);
		}
	}
}

Match
timeline_search(const Timeline *timeline, const char *query, Spot from, double from_s,
                bool backwards)
{
	const TraceNames *names = timeline->report->names;
	g_autofree char *wanted = g_strstrip(g_strdup(query));
	g_autofree bool *name_matches = g_new0(bool, trace_names_count(names) + 1);
	Scan scan = { timeline, wanted, name_matches, .from.spot = from,
		      .sense = backwards ? -1 : 1 };

	if (!*wanted)
		return (Match){ 0 };
	scan.from.time_ns = from.connection ? spot_get(from, MESSAGE_TIME)
	                                    : timeline_ns(timeline, from_s) - scan.sense;
	for (uint32_t id = 0; id < trace_names_count(names); id++)
		name_matches[id] = strcasestr(trace_names_get(names, id)->text, wanted);
	for (unsigned i = 0; i < timeline->connections->len; i++)
		for (int direction = 0; direction < TRACE_DIRECTIONS; direction++)
			scan_stream(&scan, timeline->connections->pdata[i], direction);

	if (scan.ahead == 0) {
		scan.nearest = scan.outermost;
		scan.ahead = scan.total;
	}
	return (Match){ scan.nearest.spot, backwards ? scan.ahead : scan.total - scan.ahead + 1,
		        scan.total };
}

Range
timeline_surroundings(const Timeline *timeline, Spot spot)
{
	const Table *packets = &spot.connection->streams[spot.direction].packets;
	int64_t time_ns = spot_get(spot, MESSAGE_TIME), before_ns = 0, after_ns = 0;
	size_t row = table_search(packets, PACKET_TIME, time_ns, 0);
	double middle = timeline_seconds(timeline, time_ns);
	Spot partner = spot_partner(spot);
	int64_t reach_ns;

	if (row < packets->length) {
		before_ns = time_ns - table_get(packets, PACKET_TIME, row - MIN(row, NEIGHBOURS));
		after_ns = table_get(packets, PACKET_TIME,
		                     MIN(row + NEIGHBOURS, packets->length - 1)) -
		           time_ns;
	}
	/* The nearer side sets the scale, so that a long silence beside it does not. */
	reach_ns = before_ns && after_ns ? MIN(before_ns, after_ns) : MAX(before_ns, after_ns);
	if (partner.connection)
		reach_ns = MAX(reach_ns, 2 * ABS(spot_get(partner, MESSAGE_TIME) - time_ns));
	return range_pad((Range){ middle - reach_ns / 1e9, middle + reach_ns / 1e9 }, 1e-4, 0);
}
