/* Reads several capture files as one. A file is held open only while its time lasts, so that a
 * rotation may have any number of pieces. */
#include "capture/file/merge.h"

#include "capture/file/continuation.h"
#include "capture/net/packet.h"
#include "common/cli.h"

typedef struct MergeFile {
	const char *path;
	struct MergeFile *continuation; /* goes on where this ends, and is in no queue until then */
	Savefile *file;                 /* NULL while it is closed */
	Frame frame;                    /* the next */
	unsigned source;                /* tells apart files that overlap in time */
	uint64_t unsupported;
	int unsupported_type;
} MergeFile;

struct Merge {
	FeedWatcher watcher;
	GQueue pending; /* by the time of the first frame */
	GQueue active;  /* by the time of the next; the head gave the last frame */
	unsigned n_sources;
	MergeReport report;
};

static void
member_free(void *data)
{
	for (MergeFile *member = data, *continuation; member; member = continuation) {
		continuation = member->continuation;
		savefile_free(member->file);
		g_free(member);
	}
}

static const char *
member_name(const MergeFile *member)
{
	return g_str_equal(member->path, "-") ? "standard input" : member->path;
}

static bool
member_open(MergeFile *member, FeedWatcher watcher, bool *rereadable, GError **error)
{
	Feed *feed = feed_open(member->path, watcher, error);

	*rereadable = feed && feed_is_rereadable(feed);
	member->file = feed ? savefile_new(feed, error) : NULL;
	member->unsupported = 0;
	if (!member->file)
		g_prefix_error(error, "%s: ", member_name(member));
	return member->file != NULL;
}

static bool
member_step(MergeFile *member)
{
	while (savefile_next(member->file, &member->frame)) {
		if (packet_link_is_supported(member->frame.link_type))
			return true;
		member->unsupported++;
		member->unsupported_type = member->frame.link_type;
	}
	return false;
}

/* Never 0, so that of two files at the same time, the one that was there first stays ahead. */
static int
compare_members(const void *queued, const void *inserted, void *data)
{
	const MergeFile *a = queued, *b = inserted;

	return a->frame.time_ns <= b->frame.time_ns ? -1 : 1;
}

static void
free_and_queue_next(Merge *merge, MergeFile *member)
{
	if (member->continuation)
		g_queue_insert_sorted(&merge->pending, g_steal_pointer(&member->continuation),
		                      compare_members, NULL);
	member_free(member);
}

/* Notes how the file ended, and frees it. */
static void
finish_file(Merge *merge, MergeFile *member)
{
	MergeReport *report = &merge->report;
	const char *problem = savefile_problem(member->file);
	int64_t dropped = savefile_dropped(member->file);

	if (problem) {
		report->cut_files++;
		g_ptr_array_add(report->warnings,
		                g_strdup_printf("%s: %s; the packets before that point are kept",
		                                member_name(member), problem));
	}
	if (member->unsupported) {
		g_autofree char *refusal = packet_link_refusal(member->unsupported_type);

		report->unsupported += member->unsupported;
		g_ptr_array_add(report->warnings,
		                g_strdup_printf("%s: some packets are left out: %s",
		                                member_name(member), refusal));
	}
	if (dropped >= 0)
		report->dropped = MAX(report->dropped, 0) + dropped;
	free_and_queue_next(merge, member);
}

static bool
add_member(Merge *merge, const char *path, bool alone, GError **error)
{
	MergeFile *member = g_new0(MergeFile, 1);
	bool rereadable;

	member->path = path;
	if (!member_open(member, merge->watcher, &rereadable, error)) {
		member_free(member);
		return false;
	}
	if (!member_step(member)) {
		g_autofree char *refusal = packet_link_refusal(member->unsupported_type);
		bool usable =
			!member->unsupported || fail(error, "%s: %s", member_name(member), refusal);

		finish_file(merge, member);
		return usable;
	}
	if (rereadable && !alone)
		g_clear_pointer(&member->file, savefile_free);
	g_queue_insert_sorted(&merge->pending, member, compare_members, NULL);
	return true;
}

