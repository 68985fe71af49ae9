/* Finds messages by name, or by the name that they carry, in one scan. */
#include "netplot/model/search.h"

enum {
	NEIGHBOURS = 6, /* packets each side */
};

typedef struct {
	int64_t time_ns;
	MessageRef ref;
} SearchPosition;

typedef struct {
	const Timeline *timeline;
	const char *wanted;
	bool *names;         /* which match */
	const char *subject; /* the last one tried, since loops repeat theirs */
	bool subject_matches;
	SearchPosition from;
	int sense;                         /* 1 forwards, -1 backwards */
	SearchPosition nearest, outermost; /* the first ahead, and the first of all */
	size_t ahead, total;
} SearchScan;

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static int
compare_places(SearchPosition a, SearchPosition b)
{
	if (a.time_ns != b.time_ns || !a.ref.connection || !b.ref.connection)
		return COMPARE(a.time_ns, b.time_ns);
	return COMPARE(a.ref.connection->id, b.ref.connection->id)
	               ?: COMPARE(a.ref.direction, b.ref.direction)
	               ?: COMPARE(a.ref.row, b.ref.row);
}

static void
keep_first(const SearchScan *scan, SearchPosition *first, SearchPosition place)
{
	if (!first->ref.connection || scan->sense * compare_places(place, *first) < 0)
		*first = place;
}

static bool
matches(SearchScan *scan, MessageRef ref)
{
	const char *subject;

	if (scan->names[message_ref_get(ref, MESSAGE_NAME)] &&
	    message_ref_get(ref, MESSAGE_KIND) != TRACE_REPLY)
		return true;
	subject = timeline_subject(scan->timeline, ref);
	if (subject && subject != scan->subject) {
		scan->subject = subject;
		scan->subject_matches = strcasestr(subject, scan->wanted);
	}
	return subject && scan->subject_matches;
}

static void
scan_stream(SearchScan *scan, const PlotConnection *connection, TraceDirection direction)
{
	size_t length = connection->streams[direction].messages.length;

	for (MessageRef ref = { connection, direction, 0 }; ref.row < length; ref.row++) {
		if (!matches(scan, ref))
			continue;

		SearchPosition place = { message_ref_get(ref, MESSAGE_TIME), ref };

		scan->total++;
		keep_first(scan, &scan->outermost, place);
		if (scan->sense * compare_places(place, scan->from) > 0) {
			scan->ahead++;
			keep_first(scan, &scan->nearest, place);
		}
	}
}

SearchMatch
timeline_search(const Timeline *timeline, const char *query, MessageRef from, double from_s,
                bool backwards)
{
	const TraceNames *names = timeline->report->names;
	g_autofree char *wanted = g_strstrip(g_strdup(query));
	g_autofree bool *name_matches = g_new0(bool, trace_names_count(names) + 1);
	SearchScan scan = { timeline, wanted, name_matches, .from.ref = from,
		            .sense = backwards ? -1 : 1 };

	if (!*wanted)
		return (SearchMatch){ 0 };
	scan.from.time_ns = from.connection ? message_ref_get(from, MESSAGE_TIME)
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
	return (SearchMatch){ scan.nearest.ref,
		              backwards ? scan.ahead : scan.total - scan.ahead + 1, scan.total };
}

Range
timeline_surroundings(const Timeline *timeline, MessageRef ref)
{
	const PackedTable *packets = &ref.connection->streams[ref.direction].packets;
	int64_t time_ns = message_ref_get(ref, MESSAGE_TIME), before_ns = 0, after_ns = 0;
	size_t row = table_search(packets, PACKET_TIME, time_ns, 0);
	double middle = timeline_seconds(timeline, time_ns);
	MessageRef partner = message_ref_partner(ref);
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
		reach_ns = MAX(reach_ns, 2 * ABS(message_ref_get(partner, MESSAGE_TIME) - time_ns));
	return range_pad((Range){ middle - reach_ns / 1e9, middle + reach_ns / 1e9 }, 1e-4, 0);
}
