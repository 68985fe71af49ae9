/* xcap -r: converts capture files. */
#include "capture/file/convert.h"

#include <signal.h>

#include "capture/extensions.h"
#include "capture/file/merge.h"
#include "capture/net/sniffer.h"
#include "capture/recording.h"
#include "common/cli.h"

enum {
	FLUSH_US = 200000,
	GRACE_US = 500000,
};

typedef struct {
	Recording *recording; /* NULL until the first packet has come */
	int64_t flushed_us;
	int64_t interrupted_us;
} Conversion;

static volatile sig_atomic_t interrupted;

static void
note_interruption(int number)
{
	interrupted = true;
}

/* A pipe may be a live capture, as from `ssh HOST tcpdump -U -w -`. So the trace is kept up to
 * date, and Ctrl-C ends it properly, after a moment for what the other end writes as it exits. */
static bool
keep_reading(void *data)
{
	Conversion *conversion = data;
	int64_t now_us = g_get_monotonic_time();

	if (conversion->recording && now_us - conversion->flushed_us >= FLUSH_US) {
		if (!conversion->flushed_us) {
			signal(SIGINT, note_interruption);
			signal(SIGTERM, note_interruption);
		}
		conversion->flushed_us = now_us;
		recording_flush(conversion->recording);
	}
	if (interrupted && !conversion->interrupted_us)
		conversion->interrupted_us = now_us;
	return !interrupted || now_us - conversion->interrupted_us < GRACE_US;
}

static void
pass_on_report(const MergeReport *report, Recording *recording)
{
	if (report->dropped >= 0)
		recording_add_dropped(recording, report->dropped);
	if (report->cut_files)
		trace_writer_caveat(recording->writer, TRACE_CAVEAT_CAPTURE_CUT, report->cut_files);
	if (report->unsupported)
		trace_writer_caveat(recording->writer, TRACE_CAVEAT_UNREADABLE,
		                    report->unsupported);
	for (unsigned i = 0; i < report->warnings->len; i++)
		cli_say("%s", (const char *)report->warnings->pdata[i]);
}

static void
record_frames(Merge *merge, Recording *recording)
{
	g_autoptr(Sniffer) sniffer = sniffer_new(recording->recorder);
	const Frame *frame;

	while (!recording_is_over(recording) && (frame = merge_next(merge)))
		sniffer_add(sniffer, frame);
}

int
convert_run(const CaptureOptions *options)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(Recording) recording = NULL;
	g_autoptr(Merge) merge = NULL;
	g_autoptr(GArray) extensions = extensions_ask(options->displays, &error);
	Conversion conversion = { 0 };

	if (extensions)
		merge = merge_open(options->captures, (FeedWatcher){ keep_reading, &conversion },
		                   &error);
	if (merge)
		recording = conversion.recording = recording_new(options, "file", &error);
	if (!recording)
		return cli_failure(error);

	extensions_assume(extensions, recording->recorder);
	record_frames(merge, recording);
	pass_on_report(merge_report(merge), recording);
	return recording_finish(recording, 0);
}
