/* Reads a trace while it is being recorded: a pipe, a growing file or a rotation. */
#pragma once

#include "analyse/input.h"

typedef struct {
	/* Either of these two may be NULL. The bytes are those of the files, end to end. */
	void (*bytes)(void *data, const void *bytes, size_t length);
	void (*record)(void *data, const TraceRecord *record, TraceNames *names);
	/* Called between two blocks, at least ten times a second. `age_ns` is how long ago the last
	 * of them was written, or -1 while more is there to read. Returns false to stop. */
	bool (*pause)(void *data, int64_t age_ns);
	void *data;
} GrowingSink;

/* Reads the files in turn, and then any later ones of the last one's rotation. A rotation may be
 * named as it was to xcap, to begin at its newest file. This returns when the pipe closes, the
 * recording ends, or its recorder has died. All connections have been closed by then. */
bool growing_read(const char *const *paths, const GrowingSink *sink, GError **error);
