/* The programs that the sandbox's first process starts. All end with the sandbox. */
#include "lab/process.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/cli.h"
#include "common/clock.h"
#include "common/process.h"
#include "common/wayland.h"

#define TICK_NS (5 * MILLISECOND)

enum {
	LOG_TAIL_BYTES = 400,
};

static GPtrArray *processes;
static LabProcess *sniffer;
static int64_t deadline_ns = INT64_MAX;

char *
process_find(const char *program, GError **error)
{
	static const struct {
		const char *program, *package;
	} packages[] = {
		{ "ip", "iproute2" },         { "nxagent", "nxagent" },
		{ "nxproxy", "nxproxy" },     { "openbox", "openbox" },
		{ "ssh", "openssh-client" },  { "ssh-keygen", "openssh-client" },
		{ "sshd", "openssh-server" }, { "vncviewer", "tigervnc-viewer" },
		{ "xauth", "xauth" },         { "xpra", "xpra" },
		{ "Xvfb", "xvfb" },           { "Xvnc", "tigervnc-standalone-server" },
	};
	char *path = g_find_program_in_path(program);

	if (path)
		return path;
	for (size_t i = 0; i < G_N_ELEMENTS(packages); i++) {
		if (!g_str_equal(program, packages[i].program))
			continue;

		/* An ordinary user's PATH lacks the folder of ip and sshd. */
		g_autofree char *system_path = g_build_filename("/usr/sbin", program, NULL);

		if (g_file_test(system_path, G_FILE_TEST_IS_EXECUTABLE))
			return g_steal_pointer(&system_path);
		fail(error, "%s is missing: install the package %s", program, packages[i].package);
		return NULL;
	}
	fail(error, "%s: command not found%s", program,
	     strchr(program, ' ') ? "; give its arguments as separate words, or use sh -c" : "");
	return NULL;
}

static int
capability_of(ProcessRole role)
{
	return role == ROLE_SNIFFER ? CAP_NET_RAW : role == ROLE_ADMINISTRATOR ? CAP_NET_ADMIN : -1;
}

static void
prepare_child(void *data)
{
	const ProcessSpec *spec = data;
	sigset_t none;

	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	if (spec->role == ROLE_SNIFFER) {
		/* GLib would close the descriptor that it copied, even standard error. SIGUSR1 and
		 * SIGUSR2 stay ignored until xcap has its handlers. */
		dup2(spec->stdout_fd, STDOUT_FILENO);
	} else {
		/* Ctrl-C must not end a helper: the link stays up while the trace is finished. */
		setsid();
		signal(SIGUSR1, SIG_DFL);
		signal(SIGUSR2, SIG_DFL);
	}
	if (spec->role == ROLE_DRIVER)
		dup2(STDERR_FILENO, STDOUT_FILENO);
	if (!site_enter(spec->site) || (spec->role == ROLE_GUEST && !sandbox_become_guest()) ||
	    !sandbox_drop_capabilities(capability_of(spec->role))) {
		perror("xcaplab: cannot confine a program");
		_exit(126);
	}
}

static char **
with_settings(char **environment, const char *const *pairs)
{
	for (; pairs && *pairs; pairs += 2)
		environment = g_environ_setenv(environment, pairs[0], pairs[1], TRUE);
	return environment;
}

static char **
environment_for(const ProcessSpec *spec)
{
	char **environment;

	if (spec->role == ROLE_SNIFFER || spec->role == ROLE_DRIVER) {
		/* Marks are for this run, even if xcaplab is itself being recorded. */
		environment =
			g_environ_unsetenv(wayland_disable(g_get_environ()), "XCAP_RECORDING");
	} else {
		environment = with_settings(NULL, WORDS("HOME", (SANDBOX_GUEST_HOME), "PATH",
		                                        g_getenv("PATH") ?: "/usr/bin"));
	}
	environment = g_environ_setenv(environment, "XAUTHORITY", PROCESS_AUTHORITY, TRUE);
	if (spec->display)
		environment = g_environ_setenv(environment, "DISPLAY", spec->display, TRUE);
	return with_settings(environment, spec->environment);
}

static char **
argv_for(const ProcessSpec *spec, const char *path)
{
	char **words = NULL;

	words_append(&words, WORDS(path));
	words_append(&words, spec->argv + 1);
	words_append(&words, spec->more_argv);
	return words;
}

