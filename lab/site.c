/* One of the two machines, as a pair of network and IPC namespaces. */
#include "lab/site.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>

#include "common/cli.h"

typedef struct {
	const Site *site;
	GThreadFunc function;
	void *data;
} SiteCall;

/* Returns errno, or 0. */
static void *
make_namespaces(void *data)
{
	Site *site = data;

	if (unshare(CLONE_NEWNET | CLONE_NEWIPC) < 0 ||
	    (site->net_fd = open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC)) < 0 ||
	    (site->ipc_fd = open("/proc/thread-self/ns/ipc", O_RDONLY | O_CLOEXEC)) < 0)
		return GINT_TO_POINTER(errno);
	return NULL;
}

bool
site_init(Site *site, GError **error)
{
	/* In a thread of its own, since there is no way back to the first network namespace. */
	int failure = GPOINTER_TO_INT(g_thread_join(g_thread_new("site", make_namespaces, site)));

	return !failure || fail(error, "cannot make a network namespace: %s", g_strerror(failure));
}

bool
site_enter(const Site *site)
{
	return setns(site->net_fd, CLONE_NEWNET) == 0 && setns(site->ipc_fd, CLONE_NEWIPC) == 0;
}

static void *
call_there(void *data)
{
	SiteCall *call = data;

	return site_enter(call->site) ? call->function(call->data) : NULL;
}

void *
site_call(const Site *site, GThreadFunc function, void *data)
{
	SiteCall call = { site, function, data };

	return g_thread_join(g_thread_new("site", call_there, &call));
}
