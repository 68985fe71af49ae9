/* One run of a command across an emulated link. */
#include "lab/experiment.h"

#include <signal.h>
#include <string.h>
#include <sys/mount.h>

#include "common/cli.h"
#include "common/clock.h"
#include "lab/process.h"
#include "lab/screen.h"
#include "protocol/trace/record.h"

/* How long a command may take to obey SIGTERM. */
#define GRACE_NS (2 * SECOND)
/* Covers a delayed ACK, and a proxy or viewer passing on what it has. */
#define DRAINED_NS (100 * MILLISECOND)
/* Traffic that is over within this and a few round trips is a cursor blinking. */
#define BLINK_NS (250 * MILLISECOND)
/* More than this in a second is more than a cursor: it is TCP's first flight. */
#define PICTURE_BYTES 14000

typedef struct {
	const Experiment *experiment;
	const char *trace;
	int stdout_fd;
	Site host, desk;
	Interface interfaces[2]; /* by LinkEnd */
	Emulator *emulator;
	ScreenWatcher *screen; /* NULL on the user's own display */
	DisplayAccess access;
	LabProcess *sniffer, *driver;
	Stopwatch *stopwatch;
	int64_t started_up_ns; /* the last large change before the driver began, since 1970 */
	int64_t driven_ns;     /* when the driver ended, or 0 */
	int64_t deadline_ns;
	int64_t screen_changed_ns;
	int64_t repainting_ns; /* since when it has kept painting the same picture, or 0 */
	int64_t active_ns;     /* the last large change on screen, or long stretch of traffic */
	int64_t burst_start_ns;
	uint64_t burst_start_bytes;
} ExperimentRun;

bool
experiment_check(const Experiment *experiment, GError **error)
{
	g_autoptr(GPtrArray) programs = g_ptr_array_new();

	g_ptr_array_add(programs, experiment->command[0]);
	g_ptr_array_add(programs, "ip");
	if (!experiment->desktop.own_display)
		g_ptr_array_add(programs, "Xvfb");
	if (experiment->desktop.window_manager)
		g_ptr_array_add(programs, experiment->desktop.window_manager[0]);
	if (experiment->link.ipv6 && experiment->transport->carrier == CARRIER_NX)
		return fail(error, "nxproxy cannot listen on IPv6; leave out ip=6 or nx");
	transport_list_programs(experiment->transport, programs);
	for (guint i = 0; i < programs->len; i++) {
		g_autofree char *path = process_find(programs->pdata[i], error);

		if (!path)
			return false;
	}
	return true;
}

/* Waits until the link has been silent for `silence_ns`, or until the deadline. */
static bool
drain(ExperimentRun *run, int64_t silence_ns, GError **error)
{
	int64_t begin_ns = clock_now_ns();

	while (process_poll(error)) {
		int64_t busy_until_ns = emulator_state(run->emulator).busy_until_ns;
		int64_t now_ns = clock_now_ns();

		if (now_ns > MAX(begin_ns, busy_until_ns) + silence_ns || now_ns > run->deadline_ns)
			return true;
	}
	return false;
}

