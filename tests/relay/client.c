/* An X client whose round trips are known. Usage: client SCENARIO [COUNT]. */
#include <dlfcn.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/select.h>
#include <sys/shm.h>
#include <sys/wait.h>
#include <unistd.h>
#include <xcb/shm.h>
#include <xcb/xcb.h>
#include <xcb/xcbext.h>

enum {
	SEGMENT_SIZE = 4096,
};

int client_run(const char *scenario, int count);

static xcb_window_t
root_of(xcb_connection_t *x)
{
	return xcb_setup_roots_iterator(xcb_get_setup(x)).data->root;
}

static inline __attribute__((always_inline)) void
ask_focus(xcb_connection_t *x)
{
	free(xcb_get_input_focus_reply(x, xcb_get_input_focus(x), NULL)); /* the wait */
}

static __attribute__((noinline)) void
serial(xcb_connection_t *x, int count)
{
	for (int i = 0; i < count; i++)
		ask_focus(x); /* the loop */
}

/* More replies than libxcb reads at once. */
static void
batch(xcb_connection_t *x, int count)
{
	unsigned first = xcb_get_input_focus(x).sequence;

	for (int i = 1; i < count; i++)
		xcb_get_input_focus(x);
	for (int i = 0; i < count; i++)
		free(xcb_get_input_focus_reply(x, (xcb_get_input_focus_cookie_t){ first + i },
		                               NULL));
}

static void
checked(xcb_connection_t *x, int count)
{
	for (int i = 0; i < count; i++)
		free(xcb_request_check(x, xcb_no_operation_checked(x)));
}

/* The client never blocks for a reply here, but it could not go on without it. */
static void
prefetch(xcb_connection_t *x, int count)
{
	for (int i = 0; i < count; i++) {
		xcb_get_input_focus_cookie_t cookie = xcb_get_input_focus(x);

		/* The error comes after the reply, so by then libxcb holds that. */
		xcb_free_pixmap(x, 0);
		xcb_flush(x);
		free(xcb_wait_for_event(x));
		free(xcb_get_input_focus_reply(x, cookie, NULL));
	}
}

static void
give_socket_back(void *data)
{
}

/* Sends as Xlib does, and has the reply read before it waits, as by Qt's reading thread. */
static void
overtaken(xcb_connection_t *x, int count)
{
	for (int i = 0; i < count; i++) {
		xcb_get_input_focus_request_t query = { XCB_GET_INPUT_FOCUS, 0, 1 };
		xcb_free_pixmap_request_t mistake = { XCB_FREE_PIXMAP, 0, 2, 0 };
		struct iovec requests[] = { { &query, sizeof(query) },
			                    { &mistake, sizeof(mistake) } };
		xcb_generic_error_t *error;
		uint64_t sent;

		xcb_take_socket(x, give_socket_back, NULL, 0, &sent);
		xcb_writev(x, requests, 2, 2);
		free(xcb_wait_for_event(x));
		free(xcb_wait_for_reply64(x, sent + 1, &error));
	}
}

static void *
read_one_event(void *x)
{
	free(xcb_wait_for_event(x));
	return NULL;
}

/* As in Qt, another thread does the reading. */
static void
threaded(xcb_connection_t *x, int count)
{
	pthread_t reader;

	pthread_create(&reader, NULL, read_one_event, x);
	serial(x, count - 1);
	/* The error that ends the reader shares the last round trip; alone it would be one more. */
	xcb_free_pixmap(x, 0);
	serial(x, 1);
	pthread_join(reader, NULL);
}

static void
never(xcb_connection_t *x, int count)
{
	for (int i = 0; i < count; i++) {
		xcb_discard_reply(x, xcb_get_input_focus(x).sequence);
		xcb_flush(x);
		usleep(500);
	}
}

/* Keeps 20 queries in flight. */
static void
window(xcb_connection_t *x, int count)
{
	for (unsigned i = 1; i <= (unsigned)count + 19; i++) {
		if (i <= (unsigned)count)
			xcb_get_input_focus(x);
		xcb_flush(x);
		if (i >= 20)
			free(xcb_wait_for_reply(x, i - 19, NULL));
	}
}

static void
by_dlsym(xcb_connection_t *x, int count)
{
	__typeof__(xcb_wait_for_reply) *wait =
		dlsym(dlopen("libxcb.so.1", RTLD_NOW), "xcb_wait_for_reply");

	for (int i = 0; i < count; i++)
		free(wait(x, xcb_get_input_focus(x).sequence, NULL));
}

