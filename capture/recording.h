/* One run of xcap, whatever its source: the trace files, the recorder and the closing summary. */
#pragma once

#include "capture/clock.h"
#include "capture/files.h"
#include "capture/print/printer.h"
#include "capture/spool.h"
#include "capture/stacks/watch.h"

typedef struct {
	const CaptureOptions *options;
	TraceWriter *writer;
	Recorder *recorder;
	Printer *printer;           /* or NULL */
	Spool *spool, *print_spool; /* or NULL */
	CommandWatch *watch;        /* NULL without a command */
	int64_t dropped;            /* -1 while unknown */
	bool failed;                /* and the user has been told why */

	LiveClock clock;
	TraceFiles files;
	int64_t opened_us; /* of the present file, on the monotonic clock */
} Recording;

/* Creates the trace. A live recording then gives up its privileges. */
Recording *recording_new(const CaptureOptions *options, const char *source, GError **error);
void recording_free(Recording *recording);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Recording, recording_free)

/* Counts packets that the capture dropped. Adding 0 says that there were none. */
void recording_add_dropped(Recording *recording, uint64_t count);

/* Prints the first such error, and makes the exit status a failure. */
void recording_fail(Recording *recording, const GError *error);

/* Whether nothing more can be written. */
bool recording_is_over(const Recording *recording);

/* Starts the next file of a rotation, if that is due. */
void recording_rotate(Recording *recording);
/* Puts all that has been recorded in the file. */
void recording_flush(Recording *recording);

/* "2 connections, 1,024 messages, ..." The caller frees it. */
char *recording_describe(const Recording *recording);

/* Ends the trace and prints the summary. Returns xcap's exit status, given the command's. */
int recording_finish(Recording *recording, int status);
