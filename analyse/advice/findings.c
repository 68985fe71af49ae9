/* The kinds of finding: which delays each is about, what a fix would save, and what to do. To add
 * one, add a row to `finding_rules`. */
#include "analyse/advice/findings.h"

#include "analyse/base/order.h"
#include "analyse/thresholds.h"

enum {
	LABELS_SHOWN = 2,
	LONGEST_LABEL = 32,
};

static X11Role
role_of(const GraphWait *wait)
{
	return wait->query.request.type->role;
}

static bool
is_for_slow_peer(const GraphWait *wait, const MessageType *previous)
{
	return wait->for_peer &&
	       wait->wait.end_ns - wait->wait.begin_ns - wait->latency_ns >= PEER_WAIT_NS;
}

static bool
is_for_event(const GraphWait *wait, const MessageType *previous)
{
	return wait->wait.kind == WAIT_EVENT;
}

static bool
allocates_true_colour(const GraphWait *wait, const MessageType *previous)
{
	return wait->query.true_colour;
}

/* Xlib asks for a window's attributes and its geometry together. */
static bool
describes_own_resource(const GraphWait *wait, const MessageType *previous)
{
	return wait->query.own && wait->answers <= 2;
}

static bool
is_repeated(const GraphWait *wait, const MessageType *previous)
{
	return wait->repeat;
}

static bool
is_needless_sync(const GraphWait *wait, const MessageType *previous)
{
	return role_of(wait) == X11_ROLE_SYNC && wait->answers == 1 && !wait->failed;
}

static bool
is_serial(const GraphWait *wait, const MessageType *previous)
{
	X11Role role = role_of(wait);

	return wait->answers && wait->answers <= 2 && role != X11_ROLE_POLL &&
	       role != X11_ROLE_READ_PIXELS && role != X11_ROLE_SYNC &&
	       (x11_role_is_known_ahead(role) || previous == wait->query.request.type);
}

static const char *
label_event(const GraphWait *wait)
{
	return wait->wait.event ? wait->wait.event->text : NULL;
}

static const char *
label_request_before(const GraphWait *wait)
{
	const MessageType *before = wait->query.before;

	return before && before != wait->query.request.type ? before->name->text : NULL;
}

static const char *
label_serial(const GraphWait *wait)
{
	return role_of(wait) == X11_ROLE_VERSION ? wait->wait.request->text
	                                         : wait->query.request.label;
}

static double
all_bytes(const DelayGroup *group)
{
	return group->bytes[TRACE_TO_SERVER] + group->bytes[TRACE_TO_CLIENT];
}

static double
cost_of_waits(const DelayGroup *group, const Costing *costing)
{
	double saved = group->count - group->needed;

	if (saved < FEWEST_WAITS)
		return 0;
	return group->costs_s[costing->index] * saved / group->count + group->stalled_s;
}

static double
cost_of_peer(const DelayGroup *group, const Costing *costing)
{
	return group->costs_s[costing->index];
}

/* Each direction's time in transfer is shared out by bytes. */
static double
cost_of_transfer(const DelayGroup *group, const Costing *costing)
{
	double cost_s = 0;

	for (int way = 0; way < TRACE_DIRECTIONS && all_bytes(group) >= LARGE_TRANSFER_BYTES; way++)
		if (group->bytes[way])
			cost_s +=
				costing->transfer_s[way] * group->bytes[way] /
				MAX(costing->report->all.directions[way].bytes, group->bytes[way]);
	return cost_s;
}

static double
cost_of_stalls(const DelayGroup *group, const Costing *costing)
{
	return group->stalled_s >= seconds(2 * SLOW_ANSWER_NS) ? group->stalled_s : 0;
}

static double
cost_of_nagle(const DelayGroup *group, const Costing *costing)
{
	return group->count >= FEWEST_WAITS ? cost_of_stalls(group, costing) : 0;
}

static double
cost_of_window(const DelayGroup *group, const Costing *costing)
{
	double rate_bps = costing->report->cost_link.rate_bps;

	return group->stalled_s - (rate_bps > 0 ? 8 * all_bytes(group) / rate_bps : 0);
}

/* Appends `before`, the commonest labels and `after`; or nothing if there are none. */
static bool
append_labels(GString *out, DelayGroup *group, const char *before, const char *quote,
              const char *after)
{
	g_autoptr(GArray) rows = tally_rows(&group->labels);

	for (unsigned i = 0; i < MIN(rows->len, LABELS_SHOWN); i++) {
		const TallyRow *row = &g_array_index(rows, TallyRow, i);
		g_autofree char *label = g_utf8_substring(
			(const char *)row->key, 0,
			MIN(g_utf8_strlen((const char *)row->key, -1), LONGEST_LABEL));

		g_string_append_printf(out, "%s%s%s%s%s", i ? ", " : before, quote, label,
		                       g_str_equal(label, (const char *)row->key) ? "" : "...",
		                       quote);
		if (row->count > 1 && !group->rule->batches)
			g_string_append_printf(out, " x%s", quantity_count(row->count).text);
	}
	if (rows->len > LABELS_SHOWN)
		g_string_append_printf(out, " and %s%s more",
		                       group->labels.overflowed ? "over " : "",
		                       quantity_count(rows->len - LABELS_SHOWN).text);
	if (rows->len)
		g_string_append(out, after);
	return rows->len;
}