LabProcess *
process_start(const ProcessSpec *spec, GError **error)
{
	g_autofree char *path = process_find(spec->argv[0], error);

	if (!path)
		return NULL;
	if (!processes)
		processes = g_ptr_array_new();

	g_auto(GStrv) argv = argv_for(spec, path);
	g_auto(GStrv) environment = environment_for(spec);
	LabProcess process = {
		.name = g_path_get_basename(path),
		.log = g_strdup_printf(SANDBOX_SCRATCH "/%u.log", processes->len),
	};
	bool logged = spec->role != ROLE_SNIFFER && spec->role != ROLE_DRIVER;
	int log_fd = open(process.log, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
	GSpawnFlags flags = spec->role != ROLE_SNIFFER
	                            ? G_SPAWN_DEFAULT
	                            : G_SPAWN_CHILD_INHERITS_STDIN | G_SPAWN_LEAVE_DESCRIPTORS_OPEN;
	bool started = g_spawn_async_with_fds(
		NULL, argv, environment, flags | G_SPAWN_DO_NOT_REAP_CHILD, prepare_child,
		(void *)spec, &process.pid, -1, logged ? log_fd : -1, logged ? log_fd : -1, error);

	close(log_fd);
	if (!started)
		return NULL;

	LabProcess *kept = g_memdup(&process, sizeof(process));

	g_ptr_array_add(processes, kept);
	if (spec->role == ROLE_SNIFFER)
		sniffer = kept;
	return kept;
}

static char *
read_log(const LabProcess *process)
{
	g_autofree char *log = NULL;

	return g_utf8_make_valid(g_file_get_contents(process->log, &log, NULL, NULL) ? log : "",
	                         -1);
}

static bool
report(const LabProcess *process, const char *problem, GError **error)
{
	g_autofree char *log = g_strstrip(read_log(process));
	size_t length = strlen(log);
	const char *tail = length > LOG_TAIL_BYTES ? log + length - LOG_TAIL_BYTES : log;
	/* A program that refuses its arguments says why first, and then lists them all. */
	int first = tail > log ? MIN(strcspn(log, "\r\n"), LOG_TAIL_BYTES) : 0;

	g_strdelimit(log, "\r\n\t", ' ');
	return fail(error, "%s %s: %.*s%s%s", process->name, problem, first, log,
	            first ? " ... " : "", *tail ? tail : "it gave no reason");
}

static bool
report_end(const LabProcess *process, GError **error)
{
	g_autofree char *problem = g_strdup_printf("ended with status %d", process->status);

	return report(process, problem, error);
}

static void
reap(void)
{
	int status;

	for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
		for (guint i = 0; i < processes->len; i++) {
			LabProcess *process = processes->pdata[i];

			if (process->pid != pid || process->ended)
				continue;
			process->ended = true;
			process->status =
				WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
		}
	}
}

static void
signal_sniffer(int signal_number)
{
	if (!sniffer) {
		cli_say("the signal is ignored: the recording has not begun");
	} else if (!sniffer->ended) {
		kill(sniffer->pid, signal_number);
		sniffer->pause_signals += signal_number == SIGUSR2;
	}
}

bool
process_poll(GError **error)
{
	int received = sandbox_next_signal(TICK_NS);

	if (received == SIGCHLD)
		reap();
	else if (received == SANDBOX_SIGUSR1 || received == SANDBOX_SIGUSR2)
		signal_sniffer(received == SANDBOX_SIGUSR1 ? SIGUSR1 : SIGUSR2);
	if (sandbox_stop_signal())
		return fail(error, "interrupted");
	for (guint i = 0; i < processes->len; i++) {
		const LabProcess *process = processes->pdata[i];

		if (process->required && process->ended)
			return report_end(process, error);
	}
	return true;
}

bool
process_run(const ProcessSpec *spec, GError **error)
{
	LabProcess *process = process_start(spec, error);

	if (!process)
		return false;
	while (!process->ended)
		if (!process_poll(error))
			return false;
	return process->status == 0 || report_end(process, error);
}

bool
process_serve(const ProcessSpec *spec, const char *ready, GError **error)
{
	LabProcess *process = process_start(spec, error);

	if (!process)
		return false;
	process->required = true;
	while (process_poll(error)) {
		g_autofree char *log = read_log(process);

		if (g_regex_match_simple(ready, log, G_REGEX_MULTILINE, 0))
			return true;
		if (clock_now_ns() > deadline_ns)
			return report(process, "did not become ready", error);
	}
	return false;
}

void
process_set_deadline(int64_t time_ns)
{
	deadline_ns = time_ns;
}

static bool
in_helpers_session(pid_t pid)
{
	pid_t session = getsid(pid);

	for (guint i = 0; i < processes->len; i++)
		if (((LabProcess *)processes->pdata[i])->pid == session)
			return true;
	return false;
}

void
process_signal_descendants(const LabProcess *ancestor, int signal_number)
{
	g_autoptr(GArray) pids = process_list(0, NULL);

	/* Process ids rise, so all that is later than the ancestor is its own, or in the session of
	 * a helper or the driver. xcap needs xcap-symbols until the trace is finished. */
	for (guint i = 0; i < pids->len; i++) {
		pid_t pid = g_array_index(pids, int, i);
		g_autofree char *name = process_name(pid);

		if (pid > ancestor->pid && !in_helpers_session(pid) &&
		    g_strcmp0(name, "xcap-symbols") != 0)
			kill(pid, signal_number);
	}
}
