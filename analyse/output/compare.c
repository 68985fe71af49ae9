/* What changed between two traces: in all, and by request. */
#include <math.h>
#include <string.h>

#include "analyse/output/figures.h"
#include "analyse/output/formats.h"
#include "analyse/thresholds.h"
#include "common/emitter.h"
#include "common/order.h"
#include "common/units.h"

enum {
	BEFORE,
	AFTER,
	SIDES,
	REQUESTS_SHOWN = 16,
};

typedef struct {
	const char *name;
	double values[SIDES];
	bool time;
} Change;

typedef struct {
	const char *name;
	ReportTraffic sides[SIDES];
	double change_s; /* on the cost link that both reports have */
} RequestChange;

static void
add_change(GArray *changes, const char *name, double before, double after, bool time)
{
	Change change = { name, { before, after }, time };

	g_array_append_val(changes, change);
}

static GArray *
list_changes(const Report *before, const Report *after, GStringChunk *names)
{
	GArray *changes = g_array_new(FALSE, FALSE, sizeof(Change));
	NamedMeasure figures[SIDES][FIGURES];

	figures_list(before, figures[BEFORE]);
	figures_list(after, figures[AFTER]);
	for (int i = 0; i < FIGURES; i++)
		add_change(changes, figures[BEFORE][i].name, figures[BEFORE][i].measure.value,
		           figures[AFTER][i].measure.value,
		           g_str_has_suffix(figures[BEFORE][i].name, "_s"));
	for (int i = 0; i < PARTS; i++)
		add_change(changes, part_names[i], before->time_s[i], after->time_s[i], true);
	for (int i = 0; i < MILESTONES; i++)
		add_change(changes, milestone_names[i], before->milestones_s[i],
		           after->milestones_s[i], true);
	for (unsigned i = 0; i < before->predictions->len; i++) {
		const ReportPrediction *first =
			&g_array_index(before->predictions, ReportPrediction, i);
		g_autofree char *link = link_to_string(&first->link);

		add_change(changes, g_string_chunk_insert(names, link), first->duration_s.value,
		           g_array_index(after->predictions, ReportPrediction, i).duration_s.value,
		           true);
	}
	return changes;
}

static int
compare_changes(const void *a, const void *b)
{
	double first = fabs(((const RequestChange *)a)->change_s);
	double second = fabs(((const RequestChange *)b)->change_s);

	return DESCENDING(first, second);
}

static GArray *
list_requests(const Report *const reports[SIDES])
{
	GArray *rows = g_array_new(FALSE, TRUE, sizeof(RequestChange));
	g_autoptr(GHashTable) numbers = g_hash_table_new(g_str_hash, g_str_equal);

	for (int side = 0; side < SIDES; side++) {
		for (unsigned i = 0; i < reports[side]->by_request->len; i++) {
			const ReportTraffic *traffic =
				&g_array_index(reports[side]->by_request, ReportTraffic, i);
			unsigned number =
				GPOINTER_TO_UINT(g_hash_table_lookup(numbers, traffic->name->text));

			if (!number) {
				number = g_array_set_size(rows, rows->len + 1)->len;
				g_hash_table_insert(numbers, (char *)traffic->name->text,
				                    GUINT_TO_POINTER(number));
				/* A request that one side never sent has no round trips there. */
				for (int each = 0; each < SIDES; each++)
					g_array_index(rows, RequestChange, number - 1).sides[each] =
						(ReportTraffic){
							.round_trips =
								measure_of(0, reports[each]->waits),
							.wait_s =
								measure_of(0, reports[each]->waits),
						};
			}

			RequestChange *row = &g_array_index(rows, RequestChange, number - 1);

			row->name = traffic->name->text;
			row->sides[side] = *traffic;
			row->change_s += side == AFTER ? traffic->cost_s : -traffic->cost_s;
		}
	}
	g_array_sort(rows, compare_changes);
	return rows;
}

static QuantityText
show(double value, bool time)
{
	return time || isnan(value) ? quantity_time(value) : quantity_count(value);
}

static QuantityText
show_change(double change, bool time)
{
	QuantityText text;

	g_snprintf(text.text, sizeof(text.text), "%s%s",
	           change > 0   ? "+"
	           : change < 0 ? "-"
	                        : "",
	           show(fabs(change), time).text);
	return text;
}

