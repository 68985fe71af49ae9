/* Flushing, rotation, marks and the status line of a live recording. */
#include "capture/controls.h"

#include <glib-unix.h>
#include <stdio.h>
#include <sys/ioctl.h>

#include "common/cli.h"

enum {
	TICK_MS = 200,
};

typedef struct {
	int64_t time_ns;
	TraceMarkKind mark;
} PendingMark;

struct Controls {
	Recording *recording;
	int64_t lag_ns;
	GQueue marks;
	bool paused;
	bool status_shown;
	unsigned sources[3];
};

void
controls_advance(Controls *controls, int64_t time_ns)
{
	while (controls->marks.head &&
	       ((PendingMark *)controls->marks.head->data)->time_ns <= time_ns) {
		g_autofree PendingMark *pending = g_queue_pop_head(&controls->marks);

		trace_writer_mark(controls->recording->writer, pending->time_ns,
		                  (TraceMark){ .kind = pending->mark });
	}
}

static void
hide_status(Controls *controls)
{
	if (controls->status_shown)
		fputs("\r\033[K", stderr);
	controls->status_shown = false;
}

/* Not over a command's output, nor from the background. */
static void
show_status(Controls *controls)
{
	const Recording *recording = controls->recording;
	g_autofree char *description = NULL;
	g_autofree char *line = NULL;
	struct winsize size = { 0 };

	if (recording->options->quiet || recording->options->command || recording->failed ||
	    tcgetpgrp(STDERR_FILENO) != getpgrp())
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

	controls_advance(controls, g_get_real_time() * 1000 - controls->lag_ns);
	recording_flush(controls->recording);
	recording_rotate(controls->recording);
	show_status(controls);
	return G_SOURCE_CONTINUE;
}

static void
set_mark(Controls *controls, TraceMarkKind mark, const char *announcement)
{
	PendingMark pending = { g_get_real_time() * 1000, mark };

	g_queue_push_tail(&controls->marks, g_memdup2(&pending, sizeof(pending)));
	controls_advance(controls, pending.time_ns - controls->lag_ns);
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
	recording_flush(recording);
	return controls;
}

void
controls_free(Controls *controls)
{
	if (!controls)
		return;
	controls_advance(controls, INT64_MAX);
	hide_status(controls);
	for (size_t i = 0; i < G_N_ELEMENTS(controls->sources); i++)
		g_source_remove(controls->sources[i]);
	/* A late mark must not kill us while we finish the trace. */
	signal(SIGUSR1, SIG_IGN);
	signal(SIGUSR2, SIG_IGN);
	g_free(controls);
}