static void
advise_true_colour(GString *out, DelayGroup *group)
{
	g_string_append(out, "the visual is TrueColor: work colours and pixels out in the client");
}

static void
advise_own_resource(GString *out, DelayGroup *group)
{
	g_autoptr(GArray) subjects = tally_rows(&group->subjects);

	g_string_append_printf(out,
	                       "asks about %s%s %s%s it made itself: remember what it set, and "
	                       "follow ConfigureNotify",
	                       group->subjects.overflowed ? "over " : "",
	                       quantity_count(subjects->len).text,
	                       strstr(group->type->name->text, "Window") ? "window" : "drawable",
	                       subjects->len == 1 ? "" : "s");
}

static void
advise_repeat(GString *out, DelayGroup *group)
{
	bool changes = !x11_role_is_known_ahead(group->type->role) &&
	               group->type->role != X11_ROLE_ALLOC_COLOUR;

	append_labels(out, group, "", "\"", ": ");
	g_string_append(out, "asked again, with the same answer: cache it");
	if (changes)
		g_string_append(out, " until an event says that it changed");
}

static void
advise_sync(GString *out, DelayGroup *group)
{
	g_string_append(out, "XSync that found no error");
	append_labels(out, group, ", after ", "", "");
	g_string_append(out, ": flush instead, and handle errors as they arrive");
}

static void
advise_serial(GString *out, DelayGroup *group)
{
	X11Role role = group->type->role;
	const char *name = group->type->name->text;

	append_labels(out, group, "", role == X11_ROLE_VERSION ? "" : "\"", ", ");
	g_string_append(out, "asked one at a time: ");
	if (role == X11_ROLE_INTERN_ATOM)
		g_string_append(out, "batch them with XInternAtoms");
	else if (role == X11_ROLE_ATOM_NAME)
		g_string_append(out, "batch them with XGetAtomNames");
	else if (g_str_equal(name, "QueryExtension"))
		g_string_append(out, "start them all with xcb_prefetch_extension_data");
	else
		g_string_append(out, "send them all through XCB, then read the replies");
}

static void
advise_event_wait(GString *out, DelayGroup *group)
{
	append_labels(out, group, "then waits for ", "", ": ");
	g_string_append(out, "carry on, and handle the event when it comes");
}

static void
advise_peer_wait(GString *out, DelayGroup *group)
{
	g_string_append_printf(out, "waits for %s", report_peer_of(group->type->name));
	if (group->unanswered)
		g_string_append_printf(out, ", which left %s of %s unanswered",
		                       quantity_count(group->unanswered).text,
		                       quantity_count(group->count).text);
	g_string_append(out, ": see what keeps that program busy, or carry on without its answer");
}

static void
advise_slow_server(GString *out, DelayGroup *group)
{
	g_string_append_printf(out, "%s took %s%s",
	                       group->in_tunnel ? "the server, or the link behind the tunnel,"
	                                        : "the server itself",
	                       quantity_time(group->stalled_s / group->count).text,
	                       group->count > 1 ? " each time" : "");
	if (group->type->role == X11_ROLE_SYNC)
		append_labels(out, group, ", after ", "", "");
	g_string_append(out, group->in_tunnel
	                             ? ": see what else keeps either busy"
	                             : ": ask it for less work, or see what else keeps it busy");
}

static void
advise_transfer(GString *out, DelayGroup *group)
{
	static const struct {
		const char *pattern, *advice;
	} remedies[] = {
		{ "*PutImage",
		  "of images: keep them in pixmaps, send only what changed, or use ssh -C" },
		{ "*GetImage", "of images read back: keep a copy in the client, or use ssh -C" },
		{ "*Glyphs*", "of glyphs: keep glyph sets alive, and upload only those drawn" },
		{ "*Font*", "of core-font metrics: load fewer or smaller core fonts, or only "
		            "client-side ones (Xft)" },
		{ "*Property",
		  "of properties, often icons: set fewer and smaller ones, or use ssh -C" },
		{ "GLX:Get*Configs", "of OpenGL configurations: start GL only when it is needed "
		                     "(in GTK 3, GDK_GL=disable)" },
		{ "*", "in all: send less, or use ssh -C" },
	};
	size_t i = 0;

	while (!g_pattern_match_simple(remedies[i].pattern, group->type->name->text))
		i++;
	g_string_append_printf(out, "%s %s", quantity_bytes(all_bytes(group)).text,
	                       remedies[i].advice);
}

