/* What a report says of its actions, whatever the output. */
#include "analyse/drawing/describe.h"

#include "analyse/thresholds.h"
#include "common/order.h"

enum {
	FEWEST_TYPED = 3,
};

const ReportActionTimes *
action_costed(const Report *report, const ReportAction *action)
{
	const ReportPrediction *there = report_costed(report);

	return there ? &action->predictions[there - (ReportPrediction *)report->predictions->data]
	             : &action->recorded;
}

double
action_wait_s(const ReportAction *action, const ReportActionTimes *times)
{
	return action->frames ? times->lag_s : times->done_s;
}

double
action_frame_rate(const ReportAction *action, const ReportActionTimes *times)
{
	return action->frames ? times->frames_per_s : NAN;
}

static double
in_series(const ReportAction *action)
{
	return 1 + (action->in_series - 1.0) / MAX(action->frames, 1);
}

double
action_rtt_for(const Report *report, const ReportAction *action, double wait_s)
{
	double rest_s =
		action_wait_s(action, &action->recorded) - in_series(action) * report->path.rtt_s;

	return isnan(rest_s) || !report->waits
	               ? NAN
	               : MAX((wait_s - MAX(rest_s, 0)) / in_series(action), 0);
}

char *
action_brief_cause(const Report *report, const ReportAction *action)
{
	const ReportActionTimes *times = action_costed(report, action);
	double latency_s = action->in_series * seconds(report->cost_link.rtt_ns);
	double rate_bps = report->cost_link.rate_bps;
	double transfer_s = !isnan(times->transfer_s) ? times->transfer_s
	                    : rate_bps > 0            ? 8 * action->bytes / rate_bps
	                                              : 0;
	/* The time of a drag is the user's. */
	double own_s = action->frames ? 0 : times->done_s - latency_s - transfer_s;

	if (isnan(times->done_s))
		return NULL;
	if (own_s > MAX(latency_s, transfer_s))
		return g_strdup(report->path.tunnel ? "the program itself, or data in the tunnel"
		                                    : "the program itself");
	if (transfer_s > latency_s)
		return g_strdup_printf("%s to transfer", quantity_bytes(action->bytes).text);
	if (!action->request || !action->request_round_trips)
		return g_strdup("the way there and back");
	return g_strdup_printf("%s x%s", action->request->text,
	                       quantity_count(action->request_round_trips).text);
}

char *
action_cause(const Report *report, const ReportAction *action)
{
	g_autofree char *cause = action_brief_cause(report, action);
	bool by_request =
		cause && action->request && g_str_has_prefix(cause, action->request->text);
	g_autofree char *site = by_request ? report_call_site(report, action->stack_id) : NULL;

	return site ? g_strconcat(cause, ", from ", site, NULL) : g_steal_pointer(&cause);
}

static const ReportAction *
action_at(const Report *report, unsigned index)
{
	return &g_array_index(report->actions, ReportAction, index);
}

static bool
is_close(double a, double b, double slack)
{
	return fabs(a - b) <= slack + MAX(a, b) / 4;
}

static bool
are_alike(const ReportAction *a, const ReportAction *b)
{
	return a->input == b->input && !g_strcmp0(a->mark, b->mark) &&
	       is_close(a->round_trips, b->round_trips, 1) &&
	       is_close(log2(a->bytes + BULK_BYTES), log2(b->bytes + BULK_BYTES), -2);
}

/* A key that opens a menu or a dialog does far more than the keys around it, and is not typing. */
static bool
stands_out(const ReportAction *key, const GPtrArray *run)
{
	unsigned lighter = 0;

	for (unsigned i = 0; i < run->len; i++) {
		const ReportAction *other = run->pdata[i];

		lighter += key->round_trips > 2 * other->round_trips + MANY_WAITS ||
		           key->bytes > 8 * other->bytes + LARGE_TRANSFER_BYTES;
	}
	return 2 * lighter > run->len;
}

static int
compare_waits(const void *a, const void *b, void *report)
{
	const ReportAction *first = *(ReportAction **)a, *second = *(ReportAction **)b;

	return ASCENDING(action_wait_s(first, action_costed(report, first)),
	                 action_wait_s(second, action_costed(report, second)));
}

/* `keys` is the number typed, or 0 if this is no typing. */
static void
add_group(GArray *groups, const Report *report, GPtrArray *members, unsigned keys)
{
	static const char *const nouns[ACTION_INPUTS] = { "key", "click", "scroll", "drag",
		                                          "resize" };
	const ReportAction *first = members->pdata[0];
	g_autofree char *mark =
		first->mark
			? g_utf8_substring(first->mark, 0, MIN(g_utf8_strlen(first->mark, -1), 16))
			: NULL;
	ActionGroup group = { .count = keys ?: members->len, .begin_s = first->begin_s };

	g_ptr_array_sort_with_data(members, compare_waits, (void *)report);
	group.typical = members->pdata[members->len / 2];
	group.number = keys ? 0 : group.typical - action_at(report, 0) + 1;
	if (group.count > 1)
		g_snprintf(group.title, sizeof(group.title), "%s%s%u %ss",
		           mark
		                   ?: keys ? "typing"
		                           : "",
		           mark || keys ? ", " : "", group.count, nouns[first->input]);
	else
		g_strlcpy(group.title, mark ?: nouns[first->input], sizeof(group.title));
	g_array_append_val(groups, group);
}

