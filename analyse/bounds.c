/* The ends of a range as the user names them, and the times that they come to in a trace. */
#include "analyse/bounds.h"

#include "common/cli.h"
#include "common/order.h"
#include "common/text.h"

enum {
	MARKS_LISTED = 12,
};

typedef struct {
	int64_t time_ns;
	char *name; /* or NULL */
} RecordedMark;

bool
bound_parse(const char *text, Bound *bound, GError **error)
{
	g_autofree char *word = g_strstrip(g_ascii_strdown(text, -1));
	g_autoptr(GError) not_length = NULL, not_clock = NULL;

	for (Milestone milestone = 0; milestone < MILESTONES; milestone++) {
		if (g_str_equal(word, milestone_names[milestone])) {
			*bound = (Bound){ .kind = BOUND_MILESTONE, .milestone = milestone };
			return true;
		}
	}
	*bound = (Bound){ .mark = text };
	if (quantity_parse_time(text, "s", &bound->time_ns, &not_length))
		bound->kind = BOUND_TIME;
	else if (wall_time_parse(text, &bound->clock, &not_clock))
		bound->kind = BOUND_CLOCK;
	else if (g_regex_match_simple("^[-+\\d\\s.,:/]*([ap]m|m?s)?$", word, G_REGEX_RAW, 0))
		return fail(error, "%s",
		            (strpbrk(word + !!*word, ":/-") ? not_clock : not_length)->message);
	else
		bound->kind = BOUND_MARK;
	return true;
}

static void
mark_clear(void *mark)
{
	g_free(((RecordedMark *)mark)->name);
}

static void
take_mark(void *marks, const TraceRecord *record)
{
	if (record->kind == TRACE_MARK && record->mark.kind == TRACE_MARK_USER)
		g_array_append_vals(
			marks, &(RecordedMark){ record->time_ns, g_strdup(record->mark.name) }, 1);
}

static int
compare_marks(const void *a, const void *b)
{
	return ASCENDING(((const RecordedMark *)a)->time_ns, ((const RecordedMark *)b)->time_ns);
}

static bool
fail_for_mark(const Input *input, const GArray *marks, const char *name, GError **error)
{
	g_autoptr(GString) names = g_string_new(NULL);

	for (unsigned i = 0, listed = 0; i < marks->len && listed < MARKS_LISTED; i++) {
		const char *other = g_array_index(marks, RecordedMark, i).name;

		if (other)
			g_string_append_printf(names, "%s'%s'", listed++ ? ", " : "it has ", other);
	}
	g_set_error(error, G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE,
	            "'%s' is no time, milestone or mark of %s; %s", name, input_label(input),
	            names->len ? names->str : "name moments with 'xcap --mark NAME'");
	return false;
}

/* The indexes of the marks that have this name; failing any, in another letter case. */
static GArray *
find_named(const GArray *marks, const char *typed, size_t length)
{
	GArray *found = g_array_new(FALSE, FALSE, sizeof(unsigned));
	g_autofree char *name = text_printable(typed, length);

	for (int loosely = 0; loosely <= 1 && !found->len; loosely++) {
		for (unsigned i = 0; i < marks->len; i++) {
			const char *other = g_array_index(marks, RecordedMark, i).name;

			if (other && !(loosely ? g_ascii_strcasecmp : strcmp)(other, name))
				g_array_append_val(found, i);
		}
		g_strstrip(name);
	}
	return found;
}

/* A name that several marks have needs a number, unless it ends a range that began at `after_ns`.
 */
