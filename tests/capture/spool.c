/* The spool between a live recording and its pipe. */
#include "capture/spool.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

enum {
	LIMIT = 64 << 20,
	SLACK = 1 << 20, /* for what the pipes hold */
};

static void
test_holds_up_to_its_limit_and_delivers_that(void)
{
	static char bytes[1 << 16];
	size_t written = 0, delivered = 0;
	ssize_t length;
	int ends[2];

	g_assert_no_errno(pipe(ends));

	Spool *spool = spool_new(&ends[1], NULL);

	while ((length = write(ends[1], bytes, sizeof(bytes))) > 0 && written < 2 * LIMIT)
		written += length;
	g_assert_cmpint(errno, ==, EPIPE);
	g_assert_cmpuint(written, <, LIMIT + SLACK);
	close(ends[1]);

	while (delivered < LIMIT && (length = read(ends[0], bytes, sizeof(bytes))) > 0)
		delivered += length;
	g_assert_cmpuint(delivered, >=, LIMIT);
	close(ends[0]);
	spool_finish(spool);
}

int
main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	signal(SIGPIPE, SIG_IGN);
	g_test_add_func("/spool/limit", test_holds_up_to_its_limit_and_delivers_that);
	return g_test_run();
}
