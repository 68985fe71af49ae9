/* The namespaces of a run. When it ends, the kernel kills every process in them. */
#include "lab/sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <linux/securebits.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/capability.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/cli.h"
#include "common/clock.h"

/* Not 0: as root, sshd would try to change to accounts that the sandbox lacks. */
#define GUEST_ID 1000
#define GUEST_PASSWD SANDBOX_SCRATCH "/passwd"

/* How long the sandbox may take to finish its trace once asked to stop. */
#define STOP_TIMEOUT_NS (30 * SECOND)

/* In memory that the sandbox shares with its parent. */
typedef struct {
	bool succeeded;
	char message[2048];
	max_align_t result[];
} SandboxReply;

static int stop_signal;

static sigset_t
awaited_signals(void)
{
	const int signals[] = { SIGCHLD, SIGINT,          SIGTERM,        SIGUSR1,
		                SIGUSR2, SANDBOX_SIGUSR1, SANDBOX_SIGUSR2 };
	struct sigaction hangup;
	sigset_t set;

	sigemptyset(&set);
	for (size_t i = 0; i < G_N_ELEMENTS(signals); i++)
		sigaddset(&set, signals[i]);
	/* Blocking it would undo nohup. */
	if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
		sigaddset(&set, SIGHUP);
	return set;
}

sigset_t
sandbox_block_signals(void)
{
	sigset_t set = awaited_signals(), before;

	signal(SIGCHLD, SIG_DFL);
	sigprocmask(SIG_BLOCK, &set, &before);
	return before;
}

int
sandbox_next_signal(int64_t timeout_ns)
{
	sigset_t set = awaited_signals();
	struct timespec timeout = clock_timespec(timeout_ns);
	int received = sigtimedwait(&set, NULL, &timeout);

	if (received == SIGINT || received == SIGTERM || received == SIGHUP)
		stop_signal = received;
	return MAX(received, 0);
}

int
sandbox_stop_signal(void)
{
	return stop_signal;
}

int
sandbox_failure(const GError *error)
{
	if (!stop_signal)
		return cli_failure(error);
	cli_say("interrupted");
	return 128 + stop_signal;
}

static bool
fail_without_namespaces(GError **error)
{
	const char *reason = g_strerror(errno);

	return fail(
		error,
		"this system does not let you use user namespaces (%s). Allow them with sysctl "
		"(user.max_user_namespaces=10000; kernel.unprivileged_userns_clone=1 on Debian; "
		"kernel.apparmor_restrict_unprivileged_userns=0 on Ubuntu), or start your "
		"container with --privileged. Without them, 'xcap -o app.xcap -- COMMAND' and "
		"'xcapanalyse --predict LINK app.xcap' give a prediction",
		reason);
}

static bool
write_text(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	bool written = fd >= 0 && write(fd, text, strlen(text)) >= 0;

	if (fd >= 0)
		close(fd);
	return written;
}

static bool
map_ids(unsigned uid, unsigned outer_uid, unsigned gid, unsigned outer_gid)
{
	char uid_map[32], gid_map[32];

	snprintf(uid_map, sizeof(uid_map), "%u %u 1", uid, outer_uid);
	snprintf(gid_map, sizeof(gid_map), "%u %u 1", gid, outer_gid);
	return write_text("/proc/self/setgroups", "deny") &&
	       write_text("/proc/self/uid_map", uid_map) &&
	       write_text("/proc/self/gid_map", gid_map);
}

/* Root's xterm gives up if it cannot set its groups, which a user namespace with one account
 * forbids. Here the call succeeds and changes nothing. */
static bool
ignore_setgroups(void)
{
	const bool wide = sizeof(long) == 8;
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, arch)),
		BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, __AUDIT_ARCH_64BIT, wide ? 0 : 3,
		         wide ? 3 : 0),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_setgroups, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = { G_N_ELEMENTS(rules), rules };

	return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW,
	               &filter) == 0;
}

static bool
prepare_namespaces(uid_t uid, gid_t gid, GError **error)
{
	static const char passwd[] = SANDBOX_GUEST
		":x:" G_STRINGIFY(GUEST_ID) ":" G_STRINGIFY(GUEST_ID) "::" SANDBOX_GUEST_HOME
								      ":/bin/sh\n";

	if (!map_ids(uid, uid, gid, gid) ||
	    mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL) < 0 ||
	    mount("tmpfs", SANDBOX_SCRATCH, "tmpfs", MS_NOSUID | MS_NODEV, "mode=700") < 0 ||
	    mkdir(SANDBOX_GUEST_HOME, 0700) < 0 || !write_text(GUEST_PASSWD, passwd) ||
	    (uid == 0 && !ignore_setgroups()))
		return fail_without_namespaces(error);
	return true;
}

