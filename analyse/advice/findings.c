/* Turns evidence into findings: what a fix would save, and what to do. */
#include "analyse/advice/findings.h"

#include <math.h>
#include <string.h>

#include "analyse/base/order.h"
#include "analyse/base/units.h"
#include "common/quantity.h"

enum {
	LABELS_SHOWN = 2,
	LONGEST_LABEL = 32,
	FEWEST_WAITS = 4,
	SMALLEST_TRANSFER = 128 << 10,
};

/* A delay shorter than this is not worth a user's attention. */
#define SHORTEST_STALL_S 0.08

static double
clocking_s(const Link *link, double ip_bytes)
{
	return link->rate_bps > 0 ? 8 * ip_bytes / link->rate_bps : 0;
}

static double
cost_of_waits(const Case *this, const Report *report)
{
	const Link *link = &report->cost_link;
	double saved = this->count - this->needed, each_s = seconds(this->lost_ns) / this->count;

	if (saved < FEWEST_WAITS)
		return 0;
	if (!report->cost_link_is_own)
		each_s = seconds(link->rtt_ns) + MAX(each_s - report->path.rtt_s, 0);
	return saved * each_s * (1 - this->overlaps / this->count) +
	       clocking_s(link, this->bytes + saved * 2 * SEGMENT_HEADERS);
}

static double
cost_of_transfer(const Case *this, const Report *report)
{
	const Link *link = &report->cost_link;

	if (this->bytes < SMALLEST_TRANSFER)
		return 0;
	if (link->rate_bps > 0 || !report->cost_link_is_own)
		return clocking_s(link, wire_bytes(this->bytes));

	/* Through a tunnel the rate is unknown, so the time in transfer is shared out by bytes. */
	const ReportDirection *all = report->all.directions;

	return report->time_s[PART_TRANSFER] * this->bytes /
	       MAX(all[TRACE_TO_SERVER].bytes + all[TRACE_TO_CLIENT].bytes, this->bytes);
}

static double
cost_of_stalls(const Case *this, const Report *report)
{
	return seconds(this->lost_ns) >= SHORTEST_STALL_S ? seconds(this->lost_ns) : 0;
}

static double
cost_of_nagle(const Case *this, const Report *report)
{
	return this->count >= FEWEST_WAITS ? cost_of_stalls(this, report) : 0;
}

static double
cost_of_window(const Case *this, const Report *report)
{
	return seconds(this->lost_ns) - clocking_s(&report->cost_link, wire_bytes(this->bytes));
}

/* Appends `before`, the commonest labels and `after`; or nothing if there are none. */
static bool
append_labels(GString *out, Case *this, const char *before, const char *quote, const char *after)
{
	g_autoptr(GArray) rows = tally_rows(&this->labels);

	for (unsigned i = 0; i < MIN(rows->len, LABELS_SHOWN); i++) {
		const TallyRow *row = &g_array_index(rows, TallyRow, i);
		g_autofree char *label = g_utf8_substring(
			(const char *)row->key, 0,
			MIN(g_utf8_strlen((const char *)row->key, -1), LONGEST_LABEL));

		g_string_append_printf(out, "%s%s%s%s%s", i ? ", " : before, quote, label,
		                       g_str_equal(label, (const char *)row->key) ? "" : "...",
		                       quote);
		if (row->count > 1 && this->fault != FAULT_SERIAL)
			g_string_append_printf(out, " x%s", quantity_count(row->count).text);
	}
	if (rows->len > LABELS_SHOWN)
		g_string_append_printf(out, " and %s%s more",
		                       this->labels.overflowed ? "over " : "",
		                       quantity_count(rows->len - LABELS_SHOWN).text);
	if (rows->len)
		g_string_append(out, after);
	return rows->len;
}

static void
advise_true_colour(GString *out, Case *this)
{
	g_string_append(out, "the visual is TrueColor: work colours and pixels out in the client");
}

static void
advise_own_resource(GString *out, Case *this)
{
	g_autoptr(GArray) subjects = tally_rows(&this->subjects);

	g_string_append_printf(
		out,
		"asks about %s%s %s%s it made itself: remember what it set, and "
		"follow ConfigureNotify",
		this->subjects.overflowed ? "over " : "", quantity_count(subjects->len).text,
		strstr(this->entry->traffic.name->text, "Window") ? "window" : "drawable",
		subjects->len == 1 ? "" : "s");
}

static void
advise_repeat(GString *out, Case *this)
{
	bool changes = this->entry->role == ROLE_NONE || this->entry->role == ROLE_DESCRIBE;

	append_labels(out, this, "", "\"", ": ");
	g_string_append(out, "asked again, with the same answer: cache it");
	if (changes)
		g_string_append(out, " until an event says that it changed");
}

static void
advise_sync(GString *out, Case *this)
{
	g_string_append(out, "XSync that found no error");
	append_labels(out, this, ", after ", "", "");
	g_string_append(out, ": flush instead, and handle errors as they arrive");
}

