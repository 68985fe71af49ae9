/* Finds the messages that match a query, in one scan, and merges them by time. */
#include "netplot/model/list.h"

#include "netplot/model/describe.h"

enum {
	NEIGHBOURS = 6, /* packets each side */
	ROWS_BETWEEN_PROGRESS = 1 << 16,
};

enum {
	LIST_TIME,
	LIST_STREAM, /* a connection's index, doubled, plus a direction */
	LIST_ROW,
	LIST_COLUMNS,
};

/* One word of a query. */
typedef struct {
	const char *word;
	bool negated, wants_wait;
	int kind;            /* a TraceMessageKind, or -1 */
	guint64 id;          /* or 0 */
	bool *names;         /* which match, by TraceName.id */
	GHashTable *stacks;  /* the ids of those that match */
	const char *subject; /* the last one tried, since loops repeat theirs */
	bool subject_matches;
} QueryTerm;

static bool
stack_has(const TraceStack *stack, const char *word)
{
	for (unsigned i = 0; stack && i < stack->n_frames; i++)
		if (stack->frames[i].function && strcasestr(stack->frames[i].function, word))
			return true;
	return false;
}

static QueryTerm
term_new(const Report *report, const char *text)
{
	bool negated = text[0] == '-' && text[1];
	const char *word = text + negated;
	QueryTerm term = {
		word,
		negated,
		g_ascii_strcasecmp(word, "is:wait") == 0,
		-1,
		.names = g_new0(bool, trace_names_count(report->names) + 1),
		.stacks = g_hash_table_new(NULL, NULL),
	};

	for (int kind = 0; kind <= TRACE_ERROR && !g_ascii_strncasecmp(word, "is:", 3); kind++)
		if (g_ascii_strcasecmp(word + 3, trace_message_kind_names[kind]) == 0)
			term.kind = kind;
	if (g_ascii_strncasecmp(word, "0x", 2) == 0)
		g_ascii_string_to_unsigned(word + 2, 16, 1, UINT32_MAX, &term.id, NULL);
	for (uint32_t id = 0; id < trace_names_count(report->names); id++)
		term.names[id] = strcasestr(trace_names_get(report->names, id)->text, word);
	for (unsigned i = 0; i < report->call_sites->len; i++) {
		uint32_t id = g_array_index(report->call_sites, ReportSite, i).stack_id;

		if (stack_has(report_stack(report, id), word))
			g_hash_table_add(term.stacks, GUINT_TO_POINTER(id));
	}
	return term;
}

static void
term_clear(void *term)
{
	g_free(((QueryTerm *)term)->names);
	g_hash_table_unref(((QueryTerm *)term)->stacks);
}

static bool
has_argument(MessageRef ref, int64_t value)
{
	for (int64_t i = message_ref_get(ref, MESSAGE_N_ARGS); i-- > 0;)
		if (message_ref_get(ref, MESSAGE_ARGS + i) == value)
			return true;
	return false;
}

static bool
term_matches(QueryTerm *term, const Timeline *timeline, MessageRef ref)
{
	int64_t kind = message_ref_get(ref, MESSAGE_KIND);
	const char *subject;
	size_t row;

	if (term->kind >= 0)
		return kind == term->kind;
	if (term->id)
		return has_argument(ref, (int64_t)term->id);
	if (term->wants_wait)
		return kind == TRACE_REQUEST && (message_ref_wait(ref, BLOCKED_ROUND_TRIP, &row) ||
		                                 message_ref_wait(ref, BLOCKED_EVENT_WAIT, &row));
	if (term->names[message_ref_get(ref, MESSAGE_NAME)] &&
	    (kind != TRACE_REPLY || term->negated))
		return true;
	if (kind == TRACE_REQUEST && g_hash_table_size(term->stacks) &&
	    g_hash_table_contains(term->stacks, GUINT_TO_POINTER(message_ref_stack(ref))))
		return true;
	subject = timeline_subject(timeline, ref);
	if (subject && subject != term->subject) {
		term->subject = subject;
		term->subject_matches = strcasestr(subject, term->word);
	}
	return subject && term->subject_matches;
}

static bool
matches(GArray *terms, const Timeline *timeline, MessageRef ref)
{
	for (unsigned i = 0; i < terms->len; i++) {
		QueryTerm *term = &g_array_index(terms, QueryTerm, i);

		if (term_matches(term, timeline, ref) == term->negated)
			return false;
	}
	return true;
}

