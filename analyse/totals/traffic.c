/* Counts messages, bytes and round trips by name. */
#include "analyse/totals/traffic.h"

#include "common/order.h"
#include "common/units.h"

void
traffic_clear(Traffic *traffic)
{
	for (unsigned i = 0; i < traffic->n_names; i++)
		g_free(traffic->by_name[i].latency);
	g_free(traffic->by_name);
}

NameTraffic *
traffic_add_name(Traffic *traffic, const TraceName *name)
{
	if (name->id >= traffic->n_names) {
		unsigned count = 2 * name->id + 64;

		traffic->by_name = g_renew(NameTraffic, traffic->by_name, count);
		while (traffic->n_names < count)
			traffic->by_name[traffic->n_names++] = (NameTraffic){ 0 };
	}
	traffic->by_name[name->id].name = name;
	return &traffic->by_name[name->id];
}

void
traffic_answer(Traffic *traffic, const TraceName *query, int64_t latency_ns)
{
	NameTraffic *row = traffic_of(traffic, query);

	row->latency = row->latency ?: g_new0(Histogram, 1);
	histogram_add(row->latency, latency_ns);
}

void
traffic_wait(Traffic *traffic, const GraphWait *graph_wait, bool counted, int64_t length_ns)
{
	const Wait *wait = &graph_wait->wait;

	if (graph_wait->to && graph_wait->to->depth > traffic->depth) {
		traffic->in_series += counted * (graph_wait->to->depth - traffic->depth);
		traffic->depth = graph_wait->to->depth;
	}
	if (wait->kind == WAIT_EVENT) {
		traffic->event_waits += counted;
		return;
	}
	traffic->round_trips += counted;
	if (wait->request) {
		NameTraffic *row = traffic_of(traffic, wait->request);

		row->round_trips += counted;
		row->waited_ns += length_ns;
	}
}

static int
compare_traffic(const void *a, const void *b)
{
	const ReportTraffic *first = a, *second = b;

	return DESCENDING(first->wait_s.value, second->wait_s.value)
	               ?: DESCENDING(first->count, second->count)
	               ?: strcmp(first->name->text, second->name->text);
}

void
traffic_report(const Traffic *traffic, Report *report)
{
	GArray *tables[] = { report->by_request, NULL, report->by_event, report->by_error };
	Measure *totals[] = { &report->requests, &report->replies, &report->events,
		              &report->errors };
	uint64_t counts[G_N_ELEMENTS(totals)] = { 0 };

	for (size_t id = 0; id < traffic->n_names; id++) {
		const NameTraffic *row = &traffic->by_name[id];

		if (!(row->count || row->replies || row->waited_ns))
			continue;

		TraceMessageKind kind = row->name->kind == TRACE_NAME_EVENT   ? TRACE_EVENT
		                        : row->name->kind == TRACE_NAME_ERROR ? TRACE_ERROR
		                                                              : TRACE_REQUEST;
		ReportTraffic listed = { row->name,
			                 row->count,
			                 row->bytes,
			                 row->replies,
			                 row->reply_bytes,
			                 measure_of(row->round_trips, report->waits),
			                 measure_of(seconds(row->waited_ns), report->waits),
			                 histogram_spread(row->latency),
			                 row->of_sharing };

		g_array_append_val(tables[kind], listed);
		counts[kind] += row->count;
		counts[TRACE_REPLY] += row->replies;
	}
	for (TraceMessageKind kind = 0; kind <= TRACE_ERROR; kind++) {
		*totals[kind] = measure_of(counts[kind], report->traffic);
		if (tables[kind])
			g_array_sort(tables[kind], compare_traffic);
	}
	report->round_trips = measure_of(traffic->round_trips, report->waits);
	report->event_waits = measure_of(traffic->event_waits, report->waits);
	report->waits_in_series =
		measure_of(MIN(traffic->in_series, traffic->round_trips + traffic->event_waits),
	                   report->waits);
}
