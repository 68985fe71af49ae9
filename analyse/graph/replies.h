/* Decides which of a connection's answers were waited for, and by which chain.
 *
 * Where the preload library watched the client, its notes decide. Otherwise an answer was waited
 * for if the client was silent until it came; or, on a slow link, if a write came too promptly
 * after it for chance. Answers that the relay held back show how many queries the client sends
 * before it waits. */
#pragma once

#include "analyse/graph/chains.h"

enum {
	REPLIES_WINDOWS = 16,
};

/* A write, kept until nothing more can depend on it. */
typedef struct {
	GraphNode *node, *opening;
	GraphNode *answer; /* the latest delivery that ended an answer to it, or NULL */
	Chain *writer, *waiter;
	uint64_t number, first_x_seq, last_query_x_seq, noted_x_seq, answered_x_seq;
	uint64_t answer_end_offset;
	StepMessage last, cause;
	uint64_t query_number; /* among the writes with queries; 0 if it has none */
	uint32_t window;       /* how many such writes the client makes before it waits for this */
	int64_t unprompted_ns; /* the silence before it, if no answer ended that */
	int64_t backlog_ns;
	bool paced;
	uint32_t stack_id;

	Query query;
	int64_t transfer_ns, latency_ns, unseen_ns, server_ns, unread_ns, grabbed_ns;
	uint32_t grabber, answers;
	uint64_t bytes;
	bool setup, repeat, failed, streams;
} SentWrite;

/* All zero is a connection on which nothing has happened. */
typedef struct {
	Ring writes; /* SentWrite */
	uint64_t written, query_writes;
	uint64_t answered;      /* the number of the last write with an answer */
	uint64_t judged;        /* and of the last that may no longer prompt a write */
	uint64_t windowed;      /* writes up to this number have left the client's window */
	int64_t delivered_ns;   /* the last part of an answer */
	int64_t query_ns;       /* the last write with a query */
	uint64_t awaited, held; /* the last write to prompt another, and the last in a hold */
	bool was_held;          /* the relay has held answers back */
	bool error;             /* among the events, since the last answer */
	uint32_t windows[REPLIES_WINDOWS]; /* less 1, by the id of the query's name */
	struct {
		Chain *waiter;
		TraceWait note;
	} early; /* a note whose request has not been followed by a query */
} Replies;

/* What the two halves of the stage use of the whole. */
typedef struct {
	GraphNodes *nodes;
	Chains *chains;
} GraphContext;

void replies_clear(Replies *replies, GraphNodes *nodes);

/* Before a write's edges are made: wakes `chain` if the write shows that it waited. */
void replies_judge(Replies *replies, GraphContext context, Chain *chain, const Step *step);
void replies_write(Replies *replies, GraphContext context, Chain *chain, const GraphWrite *write);

/* Fills in the cause of a delivery that answers a write. Returns false if that is not known. */
bool replies_deliver(Replies *replies, GraphContext context, GraphDelivery *delivery);
void replies_note(Replies *replies, GraphContext context, Chain *chain, const Step *step);

/* The write that holds this request, or the last before it; or NULL. */
const SentWrite *replies_write_of(const Replies *replies, uint64_t x_seq);
/* The first write that has had no answer though it asks for one, or NULL. */
const SentWrite *replies_unanswered(const Replies *replies);