/* Groups the run of keys from `first`, and puts the others that drew in `rest`. Returns its end. */
static unsigned
group_run(GArray *groups, const Report *report, unsigned first, GPtrArray *rest)
{
	g_autoptr(GPtrArray) drawn = g_ptr_array_new(), typed = g_ptr_array_new();
	const ReportAction *action = action_at(report, first);
	unsigned end = first;

	do {
		if (!isnan(action->recorded.done_s))
			g_ptr_array_add(drawn, (void *)action);
		action++;
	} while (++end < report->actions->len && action[-1].input == ACTION_KEY &&
	         action->input == ACTION_KEY &&
	         action->press_ns - action[-1].press_ns < TYPING_PAUSE_NS &&
	         action->mark == action[-1].mark);

	g_autoptr(GPtrArray) sample = g_ptr_array_new();

	for (unsigned i = 0; i < drawn->len; i += 1 + drawn->len / 32)
		g_ptr_array_add(sample, drawn->pdata[i]);
	for (unsigned i = 0; i < drawn->len; i++)
		g_ptr_array_add(drawn->len >= FEWEST_TYPED && !stands_out(drawn->pdata[i], sample)
		                        ? typed
		                        : rest,
		                drawn->pdata[i]);
	if (typed->len)
		add_group(groups, report, typed, typed->len);
	return end;
}

static int
compare_groups(const void *a, const void *b, void *report)
{
	return compare_waits(&((const ActionGroup *)b)->typical, &((const ActionGroup *)a)->typical,
	                     report);
}

GArray *
action_groups(const Report *report)
{
	GArray *groups = g_array_new(FALSE, FALSE, sizeof(ActionGroup));
	g_autoptr(GPtrArray) rest = g_ptr_array_new();
	g_autoptr(GPtrArray) kinds =
		g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);

	for (unsigned i = 0; i < report->actions->len;)
		i = group_run(groups, report, i, rest);
	for (unsigned i = 0; i < rest->len; i++) {
		unsigned kind = kinds->len;

		while (kind &&
		       !are_alike(((GPtrArray *)kinds->pdata[kind - 1])->pdata[0], rest->pdata[i]))
			kind--;
		if (!kind)
			g_ptr_array_add(kinds, g_ptr_array_new());
		g_ptr_array_add(kinds->pdata[(kind ?: kinds->len) - 1], rest->pdata[i]);
	}
	for (unsigned i = 0; i < kinds->len; i++)
		add_group(groups, report, kinds->pdata[i], 0);
	g_array_sort_with_data(groups, compare_groups, (void *)report);
	return groups;
}

static void
append_limit(GString *out, const char *words, double rtt_s)
{
	if (rtt_s > 0)
		g_string_append_printf(out, "%s from a round-trip time of %s", words,
		                       quantity_time(rtt_s).text);
	else
		g_string_append_printf(out, "%s on any link", words);
}

char *
actions_verdict(const Report *report)
{
	g_autoptr(GArray) groups = action_groups(report);

	if (!groups->len)
		return NULL;

	const ActionGroup *slowest = &g_array_index(groups, ActionGroup, 0);
	const ReportAction *action = slowest->typical;
	double wait_s = action_wait_s(action, action_costed(report, action));
	double immediate_s = INFINITY, painful_s = INFINITY;
	GString *out = g_string_new(NULL);

	for (unsigned i = 0; i < groups->len; i++) {
		const ReportAction *each = g_array_index(groups, ActionGroup, i).typical;

		immediate_s = fmin(immediate_s, action_rtt_for(report, each, IMMEDIATE_S));
		painful_s = fmin(painful_s, action_rtt_for(report, each, PAINFUL_S));
	}
	g_string_printf(out, "The slowest action (%s, at %s) ", slowest->title,
	                quantity_time(slowest->begin_s).text);
	if (report->cost_link_is_own)
		g_string_append(out, action->frames ? "lagged by" : "took");
	else
		g_string_append(out, action->frames ? "would lag by" : "would take");
	g_string_append_printf(out, " %s%s", quantity_time(wait_s).text,
	                       slowest->count > 1 && !action->frames ? " each" : "");
	if (!report->cost_link_is_own)
		g_string_append_printf(out, " at %s",
		                       quantity_time(seconds(report->cost_link.rtt_ns)).text);
	if (isfinite(immediate_s)) {
		append_limit(out, ". The program stops feeling immediate (100 ms)", immediate_s);
		append_limit(out, ", and is painful (1 s)", painful_s);
	}
	return g_string_free(g_string_append_c(out, '.'), FALSE);
}
