/* The traced processes, and which of their descriptors are X connections. A connection is known by
 * its inode, so it is followed through dup() and fork() without either being watched. */
#include "capture/attach/descriptors.h"

#include <stdio.h>
#include <stdlib.h>

#include "common/clock.h"
#include "common/process.h"

struct TracedProcesses {
	ObservationQueue *queue;
	GHashTable *by_pid;
	GPtrArray *sockets;
};

TracedProcesses *
traced_processes_new(ObservationQueue *queue)
{
	TracedProcesses *all = g_new(TracedProcesses, 1);

	*all = (TracedProcesses){ queue, g_hash_table_new(NULL, NULL), g_ptr_array_new() };
	return all;
}

void
traced_processes_free(TracedProcesses *all)
{
	g_hash_table_unref(all->by_pid);
	g_ptr_array_unref(all->sockets);
	g_free(all);
}

static void
observe(const TracedProcess *process, Observation observation, const void *body)
{
	observation.pid = process->pid;
	observation.time_ns = clock_now_ns();
	observations_put(process->all->queue, observation, body);
}

TracedSocket *
traced_socket_find(TracedProcesses *all, uint64_t inode)
{
	for (unsigned i = 0; inode && i < all->sockets->len; i++) {
		TracedSocket *socket = all->sockets->pdata[i];

		if (socket->peer.inode == inode)
			return socket;
	}
	return NULL;
}

TracedSocket *
traced_socket_new(TracedProcess *holder, const XPeer *peer)
{
	TracedSocket *socket;

	if (traced_socket_find(holder->all, peer->inode))
		return NULL;
	socket = g_new(TracedSocket, 1);
	*socket = (TracedSocket){ .peer = *peer, .holder = holder };
	observations_init(&socket->reads);
	g_ptr_array_add(holder->all->sockets, socket);
	return socket;
}

static uint32_t
find_ancestor(const TracedProcess *process)
{
	for (uint32_t pid = process->pid; (pid = process_parent(pid));) {
		const TracedProcess *above =
			g_hash_table_lookup(process->all->by_pid, GUINT_TO_POINTER(pid));

		if (above && above->was_client)
			return pid;
	}
	return 0;
}

void
traced_socket_announce(TracedSocket *socket, bool from_start)
{
	TracedProcess *holder = socket->holder;
	g_autofree char *maps = process_read(holder->pid, "maps", NULL);
	g_autofree char *name = process_name(holder->pid);
	ObservedSocket body = { socket->peer, from_start, maps && strstr(maps, "/libxcb"),
		                find_ancestor(holder), "" };

	g_strlcpy(body.program, name ?: "", sizeof(body.program));
	socket->announced = holder->was_client = true;
	socket->uses_libxcb = body.uses_libxcb;
	observe(holder, (Observation){ OBSERVED_OPEN, sizeof(body), .socket = socket->peer.inode },
	        &body);
}

void
traced_socket_drop(TracedSocket *socket)
{
	TracedProcesses *all = socket->holder->all;

	observations_move(all->queue, &socket->reads);
	observe(socket->holder, (Observation){ OBSERVED_CLOSE, .socket = socket->peer.inode },
	        NULL);
	observations_clear(&socket->reads);
	g_ptr_array_remove(all->sockets, socket);
	g_free(socket);
}

static gboolean
holds(void *pid, void *process, void *socket)
{
	return process_holds_socket(GPOINTER_TO_UINT(pid), ((TracedSocket *)socket)->peer.inode);
}

/* A connection lasts while any traced process holds it. */
static void
find_holders(TracedProcess *former, uint64_t inode)
{
	TracedProcesses *all = former->all;

	for (unsigned i = all->sockets->len; i-- > 0;) {
		TracedSocket *socket = all->sockets->pdata[i];
		TracedProcess *holder;

		if (socket->holder != former || (inode && socket->peer.inode != inode) ||
		    (former->n_threads && process_holds_socket(former->pid, socket->peer.inode)))
			continue;
		holder = g_hash_table_find(all->by_pid, holds, socket);
		if (holder)
			socket->holder = holder;
		else
			traced_socket_drop(socket);
	}
}

TracedProcess *
traced_process_hold(TracedProcesses *all, uint32_t pid)
{
	TracedProcess *process = g_hash_table_lookup(all->by_pid, GUINT_TO_POINTER(pid));

	if (!process) {
		process = g_new(TracedProcess, 1);
		*process = (TracedProcess){ all, pid, .inodes = g_hash_table_new(NULL, NULL),
			                    .epolls = g_hash_table_new_full(NULL, NULL, NULL,
			                                                    g_free) };
		g_hash_table_insert(all->by_pid, GUINT_TO_POINTER(pid), process);
	}
	process->n_threads++;
	return process;
}

void
traced_process_release(TracedProcess *process)
{
	if (--process->n_threads > 0)
		return;
	g_hash_table_remove(process->all->by_pid, GUINT_TO_POINTER(process->pid));
	find_holders(process, 0);
	observe(process, (Observation){ .kind = OBSERVED_MAPS }, NULL);
	g_hash_table_unref(process->inodes);
	g_hash_table_unref(process->epolls);
	g_free(process);
}

TracedSocket *
traced_process_socket(TracedProcess *process, int fd)
{
	void *inode;

	if (fd < 0 || process->all->sockets->len == 0)
		return NULL;
	if (!g_hash_table_lookup_extended(process->inodes, GINT_TO_POINTER(fd), NULL, &inode)) {
		inode = GSIZE_TO_POINTER(process_socket(process->pid, fd));
		g_hash_table_insert(process->inodes, GINT_TO_POINTER(fd), inode);
	}
	return traced_socket_find(process->all, GPOINTER_TO_SIZE(inode));
}

const EpollWatch *
traced_process_epoll(TracedProcess *process, int fd)
{
	EpollWatch *watch = g_hash_table_lookup(process->epolls, GINT_TO_POINTER(fd));

	if (watch)
		return watch;

	g_autofree char *name = g_strdup_printf("fdinfo/%d", fd);
	g_autofree char *info = process_read(process->pid, name, NULL);

	watch = g_new(EpollWatch, 1);
	*watch = (EpollWatch){ .fd = -1 };
	for (char *at = info; at && (at = strstr(at, "tfd:"));) {
		int member = (int)strtol(at + strlen("tfd:"), &at, 10);
		const char *data = strstr(at, "data:");

		if (data && traced_process_socket(process, member))
			*watch = (EpollWatch){ member, strtoull(data + strlen("data:"), NULL, 16) };
	}
	g_hash_table_insert(process->epolls, GINT_TO_POINTER(fd), watch);
	return watch;
}

void
traced_process_forget(TracedProcess *process, int fd)
{
	void *inode = NULL;
	bool met = g_hash_table_lookup_extended(process->inodes, GINT_TO_POINTER(fd), NULL, &inode);

	if (fd < 0) {
		g_hash_table_remove_all(process->inodes);
		g_hash_table_remove_all(process->epolls);
	}
	g_hash_table_remove(process->inodes, GINT_TO_POINTER(fd));
	g_hash_table_remove(process->epolls, GINT_TO_POINTER(fd));
	if (fd < 0 || (met && inode))
		find_holders(process, GPOINTER_TO_SIZE(inode));
}
