/* Puts a cost on every wait, stall and byte, for the one link that a report is about. */
#include "analyse/advice/costs.h"

#include "common/units.h"

/* The traffic of one name that no cost has yet. */
typedef struct {
	uint64_t requests, bytes[TRACE_DIRECTIONS];
} Unlisted;

typedef struct {
	GPtrArray *costs;
	double byte_s[TRACE_DIRECTIONS];
	Unlisted *unlisted; /* by TraceName.id */
} CostList;

static Cost *
add(CostList *list, Cost cost)
{
	Cost *kept = g_new(Cost, 1);

	*kept = cost;
	g_ptr_array_add(list->costs, kept);
	return kept;
}

static Cost *
add_bytes(CostList *list, Cost cost, TraceDirection way, uint64_t bytes)
{
	if (cost.name) {
		Unlisted *left = &list->unlisted[cost.name->id];

		bytes = MIN(bytes, left->bytes[way]);
		left->bytes[way] -= bytes;
		left->requests -= way == TRACE_TO_SERVER ? MIN(cost.count, left->requests) : 0;
	}
	cost.traits = (cost.traits & ~DELAY_WAIT) | DELAY_BYTES;
	cost.bytes = bytes;
	cost.link_s = bytes * list->byte_s[way];
	return add(list, cost);
}

static void
add_waits(CostList *list, Cost cost, double cost_s)
{
	const Delays *delays = cost.delays;
	Cost *waits = add(list, cost);

	cost.waits = waits;
	/* The simulator's figure for an event holds the time of the client that sent it. */
	waits->other_s = cost.traits & DELAY_EVENT ? MIN(delays->other_s, cost_s) : delays->other_s;
	waits->link_s = cost.traits & DELAY_EVENT ? cost_s - waits->other_s : cost_s;
	if (delays->bytes)
		add_bytes(list, cost, TRACE_TO_CLIENT, delays->bytes);
	if (cost.traits & DELAY_REPLY && cost.traits & DELAY_SLOW) {
		cost.traits ^= DELAY_REPLY | DELAY_SERVER;
		cost.other_s = waits->other_s;
		waits->other_s = 0;
		add(list, cost);
	}
}

static Cost
describe(Delays *delays, const Evidence *evidence, const Report *report)
{
	const DelayKey *key = &delays->key;
	Cost cost = { .delays = delays,
		      .name = key->type ? key->type->name : NULL,
		      .role = key->type ? key->type->role : X11_ROLE_NONE,
		      .traits = key->traits,
		      .stack_id = key->stack_id,
		      .place = call_place(report_stack(report, key->stack_id)),
		      .count = delays->count };
	const TraceFrame *entry = cost.place.entry;

	if (entry || evidence->qt)
		cost.traits &= ~DELAY_XLIB;
	if (entry && g_str_has_prefix(entry->module, "libX"))
		cost.traits |= DELAY_XLIB;
	if (cost.place.caller && cost.traits & DELAY_WAIT)
		cost.traits &= ~DELAY_OPENGL;
	if (cost.place.caller)
		cost.traits |= DELAY_STACK | cost.place.opengl * DELAY_OPENGL;
	return cost;
}

static void
note_traffic(CostList *list, const GArray *traffic, TraceDirection way)
{
	for (unsigned i = 0; i < traffic->len; i++) {
		const ReportTraffic *row = &g_array_index(traffic, ReportTraffic, i);
		Unlisted *left = &list->unlisted[row->name->id];

		*left = (Unlisted){ row->count, { 0, row->reply_bytes } };
		left->bytes[way] += row->bytes;
	}
}

static void
add_small_messages(CostList *list, const TraceName *name)
{
	const Unlisted *left = &list->unlisted[name->id];

	/* The requests come first, and leave no count for their replies. */
	for (int way = 0; way < TRACE_DIRECTIONS; way++)
		if (left->bytes[way])
			add_bytes(list, (Cost){ .name = name, .count = left->requests }, way,
			          left->bytes[way]);
}

