/* Fills in the sentences of a rule from the costs that it holds. */
#include "analyse/advice/phrases.h"

enum {
	NAMES_SHOWN = 2,
	LONGEST_LABEL = 32,
};

typedef enum {
	BY_LABEL,
	BY_SUBJECT,
	BY_REQUEST,
	BY_ENTRY,
	BY_LIBRARY,
} Grouping;

static void
add_all(Tally *sum, Tally *part)
{
	g_autoptr(GArray) rows = tally_rows(part);

	for (unsigned i = 0; i < rows->len; i++)
		tally_add_many(sum, g_array_index(rows, TallyRow, i));
}

static const char *
name_of(const Cost *cost, Grouping grouping)
{
	const CallPlace *place = &cost->place;

	if (grouping == BY_REQUEST)
		return cost->name ? cost->name->text : NULL;
	if (grouping == BY_ENTRY)
		return place->entry ? place->entry->function : NULL;
	return place->caller && frame_is_in_library(place->caller) ? place->caller->module : NULL;
}

/* TallyRow, the commonest first. Names count by their cost, in microseconds. */
static GArray *
rank(const CostGroup *group, Grouping grouping)
{
	Tally sum = { 0 };

	for (unsigned i = 0; i < group->costs->len; i++) {
		const Cost *cost = group->costs->pdata[i];

		if (grouping > BY_SUBJECT)
			tally_add_many(&sum, (TallyRow){ (uintptr_t)name_of(cost, grouping),
			                                 1 + cost_total_s(cost) * 1e6 });
		else if (cost->delays && !(cost->waits && cost->waits->rule == group->rule))
			add_all(&sum, grouping == BY_LABEL ? &cost->delays->labels
			                                   : &cost->delays->subjects);
	}

	GArray *rows = tally_rows(&sum);

	tally_clear(&sum);
	return rows;
}

static TallyRow
first_of(const CostGroup *group, Grouping grouping, unsigned *count)
{
	g_autoptr(GArray) rows = rank(group, grouping);

	if (count)
		*count = rows->len;
	return rows->len ? g_array_index(rows, TallyRow, 0) : (TallyRow){ 0 };
}

const char *
phrases_main_request(const CostGroup *group)
{
	return (const char *)first_of(group, BY_REQUEST, NULL).key ?: "setup";
}

unsigned
phrases_count_labels(const CostGroup *group)
{
	unsigned count;

	first_of(group, BY_LABEL, &count);
	return count;
}

unsigned
phrases_count_subjects(const CostGroup *group)
{
	unsigned count;

	first_of(group, BY_SUBJECT, &count);
	return count;
}

/* "a, b and 3 more", between `before` and `after`; or nothing if there are none. */
static void
append_names(GString *out, const CostGroup *group, Grouping grouping, const char *before,
             const char *after)
{
	g_autoptr(GArray) rows = rank(group, grouping);

	for (unsigned i = 0; i < MIN(rows->len, NAMES_SHOWN); i++) {
		const char *name = (const char *)g_array_index(rows, TallyRow, i).key;
		long length = g_utf8_strlen(name, -1);
		bool cut = grouping == BY_LABEL && length > LONGEST_LABEL;

		g_string_append(out, !i ? before : i + 1 == rows->len ? " and " : ", ");
		g_string_append_len(out, name,
		                    g_utf8_offset_to_pointer(name, cut ? LONGEST_LABEL : length) -
		                            name);
		g_string_append(out, cut ? "..." : "");
	}
	if (rows->len > NAMES_SHOWN)
		g_string_append_printf(out, " and %s more",
		                       quantity_count(rows->len - NAMES_SHOWN).text);
	g_string_append(out, rows->len ? after : "");
}

static double
total_s(const CostGroup *group)
{
	double sum_s = 0;

	for (unsigned i = 0; i < group->costs->len; i++)
		sum_s += cost_total_s(group->costs->pdata[i]);
	return sum_s;
}

