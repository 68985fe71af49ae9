/* Puts each cost down to the first rule that holds it. */
#include "analyse/advice/findings.h"

#include "analyse/advice/phrases.h"
#include "analyse/thresholds.h"
#include "common/order.h"

CostGroup *
cost_group_new(const FindingRule *rule)
{
	CostGroup *group = g_new(CostGroup, 1);

	*group = (CostGroup){ .rule = rule, .costs = g_ptr_array_new() };
	return group;
}

void
cost_group_free(CostGroup *group)
{
	g_ptr_array_unref(group->costs);
	g_free(group);
}

void
cost_group_add(CostGroup *group, Cost *cost)
{
	g_ptr_array_add(group->costs, cost);
	if (cost->traits & DELAY_WAIT)
		group->waits += cost->count;
	else if (!cost->waits || cost->traits & DELAY_SERVER)
		group->messages += cost->count;
	group->bytes += cost->bytes;
}

static bool
rule_holds(const FindingRule *rule, const Cost *cost)
{
	const TraceFrame *entry = cost->place.entry;

	return cost->traits & rule->any && (cost->traits & rule->all) == rule->all &&
	       !(cost->traits & rule->none) && (!rule->holds || rule->holds(cost)) &&
	       (!rule->requests ||
	        (cost->name && name_matches(rule->requests, cost->name->text))) &&
	       (!rule->entries || (entry && name_matches(rule->entries, entry->function)));
}

/* Each connection that asks needs a batch of its own. */
static uint64_t
count_batches(const CostGroup *group)
{
	uint64_t by_role[64] = { 0 }, batches = 1;

	for (unsigned i = 0; i < group->costs->len; i++) {
		const Cost *cost = group->costs->pdata[i];

		by_role[cost->role] += cost->traits & DELAY_FIRST ? cost->count : 0;
		batches = MAX(batches, by_role[cost->role]);
	}
	return MIN(batches, group->waits);
}

/* Works out what the fix saves of each cost. Returns whether that makes a finding. */
static bool
price(CostGroup *group, const Report *report)
{
	const FindingRule *rule = group->rule;
	uint64_t left = rule->effect == FIX_BATCHES ? count_batches(group) : 0;
	double share = left ? 1 - (double)left / group->waits : 1;

	for (unsigned i = 0; i < group->costs->len; i++) {
		Cost *cost = group->costs->pdata[i];

		cost->saved_s = rule->effect == FIX_REMOVES ? cost->link_s + cost->other_s
		                                            : share * cost_total_s(cost);
		group->saved_s += cost->saved_s;
		group->link_s += share * cost->link_s;
	}
	if (!(group->saved_s > seconds(report->cost_link.rtt_ns + MILLISECOND)))
		return false;
	return rule->enough ? rule->enough(group)
	                    : group->waits - left >= FEWEST_WAITS ||
	                              group->bytes >= LARGE_TRANSFER_BYTES;
}

/* Adds to `groups` those that the rule makes of the costs that no earlier rule holds. */
static void
apply(const FindingRule *rule, GPtrArray *costs, const Report *report, GPtrArray *groups)
{
	g_autoptr(GHashTable) by_name = g_hash_table_new(NULL, NULL);
	unsigned first = groups->len;

	for (unsigned i = 0; i < costs->len; i++) {
		Cost *cost = costs->pdata[i];
		bool goes_with_wait = rule->effect == FIX_REMOVES && cost->waits &&
		                      cost->traits & DELAY_BYTES && !cost->waits->rule &&
		                      rule_holds(rule, cost->waits);

		if (cost->rule || !(goes_with_wait || rule_holds(rule, cost)))
			continue;

		const TraceName *name = rule->together ? NULL : cost->name;
		CostGroup *group = g_hash_table_lookup(by_name, name);

		if (!group) {
			g_ptr_array_add(groups, group = cost_group_new(rule));
			g_hash_table_insert(by_name, (void *)name, group);
		}
		cost_group_add(group, cost);
	}
	for (unsigned i = groups->len; i-- > first;) {
		CostGroup *group = groups->pdata[i];

		group->earlier_findings = first;
		if (!price(group, report))
			g_ptr_array_remove_index(groups, i);
		else
			for (unsigned j = 0; j < group->costs->len; j++)
				((Cost *)group->costs->pdata[j])->rule = rule;
	}
}