static bool
set_up(ExperimentRun *run, GError **error)
{
	const Experiment *experiment = run->experiment;
	const Desktop *desktop = &experiment->desktop;
	bool vnc = transport_is_vnc(experiment->transport);

	/* A viewer shown through ssh needs some hundreds of round trips. */
	run->deadline_ns = clock_now_ns() + 120 * SECOND + 1000 * experiment->link.rtt_ns;
	process_set_deadline(run->deadline_ns);
	for (LinkEnd end = END_HOST; end <= END_DESK; end++) {
		Site *site = end == END_HOST ? &run->host : &run->desk;

		if (!site_init(site, error) ||
		    !interface_open(&run->interfaces[end], site, end, &experiment->link,
		                    experiment->congestion, error))
			return false;
	}
	/* An X server compiles its keymap to a file named after the display: here if it can, and
	 * otherwise in /tmp. Runs that start together would overwrite each other's. */
	mount("tmpfs", "/var/lib/xkb", "tmpfs", 0, NULL);
	if (desktop->own_display) {
		if (!own_display_bridge(desktop->own_display, &run->desk, error))
			return false;
	} else {
		/* Hides the local X sockets, so that the command must use the link. The folder need
		 * not exist. */
		mount("tmpfs", "/tmp/.X11-unix", "tmpfs", 0, NULL);
		if (!desktop_start_xvfb(desktop, &run->desk, !vnc, error))
			return false;
	}
	run->emulator = emulator_start(&run->interfaces[END_HOST], &run->interfaces[END_DESK],
	                               &experiment->link);
	if (!transport_start(experiment->transport, &run->host, &run->desk, &experiment->link,
	                     desktop, &run->access, error))
		return false;

	/* A viewer is ready once it has drawn the empty desktop. */
	if (!drain(run, vnc ? 5 * DRAINED_NS : run->access.tunnelled ? DRAINED_NS : 0, error))
		return false;
	if (vnc && experiment->driver &&
	    (!desktop_focus_viewer(&run->desk, error) || !drain(run, 5 * DRAINED_NS, error)))
		return false;
	return desktop->own_display ||
	       (run->screen = screen_watch(&run->desk, DESK_DISPLAY, error));
}

/* The kernel takes a while to allocate a large buffer, which a slow link does not need. */
static const char *
capture_buffer(const Experiment *experiment)
{
	double rate_bps = experiment->link.rate_bps;

	return rate_bps && rate_bps <= 100e6 && !transport_sends_pictures(experiment->transport)
	               ? "32M"
	               : "128M";
}

static bool
start_command(ExperimentRun *run, GError **error)
{
	const Experiment *experiment = run->experiment;
	g_autofree char *xcap = cli_sibling("xcap");
	g_autofree char *link = link_to_string(&experiment->link);
	g_autofree char *link_note = g_strconcat(TRACE_INFO_LINK "=", link, NULL);
	g_autofree char *via_note =
		g_strconcat(TRACE_INFO_VIA "=", experiment->transport->name, NULL);
	g_autofree char *congestion_note = g_strconcat("congestion=", experiment->congestion, NULL);
	g_autofree char *filter = g_strdup_printf("tcp port %d", X_TCP_PORT + run->access.display);
	g_autofree char *display = g_strdup_printf("%s:%d", run->access.host, run->access.display);
	g_autofree char *nxagent_script = transport_nxagent_script();
	g_auto(GStrv) command = NULL;

	if (experiment->stacks)
		words_append(&command, WORDS("--stacks"));
	words_append(&command, WORDS("--"));
	if (experiment->transport->agent == AGENT_NXAGENT)
		words_append(&command, WORDS(nxagent_script));
	words_append(&command, (const char *const *)experiment->command);

	ProcessSpec sniffer = {
		.site = &run->host,
		.role = ROLE_SNIFFER,
		.argv = WORDS(xcap, "--quiet", "-i", run->access.tunnelled ? "lo" : INTERFACE_NAME,
		              "--filter", filter, "--buffer", capture_buffer(experiment), "--note",
		              link_note, "--note", via_note, "--note", congestion_note, "-o",
		              run->trace),
		.more_argv = (const char *const *)command,
		.display = display,
		.environment = run->access.environment,
		.stdout_fd = run->stdout_fd,
	};

	emulator_apply_link(run->emulator);
	run->deadline_ns =
		experiment->timeout_ns ? clock_now_ns() + experiment->timeout_ns : INT64_MAX;
	return (run->sniffer = process_start(&sniffer, error));
}

/* Under xpra or VNC, a blinking cursor and its acknowledgements can keep a long link busy for ever.
 * A picture shows by its size, or on a slow link by its queue. */
static bool
carries_picture(ExperimentRun *run, const EmulatorState *emulator, int64_t now_ns)
{
	uint64_t bytes = emulator->to_desk.bytes;
	bool large = bytes - run->burst_start_bytes > PICTURE_BYTES;

	if (large || now_ns > run->burst_start_ns + SECOND + run->experiment->link.rtt_ns) {
		run->burst_start_ns = now_ns;
		run->burst_start_bytes = bytes;
	}
	return large || emulator->busy_until_ns > now_ns + run->experiment->link.rtt_ns + BLINK_NS;
}