static void
print_requests(Page *page, const GArray *rows, const Report *before)
{
	g_autofree char *link = link_to_string(&before->cost_link);

	page_heading(page, "By request, with the change in time %s%s",
	             before->cost_link_is_own ? "as recorded" : "at ",
	             before->cost_link_is_own ? "" : link);

	Table *table =
		table_new(page, "CHANGE\t<REQUEST\tROUND TRIPS\tCOUNT\tBYTES", REQUESTS_SHOWN);

	for (unsigned i = 0; i < rows->len; i++) {
		const RequestChange *row = &g_array_index(rows, RequestChange, i);
		const ReportTraffic *a = &row->sides[BEFORE], *b = &row->sides[AFTER];
		double bytes = (double)(b->bytes + b->reply_bytes) - (a->bytes + a->reply_bytes);

		if (a->count == b->count && a->round_trips.value == b->round_trips.value &&
		    !bytes && fabs(row->change_s) < before->duration_s / 100)
			continue;
		if (!page->all_rows && a->round_trips.value == b->round_trips.value &&
		    fabs(row->change_s) <
		            fabs(g_array_index(rows, RequestChange, 0).change_s) / 1000) {
			table_skip(table, 1);
			continue;
		}
		table_row(table, "%s\t%s\t%s > %s\t%s > %s\t%s%s",
		          show_change(row->change_s, true).text, row->name,
		          measure_count(a->round_trips).text, measure_count(b->round_trips).text,
		          COUNT(a->count), COUNT(b->count), bytes > 0 ? "+" : "", BYTES(bytes));
	}
	if (table_is_empty(table))
		page_paragraph(page, INK_PLAIN, "No change.");
	table_end(table);
}

void
compare_page(Page *page, const Report *before, const Report *after)
{
	g_autoptr(GStringChunk) names = g_string_chunk_new(256);
	g_autoptr(GArray) changes = list_changes(before, after, names);
	g_autoptr(GArray) requests = list_requests((const Report *[]){ before, after });
	double rtts_s[] = { before->path.rtt_s, after->path.rtt_s };

	page_paragraph(page, INK_STRONG, "%s%s%s round trips before, %s after; %s before, %s after",
	               after->program ?: "", after->program ? ": " : "",
	               measure_count(before->round_trips).text,
	               measure_count(after->round_trips).text, TIME(before->duration_s),
	               TIME(after->duration_s));
	if (fmax(rtts_s[BEFORE], rtts_s[AFTER]) >= seconds(REMOTE_RTT_NS) &&
	    fabs(rtts_s[AFTER] - rtts_s[BEFORE]) > rtts_s[BEFORE] / 5)
		page_paragraph(
			page, INK_WARNING,
			"! The links differ (round trips of %s and %s): compare the predictions.",
			TIME(rtts_s[BEFORE]), TIME(rtts_s[AFTER]));
	text_caveats(page, before, "Before: ");
	text_caveats(page, after, "After: ");
	print_requests(page, requests, before);
	page_heading(page, "In all");

	Table *table = table_new(page, "<FIGURE\tBEFORE\tAFTER\tCHANGE", G_MAXUINT);

	for (unsigned i = 0; i < changes->len; i++) {
		const Change *row = &g_array_index(changes, Change, i);
		const double *values = row->values;
		g_autofree char *name = g_strndup(
			row->name, strlen(row->name) - 2 * g_str_has_suffix(row->name, "_s"));

		if (values[BEFORE] > 0 || values[AFTER] > 0)
			table_row(table, "%s%s\t%s\t%s\t%s", strchr(name, '=') ? "at " : "",
			          g_strdelimit(name, "_", ' '),
			          show(values[BEFORE], row->time).text,
			          show(values[AFTER], row->time).text,
			          show_change(values[AFTER] - values[BEFORE], row->time).text);
	}
	table_end(table);
}

void
compare_text(const Report *before, const Report *after, const Output *output)
{
	Page page = page_new(output->out, output->all_rows);

	compare_page(&page, before, after);
}

static void
emit_pair(Emitter *json, const char *key, double before, double after)
{
	emit_open(json, key, '{');
	emit_number(json, "before", before);
	emit_number(json, "after", after);
	emit_close(json, '}');
}

void
compare_json(const Report *before, const Report *after, const Output *output)
{
	g_autoptr(GStringChunk) names = g_string_chunk_new(256);
	g_autoptr(GArray) changes = list_changes(before, after, names);
	g_autoptr(GArray) requests = list_requests((const Report *[]){ before, after });
	g_autofree char *link = link_to_string(&before->cost_link);
	Emitter json = emitter_new(output->out, 2);

	emit_open(&json, NULL, '{');
	emit_text(&json, "cost_link", link);
	emit_open(&json, "figures", '{');
	for (unsigned i = 0; i < changes->len; i++) {
		const Change *row = &g_array_index(changes, Change, i);

		emit_pair(&json, row->name, row->values[BEFORE], row->values[AFTER]);
	}
	emit_close(&json, '}');
	emit_open(&json, "by_request", '{');
	for (unsigned i = 0; i < requests->len; i++) {
		const RequestChange *row = &g_array_index(requests, RequestChange, i);
		const ReportTraffic *a = &row->sides[BEFORE], *b = &row->sides[AFTER];

		emit_open(&json, row->name, '{');
		emit_number(&json, "change_s", row->change_s);
		emit_pair(&json, "count", a->count, b->count);
		emit_pair(&json, "bytes", a->bytes, b->bytes);
		emit_pair(&json, "round_trips", a->round_trips.value, b->round_trips.value);
		emit_pair(&json, "wait_s", a->wait_s.value, b->wait_s.value);
		emit_close(&json, '}');
	}
	emit_close(&json, '}');
	emit_close(&json, '}');
}
