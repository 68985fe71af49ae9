/* The files to analyse: traces, or captures that xcap converts on the way in. */
#pragma once

#include "protocol/trace/reader.h"

typedef struct Input Input;

/* `paths` ends with NULL, and "-" is standard input. Several are read as one, in order. With
 * `repeatable`, input_read() may be called again and again, from any thread. */
Input *input_open(const char *const *paths, bool repeatable, GError **error);
void input_free(Input *input);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Input, input_free)

/* Returns false to stop early, which is not an error. `progress` runs from 0 to 1. */
typedef bool (*InputProgress)(void *data, double progress);
typedef void (*InputRecord)(void *data, const TraceRecord *record);

/* Passes every record to `record`, with `data`, and calls `progress`, if any, now and then.
 * `*names` gets a reference to the table of names before the first record. */
bool input_read(Input *input, TraceNames **names, InputRecord record, void *data,
                InputProgress progress, void *progress_data, GError **error);

/* What to call the input in a message. */
const char *input_label(const Input *input);