/* A program that paints the same picture for ever never lets the link rest. */
static bool
only_repaints(ExperimentRun *run, int64_t now_ns)
{
	int64_t settle_ns = run->experiment->settle_ns;
	int64_t repainted_ns = screen_repainted_ns(run->screen);

	if (!repainted_ns || now_ns > repainted_ns + settle_ns)
		run->repainting_ns = 0;
	else if (!run->repainting_ns)
		run->repainting_ns = now_ns;
	return run->repainting_ns && now_ns > run->repainting_ns + 2 * settle_ns;
}

/* An application has settled when it has drawn something, and since then neither the screen nor
 * the link has done more than blink a cursor for a while. */
static bool
has_settled(ExperimentRun *run)
{
	const Experiment *experiment = run->experiment;
	int64_t changed_ns = run->screen ? screen_changed_ns(run->screen) : 0;
	EmulatorState emulator = emulator_state(run->emulator);
	bool pictures = transport_sends_pictures(experiment->transport);
	int64_t now_ns = clock_now_ns();

	if (changed_ns != run->screen_changed_ns)
		run->active_ns = MAX(run->active_ns, now_ns);
	run->screen_changed_ns = changed_ns;
	if (pictures ? carries_picture(run, &emulator, now_ns)
	             : emulator.busy_until_ns - emulator.busy_since_ns >
	                       BLINK_NS + 3 * experiment->link.rtt_ns)
		run->active_ns = MAX(run->active_ns, emulator.busy_until_ns);
	if (!experiment->settle_ns || !changed_ns)
		return false;
	return only_repaints(run, now_ns) ||
	       ((pictures || now_ns > emulator.busy_until_ns + DRAINED_NS / 2) &&
	        now_ns > run->active_ns + experiment->settle_ns);
}

/* It talks to the desk's server through a local socket, so none of its traffic is on the link. */
static bool
start_driver(ExperimentRun *run, GError **error)
{
	g_autofree char *xcap = cli_sibling("xcap");
	g_autofree char *folder = g_path_get_dirname(xcap);
	g_autofree char *path = g_strconcat(folder, ":", g_getenv("PATH") ?: "/usr/bin", NULL);
	ProcessSpec driver = {
		.site = &run->desk,
		.role = ROLE_DRIVER,
		.argv = WORDS("/bin/sh", "-c", run->experiment->driver),
		.display = DESK_DISPLAY,
		.environment = g_path_is_absolute(xcap) ? WORDS("PATH", path) : NULL,
	};

	run->started_up_ns = run->screen_changed_ns;
	return (run->driver = process_start(&driver, error));
}

/* The driver's last press is given time to take effect, but may have started an animation. */
static bool
drive_has_ended(ExperimentRun *run)
{
	const Experiment *experiment = run->experiment;

	if (!run->driver->ended)
		return false;
	if (!run->driven_ns)
		run->driven_ns = run->active_ns = clock_now_ns();
	return has_settled(run) || clock_now_ns() > run->driven_ns + 4 * experiment->settle_ns +
	                                                    500 * experiment->link.rtt_ns;
}

static bool
await_ending(ExperimentRun *run, RunEnding *ending, GError **error)
{
	while (process_poll(error)) {
		/* From the first drawing, so as to see the cursor blink before any press. */
		if (run->experiment->driver && run->screen_changed_ns && !run->stopwatch &&
		    !(run->stopwatch = stopwatch_start(
			      &run->desk, DESK_DISPLAY, run->emulator,
			      transport_sends_pictures(run->experiment->transport) ||
				      run->experiment->transport->carrier == CARRIER_NX,
			      error)))
			return false;

		bool settled = !run->driver && has_settled(run);

		if (settled && run->experiment->driver && !start_driver(run, error))
			return false;
		if (run->sniffer->ended)
			*ending = ENDING_EXIT;
		else if (run->driver && drive_has_ended(run))
			*ending = ENDING_DRIVEN;
		else if (settled && !run->driver)
			*ending = ENDING_SETTLED;
		else if (clock_now_ns() > run->deadline_ns)
			*ending = ENDING_TIMEOUT;
		else
			continue;
		return true;
	}
	if (!sandbox_stop_signal())
		return false;
	g_clear_error(error);
	*ending = ENDING_INTERRUPTED;
	return true;
}

