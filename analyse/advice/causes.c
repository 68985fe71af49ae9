/* Divides the costs among the few causes that a reader is shown first. A cost goes to the first of
 * these that it has:
 *
 *   1. a finding that names the whole cause, such as reconnecting;
 *   2. the costliest function that asks the same several things each time that it runs;
 *   3. the nearest function to the call;
 *   4. without a stack, a sequence of requests that recurs;
 *   5. its finding. */
#include "analyse/advice/causes.h"

#include "analyse/advice/callers.h"
#include "analyse/advice/phrases.h"
#include "analyse/thresholds.h"
#include "common/order.h"

enum {
	CALLERS_TRIED = 128,
	MOST_PATHS = 64,
	MOST_CAUSES = 64,
	REQUESTS_SHOWN = 6,
};

typedef struct {
	CostGroup *group;
	double cost_s;
	char *name;      /* NULL for a finding */
	char *questions; /* what it asks each time; or NULL */
} Cause;

typedef struct {
	const Report *report;
	const GPtrArray *costs;
	GPtrArray *causes;
	GHashTable *by_key;
	bool *taken; /* for each cost */
} CauseList;

/* The waits by one way from a function down to the X library. */
typedef struct {
	uint64_t hash, count, first_wait, last_wait;
	const TraceName *request;
} CallPath;

static void
cause_free(void *data)
{
	Cause *cause = data;

	cost_group_free(cause->group);
	g_free(cause->name);
	g_free(cause->questions);
	g_free(cause);
}

/* Takes `key`. */
static Cause *
take(CauseList *list, unsigned index, char *key)
{
	Cost *cost = list->costs->pdata[index];
	Cause *cause = g_hash_table_lookup(list->by_key, key);

	if (!cause) {
		cause = g_new0(Cause, 1);
		cause->group = cost_group_new(NULL);
		g_ptr_array_add(list->causes, cause);
	}
	g_hash_table_insert(list->by_key, key, cause);
	cost_group_add(cause->group, cost);
	cause->cost_s += cost->rule ? cost->saved_s : cost_total_s(cost);
	list->taken[index] = true;
	return cause;
}

static Cause *
take_for_function(CauseList *list, unsigned index, const TraceFrame *frame)
{
	Cause *cause = take(list, index, g_strconcat(frame->function, " ", frame->module, NULL));

	cause->name = cause->name ?: frame_describe(frame);
	return cause;
}

static const TraceStack *
free_stack(const CauseList *list, unsigned index)
{
	const Cost *cost = list->costs->pdata[index];

	return list->taken[index] || !cost->stack_id ? NULL
	                                             : report_stack(list->report, cost->stack_id);
}

static void
add_path(GArray *paths, const Cost *cost, const TraceStack *stack, const TraceFrame *frame)
{
	CallPath path = { 0, 0, UINT64_MAX, 0, cost->name };
	unsigned i = 0;

	for (const TraceFrame *at = stack->frames; at <= frame; at++)
		path.hash = (path.hash * 1000003) ^ (at->offset + at->line + (uintptr_t)at->module);
	while (i < paths->len && g_array_index(paths, CallPath, i).hash != path.hash)
		i++;
	if (i == paths->len)
		g_array_append_val(paths, path);

	CallPath *sum = &g_array_index(paths, CallPath, i);

	sum->count += cost->count;
	sum->first_wait = MIN(sum->first_wait, cost->delays->first_wait);
	sum->last_wait = MAX(sum->last_wait, cost->delays->last_wait);
}

static int
compare_paths(const void *a, const void *b)
{
	return ASCENDING(((const CallPath *)a)->first_wait, ((const CallPath *)b)->first_wait);
}

/* A stack does not show how often a function ran. But if several paths beneath it take turns, and
 * each is taken as often as the others or a multiple of that, it asks the same each time. Returns
 * what it asks, if most of its waits are of that kind; or NULL. */
