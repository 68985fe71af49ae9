/* Works out what each write and delivery waited for. docs/model.md gives the rules. */
#pragma once

#include "analyse/graph/events.h"
#include "analyse/graph/replies.h"

/* What this stage keeps of one connection. All zero is a new one. */
typedef struct {
	ChainGroup *group;
	Chain *writer; /* of the last write */
	Replies replies;
	Events events;
	StepMessage last_query; /* that the last write ended with */
	bool in_poll_loop;
	GraphNode *received; /* another client's message, if one has come since the last write */
} ConnectionGraph;

typedef struct {
	GraphSink sink;
	GraphNodes nodes;
	GraphNode *origin;
	GraphNode *press; /* the last, or NULL */
	const Path *press_path;
	/* The last request that the server passes on to another client, until one gets it. */
	struct {
		GraphNode *node;
		const Path *path;
		uint32_t connection_id;
		X11Role role;
	} passed;
	Chains chains;
} Dependencies;

void dependencies_init(Dependencies *dependencies, GraphSink sink);
void dependencies_clear(Dependencies *dependencies);

/* Sets the time in the trace that is zero on every link. It comes before any step. */
void dependencies_begin(Dependencies *dependencies, int64_t time_ns);

/* Takes the first step of `ahead`, a ring of Step. */
void dependencies_step(Dependencies *dependencies, ConnectionGraph *graph, const Ring *ahead);

/* The client closed the connection at `time_ns`; or, if that is 0, traffic was left out. */
void dependencies_end(Dependencies *dependencies, ConnectionGraph *graph,
                      const TraceConnection *connection, int64_t time_ns);
void dependencies_close(Dependencies *dependencies, ConnectionGraph *graph);
