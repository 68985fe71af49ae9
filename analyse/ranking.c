/* Who suffers: ranks a trace's programs, users and displays by Total Network Delay. */
#include "analyse/ranking.h"

#include "analyse/base/glossary.h"
#include "analyse/programs.h"
#include "common/order.h"
#include "common/units.h"

enum {
	MOST_PROGRAMS = 1000, /* the worst are kept */
	MOST_SUMS = 1 << 16,  /* beyond these, a program's name is left out */
	MOST_THREADS = 8,     /* each reads all, so more would gain little */
};

struct Ranking {
	Input *input;
	const TimeRange *read;
	Programs *parted;
	GError *failure;
	Report *report;
	GHashTable *sums; /* ReportGroup: the processes of one name, user and display */
	GArray *programs; /* ReportGroup */
	uint64_t count;
	ReportGroup worst;
	GArray *worst_ids;
	int64_t begin_ns, end_ns;
};

static guint
hash_client(const void *group)
{
	const ReportClient *client = &((const ReportGroup *)group)->client;

	return g_direct_hash(client->program) + 31 * client->uid + 1021 * client->display;
}

static gboolean
has_same_client(const void *a, const void *b)
{
	const ReportClient *first = &((const ReportGroup *)a)->client;
	const ReportClient *second = &((const ReportGroup *)b)->client;

	return first->program == second->program && first->uid == second->uid &&
	       first->display == second->display;
}

static GHashTable *
table_of_groups(void)
{
	return g_hash_table_new_full(hash_client, has_same_client, g_free, NULL);
}

static int
compare_groups(const void *a, const void *b)
{
	const ReportGroup *first = a, *second = b;

	return DESCENDING(fmax(first->total_network_delay_s.value, 0),
	                  fmax(second->total_network_delay_s.value, 0))
	               ?: DESCENDING(fmax(first->round_trips.value, 0),
	                             fmax(second->round_trips.value, 0))
	               ?: DESCENDING(first->bytes, second->bytes)
	               ?: ASCENDING(first->client.uid, second->client.uid)
	               ?: ASCENDING(first->client.display, second->client.display)
	                  ?: g_strcmp0(first->client.program, second->client.program) ?: ASCENDING(first->client.pid, second->client.pid);
}

static Measure
add_measures(Measure a, Measure b)
{
	return measure_of(fmax(a.value, 0) + fmax(b.value, 0),
	                  a.certainty == b.certainty ? a.certainty : CERTAINTY_AT_LEAST);
}

static void
add_group(ReportGroup *sum, const ReportGroup *group)
{
	if (!sum->processes) {
		*sum = *group;
		return;
	}
	sum->processes += group->processes;
	sum->bytes += group->bytes;
	sum->round_trips = add_measures(sum->round_trips, group->round_trips);
	sum->total_network_delay_s =
		add_measures(sum->total_network_delay_s, group->total_network_delay_s);
}

/* Adds to the group that has the same `key`. */
static ReportGroup *
add_to_table(GHashTable *table, ReportClient key, ReportGroup group)
{
	group.client = key;

	ReportGroup *sum = g_hash_table_lookup(table, &group);

	if (sum)
		add_group(sum, &group);
	else
		g_hash_table_add(table, sum = memcpy(g_new(ReportGroup, 1), &group, sizeof(group)));
	return sum;
}

static void
on_process_ended(void *data, Program *program, const ProcessTotals *process)
{
	Ranking *ranking = data;
	const ProcessLoad *load = &process->total;

	if (!load->bytes && !load->round_trips && !load->delay_ns)
		return;

	Certainty certainty = analysis_certainty(program->analysis);
	ReportGroup group = { process->client, 1, load->bytes,
		              measure_of(load->round_trips, certainty),
		              measure_of(seconds(load->delay_ns), certainty) };
	ReportClient key = process->client;

	if (g_hash_table_size(ranking->sums) >= MOST_SUMS &&
	    !g_hash_table_contains(ranking->sums, &group))
		key.program = NULL;
	key.pid = 0;
	add_to_table(ranking->sums, key, group);
	program->user_data = program->user_data ?: g_new0(ReportGroup, 1);
	add_group(program->user_data, &group);
}

