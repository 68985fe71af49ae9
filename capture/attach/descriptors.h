/* The traced processes, and which of their descriptors are X connections. For the tracer's thread.
 */
#pragma once

#include "capture/attach/observations.h"

typedef struct TracedProcesses TracedProcesses;

typedef struct {
	TracedProcesses *all;
	uint32_t pid;
	unsigned n_threads;
	GHashTable *inodes; /* by descriptor, of those met so far; 0 for no socket */
	GHashTable *epolls; /* by descriptor: EpollWatch */
	bool was_client;
	bool maps_observed; /* since it last mapped code */
} TracedProcess;

typedef struct {
	XPeer peer;
	TracedProcess *holder;
	bool announced; /* it has had its OBSERVED_OPEN */
	bool uses_libxcb;
	bool written; /* since we attached */
	/* One thread may read an answer before we see another's write return. So reads are put
	 * aside while any write is in progress. */
	unsigned n_writing;
	ObservationQueue reads;
} TracedSocket;

typedef struct {
	int fd;        /* of an X connection, or -1 */
	uint64_t data; /* that its events bear */
} EpollWatch;

TracedProcesses *traced_processes_new(ObservationQueue *queue);
void traced_processes_free(TracedProcesses *all);

/* Each thread holds its process. */
TracedProcess *traced_process_hold(TracedProcesses *all, uint32_t pid);
void traced_process_release(TracedProcess *process);

/* The X connection behind a descriptor, or NULL. */
TracedSocket *traced_process_socket(TracedProcess *process, int fd);
const EpollWatch *traced_process_epoll(TracedProcess *process, int fd);
/* The descriptor has been closed or replaced; -1 stands for any. */
void traced_process_forget(TracedProcess *process, int fd);

/* Follows a socket that may be an X connection. NULL if it is followed already. */
TracedSocket *traced_socket_new(TracedProcess *holder, const XPeer *peer);
TracedSocket *traced_socket_find(TracedProcesses *all, uint64_t inode);
void traced_socket_announce(TracedSocket *socket, bool from_start);
void traced_socket_drop(TracedSocket *socket);
