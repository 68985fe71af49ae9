/* A program to attach to: subject PATTERN [COUNT]. It connects, prints a line, and runs the pattern
 * and prints a line for each line that it reads. It aborts if anything is not as it should be. */
#undef NDEBUG
#include <X11/Xlib.h>
#include <assert.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include <xcb/bigreq.h>
#include <xcb/xcb.h>

enum {
	THREADS = 4,
	DEPTH = 8, /* of the pipeline */
	SIDE = 128,
};

static xcb_connection_t *connection;
static Display *display;
static xcb_window_t window, child_window;
static xcb_gcontext_t gc;
static xcb_atom_t known_atom, private_atom;
static atomic_bool finished;
static atomic_long signals_got;
static long count;

static xcb_atom_t
intern(const char *name)
{
	xcb_intern_atom_reply_t *reply = xcb_intern_atom_reply(
		connection, xcb_intern_atom(connection, false, strlen(name), name), NULL);
	xcb_atom_t atom = reply->atom;

	free(reply);
	return atom;
}

static xcb_window_t
create_window(xcb_window_t parent)
{
	xcb_window_t id = xcb_generate_id(connection);

	xcb_create_window(connection, 0, id, parent, 0, 0, SIDE, SIDE, 0, 0, 0, 0, NULL);
	return id;
}

static void
open_display(void)
{
	char name[32];

	connection = xcb_connect(NULL, NULL);
	assert(!xcb_connection_has_error(connection));
	window = create_window(xcb_setup_roots_iterator(xcb_get_setup(connection)).data->root);
	child_window = create_window(window);
	gc = xcb_generate_id(connection);
	xcb_create_gc(connection, gc, window, 0, NULL);
	xcb_get_extension_data(connection, &xcb_big_requests_id);
	snprintf(name, sizeof(name), "document-%d", getpid());
	known_atom = intern("_NET_WM_NAME");
	private_atom = intern(name);
}

__attribute__((noinline)) static void
await_geometry(xcb_get_geometry_cookie_t cookie)
{
	xcb_get_geometry_reply_t *reply = xcb_get_geometry_reply(connection, cookie, NULL);

	assert(reply && reply->width == SIDE && reply->sequence == (uint16_t)cookie.sequence);
	free(reply);
}

static void *
serial(void *unused)
{
	for (long i = 0; i < count && !finished; i++)
		await_geometry(xcb_get_geometry(connection, window));
	return NULL;
}

static void
threads(void)
{
	pthread_t ids[THREADS];

	for (int i = 0; i < THREADS; i++)
		pthread_create(&ids[i], NULL, serial, NULL);
	for (int i = 0; i < THREADS; i++)
		pthread_join(ids[i], NULL);
}

/* As in Qt, this does all the reading, so others wait on a futex. */
static void *
read_events(void *unused)
{
	for (void *event; (event = xcb_wait_for_event(connection));)
		free(event);
	return NULL;
}

/* Like queries, evenly spaced, some always unanswered: the replies alone cannot show how many. Each
 * asks for the name of another atom, so a test can tell whether they were paired rightly. */
static void *
pipeline(void *unused)
{
	xcb_get_atom_name_cookie_t cookies[DEPTH];

	for (unsigned i = 0; !finished; i++) {
		if (i >= DEPTH)
			free(xcb_get_atom_name_reply(connection, cookies[i % DEPTH], NULL));
		cookies[i % DEPTH] = xcb_get_atom_name(connection, XCB_ATOM_PRIMARY + i % 3);
		xcb_flush(connection);
		usleep(200);
	}
	return NULL;
}

/* Xlib blocks on the request before the one that it wants, with or without a reply of its own. */
static void
use_xlib(void)
{
	for (long i = 0; i < count; i++) {
		if (i % 3 == 0)
			XNoOp(display);
		XSync(display, False);
	}
}

static void
use_names(void)
{
	xcb_delete_property(connection, child_window, known_atom);
	xcb_delete_property(connection, child_window, private_atom);
	create_window(window);
	free(xcb_big_requests_enable_reply(connection, xcb_big_requests_enable(connection), NULL));
}