static void
keep_worst(GArray *programs)
{
	g_array_sort(programs, compare_groups);
	g_array_set_size(programs, MIN(programs->len, MOST_PROGRAMS));
}

/* `*ids` are taken if it is the worst so far. */
static void
add_program(Ranking *ranking, const ReportGroup *group, GArray **ids)
{
	if (*ids && (!ranking->worst_ids || compare_groups(group, &ranking->worst) < 0)) {
		ranking->worst = *group;
		g_clear_pointer(&ranking->worst_ids, g_array_unref);
		ranking->worst_ids = g_steal_pointer(ids);
	}
	if (g_array_append_vals(ranking->programs, group, 1)->len == 2 * MOST_PROGRAMS)
		keep_worst(ranking->programs);
}

static void
on_program_ended(void *data, Program *program)
{
	Ranking *ranking = data;
	g_autofree ReportGroup *group = program->user_data;

	if (!group)
		return;
	if (program->command) {
		group->client.program = program->command;
		group->client.pid = program->client.pid;
	}
	ranking->count++;
	add_program(ranking, group, &program->ids);
}

static void
feed(void *data, const TraceRecord *record)
{
	Ranking *ranking = data;

	if (record->kind == TRACE_PACKET)
		ranking->end_ns = MAX(ranking->end_ns, record->time_ns);
	programs_feed(ranking->parted, record);
}

static void *
read_share(void *data)
{
	Ranking *ranking = data;
	g_autoptr(TraceNames) names = NULL;

	input_read(ranking->input, ranking->read, &names, feed, ranking, NULL, NULL,
	           &ranking->failure);
	/* The report holds on to the programs' names. */
	programs_report(ranking->parted, ranking->report);
	programs_free(ranking->parted);
	keep_worst(ranking->programs);
	return ranking;
}

static void
add_share(Ranking *ranking, Ranking *share)
{
	g_autoptr(GList) sums = g_hash_table_get_keys(share->sums);
	Glossary *glossary = ranking->report->glossary;

	for (GList *link = sums; link; link = link->next) {
		ReportGroup sum = *(ReportGroup *)link->data;

		sum.client.program = glossary_keep(glossary, sum.client.program);
		add_to_table(ranking->sums, sum.client, sum);
	}
	for (unsigned i = 0; i < share->programs->len; i++) {
		ReportGroup group = g_array_index(share->programs, ReportGroup, i);

		group.client.program = glossary_keep(glossary, group.client.program);
		add_program(ranking, &group, &share->worst_ids);
	}
	ranking->count += share->count;
}

Ranking *
ranking_new(Input *input, const TimeRange *read, const AnalysisOptions *options, int64_t origin_ns,
            GHashTable *chosen, GError **error)
{
	AnalysisOptions counting = { options->from, options->to, .states_only = true,
		                     .open_only = true };
	unsigned shares =
		input_is_seekable_series(input) ? MIN(g_get_num_processors(), MOST_THREADS) : 1;
	TimeRange range = analysis_range(options, origin_ns);
	GThread *threads[MOST_THREADS] = { 0 };

	for (unsigned i = 0; i < shares; i++) {
		Ranking *share = g_new(Ranking, 1);

		*share = (Ranking){
			.input = input,
			.read = read,
			.parted = programs_new(&counting, origin_ns, chosen,
			                       (ProgramSink){ on_process_ended, on_program_ended,
			                                      share, true, i, shares }),
			.report = report_new(),
			.sums = table_of_groups(),
			.programs = g_array_new(FALSE, FALSE, sizeof(ReportGroup)),
		};
		threads[i] = g_thread_new("ranking", read_share, share);
	}

	g_autoptr(Ranking) ranking = g_thread_join(threads[0]);

	for (unsigned i = 1; i < shares; i++) {
		g_autoptr(Ranking) share = g_thread_join(threads[i]);

		add_share(ranking, share);
		ranking->failure = ranking->failure ?: g_steal_pointer(&share->failure);
	}
	if (ranking->failure) {
		g_propagate_error(error, g_steal_pointer(&ranking->failure));
		return NULL;
	}
	keep_worst(ranking->programs);
	ranking->begin_ns = MAX(range.from_ns, origin_ns);
	ranking->end_ns = MAX(MIN(ranking->end_ns, range.to_ns), ranking->begin_ns);
	return g_steal_pointer(&ranking);
}