/* Waits for each reply in a loop of its own. */
static void
own_loop(xcb_connection_t *x, int count)
{
	for (int i = 0; i < count; i++) {
		unsigned x_seq = xcb_get_input_focus(x).sequence;
		void *reply;

		xcb_flush(x);
		while (!xcb_poll_for_reply(x, x_seq, &reply, NULL))
			poll(&(struct pollfd){ xcb_get_file_descriptor(x), POLLIN, 0 }, 1, -1);
		free(reply);
	}
}

static void *
ask_hundred_times(void *x)
{
	for (int i = 0; i < 100; i++)
		free(xcb_get_geometry_reply(x, xcb_get_geometry(x, root_of(x)), NULL));
	return NULL;
}

static void
two_threads(xcb_connection_t *x, int count)
{
	pthread_t other;

	pthread_create(&other, NULL, ask_hundred_times, x);
	serial(x, count);
	pthread_join(other, NULL);
}

static void *
cause_error_soon(void *x)
{
	usleep(100000);
	xcb_free_pixmap(x, 0);
	xcb_flush(x);
	return NULL;
}

/* Four sleeps that time out, one that an error ends, and one that does not end. */
static void
sleeps(xcb_connection_t *x, int count)
{
	int fd = xcb_get_file_descriptor(x);
	struct pollfd member = { fd, POLLIN, 0 };
	const struct timespec timeout = { .tv_nsec = 5000000 };
	pthread_t other;
	fd_set set;

	poll(&member, 1, 5);
	ppoll(&member, 1, &timeout, NULL);
	FD_ZERO(&set);
	FD_SET(fd, &set);
	select(fd + 1, &set, NULL, NULL, &(struct timeval){ .tv_usec = 5000 });
	FD_SET(fd, &set);
	pselect(fd + 1, &set, NULL, NULL, &timeout, NULL);
	poll(NULL, 0, 5);
	serial(x, count);
	pthread_create(&other, NULL, cause_error_soon, x);
	free(xcb_wait_for_event(x));
	ualarm(100000, 0);
	xcb_wait_for_event(x);
}

static void
forked(xcb_connection_t *x, int count)
{
	serial(x, count);
	if (fork() == 0)
		_exit(client_run("serial", count));
	wait(NULL);
	serial(x, count);
}

static void
flood(xcb_connection_t *x, int count)
{
	for (int i = 0; i < count; i++)
		xcb_no_operation(x);
	ask_focus(x);
}

/* Prints whether the server could write into the segment, or else the code of its error. */
static void
try_segment(xcb_connection_t *x, const char *kind, xcb_shm_seg_t segment, uint8_t *memory,
            xcb_generic_error_t *error)
{
	if (error) {
		printf("%s error %d\n", kind, error->error_code);
		free(error);
		return;
	}
	memory[0] = 0xaa;
	free(xcb_shm_get_image_reply(x,
	                             xcb_shm_get_image(x, root_of(x), 0, 0, 1, 1, ~0U,
	                                               XCB_IMAGE_FORMAT_Z_PIXMAP, segment, 0),
	                             NULL));
	printf("%s %s\n", kind, memory[0] == 0xaa ? "untouched" : "shared");
}

