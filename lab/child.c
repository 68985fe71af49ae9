/* The process of one run among several, and its log. */
#include "lab/child.h"

#include <fcntl.h>
#include <glib.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

enum {
	LONGEST_REASON = 1000,
};

pid_t
child_fork(const char *output, const char *log)
{
	const int flags = O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC;
	pid_t parent = getpid(), child = fork();

	if (child != 0)
		return child;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (getppid() != parent)
		_exit(EXIT_FAILURE);
	dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
	dup2(open(output, flags, 0600), STDOUT_FILENO);
	dup2(open(log, flags, 0600), STDERR_FILENO);
	return 0;
}

char *
child_last_words(const char *log)
{
	g_autofree char *text = NULL;

	if (!g_file_get_contents(log, &text, NULL, NULL) || !*g_strstrip(text))
		return NULL;

	const char *line = strrchr(text, '\n') ? strrchr(text, '\n') + 1 : text;

	return g_utf8_make_valid(line, (gssize)strnlen(line, LONGEST_REASON));
}
