/* The files to analyse: traces, or captures that xcap converts on the way in. */
#pragma once

#include "analyse/base/range.h"
#include "protocol/trace/reader.h"

typedef struct Input Input;

/* `paths` ends with NULL, and "-" is standard input. Several are read as one, in order. A rotation
 * may be named as it was to xcap. With `repeatable`, input_read() may be called again and again,
 * from any thread. */
Input *input_open(const char *const *paths, bool repeatable, GError **error);
void input_free(Input *input);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Input, input_free)

/* Returns false to stop early, which is not an error. `progress` runs from 0 to 1. */
typedef bool (*InputProgress)(void *data, double progress);
typedef void (*InputRecord)(void *data, const TraceRecord *record);

/* Passes every record to `record`, with `data`, and calls `progress`, if any, now and then.
 * `*names` gets a reference to the table of names before the first record. With a `range`, the
 * files that end before it are skipped, and reading stops after it. */
bool input_read(Input *input, const TimeRange *range, TraceNames **names, InputRecord record,
                void *data, InputProgress progress, void *progress_data, GError **error);

/* Whether there are several files, and none is a pipe. */
bool input_is_seekable_series(const Input *input);
/* When the first connection opened, and when the trace ends; 0 if unknown. Each reads only a little
 * of an input, which must be repeatable. */
int64_t input_origin_ns(const Input *input);
int64_t input_end_ns(const Input *input);

/* What to call the input in a message. */
const char *input_label(const Input *input);