static const RecordedMark *
find_mark(const Input *input, const GArray *marks, const char *name, int64_t after_ns,
          GError **error)
{
	g_autoptr(GArray) found = find_named(marks, name, strlen(name));
	const RecordedMark *all = (RecordedMark *)marks->data;
	const char *hash = strrchr(name, '#');
	guint64 number = found->len == 1;

	if (!found->len && hash &&
	    g_ascii_string_to_unsigned(hash + 1, 10, 1, G_MAXUINT, &number, NULL)) {
		g_array_unref(found);
		found = find_named(marks, name, hash - name);
	}
	for (unsigned i = 0; after_ns && !number && i < found->len; i++)
		if (all[g_array_index(found, unsigned, i)].time_ns > after_ns)
			number = i + 1;
	if (number && number <= found->len)
		return &all[g_array_index(found, unsigned, number - 1)];
	if (number || !found->len)
		fail_for_mark(input, marks, name, error);
	else
		fail(error, "%u marks are named '%s'; choose one, from '%s#1' to '%s#%u'",
		     found->len, name, name, name, found->len);
	return NULL;
}

static void
set_time(Bound *bound, int64_t time_ns)
{
	*bound = (Bound){ .kind = BOUND_TIME, .time_ns = time_ns };
}

/* What happens at the very moment of a mark belongs to the stretch that it begins. */
static bool
place_marks(Input *input, Bound *from, Bound *to, int64_t origin_ns, GError **error)
{
	g_autoptr(GArray) marks = g_array_new(TRUE, FALSE, sizeof(RecordedMark));
	g_autoptr(TraceNames) names = NULL;
	const RecordedMark *mark = NULL;

	g_array_set_clear_func(marks, mark_clear);
	if (!input_read(input, NULL, &names, take_mark, marks, NULL, NULL, error))
		return false;
	g_array_sort(marks, compare_marks);
	if (from->kind == BOUND_MARK) {
		mark = find_mark(input, marks, from->mark, 0, error);
		if (!mark)
			return false;
		set_time(from, mark->time_ns - origin_ns);
		mark++;
	}
	if (to->kind == BOUND_MARK) {
		mark = find_mark(input, marks, to->mark,
		                 from->kind == BOUND_TIME ? origin_ns + from->time_ns : 0, error);
		if (!mark)
			return false;
	}
	if (to->kind >= BOUND_MARK && mark && mark->time_ns)
		set_time(to, mark->time_ns - 1 - origin_ns);
	else if (to->kind == BOUND_NEXT_MARK)
		to->kind = BOUND_NONE;
	return true;
}

bool
bounds_place(Input *input, Bound *from, Bound *to, int64_t *origin_ns, GError **error)
{
	const WallTime *from_clock = from->kind == BOUND_CLOCK ? &from->clock : NULL;
	const WallTime *to_clock = to->kind == BOUND_CLOCK ? &to->clock : NULL;
	int64_t from_ns = 0, to_ns = 0;

	if (from->kind < BOUND_CLOCK && to->kind < BOUND_CLOCK)
		return true;
	*origin_ns = input_origin_ns(input);
	if (!*origin_ns && (from_clock || to_clock))
		return fail(error, "%s has no X traffic", input_label(input));
	if ((from_clock || to_clock) &&
	    !wall_time_place(from_clock, to_clock, *origin_ns, MAX(input_end_ns(input), *origin_ns),
	                     &from_ns, &to_ns, error))
		return false;
	if (from_clock)
		set_time(from, from_ns - *origin_ns);
	if (to_clock)
		set_time(to, to_ns - *origin_ns);
	return (from->kind < BOUND_MARK && to->kind < BOUND_MARK) ||
	       place_marks(input, from, to, *origin_ns, error);
}

/* What reaches a milestone belongs only to the phase that it ends. */
static bool
place_milestone(const Report *report, Bound *bound, bool begins, GError **error)
{
	if (bound->kind != BOUND_MILESTONE)
		return true;
	if (isnan(report->milestones_s[bound->milestone]))
		return fail(error,
		            "the trace does not reach the milestone '%s'; give a time instead",
		            milestone_names[bound->milestone]);
	set_time(bound, llround(report->milestones_s[bound->milestone] * 1e9) + begins);
	return true;
}

bool
bounds_place_milestones(const Report *report, Bound *from, Bound *to, GError **error)
{
	return place_milestone(report, from, true, error) &&
	       place_milestone(report, to, false, error);
}