static uint8_t *
map_segment(int fd)
{
	return mmap(NULL, SEGMENT_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
}

static void
share(xcb_connection_t *x, int count)
{
	int id = shmget(IPC_PRIVATE, SEGMENT_SIZE, 0600);
	uint8_t *memory = shmat(id, NULL, 0);
	xcb_shm_seg_t segment = xcb_generate_id(x);

	shmctl(id, IPC_RMID, NULL);
	try_segment(x, "sysv", segment, memory,
	            xcb_request_check(x, xcb_shm_attach_checked(x, segment, id, 0)));

	int fd = memfd_create("segment", 0);

	if (ftruncate(fd, SEGMENT_SIZE) < 0)
		abort();
	memory = map_segment(fd);
	segment = xcb_generate_id(x);
	try_segment(x, "sent", segment, memory,
	            xcb_request_check(x, xcb_shm_attach_fd_checked(x, segment, fd, 0)));

	xcb_generic_error_t *error = NULL;

	segment = xcb_generate_id(x);

	xcb_shm_create_segment_reply_t *reply = xcb_shm_create_segment_reply(
		x, xcb_shm_create_segment(x, segment, SEGMENT_SIZE, 0), &error);

	if (reply)
		memory = map_segment(*xcb_shm_create_segment_reply_fds(x, reply));
	try_segment(x, "received", segment, memory, error);
	free(reply);
}

/* Prints how many of its connections failed. Only one is open at a time. */
static int
reopen(int count)
{
	int failed = 0;

	for (int i = 0; i < count; i++) {
		xcb_connection_t *x = xcb_connect(NULL, NULL);

		ask_focus(x);
		failed += xcb_connection_has_error(x) != 0;
		xcb_disconnect(x);
	}
	printf("%d\n", failed);
	return 0;
}

static xcb_window_t
create_window(xcb_connection_t *x, uint32_t events)
{
	xcb_window_t id = xcb_generate_id(x);

	xcb_create_window(x, 0, id, root_of(x), 0, 0, 200, 100, 0, XCB_WINDOW_CLASS_INPUT_OUTPUT, 0,
	                  XCB_CW_EVENT_MASK, &events);
	return id;
}

/* As toolkits get the server's time. */
static __attribute__((noinline)) void
await_properties(xcb_connection_t *x, int count)
{
	xcb_window_t id = create_window(x, XCB_EVENT_MASK_PROPERTY_CHANGE);

	for (int i = 0; i < count; i++) {
		xcb_change_property(x, XCB_PROP_MODE_APPEND, id, XCB_ATOM_WM_NAME, XCB_ATOM_STRING,
		                    8, 0, NULL);
		xcb_flush(x);
		free(xcb_wait_for_event(x));
	}
}

static __attribute__((noinline)) void
send_images(xcb_connection_t *x, int count)
{
	static const uint8_t pixels[200 * 100 * 4];
	xcb_window_t id = create_window(x, 0);
	xcb_gcontext_t gc = xcb_generate_id(x);

	xcb_create_gc(x, gc, id, 0, NULL);
	for (int i = 0; i < count; i++)
		xcb_put_image(x, XCB_IMAGE_FORMAT_Z_PIXMAP, id, gc, 200, 100, 0, 0, 0, 24,
		              sizeof(pixels), pixels);
	serial(x, 1);
}

static void
fill(uint8_t *bytes, size_t length, int noisy)
{
	for (size_t i = 0; i < length; i++)
		bytes[i] = noisy ? random() : 0;
}

static void
receive_own_event(xcb_connection_t *x, xcb_window_t id, uint8_t code, int noisy)
{
	uint8_t event[32];

	fill(event, sizeof(event), noisy);
	event[0] = code;
	xcb_send_event(x, 0, id, 0, (const char *)event);
	xcb_flush(x);
	free(xcb_wait_for_event(x));
}

static void
sent_events(xcb_connection_t *x, int noisy)
{
	xcb_window_t id = create_window(x, 0);

	for (int i = 0; i < 1000; i++)
		receive_own_event(x, id, XCB_MOTION_NOTIFY, noisy);
}

static void
after_key(xcb_connection_t *x, int noisy)
{
	xcb_window_t id = create_window(x, 0);
	uint8_t text[50000];

	receive_own_event(x, id, XCB_KEY_PRESS, 0);
	fill(text, sizeof(text), noisy);
	xcb_change_property(x, XCB_PROP_MODE_REPLACE, id, XCB_ATOM_WM_NAME, XCB_ATOM_STRING, 8,
	                    sizeof(text), text);
	serial(x, 1);
}

/* Says that it is connected, and goes on when standard input ends. */
static void
paused(xcb_connection_t *x, int count)
{
	puts("connected");
	fflush(stdout);
	getchar();
	serial(x, count);
}

int
client_run(const char *scenario, int count)
{
	static const struct {
		const char *name;
		void (*run)(xcb_connection_t *x, int count);
	} scenarios[] = {
		{ "serial", serial },
		{ "batch", batch },
		{ "checked", checked },
		{ "prefetch", prefetch },
		{ "threaded", threaded },
		{ "forked", forked },
		{ "overtaken", overtaken },
		{ "flood", flood },
		{ "share", share },
		{ "paused", paused },
		{ "never", never },
		{ "window", window },
		{ "dlsym", by_dlsym },
		{ "own-loop", own_loop },
		{ "two-threads", two_threads },
		{ "sleeps", sleeps },
		{ "events", await_properties },
		{ "images", send_images },
		{ "sent-events", sent_events },
		{ "after-key", after_key },
	};

	if (strcmp(scenario, "reopen") == 0)
		return reopen(count);

	xcb_connection_t *x = xcb_connect(NULL, NULL);

	for (size_t i = 0; i < sizeof(scenarios) / sizeof(*scenarios); i++) {
		if (!xcb_connection_has_error(x) && strcmp(scenario, scenarios[i].name) == 0)
			scenarios[i].run(x, count);
	}

	int status = xcb_connection_has_error(x) ? 3 : 0;

	xcb_disconnect(x);
	return status;
}

int
main(int argc, char **argv)
{
	return argc > 1 ? client_run(argv[1], argc > 2 ? atoi(argv[2]) : 1) : 2;
}