static char *
describe_turns(GArray *paths, const CallPath *unit)
{
	g_autoptr(GString) text = g_string_new(NULL);
	uint64_t all = 0, regular = 0;
	unsigned shown = 0;

	g_string_printf(text, "%s times over, it waits for ", quantity_count(unit->count).text);
	for (const CallPath *path = (CallPath *)paths->data;
	     path < (CallPath *)paths->data + paths->len; path++) {
		uint64_t each = (path->count + unit->count / 2) / unit->count;

		all += path->count;
		if (fabs((double)path->count - each * unit->count) > NOTABLE_SHARE * unit->count ||
		    !each || each > MOST_IN_TURN || path->first_wait > unit->last_wait ||
		    path->last_wait < unit->first_wait)
			continue;
		regular += path->count;
		if (shown++ >= REQUESTS_SHOWN)
			continue;
		g_string_append_printf(text, "%s%s", shown > 1 ? ", " : "",
		                       path->request ? path->request->text : "setup");
		if (each > 1)
			g_string_append_printf(text, " x%s", quantity_count(each).text);
	}
	if (shown > REQUESTS_SHOWN)
		g_string_append_printf(text, " and %u more", shown - REQUESTS_SHOWN);
	return shown > 1 && regular >= REGULAR_SHARE * all ? g_strconcat(text->str, ".", NULL)
	                                                   : NULL;
}

static char *
regular_questions(const CauseList *list, const ReportCaller *caller)
{
	g_autoptr(GArray) paths = g_array_new(FALSE, FALSE, sizeof(CallPath));
	uint64_t waits = 0, most = 0;
	char *best = NULL;

	for (unsigned i = 0; i < list->costs->len; i++) {
		const Cost *cost = list->costs->pdata[i];
		const TraceStack *stack = cost->traits & DELAY_REPLY ? free_stack(list, i) : NULL;
		const TraceFrame *frame = caller_frame(caller, stack);

		if (!stack || !frame)
			continue;
		if (paths->len > MOST_PATHS)
			return NULL;
		add_path(paths, cost, stack, frame);
		waits += cost->count;
	}
	/* Otherwise another cause has much of it. */
	if (waits < (1 - NOTABLE_SHARE) * caller->round_trips)
		return NULL;
	g_array_sort(paths, compare_paths);
	for (unsigned i = 0; i < paths->len; i++) {
		const CallPath *unit = &g_array_index(paths, CallPath, i);
		char *text = unit->count > MAX(most, FEWEST_WAITS - 1) ? describe_turns(paths, unit)
		                                                       : NULL;

		if (text) {
			g_free(best);
			best = text;
			most = unit->count;
		}
	}
	return best;
}

static void
take_regular_functions(CauseList *list)
{
	for (unsigned n = 0; n < MIN(list->report->callers->len, CALLERS_TRIED); n++) {
		const ReportCaller *caller = &g_array_index(list->report->callers, ReportCaller, n);
		TraceFrame named = { .function = caller->function, .module = caller->module };
		bool possible =
			caller->round_trips >= 2 * FEWEST_WAITS && frame_can_be_cause(&named);
		g_autofree char *questions = possible ? regular_questions(list, caller) : NULL;

		for (unsigned i = 0; questions && i < list->costs->len; i++) {
			const TraceFrame *frame = caller_frame(caller, free_stack(list, i));
			Cause *cause = frame ? take_for_function(list, i, frame) : NULL;

			if (cause && !cause->questions)
				cause->questions = g_strdup(questions);
		}
	}
}

static void
take_for_sequence(CauseList *list, unsigned index, const Sequence *sequence)
{
	Cause *cause = take(list, index, g_strdup(sequence->requests));

	if (cause->name)
		return;
	cause->name = sequence->event ? g_strdup_printf("The same questions after each %s event",
	                                                sequence->event->text)
	                              : g_strdup("The same questions again and again");
	cause->questions =
		g_strdup_printf("%s times over, it waits for %s.",
	                        quantity_count(sequence->times).text, sequence->requests);
}

static void
take_rest(CauseList *list, const Questions *questions)
{
	g_autoptr(GPtrArray) sequences = NULL;
	g_autoptr(GHashTable) members = sequences_find(questions, &sequences);

	for (unsigned i = 0; i < list->costs->len; i++) {
		const Cost *cost = list->costs->pdata[i];
		/* An answer's bytes go with its wait, unless they are a finding themselves. */
		bool incidental = cost->traits & DELAY_BYTES && cost->rule &&
		                  !(cost->rule->any & DELAY_BYTES);
		const Cost *wait = incidental ? cost->waits : cost;
		const Sequence *sequence =
			wait && wait->traits & DELAY_REPLY
				? g_hash_table_lookup(members, wait->delays->key.question)
				: NULL;

		if (list->taken[i])
			continue;
		if (cost->place.owner) {
			take_for_function(list, i, cost->place.owner);
		} else if (cost->place.caller) {
			char *site = report_call_site(list->report, cost->stack_id);
			Cause *cause = take(list, i, g_strdup(site));

			g_free(cause->name);
			cause->name = site;
		} else if (sequence) {
			take_for_sequence(list, i, sequence);
		} else if (cost->finding) {
			take(list, i, g_strdup_printf("%u", cost->finding));
		}
	}
}