void
ranking_free(Ranking *ranking)
{
	if (!ranking)
		return;
	g_clear_pointer(&ranking->worst_ids, g_array_unref);
	g_array_unref(ranking->programs);
	g_hash_table_unref(ranking->sums);
	report_free(ranking->report);
	g_clear_error(&ranking->failure);
	g_free(ranking);
}

uint64_t
ranking_count(const Ranking *ranking)
{
	return ranking->count;
}

GHashTable *
ranking_choose_worst(const Ranking *ranking)
{
	GHashTable *chosen = g_hash_table_new(NULL, NULL);

	for (unsigned i = 0; i < ranking->worst_ids->len; i++)
		g_hash_table_add(chosen,
		                 GUINT_TO_POINTER(g_array_index(ranking->worst_ids, uint32_t, i)));
	return chosen;
}

static GArray *
sort_table(GHashTable *table)
{
	GArray *groups = g_array_new(FALSE, FALSE, sizeof(ReportGroup));
	GHashTableIter iterator;
	void *group;

	for (g_hash_table_iter_init(&iterator, table);
	     g_hash_table_iter_next(&iterator, &group, NULL);)
		g_array_append_vals(groups, group, 1);
	g_array_sort(groups, compare_groups);
	return groups;
}

static ReportClient
key_of(const ReportClient *client, ClientGrouping by)
{
	return (ReportClient){ by == BY_PROGRAM ? client->program : NULL, 0,
		               by == BY_USER ? client->uid : TRACE_UNKNOWN,
		               by == BY_DISPLAY ? client->display : TRACE_UNKNOWN };
}

/* A group's members are the sums for one user and one program, on whatever display. */
static void
list_groups(const Ranking *ranking, ClientGrouping by, GArray *groups)
{
	g_autoptr(GHashTable) by_member = table_of_groups();
	g_autoptr(GHashTable) by_key = table_of_groups();
	g_autoptr(GArray) sums = sort_table(ranking->sums);

	for (unsigned i = 0; i < sums->len; i++) {
		const ReportGroup *sum = &g_array_index(sums, ReportGroup, i);
		ReportClient member = sum->client;

		member.display = key_of(&member, by).display;
		add_to_table(by_member, member, *sum);
	}

	g_autoptr(GArray) members = sort_table(by_member);

	/* The worst member of each group comes first, and gives it its client. */
	for (unsigned i = 0; i < members->len; i++) {
		ReportGroup *member = &g_array_index(members, ReportGroup, i);
		ReportClient key = key_of(&member->client, by);

		if (!g_hash_table_contains(by_key, &(ReportGroup){ .client = key }))
			g_array_append_vals(groups, member, 1);
		add_to_table(by_key, key, *member);
	}
	for (unsigned i = 0; i < groups->len; i++) {
		ReportGroup *group = &g_array_index(groups, ReportGroup, i);
		ReportClient worst = group->client;

		group->client = key_of(&worst, by);
		*group = *(ReportGroup *)g_hash_table_lookup(by_key, group);
		group->client = worst;
	}
	g_array_sort(groups, compare_groups);
}

void
ranking_report(const Ranking *ranking, ClientGrouping by, Report *report)
{
	GArray *groups = g_array_set_size(report->groups, 0);

	if (by)
		list_groups(ranking, by, groups);
	else
		g_array_append_vals(groups, ranking->programs->data, ranking->programs->len);
	for (unsigned i = 0; i < groups->len; i++) {
		ReportClient *client = &g_array_index(groups, ReportGroup, i).client;

		client->program = glossary_keep(report->glossary, client->program);
	}
	report->grouping = by;
}

Report *
ranking_take_report(Ranking *ranking, ClientGrouping by)
{
	Report *report = g_steal_pointer(&ranking->report);

	report->begin_s = seconds(ranking->begin_ns - report->origin_ns);
	report->duration_s = seconds(ranking->end_ns - ranking->begin_ns);
	ranking_report(ranking, by, report);
	return report;
}
