/* Reads several capture files as one, in order of time: the pieces of a rotation in whatever order
 * they are named, or captures made side by side. Within a file, and from one piece
 * of a rotation to the next, the order is that of the capture, whatever the clock did. */
#pragma once

#include "capture/file/savefile.h"

typedef struct Merge Merge;

typedef struct {
	int64_t dropped;      /* -1 if no file says */
	uint64_t cut_files;   /* that ended before their time */
	uint64_t unsupported; /* frames left out for their link type */
	GPtrArray *warnings;  /* a sentence on each of those troubles */
} MergeReport;

/* Fails unless every file is a capture that we can read. Borrows the paths. */
Merge *merge_open(char **paths, FeedWatcher watcher, GError **error);
void merge_free(Merge *merge);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Merge, merge_free)

/* The next frame, valid until the next call, or NULL. */
const Frame *merge_next(Merge *merge);

/* Complete once the frames have run out. */
const MergeReport *merge_report(const Merge *merge);