/* The cause's part of the finding that holds most of it; NULL if no finding holds any. */
static CostGroup *
main_part(const Cause *cause, const Report *report)
{
	g_autofree double *sums_s = g_new0(double, report->findings->len + 1);
	const GPtrArray *costs = cause->group->costs;
	CostGroup *part = NULL;
	unsigned best = 0;

	for (unsigned i = 0; i < costs->len; i++) {
		const Cost *cost = costs->pdata[i];

		sums_s[cost->finding] += cost->finding ? cost->saved_s : 0;
		best = sums_s[cost->finding] > sums_s[best] ? cost->finding : best;
	}
	for (unsigned i = 0; i < costs->len && best; i++) {
		Cost *cost = costs->pdata[i];

		if (cost->finding == best)
			cost_group_add(part = part ?: cost_group_new(cost->rule), cost);
	}
	return part;
}

/* NULL unless one call site has most of the finding. */
static char *
main_site(const Report *report, unsigned index)
{
	const ReportFinding *finding = &g_array_index(report->findings, ReportFinding, index);

	if (!finding->sites->len || g_array_index(finding->sites, ReportShare, 0).share <= 0.5)
		return NULL;
	return report_call_site(report, finding->stack_id);
}

static void
add_to_report(Cause *cause, Report *report)
{
	g_autoptr(CostGroup) part = main_part(cause, report);

	if (!part)
		return;

	DelayRun run = cost_group_run(part, report);
	g_autofree char *what = phrases_what(part);
	ReportCause listed = {
		.name = g_steal_pointer(&cause->name),
		.cost_s = cause->cost_s,
		.begin_s = seconds(run.begin_ns - report->origin_ns),
		.end_s = seconds(run.end_ns - report->origin_ns),
	};
	double most_s = 0;

	for (unsigned i = 0; i < cause->group->costs->len; i++) {
		const Cost *cost = cause->group->costs->pdata[i];

		listed.round_trips += cost_round_trips(cost);
		if (cost->stack_id && cost_total_s(cost) > most_s) {
			most_s = cost_total_s(cost);
			listed.stack_id = cost->stack_id;
		}
	}
	listed.advice = phrases_fix(part);
	if (!listed.name) {
		listed.name = g_steal_pointer(&what);
		listed.finding = ((Cost *)part->costs->pdata[0])->finding;
		listed.detail = main_site(report, listed.finding - 1);
	} else if (cause->questions && part->waits < REGULAR_SHARE * cause->group->waits) {
		/* No one finding says enough of it. */
		listed.detail = g_steal_pointer(&cause->questions);
		g_free(listed.advice);
		listed.advice =
			g_strdup(listed.stack_id ? "Call it less often, or make it ask less."
		                                 : "Keep the answers, or run that code less often; "
		                                   "xcap --stacks names it.");
	} else {
		listed.detail = g_steal_pointer(&what);
	}
	g_array_append_val(report->causes, listed);
}

static int
compare_causes(const void *a, const void *b)
{
	return DESCENDING((*(Cause *const *)a)->cost_s, (*(Cause *const *)b)->cost_s);
}

void
causes_report(const GPtrArray *costs, const Questions *questions, Report *report)
{
	g_autoptr(GPtrArray) causes = g_ptr_array_new_with_free_func(cause_free);
	g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autofree bool *taken = g_new0(bool, costs->len);
	CauseList list = { report, costs, causes, by_key, taken };

	for (unsigned i = 0; i < costs->len; i++) {
		const Cost *cost = costs->pdata[i];

		if (cost->rule && cost->rule->whole_cause)
			take(&list, i, g_strdup_printf("%u", cost->finding));
	}
	take_regular_functions(&list);
	take_rest(&list, questions);
	g_ptr_array_sort(causes, compare_causes);
	for (unsigned i = 0; i < causes->len && report->causes->len < MOST_CAUSES; i++)
		add_to_report(causes->pdata[i], report);
}