static Savefile *
reopen(const MergeFile *member)
{
	Feed *feed = feed_open(member->path, (FeedWatcher){ 0 }, NULL);

	return feed ? savefile_new(feed, NULL) : NULL;
}

static Continuation
judge(const MergeFile *member, const MergeFile *next)
{
	g_autoptr(Savefile) file = reopen(member);
	g_autoptr(Savefile) next_file = reopen(next);

	return file && next_file ? continuation_judge(file, next_file) : CONTINUATION_NO;
}

static int
compare_names(const void *a, const void *b)
{
	return strverscmp((*(MergeFile *const *)a)->path, (*(MergeFile *const *)b)->path);
}

/* A rotation numbers its pieces, perhaps in a ring, which we cut where the evidence of a
 * continuation is weakest. Only files
 * that have been closed can be read twice. */
static void
link_continuations(Merge *merge)
{
	g_autoptr(GPtrArray) ring = g_ptr_array_new();
	Continuation weakest = CONTINUATION_BY_TCP;
	MergeFile *last = NULL;

	for (GList *link = merge->pending.head; link; link = link->next) {
		if (!((MergeFile *)link->data)->file)
			g_ptr_array_add(ring, link->data);
	}
	g_ptr_array_sort(ring, compare_names);
	for (unsigned i = 0; i < ring->len; i++) {
		MergeFile *member = ring->pdata[i], *next = ring->pdata[(i + 1) % ring->len];
		Continuation continuation = judge(member, next);

		member->continuation = continuation == CONTINUATION_NO ? NULL : next;
		if (continuation <= weakest) {
			weakest = continuation;
			last = member;
		}
	}
	if (last)
		last->continuation = NULL;
	for (unsigned i = 0; i < ring->len; i++)
		g_queue_remove(&merge->pending, ((MergeFile *)ring->pdata[i])->continuation);
}

Merge *
merge_open(char **paths, FeedWatcher watcher, GError **error)
{
	g_autoptr(Merge) merge = g_new0(Merge, 1);

	merge->watcher = watcher;
	merge->report.dropped = -1;
	merge->report.warnings = g_ptr_array_new_with_free_func(g_free);
	for (char **path = paths; *path; path++) {
		if (!add_member(merge, *path, !paths[1], error))
			return NULL;
	}
	link_continuations(merge);
	return g_steal_pointer(&merge);
}

void
merge_free(Merge *merge)
{
	if (!merge)
		return;
	g_queue_clear_full(&merge->pending, member_free);
	g_queue_clear_full(&merge->active, member_free);
	g_ptr_array_unref(merge->report.warnings);
	g_free(merge);
}

static void
activate(Merge *merge, MergeFile *member)
{
	g_autoptr(GError) error = NULL;
	bool closed = !member->file, rereadable;

	if (closed && !member_open(member, merge->watcher, &rereadable, &error)) {
		merge->report.cut_files++;
		g_ptr_array_add(merge->report.warnings, g_strdup(error->message));
		free_and_queue_next(merge, member);
	} else if (closed && !member_step(member)) {
		finish_file(merge, member);
	} else {
		member->source = merge->active.head ? ++merge->n_sources : 0;
		g_queue_insert_sorted(&merge->active, member, compare_members, NULL);
	}
}

static bool
is_earlier(const GList *link, const GList *other)
{
	return link && (!other || compare_members(other->data, link->data, NULL) > 0);
}

const Frame *
merge_next(Merge *merge)
{
	GQueue *active = &merge->active;
	MergeFile *first;

	if (active->head && !member_step(active->head->data))
		finish_file(merge, g_queue_pop_head(active));
	else if (active->head && is_earlier(active->head->next, active->head))
		g_queue_insert_sorted(active, g_queue_pop_head(active), compare_members, NULL);

	while (is_earlier(merge->pending.head, active->head))
		activate(merge, g_queue_pop_head(&merge->pending));
	if (!active->head)
		return NULL;
	first = active->head->data;
	first->frame.interface |= first->source << SAVEFILE_INTERFACE_BITS;
	return &first->frame;
}

const MergeReport *
merge_report(const Merge *merge)
{
	return &merge->report;
}
