/* Flushing, rotation, marks and the status line of a live recording. */
#include "capture/controls.h"

#include <errno.h>
#include <glib-unix.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/ioctl.h>

#include "capture/marks.h"
#include "common/cli.h"

enum {
	TICK_MS = 200,
	TICK_NS = TICK_MS * 1000000,
};

static const int stop_signals[] = { SIGINT, SIGTERM, SIGHUP };
static const int job_signals[] = { SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT };

typedef struct {
	int64_t time_ns;
	TraceMarkKind mark;
	char *name; /* or NULL */
} PendingMark;

struct Controls {
	Recording *recording;
	int64_t lag_ns;
	GQueue marks;
	MarkListener *listener; /* or NULL */
	bool paused;
	bool status_shown;
	unsigned sources[3];
};

/* Times on the monotonic clock, shared with the signal handler. */
static struct {
	_Atomic int64_t ticked_ns, stopping_ns;   /* the second is 0 unless we are about to stop */
	_Atomic int64_t stopped_ns, continued_ns; /* of the last stop; the first is 0 once marked */
} job;

/* SIGSTOP cannot be caught. It shows as a SIGCONT long after the last tick. */
static void
on_job_signal(int number)
{
	int saved_errno = errno;
	int64_t now_ns = clock_now_ns();

	if (number != SIGCONT) {
		struct sigaction ours;

		job.stopping_ns = now_ns;
		sigaction(number, &(struct sigaction){ .sa_handler = SIG_DFL }, &ours);
		raise(number);
		sigaction(number, &ours, NULL);
	} else if (job.stopping_ns || now_ns - job.ticked_ns > 2 * (int64_t)TICK_NS) {
		job.continued_ns = now_ns;
		job.stopped_ns = MAX(job.stopping_ns, job.ticked_ns);
		job.stopping_ns = 0;
		job.ticked_ns = now_ns;
	}
	errno = saved_errno;
}

static void
catch_job_signals(void)
{
	const struct sigaction action = { .sa_handler = on_job_signal,
		                          .sa_flags = SA_RESTART | SA_NODEFER };

	job.ticked_ns = clock_now_ns();
	for (size_t i = 0; i < G_N_ELEMENTS(job_signals); i++) {
		struct sigaction previous;

		/* The command must inherit a signal that is ignored. */
		sigaction(job_signals[i], NULL, &previous);
		if (previous.sa_handler != SIG_IGN)
			sigaction(job_signals[i], &action, NULL);
	}
}

static gboolean
on_stop_signal(void *stopped)
{
	*(bool *)stopped = true;
	return G_SOURCE_CONTINUE;
}

void
controls_catch_stop_signals(bool *stopped)
{
	for (size_t i = 0; i < G_N_ELEMENTS(stop_signals); i++) {
		struct sigaction action;

		sigaction(stop_signals[i], NULL, &action);
		/* nohup(1) has ignored it for a reason. */
		if (stop_signals[i] != SIGHUP || action.sa_handler != SIG_IGN)
			g_unix_signal_add(stop_signals[i], on_stop_signal, stopped);
	}
}

static void
queue_mark(Controls *controls, int64_t time_ns, TraceMarkKind mark, const char *name)
{
	PendingMark *pending = g_new(PendingMark, 1);

	*pending = (PendingMark){ time_ns, mark, g_strdup(name) };
	g_queue_push_tail(&controls->marks, pending);
}

static void
queue_stop(Controls *controls)
{
	const LiveClock *clock = &controls->recording->clock;

	if (G_LIKELY(!job.stopped_ns))
		return;
	queue_mark(controls, live_clock_convert(clock, atomic_exchange(&job.stopped_ns, 0)),
	           TRACE_MARK_STOP, NULL);
	queue_mark(controls, live_clock_convert(clock, job.continued_ns), TRACE_MARK_CONTINUE,
	           NULL);
}

int64_t
controls_continued_ns(void)
{
	return job.continued_ns;
}

static void
mark_now(Controls *controls, TraceMarkKind mark, const char *name)
{
	int64_t now_ns = live_clock_now(&controls->recording->clock);

	queue_stop(controls);
	queue_mark(controls, now_ns, mark, name);
	job.ticked_ns = clock_now_ns();
	controls_advance(controls, now_ns - controls->lag_ns);
}

