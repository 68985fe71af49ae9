/* Notes whose each sniffed connection is. The kernel tells anyone a socket's user and inode, but
 * finding the process that holds it takes capabilities that are nearly root's. So a child keeps
 * those, and does nothing else; the process that parses packets has none. */
#include "capture/live/owners.h"

#include <errno.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capture/privileges.h"
#include "common/cli.h"
#include "common/process.h"

typedef struct {
	uint32_t uid, inode;
} OwnerQuery;

typedef struct {
	uint32_t pid; /* 0 if none was found */
	char program[256];
} OwnerAnswer;

struct SocketOwners {
	int diag_fd, child_fd;
	pid_t child;
	/* A trace of one's own programs alone names no user. These are the open connections whose
	 * uid is withheld, or NULL once another user has been seen. */
	GHashTable *withheld;
};

static bool
holds_socket(uint32_t pid, OwnerQuery query)
{
	g_autofree char *folder = g_strdup_printf("/proc/%u", pid);
	struct stat status;

	return stat(folder, &status) == 0 && status.st_uid == query.uid &&
	       process_holds_socket(pid, query.inode);
}

/* Its children may have inherited the socket, and have lower ids once those have wrapped round. */
static OwnerAnswer
find_process(OwnerQuery query)
{
	g_autoptr(GArray) pids = process_list(0, NULL);
	OwnerAnswer answer = { 0 };

	for (unsigned i = 0; i < pids->len && !answer.pid; i++) {
		int pid = g_array_index(pids, int, i);
		bool first = holds_socket(pid, query) && !holds_socket(process_parent(pid), query);
		g_autofree char *name = first ? process_name(pid) : NULL;

		if (name) {
			answer.pid = pid;
			g_strlcpy(answer.program, name, sizeof(answer.program));
		}
	}
	return answer;
}

/* Signals meant for the sniffer may reach its whole group. This ends when the sniffer does. */
_Noreturn static void
answer_queries(int fd)
{
	OwnerQuery query;
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	close(STDOUT_FILENO);
	if (!privileges_keep_inspection())
		_exit(EXIT_FAILURE);
	while (recv(fd, &query, sizeof(query), 0) == sizeof(query)) {
		OwnerAnswer answer = find_process(query);

		send(fd, &answer, sizeof(answer), 0);
	}
	_exit(EXIT_SUCCESS);
}

SocketOwners *
socket_owners_new(GError **error)
{
	SocketOwners *owners;
	int ends[2];
	pid_t child;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0 ||
	    (child = fork()) < 0) {
		fail(error, "cannot start a process: %s", g_strerror(errno));
		return NULL;
	}
	close(ends[child != 0]);
	if (child == 0)
		answer_queries(ends[1]);
	owners = g_new(SocketOwners, 1);
	*owners = (SocketOwners){ socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG),
		                  ends[0], child, g_hash_table_new(NULL, NULL) };
	return owners;
}

void
socket_owners_free(SocketOwners *owners)
{
	if (!owners)
		return;
	close(owners->diag_fd);
	close(owners->child_fd);
	waitpid(owners->child, NULL, 0);
	g_clear_pointer(&owners->withheld, g_hash_table_unref);
	g_free(owners);
}

/* Where there is no such connection, the kernel gives the socket that listens at `local`. */
static bool
find_socket(const SocketOwners *owners, bool ipv6, const RecorderEnd *local,
            const RecorderEnd *remote, struct inet_diag_msg *found)
{
	size_t skipped = ipv6 ? 0 : 12;
	struct {
		struct nlmsghdr header;
		struct inet_diag_req_v2 body;
	} request = {
		{ sizeof(request), SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST, 0, 0 },
		{ .sdiag_family = ipv6 ? AF_INET6 : AF_INET,
		  .sdiag_protocol = IPPROTO_TCP,
		  .id = { htons(local->port), htons(remote->port),
		          .idiag_cookie = { INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE } } },
	};
	struct {
		struct nlmsghdr header;
		struct inet_diag_msg body;
	} reply;

	memcpy(request.body.id.idiag_src, local->address + skipped, 16 - skipped);
	memcpy(request.body.id.idiag_dst, remote->address + skipped, 16 - skipped);
	if (send(owners->diag_fd, &request, sizeof(request), 0) < 0 ||
	    recv(owners->diag_fd, &reply, sizeof(reply), 0) != sizeof(reply) ||
	    reply.header.nlmsg_type != SOCK_DIAG_BY_FAMILY)
		return false;
	*found = reply.body;
	/* A socket that its program has closed has no inode, and no user. */
	return found->idiag_inode && found->id.idiag_dport == htons(remote->port);
}

/* As sshd makes one: it listens on loopback alone, and as the user. */
static bool
is_private_display(const struct inet_diag_msg *listener)
{
	return listener->idiag_uid != 0 &&
	       (listener->idiag_family == AF_INET6
	                ? IN6_IS_ADDR_LOOPBACK((const struct in6_addr *)listener->id.idiag_src)
	                : listener->id.idiag_src[0] == htonl(INADDR_LOOPBACK));
}

static void
note_own_uid(void *connection, void *value, void *data)
{
	recorder_trace(connection)->uid = getuid();
	recorder_client(connection, recorder_trace(connection)->pid, NULL, false);
}

static void
on_opened(void *data, RecorderConnection *connection, const RecorderEnds *ends)
{
	SocketOwners *owners = data;
	bool ipv6 = ends->flags & TRACE_CONNECTION_IPV6;
	struct inet_diag_msg found;
	OwnerAnswer answer = { 0 };

	if (find_socket(owners, ipv6, &ends->client, &ends->server, &found)) {
		OwnerQuery query = { found.idiag_uid, found.idiag_inode };

		if (send(owners->child_fd, &query, sizeof(query), 0) > 0)
			recv(owners->child_fd, &answer, sizeof(answer), 0);
	} else if (!find_socket(owners, ipv6, &ends->server, &(RecorderEnd){ 0 }, &found) ||
	           !is_private_display(&found)) {
		return;
	}

	if (owners->withheld && found.idiag_uid != getuid()) {
		g_hash_table_foreach(owners->withheld, note_own_uid, NULL);
		g_clear_pointer(&owners->withheld, g_hash_table_unref);
	}
	if (owners->withheld)
		g_hash_table_add(owners->withheld, connection);
	else
		recorder_trace(connection)->uid = found.idiag_uid;
	recorder_client(connection, answer.pid, answer.pid ? answer.program : NULL, false);
}

static void
on_closing(void *data, RecorderConnection *connection, int64_t time_ns)
{
	const SocketOwners *owners = data;

	if (owners->withheld)
		g_hash_table_remove(owners->withheld, connection);
}

void
socket_owners_watch(SocketOwners *owners, Recorder *recorder)
{
	recorder_watch(recorder, (RecorderWatcher){ on_opened, NULL, on_closing, owners });
}