static uint64_t
count_where(const CostGroup *group, uint32_t traits, bool setups)
{
	uint64_t count = 0;

	for (unsigned i = 0; i < group->costs->len; i++) {
		const Cost *cost = group->costs->pdata[i];

		count += (cost->traits & traits) == traits && !(setups && cost->name) ? cost->count
		                                                                      : 0;
	}
	return count;
}

static void
append_times(GString *out, uint64_t count)
{
	g_string_append(out, count == 1   ? "once"
	                     : count == 2 ? "twice"
	                                  : quantity_count(count).text);
	g_string_append(out, count == 1 || count == 2 ? "" : " times");
}

/* After many kinds of request, naming two would say nothing. */
static void
append_after(GString *out, const CostGroup *group)
{
	if (2 * first_of(group, BY_LABEL, NULL).count > group->waits)
		append_names(out, group, BY_LABEL, ", after ", "");
}

static void
append_phrase(GString *out, const char *name, const CostGroup *group)
{
	uint64_t count = group->waits ?: group->messages;

	if (g_str_equal(name, "count"))
		g_string_append(out, quantity_count(count).text);
	else if (g_str_equal(name, "round trips"))
		g_string_append_printf(out, "%s round trip%s", quantity_count(count).text,
		                       count == 1 ? "" : "s");
	else if (g_str_equal(name, "times"))
		append_times(out, count);
	else if (g_str_equal(name, "connections"))
		append_times(out, MAX(count_where(group, DELAY_REPLY, true), 1));
	else if (g_str_equal(name, "openings"))
		append_times(out, count_where(group, DELAY_REPLY, true) + 1);
	else if (g_str_equal(name, "bytes"))
		g_string_append(out, quantity_bytes(group->bytes).text);
	else if (g_str_equal(name, "bytes each"))
		g_string_append(out, quantity_bytes((double)group->bytes /
		                                    MAX(phrases_count_subjects(group), 1))
		                             .text);
	else if (g_str_equal(name, "time each"))
		g_string_append(out, quantity_time(total_s(group) / MAX(count, 1)).text);
	else if (g_str_equal(name, "subject"))
		g_string_append(out, quantity_count(first_of(group, BY_SUBJECT, NULL).key).text);
	else if (g_str_equal(name, "label"))
		append_names(out, group, BY_LABEL, "", "");
	else if (g_str_equal(name, "labels"))
		append_names(out, group, BY_LABEL, " (", ")");
	else if (g_str_equal(name, "after"))
		append_after(out, group);
	else if (g_str_equal(name, "entries"))
		append_names(out, group, BY_ENTRY, "", "");
	else if (g_str_equal(name, "peer"))
		g_string_append(out, report_peer_of(((Cost *)group->costs->pdata[0])->name));
	else if (g_str_equal(name, "requests"))
		append_names(out, group, BY_REQUEST, "", "");
	else
		g_assert_not_reached();
}

static char *
expand(const char *sentence, const CostGroup *group)
{
	g_auto(GStrv) parts = g_strsplit_set(sentence, "{}", -1);
	GString *out = g_string_new(NULL);

	for (unsigned i = 0; parts[i]; i++) {
		if (i % 2)
			append_phrase(out, parts[i], group);
		else
			g_string_append(out, parts[i]);
	}
	return g_string_free(out, FALSE);
}

/* One caller's part of a finding may be a single wait, which it cannot batch by itself. */
static bool
is_alone_in_batch(const CostGroup *group)
{
	return group->rule->effect == FIX_BATCHES && group->waits == 1;
}

char *
phrases_what(const CostGroup *group)
{
	return expand(is_alone_in_batch(group) ? "It waits once for {requests}{labels}."
	                                       : group->rule->what,
	              group);
}

char *
phrases_fix(const CostGroup *group)
{
	g_autofree char *fix = expand(is_alone_in_batch(group)
	                                      ? "Send it together with those of the other callers."
	                                      : group->rule->fix,
	                              group);
	TallyRow library = first_of(group, BY_LIBRARY, NULL);

	if (group->rule->whole_cause || library.count < total_s(group) * 1e6 / 2 || !library.key)
		return g_steal_pointer(&fix);
	return g_strdup_printf("%s The calls come from %s.", fix, (const char *)library.key);
}