static void
advise_grab(GString *out, DelayGroup *group)
{
	g_autoptr(GArray) grabbers = tally_rows(&group->subjects);

	g_string_append_printf(out,
	                       "connection %u held the server while others waited: do no work, "
	                       "and make no round trip, inside a grab",
	                       (unsigned)g_array_index(grabbers, TallyRow, 0).key);
}

static void
advise_window(GString *out, DelayGroup *group)
{
	g_string_append_printf(out,
	                       "a TCP window of %s held the rate to %s: raise the receiver's "
	                       "buffer (SO_RCVBUF, net.ipv4.tcp_rmem)",
	                       quantity_bytes(group->window).text,
	                       quantity_rate(8 * all_bytes(group) / group->stalled_s).text);
}

static void
advise_nagle(GString *out, DelayGroup *group)
{
	g_autoptr(GArray) senders = tally_rows(&group->labels);

	g_string_append_printf(out,
	                       "the %s's small writes waited for an ACK, %s each: set TCP_NODELAY",
	                       (const char *)g_array_index(senders, TallyRow, 0).key,
	                       quantity_time(group->stalled_s / group->count).text);
}

const FindingRule finding_rules[] = {
	[RULE_SLOW_SERVER] = { "slow_server", cost_of_stalls, advise_slow_server,
	                       .label = label_request_before },
	[RULE_TRANSFER] = { "large_transfer", cost_of_transfer, .advise = advise_transfer },
	[RULE_GRAB] = { "server_grab", cost_of_stalls, advise_grab, .request = "GrabServer" },
	[RULE_WINDOW] = { "small_window", cost_of_window, advise_window, .request = "TCP" },
	[RULE_NAGLE] = { "nagle_stall", cost_of_nagle, advise_nagle, .request = "TCP" },
	{ "peer_wait", cost_of_peer, advise_peer_wait, .holds = is_for_slow_peer },
	{ "event_wait", cost_of_waits, advise_event_wait, is_for_event, .label = label_event },
	{ "truecolor_alloc", cost_of_waits, advise_true_colour, allocates_true_colour,
	  .removes = true },
	{ "own_resource", cost_of_waits, advise_own_resource, describes_own_resource,
	  .removes = true },
	{ "repeated_query", cost_of_waits, advise_repeat, is_repeated, .removes = true },
	{ "needless_sync", cost_of_waits, advise_sync, is_needless_sync,
	  .label = label_request_before },
	{ "serial_requests", cost_of_waits, advise_serial, is_serial, label_serial,
	  .batches = true },
};

const size_t n_finding_rules = G_N_ELEMENTS(finding_rules);

const FindingRule *
finding_rule_for(const GraphWait *wait, const MessageType *previous)
{
	for (const FindingRule *rule = finding_rules; rule < finding_rules + n_finding_rules;
	     rule++)
		if (rule->holds && rule->holds(wait, previous))
			return rule;
	return NULL;
}

/* A stack of the call site that waited most often, by whatever ways it was reached. */
static uint32_t
main_stack(DelayGroup *group, const Report *report)
{
	g_autoptr(GArray) stacks = tally_rows(&group->stacks);
	g_autoptr(GHashTable) totals = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	TallyRow best = { 0 };

	for (unsigned i = 0; i < stacks->len; i++) {
		TallyRow row = g_array_index(stacks, TallyRow, i);
		char *site = report_call_site(report, row.key) ?: g_strdup("");

		row.count += GPOINTER_TO_SIZE(g_hash_table_lookup(totals, site));
		g_hash_table_insert(totals, site, GSIZE_TO_POINTER(row.count));
		best = row.count > best.count ? row : best;
	}
	return best.key;
}

static int
compare_costs(const void *a, const void *b)
{
	return DESCENDING(((const ReportFinding *)a)->cost_s, ((const ReportFinding *)b)->cost_s);
}

void
findings_report(const GPtrArray *groups, const Costing *costing, Report *report)
{
	for (unsigned i = 0; i < groups->len; i++) {
		DelayGroup *group = groups->pdata[i];
		const FindingRule *rule = group->rule;
		double cost_s = rule->cost_s(group, costing);

		if (!(cost_s > seconds(report->cost_link.rtt_ns + MILLISECOND)))
			continue;

		GString *advice = g_string_new(NULL);

		rule->advise(advice, group);

		ReportFinding finding = {
			.kind = rule->kind,
			.request = group->type ? group->type->name->text : rule->request,
			.advice = g_string_free(advice, FALSE),
			.cost_s = cost_s,
			.waits = all_bytes(group) > 0 ? 0 : group->count,
			.begin_s = seconds(group->longest_run.begin_ns - report->origin_ns),
			.end_s = seconds(group->longest_run.end_ns - report->origin_ns),
			.stack_id = main_stack(group, report),
		};

		g_array_append_val(report->findings, finding);
	}
	g_array_sort(report->findings, compare_costs);
}