static void
advise_serial(GString *out, Case *this)
{
	Role role = this->entry->role;
	const char *name = this->entry->traffic.name->text;

	append_labels(out, this, "", role == ROLE_VERSION ? "" : "\"", ", ");
	g_string_append(out, "asked one at a time: ");
	if (role == ROLE_INTERN_ATOM)
		g_string_append(out, "batch them with XInternAtoms");
	else if (role == ROLE_ATOM_NAME)
		g_string_append(out, "batch them with XGetAtomNames");
	else if (g_str_equal(name, "QueryExtension"))
		g_string_append(out, "start them all with xcb_prefetch_extension_data");
	else
		g_string_append(out, "send them all through XCB, then read the replies");
}

static void
advise_event_wait(GString *out, Case *this)
{
	append_labels(out, this, "then waits for ", "", ": ");
	g_string_append(out, "carry on, and handle the event when it comes");
}

static void
advise_slow_server(GString *out, Case *this)
{
	g_string_append_printf(out, "the server itself took %s%s",
	                       quantity_time(seconds(this->lost_ns) / this->count).text,
	                       this->count > 1 ? " each time" : "");
	if (this->entry->role == ROLE_SYNC)
		append_labels(out, this, ", after ", "", "");
	g_string_append(out, ": ask it for less work, or see what else keeps it busy");
}

static void
advise_transfer(GString *out, Case *this)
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

	while (!g_pattern_match_simple(remedies[i].pattern, this->entry->traffic.name->text))
		i++;
	g_string_append_printf(out, "%s %s", quantity_bytes(this->bytes).text, remedies[i].advice);
}

static void
advise_grab(GString *out, Case *this)
{
	g_autoptr(GArray) grabbers = tally_rows(&this->subjects);

	g_string_append_printf(out,
	                       "connection %u held the server while others waited: do no work, "
	                       "and make no round trip, inside a grab",
	                       (unsigned)g_array_index(grabbers, TallyRow, 0).key);
}

static void
advise_window(GString *out, Case *this)
{
	g_string_append_printf(out,
	                       "a TCP window of %s held the rate to %s: raise the receiver's "
	                       "buffer (SO_RCVBUF, net.ipv4.tcp_rmem)",
	                       quantity_bytes(this->window).text,
	                       quantity_rate(8 * this->bytes / seconds(this->lost_ns)).text);
}

static void
advise_nagle(GString *out, Case *this)
{
	g_autoptr(GArray) senders = tally_rows(&this->labels);

	g_string_append_printf(out,
	                       "the %s's small writes waited for an ACK, %s each: set TCP_NODELAY",
	                       (const char *)g_array_index(senders, TallyRow, 0).key,
	                       quantity_time(seconds(this->lost_ns) / this->count).text);
}

static const struct {
	const char *name;
	double (*cost_s)(const Case *this, const Report *report); /* 0 if it is no finding */
	void (*advise)(GString *out, Case *this);
	bool counts_waits;
} kinds[FAULTS] = {
	[FAULT_TRUE_COLOUR] = { "truecolor_alloc", cost_of_waits, advise_true_colour, true },
	[FAULT_OWN_RESOURCE] = { "own_resource", cost_of_waits, advise_own_resource, true },
	[FAULT_REPEAT] = { "repeated_query", cost_of_waits, advise_repeat, true },
	[FAULT_SYNC] = { "needless_sync", cost_of_waits, advise_sync, true },
	[FAULT_SERIAL] = { "serial_requests", cost_of_waits, advise_serial, true },
	[FAULT_EVENT_WAIT] = { "event_wait", cost_of_waits, advise_event_wait, true },
	[FAULT_SLOW_SERVER] = { "slow_server", cost_of_stalls, advise_slow_server, true },
	[FAULT_TRANSFER] = { "large_transfer", cost_of_transfer, advise_transfer, false },
	[FAULT_GRAB] = { "server_grab", cost_of_stalls, advise_grab, true },
	[FAULT_WINDOW] = { "small_window", cost_of_window, advise_window, false },
	[FAULT_NAGLE] = { "nagle_stall", cost_of_nagle, advise_nagle, true },
};

/* A stack of the call site that waited most often, by whatever ways it was reached. */
static uint32_t
main_stack(Case *this, const Report *report)
{
	g_autoptr(GArray) stacks = tally_rows(&this->stacks);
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

/* Clients that run side by side each lose time, but no fix saves more than the whole. */
static double
most_saving_s(const Report *report)
{
	const ReportPrediction *there = report_costed(report);

	return there ? there->duration_s : report->duration_s;
}

void
findings_make(Evidence *evidence, Report *report)
{
	for (unsigned i = 0; i < evidence->cases->len; i++) {
		Case *this = evidence->cases->pdata[i];
		double cost_s = kinds[this->fault].cost_s(this, report);

		if (!(cost_s > seconds(report->cost_link.rtt_ns) + 0.001))
			continue;

		GString *advice = g_string_new(NULL);

		kinds[this->fault].advise(advice, this);

		ReportFinding finding = {
			.kind = kinds[this->fault].name,
			.request = this->entry ? this->entry->traffic.name->text : "TCP",
			.advice = g_string_free(advice, FALSE),
			.cost_s = fmin(cost_s, most_saving_s(report)),
			.waits = kinds[this->fault].counts_waits ? this->count : 0,
			.begin_s = seconds(this->largest.begin_ns - report->origin_ns),
			.end_s = seconds(this->largest.end_ns - report->origin_ns),
			.stack_id = main_stack(this, report),
		};

		g_array_append_val(report->findings, finding);
	}
	g_array_sort(report->findings, compare_costs);
}