void
controls_mark(Controls *controls, TraceMarkKind mark)
{
	mark_now(controls, mark, NULL);
}

static void
on_named_mark(void *controls, const char *name)
{
	mark_now(controls, TRACE_MARK_USER, name);
}

void
controls_advance(Controls *controls, int64_t time_ns)
{
	queue_stop(controls);
	while (controls->marks.head &&
	       ((PendingMark *)controls->marks.head->data)->time_ns <= time_ns) {
		g_autofree PendingMark *pending = g_queue_pop_head(&controls->marks);

		trace_writer_mark(controls->recording->writer, pending->time_ns,
		                  (TraceMark){ pending->mark, pending->name });
		g_free(pending->name);
		if (controls->recording->printer &&
		    (pending->mark == TRACE_MARK_PAUSE || pending->mark == TRACE_MARK_RESUME))
			printer_pause(controls->recording->printer,
			              pending->mark == TRACE_MARK_PAUSE);
	}
}

static void
hide_status(Controls *controls)
{
	if (controls->status_shown)
		fputs("\r\033[K", stderr);
	controls->status_shown = false;
}

/* Not over a command's output or printed messages, nor from the background. */
static void
show_status(Controls *controls)
{
	const Recording *recording = controls->recording;
	g_autofree char *description = NULL;
	g_autofree char *line = NULL;
	struct winsize size = { 0 };

	if (recording->options->quiet || recording->options->command || recording->printer ||
	    recording->failed || tcgetpgrp(STDERR_FILENO) != getpgrp())
		return;
	ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
	description = recording_describe(recording);
	line = g_strdup_printf("%s: %s", controls->paused ? "paused" : "recording", description);
	/* The cursor goes back to the start, so that an error message covers the line. */
	fprintf(stderr, "%.*s\033[K\r", size.ws_col ? size.ws_col - 1 : 79, line);
	controls->status_shown = true;
}

static gboolean
tick(void *data)
{
	Controls *controls = data;

	job.ticked_ns = clock_now_ns();
	job.stopping_ns = 0; /* a process group without a shell is not stopped */
	controls_advance(controls, live_clock_now(&controls->recording->clock) - controls->lag_ns);
	recording_flush(controls->recording);
	recording_rotate(controls->recording);
	show_status(controls);
	return G_SOURCE_CONTINUE;
}

static void
set_mark(Controls *controls, TraceMarkKind mark, const char *announcement)
{
	controls_mark(controls, mark);
	hide_status(controls);
	if (!controls->recording->options->quiet)
		cli_say("%s", announcement);
}

static gboolean
on_mark_signal(void *data)
{
	set_mark(data, TRACE_MARK_USER, "mark set");
	return G_SOURCE_CONTINUE;
}

static gboolean
on_pause_signal(void *data)
{
	Controls *controls = data;

	controls->paused = !controls->paused;
	if (controls->paused)
		set_mark(controls, TRACE_MARK_PAUSE, "paused; SIGUSR2 resumes");
	else
		set_mark(controls, TRACE_MARK_RESUME, "resumed");
	return G_SOURCE_CONTINUE;
}

Controls *
controls_new(Recording *recording, int64_t lag_ns)
{
	Controls *controls = g_new0(Controls, 1);

	controls->recording = recording;
	controls->lag_ns = lag_ns;
	controls->sources[0] = g_timeout_add(TICK_MS, tick, controls);
	controls->sources[1] = g_unix_signal_add(SIGUSR1, on_mark_signal, controls);
	controls->sources[2] = g_unix_signal_add(SIGUSR2, on_pause_signal, controls);
	controls->listener = mark_listener_new(on_named_mark, controls);
	if (!controls->listener)
		cli_say("xcap --mark cannot reach this recording: /dev/shm: %s", g_strerror(errno));
	if (recording->options->command)
		catch_job_signals();
	recording_flush(recording);
	return controls;
}

void
controls_free(Controls *controls)
{
	if (!controls)
		return;
	mark_listener_free(controls->listener);
	controls_advance(controls, INT64_MAX);
	hide_status(controls);
	for (size_t i = 0; i < G_N_ELEMENTS(controls->sources); i++)
		g_source_remove(controls->sources[i]);
	/* A late mark must not kill us while we finish the trace. */
	signal(SIGUSR1, SIG_IGN);
	signal(SIGUSR2, SIG_IGN);
	g_free(controls);
}
