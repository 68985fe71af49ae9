/* The dependency graph, as it is handed on: each write and delivery is a node, with edges to the
 * earlier nodes that it waited for. Only the nodes that later ones may depend on are kept. */
#pragma once

#include "analyse/graph/step.h"

typedef struct GraphNode {
	int64_t time_ns; /* in the trace, as the client saw it */
	uint64_t order;  /* among all nodes */
	uint64_t depth;  /* round trips and event waits in series up to it */
	uint32_t slot;   /* small, and shared by no other living node; it can index an array */
	uint32_t references;
	struct GraphNode *next_free;
} GraphNode;

/* "No sooner than `gap_ns` after `node`". The gap is time that no link changes. */
typedef struct {
	const GraphNode *node; /* NULL for no edge */
	int64_t gap_ns;
} GraphEdge;

enum {
	GRAPH_EDGES = 5,
};

typedef struct {
	const Step *step;
	const GraphNode *node;
	const GraphNode *opening; /* if it opens its connection: the moment before the handshake */
	GraphEdge after[GRAPH_EDGES];
	unsigned n_after; /* at least 1 */
	GraphEdge latest; /* "no later than", for a client that another may have started */
	/* From the previous write's arrival, if Nagle's algorithm or a full window held this one.
	 */
	GraphEdge behind;
	/* A poll in a loop with a deadline. It is left out where its last edge, the loop's
	 * timetable, is not its latest. */
	bool optional;
	int64_t pause_ns;   /* the client's own time since it last wrote or was woken */
	bool after_timeout; /* its thread's last sleep on the connection ran out */
	bool polls;         /* it only asks what the write before it asked */
} GraphWrite;

typedef struct {
	const Step *step;
	const GraphNode *node;
	/* The server sent it `gap_ns` after this write reached it or, if that was later, after it
	 * had sent the answer before. With `unprompted`, it comes that long after this node. */
	GraphEdge cause;
	bool unprompted;
	bool asked_for; /* it is an event that the client asked another for */
	/* For a press: the last acts of other chains, each with the same gap as `cause`. */
	const GraphNode *also_after[GRAPH_EDGES];
} GraphDelivery;

/* A wait, with where its time went and what it was for. */
typedef struct {
	Wait wait;
	const Path *path;
	const GraphNode *from, *also_from; /* it begins at the later; the second may be NULL */
	const GraphNode *to;               /* NULL if it is as long on any link */
	Query query; /* the first of its batch; of an event wait, the request */
	const char *event_label;
	int64_t transfer_ns, latency_ns; /* of its first answer */
	int64_t unseen_ns;               /* as in Delivery */
	int64_t server_ns, unread_ns, grabbed_ns;
	uint32_t grabber;
	uint32_t answers;
	uint64_t bytes;
	bool repeat, failed;
	bool for_peer;   /* another client had to act */
	bool unanswered; /* and did not */
	bool hang;       /* it lasted until its connection ended, so lies beyond the duration */
	bool inferred;   /* on a fast link, where it looks the same as no wait */
	bool paced;      /* the same query as the last, after a sleep */
} GraphWait;

/* Pointers last only for the call. A wait comes before the write that ends it. */
typedef struct {
	void (*write)(void *data, const GraphWrite *write);
	void (*delivery)(void *data, const GraphDelivery *delivery);
	void (*wait)(void *data, const GraphWait *wait);
	void *data;
} GraphSink;

/* All zero has no nodes. Slot 0 is the origin, which is time zero on every link. */
typedef struct {
	GPtrArray *all;
	GraphNode *free;
	uint64_t order;
} GraphNodes;

/* The caller holds one reference. */
static inline GraphNode *
graph_node_new(GraphNodes *nodes, int64_t time_ns)
{
	GraphNode *node = nodes->free;

	if (G_LIKELY(node)) {
		nodes->free = node->next_free;
	} else {
		nodes->all = nodes->all ?: g_ptr_array_new_with_free_func(g_free);
		node = g_new(GraphNode, 1);
		node->slot = nodes->all->len;
		g_ptr_array_add(nodes->all, node);
	}
	*node = (GraphNode){ time_ns, ++nodes->order, 0, node->slot, 1, NULL };
	return node;
}

/* Makes `*holder` refer to `node`; either may be NULL. */
static inline void
graph_node_set(GraphNodes *nodes, GraphNode **holder, const GraphNode *node)
{
	GraphNode *old = *holder;

	*holder = (GraphNode *)node;
	if (node)
		(*holder)->references++;
	if (old && !--old->references) {
		old->next_free = nodes->free;
		nodes->free = old;
	}
}
