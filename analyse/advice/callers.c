/* Adds up costs by call stack, and by each function with all beneath it. Names are compared by
 * their addresses, since the glossary keeps one copy of each. */
#include "analyse/advice/callers.h"

#include "common/order.h"

typedef struct {
	ReportCaller caller;
	unsigned last_site; /* plus 1, so that a function that recurses counts once */
	unsigned depth;     /* from the innermost frame */
} CallerSum;

static int
compare_sites(const void *a, const void *b)
{
	const ReportSite *first = a, *second = b;

	return DESCENDING(first->cost_s, second->cost_s)
	               ?: ASCENDING(first->stack_id, second->stack_id);
}

static void
list_sites(const GPtrArray *costs, GArray *sites)
{
	g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);

	for (unsigned i = 0; i < costs->len; i++) {
		const Cost *cost = costs->pdata[i];
		void *id = GUINT_TO_POINTER(cost->stack_id);
		unsigned number = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, id));

		if (!id)
			continue;
		if (!number) {
			ReportSite site = { .stack_id = cost->stack_id, .request = cost->name };

			number = g_array_append_val(sites, site)->len;
			g_hash_table_insert(numbers, id, GUINT_TO_POINTER(number));
		}

		ReportSite *site = &g_array_index(sites, ReportSite, number - 1);

		site->round_trips += cost_round_trips(cost);
		site->wait_s += cost->traits & DELAY_REPLY ? cost->delays->waited_s : 0;
		site->cost_s += cost_total_s(cost);
	}
	g_array_sort(sites, compare_sites);
}

static unsigned
caller_hash(const void *data)
{
	return (uintptr_t)((const ReportCaller *)data)->function / 4;
}

static gboolean
caller_equal(const void *a, const void *b)
{
	const ReportCaller *first = a, *second = b;

	return first->function == second->function && first->module == second->module;
}

/* Of two that cost the same, the inner says more. */
static int
compare_callers(const void *a, const void *b)
{
	const CallerSum *first = a, *second = b;

	return DESCENDING(first->caller.cost_s, second->caller.cost_s)
	               ?: ASCENDING(first->depth, second->depth)
	               ?: strcmp(first->caller.function, second->caller.function);
}

void
callers_report(const GPtrArray *costs, Report *report)
{
	g_autoptr(GHashTable) sums = g_hash_table_new_full(caller_hash, caller_equal, g_free, NULL);

	list_sites(costs, report->call_sites);
	for (unsigned i = 0; i < report->call_sites->len; i++) {
		const ReportSite *site = &g_array_index(report->call_sites, ReportSite, i);
		const TraceStack *stack = report_stack(report, site->stack_id);

		for (unsigned depth = 0; stack && depth < stack->n_frames; depth++) {
			const TraceFrame *frame = &stack->frames[depth];
			CallerSum wanted = { { .function = frame->function,
				               .module = frame->module },
				             .depth = depth };
			CallerSum *sum = g_hash_table_lookup(sums, &wanted);

			if (!frame->function || (sum && sum->last_site == i + 1))
				continue;
			if (!sum) {
				sum = g_new(CallerSum, 1);
				*sum = wanted;
				g_hash_table_add(sums, sum);
			}
			sum->last_site = i + 1;
			sum->caller.round_trips += site->round_trips;
			sum->caller.cost_s += site->cost_s;
		}
	}

	g_autoptr(GList) sorted = g_list_sort(g_hash_table_get_keys(sums), compare_callers);

	for (GList *link = sorted; link; link = link->next)
		g_array_append_val(report->callers, ((CallerSum *)link->data)->caller);
}

const TraceFrame *
caller_frame(const ReportCaller *caller, const TraceStack *stack)
{
	for (unsigned depth = stack ? stack->n_frames : 0; depth-- > 0;)
		if (stack->frames[depth].function == caller->function &&
		    stack->frames[depth].module == caller->module)
			return &stack->frames[depth];
	return NULL;
}
