/* The command that xcap wraps: its start, its signals and its exit status. */
#include "capture/command.h"

#include <errno.h>
#include <glib-unix.h>
#include <signal.h>
#include <spawn.h>
#include <sys/eventfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/cli.h"

static const int caught_signals[] = { SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM };

struct Command {
	Controls *controls;
	CommandEnded ended;
	void *data;
	unsigned watch;
	struct sigaction previous[G_N_ELEMENTS(caught_signals)];
};

/* Shared with the signal handler, so there is one command at a time. */
static volatile sig_atomic_t running_pid, interrupted;
static int child_ended_fd = -1;

static void
on_signal(int number, siginfo_t *info, void *context)
{
	int saved_errno = errno;
	/* The terminal sends its keys to the whole process group, the command included. */
	bool from_keyboard = info->si_code == SI_KERNEL && number != SIGHUP;

	if (number == SIGCHLD) {
		eventfd_write(child_ended_fd, 1);
	} else {
		interrupted |= number != SIGHUP;
		if (running_pid > 0 && !from_keyboard)
			kill(running_pid, number);
	}
	errno = saved_errno;
}

/* Under nohup, SIGHUP stays ignored, for the command too. SIGINT does not, although a script's
 * background jobs start with it ignored, because scripts use it to end a recording. */
static void
catch_signals(Command *command)
{
	struct sigaction action = { .sa_sigaction = on_signal,
		                    .sa_flags = SA_SIGINFO | SA_RESTART | SA_NOCLDSTOP };

	for (size_t i = 0; i < G_N_ELEMENTS(caught_signals); i++) {
		sigaction(caught_signals[i], NULL, &command->previous[i]);
		if (command->previous[i].sa_handler != SIG_IGN || caught_signals[i] != SIGHUP)
			sigaction(caught_signals[i], &action, NULL);
	}
}

/* Every child is reaped, because the relay adopts the orphans of the command. */
static gboolean
reap_children(int fd, GIOCondition condition, void *data)
{
	Command *command = data;
	eventfd_t count;
	int status;

	eventfd_read(fd, &count);
	for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
		if (pid != running_pid)
			continue;
		running_pid = 0;
		controls_mark(command->controls, TRACE_MARK_EXIT);
		command->ended(command->data,
		               WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status));
	}
	return G_SOURCE_CONTINUE;
}

/* Not g_spawn: the command must inherit our descriptors and ignored signals, as from a shell. */
static int
spawn(char **argv, char **envp)
{
	posix_spawnattr_t attributes;
	sigset_t all, mask, ignored_for_our_output;
	pid_t pid;

	sigemptyset(&ignored_for_our_output);
	sigaddset(&ignored_for_our_output, SIGPIPE);
	sigaddset(&ignored_for_our_output, SIGXFSZ);

	/* A signal must wait until there is a process id to pass it on to. */
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &mask);

	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigdefault(&attributes, &ignored_for_our_output);
	posix_spawnattr_setsigmask(&attributes, &mask);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);
	int problem = posix_spawnp(&pid, argv[0], NULL, &attributes, argv, envp ? envp : environ);
	posix_spawnattr_destroy(&attributes);

	running_pid = problem ? 0 : pid;
	pthread_sigmask(SIG_SETMASK, &mask, NULL);
	return problem;
}

static const char *
spawn_remedy(const char *program, int problem)
{
	if (problem == ENOEXEC)
		return "; a script needs a #! line";
	if (problem == ENOENT && strchr(program, ' '))
		return "; give the program and its arguments as separate words, or use sh -c";
	return problem == ENOENT ? "; check its spelling and PATH" : "";
}

Command *
command_start(char **argv, char **envp, Controls *controls, CommandEnded ended, void *data,
              GError **error)
{
	g_assert(child_ended_fd < 0);
	child_ended_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (child_ended_fd < 0) {
		fail(error, "cannot run %s: %s", argv[0], g_strerror(errno));
		return NULL;
	}

	g_autoptr(Command) command = g_new0(Command, 1);

	command->controls = controls;
	command->ended = ended;
	command->data = data;
	command->watch = g_unix_fd_add(child_ended_fd, G_IO_IN, reap_children, command);
	interrupted = false;
	catch_signals(command);
	controls_mark(controls, TRACE_MARK_LAUNCH);

	int problem = spawn(argv, envp);

	if (problem) {
		fail(error, "cannot run %s: %s%s", argv[0], g_strerror(problem),
		     spawn_remedy(argv[0], problem));
		return NULL;
	}
	return g_steal_pointer(&command);
}

void
command_free(Command *command)
{
	if (!command)
		return;
	for (size_t i = 0; i < G_N_ELEMENTS(caught_signals); i++)
		sigaction(caught_signals[i], &command->previous[i], NULL);
	g_source_remove(command->watch);
	close(child_ended_fd);
	child_ended_fd = -1;
	running_pid = 0;
	g_free(command);
}

bool
command_take_interruption(Command *command)
{
	return __atomic_exchange_n(&interrupted, false, __ATOMIC_RELAXED);
}