/* What a small TCP window adds to the time that the link's rate needs. */
static double
window_s(const Delays *delays, const Report *report)
{
	double rate_bps = report->cost_link.rate_bps;

	return MAX(delays->other_s - (rate_bps > 0 ? 8 * delays->bytes / rate_bps : 0), 0);
}

/* Connections that run side by side can wait for the link at the same time, and no saving can be
 * more than the time that there is. */
static void
fit_into_run(GPtrArray *costs, const Report *report)
{
	const ReportPrediction *prediction = report_costed(report);
	const double *time_s = report->time_s;
	double sum_s = 0;
	double room_s =
		prediction ? prediction->duration_s.value
			   : time_s[PART_TRANSFER] + time_s[PART_LATENCY] + time_s[PART_EVENT_WAIT];

	for (unsigned i = 0; i < costs->len; i++)
		sum_s += ((Cost *)costs->pdata[i])->link_s;
	for (unsigned i = 0; i < costs->len && sum_s > room_s; i++)
		((Cost *)costs->pdata[i])->link_s *= room_s / sum_s;
}

GPtrArray *
costs_list(const Evidence *evidence, const Costing *costing, const Report *report)
{
	size_t n_names = trace_names_count(report->names);
	g_autofree Unlisted *unlisted = g_new0(Unlisted, n_names);
	CostList list = { g_ptr_array_new_with_free_func(g_free), .unlisted = unlisted };
	double transfer_s = costing->transfer_s[0] + costing->transfer_s[1], by_bytes = 1;

	/* Time that a window or Nagle's algorithm took is not also put down to the bytes. */
	for (unsigned i = 0; i < evidence->delays->len && report->cost_link_is_own; i++) {
		const Delays *delays = evidence->delays->pdata[i];

		if (delays->key.traits & (DELAY_WINDOW | DELAY_NAGLE) && transfer_s > 0)
			by_bytes -= window_s(delays, report) / transfer_s;
	}
	/* Each direction's time in transfer is shared out by bytes. */
	for (int way = 0; way < TRACE_DIRECTIONS; way++)
		list.byte_s[way] = fmax(by_bytes, 0) * fmax(costing->transfer_s[way], 0) /
		                   MAX(report->all.directions[way].bytes, 1);

	note_traffic(&list, report->by_request, TRACE_TO_SERVER);
	note_traffic(&list, report->by_event, TRACE_TO_CLIENT);
	for (unsigned i = 0; i < evidence->delays->len; i++) {
		Delays *delays = evidence->delays->pdata[i];
		Cost cost = describe(delays, evidence, report);

		if (cost.traits & DELAY_WAIT) {
			add_waits(&list, cost, delays->costs_s[costing->index]);
		} else if (cost.traits & DELAY_BYTES) {
			add_bytes(&list, cost, TRACE_TO_SERVER, delays->bytes);
		} else {
			cost.bytes = delays->bytes;
			*(cost.traits & DELAY_GRAB ? &cost.other_s : &cost.link_s) =
				window_s(delays, report);
			add(&list, cost);
		}
	}
	for (size_t id = 0; id < n_names; id++)
		add_small_messages(&list, trace_names_get(report->names, id));
	fit_into_run(list.costs, report);
	return list.costs;
}

void
costs_by_request(const GPtrArray *costs, Report *report)
{
	g_autofree double *sums_s = g_new0(double, trace_names_count(report->names));

	for (unsigned i = 0; i < costs->len; i++) {
		const Cost *cost = costs->pdata[i];

		if (cost->name)
			sums_s[cost->name->id] += cost_total_s(cost);
	}
	for (unsigned i = 0; i < report->by_request->len; i++) {
		ReportTraffic *row = &g_array_index(report->by_request, ReportTraffic, i);

		row->cost_s = sums_s[row->name->id];
	}
}