static void
put_images(void)
{
	static uint8_t pixels[4 * SIDE * SIDE];

	for (long i = 0; i < count; i++)
		xcb_put_image(connection, XCB_IMAGE_FORMAT_Z_PIXMAP, window, gc, SIDE, SIDE, 0, 0,
		              0, 24, sizeof(pixels), pixels);
	await_geometry(xcb_get_geometry(connection, window));
}

static void
make_calls(void)
{
	await_geometry(xcb_get_geometry(connection, window));
	for (long i = 0; i < count; i++)
		getppid();
	await_geometry(xcb_get_geometry(connection, window));
}

static void
run_child(bool connects)
{
	pid_t child = fork();
	int status;

	if (child == 0 && connects) {
		open_display();
		serial(NULL);
		_exit(7);
	}
	if (child == 0)
		_exit(execl("/bin/sh", "sh", "-c", "exit 7", NULL));
	assert(waitpid(child, &status, WUNTRACED) == child);
	assert(WIFEXITED(status) && WEXITSTATUS(status) == 7);
}

static void
count_signal(int number)
{
	signals_got++;
}

/* A signal that a thread sends itself is handled before the call returns. */
static void *
send_signals(void *unused)
{
	signal(SIGRTMIN, count_signal);
	for (long sent = 1; !finished; sent++) {
		raise(SIGRTMIN);
		assert(signals_got == sent);
		if (sent % 64 == 0)
			assert(usleep(500) == 0);
	}
	return NULL;
}

static void *
start_children(void *unused)
{
	while (!finished) {
		run_child(false);
		assert(poll(NULL, 0, 5) == 0);
	}
	return NULL;
}

static void *
start_threads(void *unused)
{
	for (count = 5; !finished; assert(usleep(2000) == 0))
		threads();
	return NULL;
}

static void
run(const char *pattern)
{
	if (!strcmp(pattern, "serial") || !strcmp(pattern, "reader"))
		serial(NULL);
	else if (!strcmp(pattern, "threads"))
		threads();
	else if (!strcmp(pattern, "xlib"))
		use_xlib();
	else if (!strcmp(pattern, "names"))
		use_names();
	else if (!strcmp(pattern, "images"))
		put_images();
	else if (!strcmp(pattern, "calls"))
		make_calls();
	else if (!strcmp(pattern, "child"))
		run_child(true);
	else if (!strcmp(pattern, "sleep"))
		poll(&(struct pollfd){ xcb_get_file_descriptor(connection), POLLIN, 0 }, 1, count);
}

int
main(int argc, char **argv)
{
	/* These run from the start until the input ends. */
	static const struct {
		const char *pattern;
		void *(*run)(void *);
	} background[] = {
		{ "stream", serial },      { "pipeline", pipeline },   { "load", send_signals },
		{ "load", start_threads }, { "load", start_children },
	};
	pthread_t ids[sizeof(background) / sizeof(*background)], reader;
	size_t n_threads = 0;
	char byte;
	ssize_t length;

	assert(argc > 1);
	count = argc > 2 ? strtol(argv[2], NULL, 10) : INT32_MAX;
	open_display();
	if (!strcmp(argv[1], "xlib"))
		display = XOpenDisplay(NULL);
	if (!strcmp(argv[1], "reader") || !strcmp(argv[1], "load"))
		pthread_create(&reader, NULL, read_events, NULL);
	for (size_t i = 0; i < sizeof(background) / sizeof(*background); i++) {
		if (!strcmp(argv[1], background[i].pattern))
			pthread_create(&ids[n_threads++], NULL, background[i].run, NULL);
	}
	while (write(STDOUT_FILENO, "\n", 1) == 1 && (length = read(STDIN_FILENO, &byte, 1))) {
		assert(length == 1);
		run(argv[1]);
	}
	finished = true;
	while (n_threads > 0)
		pthread_join(ids[--n_threads], NULL);
	return 0;
}
