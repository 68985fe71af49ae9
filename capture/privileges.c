/* Gives up what was needed only to open the capture. */
#include "capture/privileges.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <sys/capability.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/cli.h"

typedef struct {
	uid_t uid;
	gid_t gid;
} Invoker;

static bool
read_id(const char *variable, unsigned *id)
{
	const char *text = g_getenv(variable);
	guint64 number;

	if (!text || !g_ascii_string_to_unsigned(text, 10, 0, UINT32_MAX - 1, &number, NULL))
		return false;
	*id = number;
	return true;
}

static bool
find_invoker(Invoker *invoker)
{
	if (geteuid() != 0 || !read_id("SUDO_UID", &invoker->uid) ||
	    !read_id("SUDO_GID", &invoker->gid) || invoker->uid == 0)
		return false;

	/* The variables outlive the entry to a user namespace, in which that user may not exist. */
	setfsuid(invoker->uid);
	return (uid_t)setfsuid(0) == invoker->uid;
}

void
privileges_hand_over(int fd)
{
	Invoker invoker;
	struct stat status;

	if (find_invoker(&invoker) && fstat(fd, &status) == 0 && S_ISREG(status.st_mode) &&
	    fchown(fd, invoker.uid, invoker.gid) < 0)
		cli_say("the trace stays root's: %s", g_strerror(errno));
}

void
privileges_restore_environment(void)
{
	Invoker invoker;
	const struct passwd *account = find_invoker(&invoker) ? getpwuid(invoker.uid) : NULL;

	if (account) {
		g_setenv("HOME", account->pw_dir, true);
		g_setenv("USER", account->pw_name, true);
		g_setenv("LOGNAME", account->pw_name, true);
	}
}

/* With `keep`, this thread's permitted capabilities stay, for the caller to choose from. */
static bool
become(Invoker invoker, bool keep)
{
	const struct passwd *account = getpwuid(invoker.uid);

	return (account ? initgroups(account->pw_name, invoker.gid) : setgroups(0, NULL)) == 0 &&
	       prctl(PR_SET_KEEPCAPS, keep) == 0 && setgid(invoker.gid) == 0 &&
	       setuid(invoker.uid) == 0;
}

bool
privileges_become(unsigned uid, unsigned gid, GError **error)
{
	return geteuid() != 0 || uid == 0 || become((Invoker){ uid, gid }, false) ||
	       fail(error, "cannot drop privileges: %s", g_strerror(errno));
}

bool
privileges_are_roots_own(void)
{
	Invoker invoker;

	return geteuid() == 0 && !find_invoker(&invoker);
}

/* `text` is as for setcap(8). This empties the inheritable set, and with it the ambient one: all
 * that exec passes on. It fails if a capability is not permitted now. */
static bool
keep_only(const char *text)
{
	cap_t capabilities = cap_from_text(text);
	bool kept = cap_set_proc(capabilities) == 0;

	cap_free(capabilities);
	return kept;
}

bool
privileges_keep_inspection(void)
{
	Invoker invoker;

	return (!find_invoker(&invoker) || become(invoker, true)) &&
	       (keep_only("cap_sys_ptrace,cap_dac_read_search=pe") || keep_only("="));
}

static bool
needs_override(const PathNeed *needs, size_t n_needs)
{
	if (!keep_only("cap_dac_override=p"))
		return false;
	for (const PathNeed *need = needs; need < needs + n_needs; need++) {
		if (need->path && faccessat(AT_FDCWD, need->path, need->mode, AT_EACCESS) < 0)
			return true;
	}
	return false;
}

bool
privileges_drop(const PathNeed *needs, size_t n_needs, GError **error)
{
	Invoker invoker;

	if ((find_invoker(&invoker) && !become(invoker, true)) ||
	    !keep_only(needs_override(needs, n_needs) ? "cap_dac_override=pe" : "="))
		return fail(error, "cannot drop privileges: %s", g_strerror(errno));
	return true;
}
