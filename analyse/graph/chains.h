/* The threads of control behind the connections, and which of them waited for which.
 *
 * A chain is a thread where the trace names threads, or else a process, or else a connection. The
 * trace does not show one chain waiting for another, as for a helper or a lock. So a chain that
 * resumes after another has acted is taken to follow it, unless the two are seen to run at once. */
#pragma once

#include "analyse/graph/graph.h"
#include "common/ring.h"

enum {
	CHAIN_RIVALS = 8,
};

/* A process; or a connection whose process is unknown. */
typedef struct {
	uint32_t pid, ancestor, connection_id;
	unsigned connections;
	GPtrArray *chains;
} ChainGroup;

typedef struct {
	ChainGroup *group;
	uint32_t thread; /* 0 if unknown */
	uint32_t serial;
	const Path *path;
	GList link;                    /* in Chains.recent */
	uint32_t rivals[CHAIN_RIVALS]; /* serials of the chains that it has run beside */
	unsigned n_rivals;
	uint64_t presses; /* when those were found */

	GraphNode *start; /* where it began */
	GraphNode *wrote; /* its last write */
	GraphNode *woken; /* what it has waited for since, or NULL */
	bool asking;      /* `wrote` has a query, not yet answered */

	/* The round trip that `woken` ends, until the next write settles it. */
	GraphWait wait; /* there is none if its connection is NULL */
	GraphNode *wait_from;
	uint64_t wait_write, wait_end_offset;
	uint64_t waited_order; /* what was written before this costs it no further round trip */

	int64_t repair_ns;   /* that the link has spent on retransmissions since `wrote` */
	uint64_t run_bytes;  /* written at one go, up to `wrote` */
	int64_t run_held_ns; /* and for how long the link held them up */
} Chain;

/* All zero has none. */
typedef struct {
	GHashTable *by_pid;
	GQueue recent; /* the last to act first */
	uint32_t serial;
	uint64_t presses; /* each may set clients to work together that ran apart before */
	GraphNode *ended; /* the last act of the last chain to end */
	bool ended_alone; /* it never ran beside another */
} Chains;

ChainGroup *chains_enter(Chains *chains, const TraceConnection *connection);
void chains_leave(Chains *chains, GraphNodes *nodes, ChainGroup *group);
void chains_clear(Chains *chains);

Chain *chains_find(Chains *chains, ChainGroup *group, uint32_t thread);
/* The chain has written, or been woken. */
void chains_touch(Chains *chains, Chain *chain);

static inline GraphNode *
chain_latest(const Chain *chain)
{
	return chain->woken && (!chain->wrote || chain->woken->order > chain->wrote->order)
	               ? chain->woken
	               : chain->wrote;
}

typedef struct {
	const GraphNode *followed; /* the last act of the chain that it waited for, or NULL */
	const Chain *beside;       /* a chain that runs at once with it, or NULL */
} ChainPlace;

/* Places a chain that is about to write the first step of `ahead`, a ring of Step. */
ChainPlace chains_place(Chains *chains, Chain *chain, const Ring *ahead);
