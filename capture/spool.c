/* Keeps output in memory for as long as the reader of its pipe is not reading. */
#include "capture/spool.h"

#include <errno.h>
#include <glib-unix.h>
#include <limits.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdint.h>
#include <unistd.h>

#include "common/cli.h"

enum {
	PIECE_SIZE = PIPE_BUF, /* which a pipe that is ready takes without blocking */
	MAX_HELD_MIB = 64,
};

struct Spool {
	int in, out;
	GQueue pieces; /* of GBytes */
	size_t held;
	atomic_int failure;
	GThread *thread;
};

static void
stop_taking(Spool *spool)
{
	if (spool->in >= 0)
		close(spool->in);
	spool->in = -1;
}

static void
take_piece(Spool *spool)
{
	uint8_t bytes[PIECE_SIZE];
	ssize_t length = TEMP_FAILURE_RETRY(read(spool->in, bytes, sizeof(bytes)));

	if (length <= 0) {
		stop_taking(spool);
		return;
	}
	g_queue_push_tail(&spool->pieces, g_bytes_new(bytes, length));
	spool->held += length;
	if (spool->held > MAX_HELD_MIB << 20) {
		cli_say("the reader of the output is %d MiB behind; write to a file", MAX_HELD_MIB);
		stop_taking(spool);
	}
}

static void
give_piece(Spool *spool)
{
	g_autoptr(GBytes) piece = g_queue_pop_head(&spool->pieces);
	size_t length;
	const void *bytes = g_bytes_get_data(piece, &length);

	spool->held -= length;
	if (TEMP_FAILURE_RETRY(write(spool->out, bytes, length)) < 0)
		spool->failure = errno;
}

static void *
run(void *data)
{
	Spool *spool = data;

	while (!spool->failure && (spool->in >= 0 || spool->held)) {
		struct pollfd ends[] = { { spool->in, POLLIN, 0 },
			                 { spool->out, spool->held ? POLLOUT : 0, 0 } };

		poll(ends, G_N_ELEMENTS(ends), -1);
		if (ends[0].revents)
			take_piece(spool);
		if (ends[1].revents && spool->held)
			give_piece(spool);
		else if (ends[1].revents && spool->in >= 0)
			spool->failure = EPIPE;
	}
	stop_taking(spool);
	return NULL;
}

Spool *
spool_new(int *fd, GError **error)
{
	int ends[2];

	if (!g_unix_open_pipe(ends, FD_CLOEXEC, error))
		return NULL;

	Spool *spool = g_new0(Spool, 1);

	spool->in = ends[0];
	spool->out = *fd;
	spool->thread = g_thread_new("spool", run, spool);
	*fd = ends[1];
	return spool;
}

bool
spool_reader_has_gone(const Spool *spool)
{
	return spool->failure == EPIPE;
}

int
spool_finish(Spool *spool)
{
	g_thread_join(spool->thread);

	int failure = spool->failure;

	g_queue_clear_full(&spool->pieces, (GDestroyNotify)g_bytes_unref);
	close(spool->out);
	g_free(spool);
	return failure;
}
