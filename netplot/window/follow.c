/* Follows a recording that is still being made. A thread copies its bytes to a file in memory, and
 * the window reads that again as it grows, unless the user is looking at a part of it. */
#include <sys/mman.h>
#include <unistd.h>

#include "analyse/growing.h"
#include "common/cli.h"
#include "common/output.h"
#include "netplot/window/window.h"

enum {
	INTERVAL_MS = 250,
	SHOWN_S = 30,
	REST_FACTOR = 3, /* after a reading, for each moment that it took */
};

/* It lasts as long as the program, since its thread may be blocked on a pipe. */
typedef struct WindowFollower {
	const char *const *paths;
	int fd;
	int blocks, caught_up, ended; /* atomic */
	GError *error;                /* set before `ended` */
	int blocks_shown;
	int64_t began_us, next_us; /* of the reading in progress, and of the next */
} WindowFollower;

static void
copy_bytes(void *data, const void *bytes, size_t length)
{
	WindowFollower *follower = data;
	int problem = follower->error ? 0 : output_write_all(follower->fd, bytes, length);

	if (problem)
		fail(&follower->error, "cannot keep the recording: %s", g_strerror(problem));
	g_atomic_int_inc(&follower->blocks);
}

static bool
on_pause(void *data, int64_t age_ns)
{
	WindowFollower *follower = data;

	if (age_ns >= 0)
		g_atomic_int_set(&follower->caught_up, true);
	return !follower->error;
}

static void *
copy_recording(void *data)
{
	WindowFollower *follower = data;
	g_autoptr(GError) error = NULL;

	if (!growing_read(
		    follower->paths,
		    &(GrowingSink){ .bytes = copy_bytes, .pause = on_pause, .data = follower },
		    &error) &&
	    !follower->error)
		follower->error = g_steal_pointer(&error);
	g_atomic_int_inc(&follower->blocks);
	g_atomic_int_set(&follower->ended, true);
	return NULL;
}

static bool
is_in_use(const MainWindow *window)
{
	const Area *area = window->area;

	return range_is_set(area->view.zoom.x) || range_is_set(area->selection) ||
	       area->drag.kind != DRAG_NONE || gtk_widget_has_focus(window_part(window, "link"));
}

static void
read_again(MainWindow *window, WindowFollower *follower)
{
	const Timeline *timeline = window->document ? window->document->timeline : NULL;
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", follower->fd);

	follower->began_us = g_get_monotonic_time();
	if (timeline)
		window_reread(window, timeline->predicted ? &timeline->report->cost_link : NULL);
	else
		window_load(window, (const char *[]){ path, NULL });
}

static gboolean
on_tick(void *data)
{
	MainWindow *window = data;
	WindowFollower *follower = window->follower;
	bool ended = g_atomic_int_get(&follower->ended);
	int blocks = g_atomic_int_get(&follower->blocks);
	int64_t now_us = g_get_monotonic_time();

	if (window->jobs[JOB_LOAD])
		return G_SOURCE_CONTINUE;
	if (follower->began_us)
		follower->next_us =
			now_us + REST_FACTOR * (now_us - follower->began_us - INTERVAL_MS * 1000L) -
			INTERVAL_MS * 1000L;
	follower->began_us = 0;
	if (ended && follower->error) {
		window->follower = NULL;
		window_fail(window, follower->error);
	} else if ((ended || g_atomic_int_get(&follower->caught_up)) &&
	           (ended || blocks != follower->blocks_shown) && now_us >= follower->next_us &&
	           !is_in_use(window)) {
		follower->blocks_shown = blocks;
		window->follower = ended ? NULL : follower;
		read_again(window, follower);
	}
	if (!window->follower) {
		window->timers[TIMER_FOLLOW] = 0;
		window->area->view.latest_s = 0;
		g_debug("follow: ended");
	}
	return window->follower != NULL;
}

double
follow_shown_s(const MainWindow *window)
{
	return window->follower ? SHOWN_S : 0;
}

void
follow_stop(MainWindow *window)
{
	window->follower = NULL;
	g_clear_handle_id(&window->timers[TIMER_FOLLOW], g_source_remove);
}

void
follow_start(MainWindow *window, const char *const *paths)
{
	static WindowFollower follower;

	follower = (WindowFollower){ paths, .fd = memfd_create("recording", MFD_CLOEXEC) };
	window->follower = &follower;
	g_thread_unref(g_thread_new("follow", copy_recording, &follower));
	window_after(window, TIMER_FOLLOW, INTERVAL_MS, on_tick);
}