/* When this process ends, the kernel kills the rest of its PID namespace. */
_Noreturn static void
run_init(SandboxMain inside, void *data, SandboxReply *reply, int parent_fd, uid_t uid, gid_t gid)
{
	struct pollfd parent = { .fd = parent_fd, .events = POLLIN };
	GError *error = NULL;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (poll(&parent, 1, 0) != 0)
		_exit(EXIT_FAILURE);
	reply->succeeded =
		prepare_namespaces(uid, gid, &error) && inside(data, reply->result, &error);
	if (error)
		g_strlcpy(reply->message, error->message, sizeof(reply->message));
	_exit(EXIT_SUCCESS);
}

static void
await_init(pid_t init)
{
	int64_t kill_ns = INT64_MAX;

	while (waitpid(init, NULL, WNOHANG) == 0) {
		int received = sandbox_next_signal(SECOND);

		if (received == SIGUSR1 || received == SIGUSR2) {
			kill(init, received == SIGUSR1 ? SANDBOX_SIGUSR1 : SANDBOX_SIGUSR2);
		} else if (received && received == stop_signal) {
			kill(init, received);
			kill_ns = MIN(kill_ns, clock_now_ns() + STOP_TIMEOUT_NS);
		}
		if (clock_now_ns() > kill_ns)
			kill(init, SIGKILL);
	}
	/* Ctrl-C goes to both processes, and the other may have ended before we saw it. */
	sandbox_next_signal(0);
}

bool
sandbox_run(SandboxMain inside, void *data, void *result, size_t result_size, GError **error)
{
	size_t size = sizeof(SandboxReply) + result_size;
	SandboxReply *reply =
		mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	uid_t uid = geteuid();
	gid_t gid = getegid();
	bool succeeded = false;

	if (reply == MAP_FAILED)
		return fail(error, "out of memory");
	g_strlcpy(reply->message, "the laboratory was killed", sizeof(reply->message));

	sigset_t before = sandbox_block_signals();
	int self = syscall(SYS_pidfd_open, getpid(), 0);
	pid_t init = syscall(SYS_clone, CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNS | SIGCHLD, NULL,
	                     NULL, NULL, NULL);

	if (init == 0)
		run_init(inside, data, reply, self, uid, gid);
	if (init < 0) {
		fail_without_namespaces(error);
	} else {
		await_init(init);
		memcpy(result, reply->result, result_size);
		succeeded = reply->succeeded || fail(error, "%s", reply->message);
	}
	close(self);
	munmap(reply, size);
	sigprocmask(SIG_SETMASK, &before, NULL);
	return succeeded;
}

bool
sandbox_become_guest(void)
{
	uid_t uid = geteuid();
	gid_t gid = getegid();

	/* nscd would answer from the real /etc/passwd. */
	return unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0 && map_ids(GUEST_ID, uid, GUEST_ID, gid) &&
	       mount(GUEST_PASSWD, "/etc/passwd", NULL, MS_BIND, NULL) == 0 &&
	       mount("tmpfs", "/tmp", "tmpfs", 0, NULL) == 0 &&
	       (mount("tmpfs", "/var/run/nscd", "tmpfs", 0, NULL) == 0 || errno == ENOENT) &&
	       chdir(SANDBOX_GUEST_HOME) == 0;
}

bool
sandbox_drop_capabilities(int kept)
{
	cap_t capabilities = cap_init();
	bool dropped = prctl(PR_SET_SECUREBITS, SECBIT_NOROOT | SECBIT_NOROOT_LOCKED) == 0;

	for (cap_value_t each = 0; each < cap_max_bits(); each++)
		dropped &= each == kept || cap_drop_bound(each) == 0;
	for (cap_flag_t set = CAP_EFFECTIVE; kept >= 0 && set <= CAP_INHERITABLE; set++)
		cap_set_flag(capabilities, set, 1, &kept, CAP_SET);
	dropped = dropped && cap_set_proc(capabilities) == 0 &&
	          (kept < 0 || cap_set_ambient(kept, CAP_SET) == 0);
	cap_free(capabilities);
	return dropped;
}
