/* xcap -i: sniffs until a signal comes or the command ends. */
#include "capture/live/sniff.h"

#include <glib-unix.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "capture/command.h"
#include "capture/controls.h"
#include "capture/extensions.h"
#include "capture/live/owners.h"
#include "capture/live/tap.h"
#include "capture/net/sniffer.h"
#include "common/cli.h"

enum {
	TIMER_MS = 200,
	HIGHEST_PRIORITY = -20,
	FLOOD_BYTES_PER_US = 5000,
	DRAIN_US = 5000,
};

typedef struct {
	Tap *tap;
	Recording *recording;
	Sniffer *sniffer;
	Controls *controls;
	unsigned tap_source; /* 0 once the capture has failed */
	bool stopped;
	int status;
} Sniff;

/* So that the programs under test cannot starve us. It takes privileges that we may lack, a user
 * who has chosen a priority keeps it, and the command does not inherit it. */
static void
raise_priority(void)
{
	if (getpriority(PRIO_PROCESS, 0) == 0 && sched_getscheduler(0) == SCHED_OTHER &&
	    sched_setscheduler(0, SCHED_OTHER | SCHED_RESET_ON_FORK, &(struct sched_param){ 0 }) ==
	            0)
		setpriority(PRIO_PROCESS, 0, HIGHEST_PRIORITY);
}

static void
on_frame(void *data, const Frame *frame)
{
	Sniff *sniff = data;

	controls_advance(sniff->controls, frame->time_ns);
	sniffer_add(sniff->sniffer, frame);
}

static void
read_frames(Sniff *sniff)
{
	g_autoptr(GError) error = NULL;
	int64_t until_ns = clock_read_ns(CLOCK_REALTIME);

	if (sniff->tap_source && !tap_read(sniff->tap, until_ns, on_frame, sniff, &error)) {
		recording_fail(sniff->recording, error);
		g_clear_handle_id(&sniff->tap_source, g_source_remove);
	}
	recording_rotate(sniff->recording);
}

/* A flood fills ten thousand blocks a second, and waking for each costs more than reading it. So we
 * rest, for as long as the fastest traffic needs to fill a tenth of the ring. */
static gboolean
on_readable(int fd, GIOCondition condition, void *data)
{
	Sniff *sniff = data;

	read_frames(sniff);
	g_usleep(sniff->recording->options->buffer_bytes / FLOOD_BYTES_PER_US / 10);
	return G_SOURCE_CONTINUE;
}

/* Reading here too is what lets libpcap notice that an interface which went down has gone. */
static gboolean
on_timer(void *data)
{
	Sniff *sniff = data;
	int64_t read_up_to_ns = clock_read_ns(CLOCK_REALTIME) - TAP_LAG_NS;

	read_frames(sniff);
	sniffer_advance(sniff->sniffer, read_up_to_ns);
	recording_add_dropped(sniff->recording, tap_take_dropped(sniff->tap));
	return G_SOURCE_CONTINUE;
}

static void
on_command_ended(void *data, int status)
{
	Sniff *sniff = data;

	sniff->status = status;
	sniff->stopped = true;
}

static Command *
start_command(Sniff *sniff, GError **error)
{
	const Recording *recording = sniff->recording;
	g_auto(GStrv) environment = command_watch_environment(recording->watch, g_get_environ());

	return command_start(recording->options->command, environment, sniff->controls,
	                     on_command_ended, sniff, error);
}

static void
sniff_until_stopped(Sniff *sniff)
{
	const Recording *recording = sniff->recording;
	unsigned timer = g_timeout_add(TIMER_MS, on_timer, sniff);
	int64_t deadline_us;

	sniff->tap_source = g_unix_fd_add(tap_fd(sniff->tap), G_IO_IN, on_readable, sniff);
	/* A failure to record is no reason to leave a command. */
	while (!sniff->stopped && (recording->options->command || !recording->failed))
		g_main_context_iteration(NULL, true);

	/* The last packets lie in a block that the kernel has not handed over yet. They would be
	 * lost without even counting as dropped. */
	deadline_us = g_get_monotonic_time() + TAP_LAG_NS / 1000;
	while (g_get_monotonic_time() < deadline_us) {
		g_usleep(DRAIN_US);
		on_timer(sniff);
	}
	g_clear_handle_id(&sniff->tap_source, g_source_remove);
	g_source_remove(timer);
}

static int
record(Tap *tap, Recording *recording)
{
	const CaptureOptions *options = recording->options;
	g_autoptr(GError) error = NULL;
	g_autoptr(Command) command = NULL;
	Sniff sniff = { .tap = tap, .recording = recording };

	recording_add_dropped(recording, 0);
	sniff.sniffer = sniffer_new(recording->recorder);
	sniff.controls = controls_new(recording, TAP_LAG_NS);
	if (!options->command)
		controls_catch_stop_signals(&sniff.stopped);
	if (!options->quiet && !recording->failed)
		cli_say("listening on %s%s", options->interface,
		        options->command ? "" : "; Ctrl-C stops");
	if (options->command)
		command = start_command(&sniff, &error);

	if (error)
		recording_fail(recording, error);
	else
		sniff_until_stopped(&sniff);
	controls_free(sniff.controls);
	sniffer_free(sniff.sniffer);
	return recording_finish(recording, sniff.status);
}

int
sniff_run(const CaptureOptions *options)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(SocketOwners) owners = NULL;
	g_autoptr(Tap) tap = NULL;
	g_autoptr(Recording) recording = NULL;
	/* Before the capture opens, to keep our own queries out of the trace. */
	g_autoptr(GArray) extensions = extensions_ask(options->displays, &error);

	raise_priority();
	if (extensions && !options->command)
		owners = socket_owners_new(&error);
	if (!error)
		tap = tap_open(options, &error);
	if (tap)
		recording = recording_new(options, "sniffer", &error);
	if (!recording)
		return cli_failure(error);

	extensions_assume(extensions, recording->recorder);
	if (owners)
		socket_owners_watch(owners, recording->recorder);
	return record(tap, recording);
}
