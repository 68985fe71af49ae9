/* The files that a recording writes: one, or for x.xcap the rotation x-000001.xcap, x-000002.xcap
 * and so on. While another recording is writing those, it takes x.2.xcap or x.2-000001.xcap. */
#pragma once

#include <stdbool.h>

#include "capture/options.h"

typedef struct {
	char *output; /* the name asked for, or the one taken instead */
	char *path;   /* of the present file */
	bool kept;    /* the file that had its name is now PATH.old */
	unsigned n_opened;
	unsigned number; /* in a rotation */
} TraceFiles;

/* Returns the descriptor of the first or next file, or -1. `files` is all zero to begin. */
int trace_files_open_next(TraceFiles *files, const CaptureOptions *options, GError **error);

/* Deletes all but the newest `keep` files of a rotation, and the newest that holds X traffic. */
void trace_files_prune(const TraceFiles *files, unsigned keep);

/* Deletes the present file, and gives its name back to the one that had it. */
void trace_files_withdraw(const TraceFiles *files);

void trace_files_clear(TraceFiles *files);
