/* Gives up what was needed only to open the capture. */
#include "capture/privileges.h"

#include <cap-ng.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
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

/* This empties the inheritable set, and with it the ambient one: all that exec passes on. */
static bool
keep_override_in(unsigned sets)
{
	capng_clear(CAPNG_SELECT_CAPS);
	if (sets)
		capng_update(CAPNG_ADD, sets, CAP_DAC_OVERRIDE);
	return capng_apply(CAPNG_SELECT_CAPS) == 0;
}

bool
privileges_keep_inspection(void)
{
	Invoker invoker;
	bool able = capng_get_caps_process() == 0 &&
	            capng_have_capability(CAPNG_PERMITTED, CAP_SYS_PTRACE) &&
	            capng_have_capability(CAPNG_PERMITTED, CAP_DAC_READ_SEARCH);

	if (find_invoker(&invoker) && !become(invoker, true))
		return false;
	capng_clear(CAPNG_SELECT_CAPS);
	if (able)
		capng_updatev(CAPNG_ADD, CAPNG_PERMITTED | CAPNG_EFFECTIVE, CAP_SYS_PTRACE,
		              CAP_DAC_READ_SEARCH, -1);
	return capng_apply(CAPNG_SELECT_CAPS) == 0;
}

static bool
needs_override(const PathNeed *needs, size_t n_needs)
{
	if (capng_get_caps_process() < 0 ||
	    !capng_have_capability(CAPNG_PERMITTED, CAP_DAC_OVERRIDE) ||
	    !keep_override_in(CAPNG_PERMITTED))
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
	    !keep_override_in(needs_override(needs, n_needs) ? CAPNG_PERMITTED | CAPNG_EFFECTIVE
	                                                     : 0))
		return fail(error, "cannot drop privileges: %s", g_strerror(errno));
	return true;
}