/* What an application sends on being told to quit is no part of the measurement. */
static void
pause_sniffer(ExperimentRun *run)
{
	if (run->sniffer->pause_signals % 2 == 0)
		kill(run->sniffer->pid, SIGUSR2);
	g_usleep(DRAINED_NS / MICROSECOND);
}

/* xcap finishes the trace when its command ends. */
static void
stop_command(ExperimentRun *run)
{
	int64_t kill_ns = clock_now_ns() + GRACE_NS;

	process_signal_descendants(run->sniffer, SIGTERM);
	while (!run->sniffer->ended) {
		process_poll(NULL);
		if (clock_now_ns() > kill_ns) {
			process_signal_descendants(run->sniffer, SIGKILL);
			/* Repeat in case the command had not yet started, but not soon: that would
			 * kill the process that LeakSanitizer starts as xcap exits. */
			kill_ns += 10 * GRACE_NS;
		}
	}
}

static int
status_of(const ExperimentRun *run, RunEnding ending)
{
	switch (ending) {
	case ENDING_EXIT:
		if (!run->experiment->driver || run->driver)
			return run->sniffer->status;
		cli_say("the command ended before it had settled, so --drive was not run");
		return run->sniffer->status ?: EXIT_FAILURE;
	case ENDING_DRIVEN:
		if (run->driver->status)
			cli_say("the command of --drive ended with status %d", run->driver->status);
		return run->driver->status;
	case ENDING_SETTLED:
		return 0;
	case ENDING_TIMEOUT:
		return EXIT_TIMEOUT;
	case ENDING_INTERRUPTED:
		return 128 + sandbox_stop_signal();
	}
	g_assert_not_reached();
}

char *
experiment_screenshot(const char *trace)
{
	int length = strlen(trace) - (g_str_has_suffix(trace, ".xcap") ? strlen(".xcap") : 0);

	return g_strdup_printf("%.*s.screen.png", length, trace);
}

static void
save_screen(const ExperimentRun *run)
{
	g_autofree char *path = experiment_screenshot(run->trace);
	g_autoptr(GError) error = NULL;

	if (run->screen && !g_str_equal(run->trace, "-") && !screen_save(run->screen, path, &error))
		cli_say("there is no screenshot: %s", error->message);
}

static bool
run_in_sandbox(void *data, void *result, GError **error)
{
	ExperimentRun *run = data;
	RunOutcome *outcome = result;

	if (run->experiment->loader_log) {
		g_setenv("LD_DEBUG", "libs", TRUE);
		g_setenv("LD_DEBUG_OUTPUT", run->experiment->loader_log, TRUE);
	}
	if (!set_up(run, error) || !start_command(run, error))
		return false;

	bool succeeded = await_ending(run, &outcome->ending, error);

	/* What the command sent last may still be on its way to the screen. */
	if (succeeded && outcome->ending == ENDING_EXIT) {
		process_signal_descendants(run->sniffer, SIGTERM);
		drain(run, DRAINED_NS, NULL);
	}
	outcome->paused = run->sniffer->pause_signals > 0;
	outcome->emulator = emulator_state(run->emulator);
	outcome->screen_changed_ns = run->started_up_ns
	                                     ?: run->screen ? screen_changed_ns(run->screen)
	                                                    : 0;
	outcome->n_actions = run->stopwatch ? stopwatch_read(run->stopwatch, outcome->actions) : 0;
	if (succeeded && (outcome->ending == ENDING_SETTLED || outcome->ending == ENDING_DRIVEN))
		pause_sniffer(run);
	save_screen(run);
	stop_command(run);
	outcome->status = status_of(run, outcome->ending);
	return succeeded;
}

bool
experiment_run(const Experiment *experiment, const char *trace, int stdout_fd, RunOutcome *outcome,
               GError **error)
{
	ExperimentRun run = { .experiment = experiment, .trace = trace, .stdout_fd = stdout_fd };

	return sandbox_run(run_in_sandbox, &run, outcome, sizeof(*outcome), error);
}