static int
compare_shares(const void *a, const void *b)
{
	return DESCENDING(((const ReportShare *)a)->share, ((const ReportShare *)b)->share);
}

/* Stacks that differ only further out are one call site to the reader. */
static GArray *
list_sites(const CostGroup *group, const Report *report)
{
	GArray *sites = g_array_new(FALSE, TRUE, sizeof(ReportShare));
	g_autoptr(GHashTable) numbers =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	for (unsigned i = 0; i < group->costs->len; i++) {
		const Cost *cost = group->costs->pdata[i];
		char *name = report_call_site(report, cost->stack_id);

		if (!name)
			continue;

		unsigned number = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, name));

		if (!number)
			number = g_array_append_vals(sites, &(ReportShare){ cost->stack_id, 0 }, 1)
			                 ->len;
		g_hash_table_insert(numbers, name, GUINT_TO_POINTER(number));
		g_array_index(sites, ReportShare, number - 1).share +=
			cost->saved_s / group->saved_s;
	}
	g_array_sort(sites, compare_shares);
	return sites;
}

DelayRun
cost_group_run(const CostGroup *group, const Report *report)
{
	int64_t begin_ns = report->origin_ns + report->begin_s * SECOND;
	DelayRun longest = { begin_ns, begin_ns + report->duration_s * SECOND, 0 };

	for (unsigned i = 0; i < group->costs->len; i++) {
		const Delays *delays = ((Cost *)group->costs->pdata[i])->delays;

		if (delays && delays->longest_run.count > longest.count)
			longest = delays->longest_run;
	}
	return longest;
}

/* A wait over which the server was slow counts where its round trip does, if anywhere. */
static uint64_t
count_waits(const CostGroup *group)
{
	uint64_t waits = group->waits;

	for (unsigned i = 0; i < group->costs->len; i++) {
		const Cost *cost = group->costs->pdata[i];

		if (cost->traits & (DELAY_GRAB | DELAY_NAGLE) ||
		    (cost->traits & DELAY_SERVER && !cost->waits->rule))
			waits += cost->count;
	}
	return waits;
}

static ReportFinding
describe(const CostGroup *group, const Report *report)
{
	DelayRun run = cost_group_run(group, report);
	GArray *sites = list_sites(group, report);
	g_autofree char *what = phrases_what(group);
	g_autofree char *fix = phrases_fix(group);

	return (ReportFinding){
		.kind = group->rule->kind,
		.request = group->rule->request ?: phrases_main_request(group),
		.advice = g_strjoin(" ", what, fix, NULL),
		.cost_s = group->saved_s,
		.waits = count_waits(group),
		.begin_s = seconds(run.begin_ns - report->origin_ns),
		.end_s = seconds(run.end_ns - report->origin_ns),
		.stack_id = sites->len ? g_array_index(sites, ReportShare, 0).stack_id : 0,
		.sites = sites,
	};
}

static int
compare_groups(const void *a, const void *b)
{
	return DESCENDING((*(CostGroup *const *)a)->saved_s, (*(CostGroup *const *)b)->saved_s);
}

void
findings_report(GPtrArray *costs, Report *report)
{
	g_autoptr(GPtrArray) groups =
		g_ptr_array_new_with_free_func((GDestroyNotify)cost_group_free);
	double added_s = 0, held_s = 0;

	for (size_t i = 0; i < n_finding_rules; i++)
		apply(&finding_rules[i], costs, report, groups);
	g_ptr_array_sort(groups, compare_groups);
	for (unsigned i = 0; i < groups->len; i++) {
		const CostGroup *group = groups->pdata[i];
		ReportFinding finding = describe(group, report);

		g_array_append_val(report->findings, finding);
		for (unsigned j = 0; j < group->costs->len; j++)
			((Cost *)group->costs->pdata[j])->finding = i + 1;
		held_s += group->link_s;
	}
	for (unsigned i = 0; i < costs->len; i++)
		added_s += ((Cost *)costs->pdata[i])->link_s;
	/* Whatever else makes the predicted run longer than the program's own time has no cause. */
	if (report_costed(report))
		added_s =
			fmax(added_s, report_costed(report)->duration_s.value - report->duration_s);
	report->added_s = report->waits ? added_s : NAN;
	report->unexplained_s = report->waits ? MAX(added_s - held_s, 0) : NAN;
}