MessageList *
message_list_new(const Timeline *timeline, const char *query, const PlotConnection *only,
                 InputProgress progress, void *data)
{
	size_t n_streams = (size_t)timeline->connections->len * TRACE_DIRECTIONS, n_read = 0;
	g_autofree PackedTable *found = g_new0(PackedTable, n_streams);
	g_autofree const PackedTable **tables = g_new(const PackedTable *, n_streams);
	g_autoptr(GArray) terms = g_array_new(false, false, sizeof(QueryTerm));
	g_auto(GStrv) words = g_strsplit_set(query, " \t\n", -1);
	MessageList *list = g_new0(MessageList, 1);
	bool wanted = true;

	g_array_set_clear_func(terms, term_clear);
	for (char **word = words; *word; word++)
		if (**word)
			g_array_append_vals(terms,
			                    (QueryTerm[]){ term_new(timeline->report, *word) }, 1);
	for (size_t i = 0; i < n_streams; i++) {
		MessageRef ref = { timeline->connections->pdata[i / 2], i % 2, 0 };
		size_t length = ref.connection->streams[ref.direction].messages.length;

		for (; wanted && ref.row < length && (!only || only == ref.connection); ref.row++) {
			if (matches(terms, timeline, ref))
				table_append(&found[i],
				             (int64_t[]){ message_ref_get(ref, MESSAGE_TIME), i,
				                          ref.row },
				             LIST_COLUMNS);
			if (++n_read % ROWS_BETWEEN_PROGRESS == 0 && progress)
				wanted = progress(data, (double)i / n_streams);
		}
		table_seal(&found[i]);
		tables[i] = &found[i];
	}
	list->timeline = timeline;
	table_merge(tables, wanted ? n_streams : 0, LIST_TIME, table_copy_row, &list->rows);
	table_seal(&list->rows);
	for (size_t i = 0; i < n_streams; i++)
		table_clear(&found[i]);
	return list;
}

void
message_list_free(MessageList *list)
{
	if (list)
		table_clear(&list->rows);
	g_free(list);
}

MessageRef
message_list_get(const MessageList *list, size_t index)
{
	int64_t stream = table_get(&list->rows, LIST_STREAM, index);

	return (MessageRef){ list->timeline->connections->pdata[stream / 2], stream % 2,
		             table_get(&list->rows, LIST_ROW, index) };
}

size_t
message_list_at(const MessageList *list, double time_s)
{
	return table_search(&list->rows, LIST_TIME, timeline_ns(list->timeline, time_s), 0);
}

bool
message_list_find(const MessageList *list, MessageRef ref, size_t *index)
{
	int64_t time_ns = message_ref_get(ref, MESSAGE_TIME);
	Rows rows = table_between(&list->rows, LIST_TIME, time_ns, time_ns);

	for (*index = rows.first; *index < rows.end; ++*index) {
		MessageRef listed = message_list_get(list, *index);

		if (listed.connection == ref.connection && listed.direction == ref.direction &&
		    listed.row >= ref.row)
			return listed.row == ref.row;
	}
	return false;
}

size_t
message_list_step(const MessageList *list, MessageRef from, double from_s, bool backwards)
{
	size_t index = message_list_at(list, from_s), length = list->rows.length;
	bool listed = from.connection && message_list_find(list, from, &index);

	return (backwards ? index + length - 1 : index + listed) % length;
}

Range
timeline_surroundings(const Timeline *timeline, MessageRef ref)
{
	const PackedTable *packets = &ref.connection->streams[ref.direction].packets;
	int64_t time_ns = message_ref_get(ref, MESSAGE_TIME), before_ns = 0, after_ns = 0;
	size_t row = table_search(packets, PACKET_TIME, time_ns, 0);
	double middle = timeline_seconds(timeline, time_ns);
	MessageRef partner = message_ref_partner(ref);
	int64_t reach_ns;

	if (row < packets->length) {
		before_ns = time_ns - table_get(packets, PACKET_TIME, row - MIN(row, NEIGHBOURS));
		after_ns = table_get(packets, PACKET_TIME,
		                     MIN(row + NEIGHBOURS, packets->length - 1)) -
		           time_ns;
	}
	/* The nearer side sets the scale, so that a long silence beside it does not. */
	reach_ns = before_ns && after_ns ? MIN(before_ns, after_ns) : MAX(before_ns, after_ns);
	if (partner.connection)
		reach_ns = MAX(reach_ns, 2 * ABS(message_ref_get(partner, MESSAGE_TIME) - time_ns));
	return range_pad((Range){ middle - reach_ns / 1e9, middle + reach_ns / 1e9 }, 1e-4, 0);
}
